//! Python objects as the engine's learner, scorer and observer.

use std::sync::OnceLock;

use featsmith::Result;
use featsmith::control::Progress;
use featsmith::learner::{Answer, Learner, Lesson};
use featsmith::search::Scorer;
use featsmith::table::{Matrix, Target};
use numpy::PyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrays::{Aligned1, Aligned2};
use crate::data::{array, matrix};
use crate::fault::callers;

/// Numbers, or each row's position among the engine's classes.
fn target_array<'py>(py: Python<'py>, target: &Target) -> Bound<'py, PyAny> {
    match target {
        Target::Numbers(values) => PyArray1::from_slice(py, values).into_any(),
        Target::Classes { labels, .. } => PyArray1::from_slice(py, labels).into_any(),
    }
}

/// A `featsmith._learner.Learner`.
#[derive(FromPyObject)]
pub struct PyLearner {
    name: String,
    is_tree_ensemble: bool,
    fit_predict: Py<PyAny>,
}

impl Learner for PyLearner {
    fn fit_predict(&self, lesson: &Lesson, test: &Matrix) -> Result<Answer> {
        let call = |py: Python<'_>| {
            let weights = lesson.weights.map(|weights| PyArray1::from_slice(py, weights));
            let x = array(py, lesson.x.clone());
            let target = target_array(py, lesson.target);
            let answer = self.fit_predict.bind(py).call1((x, target, weights, array(py, test.clone())))?;
            let (predictions, relevance): (Aligned2<f64>, Option<Aligned1<f64>>) = answer.extract()?;
            let found = predictions.as_array().dim();
            let expected = (test.rows(), lesson.target.width());
            if found != expected {
                let name = &self.name;
                return Err(PyValueError::new_err(format!("{name} predicted the shape {found:?}, not {expected:?}")));
            }
            Ok(Answer {
                predictions: matrix(&predictions),
                relevance: relevance.map(|sizes| sizes.as_array().to_vec()).filter(|sizes| sizes.len() == test.width()),
            })
        };
        Python::attach(call).map_err(callers)
    }

    fn is_tree_ensemble(&self) -> bool {
        self.is_tree_ensemble
    }

    fn name(&self) -> String {
        self.name.clone()
    }
}

/// A `featsmith._scoring.Scorer`.
#[derive(FromPyObject)]
pub struct PyScorer {
    name: String,
    score: Py<PyAny>,
}

impl Scorer for PyScorer {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn score(&self, target: &Target, predictions: &Matrix, weights: Option<&[f64]>) -> Result<f64> {
        let call = |py: Python<'_>| {
            let weights = weights.map(|weights| PyArray1::from_slice(py, weights));
            self.score.bind(py).call1((target_array(py, target), array(py, predictions.clone()), weights))?.extract()
        };
        Python::attach(call).map_err(callers)
    }
}

/// A callable that hears of progress and says whether to go on.
pub struct PyObserver {
    callable: Py<PyAny>,
    raised: OnceLock<PyErr>,
}

impl PyObserver {
    pub fn new(callable: Py<PyAny>) -> Self {
        Self { callable, raised: OnceLock::new() }
    }

    /// Runs pending signal handlers and then the callable. An exception from either interrupts the fit.
    pub fn hear(&self, progress: Progress) -> bool {
        let call = |py: Python<'_>| {
            py.check_signals()?;
            self.callable.bind(py).call1((progress.stage, progress.done, progress.total))?.is_truthy()
        };
        self.raised.get().is_none()
            && Python::attach(call).unwrap_or_else(|error| {
                self.raised.get_or_init(|| error);
                false
            })
    }

    /// The exception that interrupted the fit, if one did.
    pub fn into_result(self) -> PyResult<()> {
        self.raised.into_inner().map_or(Ok(()), Err)
    }
}
