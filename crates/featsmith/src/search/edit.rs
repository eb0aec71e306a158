//! A model's features, less some and plus others, fitted to new rows with no search.

mod absent;
mod dropping;

use super::driver::fit;
use super::hooks::Hooks;
use super::outcome::Fit;
use super::rows::Training;
use crate::formula::{Formula, Spline};
use crate::linear::Linear;
use crate::model::{Feature, Model};
use crate::objective::{Link, LinkChoice, LossOptions, Objective};
use crate::options::{AutoOptions, FitContext, FitFacts, Inherited, Intercept, Method, Options, Points, require};
use crate::table::{Domain, Schema};
use crate::{Error, Result};

/// What to change about a model's features.
#[derive(Clone, Copy)]
pub struct Edit<'a> {
    /// The model.
    pub model: &'a Model,
    /// The features to leave out: by name, by formula, or by a column that they read.
    pub drop: &'a [String],
    /// The formulas to put in.
    pub add: &'a [String],
    /// Whether each feature becomes bands or a table. A banded model stays so.
    pub banded: bool,
    /// The scale on which those are whole points. A model that has one keeps it.
    pub points: Option<Points>,
}

impl Edit<'_> {
    /// The positions of the features that stay, or why the model cannot be edited so.
    pub fn kept(&self) -> Result<Vec<usize>> {
        let model = self.model;
        model.require_linear("refit")?;
        require(model.options.auto().is_some(), "refit needs a model of the default search")?;
        if let Some(points) = self.points {
            points.check()?;
            require(model.target.classes.len() == 2, "points need a model of two classes")?;
            require(
                model.options.offset.is_none(),
                "a model with an offset cannot have points, which would leave it out",
            )?;
        }

        let mut kept: Vec<usize> = (0..model.features().len()).collect();
        for typed in self.drop {
            let meant = dropping::features_meant(model, typed)?;
            kept.retain(|feature| !meant.contains(feature));
        }
        let has_something = !kept.is_empty() || !self.add.is_empty() || model.base().is_some();
        require(has_something, "refit needs at least one feature; keep one or add one")?;
        Ok(kept)
    }

    /// What holds of the edited model, given what the caller says of its rows.
    fn facts(&self, of_rows: FitFacts) -> FitFacts {
        let old = self.model.facts;
        let points = self.points.or(old.points);
        let is_banded = self.banded || old.is_banded || points.is_some();
        FitFacts { offset_is_reversed: old.offset_is_reversed, is_banded, points, ..of_rows }
    }
}

/// Fits the edited model under `options`. It keeps its link, and the features that stay keep their names.
pub fn refit(edit: Edit, training: Training, options: &Options, context: &FitContext, hooks: Hooks) -> Result<Fit> {
    let model = edit.model;
    let kept = edit.kept()?;
    let settings = match options.auto() {
        Some(settings) if hooks.has_linear_learner(options) => settings,
        _ => return Err(Error::Usage("refit needs the default search and the native linear learner".to_owned())),
    };
    let mut given = options_of_model(model, options)?;
    given.method = Method::Auto(without_search(edit, &kept, settings));
    dropping::ignore_dropped_columns(edit, training.table, &mut given);
    let context = context_of_refit(edit, &kept, settings, context);
    // The formulas name the target whose past they read.
    let mut target = training.target.clone();
    if let Some(history) = &context.history {
        target.name.clone_from(&history.target);
    }
    let training = Training { target: &target, ..training };

    let mut fit = fit(training, &given, &context, hooks)?;
    let new = &mut fit.model;
    keep_names(new, model, &kept);
    absent::keep_effects(new, model, training)?;
    new.round_effects();
    let variance_power = model.options.objective.variance_power;
    new.options = Options {
        method: options.method.clone(),
        objective: LossOptions { variance_power, ..options.objective.clone() },
        ignore: options.ignore.clone(),
        ..new.options.clone()
    };
    if new.evidence.in_force().validation.is_some() {
        new.evidence.method +=
            " The features were given, so the score is too hopeful if these rows helped to choose them.";
    }
    Ok(fit)
}

/// The caller's options, with what the model has settled: its link and its variance power.
fn options_of_model(model: &Model, options: &Options) -> Result<Options> {
    let mut given = options.clone();
    let loss = &mut given.objective;
    let is_squared = Objective::new(loss, 0).is_ok_and(|objective| objective.is_judged_by_squares());
    if loss.link == LinkChoice::Auto && model.objective()?.link() == Link::Log && is_squared {
        loss.link = LinkChoice::Log;
    }
    loss.variance_power = model.options.objective.variance_power;
    Ok(given)
}

/// The caller's context, with the model's history, the sign of its offset, and what the `kept` features need.
fn context_of_refit(edit: Edit, kept: &[usize], settings: &AutoOptions, context: &FitContext) -> FitContext {
    let model = edit.model;
    let adds_nothing = edit.add.is_empty();
    let inherited = Inherited {
        schema: with_read_levels(model, kept),
        classes: kept.iter().map(|&feature| classes_of(model, feature)).collect(),
        splines: kept.iter().map(|&feature| model.features()[feature].formula.splines().next().cloned()).collect(),
        was_searched: settings.effort > 0.0,
    };
    FitContext {
        keeps_link: context.keeps_link,
        history: context.history.as_ref().or(model.schema.history.as_deref()).cloned(),
        relations: model.schema.related.as_deref().cloned(),
        related_rows_per_row: 0.0,
        without_search: (kept.is_empty() && adds_nothing).then(|| intercept_of(model)),
        inherited: Some(inherited),
        facts: edit.facts(context.facts),
    }
}

/// A model that was just its base stays so.
fn intercept_of(model: &Model) -> Intercept {
    let is_exposed = model.options.exposure.is_some();
    let is_neutral = |linear: &Linear| linear.intercepts == [if is_exposed { linear.link.predictor(1.0) } else { 0.0 }];
    if model.linear().is_some_and(is_neutral) { Intercept::Neutral } else { Intercept::Fitted }
}

/// Settings under which the default search only fits the `kept` features and the added ones. They travel as text, since
/// the new table numbers its variables and levels in its own way.
fn without_search(edit: Edit, kept: &[usize], settings: &AutoOptions) -> AutoOptions {
    let model = edit.model;
    let kept_texts = kept.iter().map(|&feature| model.features()[feature].formula.text(&model.schema));
    AutoOptions {
        effort: 0.0,
        max_features: None,
        fixed_features: kept_texts.chain(edit.add.iter().cloned()).collect(),
        initial_features: Vec::new(),
        ..settings.clone()
    }
}

/// Those of several classes whose linear predictors read a feature.
fn classes_of(model: &Model, feature: usize) -> Vec<String> {
    let coefs = model.coefs(feature).unwrap_or_default();
    if coefs.len() <= 1 {
        return Vec::new();
    }
    let classes = model.target.classes.iter().zip(coefs);
    classes.filter(|&(_, coef)| coef != 0.0).map(|(class, _)| class.clone()).collect()
}

/// The model's schema with the levels of only those categories that the `kept` features read.
fn with_read_levels(model: &Model, kept: &[usize]) -> Schema {
    let formulas = kept.iter().map(|&feature| &model.features()[feature].formula);
    let is_read = Formula::read_by(formulas, &model.schema);
    let mut schema = model.schema.clone();
    for (variable, is_read) in schema.variables.iter_mut().zip(is_read) {
        if !is_read && let Domain::Category { levels } = &mut variable.domain {
            levels.clear();
        }
    }
    schema
}

/// A feature that stayed gets its old name, and a new one a number after all the old ones.
fn keep_names(new: &mut Model, old: &Model, kept: &[usize]) {
    let mut unmatched = kept.to_vec();
    let mut names = vec![None; new.features().len()];
    let text = |model: &Model, feature: usize| model.features()[feature].formula.text(&model.schema);
    // Bands have another formula than the feature that they were cut from, but the same columns.
    let columns = |model: &Model, feature: usize| model.features()[feature].formula.columns(&model.schema).join("\n");
    for by_columns in [false, true] {
        for (position, name) in names.iter_mut().enumerate().filter(|(_, name)| name.is_none()) {
            let is_cut = new.facts.is_banded || new.features()[position].formula.splines().any(Spline::is_banded);
            let is_same = |&before: &usize| {
                let looks_alike = if by_columns {
                    is_cut && columns(old, before) == columns(new, position)
                } else {
                    text(old, before) == text(new, position)
                };
                looks_alike && share_a_class(&classes_of(old, before), &classes_of(new, position))
            };
            let before = unmatched.iter().position(is_same).map(|place| unmatched.remove(place));
            *name = before.map(|before| old.features()[before].name.clone());
        }
    }
    let last_rank = old.features().iter().filter_map(rank_in_name).max().unwrap_or(0) as usize;
    new.representation.name_features(&new.schema, &new.target.name, names, last_rank);
}

/// Whether two features serve one class. None stands for all.
fn share_a_class(classes: &[String], others: &[String]) -> bool {
    classes.is_empty() || others.is_empty() || classes.iter().any(|class| others.contains(class))
}

/// The 3 of `f3_income`.
fn rank_in_name(feature: &Feature) -> Option<u32> {
    feature.name.strip_prefix('f')?.split('_').next()?.parse().ok()
}
