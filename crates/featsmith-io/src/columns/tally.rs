//! Counts what a column's cells look like, and decides from that what it holds and how it is spelled.

use featsmith::model::Note;
use featsmith::table::{Kind, number_text, parse_period, stated_offset};

use super::codes;
use super::look::{DATES, FRACTIONS, Look, NUMBERS, is_list, is_measure, number_look};
use crate::cells::date::{self, DateReading, ShortYears};
use crate::cells::missing::MissingMarkers;
use crate::cells::spelling::{DateOrder, DecimalMark, NumberForm, agreed};
use crate::cells::units::{self, UnitTally};
use crate::cells::{duration, number, words};
use crate::message::quoted;
use crate::place::Place;
use crate::rows::cell::Cell;
use crate::settings::Settings;

/// Whole numbers up to this may be grades, which `2-` and `4*` are too.
const HIGHEST_GRADE: f64 = 20.0;
/// Whole numbers within these may be years, among which `1990-` is a span that has not ended.
const YEARS: std::ops::Range<f64> = 1800.0..2100.0;

use Look::*;

/// A cell that a message can point at, with what is wrong.
pub struct Ambiguity {
    pub place: Place,
    pub problem: String,
}

/// What is known of a column's spelling from outside it, in order of authority.
#[derive(Clone, Copy)]
pub struct Hints<T> {
    pub flag: Option<T>,
    /// What the file's other columns agree on.
    pub file: Option<T>,
    /// What the training file had.
    pub model: Option<T>,
}

/// The first cell of one look.
#[derive(Clone)]
struct Example {
    look: Look,
    place: Place,
    text: String,
}

/// The looks of a column's cells so far.
#[derive(Clone, Default)]
pub struct ColumnTally {
    counts: [usize; Word as usize + 1],
    /// The first cell of each look that has occurred.
    examples: Vec<Example>,
    units: UnitTally,
    short_years: ShortYears,
    /// The greatest size of a number without a unit, and its place.
    largest: f64,
    largest_at: Place,
    /// The numbers with a minus or the mark of a footnote after them.
    suffixed: usize,
    /// The numbers that would be a spreadsheet's day counts among dates.
    day_counts: usize,
    /// The words that are bounds, as `<0.5` is.
    bounds: usize,
    /// Whether some word has a digit, as `2018-13` has, and whether some word is missing only among values.
    has_word_with_digit: bool,
    has_marker_of_values: bool,
    /// The cells that are a number with something added, as `10 cm` and `<0.5` are, and the first of them.
    measures: usize,
    first_measure: Option<String>,
    /// Whether some cell lists whole numbers, as in `2,5,8`.
    has_list: bool,
    /// Whether some number has a fraction, or is a whole number of more digits than `f64` keeps.
    pub has_fraction: bool,
    pub has_long_integer: bool,
    /// Whether such a number needs all its digits.
    pub has_long_code: bool,
    /// Whether some number starts with a zero, as codes do.
    pub has_leading_zero: bool,
    /// Whether some whole number starts with a plus, as phone numbers do.
    has_plus: bool,
    /// Whether some time states its offset from UTC.
    has_offset: bool,
}

impl ColumnTally {
    /// Counts a cell. Returns its value if it is missing or a number in plain spelling, which most cells are.
    #[inline]
    pub fn add(&mut self, cell: Cell, place: Place, markers: &MissingMarkers) -> Option<f64> {
        let cell = cell.trimmed();
        let (look, plain) = match cell {
            Cell::Text("") => return Some(f64::NAN),
            Cell::Text(text) if markers.is_declared(text) => {
                return Some(self.missing_code(text.parse().unwrap_or(0.0)));
            }
            Cell::Text(text) => match text.parse::<f64>() {
                Ok(value) => (self.plain_look(text), Some(value)),
                Err(_) if markers.among_values(text) => {
                    self.has_marker_of_values |= !markers.among_levels(text);
                    return Some(f64::NAN);
                }
                Err(_) => (self.look(text, place), None),
            },
            Cell::Integer(value) => (Plain, Some(value as f64)),
            Cell::Number(value) => (Plain, Some(value)),
            Cell::Boolean(_) => (Boolean, None),
            Cell::Time(_) | Cell::Period { .. } => (Date, None),
        };
        if let Some(value) = plain {
            if value.is_nan() || markers.is_code(value) {
                return Some(self.missing_code(value));
            }
            self.has_fraction |= value != value as i64 as f64;
            self.day_counts += usize::from(date::of_day_count(value).is_some());
            self.add_size(value, place);
            if look == Plain && value.abs() >= codes::LONG && !matches!(cell, Cell::Number(_)) {
                self.has_long_integer = true;
                self.has_long_code = self.has_long_code || codes::is_long_code(&cell.text());
            }
        }
        if self.counts[look as usize] == 0 {
            self.examples.push(Example { look, place, text: cell.text().chars().take(64).collect() });
        }
        self.counts[look as usize] += 1;
        plain
    }

    #[inline]
    fn add_size(&mut self, value: f64, place: Place) {
        if value.abs() > self.largest {
            self.largest = value.abs();
            self.largest_at = place;
        }
    }

    /// NaN, for a number that stands for "missing". Output that copies the column keeps that number.
    fn missing_code(&mut self, code: f64) -> f64 {
        self.has_fraction |= code.fract().abs() > 0.0;
        f64::NAN
    }

    #[inline]
    fn plain_look(&mut self, text: &str) -> Look {
        let digits = text.as_bytes().strip_prefix(b"-").unwrap_or(text.as_bytes());
        self.has_leading_zero |= matches!(digits, [b'0', b'0'..=b'9', ..]);
        match digits.iter().position(|&byte| byte == b'.') {
            None => {
                self.has_plus |= digits.starts_with(b"+");
                Plain
            }
            Some(point) if digits.len() == point + 4 && number::parse(text, DecimalMark::Comma).is_some() => {
                PointOrGroup
            }
            Some(_) => Point,
        }
    }

    fn look(&mut self, text: &str, place: Place) -> Look {
        if words::boolean(text).is_some() {
            return Boolean;
        }
        if text.len() > 64 || !text.contains(char::is_numeric) {
            return Word;
        }
        if let Some(look) = self.number_look(text, place).or_else(|| self.time_look(text)) {
            return look;
        }
        self.has_list = self.has_list || is_list(text);
        if is_measure(text) {
            self.measures += 1;
            self.first_measure.get_or_insert_with(|| text.to_owned());
        }
        if let Some(look) = self.units.add(number::without_footnote(text)).and_then(|number| number_look(&number)) {
            self.has_fraction = true;
            self.keep_first(WithUnit, place, text);
            return look;
        }
        self.bounds += usize::from(number::is_flagged(text));
        self.has_word_with_digit = true;
        Word
    }

    fn keep_first(&mut self, look: Look, place: Place, text: &str) {
        if self.example(&[look]).is_none() {
            self.examples.push(Example { look, place, text: text.to_owned() });
        }
    }

    fn number_look(&mut self, text: &str, place: Place) -> Option<Look> {
        let number = number::without_footnote(text);
        let look = number_look(number)?;
        let mark = if look == Comma { DecimalMark::Comma } else { DecimalMark::Point };
        self.add_size(number::parse(number, mark)?, place);
        self.has_fraction = true;
        if number != text || number.ends_with(number::MINUS_SIGNS) {
            self.suffixed += 1;
            self.keep_first(if number == text { TrailingMinus } else { Footnoted }, place, text);
        }
        Some(look)
    }

    fn time_look(&mut self, text: &str) -> Option<Look> {
        let Some(reading) = date::parse(text) else {
            return match text {
                _ if parse_period(text).is_some() => Some(Period),
                _ if date::parse_written_period(text).is_some() => Some(WrittenPeriod),
                _ => duration::parse(text).map(|_| Duration),
            };
        };
        self.has_offset = self.has_offset || stated_offset(text).is_some();
        if let Some(year) = date::short_year(text, reading) {
            self.short_years.add(year);
        }
        Some(match reading {
            DateReading::Certain(_) => Date,
            DateReading::Clock(_) => Clock,
            DateReading::ByOrder(_, None) => DayFirst,
            DateReading::ByOrder(None, _) => MonthFirst,
            DateReading::ByOrder(one, other) if one == other => AnyOrder,
            DateReading::ByOrder(..) => EitherOrder,
        })
    }

    fn count(&self, looks: &[Look]) -> usize {
        looks.iter().map(|&look| self.counts[look as usize]).sum()
    }

    /// The first cell of any of these looks.
    fn example(&self, looks: &[Look]) -> Option<(Place, &str)> {
        let example = self.examples.iter().find(|example| looks.contains(&example.look))?;
        Some((example.place, &example.text))
    }

    /// The unit that the column's numbers carry.
    pub fn unit(&self) -> Option<&str> {
        self.units.unit(self.count(&NUMBERS))
    }

    /// How else they are written.
    pub fn form(&self) -> Option<NumberForm> {
        if self.are_durations() {
            Some(NumberForm::Duration)
        } else {
            self.units.are_abbreviations().then_some(NumberForm::Abbreviated)
        }
    }

    fn total(&self) -> usize {
        self.counts.iter().sum()
    }

    /// Whether so many cells leave only a few strays.
    fn is_most(&self, count: usize) -> bool {
        10 * count >= 9 * self.total() || (count >= 2 && count + 1 == self.total())
    }

    /// The cells that are numbers.
    fn numbers(&self) -> usize {
        let counted = self.count(&NUMBERS);
        let labels = if self.has_suffixed_labels() { self.suffixed } else { 0 };
        counted - self.units.words(counted) - labels
    }

    /// Whether what follows its numbers makes them grades or spans of years.
    fn has_suffixed_labels(&self) -> bool {
        if self.suffixed == 0 || self.count(&FRACTIONS) > 0 {
            return false;
        }
        let is_year =
            |text: &str| number::parse(text, DecimalMark::Point).is_some_and(|value| YEARS.contains(&value.abs()));
        let has_open_span = self.example(&[TrailingMinus]).is_some_and(|(_, text)| is_year(text));
        self.largest <= HIGHEST_GRADE || (has_open_span && YEARS.contains(&self.largest))
    }

    fn are_numbers(&self) -> bool {
        let numbers = self.numbers();
        let all = self.total();
        // Whole numbers of which a row may have several are codes, such as those of footnotes.
        let are_codes = self.has_list && self.count(&[Point, GroupedPoint, PointOrGroup, CommaOrGroup]) == 0;
        // Measurements stay numbers however many lie below a limit of detection, as long as most do not.
        let are_measurements = self.count(&FRACTIONS) > 0 && 2 * numbers > all;
        let bounds = if are_measurements { self.bounds } else { 0 };
        self.is_most(numbers + bounds) && !are_codes && !self.has_suffixed_labels()
    }

    fn are_durations(&self) -> bool {
        self.count(&[Duration]) > 0 && self.count(&NUMBERS) == 0 && self.is_most(self.count(&[Duration, Clock]))
    }

    fn are_times(&self) -> bool {
        let mut times = self.count(&DATES);
        if times > 0 {
            times += self.day_counts;
        }
        // The engine takes a clean column of such periods as text, so that the model's exports can read them too.
        let is_left_to_engine = self.count(&[Period]) == self.total() && !self.has_marker_of_values;
        if !is_left_to_engine && !self.has_word_with_digit {
            times += self.count(&[Period, WrittenPeriod]);
        }
        self.is_most(times) || self.count(&[Clock]) == self.total()
    }

    /// What the column holds. A few strays do not make it a category: reading it then fails at the first of them.
    pub fn kind(&self) -> Kind {
        if self.are_numbers() || self.are_durations() {
            Kind::Number
        } else if self.are_times() {
            Kind::Time
        } else if self.count(&[Boolean]) == self.total() {
            Kind::Boolean
        } else {
            Kind::Category
        }
    }

    /// Whether every cell is of one kind and one spelling, so that only a flag can make [`ColumnTally::kind`] fail.
    pub fn is_uniform(&self) -> bool {
        let numbers = self.numbers();
        let all = self.total();
        let both = |one: &[Look], other| self.count(one) > 0 && self.count(&[other]) > 0;
        let one_kind = [numbers, self.count(&DATES), self.count(&[Clock]), self.count(&[Boolean])].contains(&all);
        one_kind && !both(&[Point, GroupedPoint], Comma) && !both(&[DayFirst], MonthFirst)
    }

    /// Whether its own cells show another decimal mark or date order than the flags state.
    pub fn contradicts(&self, settings: &Settings) -> bool {
        settings.decimal.zip(self.mark()).is_some_and(|(stated, shown)| stated != shown)
            || settings.date_order.zip(self.order()).is_some_and(|(stated, shown)| stated != shown)
    }

    /// Whether a copy of the column would lose something as numbers, dates or Booleans.
    pub fn needs_text(&self, settings: &Settings) -> bool {
        let has_additions = self.unit().is_some() || self.form().is_some() || self.example(&[Footnoted]).is_some();
        let is_marked = self.has_leading_zero || self.has_plus || self.has_offset || has_additions;
        // Times of day would gain a date, and a column of only words for "missing" would lose them all.
        let has_no_type = self.count(&[Clock]) == self.total() || !self.is_uniform();
        is_marked || has_no_type || self.has_long_integer || self.contradicts(settings)
    }

    /// Refuses a number such as `45` among percentages, which may have lost its sign or be 4,500%.
    pub fn check_percentages(&self) -> Result<(), Ambiguity> {
        if self.unit() != Some("%") || self.largest <= 1.0 {
            return Ok(());
        }
        let number = number_text(self.largest);
        Err(Ambiguity {
            place: self.largest_at,
            problem: format!("{number} has no %, as the other values have; add it, or write all as shares"),
        })
    }

    /// For a category that is half numbers or dates, a warning that says what made it one.
    pub fn mixture(&self, name: &str) -> Option<Note> {
        let numbers = self.numbers();
        let all = self.total();
        let (count, what) = (numbers, "numbers").max((self.count(&DATES), "dates"));
        if 2 * count < all {
            return None;
        }
        let stray =
            self.example(&[Word, Clock, Boolean]).or_else(|| self.example(&[WithUnit, TrailingMinus, Footnoted]));
        let (place, text) = stray?;
        Some(Note::warning(format!(
            "column `{name}` was read as categories, since only {count} of its {all} values are {what}: {place} has {}; \
             --missing names a word for no value, and --categorical confirms this reading",
            quoted(text)
        )))
    }

    /// For a category that is nearly all measures, a remark that they were not read as numbers.
    pub fn unread_measures(&self, name: &str) -> Option<Note> {
        let numbers = self.numbers();
        let all = self.total();
        if 10 * (numbers + self.measures) < 9 * all {
            return None;
        }
        let text = self.first_measure.as_ref()?;
        Some(Note::remark(format!(
            "column `{name}` was read as categories, since values such as {} are no plain numbers; for a quantity, keep \
             only the number, and --categorical confirms this reading",
            quoted(text)
        )))
    }

    /// For numbers, a remark on each thing that stood beside them.
    pub fn remarks(&self, name: &str) -> Vec<Note> {
        let example = |look| self.example(&[look]).map(|(_, text)| quoted(text));
        let remarks = [
            self.unit().map(|unit| match unit {
                "%" => "read percentages as shares, so 45% is 0.45".to_owned(),
                unit => format!("read as numbers in the unit `{unit}`"),
            }),
            self.form().map(|form| match form {
                NumberForm::Abbreviated => {
                    "read K, M, B and T as thousands, millions, billions and trillions".to_owned()
                }
                NumberForm::Duration | NumberForm::DurationInSheet => "read lengths of time as seconds".to_owned(),
            }),
            example(TrailingMinus).map(|text| format!("read numbers such as {text} as negative")),
            example(Footnoted).map(|text| format!("read numbers such as {text} without their mark")),
        ];
        remarks.into_iter().flatten().map(|remark| Note::remark(format!("column `{name}`: {remark}"))).collect()
    }

    /// The decimal mark that the column's own cells show.
    pub fn mark(&self) -> Option<DecimalMark> {
        majority((self.count(&[Point, GroupedPoint]), DecimalMark::Point), (self.count(&[Comma]), DecimalMark::Comma))
    }

    /// The date order that the column's own cells show.
    pub fn order(&self) -> Option<DateOrder> {
        majority((self.count(&[DayFirst]), DateOrder::Dmy), (self.count(&[MonthFirst]), DateOrder::Mdy))
    }

    /// Whether some number has a comma in it.
    pub fn has_comma(&self) -> bool {
        self.count(&[GroupedPoint, Comma, CommaOrGroup]) > 0
    }

    /// Whether some date depends on the order.
    pub fn has_order(&self) -> bool {
        self.count(&DATES) > self.count(&[Date])
    }

    /// See [`ShortYears::last_year`].
    pub fn last_year(&self) -> Option<i16> {
        self.short_years.last_year()
    }

    /// The column's decimal mark, with a note if other columns decided it. Only where a comma is the likely decimal
    /// mark, as among semicolons, is there doubt about `1.234`.
    pub fn settle_mark(
        &self,
        name: &str,
        hints: Hints<DecimalMark>,
        comma_likely: bool,
    ) -> Result<(DecimalMark, Option<Note>), Ambiguity> {
        let doubtful: &[Look] = if comma_likely { &[CommaOrGroup, PointOrGroup] } else { &[CommaOrGroup] };
        let settled = hints.flag.or(self.mark()).or(hints.file).or(hints.model);
        let example = self.example(if settled.is_some() { &[CommaOrGroup, PointOrGroup] } else { doubtful });
        let Some((place, text)) = example else { return Ok((settled.unwrap_or(DecimalMark::Point), None)) };
        let value = |mark| number::parse(&units::bare(text), mark).map_or_else(String::new, number_text);
        let Some(mark) = settled else {
            let text = quoted(text);
            let point = value(DecimalMark::Point);
            let comma = value(DecimalMark::Comma);
            let problem = format!(
                "{text} is ambiguous: it is {point} with a decimal point and {comma} with a decimal comma; \
                 pass --decimal point or --decimal comma"
            );
            return Err(Ambiguity { place, problem });
        };
        let is_grouped =
            !value(mark).contains('.') && text.contains(if mark == DecimalMark::Point { ',' } else { '.' });
        let borrowed = is_grouped && hints.flag.or(self.mark()).is_none() && hints.model != Some(mark);
        let note = borrowed.then(|| {
            Note::remark(format!(
                "column `{name}`: read {} as {}, since other columns have a decimal {}; --decimal settles it",
                quoted(text),
                value(mark),
                mark.name()
            ))
        });
        Ok((mark, note))
    }

    /// The column's date order, or `None` while no date depends on it.
    pub fn settle_order(&self, hints: Hints<DateOrder>) -> Result<Option<DateOrder>, Ambiguity> {
        let of_other_columns = if hints.model.is_none() { hints.file } else { None };
        let shown = self.order().or(of_other_columns);
        let contradicted = shown.zip(hints.model).is_some_and(|(shown, known)| shown != known);
        let inferred = if contradicted { None } else { shown.or(hints.model) };
        match (hints.flag.or(inferred), self.example(&[EitherOrder])) {
            (Some(order), _) => Ok(Some(order)),
            (None, None) => Ok(shown),
            (None, Some((place, text))) => {
                let why = if contradicted { ", and other dates here are not in the training file's order" } else { "" };
                let problem = format!(
                    "the date {} is ambiguous{why}; pass --date-order dmy (day first) or --date-order mdy (month first)",
                    quoted(text)
                );
                Err(Ambiguity { place, problem })
            }
        }
    }
}

/// The choice with more votes, or the first if they have as many. `None` without any vote.
fn majority<T>((first_votes, first): (usize, T), (second_votes, second): (usize, T)) -> Option<T> {
    if first_votes + second_votes == 0 {
        return None;
    }
    Some(if first_votes >= second_votes { first } else { second })
}

/// The decimal mark that a file's columns of numbers agree on.
pub fn agreed_mark(tallies: &[ColumnTally]) -> Option<DecimalMark> {
    agreed(tallies.iter().filter(|tally| tally.kind() == Kind::Number).filter_map(ColumnTally::mark))
}

/// The order of day and month that a file's columns of dates agree on.
pub fn agreed_order(tallies: &[ColumnTally]) -> Option<DateOrder> {
    agreed(tallies.iter().filter(|tally| tally.kind() == Kind::Time).filter_map(ColumnTally::order))
}
