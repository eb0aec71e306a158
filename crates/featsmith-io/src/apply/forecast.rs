//! Reads the history and the future of a forecast.

use featsmith::model::{Model, Output};
use featsmith::table::Table;

use super::{Applier, RowBlock};
use crate::bytes::source::Source;
use crate::error::Result;
use crate::settings::Settings;

impl<'a> Applier<'a> {
    /// Finds the columns that the history of a forecast must have, and those that it may.
    pub fn of_history(source: &mut Source, settings: &Settings, model: &'a Model, output: Output) -> Result<Self> {
        let needed = model.require_history()?.columns(&model.needed_pasts(output));
        let mut optional = model.inputs_known_ahead(output);
        optional.retain(|name| !needed.contains(name));
        let mut applier = Self::of_columns(source, settings, model, output, needed)?;
        applier.add_present(optional)?;
        applier.add_target(None)?;
        Ok(applier)
    }

    /// All rows of the file, of which there must be some.
    pub fn read_whole(&mut self) -> Result<RowBlock> {
        self.is_dated = true;
        self.narrow(&[]);
        self.read_block()?.ok_or_else(|| self.reader.error("there are no rows"))
    }

    /// The times of another file, with any series and inputs that are known ahead.
    pub fn read_future(&mut self, source: &mut Source) -> Result<Table> {
        let model = self.model;
        let history = model.require_history()?;
        let settings = Settings { sheet: None, header_row: None, ..self.settings.clone() };
        let mut future = Self::of_columns(source, &settings, model, self.output, vec![&history.time.name])?;
        future.add_present(history.series.iter().map(String::as_str).collect())?;
        future.add_present(model.inputs_known_ahead(self.output))?;
        let block = future.read_whole()?;
        self.reader.notes.append(&mut future.reader.notes);
        Ok(block.table)
    }
}
