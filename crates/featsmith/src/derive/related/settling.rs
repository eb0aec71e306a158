//! Learns from the training tables how a model will read them.

use super::branch::Branch;
use super::finding::{Declared, Finder, TableTime, are_unique, time_column};
use super::{RelatedRows, Tables, in_table};
use crate::table::history::Clock;
use crate::table::names::names_an_entity;
use crate::table::related::{Cutoff, Field, Link, Relations};
use crate::table::{self, Column, ColumnInfo, Kind, MISSING, Partition, Table, all_rows, evenly_spaced};
use crate::{Error, Result};

/// The main rows whose related rows are looked at, and the most rows of each table that then are.
const MAIN_ROWS: usize = 4000;
const RELATED_ROWS: usize = 50_000;
/// A key with no more values than this is also a category.
const FEW_KEYS: usize = 50;
/// So is that of a lookup, if its values have so many main rows on average.
const ROWS_PER_LEVEL: usize = 10;

/// What the user says of related tables.
pub struct Settling<'a> {
    /// Each table.
    pub declared: &'a [Declared],
    /// The main table's column of cutoffs, and the milliseconds by which they come before its times.
    pub cutoff: Option<(&'a str, i64)>,
    /// The columns to read as categories. Those of related tables go by [`Relations::full_name`].
    pub categorical: &'a [String],
    /// The columns to leave out, named likewise.
    pub ignore: &'a [String],
}

/// How a model will read its related tables.
pub struct Settled {
    /// They have no variables yet.
    pub relations: Relations,
    /// How many related rows there are for each main row.
    pub rows_per_main_row: f64,
    /// The links of which something was found and not given, in words.
    pub findings: Vec<String>,
}

impl Settling<'_> {
    /// Finds the links, and learns the columns from rows that the main rows may see.
    pub fn settle(&self, main: &Table, related: &dyn RelatedRows) -> Result<Settled> {
        let heads = related.heads()?;
        for Declared { name, .. } in self.declared {
            if heads.named(name)?.rows() == 0 {
                return Err(Error::Data(format!("related table `{name}` has no rows")));
            }
        }
        let mut relations = Relations {
            links: Finder::links(self.declared, main, &heads)?,
            cutoff: None,
            clock: Clock::Wall,
            identifiers: Vec::new(),
            variables: Vec::new(),
        };
        self.settle_times(&mut relations, main, &heads)?;
        // This refuses an empty cutoff by its row in the whole table.
        relations.cutoffs(main)?;

        let sample = main.take(&evenly_spaced(&all_rows(main.rows()), MAIN_ROWS));
        let tables = related.reached(&relations, &sample)?;
        let mut related_rows = 0;
        for table in 0..relations.links.len() {
            let branch = Branch::new(&relations, &tables, &sample, table)?;
            if branch.positions() == 0 {
                require_a_match(&relations, table, main, &related.reached(&relations, main)?)?;
            }
            related_rows += branch.positions();
            relations.links[table] = self.learned_link(&branch)?;
        }
        relations.identifiers = self.identifiers(&relations, main)?;
        let found = relations.links.iter().filter(|link| self.was_found(link));
        let findings = found.map(|link| relations.link_words(link)).collect();
        Ok(Settled { relations, rows_per_main_row: related_rows as f64 / sample.rows().max(1) as f64, findings })
    }

    fn declared(&self, link: &Link) -> &Declared {
        self.declared.iter().find(|table| table.name == link.name).expect("each link was declared")
    }

    fn was_found(&self, link: &Link) -> bool {
        let declared = self.declared(link);
        declared.on.is_empty()
            || (declared.parent.is_none() && link.parent.is_some())
            || (declared.time == TableTime::Unknown && link.time.is_some())
    }

    /// Gives the relations their cutoff, their tables' times, and the clock on which those are compared.
    fn settle_times(&self, relations: &mut Relations, main: &Table, heads: &Tables) -> Result<()> {
        if let Some((name, lead)) = self.cutoff {
            let column = main.column(name).map_err(|error| Error::Usage(format!("the cutoff is missing: {error}")))?;
            relations.cutoff = Some(Cutoff { column: learn_times(column)?, lead });
        }
        let cutoff_zone = relations.cutoff.as_ref().and_then(|cutoff| cutoff.column.zone.clone());
        for link in &mut relations.links {
            let Some(column) = time_column(self.declared(link), link, heads)? else { continue };
            let name = &link.name;
            if self.cutoff.is_none() {
                return Err(Error::Usage(format!(
                    "`{name}` is dated by `{}`, so it may hold rows from after a prediction is made; name the main \
                     table's column that says when that is with cutoff= (--cutoff COL), or say that all its rows are \
                     known with time=False (--table-time {name}.)",
                    column.name
                )));
            }
            link.time = Some(learn_times(column).map_err(|error| in_table(name, error))?);
        }
        let mut times: Vec<&mut ColumnInfo> =
            relations.links.iter_mut().filter_map(|link| link.time.as_mut()).collect();
        if cutoff_zone.is_some() && times.iter().all(|time| time.zone.is_some()) {
            relations.clock = Clock::Utc;
        } else if cutoff_zone.is_some() {
            for time in times.iter_mut().filter(|time| time.zone.is_some()) {
                time.zone.clone_from(&cutoff_zone);
            }
        }
        Ok(())
    }

    /// The link of a branch's table, with all that its rows show.
    fn learned_link(&self, branch: &Branch) -> Result<Link> {
        let relations = branch.relations;
        let link = &relations.links[branch.table];
        let table = branch.tables.named(&link.name)?;
        let keys = link.keys.iter().map(|key| table.column(&key.own)).collect::<Result<Vec<_>>>()?;
        let mut seen = branch.rows_of(branch.table)?.to_vec();
        seen.sort_unstable();
        seen.dedup();
        let seen = evenly_spaced(&seen, RELATED_ROWS);

        let all_keys = relations.keys_of(Some(branch.table));
        let mut fields = Vec::new();
        for column in table.columns() {
            let is_time = link.time.as_ref().is_some_and(|time| time.name == column.name);
            if !is_time && link.keys.iter().all(|key| key.own != column.name) {
                let is_key = all_keys.contains(&column.name.as_str());
                let field = self.learn_field(&link.name, &column.take(&seen), is_key);
                fields.push(field.map_err(|error| in_table(&link.name, error.among(&seen)))?);
            }
        }
        let coverage = branch.coverage()?;
        Ok(Link {
            is_lookup: are_unique(&keys),
            fields,
            matched_share: coverage.matched as f64 / coverage.main_rows.max(1) as f64,
            longest_silence: branch.longest_silence(),
            ..link.clone()
        })
    }

    fn learn_field(&self, table: &str, column: &Column, is_key: bool) -> Result<Field> {
        let full_name = format!("{table}.{}", column.name);
        let is_categorical = self.categorical.contains(&full_name);
        let is_ignored = self.ignore.contains(&full_name);
        let declared = table::Declared { is_ignored, is_categorical, may_be_times: !is_key };
        let (mut info, column) = ColumnInfo::learn(column, declared)?;
        let is_code = is_categorical || is_key || names_an_entity(&column.name);
        let is_category = info.kind == Kind::Category || (is_code && info.kind == Kind::Number);
        if !is_category && info.set_aside.is_none() {
            info.learn_stand_ins(&column.as_numbers(info.kind)?);
        }
        Ok(Field { column: info, is_category })
    }

    /// [`Relations::identifiers`].
    fn identifiers(&self, relations: &Relations, main: &Table) -> Result<Vec<String>> {
        let mut identifiers = Vec::new();
        for link in relations.links.iter().filter(|link| link.parent.is_none()) {
            for key in link.keys.iter().filter(|key| key.parent_kind != Kind::Time) {
                let name = &key.parent;
                let values = Partition::by_columns(&[main.column(name)?.clone()]).map_or(0, |rows| rows.count());
                let are_repeated = values * ROWS_PER_LEVEL <= main.rows();
                let is_category = are_repeated && (values <= FEW_KEYS || link.is_lookup);
                let has_role = self.categorical.contains(name) || self.ignore.contains(name);
                if !is_category && !has_role && !identifiers.contains(name) {
                    identifiers.push(name.clone());
                }
            }
        }
        Ok(identifiers)
    }
}

/// How a column of times is read. It refuses one that holds anything else.
fn learn_times(column: &Column) -> Result<ColumnInfo> {
    let declared = table::Declared { is_ignored: false, is_categorical: false, may_be_times: true };
    let rows = evenly_spaced(&all_rows(column.rows()), RELATED_ROWS);
    let sample = column.take(&rows);
    let (info, _) = ColumnInfo::learn(&sample, declared).map_err(|error| error.among(&rows))?;
    let cells = sample.as_times(info.notation).map_err(|error| error.among(&rows))?;
    let (read, _) = ColumnInfo::learn(&Column { cells, ..sample }, declared)?;
    Ok(ColumnInfo { notation: info.notation, ..read })
}

/// Refuses a table of which no main row sees any row.
fn require_a_match(relations: &Relations, table: usize, main: &Table, tables: &Tables) -> Result<()> {
    if Branch::new(relations, tables, main, table)?.positions() > 0 {
        return Ok(());
    }
    let link = &relations.links[table];
    let name = &link.name;
    let parent = link.parent.map_or(Ok(main), |parent| tables.named(&relations.links[parent].name))?;
    let (matched, _) = tables.matched(link, parent)?;
    if link.time.is_some() && matched.of_own.iter().any(|&code| code != MISSING) {
        return Err(Error::Data(format!("no row of `{name}` lies before the cutoff of a main row with its key")));
    }
    let example = |column: &Column| match (0..column.rows()).find_map(|row| column.text(row)) {
        Some(text) => format!("`{}` has values such as {text:?}", column.name),
        None => format!("`{}` has no value", column.name),
    };
    let mut examples = Vec::new();
    for key in &link.keys {
        let own = example(tables.column(name, &key.own)?);
        examples.push(format!("its {own}, and its parent's {}", example(parent.column(&key.parent)?)));
    }
    Err(Error::Data(format!("the keys of `{name}` never match: {}", examples.join("; "))))
}

impl Relations {
    /// Such as "`orders` joins the main table on `customer`, with many rows for each, and is dated by `placed`".
    pub fn link_words(&self, link: &Link) -> String {
        let parent = link.parent.map_or("the main table".to_owned(), |parent| format!("`{}`", self.links[parent].name));
        let mut keys = Vec::new();
        for key in &link.keys {
            let is_same = key.own == key.parent;
            keys.push(if is_same { format!("`{}`", key.own) } else { format!("`{}` = `{}`", key.own, key.parent) });
        }
        let rows = if link.is_lookup { "one row" } else { "several rows" };
        let time = link.time.as_ref().map_or(String::new(), |time| format!(", and is dated by `{}`", time.name));
        format!("`{}` joins {parent} on {}, with {rows} for a key{time}", link.name, keys.join(" and "))
    }
}
