//! What the search hands the driver: its model as an offer, with the held-out predictions and what they must beat.

use super::entity_table::EntityTable;
use super::folds::FoldModels;
use super::held_out::HeldOut;
use super::plan::Plan;
use super::searched::Searched;
use super::views;
use crate::Result;
use crate::effect::{as_drift, without_future};
use crate::formula::Formula;
use crate::model::{Design, Note, View};
use crate::options::AutoOptions;
use crate::search::blend::weigh;
use crate::search::choice::beats_a_constant;
use crate::search::clock;
use crate::search::comparison::constant;
use crate::search::cross_fit::cross_fit_in_time;
use crate::search::judge::Judge;
use crate::search::offer::{Offer, Predictor, Trial};
use crate::search::problem::Problem;
use crate::search::proposal::{Proposal, Standard};

/// A learner that is not weighed against the readable model must gain from the features by this many standard errors.
const LEARNER_MARGIN: f64 = 0.5;
/// The first rungs of a ladder are all scored, and of the others about so many.
const FIRST_RUNGS: usize = 10;
const MOST_SCORED_RUNGS: usize = 40;

/// The final model and those of the folds.
pub(super) struct Models {
    pub whole: Searched,
    pub folds: FoldModels,
}

impl Models {
    /// `raw` is the trial of the raw columns.
    pub fn into_proposal(
        mut self,
        judge: &Judge,
        plan: &Plan,
        settings: &AutoOptions,
        held_out: HeldOut,
        raw: Option<Trial>,
    ) -> Result<Proposal> {
        let raw = raw.map(|trial| held_out.deal(&trial));
        if judge.keeps_readable_model() {
            self.end_passing_drifts(judge, &held_out);
        }
        let readable = if judge.blends() { self.readable_trial(judge, &held_out) } else { None };
        let mut offers = match &readable {
            Some(readable) => self.blends(judge, plan, &held_out, raw.as_ref(), readable)?,
            None if judge.has_linear_learner() => vec![self.linear_offer(judge, &held_out)?],
            None => views::offers(judge, &self.whole, &self.folds.models, &held_out)?,
        };
        if self.searched_folds(plan) > 0 {
            for offer in &mut offers {
                offer.islands = offer.design.features.iter().map(|feature| self.folds.count_with(feature)).collect();
            }
        }
        let folds_in_words = held_out.in_words(judge.problem);
        let predictor = if plan.searches() { "features chosen and fitted" } else { "a model fitted" };
        let is_least_squares = judge.problem.objective.under(self.whole.linear().link).is_quadratic();
        let history_measure = if is_least_squares { "training R²" } else { "share of training loss removed" };
        Ok(Proposal {
            offers,
            baseline: raw,
            standard: self.standard(judge, plan, settings, readable.is_some()),
            readable,
            method: format!("Measured on {folds_in_words}; each is predicted by {predictor} without it."),
            folds: held_out.folds,
            islands: self.searched_folds(plan),
            history: self.whole.history,
            history_measure: history_measure.to_owned(),
            entity_table: EntityTable::of(plan),
            scans: self.whole.scans,
            notes: clock::reading().map(Note::remark).into_iter().collect(),
        })
    }

    /// The folds that chose features of their own.
    fn searched_folds(&self, plan: &Plan) -> usize {
        if plan.searches() { self.folds.models.len() } else { 0 }
    }

    /// What the offers must beat. Fixed features and a concept stand whatever their score.
    fn standard(&self, judge: &Judge, plan: &Plan, settings: &AutoOptions, is_weighed: bool) -> Option<Standard> {
        if !plan.searches() || !plan.fixed.is_empty() {
            None
        } else if is_weighed {
            // The raw columns and the constant are among the offers.
            Some(Standard::Waived)
        } else if !judge.has_linear_learner() {
            Some(Standard::RawColumns(LEARNER_MARGIN))
        } else if self.whole.findings.is_concept {
            None
        } else {
            let may_yield = may_yield_to_raw_columns(judge.problem, settings);
            Some(Standard::Constant { may_yield, link: self.whole.linear().link })
        }
    }

    fn linear_offer(&mut self, judge: &Judge, held_out: &HeldOut) -> Result<Offer> {
        let problem = judge.problem;
        let trial = self.score_ladder(judge, held_out)?;
        let mut design = self.whole.design();
        let watch = &judge.control.watch;
        design.overrides = judge.control.parallel(|| cross_fit_in_time(problem, &design, watch));
        Ok(Offer { trial, predictor: Predictor::Readable, ..self.whole.offer(design) })
    }

    /// What the folds' own linear models predict, unless a stop has left none.
    fn readable_trial(&self, judge: &Judge, held_out: &HeldOut) -> Option<Trial> {
        let problem = judge.problem;
        let trial = judge.control.parallel(|| self.folds.trial(problem, &self.folds.features(problem), usize::MAX));
        (!trial.is_empty()).then(|| held_out.deal(&trial))
    }

    /// The learner in each view and on the `raw` columns, each weighed against the `readable` model. Features that the
    /// linear learner would give up leave only the raw columns, which are then weighed against a constant.
    fn blends(
        &self,
        judge: &Judge,
        plan: &Plan,
        held_out: &HeldOut,
        raw: Option<&Trial>,
        readable: &Trial,
    ) -> Result<Vec<Offer>> {
        let folds = &held_out.folds;
        let is_fixed = !plan.fixed.is_empty();
        let features_stand = is_fixed || self.whole.findings.is_concept || beats_a_constant(judge, folds, readable);
        if !features_stand || self.whole.features().is_empty() {
            let mut offer = Offer::raw_beside_a_constant(judge.problem, 1.0, raw.cloned());
            weigh(judge, folds, &mut offer, &constant(judge.problem, folds))?;
            return Ok(vec![offer]);
        }
        let mut offers = views::offers(judge, &self.whole, &self.folds.models, held_out)?;
        if let Some(raw) = raw.filter(|_| !is_fixed && offers[0].trial.is_some()) {
            let design = Design { view: View::RAW, ..offers[0].design.clone() };
            offers.push(Offer { trial: Some(raw.clone()), ..self.whole.offer(design) });
        }
        for offer in &mut offers {
            weigh(judge, folds, offer, readable)?;
            let reads_no_feature = !offer.design.view.features && offer.predictor == Predictor::Blend(1.0);
            if reads_no_feature {
                *offer = Offer::raw_beside_a_constant(judge.problem, 1.0, offer.trial.take());
            }
        }
        Ok(offers)
    }

    /// Scores each rung by the folds' models of its size, and returns what the whole models predict.
    fn score_ladder(&mut self, judge: &Judge, held_out: &HeldOut) -> Result<Option<Trial>> {
        if self.folds.models.is_empty() {
            return Ok(None);
        }
        let features = judge.control.parallel(|| self.folds.features(judge.problem));
        let at_size = |size: usize| held_out.deal(&self.folds.trial(judge.problem, &features, size));
        let tests = judge.tests(&held_out.folds);
        let rungs = self.whole.ladder.len();
        let stride = rungs.div_ceil(MOST_SCORED_RUNGS);
        let grace = judge.control.watch.with_grace();
        for (position, rung) in self.whole.ladder.iter_mut().enumerate().rev() {
            let below_top = rungs - 1 - position;
            if position >= FIRST_RUNGS && !below_top.is_multiple_of(stride) {
                continue;
            }
            judge.control.poll();
            if grace.stopped() {
                break;
            }
            // The top rung is the model itself, whatever size each fold arrived at.
            let size = if below_top == 0 { usize::MAX } else { rung.features.len() };
            (rung.score, rung.lead_score) = judge.rung_scores(&tests, &at_size(size))?;
        }
        Ok(Some(at_size(usize::MAX)))
    }

    /// A level that did not last must not cost the model its other features. So if the model loses to a constant, every
    /// drift is taken to end with its rows, and later ones get its mean. One that must keep a direction stays.
    fn end_passing_drifts(&mut self, judge: &Judge, held_out: &HeldOut) {
        let problem = judge.problem;
        let is_beaten = |trial: Trial| !beats_a_constant(judge, &held_out.folds, &trial);
        if problem.units.drifting_dates.is_empty() || !self.readable_trial(judge, held_out).is_some_and(is_beaten) {
            return;
        }
        let models = [&mut self.whole].into_iter().chain(&mut self.folds.models);
        for feature in models.flat_map(|searched| &mut searched.model.representation.features) {
            if let Some(curve) = as_drift(&feature.formula, &problem.schema)
                && problem.monotony.is_free(&feature.formula)
            {
                feature.formula = Formula::spline(without_future(curve));
            }
        }
    }
}

/// The raw columns are no rival of features that the user has limited, or that are meant for another model. Nor
/// are they beside a base, where they would carry a trend on for ever and a naive forecast is the rival.
fn may_yield_to_raw_columns(problem: &Problem, settings: &AutoOptions) -> bool {
    let default = AutoOptions::default();
    let is_limited = settings.max_features.is_some()
        || settings.operators != default.operators
        || settings.max_complexity < default.max_complexity;
    let has_base = problem.schema.history.as_ref().is_some_and(|history| history.base().is_some());
    !is_limited && !problem.context.keeps_link && !has_base
}
