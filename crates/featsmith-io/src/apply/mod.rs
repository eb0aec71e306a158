//! Reads a file for a model, block by block. The schema says what each column holds.

mod forecast;
mod input;
pub mod score;
mod validate;

use std::collections::HashSet;
use std::path::PathBuf;

use featsmith::derive::related::{Coverage, Tables};
use featsmith::model::{Model, Note, Output};
use featsmith::table::{Kind, Table, Task, Vocabulary, Zone};

use self::input::{InputColumn, UnreadCell};
pub use self::validate::Checked;
use crate::bytes::source::Source;
use crate::cells;
use crate::cells::missing::MissingMarkers;
use crate::cells::spelling::{Spelling, Unread};
use crate::columns::levels::KnownLevels;
use crate::columns::tally::{self, Ambiguity, ColumnTally, Hints};
use crate::columns::weights::is_zero;
use crate::error::{Error, Result};
use crate::reader::Reader;
use crate::rows::row::Row;
use crate::settings::Settings;
use crate::training::{TrainingFile, takes_stored_times};

/// A block ends when its rows, with the values that are made for them, take this much memory.
const BLOCK_BYTES: usize = 16 << 20;

/// Some rows of a file.
pub struct RowBlock {
    /// The rows as the file has them.
    pub rows: Vec<Row>,
    /// The columns that the model reads, under the model's names.
    pub table: Table,
}

/// Reads a file of any length for a model.
pub struct Applier<'a> {
    model: &'a Model,
    name: PathBuf,
    reader: Reader,
    settings: Settings,
    training: TrainingFile,
    markers: MissingMarkers,
    inputs: Vec<InputColumn>,
    /// The position of a weight column, whose zeros drop their rows.
    weight: Option<usize>,
    output: Output,
    /// Whether rows get history variables. They then read each other, so the file is one block.
    is_dated: bool,
    /// The earlier rows that they also read.
    history: Option<Table>,
    /// The related tables, and how well they have covered the rows so far.
    related: Tables,
    coverage: Vec<Coverage>,
}

impl<'a> Applier<'a> {
    /// Finds the columns that `output` needs, or names those that are absent.
    pub fn open(source: &mut Source, settings: &Settings, model: &'a Model, output: Output) -> Result<Self> {
        let optional = model.inputs_of_the_past(output);
        let mut needed = model.needed_columns(output);
        needed.retain(|name| !optional.contains(name));
        let mut applier = Self::of_columns(source, settings, model, output, needed)?;
        applier.add_present(optional)?;
        if applier.is_dated && applier.find([model.target.name.as_str()]).is_ok() {
            applier.add_target(None)?;
        }
        Ok(applier)
    }

    /// Reads the earlier rows that the model's history variables need.
    pub fn read_history(&mut self, source: &mut Source) -> Result<()> {
        let model = self.model;
        let variables = self.model.needed_pasts(self.output);
        let Some(history) = &model.schema.history else {
            return Err(Error::usage("--history is for a model that was fitted with --time"));
        };
        let settings = Settings { sheet: None, header_row: None, ..self.settings.clone() };
        let mut earlier = Self::of_columns(source, &settings, model, self.output, history.columns(&variables))?;
        if variables.iter().any(|past| history.reads_target(past)) {
            earlier.add_target(None)?;
        }
        earlier.narrow(&[]);
        self.history = earlier.read_block()?.map(|block| block.table);
        self.reader.notes.append(&mut earlier.reader.notes);
        Ok(())
    }

    /// Takes the related tables that the model reads.
    pub fn set_related(&mut self, related: Tables) {
        self.related = related;
    }

    fn of_columns(
        source: &mut Source,
        settings: &Settings,
        model: &'a Model,
        output: Output,
        needed: Vec<&str>,
    ) -> Result<Self> {
        let training = TrainingFile::of(model);
        let mut applier = Self {
            model,
            reader: Reader::open_for(model, source, settings, false)?,
            name: source.name().to_owned(),
            settings: settings.clone(),
            markers: training.markers(settings),
            training,
            inputs: Vec::new(),
            weight: None,
            output,
            is_dated: !model.needed_pasts(output).is_empty(),
            history: None,
            related: Tables::default(),
            coverage: Vec::new(),
        };
        applier.add_inputs(&needed)?;
        Ok(applier)
    }

    /// Adds those of the model's columns that the file has.
    fn add_present(&mut self, mut names: Vec<&str>) -> Result<()> {
        names.retain(|&name| self.find([name]).is_ok());
        self.add_inputs(&names)
    }

    fn add_inputs(&mut self, names: &[&str]) -> Result<()> {
        let model = self.model;
        let schema = &model.schema;
        for (name, column) in names.iter().zip(self.find(names.iter().copied())?) {
            // An exposure or an offset has no variable.
            let variable = schema.variable_named(name);
            let is_linking = schema.related.iter().any(|relations| relations.main_columns().contains(name));
            let info = schema.columns.iter().find(|info| info.name == *name);
            let kind = info.filter(|_| variable.is_some() || is_linking).map_or(Kind::Number, |info| info.kind);
            // Nor has a series or a key that is no input, and a text has no levels.
            let is_series = model.options.series.iter().any(|series| series == name);
            let is_label = is_series || kind == Kind::Category;
            // The tags of a list count as its levels, so that a tag such as `n/a` is not read as a gap.
            let known = variable.map(|id| schema.variable(id)).and_then(|variable| {
                variable.levels().or_else(|| variable.vocabulary.as_ref().and_then(Vocabulary::tags))
            });
            let levels = known.or(is_label.then_some(&[]));
            self.add(name, column, kind, levels)?;
        }
        Ok(())
    }

    fn add(&mut self, name: &str, column: usize, kind: Kind, levels: Option<&[String]>) -> Result<()> {
        let mut trained = self.training.columns.get(name).cloned().unwrap_or_default();
        // A file with another separator comes from elsewhere, and so may its decimal mark.
        if self.training.separator != self.reader.layout.separator {
            trained.decimal = None;
        }
        let spelling = Spelling {
            decimal: self.settings.decimal,
            date_order: self.settings.date_order,
            ..trained.carried_over(self.reader.layout.sheet.is_some())
        };
        let is_key = self.model.schema.related.iter().any(|relations| relations.keys_of(None).contains(&name));
        let keep_case = self.training.keep_case || self.settings.keep_case || is_key;
        let levels = levels.map(|levels| KnownLevels::new(levels, keep_case));
        let position = self.reader.headings[column].position;
        let info = self.model.schema.columns.iter().find(|info| kind == Kind::Time && info.name == name);
        let (notation, zone) = info.map_or((None, None), |info| (info.notation, info.zone.clone()));
        let (file_zone, ticks) = self.zone_and_ticks(column)?;
        let name = name.to_owned();
        self.inputs.push(InputColumn {
            name,
            position,
            kind,
            notation,
            zone,
            file_zone,
            ticks,
            levels,
            spelling,
            trained,
        });
        Ok(())
    }

    /// [`InputColumn::file_zone`] and [`InputColumn::ticks`].
    fn zone_and_ticks(&mut self, column: usize) -> Result<(Option<Zone>, Option<f64>)> {
        let heading = &self.reader.headings[column];
        let unknown = |error| self.reader.error(format!("column `{}`: {error}", heading.name));
        let zone = heading.zone().map(Zone::parse).transpose().map_err(unknown)?;
        if !takes_stored_times(self.model) {
            return Ok((zone, None));
        }
        let ticks = heading.ticks_per_second().filter(|&ticks| ticks > 1.0);
        let unit = match &zone {
            Some(zone) if *zone != Zone::Fixed(0) => "UTC",
            _ if ticks.is_some() => "the file's own fractions of a second",
            _ => return Ok((None, None)),
        };
        self.reader.notes.push(Note::warning(format!(
            "column `{}` is read in {unit}, since the model keeps no time zone or unit; if Python fitted it, fit it \
             again",
            heading.name
        )));
        Ok((None, ticks))
    }

    /// The file's table.
    pub fn reader(&self) -> &Reader {
        &self.reader
    }

    /// Lets the format skip the columns that the model does not read, but for those at the `passed` positions.
    pub fn narrow(&mut self, passed: &[usize]) {
        let read = self.inputs.iter().map(|input| input.position);
        self.reader.narrow(&read.chain(passed.iter().copied()).collect::<Vec<_>>());
    }

    /// What the user should hear about the file so far.
    pub fn notes(&self) -> &[Note] {
        &self.reader.notes
    }

    /// Puts the file, and a cell's place in it, into one of the engine's errors about a block.
    pub fn locate(&self, error: featsmith::Error, rows: &[Row]) -> Error {
        Error::located(error, &self.name, |row| rows.get(row).map(|row| row.place))
    }

    /// The next rows, or `None` at the end.
    pub fn next_block(&mut self) -> Result<Option<RowBlock>> {
        let Some(RowBlock { rows, table }) = self.read_block()? else {
            let warnings = self.model.related_warnings(&std::mem::take(&mut self.coverage));
            self.reader.notes.extend(warnings.into_iter().map(Note::warning));
            return Ok(None);
        };
        let recalled = self.model.recall(&table, self.history.as_ref(), self.output, Some(1));
        let (table, shortfall) = recalled.map_err(|error| self.locate(error, &rows))?;
        let warnings = self.model.history_warnings(shortfall, rows.len(), self.output, "--history FILE");
        self.reader.notes.extend(warnings.into_iter().map(Note::warning));
        let joined = self.model.join(&table, &self.related, self.output, Some(1));
        let (table, coverage) = joined.map_err(|error| self.locate(error, &rows))?;
        Coverage::merge_into(&mut self.coverage, coverage);
        Ok(Some(RowBlock { rows, table }))
    }

    fn read_block(&mut self) -> Result<Option<RowBlock>> {
        let rows = self.read_rows()?;
        if rows.is_empty() {
            return Ok(None);
        }
        let mut columns = Vec::new();
        // Made only if some column's spelling is still open.
        let mut tallies = None;
        for input in 0..self.inputs.len() {
            let mut column = self.inputs[input].read(&rows, &self.markers);
            if let Err(UnreadCell { why: Unread::Unsettled, .. }) = column {
                let tallies = tallies.get_or_insert_with(|| self.survey(&rows));
                self.settle(input, tallies)?;
                column = self.inputs[input].read(&rows, &self.markers);
            }
            columns.push(column.map_err(|unread| self.stray_error(&self.inputs[input], unread.row))?);
        }
        Ok(Some(RowBlock { table: Table::new(columns, rows.len())?, rows }))
    }

    /// The rows of the next block, without those of weight 0.
    fn read_rows(&mut self) -> Result<Vec<Row>> {
        let made = self.inputs.len() + self.model.representation.inputs.len() + self.model.target.classes.len();
        // Each block passes over the related tables, so it is as large as they are.
        let related_cells: usize = self.related.0.iter().map(|(_, table)| table.rows() * table.columns().len()).sum();
        let most_bytes = BLOCK_BYTES.max(related_cells * size_of::<f64>());
        let mut rows = Vec::new();
        let mut bytes = 0;
        while (bytes < most_bytes || self.is_dated)
            && let Some(row) = self.reader.next_row()?
        {
            if !self.weight.is_some_and(|position| row.is_blank() || is_zero(row.get(position))) {
                bytes += row.bytes() + made * size_of::<f64>();
                rows.push(row);
            }
        }
        Ok(rows)
    }

    fn stray_error(&self, input: &InputColumn, row: &Row) -> Error {
        let problem = cells::stray_problem(row.get(input.position), input.kind, &input.spelling);
        self.reader.cell_error(row.place, &input.name, &problem)
    }

    /// The looks of every column of the block, since those that the model ignores show the spelling as well. What
    /// it knows as a category says nothing of that, however it looks here.
    fn survey(&self, rows: &[Row]) -> Vec<ColumnTally> {
        let mut tallies = vec![ColumnTally::default(); self.reader.headings.last().map_or(0, |last| last.position + 1)];
        let columns = self.model.schema.columns.iter();
        let categories: HashSet<&str> =
            columns.filter(|column| column.kind == Kind::Category).map(|column| &*column.name).collect();
        let telling = self.reader.headings.iter().filter(|heading| !categories.contains(&*heading.name));
        for position in telling.map(|heading| heading.position) {
            for row in rows {
                tallies[position].add(row.get(position), row.place, &self.markers);
            }
        }
        tallies
    }

    /// Fixes a column's decimal mark or date order, for the rest of the file.
    fn settle(&mut self, input: usize, tallies: &[ColumnTally]) -> Result<()> {
        let InputColumn { name, position, kind, spelling, trained, .. } = &mut self.inputs[input];
        let column = &tallies[*position];
        let settled = if *kind == Kind::Time {
            let hints = Hints { flag: None, file: tally::agreed_order(tallies), model: trained.date_order };
            column.settle_order(hints).map(|order| spelling.date_order = order)
        } else {
            let hints = Hints { flag: None, file: tally::agreed_mark(tallies), model: trained.decimal };
            column.settle_mark(name, hints, self.reader.layout.suggests_decimal_comma()).map(|(mark, note)| {
                spelling.decimal = Some(mark);
                self.reader.notes.extend(note);
            })
        };
        settled.map_err(|Ambiguity { place, problem }| self.reader.cell_error(place, name, &problem))
    }

    /// The columns of these names. One of the model's own names never stands in for another.
    fn find<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Result<Vec<usize>> {
        let known = self.model.schema.columns.iter().map(|column| column.name.as_str());
        self.reader.find_apart(names, &known.chain([self.model.target.name.as_str()]).collect())
    }

    /// Adds the target and any weights to what is read.
    fn add_target(&mut self, weight: Option<&str>) -> Result<()> {
        let target = &self.model.target;
        let columns = self.find([target.name.as_str()].into_iter().chain(weight))?;
        let (kind, classes) = match target.task() {
            Task::Regression => (Kind::Number, None),
            Task::Classification => (target.kind, Some(target.classes.as_slice())),
        };
        if self.inputs.iter().all(|input| input.name != target.name) {
            self.add(&target.name, columns[0], kind, classes)?;
        }
        if let Some(name) = weight {
            if self.inputs.iter().all(|input| input.name != name) {
                self.add(name, columns[1], Kind::Number, None)?;
            }
            self.weight = Some(self.reader.headings[columns[1]].position);
        }
        Ok(())
    }
}
