//! A short rule in words.

use super::rule::{RuleTerm, ShortRule};
use crate::formula::{Axis, Bins, variable_text};
use crate::table::{Schema, number_text};

impl ShortRule {
    /// When the value is 1, to follow "1 where".
    pub fn text(&self, axes: &[Axis], schema: &Schema) -> String {
        let name = |axis: &Axis| variable_text(axis.variable, schema);
        match self {
            Self::Same(same) => format!("{} {} {}", name(&axes[0]), if *same { "==" } else { "!=" }, name(&axes[1])),
            Self::Count(values) => {
                let arguments: Vec<String> = axes.iter().map(|axis| counted_text(axis, schema)).collect();
                count_text(&arguments.join(", "), values)
            }
            Self::Any { terms, value } => cover_text(terms, *value, axes, schema),
        }
    }
}

/// The terms that cover the cells of `value`. The cover of the zeros is negated by De Morgan's laws.
fn cover_text(terms: &[RuleTerm], value: bool, axes: &[Axis], schema: &Schema) -> String {
    let between_tests = if value { " and " } else { " or " };
    let between_terms = if value { " or " } else { " and " };
    let mut texts = Vec::new();
    for term in terms {
        let mut tests = Vec::new();
        for (axis, passes) in axes.iter().zip(term) {
            if passes.contains(&false) {
                let stated: Vec<bool> = passes.iter().map(|&pass| pass == value).collect();
                tests.push(test_text(axis, &stated, schema));
            }
        }
        let text = tests.join(between_tests);
        texts.push(if tests.len() > 1 && terms.len() > 1 { format!("({text})") } else { text });
    }
    texts.join(between_terms)
}

/// The first and last position that passes, if all between them do.
fn unbroken_run(passes: &[bool]) -> Option<(usize, usize)> {
    let first = passes.iter().position(|&pass| pass)?;
    let last = passes.iter().rposition(|&pass| pass)?;
    (!passes[first..=last].contains(&false)).then_some((first, last))
}

/// A two-valued axis as an argument of `count`.
fn counted_text(axis: &Axis, schema: &Schema) -> String {
    match &axis.bins {
        Bins::Values(values) if values[..] == [0.0, 1.0] => variable_text(axis.variable, schema),
        _ => test_text(axis, &[false, true], schema),
    }
}

fn count_text(arguments: &str, values: &[bool]) -> String {
    if values.windows(2).all(|pair| pair[0] != pair[1]) {
        return format!("count({arguments}) is {}", if values[1] { "odd" } else { "even" });
    }
    membership(&format!("count({arguments})"), values, |count| count.to_string(), true)
}

fn test_text(axis: &Axis, passes: &[bool], schema: &Schema) -> String {
    let name = variable_text(axis.variable, schema);
    let label = |position: usize| axis.label(position as u32, schema);
    match &axis.bins {
        Bins::Levels(_) => membership(&name, passes, |position| format!("{:?}", label(position)), false),
        Bins::Values(_) => membership(&name, passes, label, true),
        Bins::Edges(edges) => interval_text(&name, passes, edges)
            .unwrap_or_else(|| format!("{name} in {{{}}}", listing(passes, true, label).join(", "))),
    }
}

/// The bins that pass as one interval, if they form one that has an end.
fn interval_text(name: &str, passes: &[bool], edges: &[f64]) -> Option<String> {
    let (first, last) = unbroken_run(passes)?;
    let low = first.checked_sub(1).map(|below| number_text(edges[below]));
    let high = edges.get(last).map(|&edge| number_text(edge));
    match (low, high) {
        (Some(low), Some(high)) => Some(format!("{low} < {name} <= {high}")),
        (Some(low), None) => Some(format!("{name} > {low}")),
        (None, Some(high)) => Some(format!("{name} <= {high}")),
        (None, None) => None,
    }
}

fn listing(passes: &[bool], wanted: bool, label: impl Fn(usize) -> String) -> Vec<String> {
    (0..passes.len()).filter(|&position| passes[position] == wanted).map(label).collect()
}

/// The shortest way to say that `name` has one of the values that pass.
fn membership(name: &str, passes: &[bool], label: impl Fn(usize) -> String, is_ordered: bool) -> String {
    let inside = listing(passes, true, &label);
    let outside = listing(passes, false, &label);
    if let [only] = &inside[..] {
        return format!("{name} == {only}");
    }
    if let [only] = &outside[..] {
        return format!("{name} != {only}");
    }
    let run = if is_ordered { unbroken_run(passes) } else { None };
    match run {
        Some((0, last)) => format!("{name} <= {}", label(last)),
        Some((first, last)) if last + 1 == passes.len() => format!("{name} >= {}", label(first)),
        Some((first, last)) => format!("{} <= {name} <= {}", label(first), label(last)),
        None if inside.len() <= outside.len() => format!("{name} in {{{}}}", inside.join(", ")),
        None => format!("{name} not in {{{}}}", outside.join(", ")),
    }
}
