//! The rows of a forecast: the steps after a history, with the inputs that are known ahead.

use super::describe::counted;
use super::{Model, Output};
use crate::derive::{NextStep, NextSteps, Shortfall};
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
    rows: Vec<Option<u32>>,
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
        let names = self.inputs_known_ahead(output);
        let inputs = input_cells(&names, &next, &tidy_past, future.as_ref())?;

        let (kept, mut warnings) = steps_with_inputs(&next.steps, &inputs, history, &tidy_past)?;
        let steps = gather(&next.steps, &kept);
        let latest_rows: Vec<u32> = steps.iter().map(|step| step.latest_row).collect();
        let mut columns = vec![times(&steps, history)];
        for name in &history.series {
            columns.push(tidy_past.column(name)?.take(&latest_rows));
        }
        for InputCells { column, rows } in &inputs {
            columns.push(column.take(&gather(rows, &kept).into_iter().flatten().collect::<Vec<_>>()));
        }
        let (table, shortfall) = self.recall(&Table::new(columns, steps.len())?, Some(past), output, threads)?;

        let mut asked = all_rows(steps.len());
        asked.retain(|&row| !steps[row as usize].is_extra);
        // Of the rows that are asked for, only those of a series that has ended lie beyond the horizon.
        let beyond_horizon =
            shortfall.beyond_horizon.min(steps.iter().filter(|step| step.has_ended && !step.is_extra).count());
        let shortfall = Shortfall { lacking: shortfall.lacking.min(asked.len()), beyond_horizon };
        warnings.extend(self.history_warnings(shortfall, asked.len(), output, "a history"));
        Ok(ForecastRows { steps: gather(&steps, &asked), table: table.take(&asked), warnings })
    }
}

fn input_cells<'a>(
    names: &[&str],
    next: &NextSteps,
    past: &'a Table,
    future: Option<&'a Table>,
) -> Result<Vec<InputCells<'a>>> {
    let in_future = future.map(|future| next.rows_in(future)).transpose()?;
    let in_past = next.rows_in(past)?;
    let mut inputs = Vec::new();
    for name in names {
        let planned = future.and_then(|future| future.column(name).ok()).zip(in_future.clone());
        inputs.push(match (planned, past.column(name)) {
            (Some((column, rows)), _) => InputCells { column, rows },
            (None, Ok(column)) if in_past.iter().all(Option::is_none) && next.is_fixed(column)? => {
                InputCells { column, rows: next.steps.iter().map(|step| Some(step.latest_row)).collect() }
            }
            (None, Ok(column)) if in_past.iter().any(Option::is_some) => InputCells { column, rows: in_past.clone() },
            (None, _) => {
                return Err(Error::Data(format!(
                    "the model reads `{name}` of the steps that it forecasts; give that as the future, or fit without it"
                )));
            }
        });
    }
    Ok(inputs)
}

/// The positions of the steps that have all their inputs. Only those of a series that has ended may lack any, which
/// gives a warning.
fn steps_with_inputs(
    steps: &[NextStep],
    inputs: &[InputCells],
    history: &History,
    past: &Table,
) -> Result<(Vec<u32>, Vec<String>)> {
    let mut kept = Vec::new();
    let mut left_out = 0;
    for (position, step) in steps.iter().enumerate() {
        match inputs.iter().find(|input| input.rows[position].is_none()) {
            None => kept.push(position as u32),
            Some(_) if step.is_extra => {}
            Some(_) if step.has_ended => left_out += 1,
            Some(input) => {
                let key = |name: &String| {
                    Some(format!(" and `{name}` {:?}", past.column(name).ok()?.text(step.latest_row as usize)?))
                };
                let series: String = history.series.iter().filter_map(key).collect();
                let time = date_text(step.clock);
                return Err(Error::Data(format!(
                    "the future has no row with `{}` for {time}{series}",
                    input.column.name
                )));
            }
        }
    }
    let warning = || {
        format!("the forecast leaves out {} of series that have ended and have no future", counted(left_out, "step"))
    };
    Ok((kept, Vec::from_iter((left_out > 0).then(warning))))
}

fn times(steps: &[NextStep], history: &History) -> Column {
    let clocks = steps.iter().map(|step| step.clock).collect();
    let offsets = steps.iter().map(NextStep::offset).collect();
    Column { name: history.time.name.clone(), cells: Cells::with_offsets(clocks, offsets, history.time.zone.clone()) }
}
