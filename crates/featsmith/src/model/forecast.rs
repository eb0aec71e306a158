//! The rows of a forecast: the steps after a history, with the inputs that are known ahead.

use super::describe::counted;
use super::{Model, Output};
use crate::derive::{NextStep, NextSteps, RowsOfSteps, Shortfall};
use crate::table::history::{History, Statistic};
use crate::table::{Cells, Column, Table, all_rows, date_text, gather};
use crate::{Error, Result};

/// What there is to forecast.
pub struct ForecastRows {
    /// The step of each row.
    pub steps: Vec<NextStep>,
    /// The rows with their history variables, as [`Model::transform`] takes them.
    pub table: Table,
    /// What the user should hear of them.
    pub warnings: Vec<String>,
}

/// Where each step has an input's cell.
struct InputCells<'a> {
    column: &'a Column,
    rows: Vec<Vec<u32>>,
}

/// A table that may have rows for the steps.
#[derive(Clone, Copy)]
struct Planned<'a> {
    table: &'a Table,
    steps: &'a RowsOfSteps,
}

impl Model {
    /// The history of a model that can forecast.
    pub fn require_history(&self) -> Result<&History> {
        let refusal = || Error::Usage("a forecast needs a model of a number that was fitted with a time".to_owned());
        self.schema.history.as_deref().filter(|_| self.target.task().is_regression()).ok_or_else(refusal)
    }

    /// The inputs that `output` reads of the steps themselves, apart from their series and time.
    pub fn inputs_known_ahead(&self, output: Output) -> Vec<&str> {
        let mut others = self.inputs_of_the_past(output);
        others.extend(self.schema.history.iter().flat_map(|history| history.columns(&[])));
        self.needed_columns(output).into_iter().filter(|name| !others.contains(name)).collect()
    }

    /// The steps after the latest target of the `past`. An input comes from the `future`, or else from the past: from
    /// its latest row if the input never changes in a series, and otherwise from its rows for those steps.
    pub fn forecast_rows(
        &self,
        past: &Table,
        future: Option<&Table>,
        output: Output,
        threads: Option<usize>,
    ) -> Result<ForecastRows> {
        let history = self.require_history()?;
        let tidy_past = self.schema.respelled(past)?;
        let future = future.map(|future| self.schema.respelled(future)).transpose()?;
        let leads = self.needed_pasts(output).into_iter().filter(|past| past.statistic == Statistic::Before);
        let next = NextSteps::new(history, &tidy_past, leads.map(|past| -past.window.near).max().unwrap_or(0))?;
        let in_past = next.rows_in(&tidy_past)?;
        let in_future = future.as_ref().map(|future| next.rows_in(future)).transpose()?;
        let of_past = Planned { table: &tidy_past, steps: &in_past };
        let of_future = future.as_ref().zip(in_future.as_ref()).map(|(table, steps)| Planned { table, steps });
        let cells_of = |name| input_cells(name, &next, of_past, of_future);
        let inputs: Vec<InputCells> =
            self.inputs_known_ahead(output).into_iter().map(cells_of).collect::<Result<_>>()?;

        let kept = steps_with_inputs(&next.steps, &inputs, history, &tidy_past)?;
        let steps = gather(&next.steps, &kept);
        let latest_rows: Vec<u32> = steps.iter().map(|step| step.latest_row).collect();
        let mut columns = vec![times(&steps, history)];
        for name in &history.series {
            columns.push(tidy_past.column(name)?.take(&latest_rows));
        }
        for InputCells { column, rows } in &inputs {
            columns.push(column.take(&kept.iter().map(|&step| rows[step as usize][0]).collect::<Vec<_>>()));
        }
        let (table, shortfall) = self.recall(&Table::new(columns, steps.len())?, Some(past), output, threads)?;

        let mut asked = all_rows(steps.len());
        asked.retain(|&row| !steps[row as usize].is_extra);
        // Of the rows that are asked for, only those of a series that has ended lie beyond the horizon.
        let beyond_horizon =
            shortfall.beyond_horizon.min(steps.iter().filter(|step| step.has_ended && !step.is_extra).count());
        let shortfall = Shortfall { lacking: shortfall.lacking.min(asked.len()), beyond_horizon };
        let mut warnings = self.history_warnings(shortfall, asked.len(), output, "a history");
        let left_out = next.steps.iter().filter(|step| !step.is_extra).count() - asked.len();
        warnings.extend(omissions(left_out, in_future.as_ref().unwrap_or(&in_past).unknown_series));
        Ok(ForecastRows { steps: gather(&steps, &asked), table: table.take(&asked), warnings })
    }
}

/// Where the input of this `name` comes from.
fn input_cells<'a>(
    name: &str,
    next: &NextSteps,
    past: Planned<'a>,
    future: Option<Planned<'a>>,
) -> Result<InputCells<'a>> {
    if let Some(future) = future
        && let Ok(column) = future.table.column(name)
    {
        return Ok(InputCells { column, rows: future.steps.rows.clone() });
    }
    match past.table.column(name) {
        Ok(column) if past.steps.rows.iter().any(|rows| !rows.is_empty()) => {
            Ok(InputCells { column, rows: past.steps.rows.clone() })
        }
        Ok(column) if next.is_fixed(column)? => {
            Ok(InputCells { column, rows: next.steps.iter().map(|step| vec![step.latest_row]).collect() })
        }
        _ => Err(Error::Data(format!(
            "the model reads `{name}` of the steps that it forecasts; give that as the future, or fit without it"
        ))),
    }
}

/// The positions of the steps that have one cell of each input. Only an extra step, or one of a series that has ended,
/// may have none.
fn steps_with_inputs(steps: &[NextStep], inputs: &[InputCells], history: &History, past: &Table) -> Result<Vec<u32>> {
    let mut kept = Vec::new();
    for (position, step) in steps.iter().enumerate() {
        let refusal = |what: &str, input: &InputCells| {
            Error::Data(format!("the future has {what} `{}` for {}", input.column.name, step_text(step, history, past)))
        };
        let is_ambiguous = |input: &&InputCells| {
            input.rows[position]
                .windows(2)
                .any(|pair| input.column.text(pair[0] as usize) != input.column.text(pair[1] as usize))
        };
        if let Some(input) = inputs.iter().find(is_ambiguous) {
            return Err(refusal("several values of", input));
        }
        match inputs.iter().find(|input| input.rows[position].is_empty()) {
            None => kept.push(position as u32),
            Some(_) if step.is_extra || step.has_ended => {}
            Some(input) => return Err(refusal("no row with", input)),
        }
    }
    Ok(kept)
}

/// Such as "2024-01-31 and `shop` "north"".
fn step_text(step: &NextStep, history: &History, past: &Table) -> String {
    let mut text = date_text(step.clock);
    for name in &history.series {
        if let Some(level) = past.column(name).ok().and_then(|column| column.text(step.latest_row as usize)) {
            text += &format!(" and `{name}` {level:?}");
        }
    }
    text
}

/// What the forecast leaves out: so many steps that have no inputs, and so many series that have no history.
fn omissions(steps: usize, series: usize) -> Vec<String> {
    let mut warnings = Vec::new();
    if steps > 0 {
        let steps = counted(steps, "step");
        warnings.push(format!("the forecast leaves out {steps} of series that have ended and have no future"));
    }
    if series > 0 {
        warnings.push(format!("the forecast leaves out {series} series with a future but no target in the history"));
    }
    warnings
}

fn times(steps: &[NextStep], history: &History) -> Column {
    let clocks = steps.iter().map(|step| step.clock).collect();
    let offsets = steps.iter().map(NextStep::offset).collect();
    Column { name: history.time.name.clone(), cells: Cells::with_offsets(clocks, offsets, history.time.zone.clone()) }
}
