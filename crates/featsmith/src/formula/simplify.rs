//! Rewrites a formula into a shorter one of the same value, for the evolutions. It reads every operator as
//! [protected](Formula::protected), as they do.
//!
//! Every subtree is brought to the form `factor × core`, and factors are drawn outward and merged. That also
//! cancels the scaling of columns for the search. Nothing cancels across a fraction bar, since `x / x` is 0 at 0.

use super::{Formula, Node, Op};

/// `factor × core`, or a constant where there is no core.
#[derive(Clone)]
struct ScaledCore {
    factor: f64,
    core: Option<Core>,
}

#[derive(Clone, PartialEq)]
enum Core {
    /// What is not taken apart.
    Opaque(Formula),
    Product(Vec<WholePower>),
    /// Weighted terms, the first of weight 1, and a constant offset.
    Sum(Vec<Summand>, f64),
}

/// A factor of a product. A negative exponent divides.
#[derive(Clone, PartialEq)]
struct WholePower {
    base: Formula,
    exponent: i32,
}

#[derive(Clone, PartialEq)]
struct Summand {
    weight: f64,
    core: Core,
}

impl Formula {
    /// A formula of the same value, up to rounding, wherever no step overflows. It is never longer.
    pub fn simplified(&self) -> Self {
        self.or_shorter(self.fold(reduce).formula())
    }

    /// As [`Formula::simplified`], but free to change the scale and the offset, which a learner fits anyway.
    pub fn simplified_feature(&self) -> Self {
        let feature = match self.fold(reduce).core {
            None => Self::constant(1.0),
            Some(Core::Sum(mut terms, _)) if terms.len() == 1 => terms.remove(0).core.formula(),
            Some(Core::Sum(terms, _)) => Core::Sum(terms, 0.0).formula(),
            Some(core) => core.formula(),
        };
        self.or_shorter(feature)
    }

    fn or_shorter(&self, rewritten: Self) -> Self {
        let is_finite = rewritten.0.iter().all(|node| !matches!(node, Node::Const(value) if !value.is_finite()));
        if is_finite && rewritten.size() <= self.size() { rewritten } else { self.clone() }
    }

    /// Whether the value is always 0 or 1.
    pub fn is_boolean(&self) -> bool {
        match self.root() {
            Node::IsMissing(_) | Node::IsSpecial(..) | Node::Equals(..) => true,
            Node::Op(op) => op.is_boolean(),
            Node::Const(_) | Node::Var(_) | Node::Lookup(_) | Node::Spline(_) | Node::Tokens(_) => false,
        }
    }

    fn is_never_negative(&self) -> bool {
        use Op::*;
        self.is_boolean() || matches!(self.root(), Node::Op(Square | Sqrt | Pow | Exp | Abs | Hinge | Sigmoid | Bump))
    }
}

fn constant(factor: f64) -> ScaledCore {
    ScaledCore { factor, core: None }
}

fn scaled(factor: f64, core: Core) -> ScaledCore {
    ScaledCore { factor, core: (factor != 0.0).then_some(core) }
}

fn opaque(factor: f64, formula: Formula) -> ScaledCore {
    scaled(factor, Core::Opaque(formula))
}

/// A node in the form `factor × core`, given its arguments in that form.
fn reduce(node: &Node, mut arguments: Vec<ScaledCore>) -> ScaledCore {
    let op = match node {
        Node::Const(value) => return constant(*value),
        Node::Op(op) => op.plain(),
        leaf => return opaque(1.0, Formula::leaf(leaf.clone())),
    };
    if arguments.iter().all(|argument| argument.core.is_none()) {
        let constants: Vec<f64> = arguments.iter().map(|argument| argument.factor).collect();
        return constant(op.protected().apply(&constants));
    }
    if matches!(op, Op::Count(_) | Op::Parity(_) | Op::And | Op::Or | Op::Xor | Op::Not) {
        return opaque(1.0, Formula::call(op, arguments.into_iter().map(ScaledCore::formula)));
    }
    let a = arguments.remove(0);
    match (op, arguments.pop()) {
        (Op::Add, Some(b)) => sum(a, b, 1.0),
        (Op::Sub, Some(b)) => sum(a, b, -1.0),
        (Op::Mul, Some(ScaledCore { factor, core: None })) => a.times(factor),
        (Op::Mul, Some(b)) if a.core.is_none() => b.times(a.factor),
        (Op::Mul, Some(b)) => product([(a, 1), (b, 1)]),
        (Op::Div, Some(b)) if b.factor == 0.0 => constant(0.0),
        (Op::Div, Some(ScaledCore { factor, core: None })) => a.over(factor),
        (Op::Div, Some(b)) => product([(a, 1), (b, -1)]),
        (Op::Pow, Some(ScaledCore { factor: exponent, core: None })) => power(a, exponent),
        (Op::Lt, Some(b)) => positive(sum(b, a, -1.0)),
        (Op::Gt, Some(b)) => positive(sum(a, b, -1.0)),
        (Op::Min | Op::Max, Some(b)) => {
            let (a, b) = if a.core.is_none() { (b, a) } else { (a, b) };
            let unit = a.factor.abs();
            let left = a.over(unit).formula();
            let right = b.over(unit).formula();
            opaque(unit, left.with(op, right))
        }
        (_, Some(b)) => opaque(1.0, a.formula().with(op, b.formula())),
        (_, None) => unary(op, a),
    }
}

fn unary(op: Op, a: ScaledCore) -> ScaledCore {
    let factor = a.factor;
    let unit = factor.abs();
    let core = || a.clone().over(factor).formula();
    match op {
        Op::Square => product([(a, 2)]),
        Op::Cube => product([(a, 3)]),
        Op::Sqrt => opaque(unit.sqrt(), core().then(op)),
        Op::Step => positive(a),
        Op::Abs if core().is_never_negative() => a.over(factor.signum()),
        Op::Abs => opaque(unit, core().then(op)),
        Op::Hinge if core().is_never_negative() => {
            if factor > 0.0 {
                a
            } else {
                constant(0.0)
            }
        }
        Op::Hinge => opaque(unit, a.over(unit).formula().then(op)),
        Op::Bump | Op::Cos => opaque(1.0, a.over(factor.signum()).formula().then(op)),
        Op::Sin => opaque(factor.signum(), a.over(factor.signum()).formula().then(op)),
        Op::Exp => exponential(a),
        _ => opaque(1.0, a.formula().then(op)),
    }
}

/// Draws a moderate offset out as a factor, by exp(x + c) = exp(c) · exp(x).
fn exponential(a: ScaledCore) -> ScaledCore {
    let factor = a.factor;
    match a.core {
        Some(Core::Sum(terms, offset)) if offset != 0.0 && (factor * offset).abs() < 30.0 => {
            // Adding zero turns a sum of one term into that term.
            let without_offset = sum(scaled(factor, Core::Sum(terms, 0.0)), constant(0.0), 1.0);
            opaque((factor * offset).exp(), without_offset.formula().then(Op::Exp))
        }
        _ => opaque(1.0, a.formula().then(Op::Exp)),
    }
}

fn power(base: ScaledCore, exponent: f64) -> ScaledCore {
    match exponent {
        2.0 => unary(Op::Square, base),
        1.0 => unary(Op::Abs, base),
        0.5 => unary(Op::Sqrt, base),
        _ => {
            let factor = base.factor;
            let raised = base.over(factor).formula().with(Op::Pow, Formula::constant(exponent));
            opaque(factor.abs().powf(exponent), raised)
        }
    }
}

/// `a > 0`, written as a comparison with the constant on the right.
fn positive(a: ScaledCore) -> ScaledCore {
    let op = if a.factor > 0.0 { Op::Gt } else { Op::Lt };
    let (left, right) = match a.core {
        None => return constant(f64::from(a.factor > 0.0)),
        Some(Core::Sum(mut terms, 0.0)) if terms.len() == 2 => {
            let second = terms.remove(1);
            let first = terms.remove(0);
            (first.core.formula(), scaled(-second.weight, second.core).formula())
        }
        Some(Core::Sum(terms, offset)) => (Core::Sum(terms, 0.0).formula(), Formula::constant(0.0 - offset)),
        Some(core) => (core.formula(), Formula::constant(0.0)),
    };
    opaque(1.0, left.with(op, right))
}

/// `a + sign · b`, with like terms merged.
fn sum(a: ScaledCore, b: ScaledCore, sign: f64) -> ScaledCore {
    let mut terms: Vec<Summand> = Vec::new();
    let mut offset = 0.0;
    for (factor, core) in [(a.factor, a.core), (sign * b.factor, b.core)] {
        let (inner_terms, inner_offset) = match core {
            None => (Vec::new(), 1.0),
            Some(Core::Sum(inner_terms, inner_offset)) => (inner_terms, inner_offset),
            Some(core) => (vec![Summand { weight: 1.0, core }], 0.0),
        };
        offset += factor * inner_offset;
        for Summand { weight, core } in inner_terms {
            match terms.iter_mut().find(|term| term.core == core) {
                Some(term) => term.weight += factor * weight,
                None => terms.push(Summand { weight: factor * weight, core }),
            }
        }
    }
    terms.retain(|term| term.weight != 0.0);
    let Some(first) = terms.first() else { return constant(offset) };
    let lead = first.weight;
    if terms.len() == 1 && offset == 0.0 {
        return scaled(lead, terms.remove(0).core);
    }
    for term in &mut terms {
        term.weight /= lead;
    }
    scaled(lead, Core::Sum(terms, offset / lead))
}

/// The product of the operands, each to its power, with like factors on one side of the fraction bar merged.
fn product<const N: usize>(operands: [(ScaledCore, i32); N]) -> ScaledCore {
    let mut factor = 1.0;
    let mut parts: Vec<WholePower> = Vec::new();
    for (operand, power) in operands {
        factor = if power < 0 { factor / operand.factor } else { factor * operand.factor.powi(power) };
        let inner_parts = match operand.core {
            None => Vec::new(),
            Some(Core::Product(inner_parts)) => inner_parts,
            Some(core) => vec![WholePower { base: core.formula(), exponent: 1 }],
        };
        for WholePower { base, exponent } in inner_parts {
            let exponent = exponent.saturating_mul(power);
            match parts.iter_mut().find(|part| part.base == base && (part.exponent > 0) == (exponent > 0)) {
                Some(part) => part.exponent = part.exponent.saturating_add(exponent),
                None => parts.push(WholePower { base, exponent }),
            }
        }
    }
    for part in &mut parts {
        part.shorten();
    }
    parts.dedup_by(|a, b| a.base.is_boolean() && a == b);
    match parts.as_slice() {
        [] => constant(factor),
        [WholePower { base, exponent: 1 }] => opaque(factor, base.clone()),
        _ => scaled(factor, Core::Product(parts)),
    }
}

impl WholePower {
    /// The square of a protected root is an absolute value, and any protected power of a truth value is that value.
    fn shorten(&mut self) {
        if self.exponent % 2 == 0 && *self.base.root() == Node::Op(Op::Sqrt) {
            self.base.set(self.base.size() - 1, Node::Op(Op::Abs));
            self.exponent /= 2;
        }
        if self.base.is_boolean() {
            self.exponent = 1;
        }
    }

    /// The power without its exponent's sign. A protected power loses the base's sign, so an odd one keeps a bare
    /// factor.
    fn formula(self) -> Formula {
        let base = self.base;
        match self.exponent.unsigned_abs() {
            1 => base,
            2 => base.then(Op::Square),
            3 => base.then(Op::Cube),
            even if even % 2 == 0 => base.with(Op::Pow, Formula::constant(even.into())),
            odd => base.clone().with(Op::Mul, base.with(Op::Pow, Formula::constant((odd - 1).into()))),
        }
    }
}

impl ScaledCore {
    fn times(self, factor: f64) -> Self {
        let factor = self.factor * factor;
        match self.core {
            Some(core) => scaled(factor, core),
            None => constant(factor),
        }
    }

    fn over(self, divisor: f64) -> Self {
        Self { factor: self.factor / divisor, core: self.core }
    }

    fn formula(self) -> Formula {
        let factor = Formula::constant(self.factor);
        match self.core {
            None => factor,
            Some(core) if self.factor == 1.0 => core.formula(),
            Some(Core::Sum(terms, offset)) if self.factor == -1.0 => {
                let negated = terms.into_iter().map(|term| Summand { weight: -term.weight, core: term.core });
                write_sum(negated.collect(), -offset)
            }
            Some(Core::Product(parts)) => write_product(Some(factor), parts),
            Some(core) => factor.with(Op::Mul, core.formula()),
        }
    }
}

impl Core {
    fn formula(self) -> Formula {
        match self {
            Self::Opaque(formula) => formula,
            Self::Product(parts) => write_product(None, parts),
            Self::Sum(terms, offset) => write_sum(terms, offset),
        }
    }
}

/// Leads with a positive term where there is one, so that `3 - x` needs no sign of its own.
fn write_sum(terms: Vec<Summand>, offset: f64) -> Formula {
    let mut terms: Vec<ScaledCore> = terms.into_iter().map(|term| scaled(term.weight, term.core)).collect();
    if offset != 0.0 {
        terms.push(constant(offset));
    }
    let lead = terms.iter().position(|term| term.factor > 0.0).unwrap_or(0);
    let mut total = terms.remove(lead).formula();
    for term in terms {
        total = if term.factor > 0.0 {
            total.with(Op::Add, term.formula())
        } else {
            total.with(Op::Sub, term.over(-1.0).formula())
        };
    }
    total
}

fn write_product(factor: Option<Formula>, parts: Vec<WholePower>) -> Formula {
    let (above, below): (Vec<_>, Vec<_>) = parts.into_iter().partition(|part| part.exponent > 0);
    let above = factor.into_iter().chain(above.into_iter().map(WholePower::formula));
    let numerator = Formula::product(above).unwrap_or_else(|| Formula::constant(1.0));
    match Formula::product(below.into_iter().map(WholePower::formula)) {
        Some(denominator) => numerator.with(Op::Div, denominator),
        None => numerator,
    }
}
