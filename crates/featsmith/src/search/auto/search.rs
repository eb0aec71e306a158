//! One search of some rows: it takes the steps of a schedule, for every linear predictor in turn.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::findings::{Findings, Votes};
use super::plan::Plan;
use super::propose::{self, Columns, Concepts, PairProposer, Proposer, Quantities, RuleProposer, Screen};
use super::rivals::Rivals;
use super::sample::Sample;
use super::schedule::Step;
use super::selection::Selection;
use super::sharing::SharedForms;
use crate::control::Watch;
use crate::effect::{Additive, Form};
use crate::model::{Generation, Scan};
use crate::random::Rng;
use crate::search::clock::timed;
use crate::table::stats;

/// The share of the time that is left which the evolution of free-form seeds may take.
const SEEDS_SHARE: f64 = 0.7;
/// A pass over the columns that adds no more than this many is the last.
const FEW_COLUMNS: usize = 2;
/// The most forms of the other classes that a class is offered, so that time grows with the classes and not their square.
const MOST_SHARED: usize = 60;

/// The proposers of one linear predictor.
struct Proposers {
    columns: Columns,
    quantities: Quantities,
    pairs: PairProposer,
    rules: RuleProposer,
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
    /// What it had chosen before its curves were named.
    pub findings: Findings,
}

impl<'a> Search<'a> {
    /// Starts from the user's fixed features, and from any drift.
    pub fn new(plan: &'a Plan, sample: &'a Sample, screen: &'a Screen, watch: &'a Watch) -> Self {
        let quantities = Quantities::new(plan, &screen.data);
        let mut selections = Vec::new();
        let mut proposers = Vec::new();
        for output in 0..sample.response.values.width() {
            // Many classes take long to set up, and those that a stop passes over would have stayed without features.
            if output > 0 && plan.fixed.is_empty() && watch.stopped() {
                break;
            }
            selections.push(Selection::new(plan, sample, screen, output, watch));
            proposers.push(Proposers {
                columns: Columns { is_thorough: false },
                quantities: quantities.clone(),
                pairs: PairProposer,
                rules: RuleProposer::default(),
            });
        }
        let findings = Findings::default();
        Self { plan, sample, watch, selections, proposers, history: Vec::new(), scans: Vec::new(), findings }
    }

    /// Takes these steps. `earlier` is what the searches of the folds found.
    pub fn run(&mut self, steps: impl IntoIterator<Item = Step>, earlier: &[&Findings], rng: &mut Rng) {
        for selection in &mut self.selections {
            selection.votes = Arc::new(Votes::new(earlier, selection.output));
        }
        for step in steps {
            match step {
                Step::Seeds => self.offer_seeds(rng),
                Step::Concept => self.take_concepts(rng),
                Step::SimpleFindings => {
                    self.offer_findings(0..=1);
                    self.offer_findings(2..=2);
                }
                Step::Columns => self.add_columns(rng),
                Step::Shared => self.offer_shared_forms(),
                Step::Scans => self.scan(rng),
                Step::Round => self.evolve(1, rng),
                Step::Rounds => self.evolve(self.plan.rounds(), rng),
                Step::CompoundFindings => self.offer_findings(3..=usize::MAX),
                Step::Swaps => self.swap(rng),
                Step::Merges => self.in_turn(|selection, proposers| selection.merge(&proposers.quantities)),
                Step::Names => self.name_curves(rng),
                Step::Detail => self.add_detail(),
                Step::Tokens => self.add_tokens(rng),
                Step::Bands => self.cut_bands(),
            }
        }
        self.record();
    }

    pub fn models(&self) -> Vec<&Additive> {
        self.selections.iter().map(|selection| &selection.model).collect()
    }

    /// Works on each linear predictor in turn, against the others as they then stand.
    fn in_turn(&mut self, mut work: impl FnMut(&mut Selection<'a>, &mut Proposers)) {
        if let [selection] = &mut self.selections[..] {
            return work(selection, &mut self.proposers[0]);
        }
        if self.watch.stopped() {
            return;
        }
        let Some(mut rivals) = Rivals::new(self.selections.iter().map(|selection| &selection.model)) else { return };
        let mut shared = SharedForms::default();
        for selection in &self.selections {
            shared.add(selection.model.forms());
        }
        for (selection, proposers) in self.selections.iter_mut().zip(&mut self.proposers) {
            if self.watch.stopped() {
                return;
            }
            shared.remove(selection.model.forms());
            selection.shared = Arc::new(shared);
            rivals.begin(&mut selection.model);
            work(selection, proposers);
            rivals.end(&selection.model);
            shared = Arc::unwrap_or_clone(std::mem::take(&mut selection.shared));
            shared.add(selection.model.forms());
        }
    }

    fn offer_seeds(&mut self, rng: &mut Rng) {
        let plan = self.plan;
        let formulas = if plan.constraints.operators.curve {
            Vec::new()
        } else {
            propose::closed_forms(plan, self.sample, rng, &self.watch.share(SEEDS_SHARE))
        };
        if plan.initial.is_empty() && formulas.is_empty() {
            return;
        }
        self.in_turn(|selection, _| {
            let evolved = formulas.get(selection.output).into_iter().flatten();
            selection.try_forms(plan.initial.iter().chain(evolved).cloned().collect());
        });
    }

    fn take_concepts(&mut self, rng: &mut Rng) {
        self.in_turn(|selection, _| {
            let mut concepts = Concepts { of_labels: true, scans: Vec::new() };
            timed("interaction scans", || selection.take_concept(&mut concepts, rng));
        });
    }

    /// Offers the findings of so many columns. Those that most searches chose come first, and the others must add to them.
    fn offer_findings(&mut self, columns: RangeInclusive<usize>) {
        if self.selections.iter().all(|selection| selection.votes.is_empty()) {
            return;
        }
        let schema = &self.plan.problem.schema;
        let sample = self.sample;
        // Each search took its frequencies and group means from its own rows.
        let restated = |form: &Form| form.with_statistics(schema, &sample.data, sample.response.weights.as_deref());
        self.in_turn(|selection, _| {
            let votes = Arc::clone(&selection.votes);
            for tier in votes.tiers() {
                let forms = tier.into_iter().filter(|form| columns.contains(&form.variables().len()));
                selection.try_forms(forms.map(restated).collect());
            }
        });
    }

    fn add_columns(&mut self, rng: &mut Rng) {
        let passes = self.plan.config.column_passes;
        self.in_turn(|selection, _| {
            for _ in 0..passes {
                let added = selection.grow(&mut [&mut Columns { is_thorough: true }], rng);
                selection.follow_drifts();
                if added <= FEW_COLUMNS {
                    break;
                }
            }
        });
    }

    fn offer_shared_forms(&mut self) {
        self.in_turn(|selection, _| {
            selection.try_forms(selection.shared.commonest(MOST_SHARED));
        });
    }

    fn scan(&mut self, rng: &mut Rng) {
        let mut concepts = Concepts::default();
        self.in_turn(|selection, proposers| {
            // A table that cuts numbers would otherwise take the place of a rule on them.
            timed("interaction scans", || selection.grow(&mut [&mut concepts, &mut proposers.rules], rng));
        });
        self.scans = concepts.scans;
    }

    /// Up to so many rounds. A linear predictor is done once a round has brought it nothing.
    fn evolve(&mut self, rounds: usize, rng: &mut Rng) {
        let mut is_done = vec![false; self.selections.len()];
        for round in 0..rounds {
            self.in_turn(|selection, proposers| {
                if !is_done[selection.output] {
                    is_done[selection.output] = selection.grow(&mut proposers.all(), rng) == 0;
                }
            });
            self.record();
            self.watch.advance(1);
            if self.watch.stopped() || !is_done.contains(&false) {
                self.watch.advance((rounds - round - 1) as u64);
                return;
            }
        }
    }

    fn swap(&mut self, rng: &mut Rng) {
        let plan = self.plan;
        self.in_turn(|selection, proposers| {
            selection.prune(plan.constraints.per_predictor);
            selection.swap(&proposers.all().map(|proposer| &*proposer), |_| true, rng);
            selection.grow(&mut proposers.all(), rng);
        });
    }

    fn name_curves(&mut self, rng: &mut Rng) {
        self.findings = self.chosen();
        self.in_turn(|selection, _| selection.name_curves(rng));
    }

    /// It also drops what the detail makes needless.
    fn add_detail(&mut self) {
        let most = self.plan.constraints.per_predictor;
        self.in_turn(|selection, _| {
            selection.add_detail();
            selection.prune(most);
        });
    }

    /// Even after a stop, a fixed sum is cut down to its limit.
    fn add_tokens(&mut self, rng: &mut Rng) {
        if self.plan.problem.schema.variables.iter().all(|variable| variable.vocabulary.is_none()) {
            return;
        }
        self.in_turn(|selection, _| timed("tokens", || selection.add_tokens(rng)));
        self.selections.iter_mut().for_each(Selection::limit_tokens);
    }

    /// A stop does not skip this, since the user asked for bands.
    fn cut_bands(&mut self) {
        self.selections.iter_mut().for_each(Selection::cut_bands);
    }

    /// What has been chosen so far, beside the user's fixed features.
    fn chosen(&self) -> Findings {
        let mut forms = Vec::new();
        for selection in &self.selections {
            let terms = selection.model.terms.iter().filter(|term| !term.is_fixed);
            forms.push(terms.map(|term| term.effect.form.clone()).collect());
        }
        let is_concept = match &self.selections[..] {
            [only] if self.sample.objective.task().is_classification() => {
                only.size() == 1 && only.model.explained() > self.plan.config.nearly_exact
            }
            _ => false,
        };
        Findings { forms, law: None, is_concept }
    }

    fn record(&mut self) {
        let explained: Vec<f64> = self.selections.iter().map(|selection| selection.model.explained()).collect();
        self.history.push(Generation {
            generation: self.history.len(),
            score: stats::mean(&explained, None),
            features: self.selections.iter().map(Selection::size).sum(),
            diversity: self.proposers[0].quantities.diversity,
        });
    }
}
