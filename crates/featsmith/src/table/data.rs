//! A table as formulas see it: one column of floats for each variable.

use std::ops::{Add, Div, Mul, Neg, Sub};
use std::sync::Arc;

use super::Schema;
use crate::memory::claim;

/// The code of a level that training never saw.
pub const UNSEEN: f64 = -1.0;

/// `f32`, in which candidates are searched, or `f64`, in which answers are given.
pub trait Real:
    Copy
    + Send
    + Sync
    + PartialOrd
    + Into<f64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    /// The nearest value of this type.
    fn of(value: f64) -> Self;
}

impl Real for f32 {
    #[inline(always)]
    fn of(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    #[inline(always)]
    fn of(value: f64) -> Self {
        value
    }
}

/// Numbers, or for a category its codes, with NaN for a missing cell. Cloning shares the storage.
#[derive(Clone, Debug)]
pub struct Data<T = f64> {
    raw: Vec<Arc<Vec<T>>>,
    /// Shares `raw`'s storage where nothing is missing.
    filled: Vec<Arc<Vec<T>>>,
    rows: usize,
}

impl<T: Real> Data<T> {
    /// Wraps one column for each of the schema's variables; one that no formula will read may be empty.
    pub fn new(raw: Vec<Arc<Vec<T>>>, rows: usize, schema: &Schema) -> Self {
        let is_nan = |value: T| value.into().is_nan();
        let fill = |(column, variable): (&Arc<Vec<T>>, &super::Variable)| match variable.median() {
            Some(median) if column.iter().any(|&value| is_nan(value)) => {
                claim::<T>(column.len());
                Arc::new(column.iter().map(|&value| if is_nan(value) { T::of(median) } else { value }).collect())
            }
            _ => Arc::clone(column),
        };
        Self { filled: raw.iter().zip(&schema.variables).map(fill).collect(), raw, rows }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// A variable with NaN where it is missing.
    pub fn raw(&self, variable: u32) -> &[T] {
        &self.raw[variable as usize]
    }

    /// A variable with its training median where a number is missing.
    pub fn filled(&self, variable: u32) -> &[T] {
        &self.filled[variable as usize]
    }

    /// Whether [`Data::filled`] may differ from [`Data::raw`].
    pub fn has_gaps(&self, variable: u32) -> bool {
        !Arc::ptr_eq(&self.raw[variable as usize], &self.filled[variable as usize])
    }

    /// The given rows, in the given order and in either precision.
    pub fn take<U: Real>(&self, rows: &[u32]) -> Data<U> {
        let take = |column: &[T]| match column {
            [] => Arc::default(),
            _ => {
                claim::<U>(rows.len());
                Arc::new(rows.iter().map(|&row| U::of(column[row as usize].into())).collect::<Vec<U>>())
            }
        };
        let raw: Vec<_> = self.raw.iter().map(|column| take(column)).collect();
        let filled =
            (0..raw.len())
                .map(|i| {
                    if Arc::ptr_eq(&self.raw[i], &self.filled[i]) { Arc::clone(&raw[i]) } else { take(&self.filled[i]) }
                })
                .collect();
        Data { raw, filled, rows: rows.len() }
    }

    /// As [`Data::take`], but it shares the storage where `rows` are all rows in order.
    pub fn part(&self, rows: &[u32]) -> Self {
        if rows.iter().copied().eq(0..self.rows as u32) { self.clone() } else { self.take(rows) }
    }

    /// The `kept` variables alone. The others are empty.
    pub fn only(&self, kept: &[bool]) -> Self {
        let nothing = Arc::default();
        let keep = |columns: &[Arc<Vec<T>>]| {
            columns.iter().zip(kept).map(|(column, &kept)| Arc::clone(if kept { column } else { &nothing })).collect()
        };
        Self { raw: keep(&self.raw), filled: keep(&self.filled), rows: self.rows }
    }

    /// The same with [`Data::filled`] of some variables kept between limits.
    pub fn within(mut self, limits: &[(u32, (f64, f64))]) -> Self {
        for &(variable, (low, high)) in limits {
            let column = &mut self.filled[variable as usize];
            claim::<T>(column.len());
            *column = Arc::new(column.iter().map(|&value| T::of(value.into().clamp(low, high))).collect());
        }
        self
    }

    /// The columns as [`Data::new`] takes them.
    pub fn to_columns(&self) -> Vec<Arc<Vec<T>>> {
        self.raw.clone()
    }
}
