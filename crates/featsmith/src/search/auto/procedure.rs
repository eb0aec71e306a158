//! From some rows to one model: draw a sample, take the steps of the schedule, race the laws, and fit all the rows.

use super::draft::Draft;
use super::findings::Findings;
use super::law::{Law, Race};
use super::plan::Plan;
use super::polish::polish;
use super::propose::Screen;
use super::rivals::Rivals;
use super::sample::Sample;
use super::schedule::{NO_SEARCH, SCHEDULE, Step};
use super::search::Search;
use super::searched::Searched;
use crate::control::Watch;
use crate::effect::{Additive, Form, Sides};
use crate::objective::Objective;
use crate::random::Rng;
use crate::search::clock::timed;

/// The most rows of a search that was stopped before it began.
const ROWS_AFTER_A_STOP: usize = 500;
/// A sketch's histograms read this many times fewer rows than a search's.
const SKETCH_THINNING: usize = 3;

/// What a search is for.
#[derive(Clone, Copy)]
pub(super) enum Role<'a> {
    /// To predict the fold that it has not seen.
    Fold,
    /// To ship. It starts from what the searches of the folds found.
    Final(&'a [&'a Findings]),
}

impl Role<'_> {
    fn steps(self, plan: &Plan) -> Vec<Step> {
        let mut steps = if plan.searches() { SCHEDULE.to_vec() } else { NO_SEARCH.to_vec() };
        steps.retain(|step| !plan.config.skipped_steps.contains(step));
        if let Self::Fold = self {
            steps.retain(|step| !matches!(step, Step::Swaps | Step::Merges));
        }
        steps
    }

    fn most_rows(self, plan: &Plan) -> usize {
        match self {
            Self::Fold => plan.config.search_rows,
            Self::Final(_) => plan.config.final_rows,
        }
    }
}

/// Searches `rows`, and fits what it finds to all of them. It is `None` if a stop comes during that last fit.
pub(super) fn run(
    plan: &Plan,
    objective: &Objective,
    rows: &[u32],
    role: Role,
    rng: &mut Rng,
    watch: &Watch,
) -> Option<Searched> {
    if (!plan.searches() || watch.stopped()) && plan.fixes_only_closed_forms() {
        return polish(plan, &Draft::unfitted(plan, objective), rows, watch);
    }
    let earlier = if let Role::Final(findings) = role { findings } else { &[] };
    let most_rows = if watch.stopped() { ROWS_AFTER_A_STOP } else { role.most_rows(plan) };
    let sample = Sample::draw(plan.problem, objective, rows, most_rows, rng);
    let screen = Screen::new(&sample.data, &plan.problem.schema, plan.config.screen_rows);

    let teacher = plan.teacher();
    let mut search = Search::new(teacher.as_ref().unwrap_or(plan), &sample, &screen, watch);
    search.run(role.steps(plan), earlier, rng);

    let law = timed("laws", || Race::new(plan, &sample, &search.selections[0], watch)?.run(earlier, rng));
    search.findings.law = law.as_ref().map(|law| law.model.forms().cloned().collect());
    let closed_forms = match law {
        None if teacher.is_some() => Some(imitation(plan, &search.selections[0].model, &sample, rng, watch)),
        law => law,
    };

    let mut model = match &closed_forms {
        Some(law) => fitted(plan, &[&law.model], law.sample.as_ref().unwrap_or(&sample), rows, watch)?,
        None => fitted(plan, &search.models(), &sample, rows, watch)?,
    };
    model.history = search.history;
    model.scans = search.scans;
    model.findings = search.findings;
    Some(model)
}

/// A short search, which only tells what kind of target and rows these are.
pub(super) fn sketch(
    plan: &Plan,
    objective: &Objective,
    steps: &[Step],
    rows: &[u32],
    rng: &mut Rng,
    watch: &Watch,
) -> Option<Searched> {
    let sample = Sample::draw(plan.problem, objective, rows, plan.config.link_rows, rng);
    let screen = Screen::new(&sample.data, &plan.problem.schema, plan.config.screen_rows / SKETCH_THINNING);
    let mut search = Search::new(plan, &sample, &screen, watch);
    search.run(steps.iter().copied(), &[], rng);
    polish(plan, &Draft::of(plan, &search.models(), &sample), &sample.rows, watch)
}

/// Closed forms that imitate the `teacher`.
fn imitation(plan: &Plan, teacher: &Additive, sample: &Sample, rng: &mut Rng, watch: &Watch) -> Law {
    let taught = sample.taught(plan.problem, &teacher.predictors, plan.config.student.truth);
    let screen = Screen::new(&taught.data, &plan.problem.schema, plan.config.screen_rows);
    let plan = plan.student(teacher.dispersion());
    let quiet = watch.quiet();
    let mut student = Search::new(&plan, &taught, &screen, &quiet);
    student.run(SCHEDULE, &[], rng);
    let model = student.selections[0].model.clone();
    Law { model, sample: Some(taught) }
}

/// The `models` of a `sample`, one for each linear predictor, fitted to all of `rows`.
fn fitted(plan: &Plan, models: &[&Additive], sample: &Sample, rows: &[u32], watch: &Watch) -> Option<Searched> {
    timed("final fits", || {
        let draft =
            refitted_draft(plan, models, sample, rows, watch).unwrap_or_else(|| Draft::of(plan, models, sample));
        polish(plan, &draft, rows, watch)
    })
}

/// It is `None` if `watch` stops before each model has been fitted once.
fn refitted_draft(plan: &Plan, models: &[&Additive], sample: &Sample, rows: &[u32], watch: &Watch) -> Option<Draft> {
    watch.go_on()?;
    let wider = (rows.len() > sample.rows.len()).then(|| widened(plan, sample, rows, models));
    let mut refitted = Vec::new();
    for (output, &model) in models.iter().enumerate() {
        watch.go_on()?;
        refitted.push(match &wider {
            Some(wider) => model.moved(wider.response_of(output), &plan.problem.schema, &wider.data),
            None => model.clone(),
        });
    }
    refresh_in_turn(&mut refitted, watch)?;
    // The first fit gave the curvatures by which the second sets the priors. A stop may cut it short.
    let _ = refresh_in_turn(&mut refitted, watch);
    Some(Draft::of(plan, &Vec::from_iter(&refitted), wider.as_ref().unwrap_or(sample)))
}

/// All of `rows` in the units of `sample`, with only the variables that the models read.
fn widened(plan: &Plan, sample: &Sample, rows: &[u32], models: &[&Additive]) -> Sample {
    let problem = plan.problem;
    let mut is_read = vec![false; problem.schema.variables.len()];
    for variable in models.iter().flat_map(|model| model.forms()).flat_map(Form::variables) {
        is_read[variable as usize] = true;
    }
    Sample {
        rows: rows.to_vec(),
        data: problem.data.only(&is_read).part(rows),
        response: problem.response(rows).scaled(sample.scaling),
        scaling: sample.scaling,
        objective: sample.objective.clone(),
        sides: Sides::default(),
        is_taught: false,
    }
}

/// Fits each model against the others as they then stand. It is `None` if `watch` stops first.
fn refresh_in_turn(models: &mut [Additive], watch: &Watch) -> Option<()> {
    watch.go_on()?;
    let mut rivals = Rivals::new(models.iter());
    for model in models {
        watch.go_on()?;
        if let Some(rivals) = &mut rivals {
            rivals.begin(model);
        }
        model.refresh();
        if let Some(rivals) = &mut rivals {
            rivals.end(model);
        }
    }
    Some(())
}
