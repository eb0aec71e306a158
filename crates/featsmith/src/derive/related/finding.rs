//! From what the user says of related tables to their links. A key, a parent or a time that is not given is found
//! where only one reading is possible.

use serde::{Deserialize, Serialize};

use super::keys::has_repeats;
use super::{Tables, in_table};
use crate::error::suggestion;
use crate::table::names::{names_a_birth, names_an_entity, words};
use crate::table::related::{Key, Link};
use crate::table::{Cells, Column, Kind, Notation, Table, all_rows};
use crate::{Error, Result};

/// So many rows tell whether a column holds dates or fractions, and mostly whether it repeats a value.
const GLANCE_ROWS: usize = 20_000;

/// What the user says of one related table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Declared {
    /// The table's name.
    pub name: String,
    /// Pairs of the parent's column and the table's own. There are none if they are to be found.
    pub on: Vec<(String, String)>,
    /// The column that says when each row became known.
    pub time: TableTime,
    /// The name of another related table. Without it, the main table is the parent if it has the keys.
    pub parent: Option<String>,
}

/// What the user says of the times of a table's rows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TableTime {
    /// Nothing.
    #[default]
    Unknown,
    /// That they have none.
    None,
    /// That this column holds them.
    Column(String),
}

/// One way to join a table.
#[derive(Clone)]
struct Reading {
    /// A position among the links so far, or `None` for the main table.
    parent: Option<usize>,
    on: Vec<(String, String)>,
}

/// Finds links one after another, so that each parent comes before its children.
pub(super) struct Finder<'a> {
    main: &'a Table,
    tables: &'a Tables,
    links: Vec<Link>,
}

impl<'a> Finder<'a> {
    /// The links with their keys and parents. The rest of each is yet to be learned.
    pub fn links(declared: &[Declared], main: &'a Table, tables: &'a Tables) -> Result<Vec<Link>> {
        check_names(declared)?;
        let mut finder = Self { main, tables, links: Vec::new() };
        let mut waiting: Vec<&Declared> = declared.iter().collect();
        while !waiting.is_empty() {
            let mut outcomes = Vec::new();
            for table in &waiting {
                outcomes.push(finder.reading(table)?);
            }
            // A column that is named as a key or is unique is better evidence than one that merely shares a name.
            let is_sure = |position: &usize| {
                outcomes[*position].as_ref().is_ok_and(|reading| finder.is_sure(waiting[*position], reading))
            };
            let next = (0..waiting.len()).find(is_sure).or_else(|| outcomes.iter().position(Result::is_ok));
            let Some(next) = next else {
                let first = waiting.iter().position(|table| !finder.possible_parents(table).is_empty()).unwrap_or(0);
                return Err(outcomes.swap_remove(first).err().expect("no table has a reading"));
            };
            let link = finder.link(waiting.remove(next), outcomes.swap_remove(next)?)?;
            finder.links.push(link);
        }
        Ok(finder.links)
    }

    fn table_of(&self, link: Option<usize>) -> Result<&'a Table> {
        link.map_or(Ok(self.main), |link| self.tables.named(&self.links[link].name))
    }

    /// Among the tables that are linked so far, the main one first.
    fn possible_parents(&self, table: &Declared) -> Vec<Option<usize>> {
        let linked = (0..self.links.len()).map(Some);
        match &table.parent {
            Some(name) => linked.filter(|link| link.is_some_and(|link| self.links[link].name == *name)).collect(),
            None => [None].into_iter().chain(linked).collect(),
        }
    }

    /// The one way to join a table to those that are linked so far. The inner error may go once more are linked.
    fn reading(&self, table: &Declared) -> Result<Result<Reading>> {
        let own = self.tables.named(&table.name)?;
        for (_, name) in &table.on {
            own.column(name).map_err(|error| in_table(&table.name, error))?;
        }
        let mut readings: Vec<Reading> = Vec::new();
        for parent in self.possible_parents(table) {
            let parent_table = self.table_of(parent)?;
            let keys = if table.on.is_empty() {
                let parent_name = parent.map(|parent| self.links[parent].name.as_str());
                shared_keys(parent_table, parent_name, own, &table.name).into_iter().map(|key| vec![key]).collect()
            } else {
                Vec::from_iter(
                    table.on.iter().all(|(name, _)| parent_table.column(name).is_ok()).then(|| table.on.clone()),
                )
            };
            for on in keys {
                // A key that the main table has is joined there.
                if readings.iter().all(|other| other.parent.is_some() || other.on != on) {
                    readings.push(Reading { parent, on });
                }
            }
        }
        Ok(self.only_reading(table, readings))
    }

    fn only_reading(&self, table: &Declared, readings: Vec<Reading>) -> Result<Reading> {
        let sure: Vec<&Reading> = readings.iter().filter(|reading| self.is_sure(table, reading)).collect();
        // Other shared columns may be parts of a key of several columns, unless one column is a whole key.
        let stands_alone = |reading: &Reading| {
            self.is_unique(table, reading)
                || readings.iter().filter(|other| other.parent == reading.parent).count() == 1
        };
        match (&readings[..], &sure[..]) {
            ([only], _) => Ok(only.clone()),
            (_, [only]) if stands_alone(only) => Ok((*only).clone()),
            _ => Err(self.no_single_reading(table, &readings)),
        }
    }

    /// Whether the user gave the key, or it looks like one.
    fn is_sure(&self, table: &Declared, reading: &Reading) -> bool {
        let (parent_name, own_name) = &reading.on[0];
        let is_key_of = |table: &Table| table.column(own_name).is_ok_and(is_unique);
        !table.on.is_empty()
            || names_an_entity(parent_name)
            || self.is_unique(table, reading)
            || self.tables.0.iter().any(|(_, table)| is_key_of(table))
    }

    /// Whether the reading's first column has no value twice, in the table or in its parent.
    fn is_unique(&self, table: &Declared, reading: &Reading) -> bool {
        let (parent_name, own_name) = &reading.on[0];
        let of_parent = self.table_of(reading.parent).and_then(|parent| parent.column(parent_name));
        of_parent.is_ok_and(is_unique) || self.tables.column(&table.name, own_name).is_ok_and(is_unique)
    }

    fn no_single_reading(&self, table: &Declared, readings: &[Reading]) -> Error {
        let name = &table.name;
        let parent_text = |reading: &Reading| match reading.parent {
            Some(parent) => format!("`{}`", self.links[parent].name),
            None => "the main table".to_owned(),
        };
        let texts: Vec<String> =
            readings.iter().map(|reading| format!("`{}` of {}", reading.on[0].0, parent_text(reading))).collect();
        let problem = match (&table.on[..], &texts[..], &table.parent) {
            ([], [], _) => format!("`{name}` shares no key with another table"),
            (on, [], parent) => {
                let keys: Vec<String> = on.iter().map(|(key, _)| format!("`{key}`")).collect();
                let parent = parent.as_ref().map_or("the main table".to_owned(), |parent| format!("`{parent}`"));
                format!("`{name}` is joined on {}, which {parent} lacks", keys.join(" and "))
            }
            _ => format!("`{name}` could be joined on {}", texts.join(", or on ")),
        };
        Error::Usage(format!("{problem}; name its key with on= and parent= (--join {name}.COL=[PARENT.]COL)"))
    }

    fn link(&self, table: &Declared, reading: Reading) -> Result<Link> {
        let mut keys = Vec::new();
        for (parent, own) in reading.on {
            let parent_kind = self.table_of(reading.parent)?.column(&parent)?.kind();
            let own_kind = self.tables.column(&table.name, &own)?.kind();
            keys.push(Key { parent, own, parent_kind, own_kind });
        }
        Ok(Link {
            name: table.name.clone(),
            parent: reading.parent,
            keys,
            time: None,
            is_lookup: false,
            fields: Vec::new(),
            matched_share: 0.0,
            longest_silence: 0,
        })
    }
}

/// Refuses a name that comes twice, a parent that is no table, and a cycle.
fn check_names(declared: &[Declared]) -> Result<()> {
    let named = |name: &str| declared.iter().find(|table| table.name == name);
    for (position, table) in declared.iter().enumerate() {
        let name = &table.name;
        if name.is_empty() || declared[..position].iter().any(|other| other.name == *name) {
            return Err(Error::Usage(format!("each related table needs a name of its own, and `{name}` is none")));
        }
        if let Some(parent) = table.parent.as_ref().filter(|parent| named(parent).is_none()) {
            let hint = suggestion(parent, declared.iter().map(|table| table.name.as_str()));
            return Err(Error::Usage(format!("the parent of `{name}` is `{parent}`, which is no related table{hint}")));
        }
        let ancestors = std::iter::successors(Some(table), |table| named(table.parent.as_ref()?)).skip(1);
        if ancestors.take(declared.len()).any(|ancestor| ancestor.name == *name) {
            let why = "its parents form a cycle, and must lead to the main table";
            return Err(Error::Usage(format!("`{name}` is its own ancestor: {why}")));
        }
    }
    Ok(())
}

/// The pairs of columns that may be keys: those of one name, and `id` beside `customer_id` for a table `customers`.
fn shared_keys(parent: &Table, parent_name: Option<&str>, own: &Table, own_name: &str) -> Vec<(String, String)> {
    let refers_to = |column: &Column, key: &Column, table: &str| {
        let thing = words(&column.name).concat();
        let thing = thing.strip_suffix("id").unwrap_or(&thing);
        let table = words(table).concat();
        key.name.eq_ignore_ascii_case("id") && !thing.is_empty() && table.trim_end_matches('s') == thing
    };
    let mut pairs = Vec::new();
    for of_parent in parent.columns() {
        for of_own in own.columns() {
            // Each table has an `id` of its own.
            let has_same_name = of_parent.name == of_own.name && !of_own.name.eq_ignore_ascii_case("id");
            let is_reference = refers_to(of_parent, of_own, own_name)
                || parent_name.is_some_and(|parent_name| refers_to(of_own, of_parent, parent_name));
            if (has_same_name || is_reference) && may_be_key(of_parent) && may_be_key(of_own) {
                pairs.push((of_parent.name.clone(), of_own.name.clone()));
            }
        }
    }
    pairs
}

/// Whether it holds text or whole numbers.
pub fn may_be_key(column: &Column) -> bool {
    match &column.cells {
        Cells::Numbers(values) => values.iter().take(GLANCE_ROWS).all(|value| value.is_nan() || value.fract() == 0.0),
        Cells::Categories { .. } => true,
        _ => false,
    }
}

fn is_unique(column: &Column) -> bool {
    column.rows() > 1 && are_unique(&[column])
}

/// Whether no two rows agree in all the columns.
pub(super) fn are_unique(columns: &[&Column]) -> bool {
    let heads: Vec<Column> = columns.iter().map(|column| head(column)).collect();
    !has_repeats(&Vec::from_iter(&heads)) && !has_repeats(columns)
}

fn head(column: &Column) -> Column {
    column.take(&all_rows(column.rows().min(GLANCE_ROWS)))
}

/// The column that dates the rows of a table, if any does.
pub(super) fn time_column<'a>(declared: &Declared, link: &Link, tables: &'a Tables) -> Result<Option<&'a Column>> {
    let name = &link.name;
    let is_date = |column: &&Column| {
        let is_key = link.keys.iter().any(|key| key.own == column.name);
        !is_key
            && !names_a_birth(&column.name)
            && (column.kind() == Kind::Time || Notation::of(&head(column)).is_some())
    };
    let dates: Vec<&Column> = match &declared.time {
        TableTime::None => return Ok(None),
        TableTime::Column(column) => return tables.column(name, column).map(Some),
        TableTime::Unknown => tables.named(name)?.columns().iter().filter(is_date).collect(),
    };
    if dates.len() > 1 {
        let names: Vec<String> = dates.iter().map(|column| format!("`{}`", column.name)).collect();
        return Err(Error::Usage(format!(
            "`{name}` has several dates, {}; say which tells when a row became known with time= (--table-time \
             {name}.COL), or that none does with time=False (--table-time {name}.)",
            names.join(" and ")
        )));
    }
    Ok(dates.first().copied())
}
