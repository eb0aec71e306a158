//! The five nearest neighbours.

use serde::{Deserialize, Serialize};

use super::Lesson;
use super::points::Points;
use crate::control::Watch;
use crate::table::{Matrix, Target, stats};

const NEIGHBOURS: usize = 5;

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
            (0..out.width()).for_each(|column| out.column_mut(column)[row] /= total);
        });
        out
    }

    pub(super) fn fits(&self, inputs: usize, width: usize) -> bool {
        let rows = self.target.rows();
        let target = match &self.target {
            Target::Numbers(values) => width == 1 && values.iter().all(|value| value.abs() <= 1e200),
            Target::Classes { labels, count } => {
                width > 1 && *count == width && labels.iter().all(|&label| (label as usize) < width)
            }
        };
        let usable = |weights: &Vec<f64>| weights.len() == rows && weights.iter().all(|&w| w > 0.0 && w < 1e100);
        rows > 0 && target && self.points.fits(inputs, rows) && self.weights.as_ref().is_none_or(usable)
    }
}

/// The positions of the least distances, nearest first. Of equal ones the earlier wins.
fn nearest(distances: &[f64]) -> [usize; NEIGHBOURS] {
    let mut best = [(f64::INFINITY, 0); NEIGHBOURS];
    for (run, distances) in distances.chunks(16).enumerate() {
        // Most runs hold nothing nearer, which a test without branches finds at once.
        let worst = best[NEIGHBOURS - 1].0;
        if !distances.iter().fold(false, |any, &distance| any | (distance < worst)) {
            continue;
        }
        for (point, &distance) in (run * 16..).zip(distances) {
            let mut place = NEIGHBOURS;
            while place > 0 && distance < best[place - 1].0 {
                place -= 1;
            }
            if place < NEIGHBOURS {
                best.copy_within(place..NEIGHBOURS - 1, place + 1);
                best[place] = (distance, point);
            }
        }
    }
    best.map(|(_, point)| point)
}
