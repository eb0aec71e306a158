//! The elements of an expression, and the functions that the document defines.

use super::xml::Element;
use crate::text::float_text;

/// The comparisons, each with the built-in function that it rests on. That would be missing where an operand is.
const COMPARISONS: [(&str, &str, &str); 6] = [
    ("isLess", "lessThan", "double"),
    ("isAtMost", "lessOrEqual", "double"),
    ("isGreater", "greaterThan", "double"),
    ("isAtLeast", "greaterOrEqual", "double"),
    ("isEqual", "equal", "double"),
    ("isSameText", "equal", "string"),
];

pub fn apply(function: &str, arguments: impl IntoIterator<Item = Element>) -> Element {
    Element::new("Apply").with("function", function).children(arguments)
}

pub fn field(name: &str) -> Element {
    Element::new("FieldRef").with("field", name)
}

pub fn constant(data_type: &str, text: impl ToString) -> Element {
    Element::new("Constant").with("dataType", data_type).text(text)
}

pub fn missing(data_type: &str) -> Element {
    Element::new("Constant").with("dataType", data_type).with("missing", true)
}

pub fn number(value: f64) -> Element {
    constant("double", number_text(value))
}

/// Evaluators differ on how to spell infinity, but all round a number that is too large to it.
pub fn number_text(value: f64) -> String {
    match value {
        f64::INFINITY => "1e999".to_owned(),
        f64::NEG_INFINITY => "-1e999".to_owned(),
        _ => float_text(value),
    }
}

/// An element that declares a `name` of this type.
pub fn typed(element: &'static str, name: &str, data_type: &str) -> Element {
    let optype = if data_type == "double" { "continuous" } else { "categorical" };
    Element::new(element).with("name", name).with("optype", optype).with("dataType", data_type)
}

/// A function of `a` and `b`.
fn define(name: &str, takes: &str, gives: &str, body: Element) -> Element {
    let parameters = ["a", "b"].map(|parameter| typed("ParameterField", parameter, takes));
    typed("DefineFunction", name, gives).children(parameters).child(body)
}

/// Comparisons that never hold of a missing value, and `fill`, which is `a` or else `b`.
pub fn definitions() -> Vec<Element> {
    let is_missing = |parameter: &str| apply("isMissing", [field(parameter)]);
    let comparison = |(name, built_in, takes): (&str, &str, &str)| {
        let has_gap = apply("or", [is_missing("a"), is_missing("b")]);
        let holds = apply(built_in, [field("a"), field("b")]);
        define(name, takes, "boolean", apply("if", [has_gap, constant("boolean", false), holds]))
    };
    let fill = define("fill", "double", "double", apply("if", [is_missing("a"), field("b"), field("a")]));
    COMPARISONS.into_iter().map(comparison).chain([fill]).collect()
}
