//! The levels of a category: the numbers that they spell, and their order.

use crate::sorting::SortByNumber;

/// The code of a missing category.
pub const MISSING: u32 = u32::MAX;

/// The shortest text that reads back as `value`: `3`, `0.25`, `1.5e-7`.
pub fn number_text(value: f64) -> String {
    if value == 0.0 {
        "0".to_owned()
    } else if (1e-5..1e16).contains(&value.abs()) {
        value.to_string()
    } else {
        format!("{value:e}")
    }
}

/// The number that a level spells, with `true` as 1 and `false` as 0. Equal values are one level.
pub fn level_number(level: &str) -> Option<f64> {
    let text = level.trim();
    if text.eq_ignore_ascii_case("true") {
        Some(1.0)
    } else if text.eq_ignore_ascii_case("false") {
        Some(0.0)
    } else {
        text.parse().ok().filter(|value: &f64| value.is_finite())
    }
}

/// The number by which a level that is not known by its text may find another. A long run of digits has none, since
/// two such codes may differ only in digits that a float lacks.
pub(crate) fn level_value(level: &str) -> Option<f64> {
    level_number(level).filter(|number| number.abs() < 9e15 || level.contains(['.', 'e', 'E']))
}

/// The levels that occur, by value where all are numbers and else by text.
pub(crate) fn sorted_levels(codes: &[u32], levels: &[String]) -> Vec<String> {
    let mut occurs = vec![false; levels.len()];
    for &code in codes {
        if code != MISSING {
            occurs[code as usize] = true;
        }
    }
    let mut sorted = Vec::new();
    for (level, occurs) in levels.iter().zip(occurs) {
        if occurs {
            sorted.push(level.clone());
        }
    }
    sorted.sort();
    sorted.dedup();
    if sorted.iter().all(|level| level_number(level).is_some()) {
        sorted.sort_ascending(|level| level_number(level).unwrap_or(0.0));
    }
    sorted
}

/// Sorted levels, put in the order that the search follows. The case of a level must not change the model.
pub(crate) fn in_search_order(mut levels: Vec<String>) -> Vec<String> {
    if levels.iter().any(|level| level_number(level).is_none()) {
        levels.sort_by_cached_key(|level| level.to_lowercase());
    }
    levels
}
