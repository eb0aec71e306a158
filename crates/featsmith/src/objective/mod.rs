//! What a fit minimises. Each loss is one file; solvers, searches and exports know only [`Objective`].

mod absolute;
mod adjustments;
mod gamma;
mod huber;
mod link;
mod logistic;
mod loss;
mod poisson;
mod quantile;
mod response;
mod softmax;
mod squared;
#[cfg(test)]
mod tests;
mod tweedie;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::adjustments::Adjustments;
pub use self::link::{Link, LinkChoice};
use self::loss::{Dispersion, Loss, Settings};
pub use self::loss::{Kernel, LossOptions};
pub use self::poisson::poisson_deviance;
pub use self::response::{Derivatives, Response};
use crate::error::choose;
use crate::eval::Float;
use crate::table::{Matrix, Target, Task, stats};
use crate::vector::vectorised;
use crate::{Error, Result};

type Constructor = fn(&Settings) -> Result<Arc<dyn Loss>>;

/// The losses of a regression, under the names that users type.
const LOSSES: &[(&str, Constructor)] = &[
    ("squared", squared::new),
    ("poisson", poisson::new),
    ("gamma", gamma::new),
    ("tweedie", tweedie::new),
    ("huber", huber::new),
    ("quantile", quantile::new),
];

/// The longest step that one row may ask for, as [`Objective::damp`] takes it, in a fit that should converge in
/// few steps.
const EXACT_STEP: f64 = 64.0;
/// The same where a Hessian must also hold for long steps, as when it prices a new feature.
pub const CAUTIOUS_STEP: f64 = 4.0;
/// The rows that [`Objective::roughly_adapted`] smooths for.
const ROUGH_ROWS: f64 = 20.0;
/// A loss is adapted anew when its residuals' spread or its dispersion has changed by this share.
const SETTLED: f64 = 0.01;
/// A fit and its adaptation take turns at most this often.
pub const ADAPTATIONS: usize = 15;

/// A loss with its link, at one size of the residuals.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "Settings", into = "Settings")]
pub struct Objective {
    settings: Settings,
    /// The loss that the user named, by which predictions are judged.
    named: Arc<dyn Loss>,
    /// The loss that solvers minimise. It is another only under a link that is not the named loss's own.
    fitted: Arc<dyn Loss>,
}

impl TryFrom<Settings> for Objective {
    type Error = Error;

    fn try_from(settings: Settings) -> Result<Self> {
        let options = &settings.options;
        let named = choose("loss", &options.loss, LOSSES)?(&settings)?;
        if settings.task().is_classification() {
            if let Some(option) = options.for_numbers_only() {
                return Err(Error::Usage(format!("{option} is for counts and other numbers, not classes")));
            }
            let loss = if settings.classes == 2 { logistic::new() } else { softmax::new() };
            return Ok(Self { settings, named: Arc::clone(&loss), fitted: loss });
        }
        let fitted = match options.link.link().filter(|&link| link != named.link()) {
            None => Arc::clone(&named),
            Some(link) => named.under(link, &settings).ok_or_else(|| {
                Error::Usage(format!("{} always has the {} link", named.title(), named.link().name()))
            })?,
        };
        Ok(Self { settings, named, fitted })
    }
}

impl From<Objective> for Settings {
    fn from(objective: Objective) -> Self {
        objective.settings
    }
}

impl Objective {
    /// The objective for a target of so many classes, or of none.
    pub fn new(options: &LossOptions, classes: usize) -> Result<Self> {
        Settings { options: options.clone(), classes, ..Settings::default() }.try_into()
    }

    /// The names of the losses of a regression.
    pub fn names() -> impl Iterator<Item = &'static str> {
        LOSSES.iter().map(|&(name, _)| name)
    }

    /// Least squares.
    pub fn least_squares() -> Self {
        Self::of(Arc::new(squared::Squared))
    }

    /// The log loss of two classes.
    pub fn logistic() -> Self {
        Self { settings: Settings { classes: 2, ..Settings::default() }, ..Self::of(logistic::new()) }
    }

    /// The absolute error of a standardised target.
    pub fn absolute_error() -> Self {
        Self::of(Arc::new(absolute::Absolute))
    }

    fn of(loss: Arc<dyn Loss>) -> Self {
        Self { settings: Settings::default(), named: Arc::clone(&loss), fitted: loss }
    }

    /// How the linear predictor becomes a prediction.
    pub fn link(&self) -> Link {
        self.fitted.link()
    }

    /// The loss in words, such as `Poisson loss`.
    pub fn title(&self) -> String {
        if Arc::ptr_eq(&self.named, &self.fitted) {
            self.named.title()
        } else {
            format!("{} with a {} link", self.named.title(), self.link().name())
        }
    }

    /// What [`Objective::error`] is called.
    pub fn error_name(&self) -> &'static str {
        self.named.error_name()
    }

    /// What is predicted of the target, such as its `0.9 quantile`, unless that is its mean.
    pub fn statistic(&self) -> Option<String> {
        self.named.statistic()
    }

    /// The number of linear predictors.
    pub fn outputs(&self) -> usize {
        if self.link() == Link::Softmax { self.settings.classes } else { 1 }
    }

    /// Regression or classification.
    pub fn task(&self) -> Task {
        self.settings.task()
    }

    /// Whether this is least squares, which one Newton step solves, and whose Hessian never changes.
    pub fn is_quadratic(&self) -> bool {
        self.fitted.is_quadratic()
    }

    /// Whether predictions are judged by their squared error, under whatever link.
    pub fn is_judged_by_squares(&self) -> bool {
        self.named.is_quadratic()
    }

    /// Whether it takes its shape or its dispersion from the residuals, through [`Objective::adapted`].
    pub fn is_adaptive(&self) -> bool {
        self.fitted.dispersion() == Dispersion::FromGradients
    }

    /// The loss that is worth one nat. `None` where that is twice the mean loss of whatever model is at hand.
    pub fn dispersion(&self) -> Option<f64> {
        (self.fitted.dispersion() != Dispersion::FromDeviance).then_some(self.settings.dispersion)
    }

    /// Why a number cannot be a target, if it cannot.
    pub fn refusal(&self, target: f64) -> Option<String> {
        self.fitted.refusal(target).map(|needed| format!("{} needs a target that is {needed}", self.title()))
    }

    /// The loss of any learner's prediction of one response, with no smoothing and no scale.
    #[inline]
    pub fn error(&self, response: f64, prediction: f64) -> f64 {
        self.named.error(response, prediction)
    }

    /// The weighted sum of [`Objective::error`], given the mean that goes with each response.
    pub fn total_error(&self, response: &Response, means: &Matrix) -> f64 {
        response.total(means, |observed, mean| self.named.error(observed, mean))
    }

    /// The prediction with the least error on these responses.
    pub fn best_constant(&self, responses: &[f64], weights: Option<&[f64]>) -> f64 {
        self.named.best_constant(responses, weights)
    }

    /// What a solver is fitted to.
    pub fn response(&self, target: &Target, weights: Option<Vec<f64>>, offsets: Option<Vec<f64>>) -> Response {
        Response { values: self.link().responses(target), weights, offsets }
    }

    /// The intercepts to start from. Without offsets, they give the best constant.
    pub fn intercepts(&self, response: &Response) -> Vec<f64> {
        let weights = response.weights.as_deref();
        let level = response.offsets.as_ref().map_or(0.0, |offsets| self.link().typical(offsets, weights));
        let intercept = |responses: &[f64]| self.link().predictor(self.best_constant(responses, weights)) - level;
        response.values.columns().map(intercept).collect()
    }

    /// The loss on slices of `f32` or `f64`. One class among several is a logistic problem, whose offsets stand for
    /// the other classes.
    pub fn kernel(&self) -> &(impl Kernel<f32> + Kernel<f64> + ?Sized) {
        &*self.fitted
    }

    /// Raises each Hessian so that no row asks its predictor to move more than `longest` times its reach: 1 on a log
    /// or logistic scale, and otherwise its residual. Without this, a row where the loss is nearly straight would
    /// ask for a step without end.
    #[inline(always)]
    pub fn damp<T: Float>(&self, responses: &[T], predictors: &[T], gradients: &[T], hessians: &mut [T], longest: f64) {
        let is_identity = self.link() == Link::Identity;
        let reach_per_residual = if is_identity { 1.0 } else { 0.0 };
        let least_reach = if is_identity { self.settings.spread } else { 1.0 };
        let step_per_residual = T::of(reach_per_residual * longest);
        let least_step = T::of(least_reach * longest);
        let rows = hessians.iter_mut().zip(gradients).zip(responses).zip(predictors);
        vectorised(
            #[inline(always)]
            || {
                for (((hessian, &gradient), &response), &predictor) in rows {
                    let longest_step = step_per_residual * (response - predictor).abs() + least_step;
                    *hessian = hessian.max(gradient.abs() / longest_step);
                }
            },
        );
    }

    /// The loss and its derivatives on the rows from `first` on, given their linear predictors before any offset.
    pub fn derivatives(&self, response: &Response, first: usize, predictors: Matrix) -> Derivatives {
        self.damped_derivatives(response, first, predictors, EXACT_STEP)
    }

    /// The same on all rows of the response, with Hessians that also hold for long steps.
    pub fn cautious_derivatives(&self, response: &Response, predictors: Matrix) -> Derivatives {
        self.damped_derivatives(response, 0, predictors, CAUTIOUS_STEP)
    }

    fn damped_derivatives(&self, response: &Response, first: usize, predictors: Matrix, longest: f64) -> Derivatives {
        let rows = first..first + predictors.rows();
        let with_offsets = response.predictors(first, predictors);
        let responses: Vec<&[f64]> = response.values.columns().map(|column| &column[rows.clone()]).collect();
        let mut terms = self.fitted.on_rows(&responses, &with_offsets);
        if !self.is_quadratic() {
            for (output, responses) in responses.iter().enumerate() {
                let gradients = terms.gradients.column(output);
                let hessians = terms.hessians.column_mut(output);
                self.damp(responses, with_offsets.column(output), gradients, hessians, longest);
            }
        }
        terms.weighted(response.weights.as_ref().map(|weights| &weights[rows]))
    }

    /// The objective at the size of the residuals of these linear predictors, which are before any offset, if it is
    /// adaptive and that size has changed.
    pub fn adapted(&self, response: &Response, predictors: &Matrix) -> Option<Self> {
        self.adapted_for(predictors.rows() as f64, response, predictors)
    }

    /// As [`Objective::adapted`], but smoothed as for a few dozen rows, so that its Hessian holds for long steps.
    pub fn roughly_adapted(&self, response: &Response, predictors: &Matrix) -> Option<Self> {
        self.adapted_for(ROUGH_ROWS, response, predictors)
    }

    fn adapted_for(&self, rows: f64, response: &Response, predictors: &Matrix) -> Option<Self> {
        if !self.is_adaptive() {
            return None;
        }
        let means = self.link().means(response.predictors(0, predictors.clone()));
        let spread = response.residual_spread(means.column(0));
        let mut next = self.with(Settings { spread, rows, ..self.settings.clone() })?;
        let derivatives = next.cautious_derivatives(response, predictors.clone());
        next.settings.dispersion = derivatives.dispersion(response.weights.as_deref())?;
        let has_moved = |old: f64, new: f64| (new / old - 1.0).abs() > SETTLED;
        let has_changed = has_moved(self.settings.spread, next.settings.spread)
            || has_moved(self.settings.dispersion, next.settings.dispersion)
            || self.settings.rows != next.settings.rows;
        has_changed.then_some(next)
    }

    /// The same loss under this link, where the link was left open and the loss takes it.
    pub fn under(&self, link: Link) -> Self {
        let is_open = self.settings.options.link == LinkChoice::Auto;
        if !is_open || link == self.link() {
            return self.clone();
        }
        let mut settings = self.settings.clone();
        settings.options.link = if link == Link::Log { LinkChoice::Log } else { LinkChoice::Identity };
        self.with(settings).unwrap_or_else(|| self.clone())
    }

    /// The same objective for a table of so many rows.
    pub fn for_rows(&self, rows: f64) -> Self {
        self.with(Settings { rows, ..self.settings.clone() }).unwrap_or_else(|| self.clone())
    }

    /// As [`Objective::for_rows`], if the loss is smoothed over a width that narrows with the rows.
    pub fn sharpened(&self, rows: f64) -> Option<Self> {
        self.fitted.is_smoothed().then(|| self.for_rows(rows))
    }

    /// What to add to the intercept of a fit with these linear `predictors`, where it is clearly beside the statistic.
    pub fn recentering(&self, response: &Response, predictors: &Matrix) -> Option<f64> {
        if !self.fitted.is_smoothed() {
            return None;
        }
        let with_offsets = response.predictors(0, predictors.clone());
        let residuals = response.residuals(with_offsets.column(0));
        self.fitted.recentering(&residuals, response.weights.as_deref())
    }

    fn with(&self, settings: Settings) -> Option<Self> {
        settings.try_into().ok()
    }

    /// The centre and scale that bring the responses near 1, so that a prior means the same in any units.
    pub fn scaling(&self, responses: &[f64], weights: Option<&[f64]>) -> (f64, f64) {
        match self.link() {
            Link::Identity => stats::mean_and_spread(responses, weights),
            Link::Log => (0.0, stats::mean(responses, weights)),
            Link::Logistic | Link::Softmax => (0.0, 1.0),
        }
    }
}
