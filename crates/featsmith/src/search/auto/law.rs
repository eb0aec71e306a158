//! A model that explains nearly everything may be imitating a formula. Here sets of closed forms race against it.

use std::collections::BTreeMap;

use super::findings::Findings;
use super::plan::Plan;
use super::propose::{self, Columns, Screen, Slopes};
use super::sample::Sample;
use super::selection::Selection;
use crate::control::Watch;
use crate::effect::{Additive, Form, Shape};
use crate::formula::{Formula, Node, Op};
use crate::objective::Link;
use crate::random::Rng;

/// A loss of less than this on each row is rounding.
const ROUNDING: f64 = 1e-9;

/// A model of closed forms, with the rows as it reads them if that is not as the search does.
pub(super) struct Law {
    pub model: Additive,
    pub sample: Option<Sample>,
}

/// The model to beat.
pub(super) struct Race<'a> {
    plan: &'a Plan<'a>,
    sample: &'a Sample,
    general: &'a Selection<'a>,
    watch: &'a Watch,
}

impl<'a> Race<'a> {
    /// `None` where no law is sought.
    pub fn new(plan: &'a Plan, sample: &'a Sample, general: &'a Selection<'a>, watch: &'a Watch) -> Option<Self> {
        let is_open = plan.searches() && plan.fixed.is_empty() && !sample.objective.has_classes() && !watch.stopped();
        (is_open && general.model.explained() >= plan.config.nearly_exact).then_some(Self {
            plan,
            sample,
            general,
            watch,
        })
    }

    /// The law that beats the model, if one does: of those that are evolved now, or that `earlier` searches found.
    pub fn run(&self, earlier: &[&Findings], rng: &mut Rng) -> Option<Law> {
        let mut sets: Vec<Vec<Form>> = earlier.iter().filter_map(|found| found.law.clone()).collect();
        sets.extend(self.evolved(rng));
        self.winner(sets, rng)
    }

    /// Free-form formulas are fitted by least squares, under the identity.
    fn takes_formulas(&self) -> bool {
        self.plan.problem.objective.is_quadratic() && self.plan.problem.offsets.is_none()
    }

    fn plain_sample(&self, rows: &[u32]) -> Sample {
        let problem = self.plan.problem;
        Sample::new(problem, &problem.objective, rows.to_vec(), problem.response(rows))
    }

    fn is_number(&self, variable: u32) -> bool {
        self.plan.problem.schema.variable(variable).levels().is_none()
    }

    /// Evolves sets of formulas, starting from what the model reads.
    fn evolved(&self, rng: &Rng) -> Vec<Vec<Form>> {
        if !self.takes_formulas() {
            return Vec::new();
        }
        let parts = self.general.model.forms().flat_map(Form::parts);
        let seeds: Vec<Formula> = parts.filter(|part| part.numbers().all(|id| self.is_number(id))).collect();
        propose::laws(self.plan, &self.plain_sample(&self.rows_of_one_level()), &seeds, rng, self.watch)
    }

    /// A category that matters would blur a law. So that is sought on the rows of its commonest level, and the category
    /// comes back as a table.
    fn rows_of_one_level(&self) -> Vec<u32> {
        let model = &self.general.model;
        let least = self.plan.config.fewest_law_rows;
        let most = self.plan.config.most_law_rows;
        let category = |(form, position): (&Form, usize)| {
            Some((model.drop_cost(position), form.variables().into_iter().find(|&id| !self.is_number(id))?))
        };
        let leading = model.forms().zip(1..).filter_map(category).max_by(|a, b| a.0.total_cmp(&b.0));
        let mut by_level: BTreeMap<u64, Vec<u32>> = BTreeMap::new();
        for (at, &row) in self.sample.rows.iter().enumerate() {
            by_level.entry(leading.map_or(0, |(_, id)| self.sample.data.raw(id)[at].to_bits())).or_default().push(row);
        }
        let commonest = by_level.into_values().max_by_key(Vec::len).filter(|rows| rows.len() >= least);
        commonest.unwrap_or_else(|| self.sample.rows.clone()).into_iter().take(most).collect()
    }

    /// The law with the shortest description, if that is shorter than the model's. The rivals are these `sets` and,
    /// under the logarithm, a product of powers.
    fn winner(&self, sets: Vec<Vec<Form>>, rng: &mut Rng) -> Option<Law> {
        let (plan, prices) = (self.plan, self.general.prices());
        let (mut to_beat, mut product) = (self.general.length(prices), None);
        if self.sample.objective.link() == Link::Log {
            let numbers = self.general.model.forms().flat_map(Form::variables).filter(|&id| self.is_number(id));
            let logarithms = numbers.map(|id| Form::plain(Formula::variable(id).then(Op::Log))).collect();
            let rival = self.completed(self.general.emptied(), logarithms, |sum| sum, rng);
            if let Some((length, model)) = rival.filter(|rival| rival.0 < to_beat) {
                (to_beat, product) = (length, Some(Law { model, sample: None }));
            }
            // The coefficient of a logarithm is an exponent. A formula pays for its own, so the leader must too.
            let leader = product.as_ref().map_or(&self.general.model, |law| &law.model);
            to_beat += leader.forms().filter(|form| is_logarithm(form)).count() as f64 * prices.exponent();
        }
        if !self.takes_formulas() || sets.is_empty() {
            return product;
        }
        let sample = self.plain_sample(&self.sample.rows);
        let screen = Screen::new(&sample.data, &plan.problem.schema, plan.config.screen_rows);
        // A rival is judged by the loss of the search's own link, which under the logarithm minds small values too.
        let (link, (center, scale)) = (self.sample.objective.link(), self.sample.scaling);
        let predictor = |sum: f64| link.predictor((sample.scaling.0 + sample.scaling.1 * sum - center) / scale);
        let rivals = sets.into_iter().filter_map(|forms| {
            self.completed(Selection::new(plan, &sample, &screen, 0, self.watch), forms, predictor, rng)
        });
        let shortest = rivals.filter(|rival| rival.0 < to_beat).min_by(|a, b| a.0.total_cmp(&b.0));
        shortest.map(|(_, model)| Law { model, sample: Some(sample) }).or(product)
    }

    /// The model of `forms` and what else it needs, with its length in nats, unless it is no law. `predictor` turns its
    /// sums into those of the search.
    fn completed(
        &self,
        mut rival: Selection,
        forms: Vec<Form>,
        predictor: impl Fn(f64) -> f64,
        rng: &mut Rng,
    ) -> Option<(f64, Additive)> {
        let (config, general, rows) = (&self.plan.config, &self.general.model, self.sample.rows.len() as f64);
        let loss_ratio = |rival: &Selection| {
            let loss = general.loss_of(&rival.model.sums.iter().map(|&sum| predictor(sum)).collect::<Vec<_>>());
            (loss + ROUNDING * rows) / (general.loss() + ROUNDING * rows)
        };
        rival.offer(forms, usize::MAX);
        rival.grow(&mut [&mut Slopes], 1, rng);
        rival.grow(&mut [&mut Columns { is_thorough: false }, &mut Slopes], config.moves, rng);
        if loss_ratio(&rival) >= config.within_reach {
            return None;
        }
        rival.name_curves(rng);
        // A law is shorter than the curves that it replaces, or else has none.
        let has_curves = rival.model.forms().any(|form| matches!(form.shape, Shape::Spline(..)));
        let length = 0.5 * rows * loss_ratio(&rival).ln() + rival.length(self.general.prices());
        (!has_curves || 2 * rival.size() <= self.general.size()).then_some((length, rival.model))
    }
}

fn is_logarithm(form: &Form) -> bool {
    form.shape == Shape::Plain && form.factor.as_ref().is_some_and(|formula| *formula.root() == Node::Op(Op::Log))
}
