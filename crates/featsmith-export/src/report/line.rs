//! An effect along one axis: its line with a band, and the sentence that sums it up.

use featsmith::model::plots::Spacing;
use featsmith::table::stats;

use super::axis::PlotAxis;
use super::chart::{Chart, points};
use super::drawing::{Drawing, Picture};
use super::effect::FeatureEffect;
use super::terms::{Terms, with_bands};
use super::words::number;

pub const HEIGHT: f64 = 190.0;
/// A line is straight if it strays from its chord by less than this share of its rise.
const STRAIGHT: f64 = 0.1;
/// A turn, or a change among the usual rows, is worth a word if it is this share of the whole.
const NOTABLE: f64 = 0.25;

/// The places along an axis at which a line with these `corners` is drawn.
pub fn places(axis: &PlotAxis, corners: &[f64]) -> Vec<f64> {
    let (low, high) = axis.spread.ends;
    let steps = if corners.is_empty() || axis.spread.spacing() != Spacing::Even { 48 } else { 1 };
    let even = (0..=steps).map(|step| axis.between((low, high), f64::from(step) / f64::from(steps)));
    stats::sorted(&even.chain(corners.iter().copied().filter(|x| (low..=high).contains(x))).collect::<Vec<_>>())
}

/// `at` gives the effect and its margin at a value.
pub fn draw(axis: &PlotAxis, effect: &FeatureEffect, corners: &[f64], at: &dyn Fn(f64) -> (f64, f64)) -> Drawing {
    let terms = &effect.terms;
    let dots = effect.dots(|x| at(x).0);
    let x = places(axis, corners);
    let (effects, margins): (Vec<f64>, Vec<f64>) = x.iter().map(|&x| at(x)).unzip();
    let y = terms.scale(with_bands(&effects, &margins, &dots));
    let mut chart = Chart::over_rows((&axis.title, axis.scale()), (&terms.title(), y), HEIGHT);
    chart.histogram(&axis.spread.shares);
    chart.band("c0", &x, &effects, &margins);
    chart.line("c0 effect", points(&x, &effects));
    chart.dots("observed", &dots, true);
    Drawing { picture: Picture::Chart(chart), sentence: sentence(axis, terms, &|x| at(x).0), caption: String::new() }
}

/// An effect at round values of an axis.
struct Trace {
    x: Vec<f64>,
    effects: Vec<f64>,
    /// From the least effect to the greatest.
    reach: f64,
}

impl Trace {
    fn between(ends: (f64, f64), axis: &PlotAxis, at: &dyn Fn(f64) -> f64) -> Self {
        let x = axis.round_values(ends);
        let effects: Vec<f64> = x.iter().map(|&x| at(x)).collect();
        let (low, high) = stats::range(&effects);
        Self { x, effects, reach: high - low }
    }
}

/// The greatest change among the usual rows, or among nearly all if little happens there.
pub fn sentence(axis: &PlotAxis, terms: &Terms, at: &dyn Fn(f64) -> f64) -> String {
    sentence_within(axis.spread.ends, axis, terms, at)
}

/// The same where rows only lie within a `range`.
pub fn sentence_within(range: (f64, f64), axis: &PlotAxis, terms: &Terms, at: &dyn Fn(f64) -> f64) -> String {
    let usual = Trace::between(axis.usual_within(range), axis, at);
    let all = Trace::between(axis.nearly_all_within(range), axis, at);
    let Trace { x, effects, reach } = if usual.reach > NOTABLE * all.reach { usual } else { all };
    if reach <= 0.0 || !reach.is_finite() {
        return "it makes no difference to nearly any row".to_owned();
    }
    let (last, (low, high)) = (x.len() - 1, stats::range(&effects));
    let slope = (effects[last] - effects[0]) / (x[last] - x[0]);
    let is_straight =
        points(&x, &effects).all(|(value, y)| (effects[0] + slope * (value - x[0]) - y).abs() < STRAIGHT * reach);
    if is_straight && !axis.is_time() {
        let step = 10f64.powf((x[last] / 2.0 - x[0] / 2.0).log10().floor()).max(f64::from(axis.spread.is_whole));
        return format!("each step of {} in {} {}", number(step, 1), axis.name, terms.phrase(slope * step));
    }
    // Where the line is level at its least or greatest, the sentence speaks of the stretch between.
    let near = |end: f64| (0..=last).filter(|&i| (effects[i] - end).abs() <= 0.01 * reach).collect::<Vec<_>>();
    let pairs = near(low).into_iter().flat_map(|i| near(high).into_iter().map(move |j| (i.min(j), i.max(j))));
    let (from, to) = pairs.min_by_key(|(from, to)| to - from).unwrap_or((0, last));
    let turns = |end: usize, extreme: usize| (effects[end] - effects[extreme]).abs() > NOTABLE * reach;
    let turn = match (turns(0, from), turns(last, to)) {
        (_, true) => ", and beyond that the effect turns back",
        (true, _) => ", and before that the effect runs the other way",
        _ => "",
    };
    let change = terms.phrase(effects[to] - effects[from]);
    format!("going from {} to {} in {} {change}{turn}", axis.text(x[from]), axis.text(x[to]), axis.name)
}
