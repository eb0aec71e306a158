//! Which levels make good conditions. One pass spreads the residuals over the related rows, and scores all levels of a
//! column at once.

use rustc_hash::FxHashMap;

use super::gain::{Remainder, Residuals};
use super::grammar::{tidied, with_test};
use super::workshop::Bench;
use crate::Result;
use crate::derive::related::Branch;
use crate::table::related::{Aggregate, Comparison, Condition, FieldId, Statistic, Subject};
use crate::table::{MISSING, number_text, stats};

/// A level that fewer main rows have is no condition.
const FEWEST_MAIN_ROWS: usize = 10;
/// Of one main row's related rows, a pass reads the latest so many.
const MOST_ROWS: usize = 2000;
/// The levels that a pass proposes for totals, and for means.
const PROPOSED: usize = 3;

/// A column's level at each position of a branch.
pub(super) struct Levels {
    field: FieldId,
    codes: Vec<u32>,
    texts: Vec<String>,
}

/// The sums from which the gain of a straight line in one level's aggregate follows.
#[derive(Clone, Copy, Default)]
struct LineSums {
    rows: usize,
    negative_gradients: f64,
    curvatures: f64,
    /// The same, times the aggregate; and the curvatures times its square.
    gradient_products: f64,
    curvature_products: f64,
    squares: f64,
}

/// The cutoffs of some main rows.
#[derive(Clone, Copy, Default)]
struct Cutoffs {
    first: Option<i64>,
    are_several: bool,
}

impl Cutoffs {
    fn add(&mut self, cutoff: i64) {
        self.are_several |= *self.first.get_or_insert(cutoff) != cutoff;
    }
}

impl Levels {
    pub fn new(branch: &Branch, field: FieldId) -> Result<Self> {
        let given = branch.levels(field)?.map(|(_, levels)| levels);
        let mut known = FxHashMap::default();
        let mut texts = Vec::new();
        let mut code_of = |value: f64| {
            *known.entry((value + 0.0).to_bits()).or_insert_with(|| {
                texts.push(given.map_or_else(|| number_text(value), |levels| levels[value as usize].clone()));
                texts.len() as u32 - 1
            })
        };
        let values = branch.values(field)?;
        let codes = values.iter().map(|&value| if value.is_nan() { MISSING } else { code_of(value) }).collect();
        Ok(Self { field, codes, texts })
    }

    /// The most promising aggregates under one of these levels: of a number if there is a `subject`, and else of rows.
    pub fn proposals(
        &self,
        bench: &Bench,
        subject: Option<FieldId>,
        window: Option<i64>,
        residuals: &Residuals,
    ) -> Result<Vec<Aggregate>> {
        let (of_totals, of_means) = self.gains(bench, subject, window, residuals)?;
        let best = |gains: &[f64]| -> Vec<Condition> {
            let codes = stats::greatest(gains, PROPOSED).into_iter().filter(|&code| gains[code] > 0.0);
            let value = |code: usize| self.texts[code].clone();
            codes
                .map(|code| Condition { field: self.field, comparison: Comparison::Equal, value: value(code) })
                .collect()
        };
        let count = Aggregate { window, ..Aggregate::new(bench.branch.table, Statistic::Count, Subject::Rows) };
        let under = |statistic: Statistic, condition: Condition| {
            let subject = subject.map_or(Subject::Rows, Subject::Field);
            Aggregate { statistic, subject, condition: Some(condition), ..count }
        };
        let total = if subject.is_some() { Statistic::Sum } else { Statistic::Count };
        let mean = |level| if subject.is_some() { under(Statistic::Mean, level) } else { with_test(&count, level) };
        let totals = best(&of_totals).into_iter().map(|level| under(total, level));
        Ok(totals.chain(best(&of_means).into_iter().map(mean)).filter_map(tidied).collect())
    }

    /// For each level, the gain of its sum or count, and that of its mean or share.
    fn gains(
        &self,
        bench: &Bench,
        subject: Option<FieldId>,
        window: Option<i64>,
        residuals: &Residuals,
    ) -> Result<(Vec<f64>, Vec<f64>)> {
        let values = subject.map(|field| bench.branch.values(field)).transpose()?;
        let all = bench.select(None, &[])?;
        let outputs = residuals.0.len();
        let mut of_totals = vec![LineSums::default(); self.texts.len() * outputs];
        let mut of_means = of_totals.clone();
        // The count and the sum of each level within one main row's window, and the levels that it has.
        let mut totals = vec![(0.0, 0.0); self.texts.len()];
        let mut present = Vec::new();
        let mut cutoffs_of_levels = vec![Cutoffs::default(); self.texts.len()];
        let mut all_cutoffs = Cutoffs::default();
        bench.branch.visit(&all, window, |visit| {
            if residuals.0[0].left[visit.row].curvature == 0.0 {
                return;
            }
            all_cutoffs.add(visit.cutoff);
            for position in all.seen(&visit).rev().take(MOST_ROWS) {
                let value = values.as_ref().map_or(1.0, |values| values[position]);
                let Some((count, sum)) = totals.get_mut(self.codes[position] as usize) else { continue };
                if value.is_nan() {
                    continue;
                }
                if *count == 0.0 {
                    present.push(self.codes[position] as usize);
                }
                *count += 1.0;
                *sum += value;
            }
            for code in present.drain(..) {
                cutoffs_of_levels[code].add(visit.cutoff);
                let (count, sum) = std::mem::take(&mut totals[code]);
                let mean = sum / if values.is_some() { count } else { visit.window.len().min(MOST_ROWS) as f64 };
                for (output, Remainder { left, .. }) in residuals.0.iter().enumerate() {
                    let (gradient, curvature) = (left[visit.row].negative_gradient, left[visit.row].curvature);
                    of_totals[code * outputs + output].add(sum, gradient.into(), curvature.into());
                    of_means[code * outputs + output].add(mean, gradient.into(), curvature.into());
                }
            }
        });
        // A level that only one of several cutoffs has seen belongs to its time, and later rows will lack it.
        for (code, cutoffs) in cutoffs_of_levels.iter().enumerate() {
            if all_cutoffs.are_several && !cutoffs.are_several {
                of_totals[code * outputs..][..outputs].fill(LineSums::default());
                of_means[code * outputs..][..outputs].fill(LineSums::default());
            }
        }
        let mut of_all_rows = vec![LineSums::default(); outputs];
        for (sums, Remainder { left, .. }) in of_all_rows.iter_mut().zip(&residuals.0) {
            left.iter().for_each(|left| sums.add(0.0, left.negative_gradient.into(), left.curvature.into()));
        }
        // A total or a share is 0 without the level. A mean is then missing.
        let gains = |sums: &[LineSums], is_zero_elsewhere: bool| -> Vec<f64> {
            let gain = |(sums, all): (&LineSums, &LineSums)| sums.gain(if is_zero_elsewhere { all } else { sums });
            sums.chunks(outputs).map(|of_level| of_level.iter().zip(&of_all_rows).map(gain).sum()).collect()
        };
        Ok((gains(&of_totals, true), gains(&of_means, subject.is_none())))
    }
}

impl LineSums {
    fn add(&mut self, value: f64, negative_gradient: f64, curvature: f64) {
        self.rows += 1;
        self.negative_gradients += negative_gradient;
        self.curvatures += curvature;
        self.gradient_products += negative_gradient * value;
        self.curvature_products += curvature * value;
        self.squares += curvature * value * value;
    }

    /// (Σ g (x − x̄))² / 2 Σ h (x − x̄)², over the rows of `all`.
    fn gain(&self, all: &Self) -> f64 {
        let mean = self.curvature_products / all.curvatures;
        let score = self.gradient_products - mean * all.negative_gradients;
        let variance = self.squares - mean * self.curvature_products;
        if self.rows >= FEWEST_MAIN_ROWS && variance > 1e-9 * self.squares {
            0.5 * score * score / variance
        } else {
            0.0
        }
    }
}
