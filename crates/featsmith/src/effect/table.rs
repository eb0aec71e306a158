//! Effect tables as parts of formulas.

use super::cells::CellSums;
use crate::formula::{Cell, Formula, Lookup, LookupKind, Node};
use crate::table::{Fold, all_rows};

/// Values are rounded to a power of ten of which the greatest is at least this many.
const STEPS: f64 = 200.0;

/// The prior on a formula's effect tables, curves and surfaces, as a share of its squared length.
pub fn ridge_share(formula: &Formula) -> f64 {
    let share = |lookup: &Lookup| {
        let squares = |from: f64, weight: fn(&Lookup, &Cell) -> f64| {
            lookup.cells.iter().map(|c| weight(lookup, c) * (c.value - from).powi(2)).sum::<f64>()
        };
        squares(lookup.prior, |table, _| table.shrinkage)
            / squares(0.0, |_, cell| cell.rows.into()).max(f64::MIN_POSITIVE)
    };
    let tables = formula.lookups().filter(|lookup| lookup.kind == LookupKind::Effect).map(share);
    tables.chain(formula.splines().map(|spline| spline.shrinkage)).sum()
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

/// What multiplies a value by `scale` and rounds it, to a few digits of the greatest of these `sizes`.
pub(super) fn shortener(sizes: &[f64], scale: f64) -> impl Fn(f64) -> f64 + use<> {
    let largest = sizes.iter().fold(0.0, |largest: f64, size| largest.max((scale * size).abs()));
    let place = (largest.max(1e-300) / STEPS).log10().floor() as i32;
    move |value: f64| {
        let steps = (scale * value / 10f64.powi(place)).round() + 0.0;
        format!("{steps}e{place}").parse().ok().filter(|value: &f64| value.is_finite()).unwrap_or(0.0)
    }
}

/// Multiplies an effect table by `scale`, and rounds its values to a few digits.
pub fn shorten_table(table: &mut Lookup, scale: f64) {
    let short = shortener(&table.cells.iter().map(|cell| cell.value - table.prior).collect::<Vec<_>>(), scale);
    table.prior = short(table.prior);
    table.cells.iter_mut().for_each(|cell| cell.value = short(cell.value));
}

/// Each test row's cell, estimated from its fold's training rows. `pull` gives a row's pull and curvature at the
/// table's present value. A row that no fold holds out gets the prior.
pub fn out_of_fold(
    table: &Lookup,
    keys: &[Option<u64>],
    pull: impl Fn(usize) -> (f64, f64),
    folds: &[Fold],
) -> Vec<f64> {
    let sums = |rows: &[u32]| {
        let rows = rows.iter().map(|&row| (keys[row as usize], pull(row as usize), 1));
        let finite = rows.filter(|(_, (pull, curvature), _)| pull.is_finite() && curvature.is_finite());
        let mut sums = CellSums::new(&table.axes, finite).unwrap_or_default();
        sums.0.retain(|cell| table.has(cell.key));
        sums.at_prior_of(table)
    };
    let prior = sums(&all_rows(keys.len())).implied_prior(table);
    let mut values = vec![table.prior; keys.len()];
    for fold in folds {
        let blind = Lookup { cells: sums(&fold.train).estimate(prior), axes: Vec::new(), ..*table };
        fold.test.iter().for_each(|&row| values[row as usize] = blind.get(keys[row as usize]));
    }
    values
}
