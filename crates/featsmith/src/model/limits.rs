//! The bounds that clipping puts on a linear predictor.

use serde::{Deserialize, Serialize};

use crate::objective::Link;
use crate::table::{Matrix, stats};

/// Clipping lets a value pass its training range by this share of that range on each side.
pub const CLIP_MARGIN: f64 = 0.25;
/// A fit that passes an end of the target by less than this share of its range may only have been rounded.
const LEAST_OVERSHOOT: f64 = 0.001;

/// The bounds of a linear learner's one linear predictor, before any offset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    /// Its range on the training rows, with a margin.
    #[serde(rename = "predictor_limits", default, skip_serializing_if = "Option::is_none")]
    pub of_predictor: Option<(f64, f64)>,
    /// The narrower bounds that take their place where the target has a floor or a ceiling.
    #[serde(rename = "target_limits", default, skip_serializing_if = "Option::is_none")]
    pub of_target: Option<(f64, f64)>,
}

impl Limits {
    /// The bounds that hold. There are none without `clip`.
    pub fn in_force(self, clip: bool) -> Option<(f64, f64)> {
        if clip { self.of_target.or(self.of_predictor) } else { None }
    }
}

/// The bounds of a linear predictor that took these values on the training rows: their range with its margin. Under a
/// log link the upper margin is at most a doubling, since a share of a logarithm could be vast.
pub fn predictor_limits(link: Link, predictors: &Matrix) -> Option<(f64, f64)> {
    let (low, high) = stats::range(predictors.values());
    let margin = CLIP_MARGIN * high - CLIP_MARGIN * low;
    let upper = if link == Link::Log { margin.min(std::f64::consts::LN_2) } else { margin };
    let has_limits = predictors.width() == 1 && margin > 0.0 && margin.is_finite();
    has_limits.then(|| (short_limit(low, -margin), short_limit(high, upper)))
}

/// Narrower bounds than [`predictor_limits`], where a numeric `target` has a floor or a ceiling, as a percentage does.
/// That is an end of its range which several rows share, and which the fitted trend passes though no row does.
pub fn target_limits(link: Link, predictors: &Matrix, target: &[f64]) -> Option<(f64, f64)> {
    let (low, high) = predictor_limits(link, predictors)?;
    let (least, most) = stats::range(target);
    let tolerance = LEAST_OVERSHOOT * most - LEAST_OVERSHOOT * least;
    let (least_predictor, most_predictor) = stats::range(predictors.values());
    let fitted_ends = link.means(Matrix::from_columns(2, [vec![least_predictor, most_predictor]]));
    let limit = |end: f64, overshoot: f64| {
        let is_shared = target.iter().filter(|&&value| value == end).nth(1).is_some();
        (is_shared && overshoot > tolerance).then(|| link.predictor(end))
    };
    let floor = limit(least, least - fitted_ends.values()[0]);
    let ceiling = limit(most, fitted_ends.values()[1] - most);
    if floor.is_none() && ceiling.is_none() {
        return None;
    }
    let low = floor.unwrap_or(low);
    let high = ceiling.unwrap_or(high);
    (low < high).then_some((low, high))
}

/// `end + margin`, rounded within a twentieth of the margin so that it prints short.
pub(super) fn short_limit(end: f64, margin: f64) -> f64 {
    let limit = (end + margin).clamp(f64::MIN / 2.0, f64::MAX / 2.0);
    let room = margin.abs() / 10.0;
    stats::short_between(limit - room, limit + room)
}
