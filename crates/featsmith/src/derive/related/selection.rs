//! The positions of a branch that one aggregate reads, and the run of them that each main row sees.

use std::ops::Range;
use std::sync::Arc;

use super::branch::{Branch, NEVER};
use super::keys::run;
use crate::Result;
use crate::memory::claim;
use crate::table::related::{Condition, FieldId};
use crate::table::{gather, match_levels};

/// The positions that have a value and meet some conditions. Its lists follow the branch's order.
pub struct Selection {
    /// Where each group starts, and where the last one ends.
    starts: Arc<Vec<u32>>,
    /// Empty without times.
    pub(super) ticks: Arc<Vec<i64>>,
    /// Empty where no column is read.
    pub(super) values: Arc<Vec<f64>>,
    /// When each became known, if that is ever later than its own time: once all the rows that it reads were there.
    pub(super) known: Option<Arc<Vec<i64>>>,
}

/// One main row's look at its group.
pub struct Visit {
    /// The main row.
    pub row: usize,
    /// Its cutoff.
    pub cutoff: i64,
    /// The positions whose own time lies in the window.
    pub window: Range<usize>,
    /// Where the group starts, if this is its first visit.
    pub(super) restart: Option<usize>,
    /// Whether any of those positions may not yet be known.
    pub(super) has_unknown: bool,
}

impl Branch<'_> {
    /// The positions that have a value of `field`, and meet all the `conditions`.
    pub fn select(&self, field: Option<FieldId>, conditions: &[&Condition]) -> Result<Selection> {
        let values = field.map(|field| self.values(field)).transpose()?.unwrap_or_default();
        let fields = field.into_iter().chain(conditions.iter().map(|condition| condition.field));
        let known = self.known(fields.map(|field| field.table))?;
        let all = Selection { starts: Arc::clone(&self.starts), ticks: Arc::clone(&self.ticks), values, known };

        let mut kept: Option<Vec<u32>> = None;
        for condition in conditions {
            let cells = self.values(condition.field)?;
            let value = self.compared_value(condition)?;
            kept = Some(self.among(kept, |position| condition.comparison.holds(cells[position], value)));
        }
        if kept.is_some() && field.is_some() || all.values.iter().any(|value| value.is_nan()) {
            kept = Some(self.among(kept, |position| !all.values[position].is_nan()));
        }
        Ok(match kept {
            Some(kept) => all.take(&kept),
            None => all,
        })
    }

    /// Those of the `positions`, or else of all, that it `keeps`.
    fn among(&self, positions: Option<Vec<u32>>, keeps: impl Fn(usize) -> bool) -> Vec<u32> {
        claim::<u32>(self.positions());
        let mut positions = positions.unwrap_or_else(|| (0..self.positions() as u32).collect());
        // Without a branch, since conditions hold at random.
        let mut count = 0;
        for place in 0..positions.len() {
            let position = positions[place];
            positions[count] = position;
            count += usize::from(keeps(position as usize));
        }
        positions.truncate(count);
        positions
    }

    /// What a condition compares [`Branch::values`] with. It is NaN for a level that the table lacks.
    fn compared_value(&self, condition: &Condition) -> Result<f64> {
        let Some((_, levels)) = self.levels(condition.field)? else { return Ok(condition.number()) };
        let by_text = levels.iter().position(|level| *level == condition.value);
        let by_value = || match_levels(levels, std::slice::from_ref(&condition.value)).iter().position(Option::is_some);
        Ok(by_text.or_else(by_value).map_or(f64::NAN, |code| code as f64))
    }

    /// [`Selection::known`] of all positions, where the cells of these tables are read too.
    fn known(&self, tables: impl Iterator<Item = usize>) -> Result<Option<Arc<Vec<i64>>>> {
        let relations = self.relations;
        let own = relations.dated_by(self.table);
        let mut dated: Vec<usize> = tables.chain([self.table]).flat_map(|table| relations.path(table)).collect();
        dated.retain(|&table| relations.links[table].time.is_some() && Some(table) != own);
        dated.sort_unstable();
        dated.dedup();
        if dated.is_empty() {
            return Ok(None);
        }
        self.known.try_get(dated.clone(), || {
            let mut known = if own.is_some() { self.ticks.to_vec() } else { vec![i64::MIN; self.positions()] };
            for table in dated {
                let seconds = self.seconds_of(table)?.unwrap_or_default();
                for (known, &row) in known.iter_mut().zip(&*self.rows_of(table)?) {
                    let tick = seconds.get(row as usize).and_then(|&seconds| relations.clock.tick(seconds));
                    *known = tick.unwrap_or(NEVER).max(*known);
                }
            }
            Ok((known != *self.ticks).then(|| Arc::new(known)))
        })
    }

    /// Visits each main row that has a key: group by group, and within one in the order of the cutoffs.
    #[inline]
    pub fn visit(&self, selection: &Selection, window: Option<i64>, mut visitor: impl FnMut(Visit)) {
        for group in 0..selection.starts.len() - 1 {
            let positions = run(&selection.starts, group);
            let mut restart = Some(positions.start);
            let mut checked = positions.start;
            let mut latest_known = i64::MIN;
            for &row in self.visits.of(group as u32) {
                let cutoff = self.cutoffs[row as usize];
                let window = selection.within(positions.clone(), cutoff, window);
                if let Some(known) = &selection.known {
                    latest_known = known[checked..window.end].iter().copied().fold(latest_known, i64::max);
                    checked = window.end;
                }
                let has_unknown = latest_known >= cutoff;
                visitor(Visit { row: row as usize, cutoff, window, restart: restart.take(), has_unknown });
            }
        }
    }
}

impl Selection {
    /// The given positions, which ascend.
    fn take(&self, kept: &[u32]) -> Self {
        claim::<[f64; 2]>(kept.len());
        let starts = self.starts.iter().map(|&start| kept.partition_point(|&position| position < start) as u32);
        Self {
            starts: Arc::new(starts.collect()),
            ticks: Arc::new(if self.ticks.is_empty() { Vec::new() } else { gather(&self.ticks, kept) }),
            values: Arc::new(if self.values.is_empty() { Vec::new() } else { gather(&self.values, kept) }),
            known: self.known.as_ref().map(|known| Arc::new(gather(known, kept))),
        }
    }

    /// Those of a group's positions that lie before the cutoff, by no more than the window.
    fn within(&self, group: Range<usize>, cutoff: i64, window: Option<i64>) -> Range<usize> {
        if self.ticks.is_empty() {
            return group;
        }
        let ticks = &self.ticks[group.clone()];
        let end = ticks.partition_point(|&tick| tick < cutoff);
        let start = window.map_or(0, |window| ticks[..end].partition_point(|&tick| tick < cutoff - window));
        group.start + start..group.start + end
    }

    /// The positions of a visit's window that are known at its cutoff.
    pub fn seen(&self, visit: &Visit) -> impl DoubleEndedIterator<Item = usize> {
        let cutoff = visit.cutoff;
        let known = self.known.as_ref().filter(|_| visit.has_unknown);
        visit.window.clone().filter(move |&position| known.is_none_or(|known| known[position] < cutoff))
    }

    /// The time of each position, or nothing without times.
    pub fn ticks(&self) -> &[i64] {
        &self.ticks
    }

    /// The number of positions.
    pub fn size(&self) -> usize {
        self.starts.last().map_or(0, |&end| end as usize)
    }
}
