//! How the variance of a target grows with its mean, under squared loss with the log link.
//!
//! Quasi-Poisson weighs the rows much as squared error does, so it serves wherever it can. But where the errors grow
//! faster than it allows for, and over several decades, it learns from little but the greatest rows.

use super::auto::pilot;
use super::problem::Problem;
use crate::control::Watch;
use crate::objective::{Link, LinkChoice, Objective};
use crate::table::stats;

/// The powers of the mean to which the variance may be proportional. The last is nearly gamma's, but allows zeros.
const POWERS: [f64; 3] = [1.0, 1.5, 1.9];
/// Quasi-Poisson stays while it makes use of this share of what the rows could tell.
const LEAST_EFFICIENCY: f64 = 0.4;

/// Gives the problem the power that its rows show, if a search may come to the log link and would need it.
pub(super) fn settle(problem: &mut Problem, watch: &Watch) {
    if !may_use_quasi_poisson(problem) {
        return;
    }
    let targets = problem.target.column(0);
    let weights = problem.weights.as_deref();
    let (least_target, _) = stats::range(&targets);
    // The targets vary at least as much as their means, so this spares most tables the short search.
    if least_target < 0.0 || efficiency(&targets, weights, 2.0) >= LEAST_EFFICIENCY {
        return;
    }
    let Some(pilot) = pilot(problem, &problem.objective.under(Link::Log), watch) else { return };
    let means = pilot.means();
    let power = likeliest_power(&targets, means.column(0), weights);
    if efficiency(means.column(0), weights, power) < LEAST_EFFICIENCY {
        problem.options.objective.variance_power = power;
        problem.objective = Objective::new(&problem.options.objective, 0).expect("each power is a valid one");
    }
}

/// Whether a search may come to squared loss with the log link.
fn may_use_quasi_poisson(problem: &Problem) -> bool {
    let options = &problem.options;
    let searches = options.auto().is_some_and(|settings| settings.effort > 0.0);
    let may_take_log = match options.objective.link {
        LinkChoice::Auto => !problem.context.keeps_link && options.offset.is_none(),
        LinkChoice::Log => true,
        LinkChoice::Identity => false,
    };
    searches && may_take_log && problem.objective.is_judged_by_squares()
}

/// The efficiency of quasi-Poisson on rows of these means, if the variance follows this power:
/// (Σ μ)² / (Σ μᵖ · Σ μ²⁻ᵖ).
fn efficiency(means: &[f64], weights: Option<&[f64]>, power: f64) -> f64 {
    let unit = stats::mean(means, weights);
    let moment = |exponent: f64| {
        let powers: Vec<f64> = means.iter().map(|mean| (mean / unit).powf(exponent)).collect();
        stats::mean(&powers, weights)
    };
    (moment(power) * moment(2.0 - power)).recip()
}

/// The power under which the errors are likeliest, taken as Laplace's so that no few of them decide.
fn likeliest_power(targets: &[f64], means: &[f64], weights: Option<&[f64]>) -> f64 {
    let log_means: Vec<f64> = means.iter().map(|mean| mean.ln()).collect();
    let mean_log = stats::mean(&log_means, None);
    // Minus the log-likelihood of a row, up to a constant.
    let cost = |power: f64| mean_scaled_error(targets, means, weights, power).ln() + 0.5 * power * mean_log;
    POWERS.into_iter().min_by(|&a, &b| cost(a).total_cmp(&cost(b))).unwrap_or(1.0)
}

/// The mean absolute error, with each row's in units of the spread that this power gives it.
fn mean_scaled_error(targets: &[f64], means: &[f64], weights: Option<&[f64]>, power: f64) -> f64 {
    let mut errors = Vec::with_capacity(targets.len());
    for (row, (target, mean)) in targets.iter().zip(means).enumerate() {
        let precision = stats::weight(weights, row) / mean.powf(power);
        errors.push((target - mean).abs() * precision.sqrt());
    }
    stats::mean(&errors, None)
}
