//! A surface of two numbers as shaded tiles. That of a place is a map: north is up, and distances are true.

use featsmith::table::stats;

use super::Surface;
use crate::report::axis::PlotAxis;
use crate::report::chart::Chart;
use crate::report::drawing::{Drawing, Picture};
use crate::report::line::HEIGHT;

/// The tiles along each side, and the shades on each side of no change.
const TILES: usize = 44;
const SHADES: i32 = 5;
/// The share of the rows that must lie near a place for the sentence to name it.
const USUAL: f64 = 0.005;
/// The most height of a map.
const MAP_HEIGHT: f64 = 1.7 * HEIGHT;

pub(super) fn draw(surface: &Surface, axes: [&PlotAxis; 2]) -> Drawing {
    let latitude = surface.effect.model.latitude_side(surface.spline);
    let up = latitude.unwrap_or(1);
    let (x, y) = (axes[1 - up], axes[up]);
    let terms = &surface.effect.terms;
    let mut chart = match latitude {
        Some(_) => Chart::shaped((&x.title, x.scale()), (&y.title, y.scale()), aspect(x, y), MAP_HEIGHT),
        None => Chart::new((&x.title, x.scale()), (&y.title, y.scale()), 1.15 * HEIGHT),
    };

    let tiles = tiles(surface, axes, up);
    let sizes: Vec<f64> = tiles.iter().flatten().flatten().map(|effect| effect.abs()).collect();
    let step = stats::quantile(&sizes, None, 0.95).max(f64::MIN_POSITIVE) / f64::from(SHADES);
    let shade = |effect: f64| ((effect / step).round() as i32).clamp(-SHADES, SHADES);
    let class = |shade: i32| format!("shade {}{}", if shade < 0 { "down s" } else { "up s" }, shade.abs());
    for depth in -SHADES..=SHADES {
        let has_it = |column: usize, row: usize| tiles[row][column].is_some_and(|effect| shade(effect) == depth);
        chart.tiles(&class(depth), (TILES, TILES), has_it);
    }
    for misfit in surface.effect.misfits() {
        let &[first, second] = &misfit.at[..] else { continue };
        let dot = surface.effect.dot(misfit, first, surface.at([first, second]));
        chart.ring(&class(shade(dot.effect)), (misfit.at[1 - up], misfit.at[up]));
    }
    for depth in [-SHADES, -2, 0, 2, SHADES] {
        chart.name(&class(depth), &terms.change(f64::from(depth) * step));
    }
    chart.legend_title = terms.title();
    Drawing { picture: Picture::Chart(chart), sentence: sentence(surface, axes), caption: String::new() }
}

/// A map's height over its width. A degree of longitude is shorter away from the equator.
fn aspect(longitude: &PlotAxis, latitude: &PlotAxis) -> f64 {
    let (west, east) = longitude.spread.frame();
    let (south, north) = latitude.spread.frame();
    let shortening = if -90.0 <= south && north <= 90.0 { south.midpoint(north).to_radians().cos() } else { 1.0 };
    ((north - south) / ((east - west) * shortening)).clamp(0.25, 4.0)
}

/// Row after row from the foot, the effect of each tile that has rows. Side `up` runs up the page.
fn tiles(surface: &Surface, axes: [&PlotAxis; 2], up: usize) -> Vec<Vec<Option<f64>>> {
    let middle = |side: usize, tile: usize| axes[side].at_share((tile as f64 + 0.5) / TILES as f64);
    let tile = |column: usize, row: usize| {
        let values = [0, 1].map(|side| middle(side, if side == up { row } else { column }));
        surface.has_rows(values).then(|| surface.at(values))
    };
    (0..TILES).map(|row| (0..TILES).map(|column| tile(column, row)).collect()).collect()
}

/// From the least effect to the greatest, among the places with many rows.
fn sentence(surface: &Surface, axes: [&PlotAxis; 2]) -> String {
    let spline = surface.spline;
    let places = |side: usize| {
        let (low, high) = axes[side].spread.middle;
        let knots = spline.sides[side].knots();
        let round = axes[side].round_values((low, high));
        let ends = [round[0], round[round.len() - 1]];
        knots.iter().copied().filter(|knot| (low..=high).contains(knot)).chain(ends).collect::<Vec<f64>>()
    };
    let least_rows = USUAL * spline.rows.iter().map(|&rows| f64::from(rows)).sum::<f64>();
    let mut usual: Vec<[f64; 2]> = Vec::new();
    for first in places(0) {
        usual.extend(places(1).into_iter().map(|second| [first, second]));
    }
    usual.retain(|&values| surface.has_rows(values) && f64::from(surface.rows_near(values)) >= least_rows);
    usual.sort_by(|&a, &b| surface.at(a).total_cmp(&surface.at(b)));
    let Some((&low, &high)) = usual.first().zip(usual.last()) else { return String::new() };
    let place = |values: [f64; 2]| format!("{} and {}", axes[0].text(values[0]), axes[1].text(values[1]));
    let change = surface.effect.terms.phrase(surface.at(high) - surface.at(low));
    format!("having {} and {} at {}, rather than at {}, {change}", axes[0].name, axes[1].name, place(high), place(low))
}
