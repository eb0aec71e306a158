//! A model's features, less some and plus others, fitted to new rows with no search.

mod absent;
mod dropping;

use super::{Fit, Hooks, Training, fit};
use crate::formula::Formula;
use crate::model::{Feature, Model};
use crate::objective::{Link, LinkChoice, LossOptions};
use crate::options::{AutoOptions, Inherited, Method, Options, require};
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
}

impl Edit<'_> {
    /// The positions of the features that stay, or why the model cannot be edited so.
    pub fn kept(&self) -> Result<Vec<usize>> {
        let (model, features) = (self.model, self.model.features());
        model.require_linear("refit")?;
        require(model.options.auto().is_some(), "refit needs a model of the default search")?;
        let mut kept: Vec<usize> = (0..features.len()).collect();
        for typed in self.drop {
            let meant = dropping::features_meant(model, typed)?;
            kept.retain(|feature| !meant.contains(feature));
        }
        require(!kept.is_empty() || !self.add.is_empty(), "refit needs at least one feature; keep one or add one")?;
        Ok(kept)
    }
}

/// Fits the edited model under `options`. It keeps its link, and the features that stay keep their names.
pub fn refit(edit: Edit, training: Training, options: &Options, hooks: Hooks) -> Result<Fit> {
    let (model, kept) = (edit.model, edit.kept()?);
    let (Some(settings), true) = (options.auto(), hooks.has_linear_learner(options)) else {
        return Err(Error::Usage("refit needs the default search and the native linear learner".to_owned()));
    };
    let texts = kept.iter().map(|&i| model.features()[i].formula.text(&model.schema));
    let inherited = Inherited {
        schema: with_read_levels(model, &kept),
        classes: kept.iter().map(|&i| classes_of(model, i)).collect(),
        was_searched: settings.effort > 0.0,
    };
    let method = Method::Auto(AutoOptions {
        effort: 0.0,
        max_features: None,
        fixed_features: texts.chain(edit.add.iter().cloned()).collect(),
        initial_features: Vec::new(),
        inherited: Some(inherited),
        ..settings.clone()
    });
    let history = options.history.as_ref().or(model.schema.history.as_deref()).cloned();
    let mut given =
        Options { method, history, offset_is_reversed: model.options.offset_is_reversed, ..options.clone() };
    if given.objective.link == LinkChoice::Auto && model.objective()?.link() == Link::Log {
        given.objective.link = if given.objective.loss == "squared" { LinkChoice::Log } else { LinkChoice::Auto };
    }
    let variance_power = model.options.objective.variance_power;
    given.objective.variance_power = variance_power;
    dropping::ignore_dropped_columns(edit, training.table, &mut given);
    // The formulas name the target whose past they read.
    let target = &mut training.target.clone();
    given.history.iter().for_each(|history| target.name.clone_from(&history.target));
    let training = Training { target, ..training };
    let mut fit = fit(training, &given, hooks)?;
    let new = &mut fit.model;
    keep_names(new, model, &kept);
    absent::keep_effects(new, model, training)?;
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

/// Those of several classes whose sums read a feature.
fn classes_of(model: &Model, feature: usize) -> Vec<String> {
    let coefs = model.coefs(feature).filter(|coefs| coefs.len() > 1).unwrap_or_default();
    model.target.classes.iter().zip(coefs).filter(|pair| pair.1 != 0.0).map(|pair| pair.0.clone()).collect()
}

/// The model's schema with the levels of only those categories that the `kept` features read.
fn with_read_levels(model: &Model, kept: &[usize]) -> Schema {
    let is_read = Formula::read_by(kept.iter().map(|&i| &model.features()[i].formula), &model.schema);
    let mut schema = model.schema.clone();
    for (variable, is_read) in schema.variables.iter_mut().zip(is_read) {
        if let (Domain::Category { levels }, false) = (&mut variable.domain, is_read) {
            levels.clear();
        }
    }
    schema
}

/// A feature that stayed gets its old name, and a new one a number after all the old ones.
fn keep_names(new: &mut Model, old: &Model, kept: &[usize]) {
    let (mut open, mut names) = (kept.to_vec(), Vec::new());
    let rank = |feature: &Feature| feature.name.strip_prefix('f')?.split('_').next()?.parse::<u32>().ok();
    let last = old.features().iter().filter_map(rank).max().unwrap_or(0) as usize;
    for (position, feature) in new.features().iter().enumerate() {
        let (text, classes) = (feature.formula.text(&new.schema), classes_of(new, position));
        let is_same = |&i: &usize| {
            let had = classes_of(old, i);
            old.features()[i].formula.text(&old.schema) == text
                && (had.is_empty() || classes.is_empty() || had.iter().any(|class| classes.contains(class)))
        };
        names.push(open.iter().position(is_same).map(|at| old.features()[open.remove(at)].name.clone()));
    }
    new.representation.name_features(&new.schema, &new.target.name, names, last);
}
