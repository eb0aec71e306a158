//! Tunes all constants and coefficients of an equation together, by Levenberg-Marquardt steps.

use super::equation::Equation;
use super::sample::Sample;
use super::space::Space;
use super::term::Term;
use crate::eval::kernels::{apply, combine, cross_products, magnitude};
use crate::eval::{Adjoints, Tape};
use crate::formula::{Formula, Node};
use crate::linear::Cholesky;

/// A weak term's shape is damped as if the term explained this share of the noise, or it would leap about.
const LEAST_STRENGTH: f64 = 0.02;

/// One constant, whose Jacobian column holds `unit` times the derivative of its term's standardised values.
struct Constant {
    term: usize,
    position: usize,
    unit: f64,
}

/// Keeps the damping from one step to the next.
pub(super) struct Tuner {
    damping: f64,
    columns: Vec<Vec<f32>>,
}

impl Default for Tuner {
    fn default() -> Self {
        Self { damping: 0.01, columns: Vec::new() }
    }
}

impl Tuner {
    /// One step, or `None` where no step lowers the loss.
    pub fn step(
        &mut self,
        equation: &Equation,
        space: &Space,
        sample: &Sample,
        adjoints: &mut Adjoints,
        tape: &mut Tape<f32>,
    ) -> Option<Equation> {
        let constants = self.jacobian(equation, sample, adjoints);
        if constants.is_empty() {
            return None;
        }
        let (linear, size) = (equation.coefs.len(), equation.coefs.len() + constants.len());
        let (gram, mut gradient) = self.normal_equations(equation, sample, size);
        let mut ridges = vec![0.0; size];
        for i in 1..linear {
            ridges[i] = equation.term_ridge(i - 1);
            gradient[i] -= ridges[i] * equation.coefs[i];
        }
        // The unknown for a constant is its change times its term's coefficient, so the columns need no rescaling.
        let noise = LEAST_STRENGTH * sample.dispersion(equation.loss) * sample.count / gram[0][0];
        let stiffness = |i: usize| match i.checked_sub(linear) {
            Some(constant) => 1.0 + noise / equation.coefs[constants[constant].term + 1].powi(2),
            None => 1e-3,
        };
        for _ in 0..3 {
            let extra = |i: usize| ridges[i] + gram[i][i] * (1e-6 + self.damping * stiffness(i));
            let step =
                Cholesky::new(size, 1e-9, |i, j| gram[i][j] + if i == j { extra(i) } else { 0.0 }).solve(&gradient);
            let (terms, coefs) = moved(equation, &constants, &step, space, sample, tape);
            let loss = equation.loss_of(sample, &terms, &coefs).0;
            if loss < equation.loss {
                self.damping = (self.damping / 4.0).max(space.recipe.damping);
                return Some(equation.retuned(sample, terms, coefs)).filter(|tuned| tuned.loss < equation.loss);
            }
            self.damping = (self.damping * 6.0).min(30.0);
        }
        None
    }

    /// Fills the columns for the coefficients and then for each constant that has an effect.
    fn jacobian(&mut self, equation: &Equation, sample: &Sample, adjoints: &mut Adjoints) -> Vec<Constant> {
        let positions = |term: &Term| -> Vec<usize> {
            let nodes = term.formula.nodes();
            (0..nodes.len()).filter(|&p| term.fixed.is_none() && matches!(nodes[p], Node::Const(_))).collect()
        };
        let mut next = equation.coefs.len();
        let most = next + equation.terms.iter().map(|term| positions(term).len()).sum::<usize>();
        self.columns.resize_with(self.columns.len().max(most), || vec![0.0; sample.rows()]);
        self.columns[0].fill(1.0);
        let mut constants = Vec::new();
        for (i, term) in equation.terms.iter().enumerate() {
            self.columns[i + 1].copy_from_slice(&term.values);
            let (positions, first) = (positions(term), next);
            if positions.is_empty() || equation.coefs[i + 1] == 0.0 {
                continue;
            }
            let columns = self.columns[first..].iter_mut().map(Vec::as_mut_slice);
            adjoints.differentiate(
                &term.formula,
                &sample.data,
                &mut positions.iter().copied().zip(columns).collect::<Vec<_>>(),
            );
            for (column, position) in (first..).zip(positions) {
                let size = magnitude(&self.columns[column]);
                if (1e-30..1e30).contains(&size) {
                    let shrink = size.recip();
                    // Flushing tiny entries keeps their products from becoming subnormal, which is slow.
                    apply(
                        &mut self.columns[column],
                        |value| if (value * shrink).abs() < 1e-7 { 0.0 } else { value * shrink },
                    );
                    self.columns.swap(column, next);
                    constants.push(Constant { term: i, position, unit: term.scale / f64::from(size) });
                    next += 1;
                }
            }
        }
        constants
    }

    /// The lower triangle of JᵀWJ, and JᵀWr.
    fn normal_equations(&mut self, equation: &Equation, sample: &Sample, size: usize) -> (Vec<Vec<f64>>, Vec<f64>) {
        let mut gradient = vec![0.0; size];
        cross_products(&slices(&self.columns[..size]), &[&equation.residuals], &mut gradient);
        if !sample.is_uniform || sample.link != crate::linear::Link::Identity {
            let roots: Vec<f32> = equation.weights().iter().map(|weight| weight.sqrt()).collect();
            self.columns[..size].iter_mut().for_each(|column| combine(column, &roots, |value, root| value * root));
        }
        let (columns, mut gram) = (slices(&self.columns[..size]), Vec::with_capacity(size));
        for band in columns.chunks(12) {
            let width = gram.len() + band.len();
            let mut products = vec![0.0; band.len() * width];
            cross_products(band, &columns[..width], &mut products);
            gram.extend(products.chunks(width).map(<[f64]>::to_vec));
        }
        (gram, gradient)
    }
}

fn slices(columns: &[Vec<f32>]) -> Vec<&[f32]> {
    columns.iter().map(Vec::as_slice).collect()
}

/// The terms and coefficients after a step. A term that the step would leave to a handful of rows stays put.
fn moved(
    equation: &Equation,
    constants: &[Constant],
    step: &[f64],
    space: &Space,
    sample: &Sample,
    tape: &mut Tape<f32>,
) -> (Vec<Term>, Vec<f64>) {
    let mut coefs: Vec<f64> = equation.coefs.iter().zip(step).map(|(coef, change)| coef + change).collect();
    let (mut terms, mut changes) = (equation.terms.clone(), step[coefs.len()..].iter());
    for own in constants.chunk_by(|a, b| a.term == b.term) {
        let (i, old) = (own[0].term, &equation.terms[own[0].term]);
        let mut formula = Formula::clone(&old.formula);
        for (constant, change) in own.iter().zip(&mut changes) {
            if let Node::Const(value) = formula.nodes()[constant.position] {
                formula.set(constant.position, Node::Const(value + change * constant.unit / equation.coefs[i + 1]));
            }
        }
        let new = formula.fits(&space.schema).then(|| Term::new(formula, space, sample, tape)).flatten();
        if let Some(new) = new.filter(|new| new.support >= old.support.min(space.recipe.support)) {
            coefs[0] += coefs[i + 1] * (new.center - old.center) / old.scale;
            coefs[i + 1] *= new.scale / old.scale;
            terms[i] = new;
        }
    }
    (terms, coefs)
}
