//! What a schema holds of related tables: how they are linked, and the variables that are worked out from them.
//! `derive` works those out, and `docs/related.md` describes them.

mod aggregate;
mod text;
mod validity;

use serde::{Deserialize, Serialize};

pub use self::aggregate::{Aggregate, Comparison, Condition, FieldId, Statistic, Subject};
pub use self::text::window_text;
use super::history::Clock;
use super::{ColumnInfo, Kind};
use crate::error::suggestion;

/// How a model reads related tables.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Relations {
    /// One for each table. A parent comes before its children.
    pub links: Vec<Link>,
    /// When each main row's prediction is made.
    pub cutoff: Option<Cutoff>,
    /// What times are compared on: UTC if all of them had a zone, and else the wall clock.
    pub clock: Clock,
    /// The main table's keys that are no inputs.
    pub identifiers: Vec<String>,
    /// The variables, in the order of their columns.
    pub variables: Vec<RelatedVariable>,
}

/// The moment from which related rows no longer count.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cutoff {
    /// The main table's column of times.
    pub column: ColumnInfo,
    /// The milliseconds by which the cutoff comes before that time.
    pub lead: i64,
}

/// A related table, and how its rows belong to those of its parent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link {
    /// The table's name.
    pub name: String,
    /// The position of its parent's link. `None` is the main table.
    pub parent: Option<usize>,
    /// Rows match if they agree in all of these.
    pub keys: Vec<Key>,
    /// The column that says when each row became known.
    pub time: Option<ColumnInfo>,
    /// Whether no two rows share a key.
    pub is_lookup: bool,
    /// The columns that variables may read.
    pub fields: Vec<Field>,
    /// The share of the main rows that had a row of it in training.
    pub matched_share: f64,
    /// The most milliseconds that lay between a training cutoff and the table's latest row before it.
    pub longest_silence: i64,
}

/// A column of the parent, and the table's own column that must equal it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Key {
    /// The parent's column.
    pub parent: String,
    /// The table's own.
    pub own: String,
    /// What the parent's column held in training.
    pub parent_kind: Kind,
    /// What the table's own held.
    pub own_kind: Kind,
}

/// A column of a related table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    /// What it held. An aggregate takes its special values for missing cells.
    pub column: ColumnInfo,
    /// Whether its cells are levels, although they may be written as numbers.
    pub is_category: bool,
}

/// An aggregate as a column of a schema.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RelatedVariable {
    /// As a formula writes it.
    pub name: String,
    /// What it is.
    #[serde(flatten)]
    pub aggregate: Aggregate,
    /// The nats of picking it among all that a search could have tried. The user's own choice has none.
    pub nats: f64,
}

impl Relations {
    /// An aggregate as a variable that costs so many nats.
    pub fn variable(&self, aggregate: Aggregate, nats: f64) -> RelatedVariable {
        RelatedVariable { name: self.text(&aggregate), aggregate, nats }
    }

    /// The same relations with only these variables.
    pub fn with_variables(&self, variables: &[&RelatedVariable]) -> Self {
        Self { variables: variables.iter().copied().cloned().collect(), ..self.clone() }
    }

    /// The position of the table of this name.
    pub fn table_named(&self, name: &str) -> Option<usize> {
        self.links.iter().position(|link| link.name == name)
    }

    /// A column of a related table.
    pub fn field(&self, id: FieldId) -> &Field {
        &self.links[id.table].fields[id.position]
    }

    /// The columns of one table.
    pub fn fields_of(&self, table: usize) -> impl Iterator<Item = FieldId> + use<> {
        (0..self.links[table].fields.len()).map(move |position| FieldId { table, position })
    }

    /// The column of this name in one table, or the problem in words.
    pub fn field_named(&self, table: usize, name: &str) -> Result<FieldId, String> {
        let link = &self.links[table];
        let Some(id) = self.fields_of(table).find(|&id| self.field(id).column.name == name) else {
            let hint = suggestion(name, link.fields.iter().map(|field| field.column.name.as_str()));
            return Err(format!("table `{}` has no column `{name}` besides its keys and time{hint}", link.name));
        };
        match self.field(id).column.set_aside {
            Some(why) => Err(format!("column `{}` is set aside ({})", self.full_name(id), why.reason())),
            None => Ok(id),
        }
    }

    /// Such as `orders.amount`, which is how options name the column.
    pub fn full_name(&self, id: FieldId) -> String {
        format!("{}.{}", self.links[id.table].name, self.field(id).column.name)
    }

    /// The column that has this [`Relations::full_name`].
    pub fn field_called(&self, full_name: &str) -> Option<FieldId> {
        let mut fields = (0..self.links.len()).flat_map(|table| self.fields_of(table));
        fields.find(|&id| self.full_name(id) == full_name)
    }

    /// The tables that lead from the main one to this one, which comes last.
    pub fn path(&self, table: usize) -> Vec<usize> {
        let mut path: Vec<usize> = std::iter::successors(Some(table), |&table| self.links[table].parent).collect();
        path.reverse();
        path
    }

    /// Whether a main row has at most one row of this table.
    pub fn is_lookup_of_main(&self, table: usize) -> bool {
        self.path(table).into_iter().all(|table| self.links[table].is_lookup)
    }

    /// The table whose time the rows of this one have: itself, or its nearest dated ancestor.
    pub fn dated_by(&self, table: usize) -> Option<usize> {
        self.path(table).into_iter().rfind(|&table| self.links[table].time.is_some())
    }

    /// Whether each row of `table` has at most one row of `other`: one on its path, or a lookup of such a one.
    pub fn can_read(&self, table: usize, other: usize) -> bool {
        let path = self.path(table);
        let to_other = self.path(other);
        path[0] == to_other[0] && to_other.iter().all(|step| path.contains(step) || self.links[*step].is_lookup)
    }

    /// The tables that an aggregate reads, ascending.
    pub fn tables_read(&self, aggregate: &Aggregate) -> Vec<usize> {
        let ends = aggregate.fields().map(|field| field.table).chain([aggregate.table]);
        let mut tables: Vec<usize> = ends.flat_map(|table| self.path(table)).collect();
        tables.sort_unstable();
        tables.dedup();
        tables
    }

    /// Whether an aggregate's value depends on the cutoff.
    pub fn reads_cutoff(&self, aggregate: &Aggregate) -> bool {
        let is_dated = |table: usize| self.links[table].time.is_some();
        aggregate.statistic == Statistic::DaysSince || self.tables_read(aggregate).into_iter().any(is_dated)
    }

    /// The main table's columns that an aggregate reads.
    pub fn main_columns_of(&self, aggregate: &Aggregate) -> Vec<&str> {
        let keys = self.links[self.path(aggregate.table)[0]].keys.iter().map(|key| key.parent.as_str());
        let cutoff = self.cutoff.iter().filter(|_| self.reads_cutoff(aggregate));
        keys.chain(cutoff.map(|cutoff| cutoff.column.name.as_str())).collect()
    }

    /// The columns that link a table to its parent and its children. `None` is the main table.
    pub fn keys_of(&self, table: Option<usize>) -> Vec<&str> {
        let own = table.into_iter().flat_map(|table| &self.links[table].keys).map(|key| key.own.as_str());
        let of_children = self.links.iter().filter(|link| link.parent == table).flat_map(|link| &link.keys);
        distinct(own.chain(of_children.map(|key| key.parent.as_str())))
    }

    /// The main table's keys, and its cutoff.
    pub fn main_columns(&self) -> Vec<&str> {
        let cutoff = self.cutoff.iter().map(|cutoff| cutoff.column.name.as_str());
        distinct(self.keys_of(None).into_iter().chain(cutoff))
    }

    /// The columns of one table that these aggregates read: its keys, its time, the keys of its children, and others.
    pub fn columns_read(&self, table: usize, aggregates: &[&Aggregate]) -> Vec<&str> {
        let tables: Vec<usize> = aggregates.iter().flat_map(|aggregate| self.tables_read(aggregate)).collect();
        if !tables.contains(&table) {
            return Vec::new();
        }
        let link = &self.links[table];
        let mut names: Vec<&str> = link.keys.iter().map(|key| key.own.as_str()).collect();
        names.extend(link.time.iter().map(|time| time.name.as_str()));
        for child in tables.iter().map(|&other| &self.links[other]).filter(|other| other.parent == Some(table)) {
            names.extend(child.keys.iter().map(|key| key.parent.as_str()));
        }
        let fields = aggregates.iter().flat_map(|aggregate| aggregate.fields()).filter(|field| field.table == table);
        names.extend(fields.map(|field| self.field(field).column.name.as_str()));
        distinct(names)
    }
}

/// Each name once, where it first came.
fn distinct<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let mut kept = Vec::new();
    for name in names {
        if !kept.contains(&name) {
            kept.push(name);
        }
    }
    kept
}
