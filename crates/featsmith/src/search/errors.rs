//! The standard errors of a finished model.

use super::Problem;
use crate::effect::{Given, standard_errors};
use crate::eval::Tape;
use crate::linear::vector::dot;
use crate::model::{Errors, Model};
use crate::objective::{Objective, Response};
use crate::table::{Data, all_rows, stats};

/// The rows that are read, over all pairs of one sum's features, and the fewest rows.
const BUDGET: (usize, usize) = (10_000_000, 2000);

/// Rows enough to measure a model's errors by.
pub(super) struct Probe {
    data: Data,
    response: Response,
    objective: Objective,
    /// How many of the problem's rows each stands for.
    thinning: f64,
}

impl Probe {
    /// `None` unless the default search's linear model reads just the features.
    pub fn new(problem: &Problem, model: &Model) -> Option<Self> {
        let linear =
            model.linear().filter(|_| model.options.auto().is_some() && !model.representation.has_other_inputs())?;
        let pairs = (linear.terms.len() / linear.intercepts.len() + 2).pow(2) / 2;
        let stride = problem.rows().div_ceil((BUDGET.0 / pairs).max(BUDGET.1));
        let rows: Vec<u32> = all_rows(problem.rows()).into_iter().step_by(stride).collect();
        Some(Self {
            data: problem.data_for(model.representation.formulas(false), &rows),
            response: problem.response(&rows),
            objective: problem.objective.under(linear.link),
            thinning: problem.rows() as f64 / rows.len() as f64,
        })
    }

    /// The errors, unless they overflow. Tables and coefficients were fitted to `more` times the problem's rows.
    pub fn errors(&self, model: &Model, more: f64) -> Option<Errors> {
        let (linear, rows) = (model.linear()?, self.data.rows());
        let features = model.representation.feature_values(&self.data, 0..rows, true, &mut Tape::default()).0;
        let sums = linear.sums(&features);
        let objective = self.objective.adapted(&self.response, &sums).unwrap_or_else(|| self.objective.clone());
        let (derivatives, mut errors) = (objective.derivatives(&self.response, 0, sums), Errors::default());
        for output in 0..linear.intercepts.len() {
            let terms = || linear.terms.iter().filter(|term| term.output == output);
            let given = |term: &crate::linear::Term| Given {
                formula: &model.features()[term.input].formula,
                values: features.column(term.input),
                coef: term.coef,
            };
            let (gradients, hessians) = (derivatives.gradients.column(output), derivatives.hessians.column(output));
            let freedom = (1.0 - (terms().count() + 1) as f64 / rows as f64).max(1.0 / rows as f64);
            let noise = dot(gradients, gradients) / hessians.iter().sum::<f64>() / freedom;
            let dispersion = noise.max(if objective.has_classes() { 1.0 } else { f64::MIN_POSITIVE });
            let curvatures: Vec<f64> = hessians.iter().map(|own| own * self.thinning).collect();
            let (base, own) =
                standard_errors(&terms().map(given).collect::<Vec<_>>(), &self.data, &curvatures, dispersion);
            errors.bases.push(stats::round_digits(base / more.sqrt(), 3));
            for (term, own) in terms().zip(own) {
                let more = if given(term).formula.splines().next().is_some() { 1.0 } else { more };
                let short = own.into_iter().map(|error| stats::round_digits(error / more.sqrt(), 3));
                errors.terms.push((term.input, output, short.collect()));
            }
        }
        errors.fits(model).then_some(errors)
    }
}
