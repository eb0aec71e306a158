//! Counts what a column's cells look like, and decides from that what it holds and how it is spelled.

use std::collections::HashSet;

use featsmith::model::Note;
use featsmith::model::describe::counted;
use featsmith::table::{Kind, number_text, stated_offset};

use super::date::{self, Reading};
use super::number;
use super::words::{self, Gaps};
use crate::Settings;
use crate::error::quoted;
use crate::spelling::{DateOrder, Mark};
use crate::{Cell, Place};

/// With more distinct values than this, `12 kg` is a measurement and not a level.
const LEVELS_WITH_A_UNIT: usize = 20;

/// What one cell looks like by itself.
#[derive(Clone, Copy, PartialEq)]
enum Look {
    /// `12`, or a number that the format stores as one.
    Plain,
    /// `12.5`
    Point,
    /// `1,234.5`
    GroupedPoint,
    /// `12,5`
    Comma,
    /// `1.234`
    PointOrGroup,
    /// `1,234`
    CommaOrGroup,
    Date,
    /// `25/04/2020`
    DayFirst,
    /// `04/25/2020`
    MonthFirst,
    /// `03/04/2020`
    EitherOrder,
    /// `04/04/2020`
    AnyOrder,
    Clock,
    Boolean,
    /// `12 kg`. It counts under its number's look, and has an example of its own in case the unit is none.
    WithUnit,
    /// `12.5-`. It too counts under its number's look.
    TrailingMinus,
    Word,
}
use Look::*;

const NUMBERS: [Look; 6] = [Plain, Point, GroupedPoint, Comma, PointOrGroup, CommaOrGroup];
const DATES: [Look; 5] = [Date, DayFirst, MonthFirst, EitherOrder, AnyOrder];

/// A cell that a message can point at, with what is wrong.
pub struct Doubt {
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

/// The looks of a column's cells so far.
#[derive(Clone, Default)]
pub struct Tally {
    counts: [usize; Word as usize + 1],
    /// The first cell of each look that has occurred.
    examples: Vec<(Look, Place, String)>,
    /// The first unit, how many of the numbers have it, and a few of those.
    unit: Option<(String, usize, HashSet<String>)>,
    /// The cells that are a number with something added, as `10 cm` and `<0.5` are, and the first of them.
    measures: (usize, Option<String>),
    /// Whether some cell lists whole numbers, as in `2,5,8`.
    has_list: bool,
    /// Whether some number has a fraction, or is a whole number of more digits than `f64` keeps.
    pub has_fraction: bool,
    pub has_long_integer: bool,
    /// Whether some number starts with a zero, as codes do.
    pub has_leading_zero: bool,
    /// Whether some whole number starts with a plus, as phone numbers do.
    has_plus: bool,
    /// Whether some time states its offset from UTC.
    has_offset: bool,
}

impl Tally {
    /// Counts a cell. Returns its value if it is missing or a number in plain spelling, which most cells are.
    #[inline]
    pub fn add(&mut self, cell: Cell, place: Place, gaps: &Gaps) -> Option<f64> {
        let cell = cell.trimmed();
        let (look, plain) = match cell {
            Cell::Text("") => return Some(f64::NAN),
            Cell::Text(text) if gaps.is_declared(text) => return Some(self.gap(text.parse().unwrap_or(0.0))),
            Cell::Text(text) => match text.parse::<f64>() {
                Ok(value) => (self.plain_look(text), Some(value)),
                Err(_) if gaps.among_values(text) => return Some(f64::NAN),
                Err(_) => (self.look(text, place), None),
            },
            Cell::Integer(value) => (Plain, Some(value as f64)),
            Cell::Number(value) => (Plain, Some(value)),
            Cell::Boolean(_) => (Boolean, None),
            Cell::Time(_) => (Date, None),
        };
        if let Some(value) = plain {
            if value.is_nan() || gaps.is_code(value) {
                return Some(self.gap(value));
            }
            self.has_fraction |= value != value as i64 as f64;
            self.has_long_integer |= look == Plain && value.abs() >= 9e15 && !matches!(cell, Cell::Number(_));
        }
        if self.counts[look as usize] == 0 {
            self.examples.push((look, place, cell.text().chars().take(64).collect()));
        }
        self.counts[look as usize] += 1;
        plain
    }

    /// NaN, for a number that stands for "missing". Output that copies the column keeps that number.
    fn gap(&mut self, code: f64) -> f64 {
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
            Some(point) if digits.len() == point + 4 && number::parse(text, Mark::Comma).is_some() => PointOrGroup,
            Some(_) => Point,
        }
    }

    fn look(&mut self, text: &str, place: Place) -> Look {
        if words::boolean(text).is_some() {
            return Boolean;
        } else if text.len() > 64 || !text.contains(char::is_numeric) {
            return Word;
        } else if let Some(look) = number_look(text) {
            self.has_fraction = true;
            if text.ends_with(number::MINUS_SIGNS) && self.example(&[TrailingMinus]).is_none() {
                self.examples.push((TrailingMinus, place, text.to_owned()));
            }
            return look;
        }
        let reading = date::parse(text);
        self.has_offset = self.has_offset || (reading.is_some() && stated_offset(text).is_some());
        match reading {
            Some(Reading::Certain(_)) => Date,
            Some(Reading::Clock(_)) => Clock,
            Some(Reading::ByOrder(_, None)) => DayFirst,
            Some(Reading::ByOrder(None, _)) => MonthFirst,
            Some(Reading::ByOrder(one, other)) => {
                if one == other {
                    AnyOrder
                } else {
                    EitherOrder
                }
            }
            None => {
                self.has_list = self.has_list || is_list(text);
                if is_measure(text) {
                    self.measures.0 += 1;
                    self.measures.1.get_or_insert_with(|| text.to_owned());
                }
                self.look_with_unit(text, place).unwrap_or(Word)
            }
        }
    }

    fn look_with_unit(&mut self, text: &str, place: Place) -> Option<Look> {
        let (number, unit) = number::split_unit(text)?;
        let look = number_look(&number)?;
        self.examples.extend(self.unit.is_none().then(|| (WithUnit, place, text.to_owned())));
        let (known, count, distinct) = self.unit.get_or_insert_with(|| (unit.to_owned(), 0, HashSet::new()));
        (known == unit).then(|| {
            *count += 1;
            distinct.extend((distinct.len() <= LEVELS_WITH_A_UNIT).then_some(number));
            self.has_fraction = true;
            look
        })
    }

    fn count(&self, looks: &[Look]) -> usize {
        looks.iter().map(|&look| self.counts[look as usize]).sum()
    }

    /// The first cell of any of these looks.
    fn example(&self, looks: &[Look]) -> Option<(Place, &str)> {
        self.examples.iter().find(|example| looks.contains(&example.0)).map(|example| (example.1, example.2.as_str()))
    }

    /// The unit that the column's numbers carry.
    pub fn unit(&self) -> Option<&str> {
        let (unit, count, distinct) = self.unit.as_ref()?;
        let is_usual = distinct.len() > LEVELS_WITH_A_UNIT && 2 * count > self.count(&NUMBERS);
        (number::is_symbol(unit) && (unit != "%" || 2 * count > self.count(&NUMBERS)) || is_usual).then_some(unit)
    }

    /// The cells that are numbers, and those that hold anything.
    fn numbers(&self) -> (usize, usize) {
        let with_false_unit = self.unit.as_ref().filter(|_| self.unit().is_none()).map_or(0, |unit| unit.1);
        (self.count(&NUMBERS) - with_false_unit, self.counts.iter().sum())
    }

    /// What the column holds. A few strays do not make it a category: reading it then fails at the first of them.
    pub fn kind(&self) -> Kind {
        let (numbers, all) = self.numbers();
        let mostly = |count: usize| 10 * count >= 9 * all || (count >= 2 && count + 1 == all);
        // Whole numbers of which a row may have several are codes, such as those of footnotes.
        let are_codes = self.has_list && self.count(&[Point, GroupedPoint, PointOrGroup, CommaOrGroup]) == 0;
        if mostly(numbers) && !are_codes {
            Kind::Number
        } else if mostly(self.count(&DATES)) || self.count(&[Clock]) == all {
            Kind::Time
        } else if self.count(&[Boolean]) == all {
            Kind::Boolean
        } else {
            Kind::Category
        }
    }

    /// Whether every cell is of one kind and one spelling, so that only a flag can make [`Tally::kind`] fail.
    pub fn is_uniform(&self) -> bool {
        let (numbers, all) = self.numbers();
        let both = |one: &[Look], other| self.count(one) > 0 && self.count(&[other]) > 0;
        let one_kind = [numbers, self.count(&DATES), self.count(&[Clock]), self.count(&[Boolean])].contains(&all);
        one_kind && !both(&[Point, GroupedPoint], Comma) && !both(&[DayFirst], MonthFirst)
    }

    /// Whether its own cells show another decimal mark or date order than the flags state.
    pub fn contradicts(&self, settings: &Settings) -> bool {
        settings.decimal.zip(self.mark()).is_some_and(|(stated, own)| stated != own)
            || settings.date_order.zip(self.order()).is_some_and(|(stated, own)| stated != own)
    }

    /// Whether a copy of the column would lose something as numbers, dates or Booleans.
    pub fn needs_text(&self, settings: &Settings) -> bool {
        let is_marked = self.has_leading_zero || self.has_plus || self.has_offset || self.unit().is_some();
        // Times of day would gain a date, and a column of only words for "missing" would lose them all.
        let has_no_type = self.count(&[Clock]) == self.numbers().1 || !self.is_uniform();
        is_marked || has_no_type || self.has_long_integer || self.contradicts(settings)
    }

    /// For percentages, a warning where some numbers lack the sign.
    pub fn bare_among_percentages(&self, name: &str) -> Option<Note> {
        let bare = self.count(&NUMBERS) - self.unit.as_ref().filter(|_| self.unit() == Some("%"))?.1;
        (bare > 0).then(|| {
            let values = counted(bare, "value");
            Note::warning(format!(
                "column `{name}`: read {values} without a % as such, so 45 is 4,500%; add any % that is missing"
            ))
        })
    }

    /// For a category that is half numbers or dates, a warning that says what made it one.
    pub fn mixture(&self, name: &str) -> Option<Note> {
        let (numbers, all) = self.numbers();
        let (count, what) = (numbers, "numbers").max((self.count(&DATES), "dates"));
        let stray = self.example(&[Word, Clock, Boolean]).or_else(|| self.example(&[WithUnit]));
        let (place, text) = stray.filter(|_| 2 * count >= all)?;
        Some(Note::warning(format!(
            "column `{name}` was read as categories, since only {count} of its {all} values are {what}: {place} has {}; \
             --missing names a word for no value, and --categorical confirms this reading",
            quoted(text)
        )))
    }

    /// For a category that is nearly all measures, a remark that they were not read as numbers.
    pub fn unread_measures(&self, name: &str) -> Option<Note> {
        let (numbers, all) = self.numbers();
        let text = self.measures.1.as_ref().filter(|_| 10 * (numbers + self.measures.0) >= 9 * all)?;
        Some(Note::remark(format!(
            "column `{name}` was read as categories, since values such as {} are no plain numbers; for a quantity, keep \
             only the number, and --categorical confirms this reading",
            quoted(text)
        )))
    }

    /// For numbers, a remark on a minus that stands last, which may also be a grade or a range.
    pub fn trailing_minus(&self, name: &str) -> Option<Note> {
        let (_, text) = self.example(&[TrailingMinus])?;
        Some(Note::remark(format!("column `{name}`: read numbers such as {} as negative", quoted(text))))
    }

    /// The decimal mark that the column's own cells show.
    pub fn mark(&self) -> Option<Mark> {
        majority((self.count(&[Point, GroupedPoint]), Mark::Point), (self.count(&[Comma]), Mark::Comma))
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

    /// The column's decimal mark, with a note if other columns decided it. Only where a comma is the likely decimal
    /// mark, as among semicolons, is there doubt about `1.234`.
    pub fn settle_mark(
        &self,
        name: &str,
        hints: Hints<Mark>,
        comma_likely: bool,
    ) -> Result<(Mark, Option<Note>), Doubt> {
        let doubtful: &[Look] = if comma_likely { &[CommaOrGroup, PointOrGroup] } else { &[CommaOrGroup] };
        let settled = hints.flag.or(self.mark()).or(hints.file).or(hints.model);
        let example = self.example(if settled.is_some() { &[CommaOrGroup, PointOrGroup] } else { doubtful });
        let Some((place, text)) = example else { return Ok((settled.unwrap_or(Mark::Point), None)) };
        let value = |mark| {
            let bare = number::split_unit(text).map_or(text.to_owned(), |(number, _)| number);
            number::parse(&bare, mark).map_or_else(String::new, number_text)
        };
        let Some(mark) = settled else {
            let (text, point, comma) = (quoted(text), value(Mark::Point), value(Mark::Comma));
            let problem = format!(
                "{text} is ambiguous: it is {point} with a decimal point and {comma} with a decimal comma; \
                 pass --decimal point or --decimal comma"
            );
            return Err(Doubt { place, problem });
        };
        let is_grouped = !value(mark).contains('.') && text.contains(if mark == Mark::Point { ',' } else { '.' });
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
    pub fn settle_order(&self, hints: Hints<DateOrder>) -> Result<Option<DateOrder>, Doubt> {
        let shown = self.order().or(hints.file.filter(|_| hints.model.is_none()));
        let contradicted = shown.zip(hints.model).is_some_and(|(shown, known)| shown != known);
        match (hints.flag.or(shown.or(hints.model).filter(|_| !contradicted)), self.example(&[EitherOrder])) {
            (Some(order), _) => Ok(Some(order)),
            (None, None) => Ok(shown),
            (None, Some((place, text))) => {
                let why = if contradicted { ", and other dates here are not in the training file's order" } else { "" };
                let problem = format!(
                    "the date {} is ambiguous{why}; pass --date-order dmy (day first) or --date-order mdy (month first)",
                    quoted(text)
                );
                Err(Doubt { place, problem })
            }
        }
    }
}

fn is_list(text: &str) -> bool {
    text.split(',').nth(2).is_some() && text.split(',').all(|code| code.trim().parse::<u8>().is_ok())
}

/// Whether the text is a number with a unit or a sign of doubt. `3G` and `1st` are not.
fn is_measure(text: &str) -> bool {
    let is_unit = |unit: &str| text.contains(char::is_whitespace) || (words::is_unit(unit) && unit != "G");
    number::is_flagged(text)
        || number::split_unit(text).is_some_and(|(bare, unit)| number::is_number(&bare) && is_unit(unit))
}

fn number_look(text: &str) -> Option<Look> {
    match (number::parse(text, Mark::Point), number::parse(text, Mark::Comma)) {
        (None, None) => None,
        (Some(_), None) => Some(if text.contains(',') { GroupedPoint } else { Point }),
        (None, Some(_)) => Some(Comma),
        _ if text.contains(',') => Some(CommaOrGroup),
        _ => Some(if text.contains('.') { PointOrGroup } else { Plain }),
    }
}

fn majority<T>(one: (usize, T), other: (usize, T)) -> Option<T> {
    (one.0 + other.0 > 0).then_some(if one.0 >= other.0 { one.1 } else { other.1 })
}

/// The one choice that all of `choices` agree on.
pub fn agreed<T: PartialEq>(mut choices: impl Iterator<Item = T>) -> Option<T> {
    choices.next().filter(|first| choices.all(|choice| choice == *first))
}
