//! The order in which people list levels.

use super::level_number;

/// Sorts numbers by their value and before any text, and text with each run of digits by its value: `A2` before `A10`.
pub fn natural_key(level: &str) -> impl Ord + use<> {
    // The bits of a double ascend with it, once those of a negative one are turned round.
    let number = level_number(level).map(|value| value.to_bits() as i64).map(|bits| bits ^ ((bits >> 63) & i64::MAX));
    let letters: Vec<char> = level.to_lowercase().chars().collect();
    let piece = |run: &[char]| (if run[0].is_ascii_digit() { run.len() } else { usize::MAX }, run.to_vec());
    let pieces: Vec<_> = letters.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(piece).collect();
    (number.is_none(), number, pieces)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_count_by_their_value() {
        let mut levels = ["b", "A10", "10", "a2", "-1.5", "9", "-20"];
        levels.sort_by_key(|level| natural_key(level));
        assert_eq!(levels, ["-20", "-1.5", "9", "10", "a2", "A10", "b"]);
    }
}
