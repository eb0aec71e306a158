//! Recognises the short rule that a table of 0 and 1 amounts to.

use crate::formula::{Axis, Bins, Lookup, variable_text};
use crate::sorting::SortByNumber;
use crate::table::{Schema, number_text};

/// Tables of more cells are not searched for a rule.
const MOST_CELLS: u64 = 4096;
/// The most tests in a rule of ands and ors.
const MOST_TESTS: usize = 12;

/// For each axis, the positions that pass.
type Term = Vec<Vec<bool>>;

/// A function of the positions of a cell in which nothing is missing.
pub(super) enum Rule {
    /// Every axis has two positions, and this is the value for each count of second positions.
    Count(Vec<bool>),
    /// Whether two axes have the same position, or whether they differ.
    Same(bool),
    /// Whether some term passes, or whether none does.
    Any(Vec<Term>, bool),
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
    axes.iter().try_fold(vec![0u64], |keys, axis| {
        let (width, size) = (u64::from(width(axis)), u64::from(axis.size()));
        (keys.len() as u64 * width <= MOST_CELLS)
            .then(|| keys.iter().flat_map(|key| (0..width).map(move |position| key * size + position)).collect())
    })
}

/// The positions and value of each complete cell that training rows reached.
fn seen(lookup: &Lookup) -> impl Iterator<Item = (Vec<u32>, bool)> {
    let cells = lookup.cells.iter().filter(|cell| cell.rows > 0);
    cells.map(|cell| (lookup.positions(cell.key), cell.value > 0.0)).filter(|cell| is_complete(lookup, &cell.0))
}

/// The value for each count, if on its training rows the table only counts two-valued columns.
pub(super) fn by_count(lookup: &Lookup) -> Option<Vec<Option<bool>>> {
    if lookup.axes.len() < 2 || lookup.axes.iter().any(|axis| width(axis) != 2) {
        return None;
    }
    let mut values = vec![None; lookup.axes.len() + 1];
    let agrees = |(positions, value): (Vec<u32>, bool)| {
        *values[positions.iter().sum::<u32>() as usize].get_or_insert(value) == value
    };
    seen(lookup).all(agrees).then_some(values)
}

impl Rule {
    /// The rules that agree with every complete cell that training rows reached, plainest first.
    pub fn candidates(lookup: &Lookup, keys: &[u64], schema: &Schema) -> Vec<Self> {
        let grid: Vec<_> = keys.iter().map(|&key| (lookup.positions(key), lookup.get(Some(key)) > 0.0)).collect();
        let mut rules: Vec<Self> = [true, false].into_iter().filter_map(|value| cover(lookup, &grid, value)).collect();
        rules.sort_ascending(Self::tests);
        let mut named = Vec::new();
        if let Some(values) = by_count(lookup) {
            let parity = |odd: bool| Self::Count((0..values.len()).map(|count| (count % 2 == 1) == odd).collect());
            let fill = |unseen: bool| Self::Count(values.iter().map(|value| value.unwrap_or(unseen)).collect());
            named.extend([parity(true), parity(false), fill(false), fill(true)]);
        }
        if let [a, b] = &lookup.axes[..] {
            let labels = |axis: &Axis| (0..width(axis)).map(|at| axis.label(at, schema)).collect::<Vec<_>>();
            if !matches!(a.bins, Bins::Edges(_)) && labels(a) == labels(b) {
                named.extend([Self::Same(true), Self::Same(false)]);
            }
        }
        named.retain(|rule| seen(lookup).all(|(positions, value)| rule.holds(&positions) == value));
        // A plain and or or is also a count, but reads better as itself.
        let plain = rules.iter().take_while(|rule| rule.tests() <= lookup.axes.len()).count();
        rules.splice(plain..plain, named);
        rules
    }

    fn tests(&self) -> usize {
        match self {
            Self::Any(terms, _) => terms.iter().flatten().filter(|passes| passes.contains(&false)).count(),
            Self::Count(_) | Self::Same(_) => 1,
        }
    }

    /// The value at a complete cell.
    pub fn holds(&self, positions: &[u32]) -> bool {
        match self {
            Self::Count(values) => values[positions.iter().sum::<u32>() as usize],
            Self::Same(same) => (positions[0] == positions[1]) == *same,
            Self::Any(terms, value) => terms.iter().any(|term| passes(term, positions)) == *value,
        }
    }

    /// When the value is 1, to follow "1 where".
    pub fn text(&self, axes: &[Axis], schema: &Schema) -> String {
        let name = |axis: &Axis| variable_text(axis.variable, schema);
        match self {
            Self::Same(same) => format!("{} {} {}", name(&axes[0]), if *same { "==" } else { "!=" }, name(&axes[1])),
            Self::Count(values) => {
                let argument = |axis: &Axis| match &axis.bins {
                    Bins::Values(values) if values[..] == [0.0, 1.0] => name(axis),
                    _ => test_text(axis, &[false, true], schema),
                };
                count_text(&axes.iter().map(argument).collect::<Vec<_>>().join(", "), values)
            }
            Self::Any(terms, value) => {
                // The cover of the zeros is negated by De Morgan's laws.
                let (inner, outer) = if *value { (" and ", " or ") } else { (" or ", " and ") };
                let term_text = |term: &Term| {
                    let tested = axes.iter().zip(term).filter(|(_, passes)| passes.contains(&false));
                    let flip = |passes: &[bool]| passes.iter().map(|pass| pass == value).collect::<Vec<_>>();
                    let tests: Vec<_> = tested.map(|(axis, passes)| test_text(axis, &flip(passes), schema)).collect();
                    let text = tests.join(inner);
                    if tests.len() > 1 && terms.len() > 1 { format!("({text})") } else { text }
                };
                terms.iter().map(term_text).collect::<Vec<_>>().join(outer)
            }
        }
    }
}

fn passes(term: &Term, positions: &[u32]) -> bool {
    term.iter().zip(positions).all(|(passes, &position)| passes[position as usize])
}

/// Covers the cells of `value` with terms, each grown from one cell for as long as it takes in no other value.
fn cover(lookup: &Lookup, grid: &[(Vec<u32>, bool)], value: bool) -> Option<Rule> {
    let cells = |wanted: bool| grid.iter().filter(move |cell| cell.1 == wanted).map(|cell| &cell.0);
    let mut terms: Vec<Term> = Vec::new();
    cells(!value).next()?;
    while let Some(seed) = cells(value).find(|cell| !terms.iter().any(|term| passes(term, cell))) {
        let only = |(axis, &position): (&Axis, &u32)| (0..width(axis)).map(|at| at == position).collect();
        let mut term: Term = lookup.axes.iter().zip(seed).map(only).collect();
        for axis in 0..term.len() {
            term[axis].fill(true);
            let barred: Vec<u32> = cells(!value).filter(|cell| passes(&term, cell)).map(|cell| cell[axis]).collect();
            barred.into_iter().for_each(|position| term[axis][position as usize] = false);
        }
        terms.push(term);
        if terms.len() > MOST_TESTS {
            return None;
        }
    }
    for at in (0..terms.len()).rev() {
        let term = terms.remove(at);
        if !cells(value).all(|cell| terms.iter().any(|other| passes(other, cell))) {
            terms.insert(at, term);
        }
    }
    terms.sort_by_key(|term| term.iter().position(|passes| passes.contains(&false)));
    let listed = |passes: &Vec<bool>| passes.iter().filter(|&&pass| pass).count();
    let short = terms.iter().flatten().all(|passes| listed(passes).min(passes.len() - listed(passes)) <= MOST_TESTS);
    Some(Rule::Any(terms, value)).filter(|rule| short && (1..=MOST_TESTS).contains(&rule.tests()))
}

/// The first and last position that passes, if all between them do.
fn run(passes: &[bool]) -> Option<(usize, usize)> {
    let (first, last) = (passes.iter().position(|&pass| pass)?, passes.iter().rposition(|&pass| pass)?);
    (!passes[first..=last].contains(&false)).then_some((first, last))
}

fn count_text(arguments: &str, values: &[bool]) -> String {
    if values.windows(2).all(|pair| pair[0] != pair[1]) {
        return format!("count({arguments}) is {}", if values[1] { "odd" } else { "even" });
    }
    membership(&format!("count({arguments})"), values, |count| count.to_string(), true)
}

fn test_text(axis: &Axis, passes: &[bool], schema: &Schema) -> String {
    let name = variable_text(axis.variable, schema);
    let label = |position: usize| axis.label(position as u32, schema);
    match &axis.bins {
        Bins::Levels(_) => membership(&name, passes, |position| format!("{:?}", label(position)), false),
        Bins::Values(_) => membership(&name, passes, label, true),
        Bins::Edges(edges) => {
            let low = |first: usize| first.checked_sub(1).map(|below| number_text(edges[below]));
            match run(passes).map(|(first, last)| (low(first), edges.get(last).map(|&edge| number_text(edge)))) {
                Some((Some(low), Some(high))) => format!("{low} < {name} <= {high}"),
                Some((Some(low), None)) => format!("{name} > {low}"),
                Some((None, Some(high))) => format!("{name} <= {high}"),
                _ => format!("{name} in {{{}}}", listing(passes, true, label).join(", ")),
            }
        }
    }
}

fn listing(passes: &[bool], wanted: bool, label: impl Fn(usize) -> String) -> Vec<String> {
    (0..passes.len()).filter(|&position| passes[position] == wanted).map(label).collect()
}

/// The shortest way to say that `name` has one of the values that pass.
fn membership(name: &str, passes: &[bool], label: impl Fn(usize) -> String, ordered: bool) -> String {
    let (inside, outside) = (listing(passes, true, &label), listing(passes, false, &label));
    match (&inside[..], &outside[..], run(passes).filter(|_| ordered)) {
        ([only], _, _) => format!("{name} == {only}"),
        (_, [only], _) => format!("{name} != {only}"),
        (_, _, Some((0, last))) => format!("{name} <= {}", label(last)),
        (_, _, Some((first, last))) if last + 1 == passes.len() => format!("{name} >= {}", label(first)),
        (_, _, Some((first, last))) => format!("{} <= {name} <= {}", label(first), label(last)),
        _ if inside.len() <= outside.len() => format!("{name} in {{{}}}", inside.join(", ")),
        _ => format!("{name} not in {{{}}}", outside.join(", ")),
    }
}
