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
        (0..probabilities.rows()).map(|row| self.label(probabilities, row) as u32).collect()
    }

    fn label(self, probabilities: &Matrix, row: usize) -> usize {
        if let Some(threshold) = self.threshold {
            let is_positive = probabilities.at(row, self.positive) >= threshold;
            return if is_positive { self.positive } else { 1 - self.positive };
        }
        let mut likeliest = 0;
        for class in 1..probabilities.width() {
            if probabilities.at(row, class) > probabilities.at(row, likeliest) {
                likeliest = class;
            }
        }
        likeliest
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
            (Task::Classification, 2) => (&Self::NAMES[Self::D2 as usize..], "scoring for two classes"),
            (Task::Classification, _) => {
                (&Self::NAMES[Self::D2 as usize..Self::F1 as usize], "scoring for several classes")
            }
        };
        let usual = match target.task() {
            Task::Regression => Self::R2,
            Task::Classification => Self::Accuracy,
        };
        name.map_or(Ok(usual), |name| choose(what, name, suitable))
    }

    /// The metrics that suit these rows, the one that tells most first. R² says little of a count or a skewed amount
    /// and gives credit for the exposure, and accuracy hardly moves with what is learned of a rare class.
    pub fn telling(observed: &Observed) -> Vec<Self> {
        use Metric::*;
        let target = &observed.target;
        let weights = observed.weights.as_deref();
        let is_rare = |class| stats::mean(&target.column(class), weights) * (target.width() as f64) < RARE;
        match target.task() {
            Task::Regression if observed.objective().is_judged_by_squares() && observed.adjustments.is_empty() => {
                vec![R2, AbsoluteError, RootSquaredError, D2]
            }
            Task::Regression => vec![D2, AbsoluteError, RootSquaredError, R2],
            Task::Classification => match target.width() {
                2 if (0..2).any(is_rare) => vec![RocAuc, LogLoss, Accuracy, D2],
                2 => vec![Accuracy, RocAuc, LogLoss, D2],
                classes if (0..classes).any(is_rare) => vec![LogLoss, Accuracy, BalancedAccuracy, D2],
                _ => vec![Accuracy, LogLoss, BalancedAccuracy, D2],
            },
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
        name.starts_with("neg_") && Self::NAMES.iter().any(|&(known, _)| known == name)
    }

    /// Scores predictions of a target that this metric suits.
    pub fn score(self, observed: &Observed, predictions: &Matrix, decision: Decision) -> f64 {
        if self == Self::D2 {
            return observed.explained(predictions);
        }
        match &observed.target {
            Target::Numbers(actual) => self.of_numbers(actual, observed, predictions),
            Target::Classes { labels, .. } => self.of_classes(labels, observed, predictions, decision),
        }
    }

    fn of_numbers(self, actual: &[f64], observed: &Observed, predictions: &Matrix) -> f64 {
        let mean = |value: &dyn Fn(usize) -> f64| mean_over_rows(observed, value);
        let error = |row: usize| actual[row] - predictions.at(row, 0);
        match self {
            Self::SquaredError => -mean(&|row| error(row).powi(2)),
            Self::RootSquaredError => -mean(&|row| error(row).powi(2)).sqrt(),
            Self::AbsoluteError => -mean(&|row| error(row).abs()),
            Self::PoissonDeviance => -mean(&|row| poisson_deviance(actual[row], predictions.at(row, 0))),
            // R², by which a constant target is explained either wholly or not at all.
            _ => {
                let (_, spread) = stats::mean_and_spread(actual, observed.weights.as_deref());
                if spread == 0.0 {
                    f64::from((0..actual.len()).all(|row| error(row) == 0.0))
                } else {
                    1.0 - mean(&|row| (error(row) / spread).powi(2))
                }
            }
        }
    }

    fn of_classes(self, labels: &[u32], observed: &Observed, predictions: &Matrix, decision: Decision) -> f64 {
        let target = &observed.target;
        let weights = observed.weights.as_deref();
        let positive = decision.positive;
        let classes = ClassWeights::count(labels, &decision.labels(predictions), target.width(), weights);
        let of_actual_class = |row: usize| predictions.at(row, labels[row] as usize);
        let areas = || ranking_areas(&target.column(positive), predictions.column(positive), weights);
        match self {
            Self::LogLoss => mean_over_rows(observed, &|row| of_actual_class(row).max(f64::EPSILON).ln()),
            Self::Brier => -mean_over_rows(observed, &|row| (1.0 - of_actual_class(row)).powi(2)),
            Self::BalancedAccuracy => {
                let present = classes.iter().filter(|class| class.actual > 0.0);
                let recalls: Vec<f64> = present.map(ClassWeights::recall).collect();
                stats::mean(&recalls, None)
            }
            Self::F1Macro => {
                let present = classes.iter().filter(|class| class.actual + class.predicted > 0.0);
                let scores: Vec<f64> = present.map(ClassWeights::f1).collect();
                stats::mean(&scores, None)
            }
            Self::F1 => classes[positive].f1(),
            Self::Precision => classes[positive].precision(),
            Self::Recall => classes[positive].recall(),
            Self::RocAuc => areas().roc,
            Self::AveragePrecision => areas().precision_recall,
            // Accuracy.
            _ => {
                let right = classes.iter().map(|class| class.right).sum();
                let total = classes.iter().map(|class| class.actual).sum();
                ratio(right, total)
            }
        }
    }
}

/// The weighted mean of a value of each row.
fn mean_over_rows(observed: &Observed, value: &dyn Fn(usize) -> f64) -> f64 {
    let values: Vec<f64> = (0..observed.target.rows()).map(value).collect();
    stats::mean(&values, observed.weights.as_deref())
}

/// The weight of the rows that have one class, that are predicted to have it, and of which both are true.
#[derive(Clone, Copy, Default)]
struct ClassWeights {
    actual: f64,
    predicted: f64,
    right: f64,
}

impl ClassWeights {
    /// Those of each of so many `classes`.
    fn count(actual: &[u32], predicted: &[u32], classes: usize, weights: Option<&[f64]>) -> Vec<Self> {
        let mut counts = vec![Self::default(); classes];
        for (row, (&actual, &predicted)) in actual.iter().zip(predicted).enumerate() {
            let weight = stats::weight(weights, row);
            counts[actual as usize].right += if actual == predicted { weight } else { 0.0 };
            counts[actual as usize].actual += weight;
            counts[predicted as usize].predicted += weight;
        }
        counts
    }

    fn precision(&self) -> f64 {
        ratio(self.right, self.predicted)
    }

    fn recall(&self) -> f64 {
        ratio(self.right, self.actual)
    }

    fn f1(&self) -> f64 {
        ratio(2.0 * self.right, self.actual + self.predicted)
    }
}

fn ratio(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

/// The areas under two curves.
struct RankingAreas {
    /// One half where the rows are all of one class.
    roc: f64,
    precision_recall: f64,
}

/// How well the `scores` rank the rows where `positive` is 1 above those where it is 0.
fn ranking_areas(positive: &[f64], scores: &[f64], weights: Option<&[f64]>) -> RankingAreas {
    let mut order: Vec<usize> = (0..scores.len()).collect();
    order.sort_unstable_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    let mut hits = 0.0;
    let mut misses = 0.0;
    let mut roc = 0.0;
    let mut precision = 0.0;
    for tied in order.chunk_by(|&a, &b| scores[a] == scores[b]) {
        let new_hits: f64 = tied.iter().map(|&row| stats::weight(weights, row) * positive[row]).sum();
        let new_misses: f64 = tied.iter().map(|&row| stats::weight(weights, row) * (1.0 - positive[row])).sum();
        roc += new_misses * (hits + new_hits / 2.0);
        hits += new_hits;
        misses += new_misses;
        precision += new_hits * ratio(hits, hits + misses);
    }
    let pairs = hits * misses;
    RankingAreas { roc: if pairs > 0.0 { roc / pairs } else { 0.5 }, precision_recall: ratio(precision, hits) }
}
