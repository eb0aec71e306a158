//! Looks for columns that matter only together.

use rand::seq::SliceRandom;

use super::coded::Coded;
use super::concept;
use super::residuals::ScanResiduals;
use super::scan::MOST_ROWS;
use super::subsets::{self, FoundSubsets};
use super::survey::Survey;
use crate::formula::{Axis, Formula};
use crate::random::Rng;
use crate::table::{all_rows, gather};
use crate::threads::each;

/// Residuals are nearly two-valued when more than this share of their variance lies between two clusters.
const TWO_VALUED: f32 = 0.85;

/// What [`discover`] found.
#[derive(Clone, Debug, Default)]
pub struct Discoveries {
    /// Sides of tables that explain more than their columns do alone, best first.
    pub subsets: Vec<Vec<Axis>>,
    /// Parities, counts and products of rules, best first.
    pub formulas: Vec<Formula>,
    /// For each order: the columns in a subset, the subsets tried, and the subsets that there are.
    pub scanned: Vec<(usize, f64, f64)>,
}

/// Scans subsets of columns and searches for whole concepts. The work depends on the data and the effort alone.
pub fn discover(survey: &Survey, rng: &mut Rng) -> Discoveries {
    // In random order, so that any first part of the rows is a fair sample.
    let mut rows = all_rows(survey.data.rows());
    let rows = rows.partial_shuffle(rng, MOST_ROWS).0;
    let Some(mut residuals) = ScanResiduals::new(gather(survey.residuals, rows)) else { return Discoveries::default() };
    let coded = |id: u32| {
        survey.watch.go_on()?;
        Coded::new(survey.schema, survey.data, id, rows)
    };
    let columns: Vec<Coded> = each(survey.schema.ids(), coded).into_iter().flatten().collect();
    let whole = residuals.values.clone();
    let mut ranked = residuals.remove_main_effects(&columns);
    let joint = residuals.values.clone();
    let found = if survey.scans && survey.operators.lookup {
        subsets::find(survey, &columns, &mut residuals, &mut ranked)
    } else {
        FoundSubsets::default()
    };
    let discrete: Vec<&Coded> =
        ranked.iter().map(|&column| &columns[column]).filter(|column| column.is_discrete()).collect();
    let mut formulas = Vec::new();
    if survey.concepts && discrete.len() > 1 && !survey.watch.stopped() {
        let labels = match survey.labels {
            Some(labels) => gather(labels, rows),
            None => high_rows(&whole, &joint),
        };
        formulas = concept::find(survey, &discrete, &labels, &joint, rng);
    }
    Discoveries { subsets: found.subsets, formulas, scanned: found.scanned }
}

/// Labels for a number: the upper of two clusters. Unless the `whole` residuals are nearly two-valued, as under a
/// product of rules, it is the `joint` ones, without the main effects, that are parted.
fn high_rows(whole: &[f32], joint: &[f32]) -> Vec<bool> {
    let whole_cut = ClusterCut::best(whole);
    if whole_cut.share > TWO_VALUED { whole_cut.labels(whole) } else { ClusterCut::best(joint).labels(joint) }
}

/// A division of standardised values into a lower and an upper cluster.
#[derive(Default)]
struct ClusterCut {
    /// The greatest value of the lower cluster.
    threshold: f32,
    /// The share of the variance that lies between the two.
    share: f32,
}

impl ClusterCut {
    /// The cut of the greatest share, and the last of several such.
    fn best(values: &[f32]) -> Self {
        let mut sorted = values.to_vec();
        sorted.sort_unstable_by(f32::total_cmp);
        let mut sum_below = 0.0;
        let mut best: Option<Self> = None;
        for (&threshold, below) in sorted.iter().zip(1..sorted.len()) {
            sum_below += threshold;
            let share = sum_below * sum_below / (below * (values.len() - below)) as f32;
            if best.as_ref().is_none_or(|best| share.total_cmp(&best.share).is_ge()) {
                best = Some(Self { threshold, share });
            }
        }
        best.unwrap_or_default()
    }

    fn labels(&self, values: &[f32]) -> Vec<bool> {
        values.iter().map(|&value| value > self.threshold).collect()
    }
}

#[cfg(test)]
mod tests;
