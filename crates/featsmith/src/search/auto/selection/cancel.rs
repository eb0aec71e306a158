//! No two terms should cancel. Columns that go together can make large effects of opposite signs, of which only the
//! small sum is real. The weaker of two such terms costs more.

use super::Selection;

/// Two terms cancel if their values have a correlation below this.
const CANCELLING: f64 = -0.7;

impl Selection<'_> {
    /// Whether a greater term undoes the one at `position`.
    pub(super) fn is_cancelled(&self, position: usize) -> bool {
        let variance = |term: usize| self.model.covariance(term, term);
        let Some(own_variance) = variance(position) else { return false };
        let cancels = |other: usize| {
            let Some(other_variance) = variance(other).filter(|&variance| variance > own_variance) else {
                return false;
            };
            let least = CANCELLING * (own_variance * other_variance).sqrt();
            self.model.covariance(position, other).is_some_and(|covariance| covariance < least)
        };
        (1..self.model.terms.len()).any(cancels)
    }
}
