//! Which aggregates of one table a scout may try, how one leads to another, and what each part costs.

use rand::seq::IndexedRandom;

use crate::Result;
use crate::derive::related::Branch;
use crate::random::Rng;
use crate::table::history::{DAY, HOUR};
use crate::table::related::{Aggregate, Comparison, Condition, FieldId, Relations, Statistic, Subject};
use crate::table::{Kind, evenly_spaced, few_values, number_text, stats};

/// The spans that people use.
const WINDOWS: [i64; 17] = [
    HOUR / 60,
    HOUR / 6,
    HOUR,
    6 * HOUR,
    12 * HOUR,
    DAY,
    3 * DAY,
    7 * DAY,
    14 * DAY,
    30 * DAY,
    60 * DAY,
    90 * DAY,
    180 * DAY,
    365 * DAY,
    2 * 365 * DAY,
    5 * 365 * DAY,
    10 * 365 * DAY,
];
/// A window must hold a row for this share of the main rows, and leave one out for as many.
const LEAST_SHARE: f64 = 0.05;
/// A number with no more values than this is compared with each, and any other with so many thresholds.
const FEW_VALUES: usize = 8;
/// The values from which those are taken.
const SAMPLED_VALUES: usize = 4000;
/// The share of its code length that a choice costs, since its alternatives have much the same values.
const NAMING: f64 = 0.5;
/// The further nats of a statistic that is hard to read, or that grows with the age of the table.
const UNUSUAL: f64 = 2.0;

/// The choices within one table.
pub(super) struct Grammar {
    table: usize,
    is_dated: bool,
    windows: Vec<i64>,
    /// The numbers of which statistics are taken, and whether each has more than two values.
    numbers: Vec<(FieldId, bool)>,
    /// The categories whose different values are counted.
    categories: Vec<FieldId>,
    /// The columns that are compared with their levels, and how many each has.
    pub with_levels: Vec<(FieldId, usize)>,
    /// The columns that are compared with thresholds, and those thresholds.
    with_thresholds: Vec<(FieldId, Vec<f64>)>,
}

impl Grammar {
    pub fn new(relations: &Relations, branch: &Branch) -> Result<Self> {
        let table = branch.table;
        let is_dated = relations.dated_by(table).is_some();
        let mut grammar = Self {
            table,
            is_dated,
            windows: if is_dated { telling_windows(branch)? } else { Vec::new() },
            numbers: Vec::new(),
            categories: Vec::new(),
            with_levels: Vec::new(),
            with_thresholds: Vec::new(),
        };
        for other in (0..relations.links.len()).filter(|&other| relations.can_read(table, other)) {
            // An ancestor's cell is repeated in each of its rows here, so it only serves in a condition.
            let is_subject = relations.path(other).contains(&table);
            for id in relations.fields_of(other) {
                let field = relations.field(id);
                if field.column.set_aside.is_none() && field.column.kind != Kind::Time {
                    grammar.add_field(id, field.is_category, is_subject, &branch.values(id)?);
                }
            }
        }
        Ok(grammar)
    }

    fn add_field(&mut self, id: FieldId, is_category: bool, is_subject: bool, values: &[f64]) {
        let sorted = stats::sorted(&evenly_spaced(values, SAMPLED_VALUES));
        let distinct = sorted.chunk_by(|a, b| a == b).count();
        let (least, greatest) = stats::range(values);
        if least >= greatest {
            return;
        }
        if is_category || (distinct <= FEW_VALUES && few_values(values).is_some()) {
            self.with_levels.push((id, distinct.max(2)));
        }
        if !is_category && distinct > 2 {
            self.with_thresholds.push((id, round_thresholds(&sorted)));
        }
        if is_subject && !is_category {
            self.numbers.push((id, distinct > 2));
        } else if is_subject && distinct > 2 {
            self.categories.push(id);
        }
    }

    /// The plainest aggregate of the rows and of each column.
    pub fn seeds(&self) -> Vec<Aggregate> {
        let is_plain = |aggregate: &Aggregate| !is_unusual(aggregate.statistic) || aggregate.statistic.is_total();
        self.measures().into_iter().filter(is_plain).collect()
    }

    /// Each statistic with each subject that it suits, apart from shares.
    fn measures(&self) -> Vec<Aggregate> {
        let subjects = self.numbers.iter().map(|&(field, _)| field).chain(self.categories.iter().copied());
        let subjects = [Subject::Rows].into_iter().chain(subjects.map(Subject::Field));
        let with_statistics = |subject: Subject| {
            let statistics = self.statistics_of(&subject).into_iter();
            statistics.map(move |statistic| Aggregate::new(self.table, statistic, subject.clone()))
        };
        subjects.flat_map(with_statistics).collect()
    }

    fn statistics_of(&self, subject: &Subject) -> Vec<Statistic> {
        use Statistic::{Count, DaysSinceFirst, DaysSinceLast, Distinct, Last, Max, Mean, Min, Std, Sum, Trend};
        let mut statistics = match subject {
            Subject::Rows | Subject::Test(_) => vec![Count, DaysSinceLast, DaysSinceFirst],
            Subject::Field(field) if self.categories.contains(field) => vec![Distinct],
            Subject::Field(field) if self.numbers.contains(&(*field, true)) => {
                vec![Sum, Mean, Last, Min, Max, Std, Trend]
            }
            Subject::Field(_) => vec![Sum, Mean, Last],
        };
        statistics.retain(|statistic| self.is_dated || !statistic.needs_time());
        statistics
    }

    /// The numbers of which statistics are taken.
    pub fn numbers(&self) -> impl Iterator<Item = FieldId> {
        self.numbers.iter().map(|&(field, _)| field)
    }

    /// The aggregates that differ in their window or their statistic, or by a step in their condition.
    pub fn neighbours(&self, aggregate: &Aggregate) -> Vec<Aggregate> {
        let whole = as_count(aggregate);
        let mut neighbours = Vec::new();
        let windows = self.windows.iter().copied().map(Some).chain([None]);
        neighbours.extend(windows.map(|window| Aggregate { window, ..aggregate.clone() }));
        let statistics = self.statistics_of(&whole.subject).into_iter();
        neighbours.extend(statistics.map(|statistic| Aggregate { statistic, ..whole.clone() }));
        if let Some(condition) = &whole.condition {
            neighbours.push(Aggregate { condition: None, ..whole.clone() });
            neighbours.extend((whole.subject == Subject::Rows).then(|| with_test(&whole, condition.clone())));
            neighbours.extend(self.next_thresholds(condition).map(|next| with_condition(aggregate, next)));
        }
        neighbours.into_iter().filter_map(tidied).collect()
    }

    /// The same comparison with the thresholds on either side.
    fn next_thresholds(&self, condition: &Condition) -> impl Iterator<Item = Condition> {
        let of_field = self.with_thresholds.iter().filter(|(field, _)| *field == condition.field);
        let pairs = of_field.flat_map(|(_, thresholds)| thresholds.windows(2));
        let beside = pairs.filter(|pair| condition.comparison.needs_order() && pair.contains(&condition.number()));
        beside.flatten().map(|&threshold| Condition { value: number_text(threshold), ..condition.clone() })
    }

    /// An aggregate with one part changed at random. A new level comes from the conditions that are `in_play`.
    pub fn mutated(&self, parent: &Aggregate, in_play: &[Condition], rng: &mut Rng) -> Option<Aggregate> {
        let child = match [Part::Window, Part::Measure, Part::Threshold, Part::Level].choose(rng)? {
            Part::Window => Aggregate { window: Some(*self.windows.choose(rng)?), ..parent.clone() },
            Part::Measure => {
                let Aggregate { statistic, subject, .. } = self.measures().choose(rng)?.clone();
                Aggregate { statistic, subject, ..as_count(parent) }
            }
            Part::Threshold => {
                let (field, thresholds) = self.with_thresholds.choose(rng)?;
                let comparison = *[Comparison::Greater, Comparison::AtMost].choose(rng)?;
                let value = number_text(*thresholds.choose(rng)?);
                with_condition(parent, Condition { field: *field, comparison, value })
            }
            Part::Level => with_condition(parent, in_play.choose(rng)?.clone()),
        };
        tidied(child)
    }

    /// The nats of naming each part of an aggregate.
    pub fn nats(&self, aggregate: &Aggregate) -> f64 {
        let choice = |alternatives: usize| NAMING * (alternatives.max(1) as f64).ln();
        let whole = as_count(aggregate);
        let mut nats = choice(self.statistics_of(&whole.subject).len());
        if whole.subject != Subject::Rows {
            nats += choice(1 + self.numbers.len() + self.categories.len());
        }
        if aggregate.window.is_some() {
            nats += choice(self.windows.len());
        } else if self.is_dated && aggregate.statistic.is_total() && !self.windows.is_empty() {
            nats += choice(self.windows.len()) + UNUSUAL;
        }
        if let Some(condition) = &whole.condition {
            let levels =
                self.with_levels.iter().find(|(field, _)| *field == condition.field).map(|&(_, levels)| levels);
            let values = levels.filter(|_| !condition.comparison.needs_order());
            nats += choice(1 + self.with_levels.len() + self.with_thresholds.len());
            // Levels share no rows, so each is an alternative of its own.
            nats += values.map_or(choice(2 * FEW_VALUES) + UNUSUAL, |levels| (levels as f64).ln());
        }
        nats += whole.fields().filter(|field| field.table != self.table).count() as f64;
        nats + if is_unusual(aggregate.statistic) { UNUSUAL } else { 0.0 }
    }
}

/// What a mutation changes.
enum Part {
    Window,
    Measure,
    Threshold,
    Level,
}

fn is_unusual(statistic: Statistic) -> bool {
    matches!(statistic, Statistic::Std | Statistic::Trend | Statistic::Min | Statistic::Max | Statistic::Distinct)
}

/// A share as the count of the rows that meet its test. Any other aggregate stays as it is.
pub(super) fn as_count(aggregate: &Aggregate) -> Aggregate {
    let Subject::Test(test) = &aggregate.subject else { return aggregate.clone() };
    Aggregate { statistic: Statistic::Count, subject: Subject::Rows, condition: Some(test.clone()), ..*aggregate }
}

/// The share that meets a test, in the same window.
pub(super) fn with_test(aggregate: &Aggregate, test: Condition) -> Aggregate {
    Aggregate { statistic: Statistic::Share, subject: Subject::Test(test), condition: None, ..*aggregate }
}

/// With another condition, which for a share is its test.
fn with_condition(aggregate: &Aggregate, condition: Condition) -> Aggregate {
    match aggregate.subject {
        Subject::Test(_) => with_test(aggregate, condition),
        _ => Aggregate { condition: Some(condition), ..aggregate.clone() },
    }
}

/// Without a window that would only blank out old values. It is `None` if it compares the very column that it reads.
pub(super) fn tidied(mut aggregate: Aggregate) -> Option<Aggregate> {
    if matches!(aggregate.statistic, Statistic::Last | Statistic::DaysSinceLast | Statistic::DaysSinceFirst) {
        aggregate.window = None;
    }
    let compared = aggregate.condition.as_ref().map(|condition| condition.field);
    (compared.is_none() || compared != aggregate.subject.field()).then_some(aggregate)
}

/// Those that are neither mostly empty nor much the same as all time.
fn telling_windows(branch: &Branch) -> Result<Vec<i64>> {
    let selection = branch.select(None, &[])?;
    let mut ages = Vec::new();
    branch.visit(&selection, None, |visit| {
        let ticks = &selection.ticks()[visit.window];
        ages.extend(ticks.last().zip(ticks.first()).map(|(last, first)| (visit.cutoff - last, visit.cutoff - first)));
    });
    let is_telling = |&window: &i64| {
        let holding = ages.iter().filter(|&&(youngest, _)| youngest <= window).count();
        let leaving = ages.iter().filter(|&&(_, oldest)| oldest > window).count();
        holding.min(leaving) as f64 > LEAST_SHARE * ages.len() as f64
    };
    Ok(WINDOWS.into_iter().filter(is_telling).collect())
}

/// Round numbers that part the sorted values, ascending.
fn round_thresholds(sorted: &[f64]) -> Vec<f64> {
    const SHARES: [f64; 9] = [0.02, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.98];
    let at = |share: f64| sorted[(share * sorted.len() as f64) as usize];
    let rounded = |share: f64| {
        // The fewest digits that keep it on its side of the median, and nearly in its place.
        let slack = 0.3 * share.min(1.0 - share);
        let roundings = (1..=15).map(|digits| stats::round_digits(at(share), digits));
        roundings.into_iter().find(|value| (at(share - slack)..=at(share + slack)).contains(value)).unwrap_or(at(share))
    };
    let mut thresholds: Vec<f64> = SHARES.into_iter().map(rounded).collect();
    thresholds.dedup();
    thresholds.retain(|&threshold| threshold < sorted[sorted.len() - 1]);
    thresholds
}
