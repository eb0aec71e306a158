//! Columns that matter only together, and so give no other proposer a slope to climb: MFE's tables, parities and
//! counts.

use super::state::{Proposer, State};
use crate::effect::Form;
use crate::formula::{Axis, Bins, Formula, Node};
use crate::lookup::{Survey, discover};
use crate::model::Scan;
use crate::random::Rng;
use crate::table::all_rows;

/// A search for a whole concept is cheap beside a scan, and gets this many times the effort.
const CONCEPT_EFFORT: f64 = 2.0;

/// It remembers how much its first scan covered.
#[derive(Default)]
pub(in crate::search::auto) struct Concepts {
    /// Whether to look only for a concept that gives rows their class. That reads no residual, so it comes first.
    pub of_labels: bool,
    pub scans: Vec<Scan>,
}

impl Proposer for Concepts {
    fn propose(&mut self, state: &State, rng: &mut Rng) -> Vec<Form> {
        let sample = state.sample;
        let constraints = &state.plan.constraints;
        let task = sample.objective.task();
        if state.watch.stopped() || (self.of_labels && task.is_regression()) {
            return Vec::new();
        }
        let response = sample.response.values.column(state.output);
        let labels: Option<Vec<bool>> =
            task.is_classification().then(|| response.iter().map(|&share| share > 0.5).collect());
        let negative_gradients: Vec<f32> =
            state.model.screening_gradients().iter().map(|&value| value as f32).collect();
        let survey = Survey {
            schema: state.schema(),
            data: &sample.data.take(&all_rows(sample.rows.len())),
            residuals: &negative_gradients,
            labels: labels.as_deref(),
            scans: !self.of_labels,
            concepts: self.of_labels == task.is_classification(),
            operators: &constraints.operators,
            max_complexity: constraints.max_complexity,
            effort: state.plan.effort * if self.of_labels { CONCEPT_EFFORT } else { 1.0 },
            watch: &state.watch.share(0.3),
        };
        let found = discover(&survey, rng);
        if self.scans.is_empty() {
            self.scans =
                found.scanned.into_iter().map(|(order, scanned, total)| Scan { order, scanned, total }).collect();
        }
        let tables: Vec<Form> = found.formulas.iter().filter_map(table_of_effects).collect();
        let mut forms: Vec<Form> = found.formulas.into_iter().map(Form::plain).collect();
        forms.extend(tables);
        forms.extend(found.subsets.into_iter().map(|axes| subset_form(axes, state)));
        forms
    }
}

/// A concept that is one table of 0 and 1 may only be the rough outline of effects in the same cells.
fn table_of_effects(concept: &Formula) -> Option<Form> {
    let [Node::Lookup(table)] = concept.nodes() else { return None };
    Some(Form::table(table.axes.clone()))
}

/// A table of some columns. A number that is cut into bins makes steps, so a pair gets a surface where it may.
fn subset_form(axes: Vec<Axis>, state: &State) -> Form {
    let is_binned = axes.iter().any(|axis| matches!(axis.bins, Bins::Edges(_)));
    if is_binned && axes.len() == 2 && state.plan.constraints.operators.surface {
        let columns = axes.iter().map(|axis| Formula::variable(axis.variable)).collect();
        Form::of(columns, state.schema())
    } else {
        Form::table(axes)
    }
}
