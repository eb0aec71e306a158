//! Where on a surface the training rows lie. Its picture and its sentence keep to those places.

use serde::{Deserialize, Serialize};

use super::spread::Spread;
use crate::eval::Tape;
use crate::formula::{Side, Spline};
use crate::table::Data;

/// The bins along a side, of which a short table gets fewer so that they do not show single rows as specks.
const MOST_BINS: usize = 44;
const FEWEST_BINS: usize = 6;
const ROWS_PER_TILE: usize = 4;

/// A grid over the two sides of a surface.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Footprint {
    /// The bins of each side. A number's take equal room along its [`Spread`], and a category has one for each slot.
    bins: [usize; 2],
    /// For each bin of the first side, a character for each of the second: `#` where rows lie.
    tiles: Vec<String>,
}

impl Footprint {
    /// `spreads` are those of the surface's sides.
    pub(super) fn new(surface: &Spline, spreads: &[Option<Spread>], data: &Data) -> Self {
        let affordable = (data.rows() / ROWS_PER_TILE).isqrt().clamp(FEWEST_BINS, MOST_BINS);
        let bins = [0, 1].map(|side| match &spreads[side] {
            Some(spread) => spread.whole_values().map_or(affordable, |values| values.min(affordable)),
            None => surface.sides[side].size(),
        });
        let [downs, acrosses] = [0, 1].map(|side| {
            let values = Tape::default().quantity(&surface.sides[side].argument(), data, 0..data.rows());
            let bin = |value: f64| bin_of(value, &surface.sides[side], spreads[side].as_ref(), bins[side]);
            values.into_iter().map(bin).collect::<Vec<_>>()
        });
        let mut tiles = vec![vec!['.'; bins[1]]; bins[0]];
        for (down, across) in downs.into_iter().zip(acrosses).filter_map(|(down, across)| down.zip(across)) {
            tiles[down][across] = '#';
        }
        Self { bins, tiles: tiles.into_iter().map(String::from_iter).collect() }
    }

    /// Whether rows lie near a value or level of each side.
    pub fn has_rows(&self, values: [f64; 2], surface: &Spline, spreads: [Option<&Spread>; 2]) -> bool {
        let bin = |side: usize| bin_of(values[side], &surface.sides[side], spreads[side], self.bins[side]);
        let tile = || self.tiles.get(bin(0)?)?.as_bytes().get(bin(1)?);
        tile() == Some(&b'#')
    }
}

/// `None` for a cell that holds no number, or one beyond the axis.
fn bin_of(value: f64, side: &Side, spread: Option<&Spread>, bins: usize) -> Option<usize> {
    let Some(spread) = spread else { return Some(side.nearest_slot(value)) };
    let (low, high) = spread.frame();
    let bin = (spread.along(value) * bins as f64) as usize;
    (low..=high).contains(&value).then(|| bin.min(bins.saturating_sub(1)))
}
