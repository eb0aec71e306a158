//! One pass over a table: a question that each part answers by itself, and answers that merge.

use serde::{Deserialize, Serialize};

use super::tally::{Subject, Tally};
use crate::Result;
use crate::control::{Control, Observer, Watch};
use crate::options::Options;
use crate::search::problem::observe;
use crate::search::rows::{Rows, Training};
use crate::table::{Census, Schema, Table, TargetInfo, gather};
use crate::threads::each;

/// Rows that a thread reads at once, or fewer of a wide table or a large model: about this many cells.
const BLOCK: (usize, usize) = (8192, 1 << 18);
/// Blocks whose answers are held at once. They merge in order, so that threads do not change the sums.
const WAVE: usize = 32;

/// A table that is held in parts. It is only called from the thread that called the engine.
pub trait Parts {
    /// [`Question::answer`] of every part, merged in a fixed order. `None` if `watch` stops first.
    fn ask(&self, question: &Question, watch: &Watch) -> Result<Option<Answer>>;

    /// [`super::Strata::thinning`] of the sample that the caller drew.
    fn thinning(&self) -> Option<Vec<f64>> {
        None
    }
}

/// What the engine wants to know of all rows.
#[derive(Serialize, Deserialize)]
pub struct Question {
    pub(super) options: Options,
    /// The values of the target whose rows are passed over.
    pub(super) wrong_targets: Vec<f64>,
    pub(super) asked: Asked,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Asked {
    Census { schema: Schema, target: TargetInfo },
    Tally(Box<Subject>),
}

/// What some rows say to a question.
#[derive(Serialize, Deserialize)]
pub enum Answer {
    /// What the schema lacks.
    Census(Census),
    /// How a model fits.
    Tally(Box<Tally>),
}

impl Answer {
    /// Adds the answer of further rows to the same question.
    pub fn merge(mut self, other: Self) -> Self {
        match (&mut self, other) {
            (Self::Census(own), Self::Census(other)) => own.merge(other),
            (Self::Tally(own), Self::Tally(other)) => own.merge(*other),
            _ => unreachable!("answers to one question are of one kind"),
        }
        self
    }

    pub(super) fn into_tally(self) -> Option<Tally> {
        if let Self::Tally(tally) = self { Some(*tally) } else { None }
    }
}

impl Question {
    /// The columns that an answer reads, each with whether its cells are levels.
    pub fn columns(&self) -> Vec<(&str, bool)> {
        let (schema, needed) = match &self.asked {
            Asked::Census { schema, .. } => (schema, vec![true; schema.variables.len()]),
            Asked::Tally(subject) => (&subject.schema, subject.needed()),
        };
        let describe = |id| (schema.column_of(id).name.as_str(), schema.variable(id).levels().is_some());
        let mut columns: Vec<_> = schema.ids().filter(|&id| needed[id as usize]).map(describe).collect();
        columns.dedup();
        columns.extend(self.options.exposure.iter().chain(&self.options.offset).map(|name| (name.as_str(), false)));
        columns
    }

    /// The answer of one part, which has a row of positive weight, on one thread. `None` if `observer` stops it.
    pub fn answer(&self, part: Training, observer: Observer) -> Result<Option<Answer>> {
        let control = Control::new(Some(1), None, Some(observer))?;
        let rows = part.target.rows_without(&self.wrong_targets, Rows::new(part, false)?.kept)?;
        if rows.is_empty() {
            return self.of_block(part, part.table, &rows).map(Some);
        }
        InMemory { training: part, rows: &rows, control: &control }.ask(self, &control.watch)
    }

    fn of_block(&self, training: Training, table: &Table, rows: &[u32]) -> Result<Answer> {
        let (table, column) = (table.take(rows), training.target.take(rows));
        let weights = training.weights.map(|weights| gather(weights, rows));
        let counts = weights.as_deref().filter(|_| self.options.count_weights);
        let observe = |target| observe(&self.options, target, &table, &column, weights.clone());
        Ok(match &self.asked {
            Asked::Census { schema, target } => {
                Answer::Census(observe(target).and_then(|_| Census::of(&table, schema, counts))?)
            }
            Asked::Tally(subject) => {
                Answer::Tally(Box::new(subject.tally(&table, &observe(&subject.target)?, counts)?))
            }
        })
    }

    fn of_rows(&self, training: Training, rows: &[u32], watch: &Watch) -> Result<Option<Answer>> {
        let columns = self.columns().into_iter().map(|(name, _)| training.table.column(name).cloned());
        let table = Table::new(columns.collect::<Result<_>>()?, training.table.rows())?;
        let made = if let Asked::Tally(subject) = &self.asked { subject.width() } else { 1 };
        let block = (BLOCK.1 / table.columns().len().max(made)).clamp(BLOCK.0 / 8, BLOCK.0);
        let mut total: Option<Answer> = None;
        watch.plan(rows.len() as u64);
        for wave in rows.chunks(block * WAVE) {
            let of_block = |rows: &[u32]| {
                (!watch.stopped()).then(|| self.of_block(training, &table, rows).map_err(|error| error.among(rows)))
            };
            let Some(answers) = each(wave.chunks(block), of_block).into_iter().collect::<Option<Vec<_>>>() else {
                return Ok(None);
            };
            for answer in answers {
                total = Some(match total {
                    Some(total) => total.merge(answer?),
                    None => answer?,
                });
            }
            watch.advance(wave.len() as u64);
        }
        Ok(total)
    }
}

/// Some rows of a table in this process.
pub(super) struct InMemory<'a> {
    pub training: Training<'a>,
    pub rows: &'a [u32],
    pub control: &'a Control<'a>,
}

impl Parts for InMemory<'_> {
    fn ask(&self, question: &Question, watch: &Watch) -> Result<Option<Answer>> {
        let (training, rows) = (self.training, self.rows);
        self.control.parallel(|| question.of_rows(training, rows, watch))
    }
}
