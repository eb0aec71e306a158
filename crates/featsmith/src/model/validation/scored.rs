//! The scores of the new rows that have a target: in all, in segments, and with their noise.

use rand::seq::SliceRandom;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::ranking::{gini, ks};
use super::tally::{OpenColumn, Tally, ranked_by};
use crate::Result;
use crate::model::{Decision, Metric, Model, Observed};
use crate::random::stream;
use crate::table::{Matrix, Target, Task, all_rows, gather, stats};

/// The noise of a score is measured on so many random parts of at most so many rows.
const PARTS: usize = 20;
const NOISE_ROWS: usize = 100_000;
/// Fewer rows than this have no score of their own.
const FEWEST_ROWS: usize = 20;

/// One score.
#[derive(Clone, Debug, Serialize)]
pub struct Figure {
    /// The metric's name.
    pub metric: String,
    /// Higher is better. It is NaN where the rows cannot tell, as when they are of one class.
    pub score: f64,
    /// Its standard error, for the one metric by which the model is judged.
    pub noise: Option<f64>,
}

pub(super) fn by_name(figures: &[Figure]) -> Map<String, Value> {
    figures.iter().map(|figure| (figure.metric.clone(), json!(figure.score))).collect()
}

/// The rows in one band of a column.
#[derive(Clone, Debug, Serialize)]
pub struct Segment {
    /// The column's name.
    pub column: String,
    /// The band in words.
    pub band: String,
    /// Its rows that have a target.
    pub rows: usize,
    /// The name of the metric by which the model is judged.
    pub metric: &'static str,
    /// `None` where the rows are too few to tell.
    pub score: Option<f64>,
}

pub(super) struct Scored<'a> {
    model: &'a Model,
    /// The rows of the tally that have a target.
    rows: Vec<u32>,
    observed: Observed,
    predictions: Matrix,
    decision: Decision,
    /// That by which the model is judged. It does not depend on a threshold.
    metric: Metric,
}

impl<'a> Scored<'a> {
    /// `None` if no row has a target.
    pub fn new(model: &'a Model, tally: &Tally) -> Result<Option<Self>> {
        let mut rows = all_rows(tally.rows());
        rows.retain(|&row| !tally.targets[row as usize].is_nan());
        if rows.is_empty() {
            return Ok(None);
        }
        let values = gather(&tally.targets, &rows);
        let count = model.target.classes.len();
        let target = match model.target.task() {
            Task::Regression => Target::Numbers(values),
            Task::Classification => {
                Target::Classes { labels: values.into_iter().map(|label| label as u32).collect(), count }
            }
        };
        let weights = Some(gather(&tally.weights, &rows));
        let observed = Observed::new(&model.objective()?, target, weights, tally.adjustments.take(&rows));
        let metric = match count {
            0 => Metric::telling(&observed)[0],
            2 => Metric::RocAuc,
            _ => Metric::LogLoss,
        };
        let predictions = tally.matrix(&tally.predictions).take(&rows);
        Ok(Some(Self { model, rows, observed, predictions, decision: model.decision()?, metric }))
    }

    /// Those of the model.
    pub fn figures(&self) -> Vec<Figure> {
        self.figures_of(&self.predictions)
    }

    /// Those of another model's predictions of all the tally's rows, and the noise of the model's lead over it.
    pub fn against(&self, other: &Matrix) -> (Vec<Figure>, f64) {
        let other = other.take(&self.rows);
        let lead = |rows: &[u32]| self.score_on(&self.predictions, rows) - self.score_on(&other, rows);
        (self.figures_of(&other), self.noise(lead))
    }

    pub fn segments(&self, column: &OpenColumn) -> Vec<Segment> {
        let mut rows_of_bands = vec![Vec::new(); column.labels.len()];
        for (place, &row) in (0..).zip(&self.rows) {
            rows_of_bands[column.bands[row as usize]].push(place);
        }
        let segment = |(band, rows): (&String, Vec<u32>)| {
            let score = (rows.len() >= FEWEST_ROWS).then(|| self.score_on(&self.predictions, &rows));
            let score = score.filter(|score| score.is_finite());
            Segment {
                column: column.name.clone(),
                band: band.clone(),
                rows: rows.len(),
                metric: self.metric.name(),
                score,
            }
        };
        column.labels.iter().zip(rows_of_bands).filter(|(_, rows)| !rows.is_empty()).map(segment).collect()
    }

    /// The metric by which the model is judged comes first.
    fn figures_of(&self, predictions: &Matrix) -> Vec<Figure> {
        let noise = Some(self.noise(|rows| self.score_on(predictions, rows)));
        let score = self.metric.score(&self.observed, predictions, self.decision);
        let mut figures = vec![Figure { metric: self.metric.name().to_owned(), score, noise }];
        let others = self.model.scores(&self.observed, predictions).unwrap_or_default();
        let others = others
            .into_iter()
            .filter(|&(metric, _)| metric != self.metric)
            .map(|(metric, score)| (metric.name(), score));
        for (metric, score) in self.of_ranking(predictions).into_iter().chain(others) {
            figures.push(Figure { metric: metric.to_owned(), score, noise: None });
        }
        figures
    }

    /// The Gini index, which of several classes is the mean of each against the others, and for two the KS statistic.
    fn of_ranking(&self, predictions: &Matrix) -> Vec<(&'static str, f64)> {
        let Observed { target, weights, adjustments, .. } = &self.observed;
        let weights = adjustments.fitted_weights(weights.as_deref()).unwrap_or_default();
        let predicted = ranked_by(self.model, predictions, adjustments);
        match target.width() {
            1 => {
                let actual =
                    ranked_by(self.model, &Matrix::from_columns(target.rows(), [target.column(0)]), adjustments);
                vec![("gini", gini(&actual, &predicted, &weights))]
            }
            2 => {
                let actual = target.column(self.decision.positive);
                vec![("gini", gini(&actual, &predicted, &weights)), ("ks", ks(&actual, &predicted, &weights))]
            }
            classes => {
                let of_class = |class: usize| gini(&target.column(class), predictions.column(class), &weights);
                vec![("gini", stats::mean(&stats::sorted(&Vec::from_iter((0..classes).map(of_class))), None))]
            }
        }
    }

    fn score_on(&self, predictions: &Matrix, rows: &[u32]) -> f64 {
        let observed = self.observed.take(rows);
        let (least, greatest) = stats::range(&observed.target.column(0));
        let tells_nothing = least == greatest && self.metric != Metric::LogLoss;
        if tells_nothing { f64::NAN } else { self.metric.score(&observed, &predictions.take(rows), self.decision) }
    }

    /// The standard error of a figure of all rows, by the jackknife over random parts. It is infinite where they cannot tell.
    fn noise(&self, figure: impl Fn(&[u32]) -> f64) -> f64 {
        let mut rows = all_rows(self.rows.len());
        if rows.len() < FEWEST_ROWS {
            return f64::INFINITY;
        }
        rows.shuffle(&mut stream(0, &[]));
        let share = (NOISE_ROWS as f64 / rows.len() as f64).min(1.0);
        rows.truncate(NOISE_ROWS);
        let without = |part: usize| {
            let others = rows.iter().enumerate().filter(|(place, _)| place % PARTS != part);
            figure(&Vec::from_iter(others.map(|(_, &row)| row)))
        };
        let (_, spread) = stats::mean_and_spread(&Vec::from_iter((0..PARTS).map(without)), None);
        let noise = spread * ((PARTS - 1) as f64 * share).sqrt();
        if noise.is_nan() { f64::INFINITY } else { noise }
    }
}
