//! A formula as MathML.
//!
//! Browsers do not break mathematics into lines, so a formula is a run of `math` elements with a chance to break
//! between them, and each bracket is given its height. Only common characters are used, and names are upright, so
//! the result stays legible without a mathematical font.

use askama::filters::{Html, escape};
use featsmith::formula::{Formula, LookupKind, Node, Op, Side};
use featsmith::table::{Domain, Schema, TimePart, date_text, number_text};

use super::words::brief;

/// Fractions are stacked this many lines high, and beyond that written with a slash.
const MOST_LINES: usize = 3;
/// A fraction cannot break into lines, so one with more characters than this above or below gets a slash too.
const WIDEST_FRACTION: usize = 32;

/// How tightly a piece binds. The first two are conditions, which count as 1 or 0 inside square brackets.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum MathBinding {
    Logic(&'static str),
    Comparison,
    Sum,
    Negation,
    Product,
    Power,
    Atom,
}

#[derive(Clone)]
struct MathPiece {
    /// Markup, cut wherever a line may break.
    runs: Vec<String>,
    binding: MathBinding,
    lines: usize,
    /// Whether the bars of an absolute value around it would say nothing.
    unsigned: bool,
    constant: Option<f64>,
}

/// The formula as markup in which every name is escaped.
pub fn math(formula: &Formula, schema: &Schema) -> String {
    let piece = formula.fold(|node, arguments| piece(node, arguments, schema)).at_least(MathBinding::Sum);
    piece.runs.iter().map(|run| format!("<math displaystyle=\"true\">{run}</math>")).collect::<Vec<_>>().join("<wbr>")
}

impl MathPiece {
    fn new(markup: String, binding: MathBinding, lines: usize) -> Self {
        Self { runs: vec![markup], binding, lines, unsigned: false, constant: None }
    }

    fn text(class: &str, text: &str) -> Self {
        let Ok(text) = escape(brief(text), Html);
        Self::new(format!("<mi mathvariant=\"normal\" class=\"{class}\">{text}</mi>"), MathBinding::Atom, 1)
    }

    fn number(value: f64) -> Self {
        let digits = number_text(value.abs());
        let size = match digits.split_once('e') {
            None => Self::new(format!("<mn>{digits}</mn>"), MathBinding::Atom, 1),
            Some((digits, power)) => {
                let power = format!("<msup><mn>10</mn><mn>{}</mn></msup>", power.replace('-', "−"));
                Self::new(format!("<mn>{digits}</mn><mo>×</mo>{power}"), MathBinding::Product, 1)
            }
        };
        Self { unsigned: value >= 0.0, constant: Some(value), ..if value < 0.0 { size.negated() } else { size } }
    }

    fn row(&self) -> String {
        format!("<mrow>{}</mrow>", self.runs.concat())
    }

    /// Roughly how many characters show.
    fn width(&self) -> usize {
        let texts = self.runs.iter().flat_map(|run| run.split('<')).filter_map(|part| part.split_once('>'));
        texts.map(|(_, text)| text.chars().count()).sum()
    }

    fn around(mut self, before: &str, after: &str, binding: MathBinding) -> Self {
        let last = self.runs.len() - 1;
        self.runs[0].insert_str(0, before);
        self.runs[last].push_str(after);
        Self { binding, constant: None, ..self }
    }

    fn fenced(self, open: char, close: char) -> Self {
        let size = match self.lines {
            1 => "stretchy=\"false\"".to_owned(),
            lines => format!("stretchy=\"true\" symmetric=\"true\" minsize=\"{lines}.2em\" maxsize=\"{lines}.2em\""),
        };
        let fence = |sign: char| format!("<mo lspace=\"0\" rspace=\"0\" {size}>{sign}</mo>");
        self.around(&fence(open), &fence(close), MathBinding::Atom)
    }

    /// The piece as a number in a place that needs `binding`.
    fn at_least(self, binding: MathBinding) -> Self {
        match self.binding {
            inner if inner <= MathBinding::Comparison => self.fenced('[', ']'),
            inner if inner < binding => self.fenced('(', ')'),
            _ => self,
        }
    }

    fn absolute(self) -> Self {
        Self { unsigned: true, ..self.at_least(MathBinding::Sum).fenced('|', '|') }
    }

    /// The argument of an operator that ignores its sign.
    fn magnitude(self) -> Self {
        if self.unsigned { self } else { self.absolute() }
    }

    fn negated(self) -> Self {
        let minus = "<mo lspace=\"0\" rspace=\"0\">−</mo>";
        Self { unsigned: false, ..self.at_least(MathBinding::Product).around(minus, "", MathBinding::Negation) }
    }

    fn positive(self) -> Self {
        self.compared("&gt;", Self::number(0.0))
    }

    fn compared(self, sign: &str, other: Self) -> Self {
        self.at_least(MathBinding::Sum).joined(&infix(sign), other.at_least(MathBinding::Sum), MathBinding::Comparison)
    }

    /// The piece as a condition beside `word`.
    fn condition(self, word: &str) -> Self {
        match self.binding {
            MathBinding::Logic(inner) if inner != word => {
                Self { binding: MathBinding::Comparison, ..self.fenced('(', ')') }
            }
            MathBinding::Logic(_) | MathBinding::Comparison => self,
            _ => self.positive(),
        }
    }

    fn logic(self, word: &'static str, other: Self) -> Self {
        let sign = format!("<mtext>&nbsp;{word}&nbsp;</mtext>");
        self.condition(word).joined(&sign, other.condition(word), MathBinding::Logic(word))
    }

    fn joined(self, sign: &str, other: Self, binding: MathBinding) -> Self {
        let Self { mut runs, lines, .. } = self.around("", sign, binding);
        runs.extend(other.runs);
        Self {
            runs,
            binding,
            lines: lines.max(other.lines),
            unsigned: binding <= MathBinding::Comparison,
            constant: None,
        }
    }

    fn raised(self, exponent: Self) -> Self {
        let base = self.at_least(MathBinding::Atom);
        let markup = format!("<msup>{}{}</msup>", base.row(), exponent.at_least(MathBinding::Sum).row());
        Self::new(markup, MathBinding::Power, base.lines)
    }

    fn call(name: &str, arguments: impl IntoIterator<Item = Self>) -> Self {
        let comma = "<mo form=\"infix\" lspace=\"0\" rspace=\"0.25em\">,</mo>";
        let list = arguments.into_iter().reduce(|list, next| list.joined(comma, next, MathBinding::Sum));
        let list = list.unwrap_or_else(|| Self::text("word", "")).fenced('(', ')');
        Self { unsigned: false, ..list.around(&Self::text("word", name).runs[0], "", MathBinding::Atom) }
    }
}

fn infix(sign: &str) -> String {
    format!("<mo form=\"infix\" lspace=\"0.25em\" rspace=\"0.25em\">{sign}</mo>")
}

fn variable(id: u32, schema: &Schema) -> MathPiece {
    let variable = schema.variable(id);
    let column = MathPiece::text("name", &schema.column_of(id).name);
    let piece = match variable.part {
        None => column,
        Some(TimePart::DaysSince(origin)) => {
            MathPiece::call("days", [column, MathPiece::text("word", &date_text(origin))])
        }
        Some(part) => MathPiece::call(part.name(), [column]),
    };
    MathPiece { unsigned: matches!(variable.domain, Domain::Number { range, .. } if range.0 >= 0.0), ..piece }
}

fn piece(node: &Node, arguments: Vec<MathPiece>, schema: &Schema) -> MathPiece {
    match node {
        Node::Const(value) => MathPiece::number(*value),
        Node::Var(id) => variable(*id, schema),
        Node::IsMissing(id) => {
            let words = "<mtext>&nbsp;is missing</mtext>";
            MathPiece::text("name", &schema.column_of(*id).name).around("", words, MathBinding::Comparison)
        }
        Node::IsSpecial(id, value) | Node::Equals(id, value) => {
            let level = |levels: &[String]| MathPiece::text("word", &format!("“{}”", levels[*value as usize]));
            variable(*id, schema).compared("=", schema.variable(*id).levels().map_or(MathPiece::number(*value), level))
        }
        Node::Tokens(sum) => MathPiece::call(sum.vocabulary(schema).kind.name(), [variable(sum.variable, schema)]),
        Node::Lookup(lookup) => {
            let (name, of) = match lookup.kind {
                LookupKind::Effect | LookupKind::Rule => ("lookup", None),
                LookupKind::Frequency => ("frequency", None),
                LookupKind::GroupMean(of) => ("group mean", Some(of)),
            };
            let axes = lookup.axes.iter().map(|axis| axis.variable);
            MathPiece::call(name, of.into_iter().chain(axes).map(|id| variable(id, schema)))
        }
        Node::Spline(spline) => {
            let side = |side: &Side| side.argument().fold(|node, arguments| piece(node, arguments, schema));
            MathPiece::call(spline.name(), spline.sides.iter().map(|one| side(one).at_least(MathBinding::Sum)))
        }
        Node::Op(op) => operator(*op, arguments),
    }
}

fn operator(op: Op, arguments: Vec<MathPiece>) -> MathPiece {
    use MathBinding::*;
    let a = arguments[0].clone();
    let b = arguments[arguments.len() - 1].clone();
    let a = if op.is_protected() && op != Op::ProtectedDiv { a.magnitude() } else { a };
    let numbers = |pieces: Vec<MathPiece>| pieces.into_iter().map(|piece| piece.at_least(Sum));
    let unsigned = |piece: MathPiece| MathPiece { unsigned: true, ..piece };
    let squared = |piece: MathPiece| unsigned(piece.raised(MathPiece::number(2.0)));
    let same_sign = a.unsigned && b.unsigned && matches!(op.plain(), Op::Add | Op::Mul | Op::Div);
    let piece = match op {
        Op::Add => a.at_least(Sum).joined(&infix("+"), b.at_least(Product), Sum),
        Op::Sub => a.at_least(Sum).joined(&infix("−"), b.at_least(Product), Sum),
        Op::Mul if a.constant == Some(-1.0) => b.negated(),
        Op::Mul => {
            let binding = if a.binding == Negation { Negation } else { Product };
            a.at_least(Negation).joined(&infix("·"), b.at_least(Product), binding)
        }
        Op::Div | Op::ProtectedDiv if a.lines + b.lines > MOST_LINES || a.width().max(b.width()) > WIDEST_FRACTION => {
            a.at_least(Product).joined(&infix("/"), b.at_least(Power), Product)
        }
        Op::Div | Op::ProtectedDiv => {
            let lines = a.lines + b.lines;
            MathPiece::new(format!("<mfrac>{}{}</mfrac>", a.at_least(Sum).row(), b.at_least(Sum).row()), Power, lines)
        }
        Op::Square => squared(a),
        Op::Cube => a.raised(MathPiece::number(3.0)),
        Op::Pow | Op::ProtectedPow => MathPiece { unsigned: a.unsigned, ..a.raised(b) },
        Op::Sqrt | Op::ProtectedSqrt => {
            let lines = a.lines;
            unsigned(MathPiece::new(format!("<msqrt>{}</msqrt>", a.at_least(Sum).row()), Power, lines))
        }
        Op::Log | Op::ProtectedLog => MathPiece::call("ln", [a.at_least(Sum)]),
        Op::Abs => a.absolute(),
        Op::Hinge => unsigned(MathPiece::call("max", numbers(vec![MathPiece::number(0.0), a]))),
        Op::Bump => unsigned(MathPiece::call("exp", [squared(a).negated()])),
        Op::Exp | Op::Sigmoid => unsigned(MathPiece::call(op.name(), numbers(arguments))),
        Op::Sin | Op::Cos | Op::Min | Op::Max => MathPiece::call(op.name(), numbers(arguments)),
        Op::Step => a.positive(),
        Op::Lt => a.compared("&lt;", b),
        Op::Gt => a.compared("&gt;", b),
        Op::And | Op::Or | Op::Xor => a.logic(op.name(), b),
        Op::Not => MathPiece { binding: Comparison, ..MathPiece::call("not", [a.condition("")]) },
        Op::Count(_) | Op::Parity(_) => {
            MathPiece::call(op.name(), arguments.into_iter().map(|piece| piece.condition("")))
        }
    };
    if same_sign { unsigned(piece) } else { piece }
}

#[cfg(test)]
mod tests {
    use featsmith::table::{Column, Table};

    use super::*;

    /// The markup's text, with braces around the parts of a fraction, root or power.
    fn read(formula: &str) -> String {
        let columns = [("a", -1.0), ("b", -1.0), ("p", 0.0), ("<i>", 0.0)];
        let columns = columns.map(|(name, low)| Column::numbers(name, vec![low, 1.5]));
        let schema = Schema::learn(&Table::new(columns.into(), 2).unwrap(), None, &[], &[]).unwrap();
        let markup = math(&Formula::parse(formula, &schema).unwrap(), &schema);
        let markup = markup.replace("<mrow>", "{").replace("</mrow>", "}").replace("&nbsp;", " ");
        let text: String = markup.split('<').filter_map(|part| Some(part.split_once('>')?.1)).collect();
        text.replace("&gt;", ">").replace("&lt;", "<")
    }

    #[test]
    fn brackets_and_bars_keep_the_meaning() {
        for (formula, expected) in [
            ("a - (b - 1)", "a−(b−1)"),
            ("(a + b) * -2", "(a+b)·(−2)"),
            ("a - -2 * b", "a−(−2·b)"),
            ("((a + 1) / b)^2", "{({a+1}{b})}{2}"),
            ("(a^2)^3", "{({a}{2})}{3}"),
            ("(-a)^2", "{(−a)}{2}"),
            ("log(a) + log(p + 1) + sqrt(p - 1)", "ln(a)+ln(p+1)+{p−1}"),
            ("a * (b > 2) + hinge(a - 1)", "a·[b>2]+max(0,a−1)"),
            ("and(or(a < b, p), not(a == 1))", "[(a<b or p>0) and not(a=1)]"),
            ("(a > 1) > (b > 1)", "[[a>1]>[b>1]]"),
            ("(a / b) / (b / a)", "{a}{b}/{b}{a}"),
            ("sigmoid(sigmoid(sigmoid(sigmoid(a)))) / (a * b)", "sigmoid(sigmoid(sigmoid(sigmoid(a))))/(a·b)"),
            ("bump(a - 1)", "exp(−{(a−1)}{2})"),
            ("`<i>` * 2", "&#60;i&#62;·2"),
        ] {
            assert_eq!(read(formula), expected, "{formula}");
        }
    }
}
