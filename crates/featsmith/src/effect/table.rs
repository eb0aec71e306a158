//! Effect tables as parts of formulas.

use super::cells::CellSums;
use crate::formula::{Formula, Lookup, LookupKind, Node};
use crate::table::{Fold, all_rows};

/// The prior on a formula's effect tables, curves and surfaces, as a share of its squared length.
pub fn ridge_share(formula: &Formula) -> f64 {
    let tables = formula.lookups().filter(|lookup| lookup.kind == LookupKind::Effect).map(table_ridge_share);
    let splines = formula.splines().map(|spline| spline.shrinkage);
    tables.chain(splines).chain(formula.token_sum().map(|sum| sum.shrinkage)).sum()
}

fn table_ridge_share(table: &Lookup) -> f64 {
    let penalty: f64 = table.cells.iter().map(|cell| table.shrinkage * (cell.value - table.prior).powi(2)).sum();
    let squared_length: f64 = table.cells.iter().map(|cell| f64::from(cell.rows) * cell.value.powi(2)).sum();
    penalty / squared_length.max(f64::MIN_POSITIVE)
}

/// The table, if the formula is an effect table and nothing else.
pub fn as_effect(formula: &Formula) -> Option<&Lookup> {
    match formula.nodes() {
        [Node::Lookup(lookup)] if lookup.kind == LookupKind::Effect => Some(lookup),
        _ => None,
    }
}

/// Each effect table of a formula: its position, the table, and the formula with 1 in its place.
pub fn effect_parts(formula: &Formula) -> impl Iterator<Item = (usize, &Lookup, Formula)> {
    formula.nodes().iter().enumerate().filter_map(|(position, node)| match node {
        Node::Lookup(table) if table.kind == LookupKind::Effect => {
            Some((position, &**table, formula.replace(position, &Formula::constant(1.0))))
        }
        _ => None,
    })
}

/// Each test row's cell, estimated from its fold's training rows. `derivatives` gives a row's negative gradient and
/// curvature at the table's present value. A row that no fold holds out gets the prior.
pub fn out_of_fold(
    table: &Lookup,
    keys: &[Option<u64>],
    derivatives: impl Fn(usize) -> (f64, f64),
    folds: &[Fold],
) -> Vec<f64> {
    let cell_sums = |rows: &[u32]| {
        let rows = rows.iter().map(|&row| (keys[row as usize], derivatives(row as usize), 1));
        let finite = rows
            .filter(|(_, (negative_gradient, curvature), _)| negative_gradient.is_finite() && curvature.is_finite());
        let mut sums = CellSums::new(&table.axes, finite).unwrap_or_default();
        sums.0.retain(|cell| table.has(cell.key));
        sums.at_prior_of(table)
    };
    let prior = cell_sums(&all_rows(keys.len())).implied_prior(table);
    let mut values = vec![table.prior; keys.len()];
    for fold in folds {
        let cells = cell_sums(&fold.train).estimate(prior);
        let fold_table = Lookup { cells, axes: Vec::new(), ..*table };
        for &row in &fold.test {
            values[row as usize] = fold_table.get(keys[row as usize]);
        }
    }
    values
}
