//! What a model needs of related tables, and how new rows get it.

use super::describe::counted;
use super::{Model, Output};
use crate::control::{Control, Watch};
use crate::derive::related::{Coverage, RelatedRows};
use crate::table::history::DAY;
use crate::table::related::{Aggregate, RelatedVariable, Relations, window_text};
use crate::table::{Origin, Table, date_text};
use crate::{Error, Result};

/// That no main row matches is a sign of other keys where chance would do so less often than this.
const LEAST_CHANCE: f64 = 1e-6;
/// Fewer main rows than this may well all be new.
const FEWEST_ROWS: usize = 20;
/// A table is out of date if its silence is more than so many times the longest in training, and so many times the
/// usual gap between its own rows.
const TRAINING_SILENCES: i64 = 2;
const USUAL_GAPS: i64 = 10;

impl Model {
    /// The variables of related tables that `output` reads.
    pub fn needed_aggregates(&self, output: Output) -> Vec<&RelatedVariable> {
        self.read_origins(output).into_iter().filter_map(Origin::related).collect()
    }

    /// The name of each related table that `output` reads, with the columns that it reads of it.
    pub fn needed_tables(&self, output: Output) -> Vec<(&str, Vec<&str>)> {
        let Some(relations) = &self.schema.related else { return Vec::new() };
        let aggregates: Vec<&Aggregate> =
            self.needed_aggregates(output).into_iter().map(|variable| &variable.aggregate).collect();
        let tables = relations.links.iter().enumerate();
        let needs = tables.map(|(table, link)| (link.name.as_str(), relations.columns_read(table, &aggregates)));
        needs.filter(|(_, columns)| !columns.is_empty()).collect()
    }

    /// Refuses tables of these names, if one is unknown or `output` needs another. `to_pass` says how to give one.
    pub fn check_tables(&self, given: &[&str], output: Output, to_pass: &str) -> Result<()> {
        let known: Vec<&str> = self.options.related.iter().map(|table| table.name.as_str()).collect();
        if let Some(name) = given.iter().find(|name| !known.contains(name)) {
            let tables = if known.is_empty() { "none".to_owned() } else { quoted(&known) };
            return Err(Error::Usage(format!("`{name}` is no related table of this model, which has {tables}")));
        }
        let mut lacking: Vec<&str> = self.needed_tables(output).into_iter().map(|(name, _)| name).collect();
        lacking.retain(|name| !given.contains(name));
        if lacking.is_empty() {
            return Ok(());
        }
        let tables = quoted(&lacking);
        Err(Error::Usage(format!(
            "the model reads related tables and holds none of their rows; pass {tables} {to_pass}"
        )))
    }

    /// The rows with the variables of related tables that `output` reads, which [`Model::transform`] then takes; and
    /// how well the tables cover them.
    pub fn join(
        &self,
        rows: &Table,
        related: &dyn RelatedRows,
        output: Output,
        threads: Option<usize>,
    ) -> Result<(Table, Vec<Coverage>)> {
        let variables = self.needed_aggregates(output);
        let Some(relations) = self.schema.related.as_ref().filter(|_| !variables.is_empty()) else {
            return Ok((rows.clone(), Vec::new()));
        };
        let control = Control::new(threads, None, None)?;
        let derived = control.parallel(|| related.derive(relations, &variables, rows, &Watch::default()))?;
        Ok((rows.with(derived.columns)?, derived.coverage))
    }

    /// The warnings for tables that cover the rows so.
    pub fn related_warnings(&self, coverage: &[Coverage]) -> Vec<String> {
        let Some(relations) = &self.schema.related else { return Vec::new() };
        let warning = |coverage| out_of_date(relations, coverage).or_else(|| unmatched(relations, coverage));
        let mut warnings: Vec<String> = coverage.iter().filter_map(warning).collect();
        warnings.dedup();
        warnings
    }

    /// Which tables, columns and spans the model needs, in a line for each table.
    pub fn related_lines(&self) -> Vec<String> {
        let Some(relations) = &self.schema.related else { return Vec::new() };
        let variables = self.needed_aggregates(Output::Prediction);
        let mut lines = Vec::new();
        for (name, columns) in self.needed_tables(Output::Prediction) {
            let table = relations.table_named(name).expect("the model has the table");
            let link = relations.link_words(&relations.links[table]);
            lines.push(format!("{link}. It needs {}{}.", quoted(&columns), span(relations, table, &variables)));
        }
        lines
    }
}

/// How far back the variables read a table.
fn span(relations: &Relations, table: usize, variables: &[&RelatedVariable]) -> String {
    let (Some(cutoff), Some(_)) = (&relations.cutoff, &relations.links[table].time) else { return String::new() };
    let mut cutoff_text = format!("each row's `{}`", cutoff.column.name);
    if cutoff.lead > 0 {
        cutoff_text += &format!(" less {}", window_text(cutoff.lead));
    }
    let aggregates = variables.iter().map(|variable| &variable.aggregate);
    let reading = aggregates.filter(|aggregate| relations.tables_read(aggregate).contains(&table));
    // A window on the times of another table says nothing of how old this one's rows are.
    let window =
        |aggregate: &Aggregate| aggregate.window.filter(|_| relations.dated_by(aggregate.table) == Some(table));
    let windows: Option<Vec<i64>> = reading.map(window).collect();
    match windows.and_then(|windows| windows.into_iter().max()) {
        Some(longest) => format!(", for the {} before {cutoff_text}", window_text(longest)),
        None => format!(", for all time before {cutoff_text}"),
    }
}

fn out_of_date(relations: &Relations, coverage: &Coverage) -> Option<String> {
    let link = &relations.links[relations.dated_by(coverage.table)?];
    let times = coverage.times.filter(|times| times.count > 1)?;
    let usual_gap = (times.last - times.first) / (times.count - 1) as i64;
    let silence = coverage.latest_cutoff - times.last;
    let allowed = TRAINING_SILENCES.saturating_mul(link.longest_silence).max(USUAL_GAPS * usual_gap).max(DAY);
    (silence > allowed).then(|| {
        format!(
            "related table `{}` ends on {}, {} before the latest cutoff, and in training it was never silent for more \
             than {}; if it is out of date, the rows look idle and their predictions are wrong",
            link.name,
            date_text(times.last as f64 / 1000.0),
            whole_days(silence),
            whole_days(link.longest_silence),
        )
    })
}

fn whole_days(ticks: i64) -> String {
    counted((ticks as f64 / DAY as f64).ceil() as usize, "day")
}

fn unmatched(relations: &Relations, coverage: &Coverage) -> Option<String> {
    let link = &relations.links[coverage.table];
    let chance = (1.0 - link.matched_share).powf(coverage.main_rows as f64);
    (coverage.matched == 0 && coverage.main_rows >= FEWEST_ROWS && chance < LEAST_CHANCE).then(|| {
        format!(
            "none of the {} has a row of the related table `{}`, which {:.0}% had in training; unless all are new, its \
             keys are written in another way or it is the wrong table",
            counted(coverage.main_rows, "row"),
            link.name,
            100.0 * link.matched_share,
        )
    })
}

fn quoted(names: &[&str]) -> String {
    names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}
