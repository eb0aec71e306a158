//! How a column's cells become times on the model's clock.

use featsmith::table::history::{self, History};
use featsmith::table::{ColumnInfo, Notation, Schema, Zone};

/// What a [`super::ReadAs::Time`] must do beyond reading dates and ISO 8601 text.
#[derive(Clone, Copy, Default)]
pub struct Times<'a> {
    /// The cells are numbers such as 20210314, which this factor and addend widen to 20210314000000. 0 is missing.
    pub digits: Option<(i64, i64)>,
    /// The cells may be times of day, which lie on 1970-01-01.
    pub of_day: bool,
    /// The cells may be [`Notation::Period`]s.
    pub periods: bool,
    /// The cells are [`Notation::DayCount`]s. 0 is missing.
    pub day_counts: bool,
    /// Where a cell with an offset is moved to. Without this the offset is dropped.
    pub clock: Option<Clock<'a>>,
}

/// A zone that times can be converted to.
#[derive(Clone, Copy)]
pub enum Clock<'a> {
    Named(&'a str),
    /// Seconds ahead of UTC.
    Ahead(i32),
}

impl<'a> Times<'a> {
    pub fn of(schema: &'a Schema, column: usize) -> Self {
        Self { of_day: schema.has_times_of_day(column), ..Self::of_dates(&schema.columns[column]) }
    }

    /// For the ticks of a history.
    pub fn of_history(history: &'a History) -> Self {
        Self::on_clock(&history.time, history.clock)
    }

    /// For the ticks of a column on this clock.
    pub fn on_clock(info: &'a ColumnInfo, clock: history::Clock) -> Self {
        let dates = Self::of_dates(info);
        Self { clock: if clock == history::Clock::Utc { Some(Clock::Ahead(0)) } else { dates.clock }, ..dates }
    }

    fn of_dates(info: &'a ColumnInfo) -> Self {
        let clock = match &info.zone {
            Some(Zone::Named(name)) => Some(Clock::Named(name)),
            Some(Zone::Fixed(offset)) => Some(Clock::Ahead(*offset)),
            Some(Zone::Local(_)) | None => None,
        };
        let digits = info.notation.and_then(|notation| notation.widening());
        let periods = info.notation == Some(Notation::Period);
        let day_counts = info.notation == Some(Notation::DayCount);
        Self { digits, of_day: false, periods, day_counts, clock }
    }
}
