//! The gate and the price, for the passes that complete a model on a long table.

use super::entity_table::EntityTable;
use super::plan::Plan;
use super::price::{Price, Standing};
use crate::Result;
use crate::effect::{Form, KnotResolution, MainEffects, ShapePrices};
use crate::formula::Formula;
use crate::model::Model;
use crate::search::problem::Problem;

/// Which features may join or leave a model, and at what price.
pub(in crate::search) struct PassRules<'a> {
    plan: Plan<'a>,
}

impl<'a> PassRules<'a> {
    /// For a model of the `sample`. `None` unless it is the default search's, and reads just its features.
    pub fn new(sample: &'a Problem, model: &Model) -> Result<Option<Self>> {
        match sample.options.auto() {
            Some(settings) if !model.features().is_empty() && !model.representation.has_other_inputs() => {
                Ok(Some(Self { plan: Plan::new(sample, settings)? }))
            }
            _ => Ok(None),
        }
    }

    /// The curves and tables of single variables that may join. None has a direction to keep.
    pub fn simple_forms(&self) -> Vec<Form> {
        let plan = &self.plan;
        let sample = plan.problem;
        if !plan.searches() {
            return Vec::new();
        }
        let variables = plan.variables.iter().map(|&id| Formula::variable(id));
        let free = variables.filter(|variable| sample.monotony.is_free(variable));
        let forms = free.map(|variable| Form::of(vec![variable], &sample.schema));
        forms.filter(|form| plan.admits(form, &sample.data)).collect()
    }

    /// Whether a model of so many features may have one more.
    pub fn has_room(&self, features: usize) -> bool {
        features < self.plan.constraints.max_features
    }

    /// The nats that a form must gain.
    pub fn price(&self, form: &Form, standing: &Standing, design_effect: f64) -> f64 {
        Price::new(&self.plan, standing).with_doubt(form, design_effect)
    }

    /// What the knots and turns of a curve or surface must gain.
    pub fn shape_prices(&self, standing: &Standing) -> ShapePrices {
        Price::new(&self.plan, standing).of_shapes()
    }

    /// As [`Plan::detailed_resolutions`].
    pub fn detailed_resolutions(&self, form: &Form) -> Vec<KnotResolution> {
        self.plan.detailed_resolutions(form)
    }

    /// As [`Plan::main_effects_in`].
    pub fn main_effects_in(&self, form: &Form) -> MainEffects {
        self.plan.main_effects_in(form)
    }

    /// The nats that a feature of the model must gain to stay. Nothing is asked of the user's fixed features, of the
    /// entities' table, or of any feature where constraints bound the coefficients.
    pub fn price_to_stay(&self, feature: &Formula, standing: &Standing) -> f64 {
        let plan = &self.plan;
        let sample = plan.problem;
        let Ok(form) = Form::read(feature, &sample.schema, &sample.data) else { return 0.0 };
        let is_fixed = plan.fixed.iter().any(|fixed| fixed.fingerprint() == form.fingerprint());
        let must_stay =
            !plan.searches() || is_fixed || EntityTable::is_its_form(&form, sample) || !sample.monotony.is_empty();
        if must_stay { 0.0 } else { self.price(&form, standing, 1.0) }
    }
}
