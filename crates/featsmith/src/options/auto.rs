//! The settings of the default search.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::require::require;
use crate::Result;
use crate::table::TokenKind;

/// Settings of the default search.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AutoOptions {
    /// `None` is 40, or 20 a class where that is more.
    pub max_features: Option<usize>,
    /// The most nodes in one formula.
    pub max_complexity: usize,
    /// Scales the length of the search; 0 only fits `fixed_features`.
    pub effort: f64,
    /// Presets and operator names.
    pub operators: Vec<String>,
    /// The user's formulas to start from.
    pub initial_features: Vec<String>,
    /// The user's formulas to keep.
    pub fixed_features: Vec<String>,
    /// 1 for each column with which the prediction never falls, -1 where it never rises, and 0 where it is free.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub monotonic_cst: BTreeMap<String, i8>,
    /// `None` lets any columns meet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interaction_cst: Option<Interactions>,
    /// The latitude and the longitude, or no columns. With `None` they are found by name and range.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coordinates: Option<Vec<String>>,
    /// The columns to split into tokens, each perhaps with its kind. With `None` they are found by their cells.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text_features: Option<BTreeMap<String, Option<TokenKind>>>,
    /// The unit of each column that has one.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub units: BTreeMap<String, String>,
}

impl Default for AutoOptions {
    fn default() -> Self {
        Self {
            max_features: None,
            max_complexity: 25,
            effort: 1.0,
            operators: vec!["all".to_owned()],
            initial_features: Vec::new(),
            fixed_features: Vec::new(),
            monotonic_cst: BTreeMap::new(),
            interaction_cst: None,
            coordinates: None,
            text_features: None,
            units: BTreeMap::new(),
        }
    }
}

impl AutoOptions {
    /// Whether the prediction must rise or fall with some column.
    pub fn is_monotonic(&self) -> bool {
        self.monotonic_cst.values().any(|&sign| sign != 0)
    }

    pub(super) fn check(&self) -> Result<()> {
        let are_signs = self.monotonic_cst.values().all(|sign| (-1..=1).contains(sign));
        require(are_signs, "a monotonic constraint is 1, -1 or 0")?;
        let names = self.coordinates.as_deref().unwrap_or_default();
        let is_one_place = names.is_empty() || matches!(names, [latitude, longitude] if latitude != longitude);
        require(is_one_place, "the coordinates are two columns: a latitude and a longitude")?;
        require(self.max_features != Some(0), "max_features must be at least 1")?;
        require((1..=200).contains(&self.max_complexity), "max_complexity must lie between 1 and 200")?;
        require(self.effort.is_finite() && self.effort >= 0.0, "effort must be zero or a positive number")?;
        let has_room = self.max_features.is_none_or(|most| self.fixed_features.len() <= most);
        require(has_room, "there are more fixed features than max_features allows")
    }
}

/// Which columns may meet in one feature.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Interactions {
    /// None.
    NoInteractions,
    /// Any two.
    Pairwise,
    /// Those of one list. The columns that no list names make one more.
    #[serde(untagged)]
    Lists(Vec<Vec<String>>),
}
