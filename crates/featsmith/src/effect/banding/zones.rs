//! The zones of a map, as boxes that may lie on each other. A town is then one line, and not the four that cuts need.

use std::ops::Range;

use super::candidates::Candidates;
use super::edges::FEWEST_ROWS;
use super::{Fitted, Sums};
use crate::formula::{Patch, Side};

/// With the one for everywhere else.
const MOST_ZONES: usize = 12;

/// A run of bands on each side.
type Zone = [Range<usize>; 2];

/// The sums in each cell of the finest grid, row after row.
struct Map {
    sizes: [usize; 2],
    cells: Vec<Sums>,
}

/// Sums, and what the squares would rise by if the values that the cells now have were 0.
#[derive(Clone, Copy, Default)]
struct Covered {
    sums: Sums,
    lost: f64,
}

impl Covered {
    fn plus(mut self, factor: f64, other: Self) -> Self {
        self.sums.add(factor, other.sums);
        self.lost += factor * other.lost;
        self
    }
}

/// The sides with the edges that the zones need, and the zones from the top down.
pub(super) fn find(sides: &[Candidates], fitted: &Fitted) -> (Vec<Side>, Vec<Patch>) {
    let map = Map::new(sides, fitted);
    let mut zones: Vec<Zone> = Vec::new();
    while zones.len() + 1 < MOST_ZONES {
        let places = [0, zones.len()].map(|place| (place, map.best_zone(&zones, place)));
        let (place, (gain, zone)) =
            places.into_iter().max_by(|(_, a), (_, b)| a.0.total_cmp(&b.0)).expect("there are two");
        if gain <= fitted.price {
            break;
        }
        zones.insert(place, zone);
        for place in 0..zones.len() {
            let before = zones.remove(place);
            let (gain, zone) = map.best_zone(&zones, place);
            zones.insert(place, if gain > 0.0 { zone } else { before });
        }
    }
    let sums = map.sums_of(&zones);
    let zones: Vec<Zone> =
        zones.into_iter().zip(sums).filter(|(_, sums)| sums.rows > 0.0).map(|(zone, _)| zone).collect();

    let starts = [0, 1].map(|side| {
        let mut starts: Vec<usize> = zones.iter().flat_map(|zone| [zone[side].start, zone[side].end]).collect();
        starts.retain(|start| (1..map.sizes[side]).contains(start));
        starts.sort_unstable();
        starts.dedup();
        starts
    });
    let band = |side: usize, slot: usize| starts[side].partition_point(|&start| start <= slot);
    let run = |zone: &Zone, side: usize| band(side, zone[side].start)..band(side, zone[side].end - 1) + 1;
    let sides: Vec<Side> = sides.iter().zip(&starts).map(|(side, starts)| side.cut_before(starts)).collect();
    let patches = zones.iter().map(|zone| Patch(vec![run(zone, 0), run(zone, 1)]));
    let patches = patches.chain([Patch::everywhere(&sides)]).collect();
    (sides, patches)
}

impl Map {
    fn new(sides: &[Candidates], fitted: &Fitted) -> Self {
        let sizes = [0, 1].map(|side| sides[side].side.listed());
        let mut cells = vec![Sums::default(); sizes[0] * sizes[1]];
        for (row, (&down, &across)) in sides[0].slots.iter().zip(&sides[1].slots).enumerate() {
            if down < sizes[0] && across < sizes[1] {
                cells[down * sizes[1] + across].add(1.0, fitted.of_row(row));
            }
        }
        Self { sizes, cells }
    }

    /// The position of the first of the zones that holds a cell, or their number.
    fn zone_of(&self, cell: usize, zones: &[Zone]) -> usize {
        let holds =
            |[down, across]: &Zone| down.contains(&(cell / self.sizes[1])) && across.contains(&(cell % self.sizes[1]));
        zones.iter().position(holds).unwrap_or(zones.len())
    }

    /// Those of each zone, and then of everywhere else.
    fn sums_of(&self, zones: &[Zone]) -> Vec<Sums> {
        let mut sums = vec![Sums::default(); zones.len() + 1];
        for (cell, &of_cell) in self.cells.iter().enumerate() {
            sums[self.zone_of(cell, zones)].add(1.0, of_cell);
        }
        sums
    }

    /// For each corner of the grid, the cells before it that a zone at this `place` among the `zones` could take.
    fn corners(&self, zones: &[Zone], place: usize) -> Vec<Vec<Covered>> {
        let sums = self.sums_of(zones);
        let mut corners = vec![vec![Covered::default(); self.sizes[1] + 1]; self.sizes[0] + 1];
        for down in 0..self.sizes[0] {
            let mut of_row = Covered::default();
            for across in 0..self.sizes[1] {
                let position = down * self.sizes[1] + across;
                let (cell, zone) = (self.cells[position], self.zone_of(position, zones));
                if zone >= place && cell.curvature > 0.0 {
                    let value = sums[zone].total / sums[zone].curvature;
                    of_row = of_row
                        .plus(1.0, Covered { sums: cell, lost: value * (2.0 * cell.total - value * cell.curvature) });
                }
                corners[down + 1][across + 1] = corners[down][across + 1].plus(1.0, of_row);
            }
        }
        corners
    }

    /// The zone that gains most at this `place` among the `zones`, with that gain.
    fn best_zone(&self, zones: &[Zone], place: usize) -> (f64, Zone) {
        let corners = self.corners(zones, place);
        let mut best = (0.0, [0..0, 0..0]);
        for down in runs(self.sizes[0]) {
            let ends = corners[down.end].iter().zip(&corners[down.start]);
            let strip: Vec<Covered> = ends.map(|(end, start)| end.plus(-1.0, *start)).collect();
            for across in runs(self.sizes[1]) {
                let Covered { sums, lost } = strip[across.end].plus(-1.0, strip[across.start]);
                let gain = sums.gain() - lost;
                // Of zones that hold the same rows, the widest comes first and stays.
                if gain > best.0 * (1.0 + 1e-9) && sums.rows >= FEWEST_ROWS {
                    best = (gain, [down.clone(), across]);
                }
            }
        }
        best
    }
}

/// Every run among so many bands, each before those within it.
fn runs(bands: usize) -> impl Iterator<Item = Range<usize>> {
    (0..bands).flat_map(move |start| (start + 1..=bands).rev().map(move |end| start..end))
}
