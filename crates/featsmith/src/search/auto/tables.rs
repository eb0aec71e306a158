//! Lookup leaves of the default search.
//!
//! A table pays for its cells as in [`crate::effect`]. Its prior also joins the feature's coefficient as a ridge, so
//! that least squares cannot undo the shrinkage. An ID column therefore gains exactly what it costs, and never enters.

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::breed::Breeder;
use super::equation::Equation;
use super::sample::Sample;
use super::space::Space;
use super::term::times;
use crate::effect::{CellSum, CellSums, Prior, as_effect};
use crate::eval::kernels::magnitude;
use crate::eval::{Tape, keys};
use crate::formula::{Axis, Cell, Formula, Lookup, LookupKind, Node};
use crate::table::{Data, Real};

/// The most filled cells of a table with several sides.
const MOST_CELLS: usize = 1000;
/// The most sides of a table that evolves. Scans for interactions may bring more.
const MOST_AXES: usize = 4;

/// The multiple of its code length that a table pays for having many cells, or few rows in each. A search may discount
/// every price, and at a discount a table gains from noise alone, which does harm where its cells are thin.
fn surcharge(sides: usize, cells: usize, rows: usize) -> f64 {
    let is_large = ((cells as f64 - 100.0) / 200.0).clamp(0.0, 1.0);
    let is_thin = ((6.0 - rows as f64 / cells as f64) / 3.0).clamp(0.0, 1.0);
    1.0 + 0.8 * is_large * if sides == 1 { is_thin } else { 1.0 }
}

/// The price of an effect table's cells.
pub(super) fn cell_price(lookup: &Lookup) -> f64 {
    // One logarithm serves several cells.
    let odds = |run: &[Cell]| run.iter().map(|cell| 1.0 + f64::from(cell.rows) / lookup.shrinkage).product::<f64>();
    let rows = lookup.cells.iter().map(|cell| cell.rows as usize).sum();
    surcharge(lookup.axes.len(), lookup.cells.len(), rows)
        * lookup.cells.chunks(8).map(|run| 0.5 * odds(run).ln()).sum::<f64>()
}

/// Whether each effect table is a factor of the whole, which is what lets its cells be refitted.
pub(super) fn has_effects_in_place(formula: &Formula) -> bool {
    let effects = formula.lookups().filter(|lookup| lookup.kind == LookupKind::Effect).count();
    effects == 0 || effects == formula.factors().iter().filter(|factor| as_effect(factor).is_some()).count()
}

/// Whether the first effect table of `tabled` could be refitted to stand in for `other` as well: `other` is what
/// the table multiplies, alone or times indicators and tables of the table's own variables.
pub(super) fn covers(tabled: &Formula, other: &Formula) -> bool {
    let Some((axes, rest)) = split(tabled) else { return false };
    let is_within = |factor: &Formula| match factor.root() {
        Node::Equals(id, _) => axes.iter().any(|axis| axis.variable == *id),
        _ => as_effect(factor).is_some_and(|table| table.axes.iter().all(|axis| axes.contains(axis))),
    };
    Formula::product(other.factors().into_iter().filter(|factor| !is_within(factor))) == rest
}

/// The sides of a formula's first effect table, and the product of its other factors.
fn split(formula: &Formula) -> Option<(Vec<Axis>, Option<Formula>)> {
    let mut parts = formula.factors();
    let table = parts.remove(parts.iter().position(|part| as_effect(part).is_some())?);
    Some((as_effect(&table)?.axes.clone(), Formula::product(parts)))
}

/// Adds up `pair` for each key that has rows.
fn tally<T: Real>(axes: &[Axis], data: &Data<T>, pair: impl Fn(usize) -> (f64, f64)) -> Option<CellSums> {
    CellSums::new(axes, keys(axes, data, 0..data.rows()).into_iter().enumerate().map(|(row, key)| (key, pair(row), 1)))
}

/// How often each level of a category occurs, or the mean of the number `of` at each level. No target is read.
pub(super) fn statistic(space: &Space, category: u32, of: Option<u32>) -> Option<Formula> {
    let make = || {
        let (axes, data) = (space.grid(category).axes.clone(), &space.data);
        let weight = |row: usize| crate::table::stats::weight(space.weights.as_deref(), row);
        let value = |row: usize| weight(row) * of.map_or(1.0, |of| data.filled(of)[row]);
        let cells = tally(&axes, data, |row| (value(row), weight(row))).filter(|cells| cells.0.len() > 2)?;
        let CellSum { pull: sum, curvature: total, .. } = cells.total();
        let (kind, prior) = of.map_or((LookupKind::Frequency, 0.0), |of| (LookupKind::GroupMean(of), sum / total));
        let cell = |CellSum { key, pull: sum, curvature: weight, rows }| Cell {
            key,
            value: sum / if of.is_some() { weight } else { total },
            rows: rows as u32,
        };
        Some(Formula::lookup(Lookup {
            kind,
            axes,
            cells: cells.0.into_iter().map(cell).collect(),
            prior,
            shrinkage: 0.0,
        }))
    };
    space.statistics.lock().ok()?.entry((category, of)).or_insert_with(make).clone()
}

/// Fits effect tables to an equation's residuals.
pub(super) struct Tabulator<'a> {
    pub sample: &'a Sample,
    pub equation: &'a Equation,
    /// The multiple of their code length that cells pay.
    pub penalty: f64,
}

impl Tabulator<'_> {
    /// `rest` times a table over `axes`, fitted as a new term or in the place of term `replacing`.
    /// It gives `None` where the cells do not pay for themselves.
    pub fn fit(
        &self,
        mut axes: Vec<Axis>,
        rest: Option<&Formula>,
        replacing: Option<usize>,
        tape: &mut Tape<f32>,
    ) -> Option<Formula> {
        axes.sort_by_key(|axis| axis.variable);
        axes.dedup_by_key(|axis| axis.variable);
        let (sample, equation, weights) = (self.sample, self.equation, self.equation.weights());
        let g = rest.map_or_else(|| vec![1.0; sample.rows()], |rest| tape.column(rest, &sample.data));
        let unit = f64::from(Some(magnitude(&g)).filter(|unit| unit.is_normal())?);
        let own = replacing.map(|i| equation.residuals_without(i));
        let residuals = own.as_deref().unwrap_or(&equation.residuals);
        // A term's values are centred, so the part of it that the intercept holds is given back too.
        let held = replacing
            .filter(|_| rest.is_some())
            .map_or(0.0, |i| equation.coefs[i + 1] * equation.terms[i].center / equation.terms[i].scale);
        // The intercept will move to make up for the mean of what the table adds along g, so the table may count on it.
        let mut sums = [0.0; 4];
        for ((&g, &weight), &residual) in
            g.iter().zip(weights).zip(equation.residuals.iter()).filter(|_| rest.is_some())
        {
            let (g, weight) = (f64::from(g) / unit, f64::from(weight));
            sums =
                [sums[0] + weight, sums[1] + weight * g, sums[2] + weight * g * g, sums[3] + g * f64::from(residual)];
        }
        let determinant = sums[0] * sums[2] - sums[1] * sums[1];
        let held = held + if determinant > 1e-3 * sums[0] * sums[2] { sums[1] * sums[3] / determinant } else { 0.0 };
        let pair = |row: usize| {
            let (g, weight) = (f64::from(g[row]) / unit, f64::from(weights[row]));
            (g * (f64::from(residuals[row]) + held * weight), g * g * weight)
        };
        let cells = tally(&axes, &sample.data, pair).filter(|cells| axes.len() == 1 || cells.0.len() <= MOST_CELLS)?;
        // Cells shrink toward the level that they share, which is also what an unseen cell gets.
        let (total, per_row) = (cells.total(), cells.precision(1.0));
        let level = total.pull / total.curvature;
        let cells = cells.moved(|_| level);
        let multiple = (self.penalty * surcharge(axes.len(), cells.0.len(), sample.rows())).min(self.penalty.max(1.0));
        let noise = multiple * equation.dispersion(sample);
        let evidence = |shrinkage: f64| (cells.evidence(shrinkage * per_row, noise), shrinkage);
        let (evidence, shrinkage) =
            [0.05, 0.4, 2.0, 8.0, 30.0, 120.0].map(evidence).into_iter().max_by(|a, b| a.0.total_cmp(&b.0))?;
        (evidence > 2.0).then(|| {
            let cells = cells.estimate(Prior { mean: level, precision: shrinkage * per_row });
            let table = Lookup { kind: LookupKind::Effect, axes, cells, prior: level, shrinkage };
            times(rest, Formula::lookup(table))
        })
    }

    /// The formula with one of its effect tables fitted anew, as a new term or in the place of term `replacing`.
    pub fn refit(&self, formula: &Formula, replacing: Option<usize>, tape: &mut Tape<f32>) -> Option<Formula> {
        let (axes, rest) = split(formula)?;
        self.fit(axes, rest.as_ref(), replacing, tape)
    }

    /// A table on new sides, or a term's table with a side added, dropped or binned anew.
    pub fn offspring(&self, breeder: &mut Breeder) -> Option<Formula> {
        let terms = &self.equation.terms;
        let tabled: Vec<usize> = (0..terms.len()).filter(|&i| terms[i].table_ridge > 0.0).collect();
        let (mut axes, mut rest, mut replacing) = (Vec::new(), None, None);
        match (breeder.rng.random_range(0..10), tabled.choose(breeder.rng)) {
            (0..4, Some(&i)) => {
                ((axes, rest), replacing) = (split(&terms[i].formula)?, Some(i));
                let side = breeder.rng.random_range(0..axes.len());
                match breeder.rng.random_range(0..4) {
                    0 => _ = axes.remove(side),
                    1 => axes[side] = axis_of(axes[side].variable, breeder)?,
                    _ => axes.push(random_axis(breeder)?),
                }
            }
            (4..8, _) if !terms.is_empty() => {
                let i = breeder.rng.random_range(0..terms.len());
                replacing = Some(i).filter(|_| terms[i].fixed.is_none() && breeder.rng.random_bool(0.6));
                if breeder.rng.random_bool(0.5) {
                    axes.extend(terms[i].formula.variables().into_iter().filter_map(|id| axis_of(id, breeder)));
                } else {
                    rest = Some(Formula::clone(&terms[i].formula));
                }
                if axes.len() < 2 || breeder.rng.random_bool(0.3) {
                    axes.push(random_axis(breeder)?);
                }
            }
            _ => axes.extend((0..*[1, 2, 2, 2, 3].choose(breeder.rng)?).filter_map(|_| random_axis(breeder))),
        }
        (1..=MOST_AXES).contains(&axes.len()).then(|| self.fit(axes, rest.as_ref(), replacing, breeder.tape))?
    }
}

/// A side on a variable, more often on a discrete one.
fn random_axis(breeder: &mut Breeder) -> Option<Axis> {
    let (first, second) = (breeder.variable()?, breeder.variable()?);
    axis_of(if breeder.space.grid(first).discrete { first } else { second }, breeder)
}

fn axis_of(variable: u32, breeder: &mut Breeder) -> Option<Axis> {
    let grid = breeder.space.grid(variable);
    if grid.discrete && breeder.rng.random_bool(0.7) { grid.axes.last() } else { grid.axes.choose(breeder.rng) }
        .cloned()
}
