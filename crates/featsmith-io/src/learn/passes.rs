//! The two passes over the rows.

use featsmith::model::describe::counted;
use featsmith::table::Kind;

use super::plan::{ColumnPlan, PlainNumbers, Store};
use super::roles::Roles;
use crate::cells::missing::MissingMarkers;
use crate::cells::{self, date};
use crate::columns::respellings::MissingWords;
use crate::columns::tally::ColumnTally;
use crate::columns::weights::is_zero;
use crate::error::{Error, Result};
use crate::limits;
use crate::place::Place;
use crate::reader::Reader;
use crate::rows::cell::Cell;
use crate::rows::heading::Heading;
use crate::rows::row::Row;

/// What both passes share.
pub struct Passes<'a> {
    /// The position of a weight column, whose zeros drop their rows.
    pub weight: Option<usize>,
    pub markers: &'a MissingMarkers,
    pub progress: &'a dyn Fn(u64),
}

/// What the first pass finds. All but the places are by column.
pub struct Surveyed {
    pub tallies: Vec<ColumnTally>,
    pub plain: Vec<PlainNumbers>,
    pub missing_words: Vec<MissingWords>,
    /// Of each row that is kept.
    pub places: Vec<Place>,
}

impl Surveyed {
    /// Whether there is memory for one more row.
    fn make_room(&mut self) -> bool {
        if self.places.len() < self.places.capacity() {
            return true;
        }
        let more = self.places.len() / 2 + 16;
        self.places.try_reserve_exact(more).is_ok()
            && self.plain.iter_mut().flatten().all(|values| values.try_reserve_exact(more).is_ok())
    }

    fn add(&mut self, row: &Row, headings: &[Heading], markers: &MissingMarkers) {
        self.places.push(row.place);
        for (column, heading) in headings.iter().enumerate() {
            let cell = row.get(heading.position);
            let value = self.tallies[column].add(cell, row.place, markers);
            match (value, &mut self.plain[column]) {
                (Some(value), Some(values)) => {
                    self.missing_words[column].note(cell, value);
                    values.push(value);
                }
                (_, plain) => *plain = None,
            }
        }
    }
}

impl Passes<'_> {
    fn next_row(&self, reader: &mut Reader) -> Result<Option<Row>> {
        while let Some(row) = reader.next_row()? {
            if row.place.row % 1024 == 0 {
                (self.progress)(row.place.row);
            }
            if !row.is_blank() && !self.weight.is_some_and(|position| is_zero(row.get(position))) {
                return Ok(Some(row));
            }
        }
        Ok(None)
    }

    /// The first pass.
    pub fn survey(&self, reader: &mut Reader) -> Result<Surveyed> {
        let width = reader.headings.len();
        let mut surveyed = Surveyed {
            tallies: vec![ColumnTally::default(); width],
            plain: vec![Some(Vec::new()); width],
            missing_words: vec![MissingWords::default(); width],
            places: Vec::new(),
        };
        while let Some(row) = self.next_row(reader)? {
            if !surveyed.make_room() {
                return Err(too_large(reader, "the memory at hand"));
            }
            let rows = reader.stated_rows().unwrap_or(0).max(surveyed.places.len());
            if rows.saturating_mul(width) > limits::CELLS {
                return Err(too_large(reader, &format!("the limit of {}", counted(limits::CELLS, "cell"))));
            }
            surveyed.add(&row, &reader.headings, self.markers);
        }
        if surveyed.places.is_empty() {
            let rows = if self.weight.is_some() { "no row with a weight above zero" } else { "a header but no rows" };
            return Err(reader.error(format!("it has {rows}")));
        }
        surveyed.plain.iter_mut().flatten().for_each(Vec::shrink_to_fit);
        Ok(surveyed)
    }

    /// The second pass, which fills the stores that the first left incomplete.
    pub fn convert(
        &self,
        reader: &mut Reader,
        plans: &mut [ColumnPlan],
        missing_words: &mut [MissingWords],
        rows: usize,
        roles: &Roles,
    ) -> Result<()> {
        if !plans.iter_mut().all(|plan| plan.store.reserve(rows)) {
            return Err(too_large(reader, "the memory at hand"));
        }
        if reader.headings.len() != plans.len() {
            return Err(reader.error("it changed while being read"));
        }
        let incomplete: Vec<usize> = (0..plans.len()).filter(|&column| !plans[column].is_complete()).collect();
        while let Some(row) = self.next_row(reader)? {
            for &column in &incomplete {
                let Heading { name, position, .. } = &reader.headings[column];
                self.store(row.get(*position), name, &mut plans[column], &mut missing_words[column], roles)
                    .map_err(|problem| reader.cell_error(row.place, name, &problem))?;
            }
        }
        Ok(())
    }

    /// Adds a cell to the store of the column `name`, or says what is wrong with it.
    fn store(
        &self,
        cell: Cell,
        name: &String,
        plan: &mut ColumnPlan,
        missing_words: &mut MissingWords,
        roles: &Roles,
    ) -> std::result::Result<(), String> {
        match &mut plan.store {
            Store::Values(values) => {
                if plan.kind == Kind::Time {
                    plan.offsets.push(date::offset(cell));
                }
                let Ok(value) = cells::value(cell, plan.kind, &plan.spelling, self.markers) else {
                    return Err(cells::stray_problem(cell, plan.kind, &plan.spelling) + &stray_hint(name, roles));
                };
                values.push(value);
                missing_words.note(cell, value);
            }
            Store::Levels { levels, distinct } => {
                let text = cell.trimmed().text();
                levels.note_padding(cell);
                let is_new = levels.push(&text);
                *distinct += usize::from(is_new && !self.markers.among_levels(&text));
                if *distinct > limits::LEVELS && !roles.keys.contains(name) {
                    let is_id = 10 * limits::LEVELS >= 9 * levels.codes.len() || roles.ignore.contains(name);
                    if !is_id || roles.needs_levels(name) {
                        let limit = counted(limits::LEVELS, "level");
                        return Err(format!("it has more than the limit of {limit}; see --ignore"));
                    }
                    plan.store = Store::Dropped;
                }
            }
            Store::Complete(_) | Store::Dropped => {}
        }
        Ok(())
    }
}

fn too_large(reader: &Reader, bound: &str) -> Error {
    reader.error(format!("the table is too large for {bound}; fit a sample of its rows"))
}

/// The flag that would let the column hold words.
fn stray_hint(name: &String, roles: &Roles) -> String {
    if Some(name) == roles.weight.as_ref() {
        String::new()
    } else if Some(name) == roles.target.as_ref() {
        "; if it holds classes, pass --task classification".to_owned()
    } else {
        format!("; if the column holds categories, pass --categorical {name:?}")
    }
}
