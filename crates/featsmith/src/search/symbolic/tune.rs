//! Tunes all constants and coefficients of an equation together, by Levenberg-Marquardt steps.

use std::sync::Arc;

use super::equation::Equation;
use super::sample::SymbolicSample;
use super::scratch::with_scratch;
use super::space::Space;
use super::term::FormulaTerm;
use crate::eval::kernels::{apply, cross_products, lower_products, magnitude};
use crate::formula::{Formula, Node};
use crate::linear::Cholesky;
use crate::threads::each;

/// A weak term's shape is damped as if the term explained this share of the noise, or it would leap about.
const LEAST_STRENGTH: f64 = 0.02;
/// The dampings that are tried for one step, and the greatest.
const ATTEMPTS: usize = 3;
const MOST_DAMPING: f64 = 30.0;

/// One constant, whose Jacobian column holds `unit` times the derivative of its term's standardised values.
struct Constant {
    term: usize,
    position: usize,
    unit: f64,
    column: Arc<Vec<f32>>,
}

/// What a step does to one constant.
struct ConstantStep<'a> {
    constant: &'a Constant,
    change: f64,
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
    pub fn step(&mut self, equation: &Equation, space: &Space, sample: &SymbolicSample) -> Option<Equation> {
        let by_term = each(0..equation.terms.len(), |index| free_constants(equation, index, sample));
        let constants: Vec<Constant> = by_term.into_iter().flatten().collect();
        if constants.is_empty() {
            return None;
        }
        let coef_count = equation.coefs.len();
        let size = coef_count + constants.len();
        let (gram, mut negative_gradient) = normal_equations(equation, &constants, sample);
        let mut ridges = vec![0.0; size];
        for i in 1..coef_count {
            ridges[i] = equation.ridge;
            negative_gradient[i] -= ridges[i] * equation.coefs[i];
        }
        // The unknown for a constant is its change times its term's coefficient, so the columns need no rescaling.
        let noise = LEAST_STRENGTH * equation.dispersion(sample) * sample.effective_rows / gram[0][0];
        let stiffness = |i: usize| match i.checked_sub(coef_count) {
            Some(constant) => 1.0 + noise / equation.coefs[constants[constant].term + 1].powi(2),
            None => 1e-3,
        };
        for _ in 0..ATTEMPTS {
            let extra = |i: usize| ridges[i] + gram[i][i] * (1e-6 + self.damping * stiffness(i));
            let damped = Cholesky::new(size, 1e-9, |i, j| gram[i][j] + if i == j { extra(i) } else { 0.0 });
            let step = damped.solve(&negative_gradient);
            let (terms, coefs) = moved(equation, &constants, &step, space, sample);
            if equation.loss_of(sample, &terms, &coefs) < equation.loss {
                self.damping = (self.damping / 4.0).max(space.settings.damping);
                let tuned = equation.retuned(sample, terms, coefs);
                return (tuned.loss < equation.loss).then_some(tuned);
            }
            self.damping = (self.damping * 6.0).min(MOST_DAMPING);
        }
        None
    }
}

/// Each constant of a term that has an effect, with its Jacobian column.
fn free_constants(equation: &Equation, index: usize, sample: &SymbolicSample) -> Vec<Constant> {
    let term = &equation.terms[index];
    let mut constants = Vec::new();
    if term.is_fixed || equation.coefs[index + 1] == 0.0 {
        return constants;
    }
    for (position, node) in term.formula.nodes().iter().enumerate() {
        if matches!(node, Node::Const(_)) {
            constants.push(Constant { term: index, position, unit: 0.0, column: Arc::new(vec![0.0; sample.rows()]) });
        }
    }
    if constants.is_empty() {
        return constants;
    }
    let mut wanted = Vec::with_capacity(constants.len());
    for constant in &mut constants {
        wanted.push((constant.position, Arc::make_mut(&mut constant.column).as_mut_slice()));
    }
    with_scratch(|scratch| scratch.adjoints.differentiate(&term.formula, &sample.data, &mut wanted));
    constants.retain_mut(|constant| {
        let size = normalise(Arc::make_mut(&mut constant.column).as_mut_slice());
        constant.unit = term.scale / f64::from(size);
        (1e-30..1e30).contains(&size)
    });
    constants
}

/// Divides a column by its magnitude, and returns that.
fn normalise(column: &mut [f32]) -> f32 {
    let size = magnitude(column);
    let shrink = size.recip();
    // Flushing tiny entries keeps their products from becoming subnormal, which is slow.
    apply(column, |value| if (value * shrink).abs() < 1e-7 { 0.0 } else { value * shrink });
    size
}

/// The lower triangle of JᵀWJ, and JᵀWr. The columns of J are the intercept's, the terms' and the constants'.
fn normal_equations(equation: &Equation, constants: &[Constant], sample: &SymbolicSample) -> (Vec<Vec<f64>>, Vec<f64>) {
    let ones = vec![1.0; sample.rows()];
    let mut jacobian = equation.columns(&ones);
    jacobian.extend(constants.iter().map(|constant| constant.column.as_slice()));
    let of_constants: Vec<_> = constants.iter().map(|constant| equation.weigh(sample, &constant.column)).collect();
    let weighted: Vec<&[f32]> = equation.weighted.iter().chain(&of_constants).map(|column| column.as_slice()).collect();
    let mut negative_gradient = vec![0.0; jacobian.len()];
    cross_products(&jacobian, &[&equation.residuals], &mut negative_gradient);
    (lower_products(&weighted, &jacobian), negative_gradient)
}

/// The terms and coefficients after a step.
fn moved(
    equation: &Equation,
    constants: &[Constant],
    step: &[f64],
    space: &Space,
    sample: &SymbolicSample,
) -> (Vec<FormulaTerm>, Vec<f64>) {
    let mut coefs: Vec<f64> = equation.coefs.iter().zip(step).map(|(coef, change)| coef + change).collect();
    let changes = constants.iter().zip(&step[coefs.len()..]);
    let steps: Vec<ConstantStep> = changes.map(|(constant, &change)| ConstantStep { constant, change }).collect();
    let by_term = steps.chunk_by(|a, b| a.constant.term == b.constant.term);
    let moved_terms = each(by_term, |steps| moved_term(equation, steps, space, sample));
    let mut terms = equation.terms.clone();
    for (index, new) in moved_terms.into_iter().flatten() {
        let old = &terms[index];
        coefs[0] += coefs[index + 1] * (new.center - old.center) / old.scale;
        coefs[index + 1] *= new.scale / old.scale;
        terms[index] = new;
    }
    (terms, coefs)
}

/// A term after the steps of its constants, with its index. One that they would leave to a handful of rows stays put.
fn moved_term(
    equation: &Equation,
    steps: &[ConstantStep],
    space: &Space,
    sample: &SymbolicSample,
) -> Option<(usize, FormulaTerm)> {
    let index = steps[0].constant.term;
    let old = &equation.terms[index];
    let mut formula = Formula::clone(&old.formula);
    for ConstantStep { constant, change } in steps {
        if let Node::Const(value) = formula.nodes()[constant.position] {
            formula.set(constant.position, Node::Const(value + change * constant.unit / equation.coefs[index + 1]));
        }
    }
    if !formula.is_valid(&space.schema) {
        return None;
    }
    let new = with_scratch(|scratch| FormulaTerm::new(formula, space, sample, &mut scratch.tape))?;
    (new.support >= old.support.min(space.settings.support)).then_some((index, new))
}
