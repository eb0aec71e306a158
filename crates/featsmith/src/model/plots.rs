//! Bounded summaries of the training rows and the held-out predictions, for the report.

mod backtest;
mod footprint;
mod held_out;
mod misfit;
mod profile;
mod spread;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

pub use self::backtest::{Backtest, Course};
pub use self::footprint::Footprint;
use self::held_out::bulk;
pub use self::held_out::{Confusion, Density};
use self::misfit::feature_misfits;
pub use self::misfit::{END_SHARE, Misfit};
pub use self::profile::Profile;
use self::profile::ProfileBins;
pub use self::spread::{Spacing, Spread};
use super::{Feature, Model, Observed};
use crate::control::Watch;
use crate::eval::Tape;
use crate::formula::{Formula, Node, Slots};
use crate::random::{sample, stream};
use crate::table::{Data, Matrix, Target, TargetInfo, all_rows, gather, stats};
use crate::threads::each;

/// Rows enough to draw a feature by.
const PROFILE_ROWS: usize = 30_000;
/// The values of features that a stopped fit still has time to draw, and the fewest rows that it reads.
const QUICK_VALUES: usize = 400_000;
const FEWEST_QUICK_ROWS: usize = 200;

/// What the report draws. Its size does not grow with the rows, and but for a backtest it holds no cell of theirs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Plots {
    /// Whether the user gave rows unequal weights, which every count and mean here but the spreads and footprints then
    /// has.
    pub weighted: bool,
    /// The target along each feature, on the training rows. With exposures it is a rate.
    pub features: Vec<Profile>,
    /// For each of each feature's [`crate::formula::Formula::axes`], how the training rows lie along it, if it is a
    /// number. It may be empty.
    pub spreads: Vec<Vec<Option<Spread>>>,
    /// For each feature, how far its values lie from their mean on average. It may be empty, as may the next two.
    pub sizes: Vec<f64>,
    /// For each feature of a linear learner, what groups of the training rows say beside its effect.
    pub misfits: Vec<Vec<Misfit>>,
    /// For each feature that is a surface, where the training rows lie on it.
    pub footprints: Vec<Option<Footprint>>,
    /// What happened along what was predicted, on held-out rows. For two classes it follows the probability of the
    /// one that it names; for more, it has the share of rows that are right along the greatest probability.
    pub calibration: Option<Profile>,
    /// The held-out predictions of a number.
    pub density: Option<Density>,
    /// The held-out predictions of a class.
    pub confusion: Option<Confusion>,
    /// The held-out forecasts of a number with a time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub backtest: Option<Backtest>,
}

impl Plots {
    /// Summarises a fit. `held_out` pairs rows with their out-of-fold predictions, fold by fold; it may be empty.
    pub fn new(model: &Model, data: &Data, observed: &Observed, held_out: &[(&[u32], &Matrix)], watch: &Watch) -> Self {
        let target = observed.fitted_target();
        let weights = observed.adjustments.fitted_weights(observed.weights.as_deref());
        let rows = rows_to_draw(model, data.rows(), watch);
        let data = data.only(&model.representation.needed(&model.schema, model.linear().is_some())).part(&rows);
        let weights = weights.map(|weights| gather(&weights, &rows));
        let (values, _) = model.representation.feature_values(&data, 0..data.rows(), false, &mut Tape::default());
        let spreads = each(model.features(), |feature| spreads(&feature.formula, model, &data));
        let footprint = |(feature, spreads): (&Feature, &Vec<_>)| match feature.formula.slots() {
            Some((Slots::Spline(spline), _)) if spline.sides.len() == 2 => {
                Some(Footprint::new(&spline, spreads, &data))
            }
            _ => None,
        };
        let mut plots = Self {
            weighted: observed.weights.is_some(),
            features: feature_profiles(model, &values, &target.take(&rows), weights.as_deref()),
            sizes: values.columns().map(|values| mean_deviation(values, weights.as_deref())).collect(),
            misfits: feature_misfits(model, &data, &observed.take(&rows)).unwrap_or_default(),
            footprints: each(model.features().iter().zip(&spreads), footprint),
            spreads,
            ..Self::default()
        };
        if let Ok(decision) = model.decision() {
            plots.add_held_out(&observed.target, observed.weights.as_deref(), held_out, decision);
        }
        plots.drop_invalid(&model.target);
        plots
    }

    /// A mean of values near the end of `f64` may overflow, and JSON could not hold it.
    fn drop_invalid(&mut self, target: &TargetInfo) {
        for profile in &mut self.features {
            if !profile.is_valid(target) {
                *profile = Profile::default();
            }
        }
        self.calibration.take_if(|profile| !profile.is_valid(target));
        self.density.take_if(|density| !density.is_valid());
    }

    /// What still holds for a model that keeps only `features`: nothing that came from the larger one's predictions.
    pub(super) fn of_smaller(&self, features: &[usize]) -> Self {
        fn kept<T: Clone>(all: &[T], features: &[usize]) -> Vec<T> {
            features.iter().filter_map(|&feature| all.get(feature)).cloned().collect()
        }
        Self {
            weighted: self.weighted,
            features: kept(&self.features, features),
            spreads: kept(&self.spreads, features),
            sizes: kept(&self.sizes, features),
            footprints: kept(&self.footprints, features),
            ..Self::default()
        }
    }

    /// Whether the target lies along each feature just as in `other`, which other rows would not bring about.
    pub(super) fn shows_the_rows_of(&self, other: &Self) -> bool {
        !self.features.is_empty() && self.features == other.features
    }

    /// Whether the summaries suit the model, so that drawing them cannot go wrong.
    pub(super) fn is_valid(&self, model: &Model) -> bool {
        let target = &model.target;
        [0, model.features().len()].contains(&self.features.len())
            && self.features.iter().chain(&self.calibration).all(|profile| profile.is_valid(target))
            && self.spreads.iter().flatten().flatten().all(Spread::is_valid)
            && self.backtest.as_ref().is_none_or(Backtest::is_valid)
            && self.misfits.iter().flatten().all(Misfit::is_valid)
            && self.density.as_ref().is_none_or(|density| target.task().is_regression() && density.is_valid())
            && self.confusion.as_ref().is_none_or(|confusion| confusion.is_valid(target.classes.len()))
    }
}

/// All of so many rows, or a sample of them, which is smaller once `watch` has stopped.
fn rows_to_draw(model: &Model, count: usize, watch: &Watch) -> Vec<u32> {
    let quick = (QUICK_VALUES / model.features().len().max(1)).clamp(FEWEST_QUICK_ROWS, PROFILE_ROWS);
    let most = if watch.stopped() { quick } else { PROFILE_ROWS };
    let rows = all_rows(count);
    if count > most { sample(&rows, most, &mut stream(model.options.seed, &[])) } else { rows }
}

fn feature_profiles(model: &Model, values: &Matrix, target: &Target, weights: Option<&[f64]>) -> Vec<Profile> {
    let positive = model.positive();
    let profile = |feature: usize| {
        let bins = ProfileBins::even(values.column(feature), weights);
        match target {
            Target::Classes { labels, count } => {
                bins.of_classes(labels, *count, positive, &model.coefs(feature).unwrap_or_default())
            }
            Target::Numbers(actual) => bins.of_numbers(actual),
        }
    };
    each(0..values.width(), profile)
}

/// It is 0 where it would overflow.
fn mean_deviation(values: &[f64], weights: Option<&[f64]>) -> f64 {
    let mean = stats::mean(values, weights);
    let deviations: Vec<f64> = values.iter().map(|value| (value - mean).abs()).collect();
    let size = stats::mean(&deviations, weights);
    if size.is_finite() { stats::round_digits(size, 3) } else { 0.0 }
}

fn spreads(formula: &Formula, model: &Model, data: &Data) -> Vec<Option<Spread>> {
    let schema = &model.schema;
    let is_map = formula.splines().any(|spline| model.latitude_side(spline).is_some());
    let spread = |axis: Formula| {
        if axis.numbers().any(|id| schema.variable(id).levels().is_some()) {
            return None;
        }
        // The sample may lack a column's ends. A map would shrink to a speck beside one wrong place.
        let column_range = match *axis.nodes() {
            [Node::Var(id)] => schema.variable(id).range(),
            _ => None,
        };
        let values = Tape::default().quantity(&axis, data, 0..data.rows());
        let range = if is_map { Some(bulk(&values)) } else { column_range };
        Spread::new(&values, range, is_map)
    };
    formula.axes(schema).into_iter().map(spread).collect()
}
