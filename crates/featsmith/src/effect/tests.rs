//! The additive model against dense linear algebra on the same rows.

use std::sync::Arc;

use super::knots::{Spread, telling_knots};
use super::*;
use crate::eval::Tape;
use crate::formula::Formula;
use crate::linear::Cholesky;
use crate::linear::vector::dot;
use crate::objective::{Objective, Response};
use crate::random::{normal, stream};
use crate::table::{Column, Data, Matrix, Schema, Table, stats};

const ROWS: usize = 120;

/// `a` and `b` go together, `b` has gaps, and `k` has three levels.
fn case() -> (Schema, Data, Vec<f64>) {
    let mut rng = stream(0, &[]);
    let a: Vec<f64> = (0..ROWS).map(|_| normal(&mut rng)).collect();
    let b: Vec<f64> = (0..ROWS).map(|row| if row % 11 == 0 { f64::NAN } else { a[row] + normal(&mut rng) }).collect();
    let k: Vec<f64> = (0..ROWS).map(|row| (row % 3) as f64).collect();
    let y =
        (0..ROWS).map(|row| (2.0 * a[row]).sin() + 0.3 * k[row] * b[row].max(0.0) + 0.2 * normal(&mut rng)).collect();
    let table =
        Table::new(vec![Column::numbers("a", a), Column::numbers("b", b), Column::numbers("k", k)], ROWS).unwrap();
    let schema = Schema::learn(&table, None, &["k".to_owned()], &[]).unwrap();
    let data = schema.encode(&table, |_| true).unwrap();
    (schema, data, y)
}

fn effect(text: &str, schema: &Schema, data: &Data) -> Arc<Effect> {
    let form = Form::read(&Formula::parse_with_blanks(text, schema).unwrap(), schema, data).unwrap();
    Arc::new(Effect::new(form, schema, data))
}

fn fitted(texts: &[&str], (schema, data, y): &(Schema, Data, Vec<f64>)) -> Additive {
    let response = Response::plain(Matrix::from_columns(ROWS, [y]));
    let mut model = Additive::new(&Objective::least_squares(), response, schema, data, Default::default(), 1.0);
    texts.iter().for_each(|text| model.add(&model.price(&effect(text, schema, data)), false));
    model
}

/// The log evidence of the same model as a Gaussian process, up to a constant, with the noise at its best.
fn evidence(model: &Additive, y: &[f64]) -> f64 {
    let mut covariance = Matrix::from_fn(ROWS, ROWS, |i, j| 1e6 + f64::from(i == j));
    for term in &model.terms[1..] {
        for own in 0..term.coefs.len() {
            let column = term.effect.on_rows(&(0..term.coefs.len()).map(|i| f64::from(i == own)).collect::<Vec<_>>());
            covariance.add_times(term.ridge.recip(), &Matrix::from_fn(ROWS, ROWS, |i, j| column[i] * column[j]));
        }
    }
    let factor = Cholesky::new(ROWS, 1e-14, |i, j| covariance.at(i, j));
    -0.5 * (ROWS as f64 * dot(y, &factor.solve(y)).ln() + factor.log_determinant())
}

#[test]
fn adding_and_dropping_are_priced_as_the_change_in_evidence() {
    let case = case();
    for text in ["surface(b, k)", "curve(b)", "a * lookup(k)", "a * b", "(a > 0) * curve(b)", "surface(a, b)"] {
        let before = fitted(&["curve(a)", "lookup(k)"], &case);
        let (priced, mut after) = (before.price(&effect(text, &case.0, &case.1)), before.clone());
        after.add(&priced, false);
        let gain = evidence(&after, &case.2) - evidence(&before, &case.2);
        assert!((priced.gain - gain).abs() < 0.03, "{text}: {} for {gain}", priced.gain);
        let (cost, mut dropped) = (after.drop_cost(1), after.clone());
        dropped.remove(1);
        let loss = evidence(&after, &case.2) - evidence(&dropped, &case.2);
        assert!((cost - loss).abs() < 0.03 + 1e-3 * loss, "{text}: {cost} for {loss}");
    }
}

#[test]
fn the_formulas_add_up_to_the_fit() {
    let case = case();
    let model = fitted(&["curve(a)", "curve(b)", "lookup(k)", "surface(b, k)", "surface(a, b)", "a * b"], &case);
    let mut left = model.sums.clone();
    for part in parts(&model, &case.1, 9) {
        assert!(part.formula.fits(&case.0));
        let values: Vec<f64> = Tape::default().column(&part.formula, &case.1);
        for (row, value) in values.into_iter().enumerate() {
            assert!((value - crate::eval::scalar::value(&part.formula, &case.1, row)).abs() < 1e-12);
            left[row] -= part.coef * value;
        }
    }
    assert!(stats::mean_and_spread(&left, None).1 < 0.02);
}

#[test]
fn an_effect_that_is_fitted_apart_reaches_the_joint_minimum() {
    let case = case();
    let mut model = fitted(&["curve(b)", "lookup(k)", "a * b"], &case);
    let detailed = effect("curve(a)", &case.0, &case.1).form.at_grain(Grain::Detailed { has_corners: true }).unwrap();
    model.add(&model.price(&Arc::new(Effect::new(detailed, &case.0, &case.1))), false);
    assert!(model.terms[4].effect.is_apart());
    let (mut columns, mut ridges) = (Vec::new(), Vec::new());
    for term in &model.terms {
        let unit = |own: usize| (0..term.coefs.len()).map(|i| f64::from(i == own)).collect::<Vec<_>>();
        columns.extend((0..term.coefs.len()).map(|own| term.effect.on_rows(&unit(own))));
        ridges.resize(columns.len(), term.ridge);
    }
    let gram = |i: usize, j: usize| dot(&columns[i], &columns[j]) + f64::from(i == j) * ridges[i];
    let pulls: Vec<f64> = columns.iter().map(|column| dot(column, &case.2)).collect();
    let least = dot(&case.2, &case.2) - dot(&pulls, &Cholesky::new(pulls.len(), 1e-14, gram).solve(&pulls));
    let excess_nats = (model.loss() + 0.5 * (model.penalty() - least)) / model.dispersion();
    assert!((-1e-6..0.1).contains(&excess_nats), "{excess_nats}");
}

#[test]
fn a_main_effect_that_only_surfaces_hold_gets_its_own_curve() {
    let case = case();
    let model = fitted(&["surface(a, k)", "surface(a, b)"], &case);
    let texts = |room| parts(&model, &case.1, room).iter().map(|part| part.formula.text(&case.0)).collect::<Vec<_>>();
    assert!(texts(1).contains(&"curve(a)".to_owned()), "{:?}", texts(1));
    assert_eq!(texts(0).len(), 2);
}

#[test]
fn knots_are_short_and_a_pile_takes_only_one() {
    let values: Vec<f64> = (0..2000).map(|row| if row < 1500 { 0.0 } else { f64::from(row - 1499) * 0.2137 }).collect();
    let knots = Spread::new(&values).knots(6);
    assert!(knots.len() >= 5 && knots[0] == 0.0 && knots[1] < 30.0, "{knots:?}");
    assert!(knots.iter().all(|&knot| stats::round_digits(knot, 3) == knot), "{knots:?}");
    assert_eq!(Spread::new(&[3.0, 1.0, 2.5, 1.0]).knots(6), [1.0, 2.5, 3.0]);
    assert_eq!(Spread::new(&[f64::NAN]).knots(6), [0.0, 1.0]);
}

#[test]
fn only_knots_at_a_bend_are_kept() {
    assert_eq!(telling_knots(&[0.0, 1.0, 2.0, 4.0, 8.0], &[0.0, 1.01, 2.0, 2.0, 2.0], 0.05), [0, 2, 4]);
}
