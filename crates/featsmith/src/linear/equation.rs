//! A fitted linear model.

use serde::{Deserialize, Serialize};

use crate::objective::Link;
use crate::sorting::SortByNumber;
use crate::table::Matrix;

/// One input's part in one linear predictor.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Term {
    /// The column of the input matrix.
    pub input: usize,
    /// The linear predictor: a class under [`Link::Softmax`], and otherwise 0.
    pub output: usize,
    /// The coefficient.
    pub coef: f64,
}

/// Linear predictors, each a sum of weighted inputs, and their link.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Linear {
    /// How linear predictors become predictions.
    pub link: Link,
    /// One for each linear predictor.
    pub intercepts: Vec<f64>,
    /// The coefficients that are not zero.
    pub terms: Vec<Term>,
}

impl Linear {
    /// The linear predictors on each row.
    pub fn predictors(&self, x: &Matrix) -> Matrix {
        let intercepts = self.intercepts.iter().map(|&intercept| vec![intercept; x.rows()]);
        let mut predictors = Matrix::from_columns(x.rows(), intercepts);
        for term in &self.terms {
            for (predictor, value) in predictors.column_mut(term.output).iter_mut().zip(x.column(term.input)) {
                *predictor += term.coef * value;
            }
        }
        predictors
    }

    /// One column of numbers, or a column of probabilities for each class, with no limits and no offsets.
    pub fn predict(&self, x: &Matrix) -> Matrix {
        self.link.predict(self.predictors(x), None, None)
    }

    /// One input's coefficient in each linear predictor.
    pub fn coefs(&self, input: usize) -> Vec<f64> {
        let mut coefs = vec![0.0; self.intercepts.len()];
        for term in self.terms.iter().filter(|term| term.input == input) {
            coefs[term.output] += term.coef;
        }
        coefs
    }

    /// The model whose one linear predictor is `shift + stretch · predictor`.
    pub fn stretched(mut self, (shift, stretch): (f64, f64)) -> Self {
        for term in &mut self.terms {
            term.coef *= stretch;
        }
        self.intercepts[0] = stretch * self.intercepts[0] + shift;
        self
    }

    /// The same model on inputs that have not had `(x - center) / scale` applied.
    pub fn unscaled(mut self, scaling: &[(f64, f64)]) -> Self {
        // A huge target over a tiny column can ask for a coefficient that no number holds.
        self.terms.retain(|term| {
            let (_, scale) = scaling[term.input];
            (term.coef / scale).is_finite()
        });
        for term in &mut self.terms {
            let (center, scale) = scaling[term.input];
            term.coef /= scale;
            self.intercepts[term.output] -= term.coef * center;
        }
        self
    }

    /// The same model where input `order[i]` has become input i. Inputs that `order` lacks lose their terms.
    pub fn reordered(&self, order: &[usize]) -> Self {
        let mut by_input = self.terms.clone();
        by_input.sort_ascending(|term| term.input);
        let mut terms = Vec::new();
        for (input, &old_input) in order.iter().enumerate() {
            let first = by_input.partition_point(|term| term.input < old_input);
            for term in by_input[first..].iter().take_while(|term| term.input == old_input) {
                terms.push(Term { input, ..*term });
            }
        }
        Self { link: self.link, intercepts: self.intercepts.clone(), terms }
    }

    /// Whether it reads `inputs` columns and gives predictions `width` wide.
    pub fn is_valid(&self, inputs: usize, width: usize) -> bool {
        let outputs = self.intercepts.len();
        let suits_link = match self.link {
            Link::Identity | Link::Log => outputs == 1 && width == 1,
            Link::Logistic => outputs == 1 && width == 2,
            Link::Softmax => outputs == width && width >= 2,
        };
        suits_link && self.terms.iter().all(|term| term.input < inputs && term.output < outputs)
    }
}
