//! The rows' curvatures as of one Newton step, and the products of effects under them.

use std::sync::Arc;

use super::layout::Effect;
use crate::table::Matrix;
use crate::threads::{Memo, each};

/// The curvatures are taken anew once they have drifted by this share.
const DRIFT: f64 = 0.15;

/// Copies of a model share one of these, and so each product is made once.
#[derive(Default)]
pub(super) struct Curvature {
    /// Each row's weighted Hessian, and their sum.
    pub rows: Vec<f64>,
    pub total: f64,
    products: Memo<(u64, u64), Arc<Matrix>>,
}

impl Curvature {
    pub fn new(rows: Vec<f64>) -> Self {
        Self { total: rows.iter().sum(), rows, products: Memo::default() }
    }

    /// Whether it no longer stands for these true curvatures.
    pub fn is_far_from(&self, rows: &[f64]) -> bool {
        let drift: f64 = rows.iter().zip(&self.rows).map(|(new, old)| (new - old).abs()).sum();
        self.rows.is_empty() || drift > DRIFT * self.total
    }

    pub fn product(&self, a: &Effect, b: &Effect) -> Arc<Matrix> {
        let compute = || Arc::new(b.on_coefs(a.on_coefs(a.basis.cross(&b.basis, &self.rows))));
        self.products.get((a.id, b.id), compute)
    }

    /// C and G of [`super::inverse`], for an effect against `others`.
    pub fn products<'a>(&self, others: impl Iterator<Item = &'a Effect>, effect: &Effect) -> (Matrix, Arc<Matrix>) {
        let blocks: Vec<Arc<Matrix>> = each(others, |other| self.product(other, effect));
        let (mut cross, mut start) = (Matrix::zeros(blocks.iter().map(|block| block.rows()).sum(), effect.size()), 0);
        for block in blocks {
            for (at, column) in block.columns().enumerate() {
                cross.column_mut(at)[start..start + column.len()].copy_from_slice(column);
            }
            start += block.rows();
        }
        (cross, self.product(effect, effect))
    }

    /// Forgets the products of all effects but those that it `keeps`, by their ids.
    pub fn retain(&self, keeps: impl Fn(u64) -> bool) {
        self.products.retain(|&(a, b)| keeps(a) && keeps(b));
    }
}
