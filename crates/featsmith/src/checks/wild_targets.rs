//! A few targets so far from the rest, as after a slipped decimal point, that they decide the fit.

use super::listed;
use crate::memory::claim;
use crate::model::describe::short;
use crate::model::{Model, Note};
use crate::table::{Table, gather, stats};

/// Wild targets are at most one row in this many.
const ROWS_FOR_EACH: usize = 20;
/// They lie this many times as far from the median as any other row, and hold this share of the squared distances.
const LEAST_RATIO: f64 = 4.0;
const LEAST_SHARE: f64 = 0.25;
/// They are not wild if the model leaves less than this share of their squared distances for each of them, up to the
/// second share. It can bend toward one row much further than toward many.
const UNEXPLAINED: (f64, f64) = (0.02, 0.25);
/// The losses that far rows do not move.
const ROBUST_LOSSES: [&str; 2] = ["huber", "quantile"];

/// A warning about the wild ones among the `targets` of these `rows` of the training table.
pub(super) fn find(model: &Model, table: &Table, targets: &[f64], rows: &[u32], numbers_rows: bool) -> Option<Note> {
    let loss = model.options.objective.loss.as_str();
    if ROBUST_LOSSES.contains(&loss) {
        return None;
    }
    let median = stats::median(targets, None);
    let distances: Vec<f64> = targets.iter().map(|target| (target - median).abs()).collect();
    let wild = furthest(&distances)?;
    let squares = |values: &[f64]| values.iter().map(|value| value * value).sum::<f64>();
    let (own, values, rows) = (squares(&gather(&distances, &wild)), gather(targets, &wild), gather(rows, &wild));
    if own < LEAST_SHARE * squares(&distances) {
        return None;
    }
    // Any other learner may have memorised them.
    if let Some(applied) = model.linear().and_then(|_| model.predict(&table.take(&rows), Some(1)).ok()) {
        let errors: Vec<f64> =
            applied.values.values().iter().zip(&values).map(|(given, value)| given - value).collect();
        if squares(&errors) < own * (UNEXPLAINED.0 * wild.len() as f64).min(UNEXPLAINED.1) {
            return None;
        }
    }
    let nearest = stats::range(&gather(&distances, &wild)).0;
    let others: Vec<f64> =
        targets.iter().zip(&distances).filter(|pair| *pair.1 < nearest).map(|pair| *pair.0).collect();
    let (low, high) = stats::range(&others);
    let each = rows.iter().zip(&values).map(|(row, &value)| match numbers_rows {
        true => format!("{} in row {}", short(value), row + 1),
        false => short(value),
    });
    let (they, them) = if wild.len() == 1 { ("this outlier decides", "it") } else { ("these outliers decide", "them") };
    let robust = if loss == "squared" { ", or fit with loss=\"huber\" (--loss huber)" } else { "" };
    Some(Note::warning(format!(
        "the target `{}` is {}, far from its other values, {} to {}; {they} much of the fit, so correct or drop {them}{robust}",
        model.target.name,
        listed(each),
        short(low),
        short(high)
    )))
}

/// The positions of the most rows that a wide gap parts from the rest, furthest first.
fn furthest(distances: &[f64]) -> Option<Vec<u32>> {
    let most = distances.len() / ROWS_FOR_EACH;
    claim::<(f64, u32)>(distances.len());
    let mut ranked: Vec<(f64, u32)> = distances.iter().copied().zip(0..).collect();
    let by_distance = |a: &(f64, u32), b: &(f64, u32)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
    ranked.select_nth_unstable_by(most, by_distance);
    ranked[..most].sort_unstable_by(by_distance);
    // Where the rest all equal the median, as among rare counts, there is no spread to be far from.
    let is_gap = |&count: &usize| ranked[count].0 > 0.0 && ranked[count - 1].0 >= LEAST_RATIO * ranked[count].0;
    (1..=most).rev().find(is_gap).map(|count| ranked[..count].iter().map(|one| one.1).collect())
}
