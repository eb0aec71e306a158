//! Sets of columns that only repeat together, as a customer's age, income and region do on each of that customer's rows.

use super::row_pairs::{Agreement, RowPairs};
use super::sampled_column::{FEWEST_ENTITIES, SampledColumn};
use crate::control::Watch;
use crate::search::problem::Problem;
use crate::sorting::SortByNumber;
use crate::table::names::{coordinate, names_a_place};
use crate::table::{Partition, gather, stats};
use crate::threads::each;

/// The columns of most repeated values from which a set is grown, and the most steps of its growth.
const SEEDS: usize = 6;
const STEPS: usize = 12;
/// The standard errors by which a column must agree within the groups to join their set.
const LEAST_STANDARD_ERRORS: f64 = 3.0;
/// A row's partners are beyond chance if unrelated columns would give it less than this share of them.
const MOST_CHANCE_PARTNERS: f64 = 0.05;
/// A set makes entities if this share of all rows have such partners.
const LEAST_SHARE_OF_ROWS: f64 = 0.5;
/// Two columns say much the same from this rank correlation, or this κ.
const RELATED: f64 = 0.7;
/// A column in which more pairs agree by chance, such as one that is mostly empty, tells too little.
const MOST_CHANCE_AGREEMENT: f64 = 0.6;

/// The variables in which an entity's rows agree.
pub(super) struct ColumnSet {
    pub all: Vec<u32>,
    /// Those that say different things, the one of most values first.
    unrelated: Vec<u32>,
}

impl ColumnSet {
    /// The entities that it gives all rows of the problem.
    pub fn entities(&self, problem: &Problem) -> Partition {
        let values_of = |variable: u32| Partition::by_values(problem.data.raw(variable));
        let unrelated: Vec<Partition> = self.unrelated.iter().map(|&variable| values_of(variable)).collect();
        let mut groups = unrelated[0].clone();
        for &variable in &self.all {
            groups = groups.crossed(&values_of(variable));
        }
        let is_beyond_chance = beyond_chance(&groups, &Vec::from_iter(&unrelated));
        groups.keeping(|row| is_beyond_chance[row])
    }
}

/// The sets that grow from the columns of most repeated values.
pub(super) fn find(columns: &[SampledColumn], watch: &Watch) -> Vec<ColumnSet> {
    // Many rows share a place, and its two coordinates only repeat together.
    let mut columns: Vec<&SampledColumn> =
        columns.iter().filter(|column| column.repeated > 1 && coordinate(column.name).is_none()).collect();
    columns.sort_descending(|column| column.repeated);
    let grown = each(columns.iter().take(SEEDS), |seed| {
        watch.go_on()?;
        Some((seed.variable, grow(seed, &columns)?))
    });
    let mut sets: Vec<ColumnSet> = Vec::new();
    for (seed, set) in grown.into_iter().flatten() {
        if sets.iter().all(|earlier| !earlier.all.contains(&seed)) {
            sets.push(set);
        }
    }
    sets
}

/// Adds the columns that never change within the set's groups, or else the one that changes least, until the groups
/// are entities.
fn grow(seed: &SampledColumn, columns: &[&SampledColumn]) -> Option<ColumnSet> {
    let mut members = vec![seed];
    let mut groups = seed.values.clone();
    for _ in 0..STEPS {
        let pairs = RowPairs::within(&groups);
        let mut others: Vec<(&SampledColumn, Agreement)> = Vec::new();
        for &column in columns {
            if members.iter().all(|member| member.variable != column.variable) {
                others.push((column, pairs.agreement(&column.values)));
            }
        }
        for (constant, _) in others.extract_if(.., |(_, agreement)| agreement.never_changes()) {
            groups = groups.crossed(&constant.values);
            members.push(constant);
        }
        if is_a_place(&members, &groups) {
            return None;
        }
        if let Some(set) = as_entities(&members, &groups) {
            return Some(set);
        }
        others.retain(|(_, agreement)| agreement.standard_errors() > LEAST_STANDARD_ERRORS);
        let (steadiest, _) = others.into_iter().max_by(|(_, a), (_, b)| a.kappa().total_cmp(&b.kappa()))?;
        groups = groups.crossed(&steadiest.values);
        members.push(steadiest);
    }
    None
}

/// Whether a place or a code tells most of the groups apart. The other columns then only describe it.
fn is_a_place(members: &[&SampledColumn], groups: &Partition) -> bool {
    members.iter().any(|column| names_a_place(column.name) && tells_most_apart(column, groups))
}

fn tells_most_apart(column: &SampledColumn, groups: &Partition) -> bool {
    2 * column.values.count() > groups.count()
}

/// The set, if most rows have partners in its groups that chance would not give them.
fn as_entities(members: &[&SampledColumn], groups: &Partition) -> Option<ColumnSet> {
    let sizes = groups.sizes();
    let least_rows = LEAST_SHARE_OF_ROWS * groups.of_rows().len() as f64;
    let repeated_rows: u32 = sizes.iter().filter(|&&size| size > 1).sum();
    if members.len() < 2 || f64::from(repeated_rows) < least_rows {
        return None;
    }
    let unrelated = unrelated(members, groups);
    // A category with one constant companion is only described by it, as a destination is by its distance.
    let is_a_category = members.iter().any(|column| column.numbers.is_none() && tells_most_apart(column, groups));
    let fewest_columns = if is_a_category { 3 } else { 2 };
    if unrelated.len() < fewest_columns {
        return None;
    }
    let unrelated_values: Vec<&Partition> = unrelated.iter().map(|column| &column.values).collect();
    let is_beyond_chance = beyond_chance(groups, &unrelated_values);
    let rows = is_beyond_chance.iter().filter(|&&is_beyond| is_beyond).count();
    if (rows as f64) < least_rows || groups.keeping(|row| is_beyond_chance[row]).repeated() < FEWEST_ENTITIES {
        return None;
    }
    let variables = |columns: &[&SampledColumn]| columns.iter().map(|column| column.variable).collect();
    Some(ColumnSet { all: variables(members), unrelated: variables(&unrelated) })
}

/// The members that tell something, and something else than those of more values do. One row stands for each group.
fn unrelated<'a>(members: &[&'a SampledColumn<'a>], groups: &Partition) -> Vec<&'a SampledColumn<'a>> {
    let first_rows = first_rows(groups);
    let pairs = RowPairs::within(groups);
    let mut members = members.to_vec();
    members.sort_descending(|column| column.repeated);
    let mut kept: Vec<&SampledColumn> = Vec::new();
    for column in members {
        let tells_something = pairs.agreement(&column.values).by_chance <= MOST_CHANCE_AGREEMENT;
        if tells_something && !kept.iter().any(|wider| are_related(wider, column, &first_rows)) {
            kept.push(column);
        }
    }
    kept
}

/// The first row of each group that has several.
fn first_rows(groups: &Partition) -> Vec<u32> {
    let sizes = groups.sizes();
    let mut is_seen = vec![false; groups.count()];
    let mut first_rows = Vec::new();
    for (row, &group) in groups.of_rows().iter().enumerate() {
        let group = group as usize;
        if sizes[group] > 1 && !is_seen[group] {
            is_seen[group] = true;
            first_rows.push(row as u32);
        }
    }
    first_rows
}

/// Whether a column says much the same on these rows as one of more values does.
fn are_related(wider: &SampledColumn, column: &SampledColumn, rows: &[u32]) -> bool {
    let pairs = RowPairs::within(&wider.values.take(rows));
    if pairs.agreement(&column.values.take(rows)).kappa() > RELATED {
        return true;
    }
    let (Some(wider_numbers), Some(numbers)) = (&wider.numbers, &column.numbers) else { return false };
    let wider_ranks = stats::ranks(&gather(wider_numbers, rows));
    let ranks = stats::ranks(&gather(numbers, rows));
    stats::correlation(&wider_ranks, &ranks).abs() > RELATED
}

/// For each row, whether its group has far more rows than if the `columns` were independent.
fn beyond_chance(groups: &Partition, columns: &[&Partition]) -> Vec<bool> {
    let sizes_by_row = |partition: &Partition| gather(&partition.sizes(), partition.of_rows());
    let sizes = sizes_by_row(groups);
    let rows = groups.of_rows().len() as f64;
    // The rows that share the first column's value, times the share of other groups' rows that have each other value.
    let mut by_chance: Vec<f64> = sizes_by_row(columns[0]).into_iter().map(|size| f64::from(size - 1)).collect();
    for column in &columns[1..] {
        for ((partners, alike), &size) in by_chance.iter_mut().zip(sizes_by_row(column)).zip(&sizes) {
            *partners *= f64::from(alike - size + 1) / (rows - f64::from(size) + 1.0);
        }
    }
    by_chance.iter().zip(sizes).map(|(&partners, size)| partners < MOST_CHANCE_PARTNERS * f64::from(size - 1)).collect()
}
