//! One linear predictor under search, and what a candidate would save it. The files in `selection/` hold its moves.

mod add;
mod drift;
mod drop;
mod ends;
mod merge;
mod once;
mod swap;
mod tokens;

use std::collections::HashMap;
use std::sync::Arc;

use super::findings::Votes;
use super::plan::Plan;
use super::price::Price;
use super::propose::{Residuals, Screen, State};
use super::sample::Sample;
use super::sharing::SharedForms;
use crate::control::Watch;
use crate::effect::{Additive, Dependence, Effect, Form, Priced, Shape};
use crate::search::clock::timed;

/// A swap or a merge must save this many nats, so that equal features do not replace each other.
const LEAST_SAVING: f64 = 0.5;
/// A feature of many columns, such as a parity, forfeits no more margins than this.
const MOST_MARGINS: usize = 3;

#[derive(Clone)]
pub(super) struct Selection<'a> {
    plan: &'a Plan<'a>,
    sample: &'a Sample,
    screen: &'a Screen,
    watch: &'a Watch,
    /// Which of several classes it is for.
    pub output: usize,
    pub model: Additive,
    /// During its turn, what the other classes use.
    pub shared: Arc<SharedForms>,
    /// In the final search, what those of the folds chose.
    pub votes: Arc<Votes>,
    /// The rounds so far.
    round: usize,
    /// The last round in which each form was refused, by its fingerprint.
    refused: HashMap<u64, usize>,
}

impl<'a> Selection<'a> {
    /// Starts from the user's fixed features, and from any drift.
    pub fn new(plan: &'a Plan, sample: &'a Sample, screen: &'a Screen, output: usize, watch: &'a Watch) -> Self {
        let schema = &plan.problem.schema;
        let data = &sample.data;
        let dependence = Dependence::new(schema, data, &plan.problem.units.take(&sample.rows));
        let most_variance = plan.config.most_prior_variance(&sample.objective, &sample.response);
        let model =
            Additive::new(&sample.objective, sample.response_of(output), schema, data, dependence, most_variance);
        let mut selection = Self {
            plan,
            sample,
            screen,
            watch,
            output,
            model,
            shared: Arc::default(),
            votes: Arc::default(),
            round: 0,
            refused: HashMap::new(),
        };
        // Own effects come first, and the order in which the user lists features changes nothing.
        let mut fixed: Vec<&Form> = plan.fixed_of(output).collect();
        fixed.sort_by_key(|form| (form.variables().len(), form.fingerprint()));
        for form in fixed {
            let priced = selection.at_best_resolution(selection.with_gain(form.clone()));
            selection.model.add(&priced, true);
        }
        selection.follow_drifts();
        selection
    }

    /// A new start on the same rows.
    pub fn emptied(&self) -> Self {
        Self::new(self.plan, self.sample, self.screen, self.output, self.watch)
    }

    /// The number of its features.
    pub fn size(&self) -> usize {
        self.model.terms.len() - 1
    }

    pub fn prices(&self) -> Price<'a> {
        Price::in_model(self.plan, &self.model)
    }

    /// The nats that all terms cost, apart from their loss.
    pub fn length(&self, prices: Price) -> f64 {
        self.model.complexity() + self.model.forms().map(|form| prices.of(form)).sum::<f64>()
    }

    /// Refits, and gives curves and surfaces as many knots as their rows can bear.
    pub fn add_detail(&mut self) {
        let layouts = |form: &Form| {
            if self.watch.stopped() {
                return Vec::new();
            }
            // A smooth curve has knots enough for gentle bends, so only a surface tries the second prior.
            let tried = self.plan.detailed_resolutions(form).into_iter().take(form.arguments().len());
            tried.filter_map(|resolution| form.at_resolution(resolution)).map(|form| self.layout(form)).collect()
        };
        let mut model = self.model.clone();
        timed("refitting", || model.refresh());
        timed("detail", || model.add_detail(layouts));
        self.model = model;
    }

    /// Puts bands in the place of each curve or surface that is to become them. All are cut as they stand now.
    pub fn cut_bands(&mut self) {
        let schema = &self.plan.problem.schema;
        let cut = |position: usize| Some((position, self.model.cut(position, schema, &self.sample.data)?));
        let cut: Vec<(usize, Form)> = (1..self.model.terms.len()).filter_map(cut).collect();
        if cut.is_empty() {
            return;
        }
        for (position, form) in cut.into_iter().rev() {
            let is_fixed = self.model.terms[position].is_fixed;
            self.model.remove(position);
            let priced = self.with_gain(form);
            self.model.add(&priced, is_fixed);
        }
        self.model.refresh();
    }

    fn layout(&self, form: Form) -> Effect {
        let slopes = self.plan.constraints.slopes(&form);
        let Sample { data, sides, .. } = self.sample;
        let main_effects = self.plan.main_effects_in(&form);
        timed("layout", || Effect::remembering(form, main_effects, &self.plan.problem.schema, data, sides))
            .sloping(slopes)
    }

    /// The form with its gain.
    fn with_gain(&self, form: Form) -> Priced {
        let effect = Arc::new(self.layout(form));
        timed("pricing", || self.model.price(&effect))
    }

    /// The same if it passes the gate. Nothing else can join a model.
    fn candidate(&self, form: Form) -> Option<Priced> {
        self.watch.go_on()?;
        let is_needless = form.shape == Shape::Plain && self.repeats_a_term(&form);
        (!is_needless && self.plan.admits(&form, &self.sample.data)).then(|| self.with_gain(form))
    }

    /// This linear predictor's part of a form's price. A form that other classes use needs no name, and they share its
    /// lines. What many searches chose is unlikely to be luck, but takes no less to read.
    fn price(&self, form: &Form, design_effect: f64, prices: Price) -> f64 {
        let other_users = self.shared.users(form);
        if other_users > 0 {
            return prices.with_doubt(form, 0.0) / (other_users + 1) as f64;
        }
        let doubt = design_effect / self.votes.support(form, self.plan.config.usual_votes);
        prices.with_doubt(form, doubt)
    }

    /// The nats that a candidate would save, after its price. It saves none unless its sure gain pays that too, and its
    /// lasting gain for the choice of a column.
    fn saving(&self, priced: &Priced, prices: Price) -> f64 {
        let form = &priced.effect.form;
        let price = self.price(form, priced.design_effect, prices);
        let mut gain = if priced.sure_gain > price { priced.gain } else { priced.sure_gain };
        if let Some(lasting_gain) = priced.lasting_gain
            && lasting_gain < prices.of_choosing_a_column() * priced.design_effect
        {
            gain = gain.min(lasting_gain);
        }
        let margins = form.variables().len().saturating_sub(1).min(MOST_MARGINS);
        gain - self.plan.config.margin * margins as f64 * gain.max(0.0) - price
    }

    /// A curve or surface with few knots or with many, whichever saves more.
    fn at_best_resolution(&self, priced: Priced) -> Priced {
        if self.watch.stopped() {
            return priced;
        }
        let Some(other_form) = priced.effect.form.at_other_resolution() else { return priced };
        let other = self.with_gain(other_form);
        let prices = self.prices();
        if self.saving(&other, prices) > self.saving(&priced, prices) + LEAST_SAVING { other } else { priced }
    }

    /// What a proposer is shown.
    fn state(&self) -> State<'_> {
        State {
            plan: self.plan,
            sample: self.sample,
            screen: self.screen,
            model: &self.model,
            output: self.output,
            residuals: Residuals::new(&self.model, self.screen.data.rows()),
            known: self.model.forms().map(Form::fingerprint).collect(),
            to_beat: 0.0,
            watch: self.watch,
        }
    }
}
