//! The rows of one search, with the target brought to about unit size.

use rand::seq::SliceRandom;

use crate::effect::Sides;
use crate::objective::{Link, Objective, Response};
use crate::random::{Rng, stream};
use crate::search::problem::Problem;
use crate::sorting::SortByNumber;
use crate::table::{Data, Matrix, Target, all_rows, gather, stats};

pub(super) struct Sample {
    /// Positions in the problem, in random order, so that any first part of them is a fair sample too.
    pub rows: Vec<u32>,
    pub data: Data,
    /// It holds `(target - center) / scale`.
    pub response: Response,
    /// That center and that scale.
    pub scaling: (f64, f64),
    pub objective: Objective,
    pub sides: Sides,
    /// Whether the response is mostly a teacher's predictions.
    pub is_taught: bool,
}

impl Sample {
    /// At most `most` of `rows`. A rare class, or the few counts above zero, give all the rows that they have, and
    /// weights undo that.
    pub fn draw(problem: &Problem, objective: &Objective, rows: &[u32], most: usize, rng: &mut Rng) -> Self {
        let mut rows = rows.to_vec();
        rows.shuffle(rng);
        let strata = TargetStrata::new(problem, objective, &rows, most);
        strata.thin(&mut rows);
        let thinnings: Vec<f64> = rows.iter().map(|&row| strata.thinning(row)).collect();
        let (least, greatest) = stats::range(&thinnings);
        let mut response = problem.response(&rows);
        if least < greatest {
            let weights = response.weights.as_deref();
            let reweighted = |position: usize| stats::weight(weights, position) * thinnings[position] / least;
            response.weights = Some((0..rows.len()).map(reweighted).collect());
        }
        Self::new(problem, objective, rows, response)
    }

    /// These rows with this response, in the target's units.
    pub fn new(problem: &Problem, objective: &Objective, rows: Vec<u32>, response: Response) -> Self {
        let (center, scale) = objective.scaling(response.values.column(0), response.weights.as_deref());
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

    /// The same rows with a response that keeps only this `share` of what a teacher's linear predictor leaves of it.
    pub fn taught(&self, problem: &Problem, teacher: &[f64], share: f64) -> Self {
        let mut response = self.response.clone();
        let predictors = response.predictors(0, Matrix::from_columns(teacher.len(), [teacher]));
        for (target, predictor) in response.values.values_mut().iter_mut().zip(predictors.values()) {
            *target = predictor + share * (*target - predictor);
        }
        Self {
            rows: self.rows.clone(),
            data: problem.data.take(&self.rows),
            response,
            scaling: self.scaling,
            objective: self.objective.clone(),
            sides: Sides::default(),
            is_taught: true,
        }
    }

    /// The response of one linear predictor.
    pub fn response_of(&self, output: usize) -> Response {
        let values = Matrix::from_columns(self.rows.len(), [self.response.values.column(output)]);
        Response { values, weights: self.response.weights.clone(), offsets: self.response.offsets.clone() }
    }
}

/// The rows of a [`Sample`] of the whole problem, ascending, and their weights.
pub(in crate::search) fn draw_rows(problem: &Problem, most: usize) -> (Vec<u32>, Option<Vec<f64>>) {
    let rng = &mut stream(problem.options.seed, &[12]);
    let Sample { rows, response, .. } = Sample::draw(problem, &problem.objective, &all_rows(problem.rows()), most, rng);
    let mut order = all_rows(rows.len());
    order.sort_ascending(|&place| rows[place as usize]);
    (gather(&rows, &order), response.weights.map(|weights| gather(&weights, &order)))
}

/// Some rows by their class, or under the log link by whether their target is zero.
struct TargetStrata<'a> {
    target: &'a Target,
    has_log_link: bool,
    /// The rows of each stratum.
    sizes: Vec<usize>,
    /// The most rows that a stratum keeps.
    quota: usize,
}

impl<'a> TargetStrata<'a> {
    /// The strata of `rows`, of which about `most` are to be kept.
    fn new(problem: &'a Problem, objective: &Objective, rows: &[u32], most: usize) -> Self {
        let target = &problem.target;
        let has_log_link = objective.link() == Link::Log;
        let mut sizes = vec![0; target.width().max(2)];
        for &row in rows {
            sizes[stratum_of(row, target, has_log_link)] += 1;
        }
        let quota = quota(&sizes, most);
        Self { target, has_log_link, sizes, quota }
    }

    /// Thins each stratum evenly along the order, which keeps any first part fair.
    fn thin(&self, rows: &mut Vec<u32>) {
        let mut seen = vec![0; self.sizes.len()];
        rows.retain(|&row| {
            let stratum = stratum_of(row, self.target, self.has_log_link);
            let size = self.sizes[stratum];
            let kept = self.quota.min(size);
            let earlier = seen[stratum];
            seen[stratum] += 1;
            (earlier + 1) * kept / size > earlier * kept / size
        });
    }

    /// How many rows of its stratum a kept row stands for.
    fn thinning(&self, row: u32) -> f64 {
        let size = self.sizes[stratum_of(row, self.target, self.has_log_link)];
        (size as f64 / self.quota as f64).max(1.0)
    }
}

fn stratum_of(row: u32, target: &Target, has_log_link: bool) -> usize {
    match target {
        Target::Classes { labels, .. } => labels[row as usize] as usize,
        Target::Numbers(values) => usize::from(has_log_link && values[row as usize] == 0.0),
    }
}

/// The most rows of each stratum, such that all together have about `most`.
fn quota(sizes: &[usize], most: usize) -> usize {
    let mut sizes = sizes.to_vec();
    sizes.sort_unstable();
    let mut rows_left = most;
    for (position, &size) in sizes.iter().enumerate() {
        let strata_left = sizes.len() - position;
        if size * strata_left > rows_left {
            return (rows_left / strata_left).max(1);
        }
        rows_left -= size;
    }
    most
}
