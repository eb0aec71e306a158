//! Numbers with something beside them: a unit, a currency sign, or a letter for thousands or millions.

use std::collections::HashSet;

use super::duration;
use super::number::{self, CURRENCIES, is_number, is_symbol, split_unit};
use super::spelling::{DecimalMark, NumberForm, Spelling};

/// With more distinct values than this, `12 kg` is a measurement and not a level.
const MOST_LEVELS_WITH_A_UNIT: usize = 20;

/// Each with its power of ten.
const SUFFIXES: [(&str, u8); 9] =
    [("K", 3), ("k", 3), ("M", 6), ("m", 6), ("mn", 6), ("B", 9), ("b", 9), ("bn", 9), ("T", 12)];
/// The suffixes that are seldom anything else when they stand right after a number.
const PLAIN_SUFFIXES: [&str; 5] = ["K", "k", "M", "mn", "bn"];

/// Units that convert into each other, with their sizes.
const SCALES: [&[(&str, f64)]; 7] = [
    &[("mm", 1.0), ("cm", 10.0), ("m", 1e3), ("km", 1e6), ("ft", 304.8), ("mi", 1_609_344.0)],
    &[("µg", 1.0), ("mg", 1e3), ("g", 1e6), ("kg", 1e9), ("t", 1e12), ("lb", 453_592_370.0), ("lbs", 453_592_370.0)],
    &[("ml", 1.0), ("mL", 1.0), ("cl", 10.0), ("dl", 100.0), ("l", 1e3), ("L", 1e3)],
    &[("ms", 1.0), ("s", 1e3), ("sec", 1e3), ("min", 6e4), ("h", 36e5), ("day", 864e5), ("days", 864e5)],
    &[("kB", 1.0), ("KB", 1.0), ("MB", 1e3), ("GB", 1e6), ("TB", 1e9)],
    &[("W", 1.0), ("kW", 1e3), ("MW", 1e6), ("GW", 1e9)],
    &[("Wh", 1.0), ("kWh", 1e3), ("MWh", 1e6), ("GWh", 1e9)],
];

/// A value in another unit, if the two measure one thing.
fn convert(value: f64, from: &str, to: &str) -> Option<f64> {
    if from == to {
        return Some(value);
    }
    SCALES.iter().find_map(|scale| {
        let size = |unit| scale.iter().find(|(name, _)| *name == unit).map(|(_, size)| size);
        Some(value * size(from)? / size(to)?)
    })
}

/// A number such as `610.66K` or `$1.4M`.
struct Abbreviation<'a> {
    number: String,
    power: u8,
    currency: Option<&'a str>,
    /// Whether it could hardly be a unit or a code, as `300 K`, `12m` and `34B` could.
    is_plain: bool,
}

impl<'a> Abbreviation<'a> {
    fn of(text: &'a str) -> Option<Self> {
        let (amount, currency) = match split_unit(text)? {
            (amount, unit) if unit.starts_with(CURRENCIES) => (amount, Some(unit)),
            _ => (text.to_owned(), None),
        };
        let before_suffix = amount.trim_end_matches(char::is_alphabetic);
        let suffix = &amount[before_suffix.len()..];
        let &(_, power) = SUFFIXES.iter().find(|(known, _)| *known == suffix)?;
        let number = before_suffix.trim_end();
        let is_plain = currency.is_some() || (number == before_suffix && PLAIN_SUFFIXES.contains(&suffix));
        is_number(number).then(|| Self { number: number.to_owned(), power, currency, is_plain })
    }
}

/// The text of the number alone.
pub fn bare(text: &str) -> String {
    if let Some(abbreviation) = Abbreviation::of(text) {
        return abbreviation.number;
    }
    split_unit(text).map_or_else(|| number::without_footnote(text).to_owned(), |(number, _)| number)
}

/// The value of a text that is no plain number, in a column of this spelling. A percentage is a share.
pub fn read(text: &str, mark: DecimalMark, spelling: &Spelling) -> Option<f64> {
    let known = spelling.unit.as_deref();
    if spelling.form == Some(NumberForm::Abbreviated)
        && let Some(Abbreviation { number, power, currency, .. }) = Abbreviation::of(text)
        && (currency.is_none() || known.is_none() || currency == known)
    {
        return number::parse_scaled(&number, mark, power.into());
    }
    let seconds = match spelling.form {
        Some(NumberForm::Duration | NumberForm::DurationInSheet) => duration::parse_among_durations(text),
        _ => duration::parse(text),
    };
    if let Some(seconds) = seconds {
        return convert(seconds, "s", known.unwrap_or("s"));
    }
    let (number, unit) = split_unit(text)?;
    match known {
        Some("%") if unit == "%" => number::parse_scaled(&number, mark, -2),
        Some(known) => convert(number::parse(&number, mark)?, unit, known),
        None if unit.starts_with(CURRENCIES) => number::parse(&number, mark),
        None => None,
    }
}

/// What stands beside the numbers of a column so far.
#[derive(Clone, Default)]
pub struct UnitTally {
    /// The first unit.
    first: Option<String>,
    /// The cells in that unit or one that converts to it, those that are abbreviated, and those that may be either.
    with_unit: usize,
    abbreviated: usize,
    with_both: usize,
    /// A few of all these cells.
    distinct: HashSet<String>,
    /// The powers of ten among the abbreviations.
    powers: HashSet<u8>,
    has_plain_abbreviation: bool,
    has_abbreviated_fraction: bool,
}

impl UnitTally {
    /// Counts a cell that may be a number of this column, and gives that number's text.
    pub fn add(&mut self, text: &str) -> Option<String> {
        let (number, unit) = split_unit(text)?;
        let abbreviation = Abbreviation::of(text);
        if abbreviation.is_none() && !is_number(&number) {
            return None;
        }
        let first = self.first.get_or_insert_with(|| unit.to_owned());
        let has_unit = convert(1.0, unit, first).is_some();
        let is_other_currency = is_symbol(unit) && !has_unit && is_symbol(first);
        if is_other_currency || (!has_unit && abbreviation.is_none()) {
            return None;
        }
        self.with_unit += usize::from(has_unit);
        if self.distinct.len() <= MOST_LEVELS_WITH_A_UNIT {
            self.distinct.insert(text.replace(' ', ""));
        }
        let Some(abbreviation) = abbreviation else { return Some(number) };
        self.abbreviated += 1;
        self.with_both += usize::from(has_unit);
        self.powers.insert(abbreviation.power);
        self.has_plain_abbreviation |= abbreviation.is_plain;
        self.has_abbreviated_fraction |= abbreviation.number.contains(['.', ',']);
        Some(abbreviation.number)
    }

    fn has_many_values(&self) -> bool {
        self.distinct.len() > MOST_LEVELS_WITH_A_UNIT
    }

    /// Whether its letters stand for thousands and millions. A few such as `4K` and `8K`, or `3M` and `6M`, are levels.
    pub fn are_abbreviations(&self) -> bool {
        let is_money = self.first.as_deref().is_some_and(|unit| unit.starts_with(CURRENCIES));
        match self.powers.len() {
            0 => false,
            _ if is_money => true,
            1 => self.has_plain_abbreviation && self.has_many_values(),
            _ => self.has_abbreviated_fraction || self.has_many_values(),
        }
    }

    /// The unit of a column in which so many cells were counted as `numbers`, these among them.
    pub fn unit(&self, numbers: usize) -> Option<&str> {
        let unit = self.first.as_deref()?;
        let is_usual = 2 * self.with_unit > numbers;
        let holds = match unit {
            _ if unit.starts_with(CURRENCIES) => true,
            _ if self.are_abbreviations() => false,
            "%" => is_usual,
            _ => is_usual && self.has_many_values(),
        };
        holds.then_some(unit)
    }

    /// How many of the cells that were counted as `numbers` are words after all.
    pub fn words(&self, numbers: usize) -> usize {
        match (self.unit(numbers).is_some(), self.are_abbreviations()) {
            (true, true) => 0,
            (true, false) => self.abbreviated - self.with_both,
            (false, true) => self.with_unit - self.with_both,
            (false, false) => self.with_unit + self.abbreviated - self.with_both,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_columns_own_unit_and_those_that_convert_to_it_are_read() {
        let read = |text, unit: &str| {
            read(text, DecimalMark::Point, &Spelling { unit: Some(unit.to_owned()), ..Spelling::default() })
        };
        assert_eq!(
            [read("-$1,200", "$"), read("($5)", "$"), read("7.1 %", "%")],
            [Some(-1200.0), Some(-5.0), Some(0.071)]
        );
        assert_eq!([read("12 m2", "m2"), read("12kg", "kg"), read("12 km", "kg")], [Some(12.0), Some(12.0), None]);
        assert_eq!([read("250 g", "kg"), read("1 days 12:00:00", "days")], [Some(0.25), Some(1.5)]);
    }
}
