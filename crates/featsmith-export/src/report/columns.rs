//! How each column was read, and how much the features use it.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use featsmith::model::describe::counted;
use featsmith::model::{Feature, Model, Output};
use featsmith::table::{Domain, Kind, Origin, SECONDS_PER_DAY, Schema, SetAside, TimePart, Variable, date_text};

use super::words::{brief, clock, count, number, percent, span, telling_apart};

/// The columns that are listed without a click, unless that would hide only a few.
const LISTED: usize = 15;
/// The levels of a category that are named.
const NAMED_LEVELS: usize = 5;

pub struct ColumnsSection {
    pub summary: String,
    pub listed: Vec<ColumnRow>,
    pub folded: Vec<ColumnRow>,
}

pub struct ColumnRow {
    pub name: String,
    pub kind: ColumnKind,
    pub values: String,
    /// Empty where no cell was.
    pub missing: String,
    /// The features that read it.
    pub uses: usize,
}

/// What a column was read as.
#[derive(Clone, Copy, PartialEq)]
pub enum ColumnKind {
    Number,
    Boolean,
    Category,
    Text,
    Date,
    TimeOfDay,
    Exposure,
    Offset,
    SetAside,
}

impl ColumnKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Number => "number",
            Self::Boolean => "yes or no",
            Self::Category => "category",
            Self::Text => "text",
            Self::Date => "date",
            Self::TimeOfDay => "time of day",
            Self::Exposure => "exposure",
            Self::Offset => "offset",
            Self::SetAside => "set aside",
        }
    }
}

impl ColumnsSection {
    pub fn new(model: &Model) -> Self {
        let schema = &model.schema;
        let used: Vec<&str> = model.features().iter().flat_map(|feature| columns_read(feature, schema)).collect();
        let mut variables = vec![None; schema.columns.len()];
        schema.variables.iter().rev().for_each(|variable| variables[variable.column] = Some(variable));
        let aggregates = model.needed_aggregates(Output::Features);
        let is_listed = |position: usize| {
            let name = &schema.columns[position].name;
            position < schema.given_columns().len() || aggregates.iter().any(|aggregate| aggregate.name == *name)
        };
        let rows = (0..schema.columns.len()).filter(|&position| is_listed(position)).map(|position| {
            let (column, variable) = (&schema.columns[position], variables[position]);
            let (kind, values) = match variable {
                _ if let Some((_, vocabulary)) = schema.tokens_of(position) => {
                    (ColumnKind::Text, format!("read as {}", vocabulary.kind.name()))
                }
                Some(variable) => reading(column.kind, variable, schema.has_times_of_day(variable.column)),
                None if column.set_aside == Some(SetAside::Exposure) => {
                    (ColumnKind::Exposure, "multiplies the prediction".to_owned())
                }
                None if column.set_aside == Some(SetAside::Offset) => {
                    (ColumnKind::Offset, "is added to the sum".to_owned())
                }
                None => (ColumnKind::SetAside, column.set_aside.map_or("", |why| why.reason()).to_owned()),
            };
            let specials: Vec<String> = column.special_values.iter().map(|&value| number(value, 15)).collect();
            let specials = Vec::from_iter((!specials.is_empty()).then(|| format!("special: {}", specials.join(", "))));
            let values =
                [vec![values], specials, spelling(&model.reading["columns"][&column.name])].concat().join("; ");
            let missing = match column.missing {
                0 => String::new(),
                all if all == model.evidence.rows => "all".to_owned(),
                some => {
                    format!("{} ({})", count(some as f64), percent(some as f64 / model.evidence.rows.max(1) as f64))
                }
            };
            let uses = used.iter().filter(|&&name| name == column.name).count();
            ColumnRow { name: column.name.clone(), kind, values, missing, uses }
        });
        let mut listed: Vec<ColumnRow> = rows.collect();
        let those = |wanted: &dyn Fn(&ColumnRow) -> bool| listed.iter().filter(|row| wanted(row)).count();
        let mut summary =
            format!("The features use {} of {}.", those(&|row| row.uses > 0), counted(listed.len(), "column"));
        if model.features().is_empty() {
            summary.clear();
        }
        if those(&|row| row.kind == ColumnKind::Number && !row.missing.is_empty()) > 0 {
            summary += " Outside curves and tables, a missing number is read as its column's median.";
        }
        let mut folded = Vec::new();
        if listed.len() > LISTED + 10 {
            listed.sort_by_key(|row| Reverse((row.kind == ColumnKind::SetAside, row.uses)));
            folded = listed.split_off(LISTED);
            summary += " Any that were set aside come first, then the most used.";
        }
        Self { summary, listed, folded }
    }
}

/// An aggregate counts as a column, beside the keys and the cutoff that it reads.
fn columns_read<'a>(feature: &Feature, schema: &'a Schema) -> BTreeSet<&'a str> {
    let mut names = BTreeSet::new();
    for id in feature.formula.variables() {
        match schema.origin(id) {
            Origin::Related(variable, relations) => {
                names.insert(variable.name.as_str());
                names.extend(relations.main_columns_of(&variable.aggregate));
            }
            origin => names.extend([origin.source()]),
        }
    }
    names
}

/// How the file spelled a column, where the reader had to choose.
fn spelling(record: &serde_json::Value) -> Vec<String> {
    let choices = [
        ("decimal", "comma", "decimal comma"),
        ("date_order", "dmy", "day before month"),
        ("date_order", "mdy", "month before day"),
    ];
    let made = choices.into_iter().filter(|(key, value, _)| record[key] == *value).map(|(.., words)| words.to_owned());
    made.chain(record["unit"].as_str().map(|unit| format!("written with {unit}"))).collect()
}

/// What a column was read as, and its values, from its first variable.
fn reading(kind: Kind, variable: &Variable, is_time_of_day: bool) -> (ColumnKind, String) {
    match (&variable.domain, variable.part) {
        (Domain::Category { levels }, _) => {
            let named: Vec<String> = levels.iter().take(NAMED_LEVELS).map(|level| brief(level)).collect();
            let rest = Some(levels.len() - named.len()).filter(|&rest| rest > 0);
            (
                ColumnKind::Category,
                named.join(", ") + &rest.map_or(String::new(), |rest| format!(" and {} more", count(rest as f64))),
            )
        }
        (Domain::Number { range, .. }, Some(TimePart::DaysSince(origin))) if is_time_of_day => {
            let time = |days: f64| clock((origin / SECONDS_PER_DAY + days) * 24.0);
            (ColumnKind::TimeOfDay, format!("{} to {}", time(range.0), time(range.1)))
        }
        (Domain::Number { range, .. }, Some(TimePart::DaysSince(origin))) => {
            let date = |days: f64| date_text(origin + days.floor() * SECONDS_PER_DAY);
            (ColumnKind::Date, format!("{} to {}", date(range.0), date(range.1)))
        }
        _ if kind == Kind::Boolean => (ColumnKind::Boolean, "true is 1, false is 0".to_owned()),
        (Domain::Number { range, .. }, _) if !variable.varies() => (ColumnKind::Number, span(*range)),
        (Domain::Number { range, median, .. }, _) => {
            (ColumnKind::Number, format!("{}, median {}", span(*range), telling_apart(range.0, range.1, 4)(*median)))
        }
    }
}
