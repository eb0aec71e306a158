//! The best edges along one side, by dynamic programming, and those of a grid by taking its sides in turn.

use super::candidates::Candidates;
use super::{Fitted, Sums};
use crate::formula::Side;

/// The share of a line's price that an edge pays for each half digit by which it is not round.
const ROUGHNESS: f64 = 0.15;
pub(super) const FEWEST_ROWS: f64 = 10.0;
/// A grid's second side starts with so many bands, since an interaction does not show along one side alone.
const FIRST_BANDS: usize = 3;
const TURNS: usize = 3;

/// The sides, with the edges that pay.
pub(super) fn find(sides: &[Candidates], fitted: &Fitted) -> Vec<Side> {
    let mut starts: Vec<Vec<usize>> = sides.iter().map(first_starts).collect();
    let turns = if sides.len() == 1 { 1 } else { TURNS };
    for side in (0..sides.len()).cycle().take(turns * sides.len()) {
        let Some(roughness) = &sides[side].roughness else { continue };
        let other = (0..sides.len()).find(|&other| other != side);
        let group_of = |row: usize| other.map_or(0, |other| band_of(&sides[other], &starts[other], row));
        let lines = other.map_or(1, |other| starts[other].len() + 1);
        // One more group holds the rows that have no band on the other side.
        let mut sums = vec![vec![Sums::default(); lines + 1]; sides[side].side.listed()];
        for (row, &slot) in sides[side].slots.iter().enumerate() {
            if let Some(groups) = sums.get_mut(slot) {
                groups[group_of(row)].add(1.0, fitted.of_row(row));
            }
        }
        let price = |start: usize| fitted.price * (lines as f64 + ROUGHNESS * roughness[start - 1]);
        starts[side] = best_starts(&sums, price);
    }
    sides.iter().zip(&starts).map(|(side, starts)| side.cut_before(starts)).collect()
}

/// The slots at which a band starts, after the first.
fn first_starts(side: &Candidates) -> Vec<usize> {
    let listed = side.side.listed();
    let stride = if side.roughness.is_some() { listed.div_ceil(FIRST_BANDS) } else { 1 };
    (stride..listed).step_by(stride).collect()
}

/// A row's band among those that have these `starts`, or one more for a row without any.
fn band_of(side: &Candidates, starts: &[usize], row: usize) -> usize {
    let slot = side.slots[row];
    if slot < side.side.listed() { starts.partition_point(|&start| start <= slot) } else { starts.len() + 1 }
}

/// The starts that gain most beyond their `price`, given the `sums` of each group in each slot.
fn best_starts(sums: &[Vec<Sums>], price: impl Fn(usize) -> f64) -> Vec<usize> {
    // For the first so many slots: their best saving, and where their last band starts.
    let mut best = vec![(0.0, 0)];
    for end in 1..=sums.len() {
        let mut band = vec![Sums::default(); sums[0].len()];
        let mut best_here = (f64::NEG_INFINITY, 0);
        for start in (0..end).rev() {
            band.iter_mut().zip(&sums[start]).for_each(|(group, &more)| group.add(1.0, more));
            let gain: f64 = band.iter().map(|group| group.gain()).sum();
            let saving = best[start].0 + gain - if start > 0 { price(start) } else { 0.0 };
            if band.iter().map(|group| group.rows).sum::<f64>() >= FEWEST_ROWS && saving >= best_here.0 {
                best_here = (saving, start);
            }
        }
        best.push(best_here);
    }
    let mut starts: Vec<usize> = std::iter::successors(Some(best[sums.len()].1), |&start| Some(best[start].1))
        .take_while(|&start| start > 0)
        .collect();
    starts.reverse();
    starts
}
