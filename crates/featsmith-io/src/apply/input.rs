//! One column of a new file, read as the model knows it.

use featsmith::table::{Cells, Column, Kind, Notation, Zone};

use crate::cells::missing::MissingMarkers;
use crate::cells::spelling::{Spelling, Unread};
use crate::cells::{self, date};
use crate::columns::levels::{KnownLevels, Levels};
use crate::rows::cell::Cell;
use crate::rows::row::Row;

/// One column that is read.
pub struct InputColumn {
    /// The model's name for it.
    pub name: String,
    pub position: usize,
    pub kind: Kind,
    pub notation: Option<Notation>,
    /// The clock of the model, and that of a file whose cells are instants.
    pub zone: Option<Zone>,
    pub file_zone: Option<Zone>,
    /// What a second counts for, where the model reads durations in another unit.
    pub ticks: Option<f64>,
    pub levels: Option<KnownLevels>,
    /// How this file spells it, as far as that has mattered yet.
    pub spelling: Spelling,
    /// How the training file spelled it.
    pub trained: Spelling,
}

/// The first row whose cell has no value, and why.
pub struct UnreadCell<'r> {
    pub row: &'r Row,
    pub why: Unread,
}

impl InputColumn {
    /// Its cells in these rows.
    pub fn read<'r>(&self, rows: &'r [Row], markers: &MissingMarkers) -> Result<Column, UnreadCell<'r>> {
        let to_local = self.file_zone.as_ref().and_then(|zone| zone.converter().ok());
        // A time on the file's clock, and the offset of that clock.
        let local = |seconds: f64, row: &Row| match &to_local {
            Some(to_local) if !seconds.is_nan() => {
                let clock = to_local(seconds, Some(0));
                (clock, Some((clock - seconds).round() as i32))
            }
            _ => (seconds, date::offset(row.get(self.position))),
        };
        let name = self.name.clone();
        if let Some(known) = &self.levels {
            let levels = self.read_levels(rows, markers, local)?;
            return Ok(Column { name, cells: levels.matched(known, markers) });
        }
        let values = rows.iter().map(|row| self.value(row, markers)).collect::<Result<Vec<f64>, _>>()?;
        if self.kind != Kind::Time {
            // A column of truth values may have become one of numbers.
            return Ok(Column::numbers(name, values));
        }
        let (clocks, offsets) = values.into_iter().zip(rows).map(|(time, row)| local(time, row)).unzip();
        Ok(Column { name, cells: Cells::with_offsets(clocks, offsets, self.file_zone.clone()) })
    }

    fn value<'r>(&self, row: &'r Row, markers: &MissingMarkers) -> Result<f64, UnreadCell<'r>> {
        let cell = row.get(self.position);
        match cells::value(cell, self.kind, &self.spelling, markers) {
            Ok(value) => Ok(self.ticks.map_or(value, |ticks| (value * ticks).round())),
            Err(why) => date::in_notation(cell, self.notation).ok_or(UnreadCell { row, why }),
        }
    }

    /// Levels that were numbers or dates go by their value, and anything else is a level unseen.
    fn read_levels<'r>(
        &self,
        rows: &'r [Row],
        markers: &MissingMarkers,
        local: impl Fn(f64, &Row) -> (f64, Option<i32>),
    ) -> Result<Levels, UnreadCell<'r>> {
        let to_model = self.zone.as_ref().and_then(|zone| zone.converter().ok());
        let mut levels = Levels::default();
        for row in rows {
            let value = if self.kind == Kind::Category { None } else { Some(self.value(row, markers)) };
            let cell = match value {
                Some(Err(unread @ UnreadCell { why: Unread::Unsettled, .. })) => return Err(unread),
                Some(Ok(seconds)) if self.kind == Kind::Time => {
                    let (clock, offset) = local(seconds, row);
                    Cell::Time(to_model.as_ref().map_or(clock, |convert| convert(clock, offset)).floor())
                }
                Some(Ok(value)) => Cell::Number(value),
                Some(Err(_)) | None => row.get(self.position).trimmed(),
            };
            levels.push(&cell.text());
        }
        Ok(levels)
    }
}
