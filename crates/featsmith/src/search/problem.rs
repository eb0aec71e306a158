//! The checked and encoded data of one fit.

mod chosen;
mod derived;
mod packed;
mod target;
mod withheld;

pub(super) use self::chosen::Chosen;
pub(super) use self::packed::Packed;
pub(super) use self::target::observe;
use self::withheld::withheld;
use super::monotony::Monotony;
use super::related::with_aggregates;
use super::rows::{CountedRows, Training};
use crate::checks::{self, Copies};
use crate::control::Watch;
use crate::formula::Formula;
use crate::linear::glm::Glm;
use crate::model::{Decision, Limits, Model, Note, Observed, predictor_limits, target_limits};
use crate::objective::{Link, Objective, Response};
use crate::options::{FitContext, Intercept, Options};
use crate::random::{Rng, sample, stream};
use crate::table::history::Past;
use crate::table::{Data, Fold, FoldRule, Matrix, SamplingUnits, Schema, Target, TargetInfo, Task, gather, stats};
use crate::{Error, Result};

/// The most training rows of one fold in [`Problem::trials`].
const MOST_TRAINING_ROWS: usize = 80_000;
/// A wide table trains on fewer: about this many cells, but at least `LEAST_TRAINING_ROWS` rows.
const TRAINING_CELLS: usize = 6_000_000;
const LEAST_TRAINING_ROWS: usize = 8000;
/// The most test rows of such a fold.
const MOST_TEST_ROWS: usize = 20_000;

/// The R² of fewer test rows than this says more of their own spread than of the model.
const LEAST_SCORED_ROWS: usize = 8;

/// Everything that worker threads need to know. It holds only the rows of positive weight, and one row
/// for all the copies of a row.
pub(super) struct Problem {
    pub options: Options,
    pub context: FitContext,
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
    /// For each fold, and then for the search of all rows, the variables that the search may not use, such as those that
    /// its test rows helped to pick. The list may end early.
    pub withheld: Vec<Vec<u32>>,
    pub units: SamplingUnits,
    pub objective: Objective,
    pub decision: Decision,
    pub monotony: Monotony,
    pub origin: RowOrigin,
}

/// Where a problem's rows came from.
#[derive(Default)]
pub(super) struct RowOrigin {
    /// The positions in the caller's table, with those of the copies.
    pub rows: Vec<u32>,
    /// That table's length.
    total: usize,
    /// The copies among `rows`.
    copies: Option<Copies>,
}

impl RowOrigin {
    /// For each of the problem's rows, its position in the caller's table.
    pub fn distinct(&self) -> Vec<u32> {
        self.copies.as_ref().map_or_else(|| self.rows.clone(), |copies| gather(&self.rows, &copies.distinct))
    }

    /// A value for each of the caller's rows, from one for each of the problem's. It is NaN where a row was not read.
    pub fn spread(&self, values: &[f64]) -> Vec<f64> {
        let mut spread = vec![f64::NAN; self.total];
        for (position, &row) in self.rows.iter().enumerate() {
            let problem_row = self.copies.as_ref().map_or(position, |copies| copies.places[position] as usize);
            spread[row as usize] = values[problem_row];
        }
        spread
    }

    /// An error about one of the problem's rows, as one about that row of the caller's table.
    fn locate(&self, error: Error) -> Error {
        match &self.copies {
            Some(copies) => error.among(&copies.distinct).among(&self.rows),
            None => error.among(&self.rows),
        }
    }
}

impl Problem {
    /// The data as a model reads it.
    pub fn of_model(training: Training, model: &Model) -> Result<Self> {
        let training = Training { table: &with_aggregates(training, &model.schema)?, ..training };
        let rows = CountedRows::new(training, model.options.count_weights)?.all(model.options.seed);
        let known = (model.schema.clone(), model.target.clone());
        let context = FitContext::from(model.facts);
        let problem = Self::new(training, rows, &model.options, &context, Some(known), &Watch::default())?;
        Ok(Self { objective: model.objective()?, ..problem })
    }

    /// The bounds of the default search's model with these linear `predictors` on `rows`. A floor or a ceiling of the
    /// target counts only after a search, and without an offset, which would move it from row to row.
    pub fn limits(&self, link: Link, predictors: &Matrix, rows: &[u32]) -> Limits {
        let Some(auto) = self.options.auto() else { return Limits::default() };
        let is_searched =
            auto.effort > 0.0 || self.context.inherited.as_ref().is_some_and(|inherited| inherited.was_searched);
        let mut limits = Limits { of_predictor: predictor_limits(link, predictors), of_target: None };
        if is_searched && self.options.offset.is_none() && self.task().is_regression() {
            limits.of_target = target_limits(link, predictors, &gather(&self.target.column(0), rows));
        }
        // A base that multiplies is that of an amount.
        let has_floor = link == Link::Identity
            && self.schema.history.as_ref().and_then(|history| history.base()).is_some_and(Past::is_exposure);
        if let Some((_, high)) = limits.of_target.or(limits.of_predictor).filter(|&(low, _)| has_floor && low < 0.0) {
            limits.of_target = Some((0.0, high));
        }
        limits
    }

    /// The problem on `rows`, which have positive weight. With `known`, columns and classes are read by those.
    /// It is [`Error::Stopped`] if `watch` stops first.
    pub fn new(
        training: Training,
        rows: Vec<u32>,
        options: &Options,
        context: &FitContext,
        known: Option<(Schema, TargetInfo)>,
        watch: &Watch,
    ) -> Result<Self> {
        let total = training.table.rows();
        let mut chosen = Chosen::new(training, &rows, options)?;
        let is_known = known.is_some();
        let (mut schema, target_info) = match known {
            Some(known) => known,
            None => chosen.learn(options, context, watch).map_err(|error| error.among(&rows))?,
        };
        let mut split = training.split.take(&rows, total)?;

        let copies = if options.count_weights { None } else { chosen.copies(&schema, &target_info, &split, watch) };
        watch.go_on().ok_or(Error::Stopped)?;
        let origin = RowOrigin { rows, total, copies };
        if let Some(copies) = &origin.copies {
            chosen = chosen.merged(copies);
            split = split.take(&copies.distinct, origin.rows.len())?;
            if !is_known {
                // Copies hide that a column is an ID.
                schema = chosen.learn_again(&schema, options, context, watch)?;
            }
        }

        let in_callers_rows = |error: Error| origin.locate(error);
        let Chosen { table, target, weights } = chosen;
        let observed =
            observe(options, context.facts, &target_info, &table, &target, weights).map_err(in_callers_rows)?;
        let objective = observed.objective().clone();
        let target = observed.fitted_target();
        let weights = fitted_weights(&observed, options, origin.copies.as_ref())?;
        let mut rng = stream(options.seed, &[]);
        let folds = split.folds(options.cv, &target, &mut rng).map_err(in_callers_rows)?;
        watch.go_on().ok_or(Error::Stopped)?;
        let mut problem = Self {
            options: options.clone(),
            context: context.clone(),
            data: schema.encode(&table, |_| true).map_err(in_callers_rows)?,
            folds: Vec::new(),
            trials: Vec::new(),
            fold_rule: split.rule(),
            withheld: withheld(&schema, context, &split, &folds),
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
        let width = self.schema.variables.len().max(1);
        let most_training_rows = (TRAINING_CELLS / width).clamp(LEAST_TRAINING_ROWS, MOST_TRAINING_ROWS);
        self.trials.clear();
        for fold in &folds {
            let train = at_most(&fold.train, most_training_rows, rng);
            let test = at_most(&fold.test, MOST_TEST_ROWS, rng);
            self.trials.push(Fold { train, test });
        }
        self.folds = folds;
        self.fold_rule = rule;
    }

    /// What the checks find in the inputs, as far as they come before `watch` stops.
    pub fn findings(&self, watch: &Watch) -> Vec<Note> {
        let schema = &self.schema;
        let mut notes = checks::leaks(schema, &self.data, &self.target, self.options.seed, watch);
        let is_input: Vec<bool> = schema.ids().map(|id| !self.units.identifiers.contains(&id)).collect();
        notes.extend(checks::of_inputs(schema, &self.data.only(&is_input), self.origin.copies.as_ref(), watch));
        notes
    }

    /// Regression or classification.
    pub fn task(&self) -> Task {
        self.target_info.task()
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
        self.task().is_regression() && tested < LEAST_SCORED_ROWS * folds.len()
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

    /// The intercepts of the model that reads no input, as these rows have them. A naive forecast stays as it is.
    pub fn constant_intercepts(&self, rows: &[u32]) -> Vec<f64> {
        if self.context.without_search != Some(Intercept::Neutral) {
            return Glm::null_intercepts(&self.response(rows), &self.objective);
        }
        vec![if self.options.exposure.is_some() { self.objective.link().predictor(1.0) } else { 0.0 }]
    }

    /// The given rows as a solver sees them.
    pub fn response(&self, rows: &[u32]) -> Response {
        self.objective.response(&self.target.take(rows), self.weights_of(rows), self.offsets_of(rows))
    }
}

/// The weights of [`Problem::weights`], from those that were observed.
fn fitted_weights(observed: &Observed, options: &Options, copies: Option<&Copies>) -> Result<Option<Vec<f64>>> {
    let mut weights = observed.adjustments.fitted_weights(observed.weights.as_deref());
    if weights.as_ref().is_some_and(|weights| weights.iter().all(|&weight| weight == 0.0)) {
        return Err(Error::Data("every exposure is zero".to_owned()));
    }
    if options.exposure.is_some() {
        weights = weights.and_then(normalised);
    }
    // The loss of classes has no dispersion to take up what the weights of copies would claim as evidence.
    if observed.objective().task().is_classification()
        && let Some(copies) = copies
        && let Some(weights) = &mut weights
    {
        let share = copies.effective_share();
        for weight in weights {
            *weight *= share;
        }
    }
    Ok(weights)
}

/// The weights at mean 1, or `None` if all are equal.
fn normalised(weights: Vec<f64>) -> Option<Vec<f64>> {
    let mean = stats::mean(&weights, None);
    let (low, high) = stats::range(&weights);
    (low < high).then(|| weights.into_iter().map(|weight| (weight / mean).max(f64::MIN_POSITIVE)).collect())
}

/// All of `rows` as they are, or a sample where they are more than `limit`.
fn at_most(rows: &[u32], limit: usize, rng: &mut Rng) -> Vec<u32> {
    if rows.len() > limit { sample(rows, limit, rng) } else { rows.to_vec() }
}
