//! How well one forecast would serve as the base.

use std::collections::BTreeMap;

use super::survey::Survey;
use crate::table::history::{Clock, WEEK};
use crate::table::{evenly_spaced, stats};
use crate::vector::dot;

/// Differences are preferred to ratios where they are likelier by so many standard errors.
const CLEAR_LEAD: f64 = 3.0;
/// The times that rows must go through a season before a feature could learn its pattern.
const LEAST_CYCLES: i64 = 3;
/// Rows enough to compare forecasts on.
const TRIAL_ROWS: usize = 100_000;

/// A forecast beside the target, on the rows that it is judged on.
pub(super) struct BaseTrial {
    pub forecasts: Vec<f64>,
    /// What is left once the forecast has the right mean at each point of a short season.
    errors: Vec<f64>,
    /// The mean over the rows of their series' root mean squared error, in which no one large series drowns the others.
    /// For an amount it is a share of the mean target, which may be another on other rows. It is infinite without rows.
    pub size_of_errors: f64,
}

/// The totals at one point of a season.
#[derive(Clone, Copy, Default)]
struct PointTotals {
    rows: f64,
    of_forecast: f64,
    of_target: f64,
}

impl BaseTrial {
    /// The forecast is scaled to those means if the target `is_amount`, which is never negative, and otherwise shifted.
    pub fn new(survey: &Survey, forecasts: &[f64], targets: &[f64], is_amount: bool) -> Self {
        let known: Vec<usize> =
            (0..targets.len()).filter(|&place| (forecasts[place] + targets[place]).is_finite()).collect();
        let places = evenly_spaced(&known, TRIAL_ROWS);
        let season = season_of_features(survey);
        let point_of = |place: usize| survey.timeline.ticks[place].rem_euclid(season);
        let mut totals: BTreeMap<i64, PointTotals> = BTreeMap::new();
        for &place in &places {
            let PointTotals { rows, of_forecast, of_target } = totals.entry(point_of(place)).or_default();
            *rows += 1.0;
            *of_forecast += forecasts[place];
            *of_target += targets[place];
        }
        let error = |&place: &usize| {
            let PointTotals { rows, of_forecast, of_target } = totals[&point_of(place)];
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

    /// It is infinite without rows.
    pub fn squared_error(&self) -> f64 {
        if self.errors.is_empty() { f64::INFINITY } else { dot(&self.errors, &self.errors) / self.errors.len() as f64 }
    }

    /// Whether errors of one size are clearly likelier than errors whose variance grows with the forecast. Both follow
    /// Laplace's law, so that a few wild rows do not decide.
    pub fn has_errors_of_one_size(&self) -> bool {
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

/// The season whose pattern a feature of the calendar can learn, or else one tick. A curve of the day of the year is
/// too smooth for that.
fn season_of_features(survey: &Survey) -> i64 {
    let history = &survey.history;
    let is_short = |season: i64| history.clock == Clock::Months || season <= WEEK;
    let season = history.seasons.first().copied();
    season.filter(|&season| is_short(season) && LEAST_CYCLES * season <= survey.length()).unwrap_or(1)
}
