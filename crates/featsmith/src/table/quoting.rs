//! How a formula writes a column's name. A history variable is named by such text, so the rule lies below `formula`.

/// The names of a formula's operators, in the order of `Op::ALL`. A test in `formula/op.rs` keeps the two alike.
pub const OPERATOR_NAMES: [&str; 27] = [
    "add", "sub", "mul", "div", "square", "cube", "sqrt", "pow", "exp", "log", "sin", "cos", "abs", "min", "max",
    "hinge", "step", "sigmoid", "bump", "lt", "gt", "and", "or", "not", "xor", "count", "parity",
];

/// A column's name as a formula writes it: in backticks, doubled inside, unless it is an identifier that names no
/// operator.
pub fn quote_name(name: &str) -> String {
    let mut characters = name.chars();
    let starts_as_identifier = characters.next().is_some_and(|first| first.is_alphabetic() || first == '_');
    let is_identifier = starts_as_identifier && characters.all(|c| c.is_alphanumeric() || c == '_');
    if is_identifier && !OPERATOR_NAMES.contains(&name) {
        return name.to_owned();
    }
    format!("`{}`", name.replace('`', "``"))
}
