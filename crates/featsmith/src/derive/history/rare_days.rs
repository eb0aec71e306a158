//! Days that stand out from those around them: fixed dates of the year, and the days beside a mark such as a holiday's.

use std::collections::{BTreeMap, HashMap};

use super::statistics::{Readings, month_and_day};
use super::survey::Survey;
use crate::Result;
use crate::sorting::SortByNumber;
use crate::table::history::{Clock, DAY, Past, Source, Statistic, WEEK};
use crate::table::{Kind, Origin, Schema, stats};

/// A row is set against those that lie so many weeks or steps before and after it.
const NEIGHBOURS: [i64; 4] = [-2, -1, 1, 2];
/// A date stands out if it lies so many typical deviations to one side, in this share of its years, and in at least two.
const LEAST_DEVIATIONS: f64 = 4.0;
const LEAST_SHARE_OF_YEARS: f64 = 0.75;
const MOST_DATES: usize = 12;
/// A mark is set on at most this share of the rows.
const MOST_MARKED: f64 = 0.25;
const MOST_MARKS: usize = 4;
/// The days on each side of a mark that it may act on.
const DAYS_BESIDE: i64 = 2;

/// How the target differs from its neighbours, at each place.
pub(super) struct Deviations {
    deviations: Vec<f64>,
    /// The size of the neighbours' median.
    sizes: Vec<f64>,
    /// How far the neighbours lie ahead.
    reach: i64,
}

impl Deviations {
    /// `None` for irregular events.
    pub fn new(targets: Readings) -> Option<Self> {
        let history = targets.history;
        let step = history.step?;
        let gap = if history.clock != Clock::Months && WEEK % step == 0 { WEEK } else { step };
        let neighbours = NEIGHBOURS.map(|count| targets.exact_lag(count * gap));
        let mut deviations = Self { deviations: Vec::new(), sizes: Vec::new(), reach: NEIGHBOURS[3] * gap };
        for (place, target) in targets.values.iter().enumerate() {
            let usual = median_of_few(neighbours.each_ref().map(|values| values[place]));
            deviations.deviations.push(target - usual);
            deviations.sizes.push(usual.abs());
        }
        Some(deviations)
    }
}

/// It is missing if all are.
fn median_of_few<const N: usize>(mut values: [f64; N]) -> f64 {
    values.sort_unstable_by(|a, b| a.is_nan().cmp(&b.is_nan()).then(a.total_cmp(b)));
    let known = values.iter().filter(|value| !value.is_nan()).count();
    values[known.saturating_sub(1) / 2].midpoint(values[known / 2])
}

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
    /// The places whose deviation owes nothing to the targets from the tick `end` on.
    fn settled_places(&self, deviations: &Deviations, end: i64) -> impl Iterator<Item = usize> {
        let ticks = &self.timeline.ticks;
        (0..ticks.len())
            .filter(move |&place| ticks[place] + deviations.reach < end && deviations.deviations[place].is_finite())
    }

    /// A variable for each date that stands out in the years before the tick `end`.
    pub(super) fn rare_dates(&self, deviations: &Deviations, end: i64) -> Vec<Past> {
        if self.history.clock != Clock::Wall || self.history.step.is_none_or(|step| step > DAY) {
            return Vec::new();
        }
        let mut totals_by_day: BTreeMap<i64, (f64, f64)> = BTreeMap::new();
        for place in self.settled_places(deviations, end) {
            let (deviation, size) = totals_by_day.entry(self.timeline.ticks[place].div_euclid(DAY)).or_default();
            *deviation += deviations.deviations[place];
            *size += deviations.sizes[place];
        }
        let mut by_date: BTreeMap<(i8, i8), Vec<f64>> = BTreeMap::new();
        for (day, (deviation, size)) in totals_by_day {
            if let Some(date) = month_and_day(day * DAY).filter(|_| size > 0.0) {
                by_date.entry(date).or_default().push(deviation / size);
            }
        }
        let all_sizes: Vec<f64> = by_date.values().flatten().map(|deviation| deviation.abs()).collect();
        let least = LEAST_DEVIATIONS * stats::median(&all_sizes, None);
        let stands_out = |years: &[f64], sign: f64| {
            let count = years.iter().filter(|&deviation| sign * deviation > least).count();
            count >= 2 && count as f64 >= LEAST_SHARE_OF_YEARS * years.len() as f64
        };
        let mut dates = Vec::from_iter(by_date);
        dates.retain(|(_, years)| stands_out(years, 1.0) || stands_out(years, -1.0));
        dates.sort_descending(|(_, years)| stats::mean(years, None).abs());
        let variable = |((month, day), _)| self.history.variable(Statistic::OnDate { month, day }, None, 0);
        dates.into_iter().take(MOST_DATES).map(variable).collect()
    }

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
