//! Factors that test how many of some literals hold.

use std::collections::HashSet;

use super::factor::{Factor, Form, Literal};
use super::{Bits, DISCOUNT, Goal, Tally, keep_best};
use crate::eval::vectorised;

/// The most literals in a count, and the most that they are drawn from.
const MOST_LITERALS: (usize, usize) = (20, 96);
/// A set stops growing after so many sizes without a better one.
const PATIENCE: usize = 3;
/// The searches for one class. Each reads only the rows that pass the best factor of the one before.
const ROUNDS: usize = 3;

/// A set of literals, with the rows on which none, one, two, … of them hold.
struct Counted {
    members: u128,
    literals: Vec<Literal>,
    rows: Vec<Bits>,
}

impl Counted {
    fn with(&self, member: usize, literal: Literal, holds: &Bits) -> Self {
        let mut rows: Vec<Bits> = self.rows.iter().map(|rows| rows.without(holds)).collect();
        rows.push(holds.without(holds));
        rows[1..].iter_mut().zip(&self.rows).for_each(|(more, rows)| *more = more.or(&rows.and(holds)));
        Self { members: self.members | 1 << member, literals: [&self.literals[..], &[literal]].concat(), rows }
    }
}

/// The range of counts that gains most, with that gain.
#[inline(always)]
fn best_range(goal: &Goal, tallies: &[Tally], whole: Tally) -> (f32, usize, usize) {
    // A best range starts and ends at counts that are more positive than the whole.
    let is_end = |tally: Tally| tally.0 * whole.1 > tally.1 * whole.0;
    let mut best = (0.0, 0, 0);
    for low in (0..tallies.len()).filter(|&low| is_end(tallies[low])) {
        let mut inside = (0, 0);
        for (high, &tally) in tallies.iter().enumerate().skip(low) {
            inside = (inside.0 + tally.0, inside.1 + tally.1);
            let gain = if is_end(tally) { goal.gain(inside, whole) } else { 0.0 };
            if gain > best.0 {
                best = (gain, low, high);
            }
        }
    }
    best
}

/// The cost of the values that the literals test. Those that all test the same position pay for one.
fn values_cost(goal: &Goal, literals: &[Literal]) -> f32 {
    let paying = if literals.iter().all(|other| other.position == literals[0].position) { 1 } else { literals.len() };
    literals[..paying].iter().map(|literal| (goal.columns[literal.column].width - 1) as f32).product::<f32>().ln()
}

/// The counts that a beam search over growing sets of literals meets.
pub(super) fn factors(goal: &Goal) -> Vec<Factor> {
    let of_column = |column: usize| (0..goal.columns[column].width as u8 - 1).map(move |position| (column, position));
    let literals = (0..goal.columns.len()).flat_map(of_column).map(|(column, position)| Literal { column, position });
    let literals: Vec<(Literal, Bits)> = literals.take(MOST_LITERALS.1).map(|it| (it, it.rows(goal))).collect();
    let (mut factors, mut alive) = (Vec::new(), Bits::full(goal.rows));
    for _ in 0..ROUNDS {
        let mut found = search(goal, &literals, &alive);
        keep_best(&mut found, 64, |found| found.0);
        let Some((_, best)) = found.first().filter(|found| found.0 > 0.0) else { break };
        alive = alive.and(&best.passes);
        factors.extend(found.into_iter().map(|found| found.1));
    }
    factors
}

/// Factors with their merit on the `alive` rows.
fn search(goal: &Goal, literals: &[(Literal, Bits)], alive: &Bits) -> Vec<(f32, Factor)> {
    let width = (goal.afford(150.0, 4, 50) * 24 / literals.len().max(24)).max(4);
    let (classes, whole) = ([alive.and(&goal.positives), alive.and(&goal.negatives)], goal.tally(alive));
    let none = Counted { members: 0, literals: Vec::new(), rows: vec![Bits::full(goal.rows)] };
    let mut beam: Vec<Counted> = literals.iter().enumerate().map(|(at, it)| none.with(at, it.0, &it.1)).collect();
    let (mut found, mut best) = (Vec::new(), (f32::MIN, 0));
    for size in (2..=MOST_LITERALS.0).take_while(|_| whole.1 > 0 && !goal.survey.watch.stopped()) {
        let fixed_cost = goal.naming(size) + ((size * (size + 3) / 2) as f32).ln();
        let (mut steps, mut seen) = (Vec::new(), HashSet::new());
        for (parent, set) in beam.iter().enumerate() {
            let parts: Vec<[Bits; 2]> = set.rows.iter().map(|rows| classes.each_ref().map(|c| rows.and(c))).collect();
            let (mut tallies, mut grown) = (vec![(0, 0); size + 1], [&set.literals[..], &set.literals[..1]].concat());
            vectorised(
                #[inline(always)]
                || {
                    let totals: Vec<Tally> = parts.iter().map(|part| (part[0].count(), part[1].count())).collect();
                    for (member, (literal, holds)) in literals.iter().enumerate() {
                        let is_new = set.literals.iter().all(|old| old.column != literal.column);
                        if !is_new || !seen.insert(set.members | 1 << member) {
                            continue;
                        }
                        let mut carried = (0, 0);
                        for ((tally, part), total) in tallies.iter_mut().zip(&parts).zip(&totals) {
                            let moved = (part[0].shared(holds), part[1].shared(holds));
                            *tally = (total.0 - moved.0 + carried.0, total.1 - moved.1 + carried.1);
                            carried = moved;
                        }
                        (tallies[size], grown[size - 1]) = (carried, *literal);
                        let (gain, low, high) = best_range(goal, &tallies, whole);
                        let values = values_cost(goal, &grown);
                        steps.push((
                            gain - values - DISCOUNT * fixed_cost,
                            fixed_cost + values,
                            parent,
                            member,
                            low,
                            high,
                        ));
                    }
                },
            );
        }
        keep_best(&mut steps, width, |step| step.0);
        if let Some(step) = steps.first().filter(|step| step.0 > best.0) {
            best = (step.0, size);
        }
        let grow = |(merit, cost, parent, member, low, high): (f32, f32, usize, usize, usize, usize)| {
            let set = beam[parent].with(member, literals[member].0, &literals[member].1);
            let passes = set.rows[low..high].iter().fold(set.rows[high].clone(), |passes, rows| passes.or(rows));
            found.push((
                merit,
                Factor { form: Form::Count { literals: set.literals.clone(), low, high }, passes, cost },
            ));
            set
        };
        beam = steps.into_iter().map(grow).collect();
        if size >= best.1.max(3) + PATIENCE {
            break;
        }
    }
    found
}
