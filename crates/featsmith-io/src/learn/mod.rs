//! Reads a table for a fit. A first pass surveys every cell and keeps the plain numbers; a second, if any column
//! needs it, reads the rest in the spelling that the survey found.

pub mod learned;
mod passes;
mod plan;
pub mod roles;

use std::collections::HashMap;
use std::sync::Arc;

use featsmith::model::Note;
use featsmith::table::{Cells, Column, Kind, Table};

use self::learned::Learned;
use self::passes::{Passes, Surveyed};
use self::plan::{ColumnPlan, Store, plan_columns, remember};
use self::roles::Roles;
use crate::bytes::source::Source;
use crate::cells::missing::MissingMarkers;
use crate::columns::levels::LevelRules;
use crate::error::{Error, Result};
use crate::frame::wanted::WantedNames;
use crate::message::{no_target, warnings};
use crate::reader::Reader;
use crate::settings::Settings;
use crate::training::TrainingFile;

/// Reads a whole table and decides what each column holds. `progress` hears the count of rows now and then.
pub fn learn(source: &mut Source, settings: &Settings, roles: &mut Roles, progress: &dyn Fn(u64)) -> Result<Learned> {
    let wanted = WantedNames::new(roles.names().map(|name| name.as_str()));
    let markers = MissingMarkers::new(&settings.missing);
    let mut reader = Reader::open(source, settings, &TrainingFile::default(), &wanted, true)?;
    // Refuses two columns of one name.
    reader.find(reader.names())?;
    roles.match_columns(&reader)?;

    let weight = reader.headings.iter().find(|heading| Some(&heading.name) == roles.weight.as_ref());
    let passes = Passes { weight: weight.map(|heading| heading.position), markers: &markers, progress };
    let Surveyed { tallies, plain, mut missing_words, places } = passes.survey(&mut reader)?;
    let mut notes = std::mem::take(&mut reader.notes);
    let mut plans = plan_columns(&reader, settings, roles, &tallies, plain, &mut notes)?;
    if !plans.iter().all(ColumnPlan::is_complete) {
        let mut again = Reader::open(source, settings, &TrainingFile::default(), &wanted, false)?;
        passes.convert(&mut again, &mut plans, &mut missing_words, places.len(), roles)?;
    }

    let training = remember(&reader, settings, roles, &plans, &tallies);
    let mut columns = Vec::new();
    let mut spellings = HashMap::new();
    for ((heading, plan), words) in reader.headings.iter().zip(plans).zip(missing_words) {
        let name = &heading.name;
        spellings.insert(name.clone(), words.into_spellings());
        let cells = match (plan.store, plan.kind) {
            (Store::Levels { levels, .. }, _) => {
                let rules = LevelRules {
                    markers: &markers,
                    keep_case: settings.keep_case || roles.keys.contains(name),
                    is_target: Some(name) == roles.target.as_ref(),
                    has_nulls: reader.layout.format.has_nulls(),
                };
                let merged = levels.merged(name, rules);
                spellings.insert(name.clone(), merged.spellings);
                if !roles.ignore.contains(name) {
                    notes.extend(merged.note);
                }
                merged.cells
            }
            (Store::Values(instants), Kind::Time) if let Some(zone) = heading.zone() => {
                Cells::instants(&instants, zone).map_err(|error| reader.error(format!("column `{name}`: {error}")))?
            }
            (Store::Values(clocks), Kind::Time) => Cells::with_offsets(clocks, plan.offsets, None),
            (Store::Complete(values) | Store::Values(values), kind) => cells_of_kind(values, kind),
            (Store::Dropped, _) => {
                notes.push(Note::remark(format!("column `{name}` looks like an ID and was set aside")));
                roles.ignore.retain(|ignored| ignored != name);
                continue;
            }
        };
        columns.push(Column { name: name.clone(), cells });
    }
    let table = Table::new(columns, places.len()).map_err(|error| reader.error(error))?;
    let name = source.name().to_owned();
    let mut learned = Learned { table, layout: reader.layout, notes, name, places, training, spellings };
    if let Some(target) = &roles.target
        && roles.time.is_none()
    {
        drop_rows_without(target, &mut learned)?;
    }
    Ok(learned)
}

fn cells_of_kind(values: Vec<f64>, kind: Kind) -> Cells {
    match kind {
        Kind::Time => Cells::Times(Arc::new(values)),
        Kind::Boolean => Cells::Booleans(Arc::new(values)),
        Kind::Number | Kind::Category => Cells::Numbers(Arc::new(values)),
    }
}

fn drop_rows_without(target: &str, learned: &mut Learned) -> Result<()> {
    let column = learned.table.column(target)?;
    let kept: Vec<u32> = (0..column.rows()).filter(|&row| !column.is_missing(row)).map(|row| row as u32).collect();
    if kept.is_empty() {
        let file = learned.name.display();
        let causes = warnings(&learned.notes);
        return Err(Error::data(format!("{file}: the target `{target}` is empty in every row{causes}")));
    } else if kept.len() < column.rows() {
        learned.notes.push(no_target(column.rows() - kept.len(), target));
        // Column by column, so that the table is never held twice.
        let columns = std::mem::replace(&mut learned.table, Table::new(Vec::new(), 0)?).columns().to_vec();
        learned.table = Table::new(columns.into_iter().map(|column| column.take(&kept)).collect(), kept.len())?;
        learned.places = featsmith::table::gather(&learned.places, &kept);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::limits;

    #[test]
    fn a_column_may_have_exactly_the_most_levels() {
        let levels: String = (0..limits::LEVELS).chain(0..3).map(|level| format!("k{level}\n")).collect();
        let read = |last: &str| {
            let mut source = Source::from_bytes("t.csv", format!("k\n{levels}{last}\n").as_bytes());
            let mut roles = Roles { categorical: vec!["k".to_owned()], ..Roles::default() };
            learn(&mut source, &Settings::default(), &mut roles, &|_| {}).map(|learned| learned.table.rows())
        };
        assert_eq!(read("NA").unwrap(), limits::LEVELS + 4);
        assert!(read("one more").unwrap_err().to_string().contains("more than the limit"));
    }
}
