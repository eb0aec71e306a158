//! A table too long to search whole. The search reads a sample, and passes over all rows then complete its model.
//! `docs/scale.md` describes the method.

mod passes;
mod refit;
mod sample;
mod tally;

pub use self::passes::{Answer, Parts, Question};
use self::passes::{Asked, InMemory};
use self::sample::{Sample, sample_size};
pub use self::sample::{Strata, sample_positions};
use self::tally::{Subject, Tally};
use super::cross_fit::cross_fit;
use super::errors::Probe;
use super::finish::in_callers_rows;
use super::problem::Chosen;
use super::rows::Rows;
use super::{Fit, Hooks, Problem, Training, solve};
use crate::Result;
use crate::control::{Control, Watch};
use crate::model::describe::grouped;
use crate::model::{Design, Model, Note, Override, Stop, View};
use crate::options::{Method, Options};
use crate::table::{FoldRule, all_rows, gather};

/// The part of a time limit that the census may take. The search needs the rest more.
const CENSUS_SHARE: f64 = 0.3;

/// Whether the table has more rows than a sample.
pub(super) fn is_long(training: Training, rows: &Rows) -> bool {
    rows.count() > sample_size(training.table.columns().len())
}

/// Whether the fit goes by a sample. In memory, any other learner or method makes its final fit on the whole table.
pub(super) fn applies(training: Training, rows: &Rows, options: &Options, hooks: Hooks) -> bool {
    hooks.parts.is_some()
        || (is_long(training, rows) && matches!(options.method, Method::Auto(_)) && hooks.has_linear_learner(options))
}

/// No pass reads a row whose target is among the `wrong_targets`.
pub(super) fn fit(
    training: Training,
    all: &Rows,
    wrong_targets: &[f64],
    options: &Options,
    control: &Control,
    hooks: Hooks,
) -> Result<Fit> {
    let (local, watch) = (InMemory { training, rows: &all.kept, control }, &control.watch);
    let whole = hooks.parts.unwrap_or(&local);
    let sample = match hooks.parts {
        Some(parts) => {
            let rows = all.all(options.seed);
            Sample { thinning: parts.thinning().map(|thinning| gather(&thinning, &rows)), rows }
        }
        None => control.parallel(|| Sample::draw(training, all, options)),
    };
    let rows = &sample.rows;
    let ask = |parts: &dyn Parts, stage: &'static str, asked: Asked, watch: &Watch| -> Result<Option<Answer>> {
        if watch.stopped() {
            return Ok(None);
        }
        watch.stage(stage, 0);
        let answer =
            parts.ask(&Question { options: options.clone(), wrong_targets: wrong_targets.to_vec(), asked }, watch)?;
        control.poll();
        if answer.is_none() && !watch.interrupted() {
            watch.note_time_out();
        }
        Ok(answer)
    };
    let learn =
        || Chosen::new(training, rows, options)?.learn(options, &Watch::default()).map_err(|error| error.among(rows));
    let (mut schema, target) = control.parallel(learn)?;
    let census = Asked::Census { schema: schema.clone(), target: target.clone() };
    if let Some(Answer::Census(census)) = ask(whole, "reading all rows", census, &watch.share(CENSUS_SHARE))? {
        schema = census.completed(schema);
    }
    let mut problem = control
        .parallel(|| Problem::new(training, rows.clone(), options, Some((schema, target)), &Watch::default()))?;
    let thinning = sample.thinning_of(&problem.origin.distinct());
    if let Some(thinning) = &thinning {
        undo(thinning, &mut problem);
    }
    let Fit { mut model, mut overrides } = solve(&mut problem, training.table, control, hooks)?;
    let fold_rule = problem.fold_rule;
    let mut outcome = refit::NOT_REFITTED.to_owned();
    let is_refitted = hooks.has_linear_learner(options) && !watch.stopped();
    if let Some(subject) = is_refitted.then(|| Subject::new(&model, &problem)).flatten() {
        if let Some(thinning) = &thinning {
            control.parallel(|| subject.restate_priors(&mut model, &problem, thinning));
        }
        let (probe, coef_bounds) = (Probe::new(&problem, &model), problem.monotony.coef_bounds(&model.representation));
        drop(problem);
        let tally = |parts: &dyn Parts, subject: Subject| -> Result<Option<Tally>> {
            Ok(ask(parts, "fitting all rows", Asked::Tally(Box::new(subject)), watch)?.and_then(Answer::into_tally))
        };
        // Rows outside the sample confirm nothing if they may share a group or a time with it, or lack a rare target.
        let seen = match fold_rule {
            FoldRule::Shuffled if !options.count_weights && thinning.is_none() => {
                tally(&InMemory { training, rows, control }, subject.clone())?
            }
            _ => None,
        };
        outcome = refit::refit(&mut model, &subject, &coef_bounds, seen, &|subject| tally(whole, subject))?;
        // A thinned sample already holds the rare rows, which tell most.
        let more = if thinning.is_some() { 1.0 } else { model.evidence.rows as f64 / rows.len() as f64 };
        model.errors = probe.and_then(|probe| probe.errors(&model, more));
    }
    model.evidence.stopped = model.evidence.stopped.or(Stop::of(watch));
    let weighted = if thinning.is_some() { ", with more of the rare targets and weights that undo that" } else { "" };
    let note = format!("the search read a sample of {} rows{weighted}; {outcome}", grouped(rows.len()));
    model.evidence.notes.push(Note::remark(note));
    if hooks.parts.is_none() {
        let is_wanted = hooks.transforms && !overrides.is_empty() && !watch.interrupted();
        overrides = if is_wanted { control.parallel(|| cross_fit_all(training, &model))? } else { Vec::new() };
    }
    Ok(Fit { model, overrides })
}

/// Weighs each row by its thinning. Scaled to mean 1, as the user's weights are, a rare row would count as a fraction
/// of a row, and the search would be as blind to it as on a uniform sample.
fn undo(thinning: &[f64], problem: &mut Problem) {
    for weights in [&mut problem.weights, &mut problem.observed.weights] {
        let weights = weights.get_or_insert_with(|| vec![1.0; thinning.len()]);
        weights.iter_mut().zip(thinning).for_each(|(weight, thinning)| *weight *= thinning);
    }
}

fn cross_fit_all(training: Training, model: &Model) -> Result<Vec<Override>> {
    let problem = Problem::of_model(training, model)?;
    let features = model.features().iter().map(|feature| feature.formula.clone()).collect();
    let design = Design { linear: model.linear().cloned(), ..Design::new(features, View::FEATURES) };
    Ok(in_callers_rows(&problem, &cross_fit(&problem, &design, &all_rows(problem.rows()))))
}
