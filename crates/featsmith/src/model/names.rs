//! Plain, distinct names for the features and for the columns of the learner's matrix.

use std::collections::HashSet;

use super::{Input, Representation, Source};
use crate::table::Schema;

impl Representation {
    /// Gives the features the `known` names, and the others their first columns after a rank that counts on from
    /// `last_rank`. All are apart from every name in the schema.
    pub fn name_features(&mut self, schema: &Schema, target: &str, known: Vec<Option<String>>, mut last_rank: usize) {
        let mut taken: HashSet<String> = schema.columns.iter().map(|column| column.name.to_lowercase()).collect();
        taken.insert(target.to_lowercase());
        let mut known = known.into_iter();
        for feature in &mut self.features {
            let name = match known.next().flatten() {
                Some(name) => name,
                None => {
                    last_rank += 1;
                    let columns = feature.formula.columns(schema);
                    plain_name(&format!("f{last_rank}"), &columns[..columns.len().min(3)])
                }
            };
            feature.name = unique(name, &mut taken);
        }
    }

    /// Plain, distinct names for the columns of the learner's matrix.
    pub fn input_names(&self, schema: &Schema) -> Vec<String> {
        let mut taken: HashSet<String> = self.features.iter().map(|feature| feature.name.to_lowercase()).collect();
        let name = |input: &Input| match &input.source {
            Source::Feature(feature) => self.features[*feature].name.clone(),
            Source::Score(output) => unique(format!("score{output}"), &mut taken),
            Source::Raw(formula) => {
                let text = formula.text(schema);
                let parts: Vec<&str> = text.split("==").collect();
                unique(plain_name("raw", &parts), &mut taken)
            }
        };
        self.inputs.iter().map(name).collect()
    }
}

/// `prefix` and the ASCII words of `parts` joined by underscores, short enough for any database.
fn plain_name(prefix: &str, parts: &[&str]) -> String {
    let longest_part = if parts.len() > 2 { 16 } else { 24 };
    let mut name = prefix.to_owned();
    for part in parts {
        let words: Vec<&str> =
            part.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let shortened: String = words.join("_").chars().take(longest_part).collect();
        let shortened = shortened.trim_end_matches('_');
        if !shortened.is_empty() {
            name.push('_');
            name.push_str(shortened);
        }
    }
    name
}

/// Adds underscores until the name is free. Case is ignored, as in SQL.
pub(super) fn unique(mut name: String, taken: &mut HashSet<String>) -> String {
    while !taken.insert(name.to_lowercase()) {
        name.push('_');
    }
    name
}
