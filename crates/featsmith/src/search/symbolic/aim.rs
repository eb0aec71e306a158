//! Guided variation: a feature is extended where histograms of the residual say that it helps most, at about the cost
//! of evaluating one random offspring for each variable.

use std::collections::HashSet;

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::breed::{FormulaBreeder, around};
use super::equation::Equation;
use super::sample::SymbolicSample;
use super::shapes::{ALONG, FactorShape, LENGTH, PROJECTED, RatedShape, ShapeScan};
use super::term::times;
use crate::eval::Adjoints;
use crate::eval::kernels::magnitude;
use crate::formula::{Formula, Node, Op};
use crate::sorting::SortByNumber;
use crate::table::Domain;

/// The variables scanned for one parent, where there are more.
const VARIABLES_PER_SCAN: usize = 12;
/// The variables scanned on their own in a generation, where there are more.
const VARIABLES_ALONE: usize = 64;
/// Generations from one scan of every variable to the next.
const FULL_SCAN_EVERY: usize = 3;
/// The extensions of one parent that go on to be priced exactly.
const KEPT_PER_SCAN: usize = 3;
/// The nodes that a term must have room for to be widened: those of `+ c * x`.
const WIDENING_NODES: usize = 4;

/// A function of one variable by which a parent might be multiplied.
#[derive(Clone, Copy)]
struct RatedFactor {
    gain: f32,
    variable: u32,
    shape: FactorShape,
}

/// A weighted variable that might be added to a subtree.
struct RatedSummand {
    gain: f32,
    formula: Formula,
}

/// Makes aimed offspring for one equation.
pub(super) struct Aim<'a, 'b> {
    pub breeder: &'a mut FormulaBreeder<'b>,
    pub sample: &'a SymbolicSample,
    pub equation: &'a Equation,
    pub adjoints: &'a mut Adjoints,
}

impl Aim<'_, '_> {
    /// The best functions of single variables. A wide table has them all scanned only in some generations, and then
    /// this returns its new shortlist.
    pub fn at_single_variables(&mut self, generation: usize, offspring: &mut Vec<Formula>) -> Option<Vec<u32>> {
        let space = self.breeder.space;
        let scans_all = generation.is_multiple_of(FULL_SCAN_EVERY);
        let most_variables = if scans_all { usize::MAX } else { VARIABLES_ALONE };
        let ones = vec![1.0; self.sample.rows()];
        let scan = ShapeScan::new(&ones, &self.equation.residuals, self.equation.weights(), true);
        let ranked = self.rated_factors(&scan, most_variables);
        self.extend(None, &ranked, 3 * KEPT_PER_SCAN, offspring);
        if !scans_all || space.variables.len() <= VARIABLES_ALONE {
            return None;
        }
        let mut seen = HashSet::new();
        let variables = ranked.iter().map(|factor| factor.variable);
        Some(variables.filter(|&id| seen.insert(id)).take(space.settings.shortlist).collect())
    }

    /// The best changes to one term, or products with one of its factors.
    pub fn at_a_term(&mut self, offspring: &mut Vec<Formula>) {
        let equation = self.equation;
        if equation.terms.is_empty() {
            return;
        }
        let index = self.breeder.rng.random_range(0..equation.terms.len());
        let formula: &Formula = &equation.terms[index].formula;
        let mut factors = formula.factors();
        let kind = self.breeder.rng.random_range(0..10);
        let chosen = self.breeder.rng.random_range(0..factors.len());
        if kind < 3 && self.widen(index, offspring) {
            return;
        }
        // The parent is one factor, all the others, or the whole term.
        let parent = match kind {
            3..5 => Some(factors.swap_remove(chosen)),
            5..8 => {
                factors.remove(chosen);
                Formula::product(factors)
            }
            _ => Formula::product(factors),
        };
        let multiplier = match &parent {
            Some(parent) => self.breeder.tape.column(parent, &self.sample.data),
            None => vec![1.0; self.sample.rows()],
        };
        let replaces_term = matches!(kind, 6 | 7);
        let scan = if replaces_term {
            ShapeScan::new(&multiplier, &equation.residuals_without(index), equation.weights(), false)
        } else {
            let is_in_model = parent.as_ref() == Some(formula);
            ShapeScan::new(&multiplier, &equation.residuals, equation.weights(), is_in_model)
        };
        let ranked = self.rated_factors(&scan, VARIABLES_PER_SCAN);
        self.extend(parent.as_ref(), &ranked, KEPT_PER_SCAN, offspring);
    }

    /// Up to `limit` variables that have bins: all of them, or else a random draw.
    fn variables(&mut self, limit: usize) -> Vec<u32> {
        let all = &self.breeder.space.variables;
        let mut variables =
            if all.len() <= limit { all.clone() } else { (0..limit).filter_map(|_| self.breeder.variable()).collect() };
        variables.sort_unstable();
        variables.dedup();
        variables.retain(|&id| !self.sample.bins[id as usize].is_empty());
        variables
    }

    /// The factors that gain anything, best first.
    fn rated_factors(&mut self, scan: &ShapeScan, most_variables: usize) -> Vec<RatedFactor> {
        let space = self.breeder.space;
        let mut factors = Vec::new();
        for variable in self.variables(most_variables) {
            let histogram = scan.histogram(&self.sample.bins[variable as usize]);
            if let Some(levels) = space.schema.variable(variable).levels() {
                for (level, moments) in histogram[..levels.len()].iter().enumerate() {
                    let gain = scan.gain(moments[ALONG], moments[LENGTH], moments[PROJECTED]);
                    factors.push(RatedFactor { gain, variable, shape: FactorShape::Level(level) });
                }
            } else {
                let shapes = scan.best_shapes(&histogram, &space.grid(variable).ruler, space.settings.support as f32);
                factors.extend(shapes.map(|RatedShape { gain, shape }| RatedFactor { gain, variable, shape }));
            }
        }
        factors.retain(|factor| factor.gain > 0.0);
        factors.sort_descending(|factor| factor.gain.to_bits());
        factors
    }

    /// Adds the products of the parent with the `kept` best factors.
    fn extend(&mut self, parent: Option<&Formula>, ranked: &[RatedFactor], kept: usize, offspring: &mut Vec<Formula>) {
        // A plain factor is short, so it gets its chance even where a shape with a threshold fits a little better.
        let plain = ranked.iter().skip(kept).find(|factor| FactorShape::POWERS.contains(&factor.shape));
        for factor in ranked.iter().take(kept).chain(plain) {
            for formula in self.formulas(factor.variable, factor.shape) {
                offspring.push(times(parent, formula));
            }
        }
    }

    /// The shape in its sharp and its smooth form.
    fn formulas(&mut self, id: u32, shape: FactorShape) -> Vec<Formula> {
        let x = Formula::variable(id);
        match shape {
            FactorShape::Line => vec![x],
            FactorShape::Reciprocal => vec![Formula::constant(1.0).with(Op::Div, x)],
            FactorShape::Root => vec![x.then(Op::Sqrt)],
            FactorShape::Square => vec![x.then(Op::Square)],
            FactorShape::Level(level) => vec![Formula::leaf(Node::Equals(id, level as f64))],
            FactorShape::Hinge { cut, upward } => {
                let corner = self.breeder.space.grid(id).edges[cut - 1];
                vec![around(x, corner, direction(upward)).then(Op::Hinge)]
            }
            FactorShape::Step { cut, upward } => self.steps(id, cut, upward),
            FactorShape::Window { from, to } => self.windows(id, from, to),
        }
    }

    /// A comparison, and a sigmoid that rises over a random number of bins.
    fn steps(&mut self, id: u32, cut: usize, upward: bool) -> Vec<Formula> {
        let grid = self.breeder.space.grid(id);
        let center = |bin: usize| grid.mean + grid.spread * grid.centers[bin.min(grid.centers.len() - 1)];
        let edge = grid.edges[cut - 1];
        let reach = self.breeder.rng.random_range(1..=1 + grid.centers.len() / 6);
        let width = center(cut + reach - 1) - center(cut.saturating_sub(reach));
        let rate = 4.0 * direction(upward) / width;
        let comparison = if upward { Op::Gt } else { Op::Lt };
        let sharp = Formula::variable(id).with(comparison, Formula::constant(edge));
        let smooth = around(Formula::variable(id), edge, rate).then(Op::Sigmoid);
        vec![sharp, smooth]
    }

    /// A bump and, for a single bin of a number with few values, the indicator of each value in it.
    fn windows(&self, id: u32, from: usize, to: usize) -> Vec<Formula> {
        let space = self.breeder.space;
        let low = space.grid(id).edges[from - 1];
        let high = space.grid(id).edges[to - 1];
        let bump = around(Formula::variable(id), low.midpoint(high), 1.6 / (high - low)).then(Op::Bump);
        let mut formulas = vec![bump];
        if to == from + 1
            && let Domain::Number { values, .. } = &space.schema.variable(id).domain
        {
            let inside = values.iter().filter(|&&value| low < value && value <= high);
            formulas.extend(inside.map(|&value| Formula::leaf(Node::Equals(id, value))));
        }
        formulas
    }

    /// Adds a weighted variable to a subtree of a term, choosing it by the derivative of the loss there, and says
    /// whether that gave any offspring. This is how a sigmoid or a bump comes to cut across several columns.
    fn widen(&mut self, index: usize, offspring: &mut Vec<Formula>) -> bool {
        let formula = &self.equation.terms[index].formula;
        let nodes = formula.nodes();
        let positions: Vec<usize> = (0..nodes.len() - 1).filter(|&position| can_widen(&nodes[position])).collect();
        let Some(&position) = positions.choose(self.breeder.rng) else { return false };
        if nodes.len() + WIDENING_NODES > self.breeder.space.max_nodes {
            return false;
        }
        let summands = self.rated_summands(index, position);
        let found_any = !summands.is_empty();
        for summand in summands.into_iter().take(KEPT_PER_SCAN) {
            let wider = formula.subtree(position).with(Op::Add, summand.formula);
            offspring.push(formula.replace(position, &wider).simplified_feature());
        }
        found_any
    }

    /// What gains anything when it is added to the subtree at `position` of a term, best first.
    fn rated_summands(&mut self, index: usize, position: usize) -> Vec<RatedSummand> {
        let equation = self.equation;
        let term = &equation.terms[index];
        let space = self.breeder.space;
        let mut derivative = vec![0.0; self.sample.rows()];
        self.adjoints.differentiate(&term.formula, &self.sample.data, &mut [(position, &mut derivative)]);
        let unit = f64::from(magnitude(&derivative)) * equation.coefs[index + 1] / term.scale;
        let scan = ShapeScan::new(&derivative, &equation.residuals, equation.weights(), true);
        let mut summands = Vec::new();
        for id in self.variables(2 * VARIABLES_PER_SCAN) {
            if !space.is_number(id) {
                continue;
            }
            let grid = space.grid(id);
            let histogram = scan.histogram(&self.sample.bins[id as usize]);
            let total = |lane: usize, power: i32| -> f64 {
                histogram.iter().zip(&grid.centers).map(|(moments, x)| f64::from(moments[lane]) * x.powi(power)).sum()
            };
            let (gain, slope) =
                scan.gain_and_slope(total(ALONG, 1) as f32, total(LENGTH, 2) as f32, total(PROJECTED, 1) as f32);
            // The new part is centred where the derivative has its weight, so that the feature stays in place.
            let pivot = grid.mean + grid.spread * total(LENGTH, 1) / total(LENGTH, 0);
            let rate = f64::from(slope) / unit / grid.spread;
            summands.push(RatedSummand { gain, formula: around(Formula::variable(id), pivot, rate) });
        }
        summands.retain(|summand| summand.gain > 0.0);
        summands.sort_descending(|summand| summand.gain);
        summands
    }
}

fn can_widen(node: &Node) -> bool {
    matches!(node, Node::Var(_) | Node::Op(Op::Hinge | Op::Sigmoid | Op::Bump | Op::Log | Op::Div))
}

fn direction(upward: bool) -> f64 {
    if upward { 1.0 } else { -1.0 }
}
