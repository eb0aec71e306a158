//! Completes a linear model of a sample by passes over all rows: its ranges, which features it has, the values of their
//! effects, and its coefficients.

use std::cell::Cell;

use super::backfit::Backfit;
use super::coefficients::{self, Pass, linear_of, set_linear};
use super::effects::{PassEffect, may_stand_in_for_a_table, repeats_an_effect};
use super::features;
use super::tally::{Review, Subject, Tally, Wants};
use crate::Result;
use crate::control::Control;
use crate::formula::{Formula, Node, Spline};
use crate::linear::glm::QuadraticModel;
use crate::model::{Feature, Metric, Model, commonest_levels, predictor_limits};
use crate::search::auto::{PassRules, Standing};
use crate::search::problem::Problem;
use crate::table::Matrix;

/// The most sweeps of backfitting, each of which takes a pass.
const SWEEPS: usize = 4;
/// A further sweep must promise this share of the loss that the model removes, or of what it leaves if that is less.
const WORTHWHILE: f64 = 2e-4;
/// Fewer rows than this beyond the sample give no score.
const ROWS_TO_SCORE: u64 = 1000;

/// What the passes did.
pub(super) enum Outcome {
    /// The sample's model stands.
    NotRefitted,
    Refitted {
        /// The score of the sample's model on the other rows.
        score: Option<String>,
        /// Whether the fit was stopped between the passes.
        is_partial: bool,
    },
}

impl Outcome {
    pub fn in_words(&self) -> String {
        let Self::Refitted { score, is_partial } = self else {
            return "the learner was fitted to those alone".to_owned();
        };
        let fitted = if *is_partial { "partly fitted to all, until the fit was stopped" } else { "fitted to all" };
        match score {
            Some(score) => format!("its model scored {score} on the others, and was then {fitted}"),
            None => format!("its model was then {fitted}"),
        }
    }
}

/// The passes of one fit.
struct Refit<'a> {
    sample: &'a Problem,
    control: &'a Control<'a>,
    subject: Subject,
    /// What may change among the features. `None` unless they are the default search's, and the model's only inputs.
    rules: Option<PassRules<'a>>,
    pass: Pass<'a>,
}

/// A model, the effects that a pass summed for it, and the tally of that pass.
struct Stage {
    model: Model,
    effects: Vec<PassEffect>,
    tally: Tally,
}

impl Stage {
    fn loss(&self) -> f64 {
        self.tally.statistics.loss
    }
}

/// Refits `model`, which was fitted to the `sample`. `seen` is its tally on the sample, if other rows can confirm it.
pub(super) fn refit(
    model: &mut Model,
    sample: &Problem,
    subject: Subject,
    seen: Option<Tally>,
    control: &Control,
    pass: Pass,
) -> Result<Outcome> {
    let is_partial = Cell::new(false);
    // The range of the linear predictor on the last pass, which is near enough to that of the final model.
    let predictor_range = Cell::new((0.0, 0.0));
    let pass: Pass = &|subject| {
        let tally = pass(subject)?;
        match &tally {
            Some(tally) => predictor_range.set(tally.predictor_range),
            None => is_partial.set(true),
        }
        Ok(tally)
    };
    let mut refit = Refit { sample, control, subject, rules: PassRules::new(sample, model)?, pass };
    let Some(mut stage) = refit.first_stage(model.clone())? else { return Ok(Outcome::NotRefitted) };
    let first_review = stage.tally.review.clone();
    let score = seen.and_then(|seen| score_beyond(model, &first_review, &seen.review));

    // A formula may blow up on a few rows that the search never saw. Then the sample's ranges stay, and clamp them.
    let widens_ranges = first_review.unclamped_loss <= stage.loss();
    refit.subject.clip &= !widens_ranges;
    refit.subject.objective = refit.subject.objective.for_rows(first_review.rows as f64);
    if (widens_ranges && first_review.clamped > 0) || refit.subject.objective.is_adaptive() {
        let Some(again) = refit.tallied(stage.model, stage.effects)? else { return Ok(Outcome::NotRefitted) };
        stage = again;
    }

    stage = refit.without_idle_features(stage)?;
    stage = refit.backfitted(stage)?;
    stage = refit.without_stand_ins(stage)?;
    // A curve may have joined only to mend the coefficient of a closed form.
    stage = refit.without_idle_features(stage)?;
    stage = refit.with_each_effect_once(stage)?;
    *model = refit.finished(stage, widens_ranges)?;
    if widens_ranges {
        widen_predictor_limits(model, predictor_range.get());
    }
    Ok(Outcome::Refitted { score, is_partial: is_partial.get() })
}

impl Refit<'_> {
    fn first_stage(&self, model: Model) -> Result<Option<Stage>> {
        let Self { sample, rules, .. } = self;
        let effects = match rules {
            Some(rules) => self.control.parallel(|| PassEffect::all(&model, sample, rules)),
            None => Vec::new(),
        };
        self.tallied(model, effects)
    }

    /// One pass. It is `None` after a stop, or where the loss overflows.
    fn tallied(&self, model: Model, effects: Vec<PassEffect>) -> Result<Option<Stage>> {
        let summed = effects.iter().flat_map(|effect| effect.summed(&model)).collect();
        let wants = Wants { review: true, counts: true, derivatives: true, effects: summed };
        let tally = (self.pass)(self.subject.asking(&model, wants))?;
        Ok(tally.filter(|tally| tally.statistics.loss.is_finite()).map(|tally| Stage { model, effects, tally }))
    }

    /// What prices need to know. Each linear predictor has its part of the loss.
    fn standing(&self, stage: &Stage) -> Standing {
        let review = &stage.tally.review;
        let explained = review.explained();
        let null_loss = stage.loss() / (1.0 - explained).max(f64::EPSILON);
        let outputs = self.subject.objective.outputs() as f64;
        let is_read = stage.model.representation.needed(&stage.model.schema, false);
        Standing {
            explained,
            null_nats: null_loss / review.dispersion(&self.subject.objective) / outputs,
            variables_in_use: is_read.into_iter().filter(|&is_read| is_read).count(),
        }
    }

    /// What each feature must take off the loss to stay.
    fn prices(&self, stage: &Stage, rules: &PassRules) -> Vec<f64> {
        let standing = self.standing(stage);
        let dispersion = stage.tally.review.dispersion(&self.subject.objective);
        let price = |feature: &Feature| dispersion * rules.price_to_stay(&feature.formula, &standing);
        stage.model.features().iter().map(price).collect()
    }

    /// The loss near the best coefficients of a stage's features.
    fn expansion(&self, Stage { model, tally, .. }: &Stage) -> QuadraticModel {
        let mut expansion = coefficients::expansion(model, &self.subject, &tally.statistics, &tally.review);
        expansion.minimise();
        expansion
    }

    /// One pass for the model without the `dropped` features, whose part the others take over as far as they can.
    fn without(&self, stage: &Stage, dropped: &[usize]) -> Result<Option<Stage>> {
        let mut expansion = self.expansion(stage);
        for &feature in dropped {
            expansion.remove(feature);
        }
        let mut model = stage.model.clone();
        let linear = expansion.linear(self.subject.objective.link()).unscaled(&model.representation.scaling());
        let kept: Vec<usize> = (0..model.features().len()).filter(|feature| !dropped.contains(feature)).collect();
        features::keep(&mut model, &kept, &linear);
        features::absorb_coefs(&mut model, self.sample);
        self.first_stage(model)
    }

    /// Drops the features that do not pay their price on all rows, the weakest first. The curvature may misprice them,
    /// so one more pass must confirm that.
    fn without_idle_features(&self, stage: Stage) -> Result<Stage> {
        let Some(rules) = &self.rules else { return Ok(stage) };
        let prices = self.prices(&stage, rules);
        let mut expansion = self.expansion(&stage);
        let mut dropped = Vec::new();
        while dropped.len() + 1 < prices.len() {
            let costs = expansion.drop_costs(prices.len());
            let saving = |feature: &usize| costs[*feature] - prices[*feature];
            let idle = (0..prices.len()).filter(|feature| !dropped.contains(feature) && saving(feature) < 0.0);
            let Some(weakest) = idle.min_by(|a, b| saving(a).total_cmp(&saving(b))) else { break };
            expansion.remove(weakest);
            dropped.push(weakest);
        }
        if dropped.is_empty() {
            return Ok(stage);
        }
        let most_loss = stage.loss() + dropped.iter().map(|&feature| prices[feature]).sum::<f64>();
        Ok(self.without(&stage, &dropped)?.filter(|smaller| smaller.loss() < most_loss).unwrap_or(stage))
    }

    /// A frequency or a group mean may only have told what the sample was too short to put into the category's own
    /// table. No coefficient shows that, so the effects are fitted anew without each such feature, and it stays only if
    /// it would then pay its price again.
    fn without_stand_ins(&self, mut stage: Stage) -> Result<Stage> {
        let Some(rules) = &self.rules else { return Ok(stage) };
        for feature in (0..stage.model.features().len()).rev() {
            let price = self.prices(&stage, rules)[feature];
            if price > 0.0
                && may_stand_in_for_a_table(&stage.model, feature)
                && let Some(smaller) = self.without(&stage, &[feature])?
            {
                let smaller = self.backfitted(smaller)?;
                if self.gain_beside(&smaller, &stage.model, feature)?.is_some_and(|gain| gain < price) {
                    stage = smaller;
                }
            }
        }
        Ok(stage)
    }

    /// Where a curve has joined to mend a closed form of the same variable, it takes that form's place.
    fn with_each_effect_once(&self, stage: Stage) -> Result<Stage> {
        let Some(rules) = &self.rules else { return Ok(stage) };
        let prices = self.prices(&stage, rules);
        let is_repeated = |&feature: &usize| prices[feature] > 0.0 && repeats_an_effect(&stage.model, feature);
        let repeated: Vec<usize> = (0..prices.len()).filter(is_repeated).collect();
        if repeated.is_empty() {
            return Ok(stage);
        }
        let Some(smaller) = self.without(&stage, &repeated)? else { return Ok(stage) };
        let smaller = self.backfitted(smaller)?;
        // A curve cannot follow a jump that lies between its knots.
        let most_loss = stage.loss() + repeated.iter().map(|&feature| prices[feature]).sum::<f64>();
        Ok(if smaller.loss() < most_loss { smaller } else { stage })
    }

    /// What a `feature` of the `other` model would take off the loss of a stage. That takes a pass.
    fn gain_beside(&self, stage: &Stage, other: &Model, feature: usize) -> Result<Option<f64>> {
        let mut model = stage.model.clone();
        let formula = other.features()[feature].formula.clone();
        let position = features::add(&mut model, formula, &linear_of(other).coefs(feature), self.sample);
        let mut linear = linear_of(&model).clone();
        for term in linear.terms.iter_mut().filter(|term| term.input == position) {
            term.coef = 0.0;
        }
        set_linear(&mut model, linear);
        let trial = self.tallied(model, Vec::new())?;
        Ok(trial.map(|trial| self.expansion(&trial).drop_costs(position + 1)[position]))
    }

    /// Sweeps for as long as they gain. One that raises the loss is tried again at half the length.
    fn backfitted(&self, mut stage: Stage) -> Result<Stage> {
        let Some(rules) = &self.rules else { return Ok(stage) };
        let mut share = 1.0;
        let mut has_swept = false;
        for _ in 0..SWEEPS {
            let Stage { model, effects, tally } = &stage;
            let standing = self.standing(&stage);
            let Self { sample, subject, .. } = self;
            let swept = self.control.parallel(|| {
                Backfit::new(sample, subject, rules, &standing, &tally.review).sweep(
                    model,
                    effects,
                    &tally.effects,
                    share,
                )
            });
            let loss = stage.loss();
            let removed_loss = loss * standing.explained / (1.0 - standing.explained);
            let is_settled = has_swept && swept.fall < WORTHWHILE * loss.min(removed_loss);
            if swept.effects.is_empty() || is_settled || self.control.watch.stopped() {
                break;
            }
            match self.tallied(swept.model, swept.effects)? {
                Some(next) if next.loss() < loss => {
                    stage = next;
                    has_swept = true;
                }
                _ if has_swept => break,
                _ => share /= 2.0,
            }
        }
        Ok(stage)
    }

    /// The model with the ranges, counts, coefficients and importance of all rows.
    fn finished(&self, stage: Stage, widens_ranges: bool) -> Result<Model> {
        let Stage { mut model, tally, .. } = stage;
        let Tally { statistics, review, counts, totals, .. } = tally;
        model.set_totals(totals);
        for ((feature, counts), &range) in model.representation.features.iter_mut().zip(counts).zip(&review.ranges) {
            set_counts(feature, &counts);
            if widens_ranges {
                set_range(feature, range);
            }
        }
        model.evidence.rows = review.rows as usize;

        let bounds = self.sample.monotony.coef_bounds(&model.representation);
        let statistics = coefficients::fit(&mut model, &self.subject, statistics, &review, &bounds, self.pass)?;
        if self.rules.is_some() {
            let expansion = coefficients::expansion(&model, &self.subject, &statistics, &review);
            let gains = expansion.shares(model.features().len(), &self.control.watch.with_grace());
            features::rank(&mut model, &gains);
            let weights = self.sample.observed.weights.as_deref();
            model.commonest_levels = commonest_levels(&model.representation, &model.schema, &self.sample.data, weights);
        }
        Ok(model)
    }
}

/// Gives a feature its [`Tally::counts`].
fn set_counts(feature: &mut Feature, counts: &[f64]) {
    feature.nonzero_rows = feature.nonzero_rows.map(|_| counts[0] as usize);
    let mut nodes = feature.formula.nodes().iter().enumerate();
    if let Some((position, Node::Spline(spline))) = nodes.find(|(_, node)| matches!(node, Node::Spline(_))) {
        let counted = Spline { rows: counts.iter().map(|&rows| rows as u32).collect(), ..Spline::clone(spline) };
        feature.formula = feature.formula.replace(position, &Formula::spline(counted));
    }
}

fn set_range(feature: &mut Feature, range: (f64, f64)) {
    let widened = Feature::new(feature.formula.clone(), feature.median, range);
    feature.range = widened.range;
    feature.limits = widened.limits;
}

/// Moves each limit that cuts into the `range` of the linear predictor. A floor or a ceiling of the target stays.
fn widen_predictor_limits(model: &mut Model, (least, greatest): (f64, f64)) {
    let Some(linear) = model.linear() else { return };
    let Some((old_low, old_high)) = model.limits.of_predictor else { return };
    let Some((low, high)) = predictor_limits(linear.link, &Matrix::from_columns(2, [[least, greatest]])) else {
        return;
    };
    for limits in [&mut model.limits.of_predictor, &mut model.limits.of_target].into_iter().flatten() {
        if limits.0 == old_low && least < old_low {
            limits.0 = low;
        }
        if limits.1 == old_high && greatest > old_high {
            limits.1 = high;
        }
    }
}

/// The score on the rows of `all` that are not among those `seen`, by the leading metric if that one adds up.
fn score_beyond(model: &Model, all: &Review, seen: &Review) -> Option<String> {
    let weight = all.weight - seen.weight;
    let error = all.error - seen.error;
    let explained = 1.0 - error / (all.null_error - seen.null_error);
    let (metric, score) = match Metric::named(Some(&model.evidence.lead().metric), &model.target) {
        Ok(Metric::Accuracy) => (Metric::Accuracy, (all.hits - seen.hits) / weight),
        _ if model.target.task().is_classification() => (Metric::LogLoss, error / weight),
        Ok(Metric::R2) if model.options.scoring.is_none() => (Metric::R2, explained),
        _ => (Metric::D2, explained),
    };
    let is_known = all.rows >= seen.rows + ROWS_TO_SCORE && score.is_finite();
    is_known.then(|| format!("{} {score:.4}", model.metric_title(metric.name())))
}
