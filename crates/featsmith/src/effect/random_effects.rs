//! What follows if the rows of each group share a random effect.

use super::remainder::Remainder;
use crate::table::Partition;
use crate::vector::dot;

/// The least share of the dispersion that is each row's own. The estimate may leave none, or less.
const LEAST_OWN_SHARE: f64 = 0.05;

/// The random effects in what a model leaves. Two gradients of one group have the covariance σ² nᵢ nⱼ, for curvatures n.
pub(super) struct RandomEffects<'a> {
    groups: &'a Partition,
    remainder: Remainder<'a>,
    dispersion: f64,
    /// σ², over the dispersion.
    variance: f64,
}

impl<'a> RandomEffects<'a> {
    /// Each group counts by its rows and not by its pairs, or the largest would decide alone.
    pub fn new(groups: &'a Partition, remainder: Remainder<'a>) -> Self {
        let Remainder { negative_gradients, curvatures } = remainder;
        let shares: Vec<f64> = groups.sizes().into_iter().map(|size| f64::from(size).recip()).collect();
        let in_pairs = |values: &[f64]| dot(&groups.pair_products(values), &shares);
        let dispersion = dot(negative_gradients, negative_gradients) / curvatures.iter().sum::<f64>();
        let variance = in_pairs(negative_gradients) / in_pairs(curvatures) / dispersion;
        Self { groups, remainder, dispersion, variance: if variance.is_finite() { variance.max(0.0) } else { 0.0 } }
    }

    /// Moulton's factor: the variance of Σ change · gradient, over that on independent rows. It is at least 1.
    pub fn moulton_factor(&self, change: &[f64]) -> f64 {
        let weighted = self.weighted(change);
        let in_pairs: f64 = self.groups.pair_products(&weighted).iter().sum();
        (1.0 + self.variance * in_pairs / dot(&weighted, change)).max(1.0)
    }

    /// The χ² of a centred change on independent rows, over its χ² by generalised least squares, which leans on what
    /// the change does within the groups. It is infinite unless that χ² is above what so many `coefs` fit by luck.
    pub fn gls_factor(&self, change: &[f64], coefs: usize) -> f64 {
        let Remainder { negative_gradients, curvatures } = self.remainder;
        let weighted = self.weighted(change);
        let score = dot(change, negative_gradients);
        let information = dot(change, &weighted);
        let by_rows = score * score / (information * self.dispersion);

        let mean_curvature = dot(curvatures, curvatures) / curvatures.iter().sum::<f64>();
        let own_share = (1.0 - self.variance * mean_curvature).max(LEAST_OWN_SHARE);
        let [changes, gradients, constants] =
            [&weighted[..], negative_gradients, curvatures].map(|values| self.groups.totals(values.iter().copied()));
        // What the random effects take of the product of two vectors, given the groups' totals of each.
        let taken = |first: &[f64], second: &[f64]| -> f64 {
            let groups = first.iter().zip(second).zip(&constants);
            groups.map(|((a, b), curvature)| a * b * self.variance / (own_share + self.variance * curvature)).sum()
        };
        // The groups count differently now, so the intercept takes a part too.
        let with_constant = |totals: &[f64]| totals.iter().sum::<f64>() - taken(totals, &constants);
        let mean_change = with_constant(&changes) / with_constant(&constants);
        let score = score - taken(&changes, &gradients) - mean_change * with_constant(&gradients);
        let information = information - taken(&changes, &changes) - mean_change * with_constant(&changes);
        let beyond_luck = score * score / (information * own_share * self.dispersion) - coefs as f64;
        if score > 0.0 && beyond_luck > 0.0 { by_rows / beyond_luck } else { f64::INFINITY }
    }

    /// The negative gradients with so much of each group's mean taken out that the rest is about as noisy as
    /// independent rows.
    pub fn decorrelated(&self) -> Vec<f64> {
        let Remainder { negative_gradients, curvatures } = self.remainder;
        let shift = |(negative_gradient, curvature): (f64, f64)| {
            let kept = (1.0 + self.variance * curvature).sqrt().recip();
            (1.0 - kept) * negative_gradient / curvature
        };
        let group_negative_gradients = self.groups.totals(negative_gradients.iter().copied());
        let group_curvatures = self.groups.totals(curvatures.iter().copied());
        let shifts: Vec<f64> = group_negative_gradients.into_iter().zip(group_curvatures).map(shift).collect();
        let change: Vec<f64> = self.groups.of_rows().iter().map(|&group| shifts[group as usize]).collect();
        self.remainder.negative_gradients_after(&change)
    }

    fn weighted(&self, change: &[f64]) -> Vec<f64> {
        change.iter().zip(self.remainder.curvatures).map(|(change, curvature)| change * curvature).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::linear::Cholesky;

    const CURVATURES: [f64; 9] = [1.0; 9];
    const NEGATIVE_GRADIENTS: [f64; 9] = [2.0, 0.5, 1.5, 2.5, -2.0, -0.5, -1.5, -0.5, -2.0];
    const REMAINDER: Remainder = Remainder { negative_gradients: &NEGATIVE_GRADIENTS, curvatures: &CURVATURES };

    #[test]
    fn the_gls_factor_equals_that_of_the_whole_covariance_matrix() {
        let keys = [0, 0, 0, 0, 1, 1, 1, 2, 2];
        let groups = Partition::by(keys);
        let effects = RandomEffects::new(&groups, REMAINDER);
        let change = REMAINDER.centred(vec![3.0, 1.0, 2.0, 4.0, -1.0, 1.0, 0.0, 2.0, 0.0]);
        let correlation =
            |i: usize, j: usize| if i == j { 1.0 } else { effects.variance * f64::from(keys[i] == keys[j]) };
        let factor = Cholesky::new(keys.len(), 1e-12, correlation);
        let product = |first: &[f64], second: &[f64]| dot(first, &factor.solve(second));
        let mean = product(&change, &CURVATURES) / product(&CURVATURES, &CURVATURES);
        let centred: Vec<f64> = change.iter().map(|change| change - mean).collect();
        let by_gls = product(&centred, &NEGATIVE_GRADIENTS).powi(2) / product(&centred, &centred);
        let by_rows = dot(&change, &NEGATIVE_GRADIENTS).powi(2) / dot(&change, &change);
        assert!((effects.gls_factor(&change, 1) - by_rows / (by_gls - effects.dispersion)).abs() < 1e-9);
        assert_eq!(effects.gls_factor(&change, 100), f64::INFINITY);
    }

    #[test]
    fn a_change_between_equal_groups_has_moultons_factor_by_gls_too() {
        let groups = Partition::by((0..9).map(|row| row / 3));
        let effects = RandomEffects::new(&groups, REMAINDER);
        let change = [1.0, 1.0, 1.0, 0.5, 0.5, 0.5, -1.5, -1.5, -1.5];
        assert!(effects.moulton_factor(&change) > 1.0);
        assert!((effects.gls_factor(&change, 0) - effects.moulton_factor(&change)).abs() < 1e-9);
    }
}
