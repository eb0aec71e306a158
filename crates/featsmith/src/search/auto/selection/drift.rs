//! Follows the drift of the errors along a date. That comes before the other columns, since any that changes slowly
//! would otherwise be taken for its cause.

use super::Selection;
use crate::search::auto::dates;

impl Selection<'_> {
    /// Offers a date's seasons, its trend, and a curve of its drift. Over a year or two, seasons and drift can each stand
    /// in for the other, and whichever comes first stays. So both orders are tried.
    pub(super) fn follow_drift(&mut self, date: u32) {
        let seasons = dates::seasons_and_trend(date, &self.plan.problem.schema);
        let mut drift_first = self.clone();
        drift_first.offer_drift(date);
        drift_first.offer(seasons.clone());
        self.offer(seasons);
        self.offer_drift(date);

        let prices = self.prices();
        let dispersion = self.model.dispersion();
        let nats = |selection: &Self| selection.model.loss() / dispersion + selection.length(prices);
        if nats(&drift_first) < nats(self) {
            self.model = drift_first.model;
        }
        self.refused.clear();
    }

    /// It passes no gate, since it is the one feature that is meant to hold only for past dates.
    fn offer_drift(&mut self, date: u32) {
        let drift = self.price(dates::drift(date));
        let is_new = self.model.forms().all(|form| form.fingerprint() != drift.effect.form.fingerprint());
        if is_new && self.saving(&drift, self.prices()) > 0.0 {
            self.model.add(&drift, false);
            self.prune(self.plan.constraints.per_predictor);
        }
    }
}
