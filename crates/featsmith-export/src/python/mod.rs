//! Standalone Python modules, for NumPy with pandas and for Polars.

mod history;
pub mod numpy;
pub mod polars;
mod related;

use featsmith::model::Model;

use crate::labels::ClassLabels;
use crate::plan::{Aggregate, Clock, MapEntry, Plan, Times};
use crate::text::{Syntax, block, fits, float_text, is_printable, one_line};

/// A string literal.
fn string(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' | '\n' | '\r' | '\t' => c.escape_default().to_string(),
        c if is_printable(c) => c.to_string(),
        c => format!("\\u{:04x}", u32::from(c)),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

fn number(value: f64) -> String {
    if value.is_finite() { float_text(value) } else { format!("float(\"{value}\")") }
}

/// A line of comment, or nothing for no text.
fn comment(text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("# {}\n", one_line(text)) }
}

/// The string by which both libraries know an aggregate.
fn aggregate_name(aggregate: Aggregate) -> String {
    string(match aggregate {
        Aggregate::Mean => "mean",
        Aggregate::Sum => "sum",
        Aggregate::Min => "min",
        Aggregate::Max => "max",
        Aggregate::Std => "std",
        Aggregate::Count => "count",
        Aggregate::Distinct => "nunique",
        Aggregate::Only => "first",
        Aggregate::Latest { .. } => "latest",
    })
}

fn labels(model: &Model) -> Vec<String> {
    ClassLabels::of(&model.target).literals(["False", "True"], number, string)
}

/// The calls of the library that read `cells` as times. Both libraries have these functions.
fn time(cells: String, times: Times) -> String {
    let cells = match times.digits {
        Some((factor, addend)) => format!("_from_digits({cells}, {factor}, {addend})"),
        None if times.of_day => format!("_on_first_day({cells})"),
        None if times.periods => format!("_from_periods({cells})"),
        None if times.day_counts => format!("_from_day_counts({cells})"),
        None => cells,
    };
    match times.clock {
        Some(Clock::Named(name)) => format!("_zone_clock({cells}, {})", string(name)),
        Some(Clock::Ahead(seconds)) => format!("_zone_clock({cells}, \"UTC\", ahead={seconds})"),
        None => format!("_own_clock({cells})"),
    }
}

fn dictionary(syntax: &impl Syntax, entries: &[MapEntry]) -> String {
    let pairs: Vec<String> = entries.iter().map(|e| format!("{}: {}", syntax.write(&e.key), number(e.value))).collect();
    if fits(&pairs) && entries.iter().all(|entry| entry.remark.is_empty()) {
        return format!("{{{}}}", pairs.join(", "));
    }
    let line =
        |(pair, entry): (&String, &MapEntry)| format!("{pair},  {}", comment(&entry.remark)).trim_end().to_owned();
    block("{", &pairs.iter().zip(entries).map(line).collect::<Vec<_>>().join("\n"), "}")
}

/// Puts a module together. `library` holds its docstring, imports and functions, two blank lines apart. A private
/// function is kept only if something calls it, and the entry points only if the model has what they return.
fn module(model: &Model, plan: &Plan, library: &str, constants: &str, body: &str) -> String {
    let mut parts = library.trim_end().split("\n\n\n");
    let head = parts.next().unwrap_or_default();
    let name = |function: &'_ str| function.trim_start_matches("def ").split('(').next().unwrap_or_default().to_owned();
    let (private, public): (Vec<&str>, Vec<&str>) = parts.partition(|function| function.starts_with("def _"));
    let offered = public.into_iter().filter(|function| match name(function).as_str() {
        "predict" => plan.prediction.is_some(),
        "predict_proba" => !plan.probabilities.is_empty(),
        "predict_points" => plan.points.is_some(),
        "predict_interval" => !plan.bounds.is_empty(),
        _ => true,
    });
    let mut sections: Vec<&str> = [body].into_iter().chain(offered).collect();
    // A function comes after those that it calls.
    for function in private.into_iter().rev() {
        if sections.iter().any(|section| section.contains(&format!("{}(", name(function)))) {
            sections.insert(0, function);
        }
    }
    let about: String = [crate::headline(model, plan)]
        .into_iter()
        .chain(crate::omission(model))
        .chain(model.needs())
        .map(|l| comment(&l))
        .collect();
    format!("{head}\n\n{about}{constants}\n\n\n{}\n", sections.join("\n\n\n"))
}
