//! The Lasso, with its penalty chosen by cross-validation.

use super::Linear;
use super::gram::{Gram, Products, RegressionSample};
use super::path::Path;
use crate::control::Watch;
use crate::table::{Fold, all_rows, gather, stats};
use crate::threads::each;
use crate::vector::dot;

/// Penalties tried in each factor of ten.
const STEPS_PER_DECADE: i32 = 8;
/// Factors of ten below the penalty that empties the model. After them comes no penalty at all.
const DECADES: i32 = 6;
const LAST_PENALISED_STEP: i32 = DECADES * STEPS_PER_DECADE;
/// The search for a penalty ends a decade past the best one, if the error has risen by this factor.
const HOPELESS: f64 = 1.03;
/// A model of fewer inputs is so quick to reach that the path goes on even when the fit was stopped.
const QUICK_INPUTS: usize = 48;
/// With more inputs to choose from, neither their products nor the first steps of a path are quick.
const WIDE_INPUTS: usize = 1000;
/// The rows of the first, quick fit of so many inputs.
const QUICK_ROWS: usize = 100;
/// With fewer inputs, a step along a path is too short to hand to a thread.
const PARALLEL_INPUTS: usize = 150;

/// How the penalty is chosen.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// An input is left out while the others explain all but this share of it.
    pub tolerance: f64,
    /// The penalty is the greatest whose error exceeds the least by no more than this share.
    pub error_margin: f64,
}

impl Tuning {
    /// The penalty of least error, as in scikit-learn.
    pub const PLAIN: Self = Self { tolerance: 1e-10, error_margin: 0.0 };
}

/// The products of a fold's training rows and of its test rows.
struct FoldProducts<P> {
    train: P,
    test: P,
}

/// The path of a fold's training rows, and what judges it.
struct FoldPath<'a, P> {
    path: Path<'a, P>,
    test: &'a P,
    /// Scratch space for [`Path::residual_mix`].
    mix: Vec<f64>,
}

impl<'a, P: Products> FoldPath<'a, P> {
    fn new(fold: &'a FoldProducts<P>, tolerance: f64) -> Self {
        Self { path: Path::new(&fold.train, tolerance), test: &fold.test, mix: vec![0.0; fold.train.inputs() + 2] }
    }

    /// The squared error on the test rows at `alpha`, unless the path ends before it gets there.
    fn test_error(&mut self, alpha: f64, quick: usize, watch: &Watch) -> Option<f64> {
        if !self.path.descend(alpha, |size| size < quick || !watch.stopped()) {
            return None;
        }
        self.path.residual_mix(&mut self.mix);
        Some(self.test.squared_length(&self.mix))
    }
}

/// Fits the Lasso to all rows of the sample, at the penalty that suits the folds' test rows. It also returns that
/// penalty, on the scale of scikit-learn's `alpha`.
pub fn fit(sample: RegressionSample, folds: &[Fold], tuning: Tuning, watch: &Watch) -> (Linear, f64) {
    if sample.x.width() <= WIDE_INPUTS {
        return on_all_inputs(sample, folds, tuning, watch).expect("only a wide fit gives up");
    }
    let quick = on_likeliest_inputs(sample, folds.first(), tuning, &watch.with_grace());
    let watch = &watch.without_grace();
    match on_all_inputs(sample, folds, tuning, watch) {
        // A path that was stopped before it got far does worse than a whole one over a few rows.
        Some((linear, alpha)) if !watch.stopped() || linear.terms.len() >= QUICK_INPUTS => (linear, alpha),
        _ => quick,
    }
}

/// It is `None` if the inputs are very many, and `watch` stops before their products are known.
fn on_all_inputs(sample: RegressionSample, folds: &[Fold], tuning: Tuning, watch: &Watch) -> Option<(Linear, f64)> {
    let rows = all_rows(sample.x.rows());
    let inputs = sample.x.width();
    let goes_on = || inputs <= WIDE_INPUTS || !watch.stopped();
    let gram = |rows: &[u32]| goes_on().then(|| sample.gram(rows, watch));
    if inputs > rows.len() {
        from_sides(&rows, folds, |rows| goes_on().then(|| sample.rows(rows)), tuning, watch)
    } else if is_partition(folds, rows.len()) {
        let parts: Vec<Gram> = each(folds, |fold| gram(&fold.test)).into_iter().collect::<Option<_>>()?;
        goes_on().then(|| from_parts(parts, tuning, watch))
    } else {
        from_sides(&rows, folds, gram, tuning, watch)
    }
}

/// The Lasso on a few rows, and on the standardised inputs that go most with the target. The fold's test rows have no
/// say in which those are, or chance correlations would pass for signal when they choose the penalty.
fn on_likeliest_inputs(sample: RegressionSample, fold: Option<&Fold>, tuning: Tuning, watch: &Watch) -> (Linear, f64) {
    let all = all_rows(sample.x.rows());
    let few = |rows: &[u32]| rows.iter().copied().step_by(all.len().div_ceil(QUICK_ROWS)).collect::<Vec<_>>();
    let picking = few(fold.map_or(&all, |fold| &fold.train));
    let weighted_response: Vec<f64> =
        picking.iter().map(|&row| stats::weight(sample.weights, row as usize) * sample.y[row as usize]).collect();
    let correlations: Vec<f64> =
        sample.x.columns().map(|column| dot(&gather(column, &picking), &weighted_response).abs()).collect();
    let kept = stats::greatest(&correlations, WIDE_INPUTS);
    let products = |rows: &[u32]| sample.rows_of(&kept, &few(rows));
    let sides = fold.map(|fold| FoldProducts { train: products(&fold.train), test: products(&fold.test) });
    let (mut linear, alpha) = cross_validate(&products(&all), sides.as_slice(), tuning, QUICK_INPUTS, watch);
    for term in &mut linear.terms {
        term.input = kept[term.input];
    }
    (linear, alpha)
}

/// Fits the Lasso at a given penalty. It starts no threads.
pub fn at_penalty(gram: &Gram, alpha: f64, tolerance: f64, watch: &Watch) -> Linear {
    let mut path = Path::new(gram, tolerance);
    path.descend(alpha, |size| size < quick_size(gram.inputs()) || !watch.stopped());
    path.linear()
}

/// The size that a path over all rows of so many `inputs` reaches in next to no time.
fn quick_size(inputs: usize) -> usize {
    if inputs <= WIDE_INPUTS { QUICK_INPUTS } else { 0 }
}

/// Whether each row is tested in one fold and trains all the others.
pub fn is_partition(folds: &[Fold], rows: usize) -> bool {
    if !lists_each_row_once(&mut folds.iter().flat_map(|fold| &fold.test), rows) {
        return false;
    }
    folds.iter().all(|fold| lists_each_row_once(&mut fold.train.iter().chain(&fold.test), rows))
}

fn lists_each_row_once(listed: &mut dyn Iterator<Item = &u32>, rows: usize) -> bool {
    let mut counts = vec![0u32; rows];
    for &row in listed {
        counts[row as usize] += 1;
    }
    counts.iter().all(|&count| count == 1)
}

/// As [`cross_validate`], on the `products` of all `rows` and of each fold's sides, if it gives them.
fn from_sides<P: Products + Send>(
    rows: &[u32],
    folds: &[Fold],
    products: impl Fn(&[u32]) -> Option<P> + Sync,
    tuning: Tuning,
    watch: &Watch,
) -> Option<(Linear, f64)> {
    let sides = each(folds, |fold| Some(FoldProducts { train: products(&fold.train)?, test: products(&fold.test)? }));
    let sides: Vec<FoldProducts<P>> = sides.into_iter().collect::<Option<_>>()?;
    let whole = products(rows)?;
    Some(cross_validate(&whole, &sides, tuning, quick_size(whole.inputs()), watch))
}

/// As [`cross_validate`], where each of at least one part of the rows is held out in turn.
fn from_parts(parts: Vec<Gram>, tuning: Tuning, watch: &Watch) -> (Linear, f64) {
    let mut whole = Gram::zeros(parts[0].inputs());
    for part in &parts {
        whole += part;
    }
    let mut sides = Vec::with_capacity(parts.len());
    for test in parts {
        let mut train = whole.clone();
        train -= &test;
        sides.push(FoldProducts { train, test });
    }
    cross_validate(&whole, &sides, tuning, quick_size(whole.inputs()), watch)
}

/// Follows the path of each fold's training side, and fits `whole` at the penalty with the least error on the test
/// sides. No stop ends a path before its model has `quick` inputs.
fn cross_validate<P: Products>(
    whole: &P,
    folds: &[FoldProducts<P>],
    tuning: Tuning,
    quick: usize,
    watch: &Watch,
) -> (Linear, f64) {
    let mut path = Path::new(whole, tuning.tolerance);
    let mut fold_paths: Vec<FoldPath<P>> = folds.iter().map(|fold| FoldPath::new(fold, tuning.tolerance)).collect();
    let greatest_alpha = fold_paths.iter().fold(path.alpha(), |most, fold| most.max(fold.path.alpha()));
    let mut best_step = 0;
    let mut least_error = f64::INFINITY;
    let mut errors = Vec::new();
    for step in 0..=LAST_PENALISED_STEP + 1 {
        let alpha = alpha_of_step(step, greatest_alpha);
        let test_error = |fold: &mut FoldPath<P>| fold.test_error(alpha, quick, watch);
        let error: Option<f64> = if whole.inputs() < PARALLEL_INPUTS {
            fold_paths.iter_mut().map(test_error).sum()
        } else {
            each(&mut fold_paths, test_error).into_iter().sum()
        };
        let Some(error) = error else { break };
        errors.push(error);
        if error < least_error {
            best_step = step;
            least_error = error;
        } else {
            let may_improve = step - best_step < STEPS_PER_DECADE || error < HOPELESS * least_error;
            if !may_improve {
                break;
            }
        }
    }
    let first_good_enough = errors.iter().position(|&error| error <= least_error * (1.0 + tuning.error_margin));
    let chosen_step = first_good_enough.map_or(best_step, |step| step as i32);
    let alpha = alpha_of_step(chosen_step, greatest_alpha);
    let grace = watch.with_grace();
    path.descend(alpha, |size| size < quick || !grace.stopped());
    (path.linear(), alpha)
}

/// The penalty of one step of the search. It falls from `greatest` by equal factors, and at last to zero.
fn alpha_of_step(step: i32, greatest: f64) -> f64 {
    let decades = f64::from(step) / f64::from(STEPS_PER_DECADE);
    f64::from(step <= LAST_PENALISED_STEP) * greatest * 0.1f64.powf(decades)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::{normal, stream};
    use crate::table::Matrix;

    /// Columns that share most of their variance, so that inputs leave the path as well as enter it, with one
    /// constant and one copy.
    fn tangled(rows: usize, width: usize, seed: u64) -> (Matrix, Vec<f64>, Vec<f64>) {
        let rng = &mut stream(seed, &[]);
        let mut draw = || (0..rows).map(|_| normal(rng)).collect::<Vec<f64>>();
        let mut columns = vec![vec![1.0; rows], draw()];
        columns.push(columns[1].clone());
        for column in 3..width {
            let mixed = draw().into_iter().zip(&columns[column - 1]).map(|(fresh, last)| 0.3 * fresh + 0.95 * last);
            columns.push(mixed.collect());
        }
        let x = Matrix::from_columns(rows, columns);
        let y = draw().iter().enumerate().map(|(row, noise)| x.at(row, 3) - 2.0 * x.at(row, 5) + noise).collect();
        (x, y, draw().iter().map(|value| value.exp()).collect())
    }

    fn assert_optimal(products: &impl Products) {
        let inputs = products.inputs();
        let mut path = Path::new(products, Tuning::PLAIN.tolerance);
        let top = path.alpha();
        let mut mix = vec![0.0; inputs + 2];
        let mut column = vec![0.0; inputs + 2];
        for alpha in (1..14).map(|halvings| top / f64::from(1 << halvings)) {
            assert!(path.descend(alpha, |_| true));
            path.residual_mix(&mut mix);
            for input in 0..inputs {
                products.column(input, &mut column);
                let correlation = -dot(&column, &mix) / path.weight() / alpha;
                let excess =
                    if mix[input] == 0.0 { correlation.abs() - 1.0 } else { (correlation - mix[input].signum()).abs() };
                assert!(excess < 1e-6, "input {input} at {alpha}: {correlation} with coefficient {}", mix[input]);
            }
        }
    }

    #[test]
    fn every_point_of_the_path_meets_the_conditions_of_optimality() {
        for (seed, (rows, width)) in (0..).zip([(60, 25), (700, 140), (30, 80), (2, 6)]) {
            let (x, y, weights) = tangled(rows, width, seed);
            let sample = RegressionSample { x: &x, y: &y, weights: Some(&weights) };
            assert_optimal(&sample.gram(&all_rows(rows), &Watch::default()));
            assert_optimal(&sample.rows(&all_rows(rows)));
        }
    }

    #[test]
    fn the_quick_fit_finds_the_few_inputs_that_count_among_very_many() {
        let rng = &mut stream(3, &[]);
        let x = Matrix::from_columns(80, (0..4 * WIDE_INPUTS).map(|_| Vec::from_iter((0..80).map(|_| normal(rng)))));
        let y: Vec<f64> = (0..80).map(|row| 2.0 * x.at(row, 17) - 3.0 * x.at(row, 3900)).collect();
        let fold = Fold { train: (0..60).collect(), test: (60..80).collect() };
        let sample = RegressionSample { x: &x, y: &y, weights: None };
        let (linear, _) = on_likeliest_inputs(sample, Some(&fold), Tuning::PLAIN, &Watch::default());
        assert!((linear.coefs(17)[0] - 2.0).abs() < 1e-3 && (linear.coefs(3900)[0] + 3.0).abs() < 1e-3, "{linear:?}");
    }

    #[test]
    fn subtracted_products_give_the_same_model_as_the_rows() {
        let (x, y, weights) = tangled(90, 12, 7);
        let sample = RegressionSample { x: &x, y: &y, weights: Some(&weights) };
        let watch = Watch::default();
        let fold = |held: u32| {
            let (test, train) = (0..90).partition(|row| row % 3 == held);
            Fold { train, test }
        };
        let folds: Vec<Fold> = (0..3).map(fold).collect();
        assert!(is_partition(&folds, 90) && !is_partition(&folds[1..], 90));
        let products = |fold: &Fold| FoldProducts { train: sample.rows(&fold.train), test: sample.rows(&fold.test) };
        let sides: Vec<_> = folds.iter().map(products).collect();
        let direct = cross_validate(&sample.rows(&all_rows(90)), &sides, Tuning::PLAIN, 0, &watch).0.predict(&x);
        let merged = fit(sample, &folds, Tuning::PLAIN, &watch).0.predict(&x);
        assert!(direct.values().iter().zip(merged.values()).all(|(a, b)| (a - b).abs() < 1e-8));
    }
}
