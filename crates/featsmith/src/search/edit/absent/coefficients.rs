//! The coefficients of rules and slopes that the new rows cannot tell.
//!
//! Without level c, the rule `shop == "c"` is constant, and the rules for all other levels add up to a constant. Along
//! each such direction any coefficients fit the rows alike, so the old ones are taken.

use super::{Pair, coefs_of, for_each_linear, is_monotonic, set_coef, set_errors};
use crate::eval::Tape;
use crate::formula::{Formula, Node};
use crate::linear::vector::{add_scaled, dot};
use crate::model::Model;
use crate::table::{Data, Matrix, stats};

/// A column follows from others if they leave less than this share of its length.
const DEPENDENCE: f64 = 1e-8;

/// Moves the coefficients along each direction that the rows leave open, and returns the features that this concerns.
pub(super) fn keep(new: &mut Model, old: &Model, pairs: &[Pair], data: &Data) -> Vec<Pair> {
    let is_closed = |formula: &Formula| formula.slots().is_none();
    let closed: Vec<Pair> = pairs.iter().copied().filter(|pair| is_closed(&new.features()[pair.new].formula)).collect();
    let is_affected: Vec<bool> = closed.iter().map(|pair| is_affected(new, old, *pair, data)).collect();
    if !is_affected.contains(&true) {
        return Vec::new();
    }
    let (all, _) = new.representation.feature_values(data, 0..data.rows(), false, &mut Tape::default());
    let values = Matrix::from_columns(data.rows(), closed.iter().map(|pair| all.column(pair.new)));
    let means: Vec<f64> = values.columns().map(|column| stats::mean(column, None)).collect();
    let mut kept = Vec::new();
    for direction in open_directions(&values, &means) {
        let members: Vec<usize> = (0..closed.len()).filter(|&at| direction[at] != 0.0).collect();
        if !members.iter().any(|&at| is_affected[at]) {
            continue;
        }
        let steps: Vec<Step> =
            members.iter().map(|&at| Step { pair: closed[at], share: direction[at], mean: means[at] }).collect();
        for output in 0..old.linear().map_or(0, |linear| linear.intercepts.len()) {
            move_to_old(new, old, &steps, output);
        }
        kept.extend(steps.iter().map(|step| step.pair));
    }
    kept
}

/// Whether a feature has become constant, or tests a category of which a level is absent.
fn is_affected(new: &Model, old: &Model, pair: Pair, data: &Data) -> bool {
    let (feature, before) = (&new.features()[pair.new], &old.features()[pair.old]);
    if feature.range.0 == feature.range.1 {
        return before.range.0 < before.range.1;
    }
    feature.formula.nodes().iter().any(|node| {
        let Node::Equals(variable, _) = *node else { return false };
        let count = new.schema.variable(variable).levels().map_or(0, <[String]>::len);
        super::splines::levels_present(variable, count, data).contains(&false)
    })
}

/// An orthonormal basis of the combinations of columns that are constant, by Gram-Schmidt.
fn open_directions(values: &Matrix, means: &[f64]) -> Vec<Vec<f64>> {
    /// A vector over the rows, and the combination of the centred columns that gives it.
    struct Combined {
        rows: Vec<f64>,
        shares: Vec<f64>,
    }
    let (mut basis, mut directions): (Vec<Combined>, Vec<Vec<f64>>) = Default::default();
    for (position, column) in values.columns().enumerate() {
        let mut rest = Combined {
            rows: column.iter().map(|value| value - means[position]).collect(),
            shares: vec![0.0; means.len()],
        };
        rest.shares[position] = 1.0;
        for known in &basis {
            let along = dot(&rest.rows, &known.rows) / dot(&known.rows, &known.rows);
            add_scaled(&mut rest.rows, -along, &known.rows);
            add_scaled(&mut rest.shares, -along, &known.shares);
        }
        if length(&rest.rows) > DEPENDENCE * length(column) {
            basis.push(rest);
            continue;
        }
        let mut direction = rest.shares;
        for known in &directions {
            let along = dot(&direction, known);
            add_scaled(&mut direction, -along, known);
        }
        let length = length(&direction);
        let unit = direction.iter().map(|share| if share.abs() < DEPENDENCE * length { 0.0 } else { share / length });
        directions.push(unit.collect());
    }
    directions
}

fn length(vector: &[f64]) -> f64 {
    dot(vector, vector).sqrt()
}

/// One feature's part in an open direction.
struct Step {
    pair: Pair,
    share: f64,
    /// The feature's mean on the new rows, by which the intercept makes up for the step.
    mean: f64,
}

/// Moves one sum along a direction, to where it is nearest to the old coefficients. No fitted value changes.
fn move_to_old(new: &mut Model, old: &Model, steps: &[Step], output: usize) {
    let before: Vec<f64> = steps.iter().map(|step| coefs_of(old, step.pair.old)[output]).collect();
    if before.iter().all(|&coef| coef == 0.0) {
        return;
    }
    let keeps_signs = is_monotonic(new);
    for_each_linear(new, |linear, input_of| {
        let Some(inputs) = steps.iter().map(|step| input_of(step.pair.new)).collect::<Option<Vec<usize>>>() else {
            return;
        };
        let coefs: Vec<f64> = inputs.iter().map(|&input| linear.coefs(input)[output]).collect();
        let distance: f64 = (0..steps.len()).map(|at| steps[at].share * (before[at] - coefs[at])).sum();
        let moved: Vec<f64> = (0..steps.len()).map(|at| coefs[at] + distance * steps[at].share).collect();
        if keeps_signs && (0..steps.len()).any(|at| moved[at] * before[at] < 0.0) {
            return;
        }
        for at in 0..steps.len() {
            set_coef(linear, inputs[at], output, moved[at]);
            linear.intercepts[output] -= (moved[at] - coefs[at]) * steps[at].mean;
        }
    });
    for step in steps {
        set_errors(new, step.pair.new, output, old.errors_of(step.pair.old, output));
    }
}
