//! Matches the keys of a table with those of its parent.

use std::hash::{BuildHasher, Hash};
use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::memory::claim;
use crate::table::{Cells, Column, Kind, MISSING, level_value, parse_date};

/// Rows with equal keys have one code. It is [`MISSING`] for an empty key, and for one that no parent has.
pub(super) struct Matched {
    pub of_parent: Vec<u32>,
    pub of_own: Vec<u32>,
    /// The number of codes.
    pub count: usize,
}

impl Matched {
    /// By one or more pairs of the parent's column and the table's own.
    pub fn new(pairs: &[(&Column, &Column)]) -> Self {
        let by_column = pairs.iter().map(|(parent, own)| Self::by_column(parent, own));
        by_column.reduce(Self::and).expect("a link has a key")
    }

    /// Text matches the same text. Against numbers or dates, it matches the one that it spells.
    fn by_column(parent: &Column, own: &Column) -> Self {
        if let Cells::Categories { codes: parent_codes, levels: parent_levels } = &parent.cells
            && let Cells::Categories { codes: own_codes, levels: own_levels } = &own.cells
        {
            let levels = Self::by(parent_levels.iter().map(Some), own_levels.iter().map(Some));
            let of_parent = parent_codes.iter().map(|&code| known(at(&levels.of_parent, code)));
            return Self::by(of_parent, own_codes.iter().map(|&code| known(at(&levels.of_own, code))));
        }
        let are_dates = parent.kind() == Kind::Time || own.kind() == Kind::Time;
        let parent = Numbers::new(parent, are_dates);
        let own = Numbers::new(own, are_dates);
        Self::by(parent.keys(), own.keys())
    }

    fn by<K: Hash + Eq>(parent: impl Iterator<Item = Option<K>>, own: impl Iterator<Item = Option<K>>) -> Self {
        claim::<u32>(own.size_hint().0);
        let mut codes: FxHashMap<K, u32> = FxHashMap::default();
        let mut code_of = |key: K| {
            let next = codes.len() as u32;
            *codes.entry(key).or_insert(next)
        };
        let of_parent = parent.map(|key| key.map_or(MISSING, &mut code_of)).collect();
        let of_own = own.map(|key| key.and_then(|key| codes.get(&key).copied()).unwrap_or(MISSING)).collect();
        Self { of_parent, of_own, count: codes.len() }
    }

    /// Rows match only if they do in both.
    fn and(self, other: Self) -> Self {
        let pair = |(&first, &second): (&u32, &u32)| known(first).zip(known(second));
        Self::by(self.of_parent.iter().zip(&other.of_parent).map(pair), self.of_own.iter().zip(&other.of_own).map(pair))
    }
}

/// Whether two rows agree in all these columns.
pub(super) fn has_repeats(columns: &[&Column]) -> bool {
    let no_rows: Vec<Column> = columns.iter().map(|column| column.take(&[])).collect();
    let matched = Matched::new(&columns.iter().copied().zip(&no_rows).collect::<Vec<_>>());
    matched.count < matched.of_parent.iter().filter(|&&code| code != MISSING).count()
}

/// A number for each row, which is the same wherever keys match, whatever their types.
pub fn key_hashes(columns: &[Column]) -> Vec<u64> {
    let of_number = |number: f64| (number + 0.0).to_bits();
    let of_text =
        |text: &String| level_value(text).or_else(|| parse_date(text)).map_or(FxBuildHasher.hash_one(text), of_number);
    let mut hashes = vec![0; columns.first().map_or(0, Column::rows)];
    for column in columns {
        let cells: Vec<u64> = match &column.cells {
            Cells::Categories { codes, levels } => {
                let of_levels: Vec<u64> = levels.iter().map(of_text).collect();
                codes.iter().map(|&code| of_levels.get(code as usize).copied().unwrap_or(0)).collect()
            }
            cells => cells.values().into_iter().flat_map(|values| values.iter().copied()).map(of_number).collect(),
        };
        for (hash, cell) in hashes.iter_mut().zip(cells) {
            *hash = FxBuildHasher.hash_one((*hash, cell));
        }
    }
    hashes
}

/// A column's cells as numbers or times.
struct Numbers<'a> {
    column: &'a Column,
    /// What each level of a column of text spells.
    of_levels: Vec<f64>,
}

impl<'a> Numbers<'a> {
    fn new(column: &'a Column, are_dates: bool) -> Self {
        let parse = if are_dates { parse_date } else { level_value };
        let levels: &[String] = if let Cells::Categories { levels, .. } = &column.cells { levels } else { &[] };
        Self { column, of_levels: levels.iter().map(|level| parse(level).unwrap_or(f64::NAN)).collect() }
    }

    fn keys(&self) -> impl Iterator<Item = Option<u64>> {
        let values = self.column.cells.values().map_or(&[][..], |values| values);
        let codes: &[u32] = if let Cells::Categories { codes, .. } = &self.column.cells { codes } else { &[] };
        let spelled = codes.iter().map(|&code| self.of_levels.get(code as usize).copied().unwrap_or(f64::NAN));
        // Adding zero takes the sign off a negative zero.
        values.iter().copied().chain(spelled).map(|value| (!value.is_nan()).then(|| (value + 0.0).to_bits()))
    }
}

/// The rows of each code, ascending.
pub(super) struct Buckets {
    pub rows: Vec<u32>,
    /// Where each code's rows start, and where the last one's end.
    pub starts: Vec<u32>,
}

impl Buckets {
    /// From each row's code, which is below `count` or [`MISSING`].
    pub fn new(codes: &[u32], count: usize) -> Self {
        let mut starts = vec![0; count + 1];
        for &code in codes.iter().filter(|&&code| code != MISSING) {
            starts[code as usize + 1] += 1;
        }
        for code in 0..count {
            starts[code + 1] += starts[code];
        }
        claim::<u32>(starts[count] as usize);
        let mut rows = vec![0; starts[count] as usize];
        let mut next = starts.clone();
        for (&code, row) in codes.iter().zip(0..).filter(|&(&code, _)| code != MISSING) {
            rows[next[code as usize] as usize] = row;
            next[code as usize] += 1;
        }
        Self { rows, starts }
    }

    /// The rows of one code. [`MISSING`] has none.
    pub fn of(&self, code: u32) -> &[u32] {
        if code == MISSING { &[] } else { &self.rows[run(&self.starts, code as usize)] }
    }
}

/// The positions from one of the `starts` to the next.
pub(super) fn run(starts: &[u32], position: usize) -> Range<usize> {
    starts[position] as usize..starts[position + 1] as usize
}

/// The code at a position, which may be [`MISSING`] itself.
pub(super) fn at(codes: &[u32], position: u32) -> u32 {
    codes.get(position as usize).copied().unwrap_or(MISSING)
}

fn known(code: u32) -> Option<u32> {
    (code != MISSING).then_some(code)
}
