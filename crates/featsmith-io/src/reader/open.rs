//! From a source to the rows of its table: picks the format, and in text or a sheet finds the frame.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::rc::Rc;

use encoding_rs::Encoding;
use featsmith::model::Note;

use super::layout::{FileFormat, Layout};
use super::{separator, sheet};
use crate::bytes::encoding::{self, Decoded, DetectedEncoding};
use crate::bytes::packed::Zip;
use crate::bytes::source::Content;
use crate::formats::parquet::Parquet;
use crate::formats::text::arff::Arff;
use crate::formats::text::json_lines::JsonLines;
use crate::formats::text::{Text, TextFormat};
use crate::frame::Frame;
use crate::frame::wanted::WantedNames;
use crate::rows::heading::Heading;
use crate::rows::stream::RowStream;
use crate::settings::Settings;
use crate::training::TrainingFile;

/// A table whose columns are known, and whose rows are still to be read.
pub struct Opened {
    pub rows: Box<dyn RowStream>,
    pub headings: Vec<Heading>,
    pub layout: Layout,
    /// What the decoding of text has found.
    pub decoding: Option<Rc<RefCell<DetectedEncoding>>>,
    pub notes: Vec<Note>,
}

impl Opened {
    fn new(format: FileFormat, (rows, headings): (impl RowStream + 'static, Vec<Heading>)) -> Self {
        let layout = Layout { format, ..Layout::default() };
        Self { rows: Box::new(rows), headings, layout, decoding: None, notes: Vec::new() }
    }
}

/// What is known of a table before its file is opened.
pub struct Opener<'a> {
    pub settings: &'a Settings,
    /// The encoding that the settings name.
    pub encoding: Option<&'static Encoding>,
    pub training: &'a TrainingFile,
    pub wanted: &'a WantedNames,
}

impl Opener<'_> {
    pub fn open(&self, content: Content, path: &Path) -> io::Result<Opened> {
        match content {
            Content::Text(bytes) => self.text(bytes),
            Content::Workbook(file, zip) => self.workbook(file, zip),
            Content::Parquet(file) => Ok(Opened::new(FileFormat::Parquet, Parquet::of_file(file)?)),
            Content::Folder => Ok(Opened::new(FileFormat::Parquet, Parquet::of_folder(path)?)),
        }
    }

    fn text(&self, bytes: Box<dyn Read>) -> io::Result<Opened> {
        let trained = self.training.encoding.as_deref().and_then(|label| encoding::named(label).ok());
        let decoded = Decoded::new(bytes, self.encoding, trained)?;
        let decoding = Some(Rc::clone(&decoded.found));
        let text = Text::new(decoded)?;
        let opened = match text.format()? {
            TextFormat::JsonLines => Opened::new(FileFormat::JsonLines, JsonLines::open(text.bytes)?),
            TextFormat::Arff => Opened::new(FileFormat::Arff, Arff::open(text.bytes)?),
            TextFormat::Separated => {
                let familiar = self.training.separator.filter(char::is_ascii).map(|separator| separator as u8);
                let (rows, separator) = separator::split(text, self.settings, familiar, self.wanted)?;
                self.frame(FileFormat::Text, rows, Some(separator.into()))?
            }
        };
        Ok(Opened { decoding, ..opened })
    }

    fn workbook(&self, file: File, zip: Option<Zip>) -> io::Result<Opened> {
        let named = self.settings.sheet.as_deref();
        let familiar = self.training.sheet.as_deref();
        let sheet = sheet::read(file, zip, named, familiar, self.wanted)?;
        let mut opened = self.frame(FileFormat::Workbook, Box::new(sheet.rows.into_iter()), None)?;
        opened.layout.sheet = Some(sheet.name);
        opened.notes = sheet.notes;
        Ok(opened)
    }

    /// The table among raw rows, in a format that does not declare its columns.
    fn frame(&self, format: FileFormat, rows: Box<dyn RowStream>, separator: Option<char>) -> io::Result<Opened> {
        let (frame, headings) = Frame::open(rows, separator, self.settings, self.training, self.wanted)?;
        let header_row = frame.header_line();
        let mut opened = Opened::new(format, (frame, headings));
        opened.layout.separator = separator;
        opened.layout.header_row = header_row;
        Ok(opened)
    }
}
