//! A model in words, for the command and for Python.

mod features;
mod learner;
mod records;
mod scores;
mod spline_text;
mod text;
mod token_text;

pub use self::scores::{OTHER_SCORES, percentage_text, score_text};
pub use self::text::{aligned, counted};
pub(crate) use self::text::{grouped, short, value_text};
use super::{Model, Note, Scan};
use crate::options::LearnerKind;
use crate::table::{Task, number_text, stats};

impl Model {
    /// The features ranked by importance, and the score before and after: what a fit reports.
    pub fn overview(&self) -> String {
        paragraphs([
            self.heading(),
            self.ranking(),
            self.conditions().join("\n"),
            self.forecast_errors(),
            self.verdict(),
        ])
    }

    /// All that there is to say: also each feature's coefficient, range and tables, the ladder, scans and notes.
    pub fn summary(&self) -> String {
        let features = (0..self.features().len()).map(|position| self.details(position));
        let rest = [
            self.learner_text(),
            self.conditions().join("\n"),
            self.verdict(),
            self.ladder_text(),
            self.scans_text(),
            self.notes_text(),
        ];
        paragraphs([self.heading(), self.forecast_errors()].into_iter().chain(features).chain(rest))
    }

    /// What to say of a model that has no features.
    pub fn featureless_note(&self) -> String {
        let has_share = self.blend.as_ref().is_none_or(|blend| blend.learner_share > 0.0);
        let reads_columns = has_share && self.linear().is_none_or(|linear| !linear.terms.is_empty());
        let model = match self.base() {
            _ if reads_columns => "the learner runs on the raw columns".to_owned(),
            Some(base) => format!("the model only follows {}", base.name),
            None => "the model is a constant".to_owned(),
        };
        match self.evidence.stopped {
            Some(_) => format!("the fit was stopped before any feature was shown to help, so {model}"),
            None => format!("no feature helped on held-out rows, so {model}"),
        }
    }

    /// Whether the model file holds rows of the training table, which whoever saves it should be told.
    pub fn holds_training_rows(&self) -> bool {
        self.learner.is_some() && matches!(self.options.learner(), LearnerKind::Knn | LearnerKind::Svr)
    }

    fn heading(&self) -> String {
        let per = match (&self.options.exposure, self.base()) {
            (Some(name), _) => format!(" per unit of `{name}`"),
            (None, Some(base)) => format!(" less `{}`", base.name),
            (None, None) => String::new(),
        };
        let task = self.task_text();
        let columns = self.schema.given_columns().iter().filter(|column| column.set_aside.is_none()).count();
        format!(
            "{} for `{}`{per} ({task}) from {} and {}\nSearch: {}. Learner: {}. Seed: {}.",
            counted(self.features().len(), "feature"),
            self.target.name,
            counted(self.evidence.rows, "row"),
            counted(columns, "column"),
            self.options.method.name(),
            self.learner_name,
            self.options.seed,
        )
    }

    fn task_text(&self) -> String {
        match self.target.task() {
            Task::Regression => match self.objective() {
                Ok(objective) if !objective.is_quadratic() => format!("regression, {}", objective.title()),
                _ => "regression".to_owned(),
            },
            Task::Classification => format!("classification, {} classes", self.target.classes.len()),
        }
    }

    fn scans_text(&self) -> String {
        if self.evidence.scans.is_empty() {
            return String::new();
        }
        let rows = self.evidence.scans.iter().map(scan_row).collect();
        format!("Scans for interactions\n{}", aligned(&["order", "subsets scanned"], rows))
    }

    fn notes_text(&self) -> String {
        let line = |note: &Note| format!("{}: {}", if note.warning { "warning" } else { "note" }, note.text);
        self.evidence.notes.iter().map(line).collect::<Vec<_>>().join("\n")
    }
}

fn scan_row(scan: &Scan) -> Vec<String> {
    let count = |subsets: f64| if subsets < 1e15 { grouped(subsets as usize) } else { format!("{subsets:.2e}") };
    let share = number_text(stats::round_digits(100.0 * scan.scanned / scan.total.max(1.0), 3));
    vec![scan.order.to_string(), format!("{} of {} ({share}%)", count(scan.scanned), count(scan.total))]
}

fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}
