//! Takes the main effects out of the prior of an interaction, so that it holds only what its sides do together.

use std::collections::BTreeSet;

use super::basis::Basis;
use super::inverse::cholesky;
use super::prior::{self, PriorComponent};
use crate::vector::add_scaled;

/// The ridge on main effects, as a share of the rows. Sides that go together could otherwise take out any amount.
const RIDGE: f64 = 1e-4;

/// Which sides' own effects a shape holds. By default it holds all, and without any it is a pure interaction.
#[derive(Clone, Default)]
pub struct MainEffects {
    /// The sides whose main effects are left to other features.
    pub left_out: Vec<usize>,
}

impl MainEffects {
    pub(super) fn holds(&self, side: usize) -> bool {
        !self.left_out.contains(&side)
    }

    /// Makes each component orthogonal, on the rows, to all that a side which is left out could do by itself.
    /// `positions` has each slot's position on each side.
    pub(super) fn take_out_of(&self, components: &mut [PriorComponent], positions: &[Vec<usize>], basis: &Basis) {
        if self.left_out.is_empty() {
            return;
        }
        let gram = basis.gram(&basis.own_products(&vec![1.0; basis.rows()]));
        let of_sides: Vec<PriorComponent> = self.left_out.iter().flat_map(|&side| of_side(side, positions)).collect();
        let main_effects = prior::root(positions.len(), &of_sides);
        let weighted = gram.cross(&main_effects);
        let factor = cholesky(&main_effects.cross(&weighted), RIDGE * basis.rows() as f64);
        for component in components {
            let coefs = factor.solve(&weighted.dots(&component.values));
            add_scaled(&mut component.values, -1.0, &main_effects.combination(&coefs));
        }
    }
}

/// For each position on one side, a value that its slots share.
pub(super) fn of_side(side: usize, positions: &[Vec<usize>]) -> Vec<PriorComponent> {
    let on_side = BTreeSet::from_iter(positions.iter().map(|of_slot| of_slot[side]));
    let shared = |position: usize| prior::indicator(positions.len(), |slot| positions[slot][side] == position);
    on_side.into_iter().map(shared).collect()
}
