//! Names a curve: the line, logarithm, power, reciprocal, hinge or sine that comes nearest to it.

use super::state::{Proposer, State};
use crate::effect::{Form, Shape, Term};
use crate::eval::Tape;
use crate::formula::{Formula, Op};
use crate::random::Rng;
use crate::table::{all_rows, stats};

/// The rows on which closed forms are held against the curve, and the corners of a hinge that are tried.
const ROWS: usize = 512;
const CORNERS: usize = 24;
/// The share of the curve's variance that a closed form must imitate to be priced.
const LEAST_LIKENESS: f64 = 0.8;

pub(in crate::search::auto) struct ClosedForms;

impl Proposer for ClosedForms {
    fn relatives(&mut self, of: &Term, state: &State, _: &mut Rng) -> Vec<Form> {
        let form = &of.effect.form;
        let (Shape::Spline(..), [quantity]) = (&form.shape, &form.arguments()[..]) else { return Vec::new() };
        // A surface holds a part of its side's own effect, and hands that to the curve in the end.
        if state.forms().any(|other| matches!(&other.shape, Shape::Spline(sides, _) if sides.contains(quantity))) {
            return Vec::new();
        }
        let data = state.screen.data.part(&all_rows(state.screen.data.rows().min(ROWS)));
        let (curve, mut tape) = (&of.on_rows()[..data.rows()], Tape::default());
        let (sorted, weights) =
            (stats::sorted(&tape.column(quantity, &data)), Some(&state.model.curvatures()[..data.rows()]));
        let (x, number) = (|| quantity.clone(), Formula::constant);
        let mut bends = Vec::from([Op::Log, Op::Sqrt, Op::Square].map(|op| x().then(op)));
        bends.push(number(1.0).with(Op::Div, x()));
        // Within less than a period, or on a few values, a wave is only a way to write some other bend.
        let is_periodic =
            sorted.chunk_by(|a, b| a == b).count() > CORNERS && sorted[sorted.len() - 1] - sorted[0] > 5.0;
        bends.extend([Op::Sin, Op::Cos].map(|op| x().then(op)).into_iter().filter(|_| is_periodic));
        let step = sorted.len().div_ceil(CORNERS).max(1);
        for window in sorted.iter().step_by(step).collect::<Vec<_>>().windows(3).filter(|three| three[0] < three[1]) {
            let slack = (window[1] - window[0]).min(window[2] - window[1]).max(1e-3 * (window[1] - window[0]));
            let corner = stats::short_between(window[1] - slack, window[1] + slack);
            let shifted =
                if corner < 0.0 { x().with(Op::Add, number(-corner)) } else { x().with(Op::Sub, number(corner)) };
            bends.extend(
                [if corner == 0.0 { x() } else { shifted }, number(corner).with(Op::Sub, x())]
                    .map(|arm| arm.then(Op::Hinge)),
            );
        }
        let (center, size) = stats::mean_and_spread(curve, weights);
        let mut likeness = |closed: Formula| {
            let whole = Formula::product(form.factor.clone().into_iter().chain([closed]))?;
            let values: Vec<f64> = tape.column(&whole, &data);
            let (mean, spread) = stats::mean_and_spread(&values, weights);
            let products: Vec<f64> =
                values.iter().zip(curve).map(|(a, b)| (a - mean) / spread * (b - center) / size).collect();
            Some((stats::mean(&products, weights).powi(2), Form::plain(whole)))
                .filter(|(share, _)| *share >= LEAST_LIKENESS)
        };
        let (line, mut bends) = (likeness(x()), bends.into_iter().filter_map(likeness).collect::<Vec<_>>());
        bends.sort_by(|a, b| b.0.total_cmp(&a.0));
        let admitted = |(_, form): &(f64, Form)| state.plan.constraints.admit(form, &state.sample.data);
        line.into_iter()
            .filter(admitted)
            .chain(bends.into_iter().filter(admitted).take(2))
            .map(|(_, form)| form)
            .collect()
    }
}
