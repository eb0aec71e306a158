//! Recognises the short rule that a table of 0 and 1 amounts to.

use crate::formula::{Axis, Bins, Lookup};
use crate::sorting::SortByNumber;
use crate::table::Schema;

/// Tables of more cells are not searched for a rule.
const MOST_CELLS: u64 = 4096;
/// The most tests in a rule of ands and ors.
const MOST_TESTS: usize = 12;

/// For each axis, the positions that pass.
pub(super) type RuleTerm = Vec<Vec<bool>>;

/// A function of the positions of a cell in which nothing is missing.
pub(super) enum ShortRule {
    /// Every axis has two positions, and this is the value for each count of second positions.
    Count(Vec<bool>),
    /// Whether two axes have the same position, or whether they differ.
    Same(bool),
    /// `value` where some term passes, and its opposite where none does.
    Any { terms: Vec<RuleTerm>, value: bool },
}

/// A cell in which nothing is missing.
struct CompleteCell {
    positions: Vec<u32>,
    value: bool,
}

/// The positions of an axis without those for special values and a missing cell.
fn width(axis: &Axis) -> u32 {
    axis.bin_count()
}

/// Whether no position is the one for a missing cell.
pub(super) fn is_complete(lookup: &Lookup, positions: &[u32]) -> bool {
    positions.iter().zip(&lookup.axes).all(|(&position, axis)| position < width(axis))
}

/// The key of every cell in which nothing is missing, in ascending order, unless they are too many.
pub fn complete_keys(axes: &[Axis]) -> Option<Vec<u64>> {
    let mut keys = vec![0u64];
    for axis in axes {
        let width = u64::from(width(axis));
        let size = u64::from(axis.size());
        if keys.len() as u64 * width > MOST_CELLS {
            return None;
        }
        keys = keys.iter().flat_map(|key| (0..width).map(move |position| key * size + position)).collect();
    }
    Some(keys)
}

/// The complete cells that training rows reached.
fn seen(lookup: &Lookup) -> impl Iterator<Item = CompleteCell> {
    lookup
        .cells
        .iter()
        .filter(|cell| cell.rows > 0)
        .map(|cell| CompleteCell { positions: lookup.positions(cell.key), value: cell.value > 0.0 })
        .filter(|cell| is_complete(lookup, &cell.positions))
}

/// The value for each count, if on its training rows the table only counts two-valued columns.
pub(super) fn by_count(lookup: &Lookup) -> Option<Vec<Option<bool>>> {
    if lookup.axes.len() < 2 || lookup.axes.iter().any(|axis| width(axis) != 2) {
        return None;
    }
    let mut values = vec![None; lookup.axes.len() + 1];
    for cell in seen(lookup) {
        let count = cell.positions.iter().sum::<u32>() as usize;
        let first_value = *values[count].get_or_insert(cell.value);
        if first_value != cell.value {
            return None;
        }
    }
    Some(values)
}

impl ShortRule {
    /// The rules that agree with every complete cell that training rows reached, plainest first.
    pub fn candidates(lookup: &Lookup, keys: &[u64], schema: &Schema) -> Vec<Self> {
        let cell = |&key: &u64| CompleteCell { positions: lookup.positions(key), value: lookup.get(Some(key)) > 0.0 };
        let grid: Vec<CompleteCell> = keys.iter().map(cell).collect();
        let mut rules: Vec<Self> = [true, false].into_iter().filter_map(|value| cover(lookup, &grid, value)).collect();
        rules.sort_ascending(Self::tests);
        let mut named = Self::named(lookup, schema);
        named.retain(|rule| seen(lookup).all(|cell| rule.holds(&cell.positions) == cell.value));
        // A plain and or or is also a count, but reads better as itself.
        let plain = rules.iter().take_while(|rule| rule.tests() <= lookup.axes.len()).count();
        rules.splice(plain..plain, named);
        rules
    }

    /// The parities, counts and comparisons that the table could be.
    fn named(lookup: &Lookup, schema: &Schema) -> Vec<Self> {
        let mut rules = Vec::new();
        if let Some(values) = by_count(lookup) {
            let parity = |odd: bool| Self::Count((0..values.len()).map(|count| (count % 2 == 1) == odd).collect());
            let fill = |unseen: bool| Self::Count(values.iter().map(|value| value.unwrap_or(unseen)).collect());
            rules.extend([parity(true), parity(false), fill(false), fill(true)]);
        }
        if let [a, b] = &lookup.axes[..] {
            let labels =
                |axis: &Axis| (0..width(axis)).map(|position| axis.label(position, schema)).collect::<Vec<_>>();
            if !matches!(a.bins, Bins::Edges(_)) && labels(a) == labels(b) {
                rules.extend([Self::Same(true), Self::Same(false)]);
            }
        }
        rules
    }

    fn tests(&self) -> usize {
        match self {
            Self::Any { terms, .. } => terms.iter().flatten().filter(|passes| passes.contains(&false)).count(),
            Self::Count(_) | Self::Same(_) => 1,
        }
    }

    /// The value at a complete cell.
    pub fn holds(&self, positions: &[u32]) -> bool {
        match self {
            Self::Count(values) => values[positions.iter().sum::<u32>() as usize],
            Self::Same(same) => (positions[0] == positions[1]) == *same,
            Self::Any { terms, value } => any_passes(terms, positions) == *value,
        }
    }
}

fn passes(term: &RuleTerm, positions: &[u32]) -> bool {
    term.iter().zip(positions).all(|(passes, &position)| passes[position as usize])
}

fn any_passes(terms: &[RuleTerm], positions: &[u32]) -> bool {
    terms.iter().any(|term| passes(term, positions))
}

/// The positions of the cells that have this value.
fn cells_of(grid: &[CompleteCell], value: bool) -> impl Iterator<Item = &[u32]> {
    grid.iter().filter(move |cell| cell.value == value).map(|cell| &cell.positions[..])
}

/// Covers the cells of `value` with terms, unless no cell has the other value or the rule would be long.
fn cover(lookup: &Lookup, grid: &[CompleteCell], value: bool) -> Option<ShortRule> {
    if grid.iter().all(|cell| cell.value == value) {
        return None;
    }
    let mut terms: Vec<RuleTerm> = Vec::new();
    while let Some(seed) = cells_of(grid, value).find(|cell| !any_passes(&terms, cell)) {
        terms.push(grown_term(&lookup.axes, seed, grid, value));
        if terms.len() > MOST_TESTS {
            return None;
        }
    }
    // A term goes if the others cover its cells.
    for position in (0..terms.len()).rev() {
        let term = terms.remove(position);
        if !cells_of(grid, value).all(|cell| any_passes(&terms, cell)) {
            terms.insert(position, term);
        }
    }
    terms.sort_by_key(|term| term.iter().position(|passes| passes.contains(&false)));
    if terms.iter().flatten().any(|passes| listed_positions(passes) > MOST_TESTS) {
        return None;
    }
    let rule = ShortRule::Any { terms, value };
    (1..=MOST_TESTS).contains(&rule.tests()).then_some(rule)
}

/// A term that starts as the cell `seed`, and widens along each axis in turn as far as it takes in only `value`.
fn grown_term(axes: &[Axis], seed: &[u32], grid: &[CompleteCell], value: bool) -> RuleTerm {
    let mut term = RuleTerm::new();
    for (axis, &seed_position) in axes.iter().zip(seed) {
        term.push((0..width(axis)).map(|position| position == seed_position).collect());
    }
    for axis in 0..term.len() {
        term[axis].fill(true);
        let barred: Vec<u32> =
            cells_of(grid, !value).filter(|cell| passes(&term, cell)).map(|cell| cell[axis]).collect();
        for position in barred {
            term[axis][position as usize] = false;
        }
    }
    term
}

/// The positions that a test must list: those that pass or those that fail, whichever are fewer.
fn listed_positions(passes: &[bool]) -> usize {
    let passing = passes.iter().filter(|&&pass| pass).count();
    passing.min(passes.len() - passing)
}
