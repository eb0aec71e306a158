//! A model's constraints and units, in words.

use super::Model;
use super::describe::value_text;
use crate::formula::Formula;
use crate::options::{AutoOptions, Interactions};

/// A limit on an input that lies further out only forestalls an overflow, and is not worth a word.
const NOTABLE: f64 = 1e49;

impl Model {
    /// What the model needs of the past, the constraints that it keeps and the operators that it protects, in sentences.
    pub fn conditions(&self) -> Vec<String> {
        self.needs().into_iter().chain(self.constraints()).chain(self.protection()).chain(self.points_text()).collect()
    }

    /// What it needs beside a row's own cells, in sentences: a history, and related tables.
    pub fn needs(&self) -> Vec<String> {
        self.history_text().into_iter().chain(self.related_lines()).collect()
    }

    /// Protected operators print as plain ones do, so a sentence says where they stand.
    pub fn protection(&self) -> Option<String> {
        let protected = self.features().iter().filter(|feature| feature.formula.is_protected());
        let names: Vec<&str> = protected.map(|feature| feature.name.as_str()).collect();
        let rule = "a root, power or logarithm ignores the sign, and a division by 0 or a logarithm of 0 gives 0";
        (!names.is_empty()).then(|| format!("In {}, {rule}.", names.join(", ")))
    }

    /// A sentence for each kind of constraint that the model keeps.
    fn constraints(&self) -> Vec<String> {
        let Some(settings) = self.options.auto() else { return Vec::new() };
        let mut sentences = Vec::new();
        sentences.extend(self.monotony_text(settings, 1, "falls"));
        sentences.extend(self.monotony_text(settings, -1, "rises"));
        let limits: Vec<String> =
            self.input_limits.iter().filter_map(|&(id, (low, high))| self.input_limit_text(id, low, high)).collect();
        if !limits.is_empty() {
            sentences.push(format!("To keep that on any row, it reads {}.", limits.join("; ")));
        }
        sentences
            .extend(settings.interaction_cst.as_ref().map(|interactions| interactions_text(interactions, settings)));
        sentences
    }

    /// The sentence for the columns whose monotonic constraint has this `sign`, if there are any.
    fn monotony_text(&self, settings: &AutoOptions, sign: i8, forbidden: &str) -> Option<String> {
        let constrained = settings.monotonic_cst.iter().filter(|&(_, &direction)| direction == sign);
        let names = constrained.map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ");
        if names.is_empty() {
            return None;
        }
        let subject = match self.decision().ok().and_then(|decision| self.target.classes.get(decision.positive)) {
            Some(class) => format!("The probability of {class:?}"),
            None => "The prediction".to_owned(),
        };
        Some(format!("{subject} never {forbidden} with: {names}."))
    }

    /// Such as `age as at least 18 and at most 90`, if either end is notable.
    fn input_limit_text(&self, id: u32, low: f64, high: f64) -> Option<String> {
        let mut ends = Vec::new();
        for (words, end) in [("at least", low), ("at most", high)] {
            if end.abs() < NOTABLE {
                ends.push(format!("{words} {}", value_text(end, self.schema.variable(id).part)));
            }
        }
        (!ends.is_empty()).then(|| format!("{} as {}", self.schema.column_of(id).name, ends.join(" and ")))
    }

    /// A feature's text, and the unit of each of its quantities that has one.
    pub(super) fn text_with_units(&self, formula: &Formula) -> String {
        let known_units = self.units();
        let text = formula.text(&self.schema);
        let quantities = if formula.slots().is_some() { formula.axes(&self.schema) } else { vec![formula.clone()] };
        let units: Vec<Option<String>> =
            quantities.iter().map(|quantity| known_units.of(quantity).map(|unit| unit.to_string())).collect();
        if units.iter().all(Option::is_none) {
            return text;
        }
        let units: Vec<&str> = units.iter().map(|unit| unit.as_deref().unwrap_or("-")).collect();
        format!("{text}  [{}]", units.join(", "))
    }
}

fn interactions_text(interactions: &Interactions, settings: &AutoOptions) -> String {
    let rule = match interactions {
        Interactions::NoInteractions => "reads one column".to_owned(),
        Interactions::Pairwise => "reads at most two columns".to_owned(),
        Interactions::Lists(lists) => {
            let lists: String = lists.iter().map(|list| format!("({}), ", list.join(", "))).collect();
            format!("keeps within one group of columns: {lists}or those in no group")
        }
    };
    let subject =
        if settings.fixed_features.is_empty() { "Each feature" } else { "Each feature that the search found" };
    let place = match settings.coordinates.as_deref() {
        Some([latitude, longitude]) => format!(" Here {latitude} and {longitude} count as one."),
        _ => String::new(),
    };
    format!("{subject} {rule}.{place}")
}
