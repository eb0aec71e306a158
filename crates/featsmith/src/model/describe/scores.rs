//! The held-out scores in words: those of the model, and those of the smaller ones.

use serde_json::json;

use super::text::{aligned, rounded};
use crate::model::{Decision, Metric, Model, Score};
use crate::table::{number_text, stats};

/// The metrics that are shown after the one that tells most.
pub const OTHER_SCORES: usize = 2;

impl Model {
    /// A metric's name in a sentence.
    pub fn metric_title(&self, name: &str) -> String {
        match Metric::NAMES.iter().find(|&&(known, _)| known == name) {
            Some((_, Metric::D2)) => {
                let error = self.objective().map_or("deviance", |objective| objective.error_name());
                format!("{error} explained")
            }
            Some((_, metric)) => metric.title().to_owned(),
            None if name == "gini" => "Gini".to_owned(),
            None if name == "ks" => "KS".to_owned(),
            None => name.to_owned(),
        }
    }

    /// The weighted percentage errors of the model and of the naive forecasts, where they were measured.
    pub(super) fn forecast_errors(&self) -> String {
        let Some(error) = self.evidence.percentage_error else { return String::new() };
        let mut rows = vec![("this model", error, "")];
        for naive in &self.evidence.naive {
            rows.extend(naive.percentage_error.map(|error| (naive.title.as_str(), error, naive.formula.as_str())));
        }
        let width = rows.iter().map(|(title, ..)| title.len()).max().unwrap_or(0);
        let mut lines = vec!["Held-out weighted percentage error".to_owned()];
        for (title, error, formula) in rows {
            lines.push(format!("  {title:width$}  {:>6}  {formula}", percentage_text(error)).trim_end().to_owned());
        }
        lines.join("\n")
    }

    /// The scores before and after, and how they were measured.
    pub(super) fn verdict(&self) -> String {
        let evidence = &self.evidence;
        let has_features = !self.features().is_empty();
        let lead = &evidence.scores[0];
        let metric = &lead.metric;

        let mut lines = vec![format!("Held-out {}", self.metric_title(metric))];
        lines.push(format!("  raw columns    {}", mean_and_folds_text(metric, lead.baseline, &lead.baseline_folds)));
        if let Some(readable) = lead.readable.filter(|_| has_features) {
            lines.push(format!("  readable only  {}", score_text(metric, readable)));
        }
        if has_features || lead.validation != lead.baseline {
            let label = match self.blend {
                _ if has_features => "with features",
                Some(_) => "shrunk",
                None => "a constant",
            };
            lines.push(format!("  {label:13}  {}", mean_and_folds_text(metric, lead.validation, &lead.folds)));
        }
        // Without percentage errors, the naive forecasts stand here.
        for naive in evidence.naive.iter().filter(|_| evidence.percentage_error.is_none()) {
            let score = naive.score.map_or("-".to_owned(), |score| score_text(metric, score));
            lines.push(format!("  {:13}  {score}  {}", naive.title, naive.formula));
        }

        let others = evidence.scores[1..].iter().take(OTHER_SCORES);
        let changes: Vec<String> = others.filter_map(|score| self.change_text(score)).collect();
        if !changes.is_empty() {
            lines.push(format!("  Also: {}.", changes.join("; ")));
        }
        lines.extend(self.blend_sentences().iter().map(|sentence| format!("  {sentence}")));
        if !evidence.method.is_empty() {
            lines.push(format!("  {}", evidence.method));
        }
        if let Ok(Decision { positive, threshold: Some(threshold) }) = self.decision() {
            let label = json!(self.target.classes[positive]);
            lines.push(format!("  {label} is predicted from a probability of {}.", number_text(threshold)));
        }
        lines.join("\n")
    }

    /// What a prediction is made of, and what the learner adds to the readable model. There are none without a blend.
    pub fn blend_sentences(&self) -> Vec<String> {
        let Some(blend) = &self.blend else { return Vec::new() };
        let name = &self.learner_name;
        let other = match self.base() {
            _ if !self.features().is_empty() => "the readable model",
            Some(_) => "the base",
            None => "a constant",
        };
        let percent = (100.0 * blend.learner_share).round();
        let mut sentences =
            vec![format!("A prediction is {percent}% that of {name}, and {}% {other}'s.", 100.0 - percent)];
        let lead = self.evidence.lead();
        if let Some((readable, blended)) = lead.readable.zip(lead.validation).filter(|_| !self.features().is_empty()) {
            let title = self.metric_title(&lead.metric);
            let gain = number_text(stats::round_digits(blended - readable, 2));
            sentences.push(if blended > readable && percent > 0.0 {
                format!("The learner improves {title} by {gain}, which is the price of readability.")
            } else {
                "The learner adds nothing, so the readable model costs no accuracy.".to_owned()
            });
        }
        sentences
    }

    /// Such as `ROC AUC 0.8100 to 0.8700`, if the score was measured. A model without features has only the second.
    fn change_text(&self, score: &Score) -> Option<String> {
        let after = score_text(&score.metric, score.validation?);
        let title = self.metric_title(&score.metric);
        Some(match score.baseline {
            Some(before) if !self.features().is_empty() => {
                format!("{title} {} to {after}", score_text(&score.metric, before))
            }
            _ => format!("{title} {after}"),
        })
    }

    /// A line for each size of model, unless there is only one.
    pub(super) fn ladder_text(&self) -> String {
        if self.ladder.len() < 2 {
            return String::new();
        }
        let metric = self.evidence.lead().metric;
        let has_scores = self.ladder.iter().any(|rung| rung.telling_score().is_some());
        let title = self.metric_title(&metric);
        let headings: &[&str] = if has_scores { &["size", &title, "adds"] } else { &["size", "adds"] };
        let mut rows = Vec::new();
        let mut before: &[usize] = &[];
        for rung in &self.ladder {
            let size = rung.features.len();
            let mut row = vec![size.to_string()];
            if has_scores {
                row.push(rung.telling_score().map_or("-".to_owned(), |score| score_text(&metric, score)));
            }
            let added = rung.features.iter().filter(|feature| !before.contains(feature));
            let added: Vec<&str> = added.map(|&feature| self.features()[feature].name.as_str()).collect();
            let mark = if size == self.features().len() { "  <- this model" } else { "" };
            row.push(added.join(", ") + mark);
            rows.push(row);
            before = &rung.features;
        }
        format!("Smaller models\n{}", aligned(headings, rows))
    }
}

/// A mean score, with the range of its folds where there are several.
fn mean_and_folds_text(metric: &str, mean: Option<f64>, folds: &[f64]) -> String {
    let text = |score: f64| score_text(metric, score);
    let Some(mean) = mean else { return "not measured".to_owned() };
    if folds.len() < 2 {
        return text(mean);
    }
    let (worst, best) = stats::range(folds);
    // An error is shown without its minus sign, so its best fold is the least.
    let (low, high) = if Metric::is_error(metric) { (best, worst) } else { (worst, best) };
    format!("{}  (folds {} to {})", text(mean), text(low), text(high))
}

/// A share as a percentage of three digits, such as `5.70%`.
pub fn percentage_text(share: f64) -> String {
    let decimals = if share < 0.1 { 2 } else { usize::from(share < 1.0) };
    format!("{:.decimals$}%", 100.0 * share)
}

/// A score to four decimals, or to four digits where it is in the target's units. An error reads as positive.
pub fn score_text(metric: &str, score: f64) -> String {
    let score = if Metric::is_error(metric) { 0.0 - score } else { score };
    if score == 0.0 || (0.01..10.0).contains(&score.abs()) { format!("{score:.4}") } else { rounded(score) }
}
