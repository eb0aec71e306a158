//! Names a curve: the line, logarithm, power, reciprocal, hinge, decay or sine that comes nearest to it.

use super::state::{Proposer, State};
use crate::effect::{EffectTerm, Form, Shape};
use crate::eval::Tape;
use crate::formula::{Formula, Op};
use crate::random::Rng;
use crate::sorting::SortByNumber;
use crate::table::{Data, all_rows, stats};

/// The rows on which closed forms are held against the curve.
const ROWS: usize = 512;
/// The corners of a hinge that are tried.
const CORNERS: usize = 24;
/// The rates of decay that are tried on either side of the middle one.
const RATES: i32 = 16;
/// The share of the curve's variance that a closed form must explain to be priced.
const LEAST_LIKENESS: f64 = 0.8;
/// A model that leaves less than this share unexplained may have rarer names, such as a decay or the root of a grade.
const LEFT_BY_A_LAW: f64 = 0.03;

pub(in crate::search::auto) struct ClosedForms {
    /// The share of the loss that the whole model removes.
    pub explained: f64,
}

impl Proposer for ClosedForms {
    fn relatives(&self, term: &EffectTerm, state: &State, _: &mut Rng) -> Vec<Form> {
        let form = &term.effect.form;
        let (Shape::Spline(..), [quantity]) = (&form.shape, &form.arguments()[..]) else { return Vec::new() };
        if !may_be_named(quantity, state) {
            return Vec::new();
        }
        let rows = state.screen.data.rows().min(ROWS);
        let data = state.screen.data.part(&all_rows(rows));
        let weights = &state.model.curvatures()[..rows];
        let negative_gradients = state.model.negative_gradients.iter();
        let residuals = negative_gradients.zip(weights).map(|(gradient, weight)| gradient / weight).collect();
        let mut namer = CurveNamer {
            factor: form.factor.as_ref(),
            data: &data,
            curve: standardised(term.on_rows()[..rows].to_vec(), weights),
            residuals: standardised(residuals, weights),
            weights,
            tape: Tape::default(),
        };
        let bends = Bends::new(quantity, &stats::sorted(&namer.tape.column(quantity, &data)));
        let line = namer.name(quantity.clone());
        let mut names = namer.names(bends.common);
        let mut rare_names = namer.names(bends.rare);
        // A curve of a few rows has too few knots to show a law, but the residual without it does.
        let left_by = |name: &CurveName| (1.0 - state.model.explained()) * (1.0 - name.share_of_residual);
        let closest = names.iter().chain(&rare_names).min_by(|a, b| left_by(a).total_cmp(&left_by(b)));
        let law = closest.filter(|name| left_by(name) < LEFT_BY_A_LAW).cloned();
        if 1.0 - self.explained < LEFT_BY_A_LAW {
            names.append(&mut rare_names);
        }
        names.sort_descending(|name| name.share_of_curve);
        let is_admitted = |name: &CurveName| state.plan.constraints.admit(&name.form, &data);
        let always_tried = line.into_iter().chain(law).filter(is_admitted);
        let nearest = names.into_iter().filter(is_admitted).take(2);
        always_tried.chain(nearest).map(|name| name.form).collect()
    }
}

/// Takes a name back: it offers the line and the curve of the one number that a closed form reads.
pub(in crate::search::auto) struct LineOrCurve;

impl Proposer for LineOrCurve {
    fn relatives(&self, term: &EffectTerm, state: &State, _: &mut Rng) -> Vec<Form> {
        let [id] = term.effect.form.variables()[..] else { return Vec::new() };
        vec![Form::plain(Formula::variable(id)), state.effect_of(Formula::variable(id))]
    }
}

/// Whether a closed form could stand for the curve of a quantity.
fn may_be_named(quantity: &Formula, state: &State) -> bool {
    // A closed form would have no slots for special values.
    quantity.specials(state.schema()).is_empty()
}

/// A closed form, and the shares that it explains of the curve and of what the model leaves without that.
#[derive(Clone)]
struct CurveName {
    form: Form,
    share_of_curve: f64,
    share_of_residual: f64,
}

/// Holds closed forms against one curve, on a few rows.
struct CurveNamer<'a> {
    /// What the curve is multiplied by.
    factor: Option<&'a Formula>,
    data: &'a Data,
    /// This and the residuals are standardised.
    curve: Vec<f64>,
    residuals: Vec<f64>,
    weights: &'a [f64],
    tape: Tape<f64>,
}

impl CurveNamer<'_> {
    /// `None` for a bend that is not like the curve.
    fn name(&mut self, bend: Formula) -> Option<CurveName> {
        let formula = Formula::product(self.factor.cloned().into_iter().chain([bend]))?;
        let values = self.tape.column(&formula, self.data);
        let values = standardised(values, self.weights);
        let squared_correlation = |others: &[f64]| {
            let products: Vec<f64> = values.iter().zip(others).map(|(value, other)| value * other).collect();
            stats::mean(&products, Some(self.weights)).powi(2)
        };
        let share_of_curve = squared_correlation(&self.curve);
        (share_of_curve >= LEAST_LIKENESS).then(|| CurveName {
            form: Form::plain(formula),
            share_of_curve,
            share_of_residual: squared_correlation(&self.residuals),
        })
    }

    fn names(&mut self, bends: Vec<Formula>) -> Vec<CurveName> {
        bends.into_iter().filter_map(|bend| self.name(bend)).collect()
    }
}

fn standardised(mut values: Vec<f64>, weights: &[f64]) -> Vec<f64> {
    stats::standardise(&mut values, Some(weights));
    values
}

/// The functions of a quantity that might name its curve.
#[derive(Default)]
struct Bends {
    /// Those that any model may use.
    common: Vec<Formula>,
    /// Those that only a law may.
    rare: Vec<Formula>,
}

impl Bends {
    /// For a quantity with these values.
    fn new(quantity: &Formula, sorted: &[f64]) -> Self {
        let mut bends = Self::default();
        let distinct = sorted.chunk_by(|a, b| a == b).count();
        // On a few values a curve is no longer than a name.
        if distinct > CORNERS.min(sorted.len() / 2) {
            bends.common.extend(powers(quantity));
            // Within less than a period a wave is only some other bend.
            let tail = sorted.len() / 20;
            if sorted[sorted.len() - 1 - tail] - sorted[tail] > 5.0 {
                bends.common.extend([Op::Sin, Op::Cos].map(|op| quantity.clone().then(op)));
            }
        } else {
            bends.rare.extend(powers(quantity));
        }
        bends.rare.extend(decays(quantity, sorted));
        bends.common.extend(hinges(quantity, sorted));
        bends
    }
}

/// The logarithm, the root, the square and the reciprocal.
fn powers(quantity: &Formula) -> [Formula; 4] {
    let x = || quantity.clone();
    [x().then(Op::Log), x().then(Op::Sqrt), x().then(Op::Square), Formula::constant(1.0).with(Op::Div, x())]
}

/// Decays toward a level, at rates around one for each spread.
fn decays(quantity: &Formula, sorted: &[f64]) -> Vec<Formula> {
    let (_, spread) = stats::mean_and_spread(sorted, None);
    let mut decays = Vec::new();
    for step in -RATES..=RATES {
        let rate = stats::round_digits(4f64.powf(f64::from(step) / f64::from(RATES)) / spread, 2);
        if (rate * sorted[0]).abs() < 3.0 {
            decays.push(Formula::constant(-rate).with(Op::Mul, quantity.clone()).then(Op::Exp));
        }
    }
    decays
}

/// A rising and a falling hinge at a short number near each of some quantiles.
fn hinges(quantity: &Formula, sorted: &[f64]) -> Vec<Formula> {
    let step = sorted.len().div_ceil(CORNERS).max(1);
    let quantiles: Vec<f64> = sorted.iter().copied().step_by(step).collect();
    let mut hinges = Vec::new();
    for neighbours in quantiles.windows(3).filter(|neighbours| neighbours[0] < neighbours[1]) {
        let middle = neighbours[1];
        let gap_below = middle - neighbours[0];
        let gap_above = neighbours[2] - middle;
        let leeway = gap_below.min(gap_above).max(1e-3 * gap_below);
        let corner = stats::short_between(middle - leeway, middle + leeway);
        let rising = if corner == 0.0 {
            quantity.clone()
        } else if corner < 0.0 {
            quantity.clone().with(Op::Add, Formula::constant(-corner))
        } else {
            quantity.clone().with(Op::Sub, Formula::constant(corner))
        };
        let falling = Formula::constant(corner).with(Op::Sub, quantity.clone());
        hinges.push(rising.then(Op::Hinge));
        hinges.push(falling.then(Op::Hinge));
    }
    hinges
}
