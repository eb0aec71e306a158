//! A table as formulas see it: one column of floats for each variable.

use std::ops::{Add, Div, Mul, Neg, Sub};
use std::sync::Arc;

use super::{Bags, Schema};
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

/// One variable's cells in three readings, which share their storage where they agree.
#[derive(Clone, Debug)]
struct Readings<T> {
    raw: Arc<Vec<T>>,
    numbers: Arc<Vec<T>>,
    filled: Arc<Vec<T>>,
}

impl<T: Real> Readings<T> {
    fn empty(nothing: &Arc<Vec<T>>) -> Self {
        Self { raw: Arc::clone(nothing), numbers: Arc::clone(nothing), filled: Arc::clone(nothing) }
    }

    fn new(raw: Arc<Vec<T>>, special_values: &[f64], median: Option<f64>) -> Self {
        let is_special = |cell: T| special_values.iter().any(|&special| T::of(special) == cell);
        let numbers = if special_values.is_empty() { Arc::clone(&raw) } else { replaced(&raw, is_special, f64::NAN) };
        let filled = match median {
            Some(median) => replaced(&numbers, |cell| cell.into().is_nan(), median),
            None => Arc::clone(&numbers),
        };
        Self { raw, numbers, filled }
    }

    fn take<U: Real>(&self, rows: &[u32]) -> Readings<U> {
        let take = |cells: &[T]| converted_rows::<T, U>(cells, rows);
        let raw = take(&self.raw);
        let numbers = if Arc::ptr_eq(&self.raw, &self.numbers) { Arc::clone(&raw) } else { take(&self.numbers) };
        let filled = if Arc::ptr_eq(&self.numbers, &self.filled) { Arc::clone(&numbers) } else { take(&self.filled) };
        Readings { raw, numbers, filled }
    }
}

/// The cells at `rows`, in the precision `U`. A variable that is empty stays so.
fn converted_rows<T: Real, U: Real>(cells: &[T], rows: &[u32]) -> Arc<Vec<U>> {
    if cells.is_empty() {
        return Arc::default();
    }
    claim::<U>(rows.len());
    Arc::new(rows.iter().map(|&row| U::of(cells[row as usize].into())).collect())
}

/// The cells with `value` in the place of the chosen ones. It shares the storage where none is chosen.
fn replaced<T: Real>(cells: &Arc<Vec<T>>, is_chosen: impl Fn(T) -> bool, value: f64) -> Arc<Vec<T>> {
    if !cells.iter().any(|&cell| is_chosen(cell)) {
        return Arc::clone(cells);
    }
    claim::<T>(cells.len());
    Arc::new(cells.iter().map(|&cell| if is_chosen(cell) { T::of(value) } else { cell }).collect())
}

/// Numbers, or for a category its codes, with NaN for a missing cell. Cloning shares the storage.
#[derive(Clone, Debug)]
pub struct Data<T = f64> {
    variables: Vec<Readings<T>>,
    /// The variables that are the tokens of a text.
    bags: Vec<(u32, Arc<Bags>)>,
    rows: usize,
}

impl<T: Real> Data<T> {
    /// Wraps one column for each of the schema's variables; one that no formula will read may be empty.
    pub fn new(raw: Vec<Arc<Vec<T>>>, rows: usize, schema: &Schema) -> Self {
        let read = |(raw, id)| Readings::new(raw, schema.special_values(id), schema.variable(id).median());
        Self { variables: raw.into_iter().zip(schema.ids()).map(read).collect(), bags: Vec::new(), rows }
    }

    /// With the tokens of these variables.
    pub fn with_bags(self, bags: Vec<(u32, Arc<Bags>)>) -> Self {
        Self { bags, ..self }
    }

    /// The tokens of all variables that have some, as [`Data::with_bags`] takes them.
    pub fn to_bags(&self) -> Vec<(u32, Arc<Bags>)> {
        self.bags.clone()
    }

    /// The same rows and tokens with other columns.
    pub fn with_columns(&self, raw: Vec<Arc<Vec<T>>>, schema: &Schema) -> Self {
        Self::new(raw, self.rows, schema).with_bags(self.to_bags())
    }

    /// The tokens of a variable. No row has any where they were not read.
    pub fn bags(&self, variable: u32) -> Arc<Bags> {
        self.bags.iter().find(|(id, _)| *id == variable).map_or_else(Arc::default, |(_, bags)| Arc::clone(bags))
    }

    /// Rows with these `cells` of one variable, for formulas that read no other.
    pub fn of_one_variable(variable: u32, cells: Vec<T>, schema: &Schema) -> Self {
        let rows = cells.len();
        let mut columns = vec![Arc::default(); schema.variables.len()];
        columns[variable as usize] = Arc::new(cells);
        Self::new(columns, rows, schema)
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// A variable as it was given: with its special values, and with NaN where it is missing.
    pub fn raw(&self, variable: u32) -> &[T] {
        &self.variables[variable as usize].raw
    }

    /// A variable with NaN where it is missing or special.
    pub fn numbers(&self, variable: u32) -> &[T] {
        &self.variables[variable as usize].numbers
    }

    /// A variable with its training median where a number is missing or special.
    pub fn filled(&self, variable: u32) -> &[T] {
        &self.variables[variable as usize].filled
    }

    /// Whether [`Data::filled`] may differ from [`Data::numbers`].
    pub fn has_gaps(&self, variable: u32) -> bool {
        let readings = &self.variables[variable as usize];
        !Arc::ptr_eq(&readings.numbers, &readings.filled)
    }

    /// Whether some row may hold a special value.
    pub fn has_special_values(&self, variable: u32) -> bool {
        let readings = &self.variables[variable as usize];
        !Arc::ptr_eq(&readings.raw, &readings.numbers)
    }

    /// Whether a row holds one.
    #[inline]
    pub fn is_special(&self, variable: u32, row: usize) -> bool {
        self.numbers(variable)[row].into().is_nan() && !self.raw(variable)[row].into().is_nan()
    }

    /// The given rows, in the given order and in either precision.
    pub fn take<U: Real>(&self, rows: &[u32]) -> Data<U> {
        let variables = self.variables.iter().map(|readings| readings.take(rows)).collect();
        let bags = self.bags.iter().map(|(id, bags)| (*id, Arc::new(bags.take(rows)))).collect();
        Data { variables, bags, rows: rows.len() }
    }

    /// As [`Data::take`], but it shares the storage where `rows` are all rows in order.
    pub fn part(&self, rows: &[u32]) -> Self {
        let are_all_rows = rows.iter().copied().eq(0..self.rows as u32);
        if are_all_rows { self.clone() } else { self.take(rows) }
    }

    /// The `kept` variables alone. The others are empty.
    pub fn only(&self, kept: &[bool]) -> Self {
        let nothing = Arc::default();
        let mut variables = Vec::with_capacity(self.variables.len());
        for (readings, &is_kept) in self.variables.iter().zip(kept) {
            variables.push(if is_kept { readings.clone() } else { Readings::empty(&nothing) });
        }
        let bags = self.bags.iter().filter(|(id, _)| kept[*id as usize]).cloned().collect();
        Self { variables, bags, rows: self.rows }
    }

    /// Gives a variable one value on every row. A text then has no tokens.
    pub fn set_everywhere(&mut self, variable: u32, value: T, schema: &Schema) {
        let cells = Arc::new(vec![value; self.rows]);
        let median = schema.variable(variable).median();
        self.variables[variable as usize] = Readings::new(cells, schema.special_values(variable), median);
        self.bags.retain(|(id, _)| *id != variable);
    }

    /// The same with [`Data::filled`] of some variables kept between limits.
    pub fn within(mut self, limits: &[(u32, (f64, f64))]) -> Self {
        for &(variable, (low, high)) in limits {
            let column = &mut self.variables[variable as usize].filled;
            claim::<T>(column.len());
            *column = Arc::new(column.iter().map(|&value| T::of(value.into().clamp(low, high))).collect());
        }
        self
    }

    /// The columns as [`Data::new`] takes them.
    pub fn to_columns(&self) -> Vec<Arc<Vec<T>>> {
        self.variables.iter().map(|readings| Arc::clone(&readings.raw)).collect()
    }
}
