//! Whole numbers that name things, such as postal codes, and so may enter a model as a table.

use super::names::words;
use super::{Data, Kind, Schema, stats};

/// A table of fewer values is a curve too, and one of more is a category's job.
const COUNTS: std::ops::RangeInclusive<usize> = 4..=5000;
/// The words that end the name of such a column.
const NAMES: [&str; 11] = ["cep", "code", "fips", "id", "key", "plz", "postal", "postcode", "sku", "zip", "zipcode"];
/// Without such a name, codes have one number of digits, at least this many, and leave most numbers between them unused.
const LEAST_DIGITS: u32 = 4;
const LEAST_MEAN_STEP: f64 = 5.0;
/// Codes recur: on average each has this many rows.
const LEAST_ROWS_EACH: usize = 3;

/// The ascending values of a variable, if it holds numbers that look like codes.
pub fn whole_codes(schema: &Schema, data: &Data, variable: u32) -> Option<Vec<f64>> {
    let column = schema.column_of(variable);
    if column.kind != Kind::Number || schema.variable(variable).levels().is_some() {
        return None;
    }
    let is_named = is_named_like_codes(&column.name);
    let cells = data.numbers(variable);
    let is_code = |cell: f64| cell.fract() == 0.0 && (is_named || digits(cell) >= LEAST_DIGITS);
    if !cells.iter().all(|&cell| cell.is_nan() || is_code(cell)) {
        return None;
    }
    let mut values = stats::sorted(cells);
    let present = values.len();
    values.dedup();
    let recurs = present >= LEAST_ROWS_EACH * values.len();
    (recurs && are_codes(&column.name, &values)).then_some(values)
}

/// Whether the distinct whole numbers of a column name things, by its name or by their looks.
pub fn are_codes(name: &str, values: &[f64]) -> bool {
    COUNTS.contains(&values.len()) && (is_named_like_codes(name) || look_like_codes(values))
}

/// Years have no gaps, and amounts are mostly round.
fn look_like_codes(values: &[f64]) -> bool {
    let (low, high) = stats::range(values);
    let round_values = values.iter().filter(|&value| value % 5.0 == 0.0).count();
    let have_one_length = digits(low) >= LEAST_DIGITS && digits(low) == digits(high);
    let are_sparse = high - low >= LEAST_MEAN_STEP * values.len() as f64;
    have_one_length && are_sparse && 2 * round_values < values.len()
}

/// The digits before the point. A number below 1 has none.
fn digits(value: f64) -> u32 {
    (value as u64).checked_ilog10().map_or(0, |log| log + 1)
}

fn is_named_like_codes(name: &str) -> bool {
    words(name).last().is_some_and(|word| NAMES.contains(&word.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::{Column, Table};

    fn holds_codes(name: &str, value: fn(u32) -> u32) -> bool {
        let column = Column::numbers(name, (0..400).map(|row| value(row % 50).into()).collect());
        let table = Table::new(vec![column], 400).unwrap();
        let schema = Schema::learn(&table, None, &[], &[]).unwrap();
        whole_codes(&schema, &schema.encode(&table, |_| true).unwrap(), 0).is_some()
    }

    #[test]
    fn codes_are_known_by_name_or_by_their_digits() {
        for name in ["store_id", "StoreID", "ZIP", "zip5", "area code"] {
            assert!(holds_codes(name, |i| i), "{name}");
        }
        assert!(holds_codes("x0", |i| 10_001 + 37 * i * i));
        assert!(!holds_codes("paid", |i| i));
        assert!(!holds_codes("year", |i| 1970 + i));
        assert!(!holds_codes("rent", |i| 1000 + 50 * i));
    }
}
