//! The additive model against dense linear algebra on the same rows.

use std::sync::Arc;

use super::knots::TrimmedSample;
use super::*;
use crate::eval::Tape;
use crate::formula::Formula;
use crate::linear::Cholesky;
use crate::objective::{Objective, Response};
use crate::random::{normal, stream};
use crate::table::{Column, Data, Matrix, Schema, Table, stats};
use crate::vector::dot;

const ROWS: usize = 120;

struct ExampleRows {
    schema: Schema,
    data: Data,
    y: Vec<f64>,
}

impl ExampleRows {
    /// `a` and `b` go together, `b` has gaps, and `k` has three levels.
    fn new() -> Self {
        let mut rng = stream(0, &[]);
        let a: Vec<f64> = (0..ROWS).map(|_| normal(&mut rng)).collect();
        let b: Vec<f64> =
            (0..ROWS).map(|row| if row % 11 == 0 { f64::NAN } else { a[row] + normal(&mut rng) }).collect();
        let k: Vec<f64> = (0..ROWS).map(|row| (row % 3) as f64).collect();
        let signal = |row: usize| (2.0 * a[row]).sin() + 0.3 * k[row] * b[row].max(0.0);
        let y = (0..ROWS).map(|row| signal(row) + 0.2 * normal(&mut rng)).collect();
        let columns = vec![Column::numbers("a", a), Column::numbers("b", b), Column::numbers("k", k)];
        let table = Table::new(columns, ROWS).unwrap();
        let schema = Schema::learn(&table, None, &["k".to_owned()], &[]).unwrap();
        let data = schema.encode(&table, |_| true).unwrap();
        Self { schema, data, y }
    }

    fn effect(&self, text: &str) -> Arc<Effect> {
        let formula = Formula::parse_with_blanks(text, &self.schema).unwrap();
        let form = Form::read(&formula, &self.schema, &self.data).unwrap();
        Arc::new(Effect::new(form, &self.schema, &self.data))
    }

    fn fitted(&self, texts: &[&str]) -> Additive {
        let response = Response::plain(Matrix::from_columns(ROWS, [&self.y]));
        let objective = Objective::least_squares();
        let mut model = Additive::new(&objective, response, &self.schema, &self.data, Default::default(), 1.0);
        for text in texts {
            let priced = model.price(&self.effect(text));
            model.add(&priced, false);
        }
        model
    }
}

/// The dense column of each of a term's coefficients.
fn dense_columns(term: &EffectTerm) -> Vec<Vec<f64>> {
    let size = term.coefs.len();
    let unit_vector = |coef: usize| (0..size).map(|i| f64::from(i == coef)).collect::<Vec<_>>();
    (0..size).map(|coef| term.effect.on_rows(&unit_vector(coef))).collect()
}

/// The log evidence of the same model as a Gaussian process, up to a constant, with the noise at its best.
fn evidence(model: &Additive, y: &[f64]) -> f64 {
    let mut covariance = Matrix::from_fn(ROWS, ROWS, |i, j| 1e6 + f64::from(i == j));
    for term in &model.terms[1..] {
        for column in dense_columns(term) {
            covariance.add_times(term.ridge.recip(), &Matrix::from_fn(ROWS, ROWS, |i, j| column[i] * column[j]));
        }
    }
    let factor = Cholesky::new(ROWS, 1e-14, |i, j| covariance.at(i, j));
    -0.5 * (ROWS as f64 * dot(y, &factor.solve(y)).ln() + factor.log_determinant())
}

#[test]
fn adding_and_dropping_are_priced_as_the_change_in_evidence() {
    let case = ExampleRows::new();
    for text in ["surface(b, k)", "curve(b)", "a * lookup(k)", "a * b", "(a > 0) * curve(b)", "surface(a, b)"] {
        let before = case.fitted(&["curve(a)", "lookup(k)"]);
        let priced = before.price(&case.effect(text));
        let mut after = before.clone();
        after.add(&priced, false);
        let gain = evidence(&after, &case.y) - evidence(&before, &case.y);
        assert!((priced.gain - gain).abs() < 0.03, "{text}: {} for {gain}", priced.gain);
        let cost = after.drop_cost(1);
        let mut dropped = after.clone();
        dropped.remove(1);
        let loss = evidence(&after, &case.y) - evidence(&dropped, &case.y);
        assert!((cost - loss).abs() < 0.03 + 1e-3 * loss, "{text}: {cost} for {loss}");
    }
}

#[test]
fn the_formulas_add_up_to_the_fit() {
    let case = ExampleRows::new();
    let model = case.fitted(&["curve(a)", "curve(b)", "lookup(k)", "surface(b, k)", "surface(a, b)", "a * b"]);
    let mut left = model.predictors.clone();
    let free = ShapePrices { curve_value: 0.0, surface_value: 0.0, ..ShapePrices::LEAST };
    for part in parts(&model, &case.schema, &case.data, |_| free) {
        assert!(part.formula.is_valid(&case.schema));
        let values: Vec<f64> = Tape::default().column(&part.formula, &case.data);
        for (row, value) in values.into_iter().enumerate() {
            assert!((value - crate::eval::scalar::value(&part.formula, &case.data, row)).abs() < 1e-12);
            left[row] -= part.coef * value;
        }
    }
    assert!(stats::mean_and_spread(&left, None).1 < 1e-4);
}

#[test]
fn a_backfitted_effect_reaches_the_joint_minimum() {
    let case = ExampleRows::new();
    let mut model = case.fitted(&["curve(b)", "lookup(k)", "a * b"]);
    let detailed = case.effect("curve(a)").form.at_resolution(KnotResolution::Detailed { has_corners: true }).unwrap();
    let priced = model.price(&Arc::new(Effect::new(detailed, &case.schema, &case.data)));
    model.add(&priced, false);
    assert!(model.terms[4].effect.is_backfitted());
    let mut columns = Vec::new();
    let mut ridges = Vec::new();
    for term in &model.terms {
        columns.extend(dense_columns(term));
        ridges.resize(columns.len(), term.ridge);
    }
    let gram = |i: usize, j: usize| dot(&columns[i], &columns[j]) + f64::from(i == j) * ridges[i];
    let negative_gradient: Vec<f64> = columns.iter().map(|column| dot(column, &case.y)).collect();
    let coefs = Cholesky::new(columns.len(), 1e-14, gram).solve(&negative_gradient);
    let least = dot(&case.y, &case.y) - dot(&negative_gradient, &coefs);
    let excess_nats = (model.loss() + 0.5 * (model.penalty() - least)) / model.dispersion();
    assert!((-1e-6..0.1).contains(&excess_nats), "{excess_nats}");
}

#[test]
fn a_pure_interaction_cannot_hold_the_effect_of_one_side() {
    let case = ExampleRows::new();
    let model = case.fitted(&[]);
    let form = case.effect("surface(a, k)").form.clone();
    let with = |left_out: Vec<usize>| {
        Arc::new(Effect::remembering(
            form.clone(),
            MainEffects { left_out },
            &case.schema,
            &case.data,
            &Sides::default(),
        ))
    };
    let whole = model.price(&with(Vec::new())).gain;
    let pure = model.price(&with(vec![0, 1])).gain;
    assert!(pure < 0.1 * whole, "{pure} of {whole}");
}

#[test]
fn knots_are_short_and_a_pile_takes_only_one() {
    let values: Vec<f64> = (0..2000).map(|row| if row < 1500 { 0.0 } else { f64::from(row - 1499) * 0.2137 }).collect();
    let knots = TrimmedSample::new(&values).knots(6);
    assert!(knots.len() >= 5 && knots[0] == 0.0 && knots[1] < 30.0, "{knots:?}");
    assert!(knots.iter().all(|&knot| stats::round_digits(knot, 3) == knot), "{knots:?}");
    assert_eq!(TrimmedSample::new(&[3.0, 1.0, 2.5, 1.0]).knots(6), [1.0, 2.5, 3.0]);
    assert_eq!(TrimmedSample::new(&[f64::NAN]).knots(6), [0.0, 1.0]);
}
