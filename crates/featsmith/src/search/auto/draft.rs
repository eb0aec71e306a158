//! An island's model, in the user's units and apart from the rows that it was searched on.

use serde::{Deserialize, Serialize};

use super::island::Island;
use super::space::Space;
use crate::eval::{BATCH, Tape};
use crate::formula::Formula;
use crate::linear::{Linear, Term};
use crate::model::Feature;
use crate::objective::Link;
use crate::search::Problem;
use crate::table::{Data, Matrix};

/// Features with a linear model on them. The user's fixed formulas come first, as they were written.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Draft {
    pub features: Vec<Feature>,
    pub linear: Linear,
}

impl Draft {
    /// The fixed formulas alone, not yet fitted.
    pub fn fixed(space: &Space, link: Link, outputs: usize) -> Self {
        let unknown = |formula: &Formula| Feature { limits: None, ..Feature::new(formula.clone(), 0.0, (0.0, 0.0)) };
        let linear = Linear { link, intercepts: vec![0.0; outputs], terms: Vec::new() };
        Self { features: space.fixed.iter().map(unknown).collect(), linear }
    }

    pub fn of(island: &Island) -> Self {
        let (space, link) = (island.space, island.sample.objective.link());
        let (shift, stretch) = link.shift_and_stretch(space.target_scaling);
        let mut draft = Self::fixed(space, link, island.equations.len());
        for (output, equation) in island.equations.iter().enumerate() {
            draft.linear.intercepts[output] = shift + stretch * equation.coefs[0];
            for (term, coef) in equation.terms.iter().zip(&equation.coefs[1..]) {
                let formula = term.fixed.map_or_else(|| space.units.restore(&term.formula), |i| space.fixed[i].clone());
                let input =
                    draft.features.iter().position(|known| known.formula == formula).unwrap_or(draft.features.len());
                let feature = Feature::new(formula, term.center, term.range());
                match draft.features.get_mut(input) {
                    Some(known) => *known = feature,
                    None => draft.features.push(feature),
                }
                let coef = stretch * coef / term.scale;
                draft.linear.intercepts[output] -= coef * term.center;
                draft.linear.terms.push(Term { input, output, coef });
            }
        }
        draft
    }

    /// The model's sums on rows of the problem.
    pub fn sums_on(&self, problem: &Problem, rows: &[u32], clip: bool) -> Matrix {
        self.sums(&problem.data_for(self.features.iter().map(|feature| &feature.formula), rows), clip)
    }

    /// The model's sums on rows in the user's units.
    pub fn sums(&self, data: &Data, clip: bool) -> Matrix {
        let (mut sums, mut tape) = (Matrix::zeros(data.rows(), self.linear.intercepts.len()), Tape::default());
        for (start, columns) in (0..).step_by(BATCH).zip(sums.blocks_mut(BATCH)) {
            let features =
                Feature::values(&self.features, data, start..data.rows().min(start + BATCH), clip, &mut tape).0;
            columns
                .into_iter()
                .zip(self.linear.sums(&features).columns())
                .for_each(|(out, own)| out.copy_from_slice(own));
        }
        sums
    }
}

/// Σ weight × matrix, over at least one matrix.
pub(super) fn mixture<'a>(parts: impl IntoIterator<Item = (f64, &'a Matrix)>) -> Matrix {
    let mut total = Matrix::default();
    for (weight, part) in parts {
        if total.width() == 0 {
            total = Matrix::zeros(part.rows(), part.width());
        }
        total.add_times(weight, part);
    }
    total
}

/// The mean of at least one matrix.
pub(super) fn average(parts: &[Matrix]) -> Matrix {
    mixture(parts.iter().map(|part| (1.0 / parts.len() as f64, part)))
}
