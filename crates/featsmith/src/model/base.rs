//! Where the exposure and the offset come from: a column that the user names, or the base of a history.
//!
//! A base is a column of the table that a fit reads, so the options of that fit and of its model name it as they would
//! the user's column. Only this file puts it there, and tells the two apart.

use super::{Model, Naive};
use crate::options::Options;
use crate::table::Origin;
use crate::table::history::{History, Past};

/// The user's options, with any base of the history as the exposure or the offset.
pub(crate) fn with_base(options: &Options, history: &History) -> Options {
    let mut options = options.clone();
    if let Some(base) = history.base() {
        let role = if base.is_exposure() { &mut options.exposure } else { &mut options.offset };
        *role = Some(base.name.clone());
    }
    options
}

impl Model {
    /// What predictions are proportional to, if anything.
    pub(super) fn exposure(&self) -> Option<Origin<'_>> {
        self.options.exposure.as_deref().map(|name| self.origin_of_adjustment(name))
    }

    /// What is added to the linear predictor, if anything.
    pub(super) fn offset(&self) -> Option<Origin<'_>> {
        self.options.offset.as_deref().map(|name| self.origin_of_adjustment(name))
    }

    fn origin_of_adjustment<'a>(&'a self, name: &'a str) -> Origin<'a> {
        match (self.base(), &self.schema.history) {
            (Some(base), Some(history)) if base.name == name => Origin::Past(base, history),
            _ => Origin::Given(name),
        }
    }

    /// The forecast that predictions start from, if there is one.
    pub fn base(&self) -> Option<&Past> {
        self.schema.history.as_ref()?.base()
    }

    /// The best of the naive forecasts, if it beats the model on its folds by more than rounding could.
    ///
    /// Until the rows have gone through the season that a base repeats, the folds may have missed its peak. They cannot
    /// then speak for a forecast that lacks the season.
    pub fn better_naive(&self) -> Option<&Naive> {
        // A naive forecast aims at the middle.
        let loss = &self.options.objective;
        let history = self.schema.history.as_ref().filter(|_| loss.loss != "quantile" || loss.quantile == 0.5)?;
        let season = self.base().and_then(|base| history.seasonal_lag_of(base));
        let (first_day, last_day) = self.schema.variable(self.schema.elapsed()?).range()?;
        let unseen_season = season.filter(|&season| history.clock.days(season) > last_day - first_day);
        let may_replace = |naive: &&Naive| {
            let past = history.variables.iter().find(|past| past.name == naive.formula);
            let is_the_model = self.features().is_empty()
                && past
                    .zip(self.base())
                    .is_some_and(|(past, base)| past != base && past.is_like(base) && !base.is_shrunk());
            let has_season = past.and_then(|past| history.seasonal_lag_of(past)) == unseen_season;
            !is_the_model && (unseen_season.is_none() || has_season)
        };
        let score = self.evidence.lead().validation?;
        let leads =
            self.evidence.naive.iter().filter(may_replace).filter_map(|naive| Some((naive, naive.score? - score)));
        let (best, lead) = leads.max_by(|(_, a), (_, b)| a.total_cmp(b))?;
        (lead > 1e-9 * score.abs().max(1.0)).then_some(best)
    }

    /// The options as the user gave them: without the exposure or offset that a base stands for.
    pub fn settings(&self) -> Options {
        let mut options = self.options.clone();
        if let Some(base) = self.base() {
            options.exposure.take_if(|name| *name == base.name);
            options.offset.take_if(|name| *name == base.name);
        }
        options
    }
}
