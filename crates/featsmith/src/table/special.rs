//! Finds special values: numbers such as -999 that stand for something other than an amount. They lie at an end of their
//! column, apart from the other values. `docs/checks.md` gives the rules.

use serde::{Deserialize, Serialize};

use super::{date_text, number_text, stats};

/// Codes come in runs of at most this many, such as 995 to 999.
const LONGEST_RUN: usize = 6;
/// A code is set against this many of the next values.
const NEIGHBOURS: usize = 5;
/// So many rows seldom share an extreme measurement.
const SEVERAL_ROWS: usize = 3;
/// Among fewer values than this, one that lies apart may just be another setting.
const MANY_VALUES: usize = 10;
/// A true tail thins out, so its last value does not have this many times the rows of a usual neighbour.
const PILE: f64 = 2.0;
/// The values that are kept of each end.
const KEPT: usize = 2 * LONGEST_RUN + MANY_VALUES;
/// The first and last days of the calendars of common programs.
const STAND_IN_DATES: [&str; 8] =
    ["0001-01-01", "1753-01-01", "1899-12-30", "1899-12-31", "1900-01-01", "1970-01-01", "2099-12-31", "9999-12-31"];

/// A value, and the rows that hold it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct ValueCount {
    value: f64,
    rows: usize,
}

/// The outermost values of a column, each list from its end inward. Those of disjoint rows merge.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Ends {
    least: Vec<ValueCount>,
    greatest: Vec<ValueCount>,
}

/// Some values at one end, which may be codes, beside the others.
struct CodeRun<'a> {
    codes: &'a [ValueCount],
    /// The next values, from the run inward.
    inner: Vec<ValueCount>,
    /// The least value that is in no run.
    low: f64,
    /// The greatest.
    high: f64,
}

/// The special values among numbers, ascending.
pub fn special_values(cells: &[f64]) -> Vec<f64> {
    let (least, greatest) = stats::range(cells);
    // Keeping the ends is the dearest part of reading a very wide table, and few columns need them.
    if may_be_code(least) || may_be_code(greatest) { Ends::of(cells).special_values() } else { Vec::new() }
}

impl Ends {
    pub fn of(cells: &[f64]) -> Self {
        let mut ends = Self::default();
        for &cell in cells.iter().filter(|cell| !cell.is_nan()) {
            let count = ValueCount { value: cell + 0.0, rows: 1 };
            add(&mut ends.least, count, 1.0);
            add(&mut ends.greatest, count, -1.0);
        }
        ends
    }

    /// Adds further rows.
    pub fn merge(&mut self, other: Self) {
        for count in other.least {
            add(&mut self.least, count, 1.0);
        }
        for count in other.greatest {
            add(&mut self.greatest, count, -1.0);
        }
    }

    /// The least and greatest value that is not `excluded`, if one is known.
    pub fn range_without(&self, excluded: &[f64]) -> Option<(f64, f64)> {
        let first = |end: &[ValueCount]| end.iter().map(|count| count.value).find(|value| !excluded.contains(value));
        first(&self.least).zip(first(&self.greatest))
    }

    /// The codes among numbers, ascending.
    pub fn special_values(&self) -> Vec<f64> {
        self.codes(may_be_code, CodeRun::holds_codes)
    }

    /// The dates among times, given in seconds, that stand for no date. They are ascending.
    pub fn stand_in_dates(&self) -> Vec<f64> {
        self.codes(|time| STAND_IN_DATES.contains(&date_text(time).as_str()), CodeRun::is_far)
    }

    /// The longest runs that are accepted. Codes at the far end would stretch the range that a gap is set against, so
    /// both ends are tried together.
    fn codes<'a>(&'a self, may_be_code: impl Fn(f64) -> bool, accepts: fn(&CodeRun<'a>) -> bool) -> Vec<f64> {
        let longest =
            |end: &[ValueCount]| end.iter().take(LONGEST_RUN).take_while(|count| may_be_code(count.value)).count();
        for low_codes in (0..=longest(&self.least)).rev() {
            for high_codes in (0..=longest(&self.greatest)).rev() {
                let Some(&ValueCount { value: low, .. }) = self.least.get(low_codes) else { continue };
                let Some(&ValueCount { value: high, .. }) = self.greatest.get(high_codes) else { continue };
                let is_run =
                    |end: &'a [ValueCount], length| length == 0 || accepts(&CodeRun::new(end, length, low, high));
                if low < high && is_run(&self.least, low_codes) && is_run(&self.greatest, high_codes) {
                    let counts = self.least[..low_codes].iter().chain(&self.greatest[..high_codes]);
                    let codes: Vec<f64> = counts.map(|count| count.value).collect();
                    return stats::sorted(&codes);
                }
            }
        }
        Vec::new()
    }
}

/// Counts a value if it is among the least ones; or, with a `sign` of -1, among the greatest.
#[inline]
fn add(end: &mut Vec<ValueCount>, count: ValueCount, sign: f64) {
    if end.get(KEPT - 1).is_some_and(|last| sign * count.value > sign * last.value) {
        return;
    }
    let place = end.partition_point(|known| sign * known.value < sign * count.value);
    match end.get_mut(place) {
        Some(known) if known.value == count.value => known.rows += count.rows,
        _ => end.insert(place, count),
    }
    end.truncate(KEPT);
}

impl<'a> CodeRun<'a> {
    fn new(end: &'a [ValueCount], length: usize, low: f64, high: f64) -> Self {
        let (codes, rest) = end.split_at(length);
        let inner = rest.iter().copied().filter(|count| (low..=high).contains(&count.value)).collect();
        Self { codes, inner, low, high }
    }

    fn gap(&self) -> f64 {
        (self.codes[self.codes.len() - 1].value - self.inner[0].value).abs()
    }

    fn neighbours(&self) -> &[ValueCount] {
        &self.inner[..self.inner.len().min(NEIGHBOURS + 1)]
    }

    /// Whether the gap is wider than the range of the other values.
    fn is_far(&self) -> bool {
        self.gap() > self.high - self.low
    }

    /// Whether several rows share a code, and the gap is wider than the next values span.
    fn is_apart(&self) -> bool {
        let neighbours = self.neighbours();
        let span = (neighbours[neighbours.len() - 1].value - neighbours[0].value).abs();
        self.most_rows() >= SEVERAL_ROWS && self.gap() > span
    }

    /// Whether rows pile up on a code, where a tail of many values would thin out.
    fn is_piled(&self) -> bool {
        let rows: Vec<f64> = self.neighbours().iter().map(|count| count.rows as f64).collect();
        let most = self.most_rows();
        let usual = stats::median(&rows, None);
        let is_beyond_chance = most as f64 > usual + 3.0 * usual.sqrt();
        self.inner.len() >= MANY_VALUES && most >= SEVERAL_ROWS && most as f64 >= PILE * usual && is_beyond_chance
    }

    fn most_rows(&self) -> usize {
        self.codes.iter().map(|count| count.rows).max().unwrap_or(0)
    }

    fn holds_codes(&self) -> bool {
        let has_nines = self.codes.iter().any(|count| is_nines(count.value));
        self.codes.iter().all(|&count| self.is_code(count, has_nines))
    }

    /// Whether one value of the run is a code. `has_nines` says whether some value of the run is such as 99.
    fn is_code(&self, ValueCount { value, rows }: ValueCount, has_nines: bool) -> bool {
        if is_negative_code(value) && self.low >= 0.0 {
            // A few debts among balances are negative too, but no two rows share one.
            let is_usual = rows >= SEVERAL_ROWS || value >= -9.0 || is_nines(value);
            self.is_far() || (is_usual && (self.is_apart() || self.is_piled()))
        } else if is_nines(value) || (has_nines && is_doubled_digit(value)) {
            self.is_far() || self.is_apart()
        } else {
            is_contrived(value) && self.is_far() && rows >= SEVERAL_ROWS && self.inner.len() >= MANY_VALUES
        }
    }
}

fn may_be_code(value: f64) -> bool {
    is_negative_code(value) || is_nines(value) || is_contrived(value) || is_doubled_digit(value)
}

/// The digits of a number without its sign and point. One that came as `f32` has the digits that were written.
fn digits(value: f64) -> String {
    let narrow = value.abs() as f32;
    let was_narrow = f64::from(narrow) == value.abs() && value.fract() != 0.0;
    let text = if was_narrow { narrow.to_string() } else { number_text(value.abs()) };
    text.replace('.', "")
}

/// A negative whole number, or one such as -9.99.
fn is_negative_code(value: f64) -> bool {
    value < 0.0 && (value.fract() == 0.0 || ["99", "999", "099"].contains(&digits(value).as_str()))
}

/// Such as 99, -999, 9998 or 999.9.
fn is_nines(value: f64) -> bool {
    value.abs() > 90.0 && matches!(digits(value).trim_start_matches('9'), "" | "5" | "6" | "7" | "8")
}

/// Such as 77 or 888, which surveys put beside 99 and 999.
fn is_doubled_digit(value: f64) -> bool {
    if value.abs() < 55.0 || value.fract() != 0.0 {
        return false;
    }
    let digits = digits(value);
    digits.trim_start_matches(&digits[..1]).is_empty()
}

/// Such as 100, 7777, or the end of a computer's range of numbers. Zero is too often a true amount.
fn is_contrived(value: f64) -> bool {
    let size = value.abs();
    if size < 100.0 || size.fract() != 0.0 {
        return false;
    }
    let is_range_end = size > 1e9 || [size, size + 1.0].iter().any(|&end| (end as u64).is_power_of_two());
    is_range_end || digits(size).trim_end_matches('0').len() == 1 || is_doubled_digit(size)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn codes(usual: impl Iterator<Item = f64>, odd: &[f64], times: usize) -> Vec<f64> {
        special_values(&usual.chain(odd.repeat(times)).chain([f64::NAN]).collect::<Vec<_>>())
    }

    fn ramp(low: f64, high: f64) -> impl Iterator<Item = f64> {
        (0..=200).map(move |step| low + (high - low) * f64::from(step) / 200.0)
    }

    #[test]
    fn codes_are_found_at_either_end() {
        for ((low, high), odd, times) in [
            ((1.0, 4.0), &[-999.0][..], 1),
            ((0.0, 2000.0), &[-200.0], 9),
            ((-30.0, 40.0), &[-9999.0, 999.9], 2),
            ((0.0, 1.0), &[-9.99], 4),
            ((0.0, 1.0), &[f64::from(999.9f32)], 4),
            ((0.0, 5000.0), &[9999.0], 5),
            ((0.0, 200.0), &[-9.0, -8.0, -7.0], 5),
            ((0.0, 200.0), &[-9.0, -8.0, -7.0, -2.0, -1.0], 20),
            ((0.0, 50.0), &[77.0, 99.0], 5),
            ((-100.0, -20.0), &[100.0], 900),
        ] {
            assert_eq!(codes(ramp(low, high), odd, times), odd);
        }
        assert_eq!(codes(ramp(1.0, 5.0).map(f64::round), &[98.0, 99.0], 4), [98.0, 99.0]);
        assert_eq!(codes(ramp(0.0, 30.0).map(f64::round), &[-1.0], 20), [-1.0]);
    }

    #[test]
    fn ordinary_ends_are_no_codes() {
        assert!(codes(ramp(1900.0, 2000.0), &[0.0], 500).is_empty());
        assert!(codes(ramp(0.0, 98.0).map(f64::round), &[99.0], 20).is_empty());
        assert!(codes(ramp(0.0, 30.0).map(f64::round), &[-1.0], 6).is_empty());
        assert!(codes(ramp(0.0, 200.0), &[-120.0, -35.0, -12.0], 1).is_empty());
        assert!(codes(ramp(20.0, 22.0).map(f64::round), &[100.0], 50).is_empty());
        assert!(codes(ramp(0.0, 1.0), &[5000.0], 1).is_empty());
        assert!(codes(ramp(1.0, 1.0), &[-1.0], 200).is_empty());
        assert!(codes(ramp(70.0, 115.0), &[192.0], 11).is_empty());
        assert!(codes(std::iter::empty(), &[], 0).is_empty());
    }
}
