//! The beam search that combines factors, and the polish of what it finds.

use std::collections::HashSet;

use super::factor::Factor;
use super::one_vs_rest::OneVsRest;
use super::{DISCOUNT, keep_best, table};
use crate::lookup::Bits;
use crate::vector::vectorised;

/// The most factors in a conjunction.
const MOST_FACTORS: usize = 10;
/// The finished conjunctions whose tables are fitted again, each given the others.
const POLISHED: usize = 24;

/// A finished conjunction.
pub(super) struct Concept {
    pub factors: Vec<Factor>,
    pub inside: Bits,
    /// The nats that it saves, net of its cost.
    pub saving: f32,
}

/// A conjunction that is still growing.
#[derive(Clone)]
struct PartialConjunction {
    factors: Vec<usize>,
    inside: Bits,
    /// The columns that it reads, one bit each.
    reads: u128,
    cost: f32,
    /// The nats that it saves on the labels.
    gain: f32,
}

/// A member of the beam with one more factor, and what that conjunction would gain and cost.
#[derive(Clone, Copy)]
struct ConjunctionStep {
    gain: f32,
    cost: f32,
    parent: usize,
    factor: usize,
}

/// The shortest conjunctions of `factors` that the search meets, each polished.
pub(super) fn concepts(task: &OneVsRest, factors: &[Factor]) -> Vec<Concept> {
    let mut concepts = Vec::new();
    for conjunction in beam_search(task, factors) {
        let chosen = conjunction.factors.iter().map(|&factor| factors[factor].clone()).collect();
        concepts.push(polish(task, chosen));
    }
    concepts
}

/// The shortest conjunctions that the beam search meets, shortest first.
fn beam_search(task: &OneVsRest, factors: &[Factor]) -> Vec<PartialConjunction> {
    let width = task.afford(300.0, 4, 100);
    let reads: Vec<u128> = factors.iter().map(|factor| factor.form.reads()).collect();
    let empty =
        PartialConjunction { factors: Vec::new(), inside: Bits::full(task.rows), reads: 0, cost: 0.0, gain: 0.0 };
    let mut beam = vec![empty];
    let mut met = Vec::new();
    let mut seen = HashSet::new();
    for _ in (0..MOST_FACTORS).take_while(|_| !task.survey.watch.stopped()) {
        let mut steps = promising_steps(task, &beam, factors, &reads);
        keep_best(&mut steps, 4 * width, |step| step.gain - DISCOUNT * step.cost);
        let mut next_beam = Vec::new();
        for step in steps {
            if next_beam.len() == width {
                break;
            }
            let parent = &beam[step.parent];
            let inside = parent.inside.and(&factors[step.factor].passes);
            if seen.insert(inside.clone()) {
                next_beam.push(PartialConjunction {
                    factors: [&parent.factors[..], &[step.factor]].concat(),
                    inside,
                    reads: parent.reads | reads[step.factor],
                    cost: step.cost,
                    gain: step.gain,
                });
            }
        }
        beam = next_beam;
        met.extend(beam.iter().cloned());
    }
    keep_best(&mut met, POLISHED, |conjunction| conjunction.gain - 0.5 * (1.0 + DISCOUNT) * conjunction.cost);
    met
}

/// Each way to add a factor to a member of the beam that gains enough. `reads` has the columns of each factor.
fn promising_steps(
    task: &OneVsRest,
    beam: &[PartialConjunction],
    factors: &[Factor],
    reads: &[u128],
) -> Vec<ConjunctionStep> {
    let mut steps = Vec::new();
    for (parent, partial) in beam.iter().enumerate() {
        let inside = task.labels.among(&partial.inside);
        let used = partial.reads.count_ones() as usize;
        let rebates: Vec<f32> = (0..8).map(|chosen| task.rebate(used, chosen)).collect();
        vectorised(
            #[inline(always)]
            || {
                for (next, factor) in factors.iter().enumerate() {
                    let gain = task.worth(inside.tally(&factor.passes));
                    if gain - partial.gain > 0.5 * DISCOUNT * factor.cost {
                        let shares_column = reads[next] & partial.reads != 0;
                        let chosen = reads[next].count_ones() as usize;
                        let rebate = if shares_column { 0.0 } else { rebates.get(chosen).copied().unwrap_or(0.0) };
                        let cost = partial.cost + factor.cost - rebate;
                        steps.push(ConjunctionStep { gain, cost, parent, factor: next });
                    }
                }
            },
        );
    }
    steps
}

/// Fits each table again to the rows that the other factors let through, and drops a factor that does not pay.
pub(super) fn polish(task: &OneVsRest, mut factors: Vec<Factor>) -> Concept {
    let worth = |rows: &Bits| task.worth(task.labels.tally(rows));
    for position in (0..factors.len()).rev() {
        let factor = factors.remove(position);
        let inside_others = passing_all(task, &factors);
        let factor = table::refitted(task, factor, &inside_others);
        let gain = worth(&inside_others.and(&factor.passes)) - worth(&inside_others);
        if gain > cost_beside(task, &factor, &factors) {
            factors.insert(position, factor);
        }
    }
    let inside = passing_all(task, &factors);
    // The order of the factors is free, which saves ln k!.
    let cost_of =
        |position: usize| cost_beside(task, &factors[position], &factors[..position]) - (position as f32).ln_1p();
    let cost: f32 = (0..factors.len()).map(cost_of).sum();
    Concept { saving: worth(&inside) - cost, factors, inside }
}

fn passing_all(task: &OneVsRest, factors: &[Factor]) -> Bits {
    factors.iter().fold(Bits::full(task.rows), |rows, factor| rows.and(&factor.passes))
}

/// A factor's cost, less its rebate if it shares no column with the `others`.
fn cost_beside(task: &OneVsRest, factor: &Factor, others: &[Factor]) -> f32 {
    let used = others.iter().fold(0, |used, other| used | other.form.reads());
    let reads = factor.form.reads();
    let rebate =
        if used & reads == 0 { task.rebate(used.count_ones() as usize, reads.count_ones() as usize) } else { 0.0 };
    factor.cost - rebate
}
