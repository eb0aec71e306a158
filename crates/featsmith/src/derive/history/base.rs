//! Chooses the *base*: the naive forecast or recent level that predictions start from.

use std::collections::BTreeMap;

use super::statistics::{Readings, where_known};
use super::survey::Survey;
use crate::Result;
use crate::table::history::{Clock, Past, Role, Statistic, WEEK};
use crate::table::{evenly_spaced, stats};
use crate::threads::each;
use crate::vector::dot;

/// A base must leave at most this share of a constant's squared error.
const MOST_ERROR_LEFT: f64 = 0.5;
/// No factor lifts a base of zero, so the rows that have one may hold at most this share of the target.
const MOST_AFTER_ZEROS: f64 = 0.02;
/// Differences are preferred to ratios where they are likelier by so many standard errors.
const CLEAR_LEAD: f64 = 3.0;
/// The times that rows must go through a season before a feature could learn its pattern.
const LEAST_CYCLES: i64 = 3;
/// A forecast that needs more shrinkage than this would have lost to the mean.
const MOST_SHRINKAGE: f64 = 0.5;
/// Rows enough to compare forecasts on.
const TRIAL_ROWS: usize = 100_003;

/// A forecast beside the target, on the rows that it is judged on.
struct BaseTrial {
    forecasts: Vec<f64>,
    /// What is left once the forecast has the right mean at each point of a short season.
    errors: Vec<f64>,
    /// The mean over the rows of their series' root mean squared error, in which no one large series drowns the others.
    /// For an amount it is a share of the mean target, which may be another on other rows. It is infinite without rows.
    size_of_errors: f64,
}

impl BaseTrial {
    /// The forecast is scaled to those means if the target is an `amount`, and otherwise shifted.
    fn new(survey: &Survey, forecasts: &[f64], targets: &[f64], is_amount: bool) -> Self {
        let known: Vec<usize> =
            (0..targets.len()).filter(|&place| (forecasts[place] + targets[place]).is_finite()).collect();
        let places = evenly_spaced(&known, TRIAL_ROWS);
        let season = survey.season_of_features();
        let point_of = |place: usize| survey.timeline.ticks[place].rem_euclid(season);
        // The rows, and the totals of the forecast and the target.
        let mut totals: BTreeMap<i64, [f64; 3]> = BTreeMap::new();
        for &place in &places {
            let [rows, of_forecast, of_target] = totals.entry(point_of(place)).or_default();
            *rows += 1.0;
            *of_forecast += forecasts[place];
            *of_target += targets[place];
        }
        let error = |&place: &usize| {
            let [rows, of_forecast, of_target] = totals[&point_of(place)];
            if is_amount && of_forecast > 0.0 {
                targets[place] - forecasts[place] * of_target / of_forecast
            } else {
                targets[place] - forecasts[place] - (of_target - of_forecast) / rows
            }
        };
        let errors: Vec<f64> = places.iter().map(error).collect();
        let mut total = 0.0;
        for of_series in &survey.timeline.series {
            let [start, end] =
                [of_series.start, of_series.end].map(|bound| places.partition_point(|&place| place < bound));
            total += (dot(&errors[start..end], &errors[start..end]) * (end - start) as f64).sqrt();
        }
        let size = if is_amount { places.iter().map(|&place| targets[place]).sum() } else { errors.len() as f64 };
        let size_of_errors = if size > 0.0 { total / size } else { f64::INFINITY };
        Self { forecasts: places.iter().map(|&place| forecasts[place]).collect(), errors, size_of_errors }
    }

    /// Whether errors of one size are clearly likelier than errors whose variance grows with the forecast. Both follow
    /// Laplace's law, so that a few wild rows do not decide.
    fn has_errors_of_one_size(&self) -> bool {
        let sizes: Vec<f64> = self.errors.iter().map(|error| error.abs()).collect();
        let scales: Vec<f64> = self.forecasts.iter().map(|forecast| forecast.sqrt()).collect();
        let relative_sizes: Vec<f64> = sizes.iter().zip(&scales).map(|(size, scale)| size / scale).collect();
        let mean_size = stats::mean(&sizes, None);
        let mean_relative_size = stats::mean(&relative_sizes, None);
        let nats = |size: f64, scale: f64| scale.ln() + size / scale;
        let lead = |(&size, scale): (&f64, &f64)| nats(size, mean_relative_size * scale) - nats(size, mean_size);
        let leads: Vec<f64> = sizes.iter().zip(&scales).map(lead).collect();
        let (mean_lead, spread) = stats::mean_and_spread(&leads, None);
        mean_lead * (leads.len() as f64).sqrt() > CLEAR_LEAD * spread
    }
}

impl Survey<'_> {
    /// The forecast that lies nearest to the target, if it explains most of it, as where series differ in size, grow or
    /// have a strong season. With `must_multiply`, the loss has a log link.
    ///
    /// All are judged on the rows after the warm-up. A season that has not come round twice is part of none, and its lag is
    /// judged on the later rows alone. So only the other forecasts answer for missing its first peak.
    pub fn base(&self, must_multiply: bool) -> Result<Option<Past>> {
        let history = &self.history;
        let source = history.target_source();
        let targets = history.placed(Some(&source), &self.timeline, &[self.table])?;
        let readings = Readings { history, timeline: &self.timeline, values: &targets };
        let (least_target, _) = stats::range(&targets);
        let is_amount = least_target >= 0.0;

        let levels = self.windows().into_iter().map(|length| history.variable(Statistic::Mean, Some(&source), length));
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
        let trials = each(Vec::from_iter(candidates), trial_of);
        let best = trials.into_iter().min_by(|(a, _), (b, _)| a.size_of_errors.total_cmp(&b.size_of_errors));
        let Some((trial, past)) = best else { return Ok(None) };
        let known_targets: Vec<f64> = targets.iter().copied().filter(|target| target.is_finite()).collect();
        let (_, spread) = stats::mean_and_spread(&known_targets, None);
        let squared_error = dot(&trial.errors, &trial.errors) / trial.errors.len() as f64;
        if trial.errors.is_empty() || squared_error >= MOST_ERROR_LEFT * spread * spread {
            return Ok(None);
        }

        // A difference could fall below a floor of zero.
        let may_add = !must_multiply && least_target != 0.0;
        let multiplies = !may_add || (is_amount && !trial.has_errors_of_one_size());
        let levels = readings.variable(&history.recent_mean()).into_iter().zip(readings.variable(&past));
        let after_zeros = targets.iter().zip(levels).filter(|(_, (level, forecast))| level.max(*forecast) <= 0.0);
        let unforeseen: f64 = after_zeros.map(|(target, _)| target.max(0.0)).sum();
        let may_multiply = is_amount && unforeseen <= MOST_AFTER_ZEROS * known_targets.iter().sum::<f64>();
        let role = role_of_base(&trial.forecasts, multiplies, shrinkage(&past, readings));
        Ok((may_multiply || !multiplies).then(|| history.as_base(&past, role)))
    }

    /// The season whose pattern a feature of the calendar can learn, or else one tick. A curve of the day of the year is
    /// too smooth for that.
    fn season_of_features(&self) -> i64 {
        let is_short = |season: i64| self.history.clock == Clock::Months || season <= WEEK;
        let season = self.history.seasons.first().copied();
        season.filter(|&season| is_short(season) && LEAST_CYCLES * season <= self.length()).unwrap_or(1)
    }
}

/// The share of the way from a naive `forecast` to the recent mean that lies nearest to the targets. A lag repeats the
/// noise of one row, and this takes some of that out.
///
/// The share is the variance of that noise over that of the lag about the mean. Rows that have not gone through a whole
/// season may have missed its peak, so the latter is at least the variance of all targets about their means.
fn shrinkage(forecast: &Past, targets: Readings) -> f64 {
    if forecast.statistic == Statistic::Mean {
        return 0.0;
    }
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
pub fn role_of_base(values: &[f64], multiplies: bool, shrinkage: f64) -> Role {
    let usable: Vec<f64> = values.iter().copied().filter(|&value| value > 0.0 || !multiplies).collect();
    let [low, typical] = stats::quantiles(&usable, None, [0.01, 0.5]);
    let least = multiplies.then(|| stats::round_digits(low / 100.0, 1));
    Role::Base { typical: stats::round_digits(typical, 3), least, shrinkage }
}
