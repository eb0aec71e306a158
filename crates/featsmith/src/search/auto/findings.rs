//! What the searches of the folds found, and how far they agree.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::effect::Form;
use crate::formula::Formula;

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

/// For each set of columns, how many searches gave one linear predictor a feature of just those.
#[derive(Default)]
pub(super) struct Votes {
    by_columns: HashMap<Vec<u32>, usize>,
    /// The distinct forms that they chose.
    forms: Vec<Form>,
    searches: usize,
}

impl Votes {
    pub fn new(findings: &[&Findings], output: usize) -> Self {
        let mut votes = Self { searches: findings.len(), ..Self::default() };
        let mut seen = HashSet::new();
        for forms in findings.iter().filter_map(|found| found.forms.get(output)) {
            let column_sets: BTreeSet<Vec<u32>> = forms.iter().map(Form::variables).collect();
            for columns in column_sets {
                *votes.by_columns.entry(columns).or_default() += 1;
            }
            votes.forms.extend(forms.iter().filter(|form| seen.insert(form.fingerprint())).cloned());
        }
        votes
    }

    pub fn is_empty(&self) -> bool {
        self.searches == 0
    }

    fn of(&self, form: &Form) -> usize {
        self.by_columns.get(&form.variables()).copied().unwrap_or(0)
    }

    /// The forms that read several of these columns, and no other.
    pub fn within(&self, columns: &[u32]) -> Vec<Form> {
        let is_within = |form: &&Form| {
            let variables = form.variables();
            variables.len() > 1 && variables.iter().all(|variable| columns.contains(variable))
        };
        self.forms.iter().filter(is_within).cloned().collect()
    }

    /// The forms in three tiers: those of columns that most searches chose, that several chose, and that one chose.
    pub fn tiers(&self) -> [Vec<&Form>; 3] {
        let mut tiers = [Vec::new(), Vec::new(), Vec::new()];
        for form in &self.forms {
            let tier = match self.of(form) {
                votes if 2 * votes > self.searches => 0,
                1 => 2,
                _ => 1,
            };
            tiers[tier].push(form);
        }
        tiers
    }

    /// How many times less likely to be luck a form is, since more than the `usual_share` of the searches chose its
    /// columns. It is at least 1. A column's votes say nothing for a threshold on it.
    pub fn support(&self, form: &Form, usual_share: f64) -> f64 {
        if self.searches <= 1 || form.factor.as_ref().is_some_and(Formula::is_condition) {
            return 1.0;
        }
        let usual_votes = (usual_share * self.searches as f64).max(1.0);
        (self.of(form) as f64 / usual_votes).max(1.0)
    }
}
