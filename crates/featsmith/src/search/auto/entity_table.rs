//! The entities' own effects, as a table on top of a finished model.
//!
//! The model was chosen, fitted and validated for new entities. The table only shrinks toward it what it leaves of each
//! known one, so a new entity gets exactly that model, and one model serves both.

use std::sync::Arc;

use super::plan::Plan;
use super::price::Price;
use super::sample::Sample;
use crate::Result;
use crate::control::Watch;
use crate::effect::{Additive, Dependence, Effect, Form, Shape, absorb, parts};
use crate::eval::Tape;
use crate::formula::{Formula, Node};
use crate::linear::{Linear, Term};
use crate::model::{Design, Rung, View};
use crate::objective::{Link, Objective};
use crate::search::cross_fit::cross_fit_in_time;
use crate::search::judge::{Judge, Trial};
use crate::search::prepared::Prepared;
use crate::search::{Offer, Problem};
use crate::table::{Fold, Matrix, Partition, all_rows, gather};

/// The turns of setting the table's shrinkage and fitting its cells.
const TURNS: usize = 3;
/// The parts into which held-out rows are dealt, each of which is predicted with a table of the others.
const PARTS: usize = 5;

/// A table that a model may get, if it pays its price.
pub(in crate::search) struct EntityTable {
    form: Form,
    /// Whether the user asked for it, so that it stays whatever it gains.
    is_fixed: bool,
    /// The most features that the model may have with it.
    max_features: usize,
}

/// One linear predictor's table.
struct Fitted {
    output: usize,
    formula: Formula,
}

impl EntityTable {
    /// The table among the user's fixed features, or else the one that a search may add.
    pub(super) fn of(plan: &Plan) -> Option<Self> {
        let (problem, max_features) = (plan.problem, plan.constraints.max_features);
        if let Some(form) = plan.fixed_entity_table.clone() {
            return Some(Self { form, is_fixed: true, max_features: usize::MAX });
        }
        let (entities, &identifier) = problem.units.entities.as_ref().zip(problem.units.identifiers.first())?;
        let form = Form::by_value(identifier, &problem.schema, &problem.data);
        let is_given = plan.fixed.iter().any(|fixed| Self::is_one(fixed, problem));
        let is_allowed = plan.searches() && !is_given && plan.constraints.admit(&form, &problem.data);
        // Where the target never changes within an entity, the table would only look up the answer.
        let columns = (0..problem.target.width()).map(|column| Partition::by_values(&problem.target.column(column)));
        let changes = columns.into_iter().any(|targets| entities.crossed(&targets).count() > entities.count());
        (is_allowed && changes).then_some(Self { form, is_fixed: false, max_features })
    }

    /// Whether a form is a bare table of the problem's entities.
    pub(super) fn is_one(form: &Form, problem: &Problem) -> bool {
        let is_bare_table = form.factor.is_none() && matches!(form.shape, Shape::Table(_));
        is_bare_table && matches!(form.variables()[..], [variable] if problem.units.identifiers.contains(&variable))
    }

    /// Whether a model's feature is such a table.
    pub fn is_feature(formula: &Formula, problem: &Problem) -> bool {
        matches!(formula.nodes(), [Node::Lookup(_)])
            && matches!(formula.variables()[..], [variable] if problem.units.identifiers.contains(&variable))
    }

    /// Adds the table to an offer that has its own linear model, and returns whether it did.
    pub fn add_to(&self, offer: &mut Offer, problem: &Problem, watch: &Watch) -> bool {
        let Some(linear) = offer.design.linear.as_ref().filter(|_| offer.keeps_linear) else { return false };
        let has_room = offer.design.features.len() + linear.intercepts.len() <= self.max_features;
        if !has_room || (watch.stopped() && !self.is_fixed) {
            return false;
        }
        let (rows, objective) = (all_rows(problem.rows()), problem.objective.under(linear.link));
        let before = sums_of(&offer.design.features, linear, problem);
        let mut after = before.clone();
        let tables = self.fit(problem, &objective, &rows, &mut after);
        if tables.is_empty() {
            return false;
        }

        let response = problem.response(&rows);
        let error = |sums: Matrix| objective.total_error(&response, &linear.link.means(response.predictors(0, sums)));
        let flat = objective.intercepts(&response).into_iter().map(|sum| vec![sum; rows.len()]);
        let [flat, before, after] = [Matrix::from_columns(rows.len(), flat), before, after].map(error);
        let mut importance = offer.importance.take().unwrap_or_default();
        let total = importance.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        importance.iter_mut().for_each(|share| *share = *share / total * (flat - before).max(0.0));
        importance.extend(vec![(before - after).max(0.0) / tables.len() as f64; tables.len()]);

        let (mut features, mut linear) = (offer.design.features.clone(), linear.clone());
        for Fitted { output, formula } in tables {
            linear.terms.push(Term { input: features.len(), output, coef: 1.0 });
            features.push(formula);
        }
        linear.terms.sort_by_key(|term| (term.output, term.input));
        // New entities get the same from both models, so the two have one score.
        let (score, lead_score) = offer.ladder.last().map_or((None, None), |top| (top.score, top.lead_score));
        offer.ladder.push(Rung { features: (0..features.len()).collect(), linear: linear.clone(), score, lead_score });
        offer.design = Design { linear: Some(linear), ..Design::new(features, View::FEATURES) };
        offer.design.overrides = cross_fit_in_time(problem, &offer.design, watch);
        offer.importance = Some(importance);
        true
    }

    /// The score of held-out rows whose entities the table knows from other rows, by the metric that tells most.
    pub fn known_score(&self, judge: &Judge, link: Link, folds: &[Fold], trial: &Trial) -> Result<Option<f64>> {
        let (problem, objective) = (judge.problem, &judge.problem.objective.under(link));
        let with_table = |(fold, predictions): (&Fold, &Matrix)| {
            let sums = sums_behind(predictions, link, problem.offsets_of(&fold.test));
            let mut known = sums.clone();
            for part in 0..PARTS {
                let (asked, others): (Vec<u32>, Vec<u32>) =
                    all_rows(fold.test.len()).into_iter().partition(|&place| place as usize % PARTS == part);
                let asked_rows = gather(&fold.test, &asked);
                for table in self.fit(problem, objective, &gather(&fold.test, &others), &mut sums.take(&others)) {
                    let column = known.column_mut(table.output);
                    for (&place, effect) in asked.iter().zip(values(&table.formula, problem, &asked_rows)) {
                        column[place as usize] += effect;
                    }
                }
            }
            link.predict(known.shifted(problem.offsets_of(&fold.test).as_deref()))
        };
        let trial: Trial = judge.control.parallel(|| folds.iter().zip(trial).map(with_table).collect());
        let (score, lead_score) = judge.rung_scores(&judge.tests(folds), &trial)?;
        Ok(lead_score.or(score))
    }

    /// The tables that pay their price on these rows, whose `sums` they join.
    fn fit(&self, problem: &Problem, objective: &Objective, rows: &[u32], sums: &mut Matrix) -> Vec<Fitted> {
        let Ok(plan) = Plan::unconstrained(problem) else { return Vec::new() };
        let mut tables = Vec::new();
        for output in (0..sums.width()).filter(|_| rows.len() > 1) {
            let Some(formula) = self.fit_one(&plan, &left_over(problem, objective, rows, sums, output)) else {
                continue;
            };
            let effects = values(&formula, problem, rows);
            sums.column_mut(output).iter_mut().zip(effects).for_each(|(sum, effect)| *sum += effect);
            tables.push(Fitted { output, formula });
        }
        tables
    }

    fn fit_one(&self, plan: &Plan, sample: &Sample) -> Option<Formula> {
        let (schema, data) = (&plan.problem.schema, &sample.data);
        // Within an entity the rows are independent, so the table is priced as any other.
        let (response, variance) = (sample.response.clone(), plan.config.variance.1);
        let mut model = Additive::new(&sample.objective, response, schema, data, Dependence::default(), variance);
        let priced = model.price(&Arc::new(Effect::new(self.form.clone(), schema, data)));
        model.add(&priced, false);
        (0..TURNS).for_each(|_| model.refresh());
        if !self.is_fixed && priced.gain <= Price::new(plan, &model).of(&self.form) {
            return None;
        }

        // The cells take in the intercept, and the prior stays 0.
        let (shift, stretch) = sample.objective.link().shift_and_stretch(sample.scaling);
        let mut table = parts(&model, data, 0).pop()?.formula.lookups().next()?.clone();
        table.cells.iter_mut().for_each(|cell| cell.value += model.intercept() + shift / stretch);
        absorb(&Formula::lookup(table), stretch)
    }
}

/// These rows, with what the `sums` say of one linear predictor taken as known.
fn left_over(problem: &Problem, objective: &Objective, rows: &[u32], sums: &Matrix, output: usize) -> Sample {
    let mut response = problem.response(rows);
    let mut goals = response.goals.column(output).to_vec();
    let predictors = response.predictors(0, sums.clone());
    response.offsets = match objective.link() {
        Link::Identity => {
            goals.iter_mut().zip(predictors.column(0)).for_each(|(goal, predictor)| *goal -= predictor);
            None
        }
        Link::Log | Link::Logistic => Some(predictors.column(0).to_vec()),
        Link::Softmax => {
            let probabilities = Link::Softmax.means(predictors);
            Some(probabilities.column(output).iter().map(|&chance| Link::Logistic.predictor(chance)).collect())
        }
    };
    response.goals = Matrix::from_columns(rows.len(), [goals]);
    Sample::new(problem, objective, rows.to_vec(), response)
}

/// The sums of a linear model of these features, on all rows.
fn sums_of(features: &[Formula], linear: &Linear, problem: &Problem) -> Matrix {
    let (design, rows) = (Design::new(features.to_vec(), View::FEATURES), all_rows(problem.rows()));
    let (representation, data) = (Prepared::new(problem, &design, &rows).representation, &problem.data);
    linear.sums(&representation.feature_values(data, 0..rows.len(), true, &mut Tape::default()).0)
}

/// The sums that give these predictions, before any offsets.
fn sums_behind(predictions: &Matrix, link: Link, offsets: Option<Vec<f64>>) -> Matrix {
    let mut sums = link.means_in(predictions);
    sums.values_mut().iter_mut().for_each(|mean| *mean = link.predictor(*mean));
    let undone: Option<Vec<f64>> = offsets.map(|offsets| offsets.iter().map(|offset| -offset).collect());
    sums.shifted(undone.as_deref())
}

fn values(formula: &Formula, problem: &Problem, rows: &[u32]) -> Vec<f64> {
    Tape::default().column(formula, &problem.data_for([formula], rows))
}
