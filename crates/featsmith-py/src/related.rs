//! Related tables on their way between Python and the engine: in memory, in files, or behind Python's own code.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use featsmith::Result;
use featsmith::control::{Control, Watch};
use featsmith::derive::related::{self, Coverage, Derived, RelatedRows, Tables};
use featsmith::table::related::{Aggregate, RelatedVariable, Relations};
use featsmith::table::{Column, Table};
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use serde_json::json;

use crate::cluster::{pack, unpack};
use crate::data::{PyColumn, RowIndices, table};
use crate::fault::{callers, detached, exception, parse};
use crate::model::on_file;

/// The columns of a table, and the number of its rows.
type PyTable = (Vec<PyColumn>, usize);

/// Where the rows of related tables are.
#[pyclass(name = "Tables", module = "featsmith._featsmith", frozen, from_py_object)]
#[derive(Clone)]
pub struct PyTables(pub Arc<dyn RelatedRows + Send>);

#[pymethods]
impl PyTables {
    /// Tables in memory, by name.
    #[new]
    fn new(tables: BTreeMap<String, PyTable>) -> PyResult<Self> {
        Ok(Self(Arc::new(in_memory(tables).map_err(exception)?)))
    }

    /// Tables that a `featsmith._by_key.ByKey` holds.
    #[staticmethod]
    fn elsewhere(holder: Py<PyAny>) -> Self {
        Self(Arc::new(Elsewhere(holder)))
    }

    /// The variables of the relations on these main rows, packed for [`merge_derived`].
    fn derive(&self, py: Python<'_>, relations: &str, main: PyTable, threads: usize) -> PyResult<Vec<u8>> {
        detached(py, || {
            let relations: Relations = parse(relations)?;
            let variables = Vec::from_iter(&relations.variables);
            let main = table(main.0, main.1)?;
            let control = Control::new(Some(threads), None, None)?;
            pack(&control.parallel(|| self.0.derive(&relations, &variables, &main, &control.watch))?)
        })
    }
}

fn in_memory(tables: BTreeMap<String, PyTable>) -> Result<Tables> {
    let named = |(name, (columns, rows))| Ok((name, table(columns, rows)?));
    tables.into_iter().map(named).collect::<Result<_>>().map(Tables)
}

pub fn for_python(table: &Table) -> PyTable {
    (table.columns().iter().cloned().map(PyColumn).collect(), table.rows())
}

/// Calls Python from whatever thread asks.
struct Elsewhere(Py<PyAny>);

impl RelatedRows for Elsewhere {
    fn heads(&self) -> Result<Tables> {
        in_memory(Python::attach(|py| self.0.bind(py).call_method0("heads")?.extract()).map_err(callers)?)
    }

    fn reached(&self, relations: &Relations, main: &Table) -> Result<Tables> {
        let arguments = (json!(relations).to_string(), for_python(main));
        in_memory(Python::attach(|py| self.0.bind(py).call_method1("reached", arguments)?.extract()).map_err(callers)?)
    }

    fn derive(
        &self,
        relations: &Relations,
        variables: &[&RelatedVariable],
        main: &Table,
        _: &Watch,
    ) -> Result<Derived> {
        let arguments = (json!(relations.with_variables(variables)).to_string(), for_python(main));
        let call =
            |py: Python<'_>| Ok(self.0.bind(py).call_method1("derive", arguments)?.extract::<PyBackedBytes>()?);
        let Derived { columns, coverage } = unpack(&Python::attach(call).map_err(callers)?)?;
        let derived = Table::new(columns, main.rows())?;
        let in_order = variables.iter().map(|variable| derived.column(&variable.name).cloned());
        Ok(Derived { columns: in_order.collect::<Result<_>>()?, coverage })
    }
}

/// For each related table, the columns that the variables of the relations read.
#[pyfunction]
fn columns_read(relations: &str) -> PyResult<BTreeMap<String, Vec<String>>> {
    let relations: Relations = parse(relations).map_err(exception)?;
    let aggregates: Vec<&Aggregate> = relations.variables.iter().map(|variable| &variable.aggregate).collect();
    let names = |table: usize| relations.columns_read(table, &aggregates).into_iter().map(str::to_owned).collect();
    Ok(relations.links.iter().enumerate().map(|(table, link)| (link.name.clone(), names(table))).collect())
}

/// A number for each row, which is the same wherever keys match.
#[pyfunction]
fn key_hashes(py: Python<'_>, columns: Vec<PyColumn>) -> Bound<'_, PyArray1<u64>> {
    let columns: Vec<Column> = columns.into_iter().map(|column| column.0).collect();
    py.detach(|| related::key_hashes(&columns)).into_pyarray(py)
}

/// Puts together what [`PyTables::derive`] gave for some of the variables on some of so many rows.
#[pyfunction]
fn merge_derived(py: Python<'_>, parts: Vec<(RowIndices, PyBackedBytes)>, rows: usize) -> PyResult<Vec<u8>> {
    let parts: Vec<_> = parts.into_iter().map(|(rows, part)| (rows.as_array().to_vec(), part)).collect();
    detached(py, || {
        let mut merged = Derived::default();
        let mut pieces: BTreeMap<String, Vec<(&[u32], Column)>> = BTreeMap::new();
        for (rows, part) in &parts {
            let Derived { columns, coverage } = unpack(part)?;
            Coverage::merge_into(&mut merged.coverage, coverage);
            for column in columns {
                pieces.entry(column.name.clone()).or_default().push((rows, column));
            }
        }
        merged.columns = pieces.values().map(|pieces| Column::scattered(pieces, rows)).collect();
        pack(&merged)
    })
}

/// The columns that [`merge_derived`] packed.
#[pyfunction]
fn derived_columns(derived: &[u8]) -> PyResult<Vec<PyColumn>> {
    Ok(unpack::<Derived>(derived).map_err(exception)?.columns.into_iter().map(PyColumn).collect())
}

/// A related table from a file, and the warnings.
#[pyfunction]
fn read_related(
    py: Python<'_>,
    name: &str,
    path: PathBuf,
    keys: Vec<String>,
    categorical: Vec<String>,
    ignore: Vec<String>,
) -> PyResult<(PyTable, Vec<String>)> {
    let file = featsmith_io::RelatedFile { name, path: &path, settings: &featsmith_io::Settings::default() };
    let (table, notes) = on_file(py, || file.read(keys, &categorical, &ignore))?;
    Ok((for_python(&table), notes.into_iter().filter(|note| note.warning).map(|note| note.text).collect()))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyTables>()?;
    module.add_function(wrap_pyfunction!(columns_read, module)?)?;
    module.add_function(wrap_pyfunction!(key_hashes, module)?)?;
    module.add_function(wrap_pyfunction!(merge_derived, module)?)?;
    module.add_function(wrap_pyfunction!(derived_columns, module)?)?;
    module.add_function(wrap_pyfunction!(read_related, module)?)
}
