//! The recent level of a series, which predictions may be proportional to.

use super::survey::Survey;
use crate::Result;
use crate::table::history::{Past, Source, Statistic};
use crate::table::stats;

/// The target's mean over one window, beside the target, on the rows that have both.
struct WindowTrial {
    length: i64,
    means: Vec<f64>,
    targets: Vec<f64>,
    squared_error: f64,
}

impl Survey<'_> {
    /// The target's mean over the longest season or window, or over a longer one that lies nearer to it, as a level for
    /// predictions to be proportional to. There is one if it is positive and explains most of the target, as where series
    /// differ in size or grow. A model of the ratio then serves them all.
    pub fn level(&self) -> Result<Option<Past>> {
        let source = Source { column: self.history.target.clone(), level: None };
        let WindowTrial { length, means, targets, squared_error } = self.best_window(&source)?;
        let (least_target, _) = stats::range(&targets);
        let covers_most_rows = 4 * means.len() >= 3 * self.timeline.rows.len();
        if !covers_most_rows || least_target < 0.0 {
            return Ok(None);
        }
        let (_, spread) = stats::mean_and_spread(&targets, None);
        let variance = spread.powi(2);
        let low = stats::round_digits(stats::quantile(&means, None, 0.01), 3);
        let typical = stats::round_digits(stats::quantile(&means, None, 0.5), 3);
        let level = Statistic::Level { typical, least: stats::round_digits(low / 100.0, 1) };
        let is_telling = low > 0.0 && 2.0 * squared_error < variance * targets.len() as f64;
        Ok(is_telling.then(|| self.history.variable(level, Some(&source), length)))
    }

    /// Of the longest season and the longer windows, the one whose mean lies nearest to the `target`.
    fn best_window(&self, target: &Source) -> Result<WindowTrial> {
        let values = self.history.placed(Some(target), &self.timeline, &[self.table])?;
        let windows = self.windows();
        let shortest = self.history.seasons.last().or(windows.last()).copied().unwrap_or(1);
        let mut best = self.try_window(target, &values, shortest);
        for length in windows.into_iter().filter(|&length| length > shortest) {
            let trial = self.try_window(target, &values, length);
            if trial.squared_error < best.squared_error {
                best = trial;
            }
        }
        Ok(best)
    }

    /// Sets the `target`, whose `values` are given at each place, against its mean over so many ticks.
    fn try_window(&self, target: &Source, values: &[f64], length: i64) -> WindowTrial {
        let variable = self.history.variable(Statistic::Mean, Some(target), length);
        let mean_of_rows = self.timeline.derive(&variable, values, 1);
        let pairs = self.timeline.rows.iter().map(|&row| mean_of_rows[row as usize]).zip(values.iter().copied());
        let (means, targets): (Vec<f64>, Vec<f64>) = pairs.filter(|(mean, target)| (mean + target).is_finite()).unzip();
        let squared_error = means.iter().zip(&targets).map(|(mean, target)| (mean - target).powi(2)).sum();
        WindowTrial { length, means, targets, squared_error }
    }
}
