//! Finds the header among the first rows, under whatever titles and comments stand above it.

use std::cmp::{Ordering, Reverse};
use std::collections::{HashMap, HashSet};

use super::shape::{TableShape, is_marked, is_sentence, is_year};
use super::wanted::WantedNames;
use crate::cells::is_word;
use crate::cells::missing::MissingMarkers;
use crate::cells::words::{is_rule, is_unit};
use crate::rows::row::Row;

/// The header's position among rows that are not blank. It is the first row of data if the table has no header.
pub fn find(rows: &[&Row], wanted: &WantedNames, is_spaced: bool, markers: &MissingMarkers) -> usize {
    let width = commonest(rows.iter().filter(|row| !is_marked(row)).map(|row| row.width()));
    let comments = rows.iter().position(|row| !is_marked(row)).unwrap_or(0);
    let is_seen = |&position: &usize| !is_marked(rows[position]) || rows[position].width() >= width;
    let seen: Vec<usize> = (comments..rows.len()).filter(is_seen).collect();
    let table: Vec<&Row> = seen.iter().map(|&position| rows[position]).collect();
    let guess = if is_spaced { by_width(&table, width) } else { by_shape(&table) };
    let first = by_names(&table, guess, wanted);

    // The names may stand in the last comment, and then `first` is data.
    let Some(commented) = in_comments(&rows[..comments], width, is_spaced) else { return seen[first] };
    let comment = rows[commented];
    let row = table[first];
    let shape = TableShape::of(&table[first + 1..], width, None, markers);
    let (values, words) = shape.count(row);
    let has_names = words > values || (shape.has_labels(row) && row.filled().any(|(_, cell)| is_word(cell)));
    let by_looks = !has_names && (!is_sentence(comment) || shape.is_like_data(row) || !is_names(row));
    match wanted.found_in(comment).cmp(&wanted.found_in(row)) {
        Ordering::Equal if by_looks => commented,
        Ordering::Greater => commented,
        _ => seen[first],
    }
}

/// The commonest of some widths, and of two such the greater.
pub fn commonest(widths: impl Iterator<Item = usize>) -> usize {
    let mut counts = HashMap::new();
    widths.for_each(|width| *counts.entry(width).or_insert(0) += 1);
    counts.into_iter().max_by_key(|&(width, count)| (count, width)).map_or(0, |(width, _)| width)
}

pub fn is_names(row: &Row) -> bool {
    row.filled().all(|(_, cell)| is_word(cell))
}

/// The position of a header that has no name for the first column, as R writes one over the names of the rows.
pub fn header_over_row_names(rows: &[&Row]) -> Option<usize> {
    let width = commonest(rows.iter().filter(|row| !is_marked(row)).map(|row| row.width()));
    let first = rows.iter().position(|row| !is_marked(row) && row.width() == width)?;
    let position = first.checked_sub(1)?;
    let header = rows[position];
    let body = &rows[first..];
    let names_all_but_one = header.width() + 1 == width && header.filled().count() + 1 == width;
    if width < 3 || !names_all_but_one || !is_names(header) || is_marked(header) {
        return None;
    }
    // A title over a header, a separator after each row and a remark on each row are also one cell apart.
    let could_be_header = |row: &Row| row.filled().all(|(_, cell)| is_word(cell) || is_year(cell));
    let last = body[0].get(width - 1).trimmed();
    let has_last_column = !is_word(last) || body.iter().any(|row| row.get(width - 1).trimmed() != last);
    (!could_be_header(body[0]) && has_last_column && start_with_row_names(body)).then_some(position)
}

/// Whether each row starts with a word or a whole number of its own.
fn start_with_row_names(rows: &[&Row]) -> bool {
    let mut seen = HashSet::new();
    rows.iter().map(|row| row.get(0).trimmed()).all(|cell| {
        let is_name = !cell.is_blank() && (is_word(cell) || cell.text().parse::<u64>().is_ok());
        is_name && seen.insert(cell.text())
    })
}

/// The row with the most wanted names, and of several the nearest to `guess`.
fn by_names(rows: &[&Row], guess: usize, wanted: &WantedNames) -> usize {
    // A name that is a number, such as `3`, is also found among the data, so only rows of names may overrule the guess.
    // Nor may one that starts as other rows do, since it is one of a list of labels.
    let is_in_list = |row: &Row| {
        let starts_alike = |other: &&&Row| other.filled().next() == row.filled().next();
        rows[guess + 1..].iter().filter(starts_alike).any(|other| !other.filled().eq(row.filled()))
    };
    let plausible = |&position: &usize| position <= guess || (is_names(rows[position]) && !is_in_list(rows[position]));
    let nearest = |&position: &usize| (wanted.found_in(rows[position]), Reverse(position.abs_diff(guess)));
    (0..rows.len()).filter(plausible).max_by_key(nearest).unwrap_or(0)
}

/// Of rows that all could be the header, the last, unless it holds the units of the one before it.
fn above_units(rows: &[&Row], last: usize, could_be: impl Fn(&Row) -> bool) -> usize {
    let has_units = |row: &Row| row.filled().any(|(_, cell)| is_unit(&cell.text()) || is_rule(&cell.text()));
    let follows = |at: usize| at > 0 && could_be(rows[at - 1]) && rows[at - 1].place.line + 1 == rows[at].place.line;
    (0..=last).rev().find(|&at| !(has_units(rows[at]) && follows(at))).unwrap_or(last)
}

/// Between spaces a title splits into cells too, so the header is the last row of names before the values.
fn by_width(rows: &[&Row], width: usize) -> usize {
    let could_be = |row: &Row| row.width() == width && is_names(row) && 2 * row.filled().count() > width;
    let is_data = |at: &usize| rows[*at..].iter().take(3).all(|row| row.width() == width && !is_names(row));
    let first_full = || rows.iter().position(|row| row.width() == width).unwrap_or(0);
    let Some(data) = (0..rows.len()).find(is_data) else { return first_full() };
    let names = rows[..data].iter().rposition(|row| could_be(row));
    // Rows of text at the top of the data are names too, but a header has few lines above it in its own block.
    let starts_block = |at: usize| rows[..at].iter().rev().take_while(|row| could_be(row)).count();
    match names {
        Some(last) if starts_block(last) > 2 => last - starts_block(last),
        Some(last) => above_units(rows, last, could_be),
        None => data,
    }
}

/// The comment that has a name for each column, if it is the last that has any text.
fn in_comments(comments: &[&Row], width: usize, is_spaced: bool) -> Option<usize> {
    let is_full = |row: &Row| if is_spaced { row.width() == width } else { row.width() >= width };
    let could_be = |row: &Row| is_full(row) && is_names(row);
    let has_text = |row: &Row| row.filled().any(|(_, cell)| cell.text().contains(char::is_alphabetic));
    let last = comments.iter().rposition(|row| has_text(row) && (is_names(row) || !is_full(row)))?;
    could_be(comments[last]).then(|| above_units(comments, last, could_be))
}

/// The first row that spans the columns of the data, or the one before it if that is a header with gaps.
fn by_shape(rows: &[&Row]) -> usize {
    // Titles and notes may outnumber the rows of a short table.
    let wide: Vec<&Row> = rows.iter().copied().filter(|row| row.filled().nth(1).is_some()).collect();
    let body = if wide.len() > 1 { &wide } else { rows };
    let body = &body[body.len() / 2..];
    let mut filled = vec![0; body.iter().map(|row| row.width()).max().unwrap_or(0)];
    body.iter().flat_map(|row| row.filled()).for_each(|(position, _)| filled[position] += 1);
    let used: Vec<usize> = (0..filled.len()).filter(|&position| 2 * filled[position] > body.len()).collect();
    let named = |row: &Row| used.iter().filter(|&&position| !row.get(position).is_blank()).count();
    // Row labels in the first column often have no name.
    let spans = |row: &&Row| named(row) + usize::from(used.first() == Some(&0) && row.get(0).is_blank()) == used.len();
    let first = rows.iter().position(spans).unwrap_or(0);
    let Some(before) = first.checked_sub(1) else { return 0 };
    let needed = if is_names(rows[first]) { 0.75 } else { 0.5 };
    let is_header = |row: &Row| is_names(row) && named(row) as f64 > needed * used.len() as f64;
    // Under the names may stand their units, or further names for some of the columns.
    let stands_over = |upper: &Row, lower: &Row| {
        let covers = lower.filled().all(|(position, _)| !upper.get(position).is_blank());
        upper.place.line + 1 == lower.place.line && is_header(upper) && is_names(lower) && (covers || !is_header(lower))
    };
    let mut top = before;
    while top > 0 && stands_over(rows[top - 1], rows[top]) && (top < before || !is_names(rows[first])) {
        top -= 1;
    }
    if is_header(rows[top]) { top } else { first }
}
