//! The calendar as arithmetic, for programs that have none. A time is its seconds since 1970.

use featsmith::table::{Notation, SECONDS_PER_DAY};

use super::{CalendarField, Expr, Function, Phase, PlanBuilder, Sign, Times};

/// The days of 400 years, after which the calendar repeats.
const ERA: f64 = 146_097.0;
/// The days of four years.
const LEAP_CYCLE: f64 = 1461.0;
/// Days to 1970 from 1 March of the year 0.
const SINCE_YEAR_0: f64 = 719_468.0;
/// Days to 1970 from the Monday before.
const SINCE_MONDAY: f64 = 3.0;

fn quotient(value: &Expr, divisor: f64) -> Expr {
    value.infix(Sign::Div, divisor).call(Function::Floor)
}

/// The sum of a constant and the values, each times its factor.
fn combined(constant: f64, terms: impl IntoIterator<Item = (Expr, f64)>) -> Expr {
    let add = |sum: Expr, (value, factor): (Expr, f64)| sum.infix(Sign::Add, value.infix(Sign::Mul, factor));
    terms.into_iter().fold(constant.into(), add)
}

impl PlanBuilder<'_> {
    fn calendar_step(&mut self, expr: Expr) -> Expr {
        if expr.depth() == 0 { expr } else { self.step(Phase::Read, "calendar", String::new(), expr) }
    }

    /// Never negative.
    fn remainder(&mut self, value: Expr, divisor: f64) -> Expr {
        let value = self.calendar_step(value);
        value.infix(Sign::Sub, quotient(&value, divisor).infix(Sign::Mul, divisor))
    }

    /// The time that the `cells` of a column stand for.
    pub(super) fn in_seconds(&mut self, cells: Expr, times: Times) -> Expr {
        let time = match times {
            Times { digits: Some(widening), .. } => self.time_of_digits(&cells, widening),
            Times { day_counts: true, .. } => {
                let nearest_second = combined(0.5, [(cells.clone(), SECONDS_PER_DAY)]).call(Function::Floor);
                nearest_second.infix(Sign::Sub, Notation::DAY_COUNT_OF_1970 * SECONDS_PER_DAY)
            }
            _ => return cells,
        };
        self.calendar_step(cells.infix(Sign::Equal, 0.0).choose(Expr::Missing, time))
    }

    /// The time of a number such as 20210314, as [`Times::digits`] describes it.
    fn time_of_digits(&mut self, number: &Expr, (factor, addend): (i64, i64)) -> Expr {
        let full = self.calendar_step(combined(addend as f64, [(number.clone(), factor as f64)]));
        let [month, day, hour, minute, second] =
            [1e8, 1e6, 1e4, 1e2, 1.0].map(|place| self.remainder(quotient(&full, place), 100.0));
        // Years count from March, so that a leap day ends its year.
        let months = self.calendar_step(combined(-3.0, [(quotient(&full, 1e10), 12.0), (month, 1.0)]));
        let year = self.calendar_step(quotient(&months, 12.0));
        let fifths = combined(2.0, [(self.remainder(months, 12.0), 153.0)]);
        let leap_days = [(4.0, 1.0), (100.0, -1.0), (400.0, 1.0)].map(|(years, sign)| (quotient(&year, years), sign));
        let days = [(year, 365.0), (quotient(&fifths, 5.0), 1.0), (day, 1.0)];
        let days = combined(-1.0 - SINCE_YEAR_0, days.into_iter().chain(leap_days));
        combined(0.0, [(days, SECONDS_PER_DAY), (hour, 3600.0), (minute, 60.0), (second, 1.0)])
    }

    /// The days since the last 1 March. Counted from March, a century has 146097 quarter days and a year 1461.
    fn since_march(&mut self, days_since_1970: &Expr) -> Expr {
        let mut days = days_since_1970.infix(Sign::Add, SINCE_YEAR_0);
        for quarters in [ERA, LEAP_CYCLE] {
            days = quotient(&self.remainder(combined(3.0, [(days, 4.0)]), quarters), 4.0);
        }
        self.calendar_step(days)
    }

    fn yearday(&mut self, days: Expr) -> Expr {
        // January begins 306 days after March. Before that, the day depends on how long February was.
        let since_march = self.since_march(&days);
        let last_february = combined(-1.0, [(days, 1.0), (since_march.clone(), -1.0)]);
        let before_january = combined(-304.0, [(since_march.clone(), 1.0), (self.since_march(&last_february), 1.0)]);
        since_march.infix(Sign::Less, 306.0).choose(before_january, since_march.infix(Sign::Sub, 305.0))
    }

    pub(super) fn field_of_seconds(&mut self, field: CalendarField, time: Expr) -> Expr {
        // Only whole seconds are divided, so that no fraction is rounded up into the next hour.
        let whole = time.call(Function::Floor);
        let days = quotient(&whole, SECONDS_PER_DAY);
        match field {
            CalendarField::Seconds => time,
            CalendarField::Hour => quotient(&self.remainder(whole, SECONDS_PER_DAY), 3600.0),
            CalendarField::TimeOfDay => {
                time.infix(Sign::Sub, days.infix(Sign::Mul, SECONDS_PER_DAY)).infix(Sign::Div, 3600.0)
            }
            CalendarField::Weekday => self.remainder(days.infix(Sign::Add, SINCE_MONDAY), 7.0).infix(Sign::Add, 1.0),
            CalendarField::Yearday => self.yearday(days),
            CalendarField::Month => {
                // Five months from March have 153 days.
                let fifths = combined(2.0 + 2.0 * 153.0, [(self.since_march(&days), 5.0)]);
                self.remainder(quotient(&fifths, 153.0), 12.0).infix(Sign::Add, 1.0)
            }
        }
    }
}
