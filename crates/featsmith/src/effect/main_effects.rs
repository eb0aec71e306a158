//! Moves what one side of a surface does on average out of the surface. The sum of the effects stays the same.

use crate::eval::Tape;
use crate::formula::{Formula, Lookup, Side, Spline};
use crate::table::{Data, stats};

/// A side without a curve gets one if its average effect has this share of the model's variance, and if it is spread
/// over several surfaces or the surface adds less than this share to it.
const HIDDEN: (f64, f64) = (0.1, 0.2);

/// The spline with the rows nearest to each of its values.
pub(super) fn counted(mut spline: Spline, data: &Data) -> Spline {
    spline.rows = vec![0; spline.values.len()];
    Tape::default().nearest(&spline, data).into_iter().for_each(|at| spline.rows[at] += 1);
    spline
}

/// Takes the average effect of `argument` out of a counted surface that has it as a side.
fn take_mean(surface: &mut Spline, argument: &Formula) -> Option<Spline> {
    let own = surface.sides.iter().position(|side| side.argument() == *argument)?;
    let slots: Vec<_> = (0..surface.values.len()).map(|at| surface.slots(at)).collect();
    let (side, total) = (surface.sides[own].clone(), f64::from(surface.rows.iter().sum::<u32>()));
    let (mut shares, mut means) = (vec![0.0; surface.sides[1 - own].size()], vec![0.0; side.size()]);
    slots.iter().zip(&surface.rows).for_each(|(at, &rows)| shares[at[1 - own]] += f64::from(rows) / total);
    slots.iter().zip(&surface.values).for_each(|(at, value)| means[at[own]] += shares[at[1 - own]] * value);
    slots.iter().zip(&mut surface.values).for_each(|(at, value)| *value -= means[at[own]]);
    Some(Spline { sides: vec![side], values: means, ..Spline::default() })
}

fn at(curve: &Spline, value: f64) -> f64 {
    curve.at(&[curve.sides[0].place(value, false)])
}

/// The sum of two curves of one quantity, with the knots of both.
fn sum(a: &Spline, b: &Spline) -> Spline {
    let mut sides = a.sides.clone();
    let ([Side::Knots { knots, .. }], [Side::Knots { knots: more, .. }]) = (&mut sides[..], &b.sides[..]) else {
        return a.clone();
    };
    let apart = a.values[knots.len()..].iter().zip(&b.values[more.len()..]).map(|(a, b)| a + b);
    *knots = stats::sorted(&[&knots[..], more].concat());
    knots.dedup();
    let values = knots.iter().map(|&knot| at(a, knot) + at(b, knot)).chain(apart).collect();
    Spline { sides, values, ..Spline::default() }
}

/// A curve takes over what its quantity does on average in the surfaces, which keep what two sides do together.
pub(super) fn hand_to_curve(surfaces: &mut [&mut Spline], curve: &mut Spline) {
    let argument = curve.sides[0].argument();
    for mean in surfaces.iter_mut().filter_map(|surface| take_mean(surface, &argument)) {
        *curve = sum(curve, &mean);
    }
}

/// The same for the table of one category.
pub(super) fn hand_to_table(surfaces: &mut [&mut Spline], table: &mut Lookup) {
    let argument = Formula::variable(table.axes[0].variable);
    for mean in surfaces.iter_mut().filter_map(|surface| take_mean(surface, &argument)) {
        table.cells.iter_mut().for_each(|cell| cell.value += at(&mean, cell.key as f64));
        table.prior += at(&mean, f64::NAN);
    }
}

fn variance(spline: &Spline) -> f64 {
    let rows: Vec<f64> = spline.rows.iter().map(|&rows| rows.into()).collect();
    stats::mean_and_spread(&spline.values, Some(&rows)).1.powi(2)
}

/// The variance of what a surface's two sides only do together.
fn joint_variance(surface: &Spline) -> f64 {
    let mut joint = surface.clone();
    surface.sides.iter().for_each(|side| _ = take_mean(&mut joint, &side.argument()));
    variance(&joint)
}

/// Takes up to `most` new curves out of the surfaces: the main effects of a model with this `total` variance that its
/// surfaces only modify. A reader would otherwise look for them in vain.
pub(super) fn hidden_curves(surfaces: &mut [&mut Spline], total: f64, most: usize, data: &Data) -> Vec<Spline> {
    let sides: Vec<Side> = surfaces.iter().flat_map(|surface| surface.sides.clone()).collect();
    let hidden = |side: Side| {
        let has_side = |surface: &&&mut Spline| surface.sides.iter().any(|own| own.argument() == side.argument());
        let mut copies: Vec<Spline> = surfaces.iter().filter(has_side).map(|surface| Spline::clone(surface)).collect();
        let is_modified =
            |alone: f64, copies: &[Spline]| copies.len() > 1 || joint_variance(&copies[0]) < HIDDEN.1 * alone;
        let mut curve = Spline { values: vec![0.0; side.size()], sides: vec![side], ..Spline::default() };
        let mut trial = curve.clone();
        hand_to_curve(&mut copies.iter_mut().collect::<Vec<_>>(), &mut trial);
        let alone = variance(&counted(trial, data));
        (alone > HIDDEN.0 * total && is_modified(alone, &copies)).then(|| {
            hand_to_curve(surfaces, &mut curve);
            curve
        })
    };
    sides.into_iter().filter(|side| matches!(side, Side::Knots { .. })).filter_map(hidden).take(most).collect()
}
