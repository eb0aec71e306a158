//! What one number does to several classes: a line for each.

use featsmith::formula::{Node, Side, Slots};
use featsmith::model::{By, Model, Source};
use featsmith::table::stats;

use super::axis::PlotAxis;
use super::chart::{COLOURS, Chart, points};
use super::effect::value_at;
use super::line::{HEIGHT, places};
use super::terms::Terms;
use super::words::brief;

/// The lines that are drawn where the classes outnumber the colours.
const MOST_LINES: usize = 6;

struct ClassLine {
    class: usize,
    effects: Vec<f64>,
}

impl ClassLine {
    /// From its least effect to its greatest.
    fn reach(&self) -> f64 {
        let (low, high) = stats::range(&self.effects);
        high - low
    }
}

/// The sum of these features for each class. `None` unless they are several, and each is a function of one number.
pub fn draw(model: &Model, positions: &[usize]) -> Option<Chart> {
    if positions.len() < 2 {
        return None;
    }
    let variable = common_number(model, positions)?;
    let axis = PlotAxis::new(model, positions[0], 0, model.features()[positions[0]].range);
    let mut corners = places(&axis, &[]);
    corners.extend(knots(model, positions));
    let x = places(&axis, &corners);

    let classes = &model.target.classes;
    let has_own_colours = classes.len() <= COLOURS;
    let mut lines = class_lines(model, positions, variable, &x)?;
    let moved = lines.len();
    if !has_own_colours {
        lines.sort_by(|a, b| b.reach().total_cmp(&a.reach()));
        lines.truncate(MOST_LINES);
    }

    let terms = Terms::of_each_class();
    let y = terms.scale(lines.iter().flat_map(|line| line.effects.iter().copied()));
    let mut chart = Chart::over_rows((&axis.title, axis.scale()), (&terms.title(), y), HEIGHT);
    chart.histogram(&axis.spread.shares);
    for (series, line) in lines.iter().enumerate() {
        let look = format!("c{}", if has_own_colours { line.class } else { series });
        chart.line(&format!("{look} effect"), points(&x, &line.effects));
        chart.name(&look, &brief(&classes[line.class]));
    }
    if lines.len() < moved {
        chart.legend_title = format!("The {} that change most, of {moved}", lines.len());
    }
    Some(chart)
}

/// The variable of many values that is the one axis of all these features.
fn common_number(model: &Model, positions: &[usize]) -> Option<u32> {
    let mut variable = None;
    for &position in positions {
        let formula = &model.features()[position].formula;
        let axes = formula.axes(&model.schema);
        let [axis] = &axes[..] else { return None };
        let [Node::Var(id)] = *axis.nodes() else { return None };
        if matches!(formula.slots(), Some((Slots::Table(_), _))) || model.schema.variable(id).levels().is_some() {
            return None;
        }
        variable = Some(id);
    }
    variable
}

fn knots(model: &Model, positions: &[usize]) -> Vec<f64> {
    let mut all = Vec::new();
    for &position in positions {
        if let Some((Slots::Spline(spline), _)) = model.features()[position].formula.slots()
            && let Side::Knots { knots, .. } = &spline.sides[0]
        {
            all.extend_from_slice(knots);
        }
    }
    all
}

/// One for each class that the features move, against their averages.
fn class_lines(model: &Model, positions: &[usize], variable: u32, x: &[f64]) -> Option<Vec<ClassLine>> {
    let centers = model.explanation(By::Feature).ok()?.centers;
    let level_line = |class| ClassLine { class, effects: vec![0.0; x.len()] };
    let mut lines: Vec<ClassLine> = (0..model.target.classes.len()).map(level_line).collect();
    for &position in positions {
        let input = model.representation.inputs.iter().position(|input| input.source == Source::Feature(position))?;
        let changes: Vec<f64> = x.iter().map(|&x| value_at(model, position, variable, x) - centers[input]).collect();
        for (line, coef) in lines.iter_mut().zip(model.coefs(position)?) {
            for (effect, change) in line.effects.iter_mut().zip(&changes) {
                *effect += coef * change;
            }
        }
    }
    lines.retain(|line| line.reach() > 0.0);
    Some(lines)
}
