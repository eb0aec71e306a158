//! The classes in their own type.

use featsmith::table::{Kind, TargetInfo, level_number};

/// The labels of the classes, in order.
pub enum ClassLabels<'a> {
    Booleans(Vec<bool>),
    Integers(Vec<i64>),
    Numbers(Vec<f64>),
    Texts(&'a [String]),
}

impl<'a> ClassLabels<'a> {
    pub fn of(target: &'a TargetInfo) -> Self {
        let numbers: Option<Vec<f64>> = target.classes.iter().map(|class| level_number(class)).collect();
        let is_integer = |number: &f64| *number as i64 as f64 == *number;
        match (target.kind, numbers) {
            (Kind::Boolean, Some(numbers)) => Self::Booleans(numbers.iter().map(|&number| number != 0.0).collect()),
            (Kind::Number, Some(numbers)) if numbers.iter().all(is_integer) => {
                Self::Integers(numbers.iter().map(|&number| number as i64).collect())
            }
            (Kind::Number, Some(numbers)) => Self::Numbers(numbers),
            _ => Self::Texts(&target.classes),
        }
    }

    /// Each label as a literal, given how a language writes false and true, a number and a text.
    pub fn literals(
        &self,
        truths: [&str; 2],
        number: impl Fn(f64) -> String,
        text: impl Fn(&str) -> String,
    ) -> Vec<String> {
        match self {
            Self::Booleans(labels) => labels.iter().map(|&label| truths[usize::from(label)].to_owned()).collect(),
            Self::Integers(labels) => labels.iter().map(i64::to_string).collect(),
            Self::Numbers(labels) => labels.iter().map(|&label| number(label)).collect(),
            Self::Texts(labels) => labels.iter().map(|label| text(label)).collect(),
        }
    }
}
