//! `featsmith show` and `export`: a saved model for people, and for other programs.

use std::io::{self, IsTerminal};
use std::path::Path;

use featsmith::model::{Model, Output};
use featsmith_io::{Error, Result, write_atomically};
use serde_json::{Value, json};

use crate::args::{ExportArgs, ShowArgs};
use crate::output::{self, refuse_overwrite, tell};

pub fn show(args: &ShowArgs) -> Result<()> {
    let model = args.saved.load(false)?;
    if args.json { output::print_json(&record(&model)) } else { output::print(&model.summary()) }
}

/// What `--json` prints. It holds no timing, so one seed gives one text.
pub fn record(model: &Model) -> Value {
    let evidence = &model.evidence;
    let ladder = model.ladder.iter().map(|rung| {
        let names: Vec<&str> = rung.features.iter().map(|&feature| model.features()[feature].name.as_str()).collect();
        json!({ "size": names.len(), "score": rung.score, "features": names })
    });
    let fit = model.fit_record();
    let score = evidence.in_force();
    let mut record = json!({
        "target": model.target.name,
        "task": model.target.task(),
        "classes": model.target.classes,
        "method": model.options.method.name(),
        "learner": model.learner_name,
        "rows": evidence.rows,
        "features": model.feature_records(),
        "formula": model.equation(),
        "metric": evidence.metric,
        "baseline_score": score.baseline,
        "validation_score": score.validation,
        "fold_scores": score.folds,
        "scores": fit["scores"],
        "link": fit["link"],
        "intercept": fit["intercept"],
        "ladder": ladder.collect::<Vec<_>>(),
        "scans": evidence.scans,
        "stopped": evidence.stopped,
        "notes": evidence.notes,
    });
    if let Some(blend) = &model.blend {
        record["readable_score"] = json!(score.readable);
        record["learner_share"] = json!(blend.learner_share);
    }
    if let Some(needs) = model.history_text() {
        record["history"] =
            json!({ "needs": needs, "percentage_error": evidence.percentage_error, "naive": evidence.naive });
    }
    if model.schema.related.is_some() {
        let needs = model.needed_tables(Output::Prediction).into_iter().zip(model.related_lines());
        let table = |((name, columns), needs)| json!({ "name": name, "columns": columns, "needs": needs });
        record["related"] = needs.map(table).collect();
    }
    record
}

pub fn export(args: &ExportArgs) -> Result<()> {
    let out = output::file(&args.out);
    refuse_overwrite("--out", out, &[&args.saved.model])?;
    let model = args.saved.load(false)?;
    let is_workbook = out.and_then(Path::extension).is_some_and(|ending| ending.eq_ignore_ascii_case("xlsx"));
    let to = if args.to == "table" && is_workbook { "xlsx" } else { &args.to };
    let dialect = args.dialect.as_deref();
    let table = args.table.as_deref();
    let export = featsmith_export::export(&model, to, dialect, table, &args.extras.outputs(&model)?)?;
    match out {
        Some(path) => write_atomically(path, &export.bytes)?,
        None if !export.is_text && io::stdout().is_terminal() => {
            return Err(Error::usage(format!("{} is not text; name a file with --out", args.to)));
        }
        None => output::write(&export.bytes)?,
    }
    export.notes.iter().for_each(|note| tell("note", note));
    Ok(())
}
