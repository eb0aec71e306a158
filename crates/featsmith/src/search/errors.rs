//! The standard errors of a finished model.

use super::cross_fit::is_entity_table;
use super::problem::Problem;
use crate::effect::{Dependence, Given, Remainder, standard_errors};
use crate::eval::Tape;
use crate::formula::Formula;
use crate::linear::{Linear, Term};
use crate::model::{Errors, Model};
use crate::objective::{Derivatives, Objective, Response};
use crate::table::{Data, Matrix, Task, all_rows, evenly_spaced, stats};
use crate::vector::dot;

/// The rows that are read, over all pairs of one linear predictor's features.
const ROWS_OF_ALL_PAIRS: usize = 10_000_000;
/// So many rows may be read however many the pairs are.
const FEWEST_ROWS: usize = 2000;
/// The significant digits of an error.
const DIGITS: usize = 3;

/// How many times the problem's rows the parts of a model were fitted to.
pub(super) struct MoreRows {
    /// For the intercepts.
    pub base: f64,
    /// For each feature.
    pub features: Vec<f64>,
}

impl MoreRows {
    pub fn none(model: &Model) -> Self {
        Self { base: 1.0, features: vec![1.0; model.features().len()] }
    }
}

/// Rows enough to measure a model's errors by.
pub(super) struct Probe {
    data: Data,
    response: Response,
    objective: Objective,
    dependence: Dependence,
    /// For each feature, whether it is a table of the entities.
    is_entity_table: Vec<bool>,
    /// How many of the problem's rows each stands for.
    thinning: f64,
}

impl Probe {
    /// `None` unless the default search's linear model reads just the features.
    pub fn new(problem: &Problem, model: &Model) -> Option<Self> {
        let linear = model.linear()?;
        if model.options.auto().is_none() || model.representation.has_other_inputs() {
            return None;
        }
        let rows = probed_rows(problem, linear);
        let dates: Vec<Formula> = problem.schema.dates().map(Formula::variable).collect();
        let data = problem.data_for(model.representation.formulas(false).chain(&dates), &rows);
        let formulas = model.features().iter().map(|feature| &feature.formula);
        Some(Self {
            dependence: Dependence::new(&problem.schema, &data, &problem.units.take(&rows)),
            data,
            response: problem.response(&rows),
            objective: problem.objective.under(linear.link),
            is_entity_table: formulas.map(|formula| is_entity_table(formula, problem)).collect(),
            thinning: problem.rows() as f64 / rows.len() as f64,
        })
    }

    /// The errors, unless they overflow.
    pub fn errors(&self, model: &Model, more: &MoreRows) -> Option<Errors> {
        let linear = model.linear()?;
        let rows = self.data.rows();
        let (features, _) = model.representation.feature_values(&self.data, 0..rows, true, &mut Tape::default());

        // The other features were fitted before a table of the entities, whose effects are a part of their noise.
        let mut for_new_entities = linear.clone();
        for_new_entities.terms.retain(|term| !self.is_entity_table[term.input]);
        let mut errors = self.errors_of(&for_new_entities, model, &features, more);
        if for_new_entities.terms.len() < linear.terms.len() {
            let mut of_tables = self.errors_of(linear, model, &features, more).terms;
            of_tables.retain(|&(feature, ..)| self.is_entity_table[feature]);
            errors.terms.extend(of_tables);
            errors.terms.sort_by_key(|&(feature, output, _)| (output, feature));
        }
        errors.is_valid(model).then_some(errors)
    }

    fn errors_of(&self, linear: &Linear, model: &Model, features: &Matrix, more: &MoreRows) -> Errors {
        let predictors = linear.predictors(features);
        let adapted = self.objective.adapted(&self.response, &predictors);
        let objective = adapted.as_ref().unwrap_or(&self.objective);
        let derivatives = objective.derivatives(&self.response, 0, predictors);
        let mut errors = Errors::default();
        for output in 0..linear.intercepts.len() {
            let terms: Vec<&Term> = linear.terms.iter().filter(|term| term.output == output).collect();
            let givens: Vec<Given> = terms.iter().map(|term| as_given(term, model, features)).collect();
            let gradients = derivatives.gradients.column(output);
            let negative_gradients: Vec<f64> = gradients.iter().map(|gradient| -gradient).collect();
            let hessians = derivatives.hessians.column(output);
            let dispersion = dispersion(objective, &derivatives, output, terms.len() + 1);
            let curvatures: Vec<f64> = hessians.iter().map(|hessian| hessian * self.thinning).collect();
            let (base_error, term_errors) = standard_errors(&givens, &self.data, &curvatures, dispersion);

            let remainder = Remainder { negative_gradients: &negative_gradients, curvatures: hessians };
            let base_factor = self.factor(&[], &vec![1.0; self.data.rows()], remainder, more.base);
            errors.bases.push(stats::round_digits(base_factor * base_error, DIGITS));
            for ((term, given), slot_errors) in terms.iter().zip(&givens).zip(term_errors) {
                let factor = self.feature_factor(given, remainder, more.features[term.input]);
                let rounded = slot_errors.into_iter().map(|error| stats::round_digits(factor * error, DIGITS));
                errors.terms.push((term.input, output, rounded.collect()));
            }
        }
        errors
    }

    /// The [`Self::factor`] of one feature.
    fn feature_factor(&self, feature: &Given, remainder: Remainder, more: f64) -> f64 {
        let change = remainder.centred(feature.values.to_vec());
        self.factor(&feature.formula.variables(), &change, remainder, more)
    }

    /// What turns an error on the problem's rows, taken as independent, into that on `more` times as many rows of the
    /// same entities and periods. It is for a `change` that reads these variables.
    fn factor(&self, variables: &[u32], change: &[f64], remainder: Remainder, more: f64) -> f64 {
        let on_probe = self.dependence.effect(variables, change, remainder);
        let design_effect = 1.0 + (on_probe - 1.0) * self.thinning * more;
        (design_effect / more).sqrt()
    }
}

/// Evenly spaced rows, the fewer the more features a linear predictor has.
fn probed_rows(problem: &Problem, linear: &Linear) -> Vec<u32> {
    let terms_per_predictor = linear.terms.len() / linear.intercepts.len();
    let pairs = (terms_per_predictor + 2).pow(2) / 2;
    let most_rows = (ROWS_OF_ALL_PAIRS / pairs).max(FEWEST_ROWS);
    evenly_spaced(&all_rows(problem.rows()), most_rows)
}

fn as_given<'a>(term: &Term, model: &'a Model, features: &'a Matrix) -> Given<'a> {
    let formula = &model.features()[term.input].formula;
    Given { formula, values: features.column(term.input), coef: term.coef, base: model.base_slot(term.input) }
}

/// The dispersion around one linear predictor of so many `coefficients`. That of classes is at least 1.
fn dispersion(objective: &Objective, derivatives: &Derivatives, output: usize, coefficients: usize) -> f64 {
    let gradients = derivatives.gradients.column(output);
    let hessians = derivatives.hessians.column(output);
    let rows = gradients.len() as f64;
    // The residual degrees of freedom, as a share of the rows.
    let residual_share = (1.0 - coefficients as f64 / rows).max(1.0 / rows);
    let estimate = dot(gradients, gradients) / hessians.iter().sum::<f64>() / residual_share;
    let least = match objective.task() {
        Task::Regression => f64::MIN_POSITIVE,
        Task::Classification => 1.0,
    };
    estimate.max(least)
}
