use super::*;
use crate::formula::Formula;

fn side(count: usize) -> Side {
    let knots = (0..count).map(|knot| knot as f64).collect();
    Side::Knots { quantity: Formula::variable(0), knots, specials: Vec::new(), infinity_is_missing: false }
}

/// Each slot has 100 rows of unit noise to itself.
fn simpler(sides: Vec<Side>, values: Vec<f64>, rules: ShapeRules, prices: ShapePrices) -> Spline {
    let gram = Matrix::from_fn(values.len(), values.len(), |row, column| 100.0 * f64::from(row == column));
    let noise = Noise { dispersion: 1.0, design_effect: 1.0 };
    simplified(Spline { sides, values, ..Spline::default() }, &gram, noise, rules, prices)
}

/// Its knots and their values.
fn curve(values: &[f64], rules: ShapeRules, prices: ShapePrices) -> (Vec<f64>, Vec<f64>) {
    let spline = simpler(vec![side(values.len())], [values, &[0.0]].concat(), rules, prices);
    let Side::Knots { knots, .. } = &spline.sides[0] else { unreachable!() };
    let rounded = spline.values[..knots.len()].iter().map(|value| (value * 1e3).round() / 1e3);
    (knots.clone(), rounded.collect())
}

const FREE: ShapeRules = ShapeRules { slopes: &[], cycles: &[false, false] };

#[test]
fn only_knots_at_a_bend_are_kept() {
    assert_eq!(curve(&[0.0, 1.0, 2.0, 2.0, 2.0], FREE, ShapePrices::LEAST), (vec![0.0, 2.0, 4.0], vec![0.0, 2.0, 2.0]));
}

#[test]
fn a_dip_is_levelled_if_it_gains_less_than_its_two_turns() {
    // Pooling 1.2 and 1 loses ½ · 100 · (0.1² + 0.1²) = 1 nat.
    let values = [0.0, 1.2, 1.0, 3.0];
    let at_price = |luck_of_turn: f64| curve(&values, FREE, ShapePrices { luck_of_turn, ..ShapePrices::LEAST }).1;
    assert_eq!(at_price(0.49), values);
    assert_eq!(at_price(0.51), [0.0, 1.1, 1.1, 3.0]);
}

#[test]
fn a_cycle_stays_closed_and_an_order_is_kept() {
    let dear = ShapePrices { curve_value: 20.0, ..ShapePrices::LEAST };
    let (knots, values) = curve(&[0.0, 0.5, 2.0, 1.6, 1.0, 0.9, 0.0], ShapeRules { cycles: &[true], ..FREE }, dear);
    assert!(knots.len() < 7 && values[0] == values[knots.len() - 1], "{values:?}");
    let rising = ShapeRules { slopes: &[Trend::Rising], ..FREE };
    let (knots, values) = curve(&[0.0, 1.4, 2.0, 2.0, 2.0, 2.0], rising, dear);
    assert!(knots.len() < 6 && values.is_sorted(), "{values:?}");
}

#[test]
fn a_surface_loses_whole_lines_of_knots() {
    let value = |position: usize| (position / 6) as f64 * (position % 6).min(2) as f64;
    let spline = simpler(vec![side(5), side(5)], (0..36).map(value).collect(), FREE, ShapePrices::LEAST);
    assert_eq!(spline.sides.iter().map(Side::listed).collect::<Vec<_>>(), [2, 3]);
    let places = [spline.sides[0].place(3.0, false), spline.sides[1].place(1.0, false)];
    assert!((spline.at(&places) - 3.0).abs() < 1e-6);
}
