use featsmith::eval::{Adjoints, Tape, scalar};
use featsmith::formula::{Formula, Node, Op};
use featsmith::random::stream;
use featsmith::table::{Data, all_rows};

use crate::specimens::{encoded, formula};

fn is_close(a: f64, b: f64, tolerance: f64) -> bool {
    a == b || (a.is_nan() && b.is_nan()) || (a - b).abs() <= tolerance * (1.0 + a.abs())
}

/// The share of rows on which two columns agree. Rounding may flip a comparison or blow up near a pole on a few.
fn agreement(a: &[f64], b: &[f64], tolerance: f64) -> f64 {
    a.iter().zip(b).filter(|(a, b)| a.abs() > 1e12 || a.is_nan() || is_close(**a, **b, tolerance)).count() as f64
        / a.len() as f64
}

#[test]
fn a_printed_formula_parses_back_to_the_same_tree() {
    let ((schema, _), mut rng) = (encoded(), stream(1, &[]));
    for _ in 0..3000 {
        let formula = formula(4, &Op::ALL, false, &mut rng);
        let text = formula.text(&schema);
        assert_eq!(Formula::parse(&text, &schema).unwrap(), formula, "{text}");
    }
}

#[test]
fn formulas_mean_what_they_say() {
    let (schema, data) = encoded();
    let cases = [
        ("2 + 3 * 4 - 6 / 3", 12.0),
        ("-2^2", -4.0),
        ("(-2)^5 + 2**-1", -31.5),
        ("1 / 0 - log(0) + pow(0, -1)", f64::INFINITY),
        ("pow(-8, 2) + pow(-2, 3)", 56.0),
        ("sqrt(-4)", f64::NAN),
        ("hinge(-1) + step(0) + sigmoid(0) + bump(0)", 1.5),
        ("count(1, 0, 2) + parity(1, 1, 1) + (2 <= 2)", 4.0),
        (r#"days(when, "2023-01-01") - days(when, "2023-02-01")"#, 31.0),
    ];
    for (text, expected) in cases {
        assert!(is_close(scalar::value(&Formula::parse(text, &schema).unwrap(), &data, 0), expected, 1e-12), "{text}");
    }
}

#[test]
fn a_bad_formula_gets_one_sentence_that_names_the_cause() {
    let (schema, _) = encoded();
    let (deep, long) = ("(".repeat(100_000), "a+".repeat(5000) + "a");
    let cases = [
        ("whem", "did you mean `when`"),
        ("sqr(a)", "did you mean `sqrt`"),
        ("`kind of` * 2", "is a category"),
        ("`kind of` == 'plane'", "did you mean `plain`"),
        ("when", "is a date"),
        ("min(a)", "takes 2"),
        ("a +", "at the end"),
        ("1e999", "finite"),
        ("lookup(a)", "model file"),
        (&deep, "nested more than"),
        (&long, "more than 2000 nodes"),
    ];
    for (text, cause) in cases {
        let message = Formula::parse(text, &schema).unwrap_err().to_string();
        assert!(message.contains(cause) && message.len() < 250, "{message}");
    }
}

#[test]
fn the_batched_evaluator_equals_the_scalar_one_in_f64() {
    let ((schema, data), mut rng, mut tape) = (encoded(), stream(2, &[]), Tape::default());
    for _ in 0..400 {
        let formula = formula(3, &Op::ALL, true, &mut rng);
        for (row, value) in tape.column(&formula, &data).into_iter().enumerate().step_by(7) {
            // The vectorised exponential may differ in its last bit.
            assert!(is_close(scalar::value(&formula, &data, row), value, 1e-12), "{} on {row}", formula.text(&schema));
        }
    }
}

#[test]
fn each_operator_in_f32_is_near_the_scalar_one() {
    let ((schema, data), mut rng, mut tape) = (encoded(), stream(3, &[]), Tape::default());
    let narrow: Data<f32> = data.take(&all_rows(data.rows()));
    let data: Data = narrow.take(&all_rows(data.rows()));
    for op in Op::ALL.iter().cycle().take(20 * Op::ALL.len()) {
        let formula = formula(1, &[*op], true, &mut rng);
        for (row, value) in tape.column(&formula, &narrow).into_iter().enumerate().step_by(7) {
            let exact = scalar::value(&formula.protected(), &data, row);
            assert!(exact.abs() > 1e37 || is_close(exact, value.into(), 1e-4), "{} on {row}", formula.text(&schema));
        }
    }
}

#[test]
fn simplifying_keeps_the_values_and_never_lengthens() {
    let ((schema, data), mut rng, mut tape) = (encoded(), stream(4, &[]), Tape::default());
    let data: Data = data.take(&all_rows(100));
    let arithmetic = [Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Square, Op::Hinge];
    let (mut shortened, mut differing) = (0, Vec::new());
    for round in 0..4000 {
        let formula = formula(3, if round % 2 == 0 { &Op::ALL } else { &arithmetic }, true, &mut rng);
        let simple = formula.simplified();
        assert!(simple.size() <= formula.size() && simple.is_valid(&schema));
        shortened += usize::from(simple.size() < formula.size());
        if agreement(&tape.column(&formula.protected(), &data), &tape.column(&simple.protected(), &data), 1e-7) < 0.97 {
            differing.push(format!("{}  →  {}", formula.text(&schema), simple.text(&schema)));
        }
    }
    assert!(differing.is_empty(), "{differing:#?}");
    assert!(shortened > 1000);
}

#[test]
fn the_far_tail_of_a_curve_is_no_plateau_in_f32() {
    let (schema, data) = encoded();
    let narrow: Data<f32> = data.take(&all_rows(data.rows()));
    for text in ["1e9 * sigmoid(-50 - a^2)", "1e9 * bump(7 + a^2)"] {
        let values = Tape::default().column(&Formula::parse(text, &schema).unwrap(), &narrow);
        assert!(values.iter().all(|&value| value < 1e-10), "{text}");
    }
}

#[test]
fn a_feature_loses_its_scale_and_offset() {
    let (schema, _) = encoded();
    for (long, short) in [
        ("3 * hinge(2 * a - 1) + 7", "hinge(a - 0.5)"),
        ("(a / 10) * (a / 10) * 4", "a^2"),
        ("step(6 - 3 * a)", "a < 2"),
        ("sqrt(a) * sqrt(a)", "abs(a)"),
    ] {
        assert_eq!(Formula::parse(long, &schema).unwrap().simplified_feature().text(&schema), short);
    }
}

#[test]
fn derivatives_by_constants_match_finite_differences() {
    let (schema, data) = encoded();
    let narrow: Data<f32> = data.take(&all_rows(data.rows()));
    let texts = [
        "sigmoid(1.5 * (a - 0.2)) * bump(0.7 * `log` + 0.1)",
        "(`log` + 0.3)^1.7 / (2.5 + sin(0.9 * a))",
        "log(`log` + 0.4) * sqrt(3.1 * `log`) - exp(0.2 * a) * cos(a + 0.6)",
        "hinge(a - 0.3)^2 + min(a, 0.1) * max(0.2, a) + abs(a - 0.5)^3",
    ];
    for formula in texts.map(|text| Formula::parse(text, &schema).unwrap()) {
        for (position, node) in formula.nodes().iter().enumerate() {
            let Node::Const(value) = node else { continue };
            let at =
                |step: f64| Tape::default().column(&formula.replace(position, &Formula::constant(value + step)), &data);
            let expected: Vec<f64> =
                at(1e-6).iter().zip(at(-1e-6)).map(|(above, below)| (above - below) / 2e-6).collect();
            let mut found = vec![0.0; data.rows()];
            Adjoints::default().differentiate(&formula, &narrow, &mut [(position, &mut found)]);
            let found: Vec<f64> = found.into_iter().map(f64::from).collect();
            assert_eq!(agreement(&expected, &found, 1e-4), 1.0, "{} at {position}", formula.text(&schema));
        }
    }
}
