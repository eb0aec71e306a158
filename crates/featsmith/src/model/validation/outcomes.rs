//! Actual against expected, in all and in each band of each column.

use serde::{Deserialize, Serialize};

use super::PREDICTION;
use super::ranking::tenths;
use super::tally::{OpenColumn, Tally, ranked_by};
use crate::model::{Decision, Model};
use crate::objective::Link;
use crate::table::stats;

/// A gap is flagged beyond so many times its noise, if it is also this share of what was expected. A band is one of many.
const TOTAL_LIMITS: (f64, f64) = (3.0, 0.02);
const BAND_LIMITS: (f64, f64) = (4.0, 0.05);

/// What some rows add up to. All but `weight` are of those that have a target.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Sums {
    pub weight: f64,
    rows: usize,
    exposure: f64,
    actual: f64,
    pub expected: f64,
    /// Of the sizes of what was expected.
    size: f64,
    /// The variance of the gap: by the probabilities, or else by the squared misses.
    variance: f64,
    /// What that is in proportion to, if the model holds.
    unit: f64,
}

impl Sums {
    pub fn add(&mut self, other: Self) {
        self.weight += other.weight;
        self.rows += other.rows;
        self.exposure += other.exposure;
        self.actual += other.actual;
        self.expected += other.expected;
        self.size += other.size;
        self.variance += other.variance;
        self.unit += other.unit;
    }

    /// Those of each row under these predictions. Of several classes, the outcome is that the likeliest one is right.
    pub fn of_rows<'a>(
        model: &'a Model,
        tally: &'a Tally,
        predictions: &'a [Vec<f64>],
    ) -> impl Iterator<Item = Self> + 'a {
        let exposures = tally.adjustments.fitted_weights(None);
        let classes = match predictions.len() {
            1 => Vec::new(),
            2 => vec![model.positive() as u32; tally.rows()],
            _ => Decision { positive: 1, threshold: None }.labels(&tally.matrix(predictions)),
        };
        let multiplies = model.objective().is_ok_and(|objective| objective.link() == Link::Log);
        (0..tally.rows()).map(move |row| {
            let (weight, target) = (tally.weights[row], tally.targets[row]);
            if target.is_nan() {
                return Self { weight, ..Self::default() };
            }
            let exposure = stats::weight(exposures.as_deref(), row);
            let (actual, expected, variance, unit) = match classes.get(row) {
                Some(&class) => {
                    let chance = predictions[class as usize][row];
                    (f64::from(target == f64::from(class)), chance, chance * (1.0 - chance), chance * (1.0 - chance))
                }
                None => {
                    let expected = predictions[0][row];
                    (target, expected, (target - expected).powi(2), if multiplies { expected.abs() } else { exposure })
                }
            };
            let squared_weight = if model.options.count_weights { weight } else { weight * weight };
            Self {
                weight,
                rows: 1,
                exposure: weight * exposure,
                actual: weight * actual,
                expected: weight * expected,
                size: weight * expected.abs(),
                variance: squared_weight * variance,
                unit: squared_weight * unit,
            }
        })
    }

    /// Those of each of so many bands, given each row's band.
    pub fn by_band(rows: impl Iterator<Item = Self>, bands: &[usize], count: usize) -> Vec<Self> {
        let mut sums = vec![Self::default(); count];
        rows.zip(bands).for_each(|(of_row, &band)| sums[band].add(of_row));
        sums
    }

    /// Its share of the noise of all rows.
    fn share_of(self, all: Self) -> f64 {
        if all.unit > 0.0 { self.unit / all.unit } else { 0.0 }
    }

    /// As one band of `all` rows, not yet flagged. A band of few misses may only have been lucky, so it has at least its
    /// share of all rows' variance.
    pub fn outcome(self, band: String, all: Self) -> Outcome {
        let noise = self.variance.max(self.share_of(all) * all.variance).sqrt();
        let Self { rows, exposure, actual, expected, .. } = self;
        Outcome { band, rows, exposure, actual, expected, noise, flagged: false }
    }

    /// Whether a `gap` is beyond these limits. The model's own error, from so many training rows, adds to the noise.
    fn is_off(self, gap: f64, all: Self, (noises, share): (f64, f64), model: &Model) -> bool {
        let is_of_means = model.objective().is_ok_and(|objective| objective.statistic().is_none());
        let widening = (1.0 + all.rows as f64 / model.evidence.rows.max(1) as f64).sqrt();
        is_of_means
            && gap.abs() > noises * widening * self.outcome(String::new(), all).noise
            && gap.abs() > share * self.size
    }
}

/// Actual against expected in one band, as totals.
#[derive(Clone, Debug, Serialize)]
pub struct Outcome {
    /// The band in words.
    pub band: String,
    /// Its rows that have a target.
    pub rows: usize,
    /// Their exposure, or else their weight.
    pub exposure: f64,
    /// What happened.
    pub actual: f64,
    /// What the model predicted.
    pub expected: f64,
    /// The standard deviation that chance gives the gap between the two.
    pub noise: f64,
    /// Whether the gap is clear and matters. That of a band counts only beyond its share of the gap of all rows.
    pub flagged: bool,
}

/// Actual against expected along one column.
#[derive(Clone, Debug, Serialize)]
pub struct ByColumn {
    /// Its name.
    pub column: String,
    /// Those that have rows, in their natural order.
    pub bands: Vec<Outcome>,
}

/// The total, and the bands of the prediction and of each column. There is nothing without a target.
pub(super) fn by_column(model: &Model, tally: &Tally, open: &[OpenColumn]) -> (Option<Outcome>, Vec<ByColumn>) {
    let rows = || Sums::of_rows(model, tally, &tally.predictions);
    let mut all = Sums::default();
    rows().for_each(|of_row| all.add(of_row));
    if all.rows == 0 {
        return (None, Vec::new());
    }
    let gap = all.actual - all.expected;
    let column = |column: &str, labels: Vec<String>, sums: &[Sums]| {
        let outcome = |(band, sums): (String, &Sums)| {
            let own_gap = sums.actual - sums.expected - sums.share_of(all) * gap;
            Outcome { flagged: sums.is_off(own_gap, all, BAND_LIMITS, model), ..sums.outcome(band, all) }
        };
        let bands = labels.into_iter().zip(sums).filter(|(_, sums)| sums.rows > 0).map(outcome).collect();
        ByColumn { column: column.to_owned(), bands }
    };

    let (labels, bands) = tenths(&ranked_by(model, &tally.matrix(&tally.predictions), &tally.adjustments), tally);
    let mut columns = vec![column(PREDICTION, labels.clone(), &Sums::by_band(rows(), &bands, labels.len()))];
    for open in open {
        columns.push(column(&open.name, open.labels.clone(), &Sums::by_band(rows(), &open.bands, open.labels.len())));
    }
    for (&position, sums) in &tally.bands {
        let Some((id, input)) = model.reference.as_ref().and_then(|reference| reference.inputs.get(position)) else {
            continue;
        };
        let name = &model.schema.column_of(*id).name;
        if open.iter().all(|open| open.name != *name) {
            columns.push(column(name, input.cut.labels(model.schema.variable(*id).levels()), sums));
        }
    }
    let total = Outcome { flagged: all.is_off(gap, all, TOTAL_LIMITS, model), ..all.outcome("all".to_owned(), all) };
    (Some(total), columns)
}
