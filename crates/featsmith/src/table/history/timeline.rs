//! Rows in the order of their series and time, and statistics over windows of them.

use std::collections::HashMap;
use std::ops::Range;

use rayon::prelude::*;

use super::{Past, Statistic};
use crate::Result;
use crate::memory::claim;
use crate::table::{MISSING, Table, level_number, number_text};

/// The rows of a history and then those that ask about it, numbered in that order. A row without a time has no place.
pub(super) struct Timeline {
    /// At each place, the row and its time.
    pub rows: Vec<u32>,
    pub ticks: Vec<i64>,
    /// Whether other rows may read the row at each place.
    pub is_read: Vec<bool>,
    /// The places of each series.
    pub series: Vec<Range<usize>>,
    /// The rows of the history, and all rows.
    pub earlier: usize,
    total: usize,
}

/// A number for each row of the tables, which is the same for rows that agree in all the `columns`.
pub(super) fn series_codes(tables: &[&Table], columns: &[String]) -> Result<Vec<u32>> {
    let mut series = vec![0; tables.iter().map(|table| table.rows()).sum()];
    for (position, name) in columns.iter().enumerate() {
        let (mut known, mut codes) = (HashMap::new(), Vec::with_capacity(series.len()));
        for table in tables {
            let (own, levels) = table.column(name)?.as_categories();
            let mut shared = |level: &String| {
                // Long numbers may differ only in digits that a float lacks.
                let short = level_number(level).filter(|_| level.len() < 16 && level.contains('.'));
                let next = known.len() as u32;
                *known.entry(short.map_or_else(|| level.clone(), number_text)).or_insert(next)
            };
            let shared: Vec<u32> = levels.iter().map(&mut shared).collect();
            codes.extend(own.iter().map(|&code| if code == MISSING { code } else { shared[code as usize] }));
        }
        let mut pairs = HashMap::new();
        let mut joined = |pair: (u32, u32)| {
            let next = pairs.len() as u32;
            *pairs.entry(pair).or_insert(next)
        };
        series = if position == 0 { codes } else { series.into_iter().zip(codes).map(&mut joined).collect() };
    }
    Ok(series)
}

impl Timeline {
    /// The first `earlier` rows are the history. A later row is not read where the history has its series and time, so
    /// that the two may overlap.
    pub fn new(series: &[u32], ticks: &[Option<i64>], earlier: usize) -> Self {
        claim::<(u32, i64, u32)>(ticks.len());
        let mut keys: Vec<(u32, i64, u32)> = series
            .iter()
            .zip(ticks)
            .zip(0..)
            .filter_map(|((&series, &tick), row)| Some((series, tick?, row)))
            .collect();
        keys.par_sort_unstable();
        let (mut is_read, mut runs) = (Vec::with_capacity(keys.len()), Vec::new());
        for own in keys.chunk_by(|a, b| a.0 == b.0) {
            runs.push(is_read.len()..is_read.len() + own.len());
            for together in own.chunk_by(|a, b| a.1 == b.1) {
                let is_told = (together[0].2 as usize) < earlier;
                is_read.extend(together.iter().map(|key| !is_told || (key.2 as usize) < earlier));
            }
        }
        let (total, (ticks, rows)) = (ticks.len(), keys.into_iter().map(|key| (key.1, key.2)).unzip());
        Self { rows, ticks, is_read, series: runs, earlier, total }
    }

    /// A value for each place, from one for each row. It is missing where the row may not be read.
    pub fn placed(&self, value: impl Fn(usize) -> f64) -> Vec<f64> {
        claim::<f64>(self.rows.len());
        let at = |(&row, &is_read): (&u32, &bool)| if is_read { value(row as usize) } else { f64::NAN };
        self.rows.iter().zip(&self.is_read).map(at).collect()
    }

    /// The time from each row to the next of its series, where that is later.
    pub fn gaps(&self) -> impl Iterator<Item = i64> {
        let pairs = self.series.iter().flat_map(|own| self.ticks[own.clone()].windows(2));
        pairs.map(|pair| pair[1] - pair[0]).filter(|&gap| gap > 0)
    }

    /// The variable on each row after the history, given its source's `values` at each place. `since_previous` is in
    /// `unit`s.
    pub fn derive(&self, past: &Past, values: &[f64], unit: i64) -> Vec<f64> {
        let totals = |finish: fn(f64, f64) -> f64| {
            let add = |a: (f64, f64), b: (f64, f64)| (a.0 + b.0, a.1 + b.1);
            self.slide(past, values, (0.0, 0.0), |_, x| (1.0, x), add, |_, (count, sum)| finish(count, sum))
        };
        let mut derived = match past.statistic {
            Statistic::Lag | Statistic::Mean | Statistic::Level { .. } => totals(|count, sum| sum / count),
            Statistic::Sum => totals(|count, sum| if count > 0.0 { sum } else { f64::NAN }),
            Statistic::Count => totals(|count, _| count),
            Statistic::Min => self.slide(past, values, f64::NAN, |_, x| x, f64::min, |_, least| least),
            Statistic::Max => self.slide(past, values, f64::NAN, |_, x| x, f64::max, |_, most| most),
            Statistic::Std => {
                self.slide(past, values, [0.0; 3], |_, x| [1.0, x, 0.0], pooled, |_, own| (own[2] / own[0]).sqrt())
            }
            Statistic::SincePrevious => {
                let since = |tick: i64, latest: f64| (tick as f64 - latest) / unit as f64;
                self.slide(past, values, f64::NAN, |tick, _| tick as f64, f64::max, since)
            }
        };
        derived.iter_mut().filter(|value| value.is_infinite()).for_each(|value| *value = f64::NAN);
        derived
    }

    /// Summarises each row's window. Nothing is ever subtracted, so a value leaves no rounding behind once it has left
    /// the window: the older part keeps the summary of each of its tails, and the newer part one running summary.
    fn slide<S: Copy>(
        &self,
        past: &Past,
        values: &[f64],
        empty: S,
        of: impl Fn(i64, f64) -> S,
        join: impl Fn(S, S) -> S,
        finish: impl Fn(i64, S) -> f64,
    ) -> Vec<f64> {
        claim::<f64>(self.total - self.earlier);
        let (mut derived, mut tails) = (vec![f64::NAN; self.total - self.earlier], Vec::new());
        let at = |place: usize| if values[place].is_nan() { empty } else { of(self.ticks[place], values[place]) };
        for own in &self.series {
            let (mut low, mut middle, mut high, mut newer) = (own.start, own.start, own.start, empty);
            for place in own.clone() {
                let tick = self.ticks[place];
                while self.ticks[high] <= tick - past.near {
                    (newer, high) = (join(newer, at(high)), high + 1);
                }
                while low < high && past.far.is_some_and(|far| self.ticks[low] < tick - far) {
                    low += 1;
                }
                if low > middle {
                    tails.clear();
                    tails.extend((low..high).rev().scan(empty, |tail, place| {
                        *tail = join(at(place), *tail);
                        Some(*tail)
                    }));
                    (middle, newer) = (high, empty);
                }
                if let Some(row) = (self.rows[place] as usize).checked_sub(self.earlier) {
                    derived[row] =
                        finish(tick, if low < middle { join(tails[middle - 1 - low], newer) } else { newer });
                }
            }
        }
        derived
    }
}

/// The count, mean and squared deviations of two groups together, by Chan's formula.
fn pooled(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    if a[0] == 0.0 || b[0] == 0.0 {
        return if a[0] == 0.0 { b } else { a };
    }
    let (count, gap) = (a[0] + b[0], b[1] - a[1]);
    [count, a[1] + gap * b[0] / count, a[2] + b[2] + gap * gap * a[0] * b[0] / count]
}
