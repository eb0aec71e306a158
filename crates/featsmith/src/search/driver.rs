//! The steps of a fit: check the options, prepare the data, fit all of it or a sample, and note what was found.

use super::cleaned::Cleaned;
use super::dated::Dated;
use super::hooks::Hooks;
use super::long;
use super::outcome::Fit;
use super::problem::Problem;
use super::related::{Linked, with_aggregates};
use super::rows::{CountedRows, Training};
use super::solve::solve;
use crate::control::{Control, Watch};
use crate::learner::Learner;
use crate::model::{Evidence, Model, Note, Stop};
use crate::options::{FitContext, Method, Options};
use crate::table::evenly_spaced;
use crate::{Error, Result, checks};

/// The share of a time limit that working out the history variables may take.
const HISTORY_SHARE: f64 = 0.5;
/// The most targets that are checked once a fit has been stopped, so that it ends within a second.
const QUICK_CHECK_ROWS: usize = 500_000;

/// Searches for features and fits the model.
pub fn fit(training: Training, options: &Options, context: &FitContext, hooks: Hooks) -> Result<Fit> {
    options.check()?;
    let context = &suited_to_learner(context, hooks);
    let control = start_clock(options, hooks)?;
    check_learner(options, hooks)?;
    let is_weighted = training.weights.is_some();
    // The rows of a sample that the caller drew have other numbers in the caller's table.
    let numbers_rows = hooks.parts.is_none();

    let cleaned = Cleaned::new(training, options, numbers_rows)?;
    let training = cleaned.as_ref().map_or(training, |cleaned| cleaned.training(training));
    let wrong_targets = cleaned.as_ref().map_or(&[][..], |cleaned| &cleaned.wrong.values);

    let dated = control.parallel(|| Dated::new(training, options, context, &control.watch.share(HISTORY_SHARE)))?;
    let training = dated.as_ref().map_or(training, |dated| dated.training(training));
    let options = dated.as_ref().map_or(options, |dated| &dated.options);
    let context = dated.as_ref().map_or(context, |dated| &dated.context);

    let rows = CountedRows::new(training, options.count_weights)?;
    let linked = control.parallel(|| Linked::new(training, options, context))?;
    let training = linked.as_ref().map_or(training, |linked| linked.training(training));
    let options = linked.as_ref().map_or(options, |linked| &linked.options);
    let context = linked.as_ref().map_or(context, |linked| &linked.context);

    let mut fit = fit_whole_or_sample(training, &rows, wrong_targets, options, context, &control, hooks)?;
    if let Some(dated) = dated.as_ref().filter(|_| hooks.keeps_readable_model(options, context)) {
        yield_to_naive_forecast(&mut fit, dated, training, &rows, &control, hooks)?;
    }
    // Copies and the thinning of a sample also make weights, but those only stand for rows.
    fit.model.plots.weighted &= is_weighted;

    check_target(&mut fit.model, training, rows, numbers_rows, &control.watch);
    note_preparation(&mut fit.model.evidence, cleaned.as_ref(), dated.as_ref());
    fit.model.evidence.notes.extend(linked.iter().flat_map(|linked| linked.notes.clone()));
    note_unread_partitions(&mut fit.model.evidence, hooks);
    fit.model.representation.forget_unused_tokens(&mut fit.model.schema);
    Ok(fit)
}

fn suited_to_learner(context: &FitContext, hooks: Hooks) -> FitContext {
    let mut suited = context.clone();
    suited.facts.centers_on_medians = hooks.learner.is_some_and(Learner::is_tree_ensemble);
    suited
}

/// Starts the threads, and what the caller has left of the time limit.
fn start_clock<'a>(options: &Options, hooks: Hooks<'a>) -> Result<Control<'a>> {
    let seconds_left = options.max_time.map(|limit| (limit - hooks.spent).max(0.0));
    let control = Control::new(options.threads, seconds_left, hooks.observer)?;
    control.watch.stage("reading the columns", 1);
    Ok(control)
}

/// Refuses the options that the learner cannot honour.
fn check_learner(options: &Options, hooks: Hooks) -> Result<()> {
    let is_linear = hooks.has_linear_learner(options);
    let is_default_search = matches!(options.method, Method::Auto(_));
    if options.offset.is_some() && !(is_default_search && is_linear) {
        return Err(Error::Usage("an offset needs the default search and the learner `linear` or `lasso`".to_owned()));
    }
    if options.auto().is_some_and(|auto| auto.is_monotonic()) && !is_linear {
        let why = "no other learner would keep to it";
        return Err(Error::Usage(format!("a monotonic constraint needs the learner `linear` or `lasso`; {why}")));
    }
    Ok(())
}

/// A sample also takes the place of a long table that there was no time to read.
fn fit_whole_or_sample(
    training: Training,
    rows: &CountedRows,
    wrong_targets: &[f64],
    options: &Options,
    context: &FitContext,
    control: &Control,
    hooks: Hooks,
) -> Result<Fit> {
    if !long::applies(training, rows, options, hooks) {
        let whole = fit_whole(training, rows, options, context, control, hooks);
        if !matches!(whole, Err(Error::Stopped)) {
            return whole;
        }
    }
    long::fit(training, rows, wrong_targets, options, context, control, hooks)
}

fn fit_whole(
    training: Training,
    rows: &CountedRows,
    options: &Options,
    context: &FitContext,
    control: &Control,
    hooks: Hooks,
) -> Result<Fit> {
    // A stop only cuts this short where a sample can take the table's place.
    let watch = if long::is_long(training, rows) { &control.watch } else { &Watch::default() };
    let mut problem =
        control.parallel(|| Problem::new(training, rows.all(options.seed), options, context, None, watch))?;
    let mut fit = solve(&mut problem, training, control, hooks, None)?;
    let read = problem.origin.rows.len();
    if (read as u64) < rows.count() {
        let note = Note::remark(format!("the fit read a sample of {read} of the rows that the weights count"));
        fit.model.evidence.notes.push(note);
    }
    Ok(fit)
}

/// A model that loses to a naive forecast on its folds does not ship. That forecast does, unless a stop comes first.
fn yield_to_naive_forecast(
    fit: &mut Fit,
    dated: &Dated,
    training: Training,
    rows: &CountedRows,
    control: &Control,
    hooks: Hooks,
) -> Result<()> {
    let Some(naive) = dated.for_better_naive_forecast(&fit.model)? else { return Ok(()) };
    match fit_whole(naive.training(training), rows, &naive.options, &naive.context, control, hooks) {
        Err(Error::Stopped) => {}
        result => *fit = result?,
    }
    Ok(())
}

/// Puts the findings on the target before the model's other notes.
fn check_target(model: &mut Model, training: Training, rows: CountedRows, numbers_rows: bool, watch: &Watch) {
    let checked = if watch.stopped() { evenly_spaced(&rows.kept, QUICK_CHECK_ROWS) } else { rows.kept };
    let inputs_of =
        |rows: &[u32]| with_aggregates(Training { table: &training.table.take(rows), ..training }, &model.schema);
    let findings = checks::of_target(model, &inputs_of, training.target, &checked, numbers_rows);
    model.evidence.notes.splice(0..0, findings);
}

/// The notes on wrong targets come first, and those on the history last.
fn note_preparation(evidence: &mut Evidence, cleaned: Option<&Cleaned>, dated: Option<&Dated>) {
    evidence.wrong_targets = cleaned.map_or(Vec::new(), |cleaned| cleaned.wrong.values.clone());
    if let Some(cleaned) = cleaned {
        evidence.notes.splice(0..0, cleaned.wrong.notes.clone());
    }
    if let Some(dated) = dated {
        evidence.notes.extend_from_slice(&dated.notes);
    }
}

fn note_unread_partitions(evidence: &mut Evidence, hooks: Hooks) {
    let Some((unread, count)) = hooks.unread else { return };
    evidence.stopped.get_or_insert(Stop::TimeLimit);
    evidence.notes.push(Note::warning(format!(
        "the time limit left {unread} of the {count} partitions unread, and the model knows nothing of them; \
         raise max_time, or persist the table first"
    )));
}
