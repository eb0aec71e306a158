//! Out-of-fold values of effect tables, so that a learner never sees a row's own target in its features.

use super::auto::EntityTable;
use super::problem::Problem;
use crate::control::Watch;
use crate::effect::{as_effect, out_of_fold};
use crate::eval::{Tape, keys};
use crate::formula::{Formula, Lookup};
use crate::model::{Design, Override, Representation, View};
use crate::random::stream;
use crate::table::{Fold, Partition, all_rows, entity_folds};

/// The folds where those of the fit cannot serve.
const FOLDS: usize = 5;

/// For each feature with an effect table on a category or codes, its values on `rows` with the table refitted without
/// each row's fold. Tables on amounts alone are left as they are: their cells are few and full.
pub(super) fn cross_fit(problem: &Problem, design: &Design, rows: &[u32]) -> Vec<Override> {
    let is_at_risk = |table: &&Lookup| table.needs_cross_fitting();
    let at_risk = |&feature: &usize| {
        design.features[feature].factors().iter().filter_map(as_effect).any(|table| is_at_risk(&table))
    };
    let features: Vec<usize> = (0..design.features.len()).filter(at_risk).collect();
    let Some(linear) = design.linear.as_ref().filter(|_| !features.is_empty()) else { return Vec::new() };
    let (data, weights, mut tape) =
        (problem.data_for(&design.features, rows), problem.weights_of(rows), Tape::default());
    let bare = Design::new(design.features.clone(), View::FEATURES);
    let representation = Representation::learn(&bare, &[], &problem.schema, &data, weights.as_deref()).0;
    let sums = linear.sums(&representation.feature_values(&data, 0..rows.len(), false, &mut tape).0);
    let (response, usual_folds) = (problem.response(rows), inner_folds(problem, rows));
    // Folds that keep each entity whole would give every row the prior of the entities' own table.
    let folds_within_entities = shuffled_folds(problem, rows.len());
    let objective = problem.objective.under(linear.link);
    let derivatives = objective.adapted(&response, &sums).unwrap_or(objective).derivatives(&response, 0, sums);
    let mut overrides = Vec::new();
    for feature in features {
        let coefs = linear.coefs(feature);
        let is_entity_table = EntityTable::is_feature(&design.features[feature], problem);
        let folds = if is_entity_table { &folds_within_entities } else { &usual_folds };
        let (parts, mut crossed) = (design.features[feature].factors(), vec![1.0; rows.len()]);
        for (i, part) in parts.iter().enumerate() {
            let values = match as_effect(part).filter(is_at_risk) {
                None => tape.column(part, &data),
                Some(table) => {
                    let rest = Formula::product(
                        parts.iter().enumerate().filter(|(j, _)| *j != i).map(|(_, part)| part.clone()),
                    );
                    let rest = rest.map_or(vec![1.0; rows.len()], |rest| tape.column(&rest, &data));
                    let pull = |row: usize| {
                        let (gradient, hessian) = derivatives.along(row, &coefs);
                        (-rest[row] * gradient, rest[row] * rest[row] * hessian)
                    };
                    let pulls: Vec<(f64, f64)> = (0..rows.len()).map(pull).collect();
                    out_of_fold(table, &keys(&table.axes, &data, 0..rows.len()), |row| pulls[row], folds)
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

/// As [`cross_fit`] on all rows. An interrupt leaves time for only those of the first trial.
pub(super) fn cross_fit_in_time(problem: &Problem, design: &Design, watch: &Watch) -> Vec<Override> {
    let rows = match problem.trials.first().filter(|_| watch.interrupted() && problem.trials != problem.folds) {
        Some(trial) => trial.train.clone(),
        None => all_rows(problem.rows()),
    };
    cross_fit(problem, design, &rows)
}

/// The user's folds where they hold out most rows, so that ordered rows only see earlier ones.
fn inner_folds(problem: &Problem, rows: &[u32]) -> Vec<Fold> {
    let folds = Fold::within(&problem.folds, rows);
    if 2 * folds.iter().map(|fold| fold.test.len()).sum::<usize>() >= rows.len() {
        return folds;
    }
    shuffled_folds(problem, rows.len())
}

fn shuffled_folds(problem: &Problem, rows: usize) -> Vec<Fold> {
    let each_alone = Partition::by(0..rows);
    entity_folds(&each_alone, FOLDS, &mut stream(problem.options.seed, &[11]))
}
