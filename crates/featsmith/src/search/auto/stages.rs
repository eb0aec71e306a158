//! The stages of one search, on every linear predictor in turn.

use std::collections::BTreeSet;

use super::clock::timed;
use super::findings::{Findings, Votes};
use super::plan::Plan;
use super::propose::{self, ClosedForms, Columns, Concepts, Pairs, Pool, Proposer, Quantities, Rules, Screen};
use super::rivals::Rivals;
use super::sample::Sample;
use super::select::Selection;
use crate::control::Watch;
use crate::effect::{Additive, Form};
use crate::model::{Generation, Scan};
use crate::random::Rng;
use crate::table::stats;

/// The proposers of one linear predictor.
struct Proposers {
    columns: Columns,
    quantities: Quantities,
    pairs: Pairs,
    rules: Rules,
}

impl Proposers {
    fn all(&mut self) -> [&mut dyn Proposer; 4] {
        [&mut self.columns, &mut self.quantities, &mut self.pairs, &mut self.rules]
    }
}

/// One selection for each linear predictor.
pub(super) struct Search<'a> {
    plan: &'a Plan<'a>,
    sample: &'a Sample,
    watch: &'a Watch,
    pub selections: Vec<Selection<'a>>,
    proposers: Vec<Proposers>,
    pub history: Vec<Generation>,
    /// How much the first scan covered.
    pub scans: Vec<Scan>,
}

impl<'a> Search<'a> {
    pub fn new(plan: &'a Plan, sample: &'a Sample, screen: &'a Screen, watch: &'a Watch) -> Self {
        // Many classes take long to set up, and those that a stop passes over would have stayed without features.
        let is_needed = |&output: &usize| output == 0 || !plan.fixed.is_empty() || !watch.stopped();
        let outputs = (0..sample.response.goals.width()).take_while(is_needed);
        let selections: Vec<_> = outputs.map(|output| Selection::new(plan, sample, screen, output, watch)).collect();
        let quantities = Quantities::new(plan, &screen.data);
        let new = |_| Proposers {
            columns: Columns { is_thorough: false },
            quantities: quantities.clone(),
            pairs: Pairs,
            rules: Rules::default(),
        };
        let proposers = (0..selections.len()).map(new).collect();
        Self { plan, sample, watch, selections, proposers, history: Vec::new(), scans: Vec::new() }
    }

    pub fn models(&self) -> Vec<&Additive> {
        self.selections.iter().map(|selection| &selection.model).collect()
    }

    /// What has been chosen so far, beside the user's fixed features.
    pub fn findings(&self) -> Findings {
        let chosen = |selection: &Selection| {
            selection.model.terms.iter().filter(|term| !term.is_fixed).map(|term| term.effect.form.clone()).collect()
        };
        let is_concept = matches!(&self.selections[..], [only] if self.sample.objective.has_classes()
            && only.size() == 1
            && only.model.explained() > self.plan.config.nearly_exact);
        Findings { forms: self.selections.iter().map(chosen).collect(), law: None, is_concept }
    }

    /// Works on each linear predictor in turn, against the others as they then stand.
    fn each(&mut self, mut work: impl FnMut(usize, &mut Selection<'a>, &mut Proposers)) {
        if self.selections.len() > 1 && self.watch.stopped() {
            return;
        }
        let mut rivals = Rivals::new(self.selections.iter().map(|selection| &selection.model));
        for (output, (selection, own)) in self.selections.iter_mut().zip(&mut self.proposers).enumerate() {
            if rivals.is_some() && self.watch.stopped() {
                return;
            }
            rivals.iter_mut().for_each(|rivals| rivals.begin(&mut selection.model));
            work(output, selection, own);
            rivals.iter_mut().for_each(|rivals| rivals.end(&selection.model));
        }
    }

    /// Every stage of a search from scratch, with or without `swaps`. It returns what was chosen.
    pub fn explore(&mut self, swaps: bool, rng: &mut Rng) -> Findings {
        self.begin(rng);
        self.scan(rng);
        self.evolve(self.plan.rounds(), self.plan.config.patience, rng);
        if swaps && self.plan.config.swaps {
            self.swap(rng);
        }
        let findings = self.findings();
        self.finish(rng);
        findings
    }

    /// The user's seeds, any concept, and then single columns. A compound feature must later beat these, and not stand
    /// in for them.
    pub fn begin(&mut self, rng: &mut Rng) {
        let (plan, mut columns) = (self.plan, Columns { is_thorough: true });
        let closed = match plan.constraints.operators.curve {
            true => Vec::new(),
            false => propose::closed_forms(plan, self.sample, rng, &self.watch.share(0.7)),
        };
        self.each(|output, selection, _| {
            selection.offer(
                plan.initial.iter().chain(closed.get(output).into_iter().flatten()).cloned().collect(),
                usize::MAX,
            );
            timed("interaction scans", || {
                selection.take_concept(&mut Concepts { of_labels: true, scans: Vec::new() }, rng)
            });
            let mut passes = 0..plan.config.column_passes;
            while passes.next().is_some() && selection.grow(&mut [&mut columns], usize::MAX, rng) > 2 {}
        });
    }

    /// Looks in the residuals for columns that matter only together.
    fn scan(&mut self, rng: &mut Rng) {
        let (mut concepts, moves) = (Concepts::default(), self.plan.config.moves);
        self.each(|_, selection, _| {
            _ = timed("interaction scans", || selection.grow(&mut [&mut concepts], moves, rng))
        });
        self.scans = concepts.scans;
    }

    /// Rounds of proposals of every kind, until so many in a row have brought nothing.
    pub fn evolve(&mut self, rounds: usize, patience: usize, rng: &mut Rng) {
        let (config, mut idle) = (&self.plan.config, vec![0; self.selections.len()]);
        for round in 0..rounds {
            self.each(|output, selection, own| {
                if idle[output] < patience {
                    let added = selection.grow(&mut own.all(), config.moves, rng);
                    idle[output] = if added > 0 { 0 } else { idle[output] + 1 };
                }
            });
            self.record();
            self.watch.advance(1);
            if self.watch.stopped() || idle.iter().all(|&idle| idle >= patience) {
                return self.watch.advance((rounds - round - 1) as u64);
            }
        }
    }

    /// Offers each feature's place to its relatives, and fills what that frees.
    fn swap(&mut self, rng: &mut Rng) {
        let plan = self.plan;
        self.each(|_, selection, own| {
            selection.prune(plan.constraints.per_predictor);
            selection.swap(&own.all().map(|one| &*one), |_| true, rng);
            selection.grow(&mut own.all(), plan.config.moves, rng);
        });
    }

    /// Chooses among what earlier searches found, in the place of the stages above. Those that most of them chose come
    /// first, so that the others must add to them.
    pub fn choose_among(&mut self, findings: &[&Findings], votes: &'a [Votes], rng: &mut Rng) {
        self.take_up(findings, votes, |_| true);
        self.each(|output, selection, _| selection.swap(&[&Pool(Findings::pooled(findings, output))], |_| true, rng));
        self.finish(rng);
    }

    /// Goes on from what searches of fewer rows found, for as long as that pays. A feature of many columns may have stood
    /// in for simpler ones there, so it waits until those have had their rounds.
    pub fn go_on_from(&mut self, findings: &[&Findings], votes: &'a [Votes], rng: &mut Rng) {
        let (config, rounds) = (&self.plan.config, self.plan.rounds());
        self.take_up(findings, votes, |form| form.variables().len() <= 1);
        self.take_up(findings, votes, |form| form.variables().len() == 2);
        self.evolve(rounds, 1, rng);
        self.take_up(findings, votes, |form| form.variables().len() > 2);
        for _ in 0..rounds {
            let before = self.explained();
            self.swap(rng);
            if self.watch.stopped() || self.explained() - before < config.worthwhile {
                break;
            }
            self.evolve(rounds, config.patience, rng);
        }
        self.finish(rng);
    }

    /// Offers the findings that are `wanted`, first those that most searches chose.
    fn take_up(&mut self, findings: &[&Findings], votes: &'a [Votes], wanted: impl Fn(&Form) -> bool) {
        self.each(|output, selection, _| {
            let (pool, votes) = (Findings::pooled(findings, output), &votes[output]);
            selection.votes = Some(votes);
            for least in BTreeSet::from([findings.len() / 2 + 1, findings.len().min(2), 1]).into_iter().rev() {
                let forms = pool.iter().filter(|form| wanted(form) && votes.of(form) >= least);
                selection.offer(forms.cloned().collect(), usize::MAX);
            }
        });
    }

    /// Fits the fixed features together and gives them their detail, in the place of a search.
    pub fn refine(&mut self) -> Findings {
        self.each(|_, selection, _| {
            selection.model.refresh();
            selection.add_detail();
        });
        Findings::default()
    }

    /// Names the curves that have a name, gives the others their detail, and drops what that makes needless.
    fn finish(&mut self, rng: &mut Rng) {
        let most = self.plan.constraints.per_predictor;
        self.each(|_, selection, _| {
            name_curves(selection, most, rng);
            selection.add_detail();
            selection.prune(most);
        });
        self.record();
    }

    /// The share of the loss that a linear predictor removes, on average.
    fn explained(&self) -> f64 {
        stats::mean(&self.selections.iter().map(|selection| selection.model.explained()).collect::<Vec<_>>(), None)
    }

    fn record(&mut self) {
        self.history.push(Generation {
            generation: self.history.len(),
            score: self.explained(),
            features: self.selections.iter().map(Selection::size).sum(),
            diversity: self.proposers[0].quantities.diversity,
        });
    }
}

/// Puts closed forms in the place of curves where they do as well, and keeps at `most` so many features.
pub(super) fn name_curves(selection: &mut Selection, most: usize, rng: &mut Rng) {
    selection.prune(most);
    let explained = selection.model.explained();
    selection.swap(&[&ClosedForms { explained }], |form| form.is_spline(1), rng);
    selection.prune(most);
}
