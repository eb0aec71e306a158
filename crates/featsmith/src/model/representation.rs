//! From a table's variables to the matrix that a learner reads.

use std::collections::HashSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::limits::{CLIP_MARGIN, short_limit};
use crate::control::Watch;
use crate::eval::{Tape, vectorised};
use crate::formula::{Formula, Node};
use crate::linear::Linear;
use crate::sorting::SortByNumber;
use crate::table::{Data, Matrix, Schema, stats};
use crate::threads::each;

/// A category's raw encoding has an indicator for at most this many of its commonest levels.
const MOST_INDICATORS: usize = 64;

/// A constructed feature. Its value is the formula's, or `median` where that is undefined, or one of its
/// [`Feature::ends`] where that is infinite. It is then clamped to `limits` when clipping is on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Feature {
    /// Plain and unique, such as `f1_carat_depth`.
    pub name: String,
    /// In the user's units.
    pub formula: Formula,
    /// The median on the training rows.
    pub median: f64,
    /// The least and greatest value on the training rows.
    pub range: (f64, f64),
    /// The range with its margin; `None` for a curve, a surface, a table or a truth value, which bound themselves.
    pub limits: Option<(f64, f64)>,
    /// Whether an infinite value counts as undefined.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub infinity_is_missing: bool,
    /// The mean on the training rows, where it was measured.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mean: Option<f64>,
    /// Of a rule: the training rows on which it holds, where they were counted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nonzero_rows: Option<usize>,
    /// Its share of what the features explain together. The shares add up to 1.
    #[serde(default)]
    pub importance: f64,
    /// In how many folds a feature like it was found, for a method that searches each fold.
    #[serde(default)]
    pub islands: Option<usize>,
}

impl Feature {
    /// Learns the median and range from the formula's training values.
    fn learn(formula: Formula, values: &[f64], weights: Option<&[f64]>) -> Self {
        let median = stats::median(values, weights);
        let finite = values.iter().filter(|value| value.is_finite());
        let range = finite.fold((median, median), |(low, high), &value| (low.min(value), high.max(value)));
        let feature = Self::new(formula, median, range);
        let mut filled = values.to_vec();
        feature.finish(&mut filled, false, &mut vec![false; values.len()]);
        let nonzero_rows = feature.formula.is_condition().then(|| filled.iter().filter(|&&value| value != 0.0).count());
        Self { mean: Some(stats::mean(&filled, weights)), nonzero_rows, ..feature }
    }

    /// Its values where the formula is infinite, below and above.
    pub fn ends(&self) -> (f64, f64) {
        if self.infinity_is_missing { (self.median, self.median) } else { self.limits.unwrap_or(self.range) }
    }

    /// An unnamed feature with this median and range on the training rows.
    pub fn new(formula: Formula, median: f64, (low, high): (f64, f64)) -> Self {
        let margin = CLIP_MARGIN * high - CLIP_MARGIN * low;
        let is_bounded = formula.is_boolean() || matches!(formula.root(), Node::Lookup(_) | Node::Spline(_));
        let limits = (!is_bounded && margin > 0.0).then(|| (short_limit(low, -margin), short_limit(high, margin)));
        let (name, mean, nonzero_rows) = (String::new(), None, None);
        Self {
            name,
            formula,
            median,
            range: (low, high),
            limits,
            infinity_is_missing: false,
            mean,
            nonzero_rows,
            importance: 0.0,
            islands: None,
        }
    }

    /// The features on `rows`, and whether each of those rows was clamped.
    pub fn values(
        features: &[Self],
        data: &Data,
        rows: Range<usize>,
        clip: bool,
        tape: &mut Tape<f64>,
    ) -> (Matrix, Vec<bool>) {
        let (mut values, mut clamped) = (Matrix::zeros(rows.len(), features.len()), vec![false; rows.len()]);
        tape.extrapolates = !clip;
        for (column, feature) in features.iter().enumerate() {
            tape.evaluate(&feature.formula, data, rows.clone(), values.column_mut(column));
            feature.finish(values.column_mut(column), clip, &mut clamped);
        }
        (values, clamped)
    }

    /// Turns the formula's values into the feature's, and marks the rows that were clamped.
    pub fn finish(&self, values: &mut [f64], clip: bool, clamped: &mut [bool]) {
        let (low, high) = self.limits.filter(|_| clip).unwrap_or((f64::MIN, f64::MAX));
        let (median, (least, greatest)) = (self.median, self.ends());
        vectorised(
            #[inline(always)]
            || {
                let mut outside = 0;
                for value in values.iter_mut() {
                    let end = if *value > 0.0 { greatest } else { least };
                    let stand_in = if value.is_nan() { median } else { end };
                    *value = if value.abs() <= f64::MAX { *value } else { stand_in };
                    outside += u64::from((*value < low) | (*value > high));
                }
                for (value, clamped) in values.iter_mut().zip(clamped).take(if outside > 0 { usize::MAX } else { 0 }) {
                    *clamped |= *value < low || *value > high;
                    *value = value.max(low).min(high);
                }
            },
        );
    }
}

/// Where one column of the learner's matrix comes from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// A raw column, a level's indicator or `is_missing`: a formula of one leaf.
    Raw(Formula),
    /// A feature, by position.
    Feature(usize),
    /// One sum of [`Representation::score`].
    Score(usize),
}

impl Source {
    /// Writes its values on `rows`, given the features and the score's sums there.
    fn write(
        &self,
        (features, sums): (&Matrix, &Matrix),
        data: &Data,
        rows: Range<usize>,
        tape: &mut Tape<f64>,
        out: &mut [f64],
    ) {
        match self {
            Self::Raw(formula) => tape.evaluate(formula, data, rows, out),
            Self::Feature(feature) => out.copy_from_slice(features.column(*feature)),
            Self::Score(output) => out.copy_from_slice(sums.column(*output)),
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

/// What a learner is shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct View {
    /// The raw columns.
    pub raw: bool,
    /// The features.
    pub features: bool,
    /// The linear model's sums.
    pub score: bool,
    /// Whether inputs are scaled by their effect in the linear model, which suits learners that measure distance.
    pub weighted: bool,
}

impl View {
    /// The raw columns alone.
    pub const RAW: Self = Self { raw: true, features: false, score: false, weighted: false };
    /// The features alone.
    pub const FEATURES: Self = Self { raw: false, features: true, score: false, weighted: false };
    /// The raw columns and the features.
    pub const BOTH: Self = Self { raw: true, features: true, score: false, weighted: false };
}

/// Values of one feature that training rows see in place of its formula's, because the formula's tables were
/// fitted to those very rows.
#[derive(Clone, Debug)]
pub struct Override {
    /// The feature's position.
    pub feature: usize,
    /// One for each row, NaN where the formula's own value stands.
    pub values: Vec<f64>,
}

impl Override {
    /// The same values on the given rows.
    pub fn take(&self, rows: &[u32]) -> Self {
        Self { feature: self.feature, values: crate::table::gather(&self.values, rows) }
    }
}

/// What a search proposes.
#[derive(Clone, Debug, Default)]
pub struct Design {
    /// In the user's units.
    pub features: Vec<Formula>,
    /// What the learner is shown.
    pub view: View,
    /// The search's own linear model on the features. The `score` and `weighted` views need it.
    pub linear: Option<Linear>,
    /// Cross-fitted values, over all rows of the problem.
    pub overrides: Vec<Override>,
}

impl Design {
    /// Features with no linear model.
    pub fn new(features: Vec<Formula>, view: View) -> Self {
        Self { features, view, ..Self::default() }
    }

    /// No features: the learner reads the raw columns.
    pub fn raw() -> Self {
        Self::new(Vec::new(), View::RAW)
    }

    /// The raw columns as formulas: each number, an indicator for each common level and each special value, and
    /// `is_missing` for each column with gaps. Without any of these, one constant, since a learner needs some input.
    pub fn raw_formulas(schema: &Schema, data: &Data) -> Vec<Formula> {
        let mut leaves = Vec::new();
        // History variables and cycles are the search's own work.
        let is_raw = |&id: &u32| schema.past_of(id).is_none() && schema.variable(id).cycle().is_none();
        for id in schema.ids().filter(is_raw).filter(|&id| schema.variable(id).varies()) {
            let Some(levels) = schema.variable(id).levels() else {
                leaves.push(Node::Var(id));
                continue;
            };
            let mut counts = vec![0usize; levels.len()];
            data.raw(id).iter().filter(|&&code| code >= 0.0).for_each(|&code| counts[code as usize] += 1);
            let mut common: Vec<usize> = (0..levels.len()).collect();
            common.sort_descending(|&level| counts[level]);
            common.truncate(if levels.len() == 2 { 1 } else { MOST_INDICATORS });
            common.sort_unstable();
            leaves.extend(common.into_iter().map(|level| Node::Equals(id, level as f64)));
        }
        for id in schema.with_gaps().into_iter().filter(is_raw) {
            leaves.extend(schema.special_values(id).iter().map(|&value| Node::IsSpecial(id, value)));
            if schema.column_of(id).missing > 0 {
                leaves.push(Node::IsMissing(id));
            }
        }
        if leaves.is_empty() {
            leaves.push(Node::Const(0.0));
        }
        leaves.into_iter().map(Formula::leaf).collect()
    }
}

/// The features and the learner's inputs, with everything that they learned from the training rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Representation {
    /// Most important first.
    pub features: Vec<Feature>,
    /// The columns of the learner's matrix.
    pub inputs: Vec<Input>,
    /// The linear model on the features, where some input is one of its sums.
    pub score: Option<Linear>,
    /// Whether the inputs were scaled as in [`View::weighted`].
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
        let (view, mut tape, rows) = (design.view, Tape::default(), data.rows());
        let (mut features, mut values) = (Vec::new(), Matrix::zeros(rows, 0));
        let learn = |formula: &Formula| {
            watch.go_on()?;
            let mut column = Tape::default().column(formula, data);
            let feature = Feature::learn(formula.clone(), &column, weights);
            feature.finish(&mut column, false, &mut vec![false; rows]);
            Some((feature, column))
        };
        for learned in each(&design.features, learn) {
            let (feature, column) = learned?;
            features.push(feature);
            values.push(&column);
        }
        apply_overrides(&mut values, overrides, 0..rows);
        let score = design.linear.clone().filter(|_| view.score);
        let mut sources = Vec::new();
        if view.raw {
            let repeated = |raw: &Formula| view.features && design.features.contains(raw);
            sources
                .extend(Design::raw_formulas(schema, data).into_iter().filter(|raw| !repeated(raw)).map(Source::Raw));
        }
        sources.extend((0..features.len()).filter(|_| view.features).map(Source::Feature));
        sources.extend((0..score.as_ref().map_or(0, |score| score.intercepts.len())).map(Source::Score));
        let sums = score.as_ref().map(|score| score.sums(&values)).unwrap_or_default();
        let (mut inputs, mut matrix) = (Vec::new(), Matrix::zeros(rows, sources.len()));
        for (column, source) in sources.into_iter().enumerate() {
            watch.go_on()?;
            source.write((&values, &sums), data, 0..rows, &mut tape, matrix.column_mut(column));
            let (center, scale) = stats::standardise(matrix.column_mut(column), weights);
            inputs.push(Input { source, center, scale });
        }
        let mut representation = Self { features, inputs, score, weighted: view.weighted };
        if let Some(linear) = design.linear.as_ref().filter(|_| view.weighted) {
            representation.weigh(linear, &mut matrix);
        }
        Some((representation, matrix))
    }

    /// Centres the inputs on their medians in `data`, and returns the matrix of those rows.
    pub fn center_on_medians(&mut self, overrides: &[Override], data: &Data) -> Matrix {
        let (rows, mut tape) = (0..data.rows(), Tape::default());
        let mut features = self.feature_values(data, rows.clone(), false, &mut tape).0;
        apply_overrides(&mut features, overrides, rows.clone());
        let values = self.input_values(&features, data, rows, &mut tape);
        self.inputs.iter_mut().zip(values.columns()).for_each(|(input, own)| input.center = stats::median(own, None));
        self.scaled(values)
    }

    /// Stretches each feature and sum by the spread that it gives the linear model's sums. Any raw columns share half
    /// the spread of those sums, and so part the rows that the features cannot. The mean variance stays 1, which is what
    /// a kernel's default width assumes.
    fn weigh(&mut self, linear: &Linear, matrix: &mut Matrix) {
        let sums = self.inputs.iter().filter(|input| matches!(input.source, Source::Score(_)));
        let raw = self.inputs.iter().filter(|input| matches!(input.source, Source::Raw(_))).count();
        let raw_spread = 0.5 * sums.fold(0.0, |norm: f64, input| norm.hypot(input.scale)) / (raw as f64).sqrt();
        let effect = |input: &Input| match input.source {
            Source::Raw(_) => raw_spread,
            Source::Feature(feature) => {
                input.scale * linear.coefs(feature).iter().fold(0.0, |norm: f64, c| norm.hypot(*c))
            }
            Source::Score(_) => input.scale,
        };
        let effects: Vec<f64> = self.inputs.iter().map(effect).collect();
        let weighed = effects.iter().filter(|&&effect| effect > 0.0).count() as f64;
        let unit = effects.iter().fold(0.0, |norm: f64, effect| norm.hypot(*effect)) / weighed.sqrt();
        for (column, effect) in effects.into_iter().enumerate().filter(|pair| pair.1 > 0.0) {
            self.inputs[column].scale *= unit / effect;
            matrix.column_mut(column).iter_mut().for_each(|value| *value *= effect / unit);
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
        let sums = self.score.as_ref().map(|score| score.sums(features)).unwrap_or_default();
        let mut values = Matrix::zeros(rows.len(), self.inputs.len());
        for (column, input) in self.inputs.iter().enumerate() {
            input.source.write((features, &sums), data, rows.clone(), tape, values.column_mut(column));
        }
        values
    }

    /// Standardises inputs. They are capped within `f32`, which many learners convert to.
    pub fn scaled(&self, mut values: Matrix) -> Matrix {
        for (column, input) in self.inputs.iter().enumerate() {
            let scale = |value: &mut f64| *value = ((*value - input.center) / input.scale).clamp(-1e30, 1e30);
            values.column_mut(column).iter_mut().for_each(scale);
        }
        values
    }

    /// The standardised matrix of all rows.
    pub fn matrix(&self, data: &Data, clip: bool) -> Matrix {
        let (rows, mut tape) = (0..data.rows(), Tape::default());
        let features = self.feature_values(data, rows.clone(), clip, &mut tape).0;
        self.scaled(self.input_values(&features, data, rows, &mut tape))
    }

    /// Each input's centre and scale.
    pub fn scaling(&self) -> Vec<(f64, f64)> {
        self.inputs.iter().map(|input| (input.center, input.scale)).collect()
    }

    /// Whether the learner reads anything but the features.
    pub fn has_other_inputs(&self) -> bool {
        self.inputs.iter().any(|input| !matches!(input.source, Source::Feature(_)))
    }

    /// The formulas of the features and, with `raw`, of the raw inputs.
    pub fn formulas(&self, raw: bool) -> impl Iterator<Item = &Formula> {
        let inputs = self.inputs.iter().filter(move |_| raw);
        let raw =
            inputs.filter_map(|input| if let Source::Raw(formula) = &input.source { Some(formula) } else { None });
        self.features.iter().map(|feature| &feature.formula).chain(raw)
    }

    /// Whether [`Representation::formulas`] read each variable.
    pub fn needed(&self, schema: &Schema, raw: bool) -> Vec<bool> {
        Formula::read_by(self.formulas(raw), schema)
    }

    /// Gives the features the `known` names, and the others their first columns after a rank that counts on from
    /// `last_rank`. All are apart from every name in the schema.
    pub fn name_features(&mut self, schema: &Schema, target: &str, known: Vec<Option<String>>, mut last_rank: usize) {
        let mut taken: HashSet<String> = schema.columns.iter().map(|column| column.name.to_lowercase()).collect();
        taken.insert(target.to_lowercase());
        for (feature, known) in self.features.iter_mut().zip(known.into_iter().chain(std::iter::repeat(None))) {
            let columns = feature.formula.columns(schema);
            last_rank += usize::from(known.is_none());
            let name = known.unwrap_or_else(|| plain_name(&format!("f{last_rank}"), &columns[..columns.len().min(3)]));
            feature.name = unique(name, &mut taken);
        }
    }

    /// Plain, distinct names for the columns of the learner's matrix.
    pub fn input_names(&self, schema: &Schema) -> Vec<String> {
        let mut taken: HashSet<String> = self.features.iter().map(|feature| feature.name.to_lowercase()).collect();
        let name = |input: &Input| match &input.source {
            Source::Feature(feature) => self.features[*feature].name.clone(),
            Source::Score(output) => unique(format!("score{output}"), &mut taken),
            Source::Raw(formula) => {
                let text = formula.text(schema);
                unique(plain_name("raw", &text.split("==").collect::<Vec<_>>()), &mut taken)
            }
        };
        self.inputs.iter().map(name).collect()
    }

    /// The same with only the `kept` features, on which `linear` is the linear model.
    pub(super) fn keep(&self, kept: &[usize], linear: &Linear) -> Self {
        let renumber = |input: &Input| match &input.source {
            Source::Feature(old) => {
                Some(Input { source: Source::Feature(kept.iter().position(|feature| feature == old)?), ..*input })
            }
            _ => Some(input.clone()),
        };
        let mut features: Vec<Feature> = kept.iter().map(|&feature| self.features[feature].clone()).collect();
        let total: f64 = features.iter().map(|feature| feature.importance).sum();
        features.iter_mut().filter(|_| total > 0.0).for_each(|feature| feature.importance /= total);
        let score = self.score.as_ref().map(|_| linear.clone());
        Self { features, inputs: self.inputs.iter().filter_map(renumber).collect(), score, weighted: self.weighted }
    }
}

/// Puts cross-fitted values into the features of `rows`.
pub(super) fn apply_overrides(features: &mut Matrix, overrides: &[Override], rows: Range<usize>) {
    for replaced in overrides {
        let pairs = features.column_mut(replaced.feature).iter_mut().zip(&replaced.values[rows.clone()]);
        pairs.filter(|(_, new)| !new.is_nan()).for_each(|(value, new)| *value = *new);
    }
}

/// `prefix` and the ASCII words of `parts` joined by underscores, short enough for any database.
fn plain_name(prefix: &str, parts: &[&str]) -> String {
    let shortened = parts.iter().map(|part| {
        let words: Vec<&str> =
            part.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
        words.join("_").chars().take(if parts.len() > 2 { 16 } else { 24 }).collect::<String>()
    });
    let words: Vec<String> =
        shortened.map(|word| word.trim_end_matches('_').to_owned()).filter(|w| !w.is_empty()).collect();
    [vec![prefix.to_owned()], words].concat().join("_")
}

/// Adds underscores until the name is free. Case is ignored, as in SQL.
pub(super) fn unique(mut name: String, taken: &mut HashSet<String>) -> String {
    while !taken.insert(name.to_lowercase()) {
        name.push('_');
    }
    name
}
