//! Flattens the turns of a curve for which the rows give too little evidence.

use super::SimplerShape;
use crate::effect::monotone::OrderedSlots;
use crate::formula::Side;

/// Whether a curve rises or falls from each knot to the next, with the nearest values that do so.
struct Course {
    rises: Vec<bool>,
    values: Vec<f64>,
    /// The nats that those lose, with the price of the turns.
    cost: f64,
}

impl SimplerShape {
    /// Levels one rising or falling stretch after another, for as long as that saves more in turns than it loses.
    pub(super) fn drop_turns(&mut self, price: f64) {
        let [Side::Knots { knots, .. }] = &self.sides[..] else { return };
        let mut best = self.course(rises(&self.values[..knots.len()]), price);
        loop {
            let calmer = with_one_stretch_reversed(&best.rises).into_iter().map(|rises| self.course(rises, price));
            match calmer.min_by(|a, b| a.cost.total_cmp(&b.cost)) {
                Some(calmer) if calmer.cost < best.cost => best = calmer,
                _ => break,
            }
        }
        self.values = best.values;
    }

    fn course(&self, rises: Vec<bool>, price: f64) -> Course {
        let order =
            |(from, &rises): (usize, &bool)| OrderedSlots { from, to: from + 1, sign: if rises { 1.0 } else { -1.0 } };
        let orders: Vec<OrderedSlots> = rises.iter().enumerate().map(order).collect();
        let (values, loss) = self.nearest_in_order(&orders);
        let turns = rises.windows(2).filter(|pair| pair[0] != pair[1]).count();
        Course { rises, values, cost: loss + price * turns as f64 }
    }
}

/// For each step between two values. A level step goes the way of the one before it.
fn rises(values: &[f64]) -> Vec<bool> {
    let steps: Vec<f64> = values.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let mut is_rising = steps.iter().find(|&&step| step != 0.0).is_some_and(|&step| step > 0.0);
    let mut rises = Vec::with_capacity(steps.len());
    for step in steps {
        if step != 0.0 {
            is_rising = step > 0.0;
        }
        rises.push(is_rising);
    }
    rises
}

/// Each course in which one stretch goes the way of its neighbours.
fn with_one_stretch_reversed(rises: &[bool]) -> Vec<Vec<bool>> {
    let mut courses = Vec::new();
    let mut start = 0;
    for stretch in rises.chunk_by(|a, b| a == b).filter(|stretch| stretch.len() < rises.len()) {
        let mut course = rises.to_vec();
        course[start..start + stretch.len()].fill(!stretch[0]);
        courses.push(course);
        start += stretch.len();
    }
    courses
}
