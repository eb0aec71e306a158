//! Times in SQL. A query cannot know its columns' types, so each expression takes dates, timestamps and text alike.

use featsmith::table::Notation;

use super::dialect::Dialect;
use crate::plan::{CalendarField, Clock, ReadAs, Times};
use crate::text::{block, list};

/// The end of a text with a time and an offset. The first group is the time.
const OFFSET: &str = "([T ][0-9:.]+) ?(Z|[-+][0-9:]+)$";
/// ISO 8601 without separators, such as `20210314T153000`.
const BASIC: &str = "^([0-9]{4})([0-9]{2})([0-9]{2})T([0-9]{2})([0-9]{2})";

fn case(cases: &[(String, String)], otherwise: &str) -> String {
    let lines: String = cases.iter().map(|(when, then)| format!("WHEN {when}\nTHEN {then}\n")).collect();
    block("CASE", &format!("{lines}ELSE {otherwise}"), "END")
}

impl Dialect {
    /// A timestamp without a zone; in SQLite, which has no such type, seconds since 1970.
    pub fn read_time(self, column: &str, times: Times) -> String {
        let cell = if times.of_day { &self.on_first_day(column) } else { column };
        let cell = if times.periods { &self.start_of_period(column) } else { cell };
        match (times.digits, self) {
            _ if times.day_counts => self.time_of_day_count(&self.read(column, ReadAs::Number, times)),
            (None, Self::Sqlite) => sqlite_seconds(cell, times),
            (None, _) => self.wall_clock(cell, times.clock),
            (Some((factor, addend)), _) => {
                let whole = format!("nullif(CAST({} AS BIGINT), 0)", self.read(column, ReadAs::Number, times));
                let addend = if addend == 0 { String::new() } else { format!(" + {addend}") };
                let digits = self.as_text(&format!("{whole} * {factor}{addend}"));
                match self {
                    Self::DuckDb => format!("strptime({digits}, '%Y%m%d%H%M%S')"),
                    Self::PostgreSql => self.as_clock(&format!("overlay({digits} PLACING 'T' FROM 9 FOR 0)")),
                    Self::Spark => format!("to_timestamp_ntz({digits}, 'yyyyMMddHHmmss')"),
                    Self::Sqlite => sqlite_seconds(&format!("coalesce({digits}, {column})"), times),
                }
            }
        }
    }

    /// A field of what [`Dialect::read_time`] gives.
    pub fn calendar(self, field: CalendarField, time: &str) -> String {
        let formatted = |format: &str| format!("strftime('{format}', floor({time}), 'unixepoch')");
        self.as_double(&match (self, field) {
            (Self::Sqlite, CalendarField::Seconds) => time.to_owned(),
            (Self::Sqlite, CalendarField::Month) => formatted("%m"),
            (Self::Sqlite, CalendarField::Weekday) => format!("({} + 6) % 7 + 1", formatted("%w")),
            (Self::Sqlite, CalendarField::Hour) => formatted("%H"),
            (Self::Sqlite, CalendarField::Yearday) => formatted("%j"),
            (_, CalendarField::TimeOfDay) => {
                let seconds = self.calendar(CalendarField::Seconds, time);
                format!("({seconds} - floor({seconds} / 86400) * 86400) / 3600")
            }
            (Self::Spark, CalendarField::Yearday) => format!("dayofyear({time})"),
            (_, CalendarField::Yearday) => format!("extract(DOY FROM {time})"),
            // `timestampdiff` would move a time in the hour that the session's zone skips.
            (Self::Spark, CalendarField::Seconds) => {
                format!("CAST({time} - TIMESTAMP_NTZ '1970-01-01' AS DECIMAL(24, 6))")
            }
            (Self::Spark, CalendarField::Weekday) => format!("weekday({time}) + 1"),
            (_, CalendarField::Seconds) => format!("extract(EPOCH FROM {time})"),
            (_, CalendarField::Month) => format!("extract(MONTH FROM {time})"),
            (_, CalendarField::Weekday) => format!("extract(ISODOW FROM {time})"),
            (_, CalendarField::Hour) => format!("extract(HOUR FROM {time})"),
        })
    }

    /// Likewise its whole milliseconds since 1970.
    pub fn milliseconds(self, time: &str) -> String {
        format!("CAST(floor({} * 1000 + 0.5) AS BIGINT)", self.calendar(CalendarField::Seconds, time))
    }

    /// Likewise its year.
    pub fn year(self, time: &str) -> String {
        match self {
            Self::Sqlite => format!("strftime('%Y', floor({time}), 'unixepoch')"),
            _ => format!("extract(YEAR FROM {time})"),
        }
    }

    /// Likewise its day of the month.
    pub fn day_of_month(self, time: &str) -> String {
        match self {
            Self::Sqlite => format!("strftime('%d', floor({time}), 'unixepoch')"),
            _ => format!("extract(DAY FROM {time})"),
        }
    }

    fn as_clock(self, value: &str) -> String {
        format!("CAST({value} AS {})", if self == Self::Spark { "TIMESTAMP_NTZ" } else { "TIMESTAMP" })
    }

    /// The cell as text, with 1970-01-01 before a time of day.
    fn on_first_day(self, column: &str) -> String {
        let text = self.as_text(column);
        let dated = |pattern, date| (format!("{text} LIKE '{pattern}'"), format!("'{date}' || {text}"));
        case(&[dated("__:%", "1970-01-01 "), dated("_:%", "1970-01-01 0")], &text)
    }

    /// The cell as text, with its first day in the place of a month, a quarter or a week.
    fn start_of_period(self, column: &str) -> String {
        let text = self.as_text(column);
        let like = |pattern: &str| format!("{text} LIKE '{pattern}'");
        let mut cases = vec![(like("____-__"), format!("{text} || '-01'"))];
        for (quarter, month) in [(1, "01"), (2, "04"), (3, "07"), (4, "10")] {
            cases.push((like(&format!("____Q{quarter}")), format!("substr({text}, 1, 4) || '-{month}-01'")));
        }
        cases.push((like("____-__-__/%"), format!("substr({text}, 1, 10)")));
        case(&cases, &text)
    }

    fn time_of_day_count(self, days: &str) -> String {
        let seconds = format!("floor((nullif({days}, 0) - {}) * 86400 + 0.5)", Notation::DAY_COUNT_OF_1970);
        match self {
            Self::Sqlite => seconds,
            _ => format!("({} + INTERVAL '1' SECOND * CAST({seconds} AS BIGINT))", self.as_clock("'1970-01-01'")),
        }
    }

    fn replaced(self, text: &str, pattern: &str, by: &str) -> String {
        let by = by.replace('$', if self == Self::Spark { "$" } else { "\\" });
        list("regexp_replace(", &[text.to_owned(), format!("'{pattern}'"), format!("'{by}'")], ")")
    }

    /// The cell on the `clock` if it has an offset, and otherwise on its own.
    fn wall_clock(self, cell: &str, clock: Option<Clock>) -> String {
        let text = self.as_text(cell);
        let extended = self.replaced(&text, BASIC, "$1-$2-$3T$4:$5:");
        // Some versions of DuckDB and Spark move a text with an offset to UTC, and others refuse it without seconds.
        let bare = self.as_clock(&self.replaced(&extended, OFFSET, "$1"));
        let full = self.replaced(&extended, "([T ][0-9]{2}:[0-9]{2})([-+Z])", "$1:00$2");
        let (is_plain, has_offset, instant) = match self {
            Self::PostgreSql => (
                None,
                format!("pg_typeof({cell}) = 'timestamptz'::regtype OR {text} ~ '{OFFSET}'"),
                format!("CAST({cell} AS TIMESTAMPTZ)"),
            ),
            Self::Spark => (
                Some(format!("typeof({cell}) IN ('date', 'timestamp_ntz')")),
                format!("typeof({cell}) = 'timestamp' OR {text} RLIKE '{OFFSET}'"),
                case(
                    &[(format!("typeof({cell}) = 'timestamp'"), format!("CAST({cell} AS TIMESTAMP)"))],
                    &format!("CAST({full} AS TIMESTAMP)"),
                ),
            ),
            _ => (
                Some(format!("typeof({cell}) IN ('DATE', 'TIMESTAMP', 'TIMESTAMP_NS')")),
                format!("regexp_matches({text}, '{OFFSET}')"),
                format!("CAST({full} AS TIMESTAMPTZ)"),
            ),
        };
        let moved = clock.map(|clock| (has_offset, self.moved(&instant, clock)));
        // The first case only saves time.
        let cases: Vec<_> = is_plain.map(|when| (when, self.as_clock(cell))).into_iter().chain(moved).collect();
        match self {
            Self::PostgreSql if cases.is_empty() => self.as_clock(cell),
            Self::PostgreSql => case(&cases, &self.as_clock(cell)),
            _ => case(&cases, &bare),
        }
    }

    /// What the `clock` shows at an instant, whatever the session's zone.
    fn moved(self, instant: &str, clock: Clock) -> String {
        let spark_utc = format!("TIMESTAMP_NTZ '1970-01-01' + INTERVAL '0.000001' SECOND * unix_micros({instant})");
        match (self, clock) {
            (Self::Spark, Clock::Named(name)) => format!("convert_timezone('UTC', {}, {spark_utc})", self.text(name)),
            (Self::Spark, Clock::Ahead(seconds)) => format!("{spark_utc} + INTERVAL '{seconds}' SECOND"),
            // PostgreSQL would take a bare name such as CET for the abbreviation of one offset.
            (Self::PostgreSql, Clock::Named(name)) if !name.contains('/') => {
                format!("timezone({}, {instant})", self.text(&format!(":{name}")))
            }
            (_, Clock::Named(name)) => format!("timezone({}, {instant})", self.text(name)),
            (_, Clock::Ahead(seconds)) => format!("timezone('UTC', {instant}) + INTERVAL '{seconds} seconds'"),
        }
    }
}

/// SQLite's own parser knows few forms, moves offsets to UTC and rounds to milliseconds, so this reads the digits.
fn sqlite_seconds(cell: &str, times: Times) -> String {
    let mut terms = vec![
        "strftime('%s', printf('%.4s-%.2s-%.2s', digits, substr(digits, 5), substr(digits, 7)))".to_owned(),
        "3600 * substr(digits, 9, 2) + 60 * substr(digits, 11, 2) + substr(digits, 13)".to_owned(),
    ];
    if times.of_day {
        terms.push("iif(rest LIKE '_M', 43200 * ((rest LIKE 'PM') - (substr(digits, 9, 2) = '12')), 0)".to_owned());
    }
    if let Some(Clock::Ahead(seconds)) = times.clock {
        let size = "3600 * substr(rest, 2, 2) + 60 * substr(replace(rest, ':', ''), 4, 2)";
        terms.push(format!("iif(rest = '', 0, {seconds} - iif(rest LIKE '-%', -1, 1) * ({size}))"));
    }
    let time = "substr(cell, 1, length(cell) - length(rest))".to_owned();
    let digits = ['-', ':', 'T', ' '].iter().fold(time, |text, mark| format!("replace({text}, '{mark}', '')"));
    let layers = [
        "cell, ltrim(substr(cell, 11), '0123456789:.T ') AS rest".to_owned(),
        format!("rest, {digits} AS digits"),
        terms.join("\n+ "),
    ];
    let first = format!("(SELECT trim({cell}) AS cell)");
    layers.iter().fold(first, |from, items| block("(", &format!("SELECT {items}\nFROM {from}"), ")"))
}
