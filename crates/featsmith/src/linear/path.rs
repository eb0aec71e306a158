//! The exact Lasso path, followed from one kink to the next (Osborne's homotopy, or LARS with drops).
//!
//! At penalty λ the active inputs A have correlation ±λ with the residual. As λ falls by t, their coefficients move
//! by t·d, where G_AA·d holds their signs, until another input's correlation reaches λ or a coefficient reaches zero.
//! Unlike coordinate descent, this is not slowed by the nearly equal columns that evolved features often are.

use super::gram::Products;
use super::{Linear, Term};
use crate::memory::claim;
use crate::objective::Link;
use crate::vector::{add_scaled, dot, vectorised};

/// An input outside the model.
#[derive(Clone, Copy)]
struct WaitingInput {
    input: usize,
    /// Its product with the residual.
    correlation: f64,
    /// How fast that falls as λ does.
    slope: f64,
    /// The squared length that the intercept and the active inputs leave of it.
    unexplained: f64,
}

/// An input in the model.
#[derive(Clone, Copy)]
struct ActiveInput {
    input: usize,
    /// That of its coefficient, and of its correlation.
    sign: f64,
}

/// A place where the path turns.
#[derive(Clone, Copy)]
struct Kink {
    penalty: f64,
    event: KinkEvent,
}

/// What happens at a kink.
#[derive(Clone, Copy)]
enum KinkEvent {
    /// The waiting input at this position joins the model with this sign.
    Enter { position: usize, sign: f64 },
    /// The active input at this position leaves it.
    Leave { position: usize },
}

/// The minimiser of ½·Σ w·(y − b − x·β)² + λ·Σ|β|, as λ falls.
pub(super) struct Path<'a, P> {
    products: &'a P,
    tolerance: f64,
    /// Each column's weighted sum; the last is the total weight.
    column_sums: Vec<f64>,
    penalty: f64,
    waiting: Vec<WaitingInput>,
    /// In the order of the factor's columns.
    active: Vec<ActiveInput>,
    coefs: Vec<f64>,
    direction: Vec<f64>,
    /// A row of `rank` entries for each input. The active rows form the Cholesky factor L of G_AA, and the row of a
    /// waiting input v is L⁻¹·G_Av, so that it is ready to join them.
    factor: Vec<f64>,
    rank: usize,
    /// L⁻¹ times the signs.
    half_solved: Vec<f64>,
    next: Option<Kink>,
    /// Rounding could make an input enter and leave for ever.
    kinks_left: usize,
    scratch: Vec<f64>,
}

impl<'a, P: Products> Path<'a, P> {
    /// Starts where no input is active. An input never enters while less than `tolerance` of it is unexplained.
    pub fn new(products: &'a P, tolerance: f64) -> Self {
        let inputs = products.inputs();
        let rank = products.rank();
        let mut column_sums = vec![0.0; inputs + 2];
        let mut scratch = vec![0.0; inputs + 2];
        products.column(inputs + 1, &mut column_sums);
        products.column(inputs, &mut scratch);
        let weight = column_sums[inputs + 1].max(f64::MIN_POSITIVE);
        column_sums[inputs + 1] = weight;
        let wait = |input: usize| WaitingInput {
            input,
            correlation: scratch[input] - column_sums[input] / weight * column_sums[inputs],
            slope: 0.0,
            unexplained: products.square(input) - column_sums[input] / weight * column_sums[input],
        };
        let varies = |waiting: &WaitingInput| waiting.unexplained > tolerance * products.square(waiting.input);
        let waiting: Vec<WaitingInput> = (0..inputs).map(wait).filter(varies).collect();
        claim::<f64>(inputs * rank);
        let mut path = Self {
            products,
            tolerance,
            penalty: waiting.iter().fold(0.0, |most, waiting| waiting.correlation.abs().max(most)),
            column_sums,
            waiting,
            active: Vec::with_capacity(rank),
            coefs: Vec::with_capacity(rank),
            direction: Vec::with_capacity(rank),
            factor: vec![0.0; inputs * rank],
            rank,
            half_solved: Vec::with_capacity(rank),
            next: None,
            kinks_left: 10 * rank + 20,
            scratch,
        };
        path.next = path.next_kink();
        path
    }

    /// The total weight of the rows.
    pub fn weight(&self) -> f64 {
        self.column_sums[self.column_sums.len() - 1]
    }

    /// The penalty for each unit of weight, which is scikit-learn's `alpha`.
    pub fn alpha(&self) -> f64 {
        self.penalty / self.weight()
    }

    /// Lowers the penalty to `alpha`. Before each kink, `go_on` hears the size of the model and may refuse.
    /// Returns whether the path got there.
    pub fn descend(&mut self, alpha: f64, go_on: impl Fn(usize) -> bool) -> bool {
        let final_penalty = alpha * self.weight();
        vectorised(
            #[inline(always)]
            || {
                while let Some(kink) = self.next
                    && kink.penalty > final_penalty
                {
                    if self.kinks_left == 0 || !go_on(self.active.len()) {
                        return false;
                    }
                    self.kinks_left -= 1;
                    self.slide(kink.penalty);
                    match kink.event {
                        KinkEvent::Enter { position, sign } => self.enter(position, sign),
                        KinkEvent::Leave { position } => self.leave(position),
                    }
                    self.update_direction();
                    self.next = self.next_kink();
                }
                self.slide(final_penalty.min(self.penalty));
                true
            },
        )
    }

    /// Writes the mix of columns that is minus the residual: the coefficients, −1 for the target, and the intercept.
    pub fn residual_mix(&self, mix: &mut [f64]) {
        let target = mix.len() - 2;
        mix.fill(0.0);
        for (active, &coef) in self.active.iter().zip(&self.coefs) {
            mix[active.input] = coef;
        }
        mix[target] = -1.0;
        mix[target + 1] = -dot(mix, &self.column_sums) / self.weight();
    }

    /// The model at the present penalty.
    pub fn linear(&self) -> Linear {
        let inputs = self.column_sums.len() - 2;
        let mut mix = vec![0.0; self.column_sums.len()];
        self.residual_mix(&mut mix);
        let terms = mix[..inputs].iter().enumerate().map(|(input, &coef)| Term { input, output: 0, coef });
        let terms = terms.filter(|term| term.coef != 0.0).collect();
        Linear { link: Link::Identity, intercepts: vec![mix[inputs + 1]], terms }
    }

    #[inline(always)]
    fn slide(&mut self, penalty: f64) {
        let step = self.penalty - penalty;
        add_scaled(&mut self.coefs, step, &self.direction);
        for waiting in &mut self.waiting {
            waiting.correlation -= step * waiting.slope;
        }
        self.penalty = penalty;
    }

    #[inline(always)]
    fn next_kink(&self) -> Option<Kink> {
        let mut nearest = self.penalty;
        let mut event = None;
        if self.active.len() < self.rank {
            for (position, waiting) in self.waiting.iter().enumerate() {
                // Of the two bounds ±λ, the one met first is on the side where the correlation would end at λ = 0.
                let sign = (waiting.correlation - self.penalty * waiting.slope).signum();
                let gap = self.penalty - sign * waiting.correlation;
                let closing = 1.0 - sign * waiting.slope;
                if gap < nearest * closing
                    && closing > 1e-9
                    && waiting.unexplained > self.tolerance * self.products.square(waiting.input)
                {
                    nearest = gap.max(0.0) / closing;
                    event = Some(KinkEvent::Enter { position, sign });
                }
            }
        }
        for (position, ((active, coef), speed)) in self.active.iter().zip(&self.coefs).zip(&self.direction).enumerate()
        {
            let gap = (active.sign * coef).max(0.0);
            let closing = -active.sign * speed;
            if gap < nearest * closing {
                nearest = gap / closing;
                event = Some(KinkEvent::Leave { position });
            }
        }
        event.map(|event| Kink { penalty: self.penalty - nearest, event })
    }

    /// Gives the factor one more column.
    #[inline(always)]
    fn enter(&mut self, position: usize, sign: f64) {
        let new = self.waiting.swap_remove(position);
        let size = self.active.len();
        let rank = self.rank;
        let pivot = new.unexplained.sqrt();
        let mean = self.column_sums[new.input] / self.weight();
        let shrink = pivot.recip();
        let solved = (sign - new.slope) / pivot;
        self.products.column(new.input, &mut self.scratch);
        for waiting in &mut self.waiting {
            let input = waiting.input;
            let shared = dot(&self.factor[input * rank..][..size], &self.factor[new.input * rank..][..size]);
            let entry = (self.scratch[input] - mean * self.column_sums[input] - shared) * shrink;
            self.factor[input * rank + size] = entry;
            waiting.unexplained -= entry * entry;
            waiting.slope += entry * solved;
        }
        self.factor[new.input * rank + size] = pivot;
        self.active.push(ActiveInput { input: new.input, sign });
        self.coefs.push(0.0);
        self.half_solved.push(solved);
    }

    /// Takes a row out of the factor, and rotates pairs of columns until it is a triangle again.
    #[inline(always)]
    fn leave(&mut self, position: usize) {
        let ActiveInput { input, sign } = self.active.remove(position);
        let rank = self.rank;
        self.coefs.remove(position);
        self.waiting.push(WaitingInput { input, correlation: sign * self.penalty, slope: sign, unexplained: 0.0 });
        let last = self.active.len();
        for column in position..last {
            let pair = &self.factor[self.active[column].input * rank + column..][..2];
            let length = (pair[0] * pair[0] + pair[1] * pair[1]).sqrt();
            let cos = pair[0] / length;
            let sin = pair[1] / length;
            let rotate = |pair: &mut [f64]| {
                let left = pair[0];
                let right = pair[1];
                pair[0] = cos * left + sin * right;
                pair[1] = cos * right - sin * left;
            };
            for active in &self.active[column..] {
                rotate(&mut self.factor[active.input * rank + column..][..2]);
            }
            for waiting in &self.waiting {
                rotate(&mut self.factor[waiting.input * rank + column..][..2]);
            }
            rotate(&mut self.half_solved[column..][..2]);
        }
        let solved = self.half_solved.pop().unwrap_or(0.0);
        for waiting in &mut self.waiting {
            let entry = std::mem::take(&mut self.factor[waiting.input * rank + last]);
            waiting.unexplained += entry * entry;
            waiting.slope -= entry * solved;
        }
    }

    /// Solves Lᵀ·direction = `half_solved`.
    #[inline(always)]
    fn update_direction(&mut self) {
        self.direction.clone_from(&self.half_solved);
        for (position, active) in self.active.iter().enumerate().rev() {
            let row = &self.factor[active.input * self.rank..][..=position];
            let solved = self.direction[position] * row[position].recip();
            self.direction[position] = solved;
            add_scaled(&mut self.direction[..position], -solved, row);
        }
    }
}
