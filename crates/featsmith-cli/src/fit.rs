//! `featsmith fit` and `refit`.

use std::path::Path;

use featsmith::derive::related::Tables;
use featsmith::model::describe::{counted, score_text};
use featsmith::model::validation::Validation;
use featsmith::model::{Model, Note, Output};
use featsmith::options::{FitContext, FitFacts, Options};
use featsmith::search::{self, Edit, Hooks, Training};
use featsmith::table::{Column, Kind, Split, Task, stats};
use featsmith_io::{
    AtomicFile, Checked, Error, Learned, Reader, Result, Roles, Scored, Settings, Source, load_model, save_model,
    write_atomically,
};

use crate::args::{DataArgs, FitArgs, RefitArgs, ResultArgs};
use crate::design::DesignArgs;
use crate::interrupt::Guard;
use crate::output::{self, refuse_overwrite, tell, tell_notes};
use crate::progress::Meter;
use crate::related::{RelatedArgs, possible_keys};
use crate::{apply, show};

/// A regression's target with at most this many whole values may have been meant as classes.
const MOST_AMBIGUOUS_VALUES: usize = 100;

/// One pass from a table to a model.
struct FitJob<'a> {
    data: &'a DataArgs,
    settings: Settings,
    target: &'a str,
    design: &'a DesignArgs,
    results: &'a ResultArgs,
    related: &'a RelatedArgs,
    refit: Option<Refit<'a>>,
}

/// What is to change in a saved model.
#[derive(Clone, Copy)]
struct Refit<'a> {
    model_file: &'a Path,
    edit: Edit<'a>,
}

pub fn fit(args: &FitArgs) -> Result<()> {
    let FitArgs { data, target, design, results, columns, related, .. } = args;
    let mut options = Options {
        exposure: args.exposure.clone(),
        offset: args.offset.clone(),
        time: args.time.clone(),
        series: args.series.clone(),
        related: args.links.declared(related)?,
        cutoff: args.links.cutoff.clone(),
        horizon: args.horizon.clone(),
        count_weights: args.count_weights,
        categorical: columns.categorical.clone(),
        ignore: columns.ignore.clone(),
        ..args.search.options()?
    };
    for (column, values) in &args.special {
        options.special_values.entry(column.clone()).or_default().extend(values);
    }
    if options.shuffled && design.has_split() {
        return Err(Error::usage("--cv shuffled cannot go with --group, --order-by or --ordered"));
    }
    options.task = options.implied_task();
    if options.time.is_some() || options.horizon.is_some() || !options.related.is_empty() {
        options.check()?;
    }
    run(&FitJob { data, settings: data.settings(), target, design, results, related, refit: None }, options)
}

pub fn refit(args: &RefitArgs) -> Result<()> {
    let RefitArgs { data, results, related, .. } = args;
    let model = load_model(&args.model)?;
    let model = &model.with_size(args.size.unwrap_or(usize::MAX))?;
    let edit = Edit { model, drop: &args.drop, add: &args.add, banded: args.banded, points: args.points };
    edit.kept()?;
    if args.drop.is_empty() {
        related.check(model, Output::Prediction)?;
    }
    let design = &args.design.or_that_of(model)?;
    let mut options = Options { task: Some(model.target.task()), threads: args.threads, ..model.settings() };
    options.shuffled &= !design.has_split();
    options.count_weights &= design.weight.is_some();
    let settings = data.settings().or_those_of(model);
    let target = args.target.as_ref().unwrap_or(&model.target.name);
    run(
        &FitJob {
            data,
            settings,
            target,
            design,
            results,
            related,
            refit: Some(Refit { model_file: &args.model, edit }),
        },
        options,
    )
}

fn run(job: &FitJob, mut options: Options) -> Result<()> {
    let args = job.results;
    check_files(job)?;
    let tables = job.related.read(&options, &job.settings)?;
    let (learned, roles) = read(job, &options, &tables)?;
    tell_notes(&learned.notes);
    let guard = Guard::new();
    let model = search(job, &mut options, &learned, &tables, &roles, &guard).map_err(|error| learned.locate(error))?;
    drop(learned);

    // Each part is tried whatever became of the others, so that a full disk or a closed pipe loses no more than itself.
    let saved = args.out.as_deref().map(|path| save_model(&model, path)).transpose();
    drop(guard);
    let evidence = args.report.as_ref().and_then(|_| evidence_of_test(&model, job, &tables, roles.weight.as_deref()));
    let reported = args.report.as_deref().map(|path| write_report(&model, evidence.as_ref(), path)).transpose();
    let tested = args.test.as_deref().map(|path| test(&model, path, job, tables, roles.weight.as_deref())).transpose();
    let printed = print(&model, args, tested.as_ref().ok().and_then(Option::as_ref));
    tell_notes(&model.evidence.notes);
    match (&args.out, &saved) {
        (Some(path), Ok(_)) => {
            let rows =
                if model.holds_training_rows() { " (it holds training rows, so share it with care)" } else { "" };
            tell("saved", format!("{}{rows}", path.display()));
        }
        (None, _) => tell("note", "the model was not saved; add --out model.json to keep it"),
        (_, Err(_)) => {}
    }
    if let Some(path) = &args.report
        && reported.is_ok()
    {
        tell("saved", path.display());
    }
    saved.and(reported).and(tested).and(printed)
}

/// Finds out now what would otherwise fail after the search.
fn check_files(job: &FitJob) -> Result<()> {
    let args = job.results;
    let mut taken: Vec<&Path> = [Some(&*job.data.path), args.test.as_deref()].into_iter().flatten().collect();
    if taken == [Path::new("-"); 2] {
        return Err(Error::usage("standard input cannot be both the table and --test"));
    }
    taken.extend(job.refit.map(|refit| refit.model_file));
    taken.extend(job.related.paths());
    for (flag, path) in [("--out", &args.out), ("--report", &args.report)] {
        let Some(path) = path else { continue };
        if path == Path::new("-") {
            return Err(Error::usage(format!("{flag} needs the name of a file, since standard output has the result")));
        }
        refuse_overwrite(flag, Some(path), &taken)?;
        // A trial would tell the reader of a pipe that nothing more is coming.
        if path.is_file() || path.is_dir() || !path.exists() {
            AtomicFile::create(path)?;
        }
        taken.push(path);
    }
    match args.test.as_deref().filter(|path| *path != Path::new("-") && (path.is_file() || !path.exists())) {
        Some(path) => Reader::check(&mut Source::open(path)?, &test_settings(job), &[job.target]),
        None => Ok(()),
    }
}

/// Whether a name such as `orders.amount` is that of a column of a related table.
fn is_related(name: &str, options: &Options) -> bool {
    options.related.iter().any(|table| name.strip_prefix(&table.name).is_some_and(|rest| rest.starts_with('.')))
}

fn read(job: &FitJob, options: &Options, tables: &Tables) -> Result<(Learned, Roles)> {
    let classes = options.task.is_some_and(Task::is_classification).then(|| job.target.to_owned());
    let series = options.series.iter().filter(|name| !options.categorical.contains(name));
    let mut roles = Roles {
        target: Some(job.target.to_owned()),
        weight: job.design.weight.clone(),
        exposure: options.exposure.clone(),
        offset: options.offset.clone(),
        order: job.design.order_by.clone(),
        time: options.time.clone(),
        series: options.series.clone(),
        groups: job.design.group.clone(),
        categorical: options.categorical.iter().chain(series).cloned().chain(classes).collect(),
        ignore: options.ignore.clone(),
        keys: possible_keys(options, tables),
        keeps_long_codes: !options.related.is_empty(),
        only: None,
    };
    roles.categorical.retain(|name| !is_related(name, options));
    roles.ignore.retain(|name| !is_related(name, options));
    let mut source = Source::open(&job.data.path)?;
    let meter = Meter::new(job.results.quiet);
    let learned = featsmith_io::learn(&mut source, &job.settings, &mut roles, &|rows| meter.rows(rows))?;
    check_roles(&roles)?;
    Ok((learned, roles))
}

/// Refuses a column with two roles that exclude each other.
fn check_roles(roles: &Roles) -> Result<()> {
    if let Some(name) =
        roles.target.as_ref().filter(|target| roles.weight.iter().chain(&roles.ignore).any(|name| name == *target))
    {
        return Err(Error::usage(format!("`{name}` is the target, so it cannot be the weight or be ignored")));
    }
    let has_other_role =
        |name: &&String| roles.target.iter().chain(&roles.weight).chain(&roles.groups).any(|other| other == *name);
    if let Some(name) = roles.exposure.iter().chain(&roles.offset).find(has_other_role) {
        return Err(Error::usage(format!(
            "`{name}` cannot be the exposure or offset and also the target, weight or group"
        )));
    }
    if let Some(name) = roles.time.iter().chain(&roles.series).find(has_other_role) {
        return Err(Error::usage(format!("`{name}` cannot be the time or a series and also the target or weight")));
    }
    Ok(())
}

fn search(
    job: &FitJob,
    options: &mut Options,
    learned: &Learned,
    tables: &Tables,
    roles: &Roles,
    guard: &Guard,
) -> featsmith::Result<Model> {
    let column = |name: &String| learned.table.column(name).cloned();
    let target = learned.table.column(roles.target.as_deref().unwrap_or(job.target))?.clone();
    let weights = roles.weight.as_ref().map(|name| featsmith_io::weights(&column(name)?)).transpose()?;
    let split = match &roles.order {
        _ if !roles.groups.is_empty() => {
            Split::Groups(roles.groups.iter().map(column).collect::<featsmith::Result<_>>()?)
        }
        Some(name) => Split::Ordered(Some(column(name)?)),
        None if job.design.ordered => Split::Ordered(None),
        None => Split::Shuffled,
    };
    let mut table = learned.table.clone();
    for name in roles.target.iter().chain(&roles.weight).chain(&roles.groups) {
        // A column may have two of these roles.
        table.remove(name).ok();
    }
    let inputs = |of_main: &[String], given: &[String]| {
        let of_main = of_main.iter().filter(|name| table.column(name).is_ok());
        of_main.chain(given.iter().filter(|name| is_related(name, options))).cloned().collect()
    };
    let categorical = inputs(&roles.categorical, &options.categorical);
    options.ignore = inputs(&roles.ignore, &options.ignore);
    options.categorical = categorical;
    options.exposure = roles.exposure.clone();
    options.offset = roles.offset.clone();
    options.time = roles.time.clone();
    options.series = roles.series.clone();
    if options.task.is_none() {
        let task = if roles.categorical.contains(&target.name) { Task::Classification } else { Task::infer(&target) };
        tell_notes(&task_note(&target, task));
        options.task = Some(task);
    }

    let meter = Meter::new(job.results.quiet);
    let observer = |progress| {
        meter.search(progress);
        !guard.pressed()
    };
    let weights = weights.as_ref().map(|weights| weights.as_slice());
    let training = Training { table: &table, target: &target, weights, split: &split, related: Some(tables) };
    let context = FitContext::from(FitFacts { fitted_with: job.design.fitted_with(), ..FitFacts::default() });
    let hooks = Hooks { observer: Some(&observer), ..Hooks::default() };
    let mut fit = match job.refit {
        Some(Refit { edit, .. }) => search::refit(edit, training, options, &context, hooks)?,
        None => search::fit(training, options, &context, hooks)?,
    };
    learned.record_spellings(&mut fit.model.schema);
    let mut reading = learned.reading();
    job.design.remember(roles, &mut reading);
    Ok(Model { reading, ..fit.model })
}

/// Says which task was chosen where whole numbers could be either.
fn task_note(target: &Column, task: Task) -> Option<Note> {
    if target.kind() != Kind::Number {
        return None;
    }
    let values = target.as_numbers(Kind::Number).ok()?;
    if values.iter().any(|value| value.fract().abs() > 0.0) {
        return None;
    }
    let mut distinct = stats::sorted(&values);
    distinct.dedup();
    let (chosen, other) = match task {
        Task::Classification => ("classification", "--task regression reads them as quantities"),
        Task::Regression => ("regression", "--task classification reads them as classes"),
    };
    let name = &target.name;
    let count = distinct.len();
    (2..=MOST_AMBIGUOUS_VALUES).contains(&count).then(|| {
        Note::remark(format!("chose {chosen}, since the target `{name}` has {count} different whole numbers; {other}"))
    })
}

fn write_report(model: &Model, test: Option<&Validation>, path: &Path) -> Result<()> {
    write_atomically(path, featsmith_export::report::html(model, test)?.as_bytes())
}

/// The test file shares the spelling of the training file, but has its own sheets and titles.
fn test_settings(job: &FitJob) -> Settings {
    Settings { sheet: None, header_row: None, ..job.settings.clone() }
}

/// The training rows are the test rows' history, unless they came through a pipe, which has run dry.
fn history_of_test<'a>(model: &Model, job: &FitJob<'a>) -> Option<&'a Path> {
    Some(&*job.data.path).filter(|path| model.schema.history.is_some() && can_be_read_again(path))
}

fn can_be_read_again(path: &Path) -> bool {
    path.is_file() || path.is_dir()
}

fn test(model: &Model, path: &Path, job: &FitJob, tables: Tables, weight: Option<&str>) -> Result<Scored> {
    let weight = |reader: &Reader| weight.filter(|name| reader.has(name));
    apply::scored(model, path, history_of_test(model, job), tables, &test_settings(job), weight)
}

/// What the rows of `--test` say of the model, for its report. That is written without them if they cannot be read.
fn evidence_of_test(model: &Model, job: &FitJob, tables: &Tables, weight: Option<&str>) -> Option<Validation> {
    let path = job.results.test.as_deref()?;
    let validated = || {
        if !can_be_read_again(path) {
            return Err(Error::usage("a pipe can only be read once, for the score"));
        }
        let mut applier = apply::open(model, path, history_of_test(model, job), tables.clone(), &test_settings(job))?;
        let weight = weight.filter(|name| applier.reader().has(name));
        applier.validate(Checked { weight, ..Checked::default() })
    };
    let (validation, _) =
        validated().inspect_err(|error| tell("note", format!("the report leaves --test out: {error}"))).ok()?;
    Some(validation)
}

fn print(model: &Model, args: &ResultArgs, test: Option<&Scored>) -> Result<()> {
    if args.json {
        let mut record = show::record(model);
        record["test_score"] = test.map(|test| test.score).into();
        return output::print_json(&record);
    }
    let test = test.zip(args.test.as_ref()).map(|(test, path)| {
        let (metric, score) = &test.scores[0];
        let metric = metric.name();
        let title = model.metric_title(metric);
        let rows = counted(test.rows, "row");
        format!("\n\nTest {title}  {}  ({rows} of {})", score_text(metric, *score), path.display())
    });
    output::print(&format!("{}{}\n", model.overview(), test.unwrap_or_default()))
}
