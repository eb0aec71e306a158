//! The columns of the output, and the types of those that are copied from the input.

use arrow_schema::FieldRef;
use featsmith::model::Model;
use featsmith::table::Kind;

use crate::bytes::source::Source;
use crate::cells::spelling::{DecimalMark, Spelling, agreed};
use crate::columns::tally::{ColumnTally, Hints};
use crate::error::Result;
use crate::reader::Reader;
use crate::rows::heading::Heading;
use crate::settings::Settings;
use crate::training::TrainingFile;

/// The type of a column that is written to Parquet.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "the names say it")]
pub enum FieldType {
    Text,
    Integer,
    Number,
    Boolean,
    Time,
}

/// One column of the output.
#[derive(Clone, Debug)]
pub struct Field {
    /// The heading.
    pub name: String,
    /// Its cell in the input's rows, if it is passed through.
    pub position: Option<usize>,
    /// What its cells hold.
    pub kind: FieldType,
    /// How text becomes a value of that type.
    pub(super) spelling: Spelling,
    /// Its type in the input, if it can be copied as it is.
    pub(super) arrow: Option<FieldRef>,
}

impl Field {
    /// A column that the model makes.
    pub fn new(name: impl Into<String>, kind: FieldType) -> Self {
        Self {
            name: name.into(),
            position: None,
            kind,
            spelling: Spelling { decimal: Some(DecimalMark::Point), ..Spelling::default() },
            arrow: None,
        }
    }

    fn copy_of(heading: &Heading) -> Self {
        Self {
            position: Some(heading.position),
            arrow: heading.arrow.clone(),
            ..Self::new(&heading.name, FieldType::Text)
        }
    }

    /// The input's columns of these names, or all of them. Only a typed output, which has their `types`, can take
    /// nested values.
    pub fn passed(reader: &Reader, names: Option<&[String]>, types: Option<&[Self]>) -> Result<Vec<Self>> {
        let nested = || reader.nested.iter().filter(|heading| types.is_some() && heading.arrow.is_some());
        let find = |name: &String| match nested().find(|heading| heading.name == *name) {
            Some(heading) => Ok(Self::copy_of(heading)),
            None => reader.find([name.as_str()]).map(|columns| Self::plain(reader, columns[0], types)),
        };
        let Some(names) = names else {
            let plain = (0..reader.headings.len()).map(|column| Self::plain(reader, column, types));
            let mut fields: Vec<Self> = plain.chain(nested().map(Self::copy_of)).collect();
            fields.sort_by_key(|field| field.position);
            return Ok(fields);
        };
        names.iter().map(find).collect()
    }

    fn plain(reader: &Reader, column: usize, types: Option<&[Self]>) -> Self {
        let copy = Self::copy_of(&reader.headings[column]);
        match types.and_then(|types| types.get(column)) {
            Some(Self { kind, spelling, .. }) => Self { kind: *kind, spelling: spelling.clone(), ..copy },
            None => copy,
        }
    }

    /// Reads a whole file to find each column's type, unless it states them. One that would lose anything stays text.
    pub fn survey(source: &mut Source, settings: &Settings, model: &Model) -> Result<Vec<Self>> {
        let mut reader = Reader::open_for(model, source, settings, true)?;
        let markers = TrainingFile::of(model).markers(settings);
        if reader.headings.iter().all(|heading| heading.arrow.is_some()) {
            return Ok(Vec::new());
        }
        let mut tallies = vec![ColumnTally::default(); reader.headings.len()];
        while let Some(row) = reader.next_row()? {
            for (heading, tally) in reader.headings.iter().zip(&mut tallies) {
                tally.add(row.get(heading.position), row.place, &markers);
            }
        }
        let marks =
            Hints { flag: settings.decimal, file: agreed(tallies.iter().filter_map(ColumnTally::mark)), model: None };
        let orders = Hints { flag: settings.date_order, file: None, model: None };
        let typed = |name: &str, tally: &ColumnTally| {
            let (mark, _) = tally.settle_mark(name, marks, reader.layout.suggests_decimal_comma()).ok()?;
            let decimal = Some(mark);
            let date_order = tally.settle_order(orders).ok()?;
            let spelling = Spelling { decimal, date_order, last_year: tally.last_year(), ..Spelling::default() };
            let kind = match tally.kind() {
                _ if tally.needs_text(settings) => return None,
                Kind::Number if tally.has_fraction || tally.mark().is_some() || decimal != Some(DecimalMark::Point) => {
                    FieldType::Number
                }
                Kind::Number => FieldType::Integer,
                Kind::Boolean => FieldType::Boolean,
                Kind::Time => FieldType::Time,
                Kind::Category => return None,
            };
            Some(Self { spelling, ..Self::new(name, kind) })
        };
        Ok(reader
            .names()
            .zip(&tallies)
            .map(|(name, tally)| typed(name, tally).unwrap_or_else(|| Self::new(name, FieldType::Text)))
            .collect())
    }
}
