//! The kinds of cell of which a model may know too little: an empty one, a special value, and a level or a code that is new.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::formula::{Axis, Bins, Cell, Formula, Lookup, LookupKind, Node};
use crate::model::{Model, Substitute};
use crate::search::problem::Problem;
use crate::table::{Data, Fold, UNSEEN};

/// One kind of cell in one column.
pub(super) struct Unknown {
    /// 1 on a row that has such a cell, and elsewhere 0.
    pub condition: Formula,
    /// What gives a row such a cell.
    pub substitutes: Vec<Substitute>,
    /// For a new level or code, the known ones.
    known: Option<Axis>,
}

impl Unknown {
    /// An empty cell in the column of these variables.
    fn empty_cell(variables: &[u32]) -> Self {
        let substitutes = variables.iter().map(|&variable| Substitute { variable, value: f64::NAN }).collect();
        Self { condition: Formula::leaf(Node::IsMissing(variables[0])), substitutes, known: None }
    }

    fn special_value(variable: u32, value: f64) -> Self {
        let condition = Formula::leaf(Node::IsSpecial(variable, value));
        Self { condition, substitutes: vec![Substitute { variable, value }], known: None }
    }

    /// A cell that has no position on this axis, as `value` has none.
    fn new_value(axis: Axis, value: f64) -> Self {
        let cells = (0..axis.size()).map(|position| Cell { key: position.into(), value: 0.0, rows: 0 }).collect();
        let table = Lookup { kind: LookupKind::Rule, axes: vec![axis.clone()], cells, prior: 1.0, shrinkage: 0.0 };
        let substitutes = vec![Substitute { variable: axis.variable, value }];
        Self { condition: Formula::lookup(table), substitutes, known: Some(axis) }
    }

    pub fn is_empty_cell(&self) -> bool {
        self.substitutes[0].value.is_nan()
    }
}

/// The unknowns of the columns that the learner reads.
pub(super) fn unknowns(model: &Model) -> Vec<Unknown> {
    let schema = &model.schema;
    let is_read = Formula::read_by(model.representation.formulas(true), schema);
    let variables: Vec<u32> = schema.ids().filter(|&variable| is_read[variable as usize]).collect();
    let by_column = variables.chunk_by(|&a, &b| schema.variable(a).column == schema.variable(b).column);
    let mut unknowns: Vec<Unknown> = by_column.map(Unknown::empty_cell).collect();

    let code_axes = code_axes(model);
    for variable in variables {
        for &value in schema.special_values(variable) {
            unknowns.push(Unknown::special_value(variable, value));
        }
        if let Some(levels) = schema.variable(variable).levels() {
            let axis = Axis::new(variable, Bins::Levels(levels.len() as u32), schema);
            unknowns.push(Unknown::new_value(axis, UNSEEN));
        } else if let Some(&axis) = code_axes.get(&variable) {
            // Any other feature of the column reads this new code as a usual number.
            let new_code = model.usual_value(variable).next_up();
            unknowns.push(Unknown::new_value(axis.clone(), new_code));
        }
    }
    unknowns
}

/// For each variable that a table reads as codes, the axis of the last such table.
fn code_axes(model: &Model) -> BTreeMap<u32, &Axis> {
    let tables = model.representation.formulas(true).flat_map(Formula::lookups);
    let axes = tables.flat_map(|table| &table.axes);
    axes.filter(|axis| axis.codes().is_some()).map(|axis| (axis.variable, axis)).collect()
}

/// The `data` of each fold's test rows in turn, in which a level or a code is new unless that fold was trained on it.
pub(super) fn as_the_folds_saw(problem: &Problem, folds: &[Fold], data: &Data, unknowns: &[Unknown]) -> Data {
    let mut columns = data.to_columns();
    for unknown in unknowns {
        let Some(axis) = &unknown.known else { continue };
        let new_value = unknown.substitutes[0].value;
        columns[axis.variable as usize] = Arc::new(held_out_cells(problem, folds, axis, new_value));
    }
    data.with_columns(columns, &problem.schema)
}

/// The cells along an axis of each fold's test rows in turn, with `new_value` for any that the fold was not trained on.
fn held_out_cells(problem: &Problem, folds: &[Fold], axis: &Axis, new_value: f64) -> Vec<f64> {
    let position_of = axis.locator();
    let all_cells = problem.data.raw(axis.variable);
    let mut cells = Vec::with_capacity(folds.iter().map(|fold| fold.test.len()).sum());
    for fold in folds {
        let mut was_seen = vec![false; axis.size() as usize];
        for &row in &fold.train {
            if let Some(position) = position_of(all_cells[row as usize]) {
                was_seen[position as usize] = true;
            }
        }
        for &row in &fold.test {
            let cell = all_cells[row as usize];
            // An empty cell and a special value have the last positions, and are unknowns of their own.
            let is_new =
                position_of(cell).is_some_and(|position| position < axis.bin_count() && !was_seen[position as usize]);
            cells.push(if is_new { new_value } else { cell });
        }
    }
    cells
}
