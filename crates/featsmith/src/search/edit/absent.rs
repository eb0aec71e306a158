//! What the rows of a refit lack keeps the effect that it had: a level, a combination of levels, or a missing cell.
//!
//! The new rows say nothing of it, and the prior would forget what the old ones said. Effects are only known up to a
//! constant, which features also trade among themselves. So a kept effect moves as much as the others of its feature
//! did on average, and keeps its distance from them. It also keeps its count of rows and its standard error.

mod coefficients;
mod splines;
mod tables;

use crate::Result;
use crate::eval::Tape;
use crate::formula::{Formula, Node, Slots};
use crate::learner::Fitted;
use crate::linear::{Linear, Term};
use crate::model::{Feature, Model, Note, Source};
use crate::search::rows::Rows;
use crate::search::{Dated, Training};
use crate::table::{Data, Schema, stats};

/// Rows enough to tell which levels there are, and which features cannot be told apart.
const MOST_ROWS: usize = 60_000;
/// The note names so many of the effects that were kept.
const MOST_NAMED: usize = 5;
/// The significant digits of a kept effect.
const DIGITS: usize = 4;

/// A feature that stayed, by its position in each model.
#[derive(Clone, Copy)]
struct Pair {
    old: usize,
    new: usize,
}

/// A table or a spline, with what turns its values into effects.
struct Scaled<'a, T> {
    values: &'a T,
    coef: f64,
    schema: &'a Schema,
}

/// Where a slot's estimate comes from.
#[derive(Clone, Copy)]
enum Origin {
    /// This slot of the old feature.
    Old(usize),
    /// This slot of the feature as it was refitted.
    New(usize),
}

/// A table or a spline with the slots that were kept.
struct Completed {
    leaf: Formula,
    /// For each slot.
    origins: Vec<Origin>,
    /// What was kept, in words.
    labels: Vec<String>,
}

/// A weighted mean, which is 0 of nothing.
#[derive(Default)]
struct Mean {
    sum: f64,
    weight: f64,
}

impl Mean {
    fn add(&mut self, value: f64, weight: f64) {
        self.sum += weight * value;
        self.weight += weight;
    }

    fn value(&self) -> f64 {
        if self.weight > 0.0 { self.sum / self.weight } else { 0.0 }
    }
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
        widen(new, old, pair.new, old.features()[pair.old].range);
        kept.push(new.features()[pair.new].formula.text(&new.schema));
    }
    for &pair in &pairs {
        let mut labels = tables::keep_statistics(new, old, pair);
        labels.extend(keep_slots(new, old, pair, &data));
        let text = new.features()[pair.new].formula.text(&new.schema);
        kept.extend(labels.into_iter().map(|label| format!("{label} in {text}")));
    }
    new.evidence.notes.extend(note(kept));
    Ok(())
}

/// The variables of the features, on evenly spaced rows of those that were fitted.
fn sample(model: &Model, training: Training) -> Result<Data> {
    let dated = Dated::of_model(training, model)?;
    let training = dated.as_ref().map_or(training, |dated| dated.training(training.target));
    let rows = Rows::new(training, false)?.kept;
    let stride = rows.len().div_ceil(MOST_ROWS).max(1);
    let rows: Vec<u32> = rows.into_iter().step_by(stride).collect();
    let needed = model.representation.needed(&model.schema, false);
    model.schema.encode(&training.table.take(&rows), |variable| needed[variable as usize])
}

fn pairs(new: &Model, old: &Model) -> Vec<Pair> {
    let mut pairs = Vec::new();
    for (position, feature) in new.features().iter().enumerate() {
        if let Some(before) = old.features().iter().position(|before| before.name == feature.name) {
            pairs.push(Pair { old: before, new: position });
        }
    }
    pairs
}

/// Completes a curve, surface or table of effects, and says what it kept.
fn keep_slots(new: &mut Model, old: &Model, pair: Pair, data: &Data) -> Vec<String> {
    let (feature, before) = (&new.features()[pair.new], &old.features()[pair.old]);
    let (Some((slots, factor)), Some((old_slots, _))) = (feature.formula.slots(), before.formula.slots()) else {
        return Vec::new();
    };
    let old_coefs = coefs_of(old, pair.old);
    let Some(output) = old_coefs.iter().position(|&coef| coef != 0.0) else { return Vec::new() };
    let coefs = coefs_of(new, pair.new);
    let (old_coef, coef) = (old_coefs[output], coefs[output]);
    if coef == 0.0 && coefs.iter().any(|&other| other != 0.0) {
        // It now serves other classes, of which the old model knows nothing.
        return Vec::new();
    }
    let factors = factor.as_ref().map_or((1.0, 1.0), |factor| stats::range(&Tape::default().column(factor, data)));
    // Where its factor never holds, a feature has learned nothing at all.
    let is_idle = factors == (0.0, 0.0);
    let completed = match (&slots, &old_slots) {
        (Slots::Table(table), Slots::Table(old_table)) if slots.are_effects() => tables::complete(
            Scaled { values: table, coef, schema: &new.schema },
            Scaled { values: old_table, coef: old_coef, schema: &old.schema },
            is_idle,
            &tables::Rules::of(new, old, pair, output),
        ),
        (Slots::Spline(spline), Slots::Spline(old_spline)) => splines::complete(
            Scaled { values: spline, coef, schema: &new.schema },
            Scaled { values: old_spline, coef: old_coef, schema: &old.schema },
            splines::Context { data, is_idle, is_monotonic: is_monotonic(new) },
        ),
        _ => None,
    };
    let Some(Completed { leaf, origins, labels }) = completed else { return Vec::new() };

    let errors = (new.errors_of(pair.new, output), old.errors_of(pair.old, output));
    set_errors(new, pair.new, output, carried(&origins, errors.0, errors.1));
    let values = leaf.slots().map_or((0.0, 0.0), |(slots, _)| stats::range(&slots.values()));
    let formula = &mut new.representation.features[pair.new].formula;
    let is_leaf = |node: &Node| match node {
        Node::Lookup(table) => Slots::Table(table.clone()).are_effects(),
        node => matches!(node, Node::Spline(_)),
    };
    if let Some(node) = formula.nodes().iter().position(is_leaf) {
        *formula = formula.replace(node, &leaf);
    }
    // The values are now effects as they stand.
    rescale(new, pair.new, output, coef);
    let mut ends = vec![values.0 * factors.0, values.0 * factors.1, values.1 * factors.0, values.1 * factors.1];
    if factor.is_some() {
        ends.extend([old_coef * before.range.0, old_coef * before.range.1]);
    }
    widen(new, old, pair.new, stats::range(&ends));
    labels
}

/// A feature's coefficient in each of the learner's own sums, whichever class is positive.
fn coefs_of(model: &Model, feature: usize) -> Vec<f64> {
    let sums = model.linear().map_or(1, |linear| linear.intercepts.len());
    let stated = model.coefs(feature).unwrap_or_else(|| vec![0.0; sums]);
    stated.into_iter().map(|coef| model.stated_sign() * coef).collect()
}

fn is_monotonic(model: &Model) -> bool {
    model.options.auto().is_some_and(|auto| auto.is_monotonic())
}

/// Each slot's standard error, from the model that estimated it.
fn carried(origins: &[Origin], new: Option<Vec<f64>>, old: Option<Vec<f64>>) -> Option<Vec<f64>> {
    let error = |origin: &Origin| match *origin {
        Origin::New(slot) => new.as_ref()?.get(slot).copied(),
        Origin::Old(slot) => match &old {
            Some(old) => old.get(slot).copied(),
            // The last slot is for all other rows, and says how little is known without any.
            None => new.as_ref()?.last().copied(),
        },
    };
    origins.iter().map(error).collect()
}

fn set_errors(model: &mut Model, feature: usize, output: usize, errors: Option<Vec<f64>>) {
    let Some(all) = &mut model.errors else { return };
    all.terms.retain(|term| (term.0, term.1) != (feature, output));
    all.terms.extend(errors.map(|errors| (feature, output, errors)));
}

/// Calls `change` on the learner and on each smaller model, with the input that each feature is there.
fn for_each_linear(model: &mut Model, mut change: impl FnMut(&mut Linear, &dyn Fn(usize) -> Option<usize>)) {
    if let Some(Fitted::Linear(linear)) = &mut model.learner {
        let inputs = &model.representation.inputs;
        change(linear, &|feature| inputs.iter().position(|input| input.source == Source::Feature(feature)));
    }
    for rung in &mut model.ladder {
        let features = &rung.features;
        change(&mut rung.linear, &|feature| features.iter().position(|&kept| kept == feature));
    }
}

fn set_coef(linear: &mut Linear, input: usize, output: usize, coef: f64) {
    match linear.terms.iter_mut().find(|term| (term.input, term.output) == (input, output)) {
        Some(term) => term.coef = coef,
        None => linear.terms.push(Term { input, output, coef }),
    }
}

/// Restates a feature whose values have been multiplied by its coefficient `by`, which thereby becomes 1.
fn rescale(model: &mut Model, position: usize, output: usize, by: f64) {
    for_each_linear(model, |linear, input_of| {
        let Some(input) = input_of(position) else { return };
        if by == 0.0 {
            set_coef(linear, input, output, 1.0);
        } else {
            linear.terms.iter_mut().filter(|term| term.input == input).for_each(|term| term.coef /= by);
        }
    });
    let feature = &mut model.representation.features[position];
    feature.range = stats::range(&[by * feature.range.0, by * feature.range.1]);
    feature.median *= by;
    feature.mean = feature.mean.map(|mean| by * mean);
    for input in model.representation.inputs.iter_mut().filter(|input| input.source == Source::Feature(position)) {
        input.center *= by;
        input.scale = if by == 0.0 { 1.0 } else { input.scale * by.abs() };
    }
}

/// Lets a feature take the values in `range` too, so that clipping does not undo what was kept.
fn widen(model: &mut Model, old: &Model, position: usize, range: (f64, f64)) {
    let coef = coefs_of(model, position)[0];
    let feature = &mut model.representation.features[position];
    let range = (feature.range.0.min(range.0), feature.range.1.max(range.1));
    feature.limits = Feature::new(feature.formula.clone(), feature.median, range).limits;
    feature.range = range;

    let Some((low, high)) = model.predictor_limits else { return };
    let mean = feature.mean.unwrap_or(feature.median);
    let (down, up) = stats::range(&[0.0, coef * (range.0 - mean), coef * (range.1 - mean)]);
    model.predictor_limits = Some((low + down, high + up));
    // A floor or a ceiling of the target stays, unless the old rows went beyond it.
    if let Some((floor, ceiling)) = &mut model.target_limits {
        let before = old.target_limits.or(old.predictor_limits).unwrap_or((*floor, *ceiling));
        *floor = if *floor == low { low + down } else { floor.min(before.0) };
        *ceiling = if *ceiling == high { high + up } else { ceiling.max(before.1) };
    }
}

fn note(mut kept: Vec<String>) -> Option<Note> {
    // Each of several classes has its own feature of the same formula.
    let mut seen = std::collections::HashSet::new();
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
