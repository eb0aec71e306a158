//! A table's columns as a schema reads them: in its spellings, and on its clocks.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::notation::read_time;
use super::zoned::on_clock;
use super::{Cells, Column, ColumnInfo, Kind, Notation, Schema, Table, Zone, date_text};
use crate::Result;

impl Schema {
    /// The table's column behind a variable, in the model's spellings and with any times on the training clock.
    pub fn column_in(&self, table: &Table, variable: u32) -> Result<Column> {
        let info = self.column_of(variable);
        let variable = self.variable(variable);
        let column = info.spellings.apply(table.column(&info.name)?);
        if info.kind != Kind::Time {
            return Ok(column);
        }
        let notation = info.notation.or(self.has_times_of_day(variable.column).then_some(Notation::TimeOfDay));
        let has_levels = variable.levels().is_some();
        match &column.cells {
            Cells::Numbers(_) | Cells::Booleans(_) if has_levels => Ok(column),
            Cells::Categories { codes, levels } if has_levels => {
                let levels = levels_on_clock(levels, notation, info.zone.as_ref())?;
                let cells = Cells::Categories { codes: Arc::clone(codes), levels: Arc::new(levels) };
                Ok(Column { name: info.name.clone(), cells })
            }
            _ => on_clock(&column, notation, info.zone.as_ref()),
        }
    }

    /// The table with each column's [`Spellings`](super::Spellings) applied.
    pub fn respelled(&self, table: &Table) -> Result<Table> {
        let spelled = self.columns.iter().filter(|info| !info.spellings.is_empty());
        let spelled: BTreeMap<&str, &ColumnInfo> = spelled.map(|info| (info.name.as_str(), info)).collect();
        if spelled.is_empty() {
            return Ok(table.clone());
        }
        let respelled = |column: &Column| match spelled.get(column.name.as_str()) {
            Some(info) => in_kind(info.spellings.apply(column), info.kind),
            None => column.clone(),
        };
        Table::new(table.columns().iter().map(respelled).collect(), table.rows())
    }
}

/// The levels with each time in ISO 8601, on the clock of `zone`. A text that is no time stays, and is only unseen.
fn levels_on_clock(levels: &[String], notation: Option<Notation>, zone: Option<&Zone>) -> Result<Vec<String>> {
    let convert = zone.map(Zone::converter).transpose()?;
    let spell = |level: &String| match (read_time(level, notation), &convert) {
        (Some((clock, offset)), Some(convert)) => date_text(convert(clock, offset)),
        (Some((clock, _)), None) => date_text(clock),
        (None, _) => level.clone(),
    };
    Ok(levels.iter().map(spell).collect())
}

/// A column that was text only for its words for a gap, as the numbers or Booleans that it is without them.
fn in_kind(column: Column, kind: Kind) -> Column {
    let cells = match (column.kind(), kind) {
        (Kind::Category, Kind::Number) => column.as_numbers(kind).map(Cells::Numbers),
        (Kind::Category, Kind::Boolean) => column.as_numbers(kind).map(Cells::Booleans),
        _ => return column,
    };
    Column { cells: cells.unwrap_or(column.cells), name: column.name }
}
