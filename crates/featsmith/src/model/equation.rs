//! The linear learner and its inputs as formulas.

use serde_json::json;

use super::{Model, Source};
use crate::formula::{Formula, Node, Op};
use crate::linear::Linear;
use crate::objective::Link;

impl Model {
    /// The linear learner as one formula in full precision, which equals the prediction wherever no feature is
    /// clamped. For two classes it gives the positive one's probability. For more there is a line for each class,
    /// `"label": sum`, and the probabilities are the softmax of the sums.
    pub fn equation(&self) -> Option<String> {
        let linear = &self.stated_linear()?;
        let text = |output| predictor_formula(linear, output, &|input| self.input_formula(input)).text(&self.schema);
        let predictor = || text(0) + &self.offset_text(" ");
        let exposure = self.exposure().map(|exposure| format!("{} * ", exposure.text()));
        Some(match linear.link {
            Link::Identity => match exposure {
                Some(exposure) => format!("{exposure}({})", predictor()),
                None => predictor(),
            },
            Link::Log => format!("{}exp({})", exposure.unwrap_or_default(), predictor()),
            Link::Logistic => format!("sigmoid({})", predictor()),
            Link::Softmax => {
                let line = |(output, label)| format!("{}: {}", json!(label), text(output));
                self.target.classes.iter().enumerate().map(line).collect::<Vec<_>>().join("\n")
            }
        })
    }

    /// The offset as a last term that follows this `gap`, or nothing without an offset.
    pub(super) fn offset_text(&self, gap: &str) -> String {
        match self.offset() {
            Some(offset) => format!("{gap}{} {}", self.offset_operator(), offset.text()),
            None => String::new(),
        }
    }

    /// The formula of one of the learner's inputs.
    pub(super) fn input_formula(&self, input: usize) -> Formula {
        let feature = |position: usize| self.features()[position].formula.clone();
        match (&self.representation.inputs[input].source, &self.representation.score) {
            (Source::Raw(formula), _) => formula.clone(),
            (Source::Feature(position), _) => feature(*position),
            (Source::Score(output), Some(score)) => predictor_formula(score, *output, &feature),
            (Source::Score(_), None) => Formula::constant(0.0),
        }
    }
}

/// One linear predictor as a formula, given the formula of each `input`.
fn predictor_formula(linear: &Linear, output: usize, input: &dyn Fn(usize) -> Formula) -> Formula {
    let scaled = |coef: f64, formula| if coef == 1.0 { formula } else { times(coef, formula) };
    let intercept = linear.intercepts[output];
    let mut sum = (intercept != 0.0).then(|| Formula::constant(intercept));
    for term in linear.terms.iter().filter(|term| term.output == output && term.coef != 0.0) {
        let sign = if term.coef < 0.0 { Op::Sub } else { Op::Add };
        sum = Some(match sum {
            Some(sum) => sum.with(sign, scaled(term.coef.abs(), input(term.input))),
            None => scaled(term.coef, input(term.input)),
        });
    }
    sum.unwrap_or(Formula::constant(0.0))
}

/// `coef * formula`, with the factor at the front of a product so that it needs no brackets.
fn times(coef: f64, formula: Formula) -> Formula {
    let mut first = formula.size() - 1;
    while matches!(formula.nodes()[first], Node::Op(Op::Mul | Op::Div | Op::ProtectedDiv)) {
        first = formula.arguments(first)[0];
    }
    formula.replace(first, &Formula::constant(coef).with(Op::Mul, formula.subtree(first)))
}
