//! Rows in the order of their series and time.

use std::collections::HashMap;
use std::ops::Range;

use rayon::prelude::*;

use crate::Result;
use crate::memory::claim;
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
        Some(number) if is_short_decimal && number.fract() == 0.0 => number_text(number),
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

    /// A value for each row after the history, from one for each place.
    pub fn on_rows(&self, values: &[f64]) -> Vec<f64> {
        claim::<f64>(self.total - self.earlier);
        let mut on_rows = vec![f64::NAN; self.total - self.earlier];
        for (&row, &value) in self.rows.iter().zip(values) {
            if let Some(row) = (row as usize).checked_sub(self.earlier)
                && value.is_finite()
            {
                on_rows[row] = value;
            }
        }
        on_rows
    }

    /// The time from the first row to the last.
    pub fn length(&self) -> i64 {
        self.ticks.iter().max().map_or(0, |last| last - self.start())
    }

    /// The first tick.
    pub fn start(&self) -> i64 {
        self.ticks.iter().copied().min().unwrap_or(0)
    }
}
