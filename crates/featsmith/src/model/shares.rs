//! Shapley shares: how the columns of one feature divide its distance from its value on usual cells.
//!
//! The columns go from their usual values to the row's, one at a time. A column's share is what its move adds to the
//! feature, on average over the orders of the moves. The moves of any order add up to the whole distance, so the
//! shares do too, however few orders are taken.

use std::collections::HashMap;
use std::ops::Range;

use super::Model;
use super::substitutes::Substitute;
use crate::eval::Tape;
use crate::sorting::SortByNumber;
use crate::table::{Data, Matrix};

/// All orders are taken for at most this many columns.
const MOST_EXACT_COLUMNS: usize = 7;
/// With more columns, orders are added until a feature is worked out this many times for each row.
const MOST_SUBSETS: usize = 1 << MOST_EXACT_COLUMNS;

/// One column's move, from one subset to another that also has that column.
#[derive(Clone, Copy)]
pub struct ColumnMove {
    /// A position in [`Orders::subsets`].
    pub from: usize,
    /// Likewise.
    pub to: usize,
    /// The number of orders that make it. It is whole, so that the moves of a rule cancel or tie exactly.
    pub orders: f64,
}

/// The orders in which some columns take a row's values.
pub struct Orders {
    /// In each, whether each column has the row's value and not its usual one.
    pub subsets: Vec<Vec<bool>>,
    /// The moves of each column.
    pub moves: Vec<Vec<ColumnMove>>,
    /// The number of orders.
    pub count: f64,
}

impl Orders {
    fn new(columns: usize) -> Self {
        if columns <= MOST_EXACT_COLUMNS { Self::all(columns) } else { Self::rotations(columns) }
    }

    /// Every order. A column follows one given subset of size s in s! (columns - s - 1)! of them.
    fn all(columns: usize) -> Self {
        let factorial = |number: usize| (1..=number).product::<usize>() as f64;
        let holds = |subset: usize, column: usize| subset & (1 << column) != 0;
        let mut by_size: Vec<usize> = (0..1 << columns).collect();
        by_size.sort_ascending(|subset| subset.count_ones());
        let mut moves = vec![Vec::new(); columns];
        for from in by_size {
            let size = from.count_ones() as usize;
            for column in (0..columns).filter(|&column| !holds(from, column)) {
                let orders = factorial(size) * factorial(columns - size - 1);
                moves[column].push(ColumnMove { from, to: from | (1 << column), orders });
            }
        }
        let members = |subset: usize| (0..columns).map(|column| holds(subset, column)).collect();
        Self { subsets: (0..1 << columns).map(members).collect(), moves, count: factorial(columns) }
    }

    /// Evenly spaced rotations of the columns, each with its reverse. Of any two columns each then comes first half of
    /// the time, so the shares are exact wherever no more than two act together.
    fn rotations(columns: usize) -> Self {
        // All rotations together pass through each run of neighbouring columns, and their reverses through no others.
        let can_take_all = columns * (columns - 1) <= MOST_SUBSETS;
        let starts = if can_take_all { columns } else { (MOST_SUBSETS / (2 * columns)).max(1) };
        let mut orders = Self { subsets: Vec::new(), moves: vec![Vec::new(); columns], count: 0.0 };
        let mut positions = HashMap::new();
        for start in 0..starts {
            let mut order: Vec<usize> = (0..columns).collect();
            order.rotate_left(start * columns / starts);
            orders.add(&order, &mut positions);
            order.reverse();
            orders.add(&order, &mut positions);
        }
        orders
    }

    /// Adds one order, given the `positions` of the subsets so far.
    fn add(&mut self, order: &[usize], positions: &mut HashMap<Vec<bool>, usize>) {
        let mut position_of = |subset: &[bool]| {
            *positions.entry(subset.to_vec()).or_insert_with(|| {
                self.subsets.push(subset.to_vec());
                self.subsets.len() - 1
            })
        };
        let mut subset = vec![false; order.len()];
        for &column in order {
            let from = position_of(&subset);
            subset[column] = true;
            self.moves[column].push(ColumnMove { from, to: position_of(&subset), orders: 1.0 });
        }
        self.count += 1.0;
    }
}

/// One of the learner's inputs that reads several columns.
pub struct Joint {
    input: usize,
    variables: Vec<u32>,
    /// Their positions in the schema, ascending.
    columns: Vec<usize>,
    /// The orders of those columns.
    pub orders: Orders,
}

impl Joint {
    /// Of an input that reads these `columns` of the schema.
    pub(super) fn new(model: &Model, input: usize, columns: Vec<usize>) -> Self {
        Self { input, variables: model.input_variables(input), orders: Orders::new(columns.len()), columns }
    }

    /// The positions in the schema of the columns that keep their usual values in a subset.
    pub fn usual_columns(&self, subset: &[bool]) -> Vec<usize> {
        let members = self.columns.iter().zip(subset);
        members.filter(|(_, is_member)| !**is_member).map(|(&column, _)| column).collect()
    }

    /// The input's value where every column has its usual one.
    pub(super) fn usual_value(&self, model: &Model) -> f64 {
        let one_row = Data::new(vec![Default::default(); model.schema.variables.len()], 1, &model.schema);
        self.values(model, &one_row, &self.columns, &mut Tape::default())[0]
    }

    /// For each column, its share on each of `rows`, times the number of orders.
    pub(super) fn summed_moves(&self, model: &Model, data: &Data, rows: Range<usize>) -> Matrix {
        let mut is_read = vec![false; model.schema.variables.len()];
        for &variable in &self.variables {
            is_read[variable as usize] = true;
        }
        let rows: Vec<u32> = rows.map(|row| row as u32).collect();
        let data: Data = data.only(&is_read).take(&rows);

        let mut tape = Tape::default();
        let subsets = self.orders.subsets.iter();
        let values: Vec<Vec<f64>> =
            subsets.map(|subset| self.values(model, &data, &self.usual_columns(subset), &mut tape)).collect();

        let mut sums = Matrix::zeros(rows.len(), self.columns.len());
        for (column, moves) in self.orders.moves.iter().enumerate() {
            for step in moves {
                for (row, sum) in sums.column_mut(column).iter_mut().enumerate() {
                    *sum += step.orders * (values[step.to][row] - values[step.from][row]);
                }
            }
        }
        sums
    }

    /// The input on rows whose `usual_columns` are given their usual values. A date's parts all move together.
    fn values(&self, model: &Model, data: &Data, usual_columns: &[usize], tape: &mut Tape<f64>) -> Vec<f64> {
        let mut substitutes = Vec::new();
        for &variable in &self.variables {
            if usual_columns.binary_search(&model.schema.variable(variable).column).is_ok() {
                substitutes.push(Substitute { variable, value: model.usual_value(variable) });
            }
        }
        model.input_column(self.input, &model.substituted(data, &substitutes), tape)
    }
}
