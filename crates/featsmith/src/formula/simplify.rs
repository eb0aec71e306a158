//! Rewrites a formula into a shorter one of the same value, for the evolutions. It reads every operator as
//! [protected](Formula::protected), as they do.
//!
//! Every subtree is brought to the form `factor × core`, and factors are drawn outward and merged. That also
//! cancels the scaling of columns for the search. Nothing cancels across a fraction bar, since `x / x` is 0 at 0.

use super::{Formula, Node, Op};

/// `factor × core`, or a constant where there is no core.
#[derive(Clone)]
struct Scaled {
    factor: f64,
    core: Option<Core>,
}

#[derive(Clone, PartialEq)]
enum Core {
    Opaque(Formula),
    /// Whole powers; a negative one divides.
    Product(Vec<(Formula, i32)>),
    /// Weighted terms, the first of weight 1, and a constant.
    Sum(Vec<(f64, Core)>, f64),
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
            Some(Core::Sum(mut terms, _)) if terms.len() == 1 => terms.remove(0).1.formula(),
            Some(Core::Sum(terms, _)) => Core::Sum(terms, 0.0).formula(),
            Some(core) => core.formula(),
        };
        self.or_shorter(feature)
    }

    fn or_shorter(&self, rewritten: Self) -> Self {
        let finite = rewritten.0.iter().all(|node| !matches!(node, Node::Const(value) if !value.is_finite()));
        if finite && rewritten.size() <= self.size() { rewritten } else { self.clone() }
    }

    /// Whether the value is always 0 or 1.
    pub fn is_boolean(&self) -> bool {
        match self.root() {
            Node::IsMissing(_) | Node::IsSpecial(..) | Node::Equals(..) => true,
            Node::Op(op) => op.is_boolean(),
            Node::Const(_) | Node::Var(_) | Node::Lookup(_) | Node::Spline(_) => false,
        }
    }

    fn is_never_negative(&self) -> bool {
        use Op::*;
        self.is_boolean() || matches!(self.root(), Node::Op(Square | Sqrt | Pow | Exp | Abs | Hinge | Sigmoid | Bump))
    }
}

fn constant(factor: f64) -> Scaled {
    Scaled { factor, core: None }
}

fn scaled(factor: f64, core: Core) -> Scaled {
    Scaled { factor, core: (factor != 0.0).then_some(core) }
}

fn opaque(factor: f64, formula: Formula) -> Scaled {
    scaled(factor, Core::Opaque(formula))
}

fn reduce(node: &Node, mut arguments: Vec<Scaled>) -> Scaled {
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
        return opaque(1.0, Formula::call(op, arguments.into_iter().map(Scaled::formula)));
    }
    let a = arguments.remove(0);
    match (op, arguments.pop()) {
        (Op::Add, Some(b)) => sum(a, b, 1.0),
        (Op::Sub, Some(b)) => sum(a, b, -1.0),
        (Op::Mul, Some(Scaled { factor, core: None })) => a.times(factor),
        (Op::Mul, Some(b)) if a.core.is_none() => b.times(a.factor),
        (Op::Mul, Some(b)) => product([(a, 1), (b, 1)]),
        (Op::Div, Some(b)) if b.factor == 0.0 => constant(0.0),
        (Op::Div, Some(Scaled { factor, core: None })) => a.over(factor),
        (Op::Div, Some(b)) => product([(a, 1), (b, -1)]),
        (Op::Pow, Some(Scaled { factor: exponent, core: None })) => power(a, exponent),
        (Op::Lt, Some(b)) => positive(sum(b, a, -1.0)),
        (Op::Gt, Some(b)) => positive(sum(a, b, -1.0)),
        (Op::Min | Op::Max, Some(b)) => {
            let (a, b) = if a.core.is_none() { (b, a) } else { (a, b) };
            let unit = a.factor.abs();
            opaque(unit, a.over(unit).formula().with(op, b.over(unit).formula()))
        }
        (_, Some(b)) => opaque(1.0, a.formula().with(op, b.formula())),
        (_, None) => unary(op, a),
    }
}

fn unary(op: Op, a: Scaled) -> Scaled {
    let (factor, unit) = (a.factor, a.factor.abs());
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
        Op::Exp => match a.core {
            Some(Core::Sum(terms, offset)) if offset != 0.0 && (factor * offset).abs() < 30.0 => opaque(
                (factor * offset).exp(),
                sum(scaled(factor, Core::Sum(terms, 0.0)), constant(0.0), 1.0).formula().then(op),
            ),
            _ => opaque(1.0, a.formula().then(op)),
        },
        _ => opaque(1.0, a.formula().then(op)),
    }
}

fn power(base: Scaled, exponent: f64) -> Scaled {
    match exponent {
        2.0 => unary(Op::Square, base),
        1.0 => unary(Op::Abs, base),
        0.5 => unary(Op::Sqrt, base),
        _ => {
            let factor = base.factor;
            opaque(factor.abs().powf(exponent), base.over(factor).formula().with(Op::Pow, Formula::constant(exponent)))
        }
    }
}

/// `a > 0`, written as a comparison with the constant on the right.
fn positive(a: Scaled) -> Scaled {
    let op = if a.factor > 0.0 { Op::Gt } else { Op::Lt };
    let (left, right) = match a.core {
        None => return constant(f64::from(a.factor > 0.0)),
        Some(Core::Sum(mut terms, 0.0)) if terms.len() == 2 => {
            let (weight, second) = terms.remove(1);
            (terms.remove(0).1.formula(), scaled(-weight, second).formula())
        }
        Some(Core::Sum(terms, offset)) => (Core::Sum(terms, 0.0).formula(), Formula::constant(0.0 - offset)),
        Some(core) => (core.formula(), Formula::constant(0.0)),
    };
    opaque(1.0, left.with(op, right))
}

fn sum(a: Scaled, b: Scaled, sign: f64) -> Scaled {
    let (mut terms, mut offset): (Vec<(f64, Core)>, f64) = (Vec::new(), 0.0);
    for (factor, core) in [(a.factor, a.core), (sign * b.factor, b.core)] {
        let (inner, inner_offset) = match core {
            None => (Vec::new(), 1.0),
            Some(Core::Sum(inner, inner_offset)) => (inner, inner_offset),
            Some(core) => (vec![(1.0, core)], 0.0),
        };
        offset += factor * inner_offset;
        for (weight, core) in inner {
            match terms.iter_mut().find(|term| term.1 == core) {
                Some(term) => term.0 += factor * weight,
                None => terms.push((factor * weight, core)),
            }
        }
    }
    terms.retain(|term| term.0 != 0.0);
    let Some(&(lead, _)) = terms.first() else { return constant(offset) };
    if terms.len() == 1 && offset == 0.0 {
        return scaled(lead, terms.remove(0).1);
    }
    terms.iter_mut().for_each(|term| term.0 /= lead);
    scaled(lead, Core::Sum(terms, offset / lead))
}

fn product<const N: usize>(operands: [(Scaled, i32); N]) -> Scaled {
    let (mut factor, mut parts): (f64, Vec<(Formula, i32)>) = (1.0, Vec::new());
    for (operand, power) in operands {
        factor = if power < 0 { factor / operand.factor } else { factor * operand.factor.powi(power) };
        let inner = match operand.core {
            None => Vec::new(),
            Some(Core::Product(inner)) => inner,
            Some(core) => vec![(core.formula(), 1)],
        };
        for (base, exponent) in inner {
            let exponent = exponent.saturating_mul(power);
            match parts.iter_mut().find(|part| part.0 == base && (part.1 > 0) == (exponent > 0)) {
                Some(part) => part.1 = part.1.saturating_add(exponent),
                None => parts.push((base, exponent)),
            }
        }
    }
    for (base, power) in parts.iter_mut().filter(|part| part.1 % 2 == 0 && *part.0.root() == Node::Op(Op::Sqrt)) {
        base.set(base.size() - 1, Node::Op(Op::Abs));
        *power /= 2;
    }
    parts.iter_mut().filter(|part| part.0.is_boolean()).for_each(|part| part.1 = 1);
    parts.dedup_by(|a, b| a.0.is_boolean() && a == b);
    match parts.as_slice() {
        [] => constant(factor),
        [(only, 1)] => opaque(factor, only.clone()),
        _ => scaled(factor, Core::Product(parts)),
    }
}

impl Scaled {
    fn times(self, factor: f64) -> Self {
        self.core.map_or(constant(self.factor * factor), |core| scaled(self.factor * factor, core))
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
                write_sum(terms.into_iter().map(|(weight, core)| (-weight, core)).collect(), -offset)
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
fn write_sum(terms: Vec<(f64, Core)>, offset: f64) -> Formula {
    let mut terms: Vec<Scaled> = terms.into_iter().map(|(weight, core)| scaled(weight, core)).collect();
    terms.extend((offset != 0.0).then(|| constant(offset)));
    let lead = terms.remove(terms.iter().position(|term| term.factor > 0.0).unwrap_or(0));
    terms.into_iter().fold(lead.formula(), |total, term| match term.factor > 0.0 {
        true => total.with(Op::Add, term.formula()),
        false => total.with(Op::Sub, term.over(-1.0).formula()),
    })
}

fn write_product(factor: Option<Formula>, parts: Vec<(Formula, i32)>) -> Formula {
    let raise = |(base, power): (Formula, i32)| match power.unsigned_abs() {
        1 => base,
        2 => base.then(Op::Square),
        3 => base.then(Op::Cube),
        even if even % 2 == 0 => base.with(Op::Pow, Formula::constant(even.into())),
        odd => base.clone().with(Op::Mul, base.with(Op::Pow, Formula::constant((odd - 1).into()))),
    };
    let multiply = |a: Formula, b: Formula| a.with(Op::Mul, b);
    let (above, below): (Vec<_>, Vec<_>) = parts.into_iter().partition(|part| part.1 > 0);
    let numerator = factor.into_iter().chain(above.into_iter().map(raise)).reduce(multiply);
    let numerator = numerator.unwrap_or_else(|| Formula::constant(1.0));
    match below.into_iter().map(raise).reduce(multiply) {
        Some(denominator) => numerator.with(Op::Div, denominator),
        None => numerator,
    }
}
