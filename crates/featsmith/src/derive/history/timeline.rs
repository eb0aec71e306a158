//! Rows in the order of their series and time, and statistics over windows of them.

use std::collections::HashMap;
use std::ops::Range;

use rayon::prelude::*;

use crate::Result;
use crate::memory::claim;
use crate::table::history::{Past, Statistic};
use crate::table::{MISSING, Partition, Table, level_number, number_text};

/// The rows of a history and then those that ask about it, numbered in that order. A row without a time has no place.
pub(super) struct Timeline {
    /// At each place, the row and its time.
    pub rows: Vec<u32>,
    pub ticks: Vec<i64>,
    /// Whether other rows may read the row at each place.
    pub is_read: Vec<bool>,
    /// The places of each series.
    pub series: Vec<Range<usize>>,
    /// The number of rows in the history.
    pub earlier: usize,
    /// The number of all rows.
    total: usize,
}

/// A number for each row of the tables, which is the same for rows that agree in all the `columns`.
pub(super) fn series_codes(tables: &[&Table], columns: &[String]) -> Result<Vec<u32>> {
    let rows = tables.iter().map(|table| table.rows()).sum();
    let Some((first, further)) = columns.split_first() else { return Ok(vec![0; rows]) };
    let mut series = shared_codes(tables, first, rows)?;
    for name in further {
        let codes = shared_codes(tables, name, rows)?;
        series = Partition::by(series.into_iter().zip(codes)).of_rows().to_vec();
    }
    Ok(series)
}

/// The codes of one column on all `rows` of the tables. A level has the same code in each table.
fn shared_codes(tables: &[&Table], column: &str, rows: usize) -> Result<Vec<u32>> {
    let mut known = HashMap::new();
    let mut codes = Vec::with_capacity(rows);
    for table in tables {
        let (table_codes, levels) = table.column(column)?.as_categories();
        let mut shared = Vec::with_capacity(levels.len());
        for level in levels.iter() {
            let next = known.len() as u32;
            shared.push(*known.entry(series_name(level)).or_insert(next));
        }
        codes.extend(table_codes.iter().map(|&code| if code == MISSING { code } else { shared[code as usize] }));
    }
    Ok(codes)
}

/// One spelling for levels such as `7` and `7.0`.
fn series_name(level: &str) -> String {
    // Long numbers may differ only in digits that a float lacks.
    let is_short_decimal = level.len() < 16 && level.contains('.');
    match level_number(level) {
        Some(number) if is_short_decimal => number_text(number),
        _ => level.to_owned(),
    }
}

/// What the places are sorted by, in the order of these fields.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct PlaceKey {
    series: u32,
    tick: i64,
    row: u32,
}

impl Timeline {
    /// The first `earlier` rows are the history. A later row is not read where the history has its series and time, so
    /// that the two may overlap.
    pub fn new(series: &[u32], ticks: &[Option<i64>], earlier: usize) -> Self {
        let total = ticks.len();
        claim::<PlaceKey>(total);
        let mut keys = Vec::new();
        for ((&series, &tick), row) in series.iter().zip(ticks).zip(0..) {
            if let Some(tick) = tick {
                keys.push(PlaceKey { series, tick, row });
            }
        }
        keys.par_sort_unstable();
        let is_earlier = |key: &PlaceKey| (key.row as usize) < earlier;
        let mut is_read = Vec::with_capacity(keys.len());
        let mut places_of_series = Vec::new();
        for series_keys in keys.chunk_by(|a, b| a.series == b.series) {
            places_of_series.push(is_read.len()..is_read.len() + series_keys.len());
            for simultaneous in series_keys.chunk_by(|a, b| a.tick == b.tick) {
                let is_in_history = is_earlier(&simultaneous[0]);
                is_read.extend(simultaneous.iter().map(|key| !is_in_history || is_earlier(key)));
            }
        }
        let (ticks, rows) = keys.into_iter().map(|key| (key.tick, key.row)).unzip();
        Self { rows, ticks, is_read, series: places_of_series, earlier, total }
    }

    /// A value for each place, from one for each row. It is missing where the row may not be read.
    pub fn placed(&self, value: impl Fn(usize) -> f64) -> Vec<f64> {
        claim::<f64>(self.rows.len());
        let read = |(&row, &is_read): (&u32, &bool)| if is_read { value(row as usize) } else { f64::NAN };
        self.rows.iter().zip(&self.is_read).map(read).collect()
    }

    /// The time from each row to the next of its series, where that is later.
    pub fn gaps(&self) -> impl Iterator<Item = i64> {
        let pairs = self.series.iter().flat_map(|places| self.ticks[places.clone()].windows(2));
        pairs.map(|pair| pair[1] - pair[0]).filter(|&gap| gap > 0)
    }

    /// The variable on each row after the history, given its source's `values` at each place. `since_previous` is in
    /// `unit`s.
    pub fn derive(&self, past: &Past, values: &[f64], unit: i64) -> Vec<f64> {
        let totals = |finish: fn(f64, f64) -> f64| {
            let of = |_, value| WindowTotal { count: 1.0, sum: value };
            let finish = |_, total: WindowTotal| finish(total.count, total.sum);
            self.slide(past, values, WindowTotal::default(), of, WindowTotal::joined, finish)
        };
        let mut derived = match past.statistic {
            Statistic::Lag | Statistic::Mean | Statistic::Level { .. } => totals(|count, sum| sum / count),
            Statistic::Sum => totals(|count, sum| if count > 0.0 { sum } else { f64::NAN }),
            Statistic::Count => totals(|count, _| count),
            Statistic::Min => self.slide(past, values, f64::NAN, |_, value| value, f64::min, |_, least| least),
            Statistic::Max => self.slide(past, values, f64::NAN, |_, value| value, f64::max, |_, most| most),
            Statistic::Std => {
                let of = |_, value| WindowMoments { count: 1.0, mean: value, squared_deviations: 0.0 };
                let spread = |_, moments: WindowMoments| (moments.squared_deviations / moments.count).sqrt();
                self.slide(past, values, WindowMoments::default(), of, WindowMoments::joined, spread)
            }
            Statistic::SincePrevious => {
                let since = |tick: i64, latest: f64| (tick as f64 - latest) / unit as f64;
                self.slide(past, values, f64::NAN, |tick, _| tick as f64, f64::max, since)
            }
        };
        for value in &mut derived {
            if value.is_infinite() {
                *value = f64::NAN;
            }
        }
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
        let mut derived = vec![f64::NAN; self.total - self.earlier];
        let mut tails = Vec::new();
        let summary_of =
            |place: usize| if values[place].is_nan() { empty } else { of(self.ticks[place], values[place]) };
        for places in &self.series {
            // The window's older part is `low..middle`, and its newer part `middle..high`.
            let mut low = places.start;
            let mut middle = places.start;
            let mut high = places.start;
            let mut newer = empty;
            for place in places.clone() {
                let tick = self.ticks[place];
                while self.ticks[high] <= tick - past.near {
                    newer = join(newer, summary_of(high));
                    high += 1;
                }
                while low < high && past.far.is_some_and(|far| self.ticks[low] < tick - far) {
                    low += 1;
                }
                if low > middle {
                    // The older part is used up, so the whole window becomes the older part.
                    tails.clear();
                    let mut tail = empty;
                    for older in (low..high).rev() {
                        tail = join(summary_of(older), tail);
                        tails.push(tail);
                    }
                    middle = high;
                    newer = empty;
                }
                if let Some(row) = (self.rows[place] as usize).checked_sub(self.earlier) {
                    let window = if low < middle { join(tails[middle - 1 - low], newer) } else { newer };
                    derived[row] = finish(tick, window);
                }
            }
        }
        derived
    }
}

/// The count and sum of some values.
#[derive(Clone, Copy, Default)]
struct WindowTotal {
    count: f64,
    sum: f64,
}

impl WindowTotal {
    fn joined(self, other: Self) -> Self {
        Self { count: self.count + other.count, sum: self.sum + other.sum }
    }
}

/// The count and mean of some values, and the sum of their squared deviations from that mean.
#[derive(Clone, Copy, Default)]
struct WindowMoments {
    count: f64,
    mean: f64,
    squared_deviations: f64,
}

impl WindowMoments {
    /// Those of two groups together, by Chan's formula.
    fn joined(self, other: Self) -> Self {
        if self.count == 0.0 {
            return other;
        }
        if other.count == 0.0 {
            return self;
        }
        let count = self.count + other.count;
        let gap = other.mean - self.mean;
        let mean = self.mean + gap * other.count / count;
        let between_groups = gap * gap * self.count * other.count / count;
        Self { count, mean, squared_deviations: self.squared_deviations + other.squared_deviations + between_groups }
    }
}
