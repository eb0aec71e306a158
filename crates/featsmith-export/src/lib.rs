//! A model as SQL, Python, Polars, ONNX, PMML, LaTeX, a rating table or a report.
//!
//! The exports that run are written from one `plan`, which spells out what the model does to a row.

mod labels;
mod latex;
mod onnx;
mod plan;
mod pmml;
mod python;
pub mod report;
mod row_inputs;
mod sql;
mod table;
mod text;

use std::collections::HashMap;

use featsmith::error::choose;
use featsmith::learner::Fitted;
use featsmith::model::{Model, Output};
use featsmith::table::{Kind, history};
use featsmith::{Error, Result};

pub use self::latex::latex;
use self::plan::{Clock, Plan, Times};

/// A model in another language.
#[derive(Clone, Debug)]
pub struct Export {
    /// The file's contents.
    pub bytes: Vec<u8>,
    /// Whether the bytes are UTF-8 text, as they are for all but ONNX and a workbook.
    pub is_text: bool,
    /// What the user should hear, such as that the learner was left out.
    pub notes: Vec<String>,
}

impl Export {
    fn text(text: String) -> Self {
        Self { bytes: text.into_bytes(), is_text: true, notes: Vec::new() }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Sql,
    Python,
    Polars,
    Onnx,
    Pmml,
    Latex,
    Table,
    Workbook,
}

/// Writes the model as `sql`, `python`, `polars`, `onnx`, `pmml`, `latex`, `table` or `xlsx`. `dialect` and `table` are for
/// SQL. `extras` are what it gives beside the prediction: an interval, and in SQL an explanation and reasons.
pub fn export(
    model: &Model,
    to: &str,
    dialect: Option<&str>,
    table: Option<&str>,
    extras: &[Output],
) -> Result<Export> {
    use Format::*;
    let programs = [("sql", Sql), ("python", Python), ("polars", Polars), ("onnx", Onnx), ("pmml", Pmml)];
    let format =
        choose("export", to, &[&programs[..], &[("latex", Latex), ("table", Table), ("xlsx", Workbook)]].concat())?;
    let runs = programs.iter().any(|&(_, program)| program == format);
    let refusal = |what: &str| Err(Error::Usage(format!("{what}, not for `{to}`")));
    let can_give = |extra: &Output| match extra {
        Output::Interval(_) => true,
        Output::Reasons(_) if format == Pmml => model.facts.points.is_some(),
        _ => format == Sql,
    };
    if format != Sql && (dialect.is_some() || table.is_some()) {
        return refusal("a dialect and a table are for the export `sql`");
    } else if !extras.iter().all(can_give) {
        return refusal("explanations and reasons are for the export `sql`, and reasons for the `pmml` of a scorecard");
    } else if !runs && !extras.is_empty() {
        return refusal("an interval is for the exports that run");
    }
    let mut export = match format {
        Sql => sql::export(model, dialect, table, extras)?,
        Python => python::numpy::export(model, extras)?,
        Polars => python::polars::export(model, extras)?,
        Onnx => onnx::export(model, extras)?,
        Pmml => pmml::export(model, extras)?,
        Latex => latex::export(model),
        Table | Workbook => table::export(model, format == Workbook)?,
    };
    export.notes.extend(omission(model));
    if runs {
        export.notes.extend(untidiness(model));
        export.notes.extend(needed_offsets(model).filter(|_| !matches!(format, Onnx | Pmml)));
    }
    Ok(export)
}

/// Says so where a history counts in UTC. An export would take a time without an offset to be on that clock.
fn needed_offsets(model: &Model) -> Option<String> {
    let history = model.schema.history.as_ref()?;
    let mut clocks =
        history.by_clock(&model.needed_pasts(Output::Prediction)).into_iter().map(|(history, _)| history.clock);
    let name = &history.time.name;
    let note = format!("Hours are counted in UTC, so the export needs `{name}` with its offsets.");
    clocks.any(|clock| clock == history::Clock::Utc).then_some(note)
}

/// The output that reads all that an export with these `extras` does.
fn widest(extras: &[Output]) -> Output {
    extras.iter().copied().find(|extra| matches!(extra, Output::Interval(_))).unwrap_or(Output::Prediction)
}

/// Says that the learner is left out, if it is.
fn omission(model: &Model) -> Option<String> {
    let name = &model.learner_name;
    (!matches!(model.learner, Some(Fitted::Linear(_) | Fitted::Tree(_)))).then(|| {
        format!("The learner `{name}` cannot be exported, so this export gives the features only, with no prediction.")
    })
}

/// Says so where the command had to parse a unit, a decimal mark or a date in the training file, which no export does.
fn untidiness(model: &Model) -> Option<String> {
    let is_parsed = |name: &&str| {
        let column = model.schema.columns.iter().find(|column| column.name == *name);
        let has_words = column.is_some_and(|column| column.kind == Kind::Time && column.spellings.has_missing_cells());
        has_words || !model.reading["columns"][name].is_null()
    };
    let columns = model.needed_columns(Output::Prediction).into_iter();
    let spelled: Vec<String> = columns.filter(is_parsed).map(|column| format!("`{column}`")).collect();
    let mut ways = Vec::new();
    if !spelled.is_empty() {
        ways.push(format!("the training file's spelling of {}", spelled.join(", ")));
    }
    let knows_gaps = model.schema.columns.iter().any(|column| column.spellings.has_missing_cells());
    // Lags and windows are worked out from the cells as they stand.
    if !knows_gaps || !model.needed_pasts(Output::Prediction).is_empty() {
        let words = model.reading["missing"].as_array().into_iter().flatten();
        ways.extend(words.map(|word| format!("{word} as a gap")));
    }
    (!ways.is_empty()).then(|| format!("The export expects plain numbers, dates and nulls, not {}.", ways.join(" or ")))
}

/// For each column on a clock that `is_unknown` to the `reader`, the sentence that leaves converting to the user.
fn expected_clocks(model: &Model, plan: &Plan, reader: &str, is_unknown: impl Fn(Clock) -> bool) -> Vec<String> {
    let sentence = |column: usize| {
        let info = &model.schema.columns[column];
        let clock = Times::of(&model.schema, column).clock?;
        if !is_unknown(clock) {
            return None;
        }
        let name = &info.name;
        let zone = info.zone.as_ref()?;
        Some(format!("{reader} has no time zones, so the export expects `{name}` on the wall clock of {zone}."))
    };
    plan.columns().into_iter().filter_map(sentence).collect()
}

/// What an export gives, in a sentence.
fn headline(model: &Model, plan: &Plan) -> String {
    let count = plan.features.len();
    let features = format!("{count} feature{}", if count == 1 { "" } else { "s" });
    let what = if plan.prediction.is_some() { "and the prediction of" } else { "made for" };
    format!("Written by featsmith {}: {features} {what} `{}`.", env!("CARGO_PKG_VERSION"), model.target.name)
}

/// Refuses a name that is read or returned where `reader`, which compares names `folded`, takes it for another.
fn refuse_collisions(model: &Model, plan: &Plan, reader: &str, folded: impl Fn(&str) -> String) -> Result<()> {
    let read = plan.columns();
    let in_table = model.schema.main_columns().iter().enumerate();
    let columns = in_table.map(|(at, column)| (&column.name, read.contains(&at)));
    let mut seen: HashMap<String, (&String, bool)> = HashMap::new();
    for (name, is_used) in columns.chain(plan.outputs().map(|output| (&output.name, true))) {
        match seen.insert(folded(name), (name, is_used)) {
            Some((other, _)) if other == name => {
                return Err(Error::Data(format!(
                    "the column `{name}` collides with one that the export adds; rename it and fit again"
                )));
            }
            Some((other, other_is_used)) if is_used || other_is_used => {
                return Err(Error::Data(format!(
                    "the names `{other}` and `{name}` collide in {reader}; rename one of them and fit again"
                )));
            }
            _ => {}
        }
    }
    Ok(())
}
