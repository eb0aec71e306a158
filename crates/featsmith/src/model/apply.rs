//! A model applied to new rows.

use std::ops::Range;

use serde::Deserialize;

use super::design::apply_overrides;
use super::intervals::Bounds;
use super::{Bound, By, Intervals, Metric, Model, Observed, Oddities, Override, Reasons};
use crate::control::Control;
use crate::eval::{BATCH, Tape};
use crate::formula::Formula;
use crate::learner::Fitted;
use crate::objective::Adjustments;
use crate::table::{Data, Matrix, Origin, Table, Task};
use crate::threads::{each, for_threads};
use crate::{Error, Result};

/// Fewer rows than this are not worth starting threads for.
const ROWS_FOR_THREADS: usize = 8 * BATCH;

/// Which matrix [`Model::transform`] gives. Appending the features to the input is left to the caller.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Output {
    /// The features in the user's units.
    Features,
    /// The finite, encoded, scaled matrix that the learner reads.
    Learner,
    /// The same, and then what the readable model of a blend predicts: all that a caller's learner needs.
    Unblended,
    /// Numbers, or a probability for each class.
    Prediction,
    /// The whole points of a scorecard.
    Points,
    /// The parts of the linear predictor.
    Explanation(By),
    /// For each reason, its position among the parts by column, and its effect. Any tokens behind them come last.
    Reasons(Reasons),
    /// The lower and upper bound of an interval of this coverage.
    Interval(f64),
}

impl Output {
    /// Whether it needs the learner, and any exposure and offset.
    fn predicts(self) -> bool {
        !matches!(self, Self::Features | Self::Learner)
    }
}

/// Values for each row, with what the user should hear about them.
#[derive(Clone, Debug, Default)]
pub struct Applied {
    /// Features, inputs, or predictions: one column of numbers, or a column of probabilities for each class.
    pub values: Matrix,
    /// What was out of the ordinary.
    pub oddities: Oddities,
}

/// Some rows on their way from the learner's inputs to an output.
struct Batch<'a> {
    features: Matrix,
    inputs: Matrix,
    adjustments: Adjustments,
    data: &'a Data,
    rows: Range<usize>,
    /// Whether each row was clamped.
    clamped: &'a mut [bool],
}

/// The last step, which makes an output's columns of a batch.
type Finish<'a> = dyn Fn(Batch) -> Matrix + Sync + 'a;

impl Model {
    /// Whether each variable is read for `output`.
    pub(super) fn needed(&self, output: Output) -> Vec<bool> {
        let intervals = if matches!(output, Output::Interval(_)) { self.intervals.as_ref() } else { None };
        let of_bounds = intervals.into_iter().flat_map(Intervals::formulas);
        Formula::read_by(self.representation.formulas(output != Output::Features).chain(of_bounds), &self.schema)
    }

    /// The columns that a user's table must have for `output`: those that it reads, or that its other variables do.
    pub fn needed_columns(&self, output: Output) -> Vec<&str> {
        let mut of_own_row = Vec::new();
        let mut of_other_rows = Vec::new();
        for origin in self.read_origins(output) {
            for name in origin.given_columns() {
                if matches!(origin, Origin::Given(_) | Origin::Tokens(_) | Origin::DatePart(..)) {
                    of_own_row.push(name);
                } else if !of_other_rows.contains(&name) {
                    of_other_rows.push(name);
                }
            }
        }
        // The parts of a date stand together.
        of_own_row.dedup();
        of_own_row.retain(|name| !of_other_rows.contains(name));
        [of_own_row, of_other_rows].concat()
    }

    /// The origins of what `output` reads: the variables in the schema's order, then any exposure and offset.
    pub(super) fn read_origins(&self, output: Output) -> Vec<Origin<'_>> {
        let needed = self.needed(output);
        let variables = self.schema.ids().filter(|&id| needed[id as usize]);
        let mut origins: Vec<Origin> = variables.map(|id| self.schema.origin(id)).collect();
        if output.predicts() {
            origins.extend(self.exposure());
            origins.extend(self.offset());
        }
        origins
    }

    /// The exposures and offsets of a table's rows.
    pub fn adjustments(&self, table: &Table) -> Result<Adjustments> {
        self.options.adjustments(self.facts, table, &self.target)
    }

    /// The names of the columns that [`Model::transform`] gives.
    pub fn output_names(&self, output: Output) -> Vec<String> {
        match output {
            Output::Features => self.features().iter().map(|feature| feature.name.clone()).collect(),
            Output::Learner => self.representation.input_names(&self.schema),
            Output::Unblended => {
                let readable = self.blend.iter().flat_map(|_| self.output_names(Output::Prediction));
                self.output_names(Output::Learner).into_iter().chain(readable).collect()
            }
            Output::Prediction => match self.target.task() {
                Task::Regression => vec![self.target.name.clone()],
                Task::Classification => self.target.classes.clone(),
            },
            Output::Points => vec!["points".to_owned()],
            Output::Explanation(by) => self.explanation(by).map(|explanation| explanation.names()).unwrap_or_default(),
            Output::Reasons(reasons) => {
                let names = reasons.names();
                let of_tokens =
                    names.iter().step_by(2).filter(|_| self.has_tokens()).map(|name| format!("{name}_token"));
                [names.clone(), of_tokens.collect()].concat()
            }
            Output::Interval(_) => Bound::BOTH.map(|bound| bound.name().to_owned()).into(),
        }
    }

    /// Says why the model cannot give `output`, if it cannot.
    pub fn check(&self, output: Output) -> Result<()> {
        match output {
            Output::Features | Output::Learner | Output::Unblended => Ok(()),
            Output::Prediction => self.require_learner().map(drop),
            Output::Points => self.require_points().map(drop),
            Output::Explanation(by) => self.explanation(by).map(drop),
            Output::Reasons(reasons) => reasons.explanation(self).map(drop),
            Output::Interval(coverage) => self.require_intervals(coverage).map(drop),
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
        self.check(output)?;
        let adjustments = if output.predicts() { self.adjustments(table)? } else { Adjustments::default() };
        let finish = self.finish_for(output)?;
        self.apply(table, output, out, threads, |mut features, data, rows, tape, clamped| {
            apply_overrides(&mut features, overrides, rows.clone());
            if output == Output::Features {
                return features;
            }
            let inputs = self.representation.input_values(&features, data, rows.clone(), tape);
            finish(Batch { features, inputs, adjustments: adjustments.part(rows.clone()), data, rows, clamped })
        })
    }

    /// What turns the learner's inputs into `output`.
    fn finish_for(&self, output: Output) -> Result<Box<Finish<'_>>> {
        Ok(match output {
            Output::Features | Output::Learner => Box::new(|batch| self.representation.scaled(batch.inputs)),
            Output::Unblended => Box::new(|batch| {
                let mut values = self.representation.scaled(batch.inputs);
                self.readable_predictions(&batch.features).columns().for_each(|column| values.push(column));
                values
            }),
            Output::Prediction => Box::new(|batch| self.predictions(batch)),
            Output::Points => {
                let points = self.require_points()?;
                let linear = self.require_stated_linear("points")?;
                Box::new(move |batch| {
                    let log_odds = linear.predictors(&batch.inputs);
                    Matrix::from_fn(log_odds.rows(), 1, |row, _| points.of_log_odds(log_odds.at(row, 0)))
                })
            }
            Output::Explanation(by) => {
                let explanation = self.explanation(by)?;
                let linear = self.require_linear("an explanation")?;
                Box::new(move |batch| {
                    let predictors = linear.predictors(&batch.inputs);
                    self.mark_clamped(&predictors, batch.clamped);
                    let clips = self.clips(&predictors);
                    let parts = explanation.parts_on(&batch.inputs, batch.data, batch.rows);
                    explanation.with_remainder(&parts, &batch.adjustments, &clips)
                })
            }
            Output::Reasons(reasons) => {
                let explanation = reasons.explanation(self)?;
                Box::new(move |batch| {
                    let parts = explanation.parts_on(&batch.inputs, batch.data, batch.rows.clone());
                    let predictors = explanation.linear.predictors(&batch.inputs);
                    let mut found = reasons.among(&reasons.for_class(self, parts, &predictors));
                    if self.has_tokens() {
                        let tokens =
                            self.tokens_behind((reasons, &found), (&explanation, &predictors), batch.data, batch.rows);
                        tokens.columns().for_each(|column| found.push(column));
                    }
                    found
                })
            }
            Output::Interval(coverage) => {
                let bounds = Bounds::new(self.require_intervals(coverage)?, coverage);
                let link = self.require_linear("an interval")?.link;
                Box::new(move |batch| {
                    let data = batch.data;
                    let rows = batch.rows.clone();
                    let adjustments = batch.adjustments.clone();
                    let predictions = self.predictions(batch).into_values();
                    bounds.on(data, rows, &predictions, &adjustments.units(link, &predictions))
                })
            }
        })
    }

    fn predictions(&self, Batch { features, inputs, adjustments, clamped, .. }: Batch) -> Matrix {
        let of_learner = match &self.learner {
            Some(Fitted::Linear(linear)) => {
                let predictors = linear.predictors(&inputs);
                self.mark_clamped(&predictors, clamped);
                let mut predictions = linear.link.predict(predictors, self.clamp(), adjustments.offsets());
                adjustments.expose(predictions.values_mut());
                return predictions;
            }
            Some(other) if other.stays_scaled() => other.predict(&self.representation.scaled(inputs)),
            Some(other) => other.predict(&inputs),
            None => unreachable!("a model without a learner has been refused"),
        };
        self.completed(of_learner, &self.readable_predictions(&features), &adjustments)
    }

    /// Marks as `clamped` the rows whose linear predictor lies beyond its usual bounds.
    fn mark_clamped(&self, predictors: &Matrix, clamped: &mut [bool]) {
        let Some(limits) = self.clamp() else { return };
        // To reach the target's floor or ceiling is no oddity.
        let (low, high) = self.limits.of_predictor.unwrap_or(limits);
        for (&predictor, clamped) in predictors.column(0).iter().zip(clamped) {
            *clamped |= predictor < low || predictor > high;
        }
    }

    /// What the clamp adds to each row's first linear predictor.
    fn clips(&self, predictors: &Matrix) -> Vec<f64> {
        let Some((low, high)) = self.clamp() else { return vec![0.0; predictors.rows()] };
        predictors.column(0).iter().map(|predictor| predictor.clamp(low, high) - predictor).collect()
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

    /// The model's native metric: the one it was fitted with, or else R² or accuracy.
    pub fn metric(&self) -> Result<Metric> {
        Metric::named(Some(&self.evidence.metric), &self.target).or_else(|_| Metric::named(None, &self.target))
    }

    /// Scores predictions by each native metric of the evidence, in its order, with [`Model::metric`] among them.
    pub fn scores(&self, observed: &Observed, predictions: &Matrix) -> Result<Vec<(Metric, f64)>> {
        let in_force = self.metric()?;
        let decision = self.decision()?;
        let named =
            self.evidence.scores.iter().filter_map(|score| Metric::named(Some(&score.metric), &self.target).ok());
        let mut metrics: Vec<Metric> = named.collect();
        if !metrics.contains(&in_force) {
            metrics.push(in_force);
        }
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
        let data = self.schema.encode(table, |id| needed[id as usize])?.within(&self.input_limits);
        let usual = self.usual(&needed);
        let fill = |tape: &mut Tape<f64>, (batch, columns): (usize, Vec<&mut [f64]>)| {
            let rows = batch * BATCH..table.rows().min((batch + 1) * BATCH);
            let (features, mut clamped) =
                self.representation.feature_values(&data, rows.clone(), self.options.clip, tape);
            let block = finish(features, &data, rows.clone(), tape, &mut clamped);
            for (out, values) in columns.into_iter().zip(block.columns()) {
                out.copy_from_slice(values);
            }
            Oddities::new(self, &usual, &data, rows, &clamped)
        };
        let fill_run = |run: Vec<(usize, Vec<&mut [f64]>)>| {
            let mut tape = Tape::default();
            let mut oddities = Oddities::default();
            for batch in run {
                oddities.merge(fill(&mut tape, batch));
            }
            oddities
        };
        let batches: Vec<_> = Matrix::blocks_of(out, table.rows(), BATCH).into_iter().enumerate().collect();
        let of_runs = if table.rows() < ROWS_FOR_THREADS || threads == Some(1) {
            vec![fill_run(batches)]
        } else {
            Control::new(threads, None, None)?.parallel(|| each(for_threads(batches), fill_run))
        };
        let mut oddities = Oddities::default();
        for of_run in of_runs {
            oddities.merge(of_run);
        }
        oddities.merge(Oddities::of_zones(&self.schema, table, &needed));
        Ok(oddities)
    }
}
