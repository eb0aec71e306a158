//! Guided variation. One histogram of the residual over a variable rates every threshold on it at once, so a
//! feature is extended where that helps most, at about the cost of evaluating one random offspring.

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::breed::{Breeder, around};
use super::equation::Equation;
use super::sample::Sample;
use super::space::{Grid, SCAN_BINS};
use super::term::{factors, product, times};
use crate::eval::Adjoints;
use crate::eval::kernels::magnitude;
use crate::formula::{Formula, Node, Op};

/// The variables scanned for one parent, where there are more.
const VARIABLES_PER_SCAN: usize = 12;
/// The variables scanned on their own in a generation, where there are more.
const VARIABLES_ALONE: usize = 64;
/// Generations from one scan of every variable to the next.
const FULL_SCAN_EVERY: usize = 3;
/// The extensions of one parent that go on to be priced exactly.
const KEPT_PER_SCAN: usize = 3;

/// The powers that are tried as factors, beside the first.
const POWERS: [fn(f64) -> f64; 3] = [f64::recip, f64::sqrt, |x| x * x];

/// A function φ of one variable. Positions are bins of its grid.
#[derive(Clone, Copy)]
enum Shape {
    Line,
    /// One of [`POWERS`] of a positive variable.
    Power(usize),

    /// From this bin up, or below it.
    Step(usize, bool),
    Hinge(usize, bool),
    /// From the first bin to just before the second.
    Window(usize, usize),
    Level(usize),
}

/// With a multiplier g on each row: g·Wr, g²W, the product with what is projected out, and whether g is not 0.
type Row = [f32; 4];

/// A multiplier g, ready to rate the candidates g·φ(x).
struct Scan {
    rows: Vec<Row>,
    /// The squared length of what is projected out, and the residual's slope on it.
    projection: (f64, f64),
}

impl Scan {
    /// Where the model spans g itself, only what g·φ adds to g counts; otherwise what it adds to the intercept.
    fn new(g: &[f32], residuals: &[f32], weights: &[f32], spans_g: bool) -> Self {
        let shrink = magnitude(g).recip();
        let row = |((&g, &residual), &weight): ((&f32, &f32), &f32)| {
            let g = Some(g * shrink).filter(|g| g.abs() > 1e-6).unwrap_or(0.0);
            [g * residual, g * g * weight, g * weight * if spans_g { g } else { 1.0 }, f32::from(g.abs() > 0.02)]
        };
        let rows: Vec<Row> = g.iter().zip(residuals).zip(weights).map(row).collect();
        let [along, length, ..] = rows.iter().fold([0.0; 4], |total, row| add(total, *row)).map(f64::from);
        Self {
            rows,
            projection: if spans_g { (length, along / length) } else { (weights.len() as f64 * mean(weights), 0.0) },
        }
    }

    fn histogram(&self, bins: &[u8]) -> [Row; SCAN_BINS] {
        // Two tables halve the waits when neighbouring rows fall in one bin.
        let (mut even, mut odd) = ([[0.0; 4]; SCAN_BINS], [[0.0; 4]; SCAN_BINS]);
        for (bins, rows) in bins.as_chunks::<2>().0.iter().zip(self.rows.as_chunks::<2>().0) {
            let [first, second] = bins.map(|bin| usize::from(bin) % SCAN_BINS);
            even[first] = add(even[first], rows[0]);
            odd[second] = add(odd[second], rows[1]);
        }
        std::array::from_fn(|bin| add(even[bin], odd[bin]))
    }

    /// The fall in squared error and the coefficient of g·φ, from Σφ·g·Wr, Σφ²·g²W and Σφ·(the projected product).
    #[inline]
    fn rate(&self, along: f64, length: f64, projected: f64) -> (f64, f64) {
        let (c, d) = (along - self.projection.1 * projected, length - projected * projected / self.projection.0);
        if d > 1e-3 * length && d > 0.0 { (c * c / d, c / d) } else { (0.0, 0.0) }
    }

    /// The best shape of each family on a number.
    fn best_shapes(&self, histogram: &[Row], grid: &Grid, support: f64) -> [(f64, Shape); 4] {
        let count = grid.centers.len();
        let mut below = [[0.0f64; 8]; SCAN_BINS + 1];
        for (bin, (row, &x)) in histogram.iter().zip(&grid.centers).enumerate() {
            let [a, b, p, n] = row.map(f64::from);
            let own = [a, b, p, n, x * a, x * b, x * p, x * x * b];
            below[bin + 1] = std::array::from_fn(|i| below[bin][i] + own[i]);
        }
        let between = |from: usize, to: usize| -> [f64; 8] { std::array::from_fn(|i| below[to][i] - below[from][i]) };
        let ramp = |[a, b, p, _, xa, xb, xp, xxb]: [f64; 8], knot: f64| {
            self.rate(xa - knot * a, xxb - 2.0 * knot * xb + knot * knot * b, xp - knot * p).0
        };
        let mut best = [(0.0, Shape::Line); 4];
        best[0].0 = ramp(below[count], -grid.mean / grid.spread);
        let mut offer = |family: usize, gain: f64, shape: Shape| {
            if gain > best[family].0 {
                best[family] = (gain, shape);
            }
        };
        for (position, power) in POWERS.iter().enumerate().filter(|_| grid.mean + grid.spread * grid.centers[0] > 0.0) {
            let mut sums = [0.0; 3];
            for (row, center) in histogram.iter().zip(&grid.centers) {
                let value = power(grid.mean + grid.spread * center);
                sums = [
                    sums[0] + value * f64::from(row[0]),
                    sums[1] + value * value * f64::from(row[1]),
                    sums[2] + value * f64::from(row[2]),
                ];
            }
            offer(0, self.rate(sums[0], sums[1], sums[2]).0, Shape::Power(position));
        }
        for cut in 1..count {
            for (sums, upward) in [(between(cut, count), true), (between(0, cut), false)] {
                if sums[3] >= support {
                    offer(1, self.rate(sums[0], sums[1], sums[2]).0, Shape::Step(cut, upward));
                    offer(2, ramp(sums, (grid.edges[cut - 1] - grid.mean) / grid.spread), Shape::Hinge(cut, upward));
                }
            }
            for end in [1, 2, 4, 8, 14].map(|width| cut + width).into_iter().filter(|&end| end < count) {
                let sums = between(cut, end);
                if sums[3] >= support && (grid.discrete || end > cut + 1) {
                    offer(3, self.rate(sums[0], sums[1], sums[2]).0, Shape::Window(cut, end));
                }
            }
        }
        best
    }
}

#[inline(always)]
fn add(a: Row, b: Row) -> Row {
    [a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]]
}

fn mean(values: &[f32]) -> f64 {
    crate::eval::kernels::reduce(values, values, |value, _| [value])[0] / values.len() as f64
}

/// Makes aimed offspring for one equation.
pub(super) struct Aim<'a, 'b> {
    pub breeder: &'a mut Breeder<'b>,
    pub sample: &'a Sample,
    pub equation: &'a Equation,
    pub adjoints: &'a mut Adjoints,
}

impl Aim<'_, '_> {
    /// The best functions of single variables. A wide table has them all scanned only in some generations.
    pub fn alone(&mut self, generation: usize, out: &mut Vec<Formula>) {
        let variables = if generation.is_multiple_of(FULL_SCAN_EVERY) { usize::MAX } else { VARIABLES_ALONE };
        let scan = Scan::new(&vec![1.0; self.sample.rows()], &self.equation.residuals, self.equation.weights(), true);
        self.extend(None, &scan, variables, 3 * KEPT_PER_SCAN, out);
    }

    /// The best changes to one term, or products with one of its factors.
    pub fn at_a_term(&mut self, out: &mut Vec<Formula>) {
        let (equation, rng) = (self.equation, &mut *self.breeder.rng);
        if equation.terms.is_empty() {
            return;
        }
        let i = rng.random_range(0..equation.terms.len());
        let mut parts = factors(&equation.terms[i].formula);
        let (kind, part) = (rng.random_range(0..10), rng.random_range(0..parts.len()));
        let (parent, replacing) = match kind {
            0..3 if self.widen(i, out).is_some() => return,
            3..5 => (Some(parts.swap_remove(part)), false),
            5..8 => {
                parts.remove(part);
                (product(parts), kind > 5)
            }
            _ => (product(parts), false),
        };
        let g = match &parent {
            Some(parent) => self.breeder.tape.column(parent, &self.sample.data),
            None => vec![1.0; self.sample.rows()],
        };
        let scan = match replacing {
            true => Scan::new(&g, &equation.residuals_without(i), equation.weights(), false),
            false => Scan::new(
                &g,
                &equation.residuals,
                equation.weights(),
                parent.as_ref() == Some(&equation.terms[i].formula),
            ),
        };
        self.extend(parent.as_ref(), &scan, VARIABLES_PER_SCAN, KEPT_PER_SCAN, out);
    }

    fn variables(&mut self, limit: usize) -> Vec<u32> {
        let mut variables = match self.breeder.space.variables.as_slice() {
            all if all.len() <= limit => all.to_vec(),
            _ => (0..limit).filter_map(|_| self.breeder.variable()).collect(),
        };
        variables.sort_unstable();
        variables.dedup();
        variables.retain(|&id| !self.sample.bins[id as usize].is_empty());
        variables
    }

    fn extend(&mut self, parent: Option<&Formula>, scan: &Scan, variables: usize, kept: usize, out: &mut Vec<Formula>) {
        let (space, mut found) = (self.breeder.space, Vec::new());
        for id in self.variables(variables) {
            let histogram = scan.histogram(&self.sample.bins[id as usize]);
            let Some(levels) = space.schema.variable(id).levels() else {
                let shapes = scan.best_shapes(&histogram, space.grid(id), space.recipe.support);
                found.extend(shapes.map(|(gain, shape)| (gain, id, shape)));
                continue;
            };
            let rated =
                histogram[..levels.len()].iter().map(|row| scan.rate(row[0].into(), row[1].into(), row[2].into()).0);
            found.extend(rated.enumerate().map(|(level, gain)| (gain, id, Shape::Level(level))));
        }
        found.retain(|(gain, ..)| *gain > 0.0);
        found.sort_by(|a, b| b.0.total_cmp(&a.0));
        // A plain factor is short, so it gets its chance even where a shape with a threshold fits a little better.
        let plain = found.iter().skip(kept).find(|(.., shape)| matches!(shape, Shape::Line | Shape::Power(_))).copied();
        for (_, id, shape) in found.into_iter().take(kept).chain(plain) {
            out.extend(self.formulas(id, shape).into_iter().map(|factor| times(parent, factor)));
        }
    }

    /// The shape in its sharp and its smooth form.
    fn formulas(&mut self, id: u32, shape: Shape) -> Vec<Formula> {
        let (grid, x) = (self.breeder.space.grid(id), Formula::variable(id));
        let center = |bin: usize| grid.mean + grid.spread * grid.centers[bin.min(grid.centers.len() - 1)];
        let sign = |upward: bool| if upward { 1.0 } else { -1.0 };
        match shape {
            Shape::Line => vec![x],
            Shape::Power(0) => vec![Formula::constant(1.0).with(Op::Div, x)],
            Shape::Power(1) => vec![x.then(Op::Sqrt)],
            Shape::Power(_) => vec![x.then(Op::Square)],
            Shape::Level(level) => vec![Formula::leaf(Node::Equals(id, level as f64))],
            Shape::Hinge(cut, upward) => vec![around(x, grid.edges[cut - 1], sign(upward)).then(Op::Hinge)],
            Shape::Step(cut, upward) => {
                let (edge, reach) =
                    (grid.edges[cut - 1], self.breeder.rng.random_range(1..=1 + grid.centers.len() / 6));
                let rate = 4.0 * sign(upward) / (center(cut + reach - 1) - center(cut.saturating_sub(reach)));
                let sharp = x.clone().with(if upward { Op::Gt } else { Op::Lt }, Formula::constant(edge));
                vec![sharp, around(x, edge, rate).then(Op::Sigmoid)]
            }
            Shape::Window(from, to) => {
                let (low, high) = (grid.edges[from - 1], grid.edges[to - 1]);
                let mut forms = vec![around(x, low.midpoint(high), 1.6 / (high - low)).then(Op::Bump)];
                if let crate::table::Domain::Number { values, .. } = &self.breeder.space.schema.variable(id).domain {
                    let inside = values.iter().filter(|&&value| low < value && value <= high && to == from + 1);
                    forms.extend(inside.map(|&value| Formula::leaf(Node::Equals(id, value))));
                }
                forms
            }
        }
    }

    /// Adds a weighted variable to a subtree of term `i`, choosing it by the derivative of the loss there.
    /// This is how a sigmoid or a bump comes to cut across several columns.
    fn widen(&mut self, i: usize, out: &mut Vec<Formula>) -> Option<()> {
        let (equation, term, space) = (self.equation, &self.equation.terms[i], self.breeder.space);
        let nodes = term.formula.nodes();
        let inner: Vec<usize> = (0..nodes.len() - 1)
            .filter(|&p| {
                matches!(nodes[p], Node::Var(_) | Node::Op(Op::Hinge | Op::Sigmoid | Op::Bump | Op::Log | Op::Div))
            })
            .collect();
        let position = *inner.choose(self.breeder.rng).filter(|_| nodes.len() + 4 <= space.max_nodes)?;
        let mut g = vec![0.0; self.sample.rows()];
        self.adjoints.differentiate(&term.formula, &self.sample.data, &mut [(position, &mut g)]);
        let unit = f64::from(magnitude(&g)) * equation.coefs[i + 1] / term.scale;
        let scan = Scan::new(&g, &equation.residuals, equation.weights(), true);
        let mut found = Vec::new();
        for id in self.variables(2 * VARIABLES_PER_SCAN).into_iter().filter(|&id| space.is_number(id)) {
            let (grid, histogram) = (space.grid(id), scan.histogram(&self.sample.bins[id as usize]));
            let total = |part: usize, power: i32| -> f64 {
                histogram.iter().zip(&grid.centers).map(|(row, x)| f64::from(row[part]) * x.powi(power)).sum()
            };
            let (gain, slope) = scan.rate(total(0, 1), total(1, 2), total(2, 1));
            // The new part is centred where the derivative has its weight, so that the feature stays in place.
            let pivot = grid.mean + grid.spread * total(1, 1) / total(1, 0);
            found.push((gain, around(Formula::variable(id), pivot, slope / unit / grid.spread)));
        }
        found.retain(|(gain, _)| *gain > 0.0);
        found.sort_by(|a, b| b.0.total_cmp(&a.0));
        let widened = |(_, part): (f64, Formula)| {
            term.formula.replace(position, &term.formula.subtree(position).with(Op::Add, part))
        };
        let before = out.len();
        out.extend(found.into_iter().take(KEPT_PER_SCAN).map(widened));
        (out.len() > before).then_some(())
    }
}
