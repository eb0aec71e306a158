//! Tunes all constants and coefficients of an equation together, by Levenberg-Marquardt steps.

use std::sync::Arc;

use super::equation::Equation;
use super::sample::Sample;
use super::scratch::with_scratch;
use super::space::Space;
use super::term::Term;
use crate::eval::kernels::{apply, cross_products, lower_products, magnitude};
use crate::formula::{Formula, Node};
use crate::linear::Cholesky;
use crate::threads::each;

/// A weak term's shape is damped as if the term explained this share of the noise, or it would leap about.
const LEAST_STRENGTH: f64 = 0.02;

/// One constant, whose Jacobian column holds `unit` times the derivative of its term's standardised values.
struct Constant {
    term: usize,
    position: usize,
    unit: f64,
    column: Arc<Vec<f32>>,
}

/// Keeps the damping from one step to the next.
pub(super) struct Tuner {
    damping: f64,
}

impl Default for Tuner {
    fn default() -> Self {
        Self { damping: 0.01 }
    }
}

impl Tuner {
    /// One step, or `None` where no step lowers the loss.
    pub fn step(&mut self, equation: &Equation, space: &Space, sample: &Sample) -> Option<Equation> {
        let by_term = each(0..equation.terms.len(), |i| derivatives(equation, i, sample));
        let constants: Vec<Constant> = by_term.into_iter().flatten().collect();
        if constants.is_empty() {
            return None;
        }
        let (linear, size) = (equation.coefs.len(), equation.coefs.len() + constants.len());
        let (gram, mut gradient) = normal_equations(equation, &constants, sample);
        let mut ridges = vec![0.0; size];
        for i in 1..linear {
            ridges[i] = equation.ridge;
            gradient[i] -= ridges[i] * equation.coefs[i];
        }
        // The unknown for a constant is its change times its term's coefficient, so the columns need no rescaling.
        let noise = LEAST_STRENGTH * equation.dispersion(sample) * sample.count / gram[0][0];
        let stiffness = |i: usize| match i.checked_sub(linear) {
            Some(constant) => 1.0 + noise / equation.coefs[constants[constant].term + 1].powi(2),
            None => 1e-3,
        };
        for _ in 0..3 {
            let extra = |i: usize| ridges[i] + gram[i][i] * (1e-6 + self.damping * stiffness(i));
            let step =
                Cholesky::new(size, 1e-9, |i, j| gram[i][j] + if i == j { extra(i) } else { 0.0 }).solve(&gradient);
            let (terms, coefs) = moved(equation, &constants, &step, space, sample);
            let loss = equation.loss_of(sample, &terms, &coefs).0;
            if loss < equation.loss {
                self.damping = (self.damping / 4.0).max(space.config.damping);
                return Some(equation.retuned(sample, terms, coefs)).filter(|tuned| tuned.loss < equation.loss);
            }
            self.damping = (self.damping * 6.0).min(30.0);
        }
        None
    }
}

/// Each constant of term `i` that has an effect.
fn derivatives(equation: &Equation, i: usize, sample: &Sample) -> Vec<Constant> {
    let (term, nodes) = (&equation.terms[i], equation.terms[i].formula.nodes());
    let is_free = |&position: &usize| matches!(nodes[position], Node::Const(_));
    let blank = |position| Constant { term: i, position, unit: 0.0, column: Arc::new(vec![0.0; sample.rows()]) };
    if term.fixed.is_some() || equation.coefs[i + 1] == 0.0 || !(0..nodes.len()).any(|position| is_free(&position)) {
        return Vec::new();
    }
    let mut constants: Vec<Constant> = (0..nodes.len()).filter(is_free).map(blank).collect();
    let mut wanted: Vec<_> =
        constants.iter_mut().map(|one| (one.position, Arc::make_mut(&mut one.column).as_mut_slice())).collect();
    with_scratch(|scratch| scratch.adjoints.differentiate(&term.formula, &sample.data, &mut wanted));
    constants.retain_mut(|constant| {
        let size = magnitude(&constant.column);
        let shrink = size.recip();
        // Flushing tiny entries keeps their products from becoming subnormal, which is slow.
        apply(Arc::make_mut(&mut constant.column).as_mut_slice(), |value| {
            if (value * shrink).abs() < 1e-7 { 0.0 } else { value * shrink }
        });
        constant.unit = term.scale / f64::from(size);
        (1e-30..1e30).contains(&size)
    });
    constants
}

/// The lower triangle of JᵀWJ, and JᵀWr. The columns of J are the intercept's, the terms' and the constants'.
fn normal_equations(equation: &Equation, constants: &[Constant], sample: &Sample) -> (Vec<Vec<f64>>, Vec<f64>) {
    let own: Vec<_> = constants.iter().map(|constant| equation.weigh(sample, &constant.column)).collect();
    let (ones, terms) = (vec![1.0; sample.rows()], equation.terms.iter().map(|term| term.values.as_slice()));
    let plain: Vec<&[f32]> =
        [&ones[..]].into_iter().chain(terms).chain(constants.iter().map(|one| &one.column[..])).collect();
    let weighted: Vec<&[f32]> = equation.weighted.iter().chain(&own).map(|column| &column[..]).collect();
    let mut gradient = vec![0.0; plain.len()];
    cross_products(&plain, &[&equation.residuals], &mut gradient);
    (lower_products(&weighted, &plain), gradient)
}

/// The terms and coefficients after a step. A term that the step would leave to a handful of rows stays put.
fn moved(
    equation: &Equation,
    constants: &[Constant],
    step: &[f64],
    space: &Space,
    sample: &Sample,
) -> (Vec<Term>, Vec<f64>) {
    let mut coefs: Vec<f64> = equation.coefs.iter().zip(step).map(|(coef, change)| coef + change).collect();
    let changes: Vec<(&Constant, f64)> = constants.iter().zip(step[coefs.len()..].iter().copied()).collect();
    let shift = |own: &[(&Constant, f64)]| {
        let (i, old) = (own[0].0.term, &equation.terms[own[0].0.term]);
        let mut formula = Formula::clone(&old.formula);
        for (constant, change) in own {
            if let Node::Const(value) = formula.nodes()[constant.position] {
                formula.set(constant.position, Node::Const(value + change * constant.unit / equation.coefs[i + 1]));
            }
        }
        let formula = Some(formula).filter(|formula| formula.fits(&space.schema))?;
        let new = with_scratch(|scratch| Term::new(formula, space, sample, &mut scratch.tape))?;
        (new.support >= old.support.min(space.config.support)).then_some((i, new))
    };
    let mut terms = equation.terms.clone();
    for (i, new) in each(changes.chunk_by(|a, b| a.0.term == b.0.term), shift).into_iter().flatten() {
        coefs[0] += coefs[i + 1] * (new.center - terms[i].center) / terms[i].scale;
        coefs[i + 1] *= new.scale / terms[i].scale;
        terms[i] = new;
    }
    (terms, coefs)
}
