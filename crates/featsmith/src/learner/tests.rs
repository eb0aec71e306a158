//! The expected numbers are those of scikit-learn 1.9 on the same table, from the estimator named beside each.

use super::tree::Branch;
use super::*;
use crate::control::Control;
use crate::objective::LossOptions;
use LearnerKind::{Knn, Lasso, LinearSvr, Svr, Tree};

const ROWS: usize = 150;

fn cell(row: usize, column: usize) -> f64 {
    3.4 * ((((row + 1).pow(2) as f64) * (column as f64 + 2.5).sqrt()).fract() - 0.5)
}

fn inputs(rows: std::ops::Range<usize>) -> Matrix {
    Matrix::from_columns(rows.len(), (0..6).map(|column| rows.clone().map(|row| cell(row, column)).collect::<Vec<_>>()))
}

fn signal(row: usize) -> f64 {
    cell(row, 0) - 0.5 * cell(row, 1) + 0.6 * cell(row, 2) * cell(row, 0) + 0.4 * cell(row, 6)
}

fn numbers(rows: usize, of: impl Fn(f64) -> f64) -> Target {
    Target::Numbers((0..rows).map(|row| of(signal(row))).collect())
}

fn classes(rows: usize, cuts: &[f64]) -> Target {
    let label = |row| cuts.iter().filter(|&&cut| signal(row) > cut).count() as u32;
    Target::Classes { labels: (0..rows).map(label).collect(), count: cuts.len() + 1 }
}

fn weights() -> Vec<f64> {
    (0..ROWS).map(|row| 1.0 + 0.5 * cell(row, 7)).collect()
}

fn objective(target: &Target, loss: &str) -> Objective {
    let classes = if target.width() > 1 { target.width() } else { 0 };
    Objective::new(&LossOptions { loss: loss.to_owned(), ..LossOptions::default() }, classes).unwrap()
}

fn fit(kind: LearnerKind, target: &Target, weights: Option<&[f64]>, loss: &str) -> Fitted {
    let fold = |held: u32| {
        let (test, train) = (0..ROWS as u32).partition(|row| row % 5 == held);
        Fold { train, test }
    };
    let x = inputs(0..ROWS);
    let folds: Vec<Fold> = (0..5).map(fold).collect();
    let objective = &objective(target, loss);
    let watch = &Watch::default();
    let lesson = Lesson { x: &x, target, weights, folds: &folds, objective, offsets: None, seed: 0, watch };
    Fitted::new(kind, &lesson).unwrap()
}

#[track_caller]
fn assert_predicts(fitted: &Fitted, expected: [f64; 4], tolerance: f64) {
    let predictions = fitted.predict(&inputs(ROWS..ROWS + 4));
    let found = predictions.column(usize::from(predictions.width() > 1));
    assert!(found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < tolerance), "{found:?}");
}

#[test]
fn linear_learners_match_scikit_learn() {
    let weights = weights();
    let fit = |kind, target: &Target| fit(kind, target, Some(&weights), "squared");
    let y = numbers(ROWS, |y| y);
    let two = classes(ROWS, &[0.0]);
    let three = classes(ROWS, &[-0.5, 0.6]);
    // Lasso, at the penalty where LassoCV's errors on the same grid and folds have the least weighted sum
    assert_predicts(&fit(Lasso, &y), [-0.2378, 0.3229, 1.7858, -0.7538], 1e-4);
    // LogisticRegression with l1_ratio 0, and then 1
    assert_predicts(&fit(LearnerKind::Linear, &two), [0.1636, 0.7762, 0.9938, 0.2121], 1e-3);
    assert_predicts(&fit(LearnerKind::Linear, &three), [0.4944, 0.2761, 0.0126, 0.6599], 1e-3);
    assert_predicts(&fit(Lasso, &two), [0.1733, 0.765, 0.9953, 0.1602], 1e-3);
    assert_predicts(&fit(Lasso, &three), [0.556, 0.3019, 0.0069, 0.6373], 1e-3);
    // LinearSVR on the standardised target
    assert_predicts(&fit(LinearSvr, &y), [-0.3494, 0.562, 2.206, -1.095], 0.03);
    // PoissonRegressor(alpha=1/total weight) on the counts over their mean
    let counts = numbers(ROWS, |y| (y / 2.0).exp().floor());
    let poisson = self::fit(LearnerKind::Linear, &counts, Some(&weights), "poisson");
    assert_predicts(&poisson, [0.2288, 0.8368, 4.1912, 0.1294], 1e-3);
}

#[test]
fn learners_of_distance_match_scikit_learn() {
    let fit = |kind, target: &Target| fit(kind, target, None, "squared");
    // SVR on the standardised target, KNeighborsRegressor and KNeighborsClassifier
    assert_predicts(&fit(Svr, &numbers(ROWS, |y| y)), [-0.2118, 0.493, 1.5559, -0.1863], 2e-3);
    assert_predicts(&fit(Knn, &numbers(ROWS, |y| y)), [-0.4647, 0.5106, 1.4061, 0.0067], 1e-4);
    assert_predicts(&fit(Knn, &classes(ROWS, &[-0.5, 0.6])), [0.4, 0.2, 0.0, 0.2], 1e-12);
}

#[test]
fn trees_begin_with_the_splits_of_scikit_learn_and_end_pure() {
    let regression = [(0, 0.0296), (1, -0.0732), (0, 0.9435), (1, -0.9934), (2, 0.1046), (1, -0.2839), (2, 1.4545)];
    let entropy = [(0, -0.1294), (1, -0.0732), (1, -0.0484), (3, 0.8778), (2, -0.017), (5, -1.1318), (0, 0.7883)];
    for (target, expected) in [(numbers(ROWS, |y| y), regression), (classes(ROWS, &[-0.5, 0.6]), entropy)] {
        let Fitted::Tree(tree) = fit(Tree, &target, Some(&weights()), "squared") else { panic!() };
        for (branch, (column, cut)) in tree.branches.iter().zip(expected) {
            let Branch::Split { input, threshold, .. } = branch else { panic!() };
            assert!(*input == column && (threshold - cut).abs() < 1e-4, "{branch:?}");
        }
        assert_eq!(tree.predict(&inputs(0..ROWS)).column(0), target.column(0));
    }
}

#[test]
fn rows_of_little_weight_have_little_say() {
    let spoilt = |row: usize| row.is_multiple_of(3);
    let target = Target::Numbers((0..ROWS).map(|row| if spoilt(row) { 9.0 } else { signal(row) }).collect());
    let weights: Vec<f64> = (0..ROWS).map(|row| if spoilt(row) { 1e-6 } else { 1.5 }).collect();
    for kind in [Lasso, LinearSvr, Svr, Knn] {
        let predictions = fit(kind, &target, Some(&weights), "squared").predict(&inputs(ROWS..2 * ROWS));
        assert!(stats::mean(predictions.column(0), None).abs() < 0.4, "{kind:?}");
    }
}

#[test]
fn the_units_of_the_target_do_not_matter() {
    for (_, kind) in LearnerKind::NAMES {
        let plain = fit(kind, &numbers(ROWS, |y| y), None, "squared").predict(&inputs(ROWS..ROWS + 4));
        let huge = fit(kind, &numbers(ROWS, |y| 1e140 * (y + 1e3)), None, "squared");
        assert_predicts(&huge, std::array::from_fn(|row| 1e140 * (plain.at(row, 0) + 1e3)), 2e137);
    }
}

#[test]
fn odd_and_stopped_fits_give_a_finite_model_that_saves() {
    let stopped = Control::new(Some(1), Some(1e-9), None).unwrap().watch;
    let shapes = [(1, 3), (2, 3), (5, 40), (40, 3)];
    for ((rows, width), watch) in shapes.into_iter().zip([Watch::default(), stopped].iter().cycle()) {
        let column = |column| (0..rows).map(|row| if column == 0 { 0.0 } else { cell(row, column / 2) }).collect();
        let x = Matrix::from_columns::<Vec<f64>>(rows, (0..width).map(column));
        let targets = [
            (numbers(rows, |y| y), "squared"),
            (numbers(rows, |_| 7.0), "squared"),
            (numbers(rows, |_| 0.0), "poisson"),
            (numbers(rows, |_| 0.0), "tweedie"),
            (numbers(rows, f64::exp), "gamma"),
            (numbers(rows, |_| 7.0), "huber"),
            (numbers(rows, |y| y), "quantile"),
            (classes(rows, &[99.0]), "squared"),
            (classes(rows, &[-99.0, 0.0, 99.0]), "squared"),
        ];
        for ((target, loss), (_, kind)) in targets.iter().flat_map(|case| LearnerKind::NAMES.map(|kind| (case, kind))) {
            let objective = &objective(target, loss);
            let lesson = Lesson { x: &x, target, weights: None, folds: &[], objective, offsets: None, seed: 1, watch };
            let Ok(fitted) = Fitted::new(kind, &lesson) else {
                assert!(!kind.is_linear() && !objective.is_quadratic());
                continue;
            };
            assert!(fitted.is_valid(width, target.width()), "{kind:?} on {rows} rows");
            assert!(fitted.predict(&x).values().iter().all(|value| value.is_finite()));
            assert_eq!(serde_json::from_str::<Fitted>(&serde_json::to_string(&fitted).unwrap()).unwrap(), fitted);
        }
    }
}

#[test]
fn a_damaged_learner_is_refused() {
    let damages = [
        (Knn, classes(ROWS, &[0.0]), "\"labels\":[", "\"labels\":[0,"),
        (Knn, classes(ROWS, &[0.0]), ",1,", ",2,"),
        (Knn, classes(ROWS, &[0.0]), "\"weights\":null", "\"weights\":[1.0]"),
        (Knn, numbers(ROWS, |y| y), "\"values\":[", "\"values\":[0.5,"),
        (Svr, numbers(ROWS, |y| y), "\"coefs\":[", "\"coefs\":[0.5,"),
        (Svr, numbers(ROWS, |y| y), "\"gamma\":", "\"gamma\":-"),
        (Tree, numbers(ROWS, |y| y), "\"left\":3", "\"left\":0"),
        (Tree, classes(ROWS, &[0.0]), "[1.0,0.0]", "[2.0,-1.0]"),
    ];
    for (kind, target, old, new) in damages {
        let text = serde_json::to_string(&fit(kind, &target, None, "squared")).unwrap();
        let is_valid = |text: &str| serde_json::from_str::<Fitted>(text).unwrap().is_valid(6, target.width());
        assert!(is_valid(&text));
        assert!(!is_valid(&text.replacen(old, new, 1)), "{new}");
    }
}
