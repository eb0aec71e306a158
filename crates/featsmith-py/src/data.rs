//! Columns and matrices on their way between NumPy and the engine.

use std::sync::Arc;

use featsmith::derive::related::RelatedRows;
use featsmith::error::choose;
use featsmith::model::describe::counted;
use featsmith::search::Training;
use featsmith::table::{
    Cells, Column, Fold, Kind, MISSING, Matrix, Notation, Split, Table, Target, TargetInfo, Task, Zone, level_number,
    parse_date, stats,
};
use featsmith::{Error, Result};
use featsmith_io::{MOST_COLUMNS, MOST_LEVELS, is_long_code, repeats_long_numbers};
use numpy::ndarray::{Array2, ShapeBuilder};
use numpy::{IntoPyArray, PyArray1, PyArray2};
use pyo3::prelude::*;
use pyo3::types::PyType;

use crate::arrays::{Aligned1, Aligned2};
use crate::cluster::{pack, unpack};
use crate::fault::{claim, detached, exception};
use crate::related::PyTables;

/// Text is only taken for quantities when it spells more distinct numbers than this.
const FEW_NUMBERS: usize = 20;
/// More distinct words than this among numbers are codes, not slips.
const FEW_WORDS: usize = 5;

/// Positions of rows.
pub type RowIndices<'py> = Aligned1<'py, u32>;

/// One column, copied once out of NumPy.
#[pyclass(name = "Column", module = "featsmith._featsmith", frozen, from_py_object)]
#[derive(Clone)]
pub struct PyColumn(pub Column);

#[pymethods]
impl PyColumn {
    /// Numbers, Booleans or seconds since 1970, with NaN for a missing cell.
    #[staticmethod]
    fn numbers(name: String, kind: &str, values: Aligned1<f64>) -> PyResult<Self> {
        claim::<f64>(values.as_array().len())?;
        type Wrap = fn(Arc<Vec<f64>>) -> Cells;
        let kinds: [(&str, Wrap); 3] =
            [("number", Cells::Numbers), ("boolean", Cells::Booleans), ("time", Cells::Times)];
        let cells = choose("kind", kind, &kinds).map_err(exception)?(Arc::new(values.as_array().to_vec()));
        Ok(Self(Column { name, cells }))
    }

    /// Wall clocks and their offsets from UTC in seconds, with NaN for none. The offsets alone speak for a `zone` that
    /// is no name of the IANA database, such as that of a `tzinfo` of the user's own.
    #[staticmethod]
    fn zoned(name: String, clocks: Aligned1<f64>, offsets: Aligned1<f64>, zone: Option<&str>) -> Self {
        let offsets =
            offsets.as_array().iter().map(|offset| offset.is_finite().then(|| offset.round() as i32)).collect();
        let zone = zone.and_then(|zone| Zone::parse(zone).ok());
        Self(Column { name, cells: Cells::with_offsets(clocks.as_array().to_vec(), offsets, zone) })
    }

    /// Positions in `levels`. Any other code, such as -1, is a missing cell.
    #[staticmethod]
    fn categories(name: String, codes: Aligned1<i64>, levels: Vec<String>) -> PyResult<Self> {
        claim::<u32>(codes.as_array().len())?;
        let code = |&code: &i64| if (0..levels.len() as i64).contains(&code) { code as u32 } else { MISSING };
        let codes = Arc::new(codes.as_array().iter().map(code).collect());
        Ok(Self(Column { name, cells: Cells::Categories { codes, levels: Arc::new(levels) } }))
    }

    /// What [`PyColumn::__reduce__`] packed.
    #[new]
    fn new(packed: &[u8]) -> PyResult<Self> {
        unpack(packed).map(Self).map_err(exception)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyType>, (Vec<u8>,))> {
        Ok((py.get_type::<Self>(), (pack(&self.0).map_err(exception)?,)))
    }

    #[getter]
    fn name(&self) -> &str {
        &self.0.name
    }

    /// The given rows. One beyond its end is an empty cell.
    fn take(&self, rows: RowIndices) -> Self {
        let rows = rows.as_array().to_vec();
        let are_within = rows.iter().all(|&row| (row as usize) < self.0.rows());
        Self(if are_within { self.0.take(&rows) } else { self.0.take_or_empty(&rows) })
    }

    /// The column as dates or numbers, if it is text that plainly spells them.
    fn settled(&self, py: Python<'_>) -> PyResult<Self> {
        detached(py, || settle(&self.0).map(Self))
    }

    /// Refuses a table of more columns than the limit.
    #[staticmethod]
    fn check_count(columns: usize) -> PyResult<()> {
        if columns > MOST_COLUMNS {
            return Err(exception(Error::Data(format!(
                "X has more than the limit of {}",
                counted(MOST_COLUMNS, "column")
            ))));
        }
        Ok(())
    }

    /// Refuses a category of more levels than the limit. Text that is 90% distinct is an ID, unless it `is_declared`.
    fn check_levels(&self, py: Python<'_>, is_declared: bool) -> PyResult<()> {
        detached(py, || {
            let levels = match &self.0.cells {
                Cells::Categories { levels, .. } => levels.len(),
                cells if is_declared && self.0.rows() > MOST_LEVELS => {
                    let mut values = cells.values().map(|values| stats::sorted(values)).unwrap_or_default();
                    values.dedup();
                    values.len()
                }
                _ => 0,
            };
            let is_id = || 10 * levels >= 9 * (0..self.0.rows()).filter(|&row| !self.0.is_missing(row)).count();
            if levels <= MOST_LEVELS || (!is_declared && is_id()) {
                return Ok(());
            }
            let name = &self.0.name;
            let limit = counted(MOST_LEVELS, "level");
            Err(Error::Data(format!("column `{name}` has more than the limit of {limit}; name it in ignore")))
        })
    }

    /// Whether its numbers may be codes that have lost their last digits.
    fn repeats_long_numbers(&self) -> bool {
        matches!(&self.0.cells, Cells::Numbers(values) if repeats_long_numbers(values))
    }

    /// Whether its levels are such codes, with all their digits.
    fn has_long_codes(&self) -> bool {
        matches!(&self.0.cells, Cells::Categories { levels, .. } if levels.iter().any(|level| is_long_code(level)))
    }

    /// Whether each cell is empty.
    fn gaps<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<bool>> {
        PyArray1::from_iter(py, (0..self.0.rows()).map(|row| self.0.is_missing(row)))
    }

    /// Whether a fit takes these numbers or texts for times, unless they are declared categorical.
    fn looks_like_times(&self) -> bool {
        Notation::of(&self.0).is_some()
    }

    /// Whether a target with the values of `rows` is taken for classes when nobody names the task.
    fn looks_like_classes(&self, py: Python<'_>, rows: RowIndices) -> PyResult<bool> {
        let rows = rows.as_array().to_vec();
        detached(py, || Ok(Task::infer(&self.0.take(&rows)).is_classification()))
    }

    /// For each class in the engine's order, its text and the first of `rows` that has it.
    fn classes(&self, py: Python<'_>, rows: RowIndices) -> PyResult<Vec<(String, u32)>> {
        let rows = rows.as_array().to_vec();
        detached(py, || {
            let column = self.0.take(&rows);
            if let Some(gap) = (0..rows.len()).find(|&row| column.is_missing(row)) {
                return Err(column.fault(rows[gap] as usize, "the target is missing (NaN)"));
            }
            let info = TargetInfo::learn(&column, Task::Classification)?;
            let mut first = vec![0; info.classes.len()];
            if let Target::Classes { labels, .. } = info.encode(&column)? {
                labels.iter().zip(&rows).rev().for_each(|(&label, &row)| first[label as usize] = row);
            }
            Ok(info.classes.into_iter().zip(first).collect())
        })
    }
}

/// A frame's text column may be a CSV's dates that nobody parsed, or numbers that one word turned into text.
fn settle(column: &Column) -> Result<Column> {
    let Cells::Categories { codes, levels } = &column.cells else { return Ok(column.clone()) };
    let name = column.name.clone();
    if !levels.is_empty() && levels.iter().all(|level| level.contains('-') && parse_date(level).is_some()) {
        return Ok(Column { name, cells: column.as_times(None)? });
    }
    let numbers: Vec<Option<f64>> = levels.iter().map(|level| level_number(level)).collect();
    let words = numbers.iter().filter(|number| number.is_none()).count();
    if levels.len() - words <= FEW_NUMBERS || words > FEW_WORDS {
        return Ok(column.clone());
    }
    // Whole numbers may be codes, such as postcodes, so they need stronger evidence than fractions do.
    let has_fractions = numbers.iter().flatten().any(|number| number.fract() != 0.0);
    let strays = codes.iter().filter(|&&code| code != MISSING && numbers[code as usize].is_none()).count();
    if !has_fractions && !(1..=(codes.len() / 50).max(1)).contains(&strays) {
        return Ok(column.clone());
    }
    match column.as_numbers(Kind::Number) {
        Ok(values) => Ok(Column { name, cells: Cells::Numbers(values) }),
        Err(Error::Cell { row, problem, .. }) => {
            Err(column.fault(row, format!("{problem}; mend the cell, or name the column in categorical_features")))
        }
        Err(other) => Err(other),
    }
}

/// The table of the given columns.
pub fn table(columns: Vec<PyColumn>, rows: usize) -> Result<Table> {
    Table::new(columns.into_iter().map(|column| column.0).collect(), rows)
}

/// The data of a fit.
#[pyclass(name = "Training", module = "featsmith._featsmith", frozen)]
pub struct PyTraining {
    table: Table,
    target: Column,
    weights: Option<Vec<f64>>,
    split: Split,
    related: Option<PyTables>,
}

#[pymethods]
impl PyTraining {
    /// `folds` are pairs of training and test rows. Without them the engine makes its own, by `groups` if any.
    #[new]
    #[pyo3(signature = (columns, rows, target, weights, groups, folds, related=None))]
    fn new(
        columns: Vec<PyColumn>,
        rows: usize,
        target: PyColumn,
        weights: Option<Aligned1<f64>>,
        groups: Vec<PyColumn>,
        folds: Option<Vec<(RowIndices, RowIndices)>>,
        related: Option<PyTables>,
    ) -> PyResult<Self> {
        let fold = |(train, test): (RowIndices, RowIndices)| Fold {
            train: train.as_array().to_vec(),
            test: test.as_array().to_vec(),
        };
        let groups: Vec<_> = groups.into_iter().map(|column| column.0).collect();
        let split = match folds {
            Some(folds) => Split::Given { folds: folds.into_iter().map(fold).collect(), groups },
            None if groups.is_empty() => Split::Shuffled,
            None => Split::Groups(groups),
        };
        let weights = weights.map(|weights| weights.as_array().to_vec());
        Ok(Self { table: table(columns, rows).map_err(exception)?, target: target.0, weights, split, related })
    }
}

impl PyTraining {
    /// The engine's view of it.
    pub fn borrowed(&self) -> Training<'_> {
        let related = self.related.as_ref().map(|related| &*related.0 as &dyn RelatedRows);
        Training {
            table: &self.table,
            target: &self.target,
            weights: self.weights.as_deref(),
            split: &self.split,
            related,
        }
    }
}

/// Hands a matrix's storage to NumPy, in column order and without a copy.
pub fn array(py: Python<'_>, matrix: Matrix) -> Bound<'_, PyArray2<f64>> {
    let shape = (matrix.rows(), matrix.width()).f();
    Array2::from_shape_vec(shape, matrix.into_values()).expect("a matrix fills its shape").into_pyarray(py)
}

/// A copy of NumPy's matrix.
pub fn matrix(values: &Aligned2<f64>) -> Matrix {
    let values = values.as_array();
    Matrix::from_columns(values.nrows(), values.columns().into_iter().map(|column| column.to_vec()))
}
