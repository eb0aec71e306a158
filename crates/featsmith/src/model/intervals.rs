//! Prediction intervals: the prediction, plus quantiles of the held-out errors in units of their size on that row.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::describe::counted;
use super::{Growth, Model, Widening};
use crate::eval::Tape;
use crate::formula::Formula;
use crate::table::{Data, Matrix, number_text, stats};
use crate::{Error, Result};

/// The shares of rows beyond a bound at which the scores are kept.
pub const TAILS: [f64; 15] = [0.0, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5];

/// What lies between values for each of the [`TAILS`], at the tails that this coverage leaves.
pub(super) fn at_coverage(values: &[f64; TAILS.len()], coverage: f64) -> f64 {
    stats::interpolate(&TAILS, values, (1.0 - coverage) / 2.0)
}

/// One end of an interval.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    /// Below the prediction.
    Lower,
    /// Above it.
    Upper,
}

impl Bound {
    /// In the order of an interval's columns.
    pub const BOTH: [Self; 2] = [Self::Lower, Self::Upper];

    /// The name of its column.
    pub fn name(self) -> &'static str {
        if self == Self::Lower { "lower" } else { "upper" }
    }

    fn sign(self) -> f64 {
        if self == Self::Lower { -1.0 } else { 1.0 }
    }

    /// Its score, moved outwards by what a `reach` adds to the score's size. Both count in the row's scale.
    fn widened(self, score: f64, reach: f64) -> f64 {
        score + self.sign() * (score.hypot(reach) - score.abs())
    }

    /// The least reach with which a widened score gets as far as `error`.
    pub(crate) fn reach_to_cover(self, score: f64, error: f64) -> f64 {
        let shortfall = (self.sign() * (error - score)).max(0.0);
        (shortfall * (shortfall + 2.0 * score.abs())).sqrt()
    }
}

/// What the held-out errors were like. A row's *score* is its error over its scale.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Intervals {
    /// The predictions at which `sizes` are given: at least two, ascending.
    pub knots: Vec<f64>,
    /// The logarithm of the scale. It runs straight between the knots, and is level beyond them.
    pub sizes: Vec<f64>,
    /// What the columns add to that logarithm.
    pub by_columns: Formula,
    /// The least and the most that they may add.
    pub shifts: (f64, f64),
    /// The ascending predictions that part the bands. One that equals an edge is in the lower band.
    pub edges: Vec<f64>,
    /// The scores in each band of predictions.
    pub bands: Vec<Band>,
    /// The least value that the target can have.
    pub floor: Option<f64>,
    /// The greatest.
    pub ceiling: Option<f64>,
    /// What is added on a row that has something which the model cannot know.
    #[serde(default)]
    pub widening: Widening,
}

/// The scores of the held-out rows with like predictions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Band {
    rows: usize,
    /// The scores that each of the [`TAILS`] lies below, and above.
    lower: [f64; TAILS.len()],
    upper: [f64; TAILS.len()],
}

impl Band {
    /// With `holds_prediction`, no interval lies wholly to one side of its prediction.
    pub fn new(scores: &[f64], weights: Option<&[f64]>, holds_prediction: bool) -> Self {
        // A new row falls below the k-th of n scores with the chance k / (n + 1).
        let rows = scores.len() as f64;
        let shares = TAILS.map(|tail| ((tail * (rows + 1.0) - 0.5) / rows).max(0.0));
        let side = |sign: f64| {
            let scores: Vec<f64> = scores.iter().map(|score| sign * score).collect();
            let most = if holds_prediction { 0.0 } else { f64::MAX };
            let quantiles = stats::quantiles(&scores, weights, shares);
            quantiles.map(|score| sign * stats::round_digits(score.min(most), 4) + 0.0)
        };
        Self { rows: scores.len(), lower: side(1.0), upper: side(-1.0) }
    }
}

impl Default for Intervals {
    fn default() -> Self {
        Self {
            knots: vec![0.0, 1.0],
            sizes: vec![0.0; 2],
            by_columns: Formula::constant(0.0),
            shifts: (0.0, 0.0),
            edges: Vec::new(),
            bands: Vec::new(),
            floor: None,
            ceiling: None,
            widening: Widening::default(),
        }
    }
}

impl Intervals {
    /// The logarithm of the scale at a prediction, before the columns add to it.
    pub fn size_at(&self, prediction: f64) -> f64 {
        stats::interpolate(&self.knots, &self.sizes, prediction)
    }

    /// The scale of a row, given what `by_columns` is there.
    pub fn scale(&self, prediction: f64, shift: f64) -> f64 {
        let (least_shift, most_shift) = self.shifts;
        (self.size_at(prediction) + shift.clamp(least_shift, most_shift)).exp()
    }

    /// The position of a prediction's band.
    pub fn band_of(&self, prediction: f64) -> usize {
        self.edges.partition_point(|&edge| edge < prediction)
    }

    /// For each band, the scores of the lower and the upper bound.
    pub fn scores(&self, coverage: f64) -> Vec<[f64; 2]> {
        let of_band = |band: &Band| {
            let lower = at_coverage(&band.lower, coverage);
            let upper = at_coverage(&band.upper, coverage);
            [lower, upper.max(lower)]
        };
        self.bands.iter().map(of_band).collect()
    }

    /// The least and greatest value of a bound.
    pub fn range(&self) -> (f64, f64) {
        (self.floor.unwrap_or(f64::MIN), self.ceiling.unwrap_or(f64::MAX))
    }

    /// The formulas that the bounds read.
    pub(super) fn formulas(&self) -> impl Iterator<Item = &Formula> {
        self.widening.unknowns().map(|cell| &cell.condition).chain([&self.by_columns])
    }

    /// Whether they are well formed and suit the model.
    pub fn is_valid(&self, model: &Model) -> bool {
        let scores = self.bands.iter().flat_map(|band| band.lower.iter().chain(&band.upper));
        let (least_shift, most_shift) = self.shifts;
        let (floor, ceiling) = self.range();
        model.target.task().is_regression()
            && self.knots.len() > 1
            && self.knots.len() == self.sizes.len()
            && ascend(&self.knots)
            && self.bands.len() == self.edges.len() + 1
            && ascend(&self.edges)
            && self.sizes.iter().chain(scores).all(|value| value.is_finite())
            && self.by_columns.is_valid(&model.schema)
            && least_shift <= most_shift
            && floor <= ceiling
            && self.widening.is_valid(&model.schema)
    }
}

/// Whether each value is above the one before, by a finite step.
fn ascend(values: &[f64]) -> bool {
    values.windows(2).all(|pair| pair[0] < pair[1] && (pair[1] - pair[0]).is_finite())
}

/// Intervals of one coverage, ready for any rows.
pub(super) struct Bounds<'a> {
    intervals: &'a Intervals,
    scores: Vec<[f64; 2]>,
    /// For each bound, as [`Widening::squared_reach`] gives it.
    squared_reaches: [Formula; 2],
    growth: Option<Growth>,
}

impl<'a> Bounds<'a> {
    pub fn new(intervals: &'a Intervals, coverage: f64) -> Self {
        Self {
            intervals,
            scores: intervals.scores(coverage),
            squared_reaches: Bound::BOTH.map(|bound| intervals.widening.squared_reach(bound, coverage)),
            growth: intervals.widening.growth.map(|growth| growth.at_coverage(coverage)),
        }
    }

    /// The lower and upper bound on these `rows`, given their predictions and the units of those.
    pub fn on(&self, data: &Data, rows: Range<usize>, predictions: &[f64], units: &[f64]) -> Matrix {
        let values_of = |formula: &Formula| {
            let mut values = vec![0.0; rows.len()];
            Tape::default().evaluate(formula, data, rows.clone(), &mut values);
            values
        };
        let shifts = values_of(&self.intervals.by_columns);
        let squared_reaches = self.squared_reaches.each_ref().map(values_of);
        let (floor, ceiling) = self.intervals.range();
        Matrix::from_fn(rows.len(), 2, |row, bound| {
            let prediction = predictions[row];
            let unit = units[row];
            let scale = self.intervals.scale(prediction, shifts[row]);
            let excess = self.growth.map_or(0.0, |growth| growth.excess(unit));
            let reach = (squared_reaches[bound][row] + excess).sqrt() * unit / scale;
            let band = self.intervals.band_of(prediction);
            let score = Bound::BOTH[bound].widened(self.scores[band][bound], reach);
            (prediction + score * scale).clamp(floor, ceiling)
        })
    }
}

impl Model {
    /// The intervals, or why there are none of this coverage.
    pub fn require_intervals(&self, coverage: f64) -> Result<&Intervals> {
        let refusal = |why: String| Err(Error::Usage(why));
        if self.target.task().is_classification() {
            return refusal("an interval needs a model of a number; one of classes gives probabilities".to_owned());
        }
        self.require_linear("an interval")?;
        if !(coverage > 0.0 && coverage < 1.0) {
            return refusal(format!("the coverage must lie between 0 and 1, such as 0.9, not {coverage}"));
        }
        let Some(intervals) = &self.intervals else {
            return refusal(match self.options.auto() {
                Some(_) => {
                    "this model holds no held-out errors, which an interval needs; refit measures them".to_owned()
                }
                None => "an interval needs a model of the default search".to_owned(),
            });
        };
        let rows = intervals.bands.iter().map(|band| band.rows).min().unwrap_or(0);
        let most_coverage = (rows as f64 - 1.0) / (rows as f64 + 1.0);
        if coverage <= most_coverage {
            return Ok(intervals);
        }
        refusal(format!(
            "{} with like predictions can vouch for a coverage of at most {}",
            counted(rows, "held-out row"),
            number_text((most_coverage * 1e4).floor() / 1e4)
        ))
    }
}
