//! The features in words: their ranking, and the details of each.

use super::text::{aligned, rounded, short};
use super::{spline_text, token_text};
use crate::formula::Node;
use crate::model::{Feature, Model};
use crate::table::number_text;

/// The cells of an importance bar that stands for the whole gain.
const BAR_CELLS: f64 = 10.0;

impl Model {
    /// A line for each feature, with its importance and its formula.
    pub(super) fn ranking(&self) -> String {
        let row = |feature: &Feature| {
            let bar = "█".repeat((feature.importance.clamp(0.0, 1.0) * BAR_CELLS).round() as usize);
            let share = format!("{:>5.1}% {bar}", 100.0 * feature.importance);
            vec![share, feature.name.clone(), self.text_with_units(&feature.formula)]
        };
        aligned(&["importance", "name", "formula"], self.features().iter().map(row).collect())
    }

    /// A feature's formula, and below it all that there is to say of it.
    pub(super) fn details(&self, position: usize) -> String {
        let feature = &self.features()[position];
        let coefs = self.coefs(position).unwrap_or_default();
        let mut lines = vec![self.facts_text(feature, &coefs)];
        if coefs.len() > 1 {
            lines.push(self.class_coefs_text(&coefs));
        }
        lines.extend(self.stand_ins_text(feature));
        lines.extend(feature.formula.lookups().map(|lookup| crate::lookup::describe(lookup, &self.schema)));
        lines.extend(feature.formula.splines().map(|spline| spline_text::describe(spline, &self.schema)));
        lines.extend(feature.formula.token_sum().map(|sum| token_text::describe(sum, &self.schema)));
        let body: Vec<String> = lines.iter().flat_map(|text| text.lines()).map(|line| format!("    {line}")).collect();
        format!("{} = {}\n{}", feature.name, self.text_with_units(&feature.formula), body.join("\n"))
    }

    /// A feature's numbers on one line. Its coefficient is among them where it has just one.
    fn facts_text(&self, feature: &Feature, coefs: &[f64]) -> String {
        let mut facts = vec![format!("importance {:.1}%", 100.0 * feature.importance)];
        if let [coef] = coefs {
            facts.push(format!("coefficient {}", rounded(*coef)));
        }
        let (least, greatest) = feature.range;
        facts.push(format!("range {} to {}", rounded(least), rounded(greatest)));
        if self.options.clip
            && let Some((low, high)) = feature.limits
        {
            facts.push(format!("clamped outside {} to {}", number_text(low), number_text(high)));
        }
        if let Some(found) = feature.islands {
            facts.push(format!("found in {found} of {} folds", self.evidence.islands));
        }
        facts.join(", ")
    }

    fn class_coefs_text(&self, coefs: &[f64]) -> String {
        let mut classes = Vec::new();
        for (label, &coef) in self.target.classes.iter().zip(coefs) {
            if coef != 0.0 {
                classes.push(format!("{label}: {}", rounded(coef)));
            }
        }
        format!("coefficients by class: {}", classes.join(", "))
    }

    /// What a feature makes of cells that hold no number, where no curve, surface or table says so.
    fn stand_ins_text(&self, feature: &Feature) -> Vec<String> {
        let readings = self.stand_ins(&feature.formula, Some(feature)).into_iter();
        let mut lines: Vec<String> = readings.map(|stand_in| stand_in.short_reading).collect();
        let is_partial = |node: &Node| matches!(node, Node::Op(op) if op.protected() != *op);
        if !feature.formula.is_condition() && feature.formula.nodes().iter().any(is_partial) {
            lines.push(format!("where undefined, it is {}", short(feature.median)));
        }
        lines
    }
}
