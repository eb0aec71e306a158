//! Sets of columns that only repeat together, as a customer's age, income and region do on each of that customer's rows.

use super::candidates::{Candidate, FEWEST_ENTITIES, Key};
use super::pairs::{Agreement, Pairs};
use crate::control::Watch;
use crate::search::Problem;
use crate::sorting::SortByNumber;
use crate::table::names::{names_a_coordinate, names_a_place};
use crate::table::{Partition, all_rows, gather, stats};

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
    all: Vec<u32>,
    /// Those that say different things, the one of most values first.
    unrelated: Vec<u32>,
}

/// The sets that grow from the columns of most repeated values.
pub(super) fn find(keys: &[Key], watch: &Watch) -> Vec<ColumnSet> {
    // Many rows share a place, and its two coordinates only repeat together.
    let mut keys: Vec<&Key> = keys.iter().filter(|key| key.repeated > 1 && !names_a_coordinate(key.name)).collect();
    keys.sort_descending(|key| key.repeated);
    let mut sets: Vec<ColumnSet> = Vec::new();
    for seed in keys.iter().take(SEEDS).take_while(|_| !watch.stopped()) {
        if sets.iter().all(|set| !set.all.contains(&seed.variable)) {
            sets.extend(grow(seed, &keys));
        }
    }
    sets
}

/// The entities that a set gives all rows of the problem.
pub(super) fn candidate(problem: &Problem, set: &ColumnSet) -> Candidate {
    let values = |&variable: &u32| Partition::by_values(problem.data.raw(variable));
    let unrelated: Vec<Partition> = set.unrelated.iter().map(values).collect();
    let groups = set.all.iter().map(values).fold(unrelated[0].clone(), |groups, column| groups.crossed(&column));
    let is_beyond_chance = beyond_chance(&groups, &Vec::from_iter(&unrelated));
    Candidate {
        columns: set.all.iter().map(|&variable| problem.schema.column_of(variable).name.clone()).collect(),
        entities: groups.keeping(|row| is_beyond_chance[row]),
    }
}

/// Adds the columns that never change within the set's groups, or else the one that changes least, until the groups
/// are entities.
fn grow(seed: &Key, keys: &[&Key]) -> Option<ColumnSet> {
    let (mut members, mut groups) = (vec![seed], seed.values.clone());
    for _ in 0..STEPS {
        let pairs = Pairs::within(&groups);
        let is_outside = |key: &&&Key| members.iter().all(|member| member.variable != key.variable);
        let mut others: Vec<(&Key, Agreement)> =
            keys.iter().filter(is_outside).map(|&key| (key, pairs.agreement(&key.values))).collect();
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
        let (steadiest, _) = others.into_iter().max_by(|a, b| a.1.kappa().total_cmp(&b.1.kappa()))?;
        groups = groups.crossed(&steadiest.values);
        members.push(steadiest);
    }
    None
}

/// Whether a place or a code tells most of the groups apart. The other columns then only describe it.
fn is_a_place(members: &[&Key], groups: &Partition) -> bool {
    members.iter().any(|key| names_a_place(key.name) && tells_most_apart(key, groups))
}

fn tells_most_apart(key: &Key, groups: &Partition) -> bool {
    2 * key.values.count() > groups.count()
}

/// The set, if most rows have partners in its groups that chance would not give them.
fn as_entities(members: &[&Key], groups: &Partition) -> Option<ColumnSet> {
    let sizes = groups.sizes();
    let least_rows = LEAST_SHARE_OF_ROWS * groups.of_rows().len() as f64;
    let repeated_rows: u32 = sizes.iter().filter(|&&size| size > 1).sum();
    if members.len() < 2 || f64::from(repeated_rows) < least_rows {
        return None;
    }
    let unrelated = unrelated(members, groups);
    // A category with one constant companion is only described by it, as a destination is by its distance.
    let is_a_category = members.iter().any(|key| key.numbers.is_none() && tells_most_apart(key, groups));
    let fewest_columns = if is_a_category { 3 } else { 2 };
    if unrelated.len() < fewest_columns {
        return None;
    }
    let is_beyond_chance = beyond_chance(groups, &Vec::from_iter(unrelated.iter().map(|key| &key.values)));
    let rows = is_beyond_chance.iter().filter(|&&is_beyond| is_beyond).count();
    if (rows as f64) < least_rows || groups.keeping(|row| is_beyond_chance[row]).repeated() < FEWEST_ENTITIES {
        return None;
    }
    let variables = |keys: &[&Key]| keys.iter().map(|key| key.variable).collect();
    Some(ColumnSet { all: variables(members), unrelated: variables(&unrelated) })
}

/// The members that tell something, and something else than those of more values do. One row stands for each group.
fn unrelated<'a>(members: &[&'a Key<'a>], groups: &Partition) -> Vec<&'a Key<'a>> {
    let (sizes, mut is_seen) = (groups.sizes(), vec![false; groups.count()]);
    let mut first_rows = all_rows(groups.of_rows().len());
    first_rows.retain(|&row| {
        let group = groups.of_rows()[row as usize] as usize;
        sizes[group] > 1 && !std::mem::replace(&mut is_seen[group], true)
    });
    let are_related = |wider: &Key, key: &Key| {
        let kappa = Pairs::within(&wider.values.take(&first_rows)).agreement(&key.values.take(&first_rows)).kappa();
        let correlation = |(a, b): (&Vec<f64>, &Vec<f64>)| {
            stats::correlation(&stats::ranks(&gather(a, &first_rows)), &stats::ranks(&gather(b, &first_rows)))
        };
        let numbers = wider.numbers.as_ref().zip(key.numbers.as_ref());
        kappa > RELATED || numbers.is_some_and(|numbers| correlation(numbers).abs() > RELATED)
    };

    let mut members = members.to_vec();
    members.sort_descending(|key| key.repeated);
    let (pairs, mut kept) = (Pairs::within(groups), Vec::<&Key>::new());
    for key in members {
        let tells_something = pairs.agreement(&key.values).by_chance <= MOST_CHANCE_AGREEMENT;
        if tells_something && !kept.iter().any(|wider| are_related(wider, key)) {
            kept.push(key);
        }
    }
    kept
}

/// For each row, whether its group has far more rows than if the `columns` were independent.
fn beyond_chance(groups: &Partition, columns: &[&Partition]) -> Vec<bool> {
    let sizes_by_row = |partition: &Partition| gather(&partition.sizes(), partition.of_rows());
    let (sizes, rows) = (sizes_by_row(groups), groups.of_rows().len() as f64);
    // The rows that share the first column's value, times the share of other groups' rows that have each other value.
    let mut by_chance: Vec<f64> = sizes_by_row(columns[0]).into_iter().map(|size| f64::from(size - 1)).collect();
    for column in &columns[1..] {
        for ((partners, alike), &size) in by_chance.iter_mut().zip(sizes_by_row(column)).zip(&sizes) {
            *partners *= f64::from(alike - size + 1) / (rows - f64::from(size) + 1.0);
        }
    }
    by_chance.iter().zip(sizes).map(|(&partners, size)| partners < MOST_CHANCE_PARTNERS * f64::from(size - 1)).collect()
}
