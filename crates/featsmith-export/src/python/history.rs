//! What both Python modules are told of a model's history variables.

use featsmith::model::Model;
use featsmith::table::history::{Clock, Statistic};

use super::{comment, number, string, time};
use crate::plan::{Plan, ReadAs, Times, source_reading};
use crate::text::{block, list};

/// The function `_dated`, which gives rows their history variables, with its tables. `cells` is the library's way to
/// a frame's column of times, and `read` to any other column. Without variables it hands the rows on.
pub fn dated(
    model: &Model,
    plan: &Plan,
    cells: impl Fn(&str) -> String,
    read: impl Fn(&str, ReadAs) -> String,
) -> String {
    let variables = plan.pasts(model);
    let Some(history) = model.schema.history.as_ref().filter(|_| !variables.is_empty()) else {
        return "def _dated(frame, history):\n    return frame".to_owned();
    };
    let lines = variables.iter().map(|past| {
        let (column, values) = past.source.as_ref().map_or(("None".to_owned(), "None".to_owned()), |source| {
            let (reading, value) = source_reading(past, source, &model.schema);
            let (cells, level) =
                (read(&source.column, reading), value.map(number).or(source.level.as_deref().map(string)));
            let values = level.map_or(cells.clone(), |level| format!("_has_level({cells}, {level})"));
            (string(&source.column), format!("lambda frame: {values}"))
        });
        let (statistic, limits) = match past.statistic {
            Statistic::Lag => ("mean", "None".to_owned()),
            Statistic::Level { typical, least } => ("mean", format!("({}, {})", number(typical), number(least))),
            other => (other.name().trim_start_matches("window_"), "None".to_owned()),
        };
        let far = past.far.map_or("None".to_owned(), |far| far.to_string());
        list(
            &format!("{}: (", string(&past.name)),
            &[column, values, string(statistic), past.near.to_string(), far, limits],
            "),",
        )
    });
    let about = comment(
        "Each history variable: the column that it reads and how, its statistic, the least and most ticks that",
    ) + &comment("it looks back, and for a level its value without a history and its floor.");
    let (times, unit) = (time(cells(&history.time.name), Times::of_history(history)), history.clock.unit());
    let ticks = format!("{}({times})", if history.clock == Clock::Months { "_months" } else { "_milliseconds" });
    let series: Vec<String> = history.series.iter().map(|name| string(name)).collect();
    format!(
        "{}\n{}\nTARGET = {}\n\n\ndef _dated(frame, history):\n    return _recall(frame, history, lambda frame: {ticks}, unit={unit})",
        block(&format!("{about}PAST = {{"), &lines.collect::<Vec<_>>().join("\n"), "}"),
        list("SERIES = [", &series, "]"),
        string(&history.target),
    )
}
