//! How rows are parted for validation.

use std::sync::Arc;

use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::{Column, Kind, Partition, Target, all_rows, gather, stats};
use crate::random::Rng;
use crate::sorting::SortByNumber;
use crate::{Error, Result};

/// A fold that looks forward tests one in so many of the entities that it could have trained on.
const ENTITY_HANDS: usize = 3;

/// Rows to learn from, and rows to be judged on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fold {
    /// Rows to learn from.
    pub train: Vec<u32>,
    /// Rows held out.
    pub test: Vec<u32>,
}

impl Fold {
    /// The folds as they fall on `rows`, renumbered by position in `rows`, without those that lose a side.
    /// Inner validation made this way obeys whatever groups or order the outer folds obey.
    pub fn within(folds: &[Self], rows: &[u32]) -> Vec<Self> {
        // A row that stands for several comes that many times in a row, so its positions are a range.
        let mut positions = vec![0..0; rows.iter().max().map_or(0, |&last| last as usize + 1)];
        for (&row, i) in rows.iter().zip(0..) {
            let own = &mut positions[row as usize];
            *own = if own.end == 0 { i } else { own.start }..i + 1;
        }
        let keep =
            |side: &[u32]| side.iter().filter_map(|&row| positions.get(row as usize).cloned()).flatten().collect();
        let folds = folds.iter().map(|fold| Self { train: keep(&fold.train), test: keep(&fold.test) });
        folds.filter(|fold| !fold.train.is_empty() && !fold.test.is_empty()).collect()
    }
}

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
        let rows = target.rows();
        match self {
            Self::Shuffled => {
                let mut order = all_rows(rows);
                order.shuffle(rng);
                if let Target::Classes { labels, .. } = target {
                    order.sort_ascending(|&row| labels[row as usize]);
                }
                let mut part = vec![0; rows];
                order.iter().enumerate().for_each(|(i, &row)| part[row as usize] = i % count);
                Ok((0..count.min(rows)).map(|held| fold(&part, |p| p != held, held)).collect())
            }
            Self::Groups(_) => match self.groups() {
                Some(groups) if groups.count() >= count => Ok(entity_folds(&groups, count, rng)),
                groups => {
                    let found = groups.map_or(1, |groups| groups.count());
                    Err(Error::Data(format!(
                        "{count} folds need at least {count} groups, but there are {found}; lower cv"
                    )))
                }
            },
            Self::Ordered(column) => {
                let part = cut_in_order(column.as_ref(), rows, count.saturating_add(1).min(rows))?;
                let last = part.iter().copied().max().unwrap_or(0);
                if last == 0 {
                    return Err(Error::Data("the ordering column needs at least two different values".to_owned()));
                }
                Ok((1..=last).map(|held| fold(&part, |p| p < held, held)).collect())
            }
            Self::Given { folds, .. } if folds.is_empty() => {
                Err(Error::Usage("cv gave no fold with both training and test rows".to_owned()))
            }
            Self::Given { folds, .. } => Ok(folds.clone()),
            Self::Forward { ticks, gap, given } => {
                let mut folds = given.clone().unwrap_or_else(|| later_half(ticks, count));
                for Fold { train, test } in &mut folds {
                    let first = stats::range(&gather(ticks, test)).0;
                    train.retain(|&row| ticks[row as usize] <= first - gap);
                }
                folds.retain(|fold| !fold.train.is_empty());
                let why =
                    "no fold has training rows a horizon before its test rows; use more dates or a shorter horizon";
                if folds.is_empty() { Err(Error::Data(why.to_owned())) } else { Ok(folds) }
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

/// At most `count` folds that keep each entity whole.
pub fn entity_folds(entities: &Partition, count: usize, rng: &mut Rng) -> Vec<Fold> {
    let part = deal(entities, count, rng);
    (0..count.min(entities.count())).map(|held| fold(&part, |p| p != held, held)).collect()
}

/// At most `count` folds that test the later half of the rows, each from earlier `days` alone. A row without a day
/// only trains. With `entities`, no fold tests one that it trains on.
pub fn forward_folds(days: &[f64], entities: Option<&Partition>, count: usize, rng: &mut Rng) -> Vec<Fold> {
    let days: Vec<f64> = days.iter().map(|&day| if day.is_nan() { f64::MIN } else { day }).collect();
    let mut folds = later_half(&days, count);
    if let Some(entities) = entities {
        // An entity may have rows at all times, so each fold gives up the earlier rows of a different share of them.
        let hands = deal(entities, ENTITY_HANDS, rng);
        for (turn, Fold { train, test }) in folds.iter_mut().enumerate() {
            let entity = |row: u32| entities.of_rows()[row as usize] as usize;
            let is_held_out = |row: u32| hands[row as usize] == turn % ENTITY_HANDS;
            let (mut is_tested, mut is_trained) = (vec![false; entities.count()], vec![false; entities.count()]);
            test.iter().for_each(|&row| is_tested[entity(row)] = true);
            train.retain(|&row| !(is_held_out(row) && is_tested[entity(row)]));
            train.iter().for_each(|&row| is_trained[entity(row)] = true);
            test.retain(|&row| !is_trained[entity(row)]);
        }
    }
    folds.retain(|fold| fold.train.len() > 1 && !fold.test.is_empty());
    folds
}

/// Folds whose test rows together are the later half, each with all earlier rows to train on.
fn later_half(times: &[f64], count: usize) -> Vec<Fold> {
    let part = cut_by_keys(times, count.saturating_mul(2).min(times.len()));
    let parts = part.iter().max().map_or(0, |last| last + 1);
    (parts.saturating_sub(count)..parts).map(|held| fold(&part, |p| p < held, held)).collect()
}

/// The caller's folds as they fall on `rows` of a table of `total` rows.
fn given_within(folds: &[Fold], rows: &[u32], total: usize) -> Result<Vec<Fold>> {
    if folds.iter().flat_map(|fold| fold.train.iter().chain(&fold.test)).any(|&row| row as usize >= total) {
        return Err(Error::Usage(format!("cv names a row beyond the table's {total}")));
    }
    Ok(Fold::within(folds, rows))
}

fn fold(part: &[usize], trains: impl Fn(usize) -> bool, held: usize) -> Fold {
    let rows = |keep: &dyn Fn(usize) -> bool| (0..).zip(part).filter(|(_, p)| keep(**p)).map(|(row, _)| row).collect();
    Fold { train: rows(&trains), test: rows(&|p| p == held) }
}

/// Each row's part, when each group, largest first, goes to the part with the fewest rows.
fn deal(groups: &Partition, count: usize, rng: &mut Rng) -> Vec<usize> {
    let (sizes, mut order) = (groups.sizes(), all_rows(groups.count()));
    order.shuffle(rng);
    order.sort_descending(|&group| sizes[group as usize]);
    let (mut part_of_group, mut filled) = (vec![0; groups.count()], vec![0; count.min(groups.count())]);
    for group in order {
        let smallest = (0..filled.len()).min_by_key(|&part| filled[part]).unwrap_or(0);
        filled[smallest] += sizes[group as usize];
        part_of_group[group as usize] = smallest;
    }
    gather(&part_of_group, groups.of_rows())
}

/// Cuts the rows into at most `count` consecutive parts, never between equal keys.
fn cut_in_order(column: Option<&Column>, rows: usize, count: usize) -> Result<Vec<usize>> {
    let keys: Vec<f64> = match column {
        None => (0..rows).map(|row| row as f64).collect(),
        Some(column) => {
            if let Some(row) = (0..rows).find(|&row| column.is_missing(row)) {
                return Err(column.fault(row, "the rows are ordered by this column, so it must not be empty"));
            }
            let kind = if column.kind() == Kind::Time { Kind::Time } else { Kind::Number };
            column.as_numbers(kind).or_else(|error| column.as_numbers(Kind::Time).map_err(|_| error))?.to_vec()
        }
    };
    Ok(cut_by_keys(&keys, count))
}

fn cut_by_keys(keys: &[f64], count: usize) -> Vec<usize> {
    let rows = keys.len();
    let mut order: Vec<usize> = (0..rows).collect();
    order.sort_ascending(|&at| keys[at]);
    let (mut part, mut current, mut share) = (vec![0; rows], 0, 0);
    for (i, &row) in order.iter().enumerate().skip(1) {
        if i * count / rows > share && keys[order[i - 1]] < keys[row] {
            (current, share) = (current + 1, i * count / rows);
        }
        part[row] = current;
    }
    part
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
        let apart = |fold: &Fold, group: &dyn Fn(u32) -> u32| {
            fold.test.iter().all(|&a| fold.train.iter().all(|&b| group(a) != group(b)))
        };
        for fold in &outer {
            assert!(apart(fold, &|row| row % 7));
            let inner = Fold::within(&outer, &fold.train);
            assert_eq!(inner.len(), 2);
            assert!(inner.iter().all(|inner| apart(inner, &|i| fold.train[i as usize] % 7)));
        }
        assert!(folds(&split, 60, 8).unwrap_err().to_string().contains("there are 7"));
    }

    #[test]
    fn ordered_folds_only_look_forward_and_keep_ties_together() {
        let day = |row: u32| f64::from((59 - row) / 7);
        let made = folds(&Split::Ordered(Some(Column::numbers("day", (0..60).map(day).collect()))), 60, 5).unwrap();
        assert_eq!(made.len(), 5);
        assert!(made.iter().all(|fold| fold.test.iter().all(|&a| fold.train.iter().all(|&b| day(b) < day(a)))));
    }
}
