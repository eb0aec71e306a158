//! The coefficients of rules and slopes that the new rows cannot tell.
//!
//! Without level c, the rule `shop == "c"` is constant, and the rules for all other levels add up to a constant. Along
//! each such direction any coefficients fit the rows alike, so the old ones are taken.

use super::amend::{coefs_of, for_each_linear, set_coef, set_errors};
use super::{FeaturePair, is_monotonic, levels_present};
use crate::eval::Tape;
use crate::formula::{Formula, Node};
use crate::linear::Linear;
use crate::model::Model;
use crate::table::{Data, Matrix, stats};
use crate::vector::{add_scaled, dot};

/// A column follows from others if they leave less than this share of its length.
const DEPENDENCE: f64 = 1e-8;

/// Moves the coefficients along each direction that the rows leave open, and returns the features that this concerns.
pub(super) fn keep(new: &mut Model, old: &Model, pairs: &[FeaturePair], data: &Data) -> Vec<FeaturePair> {
    let is_closed = |formula: &Formula| formula.slots().is_none();
    let closed: Vec<FeaturePair> =
        pairs.iter().copied().filter(|pair| is_closed(&new.features()[pair.new].formula)).collect();
    let is_affected: Vec<bool> = closed.iter().map(|pair| is_affected(new, old, *pair, data)).collect();
    if !is_affected.contains(&true) {
        return Vec::new();
    }
    let (all, _) = new.representation.feature_values(data, 0..data.rows(), false, &mut Tape::default());
    let values = Matrix::from_columns(data.rows(), closed.iter().map(|pair| all.column(pair.new)));
    let means: Vec<f64> = values.columns().map(|column| stats::mean(column, None)).collect();
    let mut kept = Vec::new();
    for direction in open_directions(&values, &means) {
        let members: Vec<usize> = (0..closed.len()).filter(|&member| direction[member] != 0.0).collect();
        if !members.iter().any(|&member| is_affected[member]) {
            continue;
        }
        let part =
            |&member: &usize| DirectionPart { pair: closed[member], share: direction[member], mean: means[member] };
        let parts: Vec<DirectionPart> = members.iter().map(part).collect();
        for output in 0..old.linear().map_or(0, |linear| linear.intercepts.len()) {
            move_to_old(new, old, &parts, output);
        }
        kept.extend(parts.iter().map(|part| part.pair));
    }
    kept
}

/// Whether a feature has become constant, or tests a category of which a level is absent.
fn is_affected(new: &Model, old: &Model, pair: FeaturePair, data: &Data) -> bool {
    let feature = &new.features()[pair.new];
    let (least, greatest) = feature.range;
    if least == greatest {
        let (old_least, old_greatest) = old.features()[pair.old].range;
        return old_least < old_greatest;
    }
    feature.formula.nodes().iter().any(|node| {
        let Node::Equals(variable, _) = *node else { return false };
        levels_present(variable, &new.schema, data).contains(&false)
    })
}

/// A combination of the centred columns.
struct ColumnCombination {
    /// Its value on each row.
    values: Vec<f64>,
    /// The share of each column in it.
    shares: Vec<f64>,
}

/// An orthonormal basis of the combinations of columns that are constant, by Gram-Schmidt.
fn open_directions(columns: &Matrix, means: &[f64]) -> Vec<Vec<f64>> {
    let mut basis: Vec<ColumnCombination> = Vec::new();
    let mut directions = Vec::new();
    for (position, column) in columns.columns().enumerate() {
        let mut residual = ColumnCombination {
            values: column.iter().map(|value| value - means[position]).collect(),
            shares: vec![0.0; means.len()],
        };
        residual.shares[position] = 1.0;
        for known in &basis {
            let along = dot(&residual.values, &known.values) / dot(&known.values, &known.values);
            add_scaled(&mut residual.values, -along, &known.values);
            add_scaled(&mut residual.shares, -along, &known.shares);
        }
        if length(&residual.values) > DEPENDENCE * length(column) {
            basis.push(residual);
        } else {
            directions.push(orthonormal_to(&directions, residual.shares));
        }
    }
    directions
}

/// What the `known` unit vectors leave of a direction, at length 1. Shares that are only rounding become 0.
fn orthonormal_to(known: &[Vec<f64>], mut direction: Vec<f64>) -> Vec<f64> {
    for unit in known {
        let along = dot(&direction, unit);
        add_scaled(&mut direction, -along, unit);
    }
    let length = length(&direction);
    direction.iter().map(|share| if share.abs() < DEPENDENCE * length { 0.0 } else { share / length }).collect()
}

fn length(vector: &[f64]) -> f64 {
    dot(vector, vector).sqrt()
}

/// One feature's part in an open direction.
struct DirectionPart {
    pair: FeaturePair,
    share: f64,
    /// The feature's mean on the new rows, by which the intercept makes up for a step.
    mean: f64,
}

/// Moves one linear predictor along a direction, in the learner and in each smaller model that has all its features.
fn move_to_old(new: &mut Model, old: &Model, parts: &[DirectionPart], output: usize) {
    let old_coefs: Vec<f64> = parts.iter().map(|part| coefs_of(old, part.pair.old)[output]).collect();
    if old_coefs.iter().all(|&coef| coef == 0.0) {
        return;
    }
    let keeps_signs = is_monotonic(new);
    for_each_linear(new, |linear, input_of| {
        let inputs: Option<Vec<usize>> = parts.iter().map(|part| input_of(part.pair.new)).collect();
        if let Some(inputs) = inputs {
            move_along(linear, &inputs, output, parts, &old_coefs, keeps_signs);
        }
    });
    for part in parts {
        set_errors(new, part.pair.new, output, old.errors_of(part.pair.old, output));
    }
}

/// Moves the coefficients of `inputs` to where the direction comes nearest to the old ones. No fitted value changes.
fn move_along(
    linear: &mut Linear,
    inputs: &[usize],
    output: usize,
    parts: &[DirectionPart],
    old_coefs: &[f64],
    keeps_signs: bool,
) {
    let coefs: Vec<f64> = inputs.iter().map(|&input| linear.coefs(input)[output]).collect();
    let distance: f64 = (0..parts.len()).map(|i| parts[i].share * (old_coefs[i] - coefs[i])).sum();
    let moved: Vec<f64> = parts.iter().zip(&coefs).map(|(part, coef)| coef + distance * part.share).collect();
    if keeps_signs && moved.iter().zip(old_coefs).any(|(moved, old)| moved * old < 0.0) {
        return;
    }
    for (i, part) in parts.iter().enumerate() {
        set_coef(linear, inputs[i], output, moved[i]);
        linear.intercepts[output] -= (moved[i] - coefs[i]) * part.mean;
    }
}
