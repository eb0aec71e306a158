//! The extension `featsmith._featsmith`. It carries columns, options and callbacks into the engine and arrays out;
//! the public interface is in `python/featsmith`, and `_featsmith.pyi` there describes this module.

mod arrays;
mod callbacks;
mod cluster;
mod data;
mod fault;
mod forecast;
mod model;
mod related;
mod rules;
mod validation;

use std::ffi::OsString;

use featsmith::control::Control;
use featsmith::options::{FitContext, Options};
use featsmith::search::{self, Cluster, Dated, Hooks, Parts, Scorer};
use featsmith::table::Matrix;
use numpy::PyArray2;
use pyo3::prelude::*;

use self::callbacks::{PyLearner, PyObserver, PyScorer};
use self::cluster::{PyCluster, PyParts};
use self::data::{PyColumn, PyTraining};
use self::fault::detached;
use self::model::{Changes, PyModel, PyOverrides};

/// A `featsmith._training.Hooks`: the caller's code, which is only called from the thread that called `fit`.
#[derive(FromPyObject)]
struct PyHooks {
    observer: Py<PyAny>,
    learner: Option<PyLearner>,
    scorer: Option<PyScorer>,
    cluster: Option<PyCluster>,
    parts: Option<PyParts>,
    transforms: bool,
    spent: f64,
    unread: Option<(usize, usize)>,
    /// For a refit: the model, and the features to drop and to add.
    edit: Option<(Py<PyModel>, Changes)>,
}

/// Python sends the keys of both in one JSON object, and each passes over those of the other.
fn options_and_context(json: &str) -> featsmith::Result<(Options, FitContext)> {
    Ok((fault::parse(json)?, fault::parse(json)?))
}

/// Searches for features, or fits those of an edited model.
#[pyfunction]
fn fit(py: Python<'_>, training: &PyTraining, options: &str, hooks: PyHooks) -> PyResult<(PyModel, PyOverrides)> {
    let PyHooks { observer, learner, scorer, cluster, parts, transforms, spent, unread, edit } = hooks;
    let observer = PyObserver::new(observer);
    let fit = detached(py, || {
        let (options, context) = options_and_context(options)?;
        let hooks = Hooks {
            observer: Some(&|progress| observer.hear(progress)),
            learner: learner.as_ref().map(|learner| learner as &dyn featsmith::learner::Learner),
            scorer: scorer.as_ref().map(|scorer| scorer as &dyn Scorer),
            cluster: cluster.as_ref().map(|cluster| cluster as &dyn Cluster),
            parts: parts.as_ref().map(|parts| parts as &dyn Parts),
            transforms,
            spent,
            unread,
        };
        match &edit {
            Some((model, changes)) => {
                search::refit(changes.of(&model.get().0), training.borrowed(), &options, &context, hooks)
            }
            None => search::fit(training.borrowed(), &options, &context, hooks),
        }
    });
    observer.into_result()?;
    fit.map(model::for_python)
}

/// A history as JSON, its variables on some rows, and the weights that those rows then have.
type Derived<'py> = (String, Bound<'py, PyArray2<f64>>, Option<Vec<f64>>);

/// Works out the history variables of a fit on one partition. They are chosen here unless the context has them.
#[pyfunction]
fn dated<'py>(py: Python<'py>, training: &PyTraining, options: &str) -> PyResult<Derived<'py>> {
    let (history, values, weights) = detached(py, || {
        let (options, context) = options_and_context(options)?;
        let training = training.borrowed();
        options.check()?;
        let control = Control::new(Some(1), None, None)?;
        let dated = control.parallel(|| Dated::new(training, &options, &context, &control.watch))?;
        let dated = dated.ok_or_else(|| featsmith::Error::Usage("history variables need a time".to_owned()))?;
        let derived = dated.table.columns()[training.table.columns().len()..].iter();
        let values =
            Matrix::from_columns(dated.table.rows(), derived.filter_map(|column| Some(&**column.cells.values()?)));
        Ok((serde_json::json!(dated.context.history).to_string(), values, dated.weights))
    })?;
    Ok((history, data::array(py, values), weights))
}

/// The cores that this process may use.
#[pyfunction]
fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Runs the command, and returns its exit status. The first argument is the program's name.
#[pyfunction]
fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> PyResult<u8> {
    detached(py, || Ok(featsmith_cli::run(arguments)))
}

#[pymodule]
fn _featsmith(module: &Bound<'_, PyModule>) -> PyResult<()> {
    fault::silence_panics();
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<PyColumn>()?;
    module.add_class::<PyTraining>()?;
    module.add_class::<PyModel>()?;
    module.add_class::<PyOverrides>()?;
    module.add_class::<forecast::PyForecastRows>()?;
    module.add_class::<cluster::PyStrata>()?;
    module.add_function(wrap_pyfunction!(fit, module)?)?;
    module.add_function(wrap_pyfunction!(dated, module)?)?;
    module.add_function(wrap_pyfunction!(cluster::run_job, module)?)?;
    module.add_function(wrap_pyfunction!(cluster::answer, module)?)?;
    module.add_function(wrap_pyfunction!(cluster::merge, module)?)?;
    module.add_function(wrap_pyfunction!(cluster::fold_sums, module)?)?;
    module.add_function(wrap_pyfunction!(cluster::merge_fold_sums, module)?)?;
    module.add_function(wrap_pyfunction!(cluster::out_of_fold, module)?)?;
    module.add_function(wrap_pyfunction!(cluster::sample_positions, module)?)?;
    validation::register(module)?;
    related::register(module)?;
    rules::register(module)?;
    module.add_function(wrap_pyfunction!(cores, module)?)?;
    module.add_function(wrap_pyfunction!(model::write_file, module)?)?;
    module.add_function(wrap_pyfunction!(run_command, module)?)
}
