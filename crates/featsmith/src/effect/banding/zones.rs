//! The zones of a map: boxes that do not overlap, and one zone for everywhere else. A town is then one line, and not
//! the five that cuts alone would need.

use std::ops::Range;

use super::candidates::Candidates;
use super::edges::FEWEST_ROWS;
use super::{Fitted, Sums};
use crate::formula::{Patch, Side};

/// With the one for everywhere else.
const MOST_ZONES: usize = 12;
/// The price of a zone rises by this factor until few enough pay it.
const PRICE_RISE: f64 = 1.15;
/// The value of everywhere else is found again so many times at least.
const TURNS: usize = 3;

/// A run of bands on each side.
type Zone = [Range<usize>; 2];

/// The finest grid.
struct Map {
    sizes: [usize; 2],
    /// For each corner, the sums of the cells before it on both sides.
    corners: Vec<Vec<Sums>>,
}

/// What is best done with a box.
#[derive(Clone, Copy)]
enum Choice {
    Leave,
    Keep,
    Cut { side: usize, before: usize },
}

/// The sides with the edges that the zones need, and the zones.
pub(super) fn find(sides: &[Candidates], fitted: &Fitted) -> (Vec<Side>, Vec<Patch>) {
    let map = Map::new(sides, fitted);
    let mut price = fitted.price.max(f64::MIN_POSITIVE);
    let mut zones: Vec<Zone> = Vec::new();
    for turn in 1.. {
        zones = map.best_zones(map.value_outside(&zones), price);
        if zones.len() >= MOST_ZONES {
            price *= PRICE_RISE;
        } else if turn >= TURNS {
            break;
        }
    }
    zones.sort_by_key(|[down, across]| (down.start, across.start));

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
        let mut corners = vec![vec![Sums::default(); sizes[1] + 1]; sizes[0] + 1];
        for (row, (&down, &across)) in sides[0].slots.iter().zip(&sides[1].slots).enumerate() {
            if down < sizes[0] && across < sizes[1] {
                corners[down + 1][across + 1].add(1.0, fitted.of_row(row));
            }
        }
        let mut above = vec![Sums::default(); sizes[1] + 1];
        for row in &mut corners {
            let mut of_row = Sums::default();
            for (corner, above) in row.iter_mut().zip(&mut above) {
                of_row.add(1.0, *corner);
                above.add(1.0, of_row);
                *corner = *above;
            }
        }
        Self { sizes, corners }
    }

    fn whole(&self) -> Zone {
        self.sizes.map(|size| 0..size)
    }

    fn sums(&self, [down, across]: &Zone) -> Sums {
        let mut sums = self.corners[down.end][across.end];
        sums.add(-1.0, self.corners[down.start][across.end]);
        sums.add(-1.0, self.corners[down.end][across.start]);
        sums.add(1.0, self.corners[down.start][across.start]);
        sums
    }

    fn value_outside(&self, zones: &[Zone]) -> f64 {
        let mut outside = self.sums(&self.whole());
        zones.iter().for_each(|zone| outside.add(-1.0, self.sums(zone)));
        outside.mean()
    }

    /// A number for each box.
    fn place(&self, [down, across]: &Zone) -> usize {
        let of_run = |run: &Range<usize>| run.end * (run.end - 1) / 2 + run.start;
        of_run(down) * (self.sizes[1] * (self.sizes[1] + 1) / 2) + of_run(across)
    }

    /// The zones that straight cuts can part and that gain most beyond their `price`, against the value `outside`.
    fn best_zones(&self, outside: f64, price: f64) -> Vec<Zone> {
        let mut best = vec![(0.0, Choice::Leave); self.sizes.iter().map(|size| size * (size + 1) / 2).product()];
        for zone in runs(self.sizes[0]).flat_map(|down| runs(self.sizes[1]).map(move |across| [down.clone(), across])) {
            let sums = self.sums(&zone);
            let own = sums.less(outside).gain() - price;
            let mut here =
                if own > 0.0 && sums.rows >= FEWEST_ROWS { (own, Choice::Keep) } else { (0.0, Choice::Leave) };
            for side in 0..2 {
                for before in zone[side].start + 1..zone[side].end {
                    let saving: f64 = halves(&zone, side, before).iter().map(|half| best[self.place(half)].0).sum();
                    // A cut that only takes off empty cells gains nothing but rounding.
                    if saving > here.0 * (1.0 + 1e-9) {
                        here = (saving, Choice::Cut { side, before });
                    }
                }
            }
            best[self.place(&zone)] = here;
        }

        let mut open = vec![self.whole()];
        let mut zones = Vec::new();
        while let Some(zone) = open.pop() {
            match best[self.place(&zone)].1 {
                Choice::Leave => {}
                Choice::Keep => zones.push(zone),
                Choice::Cut { side, before } => open.extend(halves(&zone, side, before)),
            }
        }
        zones
    }
}

fn halves(zone: &Zone, side: usize, before: usize) -> [Zone; 2] {
    let mut halves = [zone.clone(), zone.clone()];
    halves[0][side].end = before;
    halves[1][side].start = before;
    halves
}

/// Every run among so many bands, each after those within it.
fn runs(bands: usize) -> impl Iterator<Item = Range<usize>> {
    (1..=bands).flat_map(|end| (0..end).rev().map(move |start| start..end))
}
