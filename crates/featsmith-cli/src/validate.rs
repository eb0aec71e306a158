//! `featsmith validate`: what new rows say of a saved model.

use std::path::{Path, PathBuf};

use clap::Args;
use featsmith::model::describe::{aligned, score_text};
use featsmith::model::validation::Validation;
use featsmith::model::{Model, Output};
use featsmith_export::report::validation_html;
use featsmith_io::{AtomicFile, Checked, Error, Result, write_atomically};

use crate::apply::{open, warn_of, weight_column};
use crate::args::{DataArgs, ModelArgs};
use crate::design::DesignArgs;
use crate::output::{self, refuse_overwrite, tell, tell_notes};
use crate::related::RelatedArgs;

#[derive(Args)]
pub struct ValidateArgs {
    #[command(flatten)]
    saved: ModelArgs,
    /// The column with the predictions of the model in use; for two classes, the probability of the positive one
    #[arg(long, value_name = "COL")]
    compare: Option<String>,
    /// Score each band or level of this column apart (repeatable)
    #[arg(long, value_name = "COL")]
    by: Vec<String>,
    /// Write the evidence here, as an HTML page
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// For a model with --time: earlier rows, with their target
    #[arg(long, value_name = "FILE")]
    history: Option<PathBuf>,
    /// Weigh each row by this column; --weight= weighs them alike [default: the fit's, if the file has it]
    #[arg(long, value_name = "COL")]
    weight: Option<String>,
    /// Print all figures as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    related: RelatedArgs,
}

pub fn validate(args: &ValidateArgs) -> Result<()> {
    let history = args.history.as_deref();
    if let Some(report) = &args.report {
        if report == Path::new("-") {
            return Err(Error::usage("--report needs the name of a file, since standard output has the result"));
        }
        let read = [&*args.saved.model, &args.data.path].into_iter().chain(history).chain(args.related.paths());
        refuse_overwrite("--report", Some(report), &Vec::from_iter(read))?;
        if !report.exists() {
            AtomicFile::create(report)?;
        }
    }
    let model = args.saved.load(true)?;
    model.require_learner()?;
    let settings = args.data.settings();
    let tables = args.related.read_for(&model, Output::Prediction, &settings)?;
    let mut applier = open(&model, &args.data.path, history, tables, &settings)?;
    let remembered = DesignArgs::of(&model).weight;
    let weight = weight_column(&model, args.weight.as_deref(), remembered.as_deref(), applier.reader());
    let (validation, oddities) =
        applier.validate(Checked { weight, compare: args.compare.as_deref(), by: &args.by })?;
    tell_notes(applier.notes());
    warn_of(&oddities);

    if let Some(report) = &args.report {
        write_atomically(report, validation_html(&model, &validation)?.as_bytes())?;
        tell("saved", report.display());
    }
    if args.json { output::print_json(&validation.record()) } else { output::print(&text(&model, &validation)) }
}

/// The verdict, and the scores.
fn text(model: &Model, validation: &Validation) -> String {
    let verdict = &validation.verdict;
    let faults = verdict.faults.iter().map(|fault| format!("! {fault}\n"));
    let findings = verdict.findings.iter().chain(&verdict.notes).map(|finding| format!("  {finding}\n"));
    let mut text = format!("{}.\n\n{}", verdict.headline, String::from_iter(faults.chain(findings)));
    if !validation.scores.is_empty() {
        let mut rows = Vec::new();
        for figure in &validation.scores {
            let held_out = model.held_out_score(&figure.metric).map(|score| score_text(&figure.metric, score));
            rows.push(vec![
                model.metric_title(&figure.metric),
                score_text(&figure.metric, figure.score),
                held_out.unwrap_or_default(),
            ]);
        }
        text += &format!("\n{}", aligned(&["score", "these rows", "held out in training"], rows));
    }
    text
}
