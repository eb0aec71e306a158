//! Bounded summaries of the training rows and the held-out predictions, for the report.

mod held_out;
mod profile;
#[cfg(test)]
mod tests;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use self::held_out::{Confusion, Density};
use self::profile::Bins;
pub use self::profile::Profile;
use super::{Model, Observed};
use crate::eval::Tape;
use crate::objective::Link;
use crate::random::{sample, stream};
use crate::table::{Data, Matrix, Target, all_rows, gather, stats};

/// Rows enough to draw a feature by.
const PROFILE_ROWS: usize = 10_000;

/// What the report draws. Its size does not grow with the rows, and it holds none of them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Plots {
    /// Whether rows had unequal weights, so that every count and mean here is weighted.
    pub weighted: bool,
    /// The target along each feature, on the training rows. With exposures it is a rate.
    pub features: Vec<Profile>,
    /// What happened along what was predicted, on held-out rows. For two classes it follows the probability of the
    /// one that it names; for more, it has the share of rows that are right along the greatest probability.
    pub calibration: Option<Profile>,
    /// The held-out predictions of a number.
    pub density: Option<Density>,
    /// The held-out predictions of a class.
    pub confusion: Option<Confusion>,
}

impl Plots {
    /// Summarises a fit. `held_out` pairs rows with their out-of-fold predictions, fold by fold; it may be empty.
    pub fn new(model: &Model, data: &Data, observed: &Observed, held_out: &[(&[u32], &Matrix)]) -> Self {
        let (target, weights) =
            (&observed.fitted_target(), observed.adjustments.fitted_weights(observed.weights.as_deref()));
        let weights = weights.as_deref();
        let features = if data.rows() > PROFILE_ROWS {
            let rows = sample(&all_rows(data.rows()), PROFILE_ROWS, &mut stream(model.options.seed, &[]));
            let weights = weights.map(|weights| gather(weights, &rows));
            feature_profiles(
                model,
                &data.only(&model.representation.needed(&model.schema, true)).take(&rows),
                &target.take(&rows),
                weights.as_deref(),
            )
        } else {
            feature_profiles(model, data, target, weights)
        };
        let mut plots = Self { weighted: observed.weights.is_some(), features, ..Self::default() };
        if let Ok(decision) = model.decision() {
            plots.add_held_out(&observed.target, observed.weights.as_deref(), held_out, decision);
        }
        // A mean of values near the end of `f64` may overflow, and JSON could not hold it.
        let classes = model.target.classes.len();
        plots.features.iter_mut().filter(|profile| !profile.fits(classes)).for_each(|bad| *bad = Profile::default());
        plots.calibration.take_if(|profile| !profile.fits(classes));
        plots.density.take_if(|density| !density.fits());
        plots
    }

    /// What still holds for a model that keeps only `features`: nothing that came from the larger one's predictions.
    pub(super) fn of_smaller(&self, features: &[usize]) -> Self {
        let kept = features.iter().filter_map(|&feature| self.features.get(feature));
        let features = kept.map(|profile| Profile { net: Vec::new(), ..profile.clone() }).collect();
        Self { weighted: self.weighted, features, ..Self::default() }
    }

    /// Whether the target lies along each feature just as in `other`, which other rows would not bring about.
    pub(super) fn shows_the_rows_of(&self, other: &Self) -> bool {
        let all: Vec<usize> = (0..self.features.len().max(other.features.len())).collect();
        !all.is_empty() && self.of_smaller(&all) == other.of_smaller(&all)
    }

    /// Whether the summaries suit the model, so that drawing them cannot go wrong.
    pub(super) fn fit(&self, model: &Model) -> bool {
        let classes = model.target.classes.len();
        [0, model.features().len()].contains(&self.features.len())
            && self.features.iter().chain(&self.calibration).all(|profile| profile.fits(classes))
            && self.density.as_ref().is_none_or(|density| classes == 0 && density.fits())
            && self.confusion.as_ref().is_none_or(|confusion| confusion.fits(classes))
    }
}

fn feature_profiles(model: &Model, data: &Data, target: &Target, weights: Option<&[f64]>) -> Vec<Profile> {
    let (representation, rows, mut tape) = (&model.representation, 0..data.rows(), Tape::default());
    let values = representation.feature_values(data, rows.clone(), false, &mut tape).0;
    let additive = model.linear().filter(|linear| linear.link == Link::Identity && linear.terms.len() > 1);
    let fitted = additive.map(|linear| linear.sums(&representation.input_values(&values, data, rows, &mut tape)));
    let fitted = fitted.as_ref().map(|fitted| (fitted.column(0), stats::mean(fitted.column(0), weights)));
    let positive = model.decision().map_or(1, |decision| decision.positive);
    let profile = |feature: usize| {
        let x = values.column(feature);
        let bins = Bins::even(x, weights);
        match target {
            Target::Classes { labels, count } => {
                bins.of_classes(labels, *count, positive, &model.coefs(feature).unwrap_or_default())
            }
            Target::Numbers(actual) => {
                let mut profile = bins.of_numbers(actual);
                if let (Some((fitted, level)), Some(coefs)) = (fitted, model.coefs(feature)) {
                    // The partial residual: the target less how far the other terms stand from their mean.
                    let center = stats::mean(x, weights);
                    let others = |row: usize| fitted[row] - level - coefs[0] * (x[row] - center);
                    profile.net = profile::shortened(bins.means(|row| actual[row] - others(row)));
                }
                profile
            }
        }
    };
    (0..values.width()).into_par_iter().map(profile).collect()
}
