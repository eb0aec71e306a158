//! Factors that test how many of some literals hold.

use std::collections::HashSet;

use super::factor::{Factor, FactorForm, Literal};
use super::one_vs_rest::{LabelTally, OneVsRest, RowsByLabel};
use super::{Bits, DISCOUNT, keep_best};
use crate::vector::vectorised;

/// The most literals in a count.
const MOST_LITERALS: usize = 20;
/// The most literals that they are drawn from.
const MOST_OFFERED: usize = 96;
/// A set stops growing after so many sizes without a better one.
const PATIENCE: usize = 3;
/// The searches for one class. Each reads only the rows that pass the best factor of the one before.
const ROUNDS: usize = 3;
/// The factors that one search keeps.
const KEPT: usize = 64;

/// A literal that counts may use.
struct OfferedLiteral {
    literal: Literal,
    /// The rows on which it holds.
    holds: Bits,
}

/// A set of literals.
struct CountedSet {
    /// Their positions among the offered ones, one bit each.
    members: u128,
    literals: Vec<Literal>,
    /// The rows on which none, one, two, … of them hold.
    rows: Vec<Bits>,
}

impl CountedSet {
    /// The set with the literal at position `member` of the `offered` ones.
    fn with(&self, member: usize, offered: &[OfferedLiteral]) -> Self {
        let OfferedLiteral { literal, holds } = &offered[member];
        let mut rows: Vec<Bits> = self.rows.iter().map(|rows| rows.without(holds)).collect();
        // The highest count starts with no rows. Then each row on which the literal holds moves up by one.
        rows.push(holds.without(holds));
        for (higher, lower) in rows[1..].iter_mut().zip(&self.rows) {
            *higher = higher.or(&lower.and(holds));
        }
        Self { members: self.members | 1 << member, literals: [&self.literals[..], &[*literal]].concat(), rows }
    }

    /// The factor that passes the counts from `low` to `high`.
    fn factor(&self, low: usize, high: usize, cost: f32) -> Factor {
        let passes = self.rows[low..high].iter().fold(self.rows[high].clone(), |passes, rows| passes.or(rows));
        Factor { form: FactorForm::Count { literals: self.literals.clone(), low, high }, passes, cost }
    }
}

/// The counts from `low` to `high`, and what a test for them gains.
struct CountRange {
    gain: f32,
    low: usize,
    high: usize,
}

/// A member of the beam with one more literal, and the best range of that set's counts.
#[derive(Clone, Copy)]
struct CountStep {
    merit: f32,
    cost: f32,
    parent: usize,
    member: usize,
    low: usize,
    high: usize,
}

/// A factor with its merit on the rows that its search read.
struct RatedCount {
    merit: f32,
    factor: Factor,
}

/// The range of counts that gains most, given the tally of each count.
#[inline(always)]
fn best_range(task: &OneVsRest, tallies: &[LabelTally], whole: LabelTally) -> CountRange {
    // A best range starts and ends at counts that are more positive than the whole.
    let is_end = |tally: LabelTally| tally.is_more_positive_than(whole);
    let mut best = CountRange { gain: 0.0, low: 0, high: 0 };
    for low in (0..tallies.len()).filter(|&low| is_end(tallies[low])) {
        let mut inside = LabelTally::EMPTY;
        for (high, &tally) in tallies.iter().enumerate().skip(low) {
            inside = inside + tally;
            let gain = if is_end(tally) { task.gain(inside, whole) } else { 0.0 };
            if gain > best.gain {
                best = CountRange { gain, low, high };
            }
        }
    }
    best
}

/// The cost of the values that the literals test. Those that all test the same position pay for one.
fn values_cost(task: &OneVsRest, literals: &[Literal]) -> f32 {
    let paying = if literals.iter().all(|other| other.position == literals[0].position) { 1 } else { literals.len() };
    literals[..paying].iter().map(|literal| (task.columns[literal.column].width - 1) as f32).product::<f32>().ln()
}

/// The counts that a beam search over growing sets of literals meets.
pub(super) fn factors(task: &OneVsRest) -> Vec<Factor> {
    let offered = offered_literals(task);
    let mut factors = Vec::new();
    let mut alive = Bits::full(task.rows);
    for _ in 0..ROUNDS {
        let mut found = beam_search(task, &offered, &alive);
        keep_best(&mut found, KEPT, |rated| rated.merit);
        let Some(best) = found.first().filter(|best| best.merit > 0.0) else { break };
        alive = alive.and(&best.factor.passes);
        factors.extend(found.into_iter().map(|rated| rated.factor));
    }
    factors
}

/// A literal for each position of the first columns, but for that of a missing cell.
fn offered_literals(task: &OneVsRest) -> Vec<OfferedLiteral> {
    let mut offered = Vec::new();
    for (column, coded) in task.columns.iter().enumerate() {
        for position in 0..coded.width as u8 - 1 {
            if offered.len() == MOST_OFFERED {
                return offered;
            }
            let literal = Literal { column, position };
            offered.push(OfferedLiteral { literal, holds: literal.rows(task) });
        }
    }
    offered
}

/// Factors with their merit on the `alive` rows.
fn beam_search(task: &OneVsRest, offered: &[OfferedLiteral], alive: &Bits) -> Vec<RatedCount> {
    let width = (task.afford(150.0, 4, 50) * 24 / offered.len().max(24)).max(4);
    let alive = task.labels.among(alive);
    let whole = alive.total();
    let empty = CountedSet { members: 0, literals: Vec::new(), rows: vec![Bits::full(task.rows)] };
    let mut beam: Vec<CountedSet> = (0..offered.len()).map(|member| empty.with(member, offered)).collect();
    let mut found = Vec::new();
    let mut best_merit = f32::MIN;
    let mut best_size = 0;
    for size in (2..=MOST_LITERALS).take_while(|_| whole.negatives > 0 && !task.survey.watch.stopped()) {
        let mut steps = steps_to_size(task, &beam, size, offered, &alive, whole);
        keep_best(&mut steps, width, |step| step.merit);
        if let Some(step) = steps.first()
            && step.merit > best_merit
        {
            best_merit = step.merit;
            best_size = size;
        }
        let mut next_beam = Vec::with_capacity(steps.len());
        for step in steps {
            let set = beam[step.parent].with(step.member, offered);
            found.push(RatedCount { merit: step.merit, factor: set.factor(step.low, step.high, step.cost) });
            next_beam.push(set);
        }
        beam = next_beam;
        if size >= best_size.max(3) + PATIENCE {
            break;
        }
    }
    found
}

/// Each set of `size` literals that one more makes of a member of the beam, rated on the `alive` rows, whose tally is
/// `whole`.
fn steps_to_size(
    task: &OneVsRest,
    beam: &[CountedSet],
    size: usize,
    offered: &[OfferedLiteral],
    alive: &RowsByLabel,
    whole: LabelTally,
) -> Vec<CountStep> {
    let range_count = size * (size + 3) / 2;
    let fixed_cost = task.naming(size) + (range_count as f32).ln();
    let mut steps = Vec::new();
    let mut seen = HashSet::new();
    for (parent, set) in beam.iter().enumerate() {
        let parts: Vec<RowsByLabel> = set.rows.iter().map(|rows| alive.among(rows)).collect();
        let mut tallies = vec![LabelTally::EMPTY; size + 1];
        // The last place is for the literal on trial.
        let mut grown = [&set.literals[..], &set.literals[..1]].concat();
        vectorised(
            #[inline(always)]
            || {
                let totals: Vec<LabelTally> = parts.iter().map(RowsByLabel::total).collect();
                for (member, OfferedLiteral { literal, holds }) in offered.iter().enumerate() {
                    let is_new = set.literals.iter().all(|old| old.column != literal.column);
                    if !is_new || !seen.insert(set.members | 1 << member) {
                        continue;
                    }
                    let mut carried = LabelTally::EMPTY;
                    for ((tally, part), &total) in tallies.iter_mut().zip(&parts).zip(&totals) {
                        let moved = part.tally(holds);
                        *tally = total - moved + carried;
                        carried = moved;
                    }
                    tallies[size] = carried;
                    grown[size - 1] = *literal;
                    let CountRange { gain, low, high } = best_range(task, &tallies, whole);
                    let values = values_cost(task, &grown);
                    let merit = gain - values - DISCOUNT * fixed_cost;
                    steps.push(CountStep { merit, cost: fixed_cost + values, parent, member, low, high });
                }
            },
        );
    }
    steps
}
