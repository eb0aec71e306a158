//! Reads a related table, whole. Its keys and levels stay exactly as they are written, as a database would hold them.

use std::path::Path;

use featsmith::model::{Model, Note, Output};
use featsmith::table::Table;

use crate::bytes::source::Source;
use crate::error::Result;
use crate::learn::learn;
use crate::learn::roles::Roles;
use crate::settings::Settings;

/// A related table in a file.
pub struct RelatedFile<'a> {
    /// The table's name.
    pub name: &'a str,
    /// Where it is.
    pub path: &'a Path,
    /// Those of the main table. What only suits that one file is not taken over.
    pub settings: &'a Settings,
}

impl RelatedFile<'_> {
    /// For a fit. The names in `categorical` and `ignore` that are this table's begin with its own and a dot.
    pub fn read(&self, keys: Vec<String>, categorical: &[String], ignore: &[String]) -> Result<(Table, Vec<Note>)> {
        let own = |names: &[String]| {
            let own_names = names.iter().filter_map(|name| name.strip_prefix(self.name)?.strip_prefix('.'));
            own_names.map(str::to_owned).collect()
        };
        self.read_as(Roles { keys, categorical: own(categorical), ignore: own(ignore), ..Roles::default() })
    }

    /// For a model. The notes are only the warnings.
    pub fn read_for(&self, model: &Model, output: Output) -> Result<(Table, Vec<Note>)> {
        let needs = model.needed_tables(output);
        let needed = needs.iter().filter(|(name, _)| *name == self.name).flat_map(|(_, columns)| columns);
        let mut roles = Roles { only: Some(needed.map(|&name| name.to_owned()).collect()), ..Roles::default() };
        if let Some(relations) = &model.schema.related
            && let Some(table) = relations.table_named(self.name)
        {
            let categories = relations.links[table].fields.iter().filter(|field| field.is_category);
            roles.keys.extend(categories.map(|field| field.column.name.clone()));
            roles.keys.extend(relations.keys_of(Some(table)).into_iter().map(str::to_owned));
        }
        let (table, mut notes) = self.read_as(roles)?;
        notes.retain(|note| note.warning);
        Ok((table, notes))
    }

    fn read_as(&self, roles: Roles) -> Result<(Table, Vec<Note>)> {
        let Settings { decimal, date_order, missing, .. } = self.settings.clone();
        let settings = Settings { decimal, date_order, missing, keep_case: true, ..Settings::default() };
        let mut roles = Roles { keeps_long_codes: true, ..roles };
        let learned = learn(&mut Source::open(self.path)?, &settings, &mut roles, &|_| {})?;
        let in_table = |note: Note| Note { text: format!("related table `{}`: {}", self.name, note.text), ..note };
        Ok((learned.table, learned.notes.into_iter().map(in_table).collect()))
    }
}
