//! The periods of pandas, which it stores as counts of months, weeks and so on.

use arrow_schema::Field;
use featsmith::table::SECONDS_PER_DAY;

use crate::cells::date;

const MONTHS: [&str; 12] = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"];
/// Each day that may end a week, from the one that ends the earliest week 0.
const WEEKDAYS: [&str; 7] = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"];

/// What a column counts. Period 0 starts an `offset` of months or days after the start of 1970.
#[derive(Clone, Copy)]
pub enum Frequency {
    Months { length: i64, offset: i64 },
    Days { length: i64, offset: i64 },
    BusinessDays,
    Seconds(i64),
    PerSecond(i64),
}

impl Frequency {
    /// `None` for any other column.
    pub fn of(field: &Field) -> Option<Self> {
        if field.extension_type_name() != Some("pandas.period") {
            return None;
        }
        let metadata: serde_json::Value = serde_json::from_str(field.extension_type_metadata()?).ok()?;
        // A multiple, as in `2M`, still counts single months.
        let name = metadata["freq"].as_str()?.trim_start_matches(|c: char| c.is_ascii_digit());
        let (unit, end) = name.split_once('-').unwrap_or((name, ""));
        let place_among = |names: &[&str]| names.iter().position(|name| *name == end).map(|place| place as i64);
        // The second spellings are those before pandas 2.2.
        Some(match unit {
            "Y" | "A" => Self::Months { length: 12, offset: place_among(&MONTHS)? - 11 },
            "Q" => Self::Months { length: 3, offset: place_among(&MONTHS)? - 11 },
            "M" => Self::Months { length: 1, offset: 0 },
            "W" => Self::Days { length: 7, offset: place_among(&WEEKDAYS)? - 10 },
            "D" => Self::Days { length: 1, offset: 0 },
            "B" => Self::BusinessDays,
            "h" | "H" => Self::Seconds(3600),
            "min" | "T" => Self::Seconds(60),
            "s" | "S" => Self::Seconds(1),
            "ms" | "L" => Self::PerSecond(1_000),
            "us" | "U" => Self::PerSecond(1_000_000),
            "ns" | "N" => Self::PerSecond(1_000_000_000),
            _ => return None,
        })
    }

    /// The seconds since 1970 at which a period starts.
    pub fn start(self, ordinal: i64) -> Option<f64> {
        match self {
            Self::Months { length, offset } => {
                let months = ordinal.checked_mul(length)?.checked_add(offset + 12 * 1970)?;
                let months = u32::try_from(months).ok()?;
                date::midnight(months / 12, months % 12 + 1, 1)
            }
            Self::Days { length, offset } => {
                Some(ordinal.checked_mul(length)?.checked_add(offset)? as f64 * SECONDS_PER_DAY)
            }
            Self::BusinessDays => {
                // 1970 began on a Thursday.
                let since_monday = ordinal.checked_add(3)?;
                let days = 7.0 * since_monday.div_euclid(5) as f64 + since_monday.rem_euclid(5) as f64 - 3.0;
                Some(days * SECONDS_PER_DAY)
            }
            Self::Seconds(length) => Some(ordinal.checked_mul(length)? as f64),
            Self::PerSecond(count) => {
                Some(ordinal.div_euclid(count) as f64 + ordinal.rem_euclid(count) as f64 / count as f64)
            }
        }
    }
}
