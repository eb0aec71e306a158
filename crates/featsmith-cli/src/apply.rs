//! `featsmith predict`, `transform` and `score`: a saved model on a file of any length.

use std::path::Path;

use featsmith::derive::related::Tables;
use featsmith::model::{Applied, Model, Oddities, Output};
use featsmith::table::{Kind, Matrix, Table, Task, level_number, parse_date};
use featsmith_io::{
    Applier, Cell, Error, Field, FieldType, Reader, Result, Row, Scored, Settings, Sink, Source, Writer,
};
use serde_json::{Map, json};

use crate::args::{ModelArgs, PredictArgs, RowArgs, ScoreArgs, TransformArgs, TransformOutput};
use crate::design::{DesignArgs, tell_of_weights};
use crate::interrupt;
use crate::output::{self, refuse_overwrite, tell, tell_notes};

pub fn predict(args: &PredictArgs) -> Result<()> {
    let model = args.saved.load(true)?;
    model.require_learner()?;
    let classes = &model.target.classes;
    let task = model.target.task();
    let decision = model.decision()?;
    if args.proba && task.is_regression() {
        return Err(Error::usage("--proba needs a model of classes, and this one predicts a number"));
    }
    let (kind, labels) = labels(&model);
    let probabilities = if args.proba { classes.as_slice() } else { &[] };
    let mut fields = vec![Field::new("prediction", kind)];
    fields.extend(probabilities.iter().map(|label| Field::new(format!("proba_{label}"), FieldType::Number)));
    let extras: Vec<Output> =
        args.points.then_some(Output::Points).into_iter().chain(args.extras.outputs(&model)?).collect();
    extras.iter().try_for_each(|&extra| model.check(extra))?;
    let first_extra = fields.len();
    for &extra in &extras {
        fields.extend(extra_fields(&model, extra));
    }
    // A reason comes as its position among the columns of an explanation.
    let reasons = model.reason_names().unwrap_or_default();
    let kinds: Vec<FieldType> = fields[first_extra..].iter().map(|field| field.kind).collect();
    let mut keep = args.keep.clone();
    let mut seen = std::collections::HashSet::new();
    keep.retain(|name| seen.insert(name.clone()));
    // An interval may read further columns, and nothing else does.
    let output =
        extras.iter().copied().find(|extra| matches!(extra, Output::Interval(_))).unwrap_or(Output::Prediction);
    let job = ApplyJob { model: &model, saved: &args.saved, rows: &args.rows, output, passed: Some(&keep) };
    job.run(
        fields,
        |table| {
            let mut applied = model.predict(table, args.rows.threads)?;
            for &extra in &extras {
                let more = model.transform(table, extra, &[], args.rows.threads)?;
                more.values.columns().for_each(|column| applied.values.push(column));
                if extra == output {
                    applied.oddities = more.oddities;
                }
            }
            Ok(applied)
        },
        |writer, rows, Applied { values, .. }| {
            let width = model.target.width();
            let chosen = match task {
                Task::Regression => Vec::new(),
                Task::Classification => {
                    decision.labels(&Matrix::from_columns(rows.len(), values.columns().take(width)))
                }
            };
            rows.iter().enumerate().try_for_each(|(i, row)| {
                let number = |column| Cell::Number(values.at(i, column));
                let prediction = chosen.get(i).map_or_else(|| number(0), |&class| labels[class as usize]);
                let extra = |(column, &kind): (usize, &FieldType)| match values.at(i, column) {
                    value if value.is_nan() => Cell::Text(""),
                    value if kind == FieldType::Text => Cell::Text(&reasons[value as usize]),
                    value if kind == FieldType::Integer => Cell::Integer(value as i64),
                    value => Cell::Number(value),
                };
                let cells = std::iter::once(prediction).chain((0..probabilities.len()).map(number));
                writer.write(row, cells.chain((width..).zip(&kinds).map(extra)))
            })
        },
    )
}

/// The columns of an output beside the prediction. Each reason takes two: its name, and its size.
fn extra_fields(model: &Model, extra: Output) -> Vec<Field> {
    let field = |name: String| match extra {
        Output::Reasons(_) if !name.ends_with("_effect") => Field::new(name, FieldType::Text),
        Output::Points => Field::new(name, FieldType::Integer),
        _ => Field::new(name, FieldType::Number),
    };
    model.output_names(extra).into_iter().map(field).collect()
}

/// The type of a prediction, and each class as a cell of the type that the target had.
fn labels(model: &Model) -> (FieldType, Vec<Cell<'_>>) {
    let classes = &model.target.classes;
    let typed = |kind, cell: fn(&str) -> Option<Cell<'static>>| {
        Some((kind, classes.iter().map(|label| cell(label)).collect::<Option<Vec<_>>>()?))
    };
    let found = match model.target.kind {
        _ if model.target.task().is_regression() => Some((FieldType::Number, Vec::new())),
        Kind::Number => typed(FieldType::Integer, |label| label.parse().ok().map(Cell::Integer))
            .or_else(|| typed(FieldType::Number, |label| level_number(label).map(Cell::Number))),
        Kind::Boolean => {
            typed(FieldType::Boolean, |label| level_number(label).map(|value| Cell::Boolean(value != 0.0)))
        }
        Kind::Time => typed(FieldType::Time, |label| parse_date(label).map(Cell::Time)),
        Kind::Category => None,
    };
    found.unwrap_or_else(|| (FieldType::Text, classes.iter().map(|label| Cell::Text(label)).collect()))
}

pub fn transform(args: &TransformArgs) -> Result<()> {
    let mut model = args.saved.load(args.output == TransformOutput::Learner)?;
    let mut output = if args.output == TransformOutput::Learner { Output::Learner } else { Output::Features };
    if model.features().is_empty() {
        tell("note", "this model has no features, so the raw columns come back");
        if args.output == TransformOutput::Features {
            // As in Python: the next step still needs some input, so it gets the learner's in the user's units.
            model.representation.inputs.iter_mut().for_each(|input| (input.center, input.scale) = (0.0, 1.0));
            output = Output::Learner;
        }
    }
    let fields = model.output_names(output).into_iter().map(|name| Field::new(name, FieldType::Number)).collect();
    let passed = (args.output != TransformOutput::Append).then_some(&[][..]);
    let job = ApplyJob { model: &model, saved: &args.saved, rows: &args.rows, output, passed };
    job.run(
        fields,
        |table| model.transform(table, output, &[], args.rows.threads),
        |writer, rows, applied| {
            let made = |i| applied.values.columns().map(move |column| Cell::Number(column[i]));
            rows.iter().enumerate().try_for_each(|(i, row)| writer.write(row, made(i)))
        },
    )
}

/// One pass from a file to a file.
struct ApplyJob<'a> {
    model: &'a Model,
    saved: &'a ModelArgs,
    rows: &'a RowArgs,
    output: Output,
    /// The input's columns that are copied; `None` is all of them.
    passed: Option<&'a [String]>,
}

impl ApplyJob<'_> {
    fn run(
        &self,
        made: Vec<Field>,
        apply: impl Fn(&Table) -> featsmith::Result<Applied>,
        write: impl Fn(&mut Writer, &[Row], &Applied) -> Result<()>,
    ) -> Result<()> {
        let data = &self.rows.data;
        let out = output::file(&self.rows.out);
        let history = self.rows.history.as_deref();
        let related = &self.rows.related;
        let read = [&*self.saved.model, &data.path].into_iter().chain(history).chain(related.paths());
        refuse_overwrite("--out", out, &Vec::from_iter(read))?;
        let mut source = Source::open(&data.path)?;
        let settings = data.settings();
        let tables = related.read_for(self.model, self.output, &settings)?;
        let sink = Sink::create(out)?;
        let is_typed = sink.is_typed() && self.passed.is_none_or(|names| !names.is_empty());
        let types = is_typed.then(|| Field::survey(&mut source, &settings, self.model)).transpose()?;
        let mut applier = Applier::open(&mut source, &settings, self.model, self.output)?;
        read_history(&mut applier, history, &data.path)?;
        applier.set_related(tables);
        let mut fields = Field::passed(applier.reader(), self.passed, types.as_deref())?;
        applier.narrow(&fields.iter().filter_map(|field| field.position).collect::<Vec<_>>());
        fields.extend(made);

        // A fault in a short file is found before any output has begun.
        let mut next = applier.next_block()?;
        let mut writer = Writer::new(sink, fields)?;
        let mut oddities = Oddities::default();
        while let Some(block) = next {
            let applied = apply(&block.table).map_err(|error| applier.locate(error, &block.rows))?;
            write(&mut writer, &block.rows, &applied)?;
            oddities.merge(applied.oddities);
            drop(block);
            next = applier.next_block()?;
        }
        interrupt::heed();
        let note = writer.finish()?;
        tell_notes(applier.notes().iter().chain(&note));
        warn_of(&oddities);
        Ok(())
    }
}

fn read_history(applier: &mut Applier, history: Option<&Path>, data: &Path) -> Result<()> {
    match history {
        Some(path) if path == data && path == Path::new("-") => {
            Err(Error::usage("standard input cannot be both the table and its history"))
        }
        Some(path) => applier.read_history(&mut Source::open(path)?),
        None => Ok(()),
    }
}

pub fn warn_of(oddities: &Oddities) {
    oddities.warnings("pass --no-clip").iter().for_each(|warning| tell("warning", warning));
}

pub fn score(args: &ScoreArgs) -> Result<()> {
    let model = args.saved.load(true)?;
    model.require_learner()?;
    let remembered = DesignArgs::of(&model).weight;
    let weight = |reader: &Reader| weight_column(&model, args.weight.as_deref(), remembered.as_deref(), reader);
    let settings = args.data.settings();
    let tables = args.related.read_for(&model, Output::Prediction, &settings)?;
    let Scored { score, rows, scores, .. } =
        scored(&model, &args.data.path, args.history.as_deref(), tables, &settings, weight)?;
    let metric = model.metric()?.name();
    let scores: Map<_, _> =
        scores.into_iter().map(|(metric, score)| (metric.name().to_owned(), json!(score))).collect();
    if args.json {
        output::print_json(&json!({ "metric": metric, "score": score, "rows": rows, "scores": scores }))
    } else {
        output::print(&format!("{metric} {score:?}"))
    }
}

/// The column that weighs a file's rows: the `given` one, or else the one that is `remembered` from the fit.
pub fn weight_column<'a>(
    model: &Model,
    given: Option<&'a str>,
    remembered: Option<&'a str>,
    reader: &Reader,
) -> Option<&'a str> {
    match (given, remembered) {
        (Some(""), _) => None,
        (Some(name), _) => Some(name),
        _ if !model.facts.fitted_with.weights => None,
        (None, Some(name)) if reader.has(name) => {
            tell_of_weights(name);
            Some(name)
        }
        (None, _) => {
            tell("note", "the fit had weights, but these rows count alike; --weight names a column of them");
            None
        }
    }
}

/// A file, ready for the model to predict its rows.
pub fn open<'a>(
    model: &'a Model,
    path: &Path,
    history: Option<&Path>,
    related: Tables,
    settings: &Settings,
) -> Result<Applier<'a>> {
    let mut applier = Applier::open(&mut Source::open(path)?, settings, model, Output::Prediction)?;
    read_history(&mut applier, history, path)?;
    applier.set_related(related);
    Ok(applier)
}

/// The model's scores on a file. `weight` picks the column of weights.
pub fn scored<'a>(
    model: &Model,
    path: &Path,
    history: Option<&Path>,
    related: Tables,
    settings: &Settings,
    weight: impl Fn(&Reader) -> Option<&'a str>,
) -> Result<Scored> {
    let mut applier = open(model, path, history, related, settings)?;
    let scored = applier.score(weight(applier.reader()))?;
    tell_notes(applier.notes());
    warn_of(&scored.oddities);
    Ok(scored)
}
