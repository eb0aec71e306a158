//! How the rows given to a model differ from its training rows.

use std::collections::BTreeMap;
use std::ops::Range;

use super::describe::value_text;
use super::{Feature, Model};
use crate::formula::{Bins, Formula};
use crate::table::{Data, Domain, Schema, Table, TimePart, UNSEEN, Zone};

/// Further columns are counted, not named.
const MOST_NAMED: usize = 20;
/// A column had few gaps in training if they were at most this share of its rows.
const FEW_GAPS: f64 = 0.1;
/// A few rows may be mostly empty by chance. They get a warning if that chance is below this.
const MOST_CHANCE: f64 = 0.001;

/// Counts of rows unlike the training rows. They add up over the parts of a long file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Oddities {
    rows: usize,
    /// Rows that were clamped though each of their cells was usual.
    clamped: usize,
    /// The variables that had an unusual cell, by their number.
    variables: BTreeMap<u32, (Training, Strays)>,
    /// By column, the clocks of training and the count of times that could not be converted to them.
    unconverted: BTreeMap<String, (Zone, usize)>,
}

/// The unusual cells of one variable.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Strays {
    /// Empty cells, if training had few.
    empty: usize,
    /// Cells with a level or a code that training never saw.
    unseen: usize,
    /// Cells beyond the training range and its margin, and whether a row of theirs was clamped.
    outside: usize,
    is_clamped: bool,
    /// How far the furthest of those lies outside, and its value.
    furthest: (f64, f64),
}

/// What a warning says of a variable.
#[derive(Clone, Debug, PartialEq)]
struct Training {
    column: String,
    part: Option<TimePart>,
    range: Option<(f64, f64)>,
    /// The share of its cells that were empty.
    gaps: f64,
}

/// What one variable held in training.
pub(super) struct Usual<'a> {
    id: u32,
    /// The range with its margin, for a number.
    limits: Option<(f64, f64)>,
    /// Whether a curve or a surface reads it. Those are level beyond the range, which is a clamp too.
    levels_off: bool,
    /// The values that a table tells apart, for a number.
    codes: Option<&'a [f64]>,
    /// Whether empty cells are worth counting. Rows that lack their history have a warning of their own.
    had_few_gaps: bool,
}

impl Model {
    /// What each `needed` variable held in training. Without `clip` the user has asked for answers beyond its range.
    pub(super) fn usual(&self, needed: &[bool]) -> Vec<Usual<'_>> {
        let formulas = || self.features().iter().map(|feature| &feature.formula);
        let sides = formulas().flat_map(Formula::splines).flat_map(|spline| &spline.sides);
        let curved: Vec<u32> = sides.flat_map(|side| side.argument().variables()).collect();
        let axes: Vec<_> = formulas().flat_map(Formula::lookups).flat_map(|table| &table.axes).collect();
        let usual = |id: u32| Usual {
            id,
            limits: match self.schema.variable(id).domain {
                Domain::Number { range, .. } if self.options.clip => {
                    Feature::new(Formula::variable(id), 0.0, range).limits
                }
                _ => None,
            },
            had_few_gaps: share_of_gaps(self, id) <= FEW_GAPS && self.schema.past_of(id).is_none(),
            levels_off: curved.contains(&id),
            codes: axes.iter().find_map(|axis| match &axis.bins {
                Bins::Values(values) if axis.variable == id => Some(values.as_slice()),
                _ => None,
            }),
        };
        self.schema.ids().filter(|&id| needed[id as usize]).map(usual).collect()
    }
}

impl Oddities {
    /// Of these `rows`, given which of them were `clamped`.
    pub(super) fn new(model: &Model, usual: &[Usual], data: &Data, rows: Range<usize>, clamped: &[bool]) -> Self {
        let mut unexplained = clamped.to_vec();
        let strays = |usual: &Usual| {
            let cells = &data.numbers(usual.id)[rows.clone()];
            let count = |is_new: &dyn Fn(f64) -> bool| cells.iter().filter(|&&cell| is_new(cell)).count();
            let unseen = match (usual.codes, model.schema.variable(usual.id).levels()) {
                (Some(codes), _) => count(&|cell| {
                    !cell.is_nan() && codes.get(codes.partition_point(|&code| code < cell)) != Some(&cell)
                }),
                (None, Some(_)) => count(&|cell| cell == UNSEEN),
                (None, None) => 0,
            };
            let gaps = data.raw(usual.id)[rows.clone()].iter().filter(|cell| cell.is_nan());
            let empty = if usual.had_few_gaps { gaps.count() } else { 0 };
            let mut strays = Strays { empty, unseen, ..Strays::default() };
            let Some((low, high)) = usual.limits else { return strays };
            for (row, &cell) in cells.iter().enumerate().filter(|(_, cell)| **cell < low || **cell > high) {
                let (is_clamped, furthest) = (clamped[row] || usual.levels_off, ((low - cell).max(cell - high), cell));
                strays.add(Strays { outside: 1, is_clamped, furthest, ..Strays::default() });
                unexplained[row] = false;
            }
            strays
        };
        let counts = usual.iter().map(|usual| usual.id).zip(usual.iter().map(strays));
        let odd = counts.filter(|(_, strays)| strays.empty + strays.unseen + strays.outside > 0);
        let variables = odd.map(|(id, strays)| (id, (Training::of(model, id), strays))).collect();
        Self {
            rows: rows.len(),
            clamped: unexplained.into_iter().filter(|&clamped| clamped).count(),
            variables,
            ..Self::default()
        }
    }

    /// Of the time zones of a table's `needed` variables. It counts no rows.
    pub(super) fn of_zones(schema: &Schema, table: &Table, needed: &[bool]) -> Self {
        let mut columns: Vec<_> =
            schema.ids().filter(|&id| needed[id as usize]).map(|id| schema.column_of(id)).collect();
        columns.dedup();
        let unconverted = columns.into_iter().filter_map(|info| {
            let zone = info.zone.as_ref()?;
            let count = zone.strangers(table.column(&info.name).ok()?);
            (count > 0).then(|| (info.name.clone(), (zone.clone(), count)))
        });
        Self { unconverted: unconverted.collect(), ..Self::default() }
    }

    /// Adds the counts of further rows from the same model.
    pub fn merge(&mut self, other: Self) {
        self.rows += other.rows;
        self.clamped += other.clamped;
        for (id, (training, more)) in other.variables {
            self.variables.entry(id).or_insert((training, Strays::default())).1.add(more);
        }
        for (column, (zone, more)) in other.unconverted {
            self.unconverted.entry(column).or_insert((zone, 0)).1 += more;
        }
    }

    /// A warning for each column that is mostly empty or new or that left its range, and one for rows that were
    /// clamped for another reason. `to_unclip` says how to turn clipping off.
    pub fn warnings(&self, to_unclip: &str) -> Vec<String> {
        let clamp = |count: usize, reason: &str| {
            let share = self.share(count);
            format!("{share} had a feature clamped to its training range{reason}; {to_unclip} to extrapolate")
        };
        let warning = |(training, strays): &(Training, Strays)| {
            if training.is_emptied(strays.empty, self.rows) {
                let gaps = if training.gaps == 0.0 { "no" } else { "few" };
                let (column, share) = (&training.column, self.share(strays.empty));
                return Some(format!("`{column}` is empty in {share}, though it had {gaps} gaps in training"));
            }
            if 2 * strays.unseen > self.rows {
                return Some(format!("most rows have a level of `{}` that was unseen in training", training.column));
            }
            let (name, evidence) = (training.name(), training.beside(strays.furthest.1)?);
            (strays.outside > 0).then(|| match strays.is_clamped {
                true => clamp(strays.outside, &format!(", since `{name}` {evidence}")),
                false => {
                    format!("{} had `{name}` outside its training range: it {evidence}", self.share(strays.outside))
                }
            })
        };
        let mut found: Vec<(&str, String)> =
            self.variables.values().filter_map(|one| Some((one.0.column.as_str(), warning(one)?))).collect();
        // The parts of a time are variables of one column.
        found.dedup_by_key(|(column, _)| *column);
        let more = found.len().checked_sub(MOST_NAMED).filter(|&more| more > 0);
        let named = found.into_iter().take(MOST_NAMED).map(|(_, warning)| warning);
        named
            .chain(
                more.map(|more| format!("{more} more columns were empty or held values that were unseen in training")),
            )
            .chain((self.clamped > 0).then(|| clamp(self.clamped, "")))
            .chain(self.unconverted.iter().map(|(column, (zone, count))| {
                format!(
                    "{} had `{column}` in another time zone than training ({zone}), and were read on their own clock; \
                     convert them, or fit on a column with one named zone",
                    self.share(*count)
                )
            }))
            .collect()
    }

    fn share(&self, count: usize) -> String {
        format!("{count} of {} rows", self.rows)
    }
}

impl Strays {
    fn add(&mut self, other: Self) {
        self.empty += other.empty;
        self.unseen += other.unseen;
        self.outside += other.outside;
        self.is_clamped |= other.is_clamped;
        if other.furthest.0 > self.furthest.0 {
            self.furthest = other.furthest;
        }
    }
}

/// The share of a variable's training cells that were empty.
fn share_of_gaps(model: &Model, id: u32) -> f64 {
    model.schema.column_of(id).missing as f64 / model.evidence.rows.max(1) as f64
}

impl Training {
    fn of(model: &Model, id: u32) -> Self {
        let variable = model.schema.variable(id);
        let range = if let Domain::Number { range, .. } = variable.domain { Some(range) } else { None };
        let column = model.schema.column_of(id).name.clone();
        Self { column, part: variable.part, range, gaps: share_of_gaps(model, id) }
    }

    /// Whether most of so many `rows` are `empty`, and more than chance explains.
    fn is_emptied(&self, empty: usize, rows: usize) -> bool {
        // Chernoff's bound on the chance that half of the rows are empty.
        let chance = (4.0 * self.gaps * (1.0 - self.gaps)).powf(rows as f64 / 2.0);
        2 * empty > rows && chance < MOST_CHANCE
    }

    fn name(&self) -> String {
        match self.part {
            None | Some(TimePart::DaysSince(_)) => self.column.clone(),
            Some(part) => format!("{}({})", part.name(), self.column),
        }
    }

    /// A value beside the training range, if there is one.
    fn beside(&self, value: f64) -> Option<String> {
        let text = |value: f64| value_text(value, self.part);
        self.range
            .map(|(low, high)| format!("reached {} where training had {} to {}", text(value), text(low), text(high)))
    }
}
