//! The lines of bands whose edges are known.

use std::ops::Range;

use super::candidates::slots_of;
use super::{Fitted, Sums};
use crate::effect::sides::PlacedSide;
use crate::formula::{Patch, Side, Spline};
use crate::table::Data;

/// In a grid, a special value or a missing cell that fewer rows hold has one line, whatever the other side is.
const COMMON: f64 = 0.05;

/// One for each slot of one side. A grid has one for each common cell, one for each rare slot, and one for the rest.
/// Given the `fitted` effect, a cell that does not pay for a line goes with the rest.
pub(super) fn patches(sides: &[Side], data: &Data, fitted: Option<&Fitted>) -> Vec<Patch> {
    let [first, second] = sides else { return (0..sides[0].size()).map(|slot| Patch(vec![only(slot)])).collect() };
    let placed = [first, second].map(|side| PlacedSide::new(side.clone(), data));
    let [(down, rare_down), (across, rare_across)] = placed.each_ref().map(common_and_rare);
    let pays = fitted.map(|fitted| paying_cells(sides, data, fitted));
    let mut patches = Vec::new();
    for &row in &down {
        let has_line = |column: &&usize| pays.as_ref().is_none_or(|pays| pays[row * second.size() + **column]);
        patches.extend(across.iter().filter(has_line).map(|&column| Patch(vec![only(row), only(column)])));
    }
    patches.extend(rare_down.into_iter().map(|row| Patch(vec![only(row), 0..second.size()])));
    patches.extend(rare_across.into_iter().map(|column| Patch(vec![0..first.size(), only(column)])));

    let mut grid = Spline { sides: sides.to_vec(), patches, ..Spline::default() };
    if grid.patch_of_cells().contains(&grid.patches.len()) {
        grid.patches.push(Patch::everywhere(sides));
    }
    grid.patches
}

fn only(slot: usize) -> Range<usize> {
    slot..slot + 1
}

/// The slots of a side that are listed or hold rows.
fn common_and_rare(placed: &PlacedSide) -> (Vec<usize>, Vec<usize>) {
    let listed = placed.side.listed();
    let used = (0..placed.side.size()).filter(|&slot| slot < listed || placed.shares[slot] > 0.0);
    used.partition(|&slot| slot < listed || placed.shares[slot] >= COMMON)
}

/// Whether each cell lies far enough from the mean of all.
fn paying_cells(sides: &[Side], data: &Data, fitted: &Fitted) -> Vec<bool> {
    let [down, across] = [0, 1].map(|side| slots_of(&sides[side], data));
    let mut cells = vec![Sums::default(); sides[0].size() * sides[1].size()];
    let mut all = Sums::default();
    for row in 0..data.rows() {
        cells[down[row] * sides[1].size() + across[row]].add(1.0, fitted.of_row(row));
        all.add(1.0, fitted.of_row(row));
    }
    cells.into_iter().map(|cell| cell.less(all.mean()).gain() >= fitted.price).collect()
}
