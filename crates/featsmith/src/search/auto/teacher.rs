//! The average of the islands, blended with the linear model on the raw columns and calibrated on held-out rows.

use rayon::prelude::*;

use super::archipelago::{Harvest, Voyage};
use super::draft::{Draft, average, mixture};
use super::space::Space;
use crate::Result;
use crate::control::Watch;
use crate::eval::Tape;
use crate::learner::Fitted;
use crate::model::{CLIP_MARGIN, Design, Feature, View};
use crate::objective::Link;
use crate::options::LearnerKind;
use crate::search::choice::{advantage, trial_losses};
use crate::search::judge::Prepared;
use crate::search::{Problem, Trial};
use crate::table::{Data, Fold, Matrix, Target, stats};

/// The most inputs of the Lasso on the raw columns, where the rows are more.
const MOST_RAW_INPUTS: usize = 600;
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
        let prepared = screened(problem, &fold.train);
        let fitted = Fitted::new(kind, &prepared.lesson(problem, watch))?.unscaled(&prepared.representation.scaling());
        let leaves = prepared.representation.formulas(true).map(|leaf| Feature::new(leaf.clone(), 0.0, (0.0, 0.0)));
        watch.advance(1);
        Ok(match fitted {
            Fitted::Linear(linear) if !watch.stopped() => Some(Draft { features: leaves.collect(), linear }),
            _ => None,
        })
    };
    problem.trials.par_iter().map(fit).collect()
}

/// The raw columns on `rows`. The Lasso's cost grows with the square of their number, so of very many it gets those
/// that correlate most with the target. Other rows pick them, or chance correlations would pass its own validation.
fn screened(problem: &Problem, rows: &[u32]) -> Prepared {
    if !problem.objective.is_quadratic() || problem.schema.variables.len().min(rows.len() / 3) <= MOST_RAW_INPUTS {
        return Prepared::new(problem, &Design::raw(), rows);
    }
    let (picking, fitting): (Vec<u32>, Vec<u32>) = rows.iter().partition(|&&row| row % 3 == 0);
    let (data, target) = (problem.data.take(&picking), problem.target.take(&picking).column(0));
    let (center, mut tape) = (stats::mean(&target, None), Tape::default());
    let mut leaves = Design::raw_formulas(&problem.schema, &problem.data);
    leaves.sort_by_cached_key(|leaf| {
        let values: Vec<f64> = tape.column(leaf, &data);
        let (mean, spread) = stats::mean_and_spread(&values, None);
        let products = values.iter().zip(&target).map(|(value, goal)| (value - mean) / spread * (goal - center));
        std::cmp::Reverse(products.sum::<f64>().abs().max(0.0).to_bits())
    });
    leaves.truncate(MOST_RAW_INPUTS);
    Prepared::new(problem, &Design::new(leaves, View::FEATURES), if fitting.len() > 1 { &fitting } else { rows })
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
    /// The range of a numeric target.
    bounds: (f64, f64),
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
        let (folds, link, clip) = (&problem.trials, problem.objective.link(), problem.options.clip);
        let held_out = |(position, fold): (usize, &Fold)| {
            let sums = |draft: &Draft| draft.sums_on(problem, &fold.test, clip);
            let own = || voyages.iter().zip(harvests).filter(|pair| pair.0.fold == Some(position)).map(|pair| pair.1);
            let mean = |strict| average(&own().map(|one| sums(&one.snapshot(strict).draft)).collect::<Vec<_>>());
            let alone = own().find(|one| one.is_law || one.limited.is_some()).map(|one| sums(one.answer()));
            HeldOut { islands: [false, true].map(mean), raw: raw.get(position).map(sums), alone }
        };
        let sums: Vec<HeldOut> = folds.par_iter().enumerate().map(held_out).collect();
        // Averaging all islands removes much of their noise. Taking half of what the generous models add imitates that.
        let losses = |share: f64| {
            let predict = |(HeldOut { islands: [generous, strict], .. }, fold): (&HeldOut, &Fold)| {
                problem.predict(&fold.test, mixture([(share, generous), (1.0 - share, strict)]))
            };
            trial_losses(problem, folds, &sums.iter().zip(folds).map(predict).collect())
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
        let temperatures = if problem.objective.has_classes() { &TEMPERATURES[..] } else { &[1.0] };
        let temperature =
            Setting::pick(problem, temperatures, |fold, temperature| mix(fold, blend.overall, temperature));
        let predict = |fold: usize| match &sums[fold].alone {
            Some(alone) => problem.predict(&folds[fold].test, mixture([(temperature.without[fold], alone)])),
            None => problem.predict(&folds[fold].test, mix(fold, blend.without[fold], temperature.without[fold])),
        };
        let weigh = |fold: &Fold| problem.weights_of(&fold.test).map_or(fold.test.len() as f64, |all| all.iter().sum());
        let weights: Vec<f64> = folds.iter().map(weigh).collect();
        let losses: Vec<f64> = temperature.losses.iter().zip(&weights).map(|(loss, weight)| loss / weight).collect();
        // One island may blow up on a few rows, which says little of the noise.
        let loss = stats::mean(&losses, Some(&weights)).min(1.5 * stats::median(&losses, None));
        let bounds = match (&problem.target, link) {
            (Target::Numbers(values), Link::Identity) => stats::range(values),
            _ => (f64::MIN, f64::MAX),
        };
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
            baseline: sums
                .iter()
                .zip(folds)
                .map(|(sums, fold)| Some(problem.predict(&fold.test, sums.raw.clone()?)))
                .collect(),
            deviance: 2.0 * loss,
            bounds,
        }
    }

    /// The teacher's sums on rows in the user's units.
    pub fn sums(&self, data: &Data) -> Matrix {
        let (low, high) = self.bounds;
        let margin = CLIP_MARGIN * high - CLIP_MARGIN * low;
        let tamed = |draft: &&Draft| {
            let mut sums = draft.sums(data, true);
            sums.column_mut(0).iter_mut().for_each(|sum| *sum = sum.max(low - margin).min(high + margin));
            sums
        };
        let mean = |drafts: &[&Draft]| average(&drafts.par_iter().map(tamed).collect::<Vec<_>>());
        let raw = (self.blend > 0.0).then(|| mean(&self.raw.iter().collect::<Vec<_>>()));
        let raw = raw.as_ref().map(|raw| (self.temperature * self.blend, raw));
        mixture([(self.temperature * (1.0 - self.blend), &mean(&self.islands))].into_iter().chain(raw))
    }
}

/// A number chosen by held-out loss.
struct Setting {
    overall: f64,
    /// Each fold's loss under it.
    losses: Vec<f64>,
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
            (0..options.len()).fold(0, |best, next| if total(next) < total(best) { next } else { best })
        };
        let (overall, without) = (best(None), (0..losses.len()).map(|fold| options[best(Some(fold))]).collect());
        Self { overall: options[overall], losses: losses.iter().map(|losses| losses[overall]).collect(), without }
    }
}

/// The weighted loss of sums on `rows`.
fn total_loss(problem: &Problem, rows: &[u32], sums: Matrix) -> f64 {
    let (objective, response) = (&problem.objective, problem.response(rows));
    objective.total_deviance(&response, &objective.link().means(response.predictors(0, sums)))
}
