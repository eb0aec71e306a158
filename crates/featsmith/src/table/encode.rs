//! From a table's columns to a schema's variables.

use std::sync::Arc;

use super::data::{Data, UNSEEN};
use super::notation::read_time;
use super::spellings::without;
use super::{Cells, Column, Kind, MISSING, Notation, Schema, Table, Zone, date_text, match_levels};
use crate::Result;
use crate::memory::claim;

impl Schema {
    /// Reads the `needed` variables from a table, matching columns by name. The others stay empty.
    pub fn encode(&self, table: &Table, needed: impl Fn(u32) -> bool) -> Result<Data> {
        let mut raw = vec![Arc::default(); self.variables.len()];
        let ids: Vec<u32> = self.ids().filter(|&id| needed(id)).collect();
        for ids in ids.chunk_by(|&a, &b| self.variable(a).column == self.variable(b).column) {
            let column = self.column_in(table, ids[0])?;
            for &id in ids {
                claim::<f64>(table.rows());
                let variable = self.variable(id);
                raw[id as usize] = match (variable.levels(), variable.part) {
                    (Some(known), _) => {
                        let (codes, found) = column.as_categories();
                        let matched = match_levels(&found, known);
                        let code = |&code: &u32| match code {
                            MISSING => f64::NAN,
                            code => matched[code as usize].map_or(UNSEEN, f64::from),
                        };
                        Arc::new(codes.iter().map(code).collect())
                    }
                    (None, Some(part)) => {
                        let times =
                            without(&column.as_numbers(Kind::Time)?, &self.column_of(id).spellings.missing_times);
                        Arc::new(times.iter().map(|&time| part.of(time)).collect())
                    }
                    (None, None) => column.as_numbers(Kind::Number)?,
                };
            }
        }
        Ok(Data::new(raw, table.rows(), self))
    }

    /// The table's column behind a variable, in the model's spellings and with any times on the training clock.
    pub fn column_in(&self, table: &Table, variable: u32) -> Result<Column> {
        let (info, variable) = (self.column_of(variable), self.variable(variable));
        let column = &info.spellings.apply(table.column(&info.name)?);
        let notation = info.notation.or(self.has_times_of_day(variable.column).then_some(Notation::TimeOfDay));
        match &column.cells {
            _ if info.kind != Kind::Time => Ok(column.clone()),
            Cells::Numbers(_) | Cells::Booleans(_) if variable.levels().is_some() => Ok(column.clone()),
            // Among levels, a text that is no time is only unseen.
            Cells::Categories { codes, levels } if variable.levels().is_some() => {
                let convert = info.zone.as_ref().map(Zone::converter).transpose()?;
                let moved = |(clock, offset)| convert.as_ref().map_or(clock, |convert| convert(clock, offset));
                let spell = |level: &String| read_time(level, notation).map(moved).map_or(level.clone(), date_text);
                let levels = Arc::new(levels.iter().map(spell).collect());
                Ok(Column { name: info.name.clone(), cells: Cells::Categories { codes: Arc::clone(codes), levels } })
            }
            _ => on_clock(column, notation, info.zone.as_ref()),
        }
    }
}

/// The column as times on the clock of `zone`. Without one, each time stays on its own.
pub(super) fn on_clock(column: &Column, notation: Option<Notation>, zone: Option<&Zone>) -> Result<Column> {
    let cells = match (column.as_times(notation)?, zone) {
        (Cells::Zoned { clocks, offsets, .. }, Some(zone)) => {
            let convert = zone.converter()?;
            Cells::Times(Arc::new(
                clocks.iter().zip(&*offsets).map(|(&clock, &offset)| convert(clock, offset)).collect(),
            ))
        }
        (cells, _) => cells,
    };
    Ok(Column { name: column.name.clone(), cells })
}
