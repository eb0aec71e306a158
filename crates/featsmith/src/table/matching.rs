//! Finds the levels of a later table among those of the training table.

use std::collections::HashMap;

use super::levels::{level_number, level_value};

/// For each of `found`, its position in `known`: by text, or else by the value that it spells.
pub(crate) fn match_levels(found: &[String], known: &[String]) -> Vec<Option<u32>> {
    let by_text: HashMap<&str, u32> = known.iter().map(String::as_str).zip(0..).collect();
    let mut by_value: HashMap<u64, u32> = HashMap::new();
    for (level, position) in known.iter().zip(0..) {
        if let Some(number) = level_number(level) {
            by_value.insert(number_key(number), position);
        }
    }
    let fractions = Fractions::of(known);
    let position_of = |level: &String| {
        let exact = by_text.get(level.as_str()).or_else(|| by_value.get(&number_key(level_value(level)?)));
        exact.copied().or_else(|| fractions.find(level))
    };
    found.iter().map(position_of).collect()
}

/// Bits that are equal for equal numbers. Adding zero takes the sign off a negative zero.
fn number_key(number: f64) -> u64 {
    (number + 0.0).to_bits()
}

/// The known levels that are fractions, by their value in single precision. Once it has been stored in that, 0.1 reads
/// as 0.10000000149.
struct Fractions(HashMap<u32, Vec<KnownFraction>>);

struct KnownFraction {
    value: f64,
    /// Its position among the known levels.
    position: u32,
}

impl Fractions {
    fn of(known: &[String]) -> Self {
        let mut by_single: HashMap<u32, Vec<KnownFraction>> = HashMap::new();
        for (level, position) in known.iter().zip(0..) {
            if let Some(value) = fraction(level) {
                let single = value as f32;
                by_single.entry(single.to_bits()).or_default().push(KnownFraction { value, position });
            }
        }
        Self(by_single)
    }

    /// The position of the only known level that is this one in the other precision.
    fn find(&self, level: &str) -> Option<u32> {
        let value = fraction(level)?;
        let single = value as f32;
        let [known] = self.0.get(&single.to_bits())?.as_slice() else { return None };
        let either_was_rounded = [value, known.value].contains(&f64::from(single));
        either_was_rounded.then_some(known.position)
    }
}

/// Whole numbers are left out, since neighbours among long codes round alike.
fn fraction(level: &str) -> Option<f64> {
    level_number(level).filter(|value| value.fract() != 0.0)
}
