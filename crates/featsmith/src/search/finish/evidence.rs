//! The record of a fit: its scores, its history, and the notes on its model.

use crate::Result;
use crate::model::describe::score_text;
use crate::model::{Evidence, Generation, Model, Note, Stop};
use crate::search::judge::Judge;
use crate::search::naive;
use crate::search::offer::Trial;
use crate::search::proposal::Proposal;
use crate::table::Fold;

/// The longest history that a model keeps.
const HISTORY_POINTS: usize = 201;

/// What the search has recorded, with the scores of the raw columns and of the chosen `trial` on these `folds`.
pub(super) fn gather(judge: &Judge, proposal: Proposal, folds: &[Fold], trial: Option<&Trial>) -> Result<Evidence> {
    let metric = judge.metric_name();
    let scores = judge.all_scores(folds, proposal.baseline.as_ref(), proposal.readable.as_ref(), trial)?;
    let is_validated = trial.is_some();
    let naive = if is_validated { naive::scores(judge, folds)? } else { Vec::new() };
    let method =
        if is_validated { proposal.method } else { "The fit was stopped before it could be validated.".to_owned() };
    Ok(Evidence {
        metric,
        scores,
        percentage_error: trial.and_then(|trial| naive::percentage_error(judge.problem, folds, trial)),
        naive,
        method,
        rows: judge.problem.origin.rows.len(),
        islands: proposal.islands,
        history: thinned(proposal.history),
        history_measure: proposal.history_measure,
        scans: proposal.scans,
        stopped: None,
        wrong_targets: Vec::new(),
        notes: proposal.notes,
    })
}

fn thinned(history: Vec<Generation>) -> Vec<Generation> {
    let last = history.len().saturating_sub(1);
    let stride = last.div_ceil(HISTORY_POINTS - 1).max(1);
    let mut kept = Vec::new();
    for (position, point) in history.into_iter().enumerate() {
        if (position % stride == 0 || position == last) && point.score.is_finite() {
            kept.push(point);
        }
    }
    kept
}

/// Adds what a reader must know of the finished model. `known_score` is that on further rows of known entities.
pub(super) fn add_notes(model: &mut Model, known_score: Option<f64>) {
    let notes = [
        stop_note(model),
        no_gain_note(model),
        base_note(model),
        map_note(model),
        naive_note(model),
        known_entities_note(model, known_score),
    ];
    model.evidence.notes.extend(notes.into_iter().flatten());
}

fn stop_note(model: &Model) -> Option<Note> {
    Some(Note::remark(match model.evidence.stopped? {
        Stop::TimeLimit => "the time limit cut the search short; this is the best model so far",
        Stop::Interrupted => "the search was interrupted; this is the best model so far",
    }))
}

/// That there are no features, or that they gain nothing.
fn no_gain_note(model: &Model) -> Option<Note> {
    if model.features().is_empty() {
        return Some(Note::remark(model.featureless_note()));
    }
    let lead = model.evidence.lead();
    let gains_nothing = lead.validation? <= lead.baseline?;
    gains_nothing.then(|| Note::remark("the features do not score above the raw columns on held-out rows"))
}

fn base_note(model: &Model) -> Option<Note> {
    let name = &model.base()?.name;
    Some(Note::remark(format!("predictions start from {name}, and the share explained is of what that alone leaves")))
}

/// That two columns were taken for a place, where the user did not say so.
fn map_note(model: &Model) -> Option<Note> {
    let settings = model.options.auto().filter(|settings| settings.coordinates.is_none() && settings.effort > 0.0)?;
    let [latitude, longitude] = model.schema.coordinates(settings.coordinates.as_deref()).ok()??;
    let mut splines = model.features().iter().flat_map(|feature| feature.formula.splines());
    splines.find(|spline| model.latitude_side(spline).is_some())?;
    let [latitude, longitude] = [latitude, longitude].map(|id| &model.schema.column_of(id).name);
    Some(Note::remark(format!(
        "`{latitude}` and `{longitude}` are read as one place, and enter only as its map; if they are not, say that there \
         are no coordinates"
    )))
}

fn naive_note(model: &Model) -> Option<Note> {
    let better = model.better_naive()?;
    let title = &better.title;
    let formula = &better.formula;
    Some(Note::warning(format!("the {title}, {formula}, scores better than this model on held-out rows")))
}

/// The score on further rows of the entities that the model knows, where that is better than on new ones.
fn known_entities_note(model: &Model, known_score: Option<f64>) -> Option<Note> {
    let known_score = known_score?;
    let lead = model.evidence.lead();
    let is_better = known_score > lead.validation?;
    if !is_better {
        return None;
    }
    let title = model.metric_title(&lead.metric);
    let score = score_text(&lead.metric, known_score);
    Some(Note::remark(format!("on further rows of the entities that it knows, the model scores {title} {score}")))
}
