//! The slots of tables, curves and surfaces in words.

use super::{Axis, Bins, Formula, Node, Side, Special, Spline, bands_label};
use crate::table::{Schema, number_text};

/// The words that tables use for slots which are no level.
const SLOT_WORDS: [&str; 4] = ["missing", "any other", "other or missing", "otherwise"];

/// A level in a table. It is in quotes if it could be taken for the name of a slot, or for such a quoted level.
pub fn level_label(level: &str) -> String {
    let is_ambiguous = SLOT_WORDS.contains(&level.trim_matches('"'));
    if is_ambiguous { format!("\"{level}\"") } else { level.to_owned() }
}

impl Axis {
    /// A position in words: a level, a value, a range such as `1.5 to 3`, a special value, or `missing`.
    pub fn label(&self, position: u32, schema: &Schema) -> String {
        if let Some(special) = self.special_value(position) {
            return special_label(special);
        }
        if position + 1 == self.size() {
            return "missing".to_owned();
        }
        let bin = position as usize;
        match &self.bins {
            Bins::Levels(_) => {
                let levels = schema.variable(self.variable).levels();
                levels.map_or_else(String::new, |levels| level_label(&levels[bin]))
            }
            Bins::Values(values) => number_text(values[bin]),
            Bins::Edges(edges) => range_label(edges, bin),
        }
    }
}

fn special_label(value: f64) -> String {
    format!("{} (special)", number_text(value))
}

/// The range of one bin among these cut points.
fn range_label(edges: &[f64], bin: usize) -> String {
    let low = bin.checked_sub(1).map(|previous| edges[previous]);
    let high = edges.get(bin).copied();
    match (low, high) {
        (None, None) => "any".to_owned(),
        (None, Some(high)) => format!("≤ {}", number_text(high)),
        (Some(low), None) => format!("> {}", number_text(low)),
        (Some(low), Some(high)) => format!("{} to {}", number_text(low), number_text(high)),
    }
}

impl Special {
    /// Such as `months == -8`.
    pub fn text(self, schema: &Schema) -> String {
        Formula::leaf(Node::IsSpecial(self.variable, self.value)).text(schema)
    }
}

impl Side {
    /// A slot in words.
    pub fn label(&self, slot: usize, schema: &Schema) -> String {
        match self {
            Self::Knots { quantity, .. } | Self::Bands { quantity, .. } if slot >= self.listed() => {
                match self.special(slot) {
                    Some(special) if quantity.size() == 1 => special_label(special.value),
                    Some(special) => special.text(schema),
                    None => "missing".to_owned(),
                }
            }
            Self::Knots { knots, .. } => number_text(knots[slot]),
            Self::Bands { quantity, .. } if quantity.is_condition() => (slot > 0).to_string(),
            Self::Bands { edges, .. } => bands_label(edges, slot..slot + 1),
            Self::Levels { variable, codes } => match (codes.get(slot), schema.variable(*variable).levels()) {
                (Some(&code), Some(levels)) => level_label(&levels[code as usize]),
                _ => "other or missing".to_owned(),
            },
        }
    }
}

impl Spline {
    /// The label on each side of a position among the values.
    pub fn labels(&self, position: usize, schema: &Schema) -> Vec<String> {
        self.sides.iter().zip(self.slots(position)).map(|(side, slot)| side.label(slot, schema)).collect()
    }
}
