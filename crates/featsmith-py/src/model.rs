//! A fitted model in Python's hands.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use featsmith::derive::related::Derived;
use featsmith::formula::Formula;
use featsmith::model::{Applied, Model, Output, Override};
use featsmith::options::{Options, Points};
use featsmith::search::{self, Dated, Fit, Training};
use numpy::{PyArray2, PyReadwriteArray1};
use pyo3::prelude::*;
use pyo3::types::PyType;
use serde_json::json;

use crate::arrays::Aligned2;
use crate::cluster::unpack;
use crate::data::{PyColumn, PyTraining, RowIndices, array, matrix, table};
use crate::fault::{detached, exception, parse};
use crate::forecast::PyForecastRows;
use crate::related::{self, PyTables};

/// How a warning tells the user to stop clamping.
pub const TO_UNCLIP: &str = "turn clipping off";

/// Cross-fitted values that stand in for features on the training table itself.
#[pyclass(name = "Overrides", module = "featsmith._featsmith", frozen)]
pub struct PyOverrides(pub Vec<Override>);

#[pymethods]
impl PyOverrides {
    fn __len__(&self) -> usize {
        self.0.len()
    }
}

/// A model that never changes, so that threads may share it.
#[pyclass(name = "Model", module = "featsmith._featsmith", frozen)]
pub struct PyModel(pub Arc<Model>);

impl From<Model> for PyModel {
    fn from(model: Model) -> Self {
        Self(Arc::new(model))
    }
}

/// What a refit changes, as `_training.Changes` has it.
#[derive(FromPyObject)]
pub struct Changes {
    drop: Vec<String>,
    add: Vec<String>,
    banded: bool,
    points: Option<(f64, f64, f64)>,
}

impl Changes {
    pub fn of<'a>(&'a self, model: &'a Model) -> search::Edit<'a> {
        let points = self.points.map(|(score, odds, to_double)| Points { score, odds, to_double });
        search::Edit { model, drop: &self.drop, add: &self.add, banded: self.banded, points }
    }
}

/// A fit as Python receives it.
pub fn for_python(fit: Fit) -> (PyModel, PyOverrides) {
    (fit.model.into(), PyOverrides(fit.overrides))
}

/// A matrix, and the warnings that go with it.
type Predictions<'py> = (Bound<'py, PyArray2<f64>>, Vec<String>);

/// An output by its name, or as JSON where it has parameters.
fn output(text: &str) -> PyResult<Output> {
    parse(&if text.starts_with('{') { text.to_owned() } else { json!(text).to_string() }).map_err(exception)
}

/// Runs a job on a file. The system's refusals become `OSError`s of the usual subclass.
pub fn on_file<T: Send>(py: Python<'_>, job: impl FnOnce() -> featsmith_io::Result<T> + Send) -> PyResult<T> {
    detached(py, || Ok(job()))?.map_err(|error| match error {
        featsmith_io::Error::Io { message, kind } => std::io::Error::new(kind, message).into(),
        featsmith_io::Error::Engine(error) => exception(error),
    })
}

/// Replaces a file in one step, or leaves it as it was.
#[pyfunction]
pub fn write_file(py: Python<'_>, path: PathBuf, contents: &[u8]) -> PyResult<()> {
    on_file(py, || featsmith_io::write_atomically(&path, contents))
}

#[pymethods]
impl PyModel {
    #[new]
    fn from_json(py: Python<'_>, text: &str) -> PyResult<Self> {
        detached(py, || Model::from_json(text).map(Self::from))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (String,)) {
        (py.get_type::<Self>(), (self.0.to_json(),))
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        on_file(py, || featsmith_io::load_model(&path).map(Self::from))
    }

    /// Writes the model file, with `reading` as its record of how the training table was read.
    fn save(&self, py: Python<'_>, path: PathBuf, reading: &str) -> PyResult<()> {
        let reading = parse(reading).map_err(exception)?;
        on_file(py, || featsmith_io::save_model(&Model { reading, ..Model::clone(&self.0) }, &path))
    }

    /// The text of the model file, with `reading` in place of the model's if it is given.
    fn to_json(&self, reading: Option<&str>) -> PyResult<String> {
        let Some(reading) = reading else { return Ok(self.0.to_json()) };
        Ok(Model { reading: parse(reading).map_err(exception)?, ..Model::clone(&self.0) }.to_json())
    }

    #[getter]
    fn classes(&self) -> Vec<String> {
        self.0.target.classes.clone()
    }

    /// Whether the fit had weights, groups and an order, as JSON.
    #[getter]
    fn fitted_with(&self) -> String {
        json!(self.0.facts.fitted_with).to_string()
    }

    /// The parts of the model that Python turns into attributes, as JSON. Unlike the whole, they stay small.
    fn describe(&self, py: Python<'_>) -> PyResult<String> {
        let model = &self.0;
        detached(py, || {
            let schema = &model.schema;
            let formulas = || model.features().iter().map(|feature| &feature.formula);
            let read: BTreeSet<u32> = formulas().flat_map(Formula::variables).collect();
            let column = |&id: &u32| (schema.variable(id).column, schema.column_of(id));
            let parts = json!({
                "options": model.settings(),
                "target": model.target,
                // Only what the features read, each with its number, since a wide table's whole schema takes a second.
                "schema": {
                    "columns": read.iter().map(column).collect::<Vec<_>>(),
                    "variables": read.iter().map(|&id| (id, schema.variable(id))).collect::<Vec<_>>(),
                },
                "evidence": model.evidence,
                "score": model.evidence.in_force(),
                "reading": model.reading,
                "features": model.feature_records(),
                "nodes": formulas().collect::<Vec<_>>(),
            });
            Ok(parts.to_string())
        })
    }

    /// The names of all input columns, of those that a fit reads, and of those whose numbers are codes.
    fn columns(&self) -> (Vec<&str>, HashSet<&str>, HashSet<&str>) {
        let schema = &self.0.schema;
        let categories = schema.ids().filter(|&id| schema.variable(id).levels().is_some());
        let keys = schema.related.iter().flat_map(|relations| relations.keys_of(None));
        let inputs = schema.given_columns();
        let read =
            inputs.iter().filter(|column| schema.is_read(column) || self.0.options.series.contains(&column.name));
        (
            inputs.iter().map(|column| column.name.as_str()).collect(),
            read.map(|column| column.name.as_str()).collect(),
            categories.map(|id| schema.column_of(id).name.as_str()).chain(keys).collect(),
        )
    }

    /// The values of the target whose rows the fit left out.
    fn wrong_targets(&self) -> Vec<f64> {
        self.0.evidence.wrong_targets.clone()
    }

    /// The link, the intercept and the scores, as JSON.
    fn fit_record(&self) -> String {
        self.0.fit_record().to_string()
    }

    /// What a caller's learner is fitted to on some rows of the training table, less any offset and for one unit of
    /// exposure. Beside that are the exposures.
    fn rates(&self, py: Python<'_>, training: &PyTraining, rows: RowIndices) -> PyResult<(Vec<f64>, Vec<f64>)> {
        let training = training.borrowed();
        let rows = rows.as_array().to_vec();
        let rates = || {
            let dated = Dated::of_model(training, &self.0)?;
            let training = dated.as_ref().map_or(training, |dated| dated.training(training));
            let adjustments = self.0.adjustments(&training.table.take(&rows))?;
            let target = self.0.target.encode(&training.target.take(&rows))?;
            // A row that serves only as history has no weight.
            let counts = |&row: &u32| f64::from(training.weights.is_none_or(|weights| weights[row as usize] > 0.0));
            let counts: Vec<f64> = rows.iter().map(counts).collect();
            let rates = adjustments.fitted_target(self.0.objective()?.link(), target).column(0);
            Ok((rates, adjustments.fitted_weights(Some(&counts)).unwrap_or(counts)))
        };
        detached(py, rates)
    }

    /// Turns the answers of a caller's learner into predictions. `readable` has the last columns of `unblended`.
    fn complete<'py>(
        &self,
        py: Python<'py>,
        columns: Vec<PyColumn>,
        of_learner: Aligned2<'py, f64>,
        readable: Aligned2<'py, f64>,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let of_learner = matrix(&of_learner);
        let table = table(columns, of_learner.rows()).map_err(exception)?;
        Ok(array(py, self.0.complete(&table, of_learner, &matrix(&readable)).map_err(exception)?))
    }

    /// The learner's share of each prediction, where it is weighed against the readable model.
    #[getter]
    fn learner_share(&self) -> Option<f64> {
        self.0.blend.as_ref().map(|blend| blend.learner_share)
    }

    #[getter]
    fn target_name(&self) -> &str {
        &self.0.target.name
    }

    /// How it reads the past, as JSON, if it has a time.
    #[getter]
    fn history(&self) -> Option<String> {
        self.0.schema.history.as_ref().map(|history| json!(history).to_string())
    }

    /// The columns that name a series, if it has a time.
    #[getter]
    fn series(&self) -> Option<Vec<String>> {
        self.0.schema.history.as_ref().map(|history| history.series.clone())
    }

    /// The inputs of which a prediction reads only the past.
    #[getter]
    fn inputs_of_the_past(&self) -> Vec<&str> {
        self.0.inputs_of_the_past(Output::Prediction)
    }

    /// The columns with the history variables that an output reads, and the warnings if rows have too little history.
    fn recall(
        &self,
        py: Python<'_>,
        columns: Vec<PyColumn>,
        rows: usize,
        earlier: Option<(Vec<PyColumn>, usize)>,
        of: &str,
        threads: usize,
    ) -> PyResult<(Vec<PyColumn>, Vec<String>)> {
        let output = output(of)?;
        detached(py, || {
            let earlier = earlier.map(|(columns, rows)| table(columns, rows)).transpose()?;
            let (all, shortfall) = self.0.recall(&table(columns, rows)?, earlier.as_ref(), output, Some(threads))?;
            let warnings = self.0.history_warnings(shortfall, rows, output, "history=");
            Ok((all.columns().iter().cloned().map(PyColumn).collect(), warnings))
        })
    }

    /// Any links to related tables as JSON, with the variables that an output reads.
    fn relations(&self, of: &str) -> PyResult<Option<String>> {
        let variables = self.0.needed_aggregates(output(of)?);
        Ok(self.0.schema.related.as_ref().map(|relations| json!(relations.with_variables(&variables)).to_string()))
    }

    /// Refuses related tables of these names, if one is unknown or an output needs another.
    fn check_tables(&self, names: Vec<String>, of: &str) -> PyResult<()> {
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        let to_pass = "as tables={name: rows}, or give the estimator its tables again with set_params(related=...)";
        self.0.check_tables(&names, output(of)?, to_pass).map_err(exception)
    }

    /// The columns with the variables of related tables that an output reads, and the warnings on those tables.
    fn join(
        &self,
        py: Python<'_>,
        columns: Vec<PyColumn>,
        rows: usize,
        related: PyTables,
        of: &str,
        threads: usize,
    ) -> PyResult<(Vec<PyColumn>, Vec<String>)> {
        let output = output(of)?;
        detached(py, || {
            let (all, coverage) = self.0.join(&table(columns, rows)?, &*related.0, output, Some(threads))?;
            Ok((related::for_python(&all).0, self.0.related_warnings(&coverage)))
        })
    }

    /// Those warnings, for variables that were worked out in parts.
    fn related_warnings(&self, derived: &[u8]) -> PyResult<Vec<String>> {
        Ok(self.0.related_warnings(&unpack::<Derived>(derived).map_err(exception)?.coverage))
    }

    /// The rows of a forecast.
    fn forecast_rows(
        &self,
        py: Python<'_>,
        past: (Vec<PyColumn>, usize),
        future: Option<(Vec<PyColumn>, usize)>,
        of: &str,
        threads: usize,
    ) -> PyResult<PyForecastRows> {
        let output = output(of)?;
        detached(py, || {
            let future = future.map(|(columns, rows)| table(columns, rows)).transpose()?;
            Ok(self.0.forecast_rows(&table(past.0, past.1)?, future.as_ref(), output, Some(threads))?.into())
        })
    }

    #[getter]
    fn has_learner(&self) -> bool {
        self.0.learner.is_some()
    }

    #[getter]
    fn holds_training_rows(&self) -> bool {
        self.0.holds_training_rows()
    }

    /// The model under the settings that may change after a fit.
    fn configured(&self, clip: bool, threshold: Option<f64>, positive_class: Option<String>) -> PyResult<Self> {
        let options = Options { clip, threshold, ..self.0.options.clone() };
        if options == self.0.options && positive_class == options.positive_class {
            return Ok(Self(Arc::clone(&self.0)));
        }
        let mut model = Model { options, ..Model::clone(&self.0) };
        model.options.check().and_then(|()| model.set_positive_class(positive_class)).map_err(exception)?;
        Ok(model.into())
    }

    /// The model whose learner's matrix is left in the user's units. It is only good for `transform`.
    fn unscaled(&self) -> Self {
        let mut model = Model::clone(&self.0);
        model.representation.inputs.iter_mut().for_each(|input| (input.center, input.scale) = (0.0, 1.0));
        model.into()
    }

    fn needed_columns(&self, of: &str) -> PyResult<Vec<&str>> {
        Ok(self.0.needed_columns(output(of)?))
    }

    fn output_names(&self, of: &str) -> PyResult<Vec<String>> {
        let output = output(of)?;
        self.0.check(output).map_err(exception)?;
        Ok(self.0.output_names(output))
    }

    /// The inputs that reasons name, by their position.
    fn reason_names(&self) -> PyResult<Vec<String>> {
        self.0.reason_names().map_err(exception)
    }

    /// The lines of the rating table, as JSON.
    fn effects(&self, py: Python<'_>) -> PyResult<String> {
        detached(py, || Ok(json!(self.0.effects()?).to_string()))
    }

    /// Refuses an edit that cannot be made whatever the rows.
    fn check_edit(&self, changes: Changes) -> PyResult<()> {
        changes.of(&self.0).kept().map(|_| ()).map_err(exception)
    }

    /// Fills `out`, one column after another, and returns the warnings. NumPy's storage is quicker to fill than ours,
    /// since it asks the system for large pages.
    fn transform(
        &self,
        columns: Vec<PyColumn>,
        rows: usize,
        to: &str,
        overrides: Option<&PyOverrides>,
        threads: usize,
        mut out: PyReadwriteArray1<f64>,
    ) -> PyResult<Vec<String>> {
        let output = output(to)?;
        let overrides = overrides.map_or(&[][..], |overrides| &overrides.0);
        let py = out.py();
        let out = out.as_slice_mut()?;
        let fill = || self.0.transform_into(&table(columns, rows)?, output, overrides, Some(threads), out);
        Ok(detached(py, fill)?.warnings(TO_UNCLIP))
    }

    /// The learner's matrix on some rows of the training table. The others may hold anything.
    fn training_matrix<'py>(
        &self,
        py: Python<'py>,
        training: &PyTraining,
        rows: RowIndices,
        overrides: &PyOverrides,
        threads: usize,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let rows = rows.as_array().to_vec();
        let applied = detached(py, || {
            let overrides: Vec<Override> = overrides.0.iter().map(|values| values.take(&rows)).collect();
            let dated = Dated::of_model(training.borrowed(), &self.0)?;
            let table = dated.as_ref().map_or(training.borrowed().table, |dated| &dated.table);
            let training = Training { table: &table.take(&rows), ..training.borrowed() };
            self.0.transform(
                &search::with_aggregates(training, &self.0.schema)?,
                Output::Learner,
                &overrides,
                Some(threads),
            )
        })?;
        Ok(array(py, applied.values))
    }

    fn predict<'py>(
        &self,
        py: Python<'py>,
        columns: Vec<PyColumn>,
        rows: usize,
        threads: usize,
    ) -> PyResult<Predictions<'py>> {
        let Applied { values, oddities } = detached(py, || self.0.predict(&table(columns, rows)?, Some(threads)))?;
        Ok((array(py, values), oddities.warnings(TO_UNCLIP)))
    }

    /// At most `size` features, with no learner unless it is linear.
    fn shrunk(&self, py: Python<'_>, size: usize) -> PyResult<Self> {
        detached(py, || self.0.shrunk(size).map(Self::from))
    }

    /// At most `size` features, with the native learner fitted anew.
    fn resize(
        &self,
        py: Python<'_>,
        size: usize,
        training: &PyTraining,
        threads: usize,
    ) -> PyResult<(Self, PyOverrides)> {
        detached(py, || search::resize(&self.0, size, training.borrowed(), Some(threads))).map(for_python)
    }

    fn summary(&self, py: Python<'_>) -> PyResult<String> {
        detached(py, || Ok(self.0.summary()))
    }

    fn featureless_note(&self) -> String {
        self.0.featureless_note()
    }

    fn overview(&self, py: Python<'_>) -> PyResult<String> {
        detached(py, || Ok(self.0.overview()))
    }

    fn equation(&self, py: Python<'_>) -> PyResult<Option<String>> {
        detached(py, || Ok(self.0.equation()))
    }

    /// The export's bytes, whether they are text, and what the user should hear.
    fn export(
        &self,
        py: Python<'_>,
        to: &str,
        dialect: Option<&str>,
        table: Option<&str>,
        extras: Vec<String>,
    ) -> PyResult<(Vec<u8>, bool, Vec<String>)> {
        let extras: Vec<Output> = extras.iter().map(|extra| output(extra)).collect::<PyResult<_>>()?;
        let export = detached(py, || featsmith_export::export(&self.0, to, dialect, table, &extras))?;
        Ok((export.bytes, export.is_text, export.notes))
    }

    /// One feature's card from the report.
    fn picture(&self, py: Python<'_>, feature: usize) -> PyResult<String> {
        detached(py, || featsmith_export::report::feature_html(&self.0, feature))
    }

    fn report(&self, py: Python<'_>) -> PyResult<String> {
        detached(py, || featsmith_export::report::html(&self.0, None))
    }
}
