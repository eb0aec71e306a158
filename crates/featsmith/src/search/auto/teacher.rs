//! The average of the islands, blended with the linear model on the raw columns and calibrated on held-out rows.

use rayon::prelude::*;

use super::archipelago::{Harvest, Voyage};
use super::draft::{Draft, average, mixture};
use super::space::Space;
use crate::Result;
use crate::control::Watch;
use crate::learner::Fitted;
use crate::linear::{Link, Matrix};
use crate::model::{Design, Feature, Source};
use crate::options::LearnerKind;
use crate::search::choice::{advantage, trial_losses};
use crate::search::judge::Prepared;
use crate::search::{Problem, Trial};
use crate::table::{Data, Fold, stats};

/// The shares of the raw linear model that are tried.
const BLENDS: [f64; 8] = [0.0, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 1.0];
/// The factors on the log odds that are tried.
const TEMPERATURES: [f64; 9] = [1.0, 0.9, 0.8, 0.7, 0.6, 0.5, 1.1, 1.25, 1.5];

/// The linear learner on the raw columns of each fold, or `None` if the watch stops first.
pub(super) fn raw_models(problem: &Problem, watch: &Watch) -> Result<Option<Vec<Draft>>> {
    watch.stage("scoring the raw columns", problem.trials.len() as u64);
    let kind = if problem.options.learner() == LearnerKind::Lasso { LearnerKind::Lasso } else { LearnerKind::Linear };
    let fit = |fold: &Fold| -> Result<Option<Draft>> {
        if watch.stopped() {
            return Ok(None);
        }
        let prepared = Prepared::new(problem, &Design::raw(), &fold.train);
        let fitted = Fitted::new(kind, &prepared.lesson(problem, watch))?.unscaled(&prepared.representation.scaling());
        let leaves = prepared.representation.inputs.into_iter().filter_map(|input| match input.source {
            Source::Raw(formula) => Some(Feature::new(formula, 0.0, (0.0, 0.0))),
            _ => None,
        });
        watch.advance(1);
        Ok(match fitted {
            Fitted::Linear(linear) if !watch.stopped() => Some(Draft { features: leaves.collect(), linear }),
            _ => None,
        })
    };
    problem.trials.par_iter().map(fit).collect()
}

/// Sums on one fold's test rows.
struct HeldOut {
    /// The mean of its islands' generous models, and of their strict ones.
    islands: [Matrix; 2],
    raw: Option<Matrix>,
    /// A law, or a model within a tight limit on features. An average would promise more than the user gets.
    alone: Option<Matrix>,
}

/// The model that the final one learns from.
pub(super) struct Teacher<'a> {
    islands: Vec<&'a Draft>,
    raw: &'a [Draft],
    blend: f64,
    temperature: f64,
    /// Whether the islands' strict models teach, because the generous ones fitted noise.
    pub is_strict: bool,
    /// Each fold as predicted by the islands that never saw it.
    pub trial: Trial,
    /// The raw linear model on each fold, if it was fitted.
    pub baseline: Option<Trial>,
    /// Twice the mean held-out loss, in the target's units: for squared loss, the mean squared error.
    pub deviance: f64,
}

impl<'a> Teacher<'a> {
    pub fn new(
        problem: &Problem,
        space: &Space,
        voyages: &[Voyage],
        harvests: &'a [Harvest],
        raw: &'a [Draft],
    ) -> Self {
        let (folds, link, clip) = (&problem.trials, problem.link, problem.options.clip);
        let held_out = |(position, fold): (usize, &Fold)| {
            let data = problem.data.take(&fold.test);
            let own = || voyages.iter().zip(harvests).filter(|pair| pair.0.fold == Some(position)).map(|pair| pair.1);
            let mean =
                |strict| average(&own().map(|one| one.snapshot(strict).draft.sums(&data, clip)).collect::<Vec<_>>());
            let alone = own().find(|one| one.is_law || one.limited.is_some()).map(|one| one.answer().sums(&data, clip));
            HeldOut { islands: [false, true].map(mean), raw: raw.get(position).map(|raw| raw.sums(&data, clip)), alone }
        };
        let sums: Vec<HeldOut> = folds.par_iter().enumerate().map(held_out).collect();
        // Averaging all islands removes much of their noise. Taking half of what the generous models add imitates that.
        let losses = |share: f64| {
            let predict = |HeldOut { islands: [generous, strict], .. }: &HeldOut| {
                link.predict(mixture([(share, generous), (1.0 - share, strict)]))
            };
            trial_losses(problem, folds, &sums.iter().map(predict).collect())
        };
        let (generous, strict) = (losses(0.5), losses(0.0));
        let prefers_strict = |without: Option<usize>| {
            let others = |losses: &[Vec<f64>]| {
                (0..folds.len()).filter(|&f| Some(f) != without).map(|f| losses[f].clone()).collect::<Vec<_>>()
            };
            !space.is_for_linear || advantage(&others(&strict), &others(&generous)) > space.recipe.strict_margin
        };
        let (is_strict, by_others): (bool, Vec<bool>) =
            (prefers_strict(None), (0..folds.len()).map(|f| prefers_strict(Some(f))).collect());
        let mix = |fold: usize, blend: f64, temperature: f64| match (
            &sums[fold].islands[usize::from(by_others[fold])],
            &sums[fold].raw,
        ) {
            (islands, Some(raw)) => mixture([(temperature * (1.0 - blend), islands), (temperature * blend, raw)]),
            (islands, None) => mixture([(temperature, islands)]),
        };
        let blends = if space.recipe.blend > 0.0 { &BLENDS[..] } else { &[0.0] };
        let blend = Setting::pick(problem, blends, |fold, blend| mix(fold, blend, 1.0));
        let temperatures = if matches!(link, Link::Logistic | Link::Softmax) { &TEMPERATURES[..] } else { &[1.0] };
        let temperature =
            Setting::pick(problem, temperatures, |fold, temperature| mix(fold, blend.overall, temperature));
        let predict = |fold: usize| match &sums[fold].alone {
            Some(alone) => link.predict(mixture([(temperature.without[fold], alone)])),
            None => link.predict(mix(fold, blend.without[fold], temperature.without[fold])),
        };
        let tested: f64 = folds
            .iter()
            .flat_map(|fold| &fold.test)
            .map(|&row| stats::weight(problem.weights.as_deref(), row as usize))
            .sum();
        Self {
            islands: voyages
                .iter()
                .zip(harvests)
                .filter(|pair| pair.0.teaches)
                .map(|pair| &pair.1.snapshot(is_strict).draft)
                .collect(),
            raw,
            is_strict,
            // The whole average varies less than one fold's islands, so it needs less of either correction.
            blend: blend.overall * space.recipe.blend,
            temperature: temperature.overall.max(temperature.overall.sqrt()),
            trial: (0..folds.len()).map(predict).collect(),
            baseline: sums.iter().map(|sums| Some(link.predict(sums.raw.clone()?))).collect(),
            deviance: 2.0 * temperature.loss / tested,
        }
    }

    /// The teacher's sums on rows in the user's units.
    pub fn sums(&self, data: &Data) -> Matrix {
        let mean =
            |drafts: &[&Draft]| average(&drafts.par_iter().map(|draft| draft.sums(data, true)).collect::<Vec<_>>());
        let raw = (self.blend > 0.0).then(|| mean(&self.raw.iter().collect::<Vec<_>>()));
        let raw = raw.as_ref().map(|raw| (self.temperature * self.blend, raw));
        mixture([(self.temperature * (1.0 - self.blend), &mean(&self.islands))].into_iter().chain(raw))
    }
}

/// A number chosen by held-out loss.
struct Setting {
    overall: f64,
    loss: f64,
    /// For each fold, the choice of the other folds.
    without: Vec<f64>,
}

impl Setting {
    fn pick(problem: &Problem, options: &[f64], sums: impl Fn(usize, f64) -> Matrix + Sync) -> Self {
        let losses_on = |(position, fold): (usize, &Fold)| -> Vec<f64> {
            options.iter().map(|&option| total_loss(problem, &fold.test, sums(position, option))).collect()
        };
        let losses: Vec<Vec<f64>> = problem.trials.par_iter().enumerate().map(losses_on).collect();
        let best = |without: Option<usize>| {
            let total = |option: usize| -> f64 {
                (0..losses.len()).filter(|&f| Some(f) != without).map(|f| losses[f][option]).sum()
            };
            (0..options.len())
                .map(|option| (options[option], total(option)))
                .fold((options[0], f64::MAX), |best, next| if next.1 < best.1 { next } else { best })
        };
        let (overall, loss) = best(None);
        Self { overall, loss, without: (0..losses.len()).map(|fold| best(Some(fold)).0).collect() }
    }
}

/// The weighted loss of sums on `rows`.
fn total_loss(problem: &Problem, rows: &[u32], sums: Matrix) -> f64 {
    let (link, weights) = (problem.link, problem.weights_of(rows));
    let (goals, means) = (link.goals(&problem.target.take(rows)), link.means(sums));
    let losses = goals.columns().zip(means.columns()).flat_map(|(goals, means)| goals.iter().zip(means).enumerate());
    losses.map(|(row, (&goal, &mean))| stats::weight(weights.as_deref(), row) * link.loss(goal, mean)).sum()
}
