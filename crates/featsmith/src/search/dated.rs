//! The data of a fit with a `time`: its history variables as further columns, and folds that only look forward.

use super::Training;
use crate::control::Watch;
use crate::formula::history_calls;
use crate::model::describe::counted;
use crate::model::{Model, Note};
use crate::options::{Options, require};
use crate::table::history::{History, Past, Span, Statistic, Survey};
use crate::table::{Column, Split, Table, Task};
use crate::{Error, Result};

/// What takes the place of the caller's data and options.
pub struct Dated {
    /// The inputs and then the history variables.
    pub table: Table,
    /// Zero where a row only serves as history; `None` if none does and the caller gave no weights.
    pub weights: Option<Vec<f64>>,
    split: Split,
    /// With the history settled.
    pub options: Options,
    pub(super) notes: Vec<Note>,
}

impl Dated {
    /// `None` without a `time`. Once `watch` stops, only the variables that the fit cannot do without are worked out.
    /// `is_linear` says whether the learner is the native linear one.
    pub fn new(training: Training, options: &Options, is_linear: bool, watch: &Watch) -> Result<Option<Self>> {
        let Some(time) = &options.time else { return Ok(None) };
        super::rows::Rows::new(training, options.count_weights)?;
        let (target, rows) = (training.target, training.table.rows());
        if training.table.column(&target.name).is_ok() {
            let name = &target.name;
            return Err(Error::Data(format!("the target and an input are both named `{name}`; drop or rename one")));
        }
        let whole = training.table.with([target.clone()])?;
        let counts = |row: u32| training.weights.is_none_or(|weights| weights[row as usize] > 0.0);
        let mut options = options.clone();
        let levels =
            options.series.iter().filter(|name| !options.ignore.contains(name) && !options.categorical.contains(name));
        options.categorical.extend(levels.cloned().collect::<Vec<_>>());

        let mut survey = match &options.history {
            Some(settled) => {
                Survey::under(&History { target: target.name.clone(), ..settled.clone() }, &whole, &counts)?
            }
            None => {
                let horizon = options.horizon.as_deref().map(Span::parse).transpose()?;
                Survey::new(&whole, (time, &options.series, &target.name), horizon, &counts)?
            }
        };
        let mut weights = training.weights.map_or_else(|| vec![1.0; rows], <[f64]>::to_vec);
        let mut notes = Vec::from_iter(set_aside(&mut weights, |row| target.is_missing(row), "without a target"));
        let is_derived = |past: &Past| training.table.column(&past.name).is_ok();
        // A caller whose rows are spread over machines works the variables out there.
        let has_variables = |own: &History| !own.variables.is_empty() && own.variables.iter().all(is_derived);
        let (mut table, ticks) = (training.table.clone(), survey.ticks());
        if !options.history.as_ref().is_some_and(has_variables) {
            let (needed, optional) = variables(&survey, target, &options, is_linear)?;
            if options.task_for(target) == Task::Regression {
                let searches = options.auto().is_some_and(|settings| settings.effort > 0.0);
                let end = survey.warm_up(needed.iter().chain(optional.iter().filter(|_| searches))) as f64;
                notes.extend(set_aside(&mut weights, |row| ticks[row] < end, "of the first season"));
            }
            table = table.with(derive(&mut survey, needed, optional, watch)?)?;
            if let Some(means) = level_means(&survey)? {
                notes.extend(set_aside(&mut weights, |row| means.is_missing(row), "without an earlier target"));
            }
        }
        if options.history.is_none() && weights.iter().all(|&weight| weight == 0.0) {
            return Err(Error::Data(format!("no row has a value in the target `{}`", target.name)));
        }

        let given = match training.split {
            Split::Given { folds, .. } => Some(folds.clone()),
            Split::Groups(_) => {
                return Err(Error::Usage(
                    "folds cannot keep groups together and also look forward in time; drop the groups".to_owned(),
                ));
            }
            _ => None,
        };
        let split = Split::Forward { ticks: ticks.into(), gap: survey.history.horizon as f64, given };
        options.exposure = survey.history.level().map(|level| level.name.clone()).or(options.exposure);
        options.history = Some(survey.history);
        let weights = (training.weights.is_some() || !notes.is_empty()).then_some(weights);
        Ok(Some(Self { table, weights, split, options, notes }))
    }

    /// The data as a model reads it.
    pub fn of_model(training: Training, model: &Model) -> Result<Option<Self>> {
        let options = Options { history: model.schema.history.as_deref().cloned(), ..model.settings() };
        Self::new(training, &options, false, &Watch::default())
    }

    /// What the fit reads.
    pub fn training<'a>(&'a self, target: &'a Column) -> Training<'a> {
        Training { table: &self.table, target, weights: self.weights.as_deref(), split: &self.split }
    }
}

/// The variables that the user's formulas or the exposure need, and those that are only offered to the search.
fn variables(survey: &Survey, target: &Column, options: &Options, is_linear: bool) -> Result<(Vec<Past>, Vec<Past>)> {
    let Some(settings) = options.auto() else { return Ok(Default::default()) };
    let (mut needed, mut optional) = (survey.history.variables.clone(), Vec::new());
    if options.history.is_none() {
        let has_classes = options.task_for(target) == Task::Classification;
        let ignore: Vec<String> =
            options.ignore.iter().chain(&options.exposure).chain(&options.offset).cloned().collect();
        optional = survey.candidates(&survey.glance_at_inputs(&options.categorical, &ignore)?, has_classes)?;
        // A level changes what features mean, so none is taken where they are given, or meant for another model.
        let is_open = !has_classes && !options.keeps_link && options.exposure.is_none() && options.offset.is_none();
        if is_open && is_linear && settings.effort > 0.0 && settings.fixed_features.is_empty() {
            needed.extend(survey.level()?);
        }
    }
    for call in settings.fixed_features.iter().chain(&settings.initial_features).flat_map(|text| history_calls(text)) {
        let past = survey.history.called(&call)?;
        let is_ignored = past.source.as_ref().is_some_and(|source| options.ignore.contains(&source.column));
        require(!is_ignored, &format!("{} reads a column that is ignored", past.name))?;
        needed.extend(Some(past).filter(|past| !needed.contains(past)));
    }
    optional.retain(|past| !needed.contains(past));
    Ok((needed, optional))
}

/// The columns of the variables that there is time for, which become those of the survey's history.
fn derive(survey: &mut Survey, needed: Vec<Past>, optional: Vec<Past>, watch: &Watch) -> Result<Vec<Column>> {
    let columns = [survey.derive(&optional, watch)?, survey.derive(&needed, &Watch::default())?].concat();
    let derived = optional.into_iter().chain(needed).zip(columns);
    let (variables, columns) = derived.filter_map(|(past, column)| Some((past, column?))).unzip();
    survey.history.variables = variables;
    Ok(columns)
}

/// The plain mean over the window of the history's level, which is missing where a row has no earlier target.
fn level_means(survey: &Survey) -> Result<Option<Column>> {
    let Some(level) = survey.history.level() else { return Ok(None) };
    Ok(survey.derive(&[Past { statistic: Statistic::Mean, ..level.clone() }], &Watch::default())?.swap_remove(0))
}

/// Takes the weight off the `chosen` rows, and says so.
fn set_aside(weights: &mut [f64], chosen: impl Fn(usize) -> bool, why: &str) -> Option<Note> {
    let rows = weights.iter_mut().enumerate().filter(|(row, weight)| **weight > 0.0 && chosen(*row));
    let count = rows.map(|(_, weight)| *weight = 0.0).count();
    (count > 0).then(|| Note::remark(format!("{} {why} served only as history", counted(count, "row"))))
}
