//! A design fitted to some rows, and the learner that is fitted to that.

use std::borrow::Cow;

use super::problem::Problem;
use super::trained::Trained;
use crate::Result;
use crate::control::Watch;
use crate::learner::{Fitted, Lesson};
use crate::linear::Term;
use crate::model::{Design, Limits, Override, Representation};
use crate::random::{sample, stream};
use crate::table::{Fold, Matrix, Target};

/// The cells of inputs and predictions of a quick fit, within these bounds on the rows.
pub(super) const QUICK_CELLS: usize = 2_000_000;
const LEAST_QUICK_ROWS: usize = 100;
const MOST_QUICK_ROWS: usize = 50_000;

/// So few of `rows` that a fit of `design` to them may follow a stop.
pub(super) fn quick_rows(problem: &Problem, design: &Design, rows: &[u32]) -> Vec<u32> {
    let raw = if design.view.raw { Design::raw_formulas(&problem.schema, &problem.data).len() } else { 0 };
    let width = raw + design.features.len() + problem.target.width();
    // Where only some rows were cross-fitted, the others must not teach a learner.
    let is_crossed = |&row: &u32| design.overrides.first().is_none_or(|crossed| !crossed.values[row as usize].is_nan());
    let rows: Vec<u32> = rows.iter().copied().filter(is_crossed).collect();
    let limit = (QUICK_CELLS / width).clamp(LEAST_QUICK_ROWS, MOST_QUICK_ROWS);
    sample(&rows, limit, &mut stream(problem.options.seed, &[]))
}

/// A design fitted to some rows, ready for a learner.
pub(super) struct Prepared {
    pub representation: Representation,
    rows: Vec<u32>,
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

    /// The whole model. The `learner` is in the form that a model keeps.
    pub fn with_learner(self, problem: &Problem, learner: Option<Fitted>) -> Trained {
        let mut limits = Limits::default();
        if let Some(Fitted::Linear(linear)) = &learner
            && problem.objective.outputs() == 1
        {
            let scaling = self.representation.scaling();
            let inverse: Vec<_> = scaling.iter().map(|(center, scale)| (-center / scale, scale.recip())).collect();
            let predictor = linear.clone().unscaled(&inverse).predictors(&self.x);
            limits = problem.limits(linear.link, &predictor, &self.rows);
        }
        Trained { representation: self.representation, learner, limits }
    }

    /// The learner's matrix on other rows.
    pub fn matrix(&self, problem: &Problem, rows: &[u32]) -> Matrix {
        let data = problem.data_for(self.representation.formulas(true), rows);
        self.representation.matrix(&data, problem.options.clip)
    }
}
