//! Every loss in [`LOSSES`] is tested here without being named, so a new one is covered too.

use super::*;

const RESPONSES: [f64; 5] = [0.0, 0.3, 1.0, 2.5, 9.0];
const PREDICTORS: [f64; 6] = [-3.1, -0.9, 0.1, 0.8, 2.2, 4.0];

fn named(loss: &str) -> LossOptions {
    LossOptions { loss: loss.to_owned(), power: 1.3, quantile: 0.8, ..LossOptions::default() }
}

fn regressions() -> impl Iterator<Item = Objective> {
    let log = LossOptions { link: LinkChoice::Log, ..LossOptions::default() };
    Objective::names().map(named).chain([log]).map(|options| Objective::new(&options, 0).unwrap())
}

fn classes(count: usize) -> Objective {
    Objective::new(&LossOptions::default(), count).unwrap()
}

/// The loss and its first two derivatives.
fn evaluate<T: Float>(kernel: &(impl Kernel<T> + ?Sized), response: f64, predictor: f64) -> [f64; 3] {
    let responses = [T::of(response); 40];
    let mut values = [T::of(predictor); 40];
    let mut gradients = responses;
    let mut hessians = responses;
    kernel.derivatives(&responses, &values, &mut gradients, &mut hessians);
    kernel.values(&responses, &mut values);
    [values[0], gradients[0], hessians[0]].map(Into::into)
}

fn assert_derivatives<T: Float>(kernel: &(impl Kernel<T> + ?Sized), response: f64, step: f64, tolerance: f64) {
    for predictor in PREDICTORS {
        let [below, middle, above] = [-step, 0.0, step].map(|step| evaluate(kernel, response, predictor + step));
        for order in 1..3 {
            let slope = (above[order - 1] - below[order - 1]) / (2.0 * step);
            let allowed = tolerance * (1.0 + slope.abs());
            assert!(
                (middle[order] - slope).abs() < allowed,
                "{response} at {predictor}: {middle:?} has no {slope} at {order}"
            );
        }
    }
}

#[test]
fn derivatives_match_finite_differences_in_both_precisions() {
    for objective in regressions().chain([classes(2), classes(3), Objective::absolute_error()]) {
        let is_valid = |response: &f64| {
            objective.refusal(*response).is_none() && (*response <= 1.0 || objective.task().is_regression())
        };
        for response in RESPONSES.into_iter().filter(is_valid) {
            assert_derivatives::<f64>(objective.kernel(), response, 1e-5, 1e-7);
            assert_derivatives::<f32>(objective.kernel(), response, 1.0 / 64.0, 1e-3);
        }
    }
}

#[test]
fn the_predictors_of_several_classes_act_on_each_other_as_finite_differences_say() {
    let objective = classes(3);
    let response = objective.response(&Target::Classes { labels: vec![1], count: 3 }, Some(vec![1.7]), None);
    let coefs = [0.5, -1.0, 2.0];
    let moved = |step: f64| {
        let predictors = [0.3, -0.4, 1.1].into_iter().zip(coefs).map(|(start, coef)| [start + step * coef]);
        objective.derivatives(&response, 0, Matrix::from_columns(1, predictors))
    };
    let [below, middle, above] = [-1e-4, 0.0, 1e-4].map(moved);
    let (gradient, hessian) = middle.along(0, &coefs);
    assert!((gradient - (above.loss - below.loss) / 2e-4).abs() < 1e-6);
    assert!((hessian - (above.loss - 2.0 * middle.loss + below.loss) / 1e-8).abs() < 1e-5);
}

#[test]
fn errors_match_scikit_learn() {
    // Half of mean_squared_error and of mean_tweedie_deviance at 1, 2 and 1.3; mean_absolute_error; mean_pinball_loss
    let expected = [("squared", 1.125), ("poisson", 0.790_727), ("gamma", 0.583_709), ("tweedie", 0.718_360)];
    for (name, error) in expected.into_iter().chain([("huber", 1.5), ("quantile", 1.2)]) {
        let found = Objective::new(&named(name), 0).unwrap().error(2.5, 1.0);
        assert!((found - error).abs() < 1e-6, "{name}: {found}");
    }
}

#[test]
fn no_constant_beats_the_best_one() {
    let responses = [0.2, 0.3, 1.0, 2.5, 2.6, 4.0, 9.0];
    let weights = [1.0, 2.0, 0.5, 1.0, 3.0, 0.2, 1.0];
    for objective in regressions() {
        let total =
            |constant| responses.iter().zip(weights).map(|(&y, w)| w * objective.error(y, constant)).sum::<f64>();
        let best = total(objective.best_constant(&responses, Some(&weights)));
        assert!((1..1000).all(|step| total(f64::from(step) / 100.0) >= best - 1e-12), "{}", objective.title());
    }
}

#[test]
fn huber_takes_its_threshold_from_the_bulk_of_the_residuals() {
    let responses = Matrix::from_columns(7, [[-3.0, -2.0, -1.0, 0.0, 1.0, 2.0, 1e6]]);
    let response = Response::plain(responses);
    let predictors = Matrix::zeros(7, 1);
    let adapted = Objective::new(&named("huber"), 0).unwrap().adapted(&response, &predictors).unwrap();
    assert!(
        (adapted.derivatives(&response, 0, predictors.clone()).gradients.at(6, 0) + 1.345 * 1.4826 * 2.0).abs() < 1e-9
    );
    assert!(adapted.adapted(&response, &predictors).is_none());
    let sent: Objective = serde_json::from_str(&serde_json::to_string(&adapted).unwrap()).unwrap();
    assert_eq!(
        sent.derivatives(&response, 0, predictors.clone()).loss,
        adapted.derivatives(&response, 0, predictors).loss
    );
}
