//! What one search gives: a whole model with its smaller ones, and the record of how it was found.

use serde::{Deserialize, Serialize};

use super::findings::Findings;
use crate::formula::Formula;
use crate::linear::Linear;
use crate::model::{Design, Feature, Generation, Rung, Scan, View};
use crate::search::offer::Offer;
use crate::search::trained::Trained;

/// The result of the search of a fold, or of all rows.
#[derive(Clone, Serialize, Deserialize)]
pub struct Searched {
    /// Linear in its features. Their importance is the loss that each takes off.
    pub(super) model: Trained,
    pub(super) ladder: Vec<Rung>,
    pub(super) history: Vec<Generation>,
    pub(super) scans: Vec<Scan>,
    /// Whether the time limit cut the search short.
    pub(super) is_short: bool,
    pub(super) findings: Findings,
}

impl Searched {
    pub(super) fn features(&self) -> &[Feature] {
        &self.model.representation.features
    }

    pub(super) fn linear(&self) -> &Linear {
        self.model.linear().expect("a search's model is linear")
    }

    pub(super) fn importance(&self) -> Vec<f64> {
        self.features().iter().map(|feature| feature.importance).collect()
    }

    pub(super) fn design(&self) -> Design {
        let features: Vec<Formula> = self.model.representation.formulas(false).cloned().collect();
        Design { linear: Some(self.linear().clone()), ..Design::new(features, View::FEATURES) }
    }

    /// An offer of its features in this design, as yet without a trial.
    pub(super) fn offer(&self, design: Design) -> Offer {
        Offer { design, importance: Some(self.importance()), ladder: self.ladder.clone(), ..Offer::default() }
    }

    /// The share of the training loss that the search had removed in the end.
    pub(super) fn explained(&self) -> f64 {
        self.history.last().map_or(0.0, |generation| generation.score)
    }
}
