//! Breeds quantities that could mean something: sums of like things, and ratios of amounts with a true zero.

use std::sync::Arc;

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::spelling::in_order;
use crate::effect::{Form, statistic};
use crate::eval::Tape;
use crate::formula::{Formula, Node, Op};
use crate::random::Rng;
use crate::search::auto::oddities::are_named_alike;
use crate::search::auto::plan::Plan;
use crate::search::auto::propose::state::State;
use crate::sorting::SortByNumber;
use crate::table::{Data, Domain, Schema, all_rows, stats};
use crate::threads::Memo;
use crate::vector::dot;

/// The most columns of a quantity.
const MOST_COLUMNS: usize = 4;
/// Operators that join two quantities, repeated by how often they are tried.
const JOINS: [Op; 12] = {
    use Op::*;
    [Div, Div, Div, Div, Mul, Mul, Mul, Add, Add, Sub, Sub, Max]
};
/// Quantities may share a unit when neither their spreads nor their sizes lie more than this many times apart.
const LIKE_SIZE: f64 = 4.0;
/// The least spread of a column that may be multiplied or divided, as a share of its mean.
const LEAST_VARIATION: f64 = 0.1;
/// The rows on which sizes are measured.
const PROBE_ROWS: usize = 256;
/// The rows on which kinship is measured.
const KINSHIP_ROWS: usize = 4 * PROBE_ROWS;
/// The most kin of a column, and the most columns among which they are sought.
const MOST_KIN: usize = 5;
const MOST_COMPARED: usize = 2000;
/// A category with more levels than this is worth counting, and averaging over.
const FEW_LEVELS: usize = 12;

/// How large the values of a quantity are, without its outliers.
#[derive(Clone, Copy)]
struct QuantityScale {
    spread: f64,
    /// The root of the mean square.
    size: f64,
    /// 0 unless it keeps to one sign.
    sign: f64,
}

impl QuantityScale {
    fn measure(quantity: &Formula, data: &Data) -> Self {
        let sorted = stats::sorted(&Tape::default().column(quantity, data));
        let tail = sorted.len() / 50;
        let (mean, spread) = stats::mean_and_spread(&sorted[tail..sorted.len() - tail], None);
        Self { spread, size: mean.hypot(spread), sign: if mean.abs() > spread { mean.signum() } else { 0.0 } }
    }

    /// Whether the two quantities could be in one unit.
    fn is_like(self, other: Self) -> bool {
        let are_near = |a: f64, b: f64| a <= LIKE_SIZE * b && b <= LIKE_SIZE * a;
        are_near(self.spread, other.spread) && are_near(self.size, other.size) && self.sign * other.sign >= 0.0
    }
}

/// What is known of the columns. Copies share what they work out.
#[derive(Clone)]
pub(super) struct QuantityBreeder {
    /// The variables that are amounts.
    numbers: Vec<u32>,
    /// The variables that may be multiplied and divided.
    with_true_zero: Vec<u32>,
    /// The categories with many levels.
    categories: Vec<u32>,
    /// A few rows.
    pub probe: Data,
    kin: Arc<Memo<u32, Vec<u32>>>,
    /// By fingerprint.
    scales: Arc<Memo<u64, QuantityScale>>,
    /// By category, and by the number that is averaged if any.
    statistics: Arc<Memo<(u32, Option<u32>), Formula>>,
}

impl QuantityBreeder {
    pub fn new(plan: &Plan, data: &Data) -> Self {
        let schema = &plan.problem.schema;
        let variables = || plan.variables.iter().copied();
        Self {
            numbers: variables().filter(|&id| is_amount(id, schema)).collect(),
            with_true_zero: variables().filter(|&id| has_true_zero(id, schema, data)).collect(),
            categories: variables().filter(|&id| has_many_levels(id, schema)).collect(),
            probe: data.part(&all_rows(data.rows().min(PROBE_ROWS))),
            kin: Arc::default(),
            scales: Arc::default(),
            statistics: Arc::default(),
        }
    }

    /// Whether a formula only joins amounts, and multiplies and divides only those with a true zero.
    pub fn is_quantity(&self, formula: &Formula) -> bool {
        let may_multiply = |root: usize| match formula.nodes()[root] {
            Node::Var(id) => self.with_true_zero.binary_search(&id).is_ok(),
            _ => true,
        };
        formula.nodes().iter().enumerate().all(|(position, node)| match node {
            Node::Var(id) => self.numbers.binary_search(id).is_ok(),
            Node::Op(Op::Mul | Op::Div) => formula.arguments(position).into_iter().all(may_multiply),
            Node::Op(op) => JOINS.contains(op),
            _ => false,
        })
    }

    pub fn random_number(&self, rng: &mut Rng) -> Option<u32> {
        self.numbers.choose(rng).copied()
    }

    /// The columns whose ranks go most with this one's. A ratio or difference of two such says what neither does.
    fn find_kin(&self, id: u32, state: &State) -> Vec<u32> {
        let ranks = standardised_ranks(id, state);
        let mut others = self.numbers.clone();
        others.retain(|&other| other != id);
        others.truncate(MOST_COMPARED);
        others.sort_ascending(|&other| (-1e3 * dot(&ranks, &standardised_ranks(other, state)).abs()) as i64);
        others.truncate(MOST_KIN);
        others
    }

    /// The difference and the ratio of each of some columns and its nearest kin. Of columns that all but repeat each
    /// other, neither need say anything alone, so chance would seldom bring them together.
    pub fn contrasts_of_kin(&self, count: usize, state: &State, rng: &mut Rng) -> Vec<Formula> {
        let mut contrasts = Vec::new();
        for &column in self.numbers.sample(rng, count).take_while(|_| !state.watch.stopped()) {
            let Some(&nearest) = self.kin.get(column, || self.find_kin(column, state)).first() else { continue };
            let [first, second] = [column.min(nearest), column.max(nearest)].map(Formula::variable);
            contrasts.extend([Op::Sub, Op::Div].map(|op| first.clone().with(op, second.clone())));
        }
        contrasts.retain(|contrast| self.is_viable(contrast, state));
        contrasts
    }

    /// A column to join with `quantity`: one of its kin, one of the `mates`' columns, or any.
    fn partner(&self, quantity: &Formula, mates: &[Formula], state: &State, rng: &mut Rng) -> Option<Formula> {
        let id = match rng.random_range(0..3) {
            0 => {
                let column = *quantity.variables().choose(rng)?;
                let kin = self.kin.get(column, || self.find_kin(column, state));
                *kin.choose(rng)?
            }
            1 => {
                let mate = mates.choose(rng)?;
                *mate.variables().choose(rng)?
            }
            _ => self.random_number(rng)?,
        };
        Some(Formula::variable(id))
    }

    /// One offspring: a part of the parent joined with a column, or swapped for one, or cut out.
    pub fn offspring(&self, parent: &Formula, mates: &[Formula], state: &State, rng: &mut Rng) -> Option<Formula> {
        let position = if rng.random_bool(0.6) { parent.size() - 1 } else { rng.random_range(0..parent.size()) };
        let part = parent.subtree(position);
        let partner = self.partner(&part, mates, state, rng)?;
        let graft = match rng.random_range(0..10) {
            0 if part.size() > 1 => part.subtree(rng.random_range(0..part.size() - 1)),
            1 | 2 if parent.size() > 1 && part.size() == 1 => partner,
            _ if rng.random_bool(0.5) => part.with(*JOINS.choose(rng)?, partner),
            _ => partner.with(*JOINS.choose(rng)?, part),
        };
        let child = in_order(&parent.replace(position, &graft));
        self.is_viable(&child, state).then_some(child)
    }

    /// Whether a child joins a few columns, each once, in a way that makes sense and that the user allows.
    pub fn is_viable(&self, child: &Formula, state: &State) -> bool {
        let columns = child.variables().len();
        let user_rules = state.plan.constraints.rules.as_ref();
        (2..=MOST_COLUMNS).contains(&columns)
            && child.size() == 2 * columns - 1
            && self.is_quantity(child)
            && (0..child.size()).all(|position| self.units_agree_at(child, position, state.schema()))
            && user_rules.is_none_or(|rules| rules.breach(&Form::plain(child.clone())).is_none())
    }

    /// Whether a node adds or compares only things that could be in one unit.
    fn units_agree_at(&self, quantity: &Formula, position: usize, schema: &Schema) -> bool {
        let Node::Op(op @ (Op::Add | Op::Sub | Op::Max)) = quantity.nodes()[position] else { return true };
        let arguments = quantity.arguments(position);
        let left = quantity.subtree(arguments[0]);
        let right = quantity.subtree(arguments[1]);
        let is_of_like_kind =
            |inner: &Op| matches!(inner, Op::Add | Op::Sub | Op::Max) && (*inner == Op::Max) == (op == Op::Max);
        // A sum of products, or the greater of a sum and a column, names nothing.
        if !operators(&left).chain(operators(&right)).all(|inner| is_of_like_kind(&inner)) {
            return false;
        }
        // Sizes say little of a code's unit, and only names make the greater of two things a thing.
        let needs_names = op == Op::Max || left.numbers().chain(right.numbers()).any(|id| is_grade(id, schema));
        if needs_names && !are_named_alike(&left, &right, schema) {
            return false;
        }
        self.scale(&left).is_like(self.scale(&right))
    }

    fn scale(&self, quantity: &Formula) -> QuantityScale {
        self.scales.get(quantity.fingerprint(), || QuantityScale::measure(quantity, &self.probe))
    }

    /// How common a level is, or a number against its mean at the row's level.
    pub fn group_statistic(&self, state: &State, rng: &mut Rng) -> Option<Formula> {
        let schema = state.schema();
        let category = *self.categories.choose(rng)?;
        let averaged = match self.random_number(rng) {
            // The mean of a history variable would hold later rows' targets.
            Some(id) if rng.random_bool(0.8) && !schema.origin(id).reads_other_rows() => Some(id),
            _ => None,
        };
        let weights = state.sample.response.weights.as_deref();
        let make_table = || statistic(category, averaged, schema, &state.sample.data, weights);
        let table = self.statistics.get((category, averaged), make_table);
        let relation = if rng.random_bool(0.5) { Op::Sub } else { Op::Div };
        match averaged {
            Some(id) => Some(Formula::variable(id).with(relation, table)),
            None => Some(table),
        }
    }
}

/// A flag, or the number of a month, is no amount.
fn is_amount(id: u32, schema: &Schema) -> bool {
    let variable = schema.variable(id);
    let Domain::Number { values, range: (least, greatest), .. } = &variable.domain else { return false };
    values.len() != 2 && least < greatest && !schema.origin(id).is_periodic()
}

/// A ratio needs a true zero. Where all values lie far from zero, as years and latitudes do, it is only a sum in
/// disguise.
fn has_true_zero(id: u32, schema: &Schema, data: &Data) -> bool {
    let (mean, spread) = stats::mean_and_spread(data.filled(id), None);
    spread > LEAST_VARIATION * mean.abs() && !is_grade(id, schema)
}

fn has_many_levels(id: u32, schema: &Schema) -> bool {
    schema.variable(id).levels().is_some_and(|levels| levels.len() > FEW_LEVELS)
}

/// Whether a variable holds a few whole numbers in a row, as a season or a grade does.
fn is_grade(id: u32, schema: &Schema) -> bool {
    let Domain::Number { values, range: (least, greatest), .. } = &schema.variable(id).domain else { return false };
    values.len() as f64 == greatest - least + 1.0
}

fn operators(quantity: &Formula) -> impl Iterator<Item = Op> {
    quantity.nodes().iter().filter_map(|node| if let Node::Op(op) = node { Some(*op) } else { None })
}

/// A column's bins on the first rows, with mean 0 and variance 1.
fn standardised_ranks(id: u32, state: &State) -> Vec<f64> {
    let binned = state.bins(&Formula::variable(id));
    let codes: Vec<f64> = binned.codes.iter().take(KINSHIP_ROWS).map(|&code| code.into()).collect();
    let (mean, spread) = stats::mean_and_spread(&codes, None);
    codes.into_iter().map(|code| (code - mean) / spread.max(1e-9)).collect()
}
