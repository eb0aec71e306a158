//! Scores, under scikit-learn's names and definitions. Higher is always better.

use super::observed::Observed;
use crate::error::choose;
use crate::objective::poisson_deviance;
use crate::options::Options;
use crate::table::{Matrix, Target, TargetInfo, Task, stats};
use crate::{Error, Result};

/// A class is rare when it has less than this part of an even share of the rows.
const RARE: f64 = 0.5;

/// How probabilities become a label.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Decision {
    /// Of two classes, the one that everything speaks of.
    pub positive: usize,
    /// Of two classes, the positive one is predicted where its probability is at least this. Without a threshold
    /// the likeliest class wins, and of equally likely ones the first.
    pub threshold: Option<f64>,
}

impl Decision {
    /// Reads `positive_class` and `threshold`, which need a target of two classes.
    pub fn new(options: &Options, target: &TargetInfo) -> Result<Self> {
        if target.classes.len() != 2 && (options.threshold.is_some() || options.positive_class.is_some()) {
            return Err(Error::Usage("a threshold or positive class needs a target with two classes".to_owned()));
        }
        let positive = options.positive_class.as_ref().map_or(Ok(1), |label| target.class(label))?;
        Ok(Self { positive, threshold: options.threshold })
    }

    /// What turns the log odds of the second class into those of the positive one.
    pub fn sign(self) -> f64 {
        if self.positive == 0 { -1.0 } else { 1.0 }
    }

    /// The class of each row.
    pub fn labels(self, probabilities: &Matrix) -> Vec<u32> {
        let label = |row: usize| match self.threshold {
            Some(threshold) if probabilities.at(row, self.positive) >= threshold => self.positive,
            Some(_) => 1 - self.positive,
            None => (1..probabilities.width()).fold(0, |best, class| {
                if probabilities.at(row, class) > probabilities.at(row, best) { class } else { best }
            }),
        };
        (0..probabilities.rows()).map(|row| label(row) as u32).collect()
    }
}

/// A native metric.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each but D² is the scikit-learn scorer that `NAMES` gives it")]
pub enum Metric {
    R2,
    SquaredError,
    RootSquaredError,
    AbsoluteError,
    PoissonDeviance,
    D2,
    Accuracy,
    BalancedAccuracy,
    LogLoss,
    F1Macro,
    F1,
    Precision,
    Recall,
    RocAuc,
    AveragePrecision,
    Brier,
}

impl Metric {
    /// Each metric under its name: first those for numbers, then D², then those for any classes, then for two classes.
    pub const NAMES: [(&'static str, Self); 16] = [
        ("r2", Self::R2),
        ("neg_mean_squared_error", Self::SquaredError),
        ("neg_root_mean_squared_error", Self::RootSquaredError),
        ("neg_mean_absolute_error", Self::AbsoluteError),
        ("neg_mean_poisson_deviance", Self::PoissonDeviance),
        ("d2", Self::D2),
        ("accuracy", Self::Accuracy),
        ("balanced_accuracy", Self::BalancedAccuracy),
        ("neg_log_loss", Self::LogLoss),
        ("f1_macro", Self::F1Macro),
        ("f1", Self::F1),
        ("precision", Self::Precision),
        ("recall", Self::Recall),
        ("roc_auc", Self::RocAuc),
        ("average_precision", Self::AveragePrecision),
        ("neg_brier_score", Self::Brier),
    ];

    /// The metric of that name, if it suits the target; R² or accuracy without a name.
    pub fn named(name: Option<&str>, target: &TargetInfo) -> Result<Self> {
        let (suitable, what) = match (target.task(), target.classes.len()) {
            (Task::Regression, _) => (&Self::NAMES[..Self::Accuracy as usize], "scoring for a regression"),
            (_, 2) => (&Self::NAMES[Self::D2 as usize..], "scoring for two classes"),
            _ => (&Self::NAMES[Self::D2 as usize..Self::F1 as usize], "scoring for several classes"),
        };
        let usual = if target.task() == Task::Regression { Self::R2 } else { Self::Accuracy };
        name.map_or(Ok(usual), |name| choose(what, name, suitable))
    }

    /// The metrics that suit these rows, the one that tells most first. R² says little of a count or a skewed amount
    /// and gives credit for the exposure, and accuracy hardly moves with what is learned of a rare class.
    pub fn telling(observed: &Observed) -> Vec<Self> {
        use Metric::*;
        let (target, weights) = (&observed.target, observed.weights.as_deref());
        let is_rare = |class| stats::mean(&target.column(class), weights) * (target.width() as f64) < RARE;
        match target.width() {
            1 if observed.objective().is_judged_by_squares() && observed.adjustments.is_empty() => {
                vec![R2, AbsoluteError, RootSquaredError, D2]
            }
            1 => vec![D2, AbsoluteError, RootSquaredError, R2],
            2 if (0..2).any(is_rare) => vec![RocAuc, LogLoss, Accuracy, D2],
            2 => vec![Accuracy, RocAuc, LogLoss, D2],
            classes if (0..classes).any(is_rare) => vec![LogLoss, Accuracy, BalancedAccuracy, D2],
            _ => vec![Accuracy, LogLoss, BalancedAccuracy, D2],
        }
    }

    /// The name in scikit-learn.
    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }

    /// The name in a sentence. That of an error speaks of the error itself, and not of its negative.
    pub fn title(self) -> &'static str {
        match self {
            Self::R2 => "R²",
            Self::SquaredError => "mean squared error",
            Self::RootSquaredError => "root mean squared error",
            Self::AbsoluteError => "mean absolute error",
            Self::PoissonDeviance => "Poisson deviance",
            Self::D2 => "deviance explained",
            Self::BalancedAccuracy => "balanced accuracy",
            Self::LogLoss => "log loss",
            Self::F1Macro => "macro F1",
            Self::F1 => "F1",
            Self::RocAuc => "ROC AUC",
            Self::AveragePrecision => "average precision",
            Self::Brier => "Brier score",
            Self::Accuracy | Self::Precision | Self::Recall => self.name(),
        }
    }

    /// Whether the name is that of a native metric that is an error, negated so that higher is better.
    pub fn is_error(name: &str) -> bool {
        name.starts_with("neg_") && Self::NAMES.iter().any(|known| known.0 == name)
    }

    /// Scores predictions of a target that this metric suits.
    pub fn score(self, observed: &Observed, predictions: &Matrix, decision: Decision) -> f64 {
        if self == Self::D2 {
            return observed.explained(predictions);
        }
        let (target, weights) = (&observed.target, observed.weights.as_deref());
        let mean = |f: &dyn Fn(usize) -> f64| stats::mean(&(0..target.rows()).map(f).collect::<Vec<_>>(), weights);
        let labels = match target {
            Target::Classes { labels, .. } => labels,
            Target::Numbers(actual) => {
                let error = |row: usize| actual[row] - predictions.at(row, 0);
                return match self {
                    Self::SquaredError => -mean(&|row| error(row).powi(2)),
                    Self::RootSquaredError => -mean(&|row| error(row).powi(2)).sqrt(),
                    Self::AbsoluteError => -mean(&|row| error(row).abs()),
                    Self::PoissonDeviance => -mean(&|row| poisson_deviance(actual[row], predictions.at(row, 0))),
                    _ => match stats::mean_and_spread(actual, weights).1 {
                        0.0 => f64::from((0..actual.len()).all(|row| error(row) == 0.0)),
                        spread => 1.0 - mean(&|row| (error(row) / spread).powi(2)),
                    },
                };
            }
        };
        let positive = decision.positive;
        // For each class: the weight predicted right, the weight that has it, and the weight predicted to have it.
        let mut counts = vec![[0.0; 3]; target.width()];
        for (row, (&actual, predicted)) in labels.iter().zip(decision.labels(predictions)).enumerate() {
            let weight = stats::weight(weights, row);
            counts[actual as usize][0] += if actual == predicted { weight } else { 0.0 };
            counts[actual as usize][1] += weight;
            counts[predicted as usize][2] += weight;
        }
        let f1 = |[right, actual, predicted]: [f64; 3]| ratio(2.0 * right, actual + predicted);
        let over_classes = |scores: Vec<f64>| stats::mean(&scores, None);
        match self {
            Self::LogLoss => mean(&|row| predictions.at(row, labels[row] as usize).max(f64::EPSILON).ln()),
            Self::Brier => -mean(&|row| (1.0 - predictions.at(row, labels[row] as usize)).powi(2)),
            Self::BalancedAccuracy => over_classes(counts.iter().filter(|c| c[1] > 0.0).map(|c| c[0] / c[1]).collect()),
            Self::F1Macro => over_classes(counts.iter().filter(|c| c[1] + c[2] > 0.0).map(|&c| f1(c)).collect()),
            Self::F1 => f1(counts[positive]),
            Self::Precision => ratio(counts[positive][0], counts[positive][2]),
            Self::Recall => ratio(counts[positive][0], counts[positive][1]),
            Self::RocAuc => ranking_areas(&target.column(positive), predictions.column(positive), weights).0,
            Self::AveragePrecision => ranking_areas(&target.column(positive), predictions.column(positive), weights).1,
            _ => ratio(counts.iter().map(|c| c[0]).sum(), counts.iter().map(|c| c[1]).sum()),
        }
    }
}

fn ratio(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

/// The areas under the ROC and precision-recall curves. With one class the first is one half.
fn ranking_areas(positive: &[f64], scores: &[f64], weights: Option<&[f64]>) -> (f64, f64) {
    let mut order: Vec<usize> = (0..scores.len()).collect();
    order.sort_unstable_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    let (mut hits, mut misses, mut roc, mut precision) = (0.0, 0.0, 0.0, 0.0);
    for tied in order.chunk_by(|&a, &b| scores[a] == scores[b]) {
        let new_hits: f64 = tied.iter().map(|&row| stats::weight(weights, row) * positive[row]).sum();
        let new_misses: f64 = tied.iter().map(|&row| stats::weight(weights, row) * (1.0 - positive[row])).sum();
        roc += new_misses * (hits + new_hits / 2.0);
        (hits, misses) = (hits + new_hits, misses + new_misses);
        precision += new_hits * ratio(hits, hits + misses);
    }
    (if hits * misses > 0.0 { roc / (hits * misses) } else { 0.5 }, ratio(precision, hits))
}
