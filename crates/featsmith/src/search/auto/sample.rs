//! The rows of one search, with the target brought to about unit size.

use rand::seq::SliceRandom;

use crate::effect::Sides;
use crate::objective::{Link, Objective, Response};
use crate::random::Rng;
use crate::search::problem::Problem;
use crate::table::{Data, Matrix, Target, stats};

pub(super) struct Sample {
    /// Positions in the problem, in random order, so that any first part of them is a fair sample too.
    pub rows: Vec<u32>,
    pub data: Data,
    /// Its goals are `(target - center) / scale`.
    pub response: Response,
    pub scaling: (f64, f64),
    pub objective: Objective,
    pub sides: Sides,
    /// Whether the goals are mostly a teacher's predictions.
    pub is_taught: bool,
}

impl Sample {
    /// At most `most` of `rows`. A rare class, or the few counts above zero, give all the rows that they have, and
    /// weights undo that.
    pub fn draw(problem: &Problem, objective: &Objective, rows: &[u32], most: usize, rng: &mut Rng) -> Self {
        let mut rows = rows.to_vec();
        rows.shuffle(rng);
        let stratum = |row: u32| match &problem.target {
            Target::Classes { labels, .. } => labels[row as usize] as usize,
            Target::Numbers(values) => usize::from(objective.link() == Link::Log && values[row as usize] == 0.0),
        };
        let mut sizes = vec![0; problem.target.width().max(2)];
        rows.iter().for_each(|&row| sizes[stratum(row)] += 1);
        let (quota, mut seen) = (quota(&sizes, most), vec![0; sizes.len()]);
        // Each stratum is thinned evenly along the order, which keeps any first part fair.
        rows.retain(|&row| {
            let (size, seen) = (sizes[stratum(row)], &mut seen[stratum(row)]);
            *seen += 1;
            *seen * quota.min(size) / size > (*seen - 1) * quota.min(size) / size
        });
        let thinning = |row: u32| (sizes[stratum(row)] as f64 / quota as f64).max(1.0);
        let (least, greatest) = stats::range(&rows.iter().map(|&row| thinning(row)).collect::<Vec<_>>());
        let mut response = problem.response(&rows);
        if least < greatest {
            let weight =
                |(i, &row): (usize, &u32)| stats::weight(response.weights.as_deref(), i) * thinning(row) / least;
            response.weights = Some(rows.iter().enumerate().map(weight).collect());
        }
        Self::new(problem, objective, rows, response)
    }

    /// These rows with this response, in the target's units.
    pub fn new(problem: &Problem, objective: &Objective, rows: Vec<u32>, response: Response) -> Self {
        let (center, scale) = objective.scaling(response.goals.column(0), response.weights.as_deref());
        let scaling = (center, if scale > 0.0 { scale } else { 1.0 });
        Self {
            data: problem.data.take(&rows),
            rows,
            response: response.scaled(scaling),
            scaling,
            objective: objective.clone(),
            sides: Sides::default(),
            is_taught: false,
        }
    }

    /// The same rows with goals that keep only this `share` of what a teacher's `sums` leave of them.
    pub fn taught(&self, problem: &Problem, sums: &[f64], share: f64) -> Self {
        let mut response = self.response.clone();
        let predictors = response.predictors(0, Matrix::from_columns(sums.len(), [sums]));
        let pairs = response.goals.values_mut().iter_mut().zip(predictors.values());
        pairs.for_each(|(goal, own)| *goal = own + share * (*goal - own));
        let (rows, objective) = (self.rows.clone(), self.objective.clone());
        Self {
            data: problem.data.take(&rows),
            rows,
            response,
            objective,
            sides: Sides::default(),
            is_taught: true,
            ..*self
        }
    }

    /// The goal of one linear predictor.
    pub fn response_of(&self, output: usize) -> Response {
        let goals = Matrix::from_columns(self.rows.len(), [self.response.goals.column(output)]);
        Response { goals, weights: self.response.weights.clone(), offsets: self.response.offsets.clone() }
    }
}

/// The most rows of each stratum, such that all together have about `most`.
fn quota(sizes: &[usize], most: usize) -> usize {
    let (mut sizes, mut left) = (sizes.to_vec(), most);
    sizes.sort_unstable();
    for (i, &size) in sizes.iter().enumerate() {
        if size * (sizes.len() - i) > left {
            return (left / (sizes.len() - i)).max(1);
        }
        left -= size;
    }
    most
}
