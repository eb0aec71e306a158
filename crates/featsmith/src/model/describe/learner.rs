//! The linear learner in words.

use serde_json::json;

use super::text::short;
use crate::formula::Node;
use crate::linear::{Linear, Term};
use crate::model::{Input, Model, Source};
use crate::objective::Link;
use crate::table::{number_text, stats};

impl Model {
    /// The equation in the features' names, one term a line.
    pub(super) fn learner_text(&self) -> String {
        let Some(linear) = self.stated_linear() else { return String::new() };
        let predictor = |output: usize| self.predictor_text(&linear, output);
        let target = self.predicted_text();
        let classes = &self.target.classes;
        match linear.link {
            Link::Identity => format!("{target} = {}", predictor(0)),
            Link::Log => format!("log of the expected {target} = {}", predictor(0)),
            Link::Logistic => {
                format!("log odds that {target} is {} = {}", json!(classes[self.positive()]), predictor(0))
            }
            Link::Softmax => {
                let mut text = "The probabilities are the softmax of these sums.".to_owned();
                for (output, label) in classes.iter().enumerate() {
                    text += &format!("\nsum for {} = {}", json!(label), predictor(output));
                }
                text
            }
        }
    }

    /// What is predicted, such as `0.9 quantile of claims / years`.
    fn predicted_text(&self) -> String {
        let mut target = self.target.name.clone();
        if let Some(exposure) = &self.options.exposure {
            target += &format!(" / {exposure}");
        }
        match self.objective().ok().and_then(|objective| objective.statistic()) {
            Some(statistic) => format!("{statistic} of {target}"),
            None => target,
        }
    }

    /// One linear predictor: its intercept, and a line for each term, for the offset and for the clamp.
    fn predictor_text(&self, linear: &Linear, output: usize) -> String {
        let mut text = self.intercept_text(linear, output);
        for term in linear.terms.iter().filter(|term| term.output == output && term.coef != 0.0) {
            text += &format!("\n    {}", self.term_text(term));
        }
        text += &self.offset_text("\n    ");
        if let Some((low, high)) = self.stated_clamp() {
            text += &format!("\n    clamped outside {} to {}", short(low), short(high));
        }
        text
    }

    fn intercept_text(&self, linear: &Linear, output: usize) -> String {
        let terms = linear.terms.iter().filter(|term| term.output == output);
        let spread: f64 = terms.map(|term| (term.coef * self.representation.inputs[term.input].scale).abs()).sum();
        precise_enough(linear.intercepts[output], linear.intercepts[output] / spread)
    }

    /// Such as `- 0.5 * f1_carat`.
    fn term_text(&self, term: &Term) -> String {
        let sign = if term.coef < 0.0 { '-' } else { '+' };
        let Input { center, scale, .. } = self.representation.inputs[term.input];
        let factor = if term.coef.abs() == 1.0 {
            String::new()
        } else {
            precise_enough(term.coef.abs(), center / scale) + " * "
        };
        format!("{sign} {factor}{}", self.input_text(term.input))
    }

    /// A feature's name, or the formula of any other input, in brackets unless it is one variable.
    fn input_text(&self, input: usize) -> String {
        if let Source::Feature(position) = self.representation.inputs[input].source {
            return self.features()[position].name.clone();
        }
        let formula = self.input_formula(input);
        let text = formula.text(&self.schema);
        if matches!(formula.nodes(), [Node::Var(_)]) { text } else { format!("({text})") }
    }
}

/// A number of the equation, whose term lies so many `spreads` from zero. It has four digits, and more where that would
/// shift the sum by much, as for the coefficient of a year.
fn precise_enough(value: f64, spreads: f64) -> String {
    let further_digits = if spreads.is_finite() { spreads.abs().log10().max(0.0) as usize } else { 0 };
    number_text(stats::round_digits(value, (4 + further_digits).min(17)))
}
