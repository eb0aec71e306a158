//! The one estimator of shrunk effects.
//!
//! Near the present fit, the loss is a parabola in each cell's value, with a negative gradient s and a curvature n.
//! Under a prior of precision λ the cell lies s/(n + λ) from where the gradient was taken, and it pays ½ ln(1 + n/λ)
//! nats for that.

use serde::{Deserialize, Serialize};

use crate::formula::{Axis, Cell, Lookup};
use crate::sorting::SortByNumber;

/// The most keys of a table whose cells are summed.
pub const MOST_KEYS: u64 = 1 << 17;

/// What the rows of one key add up to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CellSum {
    /// As [`Cell::key`].
    pub key: u64,
    /// s, the negative gradient.
    pub negative_gradient: f64,
    /// n.
    pub curvature: f64,
    /// The number of rows.
    pub rows: u64,
}

/// The prior that a table's cells share.
#[derive(Clone, Copy, Debug)]
pub struct Prior {
    /// Where the cells shrink to, and where their gradients were taken.
    pub mean: f64,
    /// λ.
    pub precision: f64,
}

/// The sums of each key that has rows, in ascending order of key. Those of disjoint rows merge.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CellSums(pub Vec<CellSum>);

impl CellSums {
    /// Adds up each row's key, negative gradient and curvature, and the rows that it stands for. It gives `None` where
    /// `axes` have too many keys.
    pub fn new(axes: &[Axis], rows: impl Iterator<Item = (Option<u64>, (f64, f64), u64)>) -> Option<Self> {
        let count = Lookup::key_count(axes).filter(|&count| count <= MOST_KEYS)?;
        // For each key, one more than its place among the cells.
        let mut places = vec![0u32; count as usize];
        let mut cells = Vec::new();
        for (key, (negative_gradient, curvature), rows) in rows {
            let Some(key) = key else { continue };
            let place = &mut places[key as usize];
            if *place == 0 {
                cells.push(CellSum { key, ..CellSum::default() });
                *place = cells.len() as u32;
            }
            cells[*place as usize - 1].add(CellSum { key, negative_gradient, curvature, rows });
        }
        cells.sort_unstable_by_key(|cell| cell.key);
        Some(Self(cells))
    }

    /// Adds further rows.
    pub fn merge(&mut self, other: Self) {
        self.0.extend(other.0);
        self.0.sort_ascending(|cell| cell.key);
        self.0.dedup_by(|later, kept| {
            let is_same_key = later.key == kept.key;
            if is_same_key {
                kept.add(*later);
            }
            is_same_key
        });
    }

    /// The sum of all cells.
    pub fn total(&self) -> CellSum {
        let mut total = CellSum::default();
        for cell in &self.0 {
            total.add(*cell);
        }
        total
    }

    /// The precision of a prior that counts for so many typical rows, as [`Lookup::shrinkage`] does.
    pub fn precision(&self, shrinkage: f64) -> f64 {
        let total = self.total();
        shrinkage * (total.curvature / total.rows as f64)
    }

    /// The sums as they would be had each key's value been higher by `by`.
    pub fn moved(mut self, by: impl Fn(u64) -> f64) -> Self {
        for cell in &mut self.0 {
            cell.negative_gradient -= by(cell.key) * cell.curvature;
        }
        self
    }

    /// Sums that were taken at a table's values, as they would be at its prior's mean.
    pub fn at_prior_of(self, table: &Lookup) -> Self {
        self.moved(|key| table.prior - table.get(Some(key)))
    }

    /// The same cells with other negative gradients.
    pub(super) fn with_negative_gradients(&self, negative_gradients: &[f64]) -> Self {
        let cells = self.0.iter().zip(negative_gradients);
        Self(cells.map(|(cell, &negative_gradient)| CellSum { negative_gradient, ..*cell }).collect())
    }

    /// How far each cell lies from where its gradient was taken.
    pub fn effects(&self, precision: f64) -> impl Iterator<Item = f64> {
        let effects = self.0.iter().map(move |cell| cell.negative_gradient / (cell.curvature + precision));
        effects.map(|effect| if effect.is_finite() { effect } else { 0.0 })
    }

    /// The nats that the cells pay: ½ Σ ln(1 + n/λ).
    pub fn half_log_determinant(&self, precision: f64) -> f64 {
        0.5 * self.0.iter().map(|cell| (cell.curvature / precision).ln_1p()).sum::<f64>()
    }

    /// The effective number of cells, to which a cell that is shrunk halfway adds a half.
    pub fn degrees_of_freedom(&self, precision: f64) -> f64 {
        self.0.iter().map(|cell| cell.curvature / (cell.curvature + precision)).sum()
    }

    /// The shrunk cells.
    pub fn estimate(&self, prior: Prior) -> Vec<Cell> {
        let estimate = |(cell, effect): (&CellSum, f64)| Cell {
            key: cell.key,
            value: prior.mean + effect,
            rows: u32::try_from(cell.rows).unwrap_or(u32::MAX),
        };
        self.0.iter().zip(self.effects(prior.precision)).map(estimate).collect()
    }

    /// The prior under which [`CellSums::estimate`] would come nearest to a table as it stands.
    pub fn implied_prior(&self, table: &Lookup) -> Prior {
        let mut excess = 0.0;
        let mut squares = 0.0;
        for cell in &self.0 {
            let effect = table.get(Some(cell.key)) - table.prior;
            excess += effect * (cell.negative_gradient - cell.curvature * effect);
            squares += effect * effect;
        }
        Prior { mean: table.prior, precision: (excess / squares).max(f64::MIN_POSITIVE) }
    }
}

impl CellSum {
    fn add(&mut self, other: Self) {
        self.negative_gradient += other.negative_gradient;
        self.curvature += other.curvature;
        self.rows += other.rows;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formula::{Bins, LookupKind};

    const AXES: [Axis; 1] = [Axis { variable: 0, bins: Bins::Levels(3), special_values: Vec::new(), is_exact: false }];

    /// Under squared loss, a row's negative gradient is its residual.
    fn sums(rows: &[(u64, f64)], value: impl Fn(u64) -> f64) -> CellSums {
        CellSums::new(&AXES, rows.iter().map(|&(key, y)| (Some(key), (y - value(key), 1.0), 1))).unwrap()
    }

    #[test]
    fn cells_are_the_means_that_two_further_rows_at_the_prior_would_give() {
        let rows = [(2, 7.0), (0, 4.0), (2, 5.0), (0, 0.0), (2, 3.0), (1, -5.0)];
        let mut merged = sums(&rows[..2], |_| 1.0);
        merged.merge(sums(&rows[2..], |_| 1.0));
        assert_eq!(merged, sums(&rows, |_| 1.0));
        let cells = merged.estimate(Prior { mean: 1.0, precision: merged.precision(2.0) });
        assert_eq!(
            cells.iter().map(|cell| (cell.value, cell.rows)).collect::<Vec<_>>(),
            [(1.5, 2), (-1.0, 1), (3.4, 3)]
        );

        let table = Lookup { kind: LookupKind::Effect, axes: AXES.into(), cells, prior: 1.0, shrinkage: 2.0 };
        let again = sums(&rows, |key| table.get(Some(key))).at_prior_of(&table);
        assert!((again.implied_prior(&table).precision - 2.0).abs() < 1e-12);
    }

    #[test]
    fn evidence_is_the_log_ratio_of_the_two_normal_densities() {
        // One row at 3: its variance is φ = 2 without the table, and φ + φ/λ = 6 with it.
        let density = |variance: f64| -0.5 * (9.0 / variance + variance.ln());
        let cell = sums(&[(0, 3.0)], |_| 0.0);
        let evidence = 0.5 * 3.0 * cell.effects(0.5).sum::<f64>() / 2.0 - cell.half_log_determinant(0.5);
        assert!((evidence - (density(6.0) - density(2.0))).abs() < 1e-12);
    }
}
