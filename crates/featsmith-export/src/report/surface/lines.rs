//! A surface as a line along one side, for each of the other's few levels or values.

use featsmith::formula::{Place, Side, Spline};
use featsmith::table::stats;

use super::Surface;
use crate::report::axis::{PlotAxis, name_of};
use crate::report::chart::{Chart, points};
use crate::report::drawing::{Drawing, Picture};
use crate::report::effect::Dot;
use crate::report::line::{HEIGHT, places, sentence_within};
use crate::report::terms::with_bands;
use crate::report::words::{brief, count};

const MOST_LINES: usize = 6;

/// One level or value of the other side.
struct Level {
    label: String,
    /// A level's code is its value, and a missing cell or a special value has none.
    value: f64,
    place: Place,
    rows: f64,
}

/// The effect at one level, as far along the axis as it has rows.
struct LevelLine {
    level: Level,
    x: Vec<f64>,
    effects: Vec<f64>,
    margins: Vec<f64>,
    dots: Vec<Dot>,
}

/// Side `along` has this `axis`.
pub(super) fn draw(surface: &Surface, along: usize, axis: &PlotAxis) -> Drawing {
    let mut levels = levels(surface, 1 - along);
    let rows: Vec<f64> = levels.iter().map(|level| level.rows).collect();
    let fullest = stats::greatest(&rows, MOST_LINES);
    let hidden = levels.len() - fullest.len();
    levels = (0..).zip(levels).filter(|(position, _)| fullest.contains(position)).map(|(_, level)| level).collect();
    let lines: Vec<LevelLine> = levels.into_iter().filter_map(|level| line(surface, along, axis, level)).collect();

    let name = name_of(&surface.spline.sides[1 - along].argument(), &surface.effect.model.schema);
    let caption = match hidden {
        0 => String::new(),
        1 => "1 rarer level is not drawn.".to_owned(),
        _ => format!("{} rarer levels are not drawn.", count(hidden as f64)),
    };
    let sentence = sentence(surface, along, axis, &lines, &name).unwrap_or_default();
    Drawing { picture: Picture::Chart(chart(surface, axis, &lines, name)), sentence, caption }
}

/// Those of one side that have rows.
fn levels(surface: &Surface, side: usize) -> Vec<Level> {
    let spline = surface.spline;
    let of_side = &spline.sides[side];
    let level = |label: String, value: f64, place: Place, slot: usize| {
        let there = (0..spline.rows.len()).filter(|&position| spline.slots(position)[side] == slot);
        Level { label, value, place, rows: there.map(|position| f64::from(spline.rows[position])).sum() }
    };
    let of_slot = |slot: usize, value: f64| {
        level(brief(&of_side.label(slot, &surface.effect.model.schema)), value, of_side.on_slot(slot), slot)
    };
    let mut levels = Vec::new();
    if let Side::Levels { codes, .. } = of_side {
        levels.extend(codes.iter().enumerate().map(|(slot, &code)| of_slot(slot, code.into())));
    }
    if let Some(axis) = &surface.axes[side] {
        for &value in axis.values.iter().flatten() {
            levels.push(level(axis.text(value), value, of_side.place(value, false), of_side.nearest_slot(value)));
        }
    }
    levels.extend((of_side.listed()..of_side.size()).map(|slot| of_slot(slot, f64::NAN)));
    levels.retain(|level| level.rows > 0.0);
    levels
}

impl Level {
    /// The value of a `surface` at this level, where side `along` is `x`.
    fn value_of(&self, surface: &Spline, along: usize, x: f64) -> f64 {
        surface.at(&in_order(along, surface.sides[along].place(x, false), self.place))
    }

    fn effect(&self, surface: &Surface, along: usize, x: f64) -> f64 {
        surface.effect.of(self.value_of(surface.spline, along, x))
    }
}

/// Something of side `along` and something of the other, in the order of the sides.
fn in_order<T>(along: usize, of_along: T, of_other: T) -> [T; 2] {
    if along == 0 { [of_along, of_other] } else { [of_other, of_along] }
}

fn line(surface: &Surface, along: usize, axis: &PlotAxis, level: Level) -> Option<LevelLine> {
    let knots = surface.spline.sides[along].knots();
    let mut x = places(axis, &[knots, &axis.round_values(axis.spread.ends)].concat());
    // No footprint tells where the rows of a missing number lie.
    if !level.value.is_nan() || surface.axes[1 - along].is_none() {
        let has_rows = |x: &f64| surface.has_rows(in_order(along, *x, level.value));
        x = x[x.iter().position(has_rows)?..=x.iter().rposition(has_rows)?].to_vec();
    }
    let margins = Spline { values: surface.effect.margins(surface.spline.values.len()), ..surface.spline.clone() };
    let of_level = surface.effect.misfits().iter().filter(|misfit| misfit.at.get(1 - along) == Some(&level.value));
    let dots = of_level.filter_map(|misfit| {
        let x = *misfit.at.get(along)?;
        Some(surface.effect.dot(misfit, x, level.effect(surface, along, x)))
    });
    Some(LevelLine {
        effects: x.iter().map(|&x| level.effect(surface, along, x)).collect(),
        margins: x.iter().map(|&x| level.value_of(&margins, along, x)).collect(),
        dots: dots.collect(),
        x,
        level,
    })
}

fn chart(surface: &Surface, axis: &PlotAxis, lines: &[LevelLine], name: String) -> Chart {
    // More bands and whiskers would hide each other.
    let has_bands = lines.len() <= 2;
    let margins = |line: &'_ LevelLine| if has_bands { line.margins.clone() } else { Vec::new() };
    let room = lines.iter().flat_map(|line| with_bands(&line.effects, &margins(line), &line.dots));
    let terms = &surface.effect.terms;
    let mut chart = Chart::over_rows((&axis.title, axis.scale()), (&terms.title(), terms.scale(room)), HEIGHT);
    chart.histogram(&axis.spread.shares);
    for (series, line) in lines.iter().enumerate() {
        let look = format!("c{series}");
        chart.band(&look, &line.x, &line.effects, &margins(line));
        chart.line(&format!("{look} effect"), points(&line.x, &line.effects));
        chart.dots(&look, &line.dots, has_bands);
        chart.name(&look, &line.level.label);
    }
    chart.legend_title = name;
    chart
}

/// It speaks of the gap between the lines or of their slope, whichever is the greater story. `name` is the other side's.
fn sentence(surface: &Surface, along: usize, axis: &PlotAxis, lines: &[LevelLine], name: &str) -> Option<String> {
    let terms = &surface.effect.terms;
    let usual_effects = |line: &LevelLine| {
        let usual = axis.round_values(axis.usual_within(stats::range(&line.x)));
        usual.into_iter().map(|x| line.level.effect(surface, along, x)).collect::<Vec<f64>>()
    };
    let reach = |line: &LevelLine| {
        let (low, high) = stats::range(&usual_effects(line));
        high - low
    };
    let weight = |line: &LevelLine| reach(line) * line.level.rows.sqrt();
    let height = |line: &LevelLine| stats::mean(&usual_effects(line), None);
    let steepest = lines.iter().max_by(|a, b| weight(a).total_cmp(&weight(b)))?;
    let lowest = lines.iter().min_by(|a, b| height(a).total_cmp(&height(b)))?;
    let highest = lines.iter().max_by(|a, b| height(a).total_cmp(&height(b)))?;
    let gap = height(highest) - height(lowest);
    if 2.0 * gap > reach(steepest) {
        let (high, low) = (&highest.level.label, &lowest.level.label);
        let gap = terms.phrase(gap);
        return Some(format!(
            "having {name} “{high}” rather than “{low}” {gap} on average; how much depends on {}",
            axis.name
        ));
    }
    let at = |x: f64| steepest.level.effect(surface, along, x);
    Some(format!(
        "where {name} is {}, {}",
        steepest.level.label,
        sentence_within(stats::range(&steepest.x), axis, terms, &at)
    ))
}
