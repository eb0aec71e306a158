//! Which rows go together. Rows of one entity or one period err alike, so evidence is counted in those units.

use std::hash::Hash;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Column, gather, stats};

/// What makes some rows tell less than their number suggests. By default nothing does.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SamplingUnits {
    /// The user's groups, or the entities that the fit found.
    pub entities: Option<Partition>,
    /// Other groups whose rows err alike, such as the days on which the entities were seen. The folds may part them.
    pub other_groups: Vec<Partition>,
    /// The variables that only say which entity a row belongs to.
    pub identifiers: Vec<u32>,
    /// The elapsed time of each date along which the errors drift, the latest date first.
    pub drifting_dates: Vec<u32>,
    /// The variables that change so slowly along those dates that they could pass for the drift.
    pub slow_variables: Vec<u32>,
}

impl SamplingUnits {
    /// The same for the given rows, in the given order.
    pub fn take(&self, rows: &[u32]) -> Self {
        Self {
            entities: self.entities.as_ref().map(|entities| entities.take(rows)),
            other_groups: self.other_groups.iter().map(|groups| groups.take(rows)).collect(),
            identifiers: self.identifiers.clone(),
            drifting_dates: self.drifting_dates.clone(),
            slow_variables: self.slow_variables.clone(),
        }
    }

    /// Independent values from one value for each of these `rows`: those of one entity are added up.
    pub fn pooled(&self, rows: &[u32], values: Vec<f64>) -> Vec<f64> {
        match &self.entities {
            Some(entities) => entities.take(rows).totals(values),
            None => values,
        }
    }
}

/// Rows in groups, which are numbered in the order of their first rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Partition {
    of_rows: Vec<u32>,
    count: usize,
}

impl Partition {
    /// Rows with equal keys form a group.
    pub fn by<K: Hash + Eq>(keys: impl IntoIterator<Item = K>) -> Self {
        let mut groups = FxHashMap::default();
        let group = |key| {
            let next = groups.len() as u32;
            *groups.entry(key).or_insert(next)
        };
        let of_rows = keys.into_iter().map(group).collect();
        Self { of_rows, count: groups.len() }
    }

    /// Rows with equal values form a group, and so do the rows without one.
    pub fn by_values(values: &[f64]) -> Self {
        Self::by(values.iter().map(|&value| Self::key(value)))
    }

    /// Rows in one of so many equal stretches of time form a group. Rows without a day have nothing in common, and are
    /// dealt out in turn.
    pub fn by_stretches(days: &[f64], count: usize) -> Self {
        let (first, last) = stats::range(days);
        let stretch = |(row, day): (usize, &f64)| {
            if day.is_nan() {
                return row % count;
            }
            let share = (day - first) / (last - first);
            ((share * count as f64) as usize).min(count - 1)
        };
        Self::by(days.iter().enumerate().map(stretch))
    }

    /// Bits that are equal for equal values, and for missing ones.
    fn key(value: f64) -> u64 {
        if value.is_nan() { u64::MAX } else { (value + 0.0).to_bits() }
    }

    /// Rows that agree in all the columns form a group. There is none without a column.
    pub fn by_columns(columns: &[Column]) -> Option<Self> {
        let by_column = |column: &Column| {
            let (codes, _) = column.as_categories();
            Self::by(codes.iter())
        };
        columns.iter().map(by_column).reduce(|groups, further| groups.crossed(&further))
    }

    /// Rows stay together only if they do in both.
    pub fn crossed(&self, other: &Self) -> Self {
        Self::by(self.of_rows.iter().zip(&other.of_rows))
    }

    /// The same, but a row for which `stays` is false forms a group by itself.
    pub fn keeping(&self, stays: impl Fn(usize) -> bool) -> Self {
        let key = |(row, &group): (usize, &u32)| if stays(row) { group as usize } else { self.count + row };
        Self::by(self.of_rows.iter().enumerate().map(key))
    }

    /// The groups of the given rows, in the given order.
    pub fn take(&self, rows: &[u32]) -> Self {
        Self::by(gather(&self.of_rows, rows))
    }

    /// Each row's group.
    pub fn of_rows(&self) -> &[u32] {
        &self.of_rows
    }

    /// The number of groups.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The number of rows in each group.
    pub fn sizes(&self) -> Vec<u32> {
        let mut sizes = vec![0; self.count];
        for &group in &self.of_rows {
            sizes[group as usize] += 1;
        }
        sizes
    }

    /// The number of groups that have several rows.
    pub fn repeated(&self) -> usize {
        self.sizes().into_iter().filter(|&size| size > 1).count()
    }

    /// Each group's sum of one value for each row.
    pub fn totals(&self, values: impl IntoIterator<Item = f64>) -> Vec<f64> {
        let mut totals = vec![0.0; self.count];
        for (&group, value) in self.of_rows.iter().zip(values) {
            totals[group as usize] += value;
        }
        totals
    }

    /// For each group, the sum of the products of its values in ordered pairs of different rows: (Σv)² − Σv².
    pub fn pair_products(&self, values: &[f64]) -> Vec<f64> {
        let totals = self.totals(values.iter().copied());
        let squares = self.totals(values.iter().map(|value| value * value));
        totals.iter().zip(squares).map(|(total, squares)| total * total - squares).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pair_products_equal_those_of_every_pair_of_rows() {
        let keys = [7, 3, 7, 7, 5, 3];
        let values = [1.0, 2.0, -3.0, 0.5, 9.0, 4.0];
        let of_key = |key| {
            let pairs = (0..6).flat_map(|a| (0..6).map(move |b| (a, b)));
            pairs.filter(|&(a, b)| a != b && keys[a] == key && keys[b] == key).map(|(a, b)| values[a] * values[b]).sum()
        };
        let expected: Vec<f64> = [7, 3, 5].map(of_key).to_vec();
        assert_eq!(Partition::by(keys).pair_products(&values), expected);
    }
}
