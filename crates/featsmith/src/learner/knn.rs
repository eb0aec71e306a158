//! The five nearest neighbours.

use serde::{Deserialize, Serialize};

use super::Lesson;
use super::points::Points;
use crate::control::Watch;
use crate::table::{Matrix, Target, stats};

const NEIGHBOURS: usize = 5;
/// The distances that are tested together for any that is nearer.
const RUN_LENGTH: usize = 16;

/// The training rows. A prediction is the weighted mean, or the weighted vote, of the nearest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Knn {
    points: Points,
    target: Target,
    weights: Option<Vec<f64>>,
}

impl Knn {
    pub(super) fn new(lesson: &Lesson) -> Self {
        let points = Points::new(lesson.x, 0..lesson.x.rows());
        Self { points, target: lesson.target.clone(), weights: lesson.weights.map(<[f64]>::to_vec) }
    }

    pub(super) fn predict(&self, x: &Matrix, watch: &Watch) -> Matrix {
        let mut out = Matrix::zeros(x.rows(), self.target.width());
        self.points.for_each_row(x, watch, |row, _, distances| {
            let nearest = &nearest(distances)[..NEIGHBOURS.min(distances.len())];
            let weight = |point: usize| stats::weight(self.weights.as_deref(), point);
            let total: f64 = nearest.iter().map(|&point| weight(point)).sum();
            for &point in nearest {
                let (column, value) = match &self.target {
                    Target::Numbers(values) => (0, values[point]),
                    Target::Classes { labels, .. } => (labels[point] as usize, 1.0),
                };
                out.column_mut(column)[row] += weight(point) * value;
            }
            for column in 0..out.width() {
                out.column_mut(column)[row] /= total;
            }
        });
        out
    }

    pub(super) fn is_valid(&self, inputs: usize, width: usize) -> bool {
        let rows = self.target.rows();
        let is_target_valid = match &self.target {
            Target::Numbers(values) => width == 1 && values.iter().all(|value| value.abs() <= 1e200),
            Target::Classes { labels, count } => {
                width > 1 && *count == width && labels.iter().all(|&label| (label as usize) < width)
            }
        };
        let are_weights_valid = self.weights.as_ref().is_none_or(|weights| {
            weights.len() == rows && weights.iter().all(|&weight| weight > 0.0 && weight < 1e100)
        });
        rows > 0 && is_target_valid && self.points.is_valid(inputs, rows) && are_weights_valid
    }
}

/// A training row and how far away it is.
#[derive(Clone, Copy)]
struct Neighbour {
    distance: f64,
    point: usize,
}

/// The positions of the least distances, nearest first. Of equal ones the earlier wins.
fn nearest(distances: &[f64]) -> [usize; NEIGHBOURS] {
    let mut best = [Neighbour { distance: f64::INFINITY, point: 0 }; NEIGHBOURS];
    for (run, distances) in distances.chunks(RUN_LENGTH).enumerate() {
        // Most runs hold nothing nearer, which a test without branches finds at once.
        let worst = best[NEIGHBOURS - 1].distance;
        if !distances.iter().fold(false, |any, &distance| any | (distance < worst)) {
            continue;
        }
        for (point, &distance) in (run * RUN_LENGTH..).zip(distances) {
            let mut place = NEIGHBOURS;
            while place > 0 && distance < best[place - 1].distance {
                place -= 1;
            }
            if place < NEIGHBOURS {
                best.copy_within(place..NEIGHBOURS - 1, place + 1);
                best[place] = Neighbour { distance, point };
            }
        }
    }
    best.map(|neighbour| neighbour.point)
}
