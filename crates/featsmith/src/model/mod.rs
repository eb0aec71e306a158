//! The result of a fit: its features, its learner and its evidence.

mod apply;
mod banded;
mod base;
mod blend;
mod constraints;
pub mod describe;
mod design;
mod effects;
mod equation;
mod evidence;
mod explain;
mod feature;
mod file;
mod forecast;
mod history;
mod intervals;
mod limits;
mod map;
mod metric;
mod names;
mod observed;
mod oddities;
mod out_of_fold;
pub mod plots;
mod positive;
mod reasons;
mod related;
mod representation;
mod shares;
mod stand_ins;
mod substitutes;
mod tokens;
mod totals;
pub mod validation;
mod widening;

use serde::{Deserialize, Serialize};

pub use self::apply::{Applied, Output};
pub(crate) use self::base::with_base;
pub use self::blend::Blend;
pub(crate) use self::blend::blended;
pub use self::design::{Design, Override, View};
pub use self::effects::{At, Errors, Line};
pub use self::evidence::{Evidence, Generation, Naive, Note, Scan, Score, Stop};
pub use self::explain::{By, Explanation, REMAINDER, Share};
pub use self::feature::Feature;
pub use self::file::FORMAT;
pub use self::forecast::ForecastRows;
pub use self::intervals::{Band, Bound, Intervals, TAILS};
pub use self::limits::{CLIP_MARGIN, Limits, predictor_limits, target_limits};
pub use self::metric::{Decision, Metric};
pub use self::observed::Observed;
pub use self::oddities::Oddities;
pub use self::out_of_fold::{CROSS_FOLDS, FoldSums};
use self::plots::Plots;
pub use self::reasons::{Reasons, Toward};
pub use self::representation::{Input, Representation, Source};
pub use self::shares::Joint;
pub use self::stand_ins::StandIn;
pub(crate) use self::substitutes::{Substitute, commonest_levels};
pub use self::totals::SlotTotal;
pub(crate) use self::totals::slot_totals;
use self::validation::Reference;
pub use self::widening::{Growth, UnknownCell, Widening};
use crate::control::Watch;
use crate::error::{Error, Result};
use crate::formula::Units;
use crate::learner::Fitted;
use crate::linear::Linear;
use crate::objective::Objective;
use crate::options::{FitFacts, Options};
use crate::table::{Column, Data, Schema, Table, TargetInfo};

/// A smaller model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rung {
    /// Positions among the full model's features, ascending.
    pub features: Vec<usize>,
    /// The linear model on them, whose inputs count along `features`.
    pub linear: Linear,
    /// The held-out score of linear models of this size, where it was measured.
    pub score: Option<f64>,
    /// The same by [`Evidence::lead`], where that is another metric.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lead_score: Option<f64>,
}

impl Rung {
    /// Follows a reordering of the full model's features. `order` has the old position of each.
    pub(crate) fn reorder(&mut self, order: &[usize]) {
        let mut features = Vec::new();
        let mut inputs = Vec::new();
        for (new, old) in order.iter().enumerate() {
            if let Some(input) = self.features.iter().position(|feature| feature == old) {
                features.push(new);
                inputs.push(input);
            }
        }
        self.linear = self.linear.reordered(&inputs);
        self.features = features;
    }

    /// Its score by the metric that tells most.
    pub fn telling_score(&self) -> Option<f64> {
        self.lead_score.or(self.score)
    }
}

/// A fitted model. Read it by [`Model::from_json`], which upgrades and checks it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Model {
    /// Always [`FORMAT`], since an older file is upgraded as it is read.
    pub format: u32,
    /// The settings of the fit. `clip` and `threshold` may be changed afterwards, and apply at once.
    pub options: Options,
    /// What holds of the fit although no user set it.
    #[serde(default, skip_serializing_if = "FitFacts::is_default")]
    pub facts: FitFacts,
    /// The column that is predicted.
    pub target: TargetInfo,
    /// The input columns.
    pub schema: Schema,
    /// The features, and what the learner makes of them.
    pub representation: Representation,
    /// The native learner; `None` when the features were made for a learner of the caller's.
    pub learner: Option<Fitted>,
    /// Where the learner is weighed against the readable model.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blend: Option<Blend>,
    /// What `clip` holds a linear learner's one linear predictor to.
    #[serde(flatten)]
    pub limits: Limits,
    /// The variables that are read as no less and no more than these, so that monotonic constraints hold on any row.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub input_limits: Vec<(u32, (f64, f64))>,
    /// Each category that the features read, with the code of its commonest level in training.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub commonest_levels: Vec<(u32, u32)>,
    /// The standard errors of the effects, where they were measured.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub errors: Option<Errors>,
    /// What prediction intervals need, where it was measured.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub intervals: Option<Intervals>,
    /// The learner's name, such as `linear` or `LGBMRegressor`.
    pub learner_name: String,
    /// Models of each size up to this one's, smallest first. Only the default search makes them.
    #[serde(default)]
    pub ladder: Vec<Rung>,
    /// How good the model is, and how that is known.
    pub evidence: Evidence,
    /// Bounded summaries for the report.
    #[serde(default)]
    pub plots: Plots,
    /// How the training rows lay along each input, where that was measured.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reference: Option<Reference>,
    /// How the training file was read, so that later files are read alike. The reader owns its form.
    #[serde(default)]
    pub reading: serde_json::Value,
}

impl Model {
    /// The features, most important first. There are none when nothing helped.
    pub fn features(&self) -> &[Feature] {
        &self.representation.features
    }

    /// The linear learner, in the user's units, if that is the learner.
    pub fn linear(&self) -> Option<&Linear> {
        self.learner.as_ref()?.linear()
    }

    /// A feature's coefficient in each linear predictor of [`Model::stated_linear`].
    pub fn coefs(&self, feature: usize) -> Option<Vec<f64>> {
        let input = self.representation.inputs.iter().position(|input| input.source == Source::Feature(feature))?;
        Some(self.stated_linear()?.coefs(input))
    }

    /// The loss and the link. A model that was fitted or loaded always has them.
    pub fn objective(&self) -> Result<Objective> {
        let objective = Objective::new(&self.options.objective, self.target.classes.len())?;
        Ok(match self.linear() {
            Some(linear) => objective.under(linear.link),
            None => objective,
        })
    }

    /// The bounds that are in force on the learner's linear predictor.
    pub fn clamp(&self) -> Option<(f64, f64)> {
        self.limits.in_force(self.options.clip)
    }

    /// The units that the user gave.
    pub fn units(&self) -> Units {
        let Some(auto) = self.options.auto() else { return Units::default() };
        Units::new(&auto.units, &self.schema).unwrap_or_default()
    }

    /// How probabilities become a label.
    pub fn decision(&self) -> Result<Decision> {
        Decision::new(&self.options, &self.target)
    }

    /// The same features in a model of at most `size` of them, with no learner unless it is linear.
    /// [`crate::search::resize`] fits another learner to it.
    pub fn shrunk(&self, size: usize) -> Result<Self> {
        if size >= self.features().len() {
            return Ok(self.clone());
        }
        let Some(position) = self.ladder.iter().rposition(|rung| rung.features.len() <= size) else {
            return Err(Error::Usage(match self.ladder.first() {
                Some(smallest) => format!("the smallest model has {} feature(s)", smallest.features.len()),
                None => "this model has no smaller ones; only the default search makes them".to_owned(),
            }));
        };
        let rung = &self.ladder[position];
        let renumber = |smaller: &Rung| {
            let features = smaller.features.iter().filter_map(|old| rung.features.iter().position(|kept| kept == old));
            Rung { features: features.collect(), ..smaller.clone() }
        };
        let mut representation = self.representation.keep(&rung.features, &rung.linear);
        let importance: Vec<f64> = representation.features.iter().map(|feature| feature.importance).collect();
        representation.share_importance(&importance);
        let is_linear = self.linear().is_some() && !self.representation.has_other_inputs();
        let evidence = if is_linear {
            self.evidence.of_smaller(rung.score, rung.lead_score)
        } else {
            self.evidence.of_smaller(None, None)
        };
        let mut smaller = Self {
            representation,
            learner: is_linear.then(|| Fitted::Linear(rung.linear.clone())),
            blend: self.blend.as_ref().map(|blend| Blend { readable: rung.linear.clone(), ..*blend }),
            ladder: self.ladder[..=position].iter().map(renumber).collect(),
            evidence,
            plots: self.plots.of_smaller(&rung.features),
            errors: None,
            intervals: None,
            reference: self.reference.clone().map(Reference::without_prediction),
            ..self.clone()
        };
        smaller.round_effects();
        Ok(smaller)
    }

    /// Records that the learner was fitted anew to these `rows` of a table. Unless they show the same as the rows of
    /// the search did, the scores go.
    pub(crate) fn note_rows(&mut self, table: &Table, rows: &[u32], data: &Data, observed: &Observed) {
        self.errors = None;
        self.intervals = None;
        let plots = Plots::new(self, data, observed, &[], &Watch::default());
        if rows.len() == self.evidence.rows && plots.shows_the_rows_of(&self.plots) {
            return;
        }
        self.plots = plots;
        self.evidence = self.evidence.of_other_rows(rows.len());
        for rung in &mut self.ladder {
            rung.score = None;
            rung.lead_score = None;
        }
        for info in &mut self.schema.columns {
            let missing = |column: &Column| rows.iter().filter(|&&row| column.is_missing(row as usize)).count();
            info.missing = table.column(&info.name).map_or(0, missing);
        }
    }

    /// A smaller model that is ready to use without more data.
    pub fn with_size(&self, size: usize) -> Result<Self> {
        let smaller = self.shrunk(size)?;
        if smaller.learner.is_none() && self.learner.is_some() {
            let name = &self.learner_name;
            return Err(Error::Usage(format!("a smaller `{name}` model must be fitted anew, which needs the data")));
        }
        Ok(smaller)
    }
}
