//! Chooses the *base*: the naive forecast or recent level that predictions start from.

use std::ops::Range;

use super::base_trial::BaseTrial;
use super::statistics::{Readings, where_known};
use super::survey::Survey;
use crate::Result;
use crate::sorting::SortByNumber;
use crate::table::history::{Past, Role, Statistic};
use crate::table::stats;
use crate::threads::each;

/// A base must leave at most this share of a constant's squared error, unless the series differ in size.
const MOST_ERROR_LEFT: f64 = 0.5;
/// No factor lifts a base of zero, so the rows that have one may hold at most this share of the target.
const MOST_AFTER_ZEROS: f64 = 0.02;
/// A forecast that needs more shrinkage than this would have lost to the mean.
const MOST_SHRINKAGE: f64 = 0.5;

impl Survey<'_> {
    /// The forecast that lies nearest to the target, if it explains most of it, as where series differ in size, grow or
    /// have a strong season. With `must_multiply`, the loss has a log link.
    ///
    /// All are judged on the rows after the warm-up. A season that has not come round twice is part of none, and its
    /// lag is judged on the later rows alone. So only the other forecasts answer for missing its first peak.
    pub fn base(&self, must_multiply: bool) -> Result<Option<Past>> {
        let history = &self.history;
        let source = history.target_source();
        let targets = history.placed(Some(&source), &self.timeline, &[self.table])?;
        let readings = Readings { history, timeline: &self.timeline, values: &targets };
        let (least_target, _) = stats::range(&targets);
        let is_amount = least_target >= 0.0;

        // Rare sales need a longer window than any feature does.
        let longest = 16 * history.recent_length();
        let lengths = self.windows().into_iter().chain((longest <= self.length()).then_some(longest));
        let levels = lengths.map(|length| history.variable(Statistic::Mean, Some(&source), length));
        let naive = history.naive_forecasts().into_iter().map(|(_, past)| past);
        let candidates = levels.chain(naive.filter(|past| self.leaves_rows_for_folds(past.window.near)));
        let start = self.timeline.start();
        let warm_up = self.usual_warm_up(None);
        let trial_of = |past: Past| {
            let first_tick = start + warm_up.max(past.window.near);
            let on_places = readings.variable(&past).into_iter().zip(&self.timeline.ticks);
            let forecasts: Vec<f64> =
                on_places.map(|(value, &tick)| if tick < first_tick { f64::NAN } else { value }).collect();
            (BaseTrial::new(self, &forecasts, &targets, is_amount), past)
        };
        let mut trials = each(Vec::from_iter(candidates), trial_of);
        trials.retain(|(trial, _)| !trial.forecasts.is_empty());
        trials.sort_ascending(|(trial, _)| trial.size_of_errors);
        let known_targets: Vec<f64> = targets.iter().copied().filter(|target| target.is_finite()).collect();
        let (_, spread) = stats::mean_and_spread(&known_targets, None);
        let total: f64 = known_targets.iter().sum();
        let is_needed = is_amount && self.differ_in_size(&targets);
        // A difference could fall below a floor of zero.
        let may_add = !must_multiply && least_target != 0.0;

        for (trial, past) in trials {
            if !is_needed && trial.squared_error() >= MOST_ERROR_LEFT * spread * spread {
                break;
            }
            let multiplies = !may_add || (is_amount && !trial.has_errors_of_one_size());
            let shrinkage = (past.statistic != Statistic::Mean).then(|| shrinkage(&past, readings));
            let base = history.as_base(&past, role_of_base(&trial.forecasts, multiplies, shrinkage));
            if !multiplies || (is_amount && total_after_zeros(&base, readings) <= MOST_AFTER_ZEROS * total) {
                return Ok(Some(base));
            }
        }
        Ok(None)
    }

    /// Whether the means of the series spread by over half of their own mean.
    fn differ_in_size(&self, targets: &[f64]) -> bool {
        let mean_of = |places: &Range<usize>| {
            let known: Vec<f64> = targets[places.clone()].iter().copied().filter(|target| target.is_finite()).collect();
            (!known.is_empty()).then(|| stats::mean(&known, None))
        };
        let means: Vec<f64> = self.timeline.series.iter().filter_map(mean_of).collect();
        let (mean, spread) = stats::mean_and_spread(&means, None);
        mean > 0.0 && 2.0 * spread > mean
    }
}

/// The total target of the rows on which the `base` is zero, apart from the launch of each series.
fn total_after_zeros(base: &Past, targets: Readings) -> f64 {
    let values = targets.variable(base);
    let since_launch = |places: &Range<usize>| places.clone().skip_while(|&place| values[place].max(0.0) == 0.0);
    let after_zeros = targets.timeline.series.iter().flat_map(since_launch).filter(|&place| values[place] <= 0.0);
    after_zeros.map(|place| targets.values[place]).filter(|target| !target.is_nan()).sum()
}

/// The share of the way from a naive `forecast` to the recent mean that lies nearest to the targets. A lag repeats the
/// noise of one row, and this takes some of that out.
///
/// The share is the variance of that noise over that of the lag about the mean. Rows that have not gone through a whole
/// season may have missed its peak, so the latter is at least the variance of all targets about their means.
fn shrinkage(forecast: &Past, targets: Readings) -> f64 {
    let forecasts = where_known(&targets.variable(forecast), &targets.exact_lag(forecast.window.near));
    let levels = targets.statistic(Statistic::Mean, targets.history.recent());
    let mean_of = |term: fn(f64, f64, f64) -> f64| {
        let terms = (0..levels.len()).map(|place| term(targets.values[place], forecasts[place], levels[place]));
        stats::mean(&terms.filter(|term| term.is_finite()).collect::<Vec<_>>(), None)
    };
    let noise = mean_of(|target, forecast, level| (forecast - target) * (forecast - level));
    let of_forecasts = mean_of(|_, forecast, level| (forecast - level).powi(2));
    let of_targets = mean_of(|target, _, level| (target - level).powi(2));
    let share = (20.0 * noise / of_forecasts.max(of_targets)).round() / 20.0;
    if share > 0.0 { share.min(MOST_SHRINKAGE) } else { 0.0 }
}

/// The role of a base with these `values`. The floor of one that multiplies lies far below the usual ones.
pub fn role_of_base(values: &[f64], multiplies: bool, shrinkage: Option<f64>) -> Role {
    let usable: Vec<f64> = values.iter().copied().filter(|&value| value > 0.0 || !multiplies).collect();
    let [low, typical] = stats::quantiles(&usable, None, [0.01, 0.5]);
    let least = multiplies.then(|| stats::round_digits(low / 100.0, 1));
    Role::Base { typical: stats::round_digits(typical, 3), least, shrinkage }
}
