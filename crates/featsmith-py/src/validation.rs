//! Evidence on new rows, which Python may hand over in parts.

use featsmith::model::Oddities;
use featsmith::model::validation::{NewRows, Tally, Validation};
use featsmith::table::Column;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::arrays::{Aligned1, Aligned2};
use crate::cluster::{pack, unpack};
use crate::data::{PyColumn, matrix, table};
use crate::fault::detached;
use crate::model::{PyModel, TO_UNCLIP};

/// As `_validating.NewRows`.
#[derive(FromPyObject)]
struct PyNewRows<'py> {
    columns: Vec<PyColumn>,
    rows: usize,
    /// Only those of a learner that the model does not hold.
    predictions: Option<Aligned2<'py, f64>>,
    target: Option<PyColumn>,
    weights: Option<Aligned1<'py, f64>>,
    compare: Option<Aligned2<'py, f64>>,
    by: Vec<PyColumn>,
}

/// The packed tally of some rows, and the warnings on their predictions.
#[pyfunction]
fn tally_rows(py: Python<'_>, model: &PyModel, new: PyNewRows) -> PyResult<(Vec<u8>, Vec<String>)> {
    let PyNewRows { columns, rows, predictions, target, weights, compare, by } = new;
    let (predictions, compare) = (predictions.as_ref().map(matrix), compare.as_ref().map(matrix));
    let weights = weights.map(|weights| weights.as_array().to_vec());
    let by: Vec<Column> = by.into_iter().map(|column| column.0).collect();
    detached(py, || {
        let table = table(columns, rows)?;
        let (predictions, oddities) = match predictions {
            Some(predictions) => (predictions, Oddities::default()),
            None => model.0.predict(&table, Some(1)).map(|applied| (applied.values, applied.oddities))?,
        };
        let target = target.as_ref().map(|target| &target.0);
        let (weights, compare) = (weights.as_deref(), compare.as_ref());
        let rows = NewRows { table: &table, predictions: &predictions, target, weights, compare, by: &by };
        Ok((pack(&Tally::new(&model.0, rows)?)?, oddities.warnings(TO_UNCLIP)))
    })
}

/// The figures of all these tallies as JSON, and their page.
#[pyfunction]
fn validation(py: Python<'_>, model: &PyModel, tallies: Vec<PyBackedBytes>) -> PyResult<(String, String)> {
    detached(py, || {
        let mut all = Tally::default();
        for tally in &tallies {
            all.merge(unpack(tally)?);
        }
        let validation = Validation::new(&model.0, &all)?;
        Ok((validation.record().to_string(), featsmith_export::report::validation_html(&model.0, &validation)?))
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(tally_rows, module)?)?;
    module.add_function(wrap_pyfunction!(validation, module)?)
}
