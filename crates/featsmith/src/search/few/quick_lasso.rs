//! The cross-validated Lasso on a population, most of whose products are known from the generation before.

use std::collections::HashMap;

use rayon::prelude::*;

use super::arena::Arena;
use super::evolution::Population;
use crate::control::Watch;
use crate::eval::kernels;
use crate::learner::{Answer, Fitted};
use crate::linear::gram::Gram;
use crate::linear::{Matrix, lasso};
use crate::table::Fold;

/// Folds that overlap at random part the rows into too many cells to keep products for each.
const MOST_CELLS: usize = 12;
/// The share of a column that must be its own, given products that were summed in `f32`.
const TOLERANCE: f64 = 1e-5;
/// New columns whose products are computed at once.
const RUN: usize = 12;

/// Training rows that lie on the same side of every inner fold, with their products.
struct Cell {
    rows: Vec<u32>,
    /// For each fold, how often these rows train and how often they test.
    sides: Vec<[u8; 2]>,
    /// On these rows, and times the root of their weights: each individual, the target, and ones.
    columns: Vec<Vec<f32>>,
    roots: Vec<f32>,
    gram: Gram,
}

pub(super) struct QuickLasso<'a> {
    arena: &'a Arena<'a>,
    cells: Vec<Cell>,
    /// The position of each individual in the last population.
    known: HashMap<u64, usize>,
}

impl<'a> QuickLasso<'a> {
    /// `None` where products are no help: there would be more of them than values.
    pub fn new(arena: &'a Arena) -> Option<Self> {
        let cells = cells(&arena.inner_folds, arena.train.len());
        let start = |(sides, rows): (Vec<[u8; 2]>, Vec<u32>)| {
            let roots: Vec<f32> = rows.iter().map(|&row| arena.shares.0[row as usize].sqrt()).collect();
            let mut cell = Cell { rows, sides, columns: Vec::new(), roots, gram: Gram::zeros(0) };
            cell.columns = vec![cell.gather(&arena.goal), cell.roots.clone()];
            for (a, b) in [(0, 0), (0, 1), (1, 1)] {
                cell.gram.set(a, b, kernels::exact_dot(&cell.columns[a], &cell.columns[b]));
            }
            cell
        };
        (cells.len() <= MOST_CELLS && arena.size <= arena.train.len()).then(|| Self {
            arena,
            cells: cells.into_iter().map(start).collect(),
            known: HashMap::new(),
        })
    }

    /// Fits the population and predicts the held-out rows.
    pub fn fit(&mut self, population: &Population, watch: &Watch) -> Answer {
        let (inputs, before) = (population.len(), self.known.len());
        let mut origins: Vec<Option<usize>> =
            population.iter().map(|one| self.known.get(&one.individual.id).copied()).collect();
        origins.extend([Some(before), Some(before + 1)]);
        self.known = population.iter().map(|one| one.individual.id).zip(0..).collect();
        self.cells.par_iter_mut().for_each(|cell| cell.update(population, &origins, watch));
        let sum = |times: &dyn Fn(&Cell) -> u8| {
            let mut total = Gram::zeros(inputs);
            self.cells.iter().for_each(|cell| (0..times(cell)).for_each(|_| total += &cell.gram));
            total
        };
        let sides = |fold: usize| (sum(&|cell| cell.sides[fold][0]), sum(&|cell| cell.sides[fold][1]));
        let folds: Vec<(Gram, Gram)> = (0..self.arena.inner_folds.len()).map(sides).collect();
        let linear = lasso::cross_validate(&sum(&|_| 1), &folds, TOLERANCE, watch);

        let mut sums = vec![linear.intercepts[0] as f32; self.arena.held_out.len()];
        for term in &linear.terms {
            let coef = term.coef as f32;
            kernels::combine(&mut sums, population[term.input].individual.held_out(), |sum, value| sum + coef * value);
        }
        let (center, scale) = self.arena.goal_scaling;
        let predictions: Vec<f64> = sums.iter().map(|&sum| center + scale * f64::from(sum)).collect();
        Answer {
            predictions: Matrix::from_columns(sums.len(), [predictions]),
            relevance: Fitted::Linear(linear).relevance(inputs),
        }
    }
}

/// Groups the rows by the sides that they take.
fn cells(folds: &[Fold], rows: usize) -> Vec<(Vec<[u8; 2]>, Vec<u32>)> {
    let mut sides = vec![vec![[0u8; 2]; folds.len()]; rows];
    for (position, fold) in folds.iter().enumerate() {
        for (side, rows) in [&fold.train, &fold.test].into_iter().enumerate() {
            for &row in rows {
                let times = &mut sides[row as usize][position][side];
                *times = times.saturating_add(1);
            }
        }
    }
    let mut cells = std::collections::BTreeMap::<_, Vec<u32>>::new();
    sides.into_iter().zip(0..).for_each(|(sides, row)| cells.entry(sides).or_default().push(row));
    cells.into_iter().collect()
}

impl Cell {
    fn gather(&self, values: &[f32]) -> Vec<f32> {
        self.rows.iter().zip(&self.roots).map(|(&row, root)| root * values[row as usize]).collect()
    }

    /// Moves what is known to its new position, which `origins` gives for each column, and computes the rest.
    fn update(&mut self, population: &Population, origins: &[Option<usize>], watch: &Watch) {
        let mut old = std::mem::take(&mut self.columns);
        let column = |(position, origin): (usize, &Option<usize>)| match origin {
            Some(origin) => std::mem::take(&mut old[*origin]),
            None => self.gather(population[position].individual.train()),
        };
        self.columns = origins.iter().enumerate().map(column).collect();
        let survivors: Vec<(usize, usize)> = (0..).zip(origins).filter_map(|(new, old)| Some((new, (*old)?))).collect();
        let mut gram = Gram::zeros(population.len());
        for (rank, &(a, old_a)) in survivors.iter().enumerate() {
            survivors[rank..].iter().for_each(|&(b, old_b)| gram.set(a, b, self.gram.at(old_a, old_b)));
        }
        // Each run of newcomers meets the survivors, the newcomers before it, and itself.
        let newcomers = (0..origins.len()).filter(|&position| origins[position].is_none());
        let order: Vec<usize> = survivors.iter().map(|&(position, _)| position).chain(newcomers).collect();
        let columns: Vec<&[f32]> = order.iter().map(|&position| self.columns[position].as_slice()).collect();
        let mut products = vec![0.0; RUN * order.len()];
        for start in (survivors.len()..order.len()).step_by(RUN).take_while(|_| !watch.stopped()) {
            let end = order.len().min(start + RUN);
            kernels::cross_products(&columns[start..end], &columns[..end], &mut products);
            for (&a, products) in order[start..end].iter().zip(products.chunks(end)) {
                order.iter().zip(products).for_each(|(&b, &product)| gram.set(a, b, product));
            }
        }
        self.gram = gram;
    }
}
