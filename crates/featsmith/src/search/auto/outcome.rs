//! The linear model that the default search arrives at, and its score on held-out rows.

use rayon::prelude::*;

use super::archipelago::{self, Harvest, Voyage};
use super::clock::timed;
use super::draft::Draft;
use super::polish::{Polished, Teaching, polish};
use super::space::Space;
use super::teacher::{self, Teacher};
use super::{Limits, distil, interactions};
use crate::Result;
use crate::control::Watch;
use crate::formula::LookupKind;
use crate::linear::glm::Ridge;
use crate::random::{sample, stream};
use crate::search::{Judge, Problem, SAMPLE_ROWS, Trial};
use crate::table::{Fold, all_rows};

/// A linear model for the user, with the evidence for it.
pub(super) struct Outcome {
    pub whole: Polished,
    /// The model of each fold's own search; empty if the fit was stopped first.
    pub by_fold: Vec<Polished>,
    pub trial: Option<Trial>,
    /// The linear learner on the raw columns.
    pub baseline: Option<Trial>,
    pub harvests: Vec<Harvest>,
    /// Whether the model is a concept that gives every row its class, which islands on fewer rows may well miss.
    pub is_exact: bool,
}

/// Islands, their average, and its distillation.
pub(super) fn evolve(judge: &Judge, space: &Space, limits: Limits, watch: &Watch) -> Result<Outcome> {
    let (problem, control) = (judge.problem, judge.control);
    let raw = control.parallel(|| timed("raw baseline", || teacher::raw_models(problem, &watch.share(0.3))))?;
    let voyages = archipelago::plan(problem, space)?;
    let harvests = archipelago::sail(judge, space, &voyages, limits, &watch.share(0.65))?;
    let raw = raw.unwrap_or_default();
    Ok(control.parallel(|| timed("other", || conclude(problem, space, &voyages, harvests, &raw, limits, watch))))
}

fn conclude(
    problem: &Problem,
    space: &Space,
    voyages: &[Voyage],
    harvests: Vec<Harvest>,
    raw: &[Draft],
    limits: Limits,
    watch: &Watch,
) -> Outcome {
    let teacher = Teacher::new(problem, space, voyages, &harvests, raw);
    let (rows, fixed) = (all_rows(problem.rows()), space.fixed.len());
    let finish = |draft: &Draft, teaching: Teaching| {
        timed("final fits", || polish(problem, draft, teaching, fixed, limits.total, watch))
    };
    let of_island = |(voyage, harvest): (&Voyage, &Harvest)| {
        let formulas = harvest.answer().features.iter().map(|feature| &feature.formula);
        match problem.objective.is_adaptive() {
            true => finish(harvest.answer(), Teaching::Truth(&voyage.rows, 0.0)),
            false => finish(harvest.answer(), Teaching::Draft(&problem.data_for(formulas, &voyage.rows))),
        }
    };
    let all_sailed = harvests.iter().all(|harvest| !harvest.history.is_empty());
    let concept = interactions::exact_concept(problem, space, archipelago::general_rules(space, limits), watch);
    let whole = || {
        if let Some(law) = distil::law(problem, space, &harvests, &teacher, limits, watch) {
            return finish(&law, Teaching::Truth(&rows, 0.0));
        }
        if let Some(concept) = &concept {
            return finish(concept, Teaching::Truth(&rows, space.recipe.ridge));
        }
        let furthest = voyages.iter().zip(&harvests).rev().max_by_key(|(_, harvest)| harvest.history.len());
        if let Some(island) =
            furthest.filter(|_| !all_sailed || watch.stopped() || space.recipe.student_generations == 0.0)
        {
            return of_island(island);
        }
        let (draft, data) = distil::student(problem, space, &harvests, &teacher, limits, watch);
        let has_effects =
            draft.features.iter().flat_map(|f| f.formula.lookups()).any(|table| table.kind == LookupKind::Effect);
        // A refit to the true target would undo what the priors did, but only that can adapt an objective.
        if !problem.objective.is_adaptive()
            && (problem.rows() <= space.recipe.student_rows || has_effects || watch.stopped())
        {
            return finish(&draft, Teaching::Draft(&data));
        }
        let rows = sample(&rows, SAMPLE_ROWS, &mut stream(problem.options.seed, &[7]));
        finish(&draft, Teaching::Truth(&rows, space.recipe.ridge))
    };
    let by_fold = || -> Option<Vec<Polished>> {
        let leaders = voyages.par_iter().zip(&harvests).take(problem.trials.len());
        leaders.map(|island| (all_sailed && !watch.interrupted()).then(|| of_island(island))).collect()
    };
    let (whole, by_fold) = rayon::join(whole, by_fold);
    let (trial, baseline) = (all_sailed.then_some(teacher.trial), teacher.baseline);
    Outcome { whole, by_fold: by_fold.unwrap_or_default(), trial, baseline, harvests, is_exact: concept.is_some() }
}

/// No search: the user's fixed formulas, fitted and validated.
pub(super) fn fit_fixed(problem: &Problem, space: &Space, watch: &Watch) -> Result<Outcome> {
    let fixed = space.fixed.len();
    let draft = Draft::fixed(space, problem.objective.link(), problem.objective.outputs());
    let fit = |rows: &[u32]| polish(problem, &draft, Teaching::Truth(rows, Ridge::FOR_CLASSES), fixed, fixed, watch);
    let raw = if space.is_for_linear { teacher::raw_models(problem, watch)? } else { None };
    let raw_on = |(raw, fold): (&Draft, &Fold)| problem.predict(&fold.test, raw.sums_on(problem, &fold.test, false));
    let by_fold: Option<Vec<Polished>> =
        problem.trials.par_iter().map(|fold| (!watch.stopped()).then(|| fit(&fold.train))).collect();
    let predict = |(own, fold): (&Polished, &Fold)| {
        Some(problem.predict(&fold.test, own.design.linear.as_ref()?.sums(&own.features_on(problem, &fold.test))))
    };
    Ok(Outcome {
        whole: fit(&all_rows(problem.rows())),
        trial: by_fold.as_ref().and_then(|by_fold| by_fold.par_iter().zip(&problem.trials).map(predict).collect()),
        by_fold: by_fold.unwrap_or_default(),
        baseline: raw.map(|raw| raw.iter().zip(&problem.trials).map(raw_on).collect()),
        harvests: Vec::new(),
        is_exact: false,
    })
}
