//! An effect of two things: a map, or a line for each level where one side has only a few.

use featsmith::formula::{Side, Spline};
use featsmith::table::stats;

use super::axis::{PlotAxis, name_of};
use super::chart::{Chart, points};
use super::drawing::{Drawing, Picture};
use super::effect::FeatureEffect;
use super::line::{HEIGHT, places, sentence};
use super::terms::with_bands;
use super::words::{brief, count};

const MOST_LINES: usize = 6;
/// A number of no more knots than this is drawn as levels.
const FEW_KNOTS: usize = 4;
/// The tiles of a map across and up, and its shades on each side of no change.
const TILES_ACROSS: usize = 44;
const TILES_UP: usize = 28;
const SHADES: i32 = 5;
/// The share of the rows that must lie near a place for the sentence to name it.
const USUAL: f64 = 0.005;

/// At least one side has an axis.
pub fn draw(effect: &FeatureEffect, spline: &Spline, axes: [Option<PlotAxis>; 2]) -> Drawing {
    let knots = |side: usize| spline.sides[side].listed();
    match axes {
        [Some(a), Some(b)] if knots(0).min(knots(1)) > FEW_KNOTS => map(effect, spline, [a, b]),
        [Some(a), b] if b.is_none() || knots(0) >= knots(1) => lines(effect, spline, (0, &a), b.as_ref()),
        [a, Some(b)] => lines(effect, spline, (1, &b), a.as_ref()),
        _ => unreachable!("a surface of two categories is drawn as bars"),
    }
}

/// A line along one side for each of the other's fullest slots.
fn lines(
    effect: &FeatureEffect,
    spline: &Spline,
    (along, axis): (usize, &PlotAxis),
    other_axis: Option<&PlotAxis>,
) -> Drawing {
    let schema = &effect.model.schema;
    let side = &spline.sides[along];
    let other = &spline.sides[1 - along];
    let mut rows = vec![0u64; other.size()];
    for (at, &rows_there) in spline.rows.iter().enumerate() {
        rows[spline.slots(at)[1 - along]] += u64::from(rows_there);
    }
    let mut slots: Vec<usize> = (0..other.size()).filter(|&slot| rows[slot] > 0 || slot == 0).collect();
    slots.sort_by_key(|&slot| std::cmp::Reverse(rows[slot]));
    let hidden = slots.split_off(slots.len().min(MOST_LINES)).len();
    slots.sort_unstable();
    let margins = Spline { values: effect.margins(spline.values.len()), ..spline.clone() };
    let at = |of: &Spline, slot: usize, x: f64| {
        let mut places = [side.place(x, false), other.on_slot(slot)];
        places.rotate_left(along);
        of.at(&places)
    };
    let label = |slot: usize| match (other, other_axis) {
        (Side::Knots { knots, .. }, Some(axis)) if slot < knots.len() => axis.text(knots[slot]),
        _ => brief(&other.label(slot, schema)),
    };
    let x = places(axis, if let Side::Knots { knots, .. } = side { knots } else { &[] });
    let line = |&slot: &usize| x.iter().map(|&x| (effect.of(at(spline, slot, x)), at(&margins, slot, x))).unzip();
    let lines: Vec<(Vec<f64>, Vec<f64>)> = slots.iter().map(line).collect();
    // More bands would hide each other.
    let has_bands = lines.len() <= 2;
    let room = lines.iter().flat_map(|(effects, margins)| with_bands(effects, if has_bands { margins } else { &[] }));
    let terms = &effect.terms;
    let name = name_of(&other.argument(), schema);
    let mut chart = Chart::over_rows((&axis.title, axis.scale()), (&terms.title(), terms.scale(room)), HEIGHT);
    chart.histogram(&axis.spread.shares);
    for (series, (&slot, (effects, margins))) in slots.iter().zip(&lines).enumerate() {
        chart.band(&format!("c{series}"), &x, effects, if has_bands { margins } else { &[] });
        chart.line(&format!("c{series} effect"), points(&x, effects));
        chart.name(&format!("c{series}"), &label(slot));
    }
    chart.legend_title = name.clone();
    let reach = |series: usize| {
        let (effects, _) = &lines[series];
        let (low, high) = stats::range(effects);
        (high - low) * (rows[slots[series]] as f64).sqrt()
    };
    let steepest = slots[(0..slots.len()).max_by(|&a, &b| reach(a).total_cmp(&reach(b))).unwrap_or(0)];
    let change = sentence(axis, terms, &|x| effect.of(at(spline, steepest, x)));
    let usual = axis.round_values(axis.spread.middle);
    let along_usual = |slot: usize| usual.iter().map(|&x| effect.of(at(spline, slot, x))).collect::<Vec<f64>>();
    let mut levels: Vec<(f64, usize)> =
        slots.iter().map(|&slot| (stats::mean(&along_usual(slot), None), slot)).collect();
    levels.sort_by(|(a, _), (b, _)| a.total_cmp(b));
    let (least, low) = levels[0];
    let (most, high) = levels[levels.len() - 1];
    let (bottom, top) = stats::range(&along_usual(steepest));
    // It speaks of the gap between the lines or of their slope, whichever is the greater story.
    let sentence = if 2.0 * (most - least) > top - bottom {
        let gap = terms.phrase(most - least);
        let other = &axis.name;
        format!(
            "having {name} “{}” rather than “{}” {gap} on average; how much depends on {other}",
            label(high),
            label(low)
        )
    } else {
        format!("where {name} is {}, {change}", label(steepest))
    };
    Drawing {
        picture: Picture::Chart(chart),
        sentence,
        caption: match hidden {
            0 => String::new(),
            1 => "1 rarer level is not drawn.".to_owned(),
            _ => format!("{} rarer levels are not drawn.", count(hidden as f64)),
        },
    }
}

/// The effect at a value of each side, and the rows near it.
struct Spot {
    effect: f64,
    rows: u32,
}

fn map(effect: &FeatureEffect, spline: &Spline, axes: [PlotAxis; 2]) -> Drawing {
    // A latitude runs up the page, as on any map.
    let across = usize::from(axes[0].name.to_lowercase().starts_with("lat"));
    let x = &axes[across];
    let y = &axes[1 - across];
    let terms = &effect.terms;

    let at = |values: [f64; 2]| {
        let places = [0, 1].map(|side| spline.sides[side].place(values[side], false));
        let [first, second] = places.map(|(slot, share)| slot + usize::from(share > 0.5));
        Spot { effect: effect.of(spline.at(&places)), rows: spline.rows[first * spline.sides[1].size() + second] }
    };
    let tile = |column: usize, row: usize| {
        let middle =
            |axis: &PlotAxis, at: usize, tiles: usize| axis.between(axis.frame(), (at as f64 + 0.5) / tiles as f64);
        let mut values = [middle(x, column, TILES_ACROSS), middle(y, row, TILES_UP)];
        values.rotate_left(across);
        let spot = at(values);
        (spot.rows > 0).then_some(spot.effect)
    };
    let tiles: Vec<Vec<Option<f64>>> =
        (0..TILES_UP).map(|row| (0..TILES_ACROSS).map(|at| tile(at, row)).collect()).collect();
    let sizes: Vec<f64> = tiles.iter().flatten().flatten().map(|effect| effect.abs()).collect();
    let step = stats::quantile(&sizes, None, 0.98).max(f64::MIN_POSITIVE) / f64::from(SHADES);
    let shade = |effect: f64| ((effect / step).round() as i32).clamp(-SHADES, SHADES);
    let class = |shade: i32| format!("shade {}{}", if shade < 0 { "down s" } else { "up s" }, shade.abs());
    let mut chart = Chart::new((&x.title, x.scale()), (&y.title, y.scale()), 1.15 * HEIGHT);
    for depth in -SHADES..=SHADES {
        let has_it = |column: usize, row: usize| tiles[row][column].is_some_and(|effect| shade(effect) == depth);
        chart.tiles(&class(depth), (TILES_ACROSS, TILES_UP), has_it);
    }
    for depth in [-SHADES, -2, 0, 2, SHADES] {
        chart.name(&class(depth), &terms.change(f64::from(depth) * step));
    }
    chart.legend_title = terms.title();

    let knots = |side: usize| {
        let (low, high) = axes[side].spread.ends;
        let all = if let Side::Knots { knots, .. } = &spline.sides[side] { &knots[..] } else { &[] };
        all.iter().map(move |knot| knot.max(low).min(high))
    };
    let least = USUAL * spline.rows.iter().map(|&rows| f64::from(rows)).sum::<f64>();
    let mut usual: Vec<[f64; 2]> = knots(0).flat_map(|a| knots(1).map(move |b| [a, b])).collect();
    usual.retain(|&values| f64::from(at(values).rows) >= least);
    usual.sort_by(|&a, &b| at(a).effect.total_cmp(&at(b).effect));
    let place = |values: [f64; 2]| format!("{} and {}", axes[0].text(values[0]), axes[1].text(values[1]));
    let sentence = usual.first().zip(usual.last()).map_or(String::new(), |(&low, &high)| {
        let names = format!("{} and {}", axes[0].name, axes[1].name);
        let change = terms.phrase(at(high).effect - at(low).effect);
        format!("having {names} at {}, rather than at {}, {change}", place(high), place(low))
    });
    Drawing { picture: Picture::Chart(chart), sentence, caption: String::new() }
}
