//! A table too long to search whole. The search reads a sample, and passes over all rows then complete its model.
//! `docs/scale.md` describes the method.

mod passes;
mod refit;
mod tally;

use std::collections::{BTreeSet, HashSet};

pub use self::passes::{Answer, Parts, Question};
use self::passes::{Asked, InMemory};
use self::tally::{Subject, Tally};
use super::cross_fit::cross_fit;
use super::finish::in_callers_rows;
use super::problem::Chosen;
use super::rows::{Rows, draw_positions};
use super::{Fit, Hooks, Problem, Training, solve};
use crate::Result;
use crate::control::{Control, Watch};
use crate::model::{Design, Model, Note, Override, Stop, View};
use crate::options::{Method, Options};
use crate::table::{Split, Task, all_rows};

/// The rows of the sample.
const SAMPLE_ROWS: usize = 60_000;
/// A wide table gets fewer: about this many cells, but at least so many rows.
const SAMPLE_CELLS: (usize, usize) = (12_000_000, 24_000);

fn sample_size(columns: usize) -> usize {
    (SAMPLE_CELLS.0 / columns.max(1)).clamp(SAMPLE_CELLS.1, SAMPLE_ROWS)
}

/// The ascending positions of the sample among so many `rows` of positive weight. They do not depend on how the table
/// is parted, so every layout gives the same search. The caller adds the first row of each class.
pub fn sample_positions(rows: u64, columns: usize, seed: u64) -> Vec<u64> {
    draw_positions(rows, sample_size(columns) as u64, seed)
}

/// Whether the table has more rows than a sample.
pub(super) fn is_long(training: Training, rows: &Rows) -> bool {
    rows.count() > sample_size(training.table.columns().len()) as u64
}

/// Whether the fit goes by a sample. In memory, any other learner or method makes its final fit on the whole table.
pub(super) fn applies(training: Training, rows: &Rows, options: &Options, hooks: Hooks) -> bool {
    hooks.parts.is_some()
        || (is_long(training, rows) && matches!(options.method, Method::Auto(_)) && hooks.has_linear_learner(options))
}

pub(super) fn fit(training: Training, all: &Rows, options: &Options, control: &Control, hooks: Hooks) -> Result<Fit> {
    let rows = if hooks.parts.is_some() { all.all(options.seed) } else { draw(training, all, options) };
    let local = InMemory { training, rows: &all.kept, control };
    let (whole, watch) = (hooks.parts.unwrap_or(&local), &control.watch);
    let ask = |parts: &dyn Parts, stage: &'static str, asked: Asked| -> Result<Option<Answer>> {
        if watch.stopped() {
            return Ok(None);
        }
        watch.stage(stage, 0);
        let answer = parts.ask(&Question { options: options.clone(), asked }, watch.remaining());
        control.poll();
        answer
    };
    let learn =
        || Chosen::new(training, &rows, options)?.learn(options, &Watch::default()).map_err(|error| error.among(&rows));
    let (mut schema, target) = control.parallel(learn)?;
    let census = Asked::Census { schema: schema.clone(), target: target.clone() };
    if let Some(Answer::Census(census)) = ask(whole, "reading all rows", census)? {
        schema = census.completed(schema);
    }
    let problem = control
        .parallel(|| Problem::new(training, rows.clone(), options, Some((schema, target)), &Watch::default()))?;
    let Fit { mut model, mut overrides } = solve(&problem, control, hooks)?;
    let mut outcome = refit::NOT_REFITTED.to_owned();
    if let Some(subject) = hooks.has_linear_learner(options).then(|| Subject::new(&model, &problem)).flatten() {
        drop(problem);
        let tally = |parts: &dyn Parts, subject: Subject| -> Result<Option<Tally>> {
            Ok(ask(parts, "fitting all rows", Asked::Tally(Box::new(subject)))?.and_then(Answer::into_tally))
        };
        // Rows outside the sample may share a group or a time with it, and then they confirm nothing.
        let seen = match training.split {
            Split::Shuffled if !options.count_weights => {
                tally(&InMemory { training, rows: &rows, control }, subject.clone())?
            }
            _ => None,
        };
        outcome = refit::refit(&mut model, &subject, seen, &|subject| tally(whole, subject))?;
    }
    if watch.stopped() && model.evidence.stopped.is_none() {
        model.evidence.stopped = Some(if watch.interrupted() { Stop::Interrupted } else { Stop::TimeLimit });
    }
    model.evidence.notes.push(Note::remark(format!("the search read a sample of {} rows; {outcome}", rows.len())));
    if hooks.parts.is_none() {
        let is_wanted = hooks.transforms && !overrides.is_empty();
        overrides = if is_wanted { control.parallel(|| cross_fit_all(training, &model))? } else { Vec::new() };
    }
    Ok(Fit { model, overrides })
}

/// The sample of a table in memory.
fn draw(training: Training, all: &Rows, options: &Options) -> Vec<u32> {
    let mut positions =
        BTreeSet::from_iter(sample_positions(all.count(), training.table.columns().len(), options.seed));
    if options.implied_task() != Some(Task::Regression) {
        let target = training.target.take(&all.kept);
        if options.task_for(&target) == Task::Classification {
            let (codes, mut met) = (target.as_categories().0, HashSet::new());
            positions.extend((0..codes.len()).filter(|&i| met.insert(codes[i])).map(|i| all.first_position(i)));
        }
    }
    all.at(positions)
}

fn cross_fit_all(training: Training, model: &Model) -> Result<Vec<Override>> {
    let problem = Problem::of_model(training, model)?;
    let features = model.features().iter().map(|feature| feature.formula.clone()).collect();
    let design = Design { linear: model.linear().cloned(), ..Design::new(features, View::FEATURES) };
    Ok(in_callers_rows(&problem, &cross_fit(&problem, &design, &all_rows(problem.rows()))))
}
