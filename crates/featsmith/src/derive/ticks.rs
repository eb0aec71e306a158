//! A column of times as ticks of a clock.

use std::sync::Arc;

use crate::Result;
use crate::table::history::{Clock, LONGEST};
use crate::table::{Cells, Column, ColumnInfo, Zone, civil, on_clock};

impl Clock {
    /// The tick of each time in the `column`, which is read as `info` says.
    pub(super) fn ticks(self, column: &Column, info: &ColumnInfo) -> Result<Vec<Option<i64>>> {
        Ok(self.seconds(column, info)?.iter().map(|&seconds| self.tick(seconds)).collect())
    }

    /// The same times in seconds since 1970 on this clock, with NaN for a missing one.
    pub(super) fn seconds(self, column: &Column, info: &ColumnInfo) -> Result<Arc<Vec<f64>>> {
        let zone = info.zone.as_ref();
        Ok(match (self, column.as_times(info.notation)?) {
            (Self::Utc, Cells::Zoned { clocks, offsets, .. }) => {
                let to_utc = Zone::to_utc(zone)?;
                Arc::new(clocks.iter().zip(&*offsets).map(|(&clock, &offset)| to_utc(clock, offset)).collect())
            }
            (Self::Utc, cells) => {
                let to_utc = Zone::to_utc(zone)?;
                let clocks = cells.values().into_iter().flat_map(|clocks| clocks.iter());
                Arc::new(clocks.map(|&clock| to_utc(clock, None)).collect())
            }
            (_, cells) => {
                let column = Column { name: column.name.clone(), cells };
                let moved = on_clock(&column, None, zone)?;
                moved.cells.values().cloned().unwrap_or_default()
            }
        })
    }

    /// The tick at so many seconds since 1970, unless the time is missing or out of range.
    #[inline]
    pub(super) fn tick(self, seconds: f64) -> Option<i64> {
        if self == Self::Months {
            let time = civil(seconds)?;
            return Some(12 * i64::from(time.year()) + i64::from(time.month()));
        }
        let is_in_range = seconds.abs() * 1000.0 < LONGEST as f64;
        is_in_range.then(|| (seconds * 1000.0 + 0.5).floor() as i64)
    }
}
