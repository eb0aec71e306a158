//! What may be wrong with the data. Each finding names the column or the row, the evidence and the cure, in words that
//! suit the command, Python and the report alike. `docs/checks.md` describes them.

mod copies;
mod kinds;
mod leaks;
mod outliers;
mod special_values;
mod wild_targets;
mod wrong_targets;

pub use self::copies::Copies;
pub use self::leaks::leaks;
pub use self::wrong_targets::WrongTargets;
use crate::Result;
use crate::control::{Control, Watch};
use crate::model::describe::grouped;
use crate::model::{Model, Note};
use crate::table::{Column, Data, Kind, Schema, Table};
use crate::threads::each;

/// Further items of a list, or findings of one kind, are counted and not named.
const MOST_NAMED: usize = 5;

/// Gives some rows of the training table, with all that the model reads of them.
pub type InputsOf<'a> = dyn Fn(&[u32]) -> Result<Table> + 'a;

/// The findings that need no target.
pub fn of_table(table: &Table, schema: &Schema) -> Result<Vec<Note>> {
    let data = schema.encode(table, |_| true)?;
    let watch = &Watch::default();
    let find = || {
        let copies = Copies::find(&columns_read(table, schema), None, watch);
        of_inputs(schema, &data, copies.as_ref(), watch)
    };
    Ok(Control::new(None, None, None)?.parallel(find))
}

/// The findings on the inputs, whose `copies` are known. Columns are passed over once `watch` has stopped.
pub fn of_inputs(schema: &Schema, data: &Data, copies: Option<&Copies>, watch: &Watch) -> Vec<Note> {
    let is_number = |id: u32| {
        let variable = schema.variable(id);
        variable.levels().is_none() && variable.vocabulary.is_none() && !schema.origin(id).reads_other_rows()
    };
    let numbers = schema.ids().filter(|&id| is_number(id));
    let mut notes = special_values::of_inputs(schema);
    notes.extend(copies.map(Copies::note));
    let disguised = each(numbers, |id| {
        watch.go_on()?;
        kinds::of_numbers(schema, data, id)
    });
    notes.extend(disguised.into_iter().flatten().take(MOST_NAMED));
    notes.extend(schema.given_columns().iter().filter_map(kinds::of_column));
    notes.extend(schema.ids().filter_map(|id| kinds::of_tokens(schema, id)));
    notes
}

/// The findings on a `target` of numbers, on the `rows` to which a model was fitted. With `numbers_rows` they give
/// the number of a row.
pub fn of_target(model: &Model, inputs_of: &InputsOf, target: &Column, rows: &[u32], numbers_rows: bool) -> Vec<Note> {
    if target.kind() != Kind::Number {
        return Vec::new();
    }
    let Ok(values) = target.take(rows).as_numbers(Kind::Number) else { return Vec::new() };
    let finding = match special_values::of_target(&target.name, &values) {
        Some(warning) => Some(warning),
        None if model.target.task().is_regression() => {
            wild_targets::find(model, inputs_of, &values, rows, numbers_rows)
        }
        None => None,
    };
    finding.into_iter().collect()
}

/// The columns of the training table that a fit reads.
pub fn columns_read<'a>(table: &'a Table, schema: &Schema) -> Vec<&'a Column> {
    let read = schema.columns.iter().filter(|info| schema.is_read(info));
    read.filter_map(|info| table.column(&info.name).ok()).collect()
}

/// `a`, `a and b`, or `a, b, c, d, e and 3 more`.
pub(crate) fn listed(items: impl IntoIterator<Item = String>) -> String {
    let mut items: Vec<String> = items.into_iter().collect();
    if items.len() > MOST_NAMED + 1 {
        let more = items.split_off(MOST_NAMED).len();
        items.push(format!("{} more", grouped(more)));
    }
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) }
}
