//! Lays quantities and categories out as the sides of curves and surfaces. A search tries each in many forms, so the
//! work is remembered.

use std::sync::Arc;

use super::form::category;
use super::knots::{Spread, around};
use crate::eval::Tape;
use crate::formula::{Formula, Node, Place, Side};
use crate::sorting::SortByNumber;
use crate::table::{Data, Schema};
use crate::threads::Memo;

/// The most levels that have a curve of their own in a surface.
const MOST_LEVELS: usize = 24;
/// The most rows that are remembered, over all arguments.
const MEMORY: usize = 1 << 20;

/// The arguments that have been laid out on one set of rows.
#[derive(Default)]
pub struct Sides(Memo<u64, Arc<Argument>>);

impl Sides {
    pub(super) fn of(&self, argument: &Formula, schema: &Schema, data: &Data) -> Arc<Argument> {
        let known = self.0.limited(MEMORY / data.rows().max(1));
        known.get(argument.fingerprint(), || Arc::new(Argument::new(argument, schema, data)))
    }
}

/// A category's commonest levels, or a quantity with its spread.
enum Source {
    Levels(Side),
    Quantity(Formula, Spread),
}

/// A side, and each row's place on it.
type Placed = (Side, Arc<[Place]>);

pub(super) struct Argument {
    /// The number of its values.
    pub distinct: usize,
    pub mean_and_spread: (f64, f64),
    /// Of a cycle: the two values that are the same point of it.
    pub cycle: Option<(f64, f64)>,
    source: Source,
    /// By the number of knots that was asked for.
    placed: Memo<usize, Placed>,
}

impl Argument {
    fn new(argument: &Formula, schema: &Schema, data: &Data) -> Self {
        let values = Tape::default().quantity(argument, data, 0..data.rows());
        let Some(variable) = category(argument, schema) else {
            let spread = Spread::new(&values);
            let (distinct, mean_and_spread) = (spread.distinct(), spread.mean_and_spread());
            return Self {
                distinct,
                mean_and_spread,
                cycle: if let [Node::Var(id)] = *argument.nodes() { schema.variable(id).cycle() } else { None },
                source: Source::Quantity(argument.clone(), spread),
                placed: Memo::default(),
            };
        };
        let mut counts = vec![0usize; schema.variable(variable).levels().map_or(0, <[String]>::len)];
        values.iter().filter(|&&code| code >= 0.0).for_each(|&code| counts[code as usize] += 1);
        let mut codes: Vec<u32> = (0..counts.len().max(1) as u32).collect();
        codes.sort_descending(|&code| counts.get(code as usize).copied().unwrap_or(0));
        codes.truncate(MOST_LEVELS);
        codes.sort_unstable();
        let (distinct, source) = (codes.len(), Source::Levels(Side::Levels { variable, codes }));
        Self { distinct, mean_and_spread: (0.0, 1.0), cycle: None, source, placed: Memo::default() }
    }

    /// With about `count` knots, if it is a quantity.
    pub fn placed(&self, count: usize, schema: &Schema, data: &Data) -> Placed {
        let place = || {
            let side = match &self.source {
                Source::Levels(side) => side.clone(),
                Source::Quantity(quantity, spread) => {
                    let knots = self.cycle.map_or_else(|| spread.knots(count), |ends| around(ends, count));
                    Side::of_quantity(quantity.clone(), knots, schema)
                }
            };
            let places = Tape::default().places(&side, data, 0..data.rows()).into();
            (side, places)
        };
        self.placed.get(count, place)
    }
}
