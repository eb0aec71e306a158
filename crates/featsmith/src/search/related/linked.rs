//! The data of a fit with related tables: its links, its folds, and the variables that need no search.

use std::sync::Arc;

use super::extend_with_new;
use crate::Result;
use crate::control::Watch;
use crate::derive::related::{RelatedRows, Settling, Tables};
use crate::formula::related_calls;
use crate::model::Note;
use crate::options::{AutoOptions, FitContext, Interactions, Options};
use crate::search::rows::Training;
use crate::table::history::{Clock, Span};
use crate::table::related::{Aggregate, Relations, Statistic, Subject, window_text};
use crate::table::{Column, Kind, Partition, Schema, Split, Table, stats};

/// Folds look forward once the cutoffs have so many dates.
const FEWEST_DATES: usize = 3;

/// What takes the place of the caller's data, options and context.
pub(in crate::search) struct Linked {
    /// The inputs, and then the variables of related tables.
    table: Table,
    split: Split,
    /// With the keys and cells that are codes as categories.
    pub options: Options,
    /// With the relations settled.
    pub context: FitContext,
    pub notes: Vec<Note>,
}

impl Linked {
    /// `None` without related tables or a cutoff.
    pub fn new(training: Training, options: &Options, context: &FitContext) -> Result<Option<Self>> {
        let Some(settings) = options.auto().filter(|_| !options.related.is_empty() || options.cutoff.is_some()) else {
            return Ok(None);
        };
        let no_tables = Tables::default();
        let related = training.related.unwrap_or(&no_tables);
        let horizon = options.horizon.as_deref().map(|text| Clock::Wall.horizon(Span::parse(text)?)).transpose()?;
        let mut context = context.clone();
        let mut notes = Vec::new();
        let mut relations = match context.relations.take() {
            Some(settled) => Relations { variables: Vec::new(), ..settled },
            None => {
                let of_time = options.time.as_deref().map(|time| (time, horizon.unwrap_or(0)));
                let cutoff = options.cutoff.as_deref().map(|cutoff| (cutoff, 0)).or(of_time);
                let Options { related: declared, categorical, ignore, .. } = options;
                let settled = Settling { declared, cutoff, categorical, ignore }.settle(training.table, related)?;
                notes.extend(settled.findings.into_iter().map(Note::remark));
                context.related_rows_per_row = settled.rows_per_main_row;
                settled.relations
            }
        };

        let mut aggregates = if settings.effort > 0.0 { cells_of_lookups(&relations) } else { Vec::new() };
        extend_with_new(
            &mut aggregates,
            user_texts(settings, options).flat_map(|text| related_calls(text, &relations)),
        );
        relations.variables = aggregates.into_iter().map(|aggregate| relations.variable(aggregate, 0.0)).collect();
        let table = completed(training.table, &relations, related)?;

        let split = match training.split {
            Split::Shuffled if !options.shuffled => honest_split(&relations, &table, horizon, options.cv, &mut notes)?,
            given => given.clone(),
        };
        let options = with_codes_as_categories(options, &relations, &table);
        context.relations = Some(relations);
        Ok(Some(Self { table, split, options, context, notes }))
    }

    /// What the fit reads.
    pub fn training<'a>(&'a self, given: Training<'a>) -> Training<'a> {
        Training { table: &self.table, split: &self.split, ..given }
    }
}

/// The training table with each of a schema's variables of related tables.
pub fn with_aggregates(training: Training, schema: &Schema) -> Result<Table> {
    match &schema.related {
        Some(relations) => completed(training.table, relations, training.related.unwrap_or(&Tables::default())),
        None => Ok(training.table.clone()),
    }
}

/// The table with those of the variables that it lacks.
fn completed(table: &Table, relations: &Relations, related: &dyn RelatedRows) -> Result<Table> {
    let lacking: Vec<_> = relations.variables.iter().filter(|variable| table.column(&variable.name).is_err()).collect();
    if lacking.is_empty() {
        return Ok(table.clone());
    }
    table.with(related.derive(relations, &lacking, table, &Watch::default())?.columns)
}

/// What the one matching row of each lookup of the main table holds, and how old it is.
fn cells_of_lookups(relations: &Relations) -> Vec<Aggregate> {
    let mut aggregates = Vec::new();
    for table in (0..relations.links.len()).filter(|&table| relations.is_lookup_of_main(table)) {
        if relations.links[table].time.is_some() {
            aggregates.push(Aggregate::new(table, Statistic::DaysSinceFirst, Subject::Rows));
        }
        for field in relations.fields_of(table).filter(|&field| relations.field(field).column.set_aside.is_none()) {
            let is_date = relations.field(field).column.kind == Kind::Time;
            let statistic = if is_date { Statistic::DaysSince } else { Statistic::Cell };
            aggregates.push(Aggregate::new(table, statistic, Subject::Field(field)));
        }
    }
    aggregates.retain(|aggregate| relations.objection(aggregate).is_none());
    aggregates
}

/// The user's formulas, and the names in the user's constraints.
fn user_texts<'a>(settings: &'a AutoOptions, options: &'a Options) -> impl Iterator<Item = &'a String> {
    let lists: &[Vec<String>] = match &settings.interaction_cst {
        Some(Interactions::Lists(lists)) => lists,
        _ => &[],
    };
    let formulas = settings.fixed_features.iter().chain(&settings.initial_features);
    let names = settings.monotonic_cst.keys().chain(settings.units.keys()).chain(options.special_values.keys());
    formulas.chain(names).chain(lists.iter().flatten()).chain(settings.coordinates.iter().flatten())
}

/// A key that is an input is a category, and so is a cell of a related table that is a code.
fn with_codes_as_categories(options: &Options, relations: &Relations, table: &Table) -> Options {
    let keys = relations.links.iter().filter(|link| link.parent.is_none()).flat_map(|link| &link.keys);
    let keys = keys.filter(|key| key.parent_kind == Kind::Number).map(|key| &key.parent);
    let mut codes: Vec<&String> = keys.filter(|name| !relations.identifiers.contains(name)).collect();
    for variable in relations.variables.iter().filter(|variable| variable.aggregate.statistic == Statistic::Cell) {
        if variable.aggregate.fields().any(|field| relations.field(field).is_category) {
            codes.push(&variable.name);
        }
    }
    let mut changed = options.clone();
    for name in codes {
        let has_role = [&changed.categorical, &changed.ignore].iter().any(|names| names.contains(name))
            || [&options.exposure, &options.offset].contains(&&Some(name.clone()));
        if !has_role && table.column(name).is_ok() {
            changed.categorical.push(name.clone());
        }
    }
    changed
}

/// The main table's columns that say whose related rows a row reads. Rows that agree in them read the same ones.
pub(super) fn entity_keys(relations: &Relations, table: &Table) -> Result<Vec<Column>> {
    let links = relations.links.iter().filter(|link| link.parent.is_none() && !link.is_lookup);
    let mut names = links.flat_map(|link| &link.keys).map(|key| &key.parent);
    let identifier = names.find(|name| relations.identifiers.contains(name));
    identifier.map(|name| table.column(name).cloned()).into_iter().collect()
}

/// Folds that look forward along the cutoffs, if those have enough dates. Otherwise they keep each entity whole.
fn honest_split(
    relations: &Relations,
    table: &Table,
    horizon: Option<i64>,
    folds: usize,
    notes: &mut Vec<Note>,
) -> Result<Split> {
    let keys = entity_keys(relations, table)?;
    let entities = Partition::by_columns(&keys).filter(|entities| entities.repeated() > 0);
    let ticks: Arc<[f64]> = relations.cutoffs(table)?.unwrap_or_default().iter().map(|&tick| tick as f64).collect();
    let mut dates = stats::sorted(&ticks);
    dates.dedup();
    if dates.len() >= FEWEST_DATES {
        let gap = horizon.map_or_else(|| usual_gap(&ticks, &dates, entities.as_ref()), |horizon| horizon as f64);
        if dates[0] + gap <= dates[dates.len() - 2] {
            notes.extend(horizon.is_none().then(|| gap_note(gap as i64)));
            return Ok(Split::Forward { ticks, gap, given: None });
        }
    }
    if dates.len() > 1 {
        let text = "the cutoffs have too few dates, a horizon apart, for folds that look forward; so the scores are for \
                    these dates, and later ones may score worse";
        notes.push(Note::remark(text));
    }
    Ok(if entities.is_some_and(|entities| entities.count() >= folds) { Split::Groups(keys) } else { Split::Shuffled })
}

/// The median time from a cutoff to the next of the same entity, or else from one of the distinct `dates` to the next.
fn usual_gap(ticks: &[f64], dates: &[f64], entities: Option<&Partition>) -> f64 {
    let mut gaps = Vec::new();
    if let Some(entities) = entities {
        let mut previous = vec![f64::NAN; entities.count()];
        for row in stats::ascending(ticks) {
            let previous = std::mem::replace(&mut previous[entities.of_rows()[row] as usize], ticks[row]);
            gaps.extend((ticks[row] > previous).then_some(ticks[row] - previous));
        }
    }
    if gaps.is_empty() {
        gaps = dates.windows(2).map(|pair| pair[1] - pair[0]).collect();
    }
    let gaps = stats::sorted(&gaps);
    gaps[(gaps.len() - 1) / 2]
}

fn gap_note(gap: i64) -> Note {
    Note::remark(format!(
        "the folds take the target to be known {} after its cutoff, which is the usual gap between cutoffs; if it \
         takes longer, say so with horizon (--horizon)",
        window_text(gap)
    ))
}
