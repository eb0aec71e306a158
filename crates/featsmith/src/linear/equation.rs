//! A fitted linear model.

use serde::{Deserialize, Serialize};

use crate::objective::Link;
use crate::sorting::SortByNumber;
use crate::table::Matrix;

/// One input's part in one sum.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Term {
    /// The column of the input matrix.
    pub input: usize,
    /// The sum: a class under [`Link::Softmax`], and otherwise 0.
    pub output: usize,
    /// The coefficient.
    pub coef: f64,
}

/// Sums of weighted inputs, and their link.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Linear {
    /// How sums become predictions.
    pub link: Link,
    /// One for each sum.
    pub intercepts: Vec<f64>,
    /// The coefficients that are not zero.
    pub terms: Vec<Term>,
}

impl Linear {
    /// The sums on each row.
    pub fn sums(&self, x: &Matrix) -> Matrix {
        let mut sums = Matrix::from_columns(x.rows(), self.intercepts.iter().map(|&value| vec![value; x.rows()]));
        for term in &self.terms {
            let pairs = sums.column_mut(term.output).iter_mut().zip(x.column(term.input));
            pairs.for_each(|(sum, value)| *sum += term.coef * value);
        }
        sums
    }

    /// One column of numbers, or a column of probabilities for each class.
    pub fn predict(&self, x: &Matrix) -> Matrix {
        self.link.predict(self.sums(x))
    }

    /// One input's coefficient in each sum.
    pub fn coefs(&self, input: usize) -> Vec<f64> {
        let mut coefs = vec![0.0; self.intercepts.len()];
        self.terms.iter().filter(|term| term.input == input).for_each(|term| coefs[term.output] += term.coef);
        coefs
    }

    /// The model whose one sum is `shift + stretch · sum`.
    pub fn stretched(mut self, (shift, stretch): (f64, f64)) -> Self {
        self.terms.iter_mut().for_each(|term| term.coef *= stretch);
        self.intercepts[0] = stretch * self.intercepts[0] + shift;
        self
    }

    /// The same model on inputs that have not had `(x - center) / scale` applied.
    pub fn unscaled(mut self, scaling: &[(f64, f64)]) -> Self {
        // A huge target over a tiny column can ask for a coefficient that no number holds.
        self.terms.retain(|term| (term.coef / scaling[term.input].1).is_finite());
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
        let terms = order.iter().enumerate().flat_map(|(input, &old)| {
            let rest = &by_input[by_input.partition_point(|term| term.input < old)..];
            rest.iter().take_while(move |term| term.input == old).map(move |term| Term { input, ..*term })
        });
        Self { link: self.link, intercepts: self.intercepts.clone(), terms: terms.collect() }
    }

    /// Whether it reads `inputs` columns and gives predictions `width` wide.
    pub fn fits(&self, inputs: usize, width: usize) -> bool {
        let outputs = self.intercepts.len();
        let shape = match self.link {
            Link::Identity | Link::Log => outputs == 1 && width == 1,
            Link::Logistic => outputs == 1 && width == 2,
            Link::Softmax => outputs == width && width >= 2,
        };
        shape && self.terms.iter().all(|term| term.input < inputs && term.output < outputs)
    }
}
