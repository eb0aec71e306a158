//! Work that Python hands to other processes. It travels as bytes, which only this module reads.

use std::time::Duration;

use featsmith::control::{Observer, Watch};
use featsmith::model::FoldSums;
use featsmith::search::{self, Answer, Cluster, Job, Parts, Question, Searched, Strata};
use featsmith::table::Task;
use featsmith::{Error, Result};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::callbacks::PyObserver;
use crate::data::{PyColumn, PyTraining, RowIndices, table};
use crate::fault::{callers, detached};
use crate::model::{PyModel, PyOverrides};

pub fn pack(value: &impl Serialize) -> Result<Vec<u8>> {
    rmp_serde::to_vec_named(value).map_err(|error| Error::Usage(format!("cannot send work to the cluster: {error}")))
}

pub fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let advice = "the client and every worker need the same version of featsmith";
    rmp_serde::from_slice(bytes).map_err(|error| Error::Usage(format!("{advice} ({error})")))
}

/// A `featsmith._cluster.Cluster`.
#[derive(FromPyObject)]
pub struct PyCluster {
    search: Py<PyAny>,
}

impl Cluster for PyCluster {
    fn run(&self, job: &Job, count: usize, limit: Option<Duration>) -> Result<Vec<Option<Searched>>> {
        let job = pack(job)?;
        let seconds = limit.map(|limit| limit.as_secs_f64());
        let call = |py: Python<'_>| self.search.bind(py).call1((PyBytes::new(py, &job), count, seconds))?.extract();
        let models: Vec<Option<PyBackedBytes>> = Python::attach(call).map_err(callers)?;
        models.iter().map(|model| model.as_deref().map_or(Ok(None), unpack)).collect()
    }
}

/// A `featsmith._partitions.Partitions`.
#[derive(FromPyObject)]
pub struct PyParts {
    ask: Py<PyAny>,
    thinning: Option<Vec<f64>>,
}

impl Parts for PyParts {
    fn ask(&self, question: &Question, watch: &Watch) -> Result<Option<Answer>> {
        let bytes = pack(question)?;
        let seconds = watch.remaining().map(|limit| limit.as_secs_f64());
        let relations = question.relations().map(|relations| serde_json::json!(relations).to_string());
        let call = |py: Python<'_>| {
            Ok(self
                .ask
                .bind(py)
                .call1((PyBytes::new(py, &bytes), question.columns(), relations, seconds))?
                .extract()?)
        };
        let answer: Option<PyBackedBytes> = Python::attach(call).map_err(callers)?;
        answer.as_deref().map(unpack).transpose()
    }

    fn thinning(&self) -> Option<Vec<f64>> {
        self.thinning.clone()
    }
}

/// Runs a task that `observer` may stop.
fn observed<T: Send>(
    py: Python<'_>,
    observer: Py<PyAny>,
    task: impl FnOnce(Observer) -> Result<T> + Send,
) -> PyResult<T> {
    let observer = PyObserver::new(observer);
    let result = detached(py, || task(&|progress| observer.hear(progress)));
    observer.into_result()?;
    result
}

/// Runs one search.
#[pyfunction]
pub fn run_job(
    py: Python<'_>,
    job: &[u8],
    position: usize,
    seconds: Option<f64>,
    observer: Py<PyAny>,
) -> PyResult<Vec<u8>> {
    observed(py, observer, |observer| pack(&unpack::<Job>(job)?.run(position, seconds, observer)?))
}

/// Answers a question on one part of a table, unless it is stopped.
#[pyfunction]
pub fn answer(py: Python<'_>, question: &[u8], part: &PyTraining, observer: Py<PyAny>) -> PyResult<Option<Vec<u8>>> {
    observed(py, observer, |observer| {
        unpack::<Question>(question)?.answer(part.borrowed(), observer)?.as_ref().map(pack).transpose()
    })
}

/// Merges answers in order. There is none if there were none.
#[pyfunction]
pub fn merge(py: Python<'_>, answers: Vec<PyBackedBytes>) -> PyResult<Option<Vec<u8>>> {
    detached(py, || {
        let answers = answers.iter().map(|answer| unpack(answer)).collect::<Result<Vec<Answer>>>()?;
        answers.into_iter().reduce(Answer::merge).as_ref().map(pack).transpose()
    })
}

/// What one part of the training table, with a fold for each row, adds to the cells of the model's lookups.
#[pyfunction]
pub fn fold_sums(py: Python<'_>, model: &PyModel, part: &PyTraining, folds: RowIndices) -> PyResult<Vec<u8>> {
    let part = part.borrowed();
    let folds = folds.as_array().to_vec();
    detached(py, || pack(&model.0.fold_sums(part.table, part.target, part.weights, &folds)?))
}

/// Merges such sums in order. There are none if there were none.
#[pyfunction]
pub fn merge_fold_sums(py: Python<'_>, sums: Vec<PyBackedBytes>) -> PyResult<Option<Vec<u8>>> {
    detached(py, || {
        let sums = sums.iter().map(|sums| unpack(sums)).collect::<Result<Vec<FoldSums>>>()?;
        sums.into_iter().reduce(FoldSums::merge).as_ref().map(pack).transpose()
    })
}

/// The cross-fitted lookups of one part, given the sums of all.
#[pyfunction]
pub fn out_of_fold(
    py: Python<'_>,
    model: &PyModel,
    sums: &[u8],
    columns: Vec<PyColumn>,
    folds: RowIndices,
) -> PyResult<PyOverrides> {
    let folds = folds.as_array().to_vec();
    detached(py, || model.0.out_of_fold(&unpack(sums)?, &table(columns, folds.len())?, &folds)).map(PyOverrides)
}

/// The uniform sample of a table with so many rows of positive weight.
#[pyfunction]
pub fn sample_positions(rows: u64, columns: usize, seed: u64) -> Vec<u64> {
    search::sample_positions(rows, columns, seed)
}

/// The kinds of target in a table, by which its sample is topped up.
#[pyclass(name = "Strata", module = "featsmith._featsmith", frozen)]
pub struct PyStrata(Strata);

#[pymethods]
impl PyStrata {
    #[new]
    fn new(sizes: Vec<u64>, are_classes: bool, columns: usize) -> Self {
        let task = if are_classes { Task::Classification } else { Task::Regression };
        Self(Strata { sizes, task, columns })
    }

    fn ranks(&self, seed: u64) -> Vec<Vec<u64>> {
        self.0.ranks(seed)
    }

    fn thinning(&self, sampled: RowIndices) -> Option<Vec<f64>> {
        self.0.thinning(&sampled.as_array().to_vec())
    }
}
