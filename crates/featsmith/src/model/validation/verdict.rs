//! A validation in plain words.

use serde::Serialize;

use super::{Figure, Outcome, PREDICTION, Stability, Validation};
use crate::model::Model;
use crate::model::describe::{counted, score_text, short};

/// A score has fallen, or one model leads another, beyond so many standard errors.
const FALL_NOISES: f64 = 3.0;
const LEAD_NOISES: f64 = 2.0;
/// A lesser fall does not matter.
const LEAST_FALL: f64 = 0.01;
/// A sentence names so many columns.
const MOST_NAMED: usize = 5;

/// What a reader must know first.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Verdict {
    /// One short sentence.
    pub headline: String,
    /// A sentence for each check that failed.
    pub faults: Vec<String>,
    /// One for each other finding.
    pub findings: Vec<String>,
    /// What could not be checked, and why.
    pub notes: Vec<String>,
}

impl Verdict {
    pub(super) fn new(model: &Model, validation: &Validation) -> Self {
        let mut verdict = Self::default();
        verdict.add_score(model, validation);
        verdict.add_outcomes(model, validation);
        let are_predictions_off = !verdict.faults.is_empty();
        verdict.add_stability(model, validation);
        let has_moved = validation.stability.iter().any(|input| input.is_flagged && input.is_read);
        verdict.add_comparison(model, validation);
        let headline = match (validation.total.is_some(), are_predictions_off, has_moved) {
            (_, true, true) => "These rows differ from those of training, and the model does not hold on them",
            (_, true, false) => "The model does not fully hold on these rows",
            (true, false, true) => "These rows differ from those of training, but the model holds on them",
            (false, _, true) => "These rows differ from those of training",
            (true, false, false) => "The model holds on these rows",
            (false, _, false) if validation.stability.is_empty() => "Nothing could be checked",
            (false, _, false) => "These rows are like those of training",
        };
        let is_only_behind = !are_predictions_off && !has_moved && !verdict.faults.is_empty();
        let headline = if is_only_behind { "The model in use does better on these rows" } else { headline };
        Self { headline: headline.to_owned(), ..verdict }
    }

    /// The headline and each finding, as one paragraph.
    pub fn text(&self) -> String {
        let sentences = self.faults.iter().chain(&self.findings).map(String::as_str);
        format!("{}. {}", self.headline, Vec::from_iter(sentences).join(" ")).trim_end().to_owned()
    }

    fn add(&mut self, is_fault: bool, sentence: String) {
        if is_fault { &mut self.faults } else { &mut self.findings }.push(sentence);
    }

    fn add_score(&mut self, model: &Model, validation: &Validation) {
        let (Some(Figure { metric, score, noise }), Some(total)) = (validation.scores.first(), &validation.total)
        else {
            let name = &model.target.name;
            return self.notes.push(format!("These rows have no `{name}`, so the predictions could not be scored."));
        };
        if total.rows < validation.rows {
            self.notes.push(format!(
                "{} without a target count only for stability.",
                counted(validation.rows - total.rows, "row")
            ));
        }
        let title = model.metric_title(metric);
        if score.is_nan() {
            return self.notes.push(format!("These rows all have one outcome, so they have no {title}."));
        }
        let now = format!("Its {title} is {}", score_text(metric, *score));
        let Some(before) = model.held_out_score(metric) else { return self.add(false, now + ".") };
        let noise =
            noise.unwrap_or(f64::INFINITY) * (1.0 + total.rows as f64 / model.evidence.rows.max(1) as f64).sqrt();
        let has_fallen = before - score > (FALL_NOISES * noise).max(LEAST_FALL);
        let against = if has_fallen { "clearly worse than the" } else { "against" };
        self.add(has_fallen, format!("{now}, {against} {} on held-out training rows.", score_text(metric, before)));
    }

    fn add_outcomes(&mut self, model: &Model, validation: &Validation) {
        let Some(total) = &validation.total else { return };
        if let Some(statistic) = model.objective().ok().and_then(|objective| objective.statistic()) {
            return self
                .notes
                .push(format!("The model predicts the {statistic}, so its totals need not match the actual ones."));
        }
        let judgement = if total.flagged {
            "more than chance explains"
        } else {
            "a gap that chance explains, or too small to matter"
        };
        self.add(total.flagged, format!("In all, {}: {judgement}.", gap_text(total, model)));

        let mut worst: Vec<(f64, String)> = Vec::new();
        let deviations = |outcome: &Outcome| (outcome.actual - outcome.expected).abs() / outcome.noise;
        for of_column in &validation.by_column {
            let flagged = of_column.bands.iter().filter(|outcome| outcome.flagged);
            if let Some(outcome) = flagged.max_by(|a, b| deviations(a).total_cmp(&deviations(b))) {
                let place = match of_column.column.as_str() {
                    PREDICTION => format!("In tenth {} of the predictions", outcome.band),
                    name => format!("Where `{name}` is {}", outcome.band),
                };
                worst.push((deviations(outcome), format!("{place}, {}.", gap_text(outcome, model))));
            }
        }
        worst.sort_by(|a, b| b.0.total_cmp(&a.0));
        let more = worst.len().saturating_sub(MOST_NAMED);
        if worst.is_empty() {
            self.add(false, "No band of any column strays clearly further than that.".to_owned());
        }
        self.faults.extend(worst.into_iter().take(MOST_NAMED).map(|(_, sentence)| sentence));
        self.faults.extend((more > 0).then(|| format!("Bands of {} stray too.", counted(more, "more column"))));
    }

    fn add_stability(&mut self, model: &Model, validation: &Validation) {
        if model.reference.is_none() {
            let why = "since it is of an older format or its fit was stopped";
            let note = format!(
                "The model lacks the distributions of its training rows, {why}. So stability was not checked; fit or refit it to get them."
            );
            return self.notes.push(note);
        }
        let mut moved: Vec<&Stability> = validation.stability.iter().filter(|input| input.is_flagged).collect();
        moved.sort_by(|a, b| b.is_read.cmp(&a.is_read).then(b.index.total_cmp(&a.index)));
        if moved.is_empty() {
            self.add(false, "No input has clearly moved since training.".to_owned());
        }
        for input in moved.iter().take(MOST_NAMED) {
            let Some((band, old, new)) = input.greatest_move() else { continue };
            let name =
                if input.column == PREDICTION { "The prediction".to_owned() } else { format!("`{}`", input.column) };
            let unread = if input.is_read { "" } else { ", which the model does not read," };
            let shares = format!("{:.0}% of the rows are {band}, where {:.0}% were", 100.0 * new, 100.0 * old);
            self.add(input.is_read, format!("{name}{unread} has moved: {shares}."));
        }
        if let Some(rest) = moved.get(MOST_NAMED..).filter(|rest| !rest.is_empty()) {
            self.add(rest[0].is_read, format!("{} moved too.", counted(rest.len(), "more input")));
        }
    }

    fn add_comparison(&mut self, model: &Model, validation: &Validation) {
        let Some(comparison) = &validation.comparison else { return };
        let (Some(own), Some(other)) = (validation.scores.first(), comparison.scores.first()) else { return };
        let lead = own.score - other.score;
        if lead.is_nan() {
            return;
        }
        let is_clear = lead.abs() > LEAD_NOISES * comparison.noise;
        let standing = match (is_clear, lead > 0.0) {
            (false, _) => "cannot be told from",
            (true, true) => "is clearly better than",
            (true, false) => "is clearly worse than",
        };
        let score = format!("{} is {}", model.metric_title(&other.metric), score_text(&other.metric, other.score));
        self.add(is_clear && lead < 0.0, format!("It {standing} the model in use, whose {score}."));
    }
}

/// Such as "412 were `Bad` where 380 were expected".
fn gap_text(outcome: &Outcome, model: &Model) -> String {
    let (actual, expected) = (short(outcome.actual), short(outcome.expected));
    match &model.target.classes[..] {
        [] => format!("`{}` came to {actual} where {expected} was expected", model.target.name),
        classes @ [_, _] => {
            format!("{actual} rows were `{}` where {expected} were expected", classes[model.positive()])
        }
        _ => format!("{actual} predictions were right where {expected} were expected"),
    }
}

impl Model {
    /// Its score by a metric on held-out training rows, if that was measured.
    pub fn held_out_score(&self, metric: &str) -> Option<f64> {
        let of = |metric: &str| self.evidence.scores.iter().find(|score| score.metric == metric)?.validation;
        if metric == "gini" { of("roc_auc").map(|area| 2.0 * area - 1.0) } else { of(metric) }
    }
}
