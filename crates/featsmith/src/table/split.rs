//! The user's rule for parting rows for validation.

use std::sync::Arc;

use super::folds::{Fold, cut_by_keys, entity_folds, later_half, shuffled_folds};
use super::{Column, Kind, Partition, Target, gather, stats};
use crate::random::Rng;
use crate::{Error, Result};

/// The user's rule for making folds.
#[derive(Clone, Debug, Default)]
pub enum Split {
    /// At random, keeping the share of each class.
    #[default]
    Shuffled,
    /// Rows that agree in all these columns stay together.
    Groups(Vec<Column>),
    /// Forward only: by this column, or by position. Rows with equal values stay together.
    Ordered(Option<Column>),
    /// The caller's own folds.
    Given {
        /// The folds.
        folds: Vec<Fold>,
        /// Any columns of groups that the caller also named. Rows that agree in them count as one unit of evidence.
        groups: Vec<Column>,
    },
    /// Forward only, as a forecast is made. The test rows together are the later half.
    Forward {
        /// Each row's time.
        ticks: Arc<[f64]>,
        /// The least time between a training row and a test row.
        gap: f64,
        /// The caller's own folds, of which only the training rows that are early enough are kept.
        given: Option<Vec<Fold>>,
    },
}

impl Split {
    /// The rule as it falls on `rows` of a table of `total` rows.
    pub fn take(&self, rows: &[u32], total: usize) -> Result<Self> {
        let take = |column: &Column| match column.rows() {
            length if length == total => Ok(column.take(rows)),
            length => Err(Error::Data(format!("`{}` has {length} values for {total} rows", column.name))),
        };
        Ok(match self {
            Self::Shuffled => Self::Shuffled,
            Self::Groups(columns) => Self::Groups(columns.iter().map(take).collect::<Result<_>>()?),
            Self::Ordered(column) => Self::Ordered(column.as_ref().map(take).transpose()?),
            Self::Given { folds, groups } => Self::Given {
                folds: given_within(folds, rows, total)?,
                groups: groups.iter().map(take).collect::<Result<_>>()?,
            },
            Self::Forward { ticks, gap, given } => {
                let given = given.as_ref().map(|folds| given_within(folds, rows, total)).transpose()?;
                Self::Forward { ticks: gather(ticks, rows).into(), gap: *gap, given }
            }
        })
    }

    /// Makes `count` folds, or one for each row where rows are fewer.
    pub fn folds(&self, count: usize, target: &Target, rng: &mut Rng) -> Result<Vec<Fold>> {
        match self {
            Self::Shuffled => Ok(shuffled_folds(target, count, rng)),
            Self::Groups(_) => group_folds(self.groups(), count, rng),
            Self::Ordered(column) => ordered_folds(column.as_ref(), target.rows(), count),
            Self::Given { folds, .. } if folds.is_empty() => {
                Err(Error::Usage("cv gave no fold with both training and test rows".to_owned()))
            }
            Self::Given { folds, .. } => Ok(folds.clone()),
            Self::Forward { ticks, gap, given } => {
                let folds = given.clone().unwrap_or_else(|| later_half(ticks, count));
                with_gap(folds, ticks, *gap)
            }
        }
    }

    /// The columns that the rule reads.
    pub fn columns(&self) -> &[Column] {
        match self {
            Self::Groups(groups) | Self::Given { groups, .. } => groups,
            Self::Ordered(column) => column.as_slice(),
            Self::Shuffled | Self::Forward { .. } => &[],
        }
    }

    /// The user's groups, if there are any.
    pub fn groups(&self) -> Option<Partition> {
        match self {
            Self::Groups(groups) | Self::Given { groups, .. } => Partition::by_columns(groups),
            Self::Shuffled | Self::Ordered(_) | Self::Forward { .. } => None,
        }
    }

    /// The kind of folds that it makes.
    pub fn rule(&self) -> FoldRule {
        match self {
            Self::Shuffled => FoldRule::Shuffled,
            Self::Groups(_) => FoldRule::Groups,
            Self::Ordered(_) => FoldRule::Ordered,
            Self::Given { .. } => FoldRule::Given,
            Self::Forward { .. } => FoldRule::Horizon,
        }
    }
}

/// How some folds were made, by the user's [`Split`] or by what the fit found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FoldRule {
    /// At random.
    Shuffled,
    /// By the user's groups.
    Groups,
    /// By the entities that the fit found.
    Entities,
    /// Forward only.
    Ordered,
    /// Forward only, and by entities.
    LaterEntities,
    /// Forward only, with a gap.
    Horizon,
    /// By the caller.
    Given,
}

impl FoldRule {
    /// The rule in words, to follow "5 folds".
    pub fn describe(self) -> &'static str {
        match self {
            Self::Shuffled => "of shuffled rows",
            Self::Groups => "that keep each group together",
            Self::Entities => "that keep each entity whole",
            Self::Ordered => "that only look forward",
            Self::LaterEntities => "that only look forward, to new entities",
            Self::Horizon => "that only look forward, and leave the horizon between training and test rows",
            Self::Given => "from the given splitter",
        }
    }

    /// Whether each fold tests one stretch of time, whose rows may all err alike.
    pub fn looks_forward(self) -> bool {
        matches!(self, Self::Ordered | Self::LaterEntities | Self::Horizon)
    }
}

/// The caller's folds as they fall on `rows` of a table of `total` rows.
fn given_within(folds: &[Fold], rows: &[u32], total: usize) -> Result<Vec<Fold>> {
    let mut named_rows = folds.iter().flat_map(|fold| fold.train.iter().chain(&fold.test));
    if named_rows.any(|&row| row as usize >= total) {
        return Err(Error::Usage(format!("cv names a row beyond the table's {total}")));
    }
    Ok(Fold::within(folds, rows))
}

/// `count` folds that keep each group together.
fn group_folds(groups: Option<Partition>, count: usize, rng: &mut Rng) -> Result<Vec<Fold>> {
    if let Some(groups) = &groups
        && groups.count() >= count
    {
        return Ok(entity_folds(groups, count, rng));
    }
    let found = groups.map_or(1, |groups| groups.count());
    Err(Error::Data(format!("{count} folds need at least {count} groups, but there are {found}; lower cv")))
}

/// At most `count` folds, each of which tests the next part of the rows in the order of `column`, or else of position.
fn ordered_folds(column: Option<&Column>, rows: usize, count: usize) -> Result<Vec<Fold>> {
    let keys = order_keys(column, rows)?;
    let parts = cut_by_keys(&keys, count.saturating_add(1).min(rows));
    let last = parts.iter().copied().max().unwrap_or(0);
    if last == 0 {
        return Err(Error::Data("the ordering column needs at least two different values".to_owned()));
    }
    Ok((1..=last).map(|tested| Fold::looking_forward(&parts, tested)).collect())
}

/// Each row's number or time in the ordering column, or without one its position.
fn order_keys(column: Option<&Column>, rows: usize) -> Result<Vec<f64>> {
    let Some(column) = column else { return Ok((0..rows).map(|row| row as f64).collect()) };
    if let Some(row) = (0..rows).find(|&row| column.is_missing(row)) {
        return Err(column.fault(row, "the rows are ordered by this column, so it must not be empty"));
    }
    let kind = if column.kind() == Kind::Time { Kind::Time } else { Kind::Number };
    let keys = match column.as_numbers(kind) {
        Ok(keys) => keys,
        // Text that spells no numbers may spell dates.
        Err(error) => column.as_numbers(Kind::Time).map_err(|_| error)?,
    };
    Ok(keys.to_vec())
}

/// The folds with only those training rows that lie at least `gap` before their first test row.
fn with_gap(mut folds: Vec<Fold>, ticks: &[f64], gap: f64) -> Result<Vec<Fold>> {
    for fold in &mut folds {
        let (first_tested, _) = stats::range(&gather(ticks, &fold.test));
        fold.train.retain(|&row| ticks[row as usize] <= first_tested - gap);
    }
    folds.retain(|fold| !fold.train.is_empty());
    if folds.is_empty() {
        let why = "no fold has training rows a horizon before its test rows; use more dates or a shorter horizon";
        return Err(Error::Data(why.to_owned()));
    }
    Ok(folds)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::stream;

    fn folds(split: &Split, rows: usize, count: usize) -> Result<Vec<Fold>> {
        split.folds(count, &Target::Numbers(vec![0.0; rows]), &mut stream(0, &[]))
    }

    #[test]
    fn groups_never_straddle_an_outer_or_inner_fold() {
        let split = Split::Groups(vec![Column::numbers("g", (0..60).map(|row| f64::from(row % 7)).collect())]);
        let outer = folds(&split, 60, 3).unwrap();
        let keeps_groups = |fold: &Fold, group: &dyn Fn(u32) -> u32| {
            fold.test.iter().all(|&a| fold.train.iter().all(|&b| group(a) != group(b)))
        };
        for fold in &outer {
            assert!(keeps_groups(fold, &|row| row % 7));
            let inner = Fold::within(&outer, &fold.train);
            assert_eq!(inner.len(), 2);
            assert!(inner.iter().all(|inner| keeps_groups(inner, &|i| fold.train[i as usize] % 7)));
        }
        assert!(folds(&split, 60, 8).unwrap_err().to_string().contains("there are 7"));
    }

    #[test]
    fn ordered_folds_only_look_forward_and_keep_ties_together() {
        let day = |row: u32| f64::from((59 - row) / 7);
        let split = Split::Ordered(Some(Column::numbers("day", (0..60).map(day).collect())));
        let made = folds(&split, 60, 5).unwrap();
        assert_eq!(made.len(), 5);
        for fold in &made {
            for &tested in &fold.test {
                assert!(fold.train.iter().all(|&trained| day(trained) < day(tested)));
            }
        }
    }
}
