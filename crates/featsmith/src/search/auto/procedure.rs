//! The procedure that ships: from some rows to one model. Validation runs it again without each fold.

use std::collections::BTreeMap;

use super::clock::timed;
use super::plan::Plan;
use super::polish::{Draft, Polished, polish};
use super::propose::{self, ClosedForms, Columns, Concepts, Pairs, Proposer, Quantities, Rules, Screen, Slopes};
use super::sample::Sample;
use super::select::Selection;
use crate::control::Watch;
use crate::effect::{Additive, Form, Shape};
use crate::formula::Formula;
use crate::model::Generation;
use crate::objective::Objective;
use crate::random::Rng;
use crate::table::stats;

/// The most passes over the single columns before anything else is proposed.
const COLUMN_PASSES: usize = 4;
/// Rounds in a row that add nothing, after which a search ends.
const PATIENCE: usize = 2;
/// A set of closed forms is worth completing while its loss is within this many times the model's.
const WITHIN_REACH: f64 = 3.0;
/// Fewer rows of one level than this do not pin a law down.
const LEAST_LAW_ROWS: usize = 60;

/// The rounds of one search, each of which is a step of progress.
pub(super) fn rounds(plan: &Plan) -> usize {
    (plan.config.rounds * plan.effort).ceil().min(1e9) as usize
}

/// Searches `rows`, and fits what it finds to all of them.
pub(super) fn run(plan: &Plan, objective: &Objective, rows: &[u32], rng: &mut Rng, watch: &Watch) -> Polished {
    let problem = plan.problem;
    if !plan.searches() && plan.fixed.iter().all(|form| form.shape == Shape::Plain) {
        return polish(plan, &Draft::unfitted(plan, objective, Vec::new()), rows, watch);
    }
    let sample =
        Sample::draw(problem, objective, rows, if watch.stopped() { 500 } else { plan.config.search_rows }, rng);
    let screen = Screen::new(&sample.data, &problem.schema, plan.config.screen_rows);
    let mut search = Search::new(plan, &sample, &screen, watch);
    if plan.searches() {
        search.begin(rng);
        search.each(|selection, own| {
            _ = timed("interaction scans", || selection.grow(&mut [&mut own.concepts], plan.config.moves, rng))
        });
        search.evolve(rounds(plan), rng);
        search.refine(rng);
    }
    let law = timed("laws", || search.law(rng));
    let (models, sample) =
        law.as_ref().map_or((search.models(), &sample), |(model, sample)| (vec![model.clone()], sample));
    let mut polished =
        timed("final fits", || polish(plan, &on_all_rows(plan, models, sample, rows, watch), rows, watch));
    (polished.history, polished.scans) = (search.history, std::mem::take(&mut search.proposers[0].concepts.scans));
    polished
}

/// A short search that only tells which link suits the target.
pub(super) fn sketch(plan: &Plan, objective: &Objective, rows: &[u32], rng: &mut Rng, watch: &Watch) -> Polished {
    let sample = Sample::draw(plan.problem, objective, rows, plan.config.link_rows, rng);
    let screen = Screen::new(&sample.data, &plan.problem.schema, plan.config.screen_rows / 3);
    let mut search = Search::new(plan, &sample, &screen, watch);
    search.begin(rng);
    search.evolve(1, rng);
    polish(plan, &Draft::of(plan, &search.models(), &sample), &sample.rows, watch)
}

/// The proposers of one linear predictor that remember something from round to round.
struct Proposers {
    quantities: Quantities,
    rules: Rules,
    concepts: Concepts,
}

/// One selection for each linear predictor.
struct Search<'a> {
    plan: &'a Plan<'a>,
    sample: &'a Sample,
    watch: &'a Watch,
    selections: Vec<Selection<'a>>,
    proposers: Vec<Proposers>,
    history: Vec<Generation>,
}

impl<'a> Search<'a> {
    fn new(plan: &'a Plan, sample: &'a Sample, screen: &'a Screen, watch: &'a Watch) -> Self {
        let outputs = 0..sample.response.goals.width();
        let selections = outputs.clone().map(|output| Selection::new(plan, sample, screen, output, watch)).collect();
        let new = |_| Proposers {
            quantities: Quantities::new(plan, &screen.data),
            rules: Rules::default(),
            concepts: Concepts::default(),
        };
        Self { plan, sample, watch, selections, proposers: outputs.map(new).collect(), history: Vec::new() }
    }

    fn models(&self) -> Vec<Additive> {
        self.selections.iter().map(|selection| selection.model.clone()).collect()
    }

    /// Works on each linear predictor in turn, against the others as they then stand.
    fn each(&mut self, mut work: impl FnMut(&mut Selection<'a>, &mut Proposers)) {
        for output in 0..self.selections.len() {
            if self.selections.len() > 1 && !self.watch.stopped() {
                let offsets = class_offsets(self.selections.iter().map(|selection| &selection.model), output);
                self.selections[output].model.set_offsets(offsets);
            }
            work(&mut self.selections[output], &mut self.proposers[output]);
        }
    }

    /// The user's seeds, any concept, and then single columns. A compound feature must later beat these, and not stand in for them.
    fn begin(&mut self, rng: &mut Rng) {
        let (plan, mut columns) = (self.plan, Columns { is_thorough: true });
        let has_curves = plan.constraints.operators.curve;
        let mut closed =
            if has_curves { Vec::new() } else { propose::closed_forms(plan, self.sample, rng, &self.watch.share(0.7)) };
        closed.reverse();
        self.each(|selection, _| {
            selection.offer([plan.initial.clone(), closed.pop().unwrap_or_default()].concat(), usize::MAX);
            timed("interaction scans", || {
                selection.take_concept(&mut Concepts { of_labels: true, scans: Vec::new() }, rng)
            });
            (0..COLUMN_PASSES).take_while(|_| selection.grow(&mut [&mut columns], usize::MAX, rng) > 2).for_each(drop);
        });
    }

    /// Rounds of proposals of every kind, until they bring nothing.
    fn evolve(&mut self, rounds: usize, rng: &mut Rng) {
        let (moves, mut idle) = (self.plan.config.moves, vec![0; self.selections.len()]);
        for round in 0..rounds {
            let mut idle_rounds = idle.iter_mut();
            self.each(|selection, own| {
                let Some(idle) = idle_rounds.next().filter(|idle| **idle < PATIENCE) else { return };
                let mut columns = Columns { is_thorough: false };
                let added = selection.grow(
                    &mut [&mut columns, &mut own.quantities, &mut Pairs, &mut Slopes, &mut own.rules],
                    moves,
                    rng,
                );
                *idle = if added > 0 { 0 } else { *idle + 1 };
            });
            self.record();
            self.watch.advance(1);
            if self.watch.stopped() || idle.iter().all(|&idle| idle >= PATIENCE) {
                return self.watch.advance((rounds - round - 1) as u64);
            }
        }
    }

    /// Offers each feature's place to its relatives, fills what that frees, and names the curves that have a name.
    fn refine(&mut self, rng: &mut Rng) {
        let plan = self.plan;
        self.each(|selection, own| {
            let mut columns = Columns { is_thorough: false };
            let mut all: [&mut dyn Proposer; 5] =
                [&mut columns, &mut own.quantities, &mut Pairs, &mut Slopes, &mut own.rules];
            if plan.config.swaps {
                selection.prune(plan.constraints.per_predictor);
                selection.swap(&mut all, |_| true, rng);
                selection.grow(&mut all, plan.config.moves, rng);
            }
            name_curves(selection, plan, rng);
        });
        self.record();
    }

    fn record(&mut self) {
        let shares: Vec<f64> = self.selections.iter().map(|selection| selection.model.explained()).collect();
        self.history.push(Generation {
            generation: self.history.len(),
            score: stats::mean(&shares, None),
            features: self.selections.iter().map(Selection::size).sum(),
            diversity: self.proposers[0].quantities.diversity,
        });
    }

    /// The rows on which to seek a law. A category that matters would blur it, so they are those of its commonest level,
    /// and the category comes back as a table.
    fn rows_of_one_level(&self) -> Vec<u32> {
        let (model, schema) = (&self.selections[0].model, &self.plan.problem.schema);
        let category = |i: usize| {
            let mut variables = model.terms[i].effect.form.variables().into_iter();
            Some((model.drop_cost(i), variables.find(|&id| schema.variable(id).levels().is_some())?))
        };
        let leading = (1..model.terms.len()).filter_map(category).max_by(|a, b| a.0.total_cmp(&b.0));
        let mut by_level: BTreeMap<u64, Vec<u32>> = BTreeMap::new();
        for (at, &row) in self.sample.rows.iter().enumerate() {
            by_level.entry(leading.map_or(0, |(_, id)| self.sample.data.raw(id)[at].to_bits())).or_default().push(row);
        }
        let commonest = by_level.into_values().max_by_key(Vec::len).filter(|rows| rows.len() >= LEAST_LAW_ROWS);
        commonest.unwrap_or_else(|| self.sample.rows.clone()).into_iter().take(self.plan.config.law_rows).collect()
    }

    /// A model built on a set of closed forms, with its rows, if it has a shorter description than the search's own.
    fn law(&self, rng: &mut Rng) -> Option<(Additive, Sample)> {
        let (plan, problem, general) = (self.plan, self.plan.problem, &self.selections[0].model);
        let applies =
            plan.searches() && plan.fixed.is_empty() && problem.objective.is_quadratic() && problem.offsets.is_none();
        if !applies || general.explained() < plan.config.nearly_exact || self.watch.stopped() {
            return None;
        }
        let on = |rows: &[u32]| Sample::new(problem, &problem.objective, rows.to_vec(), problem.response(rows));
        let (sample, rows) = (on(&self.sample.rows), self.rows_of_one_level());
        let forms = general.terms[1..].iter().map(|term| &term.effect.form);
        let is_number = |part: &Formula| part.numbers().all(|id| problem.schema.variable(id).levels().is_none());
        let seeds: Vec<Formula> =
            forms.flat_map(|form| form.arguments().into_iter().chain(form.factor.clone())).filter(is_number).collect();
        let (screen, prices) =
            (Screen::new(&sample.data, &problem.schema, plan.config.screen_rows), self.selections[0].prices());
        // A rival is judged by the loss of the search's own link, which under the logarithm minds the small values too.
        let loss_ratio = |rival: &Additive| {
            let (link, (center, scale)) = (self.sample.objective.link(), self.sample.scaling);
            let predictor = |sum: &f64| link.predictor((sample.scaling.0 + sample.scaling.1 * sum - center) / scale);
            let losses =
                [rival.sums.iter().map(predictor).collect(), general.sums.clone()].map(|sums| general.loss_of(&sums));
            (losses[0] + 1e-9 * sample.rows.len() as f64) / (losses[1] + 1e-9 * sample.rows.len() as f64)
        };
        let mut best = (self.selections[0].length(prices), None);
        for forms in propose::laws(plan, &on(&rows), &seeds, rng, self.watch) {
            let mut rival = Selection::new(plan, &sample, &screen, 0, self.watch);
            rival.offer(forms, usize::MAX);
            rival.grow(&mut [&mut Slopes], 1, rng);
            rival.grow(&mut [&mut Columns { is_thorough: false }, &mut Slopes], plan.config.moves, rng);
            if loss_ratio(&rival.model) < WITHIN_REACH {
                name_curves(&mut rival, plan, rng);
                let length = 0.5 * sample.rows.len() as f64 * loss_ratio(&rival.model).ln() + rival.length(prices);
                // A law is shorter than the curves that it replaces, or else has none.
                let has_curves =
                    rival.model.terms.iter().any(|term| matches!(term.effect.form.shape, Shape::Spline(..)));
                let is_law = !has_curves || 2 * rival.size() <= self.selections[0].size();
                best = if is_law && length < best.0 { (length, Some(rival.model)) } else { best };
            }
        }
        best.1.map(|model| (model, sample))
    }
}

fn name_curves(selection: &mut Selection, plan: &Plan, rng: &mut Rng) {
    selection.prune(plan.constraints.per_predictor);
    selection.swap(
        &mut [&mut ClosedForms],
        |form: &Form| matches!(&form.shape, Shape::Spline(sides, _) if sides.len() == 1),
        rng,
    );
    selection.prune(plan.constraints.per_predictor);
}

/// What the other classes add to the log odds of class `output`: −ln Σ exp(sum).
fn class_offsets<'a>(models: impl Iterator<Item = &'a Additive>, output: usize) -> Vec<f64> {
    let others: Vec<&[f64]> =
        models.enumerate().filter(|(own, _)| *own != output).map(|(_, model)| &model.sums[..]).collect();
    let offset = |row: usize| {
        let most = others.iter().map(|sums| sums[row]).fold(f64::NEG_INFINITY, f64::max);
        -most - others.iter().map(|sums| (sums[row] - most).exp()).sum::<f64>().ln()
    };
    (0..others[0].len()).map(offset).collect()
}

/// The models' effects, fitted to all of `rows` where the search read only a sample of them.
fn on_all_rows(plan: &Plan, mut models: Vec<Additive>, sample: &Sample, rows: &[u32], watch: &Watch) -> Draft {
    let (problem, mut whole) = (plan.problem, None);
    if rows.len() > sample.rows.len() && !watch.stopped() {
        let read: Vec<u32> =
            models.iter().flat_map(|model| &model.terms).flat_map(|term| term.effect.form.variables()).collect();
        let data = problem.data.only(&problem.schema.ids().map(|id| read.contains(&id)).collect::<Vec<_>>()).part(rows);
        let (response, objective) = (problem.response(rows).scaled(sample.scaling), sample.objective.clone());
        let all = whole.insert(Sample { rows: rows.to_vec(), data, response, objective, ..*sample });
        let moved =
            |(output, model): (usize, &Additive)| model.moved(all.response_of(output), &problem.schema, &all.data);
        models = models.iter().enumerate().map(moved).collect();
    }
    for output in (0..2 * models.len()).map(|step| step % models.len()).collect::<Vec<_>>() {
        if watch.stopped() && !models[output].curvatures().is_empty() {
            continue;
        }
        if models.len() > 1 {
            let offsets = class_offsets(models.iter(), output);
            models[output].set_offsets(offsets);
        }
        models[output].refresh();
    }
    Draft::of(plan, &models, whole.as_ref().unwrap_or(sample))
}
