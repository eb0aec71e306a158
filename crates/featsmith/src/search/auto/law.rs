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

/// A model of closed forms, with the length of its description in nats.
struct Entrant {
    length: f64,
    model: Additive,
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
        let is_open =
            plan.searches() && plan.fixed.is_empty() && sample.objective.task().is_regression() && !watch.stopped();
        let is_nearly_exact = is_open && general.model.explained() >= plan.config.nearly_exact;
        is_nearly_exact.then_some(Self { plan, sample, general, watch })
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
        let config = &self.plan.config;
        let category = self.leading_category();
        let mut by_level: BTreeMap<u64, Vec<u32>> = BTreeMap::new();
        for (position, &row) in self.sample.rows.iter().enumerate() {
            let level = category.map_or(0, |id| self.sample.data.raw(id)[position].to_bits());
            by_level.entry(level).or_default().push(row);
        }
        let mut rows = match by_level.into_values().max_by_key(Vec::len) {
            Some(commonest) if commonest.len() >= config.fewest_law_rows => commonest,
            _ => self.sample.rows.clone(),
        };
        rows.truncate(config.most_law_rows);
        rows
    }

    /// The category of the effect that would cost most to drop, among those that read one.
    fn leading_category(&self) -> Option<u32> {
        let model = &self.general.model;
        let mut costs = Vec::new();
        for (form, position) in model.forms().zip(1..) {
            let cost = model.drop_cost(position);
            if let Some(category) = form.variables().into_iter().find(|&id| !self.is_number(id)) {
                costs.push((cost, category));
            }
        }
        let (_, category) = costs.into_iter().max_by(|(a, _), (b, _)| a.total_cmp(b))?;
        Some(category)
    }

    /// The law with the shortest description, if that is shorter than the model's. The rivals are these `sets` and,
    /// under the logarithm, a product of powers.
    fn winner(&self, sets: Vec<Vec<Form>>, rng: &mut Rng) -> Option<Law> {
        let plan = self.plan;
        let prices = self.general.prices();
        let mut to_beat = self.general.length(prices);
        let mut product = None;
        if self.sample.objective.link() == Link::Log {
            let numbers = self.general.model.forms().flat_map(Form::variables).filter(|&id| self.is_number(id));
            let logarithms = numbers.map(|id| Form::plain(Formula::variable(id).then(Op::Log))).collect();
            let rival = self.completed(self.general.emptied(), logarithms, |predictor| predictor, rng);
            if let Some(rival) = rival.filter(|rival| rival.length < to_beat) {
                to_beat = rival.length;
                product = Some(Law { model: rival.model, sample: None });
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
        let link = self.sample.objective.link();
        let (center, scale) = self.sample.scaling;
        let (plain_center, plain_scale) = sample.scaling;
        let convert = |predictor: f64| link.predictor((plain_center + plain_scale * predictor - center) / scale);
        let rivals = sets.into_iter().filter_map(|forms| {
            let empty = Selection::new(plan, &sample, &screen, 0, self.watch);
            self.completed(empty, forms, convert, rng)
        });
        let shortest = rivals.filter(|rival| rival.length < to_beat).min_by(|a, b| a.length.total_cmp(&b.length));
        match shortest {
            Some(rival) => Some(Law { model: rival.model, sample: Some(sample) }),
            None => product,
        }
    }

    /// The model of `forms` and what else it needs, unless it is no law. `convert` turns its linear predictors into
    /// those of the search.
    fn completed(
        &self,
        mut rival: Selection,
        forms: Vec<Form>,
        convert: impl Fn(f64) -> f64,
        rng: &mut Rng,
    ) -> Option<Entrant> {
        let config = &self.plan.config;
        let general = &self.general.model;
        let rows = self.sample.rows.len() as f64;
        let loss_ratio = |rival: &Selection| {
            let predictors: Vec<f64> = rival.model.predictors.iter().map(|&predictor| convert(predictor)).collect();
            let loss = general.loss_of(&predictors);
            (loss + ROUNDING * rows) / (general.loss() + ROUNDING * rows)
        };
        rival.try_forms(forms);
        rival.grow_by(1, &mut [&mut Slopes], rng);
        rival.grow(&mut [&mut Columns { is_thorough: false }, &mut Slopes], rng);
        if loss_ratio(&rival) >= config.within_reach {
            return None;
        }
        rival.name_curves(rng);
        // A law is shorter than the curves that it replaces, or else has none.
        let has_curves = rival.model.forms().any(|form| matches!(form.shape, Shape::Spline(..)));
        let mut length = 0.5 * rows * loss_ratio(&rival).ln() + rival.length(self.general.prices());
        if rival.size() == 1 && !has_curves {
            length -= self.further_reading(&rival.model);
        }
        let is_law = !has_curves || 2 * rival.size() <= self.general.size();
        (is_law && rival.fits_all_ends()).then_some(Entrant { length, model: rival.model })
    }

    /// By how many nats a `rival` takes longer to read than the model. One formula that says it all is let off those.
    fn further_reading(&self, rival: &Additive) -> f64 {
        let prices = self.general.prices();
        // Where nothing could be luck, a price is only for reading.
        let reading = |model: &Additive| model.forms().map(|form| prices.with_doubt(form, 0.0)).sum::<f64>();
        (reading(rival) - reading(&self.general.model)).max(0.0)
    }
}

fn is_logarithm(form: &Form) -> bool {
    form.shape == Shape::Plain && form.factor.as_ref().is_some_and(|formula| *formula.root() == Node::Op(Op::Log))
}
