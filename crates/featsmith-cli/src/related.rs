//! The flags for related tables, and the reading of their files.

use std::path::{Path, PathBuf};

use clap::Args;
use featsmith::derive::related::{Declared, TableTime, Tables, may_be_key};
use featsmith::error::suggestion;
use featsmith::model::{Model, Output};
use featsmith::options::Options;
use featsmith_io::{Error, RelatedFile, Result, Settings};

use crate::output::tell_notes;

const HEADING: &str = "Related tables";

/// The files of related tables.
#[derive(Args)]
pub struct RelatedArgs {
    /// A table whose rows belong to those of DATA; its name is that of the file unless given (repeatable)
    #[arg(long, value_name = "[NAME=]FILE", value_parser = named_file, help_heading = HEADING)]
    related: Vec<(String, PathBuf)>,
}

/// How related tables are linked.
#[derive(Args)]
#[command(next_help_heading = HEADING)]
pub struct LinkArgs {
    /// A table's key, and the column of its parent that it equals [default: found] (repeatable)
    #[arg(long, value_name = "TABLE.COL=[PARENT.]COL", requires = "related")]
    join: Vec<String>,
    /// The column that says when a table's rows became known; `TABLE.` says that none does [default: found] (repeatable)
    #[arg(long, value_name = "TABLE.COL", requires = "related")]
    table_time: Vec<String>,
    /// The column of DATA that says when each prediction is made; later related rows do not count
    #[arg(long, value_name = "COL", conflicts_with = "time")]
    pub cutoff: Option<String>,
}

/// `NAME=FILE`, or a file whose name up to its first dot is that of the table.
fn named_file(text: &str) -> std::result::Result<(String, PathBuf), &'static str> {
    let path = Path::new(text);
    if let Some((name, file)) = text.split_once('=').filter(|_| !path.exists()) {
        return Ok((name.to_owned(), file.into()));
    }
    let name = path.file_prefix().filter(|_| text != "-").ok_or("it must be a file, or NAME=FILE")?;
    Ok((name.to_string_lossy().into_owned(), path.to_owned()))
}

impl RelatedArgs {
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.related.iter().map(|(_, path)| path.as_path())
    }

    /// The tables of a fit under these options.
    pub fn read(&self, options: &Options, settings: &Settings) -> Result<Tables> {
        let mut tables = Tables::default();
        for (name, path) in &self.related {
            let file = RelatedFile { name, path, settings };
            let (table, notes) =
                file.read(declared_keys(options, Some(name)), &options.categorical, &options.ignore)?;
            tell_notes(&notes);
            tables.0.push((name.clone(), table));
        }
        Ok(tables)
    }

    /// The tables that a model reads for `output`.
    pub fn read_for(&self, model: &Model, output: Output, settings: &Settings) -> Result<Tables> {
        self.check(model, output)?;
        let settings = &settings.clone().or_those_of(model);
        let needs = model.needed_tables(output);
        let mut tables = Tables::default();
        for (name, path) in self.related.iter().filter(|(name, _)| needs.iter().any(|(needed, _)| needed == name)) {
            let (table, notes) = RelatedFile { name, path, settings }.read_for(model, output)?;
            tell_notes(&notes);
            tables.0.push((name.clone(), table));
        }
        Ok(tables)
    }

    /// Refuses a table that the model does not know, and the lack of one that `output` needs.
    pub fn check(&self, model: &Model, output: Output) -> Result<()> {
        let names: Vec<&str> = self.related.iter().map(|(name, _)| name.as_str()).collect();
        if let Some(position) = (1..names.len()).find(|&position| names[..position].contains(&names[position])) {
            return Err(Error::usage(format!("--related names `{}` twice", names[position])));
        }
        Ok(model.check_tables(&names, output, "with --related NAME=FILE")?)
    }
}

/// The columns of a related table, or else of the main one, that the user names as keys.
fn declared_keys(options: &Options, table: Option<&str>) -> Vec<String> {
    let mut keys = Vec::new();
    for declared in &options.related {
        for (of_parent, own) in &declared.on {
            if Some(declared.name.as_str()) == table {
                keys.push(own.clone());
            } else if declared.parent.is_none() || declared.parent.as_deref() == table {
                keys.push(of_parent.clone());
            }
        }
    }
    keys
}

/// The main table's columns that may be keys: those that the user names, and those that a related table has too.
pub fn possible_keys(options: &Options, tables: &Tables) -> Vec<String> {
    let mut keys = declared_keys(options, None);
    for declared in options.related.iter().filter(|declared| declared.on.is_empty()) {
        let columns = tables.named(&declared.name).into_iter().flat_map(|table| table.columns());
        keys.extend(columns.filter(|column| may_be_key(column)).map(|column| column.name.clone()));
    }
    keys
}

impl LinkArgs {
    /// What the flags say of each table.
    pub fn declared(&self, files: &RelatedArgs) -> Result<Vec<Declared>> {
        let names: Vec<&str> = files.related.iter().map(|(name, _)| name.as_str()).collect();
        let unlinked = |name: &&str| Declared { name: (*name).to_owned(), ..Declared::default() };
        let mut declared: Vec<Declared> = names.iter().map(unlinked).collect();
        for text in &self.join {
            let (own, other) = text.split_once('=').unwrap_or((text, ""));
            let (table, own) = require_table("--join", own, &names)?;
            let (parent, of_parent) = match in_table(other, &names) {
                Some((parent, column)) => (Some(names[parent].to_owned()), column),
                None => (None, if other.is_empty() { own } else { other }),
            };
            let table = &mut declared[table];
            if !table.on.is_empty() && table.parent != parent {
                return Err(Error::usage(format!("--join gives `{}` two parents, and it may have one", table.name)));
            }
            table.parent = parent;
            table.on.push((of_parent.to_owned(), own.to_owned()));
        }
        for text in &self.table_time {
            let (table, column) = require_table("--table-time", text, &names)?;
            declared[table].time =
                if column.is_empty() { TableTime::None } else { TableTime::Column(column.to_owned()) };
        }
        Ok(declared)
    }
}

/// Of `TABLE.COL`: the table's position among the `names`, and the column.
fn in_table<'a>(text: &'a str, names: &[&str]) -> Option<(usize, &'a str)> {
    let column = |(table, name): (usize, &&str)| Some((table, text.strip_prefix(name)?.strip_prefix('.')?));
    names.iter().enumerate().filter_map(column).min_by_key(|(_, column)| column.len())
}

fn require_table<'a>(flag: &str, text: &'a str, names: &[&str]) -> Result<(usize, &'a str)> {
    in_table(text, names).ok_or_else(|| {
        let hint = suggestion(text.split('.').next().unwrap_or(text), names.iter().copied());
        Error::usage(format!("{flag} {text} must begin with the name of a related table and a dot{hint}"))
    })
}
