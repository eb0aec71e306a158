//! How the variance of a target grows with its mean, under squared loss with the log link.
//!
//! Quasi-Poisson weighs the rows much as squared error does, so it serves wherever it can. But where the errors grow
//! faster than it allows for, and over several decades, it learns from little but the greatest rows.

use super::Problem;
use super::auto::pilot;
use crate::control::Watch;
use crate::objective::{Link, LinkChoice, Objective};
use crate::table::stats;

/// The powers of the mean to which the variance may be proportional. The last is nearly gamma's, but allows zeros.
const POWERS: [f64; 3] = [1.0, 1.5, 1.9];
/// Quasi-Poisson stays while it makes use of this share of what the rows could tell.
const LEAST_EFFICIENCY: f64 = 0.4;

/// Gives the problem the power that its rows show, if a search may come to the log link and would need it.
pub(super) fn settle(problem: &mut Problem, watch: &Watch) {
    let options = &problem.options;
    let searches = options.auto().is_some_and(|settings| settings.effort > 0.0);
    let may_take_log = match options.objective.link {
        LinkChoice::Auto => !options.keeps_link && problem.offsets.is_none(),
        LinkChoice::Log => true,
        LinkChoice::Identity => false,
    };
    if !(searches && may_take_log && problem.objective.is_judged_by_squares()) {
        return;
    }
    let (targets, weights) = (problem.target.column(0), problem.weights.as_deref());
    // The targets vary at least as much as their means, so this spares most tables the short search.
    if stats::range(&targets).0 < 0.0 || efficiency(&targets, weights, 2.0) >= LEAST_EFFICIENCY {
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

/// The efficiency of quasi-Poisson on rows of these means, if the variance follows this power:
/// (Σ μ)² / (Σ μᵖ · Σ μ²⁻ᵖ).
fn efficiency(means: &[f64], weights: Option<&[f64]>, power: f64) -> f64 {
    let unit = stats::mean(means, weights);
    let moment =
        |power: f64| stats::mean(&means.iter().map(|mean| (mean / unit).powf(power)).collect::<Vec<_>>(), weights);
    (moment(power) * moment(2.0 - power)).recip()
}

/// The power under which the errors are likeliest, taken as Laplace's so that no few of them decide.
fn likeliest_power(targets: &[f64], means: &[f64], weights: Option<&[f64]>) -> f64 {
    let log_mean = stats::mean(&means.iter().map(|mean| mean.ln()).collect::<Vec<_>>(), None);
    let cost = |power: f64| {
        let size = |(row, (target, mean)): (usize, (&f64, &f64))| {
            (target - mean).abs() * (stats::weight(weights, row) / mean.powf(power)).sqrt()
        };
        let sizes: Vec<f64> = targets.iter().zip(means).enumerate().map(size).collect();
        stats::mean(&sizes, None).ln() + 0.5 * power * log_mean
    };
    POWERS.into_iter().min_by(|&a, &b| cost(a).total_cmp(&cost(b))).unwrap_or(1.0)
}
