//! Shrunk effects: curves, tables and surfaces whose values are fitted to the target under a Gaussian prior.

mod add_drop;
mod additive;
mod basis;
mod cells;
mod companions;
mod curvature;
mod design_effect;
mod detail;
mod drift;
mod errors;
mod export;
mod form;
mod inverse;
mod knots;
mod layout;
mod main_effects;
mod monotone;
mod pricing;
mod prior;
mod rounding;
mod schur;
mod shape_layout;
mod sides;
mod statistic;
mod step;
mod table;
mod term;
#[cfg(test)]
mod tests;
mod tidy;

pub use self::additive::Additive;
pub use self::cells::{CellSum, CellSums, MOST_KEYS, Prior};
pub use self::companions::special_rules;
pub use self::design_effect::{Dependence, Remainder};
pub use self::drift::{as_drift, without_future};
pub use self::errors::{Given, standard_errors};
pub use self::export::{Part, parts};
pub use self::form::{Form, Grain, Shape};
pub use self::layout::Effect;
pub use self::pricing::Priced;
pub use self::rounding::{absorb, shorten_table};
pub use self::sides::Sides;
pub use self::statistic::{statistic, with_statistics};
pub use self::table::{as_effect, effect_parts, out_of_fold, ridge_share};
pub use self::term::Term;
