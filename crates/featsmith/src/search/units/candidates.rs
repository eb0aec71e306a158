//! What may be the entities of a table: the values of an ID, of a column that fixes the target, or of a set of columns.

use rand::seq::SliceRandom;

use super::column_sets::{self, ColumnSet};
use super::row_pairs::RowPairs;
use super::sampled_column::{FEWEST_ENTITIES, SampledColumn};
use crate::control::Watch;
use crate::random::stream;
use crate::search::problem::Problem;
use crate::table::names::{names_a_place, names_an_entity};
use crate::table::{Column, Kind, Partition, Schema, SetAside, Table, Target, all_rows, gather};
use crate::threads::each;

/// Rows enough to show which columns go together, and in a wide table the cells.
const ROWS: usize = 60_000;
const CELLS: usize = 2_000_000;
/// A column names the entities if it has nearly as many values, and hardly parts any.
const LEAST_MATCH: f64 = 0.95;

/// Rows in groups that may err alike.
pub(super) struct EntityCandidate {
    /// The names of the columns in which the rows of a group agree.
    pub columns: Vec<String>,
    pub entities: Partition,
}

impl EntityCandidate {
    /// The values of one column.
    fn of_column(problem: &Problem, column: &SampledColumn) -> Self {
        let cells = problem.data.numbers(column.variable);
        let entities = Partition::by_values(cells).keeping(|row| !cells[row].is_nan());
        Self { columns: vec![column.name.to_owned()], entities }
    }

    fn of_set(problem: &Problem, set: &ColumnSet) -> Self {
        let columns = set.all.iter().map(|&variable| problem.schema.column_of(variable).name.clone()).collect();
        Self { columns, entities: set.entities(problem) }
    }
}

/// The candidates, as far as they are found before `watch` stops. `table` is the caller's.
pub(super) fn all(problem: &Problem, table: &Table, watch: &Watch) -> Vec<EntityCandidate> {
    // Counts are written out as rows, which are then taken for true observations.
    if problem.options.count_weights || problem.rows() < 2 * FEWEST_ENTITIES {
        return Vec::new();
    }
    let variables = whole_columns(&problem.schema);
    let mut rows = all_rows(problem.rows());
    rows.shuffle(&mut stream(problem.options.seed, &[9]));
    rows.truncate(ROWS.min(CELLS / variables.len().max(1)));

    let sample_in_time = |&variable: &u32| {
        watch.go_on()?;
        Some(SampledColumn::new(problem, variable, &rows))
    };
    let columns: Vec<SampledColumn> = each(&variables, sample_in_time).into_iter().flatten().collect();
    let target = Partition::by_values(&gather(&target_values(&problem.target), &rows));

    let mut candidates = Vec::new();
    for column in columns.iter().filter(|column| column.repeated >= FEWEST_ENTITIES) {
        if is_an_id(problem, column.variable) || fixes_the_target(column, &target) {
            candidates.push(EntityCandidate::of_column(problem, column));
        }
    }
    candidates.extend(ignored_ids(problem, table));
    for set in column_sets::find(&columns, watch) {
        candidates.push(EntityCandidate::of_set(problem, &set));
    }
    candidates
}

/// The variables that vary, and that stand for a whole column and not for a part of a date.
fn whole_columns(schema: &Schema) -> Vec<u32> {
    let is_whole = |&id: &u32| !schema.origin(id).is_periodic();
    schema.ids().filter(is_whole).filter(|&id| schema.variable(id).varies()).collect()
}

/// Whether the target never changes within the values of a column that is not a place.
fn fixes_the_target(column: &SampledColumn, target: &Partition) -> bool {
    !names_a_place(column.name) && RowPairs::within(&column.values).agreement(target).never_changes()
}

/// The target's numbers, or the numbers of its classes.
fn target_values(target: &Target) -> Vec<f64> {
    match target {
        Target::Numbers(values) => values.clone(),
        Target::Classes { labels, .. } => labels.iter().map(|&label| label.into()).collect(),
    }
}

/// Whether a variable is named like an ID, and holds text or whole numbers.
fn is_an_id(problem: &Problem, variable: u32) -> bool {
    let column = problem.schema.column_of(variable);
    let is_whole = || problem.data.raw(variable).iter().all(|cell| cell.is_nan() || cell.fract() == 0.0);
    column.kind != Kind::Time && names_an_entity(&column.name) && is_whole()
}

/// An ID is the first thing that an analyst ignores, and may be all that shows the entities.
fn ignored_ids(problem: &Problem, table: &Table) -> Vec<EntityCandidate> {
    let mut candidates = Vec::new();
    for info in &problem.schema.columns {
        if info.set_aside == Some(SetAside::Ignored)
            && names_an_entity(&info.name)
            && let Ok(column) = table.column(&info.name)
        {
            candidates.extend(ignored_id(problem, column));
        }
    }
    candidates
}

/// `None` if too few of its values repeat.
fn ignored_id(problem: &Problem, column: &Column) -> Option<EntityCandidate> {
    let column = column.take(&problem.origin.distinct());
    let (codes, _) = column.as_categories();
    let entities = Partition::by(codes.iter()).keeping(|row| !column.is_missing(row));
    if entities.repeated() < FEWEST_ENTITIES {
        return None;
    }
    Some(EntityCandidate { columns: vec![column.name.clone()], entities })
}

/// The categories and IDs that have a value for each entity.
pub(super) fn identifiers(problem: &Problem, entities: &Partition) -> Vec<u32> {
    let mut identifiers = Vec::new();
    for variable in problem.schema.ids() {
        let is_a_name = problem.schema.variable(variable).levels().is_some() || is_an_id(problem, variable);
        if is_a_name && identifies(problem.data.numbers(variable), entities) {
            identifiers.push(variable);
        }
    }
    identifiers
}

/// Whether most cells are filled, and their values match the entities.
fn identifies(cells: &[f64], entities: &Partition) -> bool {
    let mut filled = all_rows(cells.len());
    filled.retain(|&row| !cells[row as usize].is_nan());
    let values = Partition::by_values(&gather(cells, &filled));
    let entities = entities.take(&filled);
    let fewest = values.count().min(entities.count());
    let is_mostly_filled = 2 * filled.len() > cells.len();
    is_mostly_filled && fewest as f64 >= LEAST_MATCH * values.crossed(&entities).count() as f64
}
