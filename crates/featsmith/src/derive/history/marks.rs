//! *Marks*: inputs that are seldom set, such as a holiday's, and that may also act on the days beside their own.

use std::collections::HashMap;

use super::rare_days::Deviations;
use super::statistics::Readings;
use super::survey::Survey;
use crate::Result;
use crate::table::history::{Clock, DAY, Past, Source, Statistic};
use crate::table::{Kind, Origin, Schema};

/// A mark is set on at most this share of the rows.
const MOST_MARKED: f64 = 0.25;
const MOST_MARKS: usize = 4;
/// The days on each side of a mark that it may act on.
const DAYS_BESIDE: i64 = 2;

/// An input that is seldom set, with its value at each place.
pub(super) struct Mark {
    source: Source,
    values: Vec<f64>,
}

impl Mark {
    pub fn is_read_by(&self, past: &Past) -> bool {
        past.source.as_ref().is_some_and(|source| source.column == self.source.column)
    }
}

impl Survey<'_> {
    /// The first few marks among the `inputs`: numbers that are mostly 0, and levels that are rare in a column that
    /// mostly has one other.
    pub(super) fn marks(&self, inputs: &Schema) -> Result<Vec<Mark>> {
        let mut marks = Vec::new();
        for id in inputs.ids() {
            let Origin::Given(name) = inputs.origin(id) else { continue };
            if self.history.step.is_none() || self.history.series.iter().any(|series| series == name) {
                continue;
            }
            for level in self.rare_levels(name, inputs.variable(id).levels().is_some())? {
                let source = Source { column: name.to_owned(), level };
                let values = self.history.placed(Some(&source), &self.timeline, &[self.table])?;
                marks.push(Mark { source, values });
                if marks.len() == MOST_MARKS {
                    return Ok(marks);
                }
            }
        }
        Ok(marks)
    }

    /// The [`Source::level`] of each mark in a column.
    fn rare_levels(&self, name: &str, is_category: bool) -> Result<Vec<Option<String>>> {
        let column = self.table.column(name)?;
        let is_rare = |count: usize| count > 0 && count as f64 <= MOST_MARKED * column.rows() as f64;
        if !is_category {
            let cells = column.as_numbers(Kind::Number)?;
            let count = |test: fn(f64) -> bool| cells.iter().filter(|&&cell| test(cell)).count();
            if is_rare(count(|cell| cell.abs() > 0.0)) && count(|cell| cell == 0.0) > 0 {
                return Ok(vec![None]);
            }
            let zeros = count(|cell| cell == 0.0);
            let is_mostly_one = is_rare(zeros) && zeros + count(|cell| cell == 1.0) == cells.len();
            return Ok(Vec::from_iter(is_mostly_one.then(|| Some("0".to_owned()))));
        }
        let (codes, levels) = column.as_categories();
        // The last count is that of the empty cells.
        let mut counts = vec![0; levels.len() + 1];
        for &code in codes.iter() {
            counts[levels.len().min(code as usize)] += 1;
        }
        if !is_rare(codes.len() - counts.iter().max().unwrap_or(&0)) {
            return Ok(Vec::new());
        }
        let mut rare: Vec<(&String, usize)> = levels.iter().zip(counts).filter(|&(_, count)| is_rare(count)).collect();
        rare.sort_by_key(|&(level, count)| (std::cmp::Reverse(count), level));
        Ok(rare.into_iter().map(|(level, _)| Some(level.clone())).collect())
    }

    /// The variables for the days or steps beside a mark, as the targets before the tick `end` allow.
    pub(super) fn beside(&self, mark: &Mark, deviations: &Deviations, end: i64) -> Vec<Past> {
        let history = &self.history;
        let step = history.step.unwrap_or(DAY);
        let has_days = history.clock != Clock::Months && step <= DAY;
        let distances: Vec<i64> =
            if has_days { (1..=DAYS_BESIDE).map(|days| days * DAY).collect() } else { vec![step] };
        let readings = Readings { history, timeline: &self.timeline, values: &mark.values };
        let effect = |marked: &[f64]| {
            let terms = self.settled_places(deviations, end).map(|place| marked[place] * deviations.deviations[place]);
            terms.filter(|term| term.is_finite()).sum::<f64>().abs()
        };
        let is_calendar = self.is_shared(mark);
        let own_effect = effect(&mark.values);
        let mut variables = Vec::new();
        for ticks in distances {
            let after = if ticks < history.horizon { Statistic::After } else { Statistic::Lag };
            variables.push(history.variable(after, Some(&mark.source), ticks));
            // A mark that mostly tells of the day before, as `sold_out_yesterday` does, records what happened there.
            if is_calendar || 2.0 * own_effect >= effect(&readings.exact_lag(-ticks)) {
                variables.push(history.variable(Statistic::Before, Some(&mark.source), ticks));
            }
        }
        variables
    }

    /// Whether there are several series, and all have the mark at the same times.
    fn is_shared(&self, mark: &Mark) -> bool {
        let mut by_tick = HashMap::new();
        let mut places = self.timeline.ticks.iter().zip(&mark.values);
        self.timeline.series.len() > 1
            && places.all(|(tick, value)| by_tick.entry(tick).or_insert(value).total_cmp(value).is_eq())
    }
}
