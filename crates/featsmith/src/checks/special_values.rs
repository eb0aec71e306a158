//! Tells of the special values and the stand-in dates that the schema found.

use super::{MOST_NAMED, listed};
use crate::model::Note;
use crate::model::describe::value_text;
use crate::table::{ColumnInfo, Schema, date_text, number_text, special_values, stats};

/// The columns in which the same values were found.
struct SpecialColumns<'a> {
    values: Vec<String>,
    are_dates: bool,
    columns: Vec<&'a str>,
}

/// A note for each set of values, which names the columns that hold it.
pub(super) fn of_inputs(schema: &Schema) -> Vec<Note> {
    let mut findings: Vec<SpecialColumns> = Vec::new();
    for column in schema.given_columns().iter().filter(|column| !column.are_special_values_given) {
        let Some(new) = SpecialColumns::of(column) else { continue };
        match findings.iter_mut().find(|known| known.values == new.values) {
            Some(known) => known.columns.push(&column.name),
            None => findings.push(new),
        }
    }
    let rest = findings.split_off(findings.len().min(MOST_NAMED));
    let mut notes: Vec<String> = findings.iter().map(SpecialColumns::text).collect();
    if !rest.is_empty() {
        let columns: Vec<&str> = rest.into_iter().flat_map(|finding| finding.columns).collect();
        notes.push(format!("other special values were found in {}", names(&columns)));
    }
    notes.into_iter().map(Note::remark).collect()
}

/// A warning of codes among a target's numbers.
pub(super) fn of_target(name: &str, cells: &[f64]) -> Option<Note> {
    let codes = special_values(cells);
    let others: Vec<f64> = cells.iter().copied().filter(|cell| !codes.contains(cell)).collect();
    // A share also holds for the table of which these rows are a sample.
    let rows = match cells.len() - others.len() {
        0 => return None,
        1 => "one row".to_owned(),
        count => format!("{}% of the rows", stats::round_digits(100.0 * count as f64 / cells.len() as f64, 2)),
    };
    let codes = codes.into_iter().map(number_text).collect::<Vec<_>>().join(" or ");
    let (low, high) = stats::range(&others);
    let low = value_text(low, None);
    let high = value_text(high, None);
    Some(Note::warning(format!(
        "the target `{name}` holds {codes} in {rows}, apart from its other values, {low} to {high}; if {codes} stands \
         for a missing value, drop those rows"
    )))
}

impl<'a> SpecialColumns<'a> {
    fn of(column: &'a ColumnInfo) -> Option<Self> {
        let dates = &column.spellings.missing_times;
        let numbers = column.special_values.iter().map(|&value| number_text(value));
        let values: Vec<String> = numbers.chain(dates.iter().map(|&time| date_text(time))).collect();
        if values.is_empty() {
            return None;
        }
        Some(Self { values, are_dates: !dates.is_empty(), columns: vec![&column.name] })
    }

    fn text(&self) -> String {
        let values = listed(self.values.iter().cloned());
        let names = names(&self.columns);
        let place = if self.columns.len() == 1 { format!("column {names}") } else { format!("columns {names}") };
        let meaning = match (self.are_dates, self.values.len()) {
            (true, _) => "no date, as an empty cell is",
            (false, 1) => "a special value, which has its own effect outside the order of the numbers",
            (false, _) => "special values, each of which has its own effect outside the order of the numbers",
        };
        format!("{place}: read {values} as {meaning}")
    }
}

fn names(columns: &[&str]) -> String {
    listed(columns.iter().map(|name| format!("`{name}`")))
}
