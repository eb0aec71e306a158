//! A model applied to new rows.

use std::ops::Range;

use rayon::prelude::*;

use super::representation::apply_overrides;
use super::{Metric, Model, Observed, Oddities, Override};
use crate::control::Control;
use crate::eval::{BATCH, Tape};
use crate::learner::Fitted;
use crate::objective::Adjustments;
use crate::table::{Data, Matrix, Table};
use crate::{Error, Result};

/// Fewer rows than this are not worth starting threads for.
const ROWS_FOR_THREADS: usize = 8 * BATCH;

/// Which matrix [`Model::transform`] gives. Appending the features to the input is left to the caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    /// The features in the user's units.
    Features,
    /// The finite, encoded, scaled matrix that the learner reads.
    Learner,
    /// Numbers, or a probability for each class.
    Prediction,
}

/// Values for each row, with what the user should hear about them.
#[derive(Clone, Debug, Default)]
pub struct Applied {
    /// Features, inputs, or predictions: one column of numbers, or a column of probabilities for each class.
    pub values: Matrix,
    /// What was out of the ordinary.
    pub oddities: Oddities,
}

impl Model {
    /// Whether each variable is read for `output`.
    fn needed(&self, output: Output) -> Vec<bool> {
        self.representation.needed(&self.schema, output != Output::Features)
    }

    /// The columns that a table must have for `output`: the inputs in the schema's order, then any exposure and offset.
    pub fn needed_columns(&self, output: Output) -> Vec<&str> {
        let needed = self.needed(output);
        let variables = self.schema.ids().filter(|&id| needed[id as usize]);
        let mut names: Vec<&str> = variables.map(|id| self.schema.column_of(id).name.as_str()).collect();
        names.dedup();
        let adjustments = self.options.exposure.iter().chain(&self.options.offset).map(String::as_str);
        names.extend(adjustments.filter(|_| output == Output::Prediction));
        names
    }

    /// The names of the columns that [`Model::transform`] gives.
    pub fn output_names(&self, output: Output) -> Vec<String> {
        match output {
            Output::Features => self.features().iter().map(|feature| feature.name.clone()).collect(),
            Output::Learner => self.representation.input_names(&self.schema),
            Output::Prediction if self.target.classes.is_empty() => vec![self.target.name.clone()],
            Output::Prediction => self.target.classes.clone(),
        }
    }

    /// The matrix that `output` names. Pass `overrides` from the fit only for the training table itself.
    pub fn transform(
        &self,
        table: &Table,
        output: Output,
        overrides: &[Override],
        threads: Option<usize>,
    ) -> Result<Applied> {
        let mut values = Matrix::zeros(table.rows(), self.output_names(output).len());
        let oddities = self.transform_into(table, output, overrides, threads, values.values_mut())?;
        Ok(Applied { values, oddities })
    }

    /// As [`Model::transform`], into the caller's storage, one column after another.
    pub fn transform_into(
        &self,
        table: &Table,
        output: Output,
        overrides: &[Override],
        threads: Option<usize>,
        out: &mut [f64],
    ) -> Result<Oddities> {
        let (representation, mut adjustments) = (&self.representation, Adjustments::default());
        let learner = (output == Output::Prediction).then(|| self.require_learner()).transpose()?;
        if learner.is_some() {
            adjustments = self.options.adjustments(table)?;
        }
        let oddities = self.apply(table, output, out, threads, |mut features, data, rows, tape, clamped| {
            apply_overrides(&mut features, overrides, rows.clone());
            if output == Output::Features {
                return features;
            }
            let inputs = representation.input_values(&features, data, rows.clone(), tape);
            match learner {
                None => representation.scaled(inputs),
                Some(Fitted::Linear(linear)) => {
                    let mut sums = linear.sums(&inputs);
                    if let Some((low, high)) = self.clamp() {
                        // To reach the target's floor or ceiling is no oddity.
                        let usual = self.predictor_limits.unwrap_or((low, high));
                        for (sum, clamped) in sums.column_mut(0).iter_mut().zip(clamped) {
                            *clamped |= *sum < usual.0 || *sum > usual.1;
                            *sum = sum.clamp(low, high);
                        }
                    }
                    linear.link.predict(sums.shifted(adjustments.offsets().map(|all| &all[rows])))
                }
                Some(other) => {
                    other.predict(&if other.stays_scaled() { representation.scaled(inputs) } else { inputs })
                }
            }
        })?;
        adjustments.expose(out);
        Ok(oddities)
    }

    /// Numbers or class probabilities; [`Model::decision`] turns probabilities into labels.
    pub fn predict(&self, table: &Table, threads: Option<usize>) -> Result<Applied> {
        self.transform(table, Output::Prediction, &[], threads)
    }

    /// The native learner, or an error that says what the model is good for without one.
    pub fn require_learner(&self) -> Result<&Fitted> {
        self.learner.as_ref().ok_or_else(|| {
            Error::Usage(format!("this model holds only features, made for {}; use transform", self.learner_name))
        })
    }

    /// Turns the numbers that a caller's learner gives for a table's rows into predictions.
    pub fn complete(&self, table: &Table, numbers: &mut [f64]) -> Result<()> {
        self.objective()?.link().admit(numbers);
        self.options.adjustments(table)?.expose(numbers);
        Ok(())
    }

    /// The model's native metric: the one it was fitted with, or else R² or accuracy.
    pub fn metric(&self) -> Result<Metric> {
        Metric::named(Some(&self.evidence.metric), &self.target).or_else(|_| Metric::named(None, &self.target))
    }

    /// Scores predictions by each native metric of the evidence, in its order, with [`Model::metric`] among them.
    pub fn scores(&self, observed: &Observed, predictions: &Matrix) -> Result<Vec<(Metric, f64)>> {
        let (own, decision) = (self.metric()?, self.decision()?);
        let named =
            self.evidence.scores.iter().filter_map(|score| Metric::named(Some(&score.metric), &self.target).ok());
        let mut metrics: Vec<Metric> = named.collect();
        metrics.extend(Some(own).filter(|own| !metrics.contains(own)));
        Ok(metrics.into_iter().map(|metric| (metric, metric.score(observed, predictions, decision))).collect())
    }

    /// Evaluates the features batch by batch, and lets `finish` turn them into the columns of `out`.
    fn apply(
        &self,
        table: &Table,
        output: Output,
        out: &mut [f64],
        threads: Option<usize>,
        finish: impl Fn(Matrix, &Data, Range<usize>, &mut Tape<f64>, &mut [bool]) -> Matrix + Sync,
    ) -> Result<Oddities> {
        let needed = self.needed(output);
        let data = self.schema.encode(table, |id| needed[id as usize])?;
        let usual = self.usual(&needed);
        let fill = |tape: &mut Tape<f64>, (batch, columns): (usize, Vec<&mut [f64]>)| {
            let rows = batch * BATCH..table.rows().min((batch + 1) * BATCH);
            let (features, mut clamped) =
                self.representation.feature_values(&data, rows.clone(), self.options.clip, tape);
            let block = finish(features, &data, rows.clone(), tape, &mut clamped);
            columns.into_iter().zip(block.columns()).for_each(|(out, values)| out.copy_from_slice(values));
            Oddities::new(self, &usual, &data, rows, &clamped)
        };
        let merged = |mut total: Oddities, more| {
            total.merge(more);
            total
        };
        let batches = Matrix::blocks_of(out, table.rows(), BATCH);
        let of_rows = if table.rows() < ROWS_FOR_THREADS || threads == Some(1) {
            let mut tape = Tape::default();
            batches.into_iter().enumerate().map(|batch| fill(&mut tape, batch)).fold(Oddities::default(), merged)
        } else {
            let each = batches.into_par_iter().enumerate().map_init(Tape::default, fill);
            Control::new(threads, None, None)?.parallel(|| each.reduce(Oddities::default, merged))
        };
        Ok(merged(of_rows, Oddities::of_zones(&self.schema, table, &needed)))
    }
}
