//! The round numbers at which a side may be cut.

use crate::eval::Tape;
use crate::formula::Side;
use crate::table::{Data, evenly_spaced, stats};

/// Rows enough to place them by.
const ROWS: usize = 10_000;
/// Each tail also gets a candidate at these shares of the usual gap from its end.
const TAILS: [f64; 2] = [0.25, 0.5];

/// A side that is cut at every candidate.
pub(super) struct Candidates {
    pub side: Side,
    /// For each edge, the half digits by which it is not round: 0 for 30, 1 for 35, and 2 for 32. `None` where the side
    /// is given as it is.
    pub roughness: Option<Vec<f64>>,
    /// Each row's slot.
    pub slots: Vec<usize>,
}

impl Candidates {
    /// About so many, if the side is one of bands without edges.
    pub fn new(mut side: Side, count: usize, data: &Data) -> Self {
        let mut tape = Tape::default();
        let mut roughness = None;
        if let Side::Bands { quantity, edges, .. } = &mut side
            && edges.is_empty()
        {
            let sorted = stats::sorted(&evenly_spaced(&tape.quantity(quantity, data, 0..data.rows()), ROWS));
            let marks = marks(&sorted, count);
            let range = marks.last().zip(marks.first()).map_or(0.0, |(last, first)| last / 2.0 - first / 2.0) * 2.0;
            let found = marks.windows(2).map(|pair| stats::roundest(pair[0], pair[1]));
            let (found, steps): (Vec<f64>, Vec<f64>) = found.unzip();
            roughness = Some(found.iter().zip(steps).map(|(&edge, step)| half_digits(edge, step, range)).collect());
            *edges = found;
        }
        Self { slots: slots_of(&side, data), side, roughness }
    }

    /// The side with only the edges that these ascending slots start at.
    pub fn cut_before(&self, starts: &[usize]) -> Side {
        let mut side = self.side.clone();
        if let Side::Bands { edges, .. } = &mut side {
            *edges = starts.iter().map(|&start| edges[start - 1]).collect();
        }
        side
    }
}

/// The slot of a side that each row lies in.
pub(super) fn slots_of(side: &Side, data: &Data) -> Vec<usize> {
    let places = Tape::default().places(side, data, 0..data.rows());
    places.into_iter().map(|(slot, share)| slot + usize::from(share > 0.5)).collect()
}

/// Distinct values of a sorted sample, with a candidate between each two: all of them, or about `count` quantiles.
fn marks(sorted: &[f64], count: usize) -> Vec<f64> {
    let mut distinct = sorted.to_vec();
    distinct.dedup();
    if distinct.len() <= count {
        return distinct;
    }
    let gaps = count as f64;
    let tails = TAILS.into_iter().flat_map(|tail| [tail, gaps - tail]);
    let mut marks = Vec::new();
    for place in (0..=count).map(|gap| gap as f64).chain(tails) {
        let value = sorted[(place / gaps * (sorted.len() - 1) as f64) as usize];
        marks.push(value);
        // A value on which rows pile up can be parted from both its neighbours.
        if marks.ends_with(&[value, value]) {
            let position = distinct.partition_point(|&other| other < value);
            marks.extend(&distinct[position.saturating_sub(1)..(position + 2).min(distinct.len())]);
        }
    }
    let mut marks = stats::sorted(&marks);
    marks.dedup();
    marks
}

/// How far a `step` lies below the leading digit of an `edge`, or of the quantity's `range` if that is less.
fn half_digits(edge: f64, step: f64, range: f64) -> f64 {
    let leading = edge.abs().min(range).log10().floor();
    (2.0 * (leading - step.log10()) - 1e-6).ceil().max(0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_roundest_number_lies_above_one_end_and_up_to_the_other() {
        let cases = [(2.0, 3.0, 3.0), (26.0, 31.0, 30.0), (31.0, 36.5, 35.0), (-0.7, 0.2, 0.0), (0.29, 0.3, 0.3)];
        for (low, high, expected) in cases {
            assert_eq!(stats::roundest(low, high).0, expected);
        }
    }

    #[test]
    fn years_are_as_round_as_ages() {
        let roughness = |edge: f64| half_digits(edge, stats::roundest(edge - 1.0, edge).1, 60.0);
        assert_eq!([30.0, 35.0, 32.0].map(roughness), [0.0, 1.0, 2.0]);
        assert_eq!([1990.0, 1995.0, 1992.0].map(roughness), [0.0, 1.0, 2.0]);
    }
}
