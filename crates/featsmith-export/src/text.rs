//! What the exports that are programs share in writing them.

use crate::plan::{Expr, Sign};

/// A piece that is longer than this is laid out over several lines.
const WIDTH: usize = 90;

/// How tightly a piece of text binds. A piece is bracketed where it binds less than its place needs.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Binding {
    Logic,
    Comparison,
    Sum,
    Product,
    Negation,
    Atom,
}

/// The text of an expression, and how it binds.
pub struct Piece {
    pub text: String,
    pub binding: Binding,
}

impl Piece {
    pub fn new(text: String, binding: Binding) -> Self {
        Self { text, binding }
    }
}

/// How a language writes a sign.
pub struct Infix {
    word: &'static str,
    binding: Binding,
    /// What its left and its right operand must bind.
    needs: [Binding; 2],
}

/// A language with infix arithmetic.
pub trait Syntax {
    /// How equality, `and` and `or` are written.
    const WORDS: [&'static str; 3];
    /// What the operands of `and` and `or` must bind.
    const LOGIC_NEEDS: Binding;

    /// Any expression but those that [`Syntax::piece`] writes itself. The text must bind as an atom.
    fn atom(&self, expr: &Expr) -> String;

    /// What divides by a literal.
    fn divisor(&self, literal: String) -> String {
        literal
    }

    fn write(&self, expr: &Expr) -> String {
        self.piece(expr).text
    }

    fn at_least(&self, expr: &Expr, needed: Binding) -> String {
        let piece = self.piece(expr);
        let text = piece.text;
        if piece.binding >= needed {
            text
        } else if text.contains('\n') {
            block("(", &text, ")")
        } else {
            format!("({text})")
        }
    }

    fn piece(&self, expr: &Expr) -> Piece {
        match expr {
            Expr::Number(value) if *value < 0.0 => Piece::new(self.atom(expr), Binding::Negation),
            Expr::Negate(operand) => {
                Piece::new(format!("-{}", self.at_least(operand, Binding::Atom)), Binding::Negation)
            }
            Expr::Infix(sign, left, right) => {
                let Infix { word, binding, needs: [left_needs, right_needs] } = Self::operator(*sign);
                let mut operand = self.at_least(right, right_needs);
                if let (Sign::Div, Expr::Number(_)) = (sign, &**right) {
                    operand = self.divisor(operand);
                }
                let sides = [self.at_least(left, left_needs), format!("{word} {operand}")];
                let is_long = !fits(&sides) && sides.iter().all(|side| side.len() > WIDTH / 6);
                Piece::new(sides.join(if is_long { "\n" } else { " " }), binding)
            }
            Expr::Sum(first, terms) => {
                let term = |(sign, term): &(Sign, Expr)| {
                    format!("{} {}", Self::operator(*sign).word, self.at_least(term, Binding::Product))
                };
                let terms: Vec<String> =
                    [self.at_least(first, Binding::Sum)].into_iter().chain(terms.iter().map(term)).collect();
                Piece::new(terms.join(if fits(&terms) { " " } else { "\n" }), Binding::Sum)
            }
            _ => Piece::new(self.atom(expr), Binding::Atom),
        }
    }

    fn operator(sign: Sign) -> Infix {
        let sum = |word| Infix { word, binding: Binding::Sum, needs: [Binding::Sum, Binding::Product] };
        let product = |word| Infix { word, binding: Binding::Product, needs: [Binding::Product, Binding::Negation] };
        let comparison = |word| Infix { word, binding: Binding::Comparison, needs: [Binding::Sum; 2] };
        match sign {
            Sign::Add => sum("+"),
            Sign::Sub => sum("-"),
            Sign::Mul => product("*"),
            Sign::Div => product("/"),
            Sign::Less => comparison("<"),
            Sign::AtMost => comparison("<="),
            Sign::Greater => comparison(">"),
            Sign::AtLeast => comparison(">="),
            Sign::Equal => comparison(Self::WORDS[0]),
            Sign::And => Infix { word: Self::WORDS[1], binding: Binding::Logic, needs: [Self::LOGIC_NEEDS; 2] },
            Sign::Or => Infix { word: Self::WORDS[2], binding: Binding::Logic, needs: [Self::LOGIC_NEEDS; 2] },
        }
    }
}

/// Whether the pieces belong on one line.
pub fn fits(pieces: &[String]) -> bool {
    pieces.iter().map(|piece| piece.len() + 1).sum::<usize>() <= WIDTH
        && !pieces.iter().any(|piece| piece.contains('\n'))
}

pub fn indent(text: &str) -> String {
    let lines = text.split('\n').map(|line| if line.is_empty() { String::new() } else { format!("    {line}") });
    lines.collect::<Vec<_>>().join("\n")
}

/// `body` on lines of its own between two others.
pub fn block(open: &str, body: &str, close: &str) -> String {
    format!("{open}\n{}\n{close}", indent(body))
}

/// Items with commas between brackets, on one line if they fit.
pub fn list(open: &str, items: &[String], close: &str) -> String {
    if fits(items) { format!("{open}{}{close}", items.join(", ")) } else { block(open, &items.join(",\n"), close) }
}

/// Text that cannot end its line or reorder it: whatever is not plainly printable becomes an escape.
pub fn one_line(text: &str) -> String {
    text.chars().map(|c| if is_printable(c) { c.to_string() } else { c.escape_default().to_string() }).collect()
}

pub fn is_printable(c: char) -> bool {
    !c.is_control() && !matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

/// A finite number in its shortest form that no language takes for an integer.
pub fn float_text(value: f64) -> String {
    format!("{value:?}")
}
