//! Evolves rules of up to three plain conditions. A rule loses a condition at random, and grows the best one anew.

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::histogram::{Sums, evidence, plus, tally};
use super::state::{Proposer, State};
use crate::effect::{Form, Term};
use crate::formula::{Formula, Node, Op};
use crate::random::Rng;
use crate::sorting::SortByNumber;
use crate::table::{Domain, stats};
use crate::threads::each;

const MOST_CONDITIONS: usize = 3;
/// The columns that are tried for each new condition.
const COLUMNS: usize = 20;
/// A rule's prior counts for this many rows.
const PRIOR_ROWS: f32 = 8.0;
/// A condition must part more than this weight of rows from the others, for a number and for classes. Rows whose class is
/// all but certain have next to no weight.
const LEAST_ROWS: (f32, f32) = (3.5, 0.5);
/// The model is taken to imitate no more of a rule than leaves this share.
const LEAST_NOVELTY: f32 = 0.1;

/// A test of a column's rule bins: above this bin or, for a category, in it. With `is_negated`, the reverse.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Condition {
    variable: u32,
    bin: u8,
    is_negated: bool,
}

type Rule = Vec<Condition>;

/// The best rules of the last round.
#[derive(Default)]
pub(in crate::search::auto) struct Rules(Vec<Rule>);

/// Grows rules against one state of the residuals.
struct Grower<'a> {
    state: &'a State<'a>,
    /// The columns to try, each with the sums in its bins.
    columns: Vec<(u32, Vec<Sums>)>,
}

impl<'a> Grower<'a> {
    fn new(state: &'a State<'a>, first: Vec<u32>, rng: &mut Rng) -> Self {
        let (mut ids, in_use) = (first, state.variables_in_use());
        for &id in in_use.sample(rng, COLUMNS).chain(state.plan.variables.sample(rng, COLUMNS)) {
            ids.extend(Some(id).filter(|id| ids.len() < COLUMNS && !ids.contains(id)));
        }
        let totals = |id: u32| (id, state.residuals.histogram(state.screen.rule_bins(id, state.schema())));
        Self {
            state,
            columns: ids.into_iter().filter(|&id| state.schema().variable(id).varies()).map(totals).collect(),
        }
    }

    /// The rows on which all the conditions hold.
    fn rows(&self, rule: &[Condition]) -> Vec<u32> {
        let mut holds = vec![true; self.state.screen.data.rows()];
        for &condition in rule {
            let (codes, passes) = self.test_of_bins(condition);
            holds.iter_mut().zip(codes).for_each(|(holds, &code)| *holds &= passes(code));
        }
        // Every row is written and only some are kept, since a branch would be mispredicted for half of them.
        let (mut rows, mut count) = (vec![0; holds.len()], 0);
        for (row, holds) in (0..).zip(holds) {
            rows[count] = row;
            count += usize::from(holds);
        }
        rows.truncate(count);
        rows
    }

    /// Each row's bin of a condition's column, and whether the condition holds in a bin.
    fn test_of_bins(&self, Condition { variable, bin, is_negated }: Condition) -> (&[u8], impl Fn(u8) -> bool) {
        let binned = self.state.screen.rule_bins(variable, self.state.schema());
        let (first, last) = if binned.levels.is_empty() { (bin + 1, u8::MAX) } else { (bin, bin) };
        let special = if binned.levels.is_empty() { binned.size as u8 - 1 } else { u8::MAX };
        (&binned.codes, move |code: u8| (((first <= code) & (code <= last)) != is_negated) & (code != special))
    }

    /// The weight of the rows on which one condition holds.
    fn weight(&self, condition: Condition) -> f32 {
        let passes = self.test_of_bins(condition).1;
        let weight = |totals: &[Sums]| totals.iter().zip(0..).filter(|own| passes(own.1)).map(|own| own.0[1]).sum();
        match self.columns.iter().find(|column| column.0 == condition.variable) {
            Some((_, totals)) => weight(totals),
            None => {
                let binned = self.state.screen.rule_bins(condition.variable, self.state.schema());
                weight(&self.state.residuals.histogram(binned))
            }
        }
    }

    /// The rule with the condition that gains most, and that gain.
    fn grown(&self, rule: &[Condition]) -> Option<(f64, Rule)> {
        let (rows, residuals) = (self.rows(rule), &self.state.residuals.0);
        let own: Vec<Sums> = rows.iter().map(|&row| residuals[row as usize]).collect();
        let (alone, all): (Vec<f32>, f32) =
            (rule.iter().map(|&own| self.weight(own)).collect(), residuals.len() as f32);
        let least = if self.state.sample.objective.has_classes() { LEAST_ROWS.1 } else { LEAST_ROWS.0 };
        let mut best: Option<(f32, Condition)> = None;
        for (variable, totals) in self.columns.iter().filter(|(id, _)| rule.iter().all(|own| own.variable != *id)) {
            let binned = self.state.screen.rule_bins(*variable, self.state.schema());
            let sums = match rule.is_empty() {
                true => totals.clone(),
                false => {
                    tally(binned.size, rows.iter().map(|&row| binned.codes[row as usize]).zip(own.iter().copied()))
                }
            };
            // The rows of a number's last bin pass neither a condition nor its reverse.
            let compared = binned.size - usize::from(binned.levels.is_empty());
            let whole = sums[..compared].iter().copied().fold([0.0; 2], plus);
            let all = all - totals[compared..].iter().map(|total| total[1]).sum::<f32>();
            let (mut holding, mut overall) = (whole, all);
            for bin in 0..binned.size - 1 {
                (holding, overall) = match binned.levels.is_empty() {
                    true => ([holding[0] - sums[bin][0], holding[1] - sums[bin][1]], overall - totals[bin][1]),
                    false => (sums[bin], totals[bin][1]),
                };
                let reverse = ([whole[0] - holding[0], whole[1] - holding[1]], all - overall, true);
                for ([pull, weight], overall, is_negated) in [(holding, overall, false), reverse] {
                    if best.is_some_and(|best| pull * pull <= best.0 * (weight * LEAST_NOVELTY + PRIOR_ROWS)) {
                        continue;
                    }
                    // The model has each condition's own effect, which imitates the rule as far as the two coincide.
                    let novelty = alone.iter().chain([&overall]).map(|alone| 1.0 - weight / alone).product::<f32>();
                    let score = pull * pull / (weight * novelty.max(LEAST_NOVELTY) + PRIOR_ROWS);
                    if weight.min(whole[1] - weight) > least && best.is_none_or(|best| score > best.0) {
                        best = Some((score, Condition { variable: *variable, bin: bin as u8, is_negated }));
                    }
                }
            }
        }
        best.map(|(score, condition)| (evidence(score.into(), 1.0), [rule, &[condition]].concat()))
    }

    /// Each stage of growing a rule to its full length, on the way to which its first condition is chosen anew.
    fn climb(&self, start: Rule) -> Vec<(f64, Rule)> {
        let longer = self.state.watch.go_on().and_then(|()| self.grown(&start));
        let renewed = longer.as_ref().and_then(|(_, rule)| self.grown(&rule[1..]));
        // A rule of full length gives up its oldest condition to make room.
        let last =
            renewed.as_ref().and_then(|(_, rule)| self.grown(&rule[usize::from(rule.len() >= MOST_CONDITIONS)..]));
        [longer, renewed, last].into_iter().flatten().collect()
    }

    /// A random condition on one of the columns that are tried.
    fn random_condition(&self, variable: u32, rng: &mut Rng) -> Option<Condition> {
        let (variable, totals) = self.columns.iter().find(|column| column.0 == variable)?;
        let codes = &self.state.screen.rule_bins(*variable, self.state.schema()).codes;
        Some(Condition {
            variable: *variable,
            bin: (*codes.choose(rng)?).min(totals.len() as u8 - 2),
            is_negated: rng.random(),
        })
    }

    /// The best rules as forms, each threshold at the best cut within the bins beside it.
    fn forms(&self, found: &mut Vec<(f64, Rule)>, count: usize) -> Vec<Form> {
        found.iter_mut().for_each(|(_, rule)| rule.sort_unstable());
        found.sort_descending(|item| item.0);
        found.dedup_by(|a, b| a.1 == b.1);
        let form = |(gain, rule): &(f64, Rule)| {
            let tests = (0..rule.len()).map(|i| self.test(rule[i], &[&rule[..i], &rule[i + 1..]].concat()));
            let join = if self.state.plan.constraints.operators.has(Op::And) { Op::And } else { Op::Mul };
            let tests = tests.collect::<Option<Vec<Formula>>>()?;
            Some((*gain, Form::plain(tests.into_iter().reduce(|all, test| all.with(join, test))?)))
        };
        self.state.best(found.iter().take(3 * count).filter_map(form).collect(), count)
    }

    fn test(&self, condition: Condition, others: &[Condition]) -> Option<Formula> {
        let (Condition { variable, bin, is_negated }, schema) = (condition, self.state.schema());
        let (binned, equals) =
            (self.state.screen.rule_bins(variable, schema), |value| Formula::leaf(Node::Equals(variable, value)));
        if let Some(&level) = binned.levels.get(bin as usize) {
            return Some(match binned.levels[..] {
                [a, b] if is_negated && schema.column_of(variable).missing == 0 => equals((a + b - level).into()),
                _ if is_negated => equals(level.into()).then(Op::Not),
                _ => equals(level.into()),
            });
        }
        let cut = self.best_cut(condition, others)?;
        let Domain::Number { values, .. } = &schema.variable(variable).domain else { return None };
        match values.iter().filter(|&&value| (value > cut) != is_negated).collect::<Vec<_>>()[..] {
            [&only] => Some(equals(only)),
            _ => {
                Some(Formula::variable(variable).with(if is_negated { Op::Lt } else { Op::Gt }, Formula::constant(cut)))
            }
        }
    }

    fn best_cut(&self, condition: Condition, others: &[Condition]) -> Option<f64> {
        let (values, residuals) = (self.state.screen.data.filled(condition.variable), &self.state.residuals.0);
        let codes = &self.state.screen.rule_bins(condition.variable, self.state.schema()).codes;
        let sign = if condition.is_negated { -1.0 } else { 1.0 };
        let edge = f64::from(condition.bin) + 0.5;
        let (mut near, mut total, mut beyond) = (Vec::new(), [0.0; 2], f64::NEG_INFINITY);
        let rows = self.rows(others).into_iter().map(|row| row as usize);
        for row in rows.filter(|&row| !self.state.screen.data.is_special(condition.variable, row)) {
            match sign * (f64::from(codes[row]) - edge) {
                inward if inward > 2.0 => total = plus(total, residuals[row]),
                inward if inward > -2.0 => near.push((sign * values[row], residuals[row])),
                _ => beyond = beyond.max(sign * values[row]),
            }
        }
        near.sort_descending(|item| item.0);
        let mut cuts = Vec::new();
        for (i, &(value, residual)) in near.iter().enumerate() {
            total = plus(total, residual);
            let next = near.get(i + 1).map_or(beyond, |next| next.0);
            cuts.extend((next < value && next.is_finite()).then_some((
                total[0] * total[0] / (total[1] + PRIOR_ROWS),
                next,
                value,
            )));
        }
        let (_, low, high) = cuts.into_iter().max_by(|a, b| a.0.total_cmp(&b.0))?;
        Some(sign * stats::short_between(low, high) + 0.0)
    }

    /// The conditions of a rule in the model, by the bins that they fall in.
    fn read(&self, formula: &Formula) -> Option<Rule> {
        let bins = |variable: u32| self.state.screen.rule_bins(variable, self.state.schema());
        let cut = |variable: u32, cut: f64, is_negated: bool| {
            let bin = bins(variable).edges.partition_point(|&edge| edge < cut).saturating_sub(1) as u8;
            Some(vec![Condition { variable, bin, is_negated }])
        };
        match *formula.nodes() {
            [Node::Var(id), Node::Const(value), Node::Op(op @ (Op::Lt | Op::Gt))] => cut(id, value, op == Op::Lt),
            [Node::Equals(variable, value)] | [Node::Equals(variable, value), Node::Op(Op::Not)] => {
                match bins(variable).levels.iter().position(|&level| f64::from(level) == value) {
                    Some(bin) => Some(vec![Condition { variable, bin: bin as u8, is_negated: formula.size() > 1 }]),
                    None if bins(variable).edges.first()? < &value => cut(variable, value, false),
                    None => cut(variable, value, true),
                }
            }
            [.., Node::Op(Op::And)] => {
                let parts =
                    formula.arguments(formula.size() - 1).into_iter().map(|root| self.read(&formula.subtree(root)));
                Some(parts.collect::<Option<Vec<Rule>>>()?.concat())
            }
            _ => None,
        }
    }
}

impl Proposer for Rules {
    fn propose(&mut self, state: &State, rng: &mut Rng) -> Vec<Form> {
        let (grower, config) = (Grower::new(state, Vec::new(), rng), &state.plan.config);
        let mut found = Vec::from_iter(grower.grown(&[]));
        let mut parents: Vec<Rule> = state.forms().filter_map(|form| grower.read(form.factor.as_ref()?)).collect();
        parents.append(&mut self.0);
        // Where the model has a surface, no two conditions on its columns gain anything, so a rule starts with both.
        let pairs: Vec<Vec<u32>> = state.forms().map(Form::variables).filter(|columns| columns.len() == 2).collect();
        let start = |_| {
            let mut start = parents.choose(rng).filter(|_| rng.random_bool(0.4)).cloned().unwrap_or_default();
            if start.len() > 1 {
                start.remove(rng.random_range(0..start.len()));
            }
            if start.is_empty() {
                let pair = pairs.choose(rng).filter(|_| rng.random_bool(0.5)).cloned();
                let columns = pair.unwrap_or_else(|| Vec::from_iter(grower.columns.choose(rng).map(|own| own.0)));
                start.extend(columns.into_iter().filter_map(|id| grower.random_condition(id, rng)));
            }
            start
        };
        found.extend(each((0..config.rules).map(start), |start| grower.climb(start)).into_iter().flatten());
        let forms = grower.forms(&mut found, config.shortlist);
        self.0 = found.into_iter().take(config.rules).map(|(_, rule)| rule).collect();
        forms
    }

    /// A rule with each condition chosen anew or with one more, or the best rules on the columns of any other term.
    fn relatives(&self, of: &Term, state: &State, rng: &mut Rng) -> Vec<Form> {
        let (form, mut found) = (&of.effect.form, Vec::new());
        let mut grower = Grower::new(state, form.variables(), rng);
        if let Some(rule) = form.factor.as_ref().and_then(|factor| grower.read(factor)) {
            found.extend((0..rule.len()).filter_map(|i| grower.grown(&[&rule[..i], &rule[i + 1..]].concat())));
            found.extend(grower.grown(&rule).filter(|_| rule.len() < MOST_CONDITIONS));
        } else {
            grower.columns.truncate(form.variables().len());
            found.extend(grower.grown(&[]));
            found.extend(found.first().map(|(_, first)| grower.climb(first.clone())).unwrap_or_default());
        }
        grower.forms(&mut found, 2)
    }
}
