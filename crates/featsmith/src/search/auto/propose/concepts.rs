//! Columns that matter only together, and so give no other proposer a slope to climb: MFE's tables, parities and counts.

use super::state::{Proposer, State};
use crate::effect::Form;
use crate::formula::Formula;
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
        let (sample, constraints, schema) = (state.sample, &state.plan.constraints, state.schema());
        if !state.plan.config.interactions
            || state.watch.stopped()
            || (self.of_labels && !sample.objective.has_classes())
        {
            return Vec::new();
        }
        let goals = sample.response.goals.column(state.output);
        let labels: Option<Vec<bool>> =
            sample.objective.has_classes().then(|| goals.iter().map(|&goal| goal > 0.5).collect());
        let survey = Survey {
            schema,
            data: &sample.data.take(&all_rows(sample.rows.len())),
            residuals: &state.model.screening_pulls().iter().map(|&pull| pull as f32).collect::<Vec<_>>(),
            labels: labels.as_deref(),
            scans: !self.of_labels,
            concepts: self.of_labels == labels.is_some(),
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
        let mut forms: Vec<Form> = found.formulas.into_iter().map(Form::plain).collect();
        for axes in found.subsets {
            let columns: Vec<Formula> = axes.iter().map(|axis| Formula::variable(axis.variable)).collect();
            let is_binned = axes.iter().any(|axis| matches!(axis.bins, crate::formula::Bins::Edges(_)));
            // A number that is cut into bins makes steps, so a pair gets a surface where it may.
            let is_smooth = is_binned && axes.len() == 2 && constraints.operators.surface;
            forms.push(if is_smooth { Form::of(columns, schema) } else { Form::table(axes) });
        }
        forms
    }
}
