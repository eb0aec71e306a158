//! Which history variables a search gets to choose among.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::rare_days::Deviations;
use super::seasons::lags_by_partial_autocorrelation;
use super::statistics::Readings;
use super::survey::{GLANCE, Survey};
use crate::Result;
use crate::table::history::{History, Past, Request, Source, Statistic};
use crate::table::{Kind, Origin, Schema, Task, sorted_levels, stats};
use crate::threads::each;
use crate::vector::dot;

/// The most inputs, and the most classes, whose past is offered.
const MOST_SOURCES: usize = 10;
/// Rows are counted unless this share of them come just one step after another.
const STEADY: f64 = 0.9;
/// A lag is offered if at most this share of the time after the warm-up is too early for it. On those rows it would be
/// another thing than in use.
const MOST_TOO_EARLY: f64 = 0.25;

/// What a search is offered the past of.
#[derive(Clone, Copy)]
pub struct Offering<'a> {
    /// The columns other than the target.
    pub inputs: &'a Schema,
    /// What kind of target that is.
    pub task: Task,
    /// Whether earlier targets are known in time.
    pub reads_target: bool,
    /// What predictions start from.
    pub base: Option<&'a Past>,
}

/// The variables that have been offered, once each.
struct OfferedVariables<'a> {
    history: &'a History,
    variables: Vec<Past>,
}

impl OfferedVariables<'_> {
    /// Offers the statistic at each of the lags, or lengths of a window.
    fn add(&mut self, statistic: Statistic, source: Option<&Source>, lengths: &[i64]) {
        for &ticks in lengths {
            let variable = self.history.variable(statistic, source, ticks);
            if !self.variables.contains(&variable) {
                self.variables.push(variable);
            }
        }
    }
}

/// An input, and how much it goes with the target.
struct RatedSource {
    source: Source,
    strength: f64,
}

/// A place of the timeline, and the first place of its series.
struct SampledPlace {
    place: usize,
    series_start: usize,
}

impl Survey<'_> {
    /// The variables that any search asks for, and the requests of those after the first. The folds' rows end at these
    /// ticks, and the final search has all rows.
    pub fn candidates(&self, offering: Offering, fold_ends: &[i64]) -> Result<(Vec<Past>, Vec<Request>)> {
        let history = &self.history;
        let targets = history.placed(self.targets(offering.task)?.first(), &self.timeline, &[self.table])?;
        let deviations = Deviations::new(Readings { history, timeline: &self.timeline, values: &targets });
        let marks = self.marks(offering.inputs)?;
        let ends = BTreeSet::from_iter(fold_ends.iter().copied().chain([i64::MAX]));
        let asked = each(&ends, |&end| {
            let mut asked = self.asked_by_rows_before(end, targets.clone(), offering)?;
            // How many marks a window holds mostly tells the date.
            asked.retain(|past| past.statistic != Statistic::Mean || marks.iter().all(|mark| !mark.is_read_by(past)));
            if let Some(deviations) = &deviations {
                asked.extend(self.rare_dates(deviations, end));
                asked.extend(marks.iter().flat_map(|mark| self.beside(mark, deviations, end)));
            }
            Ok(asked)
        });
        let mut variables: Vec<Past> = Vec::new();
        let mut requests = Vec::new();
        for (position, (end, asked)) in ends.into_iter().zip(asked).enumerate() {
            let known = variables.len();
            let asked: Result<Vec<Past>> = asked;
            for past in asked? {
                if !variables.contains(&past) {
                    variables.push(past);
                }
            }
            let new: Vec<String> = variables[known..].iter().map(|past| past.name.clone()).collect();
            if position > 0 && !new.is_empty() {
                requests.push(Request { end, variables: new });
            }
        }
        Ok((variables, requests))
    }

    /// The lags and windows worth a try, of the target and of the numbers among the inputs. The target's `values` from
    /// the tick `end` on have no say.
    fn asked_by_rows_before(&self, end: i64, mut values: Vec<f64>, offering: Offering) -> Result<Vec<Past>> {
        let history = &self.history;
        let Offering { inputs, task, reads_target, base } = offering;
        let mut targets = if reads_target { self.targets(task)? } else { Vec::new() };
        for (value, &tick) in values.iter_mut().zip(&self.timeline.ticks) {
            if tick >= end {
                *value = f64::NAN;
            }
        }
        let mut others = self.inputs(inputs, &values)?;
        if targets.len() > 1 {
            // Each of several classes gets only the few variables that an input gets.
            others.splice(0..0, targets.drain(..));
        }

        let windows = self.windows();
        let usual_window = match history.step {
            Some(_) => history.recent_length(),
            None => windows[(windows.len() - 1) / 2],
        };
        // A window that is still filling mostly tells how late the row is.
        let short_count = windows.partition_point(|&window| 4 * window <= self.length()).max(1);
        let short_windows = &windows[..short_count];

        let longest_lag = self.longest_lag(base, end);
        let seasonal_lags: Vec<i64> = history.seasonal_lags().filter(|&lag| lag <= longest_lag).collect();

        let mut offered = OfferedVariables { history, variables: Vec::new() };
        if let Some(target) = targets.first() {
            offered.add(Statistic::Lag, Some(target), &self.lags(&values, longest_lag));
            offered.add(Statistic::Mean, Some(target), &windows);
            if let Some(level) = base.filter(|base| base.statistic == Statistic::Mean) {
                offered.add(Statistic::Mean, Some(target), level.window.length().as_slice());
            }
            if task.is_regression() {
                offered.add(Statistic::LagWithGrowth, Some(target), &seasonal_lags);
                for statistic in [Statistic::Min, Statistic::Max, Statistic::Std] {
                    offered.add(statistic, Some(target), &[usual_window]);
                }
            }
        }
        for source in &others {
            if history.step.is_some() {
                let lags: Vec<i64> = seasonal_lags.iter().copied().chain([history.first_lag()]).collect();
                offered.add(Statistic::Lag, Some(source), &lags);
                offered.add(Statistic::Mean, Some(source), &[usual_window.min(short_windows[short_count - 1])]);
            } else {
                offered.add(Statistic::Mean, Some(source), &[usual_window, windows[windows.len() - 1]]);
                offered.add(Statistic::Sum, Some(source), &[usual_window]);
                offered.add(Statistic::Max, Some(source), &[usual_window]);
            }
        }
        if !self.is_steady() {
            offered.add(Statistic::Count, None, short_windows);
            offered.add(Statistic::SincePrevious, None, &[0]);
        }
        Ok(offered.variables)
    }

    /// Whether nearly every row begins its series, or comes one step after another.
    fn is_steady(&self) -> bool {
        let Some(step) = self.history.step else { return false };
        let timeline = &self.timeline;
        let steady_rows = timeline.gaps().filter(|&gap| gap == step).count() + timeline.series.len();
        steady_rows as f64 >= STEADY * timeline.ticks.len() as f64
    }

    /// The target; or the second of two classes; or each of the commonest classes.
    fn targets(&self, task: Task) -> Result<Vec<Source>> {
        let source = |level| Source { column: self.history.target.clone(), level };
        if task.is_regression() {
            return Ok(vec![source(None)]);
        }
        let target = self.table.column(&self.history.target)?.take(&self.timeline.rows);
        let (codes, levels) = target.as_categories();
        let mut classes = sorted_levels(&codes, &levels);
        if classes.len() > MOST_SOURCES {
            let mut counts = vec![0_usize; levels.len()];
            for &code in codes.iter() {
                // A missing cell's code is no position.
                if let Some(count) = counts.get_mut(code as usize) {
                    *count += 1;
                }
            }
            let code_of = |class: &String| levels.iter().position(|level| level == class);
            classes.sort_by_cached_key(|class| code_of(class).map(|code| Reverse(counts[code])));
        }
        if classes.len() == 2 {
            classes.remove(0);
        }
        Ok(classes.into_iter().take(MOST_SOURCES).map(|class| source(Some(class))).collect())
    }

    /// The numbers that change within a series. Of too many, it keeps those that go most with the `target`.
    fn inputs(&self, schema: &Schema, target: &[f64]) -> Result<Vec<Source>> {
        let samples = self.sampled_places();
        let mut rated = Vec::new();
        for id in schema.ids() {
            let name = match schema.origin(id) {
                Origin::Given(name) => name,
                Origin::Tokens(_) | Origin::DatePart(..) | Origin::Past(..) | Origin::Related(..) => continue,
            };
            if schema.variable(id).levels().is_some() {
                continue;
            }
            let cells = self.table.column(name)?.as_numbers(Kind::Number)?;
            let cell = |place: usize| cells[self.timeline.rows[place] as usize];
            let has_changed = |sample: &SampledPlace| cell(sample.place).total_cmp(&cell(sample.series_start)).is_ne();
            if !samples.iter().any(has_changed) {
                continue;
            }
            let pairs = samples.iter().map(|sample| (cell(sample.place), target[sample.place]));
            let (mut x, mut y): (Vec<f64>, Vec<f64>) = pairs.filter(|(x, y)| (x + y).is_finite()).unzip();
            stats::standardise(&mut x, None);
            stats::standardise(&mut y, None);
            let source = Source { column: name.to_owned(), level: None };
            rated.push(RatedSource { source, strength: dot(&x, &y).abs() });
        }
        if rated.len() > MOST_SOURCES {
            rated.sort_by(|a, b| b.strength.total_cmp(&a.strength));
        }
        Ok(rated.into_iter().take(MOST_SOURCES).map(|rated| rated.source).collect())
    }

    /// A few places, evenly spaced.
    fn sampled_places(&self) -> Vec<SampledPlace> {
        let stride = self.timeline.rows.len().div_ceil(GLANCE);
        let series = self.timeline.series.iter();
        let all =
            series.flat_map(|places| places.clone().map(|place| SampledPlace { place, series_start: places.start }));
        all.step_by(stride).collect()
    }

    /// The longest lag that nearly all rows have, once those of the warm-up are left out.
    ///
    /// The lag of a base's season must also have come round before the tick `end`. Rows that have not met its peak
    /// would take it for noise, and learn to undo a base that repeats it.
    fn longest_lag(&self, base: Option<&Past>, end: i64) -> i64 {
        let history = &self.history;
        let warm_up = self.usual_warm_up(base);
        let first = warm_up.max(history.first_lag());
        let longest = first + (MOST_TOO_EARLY * (self.length() - first).max(0) as f64) as i64;
        let season = base.and_then(|base| history.seasonal_lag_of(base));
        let length = self.length().min(end.saturating_sub(self.timeline.start()));
        match season {
            Some(season) if 2 * season > length => history.first_lag().max(season / 2),
            _ => longest,
        }
    }

    /// The latest steps; the same point of the last two seasons; the latest step as it was a season ago; and any other
    /// lag up to the `longest` at which the target's `values` repeat themselves.
    fn lags(&self, values: &[f64], longest: i64) -> Vec<i64> {
        let history = &self.history;
        let Some(step) = history.step else { return Vec::new() };
        let first = history.first_lag();
        let mut lags = BTreeSet::from([first, first + step, first + 2 * step]);
        for (lag, season) in history.seasonal_lags().zip(&history.seasons) {
            lags.extend([lag, lag + season, first + season]);
        }
        let mut lags: Vec<i64> = lags.into_iter().filter(|&lag| lag <= longest).collect();
        let open = (0..).map(|steps| first + steps * step).take_while(|&lag| lag <= longest);
        let season = history.seasons.first().copied().unwrap_or(step);
        let further = lags_by_partial_autocorrelation(&self.timeline, values, &lags, open, season, first / step);
        lags.extend(further);
        lags.sort_unstable();
        lags
    }
}
