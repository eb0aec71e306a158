//! Evidence on a model from the rows of a file, which is read block by block.

use featsmith::model::Oddities;
use featsmith::model::validation::{NewRows, Tally, Validation};
use featsmith::table::{Column, Kind, Matrix, Table};

use super::{Applier, RowBlock};
use crate::Result;

/// The columns of a file that take part beside the model's own.
#[derive(Clone, Copy, Default)]
pub struct Checked<'a> {
    /// Each row's weight.
    pub weight: Option<&'a str>,
    /// The predictions of the model in use.
    pub compare: Option<&'a str>,
    /// Those whose bands are scored apart.
    pub by: &'a [String],
}

impl Applier<'_> {
    /// Reads all rows. The file need not have the target, nor the inputs that the model does not read.
    pub fn validate(&mut self, checked: Checked) -> Result<(Validation, Oddities)> {
        let model = self.model;
        let has_target = self.find([model.target.name.as_str()]).is_ok();
        if has_target {
            self.add_target(None)?;
        }
        let is_new = |name: &&str| self.inputs.iter().all(|input| input.name != *name);
        let inputs = model.schema.given_columns().iter().filter(|column| column.set_aside.is_none());
        self.add_present(inputs.map(|column| column.name.as_str()).filter(is_new).collect())?;
        for name in checked.weight.into_iter().chain(checked.compare) {
            self.add_other(name, Kind::Number)?;
        }
        for name in checked.by {
            self.add_other(name, Kind::Category)?;
        }
        self.narrow(&[]);

        let mut tally = Tally::default();
        let mut oddities = Oddities::default();
        while let Some(RowBlock { mut rows, table }) = self.next_block()? {
            let kept: Vec<u32> = (0..rows.len() as u32).filter(|&row| !rows[row as usize].is_blank()).collect();
            rows.retain(|row| !row.is_blank());
            let (of_block, more) =
                self.tally(&table.take(&kept), checked, has_target).map_err(|error| self.locate(error, &rows))?;
            tally.merge(of_block);
            oddities.merge(more);
        }
        Ok((Validation::new(model, &tally)?, oddities))
    }

    /// Adds a column to what is read, unless it is already.
    fn add_other(&mut self, name: &str, kind: Kind) -> Result<()> {
        if self.inputs.iter().any(|input| input.name == name) {
            return Ok(());
        }
        self.add(name, self.find([name])?[0], kind, (kind == Kind::Category).then_some(&[]))
    }

    fn tally(&self, table: &Table, checked: Checked, has_target: bool) -> featsmith::Result<(Tally, Oddities)> {
        let model = self.model;
        let applied = model.predict(table, Some(1))?;
        let weights = checked.weight.map(|name| crate::weights(table.column(name)?)).transpose()?;
        let compare = checked.compare.map(|name| table.column(name)?.as_numbers(Kind::Number)).transpose()?;
        let compare = compare.map(|compare| Matrix::from_columns(table.rows(), [&compare[..]]));
        let by: Vec<Column> =
            checked.by.iter().map(|name| table.column(name).cloned()).collect::<featsmith::Result<_>>()?;
        let rows = NewRows {
            table,
            predictions: &applied.values,
            target: has_target.then(|| table.column(&model.target.name)).transpose()?,
            weights: weights.as_ref().map(|weights| &weights[..]),
            compare: compare.as_ref(),
            by: &by,
        };
        Ok((Tally::new(model, rows)?, applied.oddities))
    }
}
