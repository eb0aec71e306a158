//! Whole concepts: a class as the conjunction of a few tables, parities and counts.
//!
//! From few rows no single factor pays for itself, so many are drawn up and a beam search combines them. A
//! conjunction costs its factors, and the labels of the rows inside and outside it. A disjunction is the conjunction
//! that describes the other class.

mod conjunction;
mod count;
mod factor;
mod one_vs_rest;
mod parity;
mod table;

use std::collections::HashSet;

use self::conjunction::Concept;
use self::factor::{Factor, Literal};
use self::one_vs_rest::{OneVsRest, RowsByLabel};
use super::code::SequenceLengths;
use super::coded::Coded;
use super::{Bits, Survey};
use crate::formula::{Formula, Op};
use crate::random::Rng;
use crate::sorting::SortByNumber;
use crate::threads::each;

/// The most rows that the search reads.
const MOST_ROWS: usize = 2048;
/// While a conjunction grows, its factors pay this share of their cost, since what follows makes them worth more.
const DISCOUNT: f32 = 0.5;
/// The most conjunctions, and the most lone parities and counts, that are handed back.
const KEPT: usize = 3;
/// A conjunction this many nats longer than the best is not handed back.
const RIVAL_RANGE: f32 = 3.0;

/// Sorts by falling merit and keeps at most `count`.
fn keep_best<T>(items: &mut Vec<T>, count: usize, merit: impl Fn(&T) -> f32) {
    let order = |a: &T, b: &T| merit(b).total_cmp(&merit(a));
    if items.len() > count {
        items.select_nth_unstable_by(count, order);
        items.truncate(count);
    }
    items.sort_by(order);
}

/// The concepts that shorten the description of `labels`, best first. `residuals` guide the search for parities.
pub(super) fn find(
    survey: &Survey,
    columns: &[&Coded],
    labels: &[bool],
    residuals: &[f32],
    rng: &mut Rng,
) -> Vec<Formula> {
    let labels = &labels[..labels.len().min(MOST_ROWS)];
    let columns = &columns[..columns.len().min(u128::BITS as usize)];
    let lengths = SequenceLengths::new(labels.len());
    let tasks = [true, false].map(|class| {
        let positives = Bits::of(labels, |&label| label == class);
        let negatives = Bits::of(labels, |&label| label != class);
        let by_label = RowsByLabel { positives, negatives };
        let total = by_label.total();
        let steps = labels.iter().map(|&label| 1 | u32::from(label == class) << 16).collect();
        OneVsRest { survey, columns, rows: labels.len(), lengths: &lengths, labels: by_label, total, steps }
    });
    if tasks[0].total.positives == 0 || tasks[0].total.negatives == 0 {
        return Vec::new();
    }

    let operators = survey.operators;
    let tables = if operators.lookup { table::factors(&tasks) } else { vec![Vec::new(), Vec::new()] };
    let parities = if operators.has(Op::Parity(2)) { parity::sets(&tasks, residuals, rng) } else { Vec::new() };
    let of_class = |(task, tables)| {
        let factors = all_factors(task, tables, &parities);
        let concepts = conjunction::concepts(task, &factors);
        let lone = factors.into_iter().filter(|factor| !factor.is_table());
        (concepts, Vec::from_iter(lone.map(|factor| conjunction::polish(task, vec![factor]))))
    };
    let mut concepts = Vec::new();
    let mut lone = Vec::new();
    for (concepts_of_class, lone_of_class) in each(tasks.iter().zip(tables), of_class) {
        concepts.extend(concepts_of_class);
        lone.extend(lone_of_class);
    }

    let best_saving = concepts.iter().fold(0.0, |best: f32, concept| best.max(concept.saving));
    if survey.labels.is_none() {
        // A number is better served by a table of means.
        concepts.retain(|concept| !matches!(&concept.factors[..], [only] if only.is_table()));
    }
    concepts.retain(|concept| concept.saving > best_saving - RIVAL_RANGE);
    without_repeats(best_formulas(&tasks[0], [concepts, lone]))
}

/// The tables, parities and counts for one class. Of factors that pass the same rows, the cheapest stays.
fn all_factors(task: &OneVsRest, tables: Vec<Factor>, parities: &[Vec<Literal>]) -> Vec<Factor> {
    let mut factors = tables;
    factors.extend(parities.iter().map(|literals| parity::factor(task, literals)));
    if task.survey.operators.has(Op::Count(2)) {
        factors.extend(count::factors(task));
    }
    factors.sort_ascending(|factor| factor.cost);
    let mut seen = HashSet::new();
    factors.retain(|factor| seen.insert(factor.passes.clone()));
    factors
}

/// The formulas of the best concepts in each group. A concept is passed over if an earlier one holds the same rows, or
/// if one of an earlier group holds just the other rows.
fn best_formulas(task: &OneVsRest, groups: [Vec<Concept>; 2]) -> Vec<Formula> {
    let mut formulas = Vec::new();
    let mut seen = HashSet::new();
    for mut group in groups {
        group.retain(|concept| concept.saving > 0.0);
        group.sort_descending(|concept| concept.saving);
        group.retain(|concept| seen.insert(concept.inside.clone()));
        seen.extend(group.iter().map(|concept| Bits::full(task.rows).without(&concept.inside)));
        let written = group.iter().map(|concept| factor::formulas(task, &concept.factors));
        formulas.extend(written.filter(|written| !written.is_empty()).take(KEPT).flatten());
    }
    formulas
}

fn without_repeats(formulas: Vec<Formula>) -> Vec<Formula> {
    let mut distinct = Vec::new();
    for formula in formulas {
        if !distinct.contains(&formula) {
            distinct.push(formula);
        }
    }
    distinct
}
