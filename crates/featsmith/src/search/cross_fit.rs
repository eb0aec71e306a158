//! Out-of-fold values of effect tables, so that a learner never sees a row's own target in its features.

use super::problem::Problem;
use crate::control::Watch;
use crate::effect::{as_effect, out_of_fold, ridge_on_tokens};
use crate::eval::{Tape, keys};
use crate::formula::{Formula, Lookup, Node, TokenSum};
use crate::linear::Linear;
use crate::model::{Design, Override, Representation, View};
use crate::objective::Derivatives;
use crate::random::stream;
use crate::table::{Data, Fold, Partition, all_rows, entity_folds, gather, stats};

/// The folds where those of the fit cannot serve.
const FOLDS: usize = 5;

/// For each feature with an effect table on a category or codes, its values on `rows` with the table refitted without
/// each row's fold. Tables on amounts alone are left as they are: their cells are few and full.
pub(super) fn cross_fit(problem: &Problem, design: &Design, rows: &[u32]) -> Vec<Override> {
    let is_at_risk = |formula: &Formula| {
        formula.has_tokens() || formula.factors().iter().any(|factor| table_at_risk(factor).is_some())
    };
    let features: Vec<usize> =
        (0..design.features.len()).filter(|&feature| is_at_risk(&design.features[feature])).collect();
    let Some(linear) = &design.linear else { return Vec::new() };
    if features.is_empty() {
        return Vec::new();
    }
    let mut fitter = CrossFitter::new(problem, &design.features, linear, rows);
    let usual_folds = inner_folds(problem, rows);
    // Folds that keep each entity whole would give every row the prior of the entities' own table.
    let folds_within_entities = shuffled_folds(problem, rows.len());

    let mut overrides = Vec::new();
    for feature in features {
        let formula = &design.features[feature];
        let folds = if is_entity_table(formula, problem) { &folds_within_entities } else { &usual_folds };
        let mut values = vec![f64::NAN; problem.rows()];
        for (&row, value) in rows.iter().zip(fitter.feature_values(feature, formula, folds)) {
            values[row as usize] = value;
        }
        overrides.push(Override { feature, values });
    }
    overrides
}

/// As [`cross_fit`] on all rows. An interrupt leaves time for only those of the first trial.
pub(super) fn cross_fit_in_time(problem: &Problem, design: &Design, watch: &Watch) -> Vec<Override> {
    if let Some(trial) = problem.trials.first()
        && watch.interrupted()
        && problem.trials != problem.folds
    {
        return cross_fit(problem, design, &trial.train);
    }
    cross_fit(problem, design, &all_rows(problem.rows()))
}

/// Whether a feature is a bare table of the problem's entities.
pub(super) fn is_entity_table(feature: &Formula, problem: &Problem) -> bool {
    matches!(feature.nodes(), [Node::Lookup(_)])
        && matches!(feature.variables()[..], [variable] if problem.units.identifiers.contains(&variable))
}

/// A factor's table, if it needs cross-fitting.
fn table_at_risk(factor: &Formula) -> Option<&Lookup> {
    as_effect(factor).filter(|table| table.needs_cross_fitting())
}

/// A linear model on the rows that are cross-fitted.
struct CrossFitter<'a> {
    data: Data,
    linear: &'a Linear,
    representation: Representation,
    /// Of the loss, by the model's linear predictors.
    derivatives: Derivatives,
    tape: Tape<f64>,
}

impl<'a> CrossFitter<'a> {
    fn new(problem: &Problem, features: &[Formula], linear: &'a Linear, rows: &[u32]) -> Self {
        let data = problem.data_for(features, rows);
        let weights = problem.weights_of(rows);
        let bare = Design::new(features.to_vec(), View::FEATURES);
        let (representation, _) = Representation::learn(&bare, &[], &problem.schema, &data, weights.as_deref());
        let mut tape = Tape::default();
        let (values, _) = representation.feature_values(&data, 0..rows.len(), false, &mut tape);
        let predictors = linear.predictors(&values);

        let response = problem.response(rows);
        let objective = problem.objective.under(linear.link);
        let objective = objective.adapted(&response, &predictors).unwrap_or(objective);
        let derivatives = objective.derivatives(&response, 0, predictors);
        Self { data, linear, representation, derivatives, tape }
    }

    /// The out-of-fold values of the feature with this position and formula. Its median stands for any that is not
    /// finite.
    fn feature_values(&mut self, feature: usize, formula: &Formula, folds: &[Fold]) -> Vec<f64> {
        let coefs = self.linear.coefs(feature);
        if let Some(sum) = formula.token_sum() {
            return self.token_values(sum, &coefs, folds);
        }
        let factors = formula.factors();
        let mut products: Vec<f64> = vec![1.0; self.data.rows()];
        for (position, factor) in factors.iter().enumerate() {
            let values = match table_at_risk(factor) {
                Some(table) => {
                    let multipliers = self.product_without(&factors, position);
                    self.table_values(table, &multipliers, &coefs, folds)
                }
                None => self.tape.column(factor, &self.data),
            };
            for (product, value) in products.iter_mut().zip(values) {
                *product *= value;
            }
        }
        let median = self.representation.features[feature].median;
        products.into_iter().map(|product| if product.is_finite() { product } else { median }).collect()
    }

    /// The out-of-fold values of a sum of tokens that enters the linear predictors times `coefs`.
    fn token_values(&self, sum: &TokenSum, coefs: &[f64], folds: &[Fold]) -> Vec<f64> {
        let rows = self.data.rows();
        let kept: Vec<u32> =
            (0..).zip(&sum.values).filter(|(_, value)| **value != 0.0).map(|(token, _)| token).collect();
        let bags = self.data.bags(sum.variable).keeping(&kept, rows);
        let effects = gather(&sum.values, &kept);
        let without_sum = |row: usize| {
            let (gradient, curvature) = self.derivatives.along(row, coefs);
            (curvature * bags.sum(row, &effects) - gradient, curvature)
        };
        let (negative_gradients, curvatures): (Vec<f64>, Vec<f64>) = (0..rows).map(without_sum).unzip();
        let ridge = sum.prior_rows * stats::mean(&curvatures, None);
        let mean = (0..rows).map(|row| bags.sum(row, &effects)).sum::<f64>() / rows as f64;

        let mut values = vec![mean; rows];
        for Fold { train, test } in folds {
            let trained = bags.take(train);
            let effects = ridge_on_tokens(
                &trained,
                kept.len(),
                &gather(&negative_gradients, train),
                &gather(&curvatures, train),
                ridge,
            );
            for &row in test {
                values[row as usize] =
                    Some(bags.sum(row as usize, &effects)).filter(|value| value.is_finite()).unwrap_or(mean);
            }
        }
        values
    }

    /// The product of all factors but the one that is `left_out`.
    fn product_without(&mut self, factors: &[Formula], left_out: usize) -> Vec<f64> {
        let others = factors.iter().enumerate().filter(|&(position, _)| position != left_out);
        match Formula::product(others.map(|(_, factor)| factor.clone())) {
            Some(product) => self.tape.column(&product, &self.data),
            None => vec![1.0; self.data.rows()],
        }
    }

    /// The out-of-fold values of a table that enters the linear predictors times each row's multiplier and `coefs`.
    fn table_values(&self, table: &Lookup, multipliers: &[f64], coefs: &[f64], folds: &[Fold]) -> Vec<f64> {
        let rows = self.data.rows();
        let mut by_row = Vec::with_capacity(rows);
        for (row, &multiplier) in multipliers.iter().enumerate() {
            let (gradient, hessian) = self.derivatives.along(row, coefs);
            let negative_gradient = -multiplier * gradient;
            let curvature = multiplier * multiplier * hessian;
            by_row.push((negative_gradient, curvature));
        }
        let cell_keys = keys(&table.axes, &self.data, 0..rows);
        out_of_fold(table, &cell_keys, |row| by_row[row], folds)
    }
}

/// The user's folds where they hold out most rows, so that ordered rows only see earlier ones.
fn inner_folds(problem: &Problem, rows: &[u32]) -> Vec<Fold> {
    let folds = Fold::within(&problem.folds, rows);
    let held_out: usize = folds.iter().map(|fold| fold.test.len()).sum();
    if 2 * held_out >= rows.len() {
        return folds;
    }
    shuffled_folds(problem, rows.len())
}

fn shuffled_folds(problem: &Problem, rows: usize) -> Vec<Fold> {
    let each_alone = Partition::by(0..rows);
    entity_folds(&each_alone, FOLDS, &mut stream(problem.options.seed, &[11]))
}
