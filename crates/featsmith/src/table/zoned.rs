//! Columns of times that have offsets from UTC.
//!
//! A reader says what it knows of a column, and never converts:
//!
//! | The source holds | The reader makes |
//! |---|---|
//! | Times without a zone | [`Cells::Times`] |
//! | Instants and the name of their zone, as Arrow and Parquet do | [`Cells::instants`] |
//! | Wall clocks that may each state an offset, as text does | [`Cells::with_offsets`], by [`super::stated_offset`] |
//!
//! A fit records the column's [`Zone`], and the schema moves every later time that has an offset to that clock.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Cells, Column, Notation, Zone};
use crate::Result;

impl Zone {
    /// The zone of a column, if any of its cells has an offset.
    pub(crate) fn of(column: &Column) -> Option<Self> {
        let Cells::Zoned { offsets, zone, .. } = &column.cells else { return None };
        if zone.is_some() {
            return zone.clone();
        }
        let distinct: BTreeSet<i32> = offsets.iter().flatten().copied().collect();
        let distinct = Vec::from_iter(distinct);
        match distinct[..] {
            [] => None,
            [offset] => Some(Self::Fixed(offset)),
            _ => Some(Self::Local(distinct)),
        }
    }

    /// How many cells have an offset that is new to a [`Zone::Local`], which cannot convert them.
    pub fn unknown_offset_count(&self, column: &Column) -> usize {
        let Self::Local(known) = self else { return 0 };
        let Ok(Cells::Zoned { offsets, .. }) = column.as_times(None) else { return 0 };
        offsets.iter().flatten().filter(|offset| !known.contains(offset)).count()
    }
}

/// The column as times on the clock of `zone`. Without one, each time stays on its own.
pub(crate) fn on_clock(column: &Column, notation: Option<Notation>, zone: Option<&Zone>) -> Result<Column> {
    let cells = match (column.as_times(notation)?, zone) {
        (Cells::Zoned { clocks, offsets, .. }, Some(zone)) => {
            let convert = zone.converter()?;
            let moved = clocks.iter().zip(&*offsets).map(|(&clock, &offset)| convert(clock, offset));
            Cells::Times(Arc::new(moved.collect()))
        }
        (cells, _) => cells,
    };
    Ok(Column { name: column.name.clone(), cells })
}
