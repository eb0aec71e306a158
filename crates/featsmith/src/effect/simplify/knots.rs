//! Drops the knots at which a curve or surface hardly bends. A knot of a surface is a whole line of its values.

use super::{Contrast, SimplerShape};
use crate::formula::{Side, Spline};
use crate::table::Matrix;
use crate::vector::dot;

/// A knot between two others, and the nats that each of its values gains.
struct RatedKnot {
    side: usize,
    knot: usize,
    gain: f64,
}

impl SimplerShape {
    /// Drops the weakest knot until the values of each gain this `price` apiece.
    pub(super) fn drop_knots(&mut self, price: f64) {
        while let Some(RatedKnot { side, knot, .. }) = self.weakest_knot().filter(|weakest| weakest.gain < price) {
            self.hold_at_zero(&self.bends(side, knot));
            self.remove_knot(side, knot);
        }
    }

    fn weakest_knot(&self) -> Option<RatedKnot> {
        let mut rated = Vec::new();
        for side in 0..self.sides.len() {
            for knot in 1..self.sides[side].knots().len().saturating_sub(1) {
                let bends = self.bends(side, knot);
                let sizes: Vec<f64> = bends.iter().map(|bend| self.value_of(bend)).collect();
                let nats = 0.5 * dot(&sizes, &self.precision_of(&bends).dots(&sizes));
                rated.push(RatedKnot { side, knot, gain: nats / bends.len() as f64 });
            }
        }
        rated.into_iter().min_by(|a, b| a.gain.total_cmp(&b.gain))
    }

    /// How far each value at a knot lies from the straight line between its neighbours.
    fn bends(&self, side: usize, knot: usize) -> Vec<Contrast> {
        let knots = self.sides[side].knots();
        let share = (knots[knot] - knots[knot - 1]) / (knots[knot + 1] - knots[knot - 1]);
        let stride = Spline::stride(&self.sides, side);
        let bend =
            |position: usize| vec![(position - stride, share - 1.0), (position, 1.0), (position + stride, -share)];
        self.positions_at(side, knot).into_iter().map(bend).collect()
    }

    fn remove_knot(&mut self, side: usize, knot: usize) {
        let removed = self.positions_at(side, knot);
        let kept: Vec<usize> = (0..self.values.len()).filter(|position| !removed.contains(position)).collect();
        self.values = kept.iter().map(|&position| self.values[position]).collect();
        self.covariance =
            Matrix::from_fn(kept.len(), kept.len(), |row, column| self.covariance.at(kept[row], kept[column]));
        if let Side::Knots { knots, .. } = &mut self.sides[side] {
            knots.remove(knot);
        }
    }
}
