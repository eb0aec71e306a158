//! Follows the drift of the errors along a date. That comes before the other columns, since any that changes slowly
//! would otherwise be taken for its cause, and again after them.

use super::Selection;
use crate::search::auto::dates;

impl Selection<'_> {
    /// Settles what each drifting date explains. That changes as other columns join: a season may only show beside a
    /// temperature, and the drift would then take its place.
    pub fn follow_drifts(&mut self) {
        if self.plan.searches() && self.plan.constraints.operators.curve && !self.watch.stopped() {
            for &date in &self.plan.problem.units.drifting_dates {
                self.follow_drift(date);
            }
        }
    }

    /// Offers a date's seasons, its trend, and a curve of its drift. Over a year or two, seasons and drift can each stand
    /// in for the other, and whichever comes first stays. So both orders are tried.
    fn follow_drift(&mut self, date: u32) {
        let seasons = dates::seasons_and_trend(date, &self.plan.problem.schema);
        let mut drift_first = self.without_date(date);
        let mut seasons_first = drift_first.clone();
        drift_first.offer_drift(date);
        drift_first.try_forms(seasons.clone());
        seasons_first.try_forms(seasons);
        seasons_first.offer_drift(date);

        let prices = self.prices();
        let dispersion = self.model.dispersion();
        // Unlike a merge, this counts no design effect. A season's is great while a drift stands in for it.
        let nats = |selection: &Self| selection.model.loss() / dispersion + selection.length(prices);
        for rival in [seasons_first, drift_first] {
            if nats(&rival) < nats(self) && !self.watch.stopped() {
                self.model = rival.model;
            }
        }
    }

    /// The same without the features that read one part of the date alone.
    fn without_date(&self, date: u32) -> Self {
        let schema = &self.plan.problem.schema;
        let is_part = |id: u32| schema.variable(id).column == schema.variable(date).column;
        let mut without = self.clone();
        for (position, term) in self.model.terms.iter().enumerate().rev() {
            if !term.is_fixed && matches!(term.effect.form.variables()[..], [id] if is_part(id)) {
                without.model.remove(position);
            }
        }
        without
    }

    /// It passes no gate, since it is the one feature that is meant to hold only for past dates.
    fn offer_drift(&mut self, date: u32) {
        let drift = self.with_gain(dates::drift(date));
        let is_new = self.model.forms().all(|form| form.fingerprint() != drift.effect.form.fingerprint());
        if is_new && self.saving(&drift, self.prices()) > 0.0 {
            self.model.add(&drift, false);
            self.prune(self.plan.constraints.per_predictor);
        }
    }
}
