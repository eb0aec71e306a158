//! Decides whether a model gets a table of the entities, fits it, and scores the model with it.

use std::sync::Arc;

use super::EntityTable;
use crate::Result;
use crate::control::Watch;
use crate::effect::{Additive, Dependence, Effect, Form, ShapePrices, absorb, parts};
use crate::eval::Tape;
use crate::formula::Formula;
use crate::linear::{Linear, Term};
use crate::model::{Design, Rung, View};
use crate::objective::{Link, Objective};
use crate::search::auto::plan::Plan;
use crate::search::auto::price::Price;
use crate::search::auto::sample::Sample;
use crate::search::cross_fit::cross_fit_in_time;
use crate::search::judge::Judge;
use crate::search::offer::{Offer, Predictor, Trial};
use crate::search::prepared::Prepared;
use crate::search::problem::Problem;
use crate::table::{Fold, Matrix, Partition, all_rows, gather, stats};

/// The turns of setting the table's shrinkage and fitting its cells.
const TURNS: usize = 3;
/// The parts into which held-out rows are dealt, each of which is predicted with a table of the others.
const PARTS: usize = 5;

/// One linear predictor's table.
struct PredictorTable {
    output: usize,
    formula: Formula,
}

impl EntityTable {
    /// The table among the user's fixed features, or else the one that a search may add.
    pub(in crate::search::auto) fn of(plan: &Plan) -> Option<Self> {
        let problem = plan.problem;
        if let Some(form) = plan.fixed_entity_table.clone() {
            return Some(Self { form, is_fixed: true, max_features: usize::MAX });
        }
        let entities = problem.units.entities.as_ref()?;
        let identifier = *problem.units.identifiers.first()?;
        let form = Form::by_value(identifier, &problem.schema, &problem.data);
        let is_given = plan.fixed.iter().any(|fixed| Self::is_its_form(fixed, problem));
        let is_allowed = plan.searches() && !is_given && plan.constraints.admit(&form, &problem.data);
        // Where the target never changes within an entity, the table would only look up the answer.
        if !is_allowed || !target_changes_within(entities, problem) {
            return None;
        }
        Some(Self { form, is_fixed: false, max_features: plan.constraints.max_features })
    }

    /// Adds the table to an offer that has its own linear model, and returns whether it did.
    pub fn add_to(&self, offer: &mut Offer, problem: &Problem, watch: &Watch) -> bool {
        if offer.predictor == Predictor::Learner {
            return false;
        }
        let Some(linear) = offer.design.linear.clone() else { return false };
        let has_room = offer.design.features.len() + linear.intercepts.len() <= self.max_features;
        if !has_room || (watch.stopped() && !self.is_fixed) {
            return false;
        }
        let rows = all_rows(problem.rows());
        let objective = problem.objective.under(linear.link);
        let without_tables = predictors_of(&offer.design.features, &linear, problem);
        let mut with_tables = without_tables.clone();
        let Ok(plan) = Plan::unconstrained(problem) else { return false };
        let tables = self.fit(&plan, &objective, &rows, &mut with_tables);
        if tables.is_empty() {
            return false;
        }

        let gains = EntityGains::measure(problem, &objective, linear.link, without_tables, with_tables);
        let old_importance = offer.importance.take().unwrap_or_default();
        offer.importance = Some(gains.importance(&old_importance, tables.len()));
        append_tables(offer, linear, tables);
        offer.design.overrides = cross_fit_in_time(problem, &offer.design, watch);
        true
    }

    /// The score of held-out rows whose entities the table knows from other rows, by the metric that tells most.
    pub fn known_score(&self, judge: &Judge, link: Link, folds: &[Fold], trial: &Trial) -> Result<Option<f64>> {
        let problem = judge.problem;
        let plan = Plan::unconstrained(problem)?;
        let with_table =
            |(fold, predictions): (&Fold, &Matrix)| self.predict_as_known(&plan, link, &fold.test, predictions);
        let trial: Trial = judge.control.parallel(|| folds.iter().zip(trial).map(with_table).collect());
        let (score, lead_score) = judge.rung_scores(&judge.tests(folds), &trial)?;
        Ok(lead_score.or(score))
    }

    /// The `predictions` of held-out rows, once each part of the rows has the tables of the other parts.
    fn predict_as_known(&self, plan: &Plan, link: Link, rows: &[u32], predictions: &Matrix) -> Matrix {
        let problem = plan.problem;
        let objective = problem.objective.under(link);
        let without_tables = predictors_behind(predictions, link, problem.offsets_of(rows));
        let mut with_tables = without_tables.clone();
        for part in 0..PARTS {
            let (asked, others): (Vec<u32>, Vec<u32>) =
                all_rows(rows.len()).into_iter().partition(|&position| position as usize % PARTS == part);
            let asked_rows = gather(rows, &asked);
            let other_rows = gather(rows, &others);
            for table in self.fit(plan, &objective, &other_rows, &mut without_tables.take(&others)) {
                let predictor = with_tables.column_mut(table.output);
                for (&position, effect) in asked.iter().zip(values(&table.formula, problem, &asked_rows)) {
                    predictor[position as usize] += effect;
                }
            }
        }
        link.predict(with_tables, None, problem.offsets_of(rows).as_deref())
    }

    /// The tables that pay their price on these rows, whose linear `predictors` they join.
    fn fit(&self, plan: &Plan, objective: &Objective, rows: &[u32], predictors: &mut Matrix) -> Vec<PredictorTable> {
        let problem = plan.problem;
        if rows.len() < 2 {
            return Vec::new();
        }
        let mut tables = Vec::new();
        for output in 0..predictors.width() {
            let sample = left_over(problem, objective, rows, predictors, output);
            let Some(formula) = self.fit_table(plan, &sample) else { continue };
            let effects = values(&formula, problem, rows);
            for (predictor, effect) in predictors.column_mut(output).iter_mut().zip(effects) {
                *predictor += effect;
            }
            tables.push(PredictorTable { output, formula });
        }
        tables
    }

    /// One linear predictor's table, unless it fails to pay its price.
    fn fit_table(&self, plan: &Plan, sample: &Sample) -> Option<Formula> {
        let schema = &plan.problem.schema;
        let data = &sample.data;
        let prior_variance = plan.config.most_prior_variance(&sample.objective, &sample.response);
        // Within an entity the rows are independent, so the table is priced as any other.
        let dependence = Dependence::default();
        let mut model =
            Additive::new(&sample.objective, sample.response.clone(), schema, data, dependence, prior_variance);
        let priced = model.price(&Arc::new(Effect::new(self.form.clone(), schema, data)));
        model.add(&priced, false);
        for _ in 0..TURNS {
            model.refresh();
        }
        if !self.is_fixed && priced.gain <= Price::in_model(plan, &model).of(&self.form) {
            return None;
        }

        // The cells take in the intercept, and the prior stays 0.
        let (shift, stretch) = sample.objective.link().shift_and_stretch(sample.scaling);
        let part = parts(&model, schema, data, |_| ShapePrices::LEAST).pop()?;
        let mut table = part.formula.lookups().next()?.clone();
        for cell in &mut table.cells {
            cell.value += model.intercept() + shift / stretch;
        }
        absorb(&Formula::lookup(table), stretch)
    }
}

/// The error that a model's features remove from a constant's, and what the tables then remove.
struct EntityGains {
    of_features: f64,
    of_tables: f64,
}

impl EntityGains {
    /// From the linear predictors of all rows.
    fn measure(
        problem: &Problem,
        objective: &Objective,
        link: Link,
        without_tables: Matrix,
        with_tables: Matrix,
    ) -> Self {
        let rows = problem.rows();
        let response = problem.response(&all_rows(rows));
        let error_of = |predictors: Matrix| {
            let means = link.means(response.predictors(0, predictors));
            objective.total_error(&response, &means)
        };
        let intercepts = objective.intercepts(&response).into_iter().map(|intercept| vec![intercept; rows]);
        let constant_error = error_of(Matrix::from_columns(rows, intercepts));
        let error_before = error_of(without_tables);
        let error_after = error_of(with_tables);
        Self { of_features: (constant_error - error_before).max(0.0), of_tables: (error_before - error_after).max(0.0) }
    }

    /// The gain of each feature, in proportion to its old importance, and then of each of so many `tables`.
    fn importance(&self, old_importance: &[f64], tables: usize) -> Vec<f64> {
        let shares = stats::shares(old_importance);
        let mut importance: Vec<f64> = shares.iter().map(|share| share * self.of_features).collect();
        importance.extend(vec![self.of_tables / tables as f64; tables]);
        importance
    }
}

fn target_changes_within(entities: &Partition, problem: &Problem) -> bool {
    (0..problem.target.width()).any(|output| {
        let targets = Partition::by_values(&problem.target.column(output));
        entities.crossed(&targets).count() > entities.count()
    })
}

/// Makes the tables the last features of an offer with this `linear` model, and puts the result on top of its ladder.
fn append_tables(offer: &mut Offer, mut linear: Linear, tables: Vec<PredictorTable>) {
    let mut features = offer.design.features.clone();
    for PredictorTable { output, formula } in tables {
        linear.terms.push(Term { input: features.len(), output, coef: 1.0 });
        features.push(formula);
    }
    linear.terms.sort_by_key(|term| (term.output, term.input));
    // New entities get the same from both models, so the two have one score.
    let score = offer.ladder.last().and_then(|top| top.score);
    let lead_score = offer.ladder.last().and_then(|top| top.lead_score);
    offer.ladder.push(Rung { features: (0..features.len()).collect(), linear: linear.clone(), score, lead_score });
    let view = if offer.keeps_linear() { View::FEATURES } else { View { features: true, ..offer.design.view } };
    offer.design = Design { linear: Some(linear), ..Design::new(features, view) };
}

/// These rows, with what the linear `predictors` say of one output taken as known.
fn left_over(problem: &Problem, objective: &Objective, rows: &[u32], predictors: &Matrix, output: usize) -> Sample {
    let mut response = problem.response(rows);
    let mut targets = response.values.column(output).to_vec();
    let with_offsets = response.predictors(0, predictors.clone());
    response.offsets = match objective.link() {
        Link::Identity => {
            for (target, predictor) in targets.iter_mut().zip(with_offsets.column(0)) {
                *target -= predictor;
            }
            None
        }
        Link::Log | Link::Logistic => Some(with_offsets.column(0).to_vec()),
        Link::Softmax => {
            let probabilities = Link::Softmax.means(with_offsets);
            Some(probabilities.column(output).iter().map(|&chance| Link::Logistic.predictor(chance)).collect())
        }
    };
    response.values = Matrix::from_columns(rows.len(), [targets]);
    Sample::new(problem, objective, rows.to_vec(), response)
}

/// The linear predictors of a model of these features on all rows, before any offsets.
fn predictors_of(features: &[Formula], linear: &Linear, problem: &Problem) -> Matrix {
    let design = Design::new(features.to_vec(), View::FEATURES);
    let rows = all_rows(problem.rows());
    let representation = Prepared::new(problem, &design, &rows).representation;
    let (values, _) = representation.feature_values(&problem.data, 0..rows.len(), true, &mut Tape::default());
    linear.predictors(&values)
}

/// The linear predictors that give these predictions, before any offsets.
fn predictors_behind(predictions: &Matrix, link: Link, offsets: Option<Vec<f64>>) -> Matrix {
    let mut predictors = link.means_in(predictions);
    for value in predictors.values_mut() {
        *value = link.predictor(*value);
    }
    let negated_offsets: Option<Vec<f64>> = offsets.map(|offsets| offsets.iter().map(|offset| -offset).collect());
    predictors.shifted(negated_offsets.as_deref())
}

fn values(formula: &Formula, problem: &Problem, rows: &[u32]) -> Vec<f64> {
    Tape::default().column(formula, &problem.data_for([formula], rows))
}
