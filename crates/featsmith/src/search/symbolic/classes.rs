//! Lets the equation of one class of several be fitted as a logistic regression, while the others stay as they are.

use std::sync::Arc;

use super::equation::Equation;
use crate::eval::Float;
use crate::eval::kernels::combine;

/// What the other classes add to the log odds of class `output`: −ln Σ exp(predictor). `None` where there are none.
pub(super) fn class_offsets(equations: &[Equation], output: usize) -> Option<Arc<Vec<f32>>> {
    let others = || equations.iter().filter(|equation| equation.output != output);
    let mut greatest = others().next()?.predictor.to_vec();
    for other in others() {
        combine(&mut greatest, &other.predictor, f32::max);
    }
    let mut totals = vec![0.0; greatest.len()];
    let mut powers = greatest.clone();
    for other in others() {
        powers.copy_from_slice(&other.predictor);
        combine(&mut powers, &greatest, |predictor, greatest| (predictor - greatest).max(-30.0));
        f32::exp_all(&mut powers);
        combine(&mut totals, &powers, |total, power| total + power);
    }
    f32::ln_all(&mut totals);
    combine(&mut totals, &greatest, |log, greatest| -log - greatest);
    Some(Arc::new(totals))
}
