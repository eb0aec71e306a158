//! What a model records of the search: the scores of its smaller sizes, and the islands' progress and agreement.

use rayon::prelude::*;

use super::archipelago::Harvest;
use super::outcome::Outcome;
use crate::Result;
use crate::formula::Formula;
use crate::model::Generation;
use crate::search::Judge;
use crate::table::{Matrix, stats};

/// Scores each size on the ladder by each fold's own model of that size, or its largest if it has none so large.
pub(super) fn score_ladder(judge: &Judge, outcome: &mut Outcome) -> Result<()> {
    let (problem, by_fold) = (judge.problem, &outcome.by_fold);
    if by_fold.is_empty() || judge.control.watch.interrupted() {
        return Ok(());
    }
    let features: Vec<Matrix> = judge.control.parallel(|| {
        by_fold.par_iter().zip(&problem.trials).map(|(own, fold)| own.features_on(problem, &fold.test)).collect()
    });
    let tests = judge.tests(&problem.trials);
    // Past this many rungs, only some are scored.
    let stride = outcome.whole.ladder.len().div_ceil(40).max(1);
    let last = outcome.whole.ladder.len().saturating_sub(1);
    for (_, rung) in
        outcome.whole.ladder.iter_mut().enumerate().filter(|(i, _)| *i < 10 || (last - i).is_multiple_of(stride))
    {
        let mut trial = Vec::new();
        for ((own, fold), features) in by_fold.iter().zip(&problem.trials).zip(&features) {
            let same_size = own.ladder.iter().rfind(|own| own.features.len() <= rung.features.len());
            let kept = same_size.map_or(&[][..], |own| &own.features);
            let Some(linear) =
                same_size.map(|own| &own.linear).or(own.design.linear.as_ref().filter(|_| own.ladder.is_empty()))
            else {
                continue;
            };
            let x = Matrix::from_columns(features.rows(), kept.iter().map(|&feature| features.column(feature)));
            trial.push(problem.predict(&fold.test, linear.sums(&x)));
        }
        if trial.len() == by_fold.len() {
            (rung.score, rung.lead_score) = judge.rung_scores(&tests, &trial)?;
        }
    }
    Ok(())
}

/// Whether the island has a feature that brings together all the variables of this one.
pub(super) fn found(harvest: &Harvest, feature: &Formula) -> bool {
    let wanted = feature.variables();
    harvest.generous.draft.features.iter().any(|own| wanted.iter().all(|id| own.formula.variables().contains(id)))
}

/// The mean over the islands at each generation. An island that has ended counts with its last.
pub(super) fn mean_history(harvests: &[Harvest]) -> Vec<Generation> {
    let at = |generation: usize| {
        let points: Vec<&Generation> =
            harvests.iter().filter_map(|one| one.history.get(generation).or(one.history.last())).collect();
        let mean = |values: Vec<f64>| (!values.is_empty()).then(|| stats::mean(&values, None));
        Generation {
            generation,
            score: mean(points.iter().map(|point| point.score).collect()).unwrap_or(0.0),
            features: mean(points.iter().map(|point| point.features as f64).collect()).unwrap_or(0.0).round() as usize,
            diversity: mean(points.iter().filter_map(|point| point.diversity).collect()),
        }
    };
    (0..harvests.iter().map(|harvest| harvest.history.len()).max().unwrap_or(0)).map(at).collect()
}
