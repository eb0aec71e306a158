//! Parquet, read through its Arrow types a few rows at a time. A folder of parts is one table.

pub mod cells;
mod errors;
mod folder;
mod pages;
mod periods;
mod schema;
mod thrift;

use std::collections::{HashMap, VecDeque};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use arrow_array::RecordBatch;
use featsmith::model::Note;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};

use self::cells::Extension;
use self::errors::damaged;
use self::pages::Pages;
use super::guard::guarded;
use crate::limits::{self, check_columns};
use crate::rows::cell::Cell;
use crate::rows::heading::Heading;
use crate::rows::row::{ArrowBatch, ArrowRow, Row};
use crate::rows::stream::RowStream;

/// Cells that are decoded at once.
const BATCH_CELLS: usize = 1 << 16;

/// One file of a table.
struct PartFile {
    /// `None` for a table of one file, which is then open.
    path: Option<PathBuf>,
    /// The position in the table of each of its columns, or `None` for one that is left out.
    positions: Vec<Option<usize>>,
    /// The values that its folders' names give, by position.
    keys: Vec<(usize, String)>,
}

/// The part that is being read.
struct OpenPart {
    part: PartFile,
    file: File,
    metadata: ArrowReaderMetadata,
    next_group: usize,
    group: Option<OpenGroup>,
}

/// The row group that is being read.
struct OpenGroup {
    reader: ParquetRecordBatchReader,
    /// The position in the table of each column that the reader gives.
    positions: Vec<usize>,
    /// The rows that the group states and has not given yet.
    owed: i64,
}

#[derive(Default)]
pub struct Parquet {
    only_file: Option<File>,
    parts: VecDeque<PartFile>,
    current: Option<OpenPart>,
    wanted: Vec<bool>,
    stated_rows: usize,
    batch: std::vec::IntoIter<Row>,
    notes: Vec<Note>,
}

/// Names the part of a folder that an error is about.
fn within(path: Option<&Path>, error: io::Error) -> io::Error {
    match path {
        Some(path) => io::Error::other(format!("in {}, {error}", path.display())),
        None => error,
    }
}

impl Parquet {
    pub fn of_file(file: File) -> io::Result<(Self, Vec<Heading>)> {
        let mut table = Self::default();
        let mut headings = Vec::new();
        table.add(&file, None, Vec::new(), &mut headings)?;
        Ok((Self { only_file: Some(file), ..table }, headings))
    }

    pub fn of_folder(folder: &Path) -> io::Result<(Self, Vec<Heading>)> {
        let (parts, note) = folder::parts(folder)?;
        let mut table = Self { notes: Vec::from_iter(note), ..Self::default() };
        let mut headings = Vec::new();
        for path in parts {
            let keys = folder::keys(path.strip_prefix(folder).unwrap_or(&path));
            let added = File::open(&path).and_then(|file| table.add(&file, Some(path.clone()), keys, &mut headings));
            added.map_err(|error| within(Some(&path), error))?;
        }
        Ok((table, headings))
    }

    /// The first part gives the headings, and each other must have the same in any order.
    fn add(
        &mut self,
        file: &File,
        path: Option<PathBuf>,
        keys: Vec<(String, String)>,
        headings: &mut Vec<Heading>,
    ) -> io::Result<()> {
        let metadata = schema::load(file)?;
        let fields = metadata.schema().fields();
        let is_first = self.parts.is_empty();
        let keys: Vec<_> = keys.into_iter().filter(|(name, _)| fields.find(name).is_none()).collect();
        let mut of_part: Vec<Option<Heading>> = fields.iter().map(schema::heading).collect();
        of_part.extend(keys.iter().map(|(name, _)| Some(Heading::new(name, 0))));
        check_columns(of_part.len())?;
        if is_first {
            self.notes.extend(fields.iter().filter_map(|field| schema::left_out(field)));
        }
        let mut unmet: HashMap<String, usize> =
            headings.iter().map(|known| (known.name.clone(), known.position)).collect();
        let differs =
            |name: &str| io::Error::other(format!("column `{name}` is not the same in every part of the table"));
        let mut place = |heading: Heading| {
            if is_first {
                headings.push(Heading { position: headings.len(), ..heading });
                return Ok(headings.len() - 1);
            }
            let position = unmet.remove(&heading.name).ok_or_else(|| differs(&heading.name))?;
            schema::merge(&mut headings[position], &heading).then_some(position).ok_or_else(|| differs(&heading.name))
        };
        let mut positions =
            of_part.into_iter().map(|heading| heading.map(&mut place).transpose()).collect::<io::Result<Vec<_>>>()?;
        if let Some(name) = unmet.keys().min() {
            return Err(differs(name));
        }
        let keys =
            positions.split_off(fields.len()).into_iter().flatten().zip(keys).map(|(at, (_, value))| (at, value));
        self.parts.push_back(PartFile { path, keys: keys.collect(), positions });
        self.wanted = headings.iter().map(|heading| !heading.is_nested).collect();
        for group in metadata.metadata().row_groups() {
            self.stated_rows = self.stated_rows.saturating_add(group.num_rows().try_into().map_err(damaged)?);
        }
        Ok(())
    }

    fn next_batch(&mut self) -> io::Result<Vec<Row>> {
        loop {
            if let Some(current) = &mut self.current {
                let rows = guarded("Parquet file", || current.next_batch(&self.wanted));
                if let Some(rows) = rows.map_err(|error| within(current.part.path.as_deref(), error))? {
                    return Ok(rows);
                }
            }
            let Some(part) = self.parts.pop_front() else { return Ok(Vec::new()) };
            let file = match self.only_file.take() {
                Some(file) => file,
                None => File::open(part.path.as_deref().unwrap_or(Path::new("")))?,
            };
            self.current = Some(OpenPart { metadata: schema::load(&file)?, part, file, next_group: 0, group: None });
        }
    }
}

impl OpenPart {
    /// Each row group has dictionaries of its own, so no batch spans two.
    fn start_group(&mut self, wanted: &[bool]) -> io::Result<()> {
        let placed = || self.part.positions.iter().enumerate().filter_map(|(column, at)| Some((column, (*at)?)));
        let mut columns: Vec<(usize, usize)> = placed().filter(|&(_, position)| wanted[position]).collect();
        // Some column must bear out the stated number of rows.
        if columns.is_empty() {
            columns.extend(placed().next());
        }
        let (roots, positions): (Vec<usize>, Vec<usize>) = columns.into_iter().unzip();
        let mask = ProjectionMask::roots(self.metadata.parquet_schema(), roots);
        let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(Pages::new(&self.file)?, self.metadata.clone())
            .with_row_groups(vec![self.next_group])
            .with_projection(mask)
            .with_batch_size((BATCH_CELLS / wanted.len().max(1)).clamp(16, 1024))
            .build();
        let owed = self.metadata.metadata().row_group(self.next_group).num_rows();
        self.group = Some(OpenGroup { reader: reader.map_err(damaged)?, positions, owed });
        self.next_group += 1;
        Ok(())
    }

    fn next_batch(&mut self, wanted: &[bool]) -> io::Result<Option<Vec<Row>>> {
        loop {
            if let Some(OpenGroup { reader, positions, owed }) = &mut self.group {
                let records = reader.next().transpose().map_err(damaged)?;
                *owed -= records.as_ref().map_or(0, |records| records.num_rows() as i64);
                match records {
                    Some(records) if *owed >= 0 && records.num_rows() > 0 => {
                        return rows(&records, positions, wanted.len(), &self.part.keys).map(Some);
                    }
                    None if *owed == 0 => self.group = None,
                    _ => return Err(damaged("a row group does not have the rows that it states")),
                }
            } else if self.next_group < self.metadata.metadata().num_row_groups() {
                self.start_group(wanted)?;
            } else {
                return Ok(None);
            }
        }
    }
}

/// Rows that are `width` wide, from the decoded columns at these positions and the part's keys.
fn rows(records: &RecordBatch, positions: &[usize], width: usize, keys: &[(usize, String)]) -> io::Result<Vec<Row>> {
    let mut batch =
        ArrowBatch { columns: vec![None; width], row_bytes: records.get_array_memory_size() / records.num_rows() };
    let mut columns = Vec::new();
    for ((&position, column), field) in positions.iter().zip(records.columns()).zip(records.schema_ref().fields()) {
        batch.columns[position] = Some(Arc::clone(column));
        columns.push((position, column, Extension::of(field)));
    }
    let batch = Rc::new(batch);
    let row = |index| {
        let mut row = Row::default();
        row.set(width.saturating_sub(1), Cell::EMPTY);
        keys.iter().for_each(|(position, value)| row.set(*position, Cell::Text(value)));
        for &(position, column, extension) in &columns {
            cells::set(&mut row, position, column, index, extension);
            if row.bytes() > limits::ROW_BYTES {
                let limit = limits::ROW_BYTES >> 20;
                return Err(io::Error::other(format!("a row is longer than the limit of {limit} MB")));
            }
        }
        row.origin = Some(ArrowRow { batch: Rc::clone(&batch), index });
        Ok(row)
    };
    (0..records.num_rows()).map(row).collect()
}

impl RowStream for Parquet {
    fn next_row(&mut self) -> io::Result<Option<Row>> {
        if self.batch.len() == 0 {
            self.batch = self.next_batch()?.into_iter();
        }
        Ok(self.batch.next())
    }

    fn stated_rows(&self) -> Option<usize> {
        Some(self.stated_rows)
    }

    fn narrow(&mut self, wanted: &[usize]) {
        self.wanted.fill(false);
        wanted.iter().for_each(|&position| self.wanted[position] = true);
    }

    fn take_notes(&mut self) -> Vec<Note> {
        std::mem::take(&mut self.notes)
    }
}
