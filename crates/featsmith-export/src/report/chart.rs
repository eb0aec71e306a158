//! Small plots, as marks for the template to write as SVG. Names go in the captions, which wrap, and never in here.

use featsmith::model::plots::Profile;

use super::effect::Dot;
use super::scale::{Scale, Tick};

/// The colours for series in the style sheet.
pub const COLOURS: usize = 10;
/// A chart is drawn about this wide on every screen, so that its text keeps its size.
const WIDTH: f64 = 360.0;
/// The width of a digit, in a wide font, in a tick's label.
const DIGIT: f64 = 7.0;
const TOP: f64 = 8.0;
const RIGHT: f64 = 4.0;
/// Room for the labels below the plot.
const BOTTOM: f64 = 20.0;
/// The height of a histogram of the rows, as a share of the plot above it.
const FOOT: f64 = 0.17;

/// A chart as the page shows it.
pub struct Figure {
    pub heading: &'static str,
    pub chart: Chart,
    pub caption: String,
}

/// One SVG element. `class` gives its look.
pub enum SvgElement {
    Path { class: String, steps: String },
    Dot { class: String, x: f64, y: f64, radius: f64 },
    Text { class: &'static str, x: f64, y: f64, text: String },
}

/// A plot with its captions.
pub struct Chart {
    /// What the vertical axis shows.
    pub y_title: String,
    /// What the horizontal axis shows.
    pub x_title: String,
    /// The look and the name of each series.
    pub legend: Vec<(String, String)>,
    /// What the series stand for, or empty.
    pub legend_title: String,
    pub elements: Vec<SvgElement>,
    pub width: f64,
    pub height: f64,
    /// The plot's left edge and width.
    left: f64,
    room: f64,
    x: Scale,
    y: Scale,
}

impl Chart {
    /// Empty axes, each with its title.
    pub fn new(x: (&str, Scale), y: (&str, Scale), height: f64) -> Self {
        Self::within(x, y, WIDTH, height)
    }

    /// The same with a plot whose height is `aspect` times its width, as large as fits.
    pub fn shaped(x: (&str, Scale), y: (&str, Scale), aspect: f64, most_height: f64) -> Self {
        let room = (WIDTH - left_edge(&y.1) - RIGHT).min((most_height - TOP - BOTTOM) / aspect);
        Self::within(x, y, room, tenths(TOP + aspect * room + BOTTOM))
    }

    /// A plot that needs less than the whole width stands in its middle.
    fn within((x_title, x): (&str, Scale), (y_title, y): (&str, Scale), most_room: f64, height: f64) -> Self {
        let x_title = x_title.to_owned();
        let y_title = y_title.to_owned();
        let whole_room = WIDTH - left_edge(&y) - RIGHT;
        let room = whole_room.min(most_room);
        let left = left_edge(&y) + (whole_room - room) / 2.0;
        let mut chart = Self {
            x_title,
            y_title,
            legend: vec![],
            legend_title: String::new(),
            elements: vec![],
            width: WIDTH,
            height,
            left,
            room,
            x,
            y,
        };
        let ends = [chart.x.low, chart.x.high];
        let floor = chart.y.low;
        for Tick { value, label: text } in chart.y.ticks.clone() {
            chart.line("grid", ends.map(|end| (end, value)));
            chart.elements.push(SvgElement::Text {
                class: "end",
                x: tenths(left - 6.0),
                y: chart.place((0.0, value)).1,
                text,
            });
        }
        chart.line("axis", ends.map(|end| (end, floor)));
        let half = label_width(&chart.x) / 2.0;
        let mut free = 0.0;
        for Tick { value, label: text } in chart.x.ticks.clone() {
            let (x, y) = chart.place((value, floor));
            chart.elements.push(SvgElement::Path { class: "axis".to_owned(), steps: format!("M{x} {y}v4") });
            let x = tenths(x.min(WIDTH - text.chars().count() as f64 * DIGIT / 2.0));
            if x - half >= free {
                chart.elements.push(SvgElement::Text { class: "middle", x, y: tenths(y + 13.0), text });
                free = x + half + DIGIT;
            }
        }
        chart
    }

    /// Empty axes of changes, with a line at no change and room at the foot for a [`Chart::histogram`].
    pub fn over_rows(x: (&str, Scale), (y_title, mut y): (&str, Scale), height: f64) -> Self {
        y.low -= FOOT * y.high - FOOT * y.low;
        let mut chart = Self::new(x, (y_title, y), height);
        chart.line("axis", [(chart.x.low, 0.0), (chart.x.high, 0.0)]);
        chart
    }

    /// Bars of equal width along the foot, the tallest filling its room.
    pub fn histogram(&mut self, shares: &[f64]) {
        let most = shares.iter().fold(f64::MIN_POSITIVE, |most, &share| most.max(share));
        let bins = shares.len() as f64;
        let bars = (0..).zip(shares).filter(|&(_, &share)| share > 0.0).map(|(bin, share)| {
            let top = (share / most * FOOT / (1.0 + FOOT)).max(0.005);
            self.rectangle(((f64::from(bin) + 0.06) / bins, 0.0), ((f64::from(bin) + 0.94) / bins, top))
        });
        self.elements.push(SvgElement::Path { class: "rows".to_owned(), steps: bars.collect() });
    }

    /// Fills the tiles, of a grid over the whole plot, that `is_chosen` by their column and their row from the foot.
    pub fn tiles(&mut self, class: &str, (columns, rows): (usize, usize), is_chosen: impl Fn(usize, usize) -> bool) {
        let corner = |column: usize, row: usize| (column as f64 / columns as f64, row as f64 / rows as f64);
        let mut steps = String::new();
        for row in 0..rows {
            let chosen: Vec<usize> = (0..columns).filter(|&column| is_chosen(column, row)).collect();
            let runs = chosen.chunk_by(|a, b| a + 1 == *b);
            steps.extend(runs.map(|run| self.rectangle(corner(run[0], row), corner(run[0] + run.len(), row + 1))));
        }
        self.elements.push(SvgElement::Path { class: class.to_owned(), steps });
    }

    /// The outline between two corners, each as its shares of the plot's width and height.
    fn rectangle(&self, from: (f64, f64), to: (f64, f64)) -> String {
        let ((left, foot), (right, top)) = (self.at_shares(from), self.at_shares(to));
        format!("M{left} {foot}H{right}V{top}H{left}z")
    }

    /// Shades so far to each side of a line, unless all the `margins` are zero.
    pub fn band(&mut self, class: &str, x: &[f64], y: &[f64], margins: &[f64]) {
        let edge =
            |sign: f64| points(x, y).zip(margins).map(|((x, y), margin)| (x, y + sign * margin)).collect::<Vec<_>>();
        if margins.iter().any(|&margin| margin > 0.0) {
            self.line(&format!("{class} band"), edge(1.0).into_iter().chain(edge(-1.0).into_iter().rev()));
        }
    }

    /// Means in a profile's bins, in a band of its spread. The vertical axis leaves room for `others` too.
    pub fn means(x: (&str, Scale), title: &str, bins: (&Profile, &[f64]), others: &[f64], height: f64) -> Self {
        let (profile, means) = bins;
        let edge = |sign: f64| points(means, &profile.spread).map(|(mean, spread)| mean + sign * spread).collect();
        let (lower, upper): (Vec<f64>, Vec<f64>) = (edge(-1.0), edge(1.0));
        let mut chart = Self::new(x, (title, Scale::around([&lower, &upper, means, others].concat())), height);
        chart.band("c0", &profile.x, means, &profile.spread);
        chart.bins("c0", &profile.x, means, &profile.share);
        chart
    }

    fn place(&self, (x, y): (f64, f64)) -> (f64, f64) {
        self.at_shares((self.x.along(x), self.y.along(y)))
    }

    fn at_shares(&self, (across, up): (f64, f64)) -> (f64, f64) {
        let height = self.height - TOP - BOTTOM;
        (tenths(self.left + across * self.room), tenths(TOP + (1.0 - up) * height))
    }

    /// Joins the points. Under a class with a fill, it is their outline.
    pub fn line(&mut self, class: &str, points: impl IntoIterator<Item = (f64, f64)>) {
        let points: Vec<String> = points.into_iter().map(|p| self.place(p)).map(|(x, y)| format!("{x} {y}")).collect();
        if points.len() > 1 {
            self.elements.push(SvgElement::Path { class: class.to_owned(), steps: format!("M{}", points.join(" ")) });
        }
    }

    /// Marks one point.
    pub fn dot(&mut self, class: &str, point: (f64, f64), radius: f64) {
        let (x, y) = self.place(point);
        self.elements.push(SvgElement::Dot { class: class.to_owned(), x, y, radius: tenths(radius) });
    }

    /// Marks what groups of rows say, if that lies within the plot.
    pub fn dots(&mut self, class: &str, dots: &[Dot], has_whiskers: bool) {
        let shown = self.y.low..=self.y.high;
        for dot in dots.iter().filter(|dot| shown.contains(&dot.effect)) {
            if has_whiskers {
                self.line(&format!("{class} reach"), [-1.0, 1.0].map(|sign| (dot.x, dot.effect + sign * dot.margin)));
            }
            self.dot(&format!("{class} said"), (dot.x, dot.effect), 2.0);
        }
    }

    /// A ring over shaded tiles, with a shade of its own.
    pub fn ring(&mut self, class: &str, point: (f64, f64)) {
        self.dot("ring", point, 3.2);
        self.dot(class, point, 3.0);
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

fn left_edge(y: &Scale) -> f64 {
    label_width(y).max(20.0) + 8.0
}

fn label_width(scale: &Scale) -> f64 {
    scale.ticks.iter().map(|tick| tick.label.chars().count()).max().unwrap_or(0) as f64 * DIGIT
}
