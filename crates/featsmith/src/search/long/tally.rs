//! All that a Newton step on a linear model, or on its tables, needs to know of some rows.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::eval::{Tape, keys};
use crate::formula::{Formula, Lookup};
use crate::linear::vector::{add_scaled, dot};
use crate::linear::{Linear, Link, Matrix};
use crate::model::{Model, Representation, Source};
use crate::search::auto::{MOST_KEYS, effect_parts};
use crate::table::{Column, Data, Schema, Table, Target, TargetInfo, stats};

/// Up to this many coefficients, the Hessian of several classes includes how they act on each other. Without that,
/// steps are shorter than they could be, but never too long.
const MOST_COUPLED: usize = 512;

/// The model that is tallied.
#[derive(Serialize, Deserialize)]
pub(super) struct Subject {
    pub schema: Schema,
    target: TargetInfo,
    representation: Representation,
    linear: Linear,
    clip: bool,
}

/// A weighted sum of errors, with what turns it into a score.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Errors {
    pub rows: usize,
    pub weight: f64,
    /// Squared errors, or the weight of the rows that get the wrong class.
    pub misses: f64,
    /// Of a numeric target, less the prediction at the inputs' centres: the sum, and the sum of squares.
    pub spread: (f64, f64),
}

/// The loss's slope and curvature by one cell's value, and the cell's rows.
pub(super) type Pull = (f64, f64, usize);

/// Sums over some rows. Coefficients are those of standardised inputs, in the order of [`layout`].
#[derive(Serialize, Deserialize)]
pub(super) struct Tally {
    pub errors: Errors,
    pub loss: f64,
    /// The loss were no feature clamped, and the rows on which one is.
    pub open_loss: f64,
    pub clamped: usize,
    /// Each feature's least and greatest value before clamping.
    pub ranges: Vec<(f64, f64)>,
    /// Minus the loss's slope.
    pub gradient: Vec<f64>,
    /// The Hessian: a block for each sum, less `coupling` where that is not empty.
    pub blocks: Vec<Matrix>,
    pub coupling: Matrix,
    /// By key, for each of [`tables`].
    pub cells: Vec<BTreeMap<u64, Pull>>,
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

impl Subject {
    /// `None` unless the model's learner is linear.
    pub fn of(model: &Model) -> Option<Self> {
        Some(Self {
            linear: model.linear()?.clone(),
            schema: model.schema.clone(),
            target: model.target.clone(),
            representation: model.representation.clone(),
            clip: model.options.clip,
        })
    }

    /// Whether each variable is read.
    pub fn needed(&self) -> Vec<bool> {
        self.representation.needed(&self.schema, true)
    }

    pub fn tally(&self, table: &Table, target: &Column, weights: Option<&[f64]>) -> Result<Tally> {
        let (Self { representation, linear, .. }, needed, rows) = (self, self.needed(), table.rows());
        let (data, target) = (self.schema.encode(table, |id| needed[id as usize])?, self.target.encode(target)?);
        let weights: Vec<f64> = (0..rows).map(|row| stats::weight(weights, row)).collect();
        let (goals, mut tape) = (linear.link.goals(&target), Tape::default());
        let mut features = representation.feature_values(&data, 0..rows, false, &mut tape).0;
        let ranges = features.columns().map(stats::range).collect();
        let mut fit = |features: &Matrix| {
            let inputs = representation.input_values(features, &data, 0..rows, &mut tape);
            let means = linear.link.means(linear.sums(&inputs));
            let cells = goals.values().iter().zip(means.values()).zip(weights.iter().cycle());
            (cells.map(|((&goal, &mean), weight)| weight * linear.link.loss(goal, mean)).sum::<f64>(), inputs, means)
        };
        let (open, mut is_clamped) = (fit(&features), vec![false; rows]);
        for (column, feature) in representation.features.iter().enumerate() {
            feature.finish(features.column_mut(column), self.clip, &mut is_clamped);
        }
        let (open_loss, clamped) = (open.0, is_clamped.into_iter().filter(|&clamped| clamped).count());
        let (loss, inputs, means) = if clamped > 0 { fit(&features) } else { open };
        let (gradient, blocks, coupling) = self.derivatives(&representation.scaled(inputs), &goals, &means, &weights);
        let cells = self.cells(&data, &goals, &means, &weights);
        let errors = self.errors(&target, &means, &weights);
        Ok(Tally { errors, loss, open_loss, clamped, ranges, gradient, blocks, coupling, cells })
    }

    fn derivatives(
        &self,
        x: &Matrix,
        goals: &Matrix,
        means: &Matrix,
        weights: &[f64],
    ) -> (Vec<f64>, Vec<Matrix>, Matrix) {
        let (link, rows, ones) = (self.linear.link, x.rows(), vec![1.0; x.rows()]);
        let couples = link == Link::Softmax && self.linear.terms.len() + goals.width() <= MOST_COUPLED;
        let (mut gradient, mut blocks, mut shared) = (Vec::new(), Vec::new(), Matrix::zeros(rows, 0));
        for ((inputs, goals), means) in layout(&self.linear).into_iter().zip(goals.columns()).zip(means.columns()) {
            let columns = || [&ones[..]].into_iter().chain(inputs.iter().map(|&input| x.column(input)));
            let by_row = |f: &dyn Fn(usize) -> f64| (0..rows).map(f).collect::<Vec<f64>>();
            let times =
                |factors: &[f64], column: &[f64]| column.iter().zip(factors).map(|(a, b)| a * b).collect::<Vec<f64>>();
            let residuals = by_row(&|row| weights[row] * (goals[row] - means[row]));
            gradient.extend(columns().map(|column| dot(column, &residuals)));
            let curvature = |mean: f64| if link == Link::Softmax { mean } else { link.curvature(mean) };
            let roots = by_row(&|row| (weights[row] * curvature(means[row])).sqrt());
            let block = Matrix::from_columns(rows, columns().map(|column| times(&roots, column)));
            blocks.push(block.cross(&block));
            if couples {
                let shares = by_row(&|row| weights[row].sqrt() * means[row]);
                columns().for_each(|column| shared.push(&times(&shares, column)));
            }
        }
        (gradient, blocks, shared.cross(&shared))
    }

    fn cells(&self, data: &Data, goals: &Matrix, means: &Matrix, weights: &[f64]) -> Vec<BTreeMap<u64, Pull>> {
        let (link, mut tape) = (self.linear.link, Tape::default());
        let tally = |(input, _, (_, table, rest)): (usize, usize, (usize, &Lookup, Formula))| {
            let (coefs, rest) = (self.linear.coefs(input), tape.column(&rest, data));
            let mut cells = vec![(0.0, 0.0, 0); Lookup::key_count(&table.axes).unwrap_or(0) as usize];
            for (row, key) in keys(&table.axes, data, 0..data.rows()).into_iter().enumerate() {
                let Some(cell) = key.map(|key| &mut cells[key as usize]) else { continue };
                let (mut slope, mut level, mut square) = (0.0, 0.0, 0.0);
                for (output, coef) in coefs.iter().enumerate() {
                    let mean = means.at(row, output);
                    slope += coef * (goals.at(row, output) - mean);
                    level += coef * mean;
                    square += coef * coef * if link == Link::Softmax { mean } else { link.curvature(mean) };
                }
                let curvature = if link == Link::Softmax { square - level * level } else { square };
                let g = if rest[row].is_finite() { rest[row] } else { 0.0 };
                *cell = (cell.0 + weights[row] * g * slope, cell.1 + weights[row] * g * g * curvature, cell.2 + 1);
            }
            (0..).zip(cells).filter(|(_, cell)| cell.2 > 0).collect()
        };
        tables(&self.representation).into_iter().map(tally).collect()
    }

    fn errors(&self, target: &Target, means: &Matrix, weights: &[f64]) -> Errors {
        let mut errors = Errors { rows: weights.len(), weight: weights.iter().sum(), ..Errors::default() };
        match target {
            Target::Numbers(values) => {
                let centers = Matrix::from_columns(1, self.representation.inputs.iter().map(|input| [input.center]));
                let center = self.linear.predict(&centers).at(0, 0);
                for ((value, mean), weight) in values.iter().zip(means.column(0)).zip(weights) {
                    errors.misses += weight * (value - mean).powi(2);
                    errors.spread.0 += weight * (value - center);
                    errors.spread.1 += weight * (value - center).powi(2);
                }
            }
            Target::Classes { labels, .. } => {
                let is_wrong = |&row: &usize| match means.width() {
                    1 => (means.at(row, 0) > 0.5) != (labels[row] == 1),
                    _ => means.columns().any(|class| class[row] > means.at(row, labels[row] as usize)),
                };
                errors.misses = (0..labels.len()).filter(is_wrong).map(|row| weights[row]).sum();
            }
        }
        errors
    }
}

impl Tally {
    /// Adds further rows.
    pub fn merge(&mut self, other: Self) {
        let (own, more) = (&mut self.errors, other.errors);
        (own.rows, own.weight, own.misses) = (own.rows + more.rows, own.weight + more.weight, own.misses + more.misses);
        own.spread = (own.spread.0 + more.spread.0, own.spread.1 + more.spread.1);
        self.loss += other.loss;
        self.open_loss += other.open_loss;
        self.clamped += other.clamped;
        self.ranges.iter_mut().zip(other.ranges).for_each(|(own, more)| *own = (own.0.min(more.0), own.1.max(more.1)));
        add_scaled(&mut self.gradient, 1.0, &other.gradient);
        self.blocks.iter_mut().zip(&other.blocks).for_each(|(own, more)| own.add_times(1.0, more));
        self.coupling.add_times(1.0, &other.coupling);
        for (own, more) in self.cells.iter_mut().zip(other.cells) {
            for (key, (slope, curvature, rows)) in more {
                let cell = own.entry(key).or_default();
                *cell = (cell.0 + slope, cell.1 + curvature, cell.2 + rows);
            }
        }
    }
}
