//! What each input of a fitted model is worth, and how the model does without one.

use super::{DEPENDENCE, Glm, OutputModel};
use crate::control::Watch;
use crate::linear::stepwise::Stepwise;
use crate::linear::{Cholesky, shapley};
use crate::table::Matrix;

impl Glm<'_> {
    /// For each column of `x`, how much the loss would rise without it.
    pub fn drop_costs(&self) -> Vec<f64> {
        drop_costs(&self.outputs, self.x.width())
    }

    /// For each column of `x`, its Shapley share of what the model takes off the loss.
    pub fn shares(&self, watch: &Watch) -> Vec<f64> {
        shares(&self.outputs, self.x.width(), watch)
    }

    /// Takes a column out of every output and refits those outputs: only by their Hessians, once `watch` has stopped.
    pub fn remove(&mut self, input: usize, watch: &Watch) {
        for output in 0..self.outputs.len() {
            let model = &mut self.outputs[output];
            let Some(position) = model.inputs.iter().position(|&kept| kept == input) else { continue };
            let coefs = model.remove_input(position);
            self.set(output, coefs);
            if watch.stopped() {
                continue;
            }
            if self.objective.is_adaptive() {
                self.settle(watch);
            } else if !self.objective.is_quadratic() || !self.bounds.is_empty() {
                self.descend_one(output, 2, watch);
            }
        }
    }
}

impl OutputModel {
    /// Takes the input at `position` out of the inputs and the Hessian, and returns the coefficients for the caller to
    /// set. The other inputs take over what they can of the dropped one, which is exact for squared loss.
    pub(super) fn remove_input(&mut self, position: usize) -> Vec<f64> {
        let dropped = position + 1;
        let kept: Vec<usize> = (0..self.coefs.len()).filter(|&i| i != dropped).collect();
        let kept_entries = |j: usize| kept.iter().map(|&i| self.hessian.at(i, j)).collect::<Vec<f64>>();
        let hessian = Matrix::from_columns(kept.len(), kept.iter().map(|&j| kept_entries(j)));
        let projection = factor(&hessian).solve(&kept_entries(dropped));
        self.inputs.remove(position);
        self.hessian = hessian;
        kept.iter().zip(projection).map(|(&i, share)| self.coefs[i] + share * self.coefs[dropped]).collect()
    }
}

pub(super) fn drop_costs(outputs: &[OutputModel], inputs: usize) -> Vec<f64> {
    let mut costs = vec![0.0; inputs];
    for model in outputs {
        let inverse = factor(&model.hessian).inverse();
        let stepwise = Stepwise { coefs: &model.coefs, inverse: &inverse };
        for (position, &input) in model.inputs.iter().enumerate() {
            costs[input] += 0.5 * stepwise.drop_cost(position + 1);
        }
    }
    costs
}

pub(super) fn shares(outputs: &[OutputModel], inputs: usize, watch: &Watch) -> Vec<f64> {
    let mut totals = vec![0.0; inputs];
    for model in outputs {
        let shares = shapley::shares(&model.hessian, &model.coefs, watch);
        for (&input, share) in model.inputs.iter().zip(shares) {
            totals[input] += share;
        }
    }
    totals
}

pub(super) fn factor(hessian: &Matrix) -> Cholesky {
    Cholesky::new(hessian.width(), DEPENDENCE, |i, j| hessian.at(i, j))
}
