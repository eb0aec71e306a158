//! Random variation. Thresholds and weights are drawn from the data, so that offspring suit any units.

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::space::Space;
use super::term::times;
use crate::eval::Tape;
use crate::evolve::crossover;
use crate::formula::{Formula, Node, Op, Operators};
use crate::random::{Rng, normal};

/// Operators that wrap a subtree, repeated by how often they are tried.
const WRAPS: [Op; 22] = {
    use Op::*;
    [
        Hinge, Hinge, Hinge, Sigmoid, Sigmoid, Sigmoid, Bump, Bump, Gt, Lt, Min, Max, Square, Square, Cube, Sqrt, Log,
        Exp, Pow, Abs, Sin, Cos,
    ]
};
/// Operators that join two subtrees, likewise.
const JOINS: [Op; 18] = {
    use Op::*;
    [Add, Add, Add, Sub, Sub, Sub, Mul, Mul, Mul, Div, Div, Div, Min, Max, Gt, And, Or, Xor]
};
/// The exponents that a new power starts from.
const EXPONENTS: [f64; 6] = [-2.0, -1.0, -0.5, 0.3, 0.7, 1.5];

/// Where the values of a subtree lie.
struct ValueDraw {
    /// A point between two of them.
    point: f64,
    spread: f64,
}

/// Makes offspring for one generation.
pub(super) struct FormulaBreeder<'a> {
    pub space: &'a Space,
    pub operators: &'a Operators,
    /// The variables of the model's terms, once for each use.
    pub in_use: &'a [u32],
    /// Of a wide table, the variables that said most of the residual when all were last scanned.
    pub shortlist: &'a [u32],
    pub rng: &'a mut Rng,
    pub tape: &'a mut Tape<f32>,
}

impl FormulaBreeder<'_> {
    /// A variable, half the time one that the model already uses, and a quarter of the time one from the shortlist.
    pub fn variable(&mut self) -> Option<u32> {
        let favoured = [self.in_use, self.in_use, self.shortlist, &[]][self.rng.random_range(0..4)];
        let from = if favoured.is_empty() { &self.space.variables } else { favoured };
        from.choose(self.rng).copied()
    }

    /// One offspring. It may be too long or use a barred operator; the island checks that.
    pub fn offspring(&mut self, parents: &[&Formula]) -> Option<Formula> {
        let Some(&parent) = parents.choose(self.rng) else { return self.newcomer() };
        if !self.rng.random_bool(0.85) {
            return self.newcomer();
        }
        let mate = *parents.choose(self.rng)?;
        let position = self.rng.random_range(0..parent.size());
        let part = parent.subtree(position);
        let is_constant = matches!(part.root(), Node::Const(_));
        let graft = match self.rng.random_range(0..100) {
            0..12 => return Some(crossover(parent, mate, self.rng)),
            12..26 => return Some(parent.clone().with(Op::Mul, self.atom()?)),
            26..30 => return Some(parent.clone().with(Op::Div, self.leaf()?)),
            30..42 => return self.trade_factor(parent, mate),
            42..46 => return self.wrap(parent.clone()),
            _ if is_constant => self.nudge(parent, position),
            46..58 => self.wrap(part)?,
            58..76 => {
                let other = if self.rng.random_bool(0.7) { self.leaf()? } else { self.atom()? };
                self.join(part, other)?
            }
            76..88 if part.size() > 1 => {
                let descendant = self.rng.random_range(0..part.size() - 1);
                part.subtree(descendant)
            }
            _ => self.mutate_point(part)?,
        };
        Some(parent.replace(position, &graft))
    }

    /// A small formula without a parent.
    fn newcomer(&mut self) -> Option<Formula> {
        match self.rng.random_range(0..4) {
            0 => self.atom(),
            1 => {
                let left = self.atom()?;
                let right = self.atom()?;
                Some(left.with(Op::Mul, right))
            }
            kind => {
                let left = self.leaf()?;
                let right = self.leaf()?;
                let joined = self.join(left, right)?;
                if kind == 2 { Some(joined) } else { self.wrap(joined) }
            }
        }
    }

    /// A column, a level's indicator, or `is_missing`.
    fn leaf(&mut self) -> Option<Formula> {
        let space = self.space;
        let Some(id) = self.variable() else { return self.gap_indicator() };
        if !space.with_gaps.is_empty() && !self.rng.random_bool(0.95) {
            return self.gap_indicator();
        }
        if space.is_number(id) && (!space.grid(id).is_discrete || self.rng.random_bool(0.75)) {
            return Some(Formula::variable(id));
        }
        let value = space.data.filled(id)[self.rng.random_range(0..space.data.rows())];
        Some(Formula::leaf(if value.is_nan() { Node::IsMissing(id) } else { Node::Equals(id, value) }))
    }

    fn gap_indicator(&mut self) -> Option<Formula> {
        let id = *self.space.with_gaps.choose(self.rng)?;
        Some(Formula::leaf(Node::IsMissing(id)))
    }

    /// A leaf, often wrapped.
    fn atom(&mut self) -> Option<Formula> {
        let leaf = self.leaf()?;
        if leaf.is_boolean() || self.rng.random_bool(0.35) { Some(leaf) } else { self.wrap(leaf) }
    }

    /// A value between two that the formula takes, and the spread of its values.
    fn draw(&mut self, formula: &Formula) -> Option<ValueDraw> {
        let values = self.tape.column(formula, &self.space.probe);
        let mean = values.iter().sum::<f32>() / values.len() as f32;
        let deviations: f32 = values.iter().map(|value| (value - mean).abs()).sum();
        // Of normal values, the standard deviation is 1.25 times the mean absolute one.
        let spread = f64::from(1.25 * deviations / values.len() as f32);
        let value = *values.choose(self.rng)?;
        let nearest = |a: &f32, b: &f32| (a - value).abs().total_cmp(&(b - value).abs());
        let neighbour = values.iter().copied().filter(|&other| other != value).min_by(nearest)?;
        let point = f64::from(value).midpoint(neighbour.into());
        (spread > 0.0 && spread.is_finite()).then_some(ValueDraw { point, spread })
    }

    /// One of the choices that the user allows, if a few tries find it.
    fn operator(&mut self, choices: &[Op]) -> Option<Op> {
        (0..8).filter_map(|_| choices.choose(self.rng).copied()).find(|&op| self.operators.has(op))
    }

    fn sign(&mut self) -> f64 {
        if self.rng.random_bool(0.5) { 1.0 } else { -1.0 }
    }

    /// A random function of a formula, with constants that suit its values.
    fn wrap(&mut self, inner: Formula) -> Option<Formula> {
        if inner.is_boolean() {
            return Some(inner.then(Op::Not));
        }
        let op = self.operator(&WRAPS)?;
        let is_plain = self.rng.random_bool(0.5);
        if matches!(op, Op::Sqrt | Op::Log | Op::Cube) || (is_plain && matches!(op, Op::Square | Op::Sin | Op::Cos)) {
            return Some(inner.then(op));
        }
        let ValueDraw { point, spread } = self.draw(&inner)?;
        let sign = self.sign();
        let rate = sign * (0.6 * normal(self.rng)).exp() / spread;
        Some(match op {
            Op::Gt | Op::Lt | Op::Min | Op::Max => inner.with(op, Formula::constant(point)),
            Op::Pow => inner.with(op, Formula::constant(*EXPONENTS.choose(self.rng)?)),
            Op::Exp if is_plain => around(inner, 0.0, self.sign()).then(op),
            Op::Exp => around(inner, 0.0, 0.5 * rate).then(op),
            Op::Hinge | Op::Abs | Op::Square => around(inner, point, rate.signum()).then(op),
            Op::Sigmoid => around(inner, point, 3.0 * rate).then(op),
            _ => around(inner, point, 1.3 * rate).then(op),
        })
    }

    /// Two formulas under a random operator, the second with a weight where their sizes call for one.
    fn join(&mut self, left: Formula, mut right: Formula) -> Option<Formula> {
        let op = self.operator(&JOINS)?;
        if matches!(op, Op::And | Op::Or | Op::Xor) && !(left.is_boolean() && right.is_boolean()) {
            return None;
        }
        if matches!(op, Op::Add | Op::Sub | Op::Min | Op::Max | Op::Gt) {
            let of_left = self.draw(&left)?;
            let of_right = self.draw(&right)?;
            let spread_ratio = of_left.spread / of_right.spread;
            // Values of like size may well share their units, and then they need no weight.
            if !(0.2..5.0).contains(&spread_ratio) || self.rng.random_bool(0.5) {
                let weight = match op {
                    Op::Add | Op::Sub => spread_ratio * (0.7 * normal(self.rng) - 0.5).exp(),
                    _ => of_left.point / of_right.point,
                };
                right = Formula::constant(weight).with(Op::Mul, right);
            }
        }
        let is_reversed = op == Op::Div && self.rng.random_bool(0.3);
        Some(if is_reversed { right.with(op, left) } else { left.with(op, right) })
    }

    /// Drops a factor, or takes one from the mate or a new one, or both.
    fn trade_factor(&mut self, parent: &Formula, mate: &Formula) -> Option<Formula> {
        let mut factors = parent.factors();
        if self.rng.random_bool(0.7) {
            factors.remove(self.rng.random_range(0..factors.len()));
        }
        let kept = Formula::product(factors);
        let new_factor = match self.rng.random_range(0..4) {
            0 => return kept,
            1 => self.atom()?,
            _ => mate.factors().choose(self.rng)?.clone(),
        };
        Some(times(kept.as_ref(), new_factor))
    }

    /// Another leaf, or another operator on the same arguments.
    fn mutate_point(&mut self, mut part: Formula) -> Option<Formula> {
        let arity = part.root().arity();
        if arity == 0 {
            return self.leaf();
        }
        let op = self.operator(if arity == 1 { &WRAPS } else { &JOINS }).filter(|op| op.arity() == arity)?;
        part.set(part.size() - 1, Node::Op(op));
        Some(part)
    }

    /// A constant near the one at `position`. A threshold moves by a share of the spread of what it cuts.
    fn nudge(&mut self, parent: &Formula, position: usize) -> Formula {
        let Node::Const(value) = parent.nodes()[position] else { return parent.subtree(position) };
        let is_offset = matches!(
            parent.nodes().get(position + 1),
            Some(Node::Op(Op::Add | Op::Sub | Op::Gt | Op::Lt | Op::Min | Op::Max))
        );
        let sibling = if is_offset { self.draw(&parent.subtree(position - 1)) } else { None };
        let unit = sibling.map_or(value, |draw| draw.spread);
        let size = if self.rng.random_bool(0.5) { 0.05 } else { 0.3 };
        Formula::constant(value + size * normal(self.rng) * unit)
    }
}

/// `rate * (inner - point)`.
pub(super) fn around(inner: Formula, point: f64, rate: f64) -> Formula {
    if rate == -1.0 {
        return Formula::constant(point).with(Op::Sub, inner);
    }
    let shifted = if point == 0.0 { inner } else { inner.with(Op::Sub, Formula::constant(point)) };
    if rate == 1.0 { shifted } else { Formula::constant(rate).with(Op::Mul, shifted) }
}
