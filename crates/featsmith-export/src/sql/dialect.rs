//! What differs between the databases.

use featsmith::Result;
use featsmith::error::choose;

use crate::plan::{Quirks, ReadAs, Times};
use crate::text::{block, float_text, is_printable, one_line};

/// Stands for a line break inside a name until the query is laid out. No name may hold this character itself.
pub const HELD_BREAK: &str = "\0";
/// PostgreSQL cuts a name to this many bytes.
const LONGEST_NAME: usize = 63;

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    DuckDb,
    PostgreSql,
    Sqlite,
    Spark,
}

impl Dialect {
    pub fn parse(name: &str) -> Result<Self> {
        let choices = [
            ("duckdb", Self::DuckDb),
            ("postgresql", Self::PostgreSql),
            ("sqlite", Self::Sqlite),
            ("spark", Self::Spark),
        ];
        match name.to_lowercase().as_str() {
            "postgres" => Ok(Self::PostgreSql),
            name => choose("SQL dialect", name, &choices),
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::DuckDb => "DuckDB",
            Self::PostgreSql => "PostgreSQL",
            Self::Sqlite => "SQLite",
            Self::Spark => "Spark",
        }
    }

    pub fn quirks(self) -> Quirks {
        Quirks {
            nan_is_greatest: self != Self::Sqlite,
            has_nulls: true,
            lacks_translate: self == Self::Sqlite,
            raises_on_infinite_angle: matches!(self, Self::DuckDb | Self::PostgreSql),
            raises_out_of_range: self == Self::PostgreSql,
            imports_gaps_as_text: self == Self::Sqlite,
            imports_words_as_booleans: self == Self::DuckDb,
            ..Quirks::default()
        }
    }

    /// A name as the database compares it with others.
    pub fn folded(self, name: &str) -> String {
        match self {
            Self::PostgreSql => name[..name.floor_char_boundary(LONGEST_NAME)].to_owned(),
            Self::DuckDb | Self::Sqlite => name.to_ascii_lowercase(),
            Self::Spark => name.to_lowercase(),
        }
    }

    /// Why no query can spell this name, if none can.
    pub fn objection(self, name: &str) -> Option<&'static str> {
        match self {
            _ if name.contains(HELD_BREAK) => Some("holds a NUL character"),
            Self::DuckDb | Self::PostgreSql if name.is_empty() => Some("is empty"),
            Self::Spark if name.contains("${") => Some("holds `${`, which starts a variable"),
            _ => None,
        }
    }

    pub fn name(self, name: &str) -> String {
        let quote = if self == Self::Spark { "`" } else { "\"" };
        format!("{quote}{}{quote}", name.replace(quote, &quote.repeat(2)).replace('\n', HELD_BREAK))
    }

    pub fn text(self, text: &str) -> String {
        let escaped = |quote: &str, special: &str| -> String {
            let escape = |c: char| match c {
                '\\' => "\\\\".to_owned(),
                '\'' => quote.to_owned(),
                c if !is_printable(c) || special.contains(c) => format!("\\u{:04x}", u32::from(c)),
                c => c.to_string(),
            };
            text.chars().map(escape).collect()
        };
        let quoted = format!("'{}'", text.replace('\'', "''"));
        match self {
            Self::Spark => format!("'{}'", escaped("\\'", if text.contains("${") { "$" } else { "" })),
            // What a backslash means in a plain string depends on a setting of the server.
            Self::PostgreSql if text.chars().any(|c| c == '\\' || !is_printable(c)) => {
                format!("E'{}'", escaped("''", ""))
            }
            _ if text.chars().all(is_printable) => quoted,
            _ => {
                let function = if self == Self::Sqlite { "char" } else { "chr" };
                let spell = |c: char| {
                    if is_printable(c) { c.to_string() } else { format!("' || {function}({}) || '", u32::from(c)) }
                };
                format!("({})", quoted.chars().map(spell).collect::<String>())
            }
        }
    }

    /// A line of comment. Spark would fill in a variable even here, and carry on after a final backslash.
    pub fn comment(text: &str) -> String {
        let end = if text.ends_with('\\') { "." } else { "" };
        format!("-- {}{end}", one_line(text).replace("${", "$ {"))
    }

    /// A literal that is read as a double wherever it meets one.
    pub fn number(self, value: f64) -> String {
        if !value.is_finite() {
            return self.double(value);
        }
        // These two read a plain literal as a decimal, and a long decimal may not convert to the nearest double.
        let text = float_text(value);
        let is_long = matches!(self, Self::DuckDb | Self::Spark) && text.len() > 15 && !text.contains('e');
        if is_long { text + "e0" } else { text }
    }

    /// A literal that is a double by itself. NaN gives a null.
    pub fn double(self, value: f64) -> String {
        let sign = if value < 0.0 { "-" } else { "" };
        match self {
            Self::Sqlite if value.is_nan() => "NULL".to_owned(),
            Self::Sqlite if value.is_infinite() => format!("{sign}9e999"),
            Self::Sqlite => float_text(value),
            _ if value.is_nan() => self.as_double("NULL"),
            _ if value.is_infinite() => self.as_double(&format!("'{sign}Infinity'")),
            Self::Spark => format!("{}D", float_text(value)),
            Self::DuckDb => format!("{}::DOUBLE", self.number(value)),
            Self::PostgreSql => format!("{}::float8", float_text(value)),
        }
    }

    pub fn as_double(self, value: &str) -> String {
        let double = match self {
            Self::DuckDb | Self::Spark => "DOUBLE",
            Self::PostgreSql => "float8",
            Self::Sqlite => "REAL",
        };
        format!("CAST({value} AS {double})")
    }

    pub fn nan_to_null(self, value: &str) -> String {
        if self == Self::Spark { format!("nanvl({value}, NULL)") } else { format!("nullif({value}, 'NaN')") }
    }

    pub fn as_text(self, value: &str) -> String {
        format!("CAST({value} AS {})", if self == Self::Spark { "STRING" } else { "TEXT" })
    }

    pub fn read(self, column: &str, reading: ReadAs, times: Times) -> String {
        let text = self.as_text(column);
        match (reading, self) {
            (ReadAs::Text, _) => text,
            // SQLite would cast any other text, such as the empty one of an imported file, to 0.
            (ReadAs::Number, Self::Sqlite) => {
                format!("CASE WHEN {column} = CAST({column} AS NUMERIC) THEN CAST({column} AS REAL) END")
            }
            // PostgreSQL has no cast from a Boolean to a double.
            (ReadAs::Bit, Self::PostgreSql) => {
                let cases = format!(
                    "WHEN 'true' THEN 1.0\nWHEN 'false' THEN 0.0\nELSE {}",
                    self.read(&text, ReadAs::Number, times)
                );
                block(&format!("CASE {text}"), &cases, "END")
            }
            (ReadAs::Spelled, _) | (ReadAs::Bit, Self::Sqlite) | (ReadAs::Boolean, Self::Sqlite | Self::PostgreSql) => {
                let number = match self {
                    Self::DuckDb | Self::Spark => format!("TRY_CAST({text} AS DOUBLE)"),
                    Self::Sqlite => self.read(column, ReadAs::Number, times),
                    Self::PostgreSql => format!(
                        "CASE WHEN {text} ~ '^ *[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9][0-9]?)? *$' THEN {} END",
                        self.as_double(&text)
                    ),
                };
                let cases = format!("WHEN 'true' THEN 1.0\nWHEN 'false' THEN 0.0\nELSE {number}");
                block(&format!("CASE lower(trim({text}))"), &cases, "END")
            }
            (ReadAs::Number | ReadAs::Bit, _) => self.nan_to_null(&self.as_double(column)),
            (ReadAs::Boolean, _) => self.as_double(&format!("CAST({column} AS BOOLEAN)")),
            (ReadAs::Time, _) => self.read_time(column, times),
        }
    }
}
