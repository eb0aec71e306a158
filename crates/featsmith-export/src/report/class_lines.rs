//! What one number does to several classes: a line for each.

use featsmith::formula::{Node, Side, Slots};
use featsmith::model::{By, Model, Source};
use featsmith::table::stats;

use super::axis::PlotAxis;
use super::chart::{COLOURS, Chart, points};
use super::drawing::{Drawing, Picture};
use super::effect::{Dot, value_at};
use super::line::{HEIGHT, places, sentence};
use super::terms::Terms;
use super::words::brief;

/// The lines that are drawn where the classes outnumber the colours.
const MOST_LINES: usize = 6;

/// Features of one number, as their sum acts on each class.
struct ClassEffects<'a> {
    model: &'a Model,
    variable: u32,
    features: Vec<CentredFeature>,
}

struct CentredFeature {
    position: usize,
    center: f64,
    /// One for each class.
    coefs: Vec<f64>,
}

impl<'a> ClassEffects<'a> {
    fn new(model: &'a Model, positions: &[usize]) -> Option<Self> {
        let variable = common_number(model, positions)?;
        let centers = model.explanation(By::Feature).ok()?.centers;
        let inputs = &model.representation.inputs;
        let mut features = Vec::new();
        for &position in positions {
            let input = inputs.iter().position(|input| input.source == Source::Feature(position))?;
            features.push(CentredFeature { position, center: centers[input], coefs: model.coefs(position)? });
        }
        Some(Self { model, variable, features })
    }

    /// The effect on each class, where the number is `x`.
    fn at(&self, x: f64) -> Vec<f64> {
        let mut effects = vec![0.0; self.model.target.classes.len()];
        for feature in &self.features {
            let change = value_at(self.model, feature.position, self.variable, x) - feature.center;
            for (effect, coef) in effects.iter_mut().zip(&feature.coefs) {
                *effect += coef * change;
            }
        }
        effects
    }

    /// What the rows say of a class, if it has a feature to itself.
    fn dots(&self, class: usize) -> Vec<Dot> {
        let is_its_own =
            |feature: &&CentredFeature| (0..).zip(&feature.coefs).all(|(of, &coef)| (coef != 0.0) == (of == class));
        let Some(feature) = self.features.iter().find(is_its_own) else { return Vec::new() };
        if self.model.features()[feature.position].formula.is_condition() {
            return Vec::new();
        }
        let misfits = self.model.plots.misfits.get(feature.position).into_iter().flatten();
        misfits
            .map(|misfit| Dot::new(misfit, feature.coefs[class], misfit.at[0], self.at(misfit.at[0])[class]))
            .collect()
    }

    /// One for each class, the one that changes most first.
    fn lines(&self, x: &[f64]) -> Vec<ClassLine> {
        let at_places: Vec<Vec<f64>> = x.iter().map(|&x| self.at(x)).collect();
        let line = |class| ClassLine {
            class,
            effects: at_places.iter().map(|effects| effects[class]).collect(),
            dots: self.dots(class),
        };
        let mut lines: Vec<ClassLine> = (0..self.model.target.classes.len()).map(line).collect();
        lines.sort_by(|a, b| reach(&b.effects).total_cmp(&reach(&a.effects)));
        lines
    }
}

struct ClassLine {
    class: usize,
    effects: Vec<f64>,
    dots: Vec<Dot>,
}

impl ClassLine {
    /// How much its gap to another line changes.
    fn reach_against(&self, other: &Self) -> f64 {
        reach(&self.effects.iter().zip(&other.effects).map(|(effect, other)| effect - other).collect::<Vec<_>>())
    }
}

/// From the least effect to the greatest.
fn reach(effects: &[f64]) -> f64 {
    let (low, high) = stats::range(effects);
    high - low
}

/// The sum of these features for each class. `None` unless they are several, and each is a function of one number.
pub fn draw(model: &Model, positions: &[usize]) -> Option<Drawing> {
    if positions.len() < 2 {
        return None;
    }
    let effects = ClassEffects::new(model, positions)?;
    let axis = PlotAxis::new(model, positions[0], 0, model.features()[positions[0]].range);
    let mut corners = places(&axis, &[]);
    corners.extend(knots(model, positions));
    let x = places(&axis, &corners);
    let lines = effects.lines(&x);

    let leading = &lines[0];
    let rival = lines.iter().max_by(|a, b| a.reach_against(leading).total_cmp(&b.reach_against(leading)))?;
    let gap = |x: f64| {
        let at_x = effects.at(x);
        at_x[leading.class] - at_x[rival.class]
    };
    let sentence = sentence(&axis, &Terms::of_pair(model, leading.class, rival.class), &gap);
    let caption = "The gap between two lines is the change in the odds of one class against the other.".to_owned();
    Some(Drawing { picture: Picture::Chart(chart(model, &axis, &x, lines)), sentence, caption })
}

fn chart(model: &Model, axis: &PlotAxis, x: &[f64], mut lines: Vec<ClassLine>) -> Chart {
    let classes = &model.target.classes;
    let has_own_colours = classes.len() <= COLOURS;
    if !has_own_colours {
        lines.truncate(MOST_LINES);
    }
    lines.sort_by_key(|line| line.class);

    let terms = Terms::of_each_class();
    let y = terms.scale(lines.iter().flat_map(|line| line.effects.iter().copied()));
    let mut chart = Chart::over_rows((&axis.title, axis.scale()), (&terms.title(), y), HEIGHT);
    chart.histogram(&axis.spread.shares);
    for (series, line) in lines.iter().enumerate() {
        let look = format!("c{}", if has_own_colours { line.class } else { series });
        chart.line(&format!("{look} effect"), points(x, &line.effects));
        chart.dots(&look, &line.dots, true);
        chart.name(&look, &brief(&classes[line.class]));
    }
    if !has_own_colours {
        chart.legend_title = format!("The {MOST_LINES} classes that change most");
    }
    chart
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
