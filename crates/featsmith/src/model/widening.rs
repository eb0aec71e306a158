//! How far an interval reaches beyond its held-out errors, on a row that has something which the model cannot know.
//!
//! Each unknown has a *reach*, which joins the interval's half-width as an independent error would: by their squares.
//! Reaches count in *units*, which are what a step of the linear predictor does to the prediction: the prediction
//! itself under a log link, and otherwise the exposure.

use serde::{Deserialize, Serialize};

use super::intervals::{Bound, TAILS, at_coverage};
use crate::formula::{Formula, Op};
use crate::table::Schema;

/// How many standard deviations leave each of the [`TAILS`] beyond them. The tail of no rows counts as one in 10,000.
const NORMAL_SCORES: [f64; TAILS.len()] =
    [3.719, 3.09, 2.807, 2.576, 2.326, 1.96, 1.645, 1.44, 1.282, 1.036, 0.842, 0.674, 0.524, 0.253, 0.0];

/// What a model cannot know. The default widens nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Widening {
    /// The kinds of cell that the held-out errors do not speak for.
    pub cells: Vec<UnknownCell>,
    /// How much alike the errors from two such cells of a row are, from 0 to 1.
    pub correlation: f64,
    /// `None` where every row has the same unit.
    pub growth: Option<Growth>,
    /// For a forecast, the ways in which a row may go further than the held-out ones. Each condition counts how many
    /// independent errors that adds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stretches: Vec<UnknownCell>,
}

/// One kind of cell in one column, such as an empty one or a new level.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnknownCell {
    /// 1 on a row that has such a cell, and elsewhere 0.
    pub condition: Formula,
    /// Below the prediction and above it, the reach for each of the [`TAILS`].
    pub reaches: [[f64; TAILS.len()]; 2],
}

/// How errors grow on rows that are greater than those of training. The variances are in units, at `from`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Growth {
    /// The greatest unit that the held-out errors speak for.
    pub from: f64,
    /// The variance that all of a row's exposure shares, and which so grows with the square of the unit.
    pub shared: f64,
    /// The variance that averages out over the exposure, and which so grows with the unit.
    pub independent: f64,
}

impl Growth {
    /// The same with the squared reaches at this coverage in place of the variances.
    pub fn at_coverage(self, coverage: f64) -> Self {
        let square = at_coverage(&NORMAL_SCORES, coverage).powi(2);
        Self { shared: square * self.shared, independent: square * self.independent, ..self }
    }

    /// The variance of a row with this unit, less that of a row at `from`.
    pub(super) fn excess(self, unit: f64) -> f64 {
        let known = self.from / unit.max(self.from);
        (1.0 - known) * (self.shared * (1.0 + known) + self.independent * known)
    }
}

impl Widening {
    /// The squared reach of all that is unknown on a row, as a formula for the engine and the exports alike.
    pub fn squared_reach(&self, bound: Bound, coverage: f64) -> Formula {
        let with_stretch = |sum: Formula, stretch: &UnknownCell| {
            let reach = at_coverage(&stretch.reaches[bound as usize], coverage);
            sum.with(Op::Add, times(reach * reach, stretch.condition.clone()))
        };
        self.stretches.iter().fold(self.squared_reach_of_cells(bound, coverage), with_stretch)
    }

    /// The kinds of cell, and the stretches.
    pub(super) fn unknowns(&self) -> impl Iterator<Item = &UnknownCell> {
        self.cells.iter().chain(&self.stretches)
    }

    fn squared_reach_of_cells(&self, bound: Bound, coverage: f64) -> Formula {
        let mut reaches = Vec::new();
        let mut squares = Vec::new();
        for cell in &self.cells {
            let reach = at_coverage(&cell.reaches[bound as usize], coverage);
            if reach > 0.0 {
                reaches.push(times(reach, cell.condition.clone()));
                squares.push(times(reach * reach, cell.condition.clone()));
            }
        }
        if reaches.len() < 2 || self.correlation == 0.0 {
            return sum(&squares);
        }
        // Under one correlation c between any two errors, the variance of their sum is (1 - c) Σ r² + c (Σ r)².
        let independent = times(1.0 - self.correlation, sum(&squares));
        let shared = times(self.correlation, sum(&reaches).then(Op::Square));
        independent.with(Op::Add, shared)
    }

    /// Whether it is well formed and suits the schema.
    pub(super) fn is_valid(&self, schema: &Schema) -> bool {
        let is_size = |value: f64| value >= 0.0 && (value * value).is_finite();
        let is_valid_cell = |cell: &UnknownCell| {
            cell.condition.is_valid(schema) && cell.reaches.as_flattened().iter().all(|&reach| is_size(reach))
        };
        let is_valid_growth = |growth: Growth| {
            growth.from > 0.0
                && [growth.from.sqrt(), growth.shared.sqrt(), growth.independent.sqrt()].into_iter().all(is_size)
        };
        self.unknowns().all(is_valid_cell)
            && (0.0..=1.0).contains(&self.correlation)
            && self.growth.is_none_or(is_valid_growth)
    }
}

fn times(factor: f64, formula: Formula) -> Formula {
    Formula::constant(factor).with(Op::Mul, formula)
}

/// A sum by halves, which stays shallow however many the terms.
fn sum(terms: &[Formula]) -> Formula {
    match terms {
        [] => Formula::constant(0.0),
        [only] => only.clone(),
        _ => {
            let (first, second) = terms.split_at(terms.len() / 2);
            sum(first).with(Op::Add, sum(second))
        }
    }
}
