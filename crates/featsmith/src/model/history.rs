//! What a model needs of the past, and how new rows get it.

use super::describe::counted;
use super::{Model, Output};
use crate::Result;
use crate::control::Control;
use crate::derive::Recalled;
use crate::table::history::{History, Past, Statistic};
use crate::table::{Origin, Table};

/// Fewer rows than this are not worth starting threads for.
const ROWS_FOR_THREADS: usize = 20_000;

impl Model {
    /// The history variables that `output` reads.
    pub fn needed_pasts(&self, output: Output) -> Vec<&Past> {
        self.read_origins(output).into_iter().filter_map(Origin::past).collect()
    }

    /// The rows with the history variables that `output` reads, which [`Model::transform`] then takes; and how many of
    /// them lack their history. It comes from the `earlier` rows and from the rows themselves.
    pub fn recall(
        &self,
        rows: &Table,
        earlier: Option<&Table>,
        output: Output,
        threads: Option<usize>,
    ) -> Result<(Table, usize)> {
        let variables = self.needed_pasts(output);
        let history = match &self.schema.history {
            Some(history) if !variables.is_empty() => history,
            _ => return Ok((rows.clone(), 0)),
        };
        let is_long = rows.rows() + earlier.map_or(0, Table::rows) >= ROWS_FOR_THREADS;
        let control = Control::new(if is_long { threads } else { Some(1) }, None, None)?;
        let tidy = self.schema.respelled(rows)?;
        let earlier = earlier.map(|table| self.schema.respelled(table)).transpose()?;
        let Recalled { columns, lacking } = control.parallel(|| history.recall(&variables, &tidy, earlier.as_ref()))?;
        Ok((rows.with(columns)?, lacking))
    }

    /// The warning for so many rows that lack their history. `to_pass` says how to give it.
    pub fn history_warning(&self, lacking: usize, rows: usize, output: Output, to_pass: &str) -> Option<String> {
        if lacking == 0 {
            return None;
        }
        let history = self.schema.history.as_ref()?;
        let needs = needs(history, &self.needed_pasts(output));
        let rows = counted(rows, "row");
        Some(format!("{lacking} of {rows} lack their history, so their answers are rough; pass {to_pass} with {needs}"))
    }

    /// How much history the model needs, in a sentence.
    pub fn history_text(&self) -> Option<String> {
        let history = self.schema.history.as_ref()?;
        let variables = self.needed_pasts(Output::Prediction);
        if variables.is_empty() {
            return Some("It needs no history.".to_owned());
        }
        Some(format!("As history it needs {}.", needs(history, &variables)))
    }
}

/// Such as "`sales` of the same `store` from 28d to 1d before each row's `date`".
fn needs(history: &History, variables: &[&Past]) -> String {
    let mut sources: Vec<&String> = variables.iter().filter_map(|past| Some(&past.source.as_ref()?.column)).collect();
    sources.sort_by_key(|name| (**name != history.target, *name));
    sources.dedup();
    let mut text = if sources.is_empty() { "the rows".to_owned() } else { quoted(&sources) };

    let series = Vec::from_iter(&history.series);
    if !series.is_empty() {
        text += &format!(" of the same {}", quoted(&series));
    }

    let reach = history.reach(variables);
    if let Some(reach) = reach {
        text += &format!(" from {}", history.span_text(reach));
    }
    let nearest = variables.iter().map(|past| past.near.max(history.first_lag())).min();
    if let Some(nearest) = nearest
        && (nearest > 1 || history.step.is_some())
    {
        let preposition = if reach.is_some() { "to" } else { "until" };
        text += &format!(" {preposition} {}", history.span_text(nearest));
    }
    text += &format!(" before each row's `{}`", history.time.name);

    if reach.is_some() && variables.iter().any(|past| past.statistic == Statistic::SincePrevious) {
        text += ", and the previous row however old";
    }
    text
}

fn quoted(names: &[&String]) -> String {
    names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}
