//! Columns that are not what their cells seem to be: codes and dates held as whole numbers, IDs and free text.

use crate::model::Note;
use crate::model::describe::grouped;
use crate::table::{ColumnInfo, Data, Kind, Notation, Schema, TokenKind, number_text, stats, whole_codes};

/// Numbers were meant as dates if they hold so many different dates, and this many for each number that is none.
const MANY_DATES: usize = 20;
const DATES_FOR_EACH_SLIP: usize = 9;

/// What the schema made of a column without being told to.
pub(super) fn of_column(column: &ColumnInfo) -> Option<Note> {
    let finding = match (column.set_aside, column.notation) {
        (Some(why), _) if why.is_guess() => {
            format!("{} and was set aside; declare it categorical to use it", why.reason())
        }
        (_, Some(notation)) if notation.digits().is_some() => format!(
            "was read as dates, since all its numbers are dates in the form {}; declare it categorical if they are codes",
            notation.example()
        ),
        (_, Some(Notation::DayCount)) => {
            "was read as dates, since its name and numbers are those of a spreadsheet's day counts; rename it if it is \
             a quantity"
                .to_owned()
        }
        _ => return None,
    };
    Some(Note::remark(format!("column `{}` {finding}", column.name)))
}

/// Says how a text is split.
pub(super) fn of_tokens(schema: &Schema, id: u32) -> Option<Note> {
    let vocabulary = schema.variable(id).vocabulary.as_ref()?;
    let what = match vocabulary.kind {
        TokenKind::Words => "words",
        TokenKind::Tags => "a list of tags",
        TokenKind::Prefixes => "codes with prefixes",
    };
    let name = &schema.column_of(id).name;
    Some(Note::remark(format!("column `{name}` was read as {what}; declare it categorical to keep its cells whole")))
}

/// What a variable of numbers may be, other than a quantity.
pub(super) fn of_numbers(schema: &Schema, data: &Data, id: u32) -> Option<Note> {
    let ColumnInfo { name, kind: Kind::Number, .. } = schema.column_of(id) else { return None };
    let cells = data.numbers(id);
    let median = schema.variable(id).median()?;
    if let Some(slip) = slip_among_dates(cells, median) {
        return Some(Note::warning(format!(
            "column `{name}` looks like dates, but was read as a quantity, since {} is no date; correct such cells or \
             make them empty",
            number_text(slip)
        )));
    }
    let codes = whole_codes(schema, data, id)?;
    Some(Note::remark(format!(
        "column `{name}` looks like codes, with {} whole numbers that recur, so it may enter as a table as well as a \
         quantity; declare it categorical if their order means nothing",
        grouped(codes.len())
    )))
}

/// A number that is no date, where nearly all are dates such as 20210314.
fn slip_among_dates(cells: &[f64], median: f64) -> Option<f64> {
    if !(18e6..22e6).contains(&median) {
        return None;
    }
    let mut values = stats::sorted(cells);
    values.dedup();
    let (dates, slips): (Vec<f64>, Vec<f64>) =
        values.iter().partition(|&&value| Notation::Yyyymmdd.of_number(value).is_some());
    if dates.len() < MANY_DATES.max(DATES_FOR_EACH_SLIP * slips.len()) {
        return None;
    }
    slips.first().copied()
}
