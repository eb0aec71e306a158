//! What the searches of one fit found, and how far they agree.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::effect::Form;

/// What one search chose, apart from any fitted values.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Findings {
    /// For each linear predictor, before any curve was given a closed form's name.
    pub forms: Vec<Vec<Form>>,
    /// The closed forms that replaced those, if they did.
    pub law: Option<Vec<Form>>,
    /// Whether one feature all but gives every row its class. It has paid its full code length, and a fold's fewer rows
    /// may well miss it.
    pub is_concept: bool,
}

impl Findings {
    /// The distinct forms that several searches gave one linear predictor.
    pub fn pooled(findings: &[&Self], output: usize) -> Vec<Form> {
        let (forms, mut seen) = (findings.iter().filter_map(|one| one.forms.get(output)).flatten(), HashSet::new());
        forms.filter(|form| seen.insert(form.fingerprint())).cloned().collect()
    }
}

/// For each set of columns, the searches that gave one linear predictor a feature of just those.
pub(super) struct Votes {
    by_columns: HashMap<Vec<u32>, usize>,
    /// How many there were in all.
    pub searches: usize,
}

impl Votes {
    pub fn new(findings: &[&Findings], output: usize) -> Self {
        let mut votes = HashMap::new();
        for forms in findings.iter().filter_map(|one| one.forms.get(output)) {
            let sets: BTreeSet<Vec<u32>> = forms.iter().map(Form::variables).collect();
            sets.into_iter().for_each(|columns| *votes.entry(columns).or_default() += 1);
        }
        Self { by_columns: votes, searches: findings.len() }
    }

    /// At least one.
    pub fn of(&self, form: &Form) -> usize {
        self.by_columns.get(&form.variables()).copied().unwrap_or(1)
    }
}
