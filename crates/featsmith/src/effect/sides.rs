//! Lays quantities and categories out as the sides of curves and surfaces. A search tries each in many forms, so the
//! work is remembered.

use std::sync::Arc;

use super::form::category;
use super::knots::{FarTails, TrimmedSample, periodic_knots};
use crate::eval::Tape;
use crate::formula::{Formula, Node, Place, Side};
use crate::sorting::SortByNumber;
use crate::table::{Data, Domain, Schema, Variable, stats};
use crate::threads::Memo;

/// The most levels that have a curve of their own in a surface.
pub const MOST_SURFACE_LEVELS: usize = 24;
/// The most rows that are remembered, over all arguments.
const MEMORY: usize = 1 << 20;

/// The arguments that have been laid out on one set of rows.
#[derive(Default)]
pub struct Sides {
    arguments: Memo<u64, Arc<SideArgument>>,
    has_far_tails: bool,
}

impl Sides {
    /// With further knots, out to the ends of each quantity. Only a long table has rows enough there.
    pub(super) fn with_far_tails() -> Self {
        Self { has_far_tails: true, ..Self::default() }
    }

    pub(super) fn of(&self, argument: &Formula, schema: &Schema, data: &Data) -> Arc<SideArgument> {
        let known = self.arguments.limited(MEMORY / data.rows().max(1));
        known.get(argument.fingerprint(), || Arc::new(SideArgument::new(argument, schema, data, self.has_far_tails)))
    }
}

/// A category's commonest levels, or a quantity with a sample of its values.
enum SideSource {
    Levels(Side),
    Quantity(Formula, TrimmedSample, FarTails),
}

/// A side, and each row's place on it.
#[derive(Clone)]
pub(super) struct PlacedSide {
    pub side: Side,
    pub places: Arc<[Place]>,
    /// Each slot's share of the rows.
    pub shares: Vec<f64>,
}

impl PlacedSide {
    pub fn new(side: Side, data: &Data) -> Self {
        let places: Arc<[Place]> = Tape::default().places(&side, data, 0..data.rows()).into();
        let mut rows = vec![0.0; side.size()];
        for &(slot, share) in places.iter() {
            rows[slot] += 1.0 - share;
            rows[slot + 1] += share;
        }
        Self { side, places, shares: stats::shares(&rows) }
    }

    /// The same with these knots too.
    pub fn with_knots(self, further: &[f64], data: &Data) -> Self {
        if further.is_empty() { self } else { Self::new(self.side.with_knots(further), data) }
    }
}

/// What is known of one argument of curves and surfaces.
pub(super) struct SideArgument {
    /// The number of its values.
    pub distinct: usize,
    pub mean: f64,
    pub spread: f64,
    /// Of a cycle: the two values that are the same point of it.
    pub cycle: Option<(f64, f64)>,
    source: SideSource,
    /// By the number of knots that was asked for.
    placed: Memo<usize, PlacedSide>,
}

impl SideArgument {
    fn new(argument: &Formula, schema: &Schema, data: &Data, has_far_tails: bool) -> Self {
        let values = Tape::default().quantity(argument, data, 0..data.rows());
        match category(argument, schema) {
            Some(variable) => Self::of_category(variable, &values, schema),
            None => Self::of_quantity(argument, &values, schema, has_far_tails),
        }
    }

    fn of_quantity(quantity: &Formula, values: &[f64], schema: &Schema, has_far_tails: bool) -> Self {
        let sample = TrimmedSample::new(values);
        let distinct = sample.distinct();
        let (mean, spread) = sample.mean_and_spread();
        let variable = if let [Node::Var(id)] = *quantity.nodes() { Some(schema.variable(id)) } else { None };
        let cycle = variable.and_then(Variable::cycle);
        let tails = match variable.map(|variable| &variable.domain) {
            _ if !has_far_tails => FarTails::default(),
            Some(Domain::Number { range, .. }) => FarTails::new(values, Some(*range)),
            _ => FarTails::new(values, None),
        };
        let source = SideSource::Quantity(quantity.clone(), sample, tails);
        Self { distinct, mean, spread, cycle, source, placed: Memo::default() }
    }

    fn of_category(variable: u32, row_codes: &[f64], schema: &Schema) -> Self {
        let levels = schema.variable(variable).levels().map_or(0, <[String]>::len);
        let mut counts = vec![0usize; levels];
        for &code in row_codes {
            if code >= 0.0 {
                counts[code as usize] += 1;
            }
        }
        let mut codes: Vec<u32> = (0..levels.max(1) as u32).collect();
        codes.sort_descending(|&code| counts.get(code as usize).copied().unwrap_or(0));
        codes.truncate(MOST_SURFACE_LEVELS);
        codes.sort_unstable();
        let distinct = codes.len();
        let source = SideSource::Levels(Side::Levels { variable, codes });
        Self { distinct, mean: 0.0, spread: 1.0, cycle: None, source, placed: Memo::default() }
    }

    /// With about `count` knots, if it is a quantity.
    pub fn placed(&self, count: usize, schema: &Schema, data: &Data) -> PlacedSide {
        self.placed.get(count, || PlacedSide::new(self.side(count, schema), data))
    }

    fn side(&self, count: usize, schema: &Schema) -> Side {
        match &self.source {
            SideSource::Levels(side) => side.clone(),
            SideSource::Quantity(quantity, sample, tails) => {
                let knots = match self.cycle {
                    Some((first, last)) => periodic_knots(first, last, count),
                    None => tails.around(sample.knots(count)),
                };
                Side::of_quantity(quantity.clone(), knots, schema)
            }
        }
    }
}
