//! What a file says of a column, apart from its cells.

use arrow_schema::{DataType, FieldRef, TimeUnit};

/// One column of a file.
#[derive(Clone, Debug, Default)]
pub struct Heading {
    pub name: String,
    /// Its cell in each row.
    pub position: usize,
    /// Whether the file declares its values to be levels, though some are numbers.
    pub is_coded: bool,
    /// Whether it holds records, or lists of anything but texts and whole numbers. Those are no input. Its cells are empty.
    pub is_nested: bool,
    /// Its type, if it can be copied from Parquet to Parquet as it is.
    pub arrow: Option<FieldRef>,
}

impl Heading {
    pub fn new(name: impl Into<String>, position: usize) -> Self {
        Self { name: name.into(), position, ..Self::default() }
    }

    fn arrow_type(&self) -> Option<&DataType> {
        self.arrow.as_ref().map(|field| field.data_type())
    }

    /// The zone that the file names for the column. Its cells are then instants, in UTC.
    pub fn zone(&self) -> Option<&str> {
        if let Some(DataType::Timestamp(_, zone)) = self.arrow_type() { zone.as_deref() } else { None }
    }

    /// For a column of durations, whose cells are seconds: how many of the file's own unit make one.
    pub fn ticks_per_second(&self) -> Option<f64> {
        let Some(DataType::Duration(unit)) = self.arrow_type() else { return None };
        Some(match unit {
            TimeUnit::Second => 1.0,
            TimeUnit::Millisecond => 1e3,
            TimeUnit::Microsecond => 1e6,
            TimeUnit::Nanosecond => 1e9,
        })
    }
}
