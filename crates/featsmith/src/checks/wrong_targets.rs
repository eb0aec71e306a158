//! Targets that cannot be right, and would decide the fit: a code for "missing", or a slipped decimal point.

use super::outliers::{Deviation, listed_values};
use crate::model::Note;
use crate::model::describe::{counted, short};
use crate::table::{Cells, Column, Partition, Table, gather, special_values, stats};

/// More rows than this far from the rest are no accident.
const MOST_ISOLATED: usize = 3;
/// They lie this many times as far from the median as any other row, and hold this share of the squared distances.
const LEAST_RATIO: f64 = 4.0;
const LEAST_SHARE: f64 = 0.25;
/// The most rows after them that show how heavy the tail is, and the fewest.
const MOST_TAIL_ROWS: usize = 40;
const FEWEST_TAIL_ROWS: usize = 5;
/// A tail that heavy must leave such a gap less often than this.
const MOST_CHANCE_OF_GAP: f64 = 0.002;
/// A column explains far rows if some column would single them out so well less often than this.
const MOST_CHANCE_OF_COLUMN: f64 = 0.03;

/// The values of a numeric target that a fit leaves out.
pub struct WrongTargets {
    /// No other row has one of them.
    pub values: Vec<f64>,
    /// A warning for each kind.
    pub notes: Vec<Note>,
}

impl WrongTargets {
    /// Those among the `targets` of these `rows` of a table. With `numbers_rows`, a warning gives the number of a row.
    pub fn find(name: &str, targets: &[f64], table: &Table, rows: &[u32], numbers_rows: bool) -> Option<Self> {
        let mut targets = targets.to_vec();
        let mut found = Self { values: Vec::new(), notes: Vec::new() };

        let mut codes = distant_codes(&targets);
        // A round number at the top may be a cap or a fee, if the columns say which rows have it.
        codes.retain(|&code| code < 0.0 || !is_explained(table, rows, &places_of(&targets, &[code])));
        if !codes.is_empty() {
            let places = places_of(&targets, &codes);
            leave_out(&mut targets, &places);
            let codes_text = codes.iter().map(|&code| short(code)).collect::<Vec<_>>().join(" or ");
            found.notes.push(Note::warning(format!(
                "the target `{name}` holds {codes_text} in {}, {}; that was taken for a missing value, and left out of \
                 the fit and its scores",
                counted(places.len(), "row"),
                far_from(&targets)
            )));
            found.values.extend(codes);
        }

        let places = isolated(&targets);
        if !places.is_empty() && !is_explained(table, rows, &places) {
            let values = gather(&targets, &places);
            leave_out(&mut targets, &places);
            found.notes.push(Note::warning(format!(
                "the target `{name}` is {}, {}; no column explains such an outlier, so it was left out of the fit and \
                 its scores",
                listed_values(&values, &gather(rows, &places), numbers_rows),
                far_from(&targets)
            )));
            found.values.extend(values);
        }
        (!found.values.is_empty()).then_some(found)
    }
}

/// The codes that lie more than a standard deviation beyond the other targets. A nearer one, such as -1 beside 0, may
/// well be a true value, and costs little if it is not.
fn distant_codes(targets: &[f64]) -> Vec<f64> {
    let mut codes = special_values(targets);
    if !codes.is_empty() {
        let mut others: Vec<f64> = targets.iter().copied().filter(|target| !codes.contains(target)).collect();
        // A slipped decimal point would widen the spread until no code is distant.
        let outliers = gather(&others, &isolated(&others));
        others.retain(|target| !outliers.contains(target));
        let (low, high) = stats::range(&others);
        let (_, spread) = stats::mean_and_spread(&others, None);
        codes.retain(|&code| code < low - spread || code > high + spread);
    }
    codes
}

fn leave_out(targets: &mut [f64], places: &[u32]) {
    for &place in places {
        targets[place as usize] = f64::NAN;
    }
}

fn far_from(others: &[f64]) -> String {
    let (low, high) = stats::range(others);
    format!("far from its other values, {} to {}", short(low), short(high))
}

fn places_of(targets: &[f64], values: &[f64]) -> Vec<u32> {
    (0..).zip(targets).filter(|(_, target)| values.contains(target)).map(|(place, _)| place).collect()
}

/// The places of the few targets that a gap parts from the rest, unless the tail is heavy enough to leave such a gap.
fn isolated(targets: &[f64]) -> Vec<u32> {
    let median = stats::median(targets, None);
    let deviations =
        targets.iter().zip(0..).map(|(target, place)| Deviation { distance: (target - median).abs(), place });
    let mut ranked: Vec<Deviation> = deviations.filter(|deviation| deviation.distance > 0.0).collect();
    let total = sum_of_squares(&ranked);
    let tail_rows = (ranked.len() / 4).min(MOST_TAIL_ROWS);
    if tail_rows < FEWEST_TAIL_ROWS {
        return Vec::new();
    }
    ranked.select_nth_unstable_by(MOST_ISOLATED + tail_rows, Deviation::furthest_first);
    ranked.truncate(MOST_ISOLATED + tail_rows + 1);
    ranked.sort_unstable_by(Deviation::furthest_first);

    let is_isolated = |&count: &usize| {
        ranked[count - 1].distance >= LEAST_RATIO * ranked[count].distance
            && sum_of_squares(&ranked[..count]) >= LEAST_SHARE * total
            && chance_of_gap(&ranked, count, tail_rows) < MOST_CHANCE_OF_GAP
    };
    let count = (1..=MOST_ISOLATED).rev().find(is_isolated).unwrap_or(0);
    ranked[..count].iter().map(|deviation| deviation.place).collect()
}

fn sum_of_squares(deviations: &[Deviation]) -> f64 {
    deviations.iter().map(|deviation| deviation.distance * deviation.distance).sum()
}

/// The chance of the gap after the first `count` of the `ranked`, in a tail as heavy as the next `tail_rows` show.
fn chance_of_gap(ranked: &[Deviation], count: usize, tail_rows: usize) -> f64 {
    // Under a Pareto tail, k · ln(dₖ / dₖ₊₁) is exponential with one mean at every rank k. That is Hill's estimate.
    let spacing = |rank: usize| rank as f64 * (ranked[rank - 1].distance / ranked[rank].distance).ln();
    let later: f64 = (count + 1..=count + tail_rows).map(spacing).sum();
    (1.0 + spacing(count) / later).powi(-(tail_rows as i32))
}

/// Whether some column singles out these `places` among the `rows`: they lie at one of its ends, or share a level.
fn is_explained(table: &Table, rows: &[u32], places: &[u32]) -> bool {
    let is_telling = |column: &Column| {
        let share = narrowest_share(&column.take(rows), places);
        let chance = 2.0 * table.columns().len() as f64 * share.powi(places.len() as i32);
        chance < MOST_CHANCE_OF_COLUMN
    };
    table.columns().iter().any(is_telling)
}

/// The share of the rows in the narrowest end or level of a column that holds all these places.
fn narrowest_share(column: &Column, places: &[u32]) -> f64 {
    let are_present = || places.iter().all(|&place| !column.is_missing(place as usize));
    let rows = match &column.cells {
        // One row alone in its level shows nothing, since every row of an ID is.
        Cells::Categories { codes, .. } if places.len() > 1 && Partition::by(gather(codes, places)).count() == 1 => {
            codes.iter().filter(|&&code| code == codes[places[0] as usize]).count()
        }
        Cells::Numbers(values) | Cells::Booleans(values) if are_present() => {
            let (low, high) = stats::range(&gather(values, places));
            let from_low = values.iter().filter(|&&value| value >= low).count();
            let up_to_high = values.iter().filter(|&&value| value <= high).count();
            from_low.min(up_to_high)
        }
        _ => column.rows(),
    };
    rows as f64 / column.rows() as f64
}
