//! Where candidates come from. Each proposer screens many by histograms of the residual, and passes on its best few to
//! be priced exactly.

mod closed;
mod columns;
mod concepts;
mod histogram;
mod laws;
mod pairs;
mod quantities;
mod rules;
mod screen;
mod slopes;
mod stand_ins;
mod state;

pub(super) use self::closed::{ClosedForms, LineOrCurve};
pub(super) use self::columns::Columns;
pub(super) use self::concepts::Concepts;
pub(super) use self::histogram::Residuals;
pub(super) use self::laws::{closed_forms, laws};
pub(super) use self::pairs::PairProposer;
pub(super) use self::quantities::Quantities;
pub(super) use self::rules::RuleProposer;
pub(super) use self::screen::Screen;
pub(super) use self::slopes::Slopes;
pub(super) use self::stand_ins::stand_ins;
pub(super) use self::state::{Proposer, State};
