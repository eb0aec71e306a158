//! Evolves rules of up to three plain conditions. A rule loses a condition at random, and grows the best one anew.

mod conditions;
mod formulas;
mod growth;

use rand::RngExt;
use rand::seq::IndexedRandom;

use self::conditions::{Conjunction, without};
use self::formulas::{read_rule, rule_formula};
use self::growth::{MOST_CONDITIONS, RatedRule, RuleGrower};
use super::state::{Proposer, Screened, State};
use crate::effect::{EffectTerm, Form};
use crate::random::Rng;
use crate::sorting::SortByNumber;
use crate::threads::each;

#[derive(Default)]
pub(in crate::search::auto) struct RuleProposer {
    /// The best rules of the last round.
    survivors: Vec<Conjunction>,
}

impl Proposer for RuleProposer {
    fn propose(&mut self, state: &State, rng: &mut Rng) -> Vec<Form> {
        let config = &state.plan.config;
        let grower = RuleGrower::new(state, Vec::new(), rng);
        let mut found = Vec::from_iter(grower.grown(&[]));
        let mut parents: Vec<Conjunction> = state.forms().filter_map(|form| read_rule(form, state)).collect();
        parents.append(&mut self.survivors);
        // Where the model has a surface, no two conditions on its columns gain anything, so a rule starts with both.
        let pairs: Vec<Vec<u32>> =
            state.building_blocks().map(Form::variables).filter(|columns| columns.len() == 2).collect();
        let starts = (0..config.rules).map(|_| random_start(&grower, &parents, &pairs, rng));
        found.extend(each(starts, |start| grower.climb(&start)).into_iter().flatten());
        rank(&mut found);
        let forms = best_forms(&found, config.shortlist, state);
        self.survivors = found.into_iter().take(config.rules).map(|rated| rated.rule).collect();
        forms
    }

    /// A rule with each condition chosen anew or with one more, or the best rules on the columns of any other term.
    fn relatives(&self, term: &EffectTerm, state: &State, rng: &mut Rng) -> Vec<Form> {
        let form = &term.effect.form;
        let mut grower = RuleGrower::new(state, form.variables(), rng);
        let mut found = Vec::new();
        if let Some(rule) = read_rule(form, state) {
            for position in 0..rule.len() {
                found.extend(grower.grown(&without(&rule, position)));
            }
            if rule.len() < MOST_CONDITIONS {
                found.extend(grower.grown(&rule));
            }
        } else {
            grower.keep_first_columns(form.variables().len());
            if let Some(first) = grower.grown(&[]) {
                let longer = grower.climb(&first.rule);
                found.push(first);
                found.extend(longer);
            }
        }
        rank(&mut found);
        best_forms(&found, 2, state)
    }
}

/// The rule of these columns, with any of its conditions reversed. Growth takes the model to have each condition's own
/// effect, and so cannot tell `and(a > 1, b > 1)` from `and(a > 1, b < 1)`.
pub(super) fn with_conditions_reversed(columns: &[u32], state: &State) -> Vec<Screened> {
    let Some(rule) = rule_of(columns, state) else { return Vec::new() };
    let mut variants = vec![rule.clone()];
    for position in 0..rule.len() {
        for mut variant in variants.clone() {
            variant[position].is_negated = !rule[position].is_negated;
            variants.push(variant);
        }
    }
    let mut screened = Vec::new();
    for formula in variants.iter().filter_map(|variant| rule_formula(variant, state)) {
        let gain = state.residuals.gain(&state.bins(&formula));
        screened.push(Screened { gain, form: Form::plain(formula) });
    }
    screened
}

/// The model's own, or else the one that joins its rules on each of the columns alone.
fn rule_of(columns: &[u32], state: &State) -> Option<Conjunction> {
    let of_just = |columns: &[u32]| {
        let mut rules =
            state.forms().filter(|form| form.variables() == columns).filter_map(|form| read_rule(form, state));
        rules.find(|rule| rule.len() <= MOST_CONDITIONS)
    };
    let joined = || Some(columns.chunks(1).map(of_just).collect::<Option<Vec<_>>>()?.concat());
    of_just(columns).or_else(joined)
}

/// A rule to grow from: a parent less one condition, or else random conditions on a pair of columns or on one.
fn random_start(grower: &RuleGrower, parents: &[Conjunction], pairs: &[Vec<u32>], rng: &mut Rng) -> Conjunction {
    let mut start = match parents.choose(rng) {
        Some(parent) if rng.random_bool(0.4) => parent.clone(),
        _ => Vec::new(),
    };
    if start.len() > 1 {
        start.remove(rng.random_range(0..start.len()));
    }
    if start.is_empty() {
        let variables = match pairs.choose(rng) {
            Some(pair) if rng.random_bool(0.5) => pair.clone(),
            _ => Vec::from_iter(grower.random_variable(rng)),
        };
        for variable in variables {
            start.extend(grower.random_condition(variable, rng));
        }
    }
    start
}

/// Puts the best rule first, and drops repeats.
fn rank(rules: &mut Vec<RatedRule>) {
    for rated in rules.iter_mut() {
        rated.rule.sort_unstable();
    }
    rules.sort_descending(|rated| rated.gain);
    rules.dedup_by(|a, b| a.rule == b.rule);
}

/// The `count` best of the ranked rules, as forms.
fn best_forms(ranked: &[RatedRule], count: usize, state: &State) -> Vec<Form> {
    let mut screened = Vec::new();
    for rated in ranked.iter().take(3 * count) {
        if let Some(formula) = rule_formula(&rated.rule, state) {
            screened.push(Screened { gain: rated.gain, form: Form::plain(formula) });
        }
    }
    state.best(screened, count)
}
