//! A model's scores on a file.

use featsmith::model::{Metric, Observed, Oddities};
use featsmith::objective::Adjustments;
use featsmith::table::{Matrix, Target, Task};

use super::{Applier, RowBlock};
use crate::columns::weights;
use crate::error::{Error, Result};
use crate::message::{no_target, warnings};

/// A model's scores on a file.
pub struct Scored {
    /// By the model's own metric.
    pub score: f64,
    /// By each metric that suits it, the one that tells most first.
    pub scores: Vec<(Metric, f64)>,
    /// The rows that counted.
    pub rows: usize,
    /// What was odd about them.
    pub oddities: Oddities,
}

impl Applier<'_> {
    /// Scores the model on the rows that have a target.
    pub fn score(&mut self, weight: Option<&str>) -> Result<Scored> {
        self.add_target(weight)?;
        self.narrow(&[]);
        let model = self.model;
        let mut predictions = vec![Vec::new(); model.target.width()];
        let mut oddities = Oddities::default();
        let mut numbers = Vec::new();
        let mut labels = Vec::new();
        let mut weights = Vec::new();
        let mut dropped = 0;
        let mut adjustments = Adjustments::default();
        while let Some(RowBlock { rows, table }) = self.next_block()? {
            let target = table.column(&model.target.name)?;
            let kept: Vec<u32> = (0..rows.len() as u32).filter(|&row| !target.is_missing(row as usize)).collect();
            dropped += (0..rows.len()).filter(|&row| target.is_missing(row) && !rows[row].is_blank()).count();
            let table = table.take(&kept);
            let locate = |error| Error::located(error, &self.name, |row| Some(rows[*kept.get(row)? as usize].place));
            match model.target.encode(table.column(&model.target.name)?).map_err(locate)? {
                Target::Numbers(values) => numbers.extend(values),
                Target::Classes { labels: block, .. } => labels.extend(block),
            }
            if let Some(name) = weight {
                let column = table.column(name)?;
                weights.extend_from_slice(&weights::weights(column).map_err(locate)?);
            }
            let applied = model.predict(&table, Some(1)).map_err(locate)?;
            predictions.iter_mut().zip(applied.values.columns()).for_each(|(all, block)| all.extend(block));
            adjustments.extend(model.adjustments(&table).map_err(locate)?);
            oddities.merge(applied.oddities);
        }
        let target = match model.target.task() {
            Task::Regression => Target::Numbers(numbers),
            Task::Classification => Target::Classes { labels, count: model.target.classes.len() },
        };
        if target.rows() == 0 {
            let target = &model.target.name;
            let causes = warnings(self.notes());
            return Err(self.reader.error(format!("no row has a value in the target `{target}`{causes}")));
        }
        if dropped > 0 {
            self.reader.notes.push(no_target(dropped, &model.target.name));
        }
        let rows = target.rows();
        let observed = Observed::new(&model.objective()?, target, self.weight.map(|_| weights), adjustments);
        let metric = model.metric()?;
        let scores = model.scores(&observed, &Matrix::from_columns(rows, predictions))?;
        let score = scores.iter().find(|(scored_by, _)| *scored_by == metric).map_or(f64::NAN, |&(_, score)| score);
        Ok(Scored { score, scores, rows, oddities })
    }
}
