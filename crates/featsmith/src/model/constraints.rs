//! A model's constraints and units, in words.

use super::Model;
use super::describe::value_text;
use crate::formula::Formula;
use crate::options::Interactions;

/// A limit on an input that lies further out only forestalls an overflow, and is not worth a word.
const NOTABLE: f64 = 1e49;

impl Model {
    /// What the model needs of the past, the constraints that it keeps and the operators that it protects, in sentences.
    pub fn conditions(&self) -> Vec<String> {
        self.history_text().into_iter().chain(self.constraints()).chain(self.protection()).collect()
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
        let listed =
            |names: &mut dyn Iterator<Item = &String>| names.map(String::as_str).collect::<Vec<_>>().join(", ");
        let subject = match self.decision().ok().and_then(|own| self.target.classes.get(own.positive)) {
            Some(class) => format!("The probability of {class:?}"),
            None => "The prediction".to_owned(),
        };
        let monotonic = |(sign, verb): (i8, &str)| {
            let names = listed(&mut settings.monotonic_cst.iter().filter(|own| *own.1 == sign).map(|own| own.0));
            (!names.is_empty()).then(|| format!("{subject} never {verb} with: {names}."))
        };
        let limit = |&(id, (low, high)): &(u32, (f64, f64))| {
            let end = |word: &str, end: f64| {
                (end.abs() < NOTABLE).then(|| format!("at {word} {}", value_text(end, self.schema.variable(id).part)))
            };
            let ends: Vec<String> = end("least", low).into_iter().chain(end("most", high)).collect();
            (!ends.is_empty()).then(|| format!("{} as {}", self.schema.column_of(id).name, ends.join(" and ")))
        };
        let limits: Vec<String> = self.input_limits.iter().filter_map(limit).collect();
        let mut sentences: Vec<String> = [(1, "falls"), (-1, "rises")].into_iter().filter_map(monotonic).collect();
        sentences
            .extend((!limits.is_empty()).then(|| format!("To keep that on any row, it reads {}.", limits.join("; "))));
        sentences.extend(settings.interaction_cst.as_ref().map(|interactions| match interactions {
            Interactions::NoInteractions => "Each feature reads one column.".to_owned(),
            Interactions::Pairwise => "Each feature reads at most two columns.".to_owned(),
            Interactions::Lists(lists) => {
                let lists: String = lists.iter().map(|list| format!("({}), ", listed(&mut list.iter()))).collect();
                format!("Each feature keeps within one group of columns: {lists}or those in no group.")
            }
        }));
        sentences
    }

    /// A feature's text, and the unit of each of its quantities that has one.
    pub(super) fn text_with_units(&self, formula: &Formula) -> String {
        let (units, text) = (self.units(), formula.text(&self.schema));
        let quantities = if formula.slots().is_some() { formula.axes(&self.schema) } else { vec![formula.clone()] };
        let own: Vec<Option<String>> =
            quantities.iter().map(|own| units.of(own).map(|unit| unit.to_string())).collect();
        match own.iter().any(Option::is_some) {
            true => format!(
                "{text}  [{}]",
                own.iter().map(|unit| unit.as_deref().unwrap_or("-")).collect::<Vec<_>>().join(", ")
            ),
            false => text,
        }
    }
}
