//! What a model remembers of one column of its training table.

use serde::{Deserialize, Serialize};

use super::{Kind, Notation, Spellings, Zone};

/// Why a column is no input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SetAside {
    /// The user asked for that.
    Ignored,
    /// Nearly every row has its own value.
    Identifier,
    /// Most rows have their own sentence.
    FreeText,
    /// Predictions are proportional to it.
    Exposure,
    /// It is added to the linear predictor.
    Offset,
    /// It only says which rows of a related table belong to a row.
    Key,
}

impl SetAside {
    /// The reason in words.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Ignored => "ignored on request",
            Self::Identifier => "looks like an ID",
            Self::FreeText => "looks like free text",
            Self::Exposure => "the exposure",
            Self::Offset => "the offset",
            Self::Key => "a key of a related table",
        }
    }

    /// Whether the user did not ask for it.
    pub fn is_guess(self) -> bool {
        matches!(self, Self::Identifier | Self::FreeText)
    }
}

/// One column of the training table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ColumnInfo {
    /// The name as the user wrote it.
    pub name: String,
    /// What its cells held. Numbers that were declared categorical stay `Number`, and their variable has levels.
    pub kind: Kind,
    /// Why it has no variable, if it has none.
    pub set_aside: Option<SetAside>,
    /// How many training cells were empty.
    pub missing: usize,
    /// The clock of its times, if they had offsets. Later times are moved to it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub zone: Option<Zone>,
    /// Set where numbers or text were taken for times, which makes the kind `Time`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub notation: Option<Notation>,
    /// The numbers that stand for something other than an amount, ascending. Each has its own effect.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub special_values: Vec<f64>,
    /// Whether the user gave those. Otherwise they were looked for.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub are_special_values_given: bool,
    /// The cells that stand for a missing one, or for another level.
    #[serde(default, skip_serializing_if = "Spellings::is_empty")]
    pub spellings: Spellings,
}

impl ColumnInfo {
    /// Whether a fit reads it: as an input, an exposure or an offset.
    pub fn is_read(&self) -> bool {
        matches!(self.set_aside, None | Some(SetAside::Exposure | SetAside::Offset))
    }
}
