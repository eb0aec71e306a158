//! The driver. It owns the folds, the raw baseline, the time limit, the fallback and the final fit; a search only
//! proposes features.

mod auto;
mod baseline;
mod choice;
mod cleaned;
mod clock;
mod cross_fit;
mod dated;
mod edit;
mod errors;
mod few;
mod finish;
mod judge;
mod long;
mod mfe;
mod monotony;
mod naive;
mod prepared;
mod problem;
mod rows;
mod schema;
mod symbolic;
mod units;
mod variance;

use std::time::Duration;

pub use self::auto::{Job, Polished};
use self::cleaned::Cleaned;
pub use self::dated::Dated;
pub use self::edit::{Edit, refit};
pub use self::finish::resize;
use self::judge::{Judge, Trial};
pub use self::long::{Answer, Parts, Question, Strata, sample_positions};
use self::problem::Problem;
use self::rows::Rows;
pub use self::rows::{Training, check_counts};
use crate::control::{Control, Observer, Watch};
use crate::learner::Learner;
use crate::model::{Design, Generation, Model, Note, Override, Rung, Scan, Stop};
use crate::options::{Method, Options};
use crate::table::{Fold, Matrix, Table, Target};
use crate::{Error, Result, checks};

/// The share of a time limit that the short searches before the real ones may take.
const PILOT_SHARE: f64 = 0.5;
/// The most targets that are checked once a fit has been stopped, so that it ends within a second.
const HURRIED_CHECK_ROWS: usize = 500_000;

/// A metric of the caller's. It is only called from the thread that called the engine.
pub trait Scorer {
    /// The name for reports.
    fn name(&self) -> String;

    /// Scores numbers or class probabilities. Higher is better.
    fn score(&self, target: &Target, predictions: &Matrix, weights: Option<&[f64]>) -> Result<f64>;
}

/// Other processes that run the searches of the folds. It is only called from the thread that called the engine.
pub trait Cluster {
    /// The result of [`Job::run`] at each position below `count`, or `None` for one that was given up.
    fn run(&self, job: &Job, count: usize, limit: Option<Duration>) -> Result<Vec<Option<Polished>>>;
}

/// The caller's code.
#[derive(Clone, Copy, Default)]
pub struct Hooks<'a> {
    /// Hears of progress and may interrupt.
    pub observer: Option<Observer<'a>>,
    /// Replaces the native learner. The caller makes its final fit, on the model's learner matrix.
    pub learner: Option<&'a dyn Learner>,
    /// Replaces the native metric.
    pub scorer: Option<&'a dyn Scorer>,
    /// Runs the searches of the folds.
    pub cluster: Option<&'a dyn Cluster>,
    /// The whole of a table of which the caller only gave a sample, by [`sample_positions`] and [`Strata`].
    pub parts: Option<&'a dyn Parts>,
    /// Whether the caller will transform the training table. Otherwise a long one gets no [`Fit::overrides`].
    pub transforms: bool,
    /// The seconds of the time limit that the caller took to draw its sample.
    pub spent: f64,
    /// How many partitions of the caller's table the time limit left unread, and how many there are.
    pub unread: Option<(usize, usize)>,
}

impl Hooks<'_> {
    fn has_linear_learner(&self, options: &Options) -> bool {
        self.learner.is_none() && options.learner().is_linear()
    }
}

/// What a fit returns.
#[derive(Clone, Debug)]
pub struct Fit {
    /// The model. Its evidence says whether the fit was cut short.
    pub model: Model,
    /// Cross-fitted values for transforming the training table itself.
    pub overrides: Vec<Override>,
}

/// Searches for features and fits the model.
pub fn fit(training: Training, options: &Options, hooks: Hooks) -> Result<Fit> {
    options.check()?;
    let options =
        &Options { centers_on_medians: hooks.learner.is_some_and(Learner::is_tree_ensemble), ..options.clone() };
    let left = options.max_time.map(|limit| (limit - hooks.spent).max(0.0));
    let control = Control::new(options.threads, left, hooks.observer)?;
    control.watch.stage("reading the columns", 1);
    if options.offset.is_some() && !(matches!(options.method, Method::Auto(_)) && hooks.has_linear_learner(options)) {
        return Err(Error::Usage("an offset needs the default search and the learner `linear` or `lasso`".to_owned()));
    }
    if options.auto().is_some_and(|auto| auto.is_monotonic()) && !hooks.has_linear_learner(options) {
        let why = "no other learner would keep to it";
        return Err(Error::Usage(format!("a monotonic constraint needs the learner `linear` or `lasso`; {why}")));
    }
    let (is_weighted, is_linear) = (training.weights.is_some(), hooks.has_linear_learner(options));
    let cleaned = Cleaned::new(training, options, hooks.parts.is_none())?;
    let training = cleaned.as_ref().map_or(training, |cleaned| cleaned.training(training));
    let wrong_targets = cleaned.as_ref().map_or(&[][..], |cleaned| &cleaned.wrong.values);
    let dated = control.parallel(|| Dated::new(training, options, is_linear, &control.watch.share(0.5)))?;
    let (training, options) =
        dated.as_ref().map_or((training, options), |own| (own.training(training.target), &own.options));
    let rows = Rows::new(training, options.count_weights)?;
    let whole =
        (!long::applies(training, &rows, options, hooks)).then(|| fit_whole(training, &rows, options, &control, hooks));
    let mut fit = match whole {
        None | Some(Err(Error::Stopped)) => long::fit(training, &rows, wrong_targets, options, &control, hooks)?,
        Some(fit) => fit?,
    };
    // Copies and the thinning of a sample also make weights, but those only stand for rows.
    fit.model.plots.weighted &= is_weighted;
    let stride = if control.watch.stopped() { rows.kept.len().div_ceil(HURRIED_CHECK_ROWS) } else { 1 };
    let checked: Vec<u32> = rows.kept.into_iter().step_by(stride.max(1)).collect();
    // The rows of a sample that the caller drew have other numbers in the caller's table.
    let findings = checks::of_target(&fit.model, training.table, training.target, &checked, hooks.parts.is_none());
    fit.model
        .evidence
        .notes
        .splice(0..0, cleaned.iter().flat_map(|cleaned| cleaned.wrong.notes.clone()).chain(findings));
    fit.model.evidence.wrong_targets = wrong_targets.to_vec();
    fit.model.evidence.notes.extend(dated.into_iter().flat_map(|own| own.notes));
    if let Some((unread, count)) = hooks.unread {
        fit.model.evidence.stopped.get_or_insert(Stop::TimeLimit);
        fit.model.evidence.notes.push(Note::warning(format!(
            "the time limit left {unread} of the {count} partitions unread, and the model knows nothing of them; \
             raise max_time, or persist the table first"
        )));
    }
    Ok(fit)
}

fn fit_whole(training: Training, rows: &Rows, options: &Options, control: &Control, hooks: Hooks) -> Result<Fit> {
    // A stop only cuts this short where a sample can take the table's place.
    let watch = if long::is_long(training, rows) { &control.watch } else { &Watch::default() };
    let mut problem = control.parallel(|| Problem::new(training, rows.all(options.seed), options, None, watch))?;
    let mut fit = solve(&mut problem, training.table, control, hooks)?;
    let read = problem.origin.rows.len();
    let note = || Note::remark(format!("the fit read a sample of {read} of the rows that the weights count"));
    fit.model.evidence.notes.extend(((read as u64) < rows.count()).then(note));
    Ok(fit)
}

/// `table` is the caller's, from which the problem was made.
fn solve(problem: &mut Problem, table: &Table, control: &Control, hooks: Hooks) -> Result<Fit> {
    if hooks.learner.is_none() {
        crate::learner::check(problem.options.learner(), &problem.objective)?;
    }
    let pilots = control.watch.share(PILOT_SHARE);
    if hooks.has_linear_learner(&problem.options) {
        control.parallel(|| variance::settle(problem, &pilots));
    }
    let found = control.parallel(|| units::settle(problem, table, &pilots));

    let problem = &*problem;
    let judge = Judge::new(problem, control, hooks)?;
    let grace = control.watch.with_grace();
    let findings = control.parallel(|| problem.findings(&grace));
    let mut proposal = match &problem.options.method {
        Method::Auto(settings) => auto::search(&judge, settings)?,
        Method::Few(settings) => few::search(&judge, settings)?,
        Method::Mfe(settings) => mfe::search(&judge, settings)?,
    };
    proposal.notes.splice(0..0, findings.into_iter().chain(found));
    let verdict = choice::decide(&judge, &proposal)?;
    finish::finish(&judge, proposal, verdict)
}

/// One model that a search offers.
#[derive(Default)]
struct Offer {
    /// The design for the final model.
    design: Design,
    /// Predictions for each fold by the same recipe, from searches that never saw those rows. `None` when the fit
    /// was stopped first.
    trial: Option<Trial>,
    /// Each feature's part of the gain; `None` leaves it to least squares.
    importance: Option<Vec<f64>>,
    /// For each feature, in how many folds one like it was found; empty where the folds did not search.
    islands: Vec<usize>,
    /// Smaller models, smallest first, on the design's features.
    ladder: Vec<Rung>,
    /// Whether the design's own linear model is the final learner.
    keeps_linear: bool,
}

/// What features must beat on held-out rows, and what takes their place if they do not.
#[derive(Clone, Copy, PartialEq)]
enum Standard {
    /// A constant. The raw columns have already competed, as features.
    Constant {
        /// Whether the learner on the raw columns takes their place all the same, where it is clearly better.
        may_yield: bool,
    },
    /// A constant, and the learner on the raw columns by this many standard errors.
    RawColumns(f64),
    /// Nothing, but that a fit which was cut short must not lose to the raw columns, as under the others.
    Waived,
}

/// What a search hands back.
#[derive(Default)]
struct Proposal {
    /// The driver picks among these and the raw columns. The first stands if none could be measured.
    offers: Vec<Offer>,
    /// The folds of the trials.
    folds: Vec<Fold>,
    /// The raw columns on those folds; `None` when the fit was stopped first.
    baseline: Option<Trial>,
    /// What an offer must beat; `None` when it stands whatever its score.
    standard: Option<Standard>,
    /// How the trials were made, as a sentence.
    method: String,
    history: Vec<Generation>,
    history_measure: String,
    islands: usize,
    /// What a linear model may get on top, once the driver has picked it.
    entity_table: Option<auto::EntityTable>,
    scans: Vec<Scan>,
    notes: Vec<Note>,
}
