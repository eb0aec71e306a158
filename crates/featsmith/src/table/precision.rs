//! Levels that are fractions, such as 0.1, which reads as 0.10000000149 once it has been stored in single precision.

use std::collections::HashMap;

use super::level_number;

/// The known levels that are fractions, by their value in single precision.
pub(super) struct Fractions(HashMap<u32, Vec<(f64, u32)>>);

impl Fractions {
    pub fn of(known: &[String]) -> Self {
        let mut by_single: HashMap<u32, Vec<(f64, u32)>> = HashMap::new();
        for (level, position) in known.iter().zip(0..) {
            if let Some(value) = fraction(level) {
                by_single.entry((value as f32).to_bits()).or_default().push((value, position));
            }
        }
        Self(by_single)
    }

    /// The position of the only known level that is this one in the other precision.
    pub fn find(&self, level: &str) -> Option<u32> {
        let value = fraction(level)?;
        let single = value as f32;
        let &[(known, position)] = self.0.get(&single.to_bits())?.as_slice() else { return None };
        let one_was_rounded = [value, known].contains(&f64::from(single));
        one_was_rounded.then_some(position)
    }
}

/// Whole numbers are left out, since neighbours among long codes round alike.
fn fraction(level: &str) -> Option<f64> {
    level_number(level).filter(|value| value.fract() != 0.0)
}
