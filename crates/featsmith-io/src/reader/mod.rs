//! The table in a file of any format: its column names, and its data rows.

pub mod layout;
mod open;
mod separator;
mod sheet;

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::rc::Rc;

use encoding_rs::UTF_8;
use featsmith::error::suggestion;
use featsmith::model::{Model, Note, Output};

use self::layout::{FileFormat, Layout};
use self::open::{Opened, Opener};
use crate::bytes::encoding::{self, DetectedEncoding};
use crate::bytes::source::{Content, Source};
use crate::cells::folding::fold_name;
use crate::error::{Error, Result};
use crate::frame::wanted::WantedNames;
use crate::message::listed;
use crate::place::Place;
use crate::rows::heading::Heading;
use crate::rows::row::Row;
use crate::rows::stream::RowStream;
use crate::settings::Settings;
use crate::training::TrainingFile;

/// Reads a table row by row.
pub struct Reader {
    name: PathBuf,
    rows: Box<dyn RowStream>,
    /// The data rows so far.
    given: u64,
    /// What the decoding of text has found.
    decoding: Option<Rc<RefCell<DetectedEncoding>>>,
    pub(crate) headings: Vec<Heading>,
    /// The columns of lists or records, which can only be copied.
    pub(crate) nested: Vec<Heading>,
    pub(crate) layout: Layout,
    pub(crate) notes: Vec<Note>,
}

impl Reader {
    /// Finds the header. With `again`, the source can be opened once more after this reader has reached its end.
    pub(crate) fn open(
        source: &mut Source,
        settings: &Settings,
        training: &TrainingFile,
        wanted: &WantedNames,
        again: bool,
    ) -> Result<Self> {
        let content = source.content(again)?;
        let name = source.name().to_owned();
        if settings.sheet.is_some() && !matches!(content, Content::Workbook(..)) {
            return Err(Error::usage(format!("--sheet is for workbooks, and {} is not one", name.display())));
        }
        let encoding = settings.encoding.as_deref().map(encoding::named).transpose()?;
        let opener = Opener { settings, encoding, training, wanted };
        let opened = opener.open(content, &name).map_err(Error::io("read", &name))?;
        let Opened { mut rows, headings, layout, decoding, mut notes } = opened;

        if let Some(entry) = &source.entry {
            notes.insert(0, Note::remark(format!("read `{entry}` from the zip archive")));
        }
        notes.extend(rows.take_notes());
        let (nested, headings): (Vec<_>, Vec<_>) = headings.into_iter().partition(|heading| heading.is_nested);
        for Heading { name, .. } in &nested {
            notes.push(Note::remark(format!("column `{name}` holds nested values and is no input")));
        }
        let reader = Self { name, rows, given: 0, decoding, headings, nested, layout, notes };
        if reader.headings.is_empty() {
            return Err(reader.error("it has no column of plain values"));
        }
        Ok(reader)
    }

    /// Finds the header of a new file for a model, by the columns that the model predicts from.
    pub(crate) fn open_for(model: &Model, source: &mut Source, settings: &Settings, again: bool) -> Result<Self> {
        let wanted = WantedNames::new(model.needed_columns(Output::Prediction));
        Self::open(source, settings, &TrainingFile::of(model), &wanted, again)
    }

    /// Reads only the header, to see that the file has these columns.
    pub fn check(source: &mut Source, settings: &Settings, names: &[&str]) -> Result<()> {
        let wanted = WantedNames::new(names.iter().copied());
        Self::open(source, settings, &TrainingFile::default(), &wanted, false)?.find(names.iter().copied()).map(drop)
    }

    /// The column names in order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.headings.iter().map(|heading| heading.name.as_str())
    }

    /// Whether the file has a column of this name.
    pub fn has(&self, name: &str) -> bool {
        self.find([name]).is_ok()
    }

    /// The columns of these names. Where no name matches exactly, case and spacing do not matter.
    pub(crate) fn find<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Result<Vec<usize>> {
        self.find_apart(names, &HashSet::new())
    }

    /// The same, where a column with one of the `distinct` names never stands in for another: `X` is not `x`.
    pub(crate) fn find_apart<'a>(
        &self,
        names: impl IntoIterator<Item = &'a str>,
        distinct: &HashSet<&str>,
    ) -> Result<Vec<usize>> {
        let mut exact: HashMap<&str, Vec<usize>> = HashMap::new();
        let mut loose: HashMap<String, Vec<usize>> = HashMap::new();
        for (column, name) in self.names().enumerate() {
            exact.entry(name).or_default().push(column);
            if !distinct.contains(name) {
                loose.entry(fold_name(name)).or_default().push(column);
            }
        }
        let mut found = Vec::new();
        let mut absent = Vec::new();
        for name in names {
            match (exact.get(name).map(Vec::as_slice), loose.get(&fold_name(name)).map(Vec::as_slice)) {
                (Some(&[column]), _) | (None, Some(&[column])) => found.push(column),
                (Some(_), _) => return Err(self.error(format!("two columns are named `{name}`; rename one of them"))),
                _ if absent.contains(&name) => {}
                _ => absent.push(name),
            }
        }
        if absent.is_empty() { Ok(found) } else { Err(self.absence(&absent, &found)) }
    }

    /// The error for names that are `absent`, with a hint from the columns that were not `found`.
    fn absence(&self, absent: &[&str], found: &[usize]) -> Error {
        let others = self.names().enumerate().filter(|(column, _)| !found.contains(column)).map(|(_, name)| name);
        let suggested = suggestion(absent[0], others);
        let hint = if !suggested.is_empty() {
            suggested
        } else if self.headings.len() == 1 && self.layout.format == FileFormat::Text {
            format!("; the only column is {}, so name the separator with --separator", listed(self.names()))
        } else {
            format!("; the columns are {}", listed(self.names()))
        };
        let verb = if absent.len() == 1 { "is no column" } else { "are no columns" };
        self.error(format!("there {verb} {}{hint}", listed(absent.iter().copied())))
    }

    /// An error about the file as a whole.
    pub(crate) fn error(&self, problem: impl std::fmt::Display) -> Error {
        Error::data(format!("{}: {problem}", self.name.display()))
    }

    /// An error about one cell.
    pub(crate) fn cell_error(&self, place: Place, column: &str, problem: &str) -> Error {
        Error::cell(&self.name, place, column, problem)
    }

    /// The number of rows, in a format that states it.
    pub(crate) fn stated_rows(&self) -> Option<usize> {
        self.rows.stated_rows()
    }

    /// Lets the format skip every cell but those at these positions.
    pub(crate) fn narrow(&mut self, positions: &[usize]) {
        self.rows.narrow(positions);
    }

    /// The next data row.
    pub(crate) fn next_row(&mut self) -> Result<Option<Row>> {
        let Some(mut row) = self.rows.next_row().map_err(Error::io("read", &self.name))? else {
            self.notes.extend(self.rows.take_notes());
            if let Some(DetectedEncoding { encoding, note }) = self.decoding.take().map(|found| found.take()) {
                self.layout.encoding = Some(encoding.unwrap_or(UTF_8).name());
                self.notes.extend(note);
            }
            return Ok(None);
        };
        self.given += 1;
        row.place.row = self.given;
        Ok(Some(row))
    }
}
