//! The bounds that clipping puts on a linear predictor.

use crate::objective::Link;
use crate::table::{Matrix, stats};

/// Clipping lets a value pass its training range by this share of that range on each side.
pub const CLIP_MARGIN: f64 = 0.25;
/// A fit that passes an end of the target by less than this share of its range may only have been rounded.
const LEAST_OVERSHOOT: f64 = 0.001;

/// The bounds of a linear predictor that took these values on the training rows: their range with its margin. Under a
/// log link the upper margin is at most a doubling, since a share of a logarithm could be vast.
pub fn predictor_limits(link: Link, sums: &Matrix) -> Option<(f64, f64)> {
    let (low, high) = stats::range(sums.values());
    let margin = CLIP_MARGIN * high - CLIP_MARGIN * low;
    let upper = if link == Link::Log { margin.min(std::f64::consts::LN_2) } else { margin };
    (sums.width() == 1 && margin > 0.0 && margin.is_finite())
        .then(|| (short_limit(low, -margin), short_limit(high, upper)))
}

/// Narrower bounds than [`predictor_limits`], where a numeric `target` has a floor or a ceiling, as a percentage does.
/// That is an end of its range which several rows share, and which the fitted trend passes though no row does.
pub fn target_limits(link: Link, sums: &Matrix, target: &[f64]) -> Option<(f64, f64)> {
    let ((low, high), (least, most)) = (predictor_limits(link, sums)?, stats::range(target));
    let (ends, slack) = (stats::range(sums.values()), LEAST_OVERSHOOT * most - LEAST_OVERSHOOT * least);
    let fitted = link.means(Matrix::from_columns(2, [vec![ends.0, ends.1]]));
    let limit = |end: f64, overshoot: f64| {
        let is_shared = target.iter().filter(|&&value| value == end).nth(1).is_some();
        (is_shared && overshoot > slack).then(|| link.predictor(end))
    };
    let (floor, ceiling) = (limit(least, least - fitted.values()[0]), limit(most, fitted.values()[1] - most));
    floor.or(ceiling).map(|_| (floor.unwrap_or(low), ceiling.unwrap_or(high))).filter(|(low, high)| low < high)
}

/// `end + margin`, rounded within a twentieth of the margin so that it prints short.
pub(super) fn short_limit(end: f64, margin: f64) -> f64 {
    let (limit, slack) = ((end + margin).clamp(f64::MIN / 2.0, f64::MAX / 2.0), margin.abs() / 10.0);
    stats::short_between(limit - slack, limit + slack)
}
