//! What the rows of a refit lack keeps the effect that it had: a level, a combination of levels, or a missing cell.
//!
//! The new rows say nothing of it, and the prior would forget what the old ones said. Effects are only known up to a
//! constant, which features also trade among themselves. So a kept effect moves as much as the others of its feature
//! did on average, and keeps its distance from them. It also keeps its count of rows and its standard error.

mod amend;
mod bands;
mod coefficients;
mod completion;
mod slots;
mod splines;
mod tables;
mod union;

use std::collections::HashSet;

use crate::Result;
use crate::model::{Feature, Model, Note};
use crate::search::dated::Dated;
use crate::search::related::with_aggregates;
use crate::search::rows::{CountedRows, Training};
use crate::table::{Data, Schema, evenly_spaced};

/// Rows enough to tell which levels there are, and which features cannot be told apart.
const MOST_ROWS: usize = 60_000;
/// The note names so many of the effects that were kept.
const MOST_NAMED: usize = 5;

/// A feature that stayed, by its position in each model.
#[derive(Clone, Copy)]
struct FeaturePair {
    old: usize,
    new: usize,
}

/// Completes a refitted model from the `old` one. Features that stayed must already have their old names.
pub(super) fn keep_effects(new: &mut Model, old: &Model, training: Training) -> Result<()> {
    let link = |model: &Model| model.linear().map(|linear| linear.link);
    if new.target.classes != old.target.classes || link(new) != link(old) {
        return Ok(());
    }
    let data = sample(new, training)?;
    let pairs = pairs(new, old);
    let mut kept = Vec::new();
    // A table allows for the rules on its levels, so those come first.
    for pair in coefficients::keep(new, old, &pairs, &data) {
        amend::widen(new, old, pair.new, old.features()[pair.old].range);
        kept.push(new.features()[pair.new].formula.text(&new.schema));
    }
    for &pair in &pairs {
        let mut labels = tables::keep_statistics(new, old, pair);
        labels.extend(slots::keep(new, old, pair, &data));
        let text = new.features()[pair.new].formula.text(&new.schema);
        kept.extend(labels.into_iter().map(|label| format!("{label} in {text}")));
    }
    new.evidence.notes.extend(note(kept));
    Ok(())
}

/// The variables of the features, on evenly spaced rows of those that were fitted.
fn sample(model: &Model, training: Training) -> Result<Data> {
    let dated = Dated::of_model(training, model)?;
    let training = dated.as_ref().map_or(training, |dated| dated.training(training));
    let rows = CountedRows::new(training, false)?.kept;
    let rows = evenly_spaced(&rows, MOST_ROWS);
    let needed = model.representation.needed(&model.schema, false);
    let table = with_aggregates(Training { table: &training.table.take(&rows), ..training }, &model.schema)?;
    model.schema.encode(&table, |variable| needed[variable as usize])
}

fn pairs(new: &Model, old: &Model) -> Vec<FeaturePair> {
    let mut pairs = Vec::new();
    for (position, feature) in new.features().iter().enumerate() {
        // A feature that has just become bands has kept its name, but nothing else.
        let text = feature.formula.text(&new.schema);
        let is_same = |before: &Feature| before.name == feature.name && before.formula.text(&old.schema) == text;
        if let Some(before) = old.features().iter().position(is_same) {
            pairs.push(FeaturePair { old: before, new: position });
        }
    }
    pairs
}

fn is_monotonic(model: &Model) -> bool {
    model.options.auto().is_some_and(|auto| auto.is_monotonic())
}

/// Whether some row has each of a category's levels.
fn levels_present(variable: u32, schema: &Schema, data: &Data) -> Vec<bool> {
    let count = schema.variable(variable).levels().unwrap_or_default().len();
    let mut is_present = vec![false; count];
    for &code in data.raw(variable) {
        if (0.0..count as f64).contains(&code) {
            is_present[code as usize] = true;
        }
    }
    is_present
}

fn note(mut kept: Vec<String>) -> Option<Note> {
    // Each of several classes has its own feature of the same formula.
    let mut seen = HashSet::new();
    kept.retain(|label| seen.insert(label.clone()));
    if kept.is_empty() {
        return None;
    }
    let mut list = kept[..kept.len().min(MOST_NAMED)].join("; ");
    if kept.len() > MOST_NAMED {
        list += &format!("; and {} more", kept.len() - MOST_NAMED);
    }
    Some(Note::remark(format!("a level that these rows lack keeps its earlier effect: {list}")))
}
