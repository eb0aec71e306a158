//! Ridge regression on sparse tokens under any ridge, from a few steps of Lanczos's method.
//!
//! Those steps turn the Gram matrix G, as seen from one vector v, into a small tridiagonal one. That gives (G + λ)⁻¹v for
//! every λ at once. From random vectors it also gives the degrees of freedom and the log-determinant, by Hutchinson's trace.

use rand::RngExt;

use crate::random::stream;
use crate::table::Bags;
use crate::vector::{add_scaled, dot};

const STEPS: usize = 24;
/// The random vectors are as many as read about so many entries in one step, within these bounds.
const PROBED_ENTRIES: usize = 300_000;
const MOST_PROBES: usize = 4;
/// The log-determinant is an integral over ln λ, which is taken in so many steps of this width.
const INTEGRAL: (usize, f64) = (60, 0.3);

/// G as seen from one vector.
#[derive(Default)]
pub(super) struct Krylov {
    length: f64,
    vectors: Vec<Vec<f64>>,
    diagonal: Vec<f64>,
    beside: Vec<f64>,
}

/// G·`values`, where the rows have these `weights` and an intercept is fitted beside the tokens.
fn gram_times(bags: &Bags, weights: &[f64], values: &[f64]) -> Vec<f64> {
    let mut on_rows: Vec<f64> = (0..bags.rows()).map(|row| bags.sum(row, values)).collect();
    let mean = dot(&on_rows, weights) / weights.iter().sum::<f64>();
    on_rows.iter_mut().zip(weights).for_each(|(value, weight)| *value = weight * (*value - mean));
    bags.totals(&on_rows, values.len())
}

impl Krylov {
    pub fn new(bags: &Bags, weights: &[f64], start: Vec<f64>) -> Self {
        let length = dot(&start, &start).sqrt();
        let mut krylov = Self { length, ..Self::default() };
        let (mut next, mut size) = (start, length);
        let mut least_size = 0.0;
        while krylov.vectors.len() < STEPS && size > least_size {
            let vector: Vec<f64> = next.iter().map(|value| value / size).collect();
            next = gram_times(bags, weights, &vector);
            least_size = 1e-8 * dot(&next, &next).sqrt();
            krylov.diagonal.push(dot(&next, &vector));
            krylov.vectors.push(vector);
            for earlier in &krylov.vectors {
                let overlap = dot(&next, earlier);
                add_scaled(&mut next, -overlap, earlier);
            }
            size = dot(&next, &next).sqrt();
            krylov.beside.push(size);
        }
        krylov
    }

    /// The solution under a ridge, in terms of the vectors.
    fn coordinates(&self, ridge: f64) -> Vec<f64> {
        let steps = self.diagonal.len();
        let mut pivots = vec![f64::INFINITY; steps + 1];
        for step in (0..steps).rev() {
            pivots[step] = self.diagonal[step] + ridge - self.beside[step].powi(2) / pivots[step + 1];
        }
        let mut carried = self.length;
        let coordinate = |step: usize| {
            let coordinate = carried / pivots[step];
            carried = -self.beside[step] * coordinate;
            coordinate
        };
        (0..steps).map(coordinate).collect()
    }

    /// vᵀ(G + λ)⁻¹v.
    pub fn fall(&self, ridge: f64) -> f64 {
        self.coordinates(ridge).first().map_or(0.0, |first| self.length * first)
    }

    /// (G + λ)⁻¹v, for so many tokens.
    pub fn solve(&self, ridge: f64, size: usize) -> Vec<f64> {
        let mut solution = vec![0.0; size];
        for (coordinate, vector) in self.coordinates(ridge).into_iter().zip(&self.vectors) {
            add_scaled(&mut solution, coordinate, vector);
        }
        solution
    }
}

/// What the eigenvalues of G add up to, where every row has a weight of 1.
pub(super) struct Spectrum(Vec<Krylov>);

impl Spectrum {
    pub fn new(bags: &Bags, size: usize) -> Self {
        let weights = vec![1.0; bags.rows()];
        let rng = &mut stream(0, &[]);
        let probe = |_| {
            let signs = (0..size).map(|_| if rng.random() { 1.0 } else { -1.0 }).collect();
            Krylov { vectors: Vec::new(), ..Krylov::new(bags, &weights, signs) }
        };
        Self((0..(PROBED_ENTRIES / (bags.entries() + bags.rows())).clamp(1, MOST_PROBES)).map(probe).collect())
    }

    /// tr G(G + λ)⁻¹.
    pub fn degrees_of_freedom(&self, ridge: f64) -> f64 {
        let of_probe = |probe: &Krylov| probe.length.powi(2) - ridge * probe.fall(ridge);
        (self.0.iter().map(of_probe).sum::<f64>() / self.0.len() as f64).max(0.0)
    }

    /// ½ ln det(I + G/λ). Twice its fall with ln λ is the degrees of freedom.
    pub fn half_log_determinant(&self, ridge: f64) -> f64 {
        let (steps, width) = INTEGRAL;
        let at = |step: usize| self.degrees_of_freedom(ridge * ((step as f64 + 0.5) * width).exp());
        0.5 * width * (0..steps).map(at).sum::<f64>()
    }
}

/// The effects of so many tokens under a ridge, given each row's negative gradient at no effects and its curvature.
pub fn ridge_on_tokens(
    bags: &Bags,
    size: usize,
    negative_gradients: &[f64],
    curvatures: &[f64],
    ridge: f64,
) -> Vec<f64> {
    let mut centred = negative_gradients.to_vec();
    add_scaled(&mut centred, -negative_gradients.iter().sum::<f64>() / curvatures.iter().sum::<f64>(), curvatures);
    Krylov::new(bags, curvatures, bags.totals(&centred, size)).solve(ridge, size)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::effect::inverse::cholesky;
    use crate::table::Matrix;

    #[test]
    fn it_agrees_with_the_dense_matrix() {
        let (size, ridge) = (200, 8.0);
        let rng = &mut stream(1, &[]);
        let mut bags = Bags::default();
        for _ in 0..1000 {
            bags.push((0..size as u32).filter(|&token| rng.random_bool(1.0 / f64::from(token + 3))));
        }
        let weights = vec![1.0; bags.rows()];
        let unit = |token: usize| Vec::from_iter((0..size).map(|other| f64::from(other == token)));
        let gram = Matrix::from_columns(size, (0..size).map(|token| gram_times(&bags, &weights, &unit(token))));
        let factor = cholesky(&gram, ridge);

        let start: Vec<f64> = (0..size).map(|_| rng.random::<f64>() - 0.5).collect();
        let found = Krylov::new(&bags, &weights, start.clone()).solve(ridge, size);
        assert!(found.iter().zip(factor.solve(&start)).all(|(found, exact)| (found - exact).abs() < 1e-4));
        let exact = 0.5 * (factor.log_determinant() - size as f64 * f64::ln(ridge));
        assert!((Spectrum::new(&bags, size).half_log_determinant(ridge) / exact - 1.0).abs() < 0.03);
    }
}
