//! What one pass learns of a linear model on some rows.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::effect::{CellSums, MOST_KEYS, effect_parts};
use crate::eval::{Tape, keys};
use crate::formula::{Formula, Lookup, Node, Spline};
use crate::linear::glm::Glm;
use crate::linear::vector::add_scaled;
use crate::linear::{Linear, Statistics};
use crate::model::{Decision, Feature, Metric, Model, Observed, Representation, Source};
use crate::objective::{Derivatives, Objective};
use crate::search::problem::Problem;
use crate::table::{Data, Matrix, Schema, Table, TargetInfo, all_rows, stats};

/// What a pass works out, beyond the loss.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Wants {
    pub review: bool,
    pub counts: bool,
    pub cells: bool,
    pub derivatives: bool,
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
    flat: Vec<f64>,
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
    pub flat_error: f64,
    /// The weight of the rows whose class is the likeliest.
    pub hits: f64,
    /// The loss were no feature clamped, and the rows on which one is.
    pub open_loss: f64,
    pub clamped: usize,
    /// Each feature's least and greatest value before clamping.
    pub ranges: Vec<(f64, f64)>,
}

/// Sums over some rows. What was not wanted is empty.
#[derive(Serialize, Deserialize)]
pub struct Tally {
    /// By the coefficients of standardised inputs, in the order of [`layout`].
    pub(super) statistics: Statistics,
    pub(super) review: Review,
    /// For each of [`tables`].
    pub(super) cells: Vec<CellSums>,
    /// For each feature: the rows nearest to each value of its curve or surface, or else those where it is not zero.
    pub(super) counts: Vec<Vec<f64>>,
}

/// For each sum, the inputs that it uses. Its coefficients are its intercept and then theirs.
pub(super) fn layout(linear: &Linear) -> Vec<Vec<usize>> {
    let mut inputs = vec![Vec::new(); linear.intercepts.len()];
    linear.terms.iter().for_each(|term| inputs[term.output].push(term.input));
    inputs
}

/// Each effect table of an input: the input, its feature, and what [`effect_parts`] gives.
pub(super) fn tables(representation: &Representation) -> Vec<(usize, usize, (usize, &Lookup, Formula))> {
    let mut tables = Vec::new();
    for (input, source) in representation.inputs.iter().map(|input| &input.source).enumerate() {
        if let &Source::Feature(feature) = source {
            tables.extend(effect_parts(&representation.features[feature].formula).map(|parts| (input, feature, parts)));
        }
    }
    tables.retain(|(.., (_, table, _))| Lookup::key_count(&table.axes).is_some_and(|count| count <= MOST_KEYS));
    tables
}

fn sums(representation: &Representation, linear: &Linear, data: &Data, clip: bool) -> Matrix {
    let mut tape = Tape::default();
    let features = representation.feature_values(data, 0..data.rows(), clip, &mut tape).0;
    linear.sums(&representation.input_values(&features, data, 0..data.rows(), &mut tape))
}

impl Subject {
    /// Asks for a review of a model that was fitted to `sample`. `None` unless its learner is linear.
    pub fn new(model: &Model, sample: &Problem) -> Option<Self> {
        let (linear, representation) = (model.linear()?, &model.representation);
        let (response, objective) = (sample.response(&all_rows(sample.rows())), sample.objective.under(linear.link));
        let adapt = || objective.adapted(&response, &sums(representation, linear, &sample.data, model.options.clip));
        Some(Self {
            schema: model.schema.clone(),
            target: model.target.clone(),
            objective: objective.is_adaptive().then(adapt).flatten().unwrap_or_else(|| objective.clone()),
            representation: representation.clone(),
            linear: linear.clone(),
            flat: Glm::null_intercepts(&response, &sample.objective),
            clip: model.options.clip,
            wants: Wants { review: true, ..Wants::default() },
        })
    }

    /// Restates the priors of a model for the whole table. They allow for the noise of a thinned `sample`, whose rows
    /// pull less evenly than all those that they stand for. A table's prior is also counted in those rows.
    pub fn restate_priors(&self, model: &mut Model, sample: &Problem, thinning: &[f64]) {
        let sums = sums(&self.representation, &self.linear, &sample.data, self.clip);
        let derivatives = self.objective.derivatives(&sample.response(&all_rows(sample.rows())), 0, sums);
        for (input, source) in self.representation.inputs.iter().map(|input| &input.source).enumerate() {
            let &Source::Feature(feature) = source else { continue };
            let (coefs, formula) = (self.linear.coefs(input), &mut model.representation.features[feature].formula);
            let squares: Vec<f64> = (0..sample.rows()).map(|row| derivatives.along(row, &coefs).0.powi(2)).collect();
            let of_all: f64 = squares.iter().zip(thinning).map(|(square, thinning)| square / thinning).sum();
            let noise = (of_all / squares.iter().sum::<f64>()).min(1.0);
            *formula = formula.fold(|node, arguments| match node {
                Node::Op(op) => Formula::call(*op, arguments),
                Node::Lookup(table) => {
                    let shrinkage = table.shrinkage * noise * stats::mean(thinning, None);
                    Formula::lookup(Lookup { shrinkage, ..Lookup::clone(table) })
                }
                Node::Spline(spline) => {
                    Formula::spline(Spline { shrinkage: spline.shrinkage * noise, ..Spline::clone(spline) })
                }
                leaf => Formula::leaf(leaf.clone()),
            });
        }
    }

    /// Another question, about a later state of the same model.
    pub fn asking(&self, model: &Model, wants: Wants) -> Self {
        let linear = model.linear().unwrap_or(&self.linear).clone();
        Self { representation: model.representation.clone(), linear, wants, ..self.clone() }
    }

    /// The numbers that it works out for each row.
    pub fn width(&self) -> usize {
        self.representation.inputs.len() + self.linear.intercepts.len()
    }

    /// Whether each variable is read.
    pub fn needed(&self) -> Vec<bool> {
        self.representation.needed(&self.schema, true)
    }

    /// With `counts`, each row stands for so many.
    pub fn tally(&self, table: &Table, observed: &Observed, counts: Option<&[f64]>) -> Result<Tally> {
        let (Self { representation, linear, objective, wants, .. }, needed, rows) = (self, self.needed(), table.rows());
        let (data, response) = (self.schema.encode(table, |id| needed[id as usize])?, observed.response());
        let (mut review, mut tape) = (Review::default(), Tape::default());
        let mut fit = |clip: bool| {
            let (features, clamped) = representation.feature_values(&data, 0..rows, clip, &mut tape);
            let inputs = representation.input_values(&features, &data, 0..rows, &mut tape);
            let sums = linear.sums(&inputs);
            (
                objective.derivatives(&response, 0, sums.clone()),
                features,
                clamped.iter().filter(|&&row| row).count(),
                inputs,
                sums,
            )
        };
        let (derivatives, features, clamped, inputs, sums) = fit(self.clip);
        if wants.review {
            let open = (clamped > 0).then(|| fit(false));
            let (open_loss, features) =
                open.as_ref().map_or((derivatives.loss, &features), |open| (open.0.loss, &open.1));
            let (predictions, link) = (linear.link.predict(response.predictors(0, sums)), linear.link);
            let total = |weights: Option<&[f64]>| (0..rows).map(|row| stats::weight(weights, row)).sum::<f64>();
            let accuracy = || Metric::Accuracy.score(observed, &predictions, Decision { positive: 1, threshold: None });
            let weight = total(observed.weights.as_deref());
            review = Review {
                rows: total(counts) as u64,
                weight,
                error: objective.total_error(&response, &link.means_in(&predictions)),
                flat_error: observed.flat_error(&response, &self.flat),
                hits: if objective.has_classes() { weight * accuracy() } else { 0.0 },
                open_loss,
                clamped,
                ranges: features.columns().map(stats::range).collect(),
            };
        }
        let cells = if wants.cells { self.cells(&data, &derivatives, counts) } else { Vec::new() };
        let counts = if wants.counts { self.counts(&data, &features, counts) } else { Vec::new() };
        Ok(Tally { statistics: self.statistics(inputs, &derivatives), review, cells, counts })
    }

    fn counts(&self, data: &Data, features: &Matrix, counts: Option<&[f64]>) -> Vec<Vec<f64>> {
        let count = |(feature, values): (&Feature, &[f64])| {
            let Some(spline) = feature.formula.splines().next() else {
                return vec![
                    (0..values.len()).filter(|&row| values[row] != 0.0).map(|row| stats::weight(counts, row)).sum(),
                ];
            };
            let mut rows = vec![0.0; spline.values.len()];
            (0..)
                .zip(Tape::default().nearest(spline, data))
                .for_each(|(row, at)| rows[at] += stats::weight(counts, row));
            rows
        };
        self.representation.features.iter().zip(features.columns()).map(count).collect()
    }

    fn statistics(&self, inputs: Matrix, derivatives: &Derivatives) -> Statistics {
        if !self.wants.derivatives {
            return Statistics::of_loss(derivatives.loss);
        }
        let (x, layout) = (self.representation.scaled(inputs), layout(&self.linear));
        Statistics::of_rows(
            &x,
            0..x.rows(),
            &layout.iter().map(Vec::as_slice).enumerate().collect::<Vec<_>>(),
            derivatives,
        )
    }

    fn cells(&self, data: &Data, derivatives: &Derivatives, counts: Option<&[f64]>) -> Vec<CellSums> {
        let mut tape = Tape::default();
        let sums = |(input, _, (_, table, rest)): (usize, usize, (usize, &Lookup, Formula))| {
            let (coefs, rest) = (self.linear.coefs(input), tape.column(&rest, data));
            let rows = keys(&table.axes, data, 0..data.rows()).into_iter().enumerate().map(|(row, key)| {
                let (g, (gradient, hessian)) =
                    (if rest[row].is_finite() { rest[row] } else { 0.0 }, derivatives.along(row, &coefs));
                (key, (-g * gradient, g * g * hessian), stats::weight(counts, row) as u64)
            });
            CellSums::new(&table.axes, rows).unwrap_or_default()
        };
        tables(&self.representation).into_iter().map(sums).collect()
    }
}

impl Tally {
    /// Adds further rows.
    pub(super) fn merge(&mut self, other: Self) {
        self.statistics.merge(&other.statistics);
        self.cells.iter_mut().zip(other.cells).for_each(|(own, more)| own.merge(more));
        self.counts.iter_mut().zip(other.counts).for_each(|(own, more)| add_scaled(own, 1.0, &more));
        let (own, more) = (&mut self.review, other.review);
        own.rows += more.rows;
        own.weight += more.weight;
        own.error += more.error;
        own.flat_error += more.flat_error;
        own.hits += more.hits;
        own.open_loss += more.open_loss;
        own.clamped += more.clamped;
        own.ranges.iter_mut().zip(more.ranges).for_each(|(own, more)| *own = (own.0.min(more.0), own.1.max(more.1)));
    }
}
