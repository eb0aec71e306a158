use super::*;
use crate::options::{AutoOptions, FitContext, Method, Options};
use crate::search::{Hooks, Training, fit};
use crate::table::{Column, Table, Task};

const PLAIN: crate::model::Decision = crate::model::Decision { positive: 1, threshold: None };

/// A model of `target(a, b)` with the fixed features `a` (0 to 3) and `b` (which rises with `a`).
fn model(rows: usize, task: Task, target: impl Fn(f64, f64) -> f64) -> Model {
    let a: Vec<f64> = (0..rows).map(|row| (row % 4) as f64).collect();
    let b: Vec<f64> = (0..rows).map(|row| (row % 4 + row / 4 % 25) as f64).collect();
    let target = Column::numbers("y", a.iter().zip(&b).map(|(&a, &b)| target(a, b)).collect());
    let table = Table::new(vec![Column::numbers("a", a), Column::numbers("b", b)], rows).unwrap();
    let auto = AutoOptions { effort: 0.0, fixed_features: vec!["a".into(), "b".into()], ..AutoOptions::default() };
    let options = Options { method: Method::Auto(auto), task: Some(task), threads: Some(1), ..Options::default() };
    let training = Training::new(&table, &target);
    fit(training, &options, &FitContext::default(), Hooks::default()).unwrap().model
}

fn held_out(target: &Target, weights: Option<&[f64]>, predictions: &Matrix) -> Plots {
    let mut plots = Plots::default();
    plots.add_held_out(target, weights, &[(&all_rows(target.rows()), predictions)], PLAIN);
    plots
}

#[test]
fn weights_act_as_repeats_in_a_profile() {
    let x = [1.0; 5];
    let y = [0.0, 0.0, 0.0, 0.0, 8.0];
    let profile = ProfileBins::even(&x, Some(&[1.0, 1.0, 1.0, 1.0, 4.0])).of_numbers(&y);
    assert_eq!((profile.x, profile.means, profile.spread), (vec![1.0], vec![vec![4.0]], vec![4.0]));
}

#[test]
fn no_bin_gives_a_row_away() {
    let x = [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0];
    assert_eq!(ProfileBins::even(&x, None).of_numbers(&x).means, [[0.125]]);
    assert!(ProfileBins::even(&x[..4], None).of_numbers(&x[..4]).x.is_empty());
}

#[test]
fn a_flat_tail_is_one_bin() {
    let x: Vec<f64> = (0..240).map(|row| (f64::from(row) / 4.0 - 60.0).exp()).collect();
    assert_eq!(ProfileBins::even(&x, None).of_numbers(&x).x.len(), 2);
}

#[test]
fn a_profile_follows_the_classes_that_the_feature_serves() {
    let x = [[0.0; 5], [1.0; 5]].concat();
    let labels = [0, 0, 0, 1, 4, 2, 2, 2, 2, 4];
    let bins = ProfileBins::even(&x, None);
    assert_eq!(bins.of_classes(&labels, 5, 1, &[]).classes, [0, 1, 2]);
    let served = bins.of_classes(&labels, 5, 1, &[0.0, 0.0, 0.0, 0.0, -3.0]);
    assert_eq!((served.classes, served.means), (vec![0, 2, 4], vec![vec![0.6, 0.0], vec![0.0, 0.8], vec![0.2, 0.2]]));
}

#[test]
fn rounding_keeps_values_far_from_zero_apart() {
    assert_eq!(profile::shortened(vec![4_864_900.123_456, 4_864_967.987_654]), [4_864_900.12, 4_864_967.99]);
}

#[test]
fn a_feature_has_its_profile_and_its_spread() {
    let model = model(400, Task::Regression, |a, b| 10.0 * (b - a));
    let a = model.features().iter().position(|feature| feature.name.ends_with("_a")).unwrap();
    let profile = &model.plots.features[a];
    assert_eq!((&profile.x, &profile.means[0]), (&vec![0.0, 1.0, 2.0, 3.0], &vec![120.0; 4]));
    let spread = model.plots.spreads[a][0].as_ref().unwrap();
    assert_eq!((spread.ends, spread.is_whole, &spread.shares), ((0.0, 3.0), true, &vec![0.25; 4]));
    let smaller = model.plots.of_smaller(&[a]);
    assert_eq!(smaller.features, std::slice::from_ref(profile));
    assert!(model.plots.density.is_some() && smaller.density.is_none() && smaller.calibration.is_none());
}

#[test]
fn confusion_and_calibration_match_a_count_by_hand() {
    let target = Target::Classes { labels: vec![0, 0, 0, 0, 1, 1, 1, 1, 1, 0], count: 2 };
    let second: Vec<f64> = [[0.25; 5], [0.75; 5]].concat();
    let predictions = Matrix::from_columns(10, [second.iter().map(|p| 1.0 - p).collect(), second]);
    let weights = [1.0, 1.0, 1.0, 1.0, 4.0, 1.0, 1.0, 1.0, 1.0, 1.0];
    let plots = held_out(&target, Some(&weights), &predictions);
    assert_eq!(plots.confusion.unwrap().counts, [[4.0, 1.0], [4.0, 4.0]]);
    let calibration = plots.calibration.unwrap();
    assert_eq!((calibration.x, calibration.means), (vec![0.25, 0.75], vec![vec![0.5, 0.8]]));
}

#[test]
fn one_wild_prediction_does_not_squeeze_the_density() {
    let actual: Vec<f64> = (0..1000).map(f64::from).collect();
    let predicted = [&actual[..999], &[1e9]].concat();
    let density = held_out(&Target::Numbers(actual), None, &Matrix::from_columns(1000, [predicted])).density.unwrap();
    assert!(density.range.1 < 2000.0 && density.outside == 0.001);
    assert!(density.squares.iter().all(|(predicted, actual, _)| predicted == actual));
    assert_eq!(density.squares.iter().map(|(_, _, rows)| rows).sum::<f64>(), 999.0);
}

#[test]
fn the_size_grows_with_neither_rows_nor_classes() {
    let length = |model: Model| serde_json::to_string(&model.plots).unwrap().len();
    assert!(length(model(12_000, Task::Regression, |a, b| a * b)) < 3000);
    assert!(length(model(300, Task::Classification, |_, b| b)) < 3000);
}

#[test]
fn extreme_values_leave_a_file_that_loads() {
    for scale in [0.0, 1e-300, 1e148] {
        let model = model(40, Task::Regression, |a, b| scale * a * b);
        assert_eq!(Model::from_json(&model.to_json()).unwrap().plots, model.plots);
    }
    let wild = Matrix::from_columns(2, [[f64::MAX, f64::NAN]]);
    assert_eq!(held_out(&Target::Numbers(vec![0.0, 1.0]), None, &wild), Plots::default());
}

#[test]
fn damaged_summaries_are_refused() {
    let numbers = model(100, Task::Regression, |a, b| a * b);
    let classes = model(100, Task::Classification, |a, _| a);
    type Damage = fn(&mut Plots);
    let damages: [(&Model, Damage); 9] = [
        (&numbers, |plots| plots.features.truncate(1)),
        (&numbers, |plots| plots.features[0].spread.truncate(1)),
        (&numbers, |plots| plots.features[0].means.clear()),
        (&numbers, |plots| plots.density.as_mut().unwrap().squares[0].0 = Density::SIDE),
        (&numbers, |plots| plots.density.as_mut().unwrap().range = (1.0, 1.0)),
        (&classes, |plots| plots.features[0].classes[0] = 4),
        (&classes, |plots| plots.calibration.as_mut().unwrap().means[0][0] = 2.0),
        (&classes, |plots| plots.confusion.as_mut().unwrap().counts[1].truncate(3)),
        (&classes, |plots| plots.confusion.as_mut().unwrap().classes[3] = 9),
    ];
    for (model, damage) in damages {
        let mut model = Model::from_json(&model.to_json()).unwrap();
        damage(&mut model.plots);
        assert!(Model::from_json(&model.to_json()).unwrap_err().to_string().contains("its plot"));
    }
}
