//! The prior of an effect, as a root L of its covariance. The slots' values are Lz, and each entry of z is independent
//! with the same variance, so that one ridge serves the whole effect.
//!
//! Over a number's knots, L holds cosines of the knots' ranks. Their amplitudes follow the spectrum of a Matérn kernel,
//! of order 3/2 for a smooth curve and 1/2 for one with corners.

use std::f64::consts::PI;

use super::form::KnotResolution;
use crate::table::Matrix;
use crate::vector::dot;

/// The amplitude of a straight line in the raw value, for each standard deviation.
const LINE_AMPLITUDE: f64 = 0.5;
/// The most standard deviations that count in that line.
const MOST_DEVIATIONS: f64 = 8.0;
/// That of a jump which is known to be there. It is so great that no bend beside it takes a part.
const JUMP_AMPLITUDE: f64 = 10.0;
/// The amplitude of a constant. In a surface, it lets each side have an effect of its own.
const CONSTANT: f64 = 1.0;

/// A column of L.
pub(super) struct PriorComponent {
    /// By this the least of a surface's columns are left out.
    amplitude: f64,
    /// One for each slot.
    pub values: Vec<f64>,
}

impl PriorComponent {
    /// With a mean of zero on the rows, of which the slots have these `shares`.
    pub fn centred(mut self, shares: &[f64]) -> Self {
        let mean = dot(&self.values, shares);
        for value in &mut self.values {
            *value -= mean;
        }
        self
    }

    /// With one value in the slots of each of their `patches`: its mean on the `rows` there.
    pub fn tied(mut self, patches: &[usize], rows: &[f64]) -> Self {
        let mut totals = vec![(0.0, 0.0); patches.iter().max().map_or(0, |last| last + 1)];
        for ((&patch, value), rows) in patches.iter().zip(&self.values).zip(rows) {
            let weight = rows.max(1e-9);
            totals[patch].0 += weight * value;
            totals[patch].1 += weight;
        }
        self.values = patches.iter().map(|&patch| totals[patch].0 / totals[patch].1).collect();
        self
    }
}

/// The amplitude of a wave with so many half turns.
fn amplitude(half_turns: usize, resolution: KnotResolution) -> f64 {
    let square = (half_turns * half_turns) as f64;
    match resolution {
        KnotResolution::Smooth | KnotResolution::Detailed { has_corners: false } => 1.7 / (1.0 + 1.2 * square),
        _ => 1.4 / (1.0 + 2.5 * square).sqrt(),
    }
}

/// The cosines over so many knots. The slot after them is for a missing cell.
pub(super) fn waves(knots: usize, resolution: KnotResolution) -> Vec<PriorComponent> {
    let mut waves = Vec::with_capacity(knots);
    for frequency in 1..knots {
        let amplitude = amplitude(frequency, resolution);
        let value = |knot: usize| amplitude * (PI * frequency as f64 * (knot as f64 + 0.5) / knots as f64).cos();
        waves.push(PriorComponent { amplitude, values: (0..knots).map(value).chain([0.0]).collect() });
    }
    waves
}

/// The same round a cycle, whose last knot is its first: the cosine and the sine of each whole number of turns.
pub(super) fn periodic_waves(knots: usize, resolution: KnotResolution) -> Vec<PriorComponent> {
    let gaps = knots - 1;
    let mut waves = Vec::with_capacity(gaps);
    for rank in 1..gaps {
        let turns = rank.div_ceil(2);
        let phase = if rank.is_multiple_of(2) { 0.5 * PI } else { 0.0 };
        let amplitude = amplitude(2 * turns - 1, resolution);
        let value = |knot: usize| amplitude * (2.0 * PI * (turns * (knot % gaps)) as f64 / gaps as f64 - phase).cos();
        waves.push(PriorComponent { amplitude, values: (0..knots).map(value).chain([0.0]).collect() });
    }
    waves
}

/// A straight line in the raw value, which ranks would bend.
pub(super) fn line(knots: &[f64], mean: f64, spread: f64) -> PriorComponent {
    let value = |knot: &f64| {
        let deviations = (knot - mean) / spread.max(f64::MIN_POSITIVE);
        LINE_AMPLITUDE * deviations.clamp(-MOST_DEVIATIONS, MOST_DEVIATIONS)
    };
    PriorComponent { amplitude: LINE_AMPLITUDE, values: knots.iter().map(value).chain([0.0]).collect() }
}

/// A value that the chosen slots share.
pub(super) fn indicator(slots: usize, is_chosen: impl Fn(usize) -> bool) -> PriorComponent {
    PriorComponent { amplitude: 1.0, values: (0..slots).map(|slot| f64::from(is_chosen(slot))).collect() }
}

/// A step up to the knot `after` it.
pub(super) fn jump(knots: &[f64], after: f64) -> PriorComponent {
    let values = knots.iter().map(|&knot| JUMP_AMPLITUDE * f64::from(knot >= after)).collect();
    PriorComponent { amplitude: JUMP_AMPLITUDE, values }
}

/// A value that one slot has to itself.
pub(super) fn single_slot(slots: usize, chosen: usize) -> PriorComponent {
    indicator(slots, |slot| slot == chosen)
}

pub(super) fn constant(slots: usize) -> PriorComponent {
    PriorComponent { amplitude: CONSTANT, values: vec![CONSTANT; slots] }
}

/// The `most` greatest products of a component of each side.
pub(super) fn products(first: &[PriorComponent], second: &[PriorComponent], most: usize) -> Vec<PriorComponent> {
    let mut pairs: Vec<(&PriorComponent, &PriorComponent)> =
        first.iter().flat_map(|a| second.iter().map(move |b| (a, b))).collect();
    pairs.sort_by(|(a, b), (c, d)| (c.amplitude * d.amplitude).total_cmp(&(a.amplitude * b.amplitude)));
    pairs.into_iter().take(most).map(|(a, b)| outer_product(a, b)).collect()
}

fn outer_product(first: &PriorComponent, second: &PriorComponent) -> PriorComponent {
    let values = first.values.iter().flat_map(|a| second.values.iter().map(move |b| a * b)).collect();
    PriorComponent { amplitude: first.amplitude * second.amplitude, values }
}

pub(super) fn root(slots: usize, components: &[PriorComponent]) -> Matrix {
    Matrix::from_columns(slots, components.iter().map(|component| &component.values))
}
