//! Guided variation: a feature is extended where histograms of the residual say that it helps most, at about the cost
//! of evaluating one random offspring for each variable.

use std::collections::HashSet;

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::breed::{Breeder, around};
use super::equation::Equation;
use super::sample::Sample;
use super::shapes::{Scan, Shape};
use super::term::times;
use crate::eval::Adjoints;
use crate::eval::kernels::magnitude;
use crate::formula::{Formula, Node, Op};
use crate::sorting::SortByNumber;

/// The variables scanned for one parent, where there are more.
const VARIABLES_PER_SCAN: usize = 12;
/// The variables scanned on their own in a generation, where there are more.
const VARIABLES_ALONE: usize = 64;
/// Generations from one scan of every variable to the next.
const FULL_SCAN_EVERY: usize = 3;
/// The extensions of one parent that go on to be priced exactly.
const KEPT_PER_SCAN: usize = 3;

/// Makes aimed offspring for one equation.
pub(super) struct Aim<'a, 'b> {
    pub breeder: &'a mut Breeder<'b>,
    pub sample: &'a Sample,
    pub equation: &'a Equation,
    pub adjoints: &'a mut Adjoints,
}

impl Aim<'_, '_> {
    /// The best functions of single variables. A wide table has them all scanned only in some generations, and then
    /// this returns its new shortlist.
    pub fn alone(&mut self, generation: usize, out: &mut Vec<Formula>) -> Option<Vec<u32>> {
        let (space, scans_all) = (self.breeder.space, generation.is_multiple_of(FULL_SCAN_EVERY));
        let scan = Scan::new(&vec![1.0; self.sample.rows()], &self.equation.residuals, self.equation.weights(), true);
        let ranked =
            self.extend(None, &scan, if scans_all { usize::MAX } else { VARIABLES_ALONE }, 3 * KEPT_PER_SCAN, out);
        (scans_all && space.variables.len() > VARIABLES_ALONE).then(|| {
            let mut seen = HashSet::new();
            ranked.into_iter().filter(|&id| seen.insert(id)).take(space.config.shortlist).collect()
        })
    }

    /// The best changes to one term, or products with one of its factors.
    pub fn at_a_term(&mut self, out: &mut Vec<Formula>) {
        let (equation, rng) = (self.equation, &mut *self.breeder.rng);
        if equation.terms.is_empty() {
            return;
        }
        let i = rng.random_range(0..equation.terms.len());
        let mut parts = equation.terms[i].formula.factors();
        let (kind, part) = (rng.random_range(0..10), rng.random_range(0..parts.len()));
        let (parent, replacing) = match kind {
            0..3 if self.widen(i, out).is_some() => return,
            3..5 => (Some(parts.swap_remove(part)), false),
            5..8 => {
                parts.remove(part);
                (Formula::product(parts), kind > 5)
            }
            _ => (Formula::product(parts), false),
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

    /// Adds the `kept` best products with the parent, and returns the variable of each shape that was rated, best first.
    fn extend(
        &mut self,
        parent: Option<&Formula>,
        scan: &Scan,
        variables: usize,
        kept: usize,
        out: &mut Vec<Formula>,
    ) -> Vec<u32> {
        let (space, mut found) = (self.breeder.space, Vec::new());
        for id in self.variables(variables) {
            let histogram = scan.histogram(&self.sample.bins[id as usize]);
            let Some(levels) = space.schema.variable(id).levels() else {
                let shapes = scan.best_shapes(&histogram, &space.grid(id).ruler, space.config.support as f32);
                found.extend(shapes.map(|(gain, shape)| (gain, id, shape)));
                continue;
            };
            let rated = histogram[..levels.len()].iter().map(|row| scan.gain(row[0], row[1], row[2]));
            found.extend(rated.enumerate().map(|(level, gain)| (gain, id, Shape::Level(level))));
        }
        found.retain(|(gain, ..)| *gain > 0.0);
        found.sort_descending(|(gain, ..)| gain.to_bits());
        // A plain factor is short, so it gets its chance even where a shape with a threshold fits a little better.
        let plain = found.iter().skip(kept).find(|(.., shape)| matches!(shape, Shape::Line | Shape::Power(_))).copied();
        for (_, id, shape) in found.iter().copied().take(kept).chain(plain) {
            out.extend(self.formulas(id, shape).into_iter().map(|factor| times(parent, factor)));
        }
        found.into_iter().map(|(_, id, _)| id).collect()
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
            let (gain, slope) = scan.gain_and_slope(total(0, 1) as f32, total(1, 2) as f32, total(2, 1) as f32);
            // The new part is centred where the derivative has its weight, so that the feature stays in place.
            let pivot = grid.mean + grid.spread * total(1, 1) / total(1, 0);
            found.push((gain, around(Formula::variable(id), pivot, f64::from(slope) / unit / grid.spread)));
        }
        found.retain(|(gain, _)| *gain > 0.0);
        found.sort_descending(|item| item.0);
        let widened = |(_, part): (f32, Formula)| {
            term.formula.replace(position, &term.formula.subtree(position).with(Op::Add, part)).simplified_feature()
        };
        let before = out.len();
        out.extend(found.into_iter().take(KEPT_PER_SCAN).map(widened));
        (out.len() > before).then_some(())
    }
}
