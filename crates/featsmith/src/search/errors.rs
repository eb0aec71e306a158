//! The standard errors of a finished model.

use super::Problem;
use super::auto::EntityTable;
use crate::effect::{Dependence, Given, Remainder, standard_errors};
use crate::eval::Tape;
use crate::formula::Formula;
use crate::linear::vector::dot;
use crate::linear::{Linear, Term};
use crate::model::{Errors, Model};
use crate::objective::{Objective, Response};
use crate::table::{Data, Matrix, all_rows, stats};

/// The rows that are read, over all pairs of one sum's features, and the fewest rows.
const BUDGET: (usize, usize) = (10_000_000, 2000);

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
        let linear =
            model.linear().filter(|_| model.options.auto().is_some() && !model.representation.has_other_inputs())?;
        let pairs = (linear.terms.len() / linear.intercepts.len() + 2).pow(2) / 2;
        let stride = problem.rows().div_ceil((BUDGET.0 / pairs).max(BUDGET.1));
        let rows: Vec<u32> = all_rows(problem.rows()).into_iter().step_by(stride).collect();
        let dates: Vec<Formula> = problem.schema.dates().map(Formula::variable).collect();
        let data = problem.data_for(model.representation.formulas(false).chain(&dates), &rows);
        let is_entity_table = |formula| EntityTable::is_feature(formula, problem);
        Some(Self {
            dependence: Dependence::new(&problem.schema, &data, &problem.units.take(&rows)),
            data,
            response: problem.response(&rows),
            objective: problem.objective.under(linear.link),
            is_entity_table: model.features().iter().map(|feature| is_entity_table(&feature.formula)).collect(),
            thinning: problem.rows() as f64 / rows.len() as f64,
        })
    }

    /// The errors, unless they overflow. Tables and coefficients were fitted to `more` times the problem's rows.
    pub fn errors(&self, model: &Model, more: f64) -> Option<Errors> {
        let (linear, rows) = (model.linear()?, self.data.rows());
        let features = model.representation.feature_values(&self.data, 0..rows, true, &mut Tape::default()).0;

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
        errors.fits(model).then_some(errors)
    }

    fn errors_of(&self, linear: &Linear, model: &Model, features: &Matrix, more: f64) -> Errors {
        let (sums, rows) = (linear.sums(features), self.data.rows());
        let objective = self.objective.adapted(&self.response, &sums).unwrap_or_else(|| self.objective.clone());
        let (derivatives, mut errors) = (objective.derivatives(&self.response, 0, sums), Errors::default());
        for output in 0..linear.intercepts.len() {
            let terms: Vec<&Term> = linear.terms.iter().filter(|term| term.output == output).collect();
            let given = |term: &&Term| Given {
                formula: &model.features()[term.input].formula,
                values: features.column(term.input),
                coef: term.coef,
            };
            let given: Vec<Given> = terms.iter().map(given).collect();
            let (gradients, hessians) = (derivatives.gradients.column(output), derivatives.hessians.column(output));
            let freedom = (1.0 - (terms.len() + 1) as f64 / rows as f64).max(1.0 / rows as f64);
            let noise = dot(gradients, gradients) / hessians.iter().sum::<f64>() / freedom;
            let dispersion = noise.max(if objective.has_classes() { 1.0 } else { f64::MIN_POSITIVE });
            let curvatures: Vec<f64> = hessians.iter().map(|hessian| hessian * self.thinning).collect();
            let (of_base, of_terms) = standard_errors(&given, &self.data, &curvatures, dispersion);

            let remainder = Remainder { pulls: gradients, curvatures: hessians };
            let base_factor = self.factor(&[], &vec![1.0; rows], remainder, more);
            errors.bases.push(stats::round_digits(base_factor * of_base, 3));
            for ((term, given), of_slots) in terms.iter().zip(&given).zip(of_terms) {
                let more = if given.formula.splines().next().is_some() { 1.0 } else { more };
                let change = remainder.centred(given.values.to_vec());
                let factor = self.factor(&given.formula.variables(), &change, remainder, more);
                let short = of_slots.into_iter().map(|error| stats::round_digits(factor * error, 3));
                errors.terms.push((term.input, output, short.collect()));
            }
        }
        errors
    }

    /// What turns an error on the problem's rows, taken as independent, into that on `more` times as many rows of the
    /// same entities and periods. It is for a `change` that reads these variables.
    fn factor(&self, variables: &[u32], change: &[f64], remainder: Remainder, more: f64) -> f64 {
        let on_probe = self.dependence.effect(variables, change, remainder, remainder.pulls);
        let design_effect = 1.0 + (on_probe - 1.0) * self.thinning * more;
        (design_effect / more).sqrt()
    }
}
