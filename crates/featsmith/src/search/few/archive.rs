//! The best validated models so far, and the record of the search.

use std::rc::Rc;

use super::arena::Arena;
use super::evolution::Population;
use super::final_model;
use crate::Result;
use crate::evolve::diversity;
use crate::formula::Formula;
use crate::learner::Answer;
use crate::model::{Design, Generation, View};
use crate::options::FewOptions;
use crate::search::choice;
use crate::search::comparison::trial_losses;
use crate::search::judge::Judge;
use crate::search::offer::{Offer, Trial};
use crate::search::proposal::{Proposal, Standard};
use crate::sorting::SortByNumber;

/// One generation's model.
struct ArchivedModel {
    generation: usize,
    formulas: Vec<Formula>,
    trial: Trial,
    /// On each part of the hold-out; higher is better.
    merits: Vec<f64>,
}

impl ArchivedModel {
    /// The merit on all parts but one, which is all of them for a part that does not exist.
    fn merit_without(&self, part: usize) -> f64 {
        self.merits.iter().enumerate().filter(|(other, _)| *other != part).map(|(_, merit)| merit).sum()
    }

    /// Its features in the user's units, with its predictions.
    fn offer(&self, arena: &Arena) -> Offer {
        let features = self.formulas.iter().map(|formula| arena.units.written_out(formula)).collect();
        Offer { design: Design::new(features, View::FEATURES), trial: Some(self.trial.clone()), ..Offer::default() }
    }
}

/// It keeps the best generation without each part of the hold-out, so that this part can score the choice fairly.
pub(super) struct Archive<'a> {
    judge: &'a Judge<'a>,
    arena: &'a Arena<'a>,
    settings: &'a FewOptions,
    baseline: Option<Trial>,
    /// The best without each part, and last the best on all.
    best: Vec<Rc<ArchivedModel>>,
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

    /// Records a generation's model, and keeps it wherever it is the best so far.
    pub fn update(&mut self, generation: usize, population: &Population, model: &Answer) -> Result<()> {
        let judge = self.judge;
        let parts = &self.arena.parts;
        let trial = self.in_parts(model);
        let merits = choice::merits(judge, parts, &trial, || trial_losses(judge.problem, parts, &trial))?;
        let formulas = population.iter().map(|member| member.individual.formula.clone()).collect();
        let latest = Rc::new(ArchivedModel { generation, formulas, trial, merits });
        self.best.resize(parts.len() + 1, Rc::clone(&latest));
        for (part, best) in self.best.iter_mut().enumerate() {
            if latest.merit_without(part) > best.merit_without(part) {
                *best = Rc::clone(&latest);
            }
        }
        let outputs: Vec<&[f32]> = population.iter().map(|member| member.individual.train()).collect();
        let diversity = self.settings.track_diversity.then(|| judge.control.parallel(|| diversity(&outputs)));
        self.record(generation, population.len(), model, diversity)
    }

    pub fn has_stalled(&self, generation: usize) -> bool {
        self.best.last().is_some_and(|best| generation - best.generation >= self.settings.max_stall)
    }

    /// The model's predictions for each part of the hold-out.
    fn in_parts(&self, model: &Answer) -> Trial {
        let mut trial = Vec::new();
        let mut start = 0;
        for part in &self.arena.parts {
            let end = start + part.test.len() as u32;
            let rows: Vec<u32> = (start..end).collect();
            trial.push(model.predictions.take(&rows));
            start = end;
        }
        trial
    }

    fn record(&mut self, generation: usize, inputs: usize, model: &Answer, diversity: Option<f64>) -> Result<()> {
        let score = self.judge.score(&self.arena.held_out, &model.predictions)?;
        let best_score = self.history.last().map_or(score, |last| last.score.max(score));
        let features = match &model.relevance {
            Some(relevance) => relevance.iter().filter(|&&size| size != 0.0).count(),
            None => inputs,
        };
        self.history.push(Generation { generation, score: best_score, features, diversity });
        Ok(())
    }

    /// Offers the best generations to the driver, with the one that it will take made ready for the user.
    pub fn best_model(self) -> Result<Proposal> {
        let Self { judge, arena, baseline, mut best, history, .. } = self;
        best.sort_ascending(|model| model.generation);
        best.dedup_by_key(|model| model.generation);
        let mut proposal = Proposal {
            offers: best.iter().map(|model| model.offer(arena)).collect(),
            folds: arena.parts.clone(),
            baseline,
            standard: Some(Standard::RawColumns(0.0)),
            method: validation_in_words(arena),
            history,
            history_measure: format!("best hold-out {} so far", judge.metric_name()),
            ..Proposal::default()
        };
        if let Some(winner) = choice::decide(judge, &proposal)?.offer {
            final_model::make_ready(judge, arena, &best[winner].formulas, &mut proposal.offers[winner])?;
        }
        Ok(proposal)
    }
}

fn validation_in_words(arena: &Arena) -> String {
    let rows = arena.held_out.len();
    let split = arena.problem.fold_rule.describe();
    let choice = match arena.parts.len() {
        1 => "They also chose the generation.".to_owned(),
        parts => format!("Each of {parts} parts of them scores the generation that the other parts chose."),
    };
    format!("Measured on {rows} rows that no feature was fitted to, from one of the folds {split}. {choice}")
}
