//! Looks for columns that matter only together.

use rand::seq::SliceRandom;

use super::coded::Coded;
use super::concept;
use super::scan::MOST_ROWS;
use super::subsets::{self, Residuals};
use super::survey::Survey;
use crate::formula::{Axis, Formula};
use crate::random::Rng;
use crate::table::{all_rows, gather};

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
    let Some(mut residuals) = Residuals::new(gather(survey.residuals, rows)) else { return Discoveries::default() };
    let ids = survey.schema.ids().take_while(|_| !survey.watch.stopped());
    let columns: Vec<Coded> = ids.filter_map(|id| Coded::new(survey.schema, survey.data, id, rows)).collect();
    let whole = residuals.values.clone();
    let mut ranked = residuals.remove_main_effects(&columns);
    let joint = residuals.values.clone();
    let found = match survey.scans && survey.operators.lookup {
        true => subsets::find(survey, &columns, &mut residuals, &mut ranked),
        false => subsets::Found::default(),
    };
    let discrete: Vec<&Coded> = ranked.iter().map(|&at| &columns[at]).filter(|column| column.is_discrete()).collect();
    let mut formulas = Vec::new();
    if survey.concepts && discrete.len() > 1 && !survey.watch.stopped() {
        let labels = survey.labels.map_or_else(|| high_rows(&whole, &joint), |labels| gather(labels, rows));
        formulas = concept::find(survey, &discrete, &labels, &joint, rng);
    }
    Discoveries { subsets: found.subsets, formulas, scanned: found.scanned }
}

/// Labels for a number: the upper of two clusters. Unless the `whole` residuals are nearly two-valued, as under a
/// product of rules, it is the `joint` ones, without the main effects, that are parted.
fn high_rows(whole: &[f32], joint: &[f32]) -> Vec<bool> {
    let best_cut = |values: &[f32]| {
        let (mut sorted, mut sum) = (values.to_vec(), 0.0);
        sorted.sort_unstable_by(f32::total_cmp);
        // The values are standardised, so this is the share of their variance that lies between the two sides.
        let cuts = sorted.iter().zip(1..sorted.len()).map(|(&value, below)| {
            sum += value;
            (sum * sum / (below * (values.len() - below)) as f32, value)
        });
        let (share, cut) = cuts.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
        (share, values.iter().map(|&value| value > cut).collect())
    };
    Some(best_cut(whole)).filter(|cut| cut.0 > 0.85).unwrap_or_else(|| best_cut(joint)).1
}

#[cfg(test)]
mod tests;
