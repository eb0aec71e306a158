//! Features with a linear model on them, before their last fit.

use std::collections::BTreeSet;

use super::plan::Plan;
use super::price::Price;
use super::sample::Sample;
use super::sharing::SharedForms;
use crate::effect::{Additive, Form, Part, parts};
use crate::formula::Formula;
use crate::linear::glm::Ridge;
use crate::linear::{Linear, Term};
use crate::objective::{Objective, Response};
use crate::sorting::SortByNumber;
use crate::table::{Task, stats};

/// The share of the usual ridge of classes that features get which have priors of their own.
const RIDGE_SHARE_BESIDE_PRIORS: f64 = 0.01;

/// In the user's units.
pub(super) struct Draft {
    pub features: Vec<Formula>,
    /// How many of the first features are the user's fixed ones.
    pub fixed: usize,
    /// Without terms, where nothing has been fitted yet. Its intercepts are the means of the linear predictors.
    pub linear: Linear,
    /// The prior on the coefficients, which keeps a last fit from undoing the shrinkage.
    pub ridge: Ridge,
    pub objective: Objective,
    pub lesson: Option<TaughtRows>,
}

/// Rows with the response that a teacher gave in the place of their target.
#[derive(Clone)]
pub(super) struct TaughtRows {
    pub rows: Vec<u32>,
    pub response: Response,
}

impl Draft {
    fn empty(objective: &Objective, share_of_ridge: f64) -> Self {
        let linear = Linear { link: objective.link(), intercepts: vec![0.0; objective.outputs()], terms: Vec::new() };
        let ridge = match objective.task() {
            Task::Regression => Ridge::common(0.0),
            Task::Classification => Ridge::common(share_of_ridge * Ridge::FOR_CLASSES),
        };
        Self { features: Vec::new(), fixed: 0, linear, ridge, objective: objective.clone(), lesson: None }
    }

    /// The user's closed forms, with no coefficients yet.
    pub fn unfitted(plan: &Plan, objective: &Objective) -> Self {
        let features = plan.fixed_closed_forms();
        Self { fixed: features.len(), features, ..Self::empty(objective, 1.0) }
    }

    /// From a model for each linear predictor, fitted to `sample`.
    pub fn of(plan: &Plan, models: &[&Additive], sample: &Sample) -> Self {
        let mut draft = Self::empty(&sample.objective, RIDGE_SHARE_BESIDE_PRIORS);
        if sample.is_taught {
            let (center, scale) = sample.scaling;
            let response = sample.response.clone().scaled((-center / scale, scale.recip()));
            draft.lesson = Some(TaughtRows { rows: sample.rows.clone(), response });
        }
        let (shift, stretch) = sample.objective.link().shift_and_stretch(sample.scaling);
        let mut shared = SharedForms::default();
        shared.add(models.iter().flat_map(|model| model.forms()));
        let mut all_parts = Vec::new();
        for (output, model) in models.iter().enumerate() {
            draft.linear.intercepts[output] = shift + stretch * stats::mean(&model.predictors, None);
            let prices = Price::in_model(plan, model).of_shapes();
            let prices = |form: &Form| prices.shared_by(shared.users(form));
            all_parts.extend(
                parts(model, &plan.problem.schema, &sample.data, prices).into_iter().map(|part| (output, part)),
            );
        }
        all_parts.sort_ascending(|(_, part)| !part.is_fixed);
        for (output, part) in all_parts {
            let coef = stretch * part.coef;
            let input = draft.position_for(part);
            draft.linear.terms.push(Term { input, output, coef });
        }
        draft
    }

    /// A closed form that several classes have is one feature. It gets the weakest of their priors, or a class that it
    /// hardly moves would shrink it for all.
    fn position_for(&mut self, part: Part) -> usize {
        if let Some(position) = self.features.iter().position(|known| *known == part.formula) {
            self.ridge.shares[position] = self.ridge.shares[position].min(part.shrinkage);
            return position;
        }
        self.features.push(part.formula);
        self.ridge.shares.push(part.shrinkage);
        self.fixed += usize::from(part.is_fixed);
        self.features.len() - 1
    }

    /// For each linear predictor, the features that it reads, in order. Where nothing has been fitted, each reads all.
    pub fn inputs(&self) -> Vec<Vec<usize>> {
        let outputs = self.objective.outputs();
        if self.linear.terms.is_empty() {
            return vec![(0..self.features.len()).collect(); outputs];
        }
        let mut inputs = vec![BTreeSet::new(); outputs];
        for term in self.linear.terms.iter().filter(|term| term.coef != 0.0) {
            inputs[term.output].insert(term.input);
        }
        inputs.into_iter().map(Vec::from_iter).collect()
    }
}
