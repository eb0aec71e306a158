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
    let (schema, formulas) = (&model.schema, || model.representation.formulas(true));
    let is_read = Formula::read_by(formulas(), schema);
    let variables: Vec<u32> = schema.ids().filter(|&variable| is_read[variable as usize]).collect();
    let by_column = variables.chunk_by(|&a, &b| schema.variable(a).column == schema.variable(b).column);
    let mut unknowns: Vec<Unknown> = by_column.map(Unknown::empty_cell).collect();

    let axes = formulas().flat_map(Formula::lookups).flat_map(|table| &table.axes);
    let of_codes = axes.filter(|axis| axis.codes().is_some());
    let of_codes: BTreeMap<u32, &Axis> = of_codes.map(|axis| (axis.variable, axis)).collect();
    for variable in variables {
        unknowns.extend(schema.special_values(variable).iter().map(|&value| Unknown::special_value(variable, value)));
        if let Some(levels) = schema.variable(variable).levels() {
            unknowns.push(Unknown::new_value(Axis::new(variable, Bins::Levels(levels.len() as u32), schema), UNSEEN));
        } else if let Some(&axis) = of_codes.get(&variable) {
            // Any other feature of the column reads this new code as a usual number.
            unknowns.push(Unknown::new_value(axis.clone(), model.usual_value(variable).next_up()));
        }
    }
    unknowns
}

/// The `data` of each fold's test rows in turn, in which a level or a code is new unless that fold was trained on it.
pub(super) fn as_the_folds_saw(problem: &Problem, folds: &[Fold], data: &Data, unknowns: &[Unknown]) -> Data {
    let mut columns = data.to_columns();
    for unknown in unknowns {
        let Some(axis) = &unknown.known else { continue };
        let (position_of, all_cells) = (axis.locator(), problem.data.raw(axis.variable));
        let mut cells = Vec::with_capacity(data.rows());
        for fold in folds {
            let mut was_seen = vec![false; axis.size() as usize];
            for position in fold.train.iter().filter_map(|&row| position_of(all_cells[row as usize])) {
                was_seen[position as usize] = true;
            }
            for cell in fold.test.iter().map(|&row| all_cells[row as usize]) {
                // An empty cell and a special value have the last positions, and are unknowns of their own.
                let is_new = position_of(cell).is_some_and(|at| at < axis.bin_count() && !was_seen[at as usize]);
                cells.push(if is_new { unknown.substitutes[0].value } else { cell });
            }
        }
        columns[axis.variable as usize] = Arc::new(cells);
    }
    Data::new(columns, data.rows(), &problem.schema)
}
