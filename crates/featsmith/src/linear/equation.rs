//! A fitted linear model and its link.

use serde::{Deserialize, Serialize};

use super::Matrix;
use crate::options::Loss;
use crate::table::Target;

/// How the sums of a linear model become predictions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Link {
    /// The sum itself.
    Identity,
    /// exp(min(sum, [`Link::MAX_LOG`])), for counts.
    Log,
    /// One sum, whose sigmoid is the probability of the second of two classes.
    Logistic,
    /// One sum for each class.
    Softmax,
}

impl Link {
    /// The cap on a log link's sum, which keeps every prediction finite.
    pub const MAX_LOG: f64 = 700.0;

    /// The link that suits a target.
    pub fn of(target: &Target, loss: Loss) -> Self {
        match (target, loss) {
            (Target::Numbers(_), Loss::Squared) => Self::Identity,
            (Target::Numbers(_), Loss::Poisson) => Self::Log,
            (Target::Classes { count: 2, .. }, _) => Self::Logistic,
            (Target::Classes { .. }, _) => Self::Softmax,
        }
    }

    /// What each sum's mean should equal on each row: the target, or an indicator of a class.
    pub fn goals(self, target: &Target) -> Matrix {
        let first = usize::from(self == Self::Logistic);
        Matrix::from_columns(target.rows(), (first..target.width()).map(|column| target.column(column)))
    }

    /// The mean that goes with each sum.
    pub fn means(self, mut sums: Matrix) -> Matrix {
        match self {
            Self::Identity => {}
            Self::Log => sums.column_mut(0).iter_mut().for_each(|sum| *sum = sum.min(Self::MAX_LOG).exp()),
            Self::Logistic => sums.column_mut(0).iter_mut().for_each(|sum| *sum = 1.0 / (1.0 + (-*sum).exp())),
            Self::Softmax => {
                let (mut most, mut total) = (vec![f64::NEG_INFINITY; sums.rows()], vec![0.0; sums.rows()]);
                for column in sums.columns() {
                    most.iter_mut().zip(column).for_each(|(most, &sum)| *most = most.max(sum));
                }
                for class in 0..sums.width() {
                    for (row, sum) in sums.column_mut(class).iter_mut().enumerate() {
                        *sum = (*sum - most[row]).exp();
                        total[row] += *sum;
                    }
                }
                for class in 0..sums.width() {
                    sums.column_mut(class).iter_mut().zip(&total).for_each(|(power, total)| *power /= total);
                }
            }
        }
        sums
    }

    /// Predictions from sums: one column of numbers, or a column of probabilities for each class.
    pub fn predict(self, sums: Matrix) -> Matrix {
        let means = self.means(sums);
        if self != Self::Logistic {
            return means;
        }
        let first: Vec<f64> = means.column(0).iter().map(|second| 1.0 - second).collect();
        Matrix::from_columns(means.rows(), [&first, means.column(0)])
    }

    /// The sum whose mean is `mean`, kept finite at the ends of its range.
    pub fn sum_for(self, mean: f64) -> f64 {
        let share = mean.clamp(1e-9, 1.0 - 1e-9);
        match self {
            Self::Identity => mean,
            Self::Log => mean.max(1e-300).ln(),
            Self::Logistic => (share / (1.0 - share)).ln(),
            Self::Softmax => share.ln(),
        }
    }

    /// The loss of one mean against its goal, in nats up to a constant; half the squared error for `Identity`.
    #[inline]
    pub fn loss(self, goal: f64, mean: f64) -> f64 {
        let cross = |goal: f64, mean: f64| if goal > 0.0 { -goal * mean.max(1e-15).ln() } else { 0.0 };
        match self {
            Self::Identity => 0.5 * (goal - mean).powi(2),
            Self::Log => mean - goal + if goal > 0.0 { goal * (goal / mean.max(1e-300)).ln() } else { 0.0 },
            Self::Logistic => cross(goal, mean) + cross(1.0 - goal, 1.0 - mean),
            Self::Softmax => cross(goal, mean),
        }
    }

    /// The loss's second derivative by the sum.
    #[inline]
    pub fn curvature(self, mean: f64) -> f64 {
        match self {
            Self::Identity => 1.0,
            Self::Log => mean,
            Self::Logistic | Self::Softmax => mean * (1.0 - mean),
        }
    }
}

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

    /// The same model on inputs that have not had `(x - center) / scale` applied.
    pub fn unscaled(mut self, scaling: &[(f64, f64)]) -> Self {
        for term in &mut self.terms {
            let (center, scale) = scaling[term.input];
            term.coef /= scale;
            self.intercepts[term.output] -= term.coef * center;
        }
        self
    }

    /// The same model where input `order[i]` has become input i. Inputs that `order` lacks lose their terms.
    pub fn reordered(&self, order: &[usize]) -> Self {
        let terms = order.iter().enumerate().flat_map(|(input, &old)| {
            self.terms.iter().filter(move |term| term.input == old).map(move |term| Term { input, ..*term })
        });
        Self { terms: terms.collect(), ..self.clone() }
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
