//! The best validated models so far, and the record of the search.

use std::rc::Rc;

use super::arena::Arena;
use super::evolution::Population;
use super::ml::is_lasso;
use super::quick_lasso::CAUTIOUS;
use crate::Result;
use crate::control::Watch;
use crate::evolve::diversity;
use crate::formula::Formula;
use crate::learner::{Answer, Fitted, fit_lasso};
use crate::linear::Linear;
use crate::model::{Design, Generation, View};
use crate::options::{FewOptions, LearnerKind};
use crate::search::prepared::Prepared;
use crate::search::{Judge, Offer, Proposal, Standard, Trial, choice};
use crate::sorting::SortByNumber;
use crate::table::all_rows;
use crate::threads::each;

/// Rows enough to tell whether two formulas are the same feature.
const TIDYING_ROWS: usize = 20_000;

/// One generation's model.
struct Entry {
    generation: usize,
    formulas: Vec<Formula>,
    trial: Trial,
    /// On each part of the hold-out; higher is better.
    merits: Vec<f64>,
}

impl Entry {
    /// The merit on all parts but one, which is all of them for a part that does not exist.
    fn merit_without(&self, part: usize) -> f64 {
        self.merits.iter().enumerate().filter(|(other, _)| *other != part).map(|(_, merit)| merit).sum()
    }
}

/// It keeps the best generation without each part of the hold-out, so that this part can score the choice fairly.
pub(super) struct Archive<'a> {
    judge: &'a Judge<'a>,
    arena: &'a Arena<'a>,
    settings: &'a FewOptions,
    baseline: Option<Trial>,
    /// The best without each part, and last the best on all.
    best: Vec<Rc<Entry>>,
    history: Vec<Generation>,
}

impl<'a> Archive<'a> {
    pub fn new(judge: &'a Judge, arena: &'a Arena, settings: &'a FewOptions) -> Self {
        Self { judge, arena, settings, baseline: None, best: Vec::new(), history: Vec::new() }
    }

    /// Records the model on the raw columns as generation 0.
    pub fn start(&mut self, model: &Answer) -> Result<()> {
        self.baseline = Some(self.in_parts(model));
        self.record(0, self.arena.leaves.len(), model, None)
    }

    pub fn update(&mut self, generation: usize, population: &Population, model: &Answer) -> Result<()> {
        let (judge, parts, trial) = (self.judge, &self.arena.parts, self.in_parts(model));
        let merits = choice::merits(judge, parts, &trial, || choice::trial_losses(judge.problem, parts, &trial))?;
        let formulas = population.iter().map(|one| one.individual.formula.clone()).collect();
        let entry = Rc::new(Entry { generation, formulas, trial, merits });
        self.best.resize(parts.len() + 1, Rc::clone(&entry));
        for (part, best) in self.best.iter_mut().enumerate() {
            if entry.merit_without(part) > best.merit_without(part) {
                *best = Rc::clone(&entry);
            }
        }
        let outputs: Vec<&[f32]> = population.iter().map(|one| one.individual.train()).collect();
        let diversity = self.settings.track_diversity.then(|| judge.control.parallel(|| diversity(&outputs)));
        self.record(generation, population.len(), model, diversity)
    }

    pub fn has_stalled(&self, generation: usize) -> bool {
        self.best.last().is_some_and(|best| generation - best.generation >= self.settings.max_stall)
    }

    fn in_parts(&self, model: &Answer) -> Trial {
        let mut end = 0;
        let part = |rows: usize| {
            end += rows as u32;
            model.predictions.take(&(end - rows as u32..end).collect::<Vec<_>>())
        };
        self.arena.parts.iter().map(|part| part.test.len()).map(part).collect()
    }

    fn record(&mut self, generation: usize, inputs: usize, model: &Answer, diversity: Option<f64>) -> Result<()> {
        let score = self.judge.score(&self.arena.held_out, &model.predictions)?;
        let score = self.history.last().map_or(score, |last| last.score.max(score));
        let used = |relevance: &Vec<f64>| relevance.iter().filter(|&&size| size != 0.0).count();
        let features = model.relevance.as_ref().map_or(inputs, used);
        self.history.push(Generation { generation, score, features, diversity });
        Ok(())
    }

    /// Offers the best generations to the driver, with the one that it will take made ready for the user.
    pub fn best_model(mut self) -> Result<Proposal> {
        let (judge, arena) = (self.judge, self.arena);
        self.best.sort_ascending(|entry| entry.generation);
        self.best.dedup_by_key(|entry| entry.generation);
        let offer = |entry: &Rc<Entry>| Offer {
            design: Design::new(entry.formulas.iter().map(|f| arena.units.written_out(f)).collect(), View::FEATURES),
            trial: Some(entry.trial.clone()),
            ..Offer::default()
        };
        let mut proposal = Proposal {
            offers: self.best.iter().map(offer).collect(),
            folds: arena.parts.clone(),
            baseline: self.baseline,
            standard: Some(Standard::RawColumns(0.0)),
            method: method(arena),
            history: self.history,
            history_measure: format!("best hold-out {} so far", judge.metric_name()),
            ..Proposal::default()
        };
        if let Some(winner) = choice::decide(judge, &proposal)?.offer {
            let (offer, formulas) = (&mut proposal.offers[winner], &self.best[winner].formulas);
            let watch = judge.control.watch.with_grace();
            offer.design.features = judge.control.parallel(|| tidied(arena, formulas, &watch));
            if let Some((features, linear)) = final_linear(judge, &offer.design)? {
                (offer.design.features, offer.design.linear, offer.keeps_linear) = (features, Some(linear), true);
            }
        }
        Ok(proposal)
    }
}

fn method(arena: &Arena) -> String {
    let (rows, split) = (arena.held_out.len(), arena.problem.fold_rule.describe());
    let choice = match arena.parts.len() {
        1 => "They also chose the generation.".to_owned(),
        parts => format!("Each of {parts} parts of them scores the generation that the other parts chose."),
    };
    format!("Measured on {rows} rows that no feature was fitted to, from one of the folds {split}. {choice}")
}

fn tidied(arena: &Arena, formulas: &[Formula], watch: &Watch) -> Vec<Formula> {
    let data = arena.problem.data.only(&Formula::read_by(formulas, &arena.problem.schema));
    let sample = data.take(&(0..data.rows() as u32).step_by(data.rows().div_ceil(TIDYING_ROWS)).collect::<Vec<_>>());
    let tidy =
        |formula| if watch.stopped() { arena.units.written_out(formula) } else { arena.units.tidy(formula, &sample) };
    each(formulas, tidy)
}

/// Makes the final fit of a native linear learner, so that features to which it gives no weight can be left out.
fn final_linear(judge: &Judge, design: &Design) -> Result<Option<(Vec<Formula>, Linear)>> {
    let (problem, watch, kind) = (judge.problem, &judge.control.watch, judge.problem.options.learner());
    if judge.hooks.learner.is_some()
        || !matches!(kind, LearnerKind::Linear | LearnerKind::Lasso | LearnerKind::LinearSvr)
    {
        return Ok(None);
    }
    let is_lasso = is_lasso(judge);
    judge.control.parallel(|| {
        let prepared = Prepared::in_time(problem, design, &all_rows(problem.rows()), watch);
        let watch = watch.with_grace();
        let lesson = prepared.lesson(problem, &watch);
        let fitted = if is_lasso { Fitted::Linear(fit_lasso(&lesson, CAUTIOUS)) } else { Fitted::new(kind, &lesson)? };
        let Fitted::Linear(mut linear) = fitted else { return Ok(None) };
        // Beside an exact fit, the other features get coefficients that are only rounding.
        let greatest = linear.terms.iter().map(|term| term.coef.abs()).fold(0.0, f64::max);
        linear.terms.retain(|term| term.coef.abs() > 1e-9 * greatest);
        let linear = linear.unscaled(&prepared.representation.scaling());
        let mut used: Vec<usize> = linear.terms.iter().map(|term| term.input).collect();
        used.sort_unstable();
        used.dedup();
        let features = used.iter().map(|&input| design.features[input].clone()).collect();
        Ok((!used.is_empty()).then(|| (features, linear.reordered(&used))))
    })
}
