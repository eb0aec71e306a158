//! What one pass learns of a linear model on some rows.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::effect::{Grid, GridSums, RowParabolas};
use crate::eval::Tape;
use crate::formula::Formula;
use crate::linear::glm::Glm;
use crate::linear::{Linear, Statistics};
use crate::model::{Decision, Feature, Metric, Model, Observed, Representation, SlotTotal, slot_totals};
use crate::objective::{Derivatives, Objective, Response};
use crate::search::problem::Problem;
use crate::table::{Data, Matrix, Schema, Table, TargetInfo, Task, all_rows, stats};
use crate::vector::{add_scaled, dot};

/// What a pass works out, beyond the loss.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Wants {
    pub review: bool,
    pub counts: bool,
    pub derivatives: bool,
    pub effects: Vec<SummedEffect>,
}

/// A curve, surface or table for which a pass sums the rows.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct SummedEffect {
    pub grid: Grid,
    /// The curve or surface that the model has in its place, if it has one.
    pub present: Option<Formula>,
    /// The closed form that multiplies it.
    pub factor: Option<Formula>,
    /// Its coefficient in each linear predictor.
    pub coefs: Vec<f64>,
}

/// The model that is tallied, and what is wanted of it.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Subject {
    pub schema: Schema,
    pub target: TargetInfo,
    /// Adapted to the residuals of the sample.
    pub objective: Objective,
    representation: Representation,
    linear: Linear,
    /// The intercepts of the sample's model without inputs.
    null_intercepts: Vec<f64>,
    pub clip: bool,
    wants: Wants,
}

/// How well a model predicts, and how its features fare.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Review {
    /// The rows, or those that they stand for.
    pub rows: u64,
    /// The sum of the user's weights.
    pub weight: f64,
    /// The model's error, and that of the model without inputs.
    pub error: f64,
    pub null_error: f64,
    /// The weight of the rows whose class is the likeliest.
    pub hits: f64,
    /// The loss were no feature clamped, and the rows on which one is.
    pub unclamped_loss: f64,
    pub clamped: usize,
    /// Each feature's least and greatest value before clamping.
    pub ranges: Vec<(f64, f64)>,
    /// The sums of the rows' squared gradients and of their curvatures, whose ratio is the dispersion.
    pub squared_gradients: f64,
    pub curvature: f64,
}

/// Sums over some rows. What was not wanted is empty.
#[derive(Serialize, Deserialize)]
pub struct Tally {
    /// By the coefficients of standardised inputs, in the order of [`inputs_by_output`].
    pub(super) statistics: Statistics,
    /// The least and greatest linear predictor.
    pub(super) predictor_range: (f64, f64),
    pub(super) review: Review,
    /// For each of [`Wants::effects`].
    pub(super) effects: Vec<GridSums>,
    /// For each feature: the rows nearest to each value of its curve or surface, or else those where it is not zero.
    pub(super) counts: Vec<Vec<f64>>,
    /// For each feature, as [`Feature::totals`].
    pub(super) totals: Vec<Vec<SlotTotal>>,
}

/// For each linear predictor, the inputs that it uses. Its coefficients are its intercept and then theirs.
pub(super) fn inputs_by_output(linear: &Linear) -> Vec<Vec<usize>> {
    let mut inputs = vec![Vec::new(); linear.intercepts.len()];
    for term in &linear.terms {
        inputs[term.output].push(term.input);
    }
    inputs
}

/// A linear model on some rows.
pub(super) struct Evaluation {
    features: Matrix,
    inputs: Matrix,
    pub predictors: Matrix,
    /// The number of rows on which a feature was clamped.
    clamped: usize,
}

impl Evaluation {
    pub fn new(representation: &Representation, linear: &Linear, data: &Data, clip: bool) -> Self {
        let rows = 0..data.rows();
        let mut tape = Tape::default();
        let (features, is_clamped) = representation.feature_values(data, rows.clone(), clip, &mut tape);
        let inputs = representation.input_values(&features, data, rows, &mut tape);
        let predictors = linear.predictors(&inputs);
        Self { features, inputs, predictors, clamped: is_clamped.into_iter().filter(|&row| row).count() }
    }
}

impl SummedEffect {
    /// The sums of some rows, given the `derivatives` of their loss.
    pub fn sums(&self, data: &Data, derivatives: &Derivatives, counts: Option<&[f64]>) -> GridSums {
        let mut tape = Tape::default();
        let factors: Option<Vec<f64>> = self.factor.as_ref().map(|factor| tape.column(factor, data));
        let values = self.present.as_ref().map_or(vec![0.0; data.rows()], |present| tape.column(present, data));
        let mut parabolas = RowParabolas { negative_gradients: Vec::new(), curvatures: Vec::new(), values, counts };
        for row in 0..data.rows() {
            let factor = stats::weight(factors.as_deref(), row);
            // Where the factor is undefined, the feature takes a value that does not depend on its shape.
            let factor = if factor.is_finite() { factor } else { 0.0 };
            let (gradient, hessian) = derivatives.along(row, &self.coefs);
            parabolas.negative_gradients.push(-factor * gradient);
            parabolas.curvatures.push(factor * factor * hessian);
        }
        self.grid.sums(data, &parabolas)
    }
}

impl Subject {
    /// Asks for a review of a model that was fitted to `sample`. `None` unless its learner is linear.
    pub fn new(model: &Model, sample: &Problem) -> Option<Self> {
        let linear = model.linear()?;
        let response = sample.response(&all_rows(sample.rows()));
        let mut objective = sample.objective.under(linear.link);
        if objective.is_adaptive() {
            let evaluation = Evaluation::new(&model.representation, linear, &sample.data, model.options.clip);
            objective = objective.adapted(&response, &evaluation.predictors).unwrap_or(objective);
        }
        Some(Self {
            schema: model.schema.clone(),
            target: model.target.clone(),
            objective,
            representation: model.representation.clone(),
            linear: linear.clone(),
            null_intercepts: Glm::null_intercepts(&response, &sample.objective),
            clip: model.options.clip,
            wants: Wants { review: true, ..Wants::default() },
        })
    }

    /// Another question, about a later state of the same model.
    pub fn asking(&self, model: &Model, wants: Wants) -> Self {
        let linear = model.linear().unwrap_or(&self.linear).clone();
        let mut subject = Self { representation: model.representation.clone(), linear, wants, ..self.clone() };
        subject.representation.forget_unused_tokens(&mut subject.schema);
        subject
    }

    /// The numbers that it works out for each row.
    pub fn width(&self) -> usize {
        self.representation.inputs.len() + self.linear.intercepts.len()
    }

    /// Whether each variable is read.
    pub fn needed(&self) -> Vec<bool> {
        let mut is_needed = self.representation.needed(&self.schema, true);
        for variable in self.wants.effects.iter().flat_map(|effect| effect.grid.variables()) {
            is_needed[variable as usize] = true;
        }
        is_needed
    }

    /// With `counts`, each row stands for so many.
    pub fn tally(&self, table: &Table, observed: &Observed, counts: Option<&[f64]>) -> Result<Tally> {
        let is_needed = self.needed();
        let data = self.schema.encode(table, |id| is_needed[id as usize])?;
        let response = observed.response();
        let evaluation = Evaluation::new(&self.representation, &self.linear, &data, self.clip);
        let derivatives = self.objective.derivatives(&response, 0, evaluation.predictors.clone());
        let wants = &self.wants;
        let mut review = Review::default();
        if wants.review {
            review = self.review(&data, observed, &response, &evaluation, &derivatives, counts);
        }
        Ok(Tally {
            predictor_range: stats::range(evaluation.predictors.values()),
            review,
            effects: self.effect_sums(&data, &response, &evaluation.predictors, counts),
            counts: if wants.counts { self.counts(&data, &evaluation.features, counts) } else { Vec::new() },
            totals: if wants.counts {
                slot_totals(&self.representation, &self.linear, &data, observed)
            } else {
                Vec::new()
            },
            statistics: self.statistics(evaluation.inputs, &derivatives),
        })
    }

    fn review(
        &self,
        data: &Data,
        observed: &Observed,
        response: &Response,
        evaluation: &Evaluation,
        derivatives: &Derivatives,
        counts: Option<&[f64]>,
    ) -> Review {
        let total = |weights: Option<&[f64]>| (0..data.rows()).map(|row| stats::weight(weights, row)).sum::<f64>();
        let link = self.linear.link;
        let predictions = link.predict(evaluation.predictors.clone(), None, response.offsets.as_deref());
        let mut review = Review {
            rows: total(counts) as u64,
            weight: total(observed.weights.as_deref()),
            error: self.objective.total_error(response, &link.means_in(&predictions)),
            null_error: observed.flat_error(response, &self.null_intercepts),
            hits: 0.0,
            unclamped_loss: derivatives.loss,
            clamped: evaluation.clamped,
            ranges: evaluation.features.columns().map(stats::range).collect(),
            squared_gradients: squared_gradients(&derivatives.gradients, counts),
            curvature: derivatives.hessians.values().iter().sum(),
        };
        if self.objective.task().is_classification() {
            let likeliest = Decision { positive: 1, threshold: None };
            review.hits = review.weight * Metric::Accuracy.score(observed, &predictions, likeliest);
        }
        if evaluation.clamped > 0 {
            let unclamped = Evaluation::new(&self.representation, &self.linear, data, false);
            review.ranges = unclamped.features.columns().map(stats::range).collect();
            review.unclamped_loss = self.objective.derivatives(response, 0, unclamped.predictors).loss;
        }
        review
    }

    fn effect_sums(
        &self,
        data: &Data,
        response: &Response,
        predictors: &Matrix,
        counts: Option<&[f64]>,
    ) -> Vec<GridSums> {
        if self.wants.effects.is_empty() {
            return Vec::new();
        }
        let derivatives = self.objective.cautious_derivatives(response, predictors.clone());
        self.wants.effects.iter().map(|effect| effect.sums(data, &derivatives, counts)).collect()
    }

    fn counts(&self, data: &Data, features: &Matrix, counts: Option<&[f64]>) -> Vec<Vec<f64>> {
        let count = |(feature, values): (&Feature, &[f64])| {
            let Some(spline) = feature.formula.splines().next() else {
                let nonzero_rows = (0..values.len()).filter(|&row| values[row] != 0.0);
                return vec![nonzero_rows.map(|row| stats::weight(counts, row)).sum()];
            };
            let mut rows = vec![0.0; spline.values.len()];
            for (row, slot) in Tape::default().nearest(spline, data).into_iter().enumerate() {
                rows[slot] += stats::weight(counts, row);
            }
            rows
        };
        self.representation.features.iter().zip(features.columns()).map(count).collect()
    }

    fn statistics(&self, inputs: Matrix, derivatives: &Derivatives) -> Statistics {
        if !self.wants.derivatives {
            return Statistics::of_loss(derivatives.loss);
        }
        let x = self.representation.scaled(inputs);
        let inputs = inputs_by_output(&self.linear);
        let predictors: Vec<(usize, &[usize])> = inputs.iter().map(Vec::as_slice).enumerate().collect();
        Statistics::of_rows(&x, 0..x.rows(), &predictors, derivatives)
    }
}

/// A row that stands for several has their summed gradient, but their errors are independent.
fn squared_gradients(gradients: &Matrix, counts: Option<&[f64]>) -> f64 {
    let of_output = |gradients: &[f64]| match counts {
        Some(counts) => gradients.iter().zip(counts).map(|(gradient, count)| gradient * gradient / count).sum(),
        None => dot(gradients, gradients),
    };
    gradients.columns().map(of_output).sum()
}

fn widen(range: &mut (f64, f64), (low, high): (f64, f64)) {
    *range = (range.0.min(low), range.1.max(high));
}

impl Tally {
    /// Adds further rows.
    pub(super) fn merge(&mut self, other: Self) {
        self.statistics.merge(&other.statistics);
        widen(&mut self.predictor_range, other.predictor_range);
        self.review.merge(other.review);
        for (sums, more) in self.effects.iter_mut().zip(other.effects) {
            sums.merge(more);
        }
        for (counts, more) in self.counts.iter_mut().zip(other.counts) {
            add_scaled(counts, 1.0, &more);
        }
        for (total, more) in self.totals.iter_mut().flatten().zip(other.totals.into_iter().flatten()) {
            total.add(more);
        }
    }
}

impl Review {
    fn merge(&mut self, other: Self) {
        self.rows += other.rows;
        self.weight += other.weight;
        self.error += other.error;
        self.null_error += other.null_error;
        self.hits += other.hits;
        self.unclamped_loss += other.unclamped_loss;
        self.clamped += other.clamped;
        self.squared_gradients += other.squared_gradients;
        self.curvature += other.curvature;
        for (range, more) in self.ranges.iter_mut().zip(other.ranges) {
            widen(range, more);
        }
    }

    /// The share of the error that the model removes.
    pub fn explained(&self) -> f64 {
        if self.null_error > 0.0 { (1.0 - self.error / self.null_error).clamp(0.0, 1.0) } else { 0.0 }
    }

    /// Twice the loss that is worth one nat. The noise of a class is at least that of its probability.
    pub fn dispersion(&self, objective: &Objective) -> f64 {
        let least = match objective.task() {
            Task::Regression => f64::MIN_POSITIVE,
            Task::Classification => self.mean_weight(),
        };
        (self.squared_gradients / self.curvature).max(least)
    }

    pub fn mean_weight(&self) -> f64 {
        self.weight / self.rows as f64
    }
}
