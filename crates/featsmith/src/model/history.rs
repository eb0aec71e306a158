//! What a model needs of the past, and how new rows get it.

use super::describe::counted;
use super::{Model, Output};
use crate::Result;
use crate::control::Control;
use crate::derive::{Recalled, Shortfall};
use crate::table::history::{History, Past, Role};
use crate::table::{Origin, Table};

/// Fewer rows than this are not worth starting threads for.
const ROWS_FOR_THREADS: usize = 20_000;

impl Model {
    /// The history variables that `output` reads.
    pub fn needed_pasts(&self, output: Output) -> Vec<&Past> {
        self.read_origins(output).into_iter().filter_map(Origin::past).collect()
    }

    /// The rows with the history variables that `output` reads, which [`Model::transform`] then takes; and how many of
    /// them have too little history. It comes from the `earlier` rows and from the rows themselves.
    pub fn recall(
        &self,
        rows: &Table,
        earlier: Option<&Table>,
        output: Output,
        threads: Option<usize>,
    ) -> Result<(Table, Shortfall)> {
        let variables = self.needed_pasts(output);
        let history = match &self.schema.history {
            Some(history) if !variables.is_empty() => history,
            _ => return Ok((rows.clone(), Shortfall::default())),
        };
        let is_long = rows.rows() + earlier.map_or(0, Table::rows) >= ROWS_FOR_THREADS;
        let control = Control::new(if is_long { threads } else { Some(1) }, None, None)?;
        let tidy = self.schema.respelled(rows)?;
        let earlier = earlier.map(|table| self.schema.respelled(table)).transpose()?;
        let Recalled { columns, shortfall } =
            control.parallel(|| history.recall(&variables, &tidy, earlier.as_ref()))?;
        Ok((rows.with(columns)?, shortfall))
    }

    /// The warnings for so many rows with this shortfall. `to_pass` says how to give a history.
    pub fn history_warnings(&self, shortfall: Shortfall, rows: usize, output: Output, to_pass: &str) -> Vec<String> {
        let Some(history) = &self.schema.history else { return Vec::new() };
        let Shortfall { lacking, beyond_horizon } = shortfall;
        let rows = counted(rows, "row");
        let mut warnings = Vec::new();
        if lacking > 0 {
            let needs = needs(history, &self.pasts_with_history(output));
            warnings.push(format!(
                "{lacking} of {rows} lack their history, so their answers are rough; pass {to_pass} with {needs}"
            ));
        }
        if beyond_horizon > 0 {
            let horizon = history.span_text(history.first_lag());
            warnings.push(format!(
                "{beyond_horizon} of {rows} lie more than the model's horizon of {horizon} after the end of their \
                 series' history, so they rest on its latest values and are less sure; to look so far ahead, fit with \
                 a longer horizon"
            ));
        }
        warnings
    }

    /// How much history the model needs, in a sentence.
    pub fn history_text(&self) -> Option<String> {
        let history = self.schema.history.as_ref()?;
        let variables = self.pasts_with_history(Output::Prediction);
        if variables.is_empty() {
            return Some("It needs no history.".to_owned());
        }
        Some(format!("As history it needs {}.", needs(history, &variables)))
    }

    fn pasts_with_history(&self, output: Output) -> Vec<&Past> {
        self.needed_pasts(output).into_iter().filter(|past| !past.statistic.is_known_ahead()).collect()
    }

    /// The inputs of which `output` reads only the past. Rows that come with a history may lack them.
    pub fn inputs_of_the_past(&self, output: Output) -> Vec<&str> {
        let Some(history) = &self.schema.history else { return Vec::new() };
        let is_known_ahead = |origin: &Origin| origin.past().is_none_or(|past| past.statistic.is_known_ahead());
        let origins = self.read_origins(output).into_iter().filter(is_known_ahead);
        let mut known_ahead: Vec<&str> = origins.flat_map(Origin::given_columns).collect();
        known_ahead.extend(history.columns(&[]));
        self.needed_columns(output).into_iter().filter(|name| !known_ahead.contains(name)).collect()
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
    if let Some(nearest) = history.nearest(variables)
        && (nearest > 1 || history.step.is_some())
    {
        let preposition = if reach.is_some() { "to" } else { "until" };
        text += &format!(" {preposition} {}", history.span_text(nearest));
    }
    text += &format!(" before each row's `{}`", history.time.name);

    if reach.is_some() && variables.iter().any(|past| past.window.far.is_none() && past.role == Role::Input) {
        text += ", and the previous row however old";
    }
    text
}

fn quoted(names: &[&String]) -> String {
    names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}
