//! Chooses history variables and works them out. They join a table as further columns, each named as a formula writes
//! it.

mod base;
mod base_trial;
mod candidates;
mod marks;
mod next_steps;
mod rare_days;
mod recall;
mod seasons;
mod shortfall;
mod statistics;
mod steps;
mod survey;
mod timeline;
mod windows;

pub use self::base::role_of_base;
pub use self::candidates::Offering;
pub use self::next_steps::{NextStep, NextSteps, RowsOfSteps};
pub use self::recall::Recalled;
pub use self::shortfall::Shortfall;
pub use self::survey::Survey;
