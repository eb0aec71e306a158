//! From a table's variables to the matrix that a learner reads.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::design::apply_overrides;
use super::{Design, Feature, Override};
use crate::control::Watch;
use crate::eval::Tape;
use crate::formula::Formula;
use crate::linear::Linear;
use crate::table::{Data, Matrix, Schema, stats};
use crate::threads::each;

/// Where one column of the learner's matrix comes from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// A raw column, a level's indicator or `is_missing`: a formula of one leaf.
    Raw(Formula),
    /// A feature, by position.
    Feature(usize),
    /// One linear predictor of [`Representation::score`].
    Score(usize),
}

impl Source {
    /// Writes its values on `rows`, given the features and the score's linear predictors there.
    fn write(
        &self,
        features: &Matrix,
        predictors: &Matrix,
        data: &Data,
        rows: Range<usize>,
        tape: &mut Tape<f64>,
        out: &mut [f64],
    ) {
        match self {
            Self::Raw(formula) => tape.evaluate(formula, data, rows, out),
            Self::Feature(feature) => out.copy_from_slice(features.column(*feature)),
            Self::Score(output) => out.copy_from_slice(predictors.column(*output)),
        }
    }
}

/// One column of the learner's matrix, which holds `(value - center) / scale`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Input {
    /// The value.
    pub source: Source,
    /// Its training mean.
    pub center: f64,
    /// Its training spread, unless the view weighs its inputs.
    pub scale: f64,
}

/// The features and the learner's inputs, with everything that they learned from the training rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Representation {
    /// Most important first.
    pub features: Vec<Feature>,
    /// The columns of the learner's matrix.
    pub inputs: Vec<Input>,
    /// The linear model on the features, where some input is one of its linear predictors.
    pub score: Option<Linear>,
    /// Whether the inputs were scaled as in [`super::View::weighted`].
    pub weighted: bool,
}

impl Representation {
    /// Fits a design to training rows, and returns it with their standardised matrix.
    pub fn learn(
        design: &Design,
        overrides: &[Override],
        schema: &Schema,
        data: &Data,
        weights: Option<&[f64]>,
    ) -> (Self, Matrix) {
        Self::learn_unless_stopped(design, overrides, schema, data, weights, &Watch::default())
            .expect("the default watch never stops")
    }

    /// As [`Representation::learn`], but gives up at the next column once `watch` has stopped.
    pub fn learn_unless_stopped(
        design: &Design,
        overrides: &[Override],
        schema: &Schema,
        data: &Data,
        weights: Option<&[f64]>,
        watch: &Watch,
    ) -> Option<(Self, Matrix)> {
        let view = design.view;
        let rows = data.rows();
        let (features, mut values) = learn_features(&design.features, data, weights, watch)?;
        apply_overrides(&mut values, overrides, 0..rows);
        let score = if view.score { design.linear.clone() } else { None };
        let sources = sources_of(design, score.as_ref(), schema, data);
        let predictors = score.as_ref().map(|score| score.predictors(&values)).unwrap_or_default();

        let mut matrix = Matrix::zeros(rows, sources.len());
        let learn_input = |(source, column): (Source, &mut [f64])| {
            watch.go_on()?;
            source.write(&values, &predictors, data, 0..rows, &mut Tape::default(), column);
            let (center, scale) = stats::standardise(column, weights);
            Some(Input { source, center, scale })
        };
        let inputs = each(sources.into_iter().zip(matrix.columns_mut()), learn_input);
        let inputs = inputs.into_iter().collect::<Option<Vec<Input>>>()?;

        let mut representation = Self { features, inputs, score, weighted: view.weighted };
        if view.weighted
            && let Some(linear) = &design.linear
        {
            representation.weigh(linear, &mut matrix);
        }
        Some((representation, matrix))
    }

    /// Centres the inputs on their medians in `data`, and returns the matrix of those rows.
    pub fn center_on_medians(&mut self, overrides: &[Override], data: &Data) -> Matrix {
        let rows = 0..data.rows();
        let mut tape = Tape::default();
        let (mut features, _) = self.feature_values(data, rows.clone(), false, &mut tape);
        apply_overrides(&mut features, overrides, rows.clone());
        let values = self.input_values(&features, data, rows, &mut tape);
        for (input, column) in self.inputs.iter_mut().zip(values.columns()) {
            input.center = stats::median(column, None);
        }
        self.scaled(values)
    }

    /// Stretches each input by the spread that it gives the linear predictors. Any raw columns share half the spread of
    /// those predictors, and so part the rows that the features cannot. The mean variance stays 1, which is what a
    /// kernel's default width assumes.
    fn weigh(&mut self, linear: &Linear, matrix: &mut Matrix) {
        let predictors = self.inputs.iter().filter(|input| matches!(input.source, Source::Score(_)));
        let predictor_spreads: Vec<f64> = predictors.map(|input| input.scale).collect();
        let raw_inputs = self.inputs.iter().filter(|input| matches!(input.source, Source::Raw(_))).count();
        let raw_spread = 0.5 * norm(&predictor_spreads) / (raw_inputs as f64).sqrt();
        let effect = |input: &Input| match input.source {
            Source::Raw(_) => raw_spread,
            Source::Feature(feature) => input.scale * norm(&linear.coefs(feature)),
            Source::Score(_) => input.scale,
        };
        let effects: Vec<f64> = self.inputs.iter().map(effect).collect();
        let weighed = effects.iter().filter(|&&effect| effect > 0.0).count() as f64;
        let unit = norm(&effects) / weighed.sqrt();
        for (column, effect) in effects.into_iter().enumerate() {
            if effect > 0.0 {
                self.inputs[column].scale *= unit / effect;
                for value in matrix.column_mut(column) {
                    *value *= effect / unit;
                }
            }
        }
    }

    /// The features on `rows`, and whether each of those rows was clamped.
    pub fn feature_values(
        &self,
        data: &Data,
        rows: Range<usize>,
        clip: bool,
        tape: &mut Tape<f64>,
    ) -> (Matrix, Vec<bool>) {
        Feature::values(&self.features, data, rows, clip, tape)
    }

    /// The learner's inputs on `rows` in the user's units, given the features there.
    pub fn input_values(&self, features: &Matrix, data: &Data, rows: Range<usize>, tape: &mut Tape<f64>) -> Matrix {
        let predictors = self.score.as_ref().map(|score| score.predictors(features)).unwrap_or_default();
        let mut values = Matrix::zeros(rows.len(), self.inputs.len());
        for (column, input) in self.inputs.iter().enumerate() {
            input.source.write(features, &predictors, data, rows.clone(), tape, values.column_mut(column));
        }
        values
    }

    /// Standardises inputs. They are capped within `f32`, which many learners convert to.
    pub fn scaled(&self, mut values: Matrix) -> Matrix {
        for (column, input) in self.inputs.iter().enumerate() {
            for value in values.column_mut(column) {
                *value = ((*value - input.center) / input.scale).clamp(-1e30, 1e30);
            }
        }
        values
    }

    /// The standardised matrix of all rows.
    pub fn matrix(&self, data: &Data, clip: bool) -> Matrix {
        self.scaled(self.unscaled_matrix(data, clip))
    }

    /// The learner's inputs on all rows, in the user's units.
    pub fn unscaled_matrix(&self, data: &Data, clip: bool) -> Matrix {
        let rows = 0..data.rows();
        let mut tape = Tape::default();
        let (features, _) = self.feature_values(data, rows.clone(), clip, &mut tape);
        self.input_values(&features, data, rows, &mut tape)
    }

    /// Each input's centre and scale.
    pub fn scaling(&self) -> Vec<(f64, f64)> {
        self.inputs.iter().map(|input| (input.center, input.scale)).collect()
    }

    /// Gives each feature its share of these `gains` as its importance.
    pub fn share_importance(&mut self, gains: &[f64]) {
        for (feature, share) in self.features.iter_mut().zip(stats::shares(gains)) {
            feature.importance = share;
        }
    }

    /// Whether the learner reads anything but the features.
    pub fn has_other_inputs(&self) -> bool {
        self.inputs.iter().any(|input| !matches!(input.source, Source::Feature(_)))
    }

    /// The formulas of the features and, with `raw`, of the raw inputs.
    pub fn formulas(&self, raw: bool) -> impl Iterator<Item = &Formula> {
        let inputs: &[Input] = if raw { &self.inputs } else { &[] };
        let raw_formulas = inputs.iter().filter_map(|input| match &input.source {
            Source::Raw(formula) => Some(formula),
            Source::Feature(_) | Source::Score(_) => None,
        });
        self.features.iter().map(|feature| &feature.formula).chain(raw_formulas)
    }

    /// Whether [`Representation::formulas`] read each variable.
    pub fn needed(&self, schema: &Schema, raw: bool) -> Vec<bool> {
        Formula::read_by(self.formulas(raw), schema)
    }

    /// The same with only the `kept` features, on which `linear` is the linear model.
    pub(crate) fn keep(&self, kept: &[usize], linear: &Linear) -> Self {
        let renumber = |input: &Input| match &input.source {
            Source::Feature(old) => {
                let new = kept.iter().position(|feature| feature == old)?;
                Some(Input { source: Source::Feature(new), ..*input })
            }
            _ => Some(input.clone()),
        };
        let features = kept.iter().map(|&feature| self.features[feature].clone()).collect();
        let score = self.score.as_ref().map(|_| linear.clone());
        Self { features, inputs: self.inputs.iter().filter_map(renumber).collect(), score, weighted: self.weighted }
    }
}

/// The features of these formulas and their values on the training rows, unless `watch` stops first.
fn learn_features(
    formulas: &[Formula],
    data: &Data,
    weights: Option<&[f64]>,
    watch: &Watch,
) -> Option<(Vec<Feature>, Matrix)> {
    let learn = |formula: &Formula| {
        watch.go_on()?;
        let mut column = Tape::default().column(formula, data);
        let feature = Feature::learn(formula.clone(), &mut column, weights);
        Some((feature, column))
    };
    let mut features = Vec::new();
    let mut values = Matrix::zeros(data.rows(), 0);
    for learned in each(formulas, learn) {
        let (feature, column) = learned?;
        features.push(feature);
        values.push(&column);
    }
    Some((features, values))
}

/// What the design's view shows: the raw columns that are no features, the features, and the predictors of `score`.
fn sources_of(design: &Design, score: Option<&Linear>, schema: &Schema, data: &Data) -> Vec<Source> {
    let mut sources = Vec::new();
    if design.view.raw {
        for raw in Design::raw_formulas(schema, data) {
            let is_feature = design.view.features && design.features.contains(&raw);
            if !is_feature {
                sources.push(Source::Raw(raw));
            }
        }
    }
    if design.view.features {
        sources.extend((0..design.features.len()).map(Source::Feature));
    }
    if let Some(score) = score {
        sources.extend((0..score.intercepts.len()).map(Source::Score));
    }
    sources
}

/// The Euclidean norm, which does not overflow where the squares would.
fn norm(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |norm: f64, &value| norm.hypot(value))
}
