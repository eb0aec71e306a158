//! Grows a rule by the one condition that gains most.

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::conditions::{Condition, Conjunction, PRIOR_ROWS, covered_rows};
use crate::random::Rng;
use crate::search::auto::propose::histogram::{GradientSums, evidence, tally};
use crate::search::auto::propose::screen::Binned;
use crate::search::auto::propose::state::State;
use crate::table::Task;

pub(super) const MOST_CONDITIONS: usize = 3;
/// The columns that are tried for each new condition.
const COLUMNS: usize = 20;
/// A condition must part more than this weight of rows from the others.
const LEAST_WEIGHT: f32 = 3.5;
/// The same for classes. Rows whose class is all but certain have next to no weight.
const LEAST_WEIGHT_FOR_CLASSES: f32 = 0.5;
/// A rule's Schur complement is taken to be at least this share of its weight.
const LEAST_NEW_SHARE: f32 = 0.1;

/// A rule with its rough gain in nats.
pub(super) struct RatedRule {
    pub gain: f64,
    pub rule: Conjunction,
}

/// A column that is tried, with the sums of all rows in each of its bins.
struct ColumnHistogram {
    variable: u32,
    totals: Vec<GradientSums>,
}

/// Grows rules against one state of the residuals.
pub(super) struct RuleGrower<'a> {
    state: &'a State<'a>,
    columns: Vec<ColumnHistogram>,
}

impl<'a> RuleGrower<'a> {
    /// It tries these `variables` first, then some that are in use, and then any.
    pub fn new(state: &'a State<'a>, mut variables: Vec<u32>, rng: &mut Rng) -> Self {
        let in_use = state.variables_in_use();
        let drawn_from_use = in_use.sample(rng, COLUMNS);
        let drawn_from_all = state.plan.variables.sample(rng, COLUMNS);
        for &id in drawn_from_use.chain(drawn_from_all) {
            if variables.len() < COLUMNS && !variables.contains(&id) {
                variables.push(id);
            }
        }
        variables.retain(|&id| state.schema().variable(id).varies());
        let histogram =
            |variable: u32| ColumnHistogram { variable, totals: state.residuals.histogram(state.rule_bins(variable)) };
        Self { state, columns: variables.into_iter().map(histogram).collect() }
    }

    /// Tries only so many columns from now on.
    pub fn keep_first_columns(&mut self, count: usize) {
        self.columns.truncate(count);
    }

    fn column(&self, variable: u32) -> Option<&ColumnHistogram> {
        self.columns.iter().find(|column| column.variable == variable)
    }

    /// One of the columns that are tried.
    pub fn random_variable(&self, rng: &mut Rng) -> Option<u32> {
        self.columns.choose(rng).map(|column| column.variable)
    }

    /// A random condition on a column, if that is among those that are tried.
    pub fn random_condition(&self, variable: u32, rng: &mut Rng) -> Option<Condition> {
        let column = self.column(variable)?;
        let bin_of_a_row = *self.state.rule_bins(variable).codes.choose(rng)?;
        let bin = bin_of_a_row.min(column.totals.len() as u8 - 2);
        Some(Condition { variable, bin, is_negated: rng.random() })
    }

    /// The weight of the rows on which one condition holds.
    fn weight(&self, condition: Condition) -> f32 {
        let binned = self.state.rule_bins(condition.variable);
        let passes = condition.test_of_bins(binned);
        let weight = |totals: &[GradientSums]| {
            totals.iter().zip(0..).filter(|&(_, bin)| passes(bin)).map(|(total, _)| total.hessian).sum()
        };
        match self.column(condition.variable) {
            Some(column) => weight(&column.totals),
            None => weight(&self.state.residuals.histogram(binned)),
        }
    }

    /// The rule with the further condition that gains most.
    pub fn grown(&self, rule: &[Condition]) -> Option<RatedRule> {
        let state = self.state;
        let rows = covered_rows(rule, state);
        let residuals: Vec<GradientSums> = rows.iter().map(|&row| state.residuals.rows[row as usize]).collect();
        let mut search = ConditionSearch {
            lone_weights: rule.iter().map(|&condition| self.weight(condition)).collect(),
            total_weight: state.residuals.rows.len() as f32,
            least_weight: match state.sample.objective.task() {
                Task::Regression => LEAST_WEIGHT,
                Task::Classification => LEAST_WEIGHT_FOR_CLASSES,
            },
            best: None,
        };
        for column in &self.columns {
            if rule.iter().any(|condition| condition.variable == column.variable) {
                continue;
            }
            let binned = state.rule_bins(column.variable);
            if rule.is_empty() {
                search.try_column(column, binned, &column.totals);
            } else {
                let codes = rows.iter().map(|&row| binned.codes[row as usize]);
                let covered = tally(binned.size, codes.zip(residuals.iter().copied()));
                search.try_column(column, binned, &covered);
            }
        }
        let best = search.best?;
        Some(RatedRule { gain: evidence(best.chi_square.into(), 1.0), rule: [rule, &[best.condition]].concat() })
    }

    /// Each stage of growing a rule to its full length, on the way to which its first condition is chosen anew.
    pub fn climb(&self, start: &[Condition]) -> Vec<RatedRule> {
        if self.state.watch.stopped() {
            return Vec::new();
        }
        let Some(longer) = self.grown(start) else { return Vec::new() };
        let Some(renewed) = self.grown(&longer.rule[1..]) else { return vec![longer] };
        // A rule of full length gives up its oldest condition to make room.
        let kept = if renewed.rule.len() >= MOST_CONDITIONS { &renewed.rule[1..] } else { &renewed.rule[..] };
        let last = self.grown(kept);
        [longer, renewed].into_iter().chain(last).collect()
    }
}

#[derive(Clone, Copy)]
struct RatedCondition {
    /// Of the whole rule with this condition.
    chi_square: f32,
    condition: Condition,
}

/// The search for one more condition of a rule.
struct ConditionSearch {
    /// The weight of the rows that pass each present condition on its own.
    lone_weights: Vec<f32>,
    /// The weight of all rows.
    total_weight: f32,
    least_weight: f32,
    best: Option<RatedCondition>,
}

impl ConditionSearch {
    /// Tries every condition on a column. `covered` holds the sums in its bins of the rows that the rule covers.
    fn try_column(&mut self, column: &ColumnHistogram, binned: &Binned, covered: &[GradientSums]) {
        let totals = &column.totals;
        // The rows of a number's last bin pass neither a condition nor its reverse.
        let compared_bins = binned.size - usize::from(binned.is_number());
        let all_covered = covered[..compared_bins].iter().fold(GradientSums::ZERO, |total, &bin| total + bin);
        let uncompared_weight: f32 = totals[compared_bins..].iter().map(|total| total.hessian).sum();
        let compared_weight = self.total_weight - uncompared_weight;
        let mut passing = all_covered;
        let mut lone_weight = compared_weight;
        for bin in 0..binned.size - 1 {
            if binned.is_number() {
                passing = passing - covered[bin];
                lone_weight -= totals[bin].hessian;
            } else {
                passing = covered[bin];
                lone_weight = totals[bin].hessian;
            }
            let condition = Condition { variable: column.variable, bin: bin as u8, is_negated: false };
            self.try_condition(condition, passing, lone_weight, all_covered.hessian);
            let reverse = Condition { is_negated: true, ..condition };
            self.try_condition(reverse, all_covered - passing, compared_weight - lone_weight, all_covered.hessian);
        }
    }

    /// Of the rule's `covered_weight`, the rows with the sums `passing` pass the condition. Of all rows, `lone_weight`
    /// does.
    #[inline(always)]
    fn try_condition(&mut self, condition: Condition, passing: GradientSums, lone_weight: f32, covered_weight: f32) {
        let weight = passing.hessian;
        let squared_gradient = passing.negative_gradient * passing.negative_gradient;
        let least_denominator = weight * LEAST_NEW_SHARE + PRIOR_ROWS;
        if self.best.is_some_and(|best| squared_gradient <= best.chi_square * least_denominator) {
            return;
        }
        // The model has each condition's own effect, which spans the rule as far as the two coincide.
        let new_share: f32 = self.lone_weights.iter().chain([&lone_weight]).map(|lone| 1.0 - weight / lone).product();
        let chi_square = squared_gradient / (weight * new_share.max(LEAST_NEW_SHARE) + PRIOR_ROWS);
        let parts_enough = weight.min(covered_weight - weight) > self.least_weight;
        if parts_enough && self.best.is_none_or(|best| chi_square > best.chi_square) {
            self.best = Some(RatedCondition { chi_square, condition });
        }
    }
}
