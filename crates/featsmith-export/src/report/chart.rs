//! Small plots, as marks for the template to write as SVG. Names go in the captions, which wrap, and never in here.

use featsmith::model::plots::Profile;
use featsmith::table::stats;

use super::words::{number, percent, telling_apart};

/// A chart is drawn about this wide on every screen, so that its text keeps its size.
const WIDTH: f64 = 360.0;
/// The width of a digit in a tick's label.
const DIGIT: f64 = 6.2;
const TOP: f64 = 8.0;
/// Room for the labels below the plot.
const BOTTOM: f64 = 20.0;

/// One SVG element. `class` gives its look.
pub enum Mark {
    Path { class: String, steps: String },
    Dot { class: String, x: f64, y: f64, radius: f64 },
    Text { class: &'static str, x: f64, y: f64, text: String },
}

/// A range of values with its ticks.
#[derive(Clone)]
pub struct Scale {
    low: f64,
    high: f64,
    ticks: Vec<(f64, String)>,
}

impl Scale {
    /// Exactly this range, with round ticks at least `finest` apart.
    pub fn over((low, high): (f64, f64), finest: f64) -> Self {
        let rough = (high / 5.0 - low / 5.0).max(finest);
        let power = 10f64.powf(rough.log10().floor());
        let step = [1.0, 2.0, 5.0].into_iter().find(|step| step * power * 1.2 >= rough).unwrap_or(10.0) * power;
        let values = (0..8).map(|tick| ((low / step).ceil() + f64::from(tick)) * step);
        let text = telling_apart(low, high, 3);
        let mut ticks: Vec<(f64, String)> =
            values.filter(|&value| value <= high && value.is_finite()).map(|value| (value, text(value))).collect();
        let decimals = |text: &str| text.split_once('.').map_or(0, |parts| parts.1.len());
        let most = ticks.iter().map(|tick| decimals(&tick.1)).max().unwrap_or(0);
        if most > 0 && !ticks.iter().any(|tick| tick.1.contains('e')) {
            for (_, text) in ticks.iter_mut().filter(|tick| tick.1 != "0") {
                *text += &format!("{}{}", if text.contains('.') { "" } else { "." }, "0".repeat(most - decimals(text)));
            }
        }
        Self { low, high, ticks }
    }

    /// The range of the values, with a margin.
    pub fn around(values: impl IntoIterator<Item = f64>) -> Self {
        Self::over(padded(values), 0.0)
    }

    /// As [`Scale::around`], with ticks at whole numbers from 0 up.
    pub fn of_counts(values: impl IntoIterator<Item = f64>) -> Self {
        let mut scale = Self::over(padded(values), 1.0);
        scale.ticks.retain(|tick| tick.0 >= 0.0);
        scale
    }

    /// From 0% to just above the greatest of the shares.
    pub fn of_shares(shares: impl IntoIterator<Item = f64>) -> Self {
        let most = shares.into_iter().fold(0.01, f64::max);
        let mut scale = Self::over(padded([0.0, if most > 0.6 { 1.0 } else { most }]), 0.0);
        scale.ticks.iter_mut().for_each(|tick| tick.1 = percent(stats::round_digits(tick.0, 3)).replace(".0%", "%"));
        scale
    }

    /// A tick at each of the values, with room on both sides.
    pub fn at(values: &[f64]) -> Self {
        let (low, high) = stats::range(values);
        let margin = if low < high { (high / 2.0 - low / 2.0) / (values.len() - 1) as f64 } else { 1.0 };
        let ticks = values.iter().map(|&value| (value, number(value, 12))).collect();
        Self { low: low - margin, high: high + margin, ticks }
    }

    /// How far along the range a value lies. Halving keeps the differences finite.
    fn along(&self, value: f64) -> f64 {
        let share = (value / 2.0 - self.low / 2.0) / (self.high / 2.0 - self.low / 2.0);
        if share.is_nan() { 0.5 } else { share.clamp(0.0, 1.0) }
    }

    fn label_width(&self) -> f64 {
        self.ticks.iter().map(|tick| tick.1.chars().count()).max().unwrap_or(0) as f64 * DIGIT
    }
}

fn padded(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let (low, high) = stats::range(&values.into_iter().collect::<Vec<_>>());
    let size = low.abs().max(high.abs());
    let margin = match high / 16.0 - low / 16.0 {
        margin if margin > size * 1e-13 => margin,
        _ if size > 0.0 => size / 20.0,
        _ => 1.0,
    };
    (low - margin, high + margin)
}

/// A plot with its captions.
pub struct Chart {
    /// What the vertical axis shows.
    pub y_title: String,
    /// What the horizontal axis shows.
    pub x_title: String,
    /// The look and the name of each series.
    pub legend: Vec<(String, String)>,
    pub marks: Vec<Mark>,
    pub width: f64,
    pub height: f64,
    left: f64,
    x: Scale,
    y: Scale,
}

impl Chart {
    /// Empty axes, each with its title.
    pub fn new((x_title, x): (&str, Scale), (y_title, y): (&str, Scale), height: f64) -> Self {
        let (x_title, y_title, left) = (x_title.to_owned(), y_title.to_owned(), y.label_width().max(20.0) + 8.0);
        let mut chart = Self { x_title, y_title, legend: vec![], marks: vec![], width: WIDTH, height, left, x, y };
        let (ends, floor) = ([chart.x.low, chart.x.high], chart.y.low);
        for (value, text) in chart.y.ticks.clone() {
            chart.line("grid", ends.map(|end| (end, value)));
            chart.marks.push(Mark::Text { class: "end", x: tenths(left - 6.0), y: chart.place((0.0, value)).1, text });
        }
        chart.line("axis", ends.map(|end| (end, floor)));
        let (half, mut free) = (chart.x.label_width() / 2.0, 0.0);
        for (value, text) in chart.x.ticks.clone() {
            let (x, y) = chart.place((value, floor));
            chart.marks.push(Mark::Path { class: "axis".to_owned(), steps: format!("M{x} {y}v4") });
            let x = tenths(x.min(WIDTH - text.chars().count() as f64 * DIGIT / 2.0));
            if x - half >= free {
                chart.marks.push(Mark::Text { class: "middle", x, y: tenths(y + 13.0), text });
                free = x + half + DIGIT;
            }
        }
        chart
    }

    /// Means in a profile's bins, in a band of its spread. The vertical axis leaves room for `others` too.
    pub fn means(x: (&str, Scale), title: &str, bins: (&Profile, &[f64]), others: &[f64], height: f64) -> Self {
        let (profile, means) = bins;
        let edge = |sign: f64| points(means, &profile.spread).map(|(mean, spread)| mean + sign * spread).collect();
        let (lower, upper): (Vec<f64>, Vec<f64>) = (edge(-1.0), edge(1.0));
        let mut chart = Self::new(x, (title, Scale::around([&lower, &upper, means, others].concat())), height);
        let back: Vec<(f64, f64)> = points(&profile.x, &lower).collect();
        chart.line("c0 band", points(&profile.x, &upper).chain(back.into_iter().rev()));
        chart.bins("c0", &profile.x, means, &profile.share);
        chart
    }

    fn place(&self, (x, y): (f64, f64)) -> (f64, f64) {
        let (width, height) = (WIDTH - self.left - 4.0, self.height - TOP - BOTTOM);
        (tenths(self.left + self.x.along(x) * width), tenths(TOP + (1.0 - self.y.along(y)) * height))
    }

    /// Joins the points. Under a class with a fill, it is their outline.
    pub fn line(&mut self, class: &str, points: impl IntoIterator<Item = (f64, f64)>) {
        let points: Vec<String> = points.into_iter().map(|p| self.place(p)).map(|(x, y)| format!("{x} {y}")).collect();
        if points.len() > 1 {
            self.marks.push(Mark::Path { class: class.to_owned(), steps: format!("M{}", points.join(" ")) });
        }
    }

    /// Marks one point.
    pub fn dot(&mut self, class: &str, point: (f64, f64), radius: f64) {
        let (x, y) = self.place(point);
        self.marks.push(Mark::Dot { class: class.to_owned(), x, y, radius: tenths(radius) });
    }

    /// A line through dots whose areas grow with their bins' shares of the rows.
    pub fn bins(&mut self, class: &str, x: &[f64], y: &[f64], shares: &[f64]) {
        self.line(class, points(x, y));
        points(x, y).zip(shares).for_each(|(point, share)| self.dot(class, point, 1.8 + 4.0 * share.sqrt()));
    }

    /// The line on which both axes agree.
    pub fn diagonal(&mut self) {
        self.line("ideal", [(self.x.low, self.x.low), (self.x.high, self.x.high)]);
        self.name("ideal", "perfect");
    }

    /// Adds a series to the legend.
    pub fn name(&mut self, class: &str, name: &str) {
        self.legend.push((class.to_owned(), name.to_owned()));
    }
}

/// Pairs of coordinates.
pub fn points(x: &[f64], y: &[f64]) -> impl Iterator<Item = (f64, f64)> {
    x.iter().copied().zip(y.iter().copied())
}

fn tenths(value: f64) -> f64 {
    (value * 10.0).round() / 10.0
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(scale: Scale) -> Vec<String> {
        scale.ticks.into_iter().map(|tick| tick.1).collect()
    }

    #[test]
    fn ticks_are_round_and_distinct() {
        assert_eq!(labels(Scale::around([0.1, 0.7])), ["0.2", "0.4", "0.6"]);
        assert_eq!(labels(Scale::around([4_864_900.0, 4_864_900.9]))[..2], ["4,864,900.0", "4,864,900.2"]);
        assert_eq!(labels(Scale::of_counts([1.0, 3.0])), ["1", "2", "3"]);
        assert_eq!(labels(Scale::of_shares([0.9])), ["0%", "20%", "40%", "60%", "80%", "100%"]);
    }

    #[test]
    fn every_value_has_a_place_on_every_scale() {
        for values in [vec![], vec![0.0], vec![5e-324], vec![f64::MIN, f64::MAX], vec![f64::NAN, f64::INFINITY]] {
            let scale = Scale::around(values);
            assert!([f64::MAX, f64::NAN, 0.0].iter().all(|&value| (0.0..=1.0).contains(&scale.along(value))));
            assert!(scale.ticks.iter().all(|tick| tick.0.is_finite()));
        }
    }
}
