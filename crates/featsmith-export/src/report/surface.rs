//! An effect of two things: shaded tiles, or a line for each level where one side has only a few.

mod lines;
mod tiles;

use featsmith::formula::Spline;
use featsmith::model::plots::Footprint;

use super::axis::PlotAxis;
use super::drawing::Drawing;
use super::effect::FeatureEffect;

/// A number of no more values than this is drawn as levels.
const FEW_VALUES: usize = 4;

/// A surface, with an axis for each side that is a number.
struct Surface<'a> {
    effect: &'a FeatureEffect<'a>,
    spline: &'a Spline,
    axes: [Option<PlotAxis>; 2],
    footprint: Option<&'a Footprint>,
}

/// At least one side has an axis.
pub fn draw(effect: &FeatureEffect, spline: &Spline, axes: [Option<PlotAxis>; 2]) -> Drawing {
    let footprint = effect.model.plots.footprints.get(effect.position).and_then(Option::as_ref);
    let surface = Surface { effect, spline, axes, footprint };
    let values = |axis: &PlotAxis| axis.values.as_ref().map_or(usize::MAX, Vec::len);
    match &surface.axes {
        [Some(a), Some(b)] if values(a).min(values(b)) > FEW_VALUES => tiles::draw(&surface, [a, b]),
        [Some(a), b] if b.as_ref().is_none_or(|b| values(a) >= values(b)) => lines::draw(&surface, 0, a),
        [_, Some(b)] => lines::draw(&surface, 1, b),
        _ => unreachable!("a surface of two categories is drawn as bars"),
    }
}

impl Surface<'_> {
    /// The effect at a value or level of each side.
    fn at(&self, values: [f64; 2]) -> f64 {
        self.effect.of(self.spline.at(&[0, 1].map(|side| self.spline.sides[side].place(values[side], false))))
    }

    /// The training rows whose nearest knots are those of this place.
    fn rows_near(&self, values: [f64; 2]) -> u32 {
        let [first, second] = [0, 1].map(|side| self.spline.sides[side].nearest_slot(values[side]));
        self.spline.rows[first * self.spline.sides[1].size() + second]
    }

    fn has_rows(&self, values: [f64; 2]) -> bool {
        let spreads = [0, 1].map(|side| self.axes[side].as_ref().map(|axis| &axis.spread));
        match self.footprint {
            Some(footprint) => footprint.has_rows(values, self.spline, spreads),
            None => self.rows_near(values) > 0,
        }
    }
}
