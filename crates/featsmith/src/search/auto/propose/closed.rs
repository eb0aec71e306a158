//! Names a curve: the line, logarithm, power, reciprocal, hinge, decay or sine that comes nearest to it.

use super::state::{Proposer, State};
use crate::effect::{Form, Shape, Term};
use crate::eval::Tape;
use crate::formula::{Formula, Op};
use crate::random::Rng;
use crate::sorting::SortByNumber;
use crate::table::{all_rows, stats};

/// The rows on which closed forms are held against the curve, and the corners of a hinge that are tried.
const ROWS: usize = 512;
const CORNERS: usize = 24;
/// The rates of decay that are tried on either side of the middle one.
const RATES: i32 = 16;
/// The share of the curve's variance that a closed form must imitate to be priced.
const LEAST_LIKENESS: f64 = 0.8;
/// A model that leaves less than this share unexplained may have rarer names, such as a decay or the root of a grade.
const LEFT_BY_A_LAW: f64 = 0.03;

pub(in crate::search::auto) struct ClosedForms {
    /// The share of the loss that the whole model removes.
    pub explained: f64,
}

impl Proposer for ClosedForms {
    fn relatives(&self, of: &Term, state: &State, _: &mut Rng) -> Vec<Form> {
        let form = &of.effect.form;
        let (Shape::Spline(..), [quantity]) = (&form.shape, &form.arguments()[..]) else { return Vec::new() };
        // A closed form would have no slots for special values.
        if !quantity.specials(state.schema()).is_empty() {
            return Vec::new();
        }
        // A surface holds a part of its side's own effect, and hands that to the curve in the end.
        if state.forms().any(|other| matches!(&other.shape, Shape::Spline(sides, _) if sides.contains(quantity))) {
            return Vec::new();
        }
        let data = state.screen.data.part(&all_rows(state.screen.data.rows().min(ROWS)));
        let (rows, mut tape) = (data.rows(), Tape::default());
        let (common, rare) = bends(quantity, &stats::sorted(&tape.column(quantity, &data)));
        let (curve, weights) = (of.on_rows(), &state.model.curvatures()[..rows]);
        let residuals: Vec<f64> = state.model.pulls.iter().zip(weights).map(|(pull, weight)| pull / weight).collect();
        let mut name = |closed: Formula| {
            let whole = Formula::product(form.factor.clone().into_iter().chain([closed]))?;
            let values: Vec<f64> = tape.column(&whole, &data);
            let [of_curve, of_residual] = [&curve[..rows], &residuals].map(|goal| share(&values, goal, weights));
            Some(Name { form: Form::plain(whole), of_curve, of_residual })
                .filter(|name| name.of_curve >= LEAST_LIKENESS)
        };
        let line = name(quantity.clone());
        let [mut names, mut rare] = [common, rare].map(|own| own.into_iter().filter_map(&mut name).collect::<Vec<_>>());
        // A curve of a few rows has too few knots to show a law, but the residual without it does.
        let left = |name: &Name| (1.0 - state.model.explained()) * (1.0 - name.of_residual);
        let law = names.iter().chain(&rare).min_by(|a, b| left(a).total_cmp(&left(b))).cloned();
        if 1.0 - self.explained < LEFT_BY_A_LAW {
            names.append(&mut rare);
        }
        names.sort_descending(|item| item.of_curve);
        let admitted = |name: &Name| state.plan.constraints.admit(&name.form, &data);
        let sure = line.into_iter().chain(law.filter(|law| left(law) < LEFT_BY_A_LAW)).filter(admitted);
        sure.chain(names.into_iter().filter(admitted).take(2)).map(|name| name.form).collect()
    }
}

/// A closed form, and the shares that it imitates of the curve and of what the model leaves without that.
#[derive(Clone)]
struct Name {
    form: Form,
    of_curve: f64,
    of_residual: f64,
}

/// The square of the weighted correlation.
fn share(values: &[f64], goal: &[f64], weights: &[f64]) -> f64 {
    let [(mean, spread), (center, size)] = [values, goal].map(|own| stats::mean_and_spread(own, Some(weights)));
    let products: Vec<f64> = values.iter().zip(goal).map(|(a, b)| (a - mean) / spread * (b - center) / size).collect();
    stats::mean(&products, Some(weights)).powi(2)
}

/// The bends of a quantity with these values: those that any model may use, and those that only a law may.
fn bends(quantity: &Formula, sorted: &[f64]) -> (Vec<Formula>, Vec<Formula>) {
    let (x, number) = (|| quantity.clone(), Formula::constant);
    let (mut common, mut rare) = (Vec::new(), Vec::new());
    // On a few values a curve is no longer than a name, and within less than a period a wave is only some other bend.
    let (has_many, tail) = (sorted.chunk_by(|a, b| a == b).count() > CORNERS.min(sorted.len() / 2), sorted.len() / 20);
    let powers = [Op::Log, Op::Sqrt, Op::Square].map(|op| x().then(op));
    (if has_many { &mut common } else { &mut rare }).extend(powers.into_iter().chain([number(1.0).with(Op::Div, x())]));
    if has_many && sorted[sorted.len() - 1 - tail] - sorted[tail] > 5.0 {
        common.extend([Op::Sin, Op::Cos].map(|op| x().then(op)));
    }
    // A decay toward a level, at rates around one for each spread.
    let spread = stats::mean_and_spread(sorted, None).1;
    let rates = (-RATES..=RATES).map(|i| stats::round_digits(4f64.powf(f64::from(i) / f64::from(RATES)) / spread, 2));
    let rates = rates.filter(|rate| (rate * sorted[0]).abs() < 3.0);
    rare.extend(rates.map(|rate| number(-rate).with(Op::Mul, x()).then(Op::Exp)));
    let step = sorted.len().div_ceil(CORNERS).max(1);
    for window in sorted.iter().step_by(step).collect::<Vec<_>>().windows(3).filter(|three| three[0] < three[1]) {
        let slack = (window[1] - window[0]).min(window[2] - window[1]).max(1e-3 * (window[1] - window[0]));
        let corner = stats::short_between(window[1] - slack, window[1] + slack);
        let shifted = if corner < 0.0 { x().with(Op::Add, number(-corner)) } else { x().with(Op::Sub, number(corner)) };
        let arms = [if corner == 0.0 { x() } else { shifted }, number(corner).with(Op::Sub, x())];
        common.extend(arms.map(|arm| arm.then(Op::Hinge)));
    }
    (common, rare)
}
