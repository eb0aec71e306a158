//! The checked and encoded data of one fit.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::monotony::Monotony;
use super::rows::{Rows, Training};
use super::schema::learn_schema;
use crate::checks::{self, Copies};
use crate::control::Watch;
use crate::formula::Formula;
use crate::model::{Decision, Model, Note, Observed, target_limits};
use crate::objective::{Link, Objective, Response};
use crate::options::{Options, require};
use crate::random::{Rng, sample, stream};
use crate::table::{
    Column, Data, Fold, FoldRule, Kind, Matrix, SamplingUnits, Schema, SetAside, Split, Table, Target, TargetInfo,
    gather, stats,
};
use crate::{Error, Result};

/// The most training and test rows of one fold in [`Problem::trials`].
const TRIAL_ROWS: (usize, usize) = (80_000, 20_000);
/// A wide table trains on fewer: about this many cells, but at least so many rows.
const TRIAL_CELLS: (usize, usize) = (6_000_000, 8000);

/// The R² of fewer test rows than this says more of their own spread than of the model.
const LEAST_SCORED_ROWS: usize = 8;

/// Everything that worker threads need to know. It holds only the rows of positive weight, and one row
/// for all the copies of a row.
pub(super) struct Problem {
    pub options: Options,
    pub schema: Schema,
    pub data: Data,
    pub target_info: TargetInfo,
    /// The target, weights, exposures and offsets as the user gave them, which is how scores are taken.
    pub observed: Observed,
    /// The target as it is fitted and as trials predict it. [`crate::objective::Adjustments`] has the difference.
    pub target: Target,
    pub offsets: Option<Vec<f64>>,
    /// Times any exposures, and scaled to mean 1, or less where classes have copies; `None` when all are equal.
    /// A long table then multiplies them by the thinning of its sample.
    pub weights: Option<Vec<f64>>,
    pub folds: Vec<Fold>,
    /// The folds with each side cut to a sample that is large enough to judge by.
    pub trials: Vec<Fold>,
    pub fold_rule: FoldRule,
    pub units: SamplingUnits,
    pub objective: Objective,
    pub decision: Decision,
    pub monotony: Monotony,
    pub origin: Origin,
}

/// Where a problem's rows came from.
#[derive(Default)]
pub(super) struct Origin {
    /// The positions in the caller's table, with those of the copies.
    pub rows: Vec<u32>,
    /// That table's length.
    total: usize,
    /// The copies among `rows`.
    copies: Option<Copies>,
}

impl Origin {
    /// For each of the problem's rows, its position in the caller's table.
    pub fn distinct(&self) -> Vec<u32> {
        self.copies.as_ref().map_or_else(|| self.rows.clone(), |copies| gather(&self.rows, &copies.distinct))
    }

    /// A value for each of the caller's rows, from one for each of the problem's. It is NaN where a row was not read.
    pub fn spread(&self, values: &[f64]) -> Vec<f64> {
        let mut spread = vec![f64::NAN; self.total];
        for (i, &row) in self.rows.iter().enumerate() {
            spread[row as usize] = values[self.copies.as_ref().map_or(i, |copies| copies.places[i] as usize)];
        }
        spread
    }
}

impl Problem {
    /// The data as a model reads it.
    pub fn of_model(training: Training, model: &Model) -> Result<Self> {
        let rows = Rows::new(training, model.options.count_weights)?.all(model.options.seed);
        let problem = Self::new(
            training,
            rows,
            &model.options,
            Some((model.schema.clone(), model.target.clone())),
            &Watch::default(),
        )?;
        Ok(Self { objective: model.objective()?, ..problem })
    }

    /// The bounds that the target on `rows` puts on the `sums` of a model that the default search found. An offset
    /// moves them from row to row, so there are then none.
    pub fn target_limits(&self, link: Link, sums: &Matrix, rows: &[u32]) -> Option<(f64, f64)> {
        let is_searched = self
            .options
            .auto()
            .is_some_and(|auto| auto.effort > 0.0 || auto.inherited.as_ref().is_some_and(|own| own.was_searched));
        (is_searched && self.offsets.is_none() && !self.objective.has_classes())
            .then(|| target_limits(link, sums, &gather(&self.target.column(0), rows)))?
    }

    /// The problem on `rows`, which have positive weight. With `known`, columns and classes are read by those.
    /// It is [`Error::Stopped`] if `watch` stops first.
    pub fn new(
        training: Training,
        rows: Vec<u32>,
        options: &Options,
        known: Option<(Schema, TargetInfo)>,
        watch: &Watch,
    ) -> Result<Self> {
        let (total, mut chosen, is_known) =
            (training.table.rows(), Chosen::new(training, &rows, options)?, known.is_some());
        let (mut schema, target_info) =
            known.map_or_else(|| chosen.learn(options, watch), Ok).map_err(|error| error.among(&rows))?;
        let mut split = training.split.take(&rows, total)?;
        let copies = if options.count_weights { None } else { chosen.copies(&schema, &target_info, &split, watch) };
        watch.go_on().ok_or(Error::Stopped)?;
        let origin = Origin { rows, total, copies };
        if let Some(copies) = &origin.copies {
            (chosen, split) = (chosen.merged(copies), split.take(&copies.distinct, origin.rows.len())?);
            if !is_known {
                // Copies hide that a column is an ID.
                let missing: Vec<usize> = schema.columns.iter().map(|column| column.missing).collect();
                schema = chosen.learn(options, watch)?.0;
                schema.columns.iter_mut().zip(missing).for_each(|(column, missing)| column.missing = missing);
            }
        }
        let in_callers_rows = |error: Error| match &origin.copies {
            Some(copies) => error.among(&copies.distinct).among(&origin.rows),
            None => error.among(&origin.rows),
        };
        let Chosen { table, column, weights } = chosen;
        let observed = observe(options, &target_info, &table, &column, weights).map_err(in_callers_rows)?;
        let (objective, target) = (observed.objective().clone(), observed.fitted_target());
        let weights = observed.adjustments.fitted_weights(observed.weights.as_deref());
        if weights.as_ref().is_some_and(|weights| weights.iter().all(|&weight| weight == 0.0)) {
            return Err(Error::Data("every exposure is zero".to_owned()));
        }
        let mut weights = if options.exposure.is_some() { weights.and_then(normalised) } else { weights };
        // The loss of classes has no dispersion to take up what the weights of copies would claim as evidence.
        if let Some((copies, weights)) =
            origin.copies.as_ref().zip(weights.as_mut()).filter(|_| objective.has_classes())
        {
            let share = copies.effective_share();
            weights.iter_mut().for_each(|weight| *weight *= share);
        }
        let mut rng = stream(options.seed, &[]);
        let folds = split.folds(options.cv, &target, &mut rng).map_err(in_callers_rows)?;
        watch.go_on().ok_or(Error::Stopped)?;
        let mut problem = Self {
            options: options.clone(),
            data: schema.encode(&table, |_| true).map_err(in_callers_rows)?,
            folds: Vec::new(),
            trials: Vec::new(),
            fold_rule: split.rule(),
            units: SamplingUnits { entities: split.groups(), ..SamplingUnits::default() },
            offsets: observed.adjustments.fitted_offsets(objective.link()),
            decision: Decision::new(options, &target_info)?,
            monotony: Monotony::new(options, &schema, &target_info)?,
            schema,
            target_info,
            target,
            weights,
            observed,
            objective,
            origin,
        };
        problem.set_folds(folds, split.rule(), &mut rng);
        Ok(problem)
    }

    /// Takes these folds, and cuts the trials from them.
    pub fn set_folds(&mut self, folds: Vec<Fold>, rule: FoldRule, rng: &mut Rng) {
        let most = (TRIAL_CELLS.0 / self.schema.variables.len().max(1)).clamp(TRIAL_CELLS.1, TRIAL_ROWS.0);
        let mut cut = |rows: &[u32], limit| if rows.len() > limit { sample(rows, limit, rng) } else { rows.to_vec() };
        let trial = |fold: &Fold| Fold { train: cut(&fold.train, most), test: cut(&fold.test, TRIAL_ROWS.1) };
        self.trials = folds.iter().map(trial).collect();
        (self.folds, self.fold_rule) = (folds, rule);
    }

    /// What the checks find in the inputs, as far as they come before `watch` stops.
    pub fn findings(&self, watch: &Watch) -> Vec<Note> {
        let (schema, data) = (&self.schema, &self.data);
        let leaks = checks::leaks(schema, data, &self.target, self.options.seed, watch);
        let is_input: Vec<bool> = schema.ids().map(|id| !self.units.identifiers.contains(&id)).collect();
        [leaks, checks::of_inputs(schema, &data.only(&is_input), self.origin.copies.as_ref(), watch)].concat()
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.data.rows()
    }

    /// Such as "5 folds of shuffled rows".
    pub fn trials_in_words(&self) -> String {
        let sampled = if self.trials == self.folds { "" } else { "samples of " };
        let pooled = if self.pools(&self.trials) { ", scored together" } else { "" };
        format!("{sampled}{} folds {}{pooled}", self.trials.len(), self.fold_rule.describe())
    }

    /// Whether these folds of a regression are so small that they share one score.
    pub fn pools(&self, folds: &[Fold]) -> bool {
        let tested: usize = folds.iter().map(|fold| fold.test.len()).sum();
        !self.objective.has_classes() && tested < LEAST_SCORED_ROWS * folds.len()
    }

    /// What another process needs to search it.
    pub fn packed(&self) -> Packed {
        Packed {
            options: self.options.clone(),
            schema: self.schema.clone(),
            columns: self.data.to_columns(),
            target_info: self.target_info.clone(),
            target: self.target.clone(),
            weights: self.weights.clone(),
            offsets: self.offsets.clone(),
            trials: self.trials.clone(),
            units: self.units.clone(),
        }
    }

    /// The given rows of only the variables that the formulas read.
    pub fn data_for<'a>(&self, formulas: impl IntoIterator<Item = &'a Formula>, rows: &[u32]) -> Data {
        self.data.only(&Formula::read_by(formulas, &self.schema)).part(rows)
    }

    /// The weights of the given rows.
    pub fn weights_of(&self, rows: &[u32]) -> Option<Vec<f64>> {
        self.weights.as_ref().map(|weights| gather(weights, rows))
    }

    /// The offsets of the given rows.
    pub fn offsets_of(&self, rows: &[u32]) -> Option<Vec<f64>> {
        self.offsets.as_ref().map(|offsets| gather(offsets, rows))
    }

    /// The given rows as a solver sees them.
    pub fn response(&self, rows: &[u32]) -> Response {
        self.objective.response(&self.target.take(rows), self.weights_of(rows), self.offsets_of(rows))
    }

    /// The predictions of [`Problem::target`] that go with a linear model's sums on the given rows.
    pub fn predict(&self, rows: &[u32], sums: Matrix) -> Matrix {
        self.objective.link().predict(sums.shifted(self.offsets_of(rows).as_deref()))
    }
}

/// A problem on its way to another process.
#[derive(Serialize, Deserialize)]
pub(super) struct Packed {
    options: Options,
    schema: Schema,
    columns: Vec<Arc<Vec<f64>>>,
    target_info: TargetInfo,
    target: Target,
    weights: Option<Vec<f64>>,
    offsets: Option<Vec<f64>>,
    trials: Vec<Fold>,
    units: SamplingUnits,
}

impl Packed {
    /// The problem, without what only the driver reads.
    pub fn unpacked(self) -> Result<Problem> {
        let Self { options, schema, columns, target_info, target, weights, offsets, trials, units } = self;
        let objective = Objective::new(&options.objective, target_info.classes.len())?;
        Ok(Problem {
            data: Data::new(columns, target.rows(), &schema),
            observed: Observed::new(&objective, target.take(&[]), None, Default::default()),
            objective,
            offsets,
            decision: Decision::new(&options, &target_info)?,
            monotony: Monotony::new(&options, &schema, &target_info)?,
            folds: Vec::new(),
            fold_rule: FoldRule::Given,
            units,
            origin: Origin::default(),
            options,
            schema,
            target_info,
            target,
            weights,
            trials,
        })
    }
}

/// Some rows of the caller's data.
pub(super) struct Chosen {
    table: Table,
    column: Column,
    /// Scaled to mean 1. Counts have become copies, so they leave none.
    weights: Option<Vec<f64>>,
}

impl Chosen {
    pub fn new(training: Training, rows: &[u32], options: &Options) -> Result<Self> {
        if rows.len() < 2 {
            return Err(Error::Data(format!("a fit needs at least 2 rows, but there is {} sample", rows.len())));
        }
        let weights = training.weights.filter(|_| !options.count_weights);
        let (table, column) = match rows.iter().copied().eq(0..training.table.rows() as u32) {
            true => (training.table.clone(), training.target.clone()),
            false => (training.table.take(rows), training.target.take(rows)),
        };
        Ok(Self { table, column, weights: weights.map(|weights| gather(weights, rows)).and_then(normalised) })
    }

    /// The rows that are copies in all that a fit reads.
    fn copies(&self, schema: &Schema, target: &TargetInfo, split: &Split, watch: &Watch) -> Option<Copies> {
        let mut columns = checks::columns_read(&self.table, schema);
        columns.extend([&self.column].into_iter().chain(split.columns()));
        let copies = Copies::find(&columns, Some(&self.column).filter(|_| !target.classes.is_empty()), watch)?;
        // A caller's own folds may hold out nothing but copies, and must then stand as they are.
        let left = split.take(&copies.distinct, self.table.rows());
        (!matches!(left, Ok(Split::Given { folds, .. }) if folds.is_empty())).then_some(copies)
    }

    /// One row for all the copies of a row, with their weights added up.
    fn merged(&self, copies: &Copies) -> Self {
        let weights = normalised(copies.totals(self.weights.as_deref()));
        Self { table: self.table.take(&copies.distinct), column: self.column.take(&copies.distinct), weights }
    }

    /// What these rows say of the columns and the target.
    pub fn learn(&self, options: &Options, watch: &Watch) -> Result<(Schema, TargetInfo)> {
        let roles = [(&options.exposure, SetAside::Exposure), (&options.offset, SetAside::Offset)];
        let ignore: Vec<String> = roles.iter().flat_map(|role| role.0).chain(&options.ignore).cloned().collect();
        let mut schema = learn_schema(&self.table, self.weights.as_deref(), options, &ignore, watch)?;
        for column in &mut schema.columns {
            if let Some((_, role)) = roles.iter().find(|role| role.0.as_ref() == Some(&column.name)) {
                (column.set_aside, column.kind) = (Some(*role), Kind::Number);
            }
        }
        let target = TargetInfo::learn(&self.column, options.task_for(&self.column))?;
        if schema.columns.is_empty() {
            return Err(Error::Data("there is no input column".to_owned()));
        }
        Ok((schema, target))
    }
}

/// Reads the target with its exposures and offsets, and refuses a row that does not suit the loss.
pub(super) fn observe(
    options: &Options,
    info: &TargetInfo,
    table: &Table,
    column: &Column,
    weights: Option<Vec<f64>>,
) -> Result<Observed> {
    let objective = Objective::new(&options.objective, info.classes.len())?;
    require(
        options.exposure.is_none() || info.classes.is_empty(),
        "an exposure is for counts and amounts, not classes",
    )?;
    require(options.offset.is_none() || objective.outputs() == 1, "an offset needs a number or two classes")?;
    let observed = Observed::new(&objective, info.encode(column)?, weights, options.adjustments(table, info)?);
    if let (Target::Numbers(totals), Target::Numbers(fitted)) = (&observed.target, observed.fitted_target()) {
        let problem = |row: usize| match totals[row] {
            total if total.abs().max(fitted[row].abs()) > 1e150 => {
                Some("the target is too large to square; rescale it".into())
            }
            total if total != 0.0 && observed.adjustments.is_unexposed(row) => {
                Some("the exposure is zero, so the target must be zero too".into())
            }
            total => objective.refusal(total),
        };
        if let Some((row, problem)) = (0..totals.len()).find_map(|row| Some((row, problem(row)?))) {
            return Err(column.fault(row, problem));
        }
    }
    Ok(observed)
}

fn normalised(weights: Vec<f64>) -> Option<Vec<f64>> {
    let (mean, (low, high)) = (stats::mean(&weights, None), stats::range(&weights));
    (low < high).then(|| weights.into_iter().map(|weight| (weight / mean).max(f64::MIN_POSITIVE)).collect())
}
