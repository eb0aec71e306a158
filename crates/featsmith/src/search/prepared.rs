//! A design fitted to some rows, and the learner that is fitted to that.

use std::borrow::Cow;

use super::offer::Offer;
use super::problem::Problem;
use crate::Result;
use crate::control::Watch;
use crate::eval::Tape;
use crate::learner::{Fitted, Lesson};
use crate::linear::Term;
use crate::model::{Design, Override, Representation, predictor_limits};
use crate::options::Method;
use crate::random::{sample, stream};
use crate::table::{Fold, Matrix, Target};

/// The cells of inputs and predictions that a stopped fit still has time for, within these bounds on the rows.
pub(super) const HURRIED_CELLS: usize = 2_000_000;
const LEAST_HURRIED_ROWS: usize = 100;
const MOST_HURRIED_ROWS: usize = 50_000;

/// The least and greatest value of a linear predictor.
pub(super) type Limits = Option<(f64, f64)>;

/// A sample of `rows` that a stopped fit of `design` has time for.
pub(super) fn hurried_rows(problem: &Problem, design: &Design, rows: &[u32]) -> Vec<u32> {
    let raw = if design.view.raw { Design::raw_formulas(&problem.schema, &problem.data).len() } else { 0 };
    let width = raw + design.features.len() + problem.target.width();
    // Where only some rows were cross-fitted, the others must not teach a learner.
    let is_crossed = |&row: &u32| design.overrides.first().is_none_or(|crossed| !crossed.values[row as usize].is_nan());
    let rows: Vec<u32> = rows.iter().copied().filter(is_crossed).collect();
    let limit = (HURRIED_CELLS / width).clamp(LEAST_HURRIED_ROWS, MOST_HURRIED_ROWS);
    sample(&rows, limit, &mut stream(problem.options.seed, &[]))
}

/// A design fitted to some rows, ready for a learner.
pub(super) struct Prepared {
    pub representation: Representation,
    pub rows: Vec<u32>,
    x: Matrix,
    target: Target,
    weights: Option<Vec<f64>>,
    offsets: Option<Vec<f64>>,
    folds: Vec<Fold>,
}

impl Prepared {
    /// Fits `design` to `rows`.
    pub fn new(problem: &Problem, design: &Design, rows: &[u32]) -> Self {
        Self::unless_stopped(problem, design, rows, &Watch::default()).expect("the default watch never stops")
    }

    /// Fits `design` to `rows`, or to the [`hurried_rows`] among them if `watch` stops first.
    pub fn in_time(problem: &Problem, design: &Design, rows: &[u32], watch: &Watch) -> Self {
        Self::unless_stopped(problem, design, rows, watch)
            .unwrap_or_else(|| Self::new(problem, design, &hurried_rows(problem, design, rows)))
    }

    /// Fits `design` to `rows`, unless `watch` stops first.
    pub fn unless_stopped(problem: &Problem, design: &Design, rows: &[u32], watch: &Watch) -> Option<Self> {
        watch.go_on()?;
        let weights = problem.weights_of(rows);
        let overrides: Vec<Override> = design.overrides.iter().map(|values| values.take(rows)).collect();
        let data = if design.view.raw { problem.data.part(rows) } else { problem.data_for(&design.features, rows) };
        let (mut representation, mut x) = Representation::learn_unless_stopped(
            design,
            &overrides,
            &problem.schema,
            &data,
            weights.as_deref(),
            watch,
        )?;
        if problem.context.facts.centers_on_medians {
            x = representation.center_on_medians(&overrides, &data);
        }
        Some(Self {
            representation,
            rows: rows.to_vec(),
            x,
            target: problem.target.take(rows),
            weights,
            offsets: problem.offsets_of(rows),
            folds: Fold::within(&problem.folds, rows),
        })
    }

    /// What the learner is fitted to.
    pub fn lesson<'a>(&'a self, problem: &'a Problem, watch: &'a Watch) -> Lesson<'a> {
        Lesson {
            x: &self.x,
            target: &self.target,
            weights: self.weights.as_deref(),
            folds: &self.folds,
            objective: &problem.objective,
            offsets: self.offsets.as_deref(),
            seed: problem.options.seed,
            watch,
        }
    }

    /// The native learner on these rows, in the form that a model keeps.
    pub fn fit(&self, problem: &Problem, watch: &Watch) -> Result<Fitted> {
        // A fit that was cut short still deserves a learner that has had a moment to converge.
        Ok(self.fit_scaled(problem, &watch.with_grace())?.unscaled(&self.representation.scaling()))
    }

    /// The native learner on the standardised inputs. One whose coefficient would break a monotonic constraint is left
    /// out, and the rest are fitted again.
    pub fn fit_scaled(&self, problem: &Problem, watch: &Watch) -> Result<Fitted> {
        let bounds = problem.monotony.coef_bounds(&self.representation);
        let mut x = Cow::Borrowed(&self.x);
        let is_wrong =
            |term: &Term| bounds.get(term.input).is_some_and(|&(low, high)| !(low..=high).contains(&term.coef));
        loop {
            let mut fitted = Fitted::new(problem.options.learner(), &Lesson { x: &x, ..self.lesson(problem, watch) })?;
            let Fitted::Linear(linear) = &mut fitted else { return Ok(fitted) };
            let mut wrong: Vec<Term> = linear.terms.extract_if(.., |term| is_wrong(term)).collect();
            wrong.retain(|term| x.column(term.input).iter().any(|&value| value != 0.0));
            if wrong.is_empty() || watch.stopped() {
                return Ok(fitted);
            }
            for term in wrong {
                x.to_mut().column_mut(term.input).fill(0.0);
            }
        }
    }

    /// The learner of the `offer` that this was prepared from: its own linear model, or else the native one.
    pub fn learner_of(&self, problem: &Problem, offer: &Offer, watch: &Watch) -> Result<Fitted> {
        match &offer.design.linear {
            Some(linear) if offer.keeps_linear => Ok(Fitted::Linear(linear.clone())),
            _ => self.fit(problem, watch),
        }
    }

    /// The bounds of the default search's linear predictor, and the narrower ones that the target on these rows may
    /// set. The learner is in the form that a model keeps.
    pub fn limits(&self, problem: &Problem, learner: Option<&Fitted>) -> (Limits, Limits) {
        let Some(Fitted::Linear(linear)) = learner else { return (None, None) };
        if !matches!(problem.options.method, Method::Auto(_)) || problem.objective.outputs() != 1 {
            return (None, None);
        }
        let scaling = self.representation.scaling();
        let inverse: Vec<(f64, f64)> = scaling.iter().map(|(center, scale)| (-center / scale, scale.recip())).collect();
        let predictor = linear.clone().unscaled(&inverse).predictors(&self.x);
        (predictor_limits(linear.link, &predictor), problem.target_limits(linear.link, &predictor, &self.rows))
    }

    /// The learner's matrix on other rows.
    pub fn matrix(&self, problem: &Problem, rows: &[u32]) -> Matrix {
        let data = problem.data_for(self.representation.formulas(true), rows);
        self.representation.matrix(&data, problem.options.clip)
    }
}

/// A representation with its learner, in the form that a model keeps.
#[derive(Clone)]
pub(super) struct Trained {
    pub representation: Representation,
    pub learner: Fitted,
}

impl Trained {
    /// Its predictions of [`Problem::target`] on the given rows.
    pub fn predict(&self, problem: &Problem, rows: &[u32]) -> Matrix {
        let representation = &self.representation;
        let mut tape = Tape::default();
        let data = problem.data_for(representation.formulas(true), rows);
        let (features, _) = representation.feature_values(&data, 0..rows.len(), problem.options.clip, &mut tape);
        let inputs = representation.input_values(&features, &data, 0..rows.len(), &mut tape);
        let inputs = if self.learner.stays_scaled() { representation.scaled(inputs) } else { inputs };
        predict(problem, &self.learner, rows, &inputs, &Watch::default()).expect("the default watch never stops")
    }
}

/// What a learner predicts of rows with these inputs, offsets included. A slow one gives up once `watch` has stopped.
pub(super) fn predict(
    problem: &Problem,
    learner: &Fitted,
    rows: &[u32],
    inputs: &Matrix,
    watch: &Watch,
) -> Option<Matrix> {
    match learner {
        Fitted::Linear(linear) => {
            let offsets = problem.offsets_of(rows);
            Some(linear.link.predict(linear.predictors(inputs), None, offsets.as_deref()))
        }
        other => other.predict_unless_stopped(inputs, watch),
    }
}
