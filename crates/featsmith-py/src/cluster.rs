//! Work that Python hands to other processes. It travels as bytes, which only this module reads.

use std::time::Duration;

use featsmith::search::{self, Answer, Cluster, Job, Parts, Polished, Question};
use featsmith::{Error, Result};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::data::PyTraining;
use crate::fault::{callers, detached};

fn pack(value: &impl Serialize) -> Result<Vec<u8>> {
    rmp_serde::to_vec_named(value).map_err(|error| Error::Usage(format!("cannot send work to the cluster: {error}")))
}

fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let advice = "the client and every worker need the same version of featsmith";
    rmp_serde::from_slice(bytes).map_err(|error| Error::Usage(format!("{advice} ({error})")))
}

/// A `featsmith._cluster.Cluster`.
#[derive(FromPyObject)]
pub struct PyCluster {
    search: Py<PyAny>,
}

impl Cluster for PyCluster {
    fn run(&self, job: &Job, count: usize, limit: Option<Duration>) -> Result<Vec<Option<Polished>>> {
        let (job, seconds) = (pack(job)?, limit.map(|limit| limit.as_secs_f64()));
        let call = |py: Python<'_>| self.search.bind(py).call1((PyBytes::new(py, &job), count, seconds))?.extract();
        let models: Vec<Option<PyBackedBytes>> = Python::attach(call).map_err(callers)?;
        models.iter().map(|model| model.as_deref().map(unpack).transpose()).collect()
    }
}

/// A `featsmith._partitions.Partitions`.
#[derive(FromPyObject)]
pub struct PyParts {
    ask: Py<PyAny>,
}

impl Parts for PyParts {
    fn ask(&self, question: &Question, limit: Option<Duration>) -> Result<Option<Answer>> {
        let (bytes, seconds) = (pack(question)?, limit.map(|limit| limit.as_secs_f64()));
        let call = |py: Python<'_>| {
            Ok(self.ask.bind(py).call1((PyBytes::new(py, &bytes), question.columns(), seconds))?.extract()?)
        };
        let answer: Option<PyBackedBytes> = Python::attach(call).map_err(callers)?;
        answer.as_deref().map(unpack).transpose()
    }
}

/// Runs one search.
#[pyfunction]
pub fn run_job(py: Python<'_>, job: &[u8], position: usize, seconds: Option<f64>) -> PyResult<Vec<u8>> {
    detached(py, || pack(&unpack::<Job>(job)?.run(position, seconds)?))
}

/// Answers a question on one part of a table.
#[pyfunction]
pub fn answer(py: Python<'_>, question: &[u8], part: &PyTraining) -> PyResult<Vec<u8>> {
    detached(py, || pack(&unpack::<Question>(question)?.answer(part.borrowed())?))
}

/// Merges answers in order. There is none if there were none.
#[pyfunction]
pub fn merge(py: Python<'_>, answers: Vec<PyBackedBytes>) -> PyResult<Option<Vec<u8>>> {
    detached(py, || {
        let answers = answers.iter().map(|answer| unpack(answer)).collect::<Result<Vec<Answer>>>()?;
        answers.into_iter().reduce(Answer::merge).as_ref().map(pack).transpose()
    })
}

/// The rows that a search reads of a table with so many rows of positive weight.
#[pyfunction]
pub fn sample_positions(rows: u64, columns: usize, seed: u64) -> Vec<u64> {
    search::sample_positions(rows, columns, seed)
}
