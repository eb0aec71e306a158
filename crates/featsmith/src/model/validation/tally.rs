//! What is kept of new rows: sums for each band of each input, and of each row only what its scores need.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use super::cut::{Cut, MOST_LEVELS};
use super::outcomes::Sums;
use super::reference;
use crate::model::Model;
use crate::objective::Adjustments;
use crate::table::{Column, Kind, MISSING, Matrix, SECONDS_PER_DAY, Table, Target, all_rows, date_text, gather, stats};
use crate::{Error, Result};

/// Some rows to validate a model on.
#[derive(Clone, Copy)]
pub struct NewRows<'a> {
    /// What the model reads, and any of its other inputs.
    pub table: &'a Table,
    /// The model's, as [`Model::predict`] gives them.
    pub predictions: &'a Matrix,
    /// A row whose cell is empty only counts for stability.
    pub target: Option<&'a Column>,
    /// A row of weight 0 does not count.
    pub weights: Option<&'a [f64]>,
    /// Those of the model in use. Of two classes, one column is the probability of the positive one.
    pub compare: Option<&'a Matrix>,
    /// The columns whose bands are scored apart.
    pub by: &'a [Column],
}

/// Those of disjoint rows merge.
#[derive(Default, Serialize, Deserialize)]
pub struct Tally {
    /// By the position among the reference's inputs.
    pub(super) bands: BTreeMap<usize, Vec<Sums>>,
    /// A run of rows for each column of predictions, and for each of the model in use.
    pub(super) predictions: Vec<Vec<f64>>,
    pub(super) compare: Vec<Vec<f64>>,
    /// A number or the position of a class, and NaN where it is not known.
    pub(super) targets: Vec<f64>,
    pub(super) weights: Vec<f64>,
    pub(super) adjustments: Adjustments,
    /// The pieces of each column whose bands only all rows can settle, and whether it was asked for.
    open: Vec<(bool, Vec<Column>)>,
}

/// A column in bands that the new rows themselves have settled.
pub(super) struct OpenColumn {
    pub name: String,
    pub is_asked: bool,
    pub labels: Vec<String>,
    /// For each row.
    pub bands: Vec<usize>,
}

impl Tally {
    /// Of some rows.
    pub fn new(model: &Model, rows: NewRows) -> Result<Self> {
        let count = rows.table.rows();
        let lengths = [rows.target.map(Column::rows), rows.weights.map(<[f64]>::len), rows.compare.map(Matrix::rows)];
        let lengths = lengths.into_iter().flatten().chain(rows.by.iter().map(Column::rows));
        if let Some(length) = lengths.into_iter().find(|&length| length != count) {
            let what = "the target, the weights and the predictions to compare";
            return Err(Error::Data(format!("{what} need a value for each of the {count} rows, not {length}")));
        }
        let mut kept = all_rows(count);
        kept.retain(|&row| stats::weight(rows.weights, row as usize) > 0.0);
        let runs = |matrix: &Matrix| matrix.columns().map(|column| gather(column, &kept)).collect();
        let table = rows.table.take(&kept);
        let mut tally = Self {
            bands: BTreeMap::new(),
            predictions: runs(rows.predictions),
            compare: rows
                .compare
                .map(|compare| checked_compare(model, compare))
                .transpose()?
                .as_ref()
                .map(runs)
                .unwrap_or_default(),
            targets: targets(model, rows.target, &kept)?,
            weights: kept.iter().map(|&row| stats::weight(rows.weights, row as usize)).collect(),
            adjustments: model.adjustments(&table).map_err(|error| error.among(&kept))?,
            open: rows.by.iter().map(|column| (true, vec![column.take(&kept)])).collect(),
        };
        for column in open_inputs(model).filter_map(|name| table.column(name).ok()) {
            if rows.by.iter().all(|asked| asked.name != column.name) {
                tally.open.push((false, vec![column.clone()]));
            }
        }
        tally.add_bands(model, &table).map_err(|error| error.among(&kept))?;
        Ok(tally)
    }

    /// Adds further rows.
    pub fn merge(&mut self, other: Self) {
        if self.rows() == 0 {
            *self = other;
            return;
        }
        for (input, more) in other.bands {
            self.bands.entry(input).or_default().iter_mut().zip(more).for_each(|(sums, more)| sums.add(more));
        }
        let runs = self.predictions.iter_mut().chain(&mut self.compare);
        runs.zip(other.predictions.into_iter().chain(other.compare)).for_each(|(run, more)| run.extend(more));
        self.targets.extend(other.targets);
        self.weights.extend(other.weights);
        self.adjustments.extend(other.adjustments);
        self.open.iter_mut().zip(other.open).for_each(|((_, pieces), (_, more))| pieces.extend(more));
    }

    /// The number of its rows.
    pub fn rows(&self) -> usize {
        self.weights.len()
    }

    pub(super) fn matrix(&self, runs: &[Vec<f64>]) -> Matrix {
        Matrix::from_columns(self.rows(), runs)
    }

    fn add_bands(&mut self, model: &Model, table: &Table) -> Result<()> {
        let Some(reference) = &model.reference else { return Ok(()) };
        let is_there = |id: u32| table.column(&model.schema.column_of(id).name).is_ok();
        let mut is_wanted = vec![false; model.schema.variables.len()];
        reference.inputs.iter().for_each(|&(id, _)| is_wanted[id as usize] = is_there(id));
        let data = model.schema.encode(table, |id| is_wanted[id as usize])?;
        let of_rows: Vec<Sums> = Sums::of_rows(model, self, &self.predictions).collect();
        for (position, (id, input)) in
            reference.inputs.iter().enumerate().filter(|(_, (id, _))| is_wanted[*id as usize])
        {
            let mut sums = vec![Sums::default(); input.cut.size()];
            for (&cell, &of_row) in data.raw(*id).iter().zip(&of_rows) {
                sums[input.cut.band(cell)].add(of_row);
            }
            self.bands.insert(position, sums);
        }
        Ok(())
    }

    pub(super) fn open_columns(&self, model: &Model) -> Vec<OpenColumn> {
        let rows = all_rows(self.rows());
        let whole = |(is_asked, pieces): &(bool, Vec<Column>)| {
            let mut rest = &rows[..];
            let placed = |piece: &Column| (rest.split_off(..piece.rows()).unwrap_or_default(), piece.clone());
            let column = Column::scattered(&Vec::from_iter(pieces.iter().map(placed)), rows.len());
            OpenColumn::new(&column, *is_asked, model)
        };
        self.open.iter().map(whole).collect()
    }
}

impl OpenColumn {
    fn new(column: &Column, is_asked: bool, model: &Model) -> Self {
        let info = model.schema.columns.iter().find(|info| info.name == column.name);
        let is_category =
            model.schema.variable_named(&column.name).is_some_and(|id| model.schema.variable(id).levels().is_some());
        let kind = info.map_or(column.kind(), |info| info.kind);
        let read_as = |kind: Kind| column.as_numbers(kind).ok().filter(|_| !is_category);
        let numbers = if kind == Kind::Time { None } else { read_as(Kind::Number) };
        let (cut, cells, levels) = match numbers {
            Some(numbers) => {
                (Cut::of_numbers(&numbers, info.map_or(&[], |info| &info.special_values)), numbers.to_vec(), None)
            }
            None => {
                let (codes, levels) =
                    read_as(Kind::Time).map_or(column.clone(), |times| periods(&times)).as_categories();
                let cells: Vec<f64> =
                    codes.iter().map(|&code| if code == MISSING { f64::NAN } else { code.into() }).collect();
                (Cut::of_levels(&cells, &levels), cells, Some(levels))
            }
        };
        let labels = cut.labels(levels.as_ref().map(|levels| &levels[..]));
        Self {
            name: column.name.clone(),
            is_asked,
            labels,
            bands: cells.into_iter().map(|cell| cut.band(cell)).collect(),
        }
    }
}

/// The days, months or years of some times: the shortest of which there are few.
fn periods(times: &[f64]) -> Column {
    let day_of = |time: f64| (!time.is_nan()).then(|| (time / SECONDS_PER_DAY).floor() as i64);
    let mut dates: HashMap<i64, String> = HashMap::new();
    for day in times.iter().copied().filter_map(day_of) {
        dates.entry(day).or_insert_with(|| date_text(day as f64 * SECONDS_PER_DAY));
    }
    for _ in ["day", "month"] {
        if std::collections::HashSet::<&String>::from_iter(dates.values()).len() > MOST_LEVELS {
            dates.values_mut().for_each(|date| date.truncate(date.rfind('-').unwrap_or(date.len())));
        }
    }
    Column::categories("", times.iter().map(|&time| day_of(time).map(|day| &dates[&day])))
}

/// The inputs of which the model has no bands: its dates, or all of them if it has no reference.
fn open_inputs(model: &Model) -> impl Iterator<Item = &str> {
    let schema = &model.schema;
    let dates = schema.given_columns().iter().filter(|column| column.kind == Kind::Time && column.set_aside.is_none());
    let others = if model.reference.is_none() { reference::inputs(model) } else { Vec::new() };
    dates.chain(others.into_iter().map(|id| schema.column_of(id))).map(|column| column.name.as_str())
}

fn targets(model: &Model, target: Option<&Column>, kept: &[u32]) -> Result<Vec<f64>> {
    let mut targets = vec![f64::NAN; kept.len()];
    let Some(target) = target else { return Ok(targets) };
    let places: Vec<usize> = (0..kept.len()).filter(|&place| !target.is_missing(kept[place] as usize)).collect();
    let known: Vec<u32> = places.iter().map(|&place| kept[place]).collect();
    if known.is_empty() {
        return Ok(targets);
    }
    let values = match model.target.encode(&target.take(&known)).map_err(|error| error.among(&known))? {
        Target::Numbers(values) => values,
        Target::Classes { labels, .. } => labels.into_iter().map(f64::from).collect(),
    };
    places.into_iter().zip(values).for_each(|(place, value)| targets[place] = value);
    Ok(targets)
}

/// The predictions of the model in use, with the columns of the model's own.
fn checked_compare(model: &Model, compare: &Matrix) -> Result<Matrix> {
    let classes = model.target.classes.len();
    let is_valid = |value: &f64| if classes == 0 { value.is_finite() } else { (0.0..=1.0).contains(value) };
    if let Some(position) = compare.values().iter().position(|value| !is_valid(value)) {
        let column = Column::numbers("compare", compare.column(position / compare.rows()).to_vec());
        let what = if classes == 0 { "a number" } else { "a probability" };
        return Err(column.fault(position % compare.rows(), format!("the prediction to compare must be {what}")));
    }
    match compare.width() {
        width if width == model.target.width() => Ok(compare.clone()),
        1 if classes == 2 => {
            let of_class = |row: usize, class: usize| {
                if class == model.positive() { compare.at(row, 0) } else { 1.0 - compare.at(row, 0) }
            };
            Ok(Matrix::from_fn(compare.rows(), 2, of_class))
        }
        width => Err(Error::Usage(format!(
            "the predictions to compare have {width} column(s), and the model's have {}",
            model.target.width()
        ))),
    }
}

/// The one number by which each row is ranked: its prediction for each unit of exposure, the probability of the positive
/// class, or the greatest of several.
pub(super) fn ranked_by(model: &Model, predictions: &Matrix, adjustments: &Adjustments) -> Vec<f64> {
    let exposures = adjustments.fitted_weights(None);
    let positive = model.positive();
    let of_row = |row: usize| match predictions.width() {
        // Rounding keeps rows of one rate tied, whatever their exposures.
        1 => {
            exposures.as_ref().map_or(predictions.at(row, 0), |exposures| rate(predictions.at(row, 0), exposures[row]))
        }
        2 => predictions.at(row, positive),
        width => (0..width).map(|class| predictions.at(row, class)).fold(0.0, f64::max),
    };
    (0..predictions.rows()).map(of_row).collect()
}

fn rate(total: f64, exposure: f64) -> f64 {
    if exposure > 0.0 { f64::from((total / exposure) as f32) } else { 0.0 }
}
