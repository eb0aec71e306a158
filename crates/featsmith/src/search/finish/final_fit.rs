//! An offer fitted to all rows, and the model that it makes.

use super::importance::sort_by_importance;
use crate::Result;
use crate::control::Watch;
use crate::learner::Fitted;
use crate::model::plots::Plots;
use crate::model::{Evidence, FORMAT, Model, Override, Representation, Stop, commonest_levels};
use crate::options::Options;
use crate::search::offer::Offer;
use crate::search::prepared::{Limits, Prepared, Trained};
use crate::search::problem::Problem;
use crate::search::standby::Standby;
use crate::table::all_rows;

/// An offer, fitted to all rows.
pub(super) struct FinalFit {
    /// With the most important feature first.
    offer: Offer,
    /// It has the features' importance.
    representation: Representation,
    /// `None` for the caller's learner.
    learner: Option<Fitted>,
    predictor_limits: Limits,
    target_limits: Limits,
}

impl FinalFit {
    /// `is_native` says whether the learner is not the caller's.
    pub fn new(problem: &Problem, mut offer: Offer, is_native: bool, watch: &Watch) -> Result<Self> {
        let importance = sort_by_importance(problem, &mut offer, watch);
        let prepared = Prepared::in_time(problem, &offer.design, &all_rows(problem.rows()), watch);
        let has_learner = is_native || offer.keeps_linear;
        let learner = if has_learner { Some(prepared.learner_of(problem, &offer, watch)?) } else { None };
        let (predictor_limits, target_limits) = prepared.limits(problem, learner.as_ref());
        let mut representation = prepared.representation;
        for (position, feature) in representation.features.iter_mut().enumerate() {
            feature.importance = importance[position];
            feature.islands = offer.islands.get(position).copied();
        }
        Ok(Self { offer, representation, learner, predictor_limits, target_limits })
    }

    fn of_standby(standby: &Standby) -> Self {
        let Trained { representation, learner } = standby.model.clone();
        let (predictor_limits, target_limits) = standby.limits;
        Self { offer: Offer::default(), representation, learner: Some(learner), predictor_limits, target_limits }
    }

    /// The standby in its place, if a stop has left its learner behind that.
    pub fn outdone_by(&self, standby: &Standby, problem: &Problem, watch: &Watch) -> Option<Self> {
        let learner = self.learner.as_ref()?;
        if !watch.stopped() || self.offer.keeps_linear {
            return None;
        }
        let trained = Trained { representation: self.representation.clone(), learner: learner.clone() };
        standby.beats(problem, &trained, watch).then(|| Self::of_standby(standby))
    }

    /// The cross-fitted values, on the problem's rows.
    pub fn overrides(&self) -> &[Override] {
        &self.offer.design.overrides
    }

    /// The model, as yet without plots, standard errors or intervals.
    pub fn into_model(self, problem: &Problem, learner_name: String, mut evidence: Evidence, watch: &Watch) -> Model {
        let schema = &problem.schema;
        let weights = problem.observed.weights.as_deref();
        let mut representation = self.representation;
        representation.name_features(schema, &problem.target_info.name, Vec::new(), 0);
        evidence.stopped = Stop::of(watch);
        Model {
            format: FORMAT,
            options: Options { threads: None, ..problem.options.clone() },
            facts: problem.context.facts,
            target: problem.target_info.clone(),
            schema: schema.clone(),
            input_limits: problem.monotony.input_limits(representation.formulas(true)),
            commonest_levels: commonest_levels(&representation, schema, &problem.data, weights),
            errors: None,
            intervals: None,
            representation,
            learner: self.learner,
            predictor_limits: self.predictor_limits,
            target_limits: self.target_limits,
            learner_name,
            ladder: self.offer.ladder,
            evidence,
            plots: Plots::default(),
            reading: serde_json::Value::Null,
        }
    }
}
