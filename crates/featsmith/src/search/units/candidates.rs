//! What may be the entities of a table: the values of an ID, of a column that fixes the target, or of a set of columns.

use rand::seq::SliceRandom;

use super::column_sets;
use super::pairs::Pairs;
use crate::control::Watch;
use crate::random::stream;
use crate::search::Problem;
use crate::table::names::{names_a_place, names_an_entity};
use crate::table::{Column, Kind, Partition, SetAside, Table, Target, all_rows, gather};
use crate::threads::each;

/// Fewer repeated values make a category.
pub(super) const FEWEST_ENTITIES: usize = 50;
/// Rows enough to show which columns go together, and in a wide table the cells.
const ROWS: usize = 60_000;
const CELLS: usize = 2_000_000;
/// A column names the entities if it has nearly as many values, and hardly parts any.
const LEAST_MATCH: f64 = 0.95;

/// Rows in groups that may err alike.
pub(super) struct Candidate {
    /// The names of the columns in which the rows of a group agree.
    pub columns: Vec<String>,
    pub entities: Partition,
}

/// A column, or the instant of a date, on a sample of the rows in random order.
pub(super) struct Key<'a> {
    pub variable: u32,
    pub name: &'a str,
    /// `None` for a category.
    pub numbers: Option<Vec<f64>>,
    /// The rows of each value, and how many values have several.
    pub values: Partition,
    pub repeated: usize,
}

/// The candidates, as far as they are found before `watch` stops. `table` is the caller's.
pub(super) fn all(problem: &Problem, table: &Table, watch: &Watch) -> Vec<Candidate> {
    // Counts are written out as rows, which are then taken for true observations.
    if problem.options.count_weights || problem.rows() < 2 * FEWEST_ENTITIES {
        return Vec::new();
    }
    let schema = &problem.schema;
    let is_whole_column = |&id: &u32| schema.variable(id).part.is_none() || schema.variable(id).is_elapsed();
    let variables: Vec<u32> = schema.ids().filter(is_whole_column).filter(|&id| schema.variable(id).varies()).collect();
    let mut rows = all_rows(problem.rows());
    rows.shuffle(&mut stream(problem.options.seed, &[9]));
    rows.truncate(ROWS.min(CELLS / variables.len().max(1)));

    let key = |&variable: &u32| watch.go_on().map(|()| Key::new(problem, variable, &rows));
    let keys: Vec<Key> = each(&variables, key).into_iter().flatten().collect();
    let target = Partition::by_values(&gather(&target_values(&problem.target), &rows));
    let is_entity = |key: &&Key| {
        let fixes_the_target =
            || !names_a_place(key.name) && Pairs::within(&key.values).agreement(&target).never_changes();
        key.repeated >= FEWEST_ENTITIES && (is_an_id(problem, key.variable) || fixes_the_target())
    };
    let single = |key: &Key| {
        let cells = problem.data.numbers(key.variable);
        let entities = Partition::by_values(cells).keeping(|row| !cells[row].is_nan());
        Candidate { columns: vec![key.name.to_owned()], entities }
    };
    let mut candidates: Vec<Candidate> = keys.iter().filter(is_entity).map(single).collect();
    candidates.extend(ignored_ids(problem, table));
    candidates.extend(column_sets::find(&keys, watch).into_iter().map(|set| column_sets::candidate(problem, &set)));
    candidates
}

impl<'a> Key<'a> {
    fn new(problem: &'a Problem, variable: u32, rows: &[u32]) -> Self {
        let cells = gather(problem.data.raw(variable), rows);
        let values = Partition::by_values(&cells);
        Self {
            variable,
            name: &problem.schema.column_of(variable).name,
            numbers: problem.schema.variable(variable).levels().is_none().then_some(cells),
            repeated: values.repeated(),
            values,
        }
    }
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
fn ignored_ids(problem: &Problem, table: &Table) -> Vec<Candidate> {
    let ignored = problem.schema.columns.iter().filter(|info| info.set_aside == Some(SetAside::Ignored));
    let ids = ignored.filter(|info| names_an_entity(&info.name)).filter_map(|info| table.column(&info.name).ok());
    let candidate = |column: &Column| {
        let column = column.take(&problem.origin.distinct());
        let entities = Partition::by(column.as_categories().0.iter()).keeping(|row| !column.is_missing(row));
        (entities.repeated() >= FEWEST_ENTITIES).then(|| Candidate { columns: vec![column.name.clone()], entities })
    };
    ids.filter_map(candidate).collect()
}

/// The categories and IDs that have a value for each entity.
pub(super) fn identifiers(problem: &Problem, entities: &Partition) -> Vec<u32> {
    let names_them = |&variable: &u32| {
        let cells = problem.data.numbers(variable);
        let mut filled = all_rows(cells.len());
        filled.retain(|&row| !cells[row as usize].is_nan());
        let (values, entities) = (Partition::by_values(&gather(cells, &filled)), entities.take(&filled));
        let fewest = values.count().min(entities.count());
        2 * filled.len() > cells.len() && fewest as f64 >= LEAST_MATCH * values.crossed(&entities).count() as f64
    };
    let is_a_name =
        |&variable: &u32| problem.schema.variable(variable).levels().is_some() || is_an_id(problem, variable);
    problem.schema.ids().filter(is_a_name).filter(names_them).collect()
}
