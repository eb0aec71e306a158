//! A named column and its cells.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::levels::{MISSING, level_number, number_text};
use super::rows::gather;
use super::time::{date_text, parse_date};
use super::zone::Zone;
use crate::{Error, Result};

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// Numbers.
    Number,
    /// True or false, read as 1 or 0.
    Boolean,
    /// Dates or times.
    Time,
    /// Levels.
    Category,
}

/// One column's cells. NaN marks a missing number, Boolean or time. Cloning shares the storage.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Cells {
    /// Numbers.
    Numbers(Arc<Vec<f64>>),
    /// 0 for false and 1 for true.
    Booleans(Arc<Vec<f64>>),
    /// Seconds since 1970-01-01 00:00 on the wall clock.
    Times(Arc<Vec<f64>>),
    /// Times that know their offset from UTC. [`Cells::instants`] and [`Cells::with_offsets`] make them.
    Zoned {
        /// As in [`Cells::Times`], each on its own clock.
        clocks: Arc<Vec<f64>>,
        /// The seconds by which each clock is ahead of UTC, where that is known.
        offsets: Arc<Vec<Option<i32>>>,
        /// The zone of them all, where the source names one.
        zone: Option<Zone>,
    },
    /// Text.
    Categories {
        /// Positions in `levels`, or [`MISSING`].
        codes: Arc<Vec<u32>>,
        /// The distinct texts, in any order.
        levels: Arc<Vec<String>>,
    },
}

impl Cells {
    /// Instants in seconds since 1970-01-01 00:00 UTC, NaN where missing, in a `zone` that [`Zone::parse`] reads.
    pub fn instants(seconds: &[f64], zone: &str) -> Result<Self> {
        let zone = Zone::parse(zone)?;
        let convert = zone.converter()?;
        let clocks: Vec<f64> = seconds.iter().map(|&instant| convert(instant, Some(0))).collect();
        let offset = |(clock, instant): (&f64, &f64)| clock.is_finite().then(|| (clock - instant).round() as i32);
        let offsets = clocks.iter().zip(seconds).map(offset).collect();
        Ok(Self::with_offsets(clocks, offsets, Some(zone)))
    }

    /// Wall clocks in seconds since 1970, each with its offset if it has one, and their zone if that is known.
    pub fn with_offsets(clocks: Vec<f64>, offsets: Vec<Option<i32>>, zone: Option<Zone>) -> Self {
        if offsets.iter().any(Option::is_some) {
            Self::Zoned { clocks: Arc::new(clocks), offsets: Arc::new(offsets), zone }
        } else {
            Self::Times(Arc::new(clocks))
        }
    }

    /// The numbers, Booleans or wall clocks, unless the cells are text.
    pub fn values(&self) -> Option<&Arc<Vec<f64>>> {
        match self {
            Self::Numbers(values) | Self::Booleans(values) | Self::Times(values) => Some(values),
            Self::Zoned { clocks, .. } => Some(clocks),
            Self::Categories { .. } => None,
        }
    }
}

/// A named column.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Column {
    /// The name as the user wrote it.
    pub name: String,
    /// The cells.
    pub cells: Cells,
}

impl Column {
    /// A column of numbers.
    pub fn numbers(name: impl Into<String>, values: Vec<f64>) -> Self {
        Self { name: name.into(), cells: Cells::Numbers(Arc::new(values)) }
    }

    /// A column of text.
    pub fn categories<S: AsRef<str>>(name: impl Into<String>, texts: impl IntoIterator<Item = Option<S>>) -> Self {
        let mut known: HashMap<String, u32> = HashMap::new();
        let mut levels = Vec::new();
        let mut code_of = |text: &str| {
            if let Some(&code) = known.get(text) {
                return code;
            }
            let code = levels.len() as u32;
            known.insert(text.to_owned(), code);
            levels.push(text.to_owned());
            code
        };
        let codes = texts.into_iter().map(|text| text.map_or(MISSING, |text| code_of(text.as_ref()))).collect();
        Self { name: name.into(), cells: Cells::Categories { codes: Arc::new(codes), levels: Arc::new(levels) } }
    }

    /// The number of cells.
    pub fn rows(&self) -> usize {
        match &self.cells {
            Cells::Numbers(values)
            | Cells::Booleans(values)
            | Cells::Times(values)
            | Cells::Zoned { clocks: values, .. } => values.len(),
            Cells::Categories { codes, .. } => codes.len(),
        }
    }

    /// The kind of the cells.
    pub fn kind(&self) -> Kind {
        match self.cells {
            Cells::Numbers(_) => Kind::Number,
            Cells::Booleans(_) => Kind::Boolean,
            Cells::Times(_) | Cells::Zoned { .. } => Kind::Time,
            Cells::Categories { .. } => Kind::Category,
        }
    }

    /// Whether the cell is empty.
    pub fn is_missing(&self, row: usize) -> bool {
        match &self.cells {
            Cells::Numbers(values)
            | Cells::Booleans(values)
            | Cells::Times(values)
            | Cells::Zoned { clocks: values, .. } => values[row].is_nan(),
            Cells::Categories { codes, .. } => codes[row] == MISSING,
        }
    }

    /// The cell as text: numbers in their shortest form, `true` or `false`, and times in ISO 8601.
    pub fn text(&self, row: usize) -> Option<String> {
        if self.is_missing(row) {
            return None;
        }
        Some(match &self.cells {
            Cells::Numbers(values) => number_text(values[row]),
            Cells::Booleans(values) => (values[row] != 0.0).to_string(),
            Cells::Times(values) | Cells::Zoned { clocks: values, .. } => date_text(values[row]),
            Cells::Categories { codes, levels } => levels[codes[row] as usize].clone(),
        })
    }

    /// The given rows, in the given order.
    pub fn take(&self, rows: &[u32]) -> Self {
        let cells = match &self.cells {
            Cells::Numbers(values) => Cells::Numbers(Arc::new(gather(values, rows))),
            Cells::Booleans(values) => Cells::Booleans(Arc::new(gather(values, rows))),
            Cells::Times(values) => Cells::Times(Arc::new(gather(values, rows))),
            Cells::Zoned { clocks, offsets, zone } => {
                Cells::with_offsets(gather(clocks, rows), gather(offsets, rows), zone.clone())
            }
            Cells::Categories { codes, levels } => {
                Cells::Categories { codes: Arc::new(gather(codes, rows)), levels: Arc::clone(levels) }
            }
        };
        Self { name: self.name.clone(), cells }
    }

    /// As [`Column::take`], with an empty cell for each row that is [`MISSING`]. Times lose their offsets.
    pub fn take_or_empty(&self, rows: &[u32]) -> Self {
        let take =
            |values: &[f64]| Arc::new(rows.iter().map(|&row| *values.get(row as usize).unwrap_or(&f64::NAN)).collect());
        let cells = match &self.cells {
            Cells::Numbers(values) => Cells::Numbers(take(values)),
            Cells::Booleans(values) => Cells::Booleans(take(values)),
            Cells::Times(values) | Cells::Zoned { clocks: values, .. } => Cells::Times(take(values)),
            Cells::Categories { codes, levels } => {
                let codes = rows.iter().map(|&row| *codes.get(row as usize).unwrap_or(&MISSING)).collect();
                Cells::Categories { codes: Arc::new(codes), levels: Arc::clone(levels) }
            }
        };
        Self { name: self.name.clone(), cells }
    }

    /// A column of so many rows, from some `pieces` of it and the rows that each holds. Times lose their offsets.
    pub fn scattered(pieces: &[(&[u32], Self)], rows: usize) -> Self {
        let name = pieces.first().map_or("", |(_, piece)| &piece.name);
        let with_cells = pieces.iter().filter(|(_, piece)| (0..piece.rows()).any(|row| !piece.is_missing(row)));
        let kinds: Vec<Kind> = with_cells.map(|(_, piece)| piece.kind()).collect();
        let cells = || {
            pieces.iter().flat_map(|(rows, piece)| {
                rows.iter().enumerate().map(move |(place, &row)| (row as usize, piece, place))
            })
        };
        if kinds.contains(&Kind::Category) {
            let mut texts = vec![None; rows];
            cells().for_each(|(row, piece, place)| texts[row] = piece.text(place));
            return Self::categories(name, texts);
        }
        let mut values = vec![f64::NAN; rows];
        cells().for_each(|(row, piece, place)| values[row] = piece.cells.values().map_or(f64::NAN, |own| own[place]));
        let cells = match kinds.first() {
            Some(Kind::Boolean) => Cells::Booleans(Arc::new(values)),
            Some(Kind::Time) => Cells::Times(Arc::new(values)),
            _ => Cells::Numbers(Arc::new(values)),
        };
        Self { name: name.to_owned(), cells }
    }

    /// Codes and levels, whatever the cells hold.
    pub fn as_categories(&self) -> (Arc<Vec<u32>>, Arc<Vec<String>>) {
        match &self.cells {
            Cells::Categories { codes, levels } => (Arc::clone(codes), Arc::clone(levels)),
            _ => Self::categories("", (0..self.rows()).map(|row| self.text(row))).as_categories(),
        }
    }

    /// Finite numbers or NaN, whatever the cells hold. Text must spell a number, a Boolean or, for `Time`, a date.
    pub fn as_numbers(&self, kind: Kind) -> Result<Arc<Vec<f64>>> {
        let values = match &self.cells {
            Cells::Numbers(values)
            | Cells::Booleans(values)
            | Cells::Times(values)
            | Cells::Zoned { clocks: values, .. } => {
                let is_wrong_kind = (kind == Kind::Time) != (self.kind() == Kind::Time);
                if is_wrong_kind && let Some(row) = values.iter().position(|value| !value.is_nan()) {
                    return Err(self.not_a(kind, row));
                }
                Arc::clone(values)
            }
            Cells::Categories { codes, levels } => Arc::new(self.parse_texts(codes, levels, kind)?),
        };
        match values.iter().position(|value| value.is_infinite()) {
            Some(row) => Err(self.fault(row, "the value is infinity; make it finite or leave the cell empty")),
            None => Ok(values),
        }
    }

    /// The number or time that each of its texts spells. Each level is parsed once.
    fn parse_texts(&self, codes: &[u32], levels: &[String], kind: Kind) -> Result<Vec<f64>> {
        let parse = if kind == Kind::Time { parse_date } else { level_number };
        let parsed: Vec<Option<f64>> = levels.iter().map(|level| parse(level)).collect();
        let value = |(row, &code): (usize, &u32)| match code {
            MISSING => Ok(f64::NAN),
            code => parsed[code as usize].ok_or_else(|| self.not_a(kind, row)),
        };
        codes.iter().enumerate().map(value).collect()
    }

    /// Those of the `rows` that hold none of these numbers.
    pub fn rows_without(&self, numbers: &[f64], rows: Vec<u32>) -> Result<Vec<u32>> {
        if numbers.is_empty() {
            return Ok(rows);
        }
        let cells = self.take(&rows).as_numbers(Kind::Number).map_err(|error| error.among(&rows))?;
        let kept = rows.into_iter().zip(&*cells).filter(|(_, cell)| !numbers.contains(cell));
        Ok(kept.map(|(row, _)| row).collect())
    }

    /// An error about one cell.
    pub fn fault(&self, row: usize, problem: impl Into<String>) -> Error {
        Error::Cell { row, column: self.name.clone(), problem: problem.into() }
    }

    /// The error for a cell that is not of this kind.
    pub(super) fn not_a(&self, kind: Kind, row: usize) -> Error {
        let expected = if kind == Kind::Time { "a date" } else { "a number" };
        self.fault(row, format!("expected {expected}, found {:?}", self.text(row).unwrap_or_default()))
    }
}
