//! A [`HistoryPlan`] in both Python modules. Their libraries have the same functions for it.

use featsmith::model::Model;
use featsmith::table::history::Clock;

use super::{aggregate_name, comment, number, string, time};
use crate::plan::{Aggregate, Expr, HistoryPlan, Over, Plan, ReadAs, Reading, Times};
use crate::text::{block, indent, list};

/// A library's way to a frame's column.
pub type Read = fn(&str, ReadAs) -> String;

/// The function `_dated`, which gives rows their history variables, and all that it needs. `body` is that of the
/// function that works a plan out on `rows`.
pub fn dated(model: &Model, plan: &Plan, read: Read, body: impl Fn(&HistoryPlan) -> String) -> String {
    let mut sections = Vec::new();
    let mut calls = Vec::new();
    for planned in HistoryPlan::all(model, plan) {
        let suffix = if planned.history.clock == Clock::Utc { "_in_utc" } else { "" };
        let names: Vec<String> = planned.variables.iter().map(|(name, _)| string(name)).collect();
        sections.push(format!("def _readings{suffix}(frame):\n{}", indent(&readings(&planned, read))));
        sections.push(format!("def _variables{suffix}(rows):\n{}", indent(&body(&planned))));
        calls.push(list("names = [", &names, "]"));
        calls.push(format!("frame = _recall(frame, history, _readings{suffix}, _variables{suffix}, names)"));
    }
    if let Some(history) = model.schema.history.as_ref().filter(|_| !calls.is_empty()) {
        let series: Vec<String> = history.series.iter().map(|name| string(name)).collect();
        let mut sources: Vec<String> =
            plan.pasts(model).iter().filter_map(|past| Some(string(&past.source.as_ref()?.column))).collect();
        sources.sort();
        sources.dedup();
        let constants = [
            list("SERIES = [", &series, "]"),
            format!("TARGET = {}", string(&history.target)),
            list("SOURCES = [", &sources, "]"),
        ];
        sections.insert(0, constants.join("\n"));
    }
    calls.push("return frame".to_owned());
    sections.push(format!("def _dated(frame, history):\n{}", indent(&calls.join("\n"))));
    sections.join("\n\n\n")
}

/// The body of the function that gives a frame's ticks and readings.
fn readings(planned: &HistoryPlan, read: Read) -> String {
    let history = &planned.history;
    let ticks = if history.clock == Clock::Months { "_months(times)" } else { "_milliseconds(times)" };
    let mut entries = vec![format!("\"_tick\": {ticks}")];
    for (name, reading) in planned.readings() {
        let value = match reading {
            Reading::MonthAndDay => "_month_and_day(times)".to_owned(),
            Reading::Cell { column, read_as, level } => match (read(column, *read_as), level) {
                (cells, Some(Expr::Text(level))) => format!("_has_level({cells}, {})", string(level)),
                (cells, Some(Expr::Number(level))) => format!("_has_level({cells}, {})", number(*level)),
                (cells, _) => cells,
            },
        };
        entries.push(format!("\"_{name}\": {value}"));
    }
    let times = time(read(&history.time.name, ReadAs::Time), Times::of_history(history));
    let about = comment("What each row tells the other rows of its series. A tick is its time as a whole number.");
    format!("{about}times = {times}\n{}", block("return {", &entries.join(",\n"), "}"))
}

/// The call of the library that aggregates these `values` of `rows`.
pub fn aggregate(values: &str, Over { aggregate, window }: Over) -> String {
    let near = window.near;
    if let Aggregate::Latest { period } = aggregate {
        return format!("_latest(rows, {values}, near={near}, period={period})");
    }
    format!("_window(rows, {values}, {}, near={near}, far={})", aggregate_name(aggregate), window.far.unwrap_or(near))
}
