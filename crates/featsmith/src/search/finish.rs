//! The final fit on all rows, and the record that goes with it.

mod evidence;
mod final_fit;
mod importance;

use self::final_fit::final_fit;
use self::importance::sort_by_importance;
use super::auto::calibrate;
use super::blend;
use super::checkpoint::Checkpoint;
use super::choice::Verdict;
use super::errors::{MoreRows, Probe};
use super::judge::Judge;
use super::offer::{Offer, Trial};
use super::outcome::Fit;
use super::problem::Problem;
use super::proposal::Proposal;
use super::trained::Trained;
use crate::Result;
use crate::control::Watch;
use crate::model::plots::{Backtest, Plots};
use crate::model::validation::Reference;
use crate::model::{Evidence, FORMAT, Model, Override, Stop, commonest_levels};
use crate::options::Options;
use crate::table::{Fold, Matrix};

/// Fits the model of a sample to the rest of a long table.
pub(super) type Completion<'a> = &'a mut dyn FnMut(&mut Model, &Problem) -> Result<MoreRows>;

pub(super) fn finish(
    judge: &Judge,
    mut proposal: Proposal,
    mut verdict: Verdict,
    complete: Option<Completion>,
) -> Result<Fit> {
    let problem = judge.problem;
    let watch = &judge.control.watch;
    let mut offer = take_chosen_offer(judge, &mut proposal, &verdict);
    watch.stage("fitting the final model", 1);
    let mut known_score = add_entity_table(judge, &mut offer, &proposal, &verdict)?;
    judge.control.parallel(|| sort_by_importance(problem, &mut offer, watch));

    let always_stands = verdict.is_constant || (verdict.offer.is_some() && proposal.standard.is_none());
    let rival = if always_stands { None } else { judge.raw_checkpoint.get() };
    let is_native = judge.hooks.learner.is_none();
    let checkpoint = judge.control.parallel(|| final_fit(problem, offer, rival, is_native, watch))?;
    if verdict.offer.is_some() && !checkpoint.offer.adds_to_raw_columns() {
        verdict = Verdict::raw(&proposal);
        known_score = None;
    }

    let folds = std::mem::take(&mut proposal.folds);
    let evidence = evidence::gather(judge, proposal, &folds, verdict.trial.as_ref())?;
    let learner_name = learner_name(judge);
    let overrides = in_callers_rows(problem, &checkpoint.offer.design.overrides);
    let mut model = judge.control.parallel(|| into_model(checkpoint, problem, learner_name, evidence, watch));
    let more_rows = match complete {
        Some(complete) => complete(&mut model, problem)?,
        None => {
            model.set_totals(model.totals_on(&problem.data, &problem.observed));
            MoreRows::none(&model)
        }
    };
    judge.control.parallel(|| {
        model.state_against_base_row(&problem.data, problem.weights.as_deref());
        evidence::add_notes(&mut model, known_score);
        let totals = in_totals(problem, &folds, verdict.trial.unwrap_or_default());
        add_plots(&mut model, problem, &folds, &totals, watch);
        add_uncertainty(&mut model, problem, &folds, &totals, &more_rows, watch);
        Ok(Fit { model, overrides })
    })
}

fn take_chosen_offer(judge: &Judge, proposal: &mut Proposal, verdict: &Verdict) -> Offer {
    match verdict.offer {
        Some(position) => proposal.offers.swap_remove(position),
        None if verdict.is_constant && judge.blends() => Offer::raw_beside_a_constant(judge.problem, 0.0, None),
        None if verdict.is_constant => Offer::constant(judge.problem),
        None => Offer::raw(),
    }
}

/// Gives the offer the proposal's table of entities, where that pays. It returns the score on further rows of known
/// entities, if it did so and there is a trial.
fn add_entity_table(judge: &Judge, offer: &mut Offer, proposal: &Proposal, verdict: &Verdict) -> Result<Option<f64>> {
    let Some(table) = &proposal.entity_table else { return Ok(None) };
    let problem = judge.problem;
    let watch = &judge.control.watch;
    let is_added = judge.control.parallel(|| table.add_to(offer, problem, watch));
    if !is_added {
        return Ok(None);
    }
    let (Some(linear), Some(trial)) = (&offer.design.linear, &verdict.trial) else { return Ok(None) };
    table.known_score(judge, linear.link, &proposal.folds, trial)
}

/// The model, as yet without plots, standard errors or intervals.
fn into_model(
    Checkpoint { offer, model, .. }: Checkpoint,
    problem: &Problem,
    learner_name: String,
    mut evidence: Evidence,
    watch: &Watch,
) -> Model {
    let schema = &problem.schema;
    let weights = problem.observed.weights.as_deref();
    let Trained { mut representation, learner, limits } = model;
    let blend = blend::of_offer(problem, &offer, &representation, watch);
    let importance = offer.importance.unwrap_or_default();
    for (position, feature) in representation.features.iter_mut().enumerate() {
        feature.importance = importance[position];
        feature.islands = offer.islands.get(position).copied();
    }
    representation.name_features(schema, &problem.target_info.name, Vec::new(), 0);
    evidence.stopped = Stop::of(watch);
    Model {
        format: FORMAT,
        options: Options { threads: None, ..problem.options.clone() },
        facts: problem.context.facts,
        target: problem.target_info.clone(),
        schema: schema.clone(),
        input_limits: problem.monotony.input_limits(representation.formulas(true)),
        commonest_levels: commonest_levels(&representation, schema, &problem.data, weights),
        errors: None,
        intervals: None,
        representation,
        learner,
        blend,
        limits,
        learner_name,
        ladder: offer.ladder,
        evidence,
        plots: Plots::default(),
        reference: None,
        reading: serde_json::Value::Null,
    }
}

fn learner_name(judge: &Judge) -> String {
    match judge.hooks.learner {
        Some(learner) => learner.name(),
        None => judge.problem.options.learner().name().to_owned(),
    }
}

/// Each fold's predictions of the target as it was observed.
fn in_totals(problem: &Problem, folds: &[Fold], trial: Trial) -> Vec<Matrix> {
    let mut totals = Vec::new();
    for (fold, predictions) in folds.iter().zip(trial) {
        let adjustments = problem.observed.adjustments.take(&fold.test);
        totals.push(adjustments.to_totals(problem.objective.link(), predictions));
    }
    totals
}

fn add_plots(model: &mut Model, problem: &Problem, folds: &[Fold], totals: &[Matrix], watch: &Watch) {
    let test_rows = folds.iter().map(|fold| fold.test.as_slice());
    let held_out: Vec<(&[u32], &Matrix)> = test_rows.zip(totals).collect();
    model.plots = Plots::new(model, &problem.data, &problem.observed, &held_out, watch);
    if !watch.stopped() {
        model.reference = Some(Reference::new(model, &problem.data, &problem.observed, &held_out));
    }
    if model.evidence.percentage_error.is_some() {
        let is_sample = model.evidence.rows > problem.origin.rows.len() || problem.trials != problem.folds;
        model.plots.backtest = Backtest::new(&problem.schema, &problem.data, &problem.observed, &held_out, is_sample);
    }
}

/// Adds the standard errors and the prediction intervals, where the model can have them.
fn add_uncertainty(
    model: &mut Model,
    problem: &Problem,
    folds: &[Fold],
    totals: &[Matrix],
    more_rows: &MoreRows,
    watch: &Watch,
) {
    if !watch.stopped() {
        model.errors = Probe::new(problem, model).and_then(|probe| probe.errors(model, more_rows));
    }
    if model.linear().is_some() && model.options.auto().is_some() && model.target.task().is_regression() {
        model.intervals = calibrate(problem, model, folds, totals, &watch.quiet());
    }
}

pub(super) fn in_callers_rows(problem: &Problem, overrides: &[Override]) -> Vec<Override> {
    let spread = |replaced: &Override| Override { values: problem.origin.spread(&replaced.values), ..*replaced };
    overrides.iter().map(spread).collect()
}
