//! Where a forecast goes further than its held-out rows did, and how much wider its interval is there.

use crate::eval::Tape;
use crate::formula::{Formula, Op};
use crate::model::{Model, Output, TAILS, UnknownCell};
use crate::search::problem::Problem;
use crate::table::history::{History, Role};
use crate::table::stats;

/// The held-out errors speak for a measure up to this quantile of their rows.
const KNOWN_SHARE: f64 = 0.95;

/// Those of a model whose held-out `rows` have these `errors`, in units.
pub(super) fn stretches(problem: &Problem, model: &Model, rows: &[u32], errors: &[f64]) -> Vec<UnknownCell> {
    let Some(history) = &problem.schema.history else { return Vec::new() };
    if !model.needed_pasts(Output::Prediction).iter().any(|past| history.reads_target(past)) {
        return Vec::new();
    }
    let reaches = [-1.0, 1.0].map(|sign| {
        let errors: Vec<f64> = errors.iter().map(|error| sign * error).collect();
        let reaches = stats::quantiles(&errors, None, TAILS.map(|tail| 1.0 - tail));
        reaches.map(|reach| stats::round_digits(reach.max(0.0), 3))
    });
    let held_out = HeldOutRows { problem, history, rows };
    [held_out.wait(), held_out.swing()]
        .into_iter()
        .flatten()
        .map(|condition| UnknownCell { condition, reaches })
        .collect()
}

struct HeldOutRows<'a> {
    problem: &'a Problem,
    history: &'a History,
    rows: &'a [u32],
}

impl HeldOutRows<'_> {
    /// Each horizon by which the latest target is older than usual adds one error, as in a random walk.
    fn wait(&self) -> Option<Formula> {
        let age = self.variable(&self.history.age_of_target().name)?;
        let usual = Formula::constant(self.usual(&age));
        let horizon = self.history.first_lag() as f64 / self.history.clock.unit() as f64;
        Some(age.with(Op::Sub, usual).then(Op::Hinge).with(Op::Div, Formula::constant(horizon)))
    }

    /// Where a base repeats a greater swing of the season than usual, the error grows in proportion.
    fn swing(&self) -> Option<Formula> {
        let history = self.history;
        let base = history.base().filter(|base| history.seasonal_lag_of(base).is_some())?;
        let twin = history.variables.iter().find(|past| past.is_like(base) && !past.role.is_base())?;
        let forecast = self.variable(&twin.name)?;
        let level = self.variable(&history.recent_mean().name)?;
        let mut swing = forecast.clone().with(Op::Sub, level.clone());
        if let Role::Base { least: Some(least), .. } = base.role {
            swing = swing.with(Op::Div, forecast.with(Op::Add, level).with(Op::Max, Formula::constant(least)));
        }
        let square = swing.then(Op::Square);
        let usual = Some(stats::round_digits(self.usual(&square), 3)).filter(|&usual| usual > 0.0)?;
        Some(square.with(Op::Div, Formula::constant(usual)).with(Op::Sub, Formula::constant(1.0)).then(Op::Hinge))
    }

    fn variable(&self, name: &str) -> Option<Formula> {
        self.problem.schema.variable_named(name).map(Formula::variable)
    }

    fn usual(&self, measure: &Formula) -> f64 {
        let values = Tape::default().column(measure, &self.problem.data_for([measure], self.rows));
        stats::quantile(&values, None, KNOWN_SHARE)
    }
}
