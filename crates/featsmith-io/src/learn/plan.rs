//! Decides from the tallies of the first pass how each column is read.

use featsmith::model::Note;
use featsmith::table::Kind;

use super::roles::Roles;
use crate::cells::spelling::{DecimalMark, NumberForm, Spelling, agreed};
use crate::columns::codes::repeats_long_numbers;
use crate::columns::levels::Levels;
use crate::columns::tally::{Ambiguity, ColumnTally, Hints};
use crate::error::Result;
use crate::message::listed;
use crate::reader::Reader;
use crate::settings::Settings;
use crate::training::{Headerless, TrainingFile};

/// How one column is read.
pub struct ColumnPlan {
    pub kind: Kind,
    pub spelling: Spelling,
    pub store: Store,
    /// For times, the offset that each cell states.
    pub offsets: Vec<Option<i32>>,
}

pub enum Store {
    /// All values, from the first pass.
    Complete(Vec<f64>),
    Values(Vec<f64>),
    /// With the count of texts that are not missing.
    Levels(Levels, usize),
    /// Too many distinct texts to keep.
    Dropped,
}

/// A column's values for as long as all are plain numbers.
pub type PlainNumbers = Option<Vec<f64>>;

pub fn plan_columns(
    reader: &Reader,
    settings: &Settings,
    roles: &Roles,
    tallies: &[ColumnTally],
    plain: Vec<PlainNumbers>,
    notes: &mut Vec<Note>,
) -> Result<Vec<ColumnPlan>> {
    let of_kind = |kind| tallies.iter().filter(move |tally| tally.kind() == kind);
    let marks = Hints {
        flag: settings.decimal,
        file: agreed(of_kind(Kind::Number).filter_map(ColumnTally::mark)),
        model: None,
    };
    let orders = Hints {
        flag: settings.date_order,
        file: agreed(of_kind(Kind::Time).filter_map(ColumnTally::order)),
        model: None,
    };
    let (mut plans, mut with_commas) = (Vec::new(), Vec::new());
    for ((name, tally), plain) in reader.names().map(str::to_owned).zip(tallies).zip(plain) {
        let is_label = roles.categorical.contains(&name) || roles.groups.contains(&name);
        let is_lenient = is_label || roles.ignore.contains(&name);
        let is_code =
            tally.has_leading_zero || tally.has_long_integer || tally.unit().is_some() || tally.form().is_some();
        let has_long_codes = tally.has_long_code && plain.as_deref().is_some_and(repeats_long_numbers);
        let mut kind = match tally.kind() {
            _ if Some(&name) == roles.weight.as_ref() => Kind::Number,
            _ if is_lenient && (is_code || !tally.is_uniform() || tally.contradicts(settings)) => Kind::Category,
            _ if has_long_codes && !roles.needs_values(&name) => Kind::Category,
            kind => kind,
        };
        let mut spelling = Spelling::default();
        let settled = match kind {
            Kind::Number => {
                (spelling.unit, spelling.form) = (tally.unit().map(str::to_owned), tally.form());
                let mark = tally.settle_mark(&name, marks, reader.layout.separator == Some(';'));
                tally.check_percentages().and(mark).map(|(mark, note)| {
                    spelling.decimal = Some(mark);
                    notes.extend(note.filter(|_| !is_lenient));
                })
            }
            Kind::Time => {
                spelling.last_year = tally.last_year();
                tally.settle_order(orders).map(|order| spelling.date_order = order)
            }
            Kind::Boolean | Kind::Category => Ok(()),
        };
        match settled {
            Err(_) if is_lenient => (kind, spelling) = (Kind::Category, Spelling::default()),
            Err(Ambiguity { place, problem }) => return Err(reader.fault(place, &name, &problem)),
            Ok(()) if is_lenient => {}
            Ok(()) => {
                match kind {
                    Kind::Category => notes.extend(tally.mixture(&name).or_else(|| tally.unread_measures(&name))),
                    Kind::Number => notes.extend(tally.remarks(&name)),
                    Kind::Time | Kind::Boolean => {}
                }
                if spelling.decimal == Some(DecimalMark::Comma) && tally.has_comma() && settings.decimal.is_none() {
                    with_commas.push(name);
                }
            }
        }
        let store = match (kind, plain) {
            (Kind::Category, _) => Store::Levels(Levels::default(), 0),
            (Kind::Number, Some(values)) if spelling.decimal == Some(DecimalMark::Point) => Store::Complete(values),
            _ => Store::Values(Vec::new()),
        };
        plans.push(ColumnPlan { kind, spelling, store, offsets: Vec::new() });
    }
    if !with_commas.is_empty() {
        notes.push(Note::remark(format!("read decimal commas in {}", listed(with_commas.iter().map(String::as_str)))));
    }
    Ok(plans)
}

/// Keeps what a later file, which may have a single row, could not show by itself.
pub fn remember(
    reader: &Reader,
    settings: &Settings,
    roles: &Roles,
    plans: &[ColumnPlan],
    tallies: &[ColumnTally],
) -> TrainingFile {
    let separator = reader.layout.separator;
    let marks_matter = settings.decimal.is_some()
        || separator == Some(';')
        || tallies.iter().zip(plans).any(|(tally, plan)| plan.kind == Kind::Number && tally.has_comma());
    let columns = reader.headings.iter().zip(plans).zip(tallies).map(|((heading, plan), tally)| {
        let decimal = plan.spelling.decimal.filter(|_| marks_matter);
        let date_order = plan.spelling.date_order.filter(|_| tally.has_order());
        let form = if heading.ticks_per_second().is_some() { Some(NumberForm::Duration) } else { plan.spelling.form };
        (heading.name.clone(), Spelling { decimal, date_order, form, ..plan.spelling.clone() })
    });
    let legacy = reader.layout.encoding.filter(|name| !name.starts_with("UTF"));
    let target = reader.names().position(|name| Some(name) == roles.target.as_deref());
    let is_headerless = settings.no_header && !reader.layout.has_nulls();
    TrainingFile {
        separator: separator.filter(|_| marks_matter || settings.separator.is_some()),
        sheet: reader.layout.sheet.clone().filter(|_| settings.sheet.is_some()),
        encoding: settings.encoding.clone().or(legacy.map(str::to_owned)),
        headerless: target.filter(|_| is_headerless).map(|target| Headerless { columns: plans.len(), target }),
        missing: settings.missing.clone(),
        keep_case: settings.keep_case,
        columns: columns.filter(|(_, spelling)| *spelling != Spelling::default()).collect(),
    }
}
