//! What the reader needs first: whether the features helped, by how much, and how far to trust that.

use featsmith::model::describe::{OTHER_SCORES, counted};
use featsmith::model::{Metric, Model, Score, Stop};
use featsmith::table::stats;

use super::chart::Chart;
use super::scale::Scale;
use super::words::{Measure, capital, like, percent, sentence};

/// A gain of fewer standard errors of the folds' differences than this may be chance.
const CLEAR_GAIN: f64 = 2.0;

pub struct VerdictSection {
    /// `good`, `doubtful` or `plain`, which colours the box.
    pub tone: &'static str,
    pub headline: String,
    pub explanation: String,
    /// The name of what the scores measure.
    pub measure: String,
    pub scores: Vec<Figure>,
    /// The next most telling metrics, in a sentence.
    pub others: String,
    pub folds: Option<Chart>,
    pub warnings: Vec<String>,
    /// How the scores were measured, and what they mean.
    pub method: String,
    pub remarks: Vec<String>,
}

/// One large figure.
pub struct Figure {
    pub class: &'static str,
    pub label: String,
    pub value: String,
    pub spread: String,
}

impl VerdictSection {
    pub fn new(model: &Model) -> Self {
        let evidence = &model.evidence;
        let count = model.features().len();
        let lead = evidence.lead();
        let measure = Measure::new(model, &lead.metric);
        let before = lead.baseline;
        let after = if count > 0 { lead.validation } else { None };
        let digits = like(&before.into_iter().chain(after).map(|score| measure.shown(score)).collect::<Vec<_>>());
        let text = |score: f64| digits(measure.shown(score));
        let score = |class, label: &str, mean: Option<f64>, folds: &[f64]| {
            let (low, high) = stats::range(folds);
            let (low, high) = if measure.is_error { (high, low) } else { (low, high) };
            let spread = match folds.len() {
                0 | 1 => String::new(),
                folds => format!("{} to {} in {folds} folds", text(low), text(high)),
            };
            Some(Figure { class, label: label.to_owned(), value: text(mean?), spread })
        };
        let scores = [
            score("raw", "Raw columns", before, &lead.baseline_folds),
            score("raw", "Readable model", lead.readable.filter(|_| count > 0), &[]),
            score("c0", &format!("With {}", counted(count, "feature")), after, &lead.folds),
        ];
        // With percentage errors, the naive forecasts have a section of their own.
        let naive = evidence.naive.iter().filter(|_| evidence.percentage_error.is_none()).filter_map(|naive| {
            let value = text(naive.score?);
            Some(Figure { class: "raw", label: capital(&naive.title), value, spread: naive.formula.clone() })
        });
        let (tone, headline, mut explanation) = judge(model, &lead, &measure, &text);
        explanation.extend(model.blend_sentences());
        if model.learner.is_none() && count > 0 {
            let name = &model.learner_name;
            explanation.push(format!("The features were made for {name}; the saved model holds them without it."));
        }
        let notes = |warning| {
            let notes = evidence.notes.iter().filter(move |note| note.warning == warning);
            notes.map(|note| sentence(&note.text)).collect::<Vec<_>>()
        };
        let (warnings, mut remarks) = (notes(true), notes(false));
        remarks.retain(|remark| !remark.starts_with(&headline));
        Self {
            tone: if warnings.is_empty() { tone } else { "doubtful" },
            headline,
            explanation: explanation.join(" "),
            measure: capital(&measure.title),
            scores: scores.into_iter().flatten().chain(naive).collect(),
            folds: fold_chart(&lead, count > 0, &measure),
            others: others(model),
            warnings,
            method: before.or(after).map_or(String::new(), |_| format!("{} {}", evidence.method, measure.meaning)),
            remarks,
        }
    }
}

fn others(model: &Model) -> String {
    let change = |score: &Score| {
        let measure = Measure::new(model, &score.metric);
        let before = if model.features().is_empty() { None } else { score.baseline };
        let ends: Vec<f64> = before.into_iter().chain([score.validation?]).map(|end| measure.shown(end)).collect();
        let digits = like(&ends);
        let from = if before.is_some() { "from " } else { "" };
        Some(format!("{} {from}{}", measure.title, ends.into_iter().map(digits).collect::<Vec<_>>().join(" to ")))
    };
    let changes: Vec<String> = model.evidence.scores.iter().skip(1).take(OTHER_SCORES).filter_map(change).collect();
    if changes.is_empty() { String::new() } else { format!("Also: {}.", changes.join("; ")) }
}

/// The tone, the headline and the sentences under it.
fn judge(
    model: &Model,
    lead: &Score,
    measure: &Measure,
    text: &dyn Fn(f64) -> String,
) -> (&'static str, String, Vec<String>) {
    let evidence = &model.evidence;
    let count = model.features().len();
    let title = &measure.title;
    let features = counted(count, "feature");
    let verb = |plural: &str| format!("{features} {plural}{}", if count == 1 { "s" } else { "" });
    let cause = evidence.stopped.map(|stop| match stop {
        Stop::TimeLimit => "The time limit cut the fit short",
        Stop::Interrupted => "The fit was interrupted",
    });
    let mut more = Vec::new();
    let (tone, headline) = match (lead.baseline, lead.validation, cause) {
        (_, _, Some(cause)) if count == 0 => {
            more.push(
                "The learner runs on the raw columns. A longer fit may still find features that help.".to_owned(),
            );
            return ("doubtful", format!("{cause} before any feature was shown to help"), more);
        }
        _ if count == 0 => {
            more.push(format!("Nothing that was tried did clearly better: {}.", model.featureless_note()));
            ("plain", "No feature helped".to_owned())
        }
        (_, None, Some(cause)) => {
            more.push(format!(
                "It has {features}, but no evidence of a gain. Fit it again with more time, or score it on new rows."
            ));
            return ("doubtful", format!("{cause} before the model was scored"), more);
        }
        (_, None, None) => {
            more.push(
                "It was cut down or fitted anew, and the scores of the search do not hold for it. Score it on new rows."
                    .to_owned(),
            );
            ("doubtful", format!("This model of {features} has not been scored"))
        }
        (None, Some(after), _) => {
            more.push("The raw columns were not scored, so there is nothing to compare it with.".to_owned());
            ("doubtful", format!("{} {title} {}", verb("score"), text(after)))
        }
        (Some(before), Some(after), _) => {
            let change = format!("{title} from {} to {}", text(before), text(after));
            let (chance, folds) = consistency(lead);
            if !chance {
                more.extend(errors_removed(measure, before, after));
            }
            more.push(folds);
            if after <= before {
                ("doubtful", "The features do no better than the raw columns".to_owned())
            } else if chance {
                ("doubtful", format!("{} {change}, which may be chance", verb("move")))
            } else {
                ("good", format!("{} {change}", verb(if measure.is_error { "lower" } else { "raise" })))
            }
        }
    };
    more.extend(cause.map(|cause| format!("{cause}, so a longer one may do better.")));
    (tone, headline, more)
}

/// The gain in words that need no statistics, for the metrics that allow it.
fn errors_removed(measure: &Measure, before: f64, after: f64) -> Option<String> {
    let (perfect, what) = match measure.metric? {
        Metric::R2 => (1.0, "less squared error"),
        Metric::Accuracy => (1.0, "fewer mistakes"),
        _ if measure.is_error => (0.0, "less error"),
        _ => return None,
    };
    (before < after && after <= perfect).then(|| {
        let share = percent((after - before) / (perfect - before));
        format!("That is {share} {what} than the same learner makes on the raw columns.")
    })
}

/// Whether the folds leave the gain in doubt, and a sentence on them.
fn consistency(lead: &Score) -> (bool, String) {
    let pairs = lead.folds.iter().zip(&lead.baseline_folds);
    let gains: Vec<f64> = pairs.map(|(after, before)| after - before).collect();
    let (mean, spread) = stats::mean_and_spread(&gains, None);
    let folds = gains.len();
    let wins = gains.iter().filter(|&&gain| gain > 0.0).count();
    let sentence = match folds {
        0 => "This is a smaller model, cut down from a larger one, so its score has no record by fold.".to_owned(),
        1 => "Both were scored on one set of held-out rows, so the spread is unknown.".to_owned(),
        _ if wins == 0 => format!("They did better on none of the {folds} folds of held-out rows."),
        _ if wins == folds => format!("The features did better on all {folds} folds of held-out rows."),
        _ => format!("The features did better on {wins} of {folds} folds of held-out rows."),
    };
    (folds > 1 && mean * ((folds - 1) as f64).sqrt() < CLEAR_GAIN * spread, sentence)
}

fn fold_chart(lead: &Score, has_features: bool, measure: &Measure) -> Option<Chart> {
    let shown = |scores: &[f64]| scores.iter().map(|&score| measure.shown(score)).collect::<Vec<f64>>();
    let before = shown(&lead.baseline_folds);
    let after = shown(&lead.folds);
    if !has_features || after.len() < 2 || after.len() != before.len() {
        return None;
    }
    let folds: Vec<f64> = (1..=after.len()).map(|fold| fold as f64).collect();
    let x = if folds.len() <= 12 { Scale::at(&folds) } else { Scale::of_counts(folds.clone()) };
    let y = Scale::around(before.iter().chain(&after).copied());
    let mut chart = Chart::new(("fold", x), (&format!("{} on each fold", capital(&measure.title)), y), 150.0);
    let radius = (100.0 / folds.len() as f64).clamp(1.5, 4.8);
    for (&fold, (&before, &after)) in folds.iter().zip(before.iter().zip(&after)) {
        chart.line("link", [(fold, before), (fold, after)]);
        // Where the two scores are equal, the larger dot still shows behind the other.
        chart.dot("raw", (fold, before), 1.15 * radius);
        chart.dot("c0", (fold, after), 0.85 * radius);
    }
    chart.name("raw", "raw columns");
    chart.name("c0", "with features");
    Some(chart)
}
