//! What one feature does to the prediction, and how surely.

use featsmith::eval::Tape;
use featsmith::formula::Formula;
use featsmith::model::plots::Misfit;
use featsmith::model::{By, Feature, Model, Source};
use featsmith::table::Data;

use super::terms::Terms;

/// A band or a whisker reaches this many standard errors to each side.
const REACH: f64 = 2.0;

/// The effect that a group of rows would have by itself, and how far its whisker reaches on each side.
#[derive(Clone, Copy)]
pub struct Dot {
    pub x: f64,
    pub effect: f64,
    pub margin: f64,
    /// Whether its whisker falls short of the fitted effect.
    pub is_misfit: bool,
}

impl Dot {
    /// That of a `misfit` of a feature with this coefficient, where the `fitted` effect lies at `x`.
    pub fn new(misfit: &Misfit, coef: f64, x: f64, fitted: f64) -> Self {
        let margin = REACH * coef.abs() * misfit.error;
        Self { x, effect: fitted + coef * misfit.gap, margin, is_misfit: misfit.gap.abs() > REACH * misfit.error }
    }
}

/// A feature in the sum that it bears on most, or by its own values where the learner is not linear.
pub struct FeatureEffect<'a> {
    pub model: &'a Model,
    pub position: usize,
    pub terms: Terms,
    pub coef: f64,
    /// The feature's value whose effect is stated as none.
    center: f64,
    /// Its mean on the training rows.
    pub mean: f64,
    errors: Option<Vec<f64>>,
}

impl<'a> FeatureEffect<'a> {
    pub fn new(model: &'a Model, position: usize) -> Self {
        let input = model.representation.inputs.iter().position(|input| input.source == Source::Feature(position));
        let known = model.coefs(position).zip(model.explanation(By::Feature).ok()).zip(input);
        let Some(((coefs, explanation), input)) = known else {
            return Self {
                model,
                position,
                terms: Terms::new(model, None),
                coef: 1.0,
                center: 0.0,
                mean: 0.0,
                errors: None,
            };
        };
        let output = (0..coefs.len()).max_by(|&a, &b| coefs[a].abs().total_cmp(&coefs[b].abs())).unwrap_or(0);
        let mut terms = Terms::new(model, Some(output));
        let mut coef = coefs[output];
        let mut errors = model.errors_of(position, output);
        // Where it moves several classes, the odds against all others change by no one factor, but those of a pair do.
        if coefs.iter().filter(|&&coef| coef != 0.0).count() > 1 {
            let gap = |&other: &usize| (coef - coefs[other]).abs();
            let rival = (0..coefs.len()).max_by(|a, b| gap(a).total_cmp(&gap(b))).unwrap_or(0);
            terms = Terms::of_pair(model, output, rival);
            (coef, errors) = (coef - coefs[rival], None);
        }
        let mean = explanation.centers[input];
        let center = if is_stated_as_it_stands(&model.features()[position].formula) { 0.0 } else { mean };
        Self { model, position, terms, coef, center, mean, errors }
    }

    pub fn feature(&self) -> &'a Feature {
        &self.model.features()[self.position]
    }

    /// The effect of one of the feature's values.
    pub fn of(&self, value: f64) -> f64 {
        self.coef * (value - self.center)
    }

    /// How far it moves a row on average, such as `±4%`. Only a linear learner says.
    pub fn size(&self) -> Option<String> {
        let size = self.model.linear().and(self.model.plots.sizes.get(self.position))?;
        Some(self.terms.either_way(self.coef * size))
    }

    pub fn misfits(&self) -> &'a [Misfit] {
        self.model.plots.misfits.get(self.position).map_or(&[], Vec::as_slice)
    }

    pub fn dot(&self, misfit: &Misfit, x: f64, fitted: f64) -> Dot {
        Dot::new(misfit, self.coef, x, fitted)
    }

    /// Those along its one axis, where `fitted` gives its effect.
    pub fn dots(&self, fitted: impl Fn(f64) -> f64) -> Vec<Dot> {
        self.misfits().iter().map(|misfit| self.dot(misfit, misfit.at[0], fitted(misfit.at[0]))).collect()
    }

    /// That of the rows at one place, such as a cell of a table.
    pub fn dot_at(&self, place: f64, fitted: f64) -> Option<Dot> {
        let misfit = self.misfits().iter().find(|misfit| misfit.at == [place])?;
        Some(self.dot(misfit, place, fitted))
    }

    /// Whether it is an interaction of columns of which one has a feature of its own.
    pub fn is_beside_own_effects(&self) -> bool {
        let columns = self.feature().formula.variables();
        let is_own = |other: &Feature| matches!(other.formula.variables()[..], [only] if columns.contains(&only));
        columns.len() > 1 && self.model.features().iter().any(is_own)
    }

    /// How far the band reaches on each side of each of so many slots.
    pub fn margins(&self, slots: usize) -> Vec<f64> {
        self.errors.as_ref().map_or(vec![0.0; slots], |errors| errors.iter().map(|error| REACH * error).collect())
    }

    /// The effect of a closed form's value, and its margin.
    pub fn of_closed(&self, value: f64) -> (f64, f64) {
        (self.of(value), self.margins(1)[0] * (value - self.center).abs())
    }
}

/// Whether the rating table has a line for each of a feature's effects, which its card then states alike.
pub fn is_stated_as_it_stands(feature: &Formula) -> bool {
    feature.is_condition() || feature.has_tokens() || feature.slots().is_some_and(|(slots, _)| slots.are_effects())
}

/// The value of the feature at a position, where the one `variable` that it reads is `x`.
pub fn value_at(model: &Model, position: usize, variable: u32, x: f64) -> f64 {
    let data = Data::of_one_variable(variable, vec![x], &model.schema);
    let feature = &model.features()[position..=position];
    let (values, _) = Feature::values(feature, &data, 0..1, model.options.clip, &mut Tape::default());
    values.at(0, 0)
}
