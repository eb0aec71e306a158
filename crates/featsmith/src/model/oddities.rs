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
    variables: BTreeMap<u32, OddVariable>,
    /// The times in another zone, by their column.
    unconverted: BTreeMap<String, UnconvertedTimes>,
}

/// A variable that had an unusual cell.
#[derive(Clone, Debug, PartialEq)]
struct OddVariable {
    training: InTraining,
    strays: Strays,
}

/// The times of one column that could not be converted to the clocks of training.
#[derive(Clone, Debug, PartialEq)]
struct UnconvertedTimes {
    /// The clocks of training.
    zone: Zone,
    count: usize,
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
    furthest_distance: f64,
    furthest_value: f64,
}

/// What a warning says of a variable.
#[derive(Clone, Debug, PartialEq)]
struct InTraining {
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
        let codes = |id: u32| {
            axes.iter().find_map(|axis| match &axis.bins {
                Bins::Values(values) if axis.variable == id => Some(values.as_slice()),
                _ => None,
            })
        };
        let usual = |id: u32| Usual {
            id,
            limits: self.usual_limits(id),
            had_few_gaps: share_of_gaps(self, id) <= FEW_GAPS && !self.schema.origin(id).reads_other_rows(),
            levels_off: curved.contains(&id),
            codes: codes(id),
        };
        self.schema.ids().filter(|&id| needed[id as usize]).map(usual).collect()
    }

    /// The limits that a number would have as a feature, if clipping is on.
    fn usual_limits(&self, id: u32) -> Option<(f64, f64)> {
        match self.schema.variable(id).domain {
            Domain::Number { range, .. } if self.options.clip => Feature::new(Formula::variable(id), 0.0, range).limits,
            _ => None,
        }
    }
}

impl Usual<'_> {
    /// The variable's unusual cells on these `rows`. A row whose cell lies outside is no longer `unexplained`.
    fn strays(
        &self,
        schema: &Schema,
        data: &Data,
        rows: Range<usize>,
        clamped: &[bool],
        unexplained: &mut [bool],
    ) -> Strays {
        let cells = &data.numbers(self.id)[rows.clone()];
        let mut strays = Strays { unseen: self.count_unseen(schema, cells), ..Strays::default() };
        if self.had_few_gaps {
            strays.empty = data.raw(self.id)[rows].iter().filter(|cell| cell.is_nan()).count();
        }
        let Some((low, high)) = self.limits else { return strays };
        for (row, &cell) in cells.iter().enumerate() {
            if cell < low || cell > high {
                strays.add(Strays {
                    outside: 1,
                    is_clamped: clamped[row] || self.levels_off,
                    furthest_distance: (low - cell).max(cell - high),
                    furthest_value: cell,
                    ..Strays::default()
                });
                unexplained[row] = false;
            }
        }
        strays
    }

    /// The cells with a code or a level that training never saw.
    fn count_unseen(&self, schema: &Schema, cells: &[f64]) -> usize {
        if let Some(codes) = self.codes {
            let is_known = |cell: f64| codes.get(codes.partition_point(|&code| code < cell)) == Some(&cell);
            cells.iter().filter(|&&cell| !cell.is_nan() && !is_known(cell)).count()
        } else if schema.variable(self.id).levels().is_some() && !schema.hides_rare_levels(self.id) {
            cells.iter().filter(|&&cell| cell == UNSEEN).count()
        } else {
            0
        }
    }
}

impl Oddities {
    /// Of these `rows`, given which of them were `clamped`.
    pub(super) fn new(model: &Model, usual: &[Usual], data: &Data, rows: Range<usize>, clamped: &[bool]) -> Self {
        let mut unexplained = clamped.to_vec();
        let mut variables = BTreeMap::new();
        for usual in usual {
            let strays = usual.strays(&model.schema, data, rows.clone(), clamped, &mut unexplained);
            if strays.empty + strays.unseen + strays.outside > 0 {
                variables.insert(usual.id, OddVariable { training: InTraining::of(model, usual.id), strays });
            }
        }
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
            let count = zone.unknown_offset_count(table.column(&info.name).ok()?);
            (count > 0).then(|| (info.name.clone(), UnconvertedTimes { zone: zone.clone(), count }))
        });
        Self { unconverted: unconverted.collect(), ..Self::default() }
    }

    /// Adds the counts of further rows from the same model.
    pub fn merge(&mut self, other: Self) {
        self.rows += other.rows;
        self.clamped += other.clamped;
        for (id, OddVariable { training, strays }) in other.variables {
            let known = self.variables.entry(id).or_insert(OddVariable { training, strays: Strays::default() });
            known.strays.add(strays);
        }
        for (column, UnconvertedTimes { zone, count }) in other.unconverted {
            let known = self.unconverted.entry(column).or_insert(UnconvertedTimes { zone, count: 0 });
            known.count += count;
        }
    }

    /// A warning for each column that is mostly empty or new or that left its range, and one for rows that were
    /// clamped for another reason. `to_unclip` says how to turn clipping off.
    pub fn warnings(&self, to_unclip: &str) -> Vec<String> {
        let mut warnings = Vec::new();
        let mut last_column = None;
        for variable in self.variables.values() {
            // The parts of a time are variables of one column, which gets one warning.
            let column = Some(&variable.training.column);
            if column != last_column
                && let Some(warning) = self.variable_warning(variable, to_unclip)
            {
                warnings.push(warning);
                last_column = column;
            }
        }
        if warnings.len() > MOST_NAMED {
            let more = warnings.split_off(MOST_NAMED).len();
            warnings.push(format!("{more} more columns were empty or held values that were unseen in training"));
        }
        if self.clamped > 0 {
            warnings.push(self.clamp_warning(self.clamped, "", to_unclip));
        }
        for (column, UnconvertedTimes { zone, count }) in &self.unconverted {
            warnings.push(format!(
                "{} had `{column}` in another time zone than training ({zone}), and were read on their own clock; \
                 convert them, or fit on a column with one named zone",
                self.share(*count)
            ));
        }
        warnings
    }

    /// The warning for a variable that is mostly empty, or else mostly new, or else left its range.
    fn variable_warning(&self, OddVariable { training, strays }: &OddVariable, to_unclip: &str) -> Option<String> {
        let column = &training.column;
        if training.is_emptied(strays.empty, self.rows) {
            let gaps = if training.gaps == 0.0 { "no" } else { "few" };
            let share = self.share(strays.empty);
            return Some(format!("`{column}` is empty in {share}, though it had {gaps} gaps in training"));
        }
        if 2 * strays.unseen > self.rows {
            return Some(format!("most rows have a level of `{column}` that was unseen in training"));
        }
        if strays.outside == 0 {
            return None;
        }
        let name = training.name();
        let evidence = training.beside(strays.furthest_value)?;
        Some(if strays.is_clamped {
            self.clamp_warning(strays.outside, &format!(", since `{name}` {evidence}"), to_unclip)
        } else {
            format!("{} had `{name}` outside its training range: it {evidence}", self.share(strays.outside))
        })
    }

    fn clamp_warning(&self, count: usize, reason: &str, to_unclip: &str) -> String {
        let share = self.share(count);
        format!("{share} had a feature clamped to its training range{reason}; {to_unclip} to extrapolate")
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
        if other.furthest_distance > self.furthest_distance {
            self.furthest_distance = other.furthest_distance;
            self.furthest_value = other.furthest_value;
        }
    }
}

/// The share of a variable's training cells that were empty.
fn share_of_gaps(model: &Model, id: u32) -> f64 {
    model.schema.column_of(id).missing as f64 / model.evidence.rows.max(1) as f64
}

impl InTraining {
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
        let (low, high) = self.range?;
        Some(format!("reached {} where training had {} to {}", text(value), text(low), text(high)))
    }
}
