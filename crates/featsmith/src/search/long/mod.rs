//! A table too long to search whole. The search reads a sample, and passes over all rows then complete its model.
//! `docs/scale.md` describes the method.

mod backfit;
mod coefficients;
mod effects;
mod features;
pub(super) mod passes;
mod refit;
mod sample;
mod tally;

use self::effects::keeps_sample_shape;
pub use self::passes::{Answer, Question};
use self::passes::{Asked, InMemory, Parts};
use self::refit::Outcome;
use self::sample::{SampledRows, sample_size};
pub use self::sample::{Strata, sample_positions};
use self::tally::{Subject, Tally};
use super::cross_fit::cross_fit;
use super::errors::MoreRows;
use super::finish::in_callers_rows;
use super::hooks::Hooks;
use super::outcome::Fit;
use super::problem::{Chosen, Problem};
use super::related::with_aggregates;
use super::rows::{CountedRows, Training};
use super::solve::solve;
use crate::Result;
use crate::control::{Control, Watch};
use crate::formula::Lookup;
use crate::model::describe::grouped;
use crate::model::{Design, Model, Note, Override, Stop, View};
use crate::options::{FitContext, Method, Options};
use crate::table::{FoldRule, all_rows, gather};

/// The part of a time limit that the census may take. The search needs the rest more.
const CENSUS_SHARE: f64 = 0.3;

/// Whether the table has more rows than a sample.
pub(super) fn is_long(training: Training, rows: &CountedRows) -> bool {
    rows.count() > sample_size(training.table.columns().len())
}

/// Whether the fit goes by a sample. In memory, any other learner or method makes its final fit on the whole table.
pub(super) fn applies(training: Training, rows: &CountedRows, options: &Options, hooks: Hooks) -> bool {
    let is_default_fit = matches!(options.method, Method::Auto(_)) && hooks.has_linear_learner(options);
    hooks.parts.is_some() || (is_long(training, rows) && is_default_fit)
}

/// A long table, and the sample of it that is searched.
#[derive(Clone, Copy)]
struct LongTable<'a> {
    training: Training<'a>,
    /// The whole table, if `training` is only the caller's sample of it.
    parts: Option<&'a dyn Parts>,
    all: &'a CountedRows,
    sample: &'a SampledRows,
    /// No pass reads a row whose target is one of these.
    wrong_targets: &'a [f64],
    options: &'a Options,
    context: &'a FitContext,
    control: &'a Control<'a>,
}

/// Takes a census of all rows, searches a sample, and fits its model to all rows.
pub(super) fn fit(
    training: Training,
    all: &CountedRows,
    wrong_targets: &[f64],
    options: &Options,
    context: &FitContext,
    control: &Control,
    hooks: Hooks,
) -> Result<Fit> {
    let sample = match hooks.parts {
        Some(parts) => {
            let rows = all.all(options.seed);
            SampledRows { thinning: parts.thinning().map(|thinning| gather(&thinning, &rows)), rows }
        }
        None => control.parallel(|| SampledRows::draw(training, all, options)),
    };
    let table =
        LongTable { training, parts: hooks.parts, all, sample: &sample, wrong_targets, options, context, control };

    let mut problem = table.problem()?;
    let mut outcome = Outcome::NotRefitted;
    let mut complete = |model: &mut Model, problem: &Problem| {
        if hooks.has_linear_learner(options) {
            let completed = control.parallel(|| with_aggregates(training, &model.schema))?;
            outcome =
                LongTable { training: Training { table: &completed, ..training }, ..table }.refit(model, problem)?;
        }
        Ok(table.more_rows(model, problem))
    };
    let Fit { mut model, mut overrides } = solve(&mut problem, training, control, hooks, Some(&mut complete))?;
    drop(problem);

    model.evidence.notes.push(table.note(&outcome));
    if hooks.parts.is_none() || matches!(outcome, Outcome::Refitted { .. }) {
        let mut tables = model.features().iter().flat_map(|feature| feature.formula.lookups());
        let is_at_risk = model.has_tokens() || tables.any(Lookup::needs_cross_fitting);
        let is_wanted = hooks.parts.is_none() && hooks.transforms && is_at_risk;
        overrides = Vec::new();
        if is_wanted && !control.watch.interrupted() {
            overrides = control.parallel(|| cross_fit_all(training, &model))?;
        }
    }
    Ok(Fit { model, overrides })
}

impl LongTable<'_> {
    fn in_memory(&self) -> InMemory<'_> {
        InMemory { training: self.training, rows: &self.all.kept, control: self.control }
    }

    /// The sample, with the levels, gaps and ranges of all rows.
    fn problem(&self) -> Result<Problem> {
        let Self { training, options, context, control, .. } = *self;
        let rows = &self.sample.rows;
        let never = &Watch::default();
        let learn = || {
            let chosen = Chosen::new(training, rows, options)?;
            chosen.learn(options, context, never).map_err(|error| error.among(rows))
        };
        let (mut schema, target) = control.parallel(learn)?;
        let asked = Asked::Census { schema: schema.clone(), target: target.clone() };
        let answer = self.ask(
            self.parts.unwrap_or(&self.in_memory()),
            "reading all rows",
            asked,
            &control.watch.share(CENSUS_SHARE),
        )?;
        if let Some(Answer::Census(census)) = answer {
            schema = census.completed(schema);
        }
        let known = Some((schema, target));
        let mut problem = control.parallel(|| Problem::new(training, rows.clone(), options, context, known, never))?;
        if let Some(thinning) = self.sample.thinning_of(&problem.origin.distinct()) {
            weigh_by_thinning(&mut problem, &thinning);
        }
        Ok(problem)
    }

    fn refit(&self, model: &mut Model, problem: &Problem) -> Result<Outcome> {
        let Self { training, options, control, .. } = *self;
        let Some(subject) = control.watch.go_on().and_then(|()| Subject::new(model, problem)) else {
            return Ok(Outcome::NotRefitted);
        };
        // Rows outside the sample confirm nothing if they may share a group or a time with it, or lack a rare target.
        let is_fair =
            problem.fold_rule == FoldRule::Shuffled && !options.count_weights && self.sample.thinning.is_none();
        let mut seen = None;
        if is_fair {
            seen = self.tally(&InMemory { training, rows: &self.sample.rows, control }, subject.clone())?;
        }
        let outcome = refit::refit(model, problem, subject, seen, control, &|subject| {
            self.tally(self.parts.unwrap_or(&self.in_memory()), subject)
        });
        model.evidence.stopped = model.evidence.stopped.or(Stop::of(&control.watch));
        outcome
    }

    /// How many times the sample's rows each part of the model has been fitted to.
    fn more_rows(&self, model: &Model, problem: &Problem) -> MoreRows {
        // A thinned sample already holds the rare rows, which tell most.
        let is_thinned = self.sample.thinning.is_some();
        let more = if is_thinned { 1.0 } else { model.evidence.rows as f64 / self.sample.rows.len() as f64 };
        let of_feature = |formula| if keeps_sample_shape(formula, problem) { 1.0 } else { more };
        MoreRows { base: more, features: model.representation.formulas(false).map(of_feature).collect() }
    }

    fn tally(&self, parts: &dyn Parts, subject: Subject) -> Result<Option<Tally>> {
        let answer = self.ask(parts, "fitting all rows", Asked::Tally(Box::new(subject)), &self.control.watch)?;
        Ok(answer.and_then(Answer::into_tally))
    }

    /// One pass, unless `watch` stops first.
    fn ask(&self, parts: &dyn Parts, stage: &'static str, asked: Asked, watch: &Watch) -> Result<Option<Answer>> {
        if watch.stopped() {
            return Ok(None);
        }
        watch.stage(stage, 0);
        let question = Question {
            options: self.options.clone(),
            facts: self.context.facts,
            wrong_targets: self.wrong_targets.to_vec(),
            asked,
        };
        let answer = parts.ask(&question, watch)?;
        self.control.poll();
        if answer.is_none() && !watch.interrupted() {
            watch.note_time_out();
        }
        Ok(answer)
    }

    fn note(&self, outcome: &Outcome) -> Note {
        let rows = grouped(self.sample.rows.len());
        let is_thinned = self.sample.thinning.is_some();
        let weighted = if is_thinned { ", with more of the rare targets and weights that undo that" } else { "" };
        Note::remark(format!("the search read a sample of {rows} rows{weighted}; {}", outcome.in_words()))
    }
}

/// Scaled to mean 1, as the user's weights are, a rare row would count as a fraction of a row, and the search would be as
/// blind to it as on a uniform sample.
fn weigh_by_thinning(problem: &mut Problem, thinning: &[f64]) {
    for weights in [&mut problem.weights, &mut problem.observed.weights] {
        let weights = weights.get_or_insert_with(|| vec![1.0; thinning.len()]);
        for (weight, thinning) in weights.iter_mut().zip(thinning) {
            *weight *= thinning;
        }
    }
}

fn cross_fit_all(training: Training, model: &Model) -> Result<Vec<Override>> {
    let problem = Problem::of_model(training, model)?;
    let features = model.features().iter().map(|feature| feature.formula.clone()).collect();
    let design = Design { linear: model.linear().cloned(), ..Design::new(features, View::FEATURES) };
    Ok(in_callers_rows(&problem, &cross_fit(&problem, &design, &all_rows(problem.rows()))))
}
