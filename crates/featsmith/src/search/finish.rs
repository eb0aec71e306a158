//! The final fit on all rows, and the record that goes with it.

use super::auto::calibrate;
use super::baseline::Standby;
use super::choice::Verdict;
use super::cross_fit::cross_fit;
use super::errors::Probe;
use super::prepared::{Limits, Prepared, Trained, hurried_rows};
use super::{Cleaned, Dated, Fit, Judge, Offer, Problem, Proposal, Training};
use crate::Result;
use crate::control::{Control, Watch};
use crate::learner::Fitted;
use crate::linear::Linear;
use crate::linear::glm::{Glm, Ridge};
use crate::linear::vector::dot;
use crate::model::describe::score_text;
use crate::model::plots::Plots;
use crate::model::{
    Design, Evidence, FORMAT, Generation, Model, Note, Override, Representation, Rung, Source, Stop, View,
    commonest_levels,
};
use crate::objective::{Objective, Response};
use crate::options::Method;
use crate::random::{sample, stream};
use crate::sorting::SortByNumber;
use crate::table::{Matrix, all_rows, stats};

/// The longest history that a model keeps.
const HISTORY_POINTS: usize = 201;
/// Rows enough to rank features by.
const IMPORTANCE_ROWS: usize = 20_000;
/// The most features that a stopped fit still ranks by least squares.
const QUICK_FEATURES: usize = 100;

/// An offer, fitted to all rows.
struct Final {
    /// With the most important feature first.
    offer: Offer,
    /// It has the features' importance.
    representation: Representation,
    /// `None` for the caller's learner.
    learner: Option<Fitted>,
    limits: (Limits, Limits),
}

impl Final {
    fn new(problem: &Problem, offer: Offer, is_native: bool, watch: &Watch) -> Result<Self> {
        let (offer, importance) = by_importance(problem, offer, watch);
        let prepared = Prepared::in_time(problem, &offer.design, &all_rows(problem.rows()), watch);
        let learner =
            (is_native || offer.keeps_linear).then(|| prepared.learner_of(problem, &offer, watch)).transpose()?;
        let limits = prepared.limits(problem, learner.as_ref());
        let mut representation = prepared.representation;
        for (position, feature) in representation.features.iter_mut().enumerate() {
            (feature.importance, feature.islands) = (importance[position], offer.islands.get(position).copied());
        }
        Ok(Self { offer, representation, learner, limits })
    }

    /// The standby in its place, if a stop has left its learner behind that.
    fn outdone_by(&self, standby: &Standby, problem: &Problem, watch: &Watch) -> Option<Self> {
        let learner = self.learner.as_ref().filter(|_| watch.stopped() && !self.offer.keeps_linear)?.clone();
        standby.beats(problem, &Trained { representation: self.representation.clone(), learner }, watch).then(|| {
            let Trained { representation, learner } = standby.model.clone();
            Self { offer: Offer::default(), representation, learner: Some(learner), limits: standby.limits }
        })
    }
}

pub(super) fn finish(judge: &Judge, mut proposal: Proposal, mut verdict: Verdict) -> Result<Fit> {
    let (problem, watch) = (judge.problem, &judge.control.watch);
    let mut offer = match verdict.offer {
        Some(position) => proposal.offers.swap_remove(position),
        // The raw columns stay the inputs, so that whatever reads the transformed table still gets them.
        None if verdict.is_constant => {
            let intercepts = Glm::null_intercepts(&problem.response(&all_rows(problem.rows())), &problem.objective);
            let linear = Some(Linear { link: problem.objective.link(), intercepts, terms: Vec::new() });
            Offer { design: Design { linear, ..Design::raw() }, keeps_linear: true, ..Offer::default() }
        }
        None => Offer { design: Design::raw(), ..Offer::default() },
    };
    watch.stage("fitting the final model", 1);
    let is_native = judge.hooks.learner.is_none();
    let mut known_score = None;
    if let Some(table) = proposal.entity_table.take()
        && judge.control.parallel(|| table.add_to(&mut offer, problem, watch))
        && let Some((linear, trial)) = offer.design.linear.as_ref().zip(verdict.trial.as_ref())
    {
        known_score = table.known_score(judge, linear.link, &proposal.folds, trial)?;
    }
    let mut last = judge.control.parallel(|| Final::new(problem, offer, is_native, watch))?;
    let standby = judge.standby.get().filter(|_| proposal.standard.is_some() || verdict.offer.is_none());
    if let Some(raw) = judge.control.parallel(|| last.outdone_by(standby?, problem, watch)) {
        (last, verdict) = (raw, Verdict::raw(&proposal));
    }
    let (metric, scores) =
        (judge.metric_name(), judge.all_scores(&proposal.folds, proposal.baseline.as_ref(), verdict.trial.as_ref())?);
    let mut evidence = Evidence {
        metric,
        scores,
        naive: if verdict.trial.is_some() { super::naive::scores(judge, &proposal.folds)? } else { Vec::new() },
        method: if verdict.trial.is_some() {
            proposal.method
        } else {
            "The fit was stopped before it could be validated.".to_owned()
        },
        rows: problem.origin.rows.len(),
        islands: proposal.islands,
        history: thinned(proposal.history),
        history_measure: proposal.history_measure,
        scans: proposal.scans,
        stopped: None,
        wrong_targets: Vec::new(),
        notes: proposal.notes,
    };
    let learner_name = judge.hooks.learner.map_or(problem.options.learner().name().to_owned(), |own| own.name());
    judge.control.parallel(|| {
        let Final { offer, mut representation, learner, limits: (predictor_limits, target_limits) } = last;
        representation.name_features(&problem.schema, &problem.target_info.name, Vec::new(), 0);
        evidence.stopped = Stop::of(watch);
        let mut model = Model {
            format: FORMAT,
            options: crate::options::Options {
                threads: None,
                keeps_link: false,
                history: None,
                ..problem.options.clone()
            },
            target: problem.target_info.clone(),
            schema: problem.schema.clone(),
            input_limits: problem.monotony.input_limits(representation.formulas(true)),
            commonest_levels: commonest_levels(
                &representation,
                &problem.schema,
                &problem.data,
                problem.observed.weights.as_deref(),
            ),
            errors: None,
            intervals: None,
            representation,
            learner,
            predictor_limits,
            target_limits,
            learner_name,
            ladder: offer.ladder,
            evidence,
            plots: Plots::default(),
            reading: serde_json::Value::Null,
        };
        model.evidence.notes.extend(notes(&model).into_iter().chain(known_entities_note(&model, known_score)));
        let tests = || proposal.folds.iter().map(|fold| fold.test.as_slice());
        let in_totals = |(rows, own)| problem.observed.adjustments.take(rows).to_totals(problem.objective.link(), own);
        let totals: Vec<Matrix> = tests().zip(verdict.trial.into_iter().flatten()).map(in_totals).collect();
        let held_out: Vec<(&[u32], &Matrix)> = tests().zip(&totals).collect();
        model.plots = Plots::new(&model, &problem.data, &problem.observed, &held_out, watch);
        model.errors = watch.go_on().and_then(|()| Probe::new(problem, &model)?.errors(&model, 1.0));
        if model.linear().is_some() && model.options.auto().is_some() && model.target.classes.is_empty() {
            model.intervals = calibrate(problem, &model, &proposal.folds, &totals, &watch.quiet());
        }
        Ok(Fit { model, overrides: in_callers_rows(problem, &offer.design.overrides) })
    })
}

/// A model of at most `size` features whose learner is fitted anew to `training`. The formulas stay as they are.
pub fn resize(model: &Model, size: usize, training: Training, threads: Option<usize>) -> Result<Fit> {
    let mut smaller = model.shrunk(size)?;
    let control = Control::new(threads, None, None)?;
    control.parallel(|| {
        let cleaned = Cleaned::new(training, &model.options, false)?;
        let training = cleaned.as_ref().map_or(training, |cleaned| cleaned.training(training));
        let dated = Dated::of_model(training, model)?;
        let training = dated.as_ref().map_or(training, |own| own.training(training.target));
        let problem = Problem::of_model(training, model)?;
        let has = |wanted: fn(&Source) -> bool| smaller.representation.inputs.iter().any(|input| wanted(&input.source));
        let view = View {
            raw: has(|source| matches!(source, Source::Raw(_))),
            features: has(|source| matches!(source, Source::Feature(_))),
            score: smaller.representation.score.is_some(),
            weighted: smaller.representation.weighted,
        };
        let features = smaller.features().iter().map(|feature| feature.formula.clone()).collect();
        let mut design = Design {
            features,
            view,
            linear: smaller.ladder.last().map(|rung| rung.linear.clone()),
            overrides: Vec::new(),
        };
        let rows = all_rows(problem.rows());
        if matches!(model.options.method, Method::Auto(_)) {
            design.overrides = cross_fit(&problem, &design, &rows);
        }
        let prepared = Prepared::new(&problem, &design, &rows);
        smaller.learner = model.learner.as_ref().map(|_| prepared.fit(&problem, &Watch::default())).transpose()?;
        (smaller.predictor_limits, smaller.target_limits) = prepared.limits(&problem, smaller.learner.as_ref());
        let mut representation = prepared.representation;
        for (new, old) in representation.features.iter_mut().zip(smaller.representation.features) {
            (new.name, new.importance, new.islands) = (old.name, old.importance, old.islands);
        }
        let mut model = Model { representation, ..smaller };
        model.note_rows(training.table, &problem.origin.rows, &problem.data, &problem.observed);
        model.evidence.wrong_targets = cleaned.as_ref().map_or(Vec::new(), |cleaned| cleaned.wrong.values.clone());
        Ok(Fit { model, overrides: in_callers_rows(&problem, &design.overrides) })
    })
}

pub(super) fn in_callers_rows(problem: &Problem, overrides: &[Override]) -> Vec<Override> {
    let spread = |replaced: &Override| Override { values: problem.origin.spread(&replaced.values), ..*replaced };
    overrides.iter().map(spread).collect()
}

/// Puts the most important feature first, and returns the shares of importance in that order.
fn by_importance(problem: &Problem, mut offer: Offer, watch: &Watch) -> (Offer, Vec<f64>) {
    let gains = offer.importance.take().unwrap_or_else(|| {
        least_squares_shares(problem, &offer.design, watch).unwrap_or_else(|| lone_shares(problem, &offer.design))
    });
    let mut order: Vec<usize> = (0..gains.len()).collect();
    order.sort_descending(|&at| gains[at]);
    let mut ranks = vec![0; order.len()];
    order.iter().enumerate().for_each(|(rank, &old)| ranks[old] = rank);
    let rank = |old: usize| ranks[old];
    let design = &mut offer.design;
    design.features = order.iter().map(|&old| design.features[old].clone()).collect();
    design.linear = design.linear.as_ref().map(|linear| linear.reordered(&order));
    design.overrides.iter_mut().for_each(|replaced| replaced.feature = rank(replaced.feature));
    offer.islands = order.iter().filter_map(|&old| offer.islands.get(old).copied()).collect();
    for rung in &mut offer.ladder {
        let mut inner: Vec<usize> = (0..rung.features.len()).collect();
        inner.sort_ascending(|&i| rank(rung.features[i]));
        let features = inner.iter().map(|&i| rank(rung.features[i])).collect();
        *rung = Rung { features, linear: rung.linear.reordered(&inner), ..*rung };
    }
    let total: f64 = gains.iter().sum();
    let share =
        |&old: &usize| if total > 0.0 && total.is_finite() { gains[old] / total } else { 1.0 / gains.len() as f64 };
    let shares = order.iter().map(share).collect();
    (offer, shares)
}

/// Each feature's Shapley share of what a least-squares fit of the target, or of each class, explains. It is `None`
/// where a stop leaves no time for that.
fn least_squares_shares(problem: &Problem, design: &Design, watch: &Watch) -> Option<Vec<f64>> {
    let mut gains = vec![0.0; design.features.len()];
    if gains.is_empty() {
        return Some(gains);
    }
    let watch = &if gains.len() <= QUICK_FEATURES { watch.with_grace() } else { watch.clone() };
    let rows = sample(&all_rows(problem.rows()), IMPORTANCE_ROWS, &mut stream(problem.options.seed, &[]));
    let prepared = Prepared::unless_stopped(problem, &Design { view: View::FEATURES, ..design.clone() }, &rows, watch)?;
    let lesson = prepared.lesson(problem, watch);
    let response = problem.response(&rows);
    for goal in response.goals.columns() {
        watch.go_on()?;
        let goals = Matrix::from_columns(rows.len(), [goal]);
        let response = Response { goals, weights: response.weights.clone(), offsets: None };
        // The ridge keeps near copies from taking huge coefficients that cancel.
        let (inputs, ridge) = (vec![(0..gains.len()).collect()], Ridge::common(1e-3 * rows.len() as f64));
        let mut fit = Glm::new(lesson.x, &response, &Objective::least_squares(), inputs, ridge);
        fit.converge(watch);
        gains.iter_mut().zip(fit.shares(watch)).for_each(|(total, gain)| *total += gain);
    }
    Some(gains)
}

/// What each feature explains by itself, up to a common factor: its squared products with the goals, on a few rows.
fn lone_shares(problem: &Problem, design: &Design) -> Vec<f64> {
    let (design, watch) = (Design { view: View::FEATURES, ..design.clone() }, Watch::default());
    let rows = hurried_rows(problem, &design, &all_rows(problem.rows()));
    let mut goals = problem.response(&rows).goals;
    (0..goals.width()).for_each(|goal| _ = stats::standardise(goals.column_mut(goal), None));
    let products = goals.cross(Prepared::new(problem, &design, &rows).lesson(problem, &watch).x);
    products.columns().map(|own| dot(own, own)).collect()
}

fn thinned(history: Vec<Generation>) -> Vec<Generation> {
    let last = history.len().saturating_sub(1);
    let stride = last.div_ceil(HISTORY_POINTS - 1).max(1);
    let kept =
        history.into_iter().enumerate().filter(|(i, point)| (i % stride == 0 || *i == last) && point.score.is_finite());
    kept.map(|(_, point)| point).collect()
}

/// The score on further rows of the entities that the model knows, where that is better than on new ones.
fn known_entities_note(model: &Model, known_score: Option<f64>) -> Option<Note> {
    let lead = model.evidence.lead();
    let score = known_score.filter(|&score| lead.validation.is_some_and(|of_new| score > of_new))?;
    let (title, score) = (model.metric_title(&lead.metric), score_text(&lead.metric, score));
    Some(Note::remark(format!("on further rows of the entities that it knows, the model scores {title} {score}")))
}

fn notes(model: &Model) -> Vec<Note> {
    let evidence = &model.evidence;
    let mut notes = Vec::new();
    notes.extend(evidence.stopped.map(|stop| {
        Note::remark(match stop {
            Stop::TimeLimit => "the time limit cut the search short; this is the best model so far",
            Stop::Interrupted => "the search was interrupted; this is the best model so far",
        })
    }));
    let lead = evidence.lead();
    if model.features().is_empty() {
        notes.push(Note::remark(model.featureless_note()));
    } else if lead.validation.zip(lead.baseline).is_some_and(|(with, without)| with <= without) {
        notes.push(Note::remark("the features do not score above the raw columns on held-out rows"));
    }
    notes.extend(model.level().map(|level| {
        let name = &level.name;
        Note::remark(format!(
            "{name} is that window's mean, and the share explained is of what this level alone leaves"
        ))
    }));
    let better = evidence.naive.iter().find(|naive| lead.validation.is_some_and(|score| score < naive.score));
    notes.extend(better.map(|naive| {
        Note::warning(format!("the {}, {}, scores better than this model on held-out rows", naive.title, naive.formula))
    }));
    notes
}
