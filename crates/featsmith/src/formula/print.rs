//! A formula as text that parses back to the same tree.

use super::{Formula, Lookup, LookupKind, Node, Op};
use crate::table::{Schema, number_text};

/// How tightly a piece of text binds. A piece is bracketed where it binds less than its place needs.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Binding {
    Comparison,
    Sum,
    Product,
    Negation,
    Power,
    Atom,
}

/// A variable as a formula writes it: `price`, `month(sold)` or `days(sold, "2020-01-01")`.
pub fn variable_text(variable: u32, schema: &Schema) -> String {
    schema.origin(variable).text()
}

/// Whether a power is written `x^exponent`. After a caret, 1, 2 and 3 mean other operators, and an odd power keeps
/// its sign, which a protected one does not.
fn takes_caret(op: Op, exponent: f64) -> bool {
    let loses_sign = op.is_protected() && exponent.rem_euclid(2.0) == 1.0;
    ![1.0, 2.0, 3.0].contains(&exponent) && !loses_sign
}

/// The text of a subtree.
struct Printed {
    text: String,
    binding: Binding,
    /// Its value, if it is a constant.
    constant: Option<f64>,
}

impl Printed {
    fn new(text: String, binding: Binding) -> Self {
        Self { text, binding, constant: None }
    }

    /// Its text, in brackets if it binds less than this.
    fn at_least(&self, binding: Binding) -> String {
        if self.binding >= binding { self.text.clone() } else { format!("({})", self.text) }
    }
}

impl Formula {
    /// The formula in the user's column names.
    pub fn text(&self, schema: &Schema) -> String {
        self.fold(|node, arguments| print_node(node, &arguments, schema)).text
    }
}

fn print_node(node: &Node, arguments: &[Printed], schema: &Schema) -> Printed {
    match node {
        Node::Op(op) => operator(*op, arguments),
        Node::Const(value) => {
            let binding = if *value < 0.0 { Binding::Negation } else { Binding::Atom };
            Printed { text: number_text(*value), binding, constant: Some(*value) }
        }
        Node::Var(variable) => Printed::new(variable_text(*variable, schema), Binding::Atom),
        Node::IsMissing(variable) => {
            let column = schema.origin(*variable).column_text();
            Printed::new(format!("is_missing({column})"), Binding::Atom)
        }
        Node::IsSpecial(variable, value) | Node::Equals(variable, value) => {
            Printed::new(equality_text(*variable, *value, schema), Binding::Comparison)
        }
        Node::Spline(spline) if spline.is_banded() => Printed::new(spline.bands_text(schema), Binding::Atom),
        Node::Spline(spline) => {
            let sides: Vec<String> = spline.sides.iter().map(|side| side.argument().text(schema)).collect();
            Printed::new(format!("{}({})", spline.name(), sides.join(", ")), Binding::Atom)
        }
        Node::Tokens(sum) => Printed::new(sum.text(schema), Binding::Atom),
        Node::Lookup(lookup) => Printed::new(lookup_text(lookup, schema), Binding::Atom),
    }
}

/// Such as `rooms == 3` or `city == "Oslo"`.
fn equality_text(variable: u32, value: f64, schema: &Schema) -> String {
    let value = match schema.variable(variable).levels() {
        Some(levels) => serde_json::Value::from(levels[value as usize].as_str()).to_string(),
        None => number_text(value),
    };
    format!("{} == {value}", variable_text(variable, schema))
}

fn lookup_text(lookup: &Lookup, schema: &Schema) -> String {
    let axes: Vec<String> = lookup.axes.iter().map(|axis| variable_text(axis.variable, schema)).collect();
    let axes = axes.join(", ");
    match lookup.kind {
        LookupKind::Effect | LookupKind::Rule => format!("lookup({axes})"),
        LookupKind::Frequency => format!("frequency({axes})"),
        LookupKind::GroupMean(averaged) => format!("group_mean({}, {axes})", variable_text(averaged, schema)),
    }
}

fn operator(op: Op, arguments: &[Printed]) -> Printed {
    use Binding::*;
    let infix = |sign: &str, left: Binding, right: Binding, binding: Binding| {
        Printed::new(format!("{} {sign} {}", arguments[0].at_least(left), arguments[1].at_least(right)), binding)
    };
    let power = |exponent: &str| Printed::new(format!("{}^{exponent}", arguments[0].at_least(Atom)), Power);
    match op.plain() {
        Op::Add => infix("+", Sum, Product, Sum),
        Op::Sub => infix("-", Sum, Product, Sum),
        Op::Mul if arguments[0].constant == Some(-1.0) && arguments[1].constant.is_none() => {
            Printed::new(format!("-{}", arguments[1].at_least(Power)), Negation)
        }
        Op::Mul => infix("*", Product, Negation, Product),
        Op::Div => infix("/", Product, Negation, Product),
        Op::Lt => infix("<", Sum, Sum, Comparison),
        Op::Gt => infix(">", Sum, Sum, Comparison),
        Op::Square => power("2"),
        Op::Cube => power("3"),
        Op::Pow if arguments[1].constant.is_some_and(|exponent| takes_caret(op, exponent)) => power(&arguments[1].text),
        _ => {
            let arguments: Vec<&str> = arguments.iter().map(|argument| argument.text.as_str()).collect();
            Printed::new(format!("{}({})", op.name(), arguments.join(", ")), Atom)
        }
    }
}
