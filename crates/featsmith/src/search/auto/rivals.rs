//! Each of several classes is fitted in turn, against the others as they then stand.

use crate::effect::Additive;
use crate::linear::glm::odds_of;

/// On each row, the odds of the classes that have had their turn, and of those after each class. A total less a class's
/// own odds would lose all its digits where that class is all but certain.
pub(super) struct Rivals {
    before: Vec<f64>,
    /// The next class's come last.
    after: Vec<Vec<f64>>,
}

fn add_odds(totals: &mut [f64], model: &Additive) {
    for (total, &predictor) in totals.iter_mut().zip(&model.predictors) {
        *total += odds_of(predictor);
    }
}

impl Rivals {
    /// For one round of turns. A lone linear predictor has no rivals.
    pub fn new<'a>(models: impl DoubleEndedIterator<Item = &'a Additive> + ExactSizeIterator) -> Option<Self> {
        let mut later = models.skip(1).rev().peekable();
        let before = vec![0.0; later.peek()?.predictors.len()];
        let mut after = vec![before.clone()];
        for model in later {
            let mut totals = after[after.len() - 1].clone();
            add_odds(&mut totals, model);
            after.push(totals);
        }
        Some(Self { before, after })
    }

    /// Begins the next class's turn, with −ln Σ exp(predictor) of the others as the offset of its log odds.
    pub fn begin(&mut self, model: &mut Additive) {
        let after = self.after.pop().unwrap_or_default();
        let offsets = self.before.iter().zip(after).map(|(before, after)| -(before + after).ln()).collect();
        model.set_offsets(offsets);
    }

    /// Ends that turn.
    pub fn end(&mut self, model: &Additive) {
        add_odds(&mut self.before, model);
    }
}
