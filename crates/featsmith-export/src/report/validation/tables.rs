//! The scores, stability, and actual against expected, as the cells of tables.

use featsmith::model::Model;
use featsmith::model::validation::{ByColumn, Comparison, Figure, Outcome, PREDICTION, Segment, Stability, Validation};
use featsmith::table::stats;

use crate::report::words::{Measure, brief, capital, count, like, percent};

/// The gap between actual and expected is drawn out to so many times its noise.
const REACH: f64 = 6.0;
/// The stability index that fills its bar.
const FULL_INDEX: f64 = 0.3;

/// What actual and expected are averages of.
pub fn outcome_name(model: &Model) -> String {
    let name = brief(&model.target.name);
    match (&model.target.classes[..], &model.options.exposure) {
        ([], Some(_)) if model.base().is_some() => format!("relative {name}"),
        ([], Some(exposure)) => format!("{name} per unit of {}", brief(exposure)),
        ([], None) => format!("average {name}"),
        (classes @ [_, _], _) => format!("share of “{}”", brief(&classes[model.positive()])),
        _ => "share predicted right".to_owned(),
    }
}

pub fn rate(total: f64, exposure: f64) -> f64 {
    if exposure > 0.0 { total / exposure } else { 0.0 }
}

pub struct ScoreTable {
    pub headings: Vec<&'static str>,
    /// Each metric's title and its cells.
    pub rows: Vec<(String, Vec<String>)>,
    /// What the first means.
    pub caption: String,
}

impl ScoreTable {
    pub fn new(model: &Model, validation: &Validation) -> Option<Self> {
        let first = validation.scores.first()?;
        let in_use = validation.comparison.as_ref().map(|comparison| &comparison.scores);
        let row = |(position, Figure { metric, score, .. }): (usize, &Figure)| {
            let measure = Measure::new(model, metric);
            let scores = [Some(*score), model.held_out_score(metric)]
                .into_iter()
                .chain(in_use.map(|other| Some(other[position].score)));
            let scores: Vec<Option<f64>> = scores.map(|score| score.filter(|score| score.is_finite())).collect();
            let text = like(&Vec::from_iter(scores.iter().flatten().copied()));
            let cells =
                scores.into_iter().map(|score| score.map_or("–".to_owned(), |score| text(measure.shown(score))));
            (capital(&measure.title), cells.collect())
        };
        let meaning = Measure::new(model, &first.metric).meaning;
        let noise = first.noise.filter(|noise| noise.is_finite());
        let noise = noise
            .map_or(String::new(), |noise| format!(" Chance alone moves it by about {}.", like(&[first.score])(noise)));
        Some(Self {
            headings: ["These rows", "Held out in training"]
                .into_iter()
                .chain(in_use.map(|_| "Model in use"))
                .collect(),
            rows: validation.scores.iter().enumerate().map(row).collect(),
            caption: meaning + &noise,
        })
    }
}

pub struct StabilityRow {
    pub name: String,
    pub is_read: bool,
    pub index: String,
    /// The length of its bar, from 0 to 100.
    pub bar: f64,
    pub is_flagged: bool,
    /// The band that moved most, and how far.
    pub band: String,
    pub change: String,
}

impl StabilityRow {
    pub fn new(input: &Stability) -> Self {
        let (band, old, new) = input.greatest_move().cloned().unwrap_or_default();
        Self {
            name: if input.column == PREDICTION { "The prediction".to_owned() } else { input.column.clone() },
            is_read: input.is_read,
            index: format!("{:.3}", input.index),
            bar: (100.0 * input.index / FULL_INDEX).clamp(1.0, 100.0).round(),
            is_flagged: input.is_flagged,
            band: brief(&band),
            change: format!("{} → {}", percent(old), percent(new)),
        }
    }
}

/// Actual against expected along one column.
pub struct OutcomeTable {
    pub name: String,
    /// The title of the metric by which its bands are scored, if they are.
    pub metric: Option<String>,
    pub rows: Vec<OutcomeRow>,
}

pub struct OutcomeRow {
    pub band: String,
    pub rows: String,
    pub actual: String,
    pub expected: String,
    /// Where the gap lies, from 0 to 100. No gap is at 50.
    pub place: f64,
    pub is_flagged: bool,
    pub score: String,
}

impl OutcomeTable {
    pub fn new(model: &Model, of_column: &ByColumn, segments: &[Segment]) -> Self {
        let segments: Vec<&Segment> = segments.iter().filter(|segment| segment.column == of_column.column).collect();
        let measure = segments.first().map(|segment| Measure::new(model, segment.metric));
        let rates: Vec<f64> = of_column.bands.iter().map(|band| rate(band.expected, band.exposure)).collect();
        let number = like(&[stats::median(&rates, None)]);
        let text = |rate: f64| {
            if model.target.task().is_classification() { format!("{:.1}%", 100.0 * rate) } else { number(rate) }
        };
        let row = |outcome: &Outcome| {
            let deviations = rate(outcome.actual - outcome.expected, outcome.noise).clamp(-REACH, REACH);
            let score = segments.iter().find(|segment| segment.band == outcome.band).and_then(|segment| segment.score);
            let score = score.zip(measure.as_ref()).map(|(score, measure)| like(&[score])(measure.shown(score)));
            OutcomeRow {
                band: brief(&outcome.band),
                rows: count(outcome.rows as f64),
                actual: text(rate(outcome.actual, outcome.exposure)),
                expected: text(rate(outcome.expected, outcome.exposure)),
                place: (50.0 + 45.0 * deviations / REACH).round(),
                is_flagged: outcome.flagged,
                score: score.unwrap_or("–".to_owned()),
            }
        };
        let rows = of_column.bands.iter().map(row).collect();
        Self { name: of_column.column.clone(), metric: measure.map(|measure| capital(&measure.title)), rows }
    }
}

/// Each band of changes, its share of the rows, and the length of its bar.
pub fn moves(comparison: &Comparison) -> Vec<(String, String, f64)> {
    let most = comparison.moves.iter().fold(f64::MIN_POSITIVE, |most, (_, share)| most.max(*share));
    let row = |(band, share): &(String, f64)| (band.replace('-', "−"), percent(*share), (100.0 * share / most).round());
    comparison.moves.iter().map(row).collect()
}
