//! The table in a file of any format: its column names, and its data rows.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::io;
use std::path::PathBuf;
use std::rc::Rc;

use encoding_rs::UTF_8;
use featsmith::error::suggestion;
use featsmith::model::Note;
use serde::Serialize;

use crate::cells::words::fold_name;
use crate::formats::parquet::Parquet;
use crate::formats::text::arff::Arff;
use crate::formats::text::encoding::{self, Decoded, Found};
use crate::formats::text::json_lines::JsonLines;
use crate::formats::text::{Format, Text, separator};
use crate::formats::{Heading, Rows, workbook};
use crate::frame::{Frame, Wanted};
use crate::settings::Memory;
use crate::source::Content;
use crate::{Error, Place, Result, Row, Settings, Source};

/// What kind of file it is, and where its table starts.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Layout {
    /// `text`, `jsonl`, `arff`, `workbook` or `parquet`.
    pub format: &'static str,
    /// The encoding of text.
    pub encoding: Option<&'static str>,
    /// The character between the cells of text.
    pub separator: Option<char>,
    /// The sheet of a workbook.
    pub sheet: Option<String>,
    /// The line of the column names.
    pub header_row: Option<u64>,
}

impl Layout {
    /// Whether the format has a mark of its own for a missing value, so that a level such as `NA` is meant.
    pub(crate) fn has_nulls(&self) -> bool {
        !matches!(self.format, "text" | "workbook")
    }
}

/// Reads a table row by row.
pub struct Reader {
    name: PathBuf,
    rows: Box<dyn Rows>,
    given: u64,
    /// What the decoding of text has found.
    decoding: Option<Rc<RefCell<Found>>>,
    pub(crate) headings: Vec<Heading>,
    /// The columns of lists or records, which can only be copied.
    pub(crate) nested: Vec<Heading>,
    pub(crate) layout: Layout,
    pub(crate) notes: Vec<Note>,
}

fn boxed((rows, headings): (impl Rows + 'static, Vec<Heading>)) -> (Box<dyn Rows>, Vec<Heading>) {
    (Box::new(rows), headings)
}

impl Reader {
    /// Finds the header. With `again`, the source can be opened once more after this reader has reached its end.
    pub(crate) fn open(
        source: &mut Source,
        settings: &Settings,
        memory: &Memory,
        wanted: &Wanted,
        again: bool,
    ) -> Result<Self> {
        let (content, name) = (source.content(again)?, source.name().to_owned());
        if settings.sheet.is_some() && !matches!(content, Content::Workbook(..)) {
            return Err(Error::usage(format!("--sheet is for workbooks, and {} is not one", name.display())));
        }
        let named = settings.encoding.as_deref().map(encoding::named).transpose()?;
        let (mut layout, mut decoding) = (Layout::default(), None);
        let unpacked = |entry| Note::remark(format!("read `{entry}` from the zip archive"));
        let mut notes: Vec<Note> = source.entry.iter().map(unpacked).collect();
        let open = || -> io::Result<_> {
            let raw: Box<dyn Rows> = match content {
                Content::Text(bytes) => {
                    let trained = memory.encoding.as_deref().and_then(|label| encoding::named(label).ok());
                    let decoded = Decoded::new(bytes, named, trained)?;
                    decoding = Some(Rc::clone(&decoded.found));
                    let text = Text::new(decoded)?;
                    match text.format()? {
                        Format::JsonLines => return Ok(("jsonl", boxed(JsonLines::open(text)?))),
                        Format::Arff => return Ok(("arff", boxed(Arff::open(text)?))),
                        Format::Separated => {}
                    }
                    let familiar = memory.separator.filter(char::is_ascii).map(|separator| separator as u8);
                    let (rows, separator) = separator::split(text, settings, familiar, wanted)?;
                    layout.separator = Some(separator.into());
                    rows
                }
                Content::Workbook(file, zip) => {
                    let sheet = workbook::read(file, zip, settings.sheet.as_deref(), memory.sheet.as_deref(), wanted)?;
                    notes.extend(sheet.notes);
                    layout.sheet = Some(sheet.name);
                    Box::new(sheet.rows.into_iter())
                }
                Content::Parquet(file) => return Ok(("parquet", boxed(Parquet::of_file(file)?))),
                Content::Folder => return Ok(("parquet", boxed(Parquet::of_folder(&name)?))),
            };
            let format = if layout.sheet.is_some() { "workbook" } else { "text" };
            Ok((format, boxed(Frame::open(raw, &mut layout, (settings, memory), wanted)?)))
        };
        let (format, (mut rows, headings)) = open().map_err(Error::io("read", &name))?;
        layout.format = format;
        notes.extend(rows.take_notes());
        let (nested, headings): (Vec<_>, Vec<_>) = headings.into_iter().partition(|heading| heading.is_nested);
        let no_input = |Heading { name, .. }: &Heading| format!("column `{name}` holds nested values and is no input");
        notes.extend(nested.iter().map(no_input).map(Note::remark));
        let reader = Self { name, rows, given: 0, decoding, headings, nested, layout, notes };
        if reader.headings.is_empty() { Err(reader.error("it has no column of plain values")) } else { Ok(reader) }
    }

    /// Reads only the header, to see that the file has these columns.
    pub fn check(source: &mut Source, settings: &Settings, names: &[&str]) -> Result<()> {
        let wanted = Wanted::new(names.iter().copied());
        Self::open(source, settings, &Memory::default(), &wanted, false)?.find(names.iter().copied()).map(drop)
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
        let (mut exact, mut loose) = (HashMap::<_, Vec<usize>>::new(), HashMap::<_, Vec<usize>>::new());
        for (column, name) in self.names().enumerate() {
            exact.entry(name).or_default().push(column);
            loose.entry(fold_name(name)).or_default().extend((!distinct.contains(name)).then_some(column));
        }
        let (mut found, mut absent) = (Vec::new(), Vec::new());
        for name in names {
            match (exact.get(name).map(Vec::as_slice), loose.get(&fold_name(name)).map(Vec::as_slice)) {
                (Some(&[column]), _) | (None, Some(&[column])) => found.push(column),
                (Some(_), _) => return Err(self.error(format!("two columns are named `{name}`; rename one of them"))),
                _ if absent.contains(&name) => {}
                _ => absent.push(name),
            }
        }
        let Some(first) = absent.first() else { return Ok(found) };
        let others = self.names().enumerate().filter(|(column, _)| !found.contains(column)).map(|pair| pair.1);
        let hint = match suggestion(first, others) {
            hint if !hint.is_empty() => hint,
            _ if self.headings.len() == 1 && self.layout.format == "text" => {
                format!("; the only column is {}, so name the separator with --separator", listed(self.names()))
            }
            _ => format!("; the columns are {}", listed(self.names())),
        };
        let verb = if absent.len() == 1 { "is no column" } else { "are no columns" };
        Err(self.error(format!("there {verb} {}{hint}", listed(absent.into_iter()))))
    }

    /// An error about the file as a whole.
    pub(crate) fn error(&self, problem: impl std::fmt::Display) -> Error {
        Error::data(format!("{}: {problem}", self.name.display()))
    }

    /// An error about one cell.
    pub(crate) fn fault(&self, place: Place, column: &str, problem: &str) -> Error {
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
            if let Some(Found { encoding, note }) = self.decoding.take().map(|found| found.take()) {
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

/// The first few names in backticks.
pub(crate) fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let mut names = names.map(|name| format!("`{}`", name.chars().take(60).collect::<String>()));
    let first = names.by_ref().take(12).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}
