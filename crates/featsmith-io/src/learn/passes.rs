//! The two passes over the rows.

use std::collections::HashSet;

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
use crate::rows::row::Row;

/// What both passes share.
pub struct Passes<'a> {
    pub weight: Option<usize>,
    pub markers: &'a MissingMarkers,
    pub progress: &'a dyn Fn(u64),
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

    pub fn survey(
        &self,
        reader: &mut Reader,
        words: &mut [MissingWords],
    ) -> Result<(Vec<ColumnTally>, Vec<PlainNumbers>, Vec<Place>)> {
        let width = reader.headings.len();
        let (mut tallies, mut plain) = (vec![ColumnTally::default(); width], vec![Some(Vec::new()); width]);
        let mut places = Vec::new();
        while let Some(row) = self.next_row(reader)? {
            if places.len() == places.capacity() {
                let more = places.len() / 2 + 16;
                let fits = places.try_reserve_exact(more).is_ok()
                    && plain.iter_mut().flatten().all(|values| values.try_reserve_exact(more).is_ok());
                fits.then_some(()).ok_or_else(|| too_large(reader, "the memory at hand"))?;
            }
            if reader.stated_rows().unwrap_or(0).max(places.len()).saturating_mul(width) > limits::CELLS {
                return Err(too_large(reader, &format!("the limit of {}", counted(limits::CELLS, "cell"))));
            }
            places.push(row.place);
            for (((heading, tally), kept), words) in
                reader.headings.iter().zip(&mut tallies).zip(&mut plain).zip(&mut *words)
            {
                match (tally.add(row.get(heading.position), row.place, self.markers), kept.as_mut()) {
                    (Some(value), Some(values)) => {
                        words.note(row.get(heading.position), value);
                        values.push(value);
                    }
                    _ => *kept = None,
                }
            }
        }
        if places.is_empty() {
            let rows = if self.weight.is_some() { "no row with a weight above zero" } else { "a header but no rows" };
            return Err(reader.error(format!("it has {rows}")));
        }
        plain.iter_mut().flatten().for_each(Vec::shrink_to_fit);
        Ok((tallies, plain, places))
    }

    pub fn convert(
        &self,
        reader: &mut Reader,
        plans: &mut [ColumnPlan],
        words: &mut [MissingWords],
        rows: usize,
        roles: &Roles,
    ) -> Result<()> {
        let open: Vec<usize> = (0..plans.len()).filter(|&i| !matches!(plans[i].store, Store::Complete(_))).collect();
        let reserved = plans.iter_mut().all(|plan| match &mut plan.store {
            Store::Values(values) => values.try_reserve_exact(rows).is_ok(),
            Store::Levels(levels, _) => levels.codes.try_reserve_exact(rows).is_ok(),
            Store::Complete(_) | Store::Dropped => true,
        });
        if !reserved || reader.headings.len() != plans.len() {
            return Err(if reserved {
                reader.error("it changed while being read")
            } else {
                too_large(reader, "the memory at hand")
            });
        }
        while let Some(row) = self.next_row(reader)? {
            for &column in &open {
                let (heading, ColumnPlan { kind, spelling, store, offsets }) =
                    (&reader.headings[column], &mut plans[column]);
                let (name, cell) = (&heading.name, row.get(heading.position));
                match store {
                    Store::Values(values) => {
                        offsets.extend((*kind == Kind::Time).then(|| date::offset(cell)));
                        values.push(cells::value(cell, *kind, spelling, self.markers).map_err(|_| {
                            let problem = cells::stray_problem(cell, *kind, spelling);
                            let hint = match () {
                                _ if Some(name) == roles.weight.as_ref() => String::new(),
                                _ if Some(name) == roles.target.as_ref() => {
                                    "; if it holds classes, pass --task classification".to_owned()
                                }
                                _ => format!("; if the column holds categories, pass --categorical {name:?}"),
                            };
                            reader.fault(row.place, name, &(problem + &hint))
                        })?);
                        words[column].note(cell, values[values.len() - 1]);
                    }
                    Store::Levels(levels, distinct) => {
                        let text = cell.trimmed().text();
                        levels.note_padding(cell);
                        *distinct += usize::from(levels.push(&text) && !self.markers.among_levels(&text));
                        if *distinct <= limits::LEVELS {
                            continue;
                        }
                        let needed =
                            roles.target.iter().chain(&roles.order).chain(&roles.groups).chain(&roles.categorical);
                        let is_id = 10 * limits::LEVELS >= 9 * levels.codes.len() || roles.ignore.contains(name);
                        if !is_id || needed.collect::<HashSet<_>>().contains(name) {
                            let problem = format!(
                                "it has more than the limit of {}; see --ignore",
                                counted(limits::LEVELS, "level")
                            );
                            return Err(reader.fault(row.place, name, &problem));
                        }
                        *store = Store::Dropped;
                    }
                    Store::Complete(_) | Store::Dropped => {}
                }
            }
        }
        Ok(())
    }
}

fn too_large(reader: &Reader, bound: &str) -> Error {
    reader.error(format!("the table is too large for {bound}; fit a sample of its rows"))
}
