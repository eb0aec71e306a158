//! How the training rows lay along each input, which new rows are held against.

use serde::{Deserialize, Serialize};

use super::cut::Cut;
use super::tally::ranked_by;
use crate::eval::Tape;
use crate::model::{Model, Observed, Output};
use crate::random::{sample, stream};
use crate::table::{Data, Kind, Matrix, Origin, all_rows, gather, stats};
use crate::threads::each;

/// Rows enough to measure shares by.
const ROWS: usize = 20_000;

/// The shares of the training rows in a few bands of each input, and of the prediction.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reference {
    /// The rows that were read, or with weights their effective number.
    pub(super) rows: f64,
    /// Each with the number of its variable.
    pub(super) inputs: Vec<(u32, Distribution)>,
    pub(super) prediction: Option<Distribution>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Distribution {
    pub cut: Cut,
    pub shares: Vec<f64>,
}

impl Distribution {
    fn new(cut: Cut, cells: &[f64], weights: Option<&[f64]>) -> Self {
        let mut totals = vec![0.0; cut.size()];
        for (row, &cell) in cells.iter().enumerate() {
            totals[cut.band(cell)] += stats::weight(weights, row);
        }
        Self { cut, shares: stats::shares(&totals).into_iter().map(|share| stats::round_digits(share, 4)).collect() }
    }

    fn is_valid(&self) -> bool {
        self.shares.len() == self.cut.size() && self.shares.iter().all(|share| (0.0..=1.0).contains(share))
    }
}

impl Reference {
    /// Of a model's training rows. `held_out` pairs rows with their out-of-fold predictions.
    pub fn new(model: &Model, data: &Data, observed: &Observed, held_out: &[(&[u32], &Matrix)]) -> Self {
        let rows = sample(&all_rows(data.rows()), ROWS, &mut stream(model.options.seed, &[13]));
        let drawn = observed.take(&rows);
        let weights = drawn.weights.as_deref();
        let of_variable = |id: u32| {
            let cells = gather(data.raw(id), &rows);
            let cut = match model.schema.variable(id).levels() {
                Some(levels) => Cut::of_levels(&cells, levels),
                None => Cut::of_numbers(&cells, model.schema.special_values(id)),
            };
            (id, Distribution::new(cut, &cells, weights))
        };
        // Any other learner may know its training rows by heart.
        let (predicted, observed) = match linear_predictions(model, data, &rows, &drawn) {
            Some(predictions) => (ranked_by(model, &predictions, &drawn.adjustments), observed.take(&rows)),
            None => {
                let of_fold = |(rows, predictions): &(&[u32], &Matrix)| {
                    ranked_by(model, predictions, &observed.adjustments.take(rows))
                };
                let rows: Vec<u32> = held_out.iter().flat_map(|(rows, _)| rows.iter().copied()).collect();
                (held_out.iter().flat_map(of_fold).collect(), observed.take(&rows))
            }
        };
        let prediction = Distribution::new(Cut::of_numbers(&predicted, &[]), &predicted, observed.weights.as_deref());
        Self {
            rows: weights.map_or(rows.len() as f64, effective_rows).round(),
            inputs: each(inputs(model), of_variable),
            prediction: (!predicted.is_empty()).then_some(prediction),
        }
    }

    /// What still holds for a smaller model.
    pub(in crate::model) fn without_prediction(self) -> Self {
        Self { prediction: None, ..self }
    }

    /// Whether it suits the model, so that using it cannot go wrong.
    pub(in crate::model) fn is_valid(&self, model: &Model) -> bool {
        let are_valid = self.inputs.iter().all(|(id, input)| model.schema.ids().contains(id) && input.is_valid());
        self.rows >= 1.0 && are_valid && self.prediction.as_ref().is_none_or(Distribution::is_valid)
    }
}

/// The variables whose stability is checked: each given column that is no date, and the others that the model reads.
pub(super) fn inputs(model: &Model) -> Vec<u32> {
    let schema = &model.schema;
    let is_read = model.needed(Output::Prediction);
    let is_input = |&id: &u32| match schema.origin(id) {
        Origin::Given(_) | Origin::DatePart(..) => schema.column_of(id).kind != Kind::Time,
        Origin::Tokens(_) => false,
        Origin::Past(..) | Origin::Related(..) => is_read[id as usize] && schema.variable(id).part.is_none(),
    };
    schema.ids().filter(is_input).collect()
}

/// Kish's number of rows that these weights are worth.
pub(super) fn effective_rows(weights: &[f64]) -> f64 {
    stats::shares(weights).iter().map(|share| share * share).sum::<f64>().recip()
}

fn linear_predictions(model: &Model, data: &Data, rows: &[u32], observed: &Observed) -> Option<Matrix> {
    let linear = model.linear()?;
    let data = data.only(&model.needed(Output::Prediction)).part(rows);
    let (representation, mut tape) = (&model.representation, Tape::default());
    let (features, _) = representation.feature_values(&data, 0..rows.len(), model.options.clip, &mut tape);
    let predictors = linear.predictors(&representation.input_values(&features, &data, 0..rows.len(), &mut tape));
    let mut predictions = linear.link.predict(predictors, model.clamp(), observed.adjustments.offsets());
    observed.adjustments.expose(predictions.values_mut());
    Some(predictions)
}
