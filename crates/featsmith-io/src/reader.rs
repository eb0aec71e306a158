//! The table in a file: its column names, and its data rows without titles, blanks or totals.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::PathBuf;

use encoding_rs::Encoding;
use featsmith::error::suggestion;
use featsmith::model::Note;
use featsmith::model::describe::counted;
use serde::Serialize;

use crate::cells::words::{fold, is_total};
use crate::formats::delimited::Delimited;
use crate::formats::parquet::Parquet;
use crate::formats::{Rows, workbook};
use crate::layout::{self, SAMPLE_ROWS, Wanted};
use crate::settings::Memory;
use crate::source::Content;
use crate::{Cell, Error, Place, Result, Row, Settings, Source, Type, limits};

/// What kind of file it is, and where its table starts.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Layout {
    /// `text`, `workbook` or `parquet`.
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

/// One column of the file.
#[derive(Clone, Debug)]
pub(crate) struct Heading {
    pub name: String,
    /// Its cell in each row.
    pub position: usize,
    /// Its type, in a format that states one.
    pub stated: Option<Type>,
}

/// Reads a table row by row.
pub struct Reader {
    name: PathBuf,
    rows: Box<dyn Rows>,
    /// Rows that were read ahead.
    ahead: VecDeque<Row>,
    /// Rows of bare separators that are still to be given, and the line of the next.
    gaps: (u64, u64),
    /// The header's cells, with any empty ones at its end.
    width: usize,
    given: u64,
    /// Whether a row before the last began with a word such as `Total`, which makes that word data.
    total_is_data: bool,
    pub(crate) headings: Vec<Heading>,
    pub(crate) layout: Layout,
    pub(crate) notes: Vec<Note>,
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
        let name = source.name().to_owned();
        let unreadable = Error::io("read", source.name().to_owned());
        let (mut layout, mut notes, mut headings) = (Layout::default(), Vec::new(), Vec::new());
        let content = source.content(again)?;
        if settings.sheet.is_some() && !matches!(content, Content::Workbook(_)) {
            return Err(Error::usage(format!("--sheet is for workbooks, and {} is not one", name.display())));
        }
        let rows: Box<dyn Rows> = match content {
            Content::Text(bytes) => {
                let named = settings.encoding.as_deref().map(encoding).transpose()?;
                let familiar = memory.encoding.as_deref().and_then(|label| encoding(label).ok());
                let separator = memory.separator.filter(char::is_ascii).map(|separator| separator as u8);
                let text = Delimited::open(bytes, (named, familiar), (settings.separator, separator), wanted)
                    .map_err(&unreadable)?;
                (layout.format, layout.separator) = ("text", Some(text.separator.into()));
                layout.encoding = Some(text.encoding.map_or("UTF-8", Encoding::name));
                Box::new(text)
            }
            Content::Workbook(file) => {
                let sheet = workbook::read(file, settings.sheet.as_deref(), memory.sheet.as_deref(), wanted);
                let workbook::Sheet { name, rows, among } = sheet.map_err(&unreadable)?;
                if among > 1 && settings.sheet.is_none() {
                    notes.push(Note::remark(format!("read the sheet `{name}`, one of {among}; --sheet picks another")));
                }
                (layout.format, layout.sheet) = ("workbook", Some(name));
                Box::new(rows.into_iter())
            }
            Content::Parquet(file) => {
                let parquet = Parquet::open(file).map_err(&unreadable)?;
                let left_out = |name| Note::remark(format!("column `{name}` holds nested values and was left out"));
                notes.extend(parquet.nested.iter().map(left_out));
                for (position, (name, &stated)) in parquet.names.iter().zip(&parquet.types).enumerate() {
                    headings.push(Heading { name: name.clone(), position, stated: Some(stated) });
                }
                layout.format = "parquet";
                Box::new(parquet)
            }
        };
        let (ahead, width) = (VecDeque::new(), headings.len());
        let mut reader =
            Self { name, rows, ahead, gaps: (0, 0), width, given: 0, total_is_data: false, headings, layout, notes };
        if reader.layout.format != "parquet" {
            reader.read_header(settings.header_row, wanted)?;
        }
        Ok(reader)
    }

    /// Reads only the header, to see that the file has these columns.
    pub fn check(source: &mut Source, settings: &Settings, names: &[&str]) -> Result<()> {
        let wanted = Wanted::new(names.iter().copied());
        Self::open(source, settings, &Memory::default(), &wanted, false)?.find(names.iter().copied()).map(drop)
    }

    fn read_header(&mut self, header_row: Option<u64>, wanted: &Wanted) -> Result<()> {
        let mut bytes = 0;
        while self.ahead.len() < SAMPLE_ROWS && bytes < 2 * limits::ROW_BYTES {
            match self.rows.next_row().map_err(Error::io("read", &self.name))? {
                Some(row) if row.place.line < header_row.unwrap_or(0) || (self.ahead.is_empty() && row.is_blank()) => {}
                Some(row) => {
                    bytes += row.bytes();
                    self.ahead.push_back(row);
                }
                None => break,
            }
        }
        let sample: Vec<&Row> = self.ahead.iter().filter(|row| !row.is_blank()).collect();
        if sample.is_empty() {
            let below = header_row.map(|line| format!(" from line {line} on")).unwrap_or_default();
            return Err(Error::data(format!("{} is empty{below}", self.name.display())));
        }
        let titles = if header_row.is_some() { 0 } else { layout::header(&sample, wanted) };
        let (header, body) = (sample[titles], &sample[titles + 1..]);
        let line = header.place.line;
        if titles > 0 {
            let skipped = counted(titles, "line");
            self.notes.push(Note::remark(format!(
                "took line {line} for the header and skipped {skipped} of text above it; --header-row picks another"
            )));
        }
        let is_text = self.layout.format == "text";
        self.width =
            if is_text { header.width() } else { body.iter().fold(header.width(), |most, row| most.max(row.width())) };
        for position in 0..self.width {
            let name = match header.get(position).trimmed() {
                Cell::EMPTY if body.iter().all(|row| row.get(position).is_blank()) => continue,
                // The name that pandas gives, by which the engine knows a column of row numbers.
                Cell::EMPTY => format!("Unnamed: {position}"),
                cell => cell.text().into_owned(),
            };
            self.headings.push(Heading { name, position, stated: None });
        }
        self.layout.header_row = Some(line);
        self.ahead.retain(|row| row.place.line > line);
        Ok(())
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
            loose.entry(fold(name)).or_default().extend((!distinct.contains(name)).then_some(column));
        }
        let (mut found, mut absent) = (Vec::new(), Vec::new());
        for name in names {
            match (exact.get(name).map(Vec::as_slice), loose.get(&fold(name)).map(Vec::as_slice)) {
                (Some(&[column]), _) | (None, Some(&[column])) => found.push(column),
                (Some(_), _) => return Err(self.error(format!("two columns are named `{name}`; rename one of them"))),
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
        let row = if self.layout.format == "parquet" { self.pull()? } else { self.next_filled()? };
        let Some(mut row) = row else {
            if let Some(line) = self.rows.legacy_line().filter(|_| self.layout.encoding != Some("windows-1252")) {
                self.layout.encoding = Some("windows-1252");
                self.notes.push(Note::remark(format!(
                    "line {line} is not UTF-8, so such lines were read as Windows-1252; --encoding names another"
                )));
            }
            return Ok(None);
        };
        self.given += 1;
        row.place.row = self.given;
        Ok(Some(row))
    }

    fn pull(&mut self) -> Result<Option<Row>> {
        match self.ahead.pop_front() {
            Some(row) => Ok(Some(row)),
            None => self.rows.next_row().map_err(Error::io("read", &self.name)),
        }
    }

    /// Passes over blank rows and says whether any other follows. Full rows of bare separators are counted as gaps.
    fn skip_blanks(&mut self) -> Result<bool> {
        while let Some(row) = self.pull()? {
            if !row.is_blank() {
                self.ahead.push_front(row);
                return Ok(true);
            } else if row.width() >= self.width && (self.width > 1 || row.get(0) == Cell::EMPTY) {
                self.gaps = (self.gaps.0 + 1, if self.gaps.0 == 0 { row.place.line } else { self.gaps.1 });
            }
        }
        // One such row is a row of missing values, as pandas writes it. Several at the end are a sheet's unused rows.
        if self.gaps.0 > 1 && self.given > 0 {
            self.gaps.0 = 0;
        }
        Ok(false)
    }

    fn next_filled(&mut self) -> Result<Option<Row>> {
        if self.gaps.0 == 0 {
            self.skip_blanks()?;
        }
        if let (count @ 1.., line) = self.gaps {
            self.gaps = (count - 1, line + 1);
            let mut row = Row::default();
            row.place.line = line;
            return Ok(Some(row));
        }
        let Some(row) = self.pull()? else { return Ok(None) };
        let (line, cells) = (row.place.line, row.width());
        if !self.total_is_data
            && row.filled().next().is_some_and(|(_, cell)| matches!(cell, Cell::Text(text) if is_total(text)))
        {
            if self.given > 1 && !self.skip_blanks()? {
                self.gaps.0 = 0;
                self.notes.push(Note::remark(format!("left out line {line}, which holds totals")));
                return Ok(None);
            }
            self.total_is_data = true;
        }
        let named = self.headings.last().map_or(0, |last| last.position + 1);
        let hint = match self.layout.format {
            "text" if cells < named => "the row is cut short, or is a note that should be removed",
            "text" if (self.width..cells).any(|position| !row.get(position).is_blank()) => {
                "put quotes around a cell that holds the separator, or see --separator and --header-row"
            }
            _ => return Ok(Some(row)),
        };
        let (place, cells) = (Place { line, row: self.given + 1 }, counted(cells, "cell"));
        Err(Error::data(format!(
            "{}, {place}: it has {cells} where the header has {named}; {hint}",
            self.name.display()
        )))
    }
}

fn encoding(label: &str) -> Result<&'static Encoding> {
    // Python's names, such as `latin-1` and `utf-16-le`, differ from the web's only in their hyphens.
    let spellings = [
        label.to_owned(),
        label.replace("-sig", ""),
        label.replace('_', "-"),
        label.replace("-le", "le").replace("-be", "be"),
        label.replace('-', ""),
    ];
    let found = spellings.iter().find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()));
    found.ok_or_else(|| {
        Error::usage(format!("unknown encoding `{label}`; try utf-8, utf-16, windows-1250 or shift_jis"))
    })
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
