//! The model beside the one in use.

use serde::Serialize;
use serde_json::{Value, json};

use super::outcomes::Sums;
use super::ranking::tenths;
use super::scored::{Figure, Scored, by_name};
use super::tally::{Tally, ranked_by};
use crate::model::Model;
use crate::table::stats;

/// The changes that part the bands of how far rows move, as shares.
const MOVES: [f64; 8] = [-0.5, -0.25, -0.1, -0.05, 0.05, 0.1, 0.25, 0.5];

/// The model against the predictions of another.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    /// The other's, in the order of the model's own.
    pub scores: Vec<Figure>,
    /// The standard error of the model's lead by the first of those.
    pub noise: f64,
    /// The tenths of the rows, from where the model is furthest below the other to where it is furthest above.
    pub double_lift: Vec<DoubleLift>,
    /// Each band of changes from the other's prediction to the model's, with its share of the rows.
    pub moves: Vec<(String, f64)>,
    /// Whether those are shares of the other's prediction. Unless all are positive, they are of the mean size of those.
    pub are_moves_relative: bool,
}

/// The totals of one tenth.
#[derive(Clone, Debug, Serialize)]
#[allow(missing_docs, reason = "they are those of an `Outcome`")]
pub struct DoubleLift {
    pub band: String,
    pub rows: usize,
    pub exposure: f64,
    pub actual: f64,
    pub expected: f64,
    /// What the model in use predicted.
    pub compared: f64,
}

impl Comparison {
    /// `None` unless the tally has predictions to compare.
    pub(super) fn new(model: &Model, tally: &Tally, scored: Option<&Scored>) -> Option<Self> {
        if tally.compare.is_empty() {
            return None;
        }
        let other = tally.matrix(&tally.compare);
        let (scores, noise) = scored.map_or((Vec::new(), f64::INFINITY), |scored| scored.against(&other));
        let predictions = tally.matrix(&tally.predictions);
        let new = ranked_by(model, &predictions, &tally.adjustments);
        // Of several classes, both speak of the one that the model finds likeliest.
        let of_likeliest = |row: usize| {
            let likeliest = (0..other.width()).find(|&class| predictions.at(row, class) == new[row]);
            other.at(row, likeliest.unwrap_or(0))
        };
        let old: Vec<f64> = match other.width() {
            1 | 2 => ranked_by(model, &other, &tally.adjustments),
            _ => (0..tally.rows()).map(of_likeliest).collect(),
        };
        let are_moves_relative = new.iter().chain(&old).all(|&value| value >= 0.0);
        let mean_size = stats::mean(&Vec::from_iter(old.iter().map(|old| old.abs())), Some(&tally.weights));
        let change = |(new, old): (&f64, &f64)| {
            let unit = if are_moves_relative { *old } else { mean_size };
            if new == old { 0.0 } else { ((new - old) / unit).clamp(f64::MIN, f64::MAX) }
        };
        let changes: Vec<f64> = new.iter().zip(&old).map(change).collect();
        let double_lift = if scored.is_some() { double_lift(model, tally, &changes, &old) } else { Vec::new() };
        Some(Self { scores, noise, double_lift, moves: moves(&changes, &tally.weights), are_moves_relative })
    }

    pub(super) fn record(&self) -> Value {
        let moves = self.moves.iter().map(|(band, share)| json!({ "band": band, "share": share }));
        json!({ "scores": by_name(&self.scores), "double_lift": self.double_lift, "moves": Vec::from_iter(moves) })
    }
}

/// By the tenths of each row's change from the `old` rate or probability.
fn double_lift(model: &Model, tally: &Tally, changes: &[f64], old: &[f64]) -> Vec<DoubleLift> {
    let (labels, bands) = tenths(changes, tally);
    let sums = Sums::by_band(Sums::of_rows(model, tally, &tally.predictions), &bands, labels.len());
    let mut compared = vec![0.0; labels.len()];
    for row in (0..tally.rows()).filter(|&row| !tally.targets[row].is_nan()) {
        compared[bands[row]] +=
            tally.weights[row] * if let [totals] = &tally.compare[..] { totals[row] } else { old[row] };
    }
    let line = |((band, sums), compared): ((String, Sums), f64)| {
        let outcome = sums.outcome(band, sums);
        let (rows, exposure, actual, expected) = (outcome.rows, outcome.exposure, outcome.actual, outcome.expected);
        DoubleLift { band: outcome.band, rows, exposure, actual, expected, compared }
    };
    labels.into_iter().zip(sums).zip(compared).map(line).filter(|line| line.rows > 0).collect()
}

fn moves(changes: &[f64], weights: &[f64]) -> Vec<(String, f64)> {
    let mut totals = [0.0; MOVES.len() + 1];
    for (change, weight) in changes.iter().zip(weights) {
        totals[MOVES.partition_point(|edge| edge <= change)] += weight;
    }
    let percent = |edge: usize| format!("{:+.0}%", 100.0 * MOVES[edge]);
    let label = |band: usize| match band {
        0 => format!("< {}", percent(0)),
        _ if band == MOVES.len() => format!("≥ {}", percent(band - 1)),
        _ => format!("{} to < {}", percent(band - 1), percent(band)),
    };
    (0..totals.len()).map(label).zip(stats::shares(&totals)).collect()
}
