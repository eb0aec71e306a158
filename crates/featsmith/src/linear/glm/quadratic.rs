//! A linear model whose loss is known only by its gradient and Hessian, as after a pass over a long table.

use super::OutputModel;
use super::inputs::{drop_costs, factor, shares};
use crate::control::Watch;
use crate::linear::{Linear, Statistics};
use crate::objective::Link;
use crate::table::Matrix;
use crate::vector::add_scaled;

/// Each linear predictor is expanded with the others held still.
pub struct QuadraticModel {
    outputs: Vec<OutputModel>,
    /// For each, the gradient with the ridges.
    gradients: Vec<Vec<f64>>,
}

impl QuadraticModel {
    /// `inputs` lists those of each output. `coefs` and `ridges` are in the order of the `statistics`.
    pub fn new(inputs: Vec<Vec<usize>>, coefs: &[f64], statistics: &Statistics, ridges: &[f64]) -> Self {
        let hessian = statistics.penalised_hessian(ridges);
        let mut model = Self { outputs: Vec::new(), gradients: Vec::new() };
        let mut first = 0;
        for inputs in inputs {
            let size = inputs.len() + 1;
            let span = first..first + size;
            let hessian = Matrix::from_fn(size, size, |i, j| hessian(first + i, first + j));
            model.outputs.push(OutputModel { inputs, coefs: coefs[span.clone()].to_vec(), hessian });
            model.gradients.push(span.map(|coef| statistics.gradient[coef] + ridges[coef] * coefs[coef]).collect());
            first += size;
        }
        model
    }

    /// Takes one Newton step on each output.
    pub fn minimise(&mut self) {
        for (output, gradient) in self.outputs.iter_mut().zip(std::mem::take(&mut self.gradients)) {
            add_scaled(&mut output.coefs, -1.0, &factor(&output.hessian).solve(&gradient));
        }
    }

    /// For each of so many inputs, how much the loss would rise without it.
    pub fn drop_costs(&self, inputs: usize) -> Vec<f64> {
        drop_costs(&self.outputs, inputs)
    }

    /// For each of so many inputs, its Shapley share of what the model takes off the loss.
    pub fn shares(&self, inputs: usize, watch: &Watch) -> Vec<f64> {
        shares(&self.outputs, inputs, watch)
    }

    /// Takes an input out of every output, whose other inputs take over what they can.
    pub fn remove(&mut self, input: usize) {
        for output in &mut self.outputs {
            if let Some(position) = output.inputs.iter().position(|&kept| kept == input) {
                output.coefs = output.remove_input(position);
            }
        }
    }

    /// The model as it stands.
    pub fn linear(&self, link: Link) -> Linear {
        super::linear_of(&self.outputs, link)
    }
}
