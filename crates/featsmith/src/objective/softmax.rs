//! Log loss for more than two classes, with one sum for each.

use std::sync::Arc;

use super::link::Link;
use super::logistic::{Logistic, surprise};
use super::loss::{Dispersion, Loss, Point, Pointwise};
use super::response::RowTerms;
use crate::eval::Float;
use crate::table::Matrix;

/// −Σ goal · ln(probability), where the probabilities are the softmax of the sums.
struct Softmax;

pub(super) fn new() -> Arc<dyn Loss> {
    Arc::new(Softmax)
}

impl Pointwise for Softmax {
    /// With the other sums held still, one class is a logistic problem in its sum less ln Σ exp(other sums).
    #[inline(always)]
    fn at<T: Float>(&self, goal: T, predictor: T) -> Point<T> {
        Logistic.at(goal, predictor)
    }
}

impl Loss for Softmax {
    fn title(&self) -> String {
        "log loss".to_owned()
    }

    fn link(&self) -> Link {
        Link::Softmax
    }

    fn dispersion(&self) -> Dispersion {
        Dispersion::One
    }

    fn error(&self, goal: f64, prediction: f64) -> f64 {
        surprise(goal, prediction)
    }

    fn on_rows(&self, goals: &[&[f64]], predictors: &Matrix) -> RowTerms {
        let probabilities = Link::Softmax.means(predictors.clone());
        let [mut values, mut gradients, mut hessians] = [(); 3].map(|()| probabilities.clone());
        for (class, goals) in goals.iter().enumerate() {
            values.column_mut(class).iter_mut().zip(*goals).for_each(|(own, &goal)| *own = surprise(goal, *own));
            gradients.column_mut(class).iter_mut().zip(*goals).for_each(|(own, &goal)| *own -= goal);
        }
        hessians.values_mut().iter_mut().for_each(|own| *own *= 1.0 - *own);
        RowTerms { values, gradients, hessians, shared: Some(probabilities) }
    }
}
