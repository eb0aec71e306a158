//! What a fit must know that no user sets.

use serde::{Deserialize, Serialize};

use super::Points;
use crate::formula::Spline;
use crate::table::Schema;
use crate::table::history::History;
use crate::table::related::Relations;

/// What the calling program and the engine's own steps tell a fit, beside the user's options.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct FitContext {
    /// Whether an open link is the loss's own, because the features are meant for some other model.
    pub keeps_link: bool,
    /// The history variables, where they are already settled. A model keeps them in its schema.
    pub history: Option<History>,
    /// The links to related tables, where they are already settled. A model keeps them in its schema.
    #[serde(skip)]
    pub relations: Option<Relations>,
    /// How many related rows there are for each main row.
    #[serde(skip)]
    pub related_rows_per_row: f64,
    /// Set where the model is only the base of that history and this intercept, since no feature helped.
    #[serde(skip)]
    pub without_search: Option<Intercept>,
    /// Set during a refit.
    #[serde(skip)]
    pub inherited: Option<Inherited>,
    /// What the model keeps.
    #[serde(flatten)]
    pub facts: FitFacts,
}

/// That of a model without features.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Intercept {
    /// The one that suits the rows.
    Fitted,
    /// The one that leaves the base as it is.
    Neutral,
}

impl From<FitFacts> for FitContext {
    fn from(facts: FitFacts) -> Self {
        Self { facts, ..Self::default() }
    }
}

/// The part of a fit's context that stays true of its model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FitFacts {
    /// Whether the learner's inputs are centred on their medians, as they are for a caller's ensemble of trees. A value
    /// that most rows have is then 0. LightGBM loses accuracy when it bundles indicators whose usual value is another.
    pub centers_on_medians: bool,
    /// Whether the offset lowers the positive class's log odds, since the other class was positive in the fit.
    pub offset_is_reversed: bool,
    /// Whether a refit made each feature bands or a table. Effects are then round, and stated against a base row.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_banded: bool,
    /// The scale on which those effects are whole points.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub points: Option<Points>,
    /// What came with the rows. The caller says so, for the record; the fit does not read it.
    pub fitted_with: FittedWith,
}

impl FitFacts {
    pub(crate) fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

/// What a fit was given beside the table, and a refit must therefore be given too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FittedWith {
    /// Row weights.
    pub weights: bool,
    /// Groups that stay in one fold.
    pub groups: bool,
    /// An order in which the folds look forward.
    pub order: bool,
}

/// What a refit takes over from its model, beside the formulas.
#[derive(Clone, Debug, PartialEq)]
pub struct Inherited {
    /// How the model read its columns, with the levels of only those categories that the kept features read.
    pub schema: Schema,
    /// For each of the first fixed features, those of several classes that have it. None stands for all.
    pub classes: Vec<Vec<String>>,
    /// For each of those, any spline that it had. Its text holds neither the jumps of a curve nor the patches of bands.
    pub splines: Vec<Option<Spline>>,
    /// Whether a search made the model.
    pub was_searched: bool,
}
