//! The top of a table: the names of its columns, and the line after which its rows begin.

use std::io;

use featsmith::model::Note;
use featsmith::model::describe::counted;

use super::header::{self, commonest};
use super::names::{HeaderBlock, Names, Naming};
use super::shape::{TableShape, is_marked, is_sentence, is_year};
use super::wanted::WantedNames;
use crate::cells::is_word;
use crate::cells::missing::MissingMarkers;
use crate::cells::words::COMMENT_MARKS;
use crate::message::at_line;
use crate::rows::heading::Heading;
use crate::rows::row::Row;
use crate::training::Headerless;

/// The columns of a table, and what its rows look like.
pub struct Top {
    /// Empty where the file has none.
    pub header: Row,
    pub headings: Vec<Heading>,
    /// The header's cells, with any empty ones at its end.
    pub width: usize,
    pub shape: TableShape,
    /// The last line that is no data.
    pub end: u64,
    pub notes: Vec<Note>,
}

/// The first rows of a file, none of them blank.
pub struct FirstRows<'a> {
    pub sample: Vec<&'a Row>,
    pub markers: MissingMarkers,
    /// `None` in a sheet.
    pub separator: Option<char>,
}

impl FirstRows<'_> {
    /// With `is_given`, the user has said that the first row is the header.
    ///
    /// The table is read as it is without any wanted names, unless another reading has more of them.
    pub fn with_header(&self, is_given: bool, wanted: &WantedNames) -> io::Result<Top> {
        let find = |wanted: &WantedNames| {
            if is_given { 0 } else { header::find(&self.sample, wanted, self.separator == Some(' '), &self.markers) }
        };
        let found = |top: &io::Result<Top>| {
            let names = top.as_ref().ok()?.headings.iter().map(|heading| heading.name.as_str());
            Some(wanted.found_among(names))
        };
        let by_looks = find(&WantedNames::default());
        let mut best = self.under(by_looks, Naming::AsNeeded, is_given, wanted);
        if wanted.count() == 0 || found(&best) == Some(wanted.count()) {
            return best;
        }
        let by_names = find(wanted);
        let readings = [
            (by_names, Naming::AsNeeded),
            (by_names, Naming::OneRow),
            (by_looks, Naming::AllRows),
            (by_names, Naming::AllRows),
        ];
        for (header, naming) in readings {
            let top = self.under(header, naming, is_given, wanted);
            if found(&top) > found(&best) {
                best = top;
            }
        }
        best
    }

    /// The table whose header comes after so many titles.
    fn under(&self, titles: usize, naming: Naming, is_given: bool, wanted: &WantedNames) -> io::Result<Top> {
        let is_spaced = self.separator == Some(' ');
        let header = self.sample[titles];
        let body = &self.sample[titles + 1..];
        let line = header.place.line;
        let mut notes = Vec::new();
        let width = match self.separator {
            Some(_) => header.width(),
            None => body.iter().fold(header.width(), |most, row| most.max(row.width())),
        };
        // Alone on top of a CSV file, the mark may belong to the name, as in `# of rooms`.
        let is_comment = is_marked(header) && (is_spaced || titles > 0 && is_marked(self.sample[titles - 1]));
        let is_used = |&position: &usize| self.sample[titles..].iter().any(|row| !row.get(position).is_blank());
        let positions: Vec<usize> = (0..width).filter(is_used).collect();
        let cells = self.separator.map(|_| positions.last().map_or(0, |last| last + 1));
        let is_new = |row: &&Row| !row.filled().eq(header.filled());
        let shape =
            TableShape::of(&body.iter().copied().filter(is_new).collect::<Vec<_>>(), width, cells, &self.markers);

        let block = HeaderBlock { sample: &self.sample, header: titles, positions: &positions, shape: &shape };
        let Names { names, above, below, is_joined } = block.names(naming);
        let has_grouped_years = above > 0 && header.filled().all(|(_, cell)| is_word(cell) || is_year(cell));
        if !is_given && !has_grouped_years && shape.is_like_data(header) {
            // Names that the caller gave in full are names, whatever they look like.
            if !shape.has_labels(header) && wanted.found_in(header) < wanted.count().max(1) {
                return Err(at_line(
                    line,
                    format!(
                        "looks like data, so the file seems to have no header: {}; pass --no-header, or --header-row {line} \
                     if these are the names",
                        header.excerpt()
                    ),
                ));
            }
            let text = format!("took line {line} for the header though it holds values; --no-header reads it as data");
            notes.push(Note::remark(text));
        }
        let first_line = self.sample[titles - above].place.line;
        let end = self.sample[titles + below].place.line;
        if !is_given && titles == 0 && is_sentence(header) {
            let text = format!("took line {line} for the header though it may be a comment; --no-header skips it");
            notes.push(Note::remark(text));
        } else if titles > above {
            let skipped = counted(titles - above, "line");
            notes.push(Note::remark(format!(
                "took line {first_line} for the header and skipped {skipped} of text above it; --header-row picks another"
            )));
        }
        if is_joined {
            notes.push(Note::remark(format!("joined lines {first_line} to {end} into the names of the columns")));
        } else {
            for row in &body[..below] {
                let line = row.place.line;
                let text = row.excerpt();
                notes.push(Note::remark(format!("skipped line {line}, a row of units under the header: {text}")));
            }
        }
        let heading = |(name, position): (String, usize)| match name.as_str() {
            // The name that pandas gives, by which the engine knows a column of row numbers.
            "" => Heading::new(format!("Unnamed: {position}"), position),
            name if is_comment && position == 0 => {
                Heading::new(name.trim_start_matches(COMMENT_MARKS).trim(), position)
            }
            name => Heading::new(name, position),
        };
        let headings = names.into_iter().zip(positions).map(heading).collect();
        Ok(Top { header: header.clone(), headings, width, shape, end, notes })
    }

    /// Names the columns by their position, as Python names those of an array.
    pub fn without_header(&self, trained: Option<Headerless>) -> io::Result<Top> {
        let is_plain = self.sample.iter().all(|row| is_marked(row));
        let widths = self.sample.iter().filter(|row| is_plain || !is_marked(row)).map(|row| row.width());
        let width = if self.separator.is_some() { commonest(widths) } else { widths.max().unwrap_or(0) };
        let shape = TableShape::of(&self.sample, width, self.separator.map(|_| width), &self.markers);
        let is_title = |row: &Row| match shape.count(row) {
            _ if shape.is_comment(row) => true,
            (values, words) if shape.is_complete(row) => values == 0 && words > 0 && !shape.is_like_data(row),
            (values, words) => values <= words,
        };
        let titles = self.sample.iter().take_while(|row| is_title(row)).count();
        let end = titles.checked_sub(1).map_or(0, |last| self.sample[last].place.line);
        let skipped = || Note::remark(format!("skipped {} of text above the table", counted(titles, "line")));
        // New rows may come without the target, which moves the columns after it.
        let absent = match trained {
            Some(Headerless { columns, target }) if width + 1 == columns => target,
            Some(Headerless { columns, .. }) if width != columns => {
                return Err(io::Error::other(format!(
                    "it has no header and {}, where the training file had {columns}; give it the same columns, with or \
                     without the target",
                    counted(width, "column")
                )));
            }
            _ => width,
        };
        let heading = |position| Heading::new(format!("x{}", position + usize::from(position >= absent)), position);
        let headings = (0..width).map(heading).collect();
        let notes = (titles > 0).then(skipped).into_iter().collect();
        Ok(Top { header: Row::default(), headings, width, shape, end, notes })
    }
}
