//! A problem that gains variables as it is searched, and the parts of it on which they are sought.

use super::{Problem, RowOrigin};
use crate::Result;
use crate::control::Watch;
use crate::search::monotony::Monotony;
use crate::table::related::RelatedVariable;
use crate::table::{Column, Schema, Table, Variable};

impl Problem {
    /// The given rows with these weights, and without folds.
    pub fn part(&self, rows: &[u32], weights: Option<Vec<f64>>) -> Self {
        Self {
            options: self.options.clone(),
            context: self.context.clone(),
            schema: self.schema.clone(),
            data: self.data.take(rows),
            target_info: self.target_info.clone(),
            observed: self.observed.take(rows),
            target: self.target.take(rows),
            offsets: self.offsets_of(rows),
            weights,
            folds: Vec::new(),
            trials: Vec::new(),
            fold_rule: self.fold_rule,
            withheld: Vec::new(),
            units: self.units.take(rows),
            objective: self.objective.clone(),
            decision: self.decision,
            monotony: self.monotony.clone(),
            origin: RowOrigin::default(),
        }
    }

    /// Appends variables of related tables, whose values on the problem's rows are the `columns`.
    pub fn add_variables(&mut self, variables: Vec<RelatedVariable>, columns: Vec<Column>) -> Result<()> {
        let table = Table::new(columns, self.rows())?;
        let added = Schema::learn_with(&table, self.weights.as_deref(), &[], &[], |_| false, &Watch::default())?;
        let values = added.encode(&table, |_| true)?.to_columns();

        let schema = &mut self.schema;
        let first = schema.columns.len();
        schema.columns.extend(added.columns);
        let moved = |variable: Variable| Variable { column: first + variable.column, ..variable };
        schema.variables.extend(added.variables.into_iter().map(moved));
        schema.related.as_mut().expect("only related tables add variables").variables.extend(variables);
        self.data = self.data.with_columns([self.data.to_columns(), values].concat(), &self.schema);
        self.monotony = Monotony::new(&self.options, &self.schema, &self.target_info)?;
        Ok(())
    }
}
