//! The curves, surfaces and tables whose values the passes fit: those of the model, and those that may join it.

use std::sync::Arc;

use super::coefficients::linear_of;
use super::tally::SummedEffect;
use crate::effect::{Form, KnotResolution, MOST_KEYS, Shape, Template, as_drift, as_effect};
use crate::formula::{Formula, Lookup, LookupKind, Node, Side};
use crate::model::Model;
use crate::search::auto::PassRules;
use crate::search::problem::Problem;
use crate::threads::each;

/// One effect, with the layouts that it may take.
#[derive(Clone)]
pub(super) struct PassEffect {
    pub form: Form,
    /// Its position among the model's features, once it is one.
    pub feature: Option<usize>,
    /// Its coefficient in each linear predictor.
    pub coefs: Vec<f64>,
    /// The knots of a curve, or the few and the many of a surface. A table has none.
    splines: Vec<Layout>,
}

/// A template, and the form whose price it has.
#[derive(Clone)]
pub(super) struct Layout {
    pub template: Arc<Template>,
    pub form: Form,
}

impl PassEffect {
    /// Those of a model, and a curve or table of each variable that has none, for each linear predictor.
    pub fn all(model: &Model, sample: &Problem, rules: &PassRules) -> Vec<Self> {
        let of_feature = |position: usize| Self::of_feature(model, position, sample, rules);
        let mut effects: Vec<Self> = each(0..model.features().len(), of_feature).into_iter().flatten().collect();
        let outputs = sample.objective.outputs();
        let new_effects = each(rules.simple_forms(), |form| Self::new(form, None, Vec::new(), sample, rules));
        for new in new_effects.into_iter().flatten() {
            for output in (0..outputs).filter(|&output| !has_effect(model, &new.form.variables(), output)) {
                let mut coefs = vec![0.0; outputs];
                coefs[output] = sample.decision.sign();
                effects.push(Self { coefs, ..new.clone() });
            }
        }
        effects
    }

    fn of_feature(model: &Model, position: usize, sample: &Problem, rules: &PassRules) -> Option<Self> {
        let formula = &model.features()[position].formula;
        if keeps_sample_shape(formula, sample) {
            return None;
        }
        let mut form = Form::read(formula, &sample.schema, &sample.data).ok()?;
        if let Node::Lookup(table) = shape_of(formula)?.root() {
            form.shape = Shape::Table(table.axes.clone());
        }
        Self::new(form, Some(position), linear_of(model).coefs(position), sample, rules)
    }

    fn new(form: Form, feature: Option<usize>, coefs: Vec<f64>, sample: &Problem, rules: &PassRules) -> Option<Self> {
        let layout = |resolutions: &[KnotResolution], priced_as: KnotResolution| {
            let template = Arc::new(Template::spline(
                &form,
                resolutions,
                rules.main_effects_in(&form),
                &sample.schema,
                &sample.data,
            ));
            Layout { template, form: form.at_resolution(priced_as).unwrap_or_else(|| form.clone()) }
        };
        let detailed = rules.detailed_resolutions(&form);
        let splines = match &form.shape {
            Shape::Table(axes) if Lookup::key_count(axes)? <= MOST_KEYS => Vec::new(),
            Shape::Table(_) | Shape::Tokens(..) | Shape::Plain => return None,
            Shape::Spline(..) if form.bands.is_some() => {
                vec![layout(&[KnotResolution::Smooth], KnotResolution::Smooth)]
            }
            Shape::Spline(..) if form.is_spline(1) => vec![layout(&detailed, KnotResolution::Smooth)],
            Shape::Spline(..) => {
                vec![layout(&[KnotResolution::Smooth], KnotResolution::Smooth), layout(&detailed, KnotResolution::Fine)]
            }
        };
        Some(Self { form, feature, coefs, splines })
    }

    /// The same, once it is the feature at this position.
    pub fn as_feature(&self, position: usize) -> Self {
        Self { feature: Some(position), ..self.clone() }
    }

    /// The curve, surface or table that the model has for it.
    fn present_shape(&self, model: &Model) -> Option<Formula> {
        shape_of(&model.features()[self.feature?].formula)
    }

    /// What it may be fitted as.
    pub fn layouts(&self, model: &Model) -> Vec<Layout> {
        let Shape::Table(axes) = &self.form.shape else { return self.splines.clone() };
        let table = match self.present_shape(model).as_ref().map(Formula::root) {
            Some(Node::Lookup(table)) => Lookup::clone(table),
            _ => Lookup { kind: LookupKind::Effect, axes: axes.clone(), cells: Vec::new(), prior: 0.0, shrinkage: 0.0 },
        };
        vec![Layout { template: Arc::new(Template::Table(table)), form: self.form.clone() }]
    }

    /// What a pass must sum for each of its layouts.
    pub fn summed(&self, model: &Model) -> Vec<SummedEffect> {
        let present = if self.splines.is_empty() { None } else { self.present_shape(model) };
        let summed = |layout: Layout| SummedEffect {
            grid: layout.template.grid(),
            present: present.clone(),
            factor: self.form.factor.clone(),
            coefs: self.coefs.clone(),
        };
        self.layouts(model).into_iter().map(summed).collect()
    }
}

/// Whether the passes leave the values of a feature's curve or surface as they are. They know of no order, and of no
/// future for a drift.
pub(in crate::search) fn keeps_sample_shape(feature: &Formula, sample: &Problem) -> bool {
    let has_spline = feature.splines().next().is_some();
    has_spline && (!sample.monotony.is_free(feature) || as_drift(feature, &sample.schema).is_some())
}

/// The curve, surface or effect table among the factors of a feature.
fn shape_of(feature: &Formula) -> Option<Formula> {
    feature.factors().into_iter().find(|factor| match factor.root() {
        Node::Spline(_) => true,
        Node::Lookup(table) => table.kind == LookupKind::Effect,
        _ => false,
    })
}

/// Whether a linear predictor already has a curve or table of just these variables.
fn has_effect(model: &Model, variables: &[u32], output: usize) -> bool {
    let terms = linear_of(model).terms.iter().filter(|term| term.output == output);
    terms.map(|term| &model.features()[term.input].formula).any(|feature| is_effect_of(feature, variables))
}

/// Whether a feature is a bare curve, surface or table of just these variables.
fn is_effect_of(feature: &Formula, variables: &[u32]) -> bool {
    feature.size() == 1 && shape_of(feature).is_some() && feature.variables() == variables
}

/// Whether a feature reads a frequency or a group mean of a category that also has a table of its own in the model.
pub(super) fn may_stand_in_for_a_table(model: &Model, feature: usize) -> bool {
    let formula = &model.features()[feature].formula;
    let sides: Vec<Formula> = formula.splines().flat_map(|spline| &spline.sides).map(Side::argument).collect();
    let mut tables = sides.iter().chain([formula]).flat_map(Formula::lookups);
    let has_table = |category: u32| {
        let mut others = model.representation.formulas(false);
        others.any(|other| as_effect(other).is_some() && is_effect_of(other, &[category]))
    };
    tables.any(|table| {
        matches!(table.kind, LookupKind::Frequency | LookupKind::GroupMean(_)) && has_table(table.axes[0].variable)
    })
}

/// Whether a feature is a closed form or a rule of one variable that also has a curve or table for the same classes.
pub(super) fn repeats_an_effect(model: &Model, feature: usize) -> bool {
    let formula = &model.features()[feature].formula;
    let variables = formula.variables();
    let mut terms = linear_of(model).terms.iter().filter(|term| term.input == feature);
    variables.len() == 1 && formula.slots().is_none() && terms.all(|term| has_effect(model, &variables, term.output))
}
