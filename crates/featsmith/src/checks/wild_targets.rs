//! A few targets so far from the rest, as after a slipped decimal point, that they decide the fit.

use super::InputsOf;
use super::outliers::{Deviation, listed_values};
use crate::memory::claim;
use crate::model::describe::short;
use crate::model::{Model, Note};
use crate::table::{gather, stats};

/// Wild targets are at most one row in this many.
const ROWS_FOR_EACH: usize = 20;
/// They lie this many times as far from the median as any other row, and hold this share of the squared distances.
const LEAST_RATIO: f64 = 4.0;
const LEAST_SHARE: f64 = 0.25;
/// They are not wild if the model leaves less than this share of their squared distances for each of them, up to the
/// second share. It can bend toward one row much further than toward many.
const UNEXPLAINED_FOR_EACH: f64 = 0.02;
const MOST_UNEXPLAINED: f64 = 0.25;

/// A warning about the wild ones among the `targets` of these `rows` of the training table.
pub(super) fn find(
    model: &Model,
    inputs_of: &InputsOf,
    targets: &[f64],
    rows: &[u32],
    numbers_rows: bool,
) -> Option<Note> {
    let objective = model.objective().ok()?;
    // Far rows move a mean, but not a quantile or a robust mean.
    if objective.statistic().is_some() {
        return None;
    }
    let median = stats::median(targets, None);
    let distances: Vec<f64> = targets.iter().map(|target| (target - median).abs()).collect();
    let wild = furthest(&distances)?;
    let wild_distances = gather(&distances, &wild);
    let wild_squares = sum_of_squares(&wild_distances);
    let wild_values = gather(targets, &wild);
    let wild_rows = gather(rows, &wild);
    if wild_squares < LEAST_SHARE * sum_of_squares(&distances) {
        return None;
    }
    let unexplained_share = (UNEXPLAINED_FOR_EACH * wild.len() as f64).min(MOST_UNEXPLAINED);
    if squared_error(model, inputs_of, &wild_rows, &wild_values)
        .is_some_and(|error| error < wild_squares * unexplained_share)
    {
        return None;
    }

    let (nearest, _) = stats::range(&wild_distances);
    let nearer = targets.iter().zip(&distances).filter(|&(_, &distance)| distance < nearest);
    let others: Vec<f64> = nearer.map(|(&target, _)| target).collect();
    let (low, high) = stats::range(&others);
    let they = if wild.len() == 1 { "this outlier decides" } else { "these outliers decide" };
    let them = if wild.len() == 1 { "it" } else { "them" };
    let robust = if objective.is_judged_by_squares() { ", or fit with loss=\"huber\" (--loss huber)" } else { "" };
    Some(Note::warning(format!(
        "the target `{}` is {}, far from its other values, {} to {}; {they} much of the fit, so correct or drop {them}{robust}",
        model.target.name,
        listed_values(&wild_values, &wild_rows, numbers_rows),
        short(low),
        short(high)
    )))
}

/// The squared error of a linear model on these `rows`. Any other learner may have memorised their `targets`.
fn squared_error(model: &Model, inputs_of: &InputsOf, rows: &[u32], targets: &[f64]) -> Option<f64> {
    model.linear()?;
    let predictions = model.predict(&inputs_of(rows).ok()?, Some(1)).ok()?.values;
    let errors: Vec<f64> =
        predictions.values().iter().zip(targets).map(|(prediction, target)| prediction - target).collect();
    Some(sum_of_squares(&errors))
}

fn sum_of_squares(values: &[f64]) -> f64 {
    values.iter().map(|value| value * value).sum()
}

/// The positions of the most rows that a wide gap parts from the rest, furthest first.
fn furthest(distances: &[f64]) -> Option<Vec<u32>> {
    let most = distances.len() / ROWS_FOR_EACH;
    claim::<Deviation>(distances.len());
    let mut ranked: Vec<Deviation> =
        distances.iter().zip(0..).map(|(&distance, place)| Deviation { distance, place }).collect();
    ranked.select_nth_unstable_by(most, Deviation::furthest_first);
    ranked[..most].sort_unstable_by(Deviation::furthest_first);
    let is_gap = |&count: &usize| {
        let next = ranked[count].distance;
        // Where the rest all equal the median, as among rare counts, there is no spread to be far from.
        next > 0.0 && ranked[count - 1].distance >= LEAST_RATIO * next
    };
    let count = (1..=most).rev().find(is_gap)?;
    Some(ranked[..count].iter().map(|deviation| deviation.place).collect())
}
