//! Whether new rows lie along each input as those of training did.

use serde::Serialize;

use super::PREDICTION;
use super::reference::{Distribution, effective_rows};
use super::tally::{Tally, ranked_by};
use crate::model::{Model, Output};
use crate::table::stats;

/// An index is flagged from this value up, if chance would also reach it less often than this many standard deviations.
const LEAST_INDEX: f64 = 0.1;
const DEVIATIONS: f64 = 3.7;

/// Of one input, or of the prediction.
#[derive(Clone, Debug, Serialize)]
pub struct Stability {
    /// Its name.
    pub column: String,
    /// The population stability index.
    pub index: f64,
    /// Whether it has clearly moved.
    pub is_flagged: bool,
    /// Whether the prediction depends on it.
    pub is_read: bool,
    /// Each band that either has rows in: its label, its share in training, and its share now.
    pub bands: Vec<(String, f64, f64)>,
}

/// Of each input that the rows have, and then of the prediction.
pub(super) fn of_all(model: &Model, tally: &Tally) -> Vec<Stability> {
    let Some(reference) = &model.reference else { return Vec::new() };
    let new_rows =
        if model.options.count_weights { tally.weights.iter().sum() } else { effective_rows(&tally.weights) };
    let rows = (reference.rows, new_rows);
    let is_read = model.needed(Output::Prediction);
    let mut all = Vec::new();
    for (&position, sums) in &tally.bands {
        let (id, input) = &reference.inputs[position];
        let weights: Vec<f64> = sums.iter().map(|sums| sums.weight).collect();
        let levels = model.schema.variable(*id).levels();
        let stability = Stability::new(&model.schema.column_of(*id).name, input, levels, &weights, rows);
        all.push(Stability { is_read: is_read[*id as usize], ..stability });
    }
    if let Some(prediction) = &reference.prediction {
        let mut weights = vec![0.0; prediction.cut.size()];
        for (value, weight) in
            ranked_by(model, &tally.matrix(&tally.predictions), &tally.adjustments).into_iter().zip(&tally.weights)
        {
            weights[prediction.cut.band(value)] += weight;
        }
        all.push(Stability::new(PREDICTION, prediction, None, &weights, rows));
    }
    all
}

impl Stability {
    /// From the `weights` of the new rows in each band, and the numbers of rows in training and now.
    fn new(
        column: &str,
        training: &Distribution,
        levels: Option<&[String]>,
        weights: &[f64],
        rows: (f64, f64),
    ) -> Self {
        let shares = training.cut.labels(levels).into_iter().zip(&training.shares).zip(stats::shares(weights));
        let bands: Vec<_> =
            shares.map(|((band, &old), new)| (band, old, new)).filter(|(_, old, new)| old + new > 0.0).collect();
        // An empty band counts as half a row of the smaller sample.
        let least = 0.5 / rows.0.min(rows.1);
        let term = |&(_, old, new): &(String, f64, f64)| {
            (new.max(least) - old.max(least)) * (new.max(least) / old.max(least)).ln()
        };
        let index: f64 = bands.iter().map(term).sum();
        let by_chance = chi_squared((bands.len() as f64 - 1.0).max(1.0)) * (rows.0.recip() + rows.1.recip());
        Self { column: column.to_owned(), index, is_flagged: index >= LEAST_INDEX.max(by_chance), is_read: true, bands }
    }

    /// The band whose share has moved most.
    pub fn greatest_move(&self) -> Option<&(String, f64, f64)> {
        self.bands.iter().max_by(|a, b| (a.2 - a.1).abs().total_cmp(&(b.2 - b.1).abs()).then(a.2.total_cmp(&b.2)))
    }
}

/// The value that χ² with these degrees of freedom passes as seldom as a normal one does [`DEVIATIONS`], by Wilson and
/// Hilferty's approximation.
fn chi_squared(degrees: f64) -> f64 {
    let variance = 2.0 / (9.0 * degrees);
    degrees * (1.0 - variance + DEVIATIONS * variance.sqrt()).powi(3)
}
