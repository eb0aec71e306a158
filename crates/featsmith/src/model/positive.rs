//! Of two classes, everything that a user gives or reads speaks of the positive one.
//!
//! The learner's linear predictor is the log odds of the second class, whichever is positive, so that choosing another
//! positive class after the fit cannot change a probability. The signs here lead from one to the other.

use super::Model;
use crate::linear::Linear;
use crate::{Error, Result};

impl Model {
    /// What turns the learner's linear predictor into the one that users read: -1 where the first of two classes is
    /// positive, and otherwise 1.
    pub fn stated_sign(&self) -> f64 {
        self.decision().map_or(1.0, |decision| decision.sign())
    }

    /// The linear learner as users read it. For two classes its linear predictor is the log odds of the positive one.
    pub fn stated_linear(&self) -> Option<Linear> {
        self.linear().map(|linear| self.stated(linear))
    }

    /// The same, or an error that says that `what` needs one.
    pub(super) fn require_stated_linear(&self, what: &str) -> Result<Linear> {
        self.require_linear(what).map(|linear| self.stated(linear))
    }

    fn stated(&self, linear: &Linear) -> Linear {
        linear.clone().stretched((0.0, self.stated_sign()))
    }

    /// Whether the user's offsets come off the learner's linear predictor.
    pub fn negates_offsets(&self) -> bool {
        self.options.negates_offsets(self.facts, &self.target)
    }

    /// What stands between the linear predictor of [`Model::stated_linear`] and the offset.
    pub fn offset_operator(&self) -> char {
        if self.facts.offset_is_reversed { '-' } else { '+' }
    }

    /// The bounds that are in force on the linear predictor of [`Model::stated_linear`].
    pub fn stated_clamp(&self) -> Option<(f64, f64)> {
        let (low, high) = self.clamp()?;
        Some(if self.stated_sign() < 0.0 { (-high, -low) } else { (low, high) })
    }

    /// Of two classes, the position of the positive one.
    pub fn positive(&self) -> usize {
        self.decision().map_or(1, |decision| decision.positive)
    }

    /// Makes another class positive, and keeps every probability as it is.
    pub fn set_positive_class(&mut self, label: Option<String>) -> Result<()> {
        let before = self.positive();
        self.options.positive_class = label;
        if self.decision()?.positive == before {
            return Ok(());
        }
        if self.options.auto().is_some_and(|auto| auto.is_monotonic()) {
            let why = "the monotonic constraints speak of the positive class, so changing it needs a new fit";
            return Err(Error::Usage(why.to_owned()));
        }
        if self.facts.points.is_some() {
            return Err(Error::Usage(
                "the points speak of the positive class, so changing it needs a new fit".to_owned(),
            ));
        }
        if self.options.offset.is_some() {
            self.facts.offset_is_reversed = !self.facts.offset_is_reversed;
        }
        Ok(())
    }
}
