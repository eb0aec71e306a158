//! Out-of-fold values of effect tables, so that a learner never sees a row's own target in its features.

use super::tables::as_effect;
use super::term::{factors, product};
use crate::eval::{Tape, keys};
use crate::formula::Lookup;
use crate::model::{Design, Override, Representation, View};
use crate::search::Problem;
use crate::table::{Fold, all_rows, stats};

/// For each feature with an effect table on a category, its values on `rows` with the table refitted without each
/// row's fold. Tables on numbers alone are left as they are: their cells are few and full.
pub(in crate::search) fn cross_fit(problem: &Problem, design: &Design, rows: &[u32]) -> Vec<Override> {
    let is_at_risk = |table: &&Lookup| table.has_category();
    let at_risk = |&feature: &usize| {
        factors(&design.features[feature]).iter().filter_map(as_effect).any(|table| is_at_risk(&table))
    };
    let features: Vec<usize> = (0..design.features.len()).filter(at_risk).collect();
    let Some(linear) = design.linear.as_ref().filter(|_| !features.is_empty()) else { return Vec::new() };
    let (data, weights, mut tape) =
        (problem.data_for(&design.features, rows), problem.weights_of(rows), Tape::default());
    let bare = Design::new(design.features.clone(), View::default());
    let representation = Representation::learn(&bare, &[], &problem.schema, &data, weights.as_deref()).0;
    let means =
        linear.link.means(linear.sums(&representation.feature_values(&data, 0..rows.len(), false, &mut tape).0));
    let (goals, folds) = (linear.link.goals(&problem.target.take(rows)), inner_folds(problem, rows));
    let mut overrides = Vec::new();
    for feature in features {
        let coefs = linear.coefs(feature);
        let output = (0..coefs.len()).max_by(|&a, &b| coefs[a].abs().total_cmp(&coefs[b].abs())).unwrap_or(0);
        let (parts, mut crossed) = (factors(&design.features[feature]), vec![1.0; rows.len()]);
        for (i, part) in parts.iter().enumerate() {
            let values = match as_effect(part).filter(is_at_risk) {
                None => tape.column(part, &data),
                Some(table) => {
                    let rest = product(parts.iter().enumerate().filter(|(j, _)| *j != i).map(|(_, part)| part.clone()));
                    let rest = rest.map_or(vec![1.0; rows.len()], |rest| tape.column(&rest, &data));
                    let pull = |row: usize| {
                        let (g, weight, mean) =
                            (coefs[output] * rest[row], stats::weight(weights.as_deref(), row), means.at(row, output));
                        (weight * g * (goals.at(row, output) - mean), weight * g * g * linear.link.curvature(mean))
                    };
                    out_of_fold(table, &keys(&table.axes, &data, 0..rows.len()), pull, &folds)
                }
            };
            crossed.iter_mut().zip(values).for_each(|(crossed, value)| *crossed *= value);
        }
        let mut values = vec![f64::NAN; problem.rows()];
        for (&row, value) in rows.iter().zip(crossed) {
            values[row as usize] = if value.is_finite() { value } else { representation.features[feature].median };
        }
        overrides.push(Override { feature, values });
    }
    overrides
}

/// The user's folds where they hold out most rows, so that ordered rows only see earlier ones.
fn inner_folds(problem: &Problem, rows: &[u32]) -> Vec<Fold> {
    let folds = Fold::within(&problem.folds, rows);
    if 2 * folds.iter().map(|fold| fold.test.len()).sum::<usize>() >= rows.len() {
        return folds;
    }
    let split = |part: u32| all_rows(rows.len()).into_iter().partition(|row| row % 5 != part);
    (0..5).map(split).map(|(train, test)| Fold { train, test }).collect()
}

/// Each test row's cell, estimated from its fold's training rows. `pull` gives a row's gradient and curvature in
/// the table's units. A row that no fold holds out gets the prior.
fn out_of_fold(table: &Lookup, keys: &[Option<u64>], pull: impl Fn(usize) -> (f64, f64), folds: &[Fold]) -> Vec<f64> {
    let cells: Vec<Option<usize>> =
        keys.iter().map(|key| table.cells.binary_search_by_key(&(*key)?, |cell| cell.key).ok()).collect();
    let effects: Vec<f64> = table.cells.iter().map(|cell| cell.value - table.prior).collect();
    let totals = |rows: &[u32]| {
        let mut totals = vec![(0.0, 0.0); table.cells.len()];
        for (row, cell) in rows.iter().filter_map(|&row| Some((row as usize, cells[row as usize]?))) {
            let (gradient, curvature) = pull(row);
            if gradient.is_finite() && curvature.is_finite() {
                totals[cell] = (totals[cell].0 + gradient + curvature * effects[cell], totals[cell].1 + curvature);
            }
        }
        totals
    };
    // The shrinkage λ under which all rows would give the table as it stands: effect = s / (n + λ).
    let (mut excess, mut squares) = (0.0, 0.0);
    for ((s, n), effect) in totals(&all_rows(keys.len())).into_iter().zip(&effects) {
        (excess, squares) = (excess + effect * (s - n * effect), squares + effect * effect);
    }
    let shrinkage = (excess / squares).max(f64::MIN_POSITIVE);
    let mut values = vec![table.prior; keys.len()];
    for fold in folds {
        let totals = totals(&fold.train);
        for (row, cell) in fold.test.iter().filter_map(|&row| Some((row as usize, cells[row as usize]?))) {
            values[row] = table.prior + totals[cell].0 / (totals[cell].1 + shrinkage);
        }
    }
    values
}
