//! The rows' curvatures as of one Newton step, and the products of effects under them.

use std::sync::Arc;

use super::inverse::GramBlocks;
use super::layout::Effect;
use crate::table::Matrix;
use crate::threads::{Memo, each};

/// The curvatures are taken anew once they have drifted by this share.
const DRIFT: f64 = 0.15;

/// Copies of a model share one of these, and so each product is made once.
#[derive(Default)]
pub(super) struct Curvature {
    /// Each row's weighted Hessian.
    pub rows: Vec<f64>,
    /// Their sum.
    pub total: f64,
    /// By the ids of two effects.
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

    /// The weighted products of two effects, with a row for each coefficient of the first.
    pub fn product(&self, first: &Effect, second: &Effect) -> Arc<Matrix> {
        self.products.get((first.id, second.id), || {
            let of_slots = first.basis.cross(&second.basis, &self.rows);
            Arc::new(second.on_coefs(first.on_coefs(of_slots)))
        })
    }

    /// The products of an effect against `others` and against itself.
    pub fn gram_blocks<'a>(&self, others: impl Iterator<Item = &'a Effect>, effect: &Effect) -> GramBlocks {
        let blocks: Vec<Arc<Matrix>> = each(others, |other| self.product(other, effect));
        let rows = blocks.iter().map(|block| block.rows()).sum();
        let mut cross = Matrix::zeros(rows, effect.size());
        let mut start = 0;
        for block in blocks {
            for (coef, column) in block.columns().enumerate() {
                cross.column_mut(coef)[start..start + column.len()].copy_from_slice(column);
            }
            start += block.rows();
        }
        GramBlocks { cross, gram: self.product(effect, effect) }
    }

    /// Forgets the products of all effects but those that it `keeps`, by their ids.
    pub fn retain(&self, keeps: impl Fn(u64) -> bool) {
        self.products.retain(|&(first, second)| keeps(first) && keeps(second));
    }
}
