//! What a planner needs first: the percentage error beside the naive forecasts', and the forecasts over time.

use featsmith::model::Model;
use featsmith::model::describe::percentage_text;
use featsmith::model::plots::{Course, Spacing};
use featsmith::table::{SECONDS_PER_DAY, date_text, stats};

use super::chart::{Chart, Figure};
use super::scale::{Scale, Tick};
use super::verdict;
use super::words::{brief, capital};

/// The ticks of an axis of time.
const TICKS: usize = 3;

pub struct ForecastsSection {
    pub headline: String,
    /// The model's, and then those of the naive forecasts.
    pub errors: Vec<verdict::Figure>,
    pub charts: Vec<Figure>,
}

impl ForecastsSection {
    /// `None` unless the model forecasts a number.
    pub fn new(model: &Model) -> Option<Self> {
        let evidence = &model.evidence;
        let error = evidence.percentage_error?;
        let figure = |class, title: &str, error: f64, formula: &str| verdict::Figure {
            class,
            label: capital(title),
            value: percentage_text(error),
            spread: formula.to_owned(),
        };
        let naive = || evidence.naive.iter().filter_map(|naive| Some((naive, naive.percentage_error?)));
        let mut errors = vec![figure("c0", "this model", error, "")];
        errors.extend(naive().map(|(naive, error)| figure("raw", &naive.title, error, &naive.formula)));
        let mut headline = format!("Held-out forecasts are off by {}", percentage_text(error));
        let is_base = |formula: &str| model.base().is_some_and(|base| base.name == formula);
        let best = naive().filter(|(naive, _)| !is_base(&naive.formula)).min_by(|(_, a), (_, b)| a.total_cmp(b));
        if let Some((_, error)) = best {
            headline += &format!(", and the best naive forecast by {}", percentage_text(error));
        }
        Some(Self { headline, errors, charts: charts(model) })
    }
}

fn charts(model: &Model) -> Vec<Figure> {
    let Some(backtest) = &model.plots.backtest else { return Vec::new() };
    let target = brief(&model.target.name);
    let rows = if backtest.is_sample { "a sample of the held-out rows" } else { "the held-out rows" };
    let mut charts =
        vec![over_time("In total", &backtest.total, &target, format!("The sum over {rows} at each time."))];
    for (rank, (series, course)) in backtest.worst.iter().enumerate() {
        let heading = if rank == 0 { "The worst series" } else { "The next worst" };
        let caption = format!("“{}” is off by {}.", brief(series), percentage_text(course.percentage_error));
        charts.push(over_time(heading, course, &target, caption));
    }
    charts
}

fn over_time(heading: &'static str, course: &Course, target: &str, mut caption: String) -> Figure {
    let times: Vec<f64> = course.points.iter().map(|point| point[0]).collect();
    let y = Scale::around(course.points.iter().flat_map(|&[_, actual, forecast]| [actual, forecast]));
    let mut chart = Chart::new(("", time_scale(&times)), (target, y), 200.0);
    chart.line("observed thin", course.points.iter().map(|&[time, actual, _]| (time, actual)));
    chart.line("c0 thin", course.points.iter().map(|&[time, _, forecast]| (time, forecast)));
    chart.name("observed", "actual");
    chart.name("c0", "forecast");
    if course.times_per_point > 1 {
        caption += &format!(" Each point is the mean of {} times.", course.times_per_point);
    }
    Figure { heading, chart, caption }
}

/// With a tick in the middle of each of a few equal parts: on a whole day if the times span many.
fn time_scale(times: &[f64]) -> Scale {
    let (first, last) = stats::range(times);
    let unit = if last - first > 6.0 * SECONDS_PER_DAY { SECONDS_PER_DAY } else { 60.0 };
    let tick = |part: usize| {
        let value = ((first + (last - first) * (part as f64 + 0.5) / TICKS as f64) / unit).round() * unit;
        Tick { value, label: date_text(value) }
    };
    Scale::ticked((first, last), Spacing::Even, (0..TICKS).map(tick).collect())
}
