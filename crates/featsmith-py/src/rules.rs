//! The engine's names, limits and rules, so that Python states none of them a second time.

use featsmith::model::{CROSS_FOLDS, Decision, Metric};
use featsmith::objective::{LinkChoice, Objective};
use featsmith::options::{LearnerKind, Options};
use featsmith::table::{MOST_CLASSES, Task};
use numpy::PyArray1;
use pyo3::prelude::*;

use crate::arrays::{Aligned1, Aligned2};
use crate::data::matrix;
use crate::fault::{exception, parse};

/// `regression` or `classification`, where the options leave no doubt.
#[pyfunction]
fn implied_task(options: &str) -> PyResult<Option<&'static str>> {
    let task = parse::<Options>(options).map_err(exception)?.implied_task();
    Ok(task.map(|task| match task {
        Task::Regression => "regression",
        Task::Classification => "classification",
    }))
}

/// Each row's position among the classes.
#[pyfunction]
fn decide<'py>(
    py: Python<'py>,
    probabilities: Aligned2<'py, f64>,
    threshold: Option<f64>,
    positive: usize,
) -> Bound<'py, PyArray1<u32>> {
    PyArray1::from_vec(py, Decision { positive, threshold }.labels(&matrix(&probabilities)))
}

/// The form of a feature, given its nodes as the model file holds them.
#[pyfunction]
fn feature_kind(nodes: &str) -> PyResult<&'static str> {
    Ok(parse::<featsmith::formula::Formula>(nodes).map_err(exception)?.kind().name())
}

/// Refuses weights that cannot be numbers of rows.
#[pyfunction]
fn check_counts(weights: Aligned1<f64>) -> PyResult<()> {
    featsmith::search::check_counts(&weights.as_array().to_vec()).map_err(exception)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("CROSS_FOLDS", CROSS_FOLDS)?;
    module.add("LEARNERS", LearnerKind::NAMES.map(|choice| choice.0))?;
    module.add("LINKS", LinkChoice::NAMES.map(|choice| choice.0))?;
    module.add("LOSSES", Objective::names().collect::<Vec<_>>())?;
    module.add("METRICS", Metric::NAMES.map(|choice| choice.0))?;
    module.add("MOST_CLASSES", MOST_CLASSES)?;
    module.add_function(wrap_pyfunction!(implied_task, module)?)?;
    module.add_function(wrap_pyfunction!(feature_kind, module)?)?;
    module.add_function(wrap_pyfunction!(decide, module)?)?;
    module.add_function(wrap_pyfunction!(check_counts, module)?)
}
