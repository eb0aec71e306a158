//! What the evolution works with: the variables with their bins, the operators, and the price of a formula.

use super::rescaling::Rescaling;
use super::shapes::{NUMBER_BINS, Ruler};
use super::{SymbolicProblem, SymbolicSettings};
use crate::eval::Tape;
use crate::formula::{Formula, Node, Op, Operators};
use crate::table::{Data, Domain, Schema, all_rows, stats};
use crate::threads::each;

/// Rows on which a subtree is evaluated to draw a threshold for it.
const PROBE_ROWS: usize = 64;

/// One variable as the search probes it.
#[derive(Default)]
pub(super) struct Grid {
    /// Cut points of a number's histogram.
    pub edges: Vec<f64>,
    /// The mean in each bin, standardised.
    pub centers: Vec<f64>,
    pub ruler: Ruler,
    pub mean: f64,
    pub spread: f64,
    /// Its levels, whole numbers or bins.
    pub choices: usize,
    /// Whether it is a category or a few integers.
    pub is_discrete: bool,
}

impl Grid {
    fn new(domain: &Domain, values: &[f64]) -> Self {
        let few_values = match domain {
            Domain::Category { levels } => {
                return Self { choices: levels.len(), is_discrete: true, ..Self::default() };
            }
            Domain::Number { values, .. } => values,
        };
        let is_discrete = !few_values.is_empty();
        let sorted = stats::sorted(values);
        let edges = stats::bin_edges(&sorted, NUMBER_BINS);
        let (mean, spread) = stats::mean_and_spread(&sorted, None);
        let standardised = |value: f64| (value - mean) / spread.max(f64::MIN_POSITIVE);
        let centers: Vec<f64> = bin_means(&sorted, &edges).into_iter().map(standardised).collect();
        let places: Vec<f64> = centers.iter().map(|center| mean + spread * center).collect();
        let ruler = Ruler::new(&places, &edges, spread, is_discrete);
        let choices = if is_discrete { few_values.len() } else { edges.len() + 1 };
        Self { edges, centers, ruler, mean, spread, choices, is_discrete }
    }
}

/// The mean of the values in each bin. A value on an edge belongs to the bin below it.
fn bin_means(sorted: &[f64], edges: &[f64]) -> Vec<f64> {
    let mut means = Vec::with_capacity(edges.len() + 1);
    let mut rest = sorted;
    for &edge in edges.iter().chain([&f64::INFINITY]) {
        let (bin, later) = rest.split_at(rest.partition_point(|&value| value <= edge));
        means.push(stats::mean(bin, None));
        rest = later;
    }
    means
}

/// The search space, in the search's units.
pub(super) struct Space {
    pub settings: SymbolicSettings,
    pub rescaling: Rescaling,
    pub schema: Schema,
    pub data: Data,
    /// A few rows on which to see what values a subtree takes.
    pub probe: Data<f32>,
    pub grids: Vec<Grid>,
    /// The variables that tell rows apart.
    pub variables: Vec<u32>,
    /// The variables for `is_missing`.
    pub with_gaps: Vec<u32>,
    pub operators: Operators,
    pub max_nodes: usize,
    pub effort: f64,
    /// The user's fixed formulas, in the user's units.
    pub fixed: Vec<Formula>,
    /// Added to the response, this gives a multiple of the target.
    pub target_offset: f64,
    /// As [`SymbolicProblem::needs_no_guard`].
    needs_no_guard: fn(&Formula, &Data) -> bool,
}

impl Space {
    pub fn new(problem: &SymbolicProblem) -> Self {
        let rescaling = Rescaling::new(problem.schema, problem.data);
        let schema = rescaling.schema(problem.schema);
        let data = rescaling.data(problem.data, &schema);
        let (target_center, target_scale) = problem.target_scaling;
        let is_cycle = |id: u32| schema.variable(id).cycle().is_some();
        Self {
            settings: problem.settings.clone(),
            probe: data.take(&all_rows(data.rows().min(PROBE_ROWS))),
            grids: each(schema.ids(), |id| Grid::new(&schema.variable(id).domain, data.filled(id))),
            variables: schema.ids().filter(|&id| schema.variable(id).varies() && !is_cycle(id)).collect(),
            with_gaps: schema.with_gaps(),
            operators: problem.operators.clone(),
            max_nodes: problem.max_nodes,
            effort: problem.effort,
            fixed: problem.fixed.iter().filter(|formula| formula.lookups().next().is_none()).cloned().collect(),
            target_offset: target_center / target_scale,
            needs_no_guard: problem.needs_no_guard,
            rescaling,
            schema,
            data,
        }
    }

    pub fn grid(&self, variable: u32) -> &Grid {
        &self.grids[variable as usize]
    }

    pub fn is_number(&self, variable: u32) -> bool {
        self.schema.variable(variable).levels().is_none()
    }

    /// The formula with an absolute value under each logarithm, root or power of what may be negative, and nowhere that
    /// it changes nothing. Where the operators have none, a logarithm takes a square.
    fn with_absolutes(&self, formula: &Formula, in_search_units: impl Fn(&Formula) -> Formula) -> Formula {
        let is_ever_negative = |part: &Formula| {
            let values = Tape::default().column(&in_search_units(part).protected(), &self.data);
            values.iter().any(|&value| value < 0.0)
        };
        formula.fold(|node, mut arguments: Vec<Formula>| match node {
            // Rescaling by powers of ten leaves dust in the last bits.
            Node::Const(value) => Formula::constant(stats::round_digits(*value, 14)),
            Node::Op(Op::Abs) if !is_ever_negative(&arguments[0]) => arguments.remove(0),
            Node::Op(Op::Log) if !self.operators.has(Op::Abs) && is_ever_negative(&arguments[0]) => {
                Formula::constant(0.5).with(Op::Mul, arguments.remove(0).then(Op::Square).then(Op::Log))
            }
            Node::Op(op @ (Op::Log | Op::Sqrt | Op::Pow)) if is_ever_negative(&arguments[0]) => {
                arguments[0] = arguments[0].clone().then(Op::Abs);
                Formula::call(*op, arguments)
            }
            Node::Op(op) => Formula::call(*op, arguments),
            leaf => Formula::leaf(leaf.clone()),
        })
    }

    /// Whether a formula of the search can be written so that it leans on no guard.
    pub fn can_write(&self, formula: &Formula) -> bool {
        let written = self.with_absolutes(formula, Formula::clone);
        self.operators.allow(&written) && (self.needs_no_guard)(&written, &self.data)
    }

    /// A formula of the search in its shortest form and in the user's units.
    pub fn restored(&self, formula: &Formula) -> Formula {
        let restored = self.rescaling.restore(formula).simplified_feature();
        self.with_absolutes(&restored, |part| self.rescaling.adopt(part))
    }

    /// The code length of a feature in nats, for a table of `rows` rows.
    ///
    /// A formula pays only a share of its nominal length, since many formulas have nearly the same values.
    pub fn price(&self, formula: &Formula, rows: f64) -> f64 {
        const COEFFICIENT: f64 = 1.5;
        const SHARE: f64 = 0.35;
        let naming = (self.variables.len() as f64 + 1.0).ln();
        let price = |node: &Node| match node {
            Node::Op(_) => SHARE * 1.5,
            Node::Const(_) => SHARE * 0.25 * rows.ln(),
            Node::Equals(id, _) => SHARE * (naming + (self.grid(*id).choices.max(1) as f64).ln()),
            _ => SHARE * naming,
        };
        COEFFICIENT + formula.nodes().iter().map(price).sum::<f64>()
    }
}
