//! Failures of the engine as Python exceptions.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, PoisonError};

use featsmith::{Error, Result, memory};
use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

/// What the latest panic said, and where.
static LAST_PANIC: Mutex<String> = Mutex::new(String::new());

/// Keeps a panic's text for the exception, in place of printing it. The hook belongs to this library alone.
pub fn silence_panics() {
    std::panic::set_hook(Box::new(|panic| {
        *LAST_PANIC.lock().unwrap_or_else(PoisonError::into_inner) = panic.to_string().replace('\n', " ");
    }));
}

/// Runs engine code without the GIL. A panic becomes a `RuntimeError`, since PyO3's own exception escapes
/// `except Exception` and would end a whole grid search.
pub fn detached<T: Send>(py: Python<'_>, job: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    match py.detach(|| catch_unwind(AssertUnwindSafe(job))) {
        Ok(result) => result.map_err(exception),
        Err(cause) if cause.is::<memory::Exhausted>() => Err(PyMemoryError::new_err(memory::PROBLEM)),
        Err(_) => {
            let panic = LAST_PANIC.lock().unwrap_or_else(PoisonError::into_inner);
            Err(PyRuntimeError::new_err(format!("this is a fault in featsmith; please report it: {panic}")))
        }
    }
}

/// As [`memory::claim`], for code that runs outside [`detached`].
pub fn claim<T>(count: usize) -> PyResult<()> {
    if memory::has_room::<T>(count) { Ok(()) } else { Err(PyMemoryError::new_err(memory::PROBLEM)) }
}

/// The caller's own exception, with its traceback, or a `ValueError` with the engine's sentence. One about a cell
/// also holds `cell`: its row from zero, its column and its problem.
pub fn exception(error: Error) -> PyErr {
    match error {
        Error::Caller(error) => {
            error.downcast::<PyErr>().map_or_else(|other| PyRuntimeError::new_err(other.to_string()), |raised| *raised)
        }
        Error::Cell { row, ref column, ref problem } => Python::attach(|py| {
            let raised = PyValueError::new_err(format!("{error} (position {row}, counting from 0)"));
            raised.value(py).setattr("cell", (row, column, problem)).err().unwrap_or(raised)
        }),
        error => PyValueError::new_err(error.to_string()),
    }
}

/// Carries a Python exception through the engine.
pub fn callers(error: PyErr) -> Error {
    Error::Caller(Box::new(error))
}

/// Reads settings that Python wrote as JSON.
pub fn parse<T: serde::de::DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| Error::Usage(format!("a parameter is not valid: {error}")))
}
