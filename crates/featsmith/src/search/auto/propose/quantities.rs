//! Evolves short quantities such as `water / cement`, with ε-lexicase survival as in FEW.

use std::collections::HashSet;
use std::sync::Arc;

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::state::{Proposer, State};
use crate::effect::{Form, Shape, Term, statistic};
use crate::evolve::{diversity, lexicase};
use crate::formula::{Formula, Node, Op};
use crate::random::Rng;
use crate::search::auto::price::are_named_alike;
use crate::sorting::SortByNumber;
use crate::table::{Domain, Schema, TimePart, stats};
use crate::threads::{Memo, each};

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
/// The rows on which sizes and kinship are measured, and the most kin of a column.
const PROBE_ROWS: usize = 256;
const MOST_KIN: usize = 5;
/// Rows drawn in a generation as cases for survival.
const CASES: usize = 32;
/// A category with more levels than this is worth counting, and averaging over.
const FEW_LEVELS: usize = 12;

/// The population, and what is known of the columns. Copies share the latter.
#[derive(Clone)]
pub(in crate::search::auto) struct Quantities {
    population: Vec<Formula>,
    numbers: Vec<u32>,
    /// The numbers that may be multiplied and divided.
    ratios: Vec<u32>,
    categories: Vec<u32>,
    probe: crate::table::Data,
    kin: Arc<Memo<u32, Vec<u32>>>,
    /// By fingerprint: a quantity's spread, its size, and its sign if it keeps to one.
    sizes: Arc<Memo<u64, (f64, f64, f64)>>,
    statistics: Arc<Memo<(u32, Option<u32>), Formula>>,
    /// Of the last survivors, as in FEW's Figure 3.
    pub diversity: Option<f64>,
}

impl Quantities {
    pub fn new(plan: &crate::search::auto::plan::Plan, data: &crate::table::Data) -> Self {
        let schema = &plan.problem.schema;
        // A flag, or the number of a month, is no amount.
        let is_amount = |&id: &u32| match &schema.variable(id).domain {
            Domain::Number { values, range, .. } => {
                values.len() != 2
                    && range.0 < range.1
                    && matches!(schema.variable(id).part, None | Some(TimePart::DaysSince(_)))
            }
            Domain::Category { .. } => false,
        };
        let has_many = |&id: &u32| schema.variable(id).levels().is_some_and(|levels| levels.len() > FEW_LEVELS);
        // A ratio needs a true zero. Where all values lie far from zero, as years and latitudes do, it is only a sum
        // in disguise.
        let has_true_zero = |&id: &u32| {
            let (mean, spread) = stats::mean_and_spread(data.filled(id), None);
            spread > LEAST_VARIATION * mean.abs() && !is_code(id, schema)
        };
        Self {
            ratios: plan.variables.iter().copied().filter(has_true_zero).collect(),
            population: Vec::new(),
            numbers: plan.variables.iter().copied().filter(is_amount).collect(),
            categories: plan.variables.iter().copied().filter(has_many).collect(),
            probe: data.part(&crate::table::all_rows(data.rows().min(PROBE_ROWS))),
            kin: Arc::default(),
            sizes: Arc::default(),
            statistics: Arc::default(),
            diversity: None,
        }
    }

    fn is_quantity(&self, formula: &Formula) -> bool {
        formula.nodes().iter().enumerate().all(|(position, node)| match node {
            Node::Var(id) => self.numbers.binary_search(id).is_ok(),
            Node::Op(Op::Mul | Op::Div) => formula
                .arguments(position)
                .into_iter()
                .all(|root| !matches!(formula.nodes()[root], Node::Var(id) if self.ratios.binary_search(&id).is_err())),
            Node::Op(op) => JOINS.contains(op),
            _ => false,
        })
    }

    /// The quantities that a form reads, and each of their columns.
    fn parts(&self, form: &Form) -> Vec<Formula> {
        let columns = form.variables().into_iter().map(Formula::variable);
        let whole = form.parts().into_iter().filter(|part| part.size() > 1);
        whole.chain(columns).filter(|part| self.is_quantity(part)).collect()
    }

    /// The columns whose ranks go most with this one's. A ratio or difference of two such says what neither does.
    fn kin(&self, id: u32, state: &State) -> Vec<u32> {
        self.kin.get(id, || {
            let ranks = |id: u32| {
                let binned = state.screen.bins(&Formula::variable(id), state.schema());
                let codes: Vec<f64> = binned.codes.iter().take(4 * PROBE_ROWS).map(|&code| code.into()).collect();
                let (mean, spread) = stats::mean_and_spread(&codes, None);
                codes.into_iter().map(|code| (code - mean) / spread.max(1e-9)).collect::<Vec<f64>>()
            };
            let (own, mut others) = (ranks(id), self.numbers.clone());
            others.retain(|&other| other != id);
            others.truncate(2000);
            others.sort_ascending(|&other| (-1e3 * crate::linear::vector::dot(&own, &ranks(other)).abs()) as i64);
            others.truncate(MOST_KIN);
            others
        })
    }

    /// A column to join with `quantity`: one of its kin, one in use, or any.
    fn partner(&self, quantity: &Formula, parents: &[Formula], state: &State, rng: &mut Rng) -> Option<Formula> {
        let id = match rng.random_range(0..3) {
            0 => *self.kin(*quantity.variables().choose(rng)?, state).choose(rng)?,
            1 => *parents.choose(rng)?.variables().choose(rng)?,
            _ => *self.numbers.choose(rng)?,
        };
        Some(Formula::variable(id))
    }

    /// Whether two quantities could be in one unit, by their sizes and signs.
    fn are_alike(&self, a: &Formula, b: &Formula) -> bool {
        let measure = |formula: &Formula| {
            let sorted = stats::sorted(&crate::eval::Tape::default().column(formula, &self.probe));
            let (mean, spread) =
                stats::mean_and_spread(&sorted[sorted.len() / 50..sorted.len() - sorted.len() / 50], None);
            (spread, mean.hypot(spread), if mean.abs() > spread { mean.signum() } else { 0.0 })
        };
        let size = |own: &Formula| self.sizes.get(own.fingerprint(), || measure(own));
        let (a, b, is_near) = (size(a), size(b), |a: f64, b: f64| a <= LIKE_SIZE * b && b <= LIKE_SIZE * a);
        is_near(a.0, b.0) && is_near(a.1, b.1) && a.2 * b.2 >= 0.0
    }

    /// One offspring: a part of the parent joined with a column, or swapped for one, or cut out.
    fn offspring(&self, parent: &Formula, parents: &[Formula], state: &State, rng: &mut Rng) -> Option<Formula> {
        let position = if rng.random_bool(0.6) { parent.size() - 1 } else { rng.random_range(0..parent.size()) };
        let part = parent.subtree(position);
        let other = self.partner(&part, parents, state, rng)?;
        let graft = match rng.random_range(0..10) {
            0 if part.size() > 1 => part.subtree(rng.random_range(0..part.size() - 1)),
            1 | 2 if parent.size() > 1 && part.size() == 1 => other,
            _ if rng.random_bool(0.5) => part.with(*JOINS.choose(rng)?, other),
            _ => other.with(*JOINS.choose(rng)?, part),
        };
        let child = in_order(&parent.replace(position, &graft));
        let columns = child.variables().len();
        let is_sound = |(position, node): (usize, &Node)| {
            let sides: Vec<Formula> = child.arguments(position).into_iter().map(|root| child.subtree(root)).collect();
            let is_plain_sum =
                |side: &Formula| !side.nodes().iter().any(|node| matches!(node, Node::Op(Op::Mul | Op::Div)));
            match node {
                Node::Op(op @ (Op::Add | Op::Sub | Op::Max)) => {
                    // Sizes say little of a code's unit, and only names make the greater of two things a thing.
                    let needs_names =
                        *op == Op::Max || child.subtree(position).numbers().any(|id| is_code(id, state.schema()));
                    sides.iter().all(is_plain_sum)
                        && (!needs_names || are_named_alike(&sides[0], &sides[1], state.schema()))
                        && self.are_alike(&sides[0], &sides[1])
                }
                _ => true,
            }
        };
        ((2..=MOST_COLUMNS).contains(&columns)
            && child.size() == 2 * columns - 1
            && self.is_quantity(&child)
            && child.nodes().iter().enumerate().all(is_sound)
            && state
                .plan
                .constraints
                .rules
                .as_ref()
                .is_none_or(|rules| rules.breach(&Form::plain(child.clone())).is_none()))
        .then_some(child)
    }

    /// How common a level is, or a number against its mean at the row's level.
    fn group_statistic(&self, state: &State, rng: &mut Rng) -> Option<Formula> {
        let (category, of) =
            (*self.categories.choose(rng)?, self.numbers.choose(rng).copied().filter(|_| rng.random_bool(0.8)));
        // The mean of a history variable would hold later rows' targets.
        let of = of.filter(|&id| state.schema().past_of(id).is_none());
        let make =
            || statistic(category, of, state.schema(), &state.sample.data, state.sample.response.weights.as_deref());
        let table = self.statistics.get((category, of), make);
        let relation = if rng.random_bool(0.5) { Op::Sub } else { Op::Div };
        Some(of.map_or(table.clone(), |of| Formula::variable(of).with(relation, table)))
    }

    /// The distinct quantities that pass the gate, each with its rough gain, best first.
    fn rated(&self, quantities: Vec<Formula>, state: &State) -> Vec<(f64, Formula)> {
        let mut seen = HashSet::new();
        let rate = |one: Formula| {
            (!state.watch.stopped() && state.plan.constraints.admit(&Form::plain(one.clone()), &self.probe))
                .then(|| (state.residuals.gain(&state.screen.bins(&one, state.schema())), one))
        };
        let distinct = quantities.into_iter().filter(|one| seen.insert(one.fingerprint()));
        let mut rated: Vec<_> = each(distinct, rate).into_iter().flatten().collect();
        rated.sort_descending(|item| item.0);
        rated
    }

    /// Keeps quantities that would mend different rows. Only the better ones compete, since a useless one mends none.
    fn survive(&mut self, rated: &[(f64, Formula)], state: &State, rng: &mut Rng) {
        let (config, rows) = (&state.plan.config, &state.residuals.0);
        let rated = &rated[..rated.len().min(config.population * if config.lexicase { 3 } else { 1 })];
        let cases: [usize; CASES] = std::array::from_fn(|_| rng.random_range(0..rows.len()));
        let change = |(_, quantity): &(f64, Formula)| {
            let binned = state.screen.bins(quantity, state.schema());
            let sums = state.residuals.histogram(&binned);
            cases.map(|row| sums[binned.codes[row] as usize]).map(|[pull, curvature]| pull / (curvature + 1.0))
        };
        let changes: Vec<[f32; CASES]> = rated.iter().map(change).collect();
        let errors = |case: usize, out: &mut [f32]| {
            let [pull, curvature] = rows[cases[case]];
            out.iter_mut().zip(&changes).for_each(|(out, change)| *out = (pull - curvature * change[case]).abs());
        };
        let kept =
            if rated.is_empty() { Vec::new() } else { lexicase(rated.len(), config.population, CASES, errors, rng) };
        let outputs: Vec<&[f32]> = kept.iter().map(|&i| &changes[i][..]).collect();
        self.diversity = (outputs.len() > 1).then(|| diversity(&outputs)).filter(|spread| spread.is_finite());
        self.population = kept.into_iter().map(|i| rated[i].1.clone()).collect();
    }
}

impl Proposer for Quantities {
    fn propose(&mut self, state: &State, rng: &mut Rng) -> Vec<Form> {
        let (config, mut screened) = (&state.plan.config, Vec::new());
        let in_use: Vec<Formula> = state.forms().flat_map(|form| self.parts(form)).collect();
        for _ in 0..config.generations {
            let (mut brood, mut parents) = (self.population.clone(), [&in_use[..], &self.population].concat());
            parents.retain(|parent| self.is_quantity(parent));
            let newcomers = (0..8).filter_map(|_| self.numbers.choose(rng).copied().map(Formula::variable));
            parents.extend(newcomers.collect::<Vec<_>>());
            for _ in 0..config.offspring {
                brood.extend(parents.choose(rng).and_then(|parent| self.offspring(parent, &parents, state, rng)));
            }
            brood.extend((0..4).filter_map(|_| self.group_statistic(state, rng)));
            let rated = self.rated(brood, state);
            self.survive(&rated, state, rng);
            screened.extend(rated.into_iter().map(|(gain, quantity)| (gain, state.effect_of(quantity))));
        }
        state.best(screened, config.shortlist)
    }

    /// The offspring of a curve's quantity, and the quantities of a surface's two sides.
    fn relatives(&self, of: &Term, state: &State, rng: &mut Rng) -> Vec<Form> {
        let (form, mut brood) = (&of.effect.form, Vec::new());
        let (own, parents): (Vec<Formula>, Vec<Formula>) =
            (self.parts(form), state.forms().flat_map(|form| self.parts(form)).collect());
        if let (Shape::Spline(..), [a, b]) = (&form.shape, &form.arguments()[..]) {
            let joined = [Op::Mul, Op::Div].map(|op| in_order(&a.clone().with(op, b.clone())));
            brood.extend(joined.into_iter().chain([a.clone(), b.clone()]).filter(|one| self.is_quantity(one)));
        }
        for _ in 0..state.plan.config.offspring / 3 {
            let parent = if rng.random_bool(0.7) { own.first() } else { own.choose(rng) };
            brood.extend(parent.and_then(|parent| self.offspring(parent, &parents, state, rng)));
        }
        state.best(self.rated(brood, state).into_iter().map(|(gain, one)| (gain, state.effect_of(one))).collect(), 2)
    }
}

/// Whether a variable holds a few whole numbers in a row, as a season or a grade does.
fn is_code(variable: u32, schema: &Schema) -> bool {
    matches!(&schema.variable(variable).domain,
        Domain::Number { values, range, .. } if values.len() as f64 == range.1 - range.0 + 1.0)
}

/// One spelling of a quantity: a product over a product, or a sum less a sum, each in the order of its columns.
fn in_order(quantity: &Formula) -> Formula {
    let (join, part) = match quantity.root() {
        Node::Op(Op::Mul | Op::Div) => (Op::Mul, Some(Op::Div)),
        Node::Op(Op::Add | Op::Sub) => (Op::Add, Some(Op::Sub)),
        Node::Op(op) => (*op, None),
        _ => return quantity.clone(),
    };
    let (mut sides, mut open) = ([Vec::new(), Vec::new()], vec![(quantity.size() - 1, 0)]);
    while let Some((root, side)) = open.pop() {
        match quantity.nodes()[root] {
            Node::Op(op) if op == join || Some(op) == part => {
                let arguments = quantity.arguments(root);
                open.extend([(arguments[0], side), (arguments[1], side ^ usize::from(op != join))]);
            }
            _ => sides[side].push(in_order(&quantity.subtree(root))),
        }
    }
    sides.iter_mut().for_each(|side| side.sort_by_key(Formula::variables));
    let [first, second] = sides.map(|side| side.into_iter().reduce(|all, next| all.with(join, next)));
    match (first, second.zip(part)) {
        (Some(first), Some((second, part))) => first.with(part, second),
        (first, _) => first.unwrap_or_else(|| quantity.clone()),
    }
}
