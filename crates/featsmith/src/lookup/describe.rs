//! A table as text.

use super::rule::{Rule, complete_keys, is_complete};
use crate::formula::{Cell, Lookup, LookupKind, variable_text};
use crate::sorting::SortByNumber;
use crate::table::{Schema, number_text, stats};

/// A longer table shows only its fullest cells.
const MOST_LINES: usize = 64;

/// The table with the training rows of each cell, or the short rule that it amounts to and the cells that depart
/// from that rule. The lines are not indented, and the last has no line break.
pub fn describe(lookup: &Lookup, schema: &Schema) -> String {
    let prior = value_text(lookup.prior);
    let lines = match short_rule(lookup, schema) {
        Some((rule, exceptions)) => {
            let rows = |value: bool| -> u64 {
                lookup.cells.iter().filter(|cell| (cell.value > 0.0) == value).map(|cell| u64::from(cell.rows)).sum()
            };
            let mut lines = vec![
                format!("1 where {}", rule.text(&lookup.axes, schema)),
                format!("({} training rows have 1 and {} have 0; missing or unseen: {prior})", rows(true), rows(false)),
            ];
            if !exceptions.is_empty() {
                lines.push("except:".to_owned());
                lines.extend(listing(lookup, &exceptions, schema));
            }
            lines
        }
        None => [listing(lookup, &lookup.cells, schema), vec![format!("otherwise {prior}")]].concat(),
    };
    lines.join("\n")
}

/// The rule with the fewest exceptions, if those are a small part of the table.
fn short_rule(lookup: &Lookup, schema: &Schema) -> Option<(Rule, Vec<Cell>)> {
    let is_truth = |value: f64| value == 0.0 || value == 1.0;
    let truths = is_truth(lookup.prior) && lookup.cells.iter().all(|cell| is_truth(cell.value));
    let keys = complete_keys(&lookup.axes).filter(|_| lookup.kind == LookupKind::Rule && truths)?;
    let with_exceptions = |rule: Rule| {
        let complete = keys.iter().map(|&key| Cell { key, value: lookup.get(Some(key)), rows: 0 });
        let departing = complete.filter(|cell| rule.holds(&lookup.positions(cell.key)) != (cell.value > 0.0));
        let with_gap = |cell: &&Cell| cell.value != lookup.prior && !is_complete(lookup, &lookup.positions(cell.key));
        let exceptions: Vec<Cell> = departing.chain(lookup.cells.iter().filter(with_gap).copied()).collect();
        (rule, exceptions)
    };
    let best = Rule::candidates(lookup, &keys, schema).into_iter().map(with_exceptions).min_by_key(|rule| rule.1.len());
    best.filter(|(_, exceptions)| 4 * exceptions.len() <= keys.len())
}

fn value_text(value: f64) -> String {
    number_text(stats::round_digits(value, 6))
}

/// A header and one aligned line for each cell.
fn listing(lookup: &Lookup, cells: &[Cell], schema: &Schema) -> Vec<String> {
    let mut shown = cells.to_vec();
    shown.sort_descending(|cell| cell.rows);
    let hidden = shown.split_off(shown.len().min(MOST_LINES));
    shown.sort_ascending(|cell| cell.key);
    let names = lookup.axes.iter().map(|axis| variable_text(axis.variable, schema));
    let mut table: Vec<Vec<String>> = vec![names.chain(["value".to_owned(), "rows".to_owned()]).collect()];
    for cell in shown {
        let labels = lookup.axes.iter().zip(lookup.positions(cell.key)).map(|(axis, at)| axis.label(at, schema));
        table.push(labels.chain([value_text(cell.value), cell.rows.to_string()]).collect());
    }
    let mut lines = in_columns(table, lookup.axes.len());
    if !hidden.is_empty() {
        let rows: u64 = hidden.iter().map(|cell| u64::from(cell.rows)).sum();
        lines.push(format!("and {} more cells with {rows} rows, which the model file lists", hidden.len()));
    }
    lines
}

/// Lines of equal length as text. The first `labels` columns are set to the left, and the others to the right.
pub fn in_columns(mut table: Vec<Vec<String>>, labels: usize) -> Vec<String> {
    table.iter_mut().flatten().for_each(|text| *text = text.replace(char::is_control, " "));
    let width = |column: usize| table.iter().map(|line| line[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..table[0].len()).map(width).collect();
    let pad = |(column, (text, &width)): (usize, (&String, &usize))| match column < labels {
        true => format!("{text:<width$}"),
        false => format!("{text:>width$}"),
    };
    let line = |texts: &Vec<String>| texts.iter().zip(&widths).enumerate().map(pad).collect::<Vec<_>>().join("  ");
    table.iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formula::{Axis, Bins};
    use crate::table::{Column, Table};

    /// A table over columns `a`, `b`, … of `width` values each, with three rows in every cell.
    fn table(columns: usize, width: u32, rule: impl Fn(&[u32]) -> bool) -> (Lookup, Schema) {
        let values: Vec<f64> = (0..width).map(f64::from).collect();
        let named = ('a'..).take(columns).map(|name| Column::numbers(name, values.clone()));
        let schema = Schema::learn(&Table::new(named.collect(), values.len()).unwrap(), None, &[], &[]).unwrap();
        let axes: Vec<Axis> =
            schema.ids().map(|variable| Axis::new(variable, Bins::Values(values.clone()), &schema)).collect();
        let mut lookup = Lookup { kind: LookupKind::Rule, axes, cells: Vec::new(), prior: 0.0, shrinkage: 0.0 };
        let cell = |key| Cell { key, value: f64::from(rule(&lookup.positions(key))), rows: 3 };
        lookup.cells = complete_keys(&lookup.axes).unwrap().into_iter().map(cell).collect();
        (lookup, schema)
    }

    fn rule(columns: usize, width: u32, rule: impl Fn(&[u32]) -> bool) -> String {
        let (lookup, schema) = table(columns, width, rule);
        describe(&lookup, &schema).lines().next().unwrap().replace("1 where ", "")
    }

    #[test]
    fn short_rules_are_recognised() {
        let ones = |x: &[u32]| x.iter().sum::<u32>();
        assert_eq!(rule(4, 2, |x| ones(x) % 2 == 1), "count(a, b, c, d) is odd");
        assert_eq!(rule(4, 2, |x| (2..=3).contains(&ones(x))), "2 <= count(a, b, c, d) <= 3");
        assert_eq!(rule(5, 2, |x| ones(x) < 3), "count(a, b, c, d, e) <= 2");
        assert_eq!(rule(3, 2, |x| ones(x) == 3), "a == 1 and b == 1 and c == 1");
        assert_eq!(rule(2, 3, |x| x[0] == 1 || x[1] > 0), "a == 1 or b != 0");
        assert_eq!(rule(2, 3, |x| x[0] == x[1]), "a == b");
        assert_eq!(rule(3, 2, |x| x[1 + x[0] as usize] == 1), "(a == 0 and b == 1) or (a == 1 and c == 1)");
    }

    #[test]
    fn an_empty_cell_that_departs_from_the_rule_is_listed() {
        let (mut lookup, schema) = table(4, 2, |x| x.iter().sum::<u32>() % 2 == 1);
        lookup.cells[3] = Cell { value: 1.0, rows: 0, ..lookup.cells[3] };
        let text = describe(&lookup, &schema);
        assert!(
            text.starts_with("1 where count(a, b, c, d) is odd\n(24 training rows have 1 and 21 have 0;"),
            "{text}"
        );
        assert!(text.ends_with("except:\na  b  c  d  value  rows\n0  0  1  1      1     0"), "{text}");
    }

    #[test]
    fn other_tables_list_their_fullest_cells() {
        let (lookup, schema) = table(1, 2, |x| x[0] == 1);
        let effect = Lookup { kind: LookupKind::Effect, prior: 0.25, ..lookup };
        assert_eq!(describe(&effect, &schema), "a  value  rows\n0      0     3\n1      1     3\notherwise 0.25");
        let (lookup, schema) = table(2, 10, |x| (x[0] * x[0] + 3 * x[1] * x[0] + x[1]) % 7 < 3);
        assert!(describe(&lookup, &schema).contains("and 36 more cells with 108 rows"));
    }
}
