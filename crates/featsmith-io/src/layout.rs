//! Finds the header among the first rows, under whatever titles stand above it.

use std::collections::HashSet;

use crate::Row;
use crate::cells::{is_word, words::fold};

/// Rows that are looked at to find the header.
pub const SAMPLE_ROWS: usize = 100;

/// Column names that the caller expects. They tell the header, the separator and the sheet from look-alikes.
#[derive(Default)]
pub struct Wanted(HashSet<String>);

impl Wanted {
    pub fn new<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        Self(names.into_iter().map(fold).collect())
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// How many of the names the row holds.
    pub fn found_in(&self, row: &Row) -> usize {
        if self.0.is_empty() {
            return 0;
        }
        let names = row.filled().map(|(_, cell)| fold(&cell.text()));
        names.filter(|name| self.0.contains(name)).collect::<HashSet<_>>().len()
    }
}

/// The header's position among rows that are not blank.
pub fn header(rows: &[&Row], wanted: &Wanted) -> usize {
    let by_shape = by_shape(rows);
    let found: Vec<usize> = rows.iter().map(|row| wanted.found_in(row)).collect();
    // A name that is a number, such as `3`, is also found among the data, so only rows of names may overrule the shape.
    let plausible = |&position: &usize| position <= by_shape || rows[position].filled().all(|(_, cell)| is_word(cell));
    let nearest = |&position: &usize| (found[position], std::cmp::Reverse(position.abs_diff(by_shape)));
    (0..rows.len()).filter(plausible).max_by_key(nearest).unwrap_or(0)
}

/// The first row that spans the columns of the data, or the one before it if that is a header with gaps.
fn by_shape(rows: &[&Row]) -> usize {
    let body = &rows[rows.len() / 2..];
    let mut filled = vec![0; body.iter().map(|row| row.width()).max().unwrap_or(0)];
    body.iter().flat_map(|row| row.filled()).for_each(|(position, _)| filled[position] += 1);
    let used: Vec<usize> = (0..filled.len()).filter(|&position| 2 * filled[position] > body.len()).collect();
    let named = |row: &Row| used.iter().filter(|&&position| !row.get(position).is_blank()).count();
    // Row labels in the first column often have no name.
    let spans = |row: &&Row| named(row) + usize::from(used.first() == Some(&0) && row.get(0).is_blank()) == used.len();
    let first = rows.iter().position(spans).unwrap_or(0);
    let Some(before) = first.checked_sub(1) else { return 0 };
    let needed = if rows[first].filled().all(|(_, cell)| is_word(cell)) { 0.75 } else { 0.5 };
    let is_header = named(rows[before]) as f64 > needed * used.len() as f64;
    if is_header && rows[before].filled().all(|(_, cell)| is_word(cell)) { before } else { first }
}
