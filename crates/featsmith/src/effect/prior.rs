//! The prior of an effect, as a root L of its covariance. The slots' values are Lz, and each entry of z is independent
//! with the same variance, so that one ridge serves the whole effect.
//!
//! Over a number's knots, L holds cosines of the knots' ranks. Their amplitudes follow the spectrum of a Matérn kernel,
//! of order 3/2 for a smooth curve and 1/2 for one with corners.

use std::f64::consts::PI;

use super::form::Grain;
use crate::table::Matrix;

/// The amplitude of a straight line in the raw value, for each standard deviation, and the most deviations that count.
const LINE: (f64, f64) = (0.5, 8.0);
/// The amplitude of a constant. In a surface, it lets each side have an effect of its own.
const CONSTANT: f64 = 1.0;

/// A column of L with its amplitude, by which the least of a surface's columns are left out.
pub(super) type Component = (f64, Vec<f64>);

/// The amplitude of a wave with so many half turns.
fn amplitude(half_turns: usize, grain: Grain) -> f64 {
    let square = (half_turns * half_turns) as f64;
    match grain {
        Grain::Smooth | Grain::Detailed { has_corners: false } => 1.7 / (1.0 + 1.2 * square),
        _ => 1.4 / (1.0 + 2.5 * square).sqrt(),
    }
}

/// The cosines over so many knots. The slot after them is for a missing cell.
pub(super) fn waves(knots: usize, grain: Grain) -> Vec<Component> {
    let wave = |frequency: usize| {
        let amplitude = amplitude(frequency, grain);
        let at = |knot: usize| amplitude * (PI * frequency as f64 * (knot as f64 + 0.5) / knots as f64).cos();
        (amplitude, (0..knots).map(at).chain([0.0]).collect())
    };
    (1..knots).map(wave).collect()
}

/// The same round a cycle, whose last knot is its first: the cosine and the sine of each whole number of turns.
pub(super) fn closed_waves(knots: usize, grain: Grain) -> Vec<Component> {
    let gaps = knots - 1;
    let wave = |rank: usize| {
        let (turns, phase) = (rank.div_ceil(2), if rank.is_multiple_of(2) { 0.5 * PI } else { 0.0 });
        let amplitude = amplitude(2 * turns - 1, grain);
        let at = |knot: usize| amplitude * (2.0 * PI * (turns * (knot % gaps)) as f64 / gaps as f64 - phase).cos();
        (amplitude, (0..knots).map(at).chain([0.0]).collect())
    };
    (1..gaps).map(wave).collect()
}

/// A straight line in the raw value, which ranks would bend.
pub(super) fn line(knots: &[f64], (mean, spread): (f64, f64)) -> Component {
    let at = |knot: &f64| LINE.0 * ((knot - mean) / spread.max(f64::MIN_POSITIVE)).clamp(-LINE.1, LINE.1);
    (LINE.0, knots.iter().map(at).chain([0.0]).collect())
}

/// A value that the chosen slots share.
pub(super) fn indicator(slots: usize, is_chosen: impl Fn(usize) -> bool) -> Component {
    (1.0, (0..slots).map(|slot| f64::from(is_chosen(slot))).collect())
}

pub(super) fn constant(slots: usize) -> Component {
    (CONSTANT, vec![CONSTANT; slots])
}

/// The `most` greatest products of a component of each side.
pub(super) fn products(first: &[Component], second: &[Component], most: usize) -> Vec<Component> {
    let mut pairs: Vec<(&Component, &Component)> =
        first.iter().flat_map(|a| second.iter().map(move |b| (a, b))).collect();
    pairs.sort_by(|(a, b), (c, d)| (c.0 * d.0).total_cmp(&(a.0 * b.0)));
    let product = |(a, b): (&Component, &Component)| {
        (a.0 * b.0, a.1.iter().flat_map(|a| b.1.iter().map(move |b| a * b)).collect())
    };
    pairs.into_iter().take(most).map(product).collect()
}

pub(super) fn root(slots: usize, components: &[Component]) -> Matrix {
    Matrix::from_columns(slots, components.iter().map(|component| &component.1))
}
