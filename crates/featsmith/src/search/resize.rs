//! A smaller model of a fitted one, with its learner fitted anew.

use super::cleaned::Cleaned;
use super::cross_fit::cross_fit;
use super::dated::Dated;
use super::finish::in_callers_rows;
use super::outcome::Fit;
use super::prepared::Prepared;
use super::problem::Problem;
use super::rows::Training;
use super::trained::Trained;
use crate::Result;
use crate::control::{Control, Watch};
use crate::model::{Design, Model, Source, View};
use crate::options::Method;
use crate::table::all_rows;

/// A model of at most `size` features whose learner is fitted anew to `training`. The formulas stay as they are.
pub fn resize(model: &Model, size: usize, training: Training, threads: Option<usize>) -> Result<Fit> {
    let smaller = model.shrunk(size)?;
    let control = Control::new(threads, None, None)?;
    control.parallel(|| fit_smaller(smaller, model, training))
}

fn fit_smaller(mut smaller: Model, original: &Model, training: Training) -> Result<Fit> {
    let cleaned = Cleaned::new(training, &original.options, false)?;
    let training = cleaned.as_ref().map_or(training, |cleaned| cleaned.training(training));
    let dated = Dated::of_model(training, original)?;
    let training = dated.as_ref().map_or(training, |dated| dated.training(training));
    let problem = Problem::of_model(training, original)?;
    let rows = all_rows(problem.rows());

    let mut design = design_of(&smaller);
    if matches!(original.options.method, Method::Auto(_)) {
        design.overrides = cross_fit(&problem, &design, &rows);
    }
    let prepared = Prepared::new(&problem, &design, &rows);
    let is_native = original.learner.is_some();
    let learner = if is_native { Some(prepared.fit(&problem, &Watch::default())?) } else { None };
    let Trained { representation, learner, limits } = prepared.with_learner(&problem, learner);
    smaller.learner = learner;
    smaller.limits = limits;

    let old_representation = std::mem::replace(&mut smaller.representation, representation);
    for (new, old) in smaller.representation.features.iter_mut().zip(old_representation.features) {
        new.name = old.name;
        new.importance = old.importance;
        new.islands = old.islands;
    }
    smaller.note_rows(training.table, &problem.origin.rows, &problem.data, &problem.observed);
    smaller.evidence.wrong_targets = cleaned.as_ref().map_or(Vec::new(), |cleaned| cleaned.wrong.values.clone());
    Ok(Fit { model: smaller, overrides: in_callers_rows(&problem, &design.overrides) })
}

/// A model's features, the view that its learner has of them, and the linear model at the top of its ladder.
fn design_of(model: &Model) -> Design {
    let representation = &model.representation;
    let view = View {
        raw: representation.inputs.iter().any(|input| matches!(input.source, Source::Raw(_))),
        features: representation.inputs.iter().any(|input| matches!(input.source, Source::Feature(_))),
        score: representation.score.is_some(),
        weighted: representation.weighted,
    };
    let features = model.features().iter().map(|feature| feature.formula.clone()).collect();
    let linear = model.ladder.last().map(|rung| rung.linear.clone());
    Design { features, view, linear, overrides: Vec::new() }
}
