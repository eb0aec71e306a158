//! A table too long to search whole. The search reads a sample, and passes over all rows then complete its model.
//! `docs/scale.md` describes the method.

mod passes;
mod refit;
mod tally;

use std::collections::{BTreeSet, HashSet};

use rand::RngExt;

pub use self::passes::{Answer, Parts, Question};
use self::passes::{Asked, InMemory};
use self::tally::{Subject, Tally};
use super::finish::in_callers_rows;
use super::problem::task_of;
use super::{Fit, Hooks, Problem, Training, auto, solve};
use crate::Result;
use crate::control::Control;
use crate::model::{Design, Model, Note, Override, Stop, View};
use crate::options::{Method, Options};
use crate::random::stream;
use crate::table::{Split, Task, all_rows};

/// The rows of the sample.
pub(super) const SAMPLE_ROWS: usize = 60_000;
/// A wide table gets fewer: about this many cells, but at least so many rows.
const SAMPLE_CELLS: (usize, usize) = (12_000_000, 24_000);

fn sample_size(columns: usize) -> usize {
    (SAMPLE_CELLS.0 / columns.max(1)).clamp(SAMPLE_CELLS.1, SAMPLE_ROWS)
}

/// The ascending positions of the sample among so many `rows` of positive weight. They do not depend on how the table
/// is parted, so every layout gives the same search. The caller adds the first row of each class.
pub fn sample_positions(rows: u64, columns: usize, seed: u64) -> Vec<u64> {
    // Floyd's algorithm, which holds only what it draws.
    let (mut drawn, mut rng) = (BTreeSet::new(), stream(seed, &[8]));
    for last in rows.saturating_sub(sample_size(columns) as u64)..rows {
        if !drawn.insert(rng.random_range(0..=last)) {
            drawn.insert(last);
        }
    }
    drawn.into_iter().collect()
}

/// Whether the fit goes by a sample. In memory, any other learner or method makes its final fit on the whole table.
pub(super) fn applies(training: Training, options: &Options, hooks: Hooks) -> bool {
    let rows = training.weights.map_or(training.table.rows(), |weights| weights.iter().filter(|&&w| w > 0.0).count());
    let is_long = rows > sample_size(training.table.columns().len());
    hooks.parts.is_some() || (is_long && matches!(options.method, Method::Auto(_)) && hooks.has_linear_learner(options))
}

pub(super) fn fit(training: Training, options: &Options, control: &Control, hooks: Hooks) -> Result<Fit> {
    let local = InMemory { training, rows: training.weighted_rows()?, control };
    let rows = if hooks.parts.is_some() { local.rows.clone() } else { draw(training, &local.rows, options) };
    let (whole, watch) = (hooks.parts.unwrap_or(&local), &control.watch);
    let ask = |parts: &dyn Parts, stage: &'static str, asked: Option<Asked>| -> Result<Option<Answer>> {
        let Some(asked) = asked.filter(|_| !watch.stopped()) else { return Ok(None) };
        watch.stage(stage, 0);
        let answer = parts.ask(&Question(asked), watch.remaining());
        control.poll();
        answer
    };
    let problem = |known| control.parallel(|| Problem::on_rows(training, rows.clone(), options, known));
    let Problem { mut schema, target_info, .. } = problem(None)?;
    let census = Asked::Census { schema: schema.clone(), target: target_info.clone(), loss: options.loss };
    if let Some(census) = ask(whole, "reading all rows", Some(census))?.and_then(Answer::into_census) {
        schema = census.completed(schema);
    }
    let Fit { mut model, mut overrides } = solve(&problem(Some((&schema, &target_info)))?, control, hooks)?;
    let mut outcome = refit::NOT_REFITTED.to_owned();
    if hooks.has_linear_learner(options) {
        let tally = |parts: &dyn Parts, model: &Model| -> Result<Option<Tally>> {
            Ok(ask(parts, "fitting all rows", Subject::of(model).map(Asked::Tally))?.and_then(Answer::into_tally))
        };
        // Rows outside the sample may share a group or a time with it, and then they confirm nothing.
        let seen = match training.split {
            Split::Shuffled => tally(&InMemory { training, rows: rows.clone(), control }, &model)?,
            _ => None,
        };
        outcome = refit::refit(&mut model, seen, &|model| tally(whole, model))?;
    }
    if watch.stopped() && model.evidence.stopped.is_none() {
        model.evidence.stopped = Some(if watch.interrupted() { Stop::Interrupted } else { Stop::TimeLimit });
    }
    model.evidence.notes.push(Note::remark(format!("the search read a sample of {} rows; {outcome}", rows.len())));
    if hooks.parts.is_none() {
        let is_wanted = hooks.transforms && !overrides.is_empty();
        overrides = if is_wanted { control.parallel(|| cross_fit(training, &model))? } else { Vec::new() };
    }
    Ok(Fit { model, overrides })
}

/// The sample of a table in memory.
fn draw(training: Training, kept: &[u32], options: &Options) -> Vec<u32> {
    let positions = sample_positions(kept.len() as u64, training.table.columns().len(), options.seed);
    let mut rows: BTreeSet<u32> = positions.into_iter().map(|position| kept[position as usize]).collect();
    if options.task != Some(Task::Regression) {
        let target = training.target.take(kept);
        if task_of(options, &target) == Task::Classification {
            let (codes, mut met) = (target.as_categories().0, HashSet::new());
            rows.extend(codes.iter().zip(kept).filter(|(code, _)| met.insert(**code)).map(|(_, &row)| row));
        }
    }
    rows.into_iter().collect()
}

fn cross_fit(training: Training, model: &Model) -> Result<Vec<Override>> {
    let problem = Problem::of_model(training, model)?;
    let features = model.features().iter().map(|feature| feature.formula.clone()).collect();
    let design = Design { linear: model.linear().cloned(), ..Design::new(features, View::FEATURES) };
    Ok(in_callers_rows(&problem, &auto::cross_fit(&problem, &design, &all_rows(problem.rows()))))
}
