//! Moves what one side of a surface does on average out of the surface. The sum of the effects stays the same.

use super::tidy::{row_weights, with_row_counts};
use crate::formula::{Formula, Lookup, Side, Spline};
use crate::table::{Data, stats};

/// A side without a curve can only get one if its average effect has this share of the model's variance.
const LEAST_MAIN_SHARE: f64 = 0.1;
/// That effect must also be spread over several surfaces, or its one surface must add less than this share to it.
const MOST_INTERACTION_SHARE: f64 = 0.2;

/// Takes the average effect of `argument` out of a surface that has it as a side, and whose rows are counted.
fn take_main_effect(surface: &mut Spline, argument: &Formula) -> Option<Spline> {
    let main_side = surface.sides.iter().position(|side| side.argument() == *argument)?;
    let other_side = 1 - main_side;
    let slots_by_value: Vec<_> = (0..surface.values.len()).map(|position| surface.slots(position)).collect();
    let total_rows = f64::from(surface.rows.iter().sum::<u32>());
    let mut shares = vec![0.0; surface.sides[other_side].size()];
    for (slots, &rows) in slots_by_value.iter().zip(&surface.rows) {
        shares[slots[other_side]] += f64::from(rows) / total_rows;
    }
    let side = surface.sides[main_side].clone();
    let mut means = vec![0.0; side.size()];
    for (slots, value) in slots_by_value.iter().zip(&surface.values) {
        means[slots[main_side]] += shares[slots[other_side]] * value;
    }
    for (slots, value) in slots_by_value.iter().zip(&mut surface.values) {
        *value -= means[slots[main_side]];
    }
    Some(Spline { sides: vec![side], values: means, ..Spline::default() })
}

fn curve_at(curve: &Spline, value: f64) -> f64 {
    curve.at(&[curve.sides[0].place(value, false)])
}

/// The sum of two curves of one quantity, with the knots of both.
fn sum_of_curves(first: &Spline, second: &Spline) -> Spline {
    let mut sides = first.sides.clone();
    let [Side::Knots { knots, .. }] = &mut sides[..] else { return first.clone() };
    let [Side::Knots { knots: second_knots, .. }] = &second.sides[..] else { return first.clone() };
    // The slots after the knots are for special values and missing cells.
    let first_unlisted = &first.values[knots.len()..];
    let second_unlisted = &second.values[second_knots.len()..];
    *knots = stats::sorted(&[&knots[..], second_knots].concat());
    knots.dedup();
    let at_knots = knots.iter().map(|&knot| curve_at(first, knot) + curve_at(second, knot));
    let unlisted = first_unlisted.iter().zip(second_unlisted).map(|(a, b)| a + b);
    let values = at_knots.chain(unlisted).collect();
    Spline { sides, values, ..Spline::default() }
}

/// A curve takes over what its quantity does on average in the surfaces, which keep what two sides do together.
pub(super) fn hand_to_curve(surfaces: &mut [&mut Spline], curve: &mut Spline) {
    let argument = curve.sides[0].argument();
    for surface in surfaces {
        if let Some(main_effect) = take_main_effect(surface, &argument) {
            *curve = sum_of_curves(curve, &main_effect);
        }
    }
}

/// The same for the table of one category.
pub(super) fn hand_to_table(surfaces: &mut [&mut Spline], table: &mut Lookup) {
    let argument = Formula::variable(table.axes[0].variable);
    for surface in surfaces {
        let Some(main_effect) = take_main_effect(surface, &argument) else { continue };
        for cell in &mut table.cells {
            cell.value += curve_at(&main_effect, cell.key as f64);
        }
        table.prior += curve_at(&main_effect, f64::NAN);
    }
}

fn variance(spline: &Spline) -> f64 {
    let (_, spread) = stats::mean_and_spread(&spline.values, Some(&row_weights(spline)));
    spread.powi(2)
}

/// The variance of what a surface's two sides only do together.
fn interaction_variance(surface: &Spline) -> f64 {
    let mut interaction = surface.clone();
    for side in &surface.sides {
        take_main_effect(&mut interaction, &side.argument());
    }
    variance(&interaction)
}

/// Takes up to `most` new curves out of the surfaces: the main effects of a model with this variance that its surfaces
/// only modify. A reader would otherwise look for them in vain.
pub(super) fn hidden_curves(
    surfaces: &mut [&mut Spline],
    model_variance: f64,
    most: usize,
    data: &Data,
) -> Vec<Spline> {
    let sides: Vec<Side> = surfaces.iter().flat_map(|surface| surface.sides.clone()).collect();
    let mut curves = Vec::new();
    for side in sides {
        if curves.len() == most {
            break;
        }
        if !matches!(side, Side::Knots { .. }) {
            continue;
        }
        let mut curve = Spline { values: vec![0.0; side.size()], sides: vec![side], ..Spline::default() };
        if deserves_curve(surfaces, &curve, model_variance, data) {
            hand_to_curve(surfaces, &mut curve);
            curves.push(curve);
        }
    }
    curves
}

/// Whether a curve of zeros would take a main effect out of the surfaces that they only modify. It tries that on
/// copies.
fn deserves_curve(surfaces: &[&mut Spline], zeros: &Spline, model_variance: f64, data: &Data) -> bool {
    let argument = zeros.sides[0].argument();
    let mut copies = Vec::new();
    for surface in surfaces {
        if surface.sides.iter().any(|side| side.argument() == argument) {
            copies.push(Spline::clone(surface));
        }
    }
    let mut main_effect = zeros.clone();
    hand_to_curve(&mut copies.iter_mut().collect::<Vec<_>>(), &mut main_effect);
    let main_variance = variance(&with_row_counts(main_effect, data));
    main_variance > LEAST_MAIN_SHARE * model_variance
        && (copies.len() > 1 || interaction_variance(&copies[0]) < MOST_INTERACTION_SHARE * main_variance)
}
