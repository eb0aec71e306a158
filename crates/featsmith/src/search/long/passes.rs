//! One pass over a table: a question that each part answers by itself, and answers that merge.

use serde::{Deserialize, Serialize};

use super::tally::{Subject, Tally};
use crate::Result;
use crate::control::{Control, Observer, Watch};
use crate::derive::Census;
use crate::options::{FitFacts, Options};
use crate::search::problem::observe;
use crate::search::rows::{CountedRows, Training};
use crate::table::related::Relations;
use crate::table::{Schema, Table, TargetInfo, gather};
use crate::threads::each;

/// The most and the fewest rows that a thread reads at once.
const MOST_BLOCK_ROWS: usize = 8192;
const FEWEST_BLOCK_ROWS: usize = MOST_BLOCK_ROWS / 8;
/// Between those, a block of a wide table or a large model has about this many cells.
const BLOCK_CELLS: usize = 1 << 18;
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
    pub(super) facts: FitFacts,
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
            (Self::Census(census), Self::Census(other)) => census.merge(other),
            (Self::Tally(tally), Self::Tally(other)) => tally.merge(*other),
            _ => unreachable!("answers to one question are of one kind"),
        }
        self
    }

    pub(super) fn into_tally(self) -> Option<Tally> {
        if let Self::Tally(tally) = self { Some(*tally) } else { None }
    }
}

impl Question {
    /// Any variables of related tables that the parts must have as columns.
    pub fn relations(&self) -> Option<&Relations> {
        let schema = match &self.asked {
            Asked::Census { schema, .. } => schema,
            Asked::Tally(subject) => &subject.schema,
        };
        schema.related.as_deref().filter(|relations| !relations.variables.is_empty())
    }

    /// The columns that an answer reads, each with whether its cells are levels.
    pub fn columns(&self) -> Vec<(&str, bool)> {
        let (schema, needed) = match &self.asked {
            Asked::Census { schema, .. } => (schema, vec![true; schema.variables.len()]),
            Asked::Tally(subject) => (&subject.schema, subject.needed()),
        };
        let describe = |id| {
            let first = &schema.variables[schema.variables_of(schema.variable(id).column).start];
            (schema.column_of(id).name.as_str(), first.levels().is_some() || first.vocabulary.is_some())
        };
        let mut columns: Vec<_> = schema.ids().filter(|&id| needed[id as usize]).map(describe).collect();
        columns.dedup();
        columns.extend(self.options.exposure.iter().chain(&self.options.offset).map(|name| (name.as_str(), false)));
        columns
    }

    /// The answer of one part, which has a row of positive weight, on one thread. `None` if `observer` stops it.
    pub fn answer(&self, part: Training, observer: Observer) -> Result<Option<Answer>> {
        let control = Control::new(Some(1), None, Some(observer))?;
        let kept = CountedRows::new(part, false)?.kept;
        let rows = part.target.rows_without(&self.wrong_targets, kept)?;
        if rows.is_empty() {
            return self.of_block(part, part.table, &rows).map(Some);
        }
        InMemory { training: part, rows: &rows, control: &control }.ask(self, &control.watch)
    }

    fn of_block(&self, training: Training, table: &Table, rows: &[u32]) -> Result<Answer> {
        let table = table.take(rows);
        let column = training.target.take(rows);
        let weights = training.weights.map(|weights| gather(weights, rows));
        let counts = if self.options.count_weights { weights.as_deref() } else { None };
        let observe = |target| observe(&self.options, self.facts, target, &table, &column, weights.clone());
        match &self.asked {
            Asked::Census { schema, target } => {
                observe(target)?;
                Ok(Answer::Census(Census::of(&table, schema, counts)?))
            }
            Asked::Tally(subject) => {
                let observed = observe(&subject.target)?;
                let tally = subject.tally(&table, &observed, counts)?;
                Ok(Answer::Tally(Box::new(tally)))
            }
        }
    }

    fn of_rows(&self, training: Training, rows: &[u32], watch: &Watch) -> Result<Option<Answer>> {
        let columns = self.columns().into_iter().map(|(name, _)| training.table.column(name).cloned());
        let table = Table::new(columns.collect::<Result<_>>()?, training.table.rows())?;
        let model_width = if let Asked::Tally(subject) = &self.asked { subject.width() } else { 1 };
        let width = table.columns().len().max(model_width);
        let block = (BLOCK_CELLS / width).clamp(FEWEST_BLOCK_ROWS, MOST_BLOCK_ROWS);
        let mut total: Option<Answer> = None;
        watch.plan(rows.len() as u64);
        for wave in rows.chunks(block * WAVE) {
            let of_block = |rows: &[u32]| {
                if watch.stopped() {
                    return None;
                }
                Some(self.of_block(training, &table, rows).map_err(|error| error.among(rows)))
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
        let Self { training, rows, .. } = *self;
        self.control.parallel(|| question.of_rows(training, rows, watch))
    }
}
