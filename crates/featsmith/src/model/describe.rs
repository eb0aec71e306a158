//! A model in words, for the command and for Python.

use serde_json::{Value, json};

use super::{Decision, Feature, Metric, Model, Note, Rung, Scan, Score, Source, spline_text};
use crate::formula::{Formula, Lookup, Node, Op, column_text, quote_name, variable_text};
use crate::linear::Linear;
use crate::objective::Link;
use crate::options::LearnerKind;
use crate::table::{SECONDS_PER_DAY, TimePart, date_text, number_text, stats};

/// The cells of an importance bar that stands for the whole gain.
const BAR_CELLS: f64 = 10.0;
/// The metrics that are shown after the one that tells most.
pub const OTHER_SCORES: usize = 2;

impl Model {
    /// The features ranked by importance, and the score before and after: what a fit reports.
    pub fn overview(&self) -> String {
        paragraphs([self.heading(), self.ranking(), self.conditions().join("\n"), self.verdict()])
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
        paragraphs([self.heading()].into_iter().chain(features).chain(rest))
    }

    /// The linear learner as one formula in full precision, which equals the prediction wherever no feature is
    /// clamped. For two classes it gives the positive one's probability. For more there is a line for each class,
    /// `"label": sum`, and the probabilities are the softmax of the sums.
    pub fn equation(&self) -> Option<String> {
        let linear = &self.stated_linear()?;
        let sum = |output| self.sum(linear, output, &|input| self.input_formula(input));
        let predictor = || sum(0).text(&self.schema) + &self.offset_text(" ");
        let exposure = self.options.exposure.as_deref().map(|name| format!("{} * ", column_text(name, &self.schema)));
        Some(match linear.link {
            Link::Identity => exposure.map_or_else(predictor, |exposure| format!("{exposure}({})", predictor())),
            Link::Log => format!("{}exp({})", exposure.unwrap_or_default(), predictor()),
            Link::Logistic => format!("sigmoid({})", predictor()),
            Link::Softmax => {
                let line = |(output, label)| format!("{}: {}", json!(label), sum(output).text(&self.schema));
                self.target.classes.iter().enumerate().map(line).collect::<Vec<_>>().join("\n")
            }
        })
    }

    /// The link, the intercepts and the held-out scores by name, as JSON. `intercept` is a number, a list with one for
    /// each of several classes, or null.
    pub fn fit_record(&self) -> Value {
        let link = self.linear().map(|linear| linear.link).or_else(|| Some(self.objective().ok()?.link()));
        let scores = self.evidence.scores.iter().filter_map(|one| Some((one.metric.clone(), json!(one.validation?))));
        json!({
            "link": link,
            "intercept": self.stated_linear().map(|linear| one_or_all(&linear.intercepts)),
            "scores": Value::Object(scores.collect()),
        })
    }

    /// A metric's name in a sentence.
    pub fn metric_title(&self, name: &str) -> String {
        match Metric::NAMES.iter().find(|known| known.0 == name) {
            Some((_, Metric::D2)) => {
                format!("{} explained", self.objective().map_or("deviance", |own| own.error_name()))
            }
            Some((_, metric)) => metric.title().to_owned(),
            None => name.to_owned(),
        }
    }

    /// One JSON object for each feature. `coef` is a number, a list with one for each of several classes, or null.
    pub fn feature_records(&self) -> Value {
        let record = |(position, feature): (usize, &Feature)| {
            let coef = self.coefs(position).map(|coefs| one_or_all(&coefs));
            let tables = feature.formula.lookups().map(|lookup| self.table_record(lookup));
            let splines = feature.formula.splines().map(|spline| spline_text::record(spline, &self.schema));
            json!({
                "name": feature.name,
                "formula": feature.formula.text(&self.schema),
                "columns": feature.formula.columns(&self.schema),
                "complexity": feature.formula.complexity(),
                "kind": feature.formula.kind(),
                "importance": feature.importance,
                "coef": coef,
                "range": feature.range,
                "limits": feature.limits.filter(|_| self.options.clip),
                "tables": tables.chain(splines).collect::<Vec<_>>(),
                "islands": feature.islands,
            })
        };
        self.features().iter().enumerate().map(record).collect()
    }

    /// What to say of a model that has no features.
    pub fn featureless_note(&self) -> String {
        let reads_columns = self.linear().is_none_or(|linear| !linear.terms.is_empty());
        let model = if reads_columns { "the learner runs on the raw columns" } else { "the model is a constant" };
        match self.evidence.stopped {
            Some(_) => format!("the fit was stopped before any feature was shown to help, so {model}"),
            None => format!("no feature helped on held-out rows, so {model}"),
        }
    }

    /// Whether the model file holds rows of the training table, which whoever saves it should be told.
    pub fn holds_training_rows(&self) -> bool {
        self.learner.is_some() && matches!(self.options.learner(), LearnerKind::Knn | LearnerKind::Svr)
    }

    fn table_record(&self, lookup: &Lookup) -> Value {
        let cells = lookup.cells.iter().map(|cell| {
            let positions = lookup.axes.iter().zip(lookup.positions(cell.key));
            let levels: Vec<String> = positions.map(|(axis, position)| axis.label(position, &self.schema)).collect();
            json!({ "levels": levels, "value": cell.value, "rows": cell.rows })
        });
        let columns: Vec<String> = lookup
            .axes
            .iter()
            .map(|axis| match self.schema.variable(axis.variable).part {
                Some(_) => variable_text(axis.variable, &self.schema),
                None => self.schema.column_of(axis.variable).name.clone(),
            })
            .collect();
        json!({ "columns": columns, "cells": cells.collect::<Vec<_>>(), "prior": lookup.prior })
    }

    fn offset_text(&self, gap: &str) -> String {
        self.options
            .offset
            .as_deref()
            .map_or(String::new(), |name| format!("{gap}{} {}", self.offset_operator(), quote_name(name)))
    }

    pub(super) fn input_formula(&self, input: usize) -> Formula {
        let feature = |position: usize| self.features()[position].formula.clone();
        match (&self.representation.inputs[input].source, &self.representation.score) {
            (Source::Raw(formula), _) => formula.clone(),
            (Source::Feature(position), _) => feature(*position),
            (Source::Score(output), Some(score)) => self.sum(score, *output, &feature),
            (Source::Score(_), None) => Formula::constant(0.0),
        }
    }

    fn sum(&self, linear: &Linear, output: usize, input: &dyn Fn(usize) -> Formula) -> Formula {
        let intercept = linear.intercepts[output];
        let terms = linear.terms.iter().filter(|term| term.output == output && term.coef != 0.0);
        let scaled = |coef: f64, formula| if coef == 1.0 { formula } else { times(coef, formula) };
        let sum = terms.fold((intercept != 0.0).then(|| Formula::constant(intercept)), |sum, term| {
            let sign = if term.coef < 0.0 { Op::Sub } else { Op::Add };
            Some(match sum {
                Some(sum) => sum.with(sign, scaled(term.coef.abs(), input(term.input))),
                None => scaled(term.coef, input(term.input)),
            })
        });
        sum.unwrap_or(Formula::constant(0.0))
    }

    fn heading(&self) -> String {
        let task = match self.target.classes.len() {
            0 => match self.objective() {
                Ok(objective) if !objective.is_quadratic() => format!("regression, {}", objective.title()),
                _ => "regression".to_owned(),
            },
            classes => format!("classification, {classes} classes"),
        };
        let per = self.options.exposure.as_ref().map_or(String::new(), |name| format!(" per unit of `{name}`"));
        format!(
            "{} for `{}`{per} ({task}) from {} and {}\nSearch: {}. Learner: {}. Seed: {}.",
            counted(self.features().len(), "feature"),
            self.target.name,
            counted(self.evidence.rows, "row"),
            counted(self.schema.own_columns().iter().filter(|column| column.set_aside.is_none()).count(), "column"),
            self.options.method.name(),
            self.learner_name,
            self.options.seed,
        )
    }

    fn ranking(&self) -> String {
        let row = |feature: &Feature| {
            let bar = "█".repeat((feature.importance.clamp(0.0, 1.0) * BAR_CELLS).round() as usize);
            let share = format!("{:>5.1}% {bar}", 100.0 * feature.importance);
            vec![share, feature.name.clone(), self.text_with_units(&feature.formula)]
        };
        aligned(&["importance", "name", "formula"], self.features().iter().map(row).collect())
    }

    fn details(&self, position: usize) -> String {
        let feature = &self.features()[position];
        let span = |(low, high): (f64, f64)| format!("{} to {}", rounded(low), rounded(high));
        let mut facts = vec![format!("importance {:.1}%", 100.0 * feature.importance)];
        if let Some([coef]) = self.coefs(position).as_deref() {
            facts.push(format!("coefficient {}", rounded(*coef)));
        }
        facts.push(format!("range {}", span(feature.range)));
        let limits = feature.limits.filter(|_| self.options.clip);
        facts
            .extend(limits.map(|(low, high)| format!("clamped outside {} to {}", number_text(low), number_text(high))));
        facts.extend(feature.islands.map(|found| format!("found in {found} of {} folds", self.evidence.islands)));
        let mut lines = vec![facts.join(", ")];
        if let Some(coefs) = self.coefs(position).filter(|coefs| coefs.len() > 1) {
            let classes = self.target.classes.iter().zip(coefs).filter(|pair| pair.1 != 0.0);
            let classes: Vec<String> = classes.map(|(label, coef)| format!("{label}: {}", rounded(coef))).collect();
            lines.push(format!("coefficients by class: {}", classes.join(", ")));
        }
        lines.extend(self.stand_ins_text(position));
        lines.extend(feature.formula.lookups().map(|lookup| crate::lookup::describe(lookup, &self.schema)));
        lines.extend(feature.formula.splines().map(|spline| spline_text::describe(spline, &self.schema)));
        let body: Vec<String> = lines.iter().flat_map(|text| text.lines()).map(|line| format!("    {line}")).collect();
        format!("{} = {}\n{}", feature.name, self.text_with_units(&feature.formula), body.join("\n"))
    }

    /// What a feature makes of cells that hold no number, where no curve, surface or table says so.
    fn stand_ins_text(&self, position: usize) -> Vec<String> {
        let feature = &self.features()[position];
        let readings = self.stand_ins(&feature.formula, Some(feature)).into_iter();
        let mut lines: Vec<String> = readings.map(|stand_in| stand_in.reading).collect();
        let is_partial = |node: &Node| matches!(node, Node::Op(op) if op.protected() != *op);
        if !feature.formula.is_condition() && feature.formula.nodes().iter().any(is_partial) {
            lines.push(format!("where undefined, it is {}", number_text(feature.median)));
        }
        lines
    }

    /// The equation in the features' names, one term a line.
    fn learner_text(&self) -> String {
        let Some(linear) = self.stated_linear() else { return String::new() };
        let sum = |output: usize| {
            let terms = linear.terms.iter().filter(|term| term.output == output && term.coef != 0.0).map(|term| {
                let name = match &self.representation.inputs[term.input].source {
                    Source::Feature(position) => self.features()[*position].name.clone(),
                    _ => match self.input_formula(term.input) {
                        bare if matches!(bare.nodes(), [Node::Var(_)]) => bare.text(&self.schema),
                        other => format!("({})", other.text(&self.schema)),
                    },
                };
                let factor = if term.coef.abs() == 1.0 { String::new() } else { number_text(term.coef.abs()) + " * " };
                format!("\n    {} {factor}{name}", if term.coef < 0.0 { '-' } else { '+' })
            });
            format!(
                "{}{}{}",
                number_text(linear.intercepts[output]),
                terms.collect::<String>(),
                self.offset_text("\n    ")
            )
        };
        let (mut target, classes) = (self.target.name.clone(), &self.target.classes);
        target.extend(self.options.exposure.as_ref().map(|exposure| format!(" / {exposure}")));
        if let Some(statistic) = self.objective().ok().and_then(|objective| objective.statistic()) {
            target = format!("{statistic} of {target}");
        }
        let clamp = |(low, high)| format!("\n    clamped outside {} to {}", number_text(low), number_text(high));
        let sum = |output: usize| sum(output) + &self.stated_clamp().map(clamp).unwrap_or_default();
        match linear.link {
            Link::Identity => format!("{target} = {}", sum(0)),
            Link::Log => format!("log of the expected {target} = {}", sum(0)),
            Link::Logistic => format!("log odds that {target} is {} = {}", json!(classes[self.positive()]), sum(0)),
            Link::Softmax => {
                let sums =
                    classes.iter().enumerate().map(|(i, label)| format!("\nsum for {} = {}", json!(label), sum(i)));
                format!("The probabilities are the softmax of these sums.{}", sums.collect::<String>())
            }
        }
    }

    fn verdict(&self) -> String {
        let (evidence, has_features) = (&self.evidence, !self.features().is_empty());
        let mut scores = evidence.scores.clone();
        let lead = scores.remove(0);
        let text = |score: f64| score_text(&lead.metric, score);
        let score = |mean: Option<f64>, folds: &[f64]| match (mean, stats::range(folds)) {
            (None, _) => "not measured".to_owned(),
            (Some(mean), (low, high)) if folds.len() > 1 => {
                let (low, high) = if Metric::is_error(&lead.metric) { (high, low) } else { (low, high) };
                format!("{}  (folds {} to {})", text(mean), text(low), text(high))
            }
            (Some(mean), _) => text(mean),
        };
        let mut lines = vec![format!("Held-out {}", self.metric_title(&lead.metric))];
        lines.push(format!("  raw columns    {}", score(lead.baseline, &lead.baseline_folds)));
        if has_features || lead.validation != lead.baseline {
            let label = if has_features { "with features" } else { "a constant   " };
            lines.push(format!("  {label}  {}", score(lead.validation, &lead.folds)));
        }
        for naive in &evidence.naive {
            lines.push(format!("  {:13}  {}  {}", naive.title, text(naive.score), naive.formula));
        }
        let change = |other: &Score| {
            let ends = [other.baseline.filter(|_| has_features), Some(other.validation?)];
            let ends: Vec<String> = ends.into_iter().flatten().map(|end| score_text(&other.metric, end)).collect();
            Some(format!("{} {}", self.metric_title(&other.metric), ends.join(" to ")))
        };
        let others: Vec<String> = scores.iter().take(OTHER_SCORES).filter_map(change).collect();
        lines.extend((!others.is_empty()).then(|| format!("  Also: {}.", others.join("; "))));
        lines.extend((!evidence.method.is_empty()).then(|| format!("  {}", evidence.method)));
        if let Ok(Decision { positive, threshold: Some(threshold) }) = self.decision() {
            let label = json!(self.target.classes[positive]);
            lines.push(format!("  {label} is predicted from a probability of {}.", number_text(threshold)));
        }
        lines.join("\n")
    }

    fn ladder_text(&self) -> String {
        let metric = self.evidence.lead().metric;
        let row = |(step, rung): (usize, &Rung)| {
            let before = step.checked_sub(1).map_or(&[][..], |step| &self.ladder[step].features);
            let added = rung.features.iter().filter(|feature| !before.contains(feature));
            let added: Vec<&str> = added.map(|&feature| self.features()[feature].name.as_str()).collect();
            let mark = if rung.features.len() == self.features().len() { "  <- this model" } else { "" };
            vec![
                rung.features.len().to_string(),
                rung.telling_score().map_or("-".to_owned(), |score| score_text(&metric, score)),
                added.join(", ") + mark,
            ]
        };
        match self.ladder.len() {
            0 | 1 => String::new(),
            _ => {
                let rows = self.ladder.iter().enumerate().map(row).collect();
                format!("Smaller models\n{}", aligned(&["size", &self.metric_title(&metric), "adds"], rows))
            }
        }
    }

    fn scans_text(&self) -> String {
        let row = |scan: &Scan| {
            let count =
                |subsets: f64| if subsets < 1e15 { grouped(subsets as usize) } else { format!("{subsets:.2e}") };
            let share = number_text(stats::round_digits(100.0 * scan.scanned / scan.total.max(1.0), 3));
            vec![scan.order.to_string(), format!("{} of {} ({share}%)", count(scan.scanned), count(scan.total))]
        };
        match aligned(&["order", "subsets scanned"], self.evidence.scans.iter().map(row).collect()) {
            table if table.is_empty() => table,
            table => format!("Scans for interactions\n{table}"),
        }
    }

    fn notes_text(&self) -> String {
        let line = |note: &Note| format!("{}: {}", if note.warning { "warning" } else { "note" }, note.text);
        self.evidence.notes.iter().map(line).collect::<Vec<_>>().join("\n")
    }
}

/// `coef * formula`, with the factor at the front of a product so that it needs no brackets.
fn times(coef: f64, formula: Formula) -> Formula {
    let mut first = formula.size() - 1;
    while matches!(formula.nodes()[first], Node::Op(Op::Mul | Op::Div | Op::ProtectedDiv)) {
        first = formula.arguments(first)[0];
    }
    formula.replace(first, &Formula::constant(coef).with(Op::Mul, formula.subtree(first)))
}

fn one_or_all(values: &[f64]) -> Value {
    if let [only] = values { json!(only) } else { json!(values) }
}

/// A score to four decimals, or to four digits where it is in the target's units. An error reads as positive.
pub fn score_text(metric: &str, score: f64) -> String {
    let score = if Metric::is_error(metric) { 0.0 - score } else { score };
    if score == 0.0 || (0.01..10.0).contains(&score.abs()) { format!("{score:.4}") } else { rounded(score) }
}

/// A cell's value for a message: to four digits, or to a whole number where that is finer.
pub(crate) fn short(value: f64) -> String {
    if value.abs() >= 1000.0 { number_text(value.round()) } else { rounded(value) }
}

/// The same for a variable's value, which for the days of a time is the date.
pub(crate) fn value_text(value: f64, part: Option<TimePart>) -> String {
    match part {
        Some(TimePart::DaysSince(origin)) => date_text(origin + (value * SECONDS_PER_DAY).round()),
        _ => short(value),
    }
}

fn rounded(value: f64) -> String {
    number_text(stats::round_digits(value, 4))
}

/// `1 row` or `12,500 rows`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// `12,500`.
pub(crate) fn grouped(count: usize) -> String {
    if count < 1000 { count.to_string() } else { format!("{},{:03}", grouped(count / 1000), count % 1000) }
}

/// Indented columns under their headings, or nothing without rows. The last column may be of any width.
pub fn aligned(headings: &[&str], mut rows: Vec<Vec<String>>) -> String {
    if rows.is_empty() {
        return String::new();
    }
    rows.insert(0, headings.iter().map(|&heading| heading.to_owned()).collect());
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..headings.len()).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| format!("  {cell}{}", " ".repeat(width - cell.chars().count())));
        cells.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}
