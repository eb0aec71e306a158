//! Which history variables a fit works out: those that it needs, and those that its searches ask for.

use crate::Result;
use crate::control::Watch;
use crate::derive::{Offering, Survey};
use crate::formula::history_calls;
use crate::objective::{Link, LossOptions, Objective};
use crate::options::{FitContext, Options, require};
use crate::table::Column;
use crate::table::history::{History, Past, Request, Role};

/// The history variables of a fit, before they are worked out.
#[derive(Default)]
pub(super) struct WantedVariables {
    /// Those that the user's formulas or the base need.
    needed: Vec<Past>,
    /// Those that are only offered to the search.
    optional: Vec<Past>,
    /// Which of those only the later searches asked for.
    requests: Vec<Request>,
}

impl WantedVariables {
    pub fn new(
        survey: &Survey,
        target: &Column,
        options: &Options,
        context: &FitContext,
        chooses_base: bool,
        fold_ends: &[i64],
        watch: &Watch,
    ) -> Result<Self> {
        let Some(settings) = options.auto() else { return Ok(Self::default()) };
        let mut needed = survey.history.variables.clone();
        let mut optional = Vec::new();
        let mut requests = survey.history.requests.clone();
        if context.history.is_none() {
            let task = options.task_for(target);
            let ignore: Vec<String> =
                options.ignore.iter().chain(&options.exposure).chain(&options.offset).cloned().collect();
            let inputs = survey.glance_at_inputs(&options.categorical, &ignore)?;
            // The label of an event may come weeks late, and only the user can say how late.
            let reads_target = survey.history.step.is_some() || options.horizon.is_some();
            let base = if chooses_base && reads_target { survey.base(has_log_link(&options.objective))? } else { None };
            let offering = Offering { inputs: &inputs, task, reads_target, base: base.as_ref() };
            if !watch.stopped() {
                (optional, requests) = survey.candidates(offering, fold_ends)?;
            }
            needed.extend(base);
            if task.is_regression() && survey.history.step.is_some() {
                optional.extend(gauges(&survey.history, &optional));
            }
        }
        let texts = settings.fixed_features.iter().chain(&settings.initial_features);
        for call in texts.flat_map(|text| history_calls(text)) {
            let past = survey.history.called(&call)?;
            let is_ignored = past.source.as_ref().is_some_and(|source| options.ignore.contains(&source.column));
            require(!is_ignored, &format!("{} reads a column that is ignored", past.name))?;
            // The user's own choice is open to every search.
            for request in &mut requests {
                request.variables.retain(|name| *name != past.name);
            }
            if needed.iter().all(|other| other.name != past.name) {
                needed.push(past);
            }
        }
        optional.retain(|past| needed.iter().all(|other| other.name != past.name));
        Ok(Self { needed, optional, requests })
    }

    /// The [`Survey::warm_up`] of those that the model may come to read.
    pub fn warm_up(&self, survey: &Survey, options: &Options) -> i64 {
        let searches = options.auto().is_some_and(|settings| settings.effort > 0.0);
        let offered: &[Past] = if searches { &self.optional } else { &[] };
        survey.warm_up(self.needed.iter().chain(offered))
    }

    /// The columns of the variables that there is time for, which become those of the survey's history.
    pub fn derive(self, survey: &mut Survey, watch: &Watch) -> Result<Vec<Column>> {
        let mut derived = survey.derive(&self.optional, watch)?;
        derived.extend(survey.derive(&self.needed, &Watch::default())?);
        let mut variables = Vec::new();
        let mut columns = Vec::new();
        for (past, column) in self.optional.into_iter().chain(self.needed).zip(derived) {
            if let Some(column) = column {
                variables.push(past);
                columns.push(column);
            }
        }
        survey.history.variables = variables;
        survey.history.requests = self.requests;
        Ok(columns)
    }
}

/// Whether the loss or the user asks for it.
pub(super) fn has_log_link(loss: &LossOptions) -> bool {
    Objective::new(loss, 0).is_ok_and(|objective| objective.link() == Link::Log)
}

/// What the evidence and the intervals read, beside the variables that are `offered`.
fn gauges(history: &History, offered: &[Past]) -> Vec<Past> {
    let naive = history.naive_forecasts().into_iter().map(|(_, past)| past).filter(|past| !offered.contains(past));
    naive.map(|past| Past { role: Role::Gauge, ..past }).chain([history.age_of_target()]).collect()
}
