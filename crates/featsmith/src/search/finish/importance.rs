//! Ranks an offer's features by their part of the gain.

use crate::control::Watch;
use crate::linear::glm::{Glm, Ridge};
use crate::model::{Design, View};
use crate::objective::{Objective, Response};
use crate::random::{sample, stream};
use crate::search::offer::Offer;
use crate::search::prepared::{Prepared, quick_rows};
use crate::search::problem::Problem;
use crate::sorting::SortByNumber;
use crate::table::{Matrix, all_rows, stats};
use crate::vector::dot;

/// Rows enough to rank features by.
const IMPORTANCE_ROWS: usize = 20_000;
/// The most features that a stopped fit still ranks by least squares.
const QUICK_FEATURES: usize = 100;
/// The ridge for each row, which keeps near copies from taking huge coefficients that cancel.
const RIDGE_PER_ROW: f64 = 1e-3;

/// Puts the most important feature first, and gives the offer its shares of importance.
pub(super) fn sort_by_importance(problem: &Problem, offer: &mut Offer, watch: &Watch) {
    let gains = match offer.importance.take() {
        Some(gains) => gains,
        None => {
            least_squares_shares(problem, &offer.design, watch).unwrap_or_else(|| lone_shares(problem, &offer.design))
        }
    };
    let mut order: Vec<usize> = (0..gains.len()).collect();
    order.sort_descending(|&feature| gains[feature]);
    reorder(offer, &order);
    let shares = stats::shares(&gains);
    offer.importance = Some(order.iter().map(|&feature| shares[feature]).collect());
}

/// `order` has the old position of each feature.
fn reorder(offer: &mut Offer, order: &[usize]) {
    let mut ranks = vec![0; order.len()];
    for (rank, &old) in order.iter().enumerate() {
        ranks[old] = rank;
    }
    let design = &mut offer.design;
    design.features = order.iter().map(|&old| design.features[old].clone()).collect();
    design.linear = design.linear.as_ref().map(|linear| linear.reordered(order));
    for replaced in &mut design.overrides {
        replaced.feature = ranks[replaced.feature];
    }
    offer.islands = order.iter().filter_map(|&old| offer.islands.get(old).copied()).collect();
    for rung in &mut offer.ladder {
        rung.reorder(order);
    }
}

/// Each feature's Shapley share of what a least-squares fit of the target, or of each class, explains. It is `None`
/// where a stop leaves no time for that.
fn least_squares_shares(problem: &Problem, design: &Design, watch: &Watch) -> Option<Vec<f64>> {
    let mut gains = vec![0.0; design.features.len()];
    if gains.is_empty() {
        return Some(gains);
    }
    let watch = &if gains.len() <= QUICK_FEATURES { watch.with_grace() } else { watch.clone() };
    let rng = &mut stream(problem.options.seed, &[]);
    let rows = sample(&all_rows(problem.rows()), IMPORTANCE_ROWS, rng);
    let design = Design { view: View::FEATURES, ..design.clone() };
    let prepared = Prepared::unless_stopped(problem, &design, &rows, watch)?;
    let lesson = prepared.lesson(problem, watch);
    let response = problem.response(&rows);
    let objective = Objective::least_squares();
    for column in response.values.columns() {
        watch.go_on()?;
        let values = Matrix::from_columns(rows.len(), [column]);
        let response = Response { values, weights: response.weights.clone(), offsets: None };
        let inputs = vec![(0..gains.len()).collect()];
        let ridge = Ridge::common(RIDGE_PER_ROW * rows.len() as f64);
        let mut fit = Glm::new(lesson.x, &response, &objective, inputs, ridge);
        fit.converge(watch);
        for (gain, share) in gains.iter_mut().zip(fit.shares(watch)) {
            *gain += share;
        }
    }
    Some(gains)
}

/// What each feature explains by itself, up to a common factor: its squared products with the response, on a few rows.
fn lone_shares(problem: &Problem, design: &Design) -> Vec<f64> {
    let design = Design { view: View::FEATURES, ..design.clone() };
    let rows = quick_rows(problem, &design, &all_rows(problem.rows()));
    let mut response = problem.response(&rows).values;
    for output in 0..response.width() {
        stats::standardise(response.column_mut(output), None);
    }
    let prepared = Prepared::new(problem, &design, &rows);
    let products = response.cross(prepared.lesson(problem, &Watch::default()).x);
    products.columns().map(|of_feature| dot(of_feature, of_feature)).collect()
}
