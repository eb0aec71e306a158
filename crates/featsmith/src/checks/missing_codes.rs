//! Numbers such as -999 that stand for "missing": values at an end of a column that lie apart from all the others.

use super::{MOST_NAMED, listed};
use crate::model::Note;
use crate::model::describe::value_text;
use crate::table::{TimePart, number_text, stats};

/// Codes come in runs of at most this many, such as 997, 998 and 999.
const LONGEST_RUN: usize = 3;
/// A gap is set against the span of this many of the next values.
const NEIGHBOURS: usize = 5;
/// So many rows seldom share an extreme measurement.
const SEVERAL_ROWS: usize = 3;
/// Among fewer values than this, one that lies apart may just be another setting.
const MANY_VALUES: usize = 10;
/// The first and last days of the calendars of common programs.
const STAND_IN_DATES: [&str; 8] =
    ["0001-01-01", "1753-01-01", "1899-12-30", "1899-12-31", "1900-01-01", "1970-01-01", "2099-12-31", "9999-12-31"];

/// The codes of one column.
pub(super) struct MissingCodes {
    /// Ascending.
    codes: Vec<f64>,
    /// The cells that hold one, and all cells.
    rows: (usize, usize),
    /// The range of the other values.
    others: (f64, f64),
    /// The part that the values are of a time, if they are one.
    part: Option<TimePart>,
}

impl MissingCodes {
    /// The codes among numbers, or among the days of a time.
    pub fn find(cells: &[f64], part: Option<TimePart>) -> Option<Self> {
        if !matches!(part, None | Some(TimePart::DaysSince(_))) {
            return None;
        }
        let ends = [1.0, -1.0].map(|sign| outermost(cells, sign));
        // Codes at the far end would stretch the span that a gap is set against, so both ends are tried together.
        let runs = (0..=LONGEST_RUN).rev().flat_map(|low| (0..=LONGEST_RUN).rev().map(move |high| (low, high)));
        let codes = runs.filter(|&(low, high)| low + high > 0).find_map(|(low, high)| {
            let others = (ends[0].get(low)?.0, ends[1].get(high)?.0);
            let is_run = |end: &[(f64, usize)], length| length == 0 || are_codes(end, length, others, part);
            (others.0 < others.1 && is_run(&ends[0], low) && is_run(&ends[1], high))
                .then(|| ([&ends[0][..low], &ends[1][..high]].concat(), others))
        });
        codes.map(|(codes, others)| Self {
            rows: (codes.iter().map(|code| code.1).sum(), cells.len()),
            codes: stats::sorted(&codes.iter().map(|code| code.0).collect::<Vec<_>>()),
            others,
            part,
        })
    }

    pub fn of_target(&self, name: &str) -> Note {
        let (evidence, codes) = (self.evidence(), self.text());
        Note::warning(format!("the target `{name}` {evidence}; if {codes} stands for a missing value, drop those rows"))
    }

    fn text(&self) -> String {
        self.words().collect::<Vec<_>>().join(" or ")
    }

    fn words(&self) -> impl Iterator<Item = String> {
        self.codes.iter().map(|&code| self.part.map_or(number_text(code), |_| value_text(code, self.part)))
    }

    fn evidence(&self) -> String {
        // A share also holds for the table of which these rows are a sample.
        let rows = match self.rows {
            (1, _) => "one row".to_owned(),
            (some, all) => format!("{}% of the rows", stats::round_digits(100.0 * some as f64 / all as f64, 2)),
        };
        let (low, high) = (value_text(self.others.0, self.part), value_text(self.others.1, self.part));
        format!("holds {} in {rows}, apart from its other values, {low} to {high}", self.text())
    }
}

/// A warning for each set of codes, which names the columns that hold it.
pub(super) fn of_inputs(found: &[(&str, MissingCodes)]) -> Vec<Note> {
    let mut sets: Vec<Vec<&(&str, MissingCodes)>> = Vec::new();
    for one in found {
        match sets.iter_mut().find(|set| set[0].1.words().eq(one.1.words())) {
            Some(set) => set.push(one),
            None => sets.push(vec![one]),
        }
    }
    let rest = sets.split_off(sets.len().min(MOST_NAMED)).concat();
    let names = |set: &[&(&str, MissingCodes)]| listed(set.iter().map(|(name, _)| format!("`{name}`")));
    let warning = |set: &Vec<&(&str, MissingCodes)>| {
        let (name, first) = set[0];
        let flags: Vec<String> = first.words().map(|code| format!("--missing={code}")).collect();
        let also = match set.len() {
            1 => String::new(),
            count => format!(", and so {} {}", if count == 2 { "does" } else { "do" }, names(&set[1..])),
        };
        format!(
            "column `{name}` {}{also}; if {} stands for a missing value, make those cells empty (the command takes {})",
            first.evidence(),
            first.text(),
            flags.join(" ")
        )
    };
    let more = (!rest.is_empty()).then(|| format!("other codes for a missing value seem to be in {}", names(&rest)));
    sets.iter().map(warning).chain(more).map(Note::warning).collect()
}

/// The least values with their counts, from the end inward; or, with a `sign` of -1, the greatest.
fn outermost(cells: &[f64], sign: f64) -> Vec<(f64, usize)> {
    let (mut found, most) = (Vec::<(f64, usize)>::new(), 2 * LONGEST_RUN + MANY_VALUES);
    for &cell in cells.iter().filter(|cell| !cell.is_nan()) {
        if found.get(most - 1).is_some_and(|last| sign * cell > sign * last.0) {
            continue;
        }
        let place = found.partition_point(|known| sign * known.0 < sign * cell);
        match found.get_mut(place).filter(|known| known.0 == cell) {
            Some(known) => known.1 += 1,
            None => found.insert(place, (cell, 1)),
        }
        found.truncate(most);
    }
    found
}

/// Whether the first `length` values of one end are codes, given the range of the `others`.
fn are_codes(end: &[(f64, usize)], length: usize, others: (f64, f64), part: Option<TimePart>) -> bool {
    let run = &end[..length];
    let inner: Vec<f64> =
        end[length..].iter().map(|one| one.0).filter(|value| (others.0..=others.1).contains(value)).collect();
    let gap = (run[length - 1].0 - inner[0]).abs();
    let is_far = gap > others.1 - others.0;
    let is_apart = gap > (inner[NEIGHBOURS.min(inner.len() - 1)] - inner[0]).abs();
    let is_shared = run.iter().map(|one| one.1).sum::<usize>() >= SEVERAL_ROWS;
    run.iter().all(|&(value, rows)| {
        if part.is_some() {
            return is_far && STAND_IN_DATES.contains(&value_text(value, part).as_str());
        }
        let is_whole = value.fract() == 0.0;
        let is_out_of_sign = value < 0.0 && others.0 >= 0.0 && (is_whole || [-9.99, -9.9, -0.99].contains(&value));
        match is_nines(value) || is_out_of_sign {
            true => is_far || (is_apart && is_shared),
            false => is_far && is_whole && is_contrived(value) && rows >= SEVERAL_ROWS && inner.len() >= MANY_VALUES,
        }
    })
}

/// Such as 99, -999, 9998 or 999.9.
fn is_nines(value: f64) -> bool {
    let digits = number_text(value.abs()).replace('.', "");
    value.abs() > 90.0 && matches!(digits.trim_start_matches('9'), "" | "7" | "8")
}

/// Such as 100, 7777, or the end of a computer's range of numbers. Zero is too often a true amount.
fn is_contrived(value: f64) -> bool {
    let (size, digits) = (value.abs(), number_text(value.abs()));
    let is_range_end = size > 1e9 || [size, size + 1.0].iter().any(|&end| (end as u64).is_power_of_two());
    let is_one_digit = digits.trim_end_matches('0').len() == 1 || digits.trim_start_matches(&digits[..1]).is_empty();
    size >= 100.0 && (is_range_end || is_one_digit)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn codes(usual: impl Iterator<Item = f64>, odd: &[f64], times: usize) -> Vec<f64> {
        let cells: Vec<f64> = usual.chain(odd.repeat(times)).chain([f64::NAN]).collect();
        MissingCodes::find(&cells, None).map_or(Vec::new(), |found| found.codes)
    }

    fn ramp(low: f64, high: f64) -> impl Iterator<Item = f64> {
        (0..=200).map(move |step| low + (high - low) * f64::from(step) / 200.0)
    }

    #[test]
    fn codes_are_found_at_either_end() {
        for (range, odd, times) in [
            ((1.0, 4.0), &[-999.0][..], 1),
            ((0.0, 2000.0), &[-200.0], 9),
            ((-30.0, 40.0), &[-9999.0, 999.9], 2),
            ((0.0, 1.0), &[-9.99], 4),
            ((0.0, 5000.0), &[9999.0], 5),
            ((0.0, 200.0), &[-9.0, -8.0, -7.0], 5),
            ((-100.0, -20.0), &[100.0], 900),
        ] {
            assert_eq!(codes(ramp(range.0, range.1), odd, times), odd);
        }
        assert_eq!(codes(ramp(1.0, 5.0).map(f64::round), &[98.0, 99.0], 4), [98.0, 99.0]);
    }

    #[test]
    fn ordinary_ends_are_no_codes() {
        assert!(codes(ramp(1900.0, 2000.0), &[0.0], 500).is_empty());
        assert!(codes(ramp(0.0, 98.0).map(f64::round), &[99.0], 20).is_empty());
        assert!(codes(ramp(0.0, 30.0).map(f64::round), &[-1.0], 20).is_empty());
        assert!(codes(ramp(20.0, 22.0).map(f64::round), &[100.0], 50).is_empty());
        assert!(codes(ramp(0.0, 1.0), &[5000.0], 1).is_empty() && codes(ramp(1.0, 1.0), &[-1.0], 200).is_empty());
        assert!(codes(ramp(70.0, 115.0), &[192.0], 11).is_empty());
        assert!(codes(std::iter::empty(), &[], 0).is_empty());
    }
}
