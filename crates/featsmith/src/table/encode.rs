//! From a table's columns to a schema's variables.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::data::{Data, UNSEEN};
use super::matching::match_levels;
use super::notation::read_time;
use super::spellings::without;
use super::zoned::on_clock;
use super::{Cells, Column, ColumnInfo, Kind, MISSING, Notation, Schema, Table, Zone, date_text};
use crate::Result;
use crate::memory::claim;

impl Schema {
    /// Reads the `needed` variables from a table, matching columns by name. The others stay empty.
    pub fn encode(&self, table: &Table, needed: impl Fn(u32) -> bool) -> Result<Data> {
        let mut raw = vec![Arc::default(); self.variables.len()];
        let ids: Vec<u32> = self.ids().filter(|&id| needed(id)).collect();
        for ids_of_column in ids.chunk_by(|&a, &b| self.variable(a).column == self.variable(b).column) {
            let column = self.column_in(table, ids_of_column[0])?;
            for &id in ids_of_column {
                claim::<f64>(table.rows());
                raw[id as usize] = self.encode_variable(id, &column)?;
            }
        }
        Ok(Data::new(raw, table.rows(), self))
    }

    /// One variable's numbers or codes, from its column.
    fn encode_variable(&self, id: u32, column: &Column) -> Result<Arc<Vec<f64>>> {
        let variable = self.variable(id);
        if let Some(known) = variable.levels() {
            return Ok(Arc::new(level_codes(column, known)));
        }
        let Some(part) = variable.part else { return column.as_numbers(Kind::Number) };
        let times = column.as_numbers(Kind::Time)?;
        let times = without(&times, &self.column_of(id).spellings.missing_times);
        Ok(Arc::new(times.iter().map(|&time| part.of(time)).collect()))
    }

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

/// Each cell's position among the `known` levels, or else [`UNSEEN`]. A missing cell is NaN.
fn level_codes(column: &Column, known: &[String]) -> Vec<f64> {
    let (codes, found) = column.as_categories();
    let matched = match_levels(&found, known);
    let recode = |&code: &u32| match code {
        MISSING => f64::NAN,
        code => matched[code as usize].map_or(UNSEEN, f64::from),
    };
    codes.iter().map(recode).collect()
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
