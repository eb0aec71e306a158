//! Code lengths, in nats.

use std::f64::consts::{LN_2, PI};

use crate::formula::Lookup;

/// ln Γ(x) for x > 0, by Stirling's series after shifting x to where that is exact to ten digits.
fn ln_gamma(mut x: f64) -> f64 {
    let mut product = 1.0;
    while x < 10.0 {
        product *= x;
        x += 1.0;
    }
    let series = (1.0 / 12.0 - (1.0 / 360.0 - 1.0 / (1260.0 * x * x)) / (x * x)) / x;
    (x - 0.5) * x.ln() - x + 0.5 * (2.0 * PI).ln() + series - product.ln()
}

/// The Krichevsky–Trofimov code length of a sequence with so many ones and zeros.
pub fn sequence_length(ones: usize, zeros: usize) -> f64 {
    PI.ln() + ln_gamma((ones + zeros) as f64 + 1.0) - ln_gamma(ones as f64 + 0.5) - ln_gamma(zeros as f64 + 0.5)
}

/// [`sequence_length`] from tables, for sequences up to some length.
pub struct SequenceLengths {
    /// ln Γ(n + 1) + ln π
    whole: Vec<f32>,
    /// ln Γ(n + ½)
    half: Vec<f32>,
}

impl SequenceLengths {
    pub fn new(longest: usize) -> Self {
        Self { whole: ln_gamma_table(1.0, PI.ln(), longest), half: ln_gamma_table(0.5, 0.0, longest) }
    }

    #[inline(always)]
    pub fn of(&self, ones: usize, zeros: usize) -> f32 {
        self.whole[ones + zeros] - self.half[ones] - self.half[zeros]
    }
}

/// ln Γ(`start` + n) + `offset` for each n up to `last`, by Γ(x + 1) = x·Γ(x).
fn ln_gamma_table(start: f64, offset: f64, last: usize) -> Vec<f32> {
    let mut table = Vec::with_capacity(last + 1);
    let mut x = start;
    let mut value = ln_gamma(start) + offset;
    for _ in 0..=last {
        table.push(value as f32);
        value += x.ln();
        x += 1.0;
    }
    table
}

/// The cost of naming `chosen` of `all` things: ln C(all, chosen).
pub fn naming_length(all: usize, chosen: usize) -> f64 {
    (0..chosen.min(all)).map(|i| ((all - i) as f64 / (i + 1) as f64).ln()).sum()
}

/// The price of a table of 0 and 1, with the naming of its columns among `variables`. Cells that no training row
/// reached are free, and a table that only counts its Boolean columns pays for one bit a count.
pub fn code_length(lookup: &Lookup, variables: usize) -> f64 {
    let seen = || lookup.cells.iter().filter(|cell| cell.rows > 0);
    let ones = seen().filter(|cell| cell.value > 0.0).count();
    let zeros = seen().count() - ones;
    let mut cells_length = sequence_length(ones, zeros);
    if let Some(by_count) = super::rule::by_count(lookup) {
        cells_length = cells_length.min(LN_2 * by_count.len() as f64);
    }
    naming_length(variables, lookup.axes.len()) + cells_length
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sequence_costs_what_the_sequential_estimator_pays() {
        let mut counts = [0usize; 2];
        let mut length = 0.0;
        for bit in (0..200).map(|i| usize::from(i % 7 < 2)) {
            length -= ((counts[bit] as f64 + 0.5) / ((counts[0] + counts[1]) as f64 + 1.0)).ln();
            counts[bit] += 1;
            assert!((sequence_length(counts[1], counts[0]) - length).abs() < 1e-8);
        }
        assert!((f64::from(SequenceLengths::new(200).of(counts[1], counts[0])) - length).abs() < 1e-3);
        assert!((naming_length(12, 4) - 495f64.ln()).abs() < 1e-12);
    }
}
