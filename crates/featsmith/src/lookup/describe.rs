//! A table as text.

use super::aligned::in_columns;
use super::rule::{ShortRule, complete_keys, is_complete};
use crate::formula::{Cell, Lookup, LookupKind, variable_text};
use crate::sorting::SortByNumber;
use crate::table::{Schema, number_text, stats};

/// A longer table shows only its fullest cells.
const MOST_LINES: usize = 64;

/// The table with the training rows of each cell, or the short rule that it amounts to and the cells that depart
/// from that rule. The lines are not indented, and the last has no line break.
pub fn describe(lookup: &Lookup, schema: &Schema) -> String {
    let lines = if let Some(best) = best_rule(lookup, schema) {
        rule_lines(lookup, &best, schema)
    } else {
        let mut lines = listing(lookup, &lookup.cells, schema);
        lines.push(format!("otherwise {}", value_text(lookup.prior)));
        lines
    };
    lines.join("\n")
}

/// The short rule that the table amounts to, in one line, if there is one.
pub fn summarise_rule(lookup: &Lookup, schema: &Schema) -> Option<String> {
    let best = best_rule(lookup, schema)?;
    let exceptions = if best.exceptions.is_empty() { "" } else { ", with a few exceptions" };
    Some(format!("1 where {}{exceptions}", best.rule.text(&lookup.axes, schema)))
}

/// A rule, and the cells of a table that depart from it.
struct RuleWithExceptions {
    rule: ShortRule,
    exceptions: Vec<Cell>,
}

impl RuleWithExceptions {
    /// `keys` are those of the complete cells. Any other cell departs if it differs from the prior.
    fn new(rule: ShortRule, lookup: &Lookup, keys: &[u64]) -> Self {
        let mut exceptions = Vec::new();
        for &key in keys {
            let value = lookup.get(Some(key));
            if rule.holds(&lookup.positions(key)) != (value > 0.0) {
                exceptions.push(Cell { key, value, rows: 0 });
            }
        }
        for cell in &lookup.cells {
            if cell.value != lookup.prior && !is_complete(lookup, &lookup.positions(cell.key)) {
                exceptions.push(*cell);
            }
        }
        Self { rule, exceptions }
    }
}

/// The rule with the fewest exceptions, if those are a small part of the table.
fn best_rule(lookup: &Lookup, schema: &Schema) -> Option<RuleWithExceptions> {
    let is_truth = |value: f64| value == 0.0 || value == 1.0;
    let holds_only_truths = is_truth(lookup.prior) && lookup.cells.iter().all(|cell| is_truth(cell.value));
    if lookup.kind != LookupKind::Rule || !holds_only_truths {
        return None;
    }
    let keys = complete_keys(&lookup.axes)?;
    let best = ShortRule::candidates(lookup, &keys, schema)
        .into_iter()
        .map(|rule| RuleWithExceptions::new(rule, lookup, &keys))
        .min_by_key(|candidate| candidate.exceptions.len())?;
    (4 * best.exceptions.len() <= keys.len()).then_some(best)
}

fn rule_lines(lookup: &Lookup, best: &RuleWithExceptions, schema: &Schema) -> Vec<String> {
    let prior = value_text(lookup.prior);
    let rows = |value: bool| -> u64 {
        lookup.cells.iter().filter(|cell| (cell.value > 0.0) == value).map(|cell| u64::from(cell.rows)).sum()
    };
    let mut lines = vec![
        format!("1 where {}", best.rule.text(&lookup.axes, schema)),
        format!("({} training rows have 1 and {} have 0; missing or unseen: {prior})", rows(true), rows(false)),
    ];
    if !best.exceptions.is_empty() {
        lines.push("except:".to_owned());
        lines.extend(listing(lookup, &best.exceptions, schema));
    }
    lines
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
        let positions = lookup.positions(cell.key);
        let labels = lookup.axes.iter().zip(positions).map(|(axis, position)| axis.label(position, schema));
        table.push(labels.chain([value_text(cell.value), cell.rows.to_string()]).collect());
    }
    let mut lines = in_columns(table, lookup.axes.len());
    if !hidden.is_empty() {
        let rows: u64 = hidden.iter().map(|cell| u64::from(cell.rows)).sum();
        lines.push(format!("and {} more cells with {rows} rows, which the model file lists", hidden.len()));
    }
    lines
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
