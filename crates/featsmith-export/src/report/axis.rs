//! One of the user's own columns or quantities, as an axis of a feature's picture.

use featsmith::formula::{Formula, Node};
use featsmith::model::Model;
use featsmith::model::plots::Spread;
use featsmith::table::{Domain, Kind, SECONDS_PER_DAY, Schema, TimePart, date_text, stats};

use super::scale::{Scale, Tick};
use super::words::{clock, column_name, telling_apart};

/// An axis of time that is shorter than this names minutes, and not only days.
const FEW_DAYS: f64 = 3.0;
/// The gaps between the ticks of an axis whose tails are squeezed.
const SQUEEZED_TICKS: u8 = 5;
/// The share of the rows in each far tail, of which a sentence does not speak.
const FAR_TAIL: f64 = 0.005;
const WEEKDAYS: [&str; 7] = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const MONTHS: [&str; 12] = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

pub struct PlotAxis {
    pub name: String,
    /// The name with any unit.
    pub title: String,
    pub spread: Spread,
    /// Those of a column that has only a few.
    pub values: Option<Vec<f64>>,
    part: Option<TimePart>,
    is_boolean: bool,
}

/// A column's plain name, or a quantity's text.
pub fn name_of(quantity: &Formula, schema: &Schema) -> String {
    let [Node::Var(id)] = *quantity.nodes() else { return quantity.text(schema) };
    let name = column_name(id, schema);
    match schema.variable(id).part {
        None | Some(TimePart::DaysSince(_)) => name,
        Some(TimePart::Yearday) => format!("the day of the year of {name}"),
        Some(TimePart::TimeOfDay) => format!("the time of day of {name}"),
        Some(part) => format!("the {} of {name}", part.name()),
    }
}

/// The share of a histogram's bins, from its start, that hold only the far tail.
fn room_of_far_tail(shares: &[f64]) -> f64 {
    let mut total = 0.0;
    let is_beyond_tail = |share: &f64| {
        total += share;
        total >= FAR_TAIL
    };
    shares.iter().position(is_beyond_tail).map_or(0.0, |bins| bins as f64 / shares.len() as f64)
}

/// The part of a `range` that is also `wanted`, or all of it if there is none.
fn overlap(wanted: (f64, f64), range: (f64, f64)) -> (f64, f64) {
    let (low, high) = (wanted.0.max(range.0), wanted.1.min(range.1));
    if low < high { (low, high) } else { range }
}

impl PlotAxis {
    /// Side `side` of a feature. Without a record of the rows it covers its column's range, or else these `ends`.
    pub fn new(model: &Model, feature: usize, side: usize, ends: (f64, f64)) -> Self {
        let schema = &model.schema;
        let quantity = &model.features()[feature].formula.axes(&model.schema)[side];
        let variable = if let [Node::Var(id)] = *quantity.nodes() { Some(id) } else { None };
        let ends = variable.and_then(|id| schema.variable(id).range()).unwrap_or(ends);
        let values = match variable.map(|id| &schema.variable(id).domain) {
            Some(Domain::Number { values, .. }) if !values.is_empty() => Some(values.clone()),
            _ => None,
        };
        let recorded = model.plots.spreads.get(feature).and_then(|spreads| spreads.get(side)?.clone());
        let bare = Spread { ends, middle: ends, ..Spread::default() };
        let name = if quantity.complexity() > 12 { "its value".to_owned() } else { name_of(quantity, schema) };
        Self {
            title: model.units().of(quantity).map_or(name.clone(), |unit| format!("{name} ({unit})")),
            name,
            spread: recorded.unwrap_or(bare),
            values,
            part: variable.and_then(|id| schema.variable(id).part),
            is_boolean: variable.is_some_and(|id| schema.column_of(id).kind == Kind::Boolean),
        }
    }

    /// Whether its values are dates or their parts, which have no steps of one size.
    pub fn is_time(&self) -> bool {
        self.part.is_some()
    }

    pub fn text(&self, value: f64) -> String {
        let named =
            |value: f64, names: &[&str]| names.get((value as usize).wrapping_sub(1)).map(|&name| name.to_owned());
        let in_words = match self.part {
            Some(TimePart::DaysSince(origin)) if value.abs() < 1e7 => {
                let step = if self.spread.ends.1 - self.spread.ends.0 < FEW_DAYS { 60.0 } else { SECONDS_PER_DAY };
                Some(date_text(origin + (value * SECONDS_PER_DAY / step).round() * step))
            }
            Some(TimePart::Month) if value.fract() == 0.0 => named(value, &MONTHS),
            Some(TimePart::Weekday) if value.fract() == 0.0 => named(value, &WEEKDAYS),
            Some(TimePart::Yearday) => {
                let day = (value.round() - 1.0).clamp(0.0, 364.0) * SECONDS_PER_DAY;
                named(TimePart::Month.of(day), &MONTHS)
                    .map(|month| format!("{} {month}", date_text(day)[8..].trim_start_matches('0')))
            }
            Some(TimePart::TimeOfDay) => Some(clock(value)),
            _ => self.is_boolean.then(|| (value > 0.5).to_string()),
        };
        // Four digits that stay within a few centuries are most likely a year, which takes no comma.
        let (low, high) = self.spread.ends;
        let is_year = low >= 1500.0 && high <= 2200.0;
        let number = telling_apart(self.spread.middle.0, self.spread.middle.1, 3)(value);
        in_words.unwrap_or(if is_year { number.replace(',', "") } else { number })
    }

    /// The value that lies this share of the way between two.
    pub fn between(&self, (low, high): (f64, f64), share: f64) -> f64 {
        self.spread.spacing().between((low, high), share)
    }

    /// The value at this share of the picture. Among whole numbers it is one of them.
    pub fn at_share(&self, share: f64) -> f64 {
        let value = self.between(self.spread.frame(), share);
        if self.spread.is_whole { value.round() } else { value }
    }

    /// The part of a range in which the usual rows lie, or all of it if they lie elsewhere.
    pub fn usual_within(&self, range: (f64, f64)) -> (f64, f64) {
        overlap(self.spread.middle, range)
    }

    /// The same for all rows but those of the far tails.
    pub fn nearly_all_within(&self, range: (f64, f64)) -> (f64, f64) {
        let shares = &self.spread.shares;
        let reversed: Vec<f64> = shares.iter().rev().copied().collect();
        let low = self.at_share(room_of_far_tail(shares));
        let high = self.at_share(1.0 - room_of_far_tail(&reversed));
        overlap((low, high), range)
    }

    /// Round values from one of these ends to the other.
    pub fn round_values(&self, (low, high): (f64, f64)) -> Vec<f64> {
        let round = |share: f64| {
            let value = self.between((low, high), share);
            let near = (self.between((low, high), (share - 0.025).abs()) - value).abs();
            let step = 10f64.powf(near.log10().floor()).max(f64::from(self.spread.is_whole));
            if self.spread.is_log {
                stats::round_digits(value, 2)
            } else {
                Some((value / step).round() * step).filter(|round| round.is_finite()).unwrap_or(value)
            }
        };
        let mut values: Vec<f64> = (0..=40).map(|at| round(f64::from(at) / 40.0)).collect();
        values.dedup();
        values
    }

    /// The value of fewest digits within half a tick's room of this share of a squeezed axis.
    fn roundest_near(&self, share: f64) -> f64 {
        let at = |share: f64| self.between(self.spread.ends, share.clamp(0.0, 1.0));
        let room = 0.45 / f64::from(SQUEEZED_TICKS);
        let near = at(share - room)..=at(share + room);
        let middle = near.start().midpoint(*near.end());
        let mut shortest_first = std::iter::once(0.0).chain((1..17).map(|digits| stats::round_digits(middle, digits)));
        shortest_first.find(|value| near.contains(value)).unwrap_or(middle)
    }

    pub fn scale(&self) -> Scale {
        let (low, high) = self.spread.frame();
        let values = if self.spread.is_log {
            let steps: &[f64] = if high / low > 300.0 { &[1.0] } else { &[1.0, 2.0, 5.0] };
            let powers = (low.log10().floor() as i32..=high.log10() as i32).map(|power| 10f64.powi(power));
            powers.flat_map(|power| steps.iter().map(move |step| step * power)).collect()
        } else if self.spread.is_squeezed {
            (0..=SQUEEZED_TICKS).map(|tick| self.roundest_near(f64::from(tick) / f64::from(SQUEEZED_TICKS))).collect()
        } else if self.spread.is_whole && high - low <= 12.0 {
            self.round_values(self.spread.ends)
        } else {
            Scale::over((low, high), f64::from(self.spread.is_whole || self.is_time())).values()
        };
        let ticks = values.into_iter().map(|value| Tick { value, label: self.text(value) });
        Scale::ticked((low, high), self.spread.spacing(), ticks.collect())
    }
}
