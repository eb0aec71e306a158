//! ARFF, the format of Weka and OpenML: declarations, and then rows that are dense or sparse.

use std::io::{self, Read};

use featsmith::model::describe::counted;

use super::lines::{Lines, too_long};
use crate::limits::{self, check_columns};
use crate::message::at_line;
use crate::rows::cell::Cell;
use crate::rows::heading::Heading;
use crate::rows::row::Row;
use crate::rows::stream::RowStream;

/// What follows a keyword such as `@data`, which may be in any case.
fn after<'a>(keyword: &str, line: &'a str) -> Option<&'a str> {
    let (start, rest) = line.split_at_checked(keyword.len())?;
    start.eq_ignore_ascii_case(keyword).then_some(rest)
}

pub fn starts(sample: &str) -> bool {
    let mut lines = sample.split(['\r', '\n']).map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('%'));
    let declares = |line, keyword| after(keyword, line).is_some_and(|rest| !rest.starts_with([',', ';']));
    lines.next().is_some_and(|line| declares(line, "@relation") || declares(line, "@attribute"))
}

/// Takes one name or value off the text. Without quotes it ends at one of `ends`, and `?` is no value.
fn take(text: &mut &str, ends: &[char]) -> Option<String> {
    let rest = text.trim_start();
    let Some(quote) = rest.chars().next().filter(|c| ['\'', '"'].contains(c)) else {
        let (value, rest) = rest.split_at(rest.find(ends).unwrap_or(rest.len()));
        *text = rest.trim_start();
        return Some(if value.trim_end() == "?" { "" } else { value.trim_end() }.to_owned());
    };
    let mut value = String::new();
    let mut characters = rest[1..].chars();
    loop {
        value.push(match characters.next()? {
            '\\' => match characters.next()? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                other => other,
            },
            c if c == quote => break,
            c => c,
        });
    }
    *text = characters.as_str().trim_start();
    Some(value)
}

/// The values up to the end of the line, a comment or a closing brace, each with its index if they are `sparse`.
fn values(mut text: &str, closing: &[char], sparse: bool) -> Option<Vec<(usize, String)>> {
    let mut values = Vec::new();
    let ends = [&[',', '\t'], closing].concat();
    if sparse && text.trim_start().starts_with('}') {
        return Some(values);
    }
    loop {
        let index = if sparse { take(&mut text, &[' ', '\t'])?.parse().ok()? } else { values.len() };
        values.push((index, take(&mut text, &ends)?));
        if text.is_empty() || text.starts_with(closing) {
            return (!text.is_empty() || closing != ['}']).then_some(values);
        }
        text = text.strip_prefix(',').unwrap_or(text);
    }
}

pub struct Arff {
    lines: Lines,
    /// What a sparse row means by leaving a column out: 0, or the first level.
    omitted: Row,
}

impl Arff {
    pub fn open(bytes: Box<dyn Read>) -> io::Result<(Self, Vec<Heading>)> {
        let mut arff = Self { lines: Lines::new(bytes), omitted: Row::default() };
        let mut headings = Vec::new();
        while let Some((line, text)) = arff.next_line()? {
            if after("@data", &text).is_some() {
                return Ok((arff, headings));
            } else if after("@relation", &text).is_some() {
                continue;
            }
            let unknown = || at_line(line, "is not a declaration of ARFF");
            let mut kind = after("@attribute", &text).ok_or_else(unknown)?;
            let mut heading = Heading::new(take(&mut kind, &[' ', '\t', '{']).ok_or_else(unknown)?, headings.len());
            if let Some(levels) = kind.strip_prefix('{') {
                let levels = values(levels, &['}'], false).ok_or_else(unknown)?;
                heading.is_coded = levels.iter().any(|(_, level)| level.parse::<f64>().is_ok());
                arff.omitted.push(Cell::Text(&levels[0].1));
            } else if after("relational", kind).is_some() {
                return Err(at_line(line, "declares a relational attribute of ARFF, which is no column of a table"));
            } else {
                let is_number = ["numeric", "real", "integer"].iter().any(|name| after(name, kind).is_some());
                arff.omitted.push(if is_number { Cell::Text("0") } else { Cell::EMPTY });
            }
            headings.push(heading);
            check_columns(headings.len())?;
            if arff.omitted.bytes() > limits::ROW_BYTES {
                return Err(too_long(line));
            }
        }
        Err(io::Error::other("the ARFF file ends before its `@data` line"))
    }

    fn next_line(&mut self) -> io::Result<Option<(u64, String)>> {
        while let Some((line, text)) = self.lines.next_line()? {
            if !text.trim().is_empty() && !text.trim_start().starts_with('%') {
                return Ok(Some((line, text.trim().to_owned())));
            }
        }
        Ok(None)
    }
}

impl RowStream for Arff {
    fn next_row(&mut self) -> io::Result<Option<Row>> {
        let Some((line, text)) = self.next_line()? else { return Ok(None) };
        let width = self.omitted.width();
        let sparse = text.strip_prefix('{');
        if text.ends_with('}') && text.rfind('{').is_some_and(|at| text[..at].trim_end().ends_with(',')) {
            return Err(at_line(line, "gives its row a weight in braces; make the weights a column and pass --weight"));
        }
        let (mut row, values) = match sparse {
            Some(pairs) => (self.omitted.clone(), values(pairs, &['}'], true)),
            None => (Row::default(), values(&text, &['%'], false)),
        };
        let mut values =
            values.ok_or_else(|| at_line(line, "is not a row of ARFF; is a quote or a brace left open?"))?;
        if sparse.is_none() && values.len() == width + 1 && text.ends_with(',') {
            values.pop();
        }
        let count = values.iter().map(|(index, _)| index.saturating_add(1)).max().unwrap_or(0);
        if count > width || (count < width && sparse.is_none()) {
            let values = counted(count, "value");
            let attributes = counted(width, "attribute");
            return Err(at_line(line, format!("has {values} where the ARFF file declares {attributes}")));
        }
        values.iter().for_each(|(position, value)| row.set(*position, Cell::Text(value)));
        row.place.line = line;
        Ok(Some(row))
    }
}
