//! Reads a table for a fit. A first pass surveys every cell and keeps the plain numbers; a second, if any column
//! needs it, reads the rest in the spelling that the survey found.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use featsmith::model::Note;
use featsmith::model::describe::counted;
use featsmith::table::{Cells, Column, Kind, Schema, Spellings, Table};

use crate::cells;
use crate::cells::codes::repeats_long_numbers;
use crate::cells::levels::{Levels, Rules};
use crate::cells::spellings::{self, MissingWords};
use crate::cells::survey::{Doubt, Hints, Tally, agreed};
use crate::cells::words::Gaps;
use crate::frame::Wanted;
use crate::reader::listed;
use crate::settings::{Headerless, Memory};
use crate::spelling::{Form, Mark, Spelling};
use crate::{Cell, Error, Layout, Place, Reader, Result, Row, Settings, Source, limits};

/// The columns that the user named. [`learn`] rewrites each name to the file's own spelling.
#[derive(Clone, Debug, Default)]
pub struct Roles {
    /// Rows without a value here are dropped, unless there is a `time`.
    pub target: Option<String>,
    /// Rows with 0 here are dropped unread.
    pub weight: Option<String>,
    /// The column that predictions are proportional to.
    pub exposure: Option<String>,
    /// The column that is added to the linear predictor.
    pub offset: Option<String>,
    /// The column that orders the rows.
    pub order: Option<String>,
    /// The column of dates of a history.
    pub time: Option<String>,
    /// The columns that name a series.
    pub series: Vec<String>,
    /// Columns of group labels.
    pub groups: Vec<String>,
    /// Columns that may mix numbers and words.
    pub categorical: Vec<String>,
    /// Columns in which nothing is an error.
    pub ignore: Vec<String>,
}

impl Roles {
    fn names(&mut self) -> impl Iterator<Item = &mut String> {
        let single = self.target.iter_mut().chain(&mut self.weight).chain(&mut self.order);
        let single =
            single.chain(&mut self.exposure).chain(&mut self.offset).chain(&mut self.time).chain(&mut self.series);
        single.chain(&mut self.groups).chain(&mut self.categorical).chain(&mut self.ignore)
    }

    /// Whether the column's role may need it as numbers.
    fn needs_values(&self, name: &str) -> bool {
        let roles = [&self.target, &self.weight, &self.exposure, &self.offset, &self.order, &self.time];
        roles.iter().any(|role| role.as_deref() == Some(name))
    }
}

/// A table in memory, and how it was read.
pub struct Learned {
    /// Every column, the target included.
    pub table: Table,
    /// The kind of file.
    pub layout: Layout,
    /// What the user should hear.
    pub notes: Vec<Note>,
    name: PathBuf,
    places: Vec<Place>,
    memory: Memory,
    spellings: HashMap<String, Spellings>,
}

impl Learned {
    /// What a model should remember, for `Model::reading`.
    pub fn reading(&self) -> serde_json::Value {
        self.memory.to_value()
    }

    /// Tells a model's schema which cells stood for a gap or for another level.
    pub fn record_spellings(&self, schema: &mut Schema) {
        spellings::record(schema, |name| self.spellings.get(name).cloned(), &Gaps::new(&self.memory.missing));
    }

    /// How a column is spelled, in words; empty if plainly.
    pub fn spelling(&self, column: &str) -> String {
        let Some(spelling) = self.memory.columns.get(column) else { return String::new() };
        let decimal = spelling.decimal.map(|mark| format!("decimal {}", mark.name()));
        let order = spelling.date_order.map(|order| format!("{} first", order.first()));
        let unit = spelling.unit.as_ref().map(|unit| format!("in {unit}"));
        let form = spelling.form.map(|form| match form {
            Form::Abbreviated => "abbreviated".to_owned(),
            Form::Duration | Form::DurationInSheet => "in seconds".to_owned(),
        });
        [decimal, order, unit, form].into_iter().flatten().collect::<Vec<_>>().join(", ")
    }

    /// Puts the file, and a cell's place in it, into one of the engine's errors about this table.
    pub fn locate(&self, error: featsmith::Error) -> Error {
        Error::located(error, &self.name, |row| self.places.get(row).copied())
    }
}

/// How one column is read.
struct Plan {
    kind: Kind,
    spelling: Spelling,
    store: Store,
    /// For times, the offset that each cell states.
    offsets: Vec<Option<i32>>,
}

enum Store {
    /// All values, from the first pass.
    Complete(Vec<f64>),
    Values(Vec<f64>),
    /// With the count of texts that are not missing.
    Levels(Levels, usize),
    /// Too many distinct texts to keep.
    Dropped,
}

/// Reads a whole table and decides what each column holds. `progress` hears the count of rows now and then.
pub fn learn(source: &mut Source, settings: &Settings, roles: &mut Roles, progress: &dyn Fn(u64)) -> Result<Learned> {
    let typed: Vec<String> = roles.names().map(|name| name.clone()).collect();
    let (wanted, gaps) = (Wanted::new(typed.iter().map(String::as_str)), Gaps::new(&settings.missing));
    let mut reader = Reader::open(source, settings, &Memory::default(), &wanted, true)?;
    let names: Vec<String> = reader.names().map(str::to_owned).collect();
    reader.find(names.iter().map(String::as_str))?;
    for (name, column) in roles.names().zip(reader.find(typed.iter().map(String::as_str))?) {
        name.clone_from(&names[column]);
    }
    for heading in reader.headings.iter().filter(|heading| heading.is_coded) {
        if !roles.names().any(|name| *name == heading.name) || roles.target.as_ref() == Some(&heading.name) {
            roles.categorical.push(heading.name.clone());
        }
    }
    let weight = reader.headings.iter().find(|heading| Some(&heading.name) == roles.weight.as_ref());
    let pass = Pass { weight: weight.map(|heading| heading.position), gaps: &gaps, progress };

    let mut words = vec![MissingWords::default(); names.len()];
    let (tallies, plain, places) = pass.survey(&mut reader, &mut words)?;
    let mut notes = std::mem::take(&mut reader.notes);
    let mut plans = plan(&reader, settings, roles, &tallies, plain, &mut notes)?;
    if plans.iter().any(|plan| !matches!(plan.store, Store::Complete(_))) {
        let mut again = Reader::open(source, settings, &Memory::default(), &wanted, false)?;
        pass.convert(&mut again, &mut plans, &mut words, places.len(), roles)?;
    }

    let memory = remember(&reader, settings, roles, &plans, &tallies);
    let mut columns = Vec::new();
    let mut spellings: HashMap<_, _> =
        names.iter().cloned().zip(words.into_iter().map(MissingWords::into_spellings)).collect();
    for ((name, plan), heading) in names.into_iter().zip(plans).zip(&reader.headings) {
        let cells = match (plan.store, plan.kind) {
            (Store::Levels(levels, _), _) => {
                let is_target = Some(&name) == roles.target.as_ref();
                let (keep_case, has_nulls) = (settings.keep_case, reader.layout.has_nulls());
                let (cells, others, note) =
                    levels.merged(&name, Rules { gaps: &gaps, keep_case, is_target, has_nulls });
                spellings.insert(name.clone(), others);
                notes.extend(note.filter(|_| !roles.ignore.contains(&name)));
                cells
            }
            (Store::Values(instants), Kind::Time) if let Some(zone) = heading.zone() => {
                Cells::instants(&instants, zone).map_err(|error| reader.error(format!("column `{name}`: {error}")))?
            }
            (Store::Values(clocks), Kind::Time) => Cells::with_offsets(clocks, plan.offsets, None),
            (Store::Complete(values) | Store::Values(values), kind) => wrap(values, kind),
            (Store::Dropped, _) => {
                notes.push(Note::remark(format!("column `{name}` looks like an ID and was set aside")));
                roles.ignore.retain(|ignored| *ignored != name);
                continue;
            }
        };
        columns.push(Column { name, cells });
    }
    let table = Table::new(columns, places.len()).map_err(|error| reader.error(error))?;
    let mut learned =
        Learned { table, layout: reader.layout, notes, name: source.name().to_owned(), places, memory, spellings };
    if let Some(target) = roles.target.as_ref().filter(|_| roles.time.is_none()) {
        drop_rows_without(target, &mut learned)?;
    }
    Ok(learned)
}

fn wrap(values: Vec<f64>, kind: Kind) -> Cells {
    match kind {
        Kind::Time => Cells::Times(Arc::new(values)),
        Kind::Boolean => Cells::Booleans(Arc::new(values)),
        Kind::Number | Kind::Category => Cells::Numbers(Arc::new(values)),
    }
}

/// Whether a cell of the weight column says that its row counts for nothing.
pub(crate) fn is_zero(cell: Cell) -> bool {
    match cell.trimmed() {
        Cell::Text(text) => {
            [Mark::Point, Mark::Comma].iter().any(|&mark| cells::number::parse(text, mark) == Some(0.0))
        }
        other => [Cell::Number(0.0), Cell::Integer(0), Cell::Boolean(false)].contains(&other),
    }
}

/// What both passes share.
struct Pass<'a> {
    weight: Option<usize>,
    gaps: &'a Gaps,
    progress: &'a dyn Fn(u64),
}

/// A column's values for as long as all are plain numbers.
type Plain = Option<Vec<f64>>;

impl Pass<'_> {
    fn next_row(&self, reader: &mut Reader) -> Result<Option<Row>> {
        while let Some(row) = reader.next_row()? {
            if row.place.row % 1024 == 0 {
                (self.progress)(row.place.row);
            }
            if !row.is_blank() && !self.weight.is_some_and(|position| is_zero(row.get(position))) {
                return Ok(Some(row));
            }
        }
        Ok(None)
    }

    fn survey(&self, reader: &mut Reader, words: &mut [MissingWords]) -> Result<(Vec<Tally>, Vec<Plain>, Vec<Place>)> {
        let width = reader.headings.len();
        let (mut tallies, mut plain) = (vec![Tally::default(); width], vec![Some(Vec::new()); width]);
        let mut places = Vec::new();
        while let Some(row) = self.next_row(reader)? {
            if places.len() == places.capacity() {
                let more = places.len() / 2 + 16;
                let fits = places.try_reserve_exact(more).is_ok()
                    && plain.iter_mut().flatten().all(|values| values.try_reserve_exact(more).is_ok());
                fits.then_some(()).ok_or_else(|| too_large(reader, "the memory at hand"))?;
            }
            if reader.stated_rows().unwrap_or(0).max(places.len()).saturating_mul(width) > limits::CELLS {
                return Err(too_large(reader, &format!("the limit of {}", counted(limits::CELLS, "cell"))));
            }
            places.push(row.place);
            for (((heading, tally), kept), words) in
                reader.headings.iter().zip(&mut tallies).zip(&mut plain).zip(&mut *words)
            {
                match (tally.add(row.get(heading.position), row.place, self.gaps), kept.as_mut()) {
                    (Some(value), Some(values)) => {
                        words.note(row.get(heading.position), value);
                        values.push(value);
                    }
                    _ => *kept = None,
                }
            }
        }
        if places.is_empty() {
            let rows = if self.weight.is_some() { "no row with a weight above zero" } else { "a header but no rows" };
            return Err(reader.error(format!("it has {rows}")));
        }
        plain.iter_mut().flatten().for_each(Vec::shrink_to_fit);
        Ok((tallies, plain, places))
    }

    fn convert(
        &self,
        reader: &mut Reader,
        plans: &mut [Plan],
        words: &mut [MissingWords],
        rows: usize,
        roles: &Roles,
    ) -> Result<()> {
        let open: Vec<usize> = (0..plans.len()).filter(|&i| !matches!(plans[i].store, Store::Complete(_))).collect();
        let reserved = plans.iter_mut().all(|plan| match &mut plan.store {
            Store::Values(values) => values.try_reserve_exact(rows).is_ok(),
            Store::Levels(levels, _) => levels.codes.try_reserve_exact(rows).is_ok(),
            Store::Complete(_) | Store::Dropped => true,
        });
        if !reserved || reader.headings.len() != plans.len() {
            return Err(if reserved {
                reader.error("it changed while being read")
            } else {
                too_large(reader, "the memory at hand")
            });
        }
        while let Some(row) = self.next_row(reader)? {
            for &column in &open {
                let (heading, Plan { kind, spelling, store, offsets }) = (&reader.headings[column], &mut plans[column]);
                let (name, cell) = (&heading.name, row.get(heading.position));
                match store {
                    Store::Values(values) => {
                        offsets.extend((*kind == Kind::Time).then(|| cells::date::offset(cell)));
                        values.push(cells::value(cell, *kind, spelling, self.gaps).map_err(|_| {
                            let problem = cells::stray_problem(cell, *kind, spelling);
                            let hint = match () {
                                _ if Some(name) == roles.weight.as_ref() => String::new(),
                                _ if Some(name) == roles.target.as_ref() => {
                                    "; if it holds classes, pass --task classification".to_owned()
                                }
                                _ => format!("; if the column holds categories, pass --categorical {name:?}"),
                            };
                            reader.fault(row.place, name, &(problem + &hint))
                        })?);
                        words[column].note(cell, values[values.len() - 1]);
                    }
                    Store::Levels(levels, distinct) => {
                        let text = cell.trimmed().text();
                        levels.note_padding(cell);
                        *distinct += usize::from(levels.push(&text) && !self.gaps.among_levels(&text));
                        if *distinct <= limits::LEVELS {
                            continue;
                        }
                        let needed =
                            roles.target.iter().chain(&roles.order).chain(&roles.groups).chain(&roles.categorical);
                        let is_id = 10 * limits::LEVELS >= 9 * levels.codes.len() || roles.ignore.contains(name);
                        if !is_id || needed.collect::<HashSet<_>>().contains(name) {
                            let problem = format!(
                                "it has more than the limit of {}; see --ignore",
                                counted(limits::LEVELS, "level")
                            );
                            return Err(reader.fault(row.place, name, &problem));
                        }
                        *store = Store::Dropped;
                    }
                    Store::Complete(_) | Store::Dropped => {}
                }
            }
        }
        Ok(())
    }
}

fn too_large(reader: &Reader, bound: &str) -> Error {
    reader.error(format!("the table is too large for {bound}; fit a sample of its rows"))
}

fn plan(
    reader: &Reader,
    settings: &Settings,
    roles: &Roles,
    tallies: &[Tally],
    plain: Vec<Plain>,
    notes: &mut Vec<Note>,
) -> Result<Vec<Plan>> {
    let of_kind = |kind| tallies.iter().filter(move |tally| tally.kind() == kind);
    let marks =
        Hints { flag: settings.decimal, file: agreed(of_kind(Kind::Number).filter_map(Tally::mark)), model: None };
    let orders =
        Hints { flag: settings.date_order, file: agreed(of_kind(Kind::Time).filter_map(Tally::order)), model: None };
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
            Err(Doubt { place, problem }) => return Err(reader.fault(place, &name, &problem)),
            Ok(()) if is_lenient => {}
            Ok(()) => {
                match kind {
                    Kind::Category => notes.extend(tally.mixture(&name).or_else(|| tally.unread_measures(&name))),
                    Kind::Number => notes.extend(tally.remarks(&name)),
                    Kind::Time | Kind::Boolean => {}
                }
                if spelling.decimal == Some(Mark::Comma) && tally.has_comma() && settings.decimal.is_none() {
                    with_commas.push(name);
                }
            }
        }
        let store = match (kind, plain) {
            (Kind::Category, _) => Store::Levels(Levels::default(), 0),
            (Kind::Number, Some(values)) if spelling.decimal == Some(Mark::Point) => Store::Complete(values),
            _ => Store::Values(Vec::new()),
        };
        plans.push(Plan { kind, spelling, store, offsets: Vec::new() });
    }
    if !with_commas.is_empty() {
        notes.push(Note::remark(format!("read decimal commas in {}", listed(with_commas.iter().map(String::as_str)))));
    }
    Ok(plans)
}

/// Keeps what a later file, which may have a single row, could not show by itself.
fn remember(reader: &Reader, settings: &Settings, roles: &Roles, plans: &[Plan], tallies: &[Tally]) -> Memory {
    let separator = reader.layout.separator;
    let marks_matter = settings.decimal.is_some()
        || separator == Some(';')
        || tallies.iter().zip(plans).any(|(tally, plan)| plan.kind == Kind::Number && tally.has_comma());
    let columns = reader.headings.iter().zip(plans).zip(tallies).map(|((heading, plan), tally)| {
        let decimal = plan.spelling.decimal.filter(|_| marks_matter);
        let date_order = plan.spelling.date_order.filter(|_| tally.has_order());
        let form = if heading.ticks_per_second().is_some() { Some(Form::Duration) } else { plan.spelling.form };
        (heading.name.clone(), Spelling { decimal, date_order, form, ..plan.spelling.clone() })
    });
    let legacy = reader.layout.encoding.filter(|name| !name.starts_with("UTF"));
    let target = reader.names().position(|name| Some(name) == roles.target.as_deref());
    let is_headerless = settings.no_header && !reader.layout.has_nulls();
    Memory {
        separator: separator.filter(|_| marks_matter || settings.separator.is_some()),
        sheet: reader.layout.sheet.clone().filter(|_| settings.sheet.is_some()),
        encoding: settings.encoding.clone().or(legacy.map(str::to_owned)),
        headerless: target.filter(|_| is_headerless).map(|target| Headerless { columns: plans.len(), target }),
        missing: settings.missing.clone(),
        keep_case: settings.keep_case,
        columns: columns.filter(|(_, spelling)| *spelling != Spelling::default()).collect(),
    }
}

fn drop_rows_without(target: &str, learned: &mut Learned) -> Result<()> {
    let column = learned.table.column(target)?;
    let kept: Vec<u32> =
        (0..).zip(0..column.rows()).filter(|&(_, row)| !column.is_missing(row)).map(|pair| pair.0).collect();
    if kept.is_empty() {
        let (file, causes) = (learned.name.display(), warnings(&learned.notes));
        return Err(Error::data(format!("{file}: the target `{target}` is empty in every row{causes}")));
    } else if kept.len() < column.rows() {
        learned.notes.push(no_target(column.rows() - kept.len(), target));
        // Column by column, so that the table is never held twice.
        let columns = std::mem::replace(&mut learned.table, Table::new(Vec::new(), 0)?).columns().to_vec();
        learned.table = Table::new(columns.into_iter().map(|column| column.take(&kept)).collect(), kept.len())?;
        learned.places = featsmith::table::gather(&learned.places, &kept);
    }
    Ok(())
}

/// The warnings so far, to follow an error that they may explain.
pub(crate) fn warnings(notes: &[Note]) -> String {
    notes.iter().filter(|note| note.warning).map(|note| format!("; {}", note.text)).collect()
}

pub(crate) fn no_target(rows: usize, target: &str) -> Note {
    Note::warning(format!("dropped {} with no value in the target `{target}`", counted(rows, "row")))
}

/// A column as row weights.
pub fn weights(column: &Column) -> featsmith::Result<Arc<Vec<f64>>> {
    let weights = column.as_numbers(Kind::Number)?;
    match weights.iter().position(|weight| weight.is_nan() || *weight < 0.0) {
        Some(row) => Err(column.fault(row, "a weight must be a number that is zero or more")),
        None => Ok(weights),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_may_have_exactly_the_most_levels() {
        let levels: String = (0..limits::LEVELS).chain(0..3).map(|level| format!("k{level}\n")).collect();
        let read = |last: &str| {
            let mut source = Source::from_bytes("t.csv", format!("k\n{levels}{last}\n").as_bytes());
            let mut roles = Roles { categorical: vec!["k".to_owned()], ..Roles::default() };
            learn(&mut source, &Settings::default(), &mut roles, &|_| {}).map(|learned| learned.table.rows())
        };
        assert_eq!(read("NA").unwrap(), limits::LEVELS + 4);
        assert!(read("one more").unwrap_err().to_string().contains("more than the limit"));
    }
}
