//! Cross-fitted lookups for a training table that is held in parts.
//!
//! Each part adds its rows to each cell's sums, fold by fold. From the merged sums, a row then gets the table as the
//! other folds alone would have it, so that its feature has not seen its own target.

use serde::{Deserialize, Serialize};

use super::{Model, Observed, Override};
use crate::Result;
use crate::effect::{CellSums, effect_parts};
use crate::eval::{Tape, keys};
use crate::formula::{Formula, Lookup};
use crate::linear::Linear;
use crate::table::{Column, Data, Table, all_rows, gather, stats};

/// How many folds there are. A row's fold is a number below this.
pub const CROSS_FOLDS: u32 = 5;

/// For each table that is cross-fitted, the sums of its cells in each fold.
#[derive(Serialize, Deserialize)]
pub struct FoldSums(Vec<Vec<CellSums>>);

impl FoldSums {
    /// Adds further rows.
    pub fn merge(mut self, other: Self) -> Self {
        for (sums, more) in self.0.iter_mut().flatten().zip(other.0.into_iter().flatten()) {
            sums.merge(more);
        }
        self
    }
}

/// A table whose cells could hold little more than one row's target.
struct Exposed<'a> {
    feature: usize,
    /// Its position among the nodes of the feature's formula.
    node: usize,
    table: &'a Lookup,
    /// What the table is multiplied by.
    factor: Formula,
}

impl Model {
    /// What some training rows, each in one of the `folds`, add to the cells.
    pub fn fold_sums(
        &self,
        table: &Table,
        target: &Column,
        weights: Option<&[f64]>,
        folds: &[u32],
    ) -> Result<FoldSums> {
        let Some(linear) = self.linear_on_features() else { return Ok(FoldSums(Vec::new())) };
        let mut rows = all_rows(table.rows());
        rows.retain(|&row| stats::weight(weights, row as usize) > 0.0 && !target.is_missing(row as usize));
        let rows = target.rows_without(&self.evidence.wrong_targets, rows)?;
        if rows.is_empty() {
            return Ok(FoldSums(vec![vec![CellSums::default(); CROSS_FOLDS as usize]; self.exposed_tables().len()]));
        }
        let table = table.take(&rows);
        let folds = gather(folds, &rows);
        let objective = self.objective()?.under(linear.link);
        let target = self.target.encode(&target.take(&rows))?;
        let weights = weights.map(|weights| gather(weights, &rows));
        let adjustments = self.adjustments(&table)?;
        let response = Observed::new(&objective, target, weights, adjustments).response();

        let data = self.feature_data(&table)?;
        let mut tape = Tape::default();
        let (features, _) = self.representation.feature_values(&data, 0..rows.len(), false, &mut tape);
        let predictors = linear.predictors(&features);
        let objective = objective.adapted(&response, &predictors).unwrap_or(objective);
        let derivatives = objective.derivatives(&response, 0, predictors);

        let mut all = Vec::new();
        for Exposed { feature, table, factor, .. } in self.exposed_tables() {
            let coefs = linear.coefs(feature);
            let factors = tape.column(&factor, &data);
            let keys = keys(&table.axes, &data, 0..rows.len());
            let addend = |row: usize| {
                let (gradient, hessian) = derivatives.along(row, &coefs);
                let negative_gradient = -factors[row] * gradient;
                let curvature = factors[row] * factors[row] * hessian;
                let is_finite = negative_gradient.is_finite() && curvature.is_finite();
                is_finite.then_some((keys[row], (negative_gradient, curvature), 1))
            };
            let of_fold = |fold: u32| {
                let addends = (0..rows.len()).filter(|&row| folds[row] == fold).filter_map(addend);
                let mut sums = CellSums::new(&table.axes, addends).unwrap_or_default();
                sums.0.retain(|cell| table.has(cell.key));
                sums.at_prior_of(table)
            };
            all.push((0..CROSS_FOLDS).map(of_fold).collect());
        }
        Ok(FoldSums(all))
    }

    /// The values that stand in for the features on some training rows, given the `sums` of all.
    pub fn out_of_fold(&self, sums: &FoldSums, table: &Table, folds: &[u32]) -> Result<Vec<Override>> {
        let data = self.feature_data(table)?;
        let mut tape = Tape::default();
        let mut overrides = Vec::new();
        for (Exposed { feature, node, table, .. }, sums) in self.exposed_tables().into_iter().zip(&sums.0) {
            let formula = &self.features()[feature].formula;
            let median = self.features()[feature].median;
            let prior = total(sums, None).implied_prior(table);
            let mut values = vec![median; data.rows()];
            for fold in 0..CROSS_FOLDS {
                let blind = Lookup { cells: total(sums, Some(fold)).estimate(prior), ..table.clone() };
                let column = tape.column(&formula.replace(node, &Formula::lookup(blind)), &data);
                for row in (0..data.rows()).filter(|&row| folds[row] == fold && column[row].is_finite()) {
                    values[row] = column[row];
                }
            }
            overrides.push(Override { feature, values });
        }
        Ok(overrides)
    }

    /// The search's linear model, whatever the learner is.
    fn linear_on_features(&self) -> Option<&Linear> {
        self.ladder.last().map(|rung| &rung.linear)
    }

    fn feature_data(&self, table: &Table) -> Result<Data> {
        let needed = self.representation.needed(&self.schema, false);
        self.schema.encode(table, |variable| needed[variable as usize])
    }

    /// The search fits at most one table in a feature.
    fn exposed_tables(&self) -> Vec<Exposed<'_>> {
        let mut tables = Vec::new();
        for (position, feature) in self.features().iter().enumerate() {
            if let Some((node, table, factor)) =
                effect_parts(&feature.formula).find(|(_, table, _)| table.needs_cross_fitting())
            {
                tables.push(Exposed { feature: position, node, table, factor });
            }
        }
        tables
    }
}

/// The sums of all folds but the one that is `left_out`.
fn total(by_fold: &[CellSums], left_out: Option<u32>) -> CellSums {
    let mut total = CellSums::default();
    for (fold, sums) in (0..).zip(by_fold) {
        if left_out != Some(fold) {
            total.merge(sums.clone());
        }
    }
    total
}
