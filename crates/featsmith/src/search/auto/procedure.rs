//! The procedure that ships: from some rows to one model. Validation runs it again without each fold.

use super::clock::timed;
use super::findings::{Findings, Votes};
use super::law::{Law, Race};
use super::plan::Plan;
use super::polish::{Draft, Polished, polish};
use super::propose::Screen;
use super::rivals::Rivals;
use super::sample::Sample;
use super::stages::Search;
use crate::control::Watch;
use crate::effect::{Additive, Form, Shape, Sides};
use crate::objective::Objective;
use crate::random::Rng;
use crate::table::all_rows;

/// The most rows of a search that was stopped before it began.
const HURRIED_ROWS: usize = 500;

/// Searches `rows`, with or without `swaps`, and fits what it finds to all of them.
pub(super) fn run(
    plan: &Plan,
    objective: &Objective,
    rows: &[u32],
    swaps: bool,
    rng: &mut Rng,
    watch: &Watch,
) -> Polished {
    let (problem, config) = (plan.problem, &plan.config);
    if (!plan.searches() || watch.stopped()) && plan.fixed.iter().all(|form| form.shape == Shape::Plain) {
        return polish(plan, &Draft::unfitted(plan, objective, Vec::new()), rows, watch);
    }
    let sample =
        Sample::draw(problem, objective, rows, if watch.stopped() { HURRIED_ROWS } else { config.search_rows }, rng);
    let screen = Screen::new(&sample.data, &problem.schema, config.screen_rows);
    let teacher = plan.teacher();
    let mut search = Search::new(teacher.as_ref().unwrap_or(plan), &sample, &screen, watch);
    let mut findings = if plan.searches() { search.explore(swaps, rng) } else { search.refine() };
    let race = Race::new(plan, &sample, &search.selections[0], watch);
    let law = timed("laws", || race.and_then(|race| race.winner(race.evolved(rng), rng)));
    findings.law = law.as_ref().map(|law| law.model.forms().cloned().collect());
    let mut polished = fitted(plan, &search, law, &sample, rows, rng, watch);
    (polished.history, polished.scans, polished.findings) = (search.history, search.scans, findings);
    polished
}

/// Chooses on all rows among what earlier runs found. If it `goes_on`, it also searches further.
pub(super) fn agree(
    plan: &Plan,
    objective: &Objective,
    findings: &[&Findings],
    goes_on: bool,
    rng: &mut Rng,
    watch: &Watch,
) -> Polished {
    let (problem, rows) = (plan.problem, all_rows(plan.problem.rows()));
    let sample = Sample::draw(problem, objective, &rows, plan.config.final_rows, rng);
    let screen = Screen::new(&sample.data, &problem.schema, plan.config.screen_rows);
    let votes: Vec<Votes> = (0..objective.outputs()).map(|output| Votes::new(findings, output)).collect();
    let teacher = plan.teacher();
    let mut search = Search::new(teacher.as_ref().unwrap_or(plan), &sample, &screen, watch);
    match goes_on {
        true => search.go_on_from(findings, &votes, rng),
        false => search.choose_among(findings, &votes, rng),
    }
    let laws: Vec<Vec<Form>> = findings.iter().filter_map(|one| one.law.clone()).collect();
    let race = Race::new(plan, &sample, &search.selections[0], watch).filter(|_| !laws.is_empty());
    let law = timed("laws", || race.and_then(|race| race.winner(laws, rng)));
    let mut polished = fitted(plan, &search, law, &sample, &rows, rng, watch);
    polished.findings.forms = search.findings().forms;
    polished
}

/// A short search that only tells which link suits the target.
pub(super) fn sketch(plan: &Plan, objective: &Objective, rows: &[u32], rng: &mut Rng, watch: &Watch) -> Polished {
    let sample = Sample::draw(plan.problem, objective, rows, plan.config.link_rows, rng);
    let screen = Screen::new(&sample.data, &plan.problem.schema, plan.config.screen_rows / 3);
    let mut search = Search::new(plan, &sample, &screen, watch);
    search.begin(rng);
    search.evolve(1, 1, rng);
    polish(plan, &Draft::of(plan, &search.models(), &sample), &sample.rows, watch)
}

/// The law if there is one, or else the search's model or its imitation by closed forms, fitted to all of `rows`.
fn fitted(
    plan: &Plan,
    search: &Search,
    law: Option<Law>,
    sample: &Sample,
    rows: &[u32],
    rng: &mut Rng,
    watch: &Watch,
) -> Polished {
    let substitute = match law {
        Some(law) => Some((law.model, law.sample)),
        None => plan.teacher().map(|_| imitation(plan, &search.selections[0].model, sample, rng, watch)),
    };
    let (models, sample) = match &substitute {
        Some((model, own)) => (vec![model], own.as_ref().unwrap_or(sample)),
        None => (search.models(), sample),
    };
    timed("final fits", || {
        let draft = on_all_rows(plan, &models, sample, rows, watch).unwrap_or_else(|| Draft::of(plan, &models, sample));
        polish(plan, &draft, rows, watch)
    })
}

/// Closed forms that imitate the `teacher`, and the rows as they read them.
fn imitation(
    plan: &Plan,
    teacher: &Additive,
    sample: &Sample,
    rng: &mut Rng,
    watch: &Watch,
) -> (Additive, Option<Sample>) {
    let (problem, config) = (plan.problem, &plan.config);
    let (plan, taught) =
        (plan.student(teacher.dispersion()), sample.taught(problem, &teacher.sums, config.student.truth));
    let (screen, quiet) = (Screen::new(&taught.data, &problem.schema, config.screen_rows), watch.quiet());
    let mut student = Search::new(&plan, &taught, &screen, &quiet);
    student.explore(true, rng);
    (student.selections[0].model.clone(), Some(taught))
}

/// The models' effects, fitted to all of `rows` where the search read only a sample of them. It is `None` if
/// `watch` stops before each has been fitted once.
fn on_all_rows(plan: &Plan, models: &[&Additive], sample: &Sample, rows: &[u32], watch: &Watch) -> Option<Draft> {
    watch.go_on()?;
    let (problem, mut whole) = (plan.problem, None);
    let mut models: Vec<Additive> = if rows.len() > sample.rows.len() {
        let read: Vec<u32> = models.iter().flat_map(|model| model.forms()).flat_map(Form::variables).collect();
        let data = problem.data.only(&problem.schema.ids().map(|id| read.contains(&id)).collect::<Vec<_>>()).part(rows);
        let (response, objective) = (problem.response(rows).scaled(sample.scaling), sample.objective.clone());
        let all = whole.insert(Sample {
            rows: rows.to_vec(),
            data,
            response,
            objective,
            sides: Sides::default(),
            is_taught: false,
            ..*sample
        });
        let moved = |(output, model): (usize, &Additive)| {
            watch.go_on().map(|()| model.moved(all.response_of(output), &problem.schema, &all.data))
        };
        models.iter().copied().enumerate().map(moved).collect::<Option<_>>()?
    } else {
        models.iter().map(|&model| watch.go_on().map(|()| model.clone())).collect::<Option<_>>()?
    };
    for is_first in [true, false] {
        let mut rivals = watch.go_on().and_then(|()| Rivals::new(models.iter()));
        for model in &mut models {
            match (watch.stopped(), is_first) {
                (true, true) => return None,
                (true, false) => break,
                (false, _) => {}
            }
            rivals.iter_mut().for_each(|rivals| rivals.begin(model));
            model.refresh();
            rivals.iter_mut().for_each(|rivals| rivals.end(model));
        }
    }
    Some(Draft::of(plan, &Vec::from_iter(&models), whole.as_ref().unwrap_or(sample)))
}
