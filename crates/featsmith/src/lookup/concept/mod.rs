//! Whole concepts: a class as the conjunction of a few tables, parities and counts.
//!
//! From few rows no single factor pays for itself, so many are drawn up and a beam search combines them. A
//! conjunction costs its factors, and the labels of the rows inside and outside it. A disjunction is the conjunction
//! that describes the other class.

mod count;
mod factor;
mod parity;
mod table;

use std::collections::HashSet;
use std::f32::consts::LN_2;

use self::factor::{Factor, Form};
use super::code::{SequenceLengths, naming_length};
use super::coded::Coded;
use super::{Bits, Survey};
use crate::eval::vectorised;
use crate::formula::{Formula, Op};
use crate::random::Rng;
use crate::sorting::SortByNumber;

/// The most rows that the search reads.
const MOST_ROWS: usize = 2048;
/// The most factors in a conjunction.
const MOST_FACTORS: usize = 10;
/// While a conjunction grows, its factors pay this share of their cost, since what follows makes them worth more.
const DISCOUNT: f32 = 0.5;
/// Each column of a factor costs this much beside its naming, so that of two equal factors the shorter wins.
const COLUMN_COST: f64 = 0.5;
/// Labels without any noise are common enough to deserve a code of their own, which is shorter by about this much.
const EXACT_BONUS: f32 = 4.5;
/// The finished conjunctions whose tables are fitted again, each given the others.
const POLISHED: usize = 24;
/// The most conjunctions, and the most lone parities and counts, that are handed back.
const KEPT: usize = 3;
/// A conjunction this many nats longer than the best is not handed back.
const RIVAL_RANGE: f32 = 3.0;

/// Positive and negative rows.
type Tally = (usize, usize);

/// One class against the rest.
struct Goal<'a> {
    survey: &'a Survey<'a>,
    /// Discrete columns, the most promising first.
    columns: &'a [&'a Coded],
    rows: usize,
    lengths: &'a SequenceLengths,
    positives: Bits,
    negatives: Bits,
    total: Tally,
}

/// A conjunction that is still growing.
#[derive(Clone)]
struct Partial {
    factors: Vec<usize>,
    inside: Bits,
    /// The columns that it reads, one bit each.
    reads: u128,
    cost: f32,
    /// The nats that it saves on the labels.
    gain: f32,
}

/// A finished conjunction.
struct Concept {
    factors: Vec<Factor>,
    inside: Bits,
    /// The nats that it saves, net of its cost.
    saving: f32,
}

impl Goal<'_> {
    #[inline(always)]
    fn tally(&self, rows: &Bits) -> Tally {
        (rows.shared(&self.positives), rows.shared(&self.negatives))
    }

    /// The nats saved by coding the labels of a part of `whole` apart from the rest, if it is the more positive part.
    #[inline(always)]
    fn gain(&self, part: Tally, whole: Tally) -> f32 {
        let length = |tally: Tally| self.lengths.of(tally.0, tally.1);
        match part.0 * whole.1 > part.1 * whole.0 {
            true => length(whole) - length(part) - length((whole.0 - part.0, whole.1 - part.1)),
            false => 0.0,
        }
    }

    /// What a conjunction with this tally saves on the labels.
    #[inline(always)]
    fn worth(&self, inside: Tally) -> f32 {
        self.gain(inside, self.total) + if inside == (self.total.0, 0) { EXACT_BONUS } else { 0.0 }
    }

    /// The cost of saying how many columns a factor has, and which, when `used` columns are ruled out.
    fn naming_beside(&self, used: usize, chosen: usize) -> f32 {
        (naming_length(self.survey.schema.variables.len() - used, chosen) + COLUMN_COST * chosen as f64) as f32
    }

    fn naming(&self, chosen: usize) -> f32 {
        self.naming_beside(0, chosen)
    }

    /// What factors of these sizes save in naming when they share no column, less the bit that says so.
    fn rebate(&self, used: usize, chosen: usize) -> f32 {
        (self.naming(chosen) - self.naming_beside(used, chosen) - LN_2).max(0.0)
    }

    /// As many of something as `work` words allow at this effort, within limits.
    fn afford(&self, work: f64, least: usize, most: usize) -> usize {
        let count = (work / self.positives.words().len() as f64).clamp(least as f64, most as f64);
        ((count * self.survey.effort.min(100.0)) as usize).max(least)
    }

    /// The shortest conjunctions that the beam search meets, shortest first.
    fn conjunctions(&self, factors: &[Factor]) -> Vec<Partial> {
        let width = self.afford(300.0, 4, 100);
        let mut beam =
            vec![Partial { factors: Vec::new(), inside: Bits::full(self.rows), reads: 0, cost: 0.0, gain: 0.0 }];
        let reads: Vec<u128> = factors.iter().map(|factor| factor.form.reads()).collect();
        let (mut met, mut seen) = (Vec::new(), HashSet::new());
        for _ in (0..MOST_FACTORS).take_while(|_| !self.survey.watch.stopped()) {
            let mut steps = Vec::new();
            for (at, partial) in beam.iter().enumerate() {
                let (positives, negatives) = (partial.inside.and(&self.positives), partial.inside.and(&self.negatives));
                let used = partial.reads.count_ones() as usize;
                let rebates: Vec<f32> = (0..8).map(|chosen| self.rebate(used, chosen)).collect();
                vectorised(
                    #[inline(always)]
                    || {
                        for (next, factor) in factors.iter().enumerate() {
                            let inside = (factor.passes.shared(&positives), factor.passes.shared(&negatives));
                            let gain = self.worth(inside);
                            if gain - partial.gain > 0.5 * DISCOUNT * factor.cost {
                                let rebate = rebates.get(reads[next].count_ones() as usize);
                                let rebate = rebate.filter(|_| reads[next] & partial.reads == 0).unwrap_or(&0.0);
                                steps.push((gain, partial.cost + factor.cost - rebate, at, next));
                            }
                        }
                    },
                );
            }
            keep_best(&mut steps, 4 * width, |step| step.0 - DISCOUNT * step.1);
            let grow = |(gain, cost, at, next): (f32, f32, usize, usize)| {
                let (parent, factor) = (&beam[at], &factors[next]);
                let (inside, reads) = (parent.inside.and(&factor.passes), parent.reads | reads[next]);
                Partial { factors: [&parent.factors[..], &[next]].concat(), inside, reads, cost, gain }
            };
            beam = steps.into_iter().map(grow).filter(|grown| seen.insert(grown.inside.clone())).take(width).collect();
            met.extend(beam.iter().cloned());
        }
        keep_best(&mut met, POLISHED, |partial| partial.gain - 0.5 * (1.0 + DISCOUNT) * partial.cost);
        met
    }

    /// Fits each table again to the rows that the other factors let through, and drops a factor that does not pay.
    fn polish(&self, mut factors: Vec<Factor>) -> Concept {
        let inside = |factors: &[Factor]| factors.iter().fold(Bits::full(self.rows), |rows, f| rows.and(&f.passes));
        for at in (0..factors.len()).rev() {
            let factor = factors.remove(at);
            let others = inside(&factors);
            let factor = table::refitted(self, factor, &others);
            let gain = |rows: &Bits| self.worth(self.tally(rows));
            if gain(&others.and(&factor.passes)) - gain(&others) > factor.cost - self.rebate_among(&factors, &factor) {
                factors.insert(at, factor);
            }
        }
        let inside = inside(&factors);
        // The order of the factors is free, which saves ln k!.
        let cost = |at: usize| factors[at].cost - self.rebate_among(&factors[..at], &factors[at]) - (at as f32).ln_1p();
        Concept { saving: self.worth(self.tally(&inside)) - (0..factors.len()).map(cost).sum::<f32>(), factors, inside }
    }

    fn rebate_among(&self, others: &[Factor], factor: &Factor) -> f32 {
        let (used, reads) = (others.iter().fold(0, |used, other| used | other.form.reads()), factor.form.reads());
        if used & reads == 0 { self.rebate(used.count_ones() as usize, reads.count_ones() as usize) } else { 0.0 }
    }
}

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
    let goals = [true, false].map(|class| {
        let [positives, negatives] = [class, !class].map(|class| Bits::of(labels, |&label| label == class));
        let total = (positives.count(), negatives.count());
        Goal { survey, columns, rows: labels.len(), lengths: &lengths, positives, negatives, total }
    });
    if goals[0].total.0 == 0 || goals[0].total.1 == 0 {
        return Vec::new();
    }
    let operators = survey.operators;
    let tables = if operators.lookup { table::factors(&goals) } else { Default::default() };
    let parities = if operators.has(Op::Parity(2)) { parity::sets(&goals, residuals, rng) } else { Vec::new() };
    let (mut concepts, mut lone) = (Vec::new(), Vec::new());
    for (goal, mut factors) in goals.iter().zip(tables) {
        factors.extend(parities.iter().map(|set| parity::factor(goal, set)));
        if operators.has(Op::Count(2)) {
            factors.extend(count::factors(goal));
        }
        // Of factors that pass the same rows, the cheapest stays.
        factors.sort_ascending(|item| item.cost);
        let mut seen = HashSet::new();
        factors.retain(|factor| seen.insert(factor.passes.clone()));
        let pick = |partial: Partial| partial.factors.iter().map(|&at| factors[at].clone()).collect();
        concepts.extend(goal.conjunctions(&factors).into_iter().map(|partial| goal.polish(pick(partial))));
        let named = factors.into_iter().filter(|factor| !matches!(factor.form, Form::Table { .. }));
        lone.extend(named.map(|factor| goal.polish(vec![factor])));
    }
    let best = concepts.iter().fold(0.0, |best: f32, concept| best.max(concept.saving));
    let is_lone_table = |concept: &Concept| matches!(concept.factors[..], [Factor { form: Form::Table { .. }, .. }]);
    // A number is better served by a table of means.
    concepts.retain(|concept| survey.labels.is_some() || !is_lone_table(concept));
    concepts.retain(|concept| concept.saving > best - RIVAL_RANGE);
    let (mut formulas, mut seen) = (Vec::new(), HashSet::new());
    for mut group in [concepts, lone] {
        group.retain(|concept| concept.saving > 0.0);
        group.sort_descending(|item| item.saving);
        group.retain(|concept| seen.insert(concept.inside.clone()));
        seen.extend(group.iter().map(|concept| Bits::full(labels.len()).without(&concept.inside)));
        let written = group.iter().map(|concept| factor::formulas(&goals[0], &concept.factors));
        formulas.extend(written.filter(|written| !written.is_empty()).take(KEPT).flatten());
    }
    let mut distinct = Vec::new();
    for formula in formulas {
        if !distinct.contains(&formula) {
            distinct.push(formula);
        }
    }
    distinct
}
