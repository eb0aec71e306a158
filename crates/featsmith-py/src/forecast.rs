//! The rows of a forecast, as Python reads them.

use featsmith::model::ForecastRows;
use pyo3::prelude::*;

use crate::data::PyColumn;

/// As [`ForecastRows`], with a list for each field of the steps.
#[pyclass(name = "ForecastRows", module = "featsmith._featsmith", frozen, get_all)]
pub struct PyForecastRows {
    columns: Vec<PyColumn>,
    latest_rows: Vec<u32>,
    clocks: Vec<f64>,
    /// `None` unless the model knows its zone.
    instants: Option<Vec<f64>>,
    warnings: Vec<String>,
}

impl From<ForecastRows> for PyForecastRows {
    fn from(ForecastRows { steps, table, warnings }: ForecastRows) -> Self {
        Self {
            columns: table.columns().iter().cloned().map(PyColumn).collect(),
            latest_rows: steps.iter().map(|step| step.latest_row).collect(),
            clocks: steps.iter().map(|step| step.clock).collect(),
            instants: steps.iter().map(|step| step.instant).collect(),
            warnings,
        }
    }
}
