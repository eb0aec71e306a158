//! The levels or bins by which a table reads each column.

use super::rows::rounded;
use crate::control::Watch;
use crate::formula::{Axis, Bins};
use crate::search::problem::Problem;
use crate::table::{Domain, gather, stats};

/// Whole numbers with at most this many values are levels.
const FEW_VALUES: usize = 12;
/// The bins of any other number.
const BINS: usize = 4;

/// A row's number in some column, and the row's weight.
#[derive(Clone, Copy)]
struct WeightedNumber {
    value: f64,
    weight: f64,
}

/// The space between two neighbouring values.
#[derive(Clone, Copy)]
struct ValueGap {
    low: f64,
    high: f64,
    /// The share of the weight that lies below it.
    share_below: f64,
}

/// An axis for each variable that tells `rows` apart, as far as they come before `watch` stops.
pub(super) fn varying_on(problem: &Problem, rows: &[u32], watch: &Watch) -> Vec<Axis> {
    let mut axes = Vec::new();
    for variable in problem.schema.ids() {
        if watch.stopped() {
            break;
        }
        let axis = Axis::new(variable, bins(problem, variable, rows), &problem.schema);
        let values = gather(problem.data.raw(variable), rows);
        if tells_apart(&axis, &values) {
            axes.push(axis);
        }
    }
    axes
}

fn tells_apart(axis: &Axis, values: &[f64]) -> bool {
    let locate = axis.locator();
    values.iter().any(|&value| locate(value) != locate(values[0]))
}

fn bins(problem: &Problem, variable: u32, rows: &[u32]) -> Bins {
    match &problem.schema.variable(variable).domain {
        Domain::Category { levels } => Bins::Levels(levels.len() as u32),
        Domain::Number { values, .. } if (1..=FEW_VALUES).contains(&values.len()) => Bins::Values(values.clone()),
        Domain::Number { .. } => {
            let values = problem.data.numbers(variable);
            let weighted = |&row: &u32| WeightedNumber {
                value: values[row as usize],
                weight: stats::weight(problem.weights.as_deref(), row as usize),
            };
            Bins::Edges(edges(rows.iter().map(weighted).collect()))
        }
    }
}

/// Cut points that part the weight of the numbers about evenly.
fn edges(mut numbers: Vec<WeightedNumber>) -> Vec<f64> {
    numbers.retain(|number| !number.value.is_nan());
    numbers.sort_unstable_by(|a, b| a.value.total_cmp(&b.value));
    let total_weight: f64 = numbers.iter().map(|number| number.weight).sum();
    let mut gaps = Vec::new();
    let mut weight_below = 0.0;
    for pair in numbers.windows(2) {
        weight_below += pair[0].weight;
        if pair[0].value < pair[1].value {
            gaps.push(ValueGap { low: pair[0].value, high: pair[1].value, share_below: weight_below / total_weight });
        }
    }
    if gaps.len() >= BINS {
        gaps = (1..BINS).filter_map(|bin| nearest_gap(&gaps, bin as f64 / BINS as f64)).collect();
    }
    let mut edges: Vec<f64> = gaps.iter().map(|gap| stats::short_between(gap.low, gap.high)).collect();
    edges.dedup();
    edges
}

/// The first of the gaps that come nearest to having this share of the weight below them.
fn nearest_gap(gaps: &[ValueGap], share: f64) -> Option<ValueGap> {
    let distance = |gap: &ValueGap| rounded((gap.share_below - share).abs());
    gaps.iter().copied().min_by(|a, b| distance(a).total_cmp(&distance(b)))
}
