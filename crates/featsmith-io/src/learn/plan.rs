//! Decides from the tallies of the first pass how each column is read.

use featsmith::model::Note;
use featsmith::table::Kind;

use super::roles::Roles;
use crate::cells::spelling::{DecimalMark, NumberForm, Spelling};
use crate::columns::codes::repeats_long_numbers;
use crate::columns::levels::Levels;
use crate::columns::tally::{self, Ambiguity, ColumnTally, Hints};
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

impl ColumnPlan {
    /// Whether the column needs no second pass.
    pub fn is_complete(&self) -> bool {
        matches!(self.store, Store::Complete(_))
    }
}

/// Where a column's cells are gathered.
pub enum Store {
    /// All values, from the first pass.
    Complete(Vec<f64>),
    Values(Vec<f64>),
    Levels {
        levels: Levels,
        /// The count of texts that are not missing.
        distinct: usize,
    },
    /// Too many distinct texts to keep.
    Dropped,
}

impl Store {
    /// Whether there is memory for so many rows.
    pub fn reserve(&mut self, rows: usize) -> bool {
        match self {
            Self::Values(values) => values.try_reserve_exact(rows).is_ok(),
            Self::Levels { levels, .. } => levels.codes.try_reserve_exact(rows).is_ok(),
            Self::Complete(_) | Self::Dropped => true,
        }
    }
}

/// A column's values for as long as all are plain numbers.
pub type PlainNumbers = Option<Vec<f64>>;

/// Settles the kind and the spelling of each column, and adds to the `notes` what the user should hear of them.
pub fn plan_columns(
    reader: &Reader,
    settings: &Settings,
    roles: &Roles,
    tallies: &[ColumnTally],
    plain: Vec<PlainNumbers>,
    notes: &mut Vec<Note>,
) -> Result<Vec<ColumnPlan>> {
    let marks = Hints { flag: settings.decimal, file: tally::agreed_mark(tallies), model: None };
    let orders = Hints { flag: settings.date_order, file: tally::agreed_order(tallies), model: None };
    let mut plans = Vec::new();
    let mut with_commas = Vec::new();
    for ((name, tally), plain) in reader.names().map(str::to_owned).zip(tallies).zip(plain) {
        let is_label = roles.categorical.contains(&name) || roles.groups.contains(&name) || roles.keys.contains(&name);
        // Such a column falls back on levels, where another would be an error.
        let is_lenient = is_label || roles.ignore.contains(&name);
        let mut kind = kind_of(&name, tally, plain.as_deref(), is_lenient, settings, roles);
        let mut spelling = Spelling::default();
        let settled = match kind {
            Kind::Number => {
                spelling.unit = tally.unit().map(str::to_owned);
                spelling.form = tally.form();
                let settled = tally.settle_mark(&name, marks, reader.layout.suggests_decimal_comma());
                tally.check_percentages().and(settled).map(|(mark, note)| {
                    spelling.decimal = Some(mark);
                    if !is_lenient {
                        notes.extend(note);
                    }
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
            Err(Ambiguity { place, problem }) => return Err(reader.cell_error(place, &name, &problem)),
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
            (Kind::Category, _) => Store::Levels { levels: Levels::default(), distinct: 0 },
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

/// What the column's cells look like, unless its role or its long codes overrule that.
fn kind_of(
    name: &String,
    tally: &ColumnTally,
    plain: Option<&[f64]>,
    is_lenient: bool,
    settings: &Settings,
    roles: &Roles,
) -> Kind {
    if Some(name) == roles.weight.as_ref() {
        return Kind::Number;
    }
    let is_code = tally.has_leading_zero || tally.has_long_integer || tally.unit().is_some() || tally.form().is_some();
    if is_lenient && (is_code || !tally.is_uniform() || tally.contradicts(settings)) {
        return Kind::Category;
    }
    let has_long_codes = tally.has_long_code && (roles.keeps_long_codes || plain.is_some_and(repeats_long_numbers));
    if has_long_codes && !roles.needs_values(name) {
        return Kind::Category;
    }
    tally.kind()
}

/// Keeps what a later file, which may have a single row, could not show by itself.
pub fn remember(
    reader: &Reader,
    settings: &Settings,
    roles: &Roles,
    plans: &[ColumnPlan],
    tallies: &[ColumnTally],
) -> TrainingFile {
    let layout = &reader.layout;
    let has_commas = tallies.iter().zip(plans).any(|(tally, plan)| plan.kind == Kind::Number && tally.has_comma());
    let marks_matter = settings.decimal.is_some() || layout.suggests_decimal_comma() || has_commas;
    let legacy_encoding = layout.encoding.filter(|name| !name.starts_with("UTF"));
    let mut training = TrainingFile {
        encoding: settings.encoding.clone().or(legacy_encoding.map(str::to_owned)),
        missing: settings.missing.clone(),
        keep_case: settings.keep_case,
        ..TrainingFile::default()
    };
    if marks_matter || settings.separator.is_some() {
        training.separator = layout.separator;
    }
    if settings.sheet.is_some() {
        training.sheet = layout.sheet.clone();
    }
    if settings.no_header && !layout.format.has_nulls() {
        let target = reader.names().position(|name| Some(name) == roles.target.as_deref());
        training.headerless = target.map(|target| Headerless { columns: plans.len(), target });
    }
    for ((heading, plan), tally) in reader.headings.iter().zip(plans).zip(tallies) {
        let mut spelling = plan.spelling.clone();
        if !marks_matter {
            spelling.decimal = None;
        }
        if !tally.has_order() {
            spelling.date_order = None;
        }
        if heading.ticks_per_second().is_some() {
            spelling.form = Some(NumberForm::Duration);
        }
        if spelling != Spelling::default() {
            training.columns.insert(heading.name.clone(), spelling);
        }
    }
    training
}
