//! All that a search hands the driver: its offers, what they must beat, and its part of the evidence.

use super::auto::entity_table::EntityTable;
use super::offer::{Offer, Trial};
use crate::model::{Generation, Note, Scan};
use crate::objective::Link;
use crate::table::Fold;

/// What features must beat on held-out rows, and what takes their place if they do not.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Standard {
    /// A constant. The raw columns have already competed, as features.
    Constant {
        /// Whether the learner on the raw columns takes their place all the same, where it is clearly better.
        may_yield: bool,
        /// The link of the features' linear model.
        link: Link,
    },
    /// A constant, and the learner on the raw columns by this many standard errors.
    RawColumns(f64),
    /// Nothing, but that a fit which was cut short must not lose to the raw columns, as under the others.
    Waived,
}

/// What a search hands back.
#[derive(Default)]
pub(super) struct Proposal {
    /// The driver picks among these and the raw columns. The first stands if none could be measured.
    pub offers: Vec<Offer>,
    /// The folds of the trials.
    pub folds: Vec<Fold>,
    /// The raw columns on those folds; `None` when the fit was stopped first.
    pub baseline: Option<Trial>,
    /// The readable model on those folds, where another learner is weighed against it.
    pub readable: Option<Trial>,
    /// What an offer must beat; `None` when it stands whatever its score.
    pub standard: Option<Standard>,
    /// How the trials were made, as a sentence.
    pub method: String,
    pub history: Vec<Generation>,
    pub history_measure: String,
    pub islands: usize,
    /// What a linear model may get on top, once the driver has picked it.
    pub entity_table: Option<EntityTable>,
    pub scans: Vec<Scan>,
    pub notes: Vec<Note>,
}
