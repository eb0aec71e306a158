//! The calendar as arithmetic on doubles. A time is its seconds since 1970.

use featsmith::table::{Notation, SECONDS_PER_DAY};

use super::graph::GraphBuilder;
use super::proto::DOUBLE;
use crate::plan::CalendarField;

/// The days of 400 years, after which the calendar and the weekdays repeat.
const ERA: f64 = 146_097.0;
/// Days to 1970 from 1 March of the year 0.
const SINCE_YEAR_0: f64 = 719_468.0;
/// Days to 1970 from 1 March of the year -10000, a Wednesday that starts an era before any date.
const EPOCH: f64 = SINCE_YEAR_0 + 25.0 * ERA;

impl GraphBuilder<'_> {
    /// The whole part of a quotient of positive numbers, without the Floor that some runtimes lack for doubles.
    fn quotient(&mut self, value: String, divisor: f64) -> String {
        let inputs = [value.clone(), self.remainder(value, divisor)];
        let multiple = self.node("Sub", inputs);
        self.by("Div", multiple, divisor)
    }

    /// The sum of the values, each times its factor, and a constant.
    fn combine(&mut self, terms: impl IntoIterator<Item = (String, f64)>, constant: f64) -> String {
        let first = self.number(constant);
        terms.into_iter().fold(first, |sum, (value, factor)| {
            let inputs = [sum, self.by("Mul", value, factor)];
            self.node("Add", inputs)
        })
    }

    /// The time of a number such as 20210314, as [`crate::plan::Times::digits`] describes it.
    pub(super) fn time_of_digits(&mut self, number: String, (factor, addend): (i64, i64)) -> String {
        let full = self.combine([(number.clone(), factor as f64)], addend as f64);
        let [month, day, hour, minute, second] = [1e8, 1e6, 1e4, 1e2, 1.0].map(|place| {
            let leading = self.quotient(full.clone(), place);
            self.remainder(leading, 100.0)
        });
        // Years count from March, so that a leap day ends its year.
        let terms = [(self.quotient(full, 1e10), 12.0), (month, 1.0)];
        let months = self.combine(terms, -3.0);
        let year = self.quotient(months.clone(), 12.0);
        let month = self.remainder(months, 12.0);
        let fifths = self.combine([(month, 153.0)], 2.0);
        let leap_days =
            [(4.0, 1.0), (100.0, -1.0), (400.0, 1.0)].map(|(years, sign)| (self.quotient(year.clone(), years), sign));
        let days = [(year, 365.0), (self.quotient(fifths, 5.0), 1.0), (day, 1.0)];
        let days = self.combine(days.into_iter().chain(leap_days), -1.0 - SINCE_YEAR_0);
        let time = self.combine([(days, SECONDS_PER_DAY), (hour, 3600.0), (minute, 60.0), (second, 1.0)], 0.0);
        let inputs = [self.by("Equal", number, 0.0), self.number(f64::NAN), time];
        self.node("Where", inputs)
    }

    /// The time of a spreadsheet's day count, to the nearest second.
    pub(super) fn time_of_day_count(&mut self, days: String) -> String {
        let seconds = self.combine([(days.clone(), SECONDS_PER_DAY)], 0.5);
        let whole = self.quotient(seconds, 1.0);
        let time = self.by("Sub", whole, Notation::DAY_COUNT_OF_1970 * SECONDS_PER_DAY);
        let inputs = [self.by("Equal", days, 0.0), self.number(f64::NAN), time];
        self.node("Where", inputs)
    }

    /// The days since the last 1 March. Counted from March, a century has 146097 quarter days and a year 1461.
    fn since_march(&mut self, days: String) -> String {
        [ERA, 1461.0].into_iter().fold(days, |days, quarters| {
            let in_quarters = self.by("Mul", days, 4.0);
            let in_quarters = self.by("Add", in_quarters, 3.0);
            let left = self.remainder(in_quarters, quarters);
            self.quotient(left, 4.0)
        })
    }

    pub(super) fn calendar(&mut self, field: CalendarField, time: String) -> String {
        if field == CalendarField::Seconds {
            return time;
        }
        // Only whole seconds are shifted, so that no fraction is rounded up into the next hour.
        let fraction = self.remainder(time.clone(), 1.0);
        let whole = self.node("Sub", [time, fraction.clone()]);
        let is_before = self.by("Less", fraction.clone(), 0.0);
        let borrowed = self.cast(is_before, DOUBLE);
        let whole = self.node("Sub", [whole, borrowed.clone()]);
        let seconds = self.by("Add", whole, EPOCH * SECONDS_PER_DAY);
        if matches!(field, CalendarField::Hour | CalendarField::TimeOfDay) {
            let of_day = self.remainder(seconds, SECONDS_PER_DAY);
            if field == CalendarField::Hour {
                return self.quotient(of_day, 3600.0);
            }
            let exact = self.combine([(of_day, 1.0), (borrowed, 1.0), (fraction, 1.0)], 0.0);
            return self.by("Div", exact, 3600.0);
        }
        let days = self.quotient(seconds, SECONDS_PER_DAY);
        if field == CalendarField::Yearday {
            // January begins 306 days after March. Before that, the day depends on how long February was.
            let since_march = self.since_march(days.clone());
            let last_february = self.combine([(days, 1.0), (since_march.clone(), -1.0)], -1.0);
            let terms = [(since_march.clone(), 1.0), (self.since_march(last_february), 1.0)];
            let is_early = self.by("Less", since_march.clone(), 306.0);
            let inputs = [is_early, self.combine(terms, -304.0), self.by("Sub", since_march, 305.0)];
            return self.node("Where", inputs);
        }
        let position = if field == CalendarField::Weekday {
            let since_monday = self.by("Add", days, 2.0);
            self.remainder(since_monday, 7.0)
        } else {
            // Five months from March have 153 days.
            let day_of_year = self.since_march(days);
            let fifths = self.by("Mul", day_of_year, 5.0);
            let fifths = self.by("Add", fifths, 2.0 + 2.0 * 153.0);
            let since_january = self.quotient(fifths, 153.0);
            self.remainder(since_january, 12.0)
        };
        self.by("Add", position, 1.0)
    }
}
