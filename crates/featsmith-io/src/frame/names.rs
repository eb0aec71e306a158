//! Column names that take several rows, as `price` over `mean` and `max` does.

use std::collections::HashMap;

use super::header::is_names;
use super::shape::{TableShape, is_marked, is_year};
use crate::cells::is_word;
use crate::cells::words::{is_rule, is_unit};
use crate::rows::row::Row;

/// Rows above the header that may group its columns, and rows under it that may describe them.
const ROWS_ABOVE: usize = 2;
const ROWS_BELOW: usize = 3;

/// How many rows give the names.
#[derive(Clone, Copy, PartialEq)]
pub enum Naming {
    /// As many as it takes to tell the columns apart.
    AsNeeded,
    OneRow,
    /// All of them, as in Python.
    AllRows,
}

/// What one row says of each column. It is empty where the row says nothing.
type RowLabels = Vec<String>;

/// The header and the rows around it.
pub struct HeaderBlock<'a> {
    /// The first rows of the file, none of them blank.
    pub sample: &'a [&'a Row],
    /// The header's position among them.
    pub header: usize,
    /// Each column's cell in a row.
    pub positions: &'a [usize],
    pub shape: &'a TableShape,
}

pub struct Names {
    /// Empty where a column has none.
    pub names: RowLabels,
    /// How many rows above and below the header are no titles and no data.
    pub above: usize,
    pub below: usize,
    pub is_joined: bool,
}

impl HeaderBlock<'_> {
    pub fn names(&self, naming: Naming) -> Names {
        let header = self.labels(self.header);
        let units = self.sample[self.header + 1..].iter().take(ROWS_BELOW).take_while(|row| self.shape.is_units(row));
        let units = units.count();
        let mut names = Names { names: header, above: 0, below: units, is_joined: false };
        if naming == Naming::OneRow {
            return names;
        }
        let is_below = |&row: &usize| row <= self.header + units || self.continues_names(row);
        let mut below = (self.header + 1..self.sample.len()).take(ROWS_BELOW).take_while(is_below).count();
        let index_row = self.index_row(below);
        if index_row == Some(self.header + below) {
            below -= 1;
        }
        if let Some((joined, above)) = self.joined(naming, below) {
            names = Names { names: joined, above, below, is_joined: true };
        }
        if let Some(row) = index_row
            && names.below >= below
        {
            let index_names = self.labels(row).into_iter().take_while(|name| !name.is_empty());
            names.names.iter_mut().zip(index_names).for_each(|(name, index_name)| *name = index_name);
            names.below = row - self.header;
        }
        names
    }

    fn labels(&self, row: usize) -> RowLabels {
        self.positions.iter().map(|&position| self.sample[row].get(position).trimmed().text().into_owned()).collect()
    }

    /// The names from the header, the rows `below` it and as few rows above it as give each column its own. `None`
    /// where the header alone is as good.
    fn joined(&self, naming: Naming, below: usize) -> Option<(RowLabels, usize)> {
        let header = self.labels(self.header);
        let mut tries: Vec<usize> = (usize::from(below == 0)..=self.rows_above()).collect();
        if naming == Naming::AllRows {
            tries.reverse();
        }
        tries.into_iter().find_map(|above| {
            let rows = self.header - above..=self.header + below;
            let levels: Vec<RowLabels> = rows.map(|row| self.labels(row)).collect();
            let is_needed = naming == Naming::AllRows
                || has_repeats(&header)
                || fills_gaps(&levels, above)
                || (above > 0 && levels[above - 1][0].is_empty() && are_units(&levels[..=above]));
            let names = join(levels, naming);
            (is_needed && !has_repeats(&names) && names != header).then_some((names, above))
        })
    }

    fn follows_directly(&self, row: usize) -> bool {
        row < self.sample.len() && self.sample[row - 1].place.line + 1 == self.sample[row].place.line
    }

    /// The rows right above the header that are no title or comment.
    fn rows_above(&self) -> usize {
        let groups_columns = |&row: &usize| {
            let has_later_label = self.labels(row).iter().skip(1).any(|label| !label.is_empty());
            has_later_label && !is_marked(self.sample[row]) && self.follows_directly(row + 1)
        };
        (0..self.header).rev().take(ROWS_ABOVE).take_while(groups_columns).count()
    }

    /// Whether a row under a header that falls short has more of the names, though they may be years.
    fn continues_names(&self, row: usize) -> bool {
        let header = self.labels(self.header);
        let labels = self.labels(row);
        let falls_short = has_repeats(&header) || has_gaps(&header);
        let leaves_first_column = labels.first().is_some_and(|label| label.is_empty() || *label == header[0]);
        falls_short
            && self.follows_directly(row)
            && self.sample[row].filled().all(|(_, cell)| is_word(cell) || is_year(cell))
            && (leaves_first_column || self.has_only_first_cells(row + 1))
    }

    fn has_only_first_cells(&self, row: usize) -> bool {
        if !self.follows_directly(row) || !is_names(self.sample[row]) {
            return false;
        }
        let labels = self.labels(row);
        let first = labels.iter().take_while(|label| !label.is_empty()).count();
        first > 0 && 2 * first <= labels.len() && labels[first..].iter().all(String::is_empty)
    }

    /// Under a header of several rows, pandas gives the names of the index a row of their own.
    fn index_row(&self, below: usize) -> Option<usize> {
        let last = self.header + below;
        let first_label = |row: usize| self.labels(row).into_iter().next().unwrap_or_default();
        // Over dates or numbers it has passed for a row of units. The labels above it then name the header's rows.
        if below > 1 && self.has_only_first_cells(last) {
            let is_name = first_label(self.header).is_empty() || !first_label(last - 1).is_empty();
            return (is_name && !is_unit(&first_label(last))).then_some(last);
        }
        let is_unnamed = first_label(self.header).is_empty();
        let has_several_rows = below > 0 || self.rows_above() > 0;
        (is_unnamed && has_several_rows && self.has_only_first_cells(last + 1)).then_some(last + 1)
    }
}

fn counts(labels: &RowLabels) -> HashMap<&str, usize> {
    let mut counts = HashMap::new();
    for label in labels.iter().filter(|label| !label.is_empty()) {
        *counts.entry(label.as_str()).or_default() += 1;
    }
    counts
}

fn has_repeats(labels: &RowLabels) -> bool {
    counts(labels).values().any(|&count| count > 1)
}

/// Whether a column lacks a name, other than those at the left, which often hold the labels of rows.
fn has_gaps(labels: &RowLabels) -> bool {
    labels.iter().skip_while(|label| label.is_empty()).any(String::is_empty)
}

/// Whether the header has gaps, and other rows of names fill them all.
fn fills_gaps(levels: &[RowLabels], header: usize) -> bool {
    let names: Vec<&RowLabels> =
        (0..levels.len()).filter(|&level| !are_units(&levels[..=level])).map(|level| &levels[level]).collect();
    let first_named = levels[header].iter().take_while(|label| label.is_empty()).count();
    let is_named = |column: usize| names.iter().any(|labels| !labels[column].is_empty());
    has_gaps(&levels[header]) && (first_named..levels[header].len()).all(is_named)
}

/// Whether the last level mostly has units, or draws a line, under the labels of the others.
fn are_units(levels: &[RowLabels]) -> bool {
    let Some((last, upper)) = levels.split_last() else { return false };
    let is_under_label = |column: &usize| upper.iter().any(|labels| !labels[*column].is_empty());
    let labels: Vec<&String> =
        (0..last.len()).filter(is_under_label).map(|column| &last[column]).filter(|label| !label.is_empty()).collect();
    2 * labels.iter().filter(|label| is_only_unit(label) || is_rule(label)).count() > labels.len()
}

/// `speed (m/s)` is a name.
fn is_only_unit(label: &str) -> bool {
    is_unit(label) && label.find(['(', '[']).is_none_or(|bracket| bracket < 4)
}

/// Each column's labels from the top down, with `_` between them. A unit is only added where a name needs it.
fn join(levels: Vec<RowLabels>, naming: Naming) -> RowLabels {
    let width = levels.first().map_or(0, Vec::len);
    let (mut names, mut units) = (Vec::new(), Vec::new());
    for (level, labels) in levels.iter().enumerate() {
        let is_banner = levels.len() > 2 && counts(labels).len() == 1 && has_repeats(labels);
        match naming {
            Naming::AllRows => names.push(labels.clone()),
            _ if are_units(&levels[..=level]) => units.push(labels.clone()),
            // One label over all columns tells none apart.
            _ if is_banner && level == 0 => {}
            _ => names.push(labels.clone()),
        }
    }
    for level in (1..names.len()).rev() {
        names[level - 1] = spread(&names[level - 1], &names[level], naming);
    }
    let name = |levels: &[RowLabels], column: usize| {
        let mut parts: Vec<&str> = levels.iter().map(|labels| labels[column].as_str()).collect();
        parts.retain(|part| !part.is_empty());
        // A cell that is merged down stands in each of its rows.
        parts.dedup();
        parts.join("_")
    };
    let short: RowLabels = (0..width).map(|column| name(&names, column)).collect();
    let counts = counts(&short);
    names.extend(units);
    let is_enough = |column: usize| counts.get(short[column].as_str()) == Some(&1);
    (0..width).map(|column| if is_enough(column) { short[column].clone() } else { name(&names, column) }).collect()
}

/// Gives a label that is merged across to each column of its group. Nothing shows where the last group ends, but if it
/// starts with a `lower` label that repeats, then one that does not repeat stands outside it.
fn spread(upper: &RowLabels, lower: &RowLabels, naming: Naming) -> RowLabels {
    let is_written_out = upper.windows(2).any(|pair| !pair[0].is_empty() && pair[0] == pair[1]);
    if is_written_out {
        return upper.clone();
    }
    let counts = counts(lower);
    let repeats = |column: usize| counts.get(lower[column].as_str()).is_some_and(|&count| count > 1);
    let last_group = upper.iter().rposition(|label| !label.is_empty());
    let (mut labels, mut group) = (upper.clone(), None);
    for column in 0..upper.len() {
        if !upper[column].is_empty() {
            group = Some(column);
        }
        let Some(first) = group else { continue };
        let is_outside = naming == Naming::AsNeeded && group == last_group && repeats(first) && !repeats(column);
        if !lower[column].is_empty() && !is_outside {
            labels[column].clone_from(&upper[first]);
        }
    }
    labels
}
