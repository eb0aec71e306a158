//! The held-out forecasts of a number over time, in total and for the series that they miss most.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::Observed;
use crate::sorting::SortByNumber;
use crate::table::{Data, Matrix, SECONDS_PER_DAY, Schema, stats};

/// The most points of a course. Beyond that, each is the mean of several times.
const MOST_POINTS: usize = 120;
const FEWEST_POINTS: usize = 15;
const WORST_SERIES: usize = 2;
/// A series with less than this share of the mean series' target is too small for its percentage to matter.
const LEAST_SIZE: f64 = 0.1;

/// What happened beside what was forecast.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Backtest {
    /// All series together.
    pub total: Course,
    /// Of several series, the few with the greatest percentage errors, each with its name.
    pub worst: Vec<(String, Course)>,
    /// Whether the rows are only a sample of those at their times.
    pub is_sample: bool,
}

/// The totals of some rows over time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Course {
    /// At each point its seconds since 1970, the target and the forecast.
    pub points: Vec<[f64; 3]>,
    /// The most times that one point is the mean of.
    pub times_per_point: usize,
    /// The total size of the rows' errors, as a share of that of their targets.
    pub percentage_error: f64,
}

/// One held-out row. Its numbers are weighted.
#[derive(Clone, Copy)]
struct Outcome {
    row: usize,
    seconds: f64,
    actual: f64,
    forecast: f64,
}

impl Backtest {
    /// `None` unless the rows have a time. `held_out` pairs rows with their forecasts.
    pub fn new(
        schema: &Schema,
        data: &Data,
        observed: &Observed,
        held_out: &[(&[u32], &Matrix)],
        is_sample: bool,
    ) -> Option<Self> {
        let elapsed = schema.elapsed()?;
        let time = schema.variable(elapsed).part?;
        let targets = observed.target.column(0);
        let mut outcomes = Vec::new();
        for &(rows, forecasts) in held_out {
            for (&row, forecast) in rows.iter().zip(forecasts.column(0)) {
                let row = row as usize;
                let weight = stats::weight(observed.weights.as_deref(), row);
                let seconds = ((data.raw(elapsed)[row] - time.of(0.0)) * SECONDS_PER_DAY).round();
                outcomes.push(Outcome { row, seconds, actual: weight * targets[row], forecast: weight * forecast });
            }
        }
        outcomes.sort_ascending(|outcome| outcome.seconds);
        let backtest = Self {
            total: Course::new(&outcomes, cycle(schema)),
            worst: worst_series(schema, data, &outcomes),
            is_sample,
        };
        backtest.is_valid().then_some(backtest)
    }

    pub(super) fn is_valid(&self) -> bool {
        self.total.is_valid() && self.worst.iter().all(|(_, course)| course.is_valid())
    }
}

impl Course {
    /// That of rows in the order of their time. Where it can, a point holds whole cycles of so many times.
    fn new(outcomes: &[Outcome], cycle: usize) -> Self {
        let times: Vec<&[Outcome]> = outcomes.chunk_by(|a, b| a.seconds == b.seconds).collect();
        let mut times_per_point = times.len().div_ceil(MOST_POINTS).max(1);
        if times_per_point > 1 && times.len() >= FEWEST_POINTS * cycle {
            times_per_point = times_per_point.next_multiple_of(cycle);
        }
        let point = |times: &[&[Outcome]]| {
            let mean = |of: fn(&Outcome) -> f64| {
                let total: f64 = times.iter().copied().flatten().map(of).sum();
                stats::round_digits(total / times.len() as f64, 3)
            };
            [times[times.len() / 2][0].seconds, mean(|outcome| outcome.actual), mean(|outcome| outcome.forecast)]
        };
        let total_error: f64 = outcomes.iter().map(|outcome| (outcome.actual - outcome.forecast).abs()).sum();
        Self {
            points: times.chunks(times_per_point).map(point).collect(),
            times_per_point,
            percentage_error: stats::round_digits(total_error / size(outcomes), 3),
        }
    }

    fn is_valid(&self) -> bool {
        self.percentage_error.is_finite() && self.points.as_flattened().iter().all(|value| value.is_finite())
    }
}

/// The steps of the shortest season, or else 1.
fn cycle(schema: &Schema) -> usize {
    let steps = schema.history.as_ref().and_then(|history| Some(history.seasons.first()? / history.step?));
    steps.unwrap_or(1).max(1) as usize
}

fn size(outcomes: &[Outcome]) -> f64 {
    outcomes.iter().map(|outcome| outcome.actual.abs()).sum()
}

/// There are none unless the schema has the levels of each column of the series.
fn worst_series(schema: &Schema, data: &Data, outcomes: &[Outcome]) -> Vec<(String, Course)> {
    let names = schema.history.iter().flat_map(|history| &history.series);
    let Some(variables) = names.map(|name| schema.variable_named(name)).collect::<Option<Vec<u32>>>() else {
        return Vec::new();
    };
    let mut by_series: BTreeMap<Vec<&str>, Vec<Outcome>> = BTreeMap::new();
    for outcome in outcomes {
        let level = |&id: &u32| {
            let code = Some(data.raw(id)[outcome.row]).filter(|&code| code >= 0.0)?;
            schema.variable(id).levels()?.get(code as usize).map(String::as_str)
        };
        by_series.entry(variables.iter().map(|id| level(id).unwrap_or("empty")).collect()).or_default().push(*outcome);
    }
    let least_size = LEAST_SIZE * size(outcomes) / by_series.len() as f64;
    let is_shown = |rows: &[Outcome]| by_series.len() > 1 && rows.len() > 1 && size(rows) > least_size;
    let shown = by_series.iter().filter(|(_, rows)| is_shown(rows));
    let mut courses: Vec<(String, Course)> =
        shown.map(|(levels, rows)| (levels.join(", "), Course::new(rows, cycle(schema)))).collect();
    courses.sort_descending(|(_, course)| course.percentage_error);
    courses.truncate(WORST_SERIES);
    courses
}
