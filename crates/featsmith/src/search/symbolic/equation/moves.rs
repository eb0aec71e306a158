//! The price of every add, drop and swap on an equation, by [`Stepwise`].
//!
//! Unless the loss is quadratic, prices are approximate, and a move stands only if the true loss agrees.

use super::Equation;
use crate::linear::stepwise::Stepwise;
use crate::search::symbolic::grammar::IslandRules;
use crate::search::symbolic::sample::SymbolicSample;
use crate::search::symbolic::term::FormulaTerm;

/// A candidate's Schur complement must be this share of its squared length, since the difference cancels in `f32`.
const LEAST_NEW_SHARE: f64 = 1e-4;

/// The best thing to do with one candidate.
pub(in crate::search::symbolic) struct TermMove {
    /// The nats saved, after the price of the features.
    pub saving: f64,
    /// The term that it replaces; otherwise it is added.
    pub replaces: Option<usize>,
    /// Its coefficient, were it added.
    pub slope: f64,
    /// The coefficients of its projection on the model's columns.
    pub projection: Vec<f64>,
}

/// The products of a candidate f with the model.
pub(in crate::search::symbolic) struct CandidateProducts<'a> {
    /// SᵀWf, and then fᵀWr.
    pub cross: &'a [f64],
    /// fᵀWf.
    pub length: f64,
    /// The prior's precision for its coefficient.
    pub ridge: f64,
    /// Its code length.
    pub price: f64,
}

/// What a candidate may do, and at what price.
#[derive(Clone, Copy)]
pub(in crate::search::symbolic) struct AllowedMoves {
    /// The multiple of its code length that a formula pays.
    penalty: f64,
    may_add: bool,
    /// The one term that it may replace; otherwise any that is not fixed.
    only_replacing: Option<usize>,
}

/// One place that a candidate could take.
#[derive(Clone, Copy)]
struct Opening {
    replaces: Option<usize>,
    /// The fall in squared error.
    fall: f64,
    /// The nats that the replaced term no longer pays.
    refund: f64,
}

impl Equation {
    fn stepwise(&self) -> Stepwise<'_> {
        Stepwise { coefs: &self.coefs, inverse: &self.gram_inverse }
    }

    /// The rise in squared error from dropping a term.
    pub fn drop_cost(&self, index: usize) -> f64 {
        self.stepwise().drop_cost(index + 1)
    }

    /// Any swap, and an add while there is room.
    pub fn moves_under(&self, rules: &IslandRules) -> AllowedMoves {
        AllowedMoves { penalty: rules.penalty, may_add: self.terms.len() < rules.max_terms, only_replacing: None }
    }

    /// Prices one term in the place of another, by the loss alone.
    pub fn price_swap(&self, sample: &SymbolicSample, term: &FormulaTerm, replaced: usize) -> Option<TermMove> {
        self.price(sample, term, AllowedMoves { penalty: 0.0, may_add: false, only_replacing: Some(replaced) })
    }

    /// Prices one term.
    pub fn price(&self, sample: &SymbolicSample, term: &FormulaTerm, allowed: AllowedMoves) -> Option<TermMove> {
        let weighted = self.weigh(sample, &term.values);
        let mut columns = self.basis();
        columns.push(&weighted);
        let cross = self.products(sample, &columns, &term.values);
        let length = cross[cross.len() - 1];
        let products = CandidateProducts { cross: &cross, length, ridge: self.ridge, price: term.price };
        self.best_move(sample, products, allowed)
    }

    /// The add or swap that saves most, or `None` where the model already spans the candidate.
    pub fn best_move(
        &self,
        sample: &SymbolicSample,
        products: CandidateProducts,
        allowed: AllowedMoves,
    ) -> Option<TermMove> {
        let size = self.coefs.len();
        let stepwise = self.stepwise();
        let least_schur_complement = LEAST_NEW_SHARE * products.length;
        let candidate =
            stepwise.candidate(&products.cross[..size], products.length, products.cross[size], products.ridge);
        let is_new = candidate.schur_complement > least_schur_complement;
        // Moves are ranked at the present rate of nats to error, and only the winner's logarithm is taken.
        let rate = 0.5 / self.dispersion(sample);
        let worth = |opening: Opening| rate * opening.fall + opening.refund;
        let mut best = None;
        if allowed.may_add && is_new {
            best = Some(Opening { replaces: None, fall: candidate.add_gain(), refund: 0.0 });
        }
        for (index, term) in self.terms.iter().enumerate() {
            if term.is_fixed || allowed.only_replacing.is_some_and(|only| only != index) {
                continue;
            }
            let (fall, schur_complement) = stepwise.swap_gain(&candidate, index + 1);
            let swap = Opening { replaces: Some(index), fall, refund: allowed.penalty * term.price };
            if schur_complement > least_schur_complement && best.is_none_or(|best| worth(swap) > worth(best)) {
                best = Some(swap);
            }
        }
        let Opening { replaces, fall, refund } = best?;
        let nats_gained = self.nats(sample, self.loss) - self.nats(sample, self.loss - 0.5 * fall);
        let saving = nats_gained + refund - allowed.penalty * products.price;
        let slope = if is_new { candidate.slope() } else { 0.0 };
        saving.is_finite().then_some(TermMove { saving, replaces, slope, projection: candidate.projection })
    }
}
