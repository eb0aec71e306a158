//! Calibration, lift and the double lift.

use featsmith::model::Model;
use featsmith::model::validation::{Comparison, DoubleLift, Outcome, Validation};

use super::tables::{outcome_name, rate};
use crate::report::chart::{Chart, Figure, points};
use crate::report::effect::Dot;
use crate::report::scale::Scale;
use crate::report::words::{capital, number, percent};

const HEIGHT: f64 = 210.0;

/// Those along the tenths of the prediction.
pub fn of_tenths(model: &Model, validation: &Validation) -> Vec<Figure> {
    let (Some(tenths), Some(total)) = (validation.by_column.first(), &validation.total) else { return Vec::new() };
    [calibration(model, &tenths.bands)].into_iter().chain(lift(&tenths.bands, total)).collect()
}

fn scale(model: &Model, values: Vec<f64>) -> Scale {
    if model.target.task().is_classification() { Scale::of_shares(values) } else { Scale::around(values) }
}

fn place(band: &str) -> f64 {
    band.parse().unwrap_or(0.0)
}

fn along_tenths() -> Scale {
    Scale::at(&Vec::from_iter((1..=10).map(f64::from)))
}

fn calibration(model: &Model, tenths: &[Outcome]) -> Figure {
    let x: Vec<f64> = tenths.iter().map(|tenth| place(&tenth.band)).collect();
    let expected: Vec<f64> = tenths.iter().map(|tenth| rate(tenth.expected, tenth.exposure)).collect();
    let dot = |(tenth, &x): (&Outcome, &f64)| Dot {
        x,
        effect: rate(tenth.actual, tenth.exposure),
        margin: 2.0 * rate(tenth.noise, tenth.exposure),
        is_misfit: tenth.flagged,
    };
    let dots: Vec<Dot> = tenths.iter().zip(&x).map(dot).collect();
    let ends = dots.iter().flat_map(|dot| [dot.effect - dot.margin, dot.effect + dot.margin]);
    let y = scale(model, ends.chain(expected.iter().copied()).collect());
    let mut chart = Chart::new(
        ("tenths, from the lowest prediction to the highest", along_tenths()),
        (&capital(&outcome_name(model)), y),
        HEIGHT,
    );
    chart.line("c0 effect", points(&x, &expected));
    for dot in dots {
        chart.line("c9 thin", [-1.0, 1.0].map(|sign| (dot.x, dot.effect + sign * dot.margin)));
        chart.dot("c9", (dot.x, dot.effect), 3.0);
    }
    chart.name("c0", "expected");
    chart.name("c9", "actual");
    let caption = "Whiskers reach twice the noise. Where one meets the line, that tenth went as predicted.".to_owned();
    Figure { heading: "Calibration", chart, caption }
}

/// `None` where totals are no amounts to take shares of.
fn lift(tenths: &[Outcome], total: &Outcome) -> Option<Figure> {
    (total.actual > 0.0 && total.exposure > 0.0 && tenths.iter().all(|tenth| tenth.actual >= 0.0)).then_some(())?;
    let mut course = vec![(0.0, 0.0)];
    for tenth in tenths.iter().rev() {
        let (rows, actual) = course[course.len() - 1];
        course.push((rows + tenth.exposure / total.exposure, actual + tenth.actual / total.actual));
    }
    let shares = || Scale::of_shares([1.0]);
    let mut chart = Chart::new(
        ("share of all, from the highest prediction down", shares()),
        ("Share of the actual total", shares()),
        HEIGHT,
    );
    chart.line("ideal", [(0.0, 0.0), (1.0, 1.0)]);
    chart.line("c0 effect", course.iter().copied());
    course[1..].iter().for_each(|&point| chart.dot("c0", point, 2.5));
    chart.name("c0", "this model");
    chart.name("ideal", "at random");
    let (rows, actual) = course[1];
    let caption = format!(
        "The highest {} hold {} of the actual total, a lift of {}.",
        percent(rows),
        percent(actual),
        number(actual / rows, 2)
    );
    Some(Figure { heading: "Lift", chart, caption })
}

pub fn double_lift(model: &Model, comparison: &Comparison) -> Option<Figure> {
    let tenths = Some(&comparison.double_lift).filter(|tenths| tenths.len() > 1)?;
    let x: Vec<f64> = tenths.iter().map(|tenth| place(&tenth.band)).collect();
    let rates =
        |total: fn(&DoubleLift) -> f64| Vec::from_iter(tenths.iter().map(|tenth| rate(total(tenth), tenth.exposure)));
    let (actual, expected, compared) =
        (rates(|tenth| tenth.actual), rates(|tenth| tenth.expected), rates(|tenth| tenth.compared));
    let y = scale(model, [&actual[..], &expected, &compared].concat());
    let title = "tenths, by how far this model lies above the one in use";
    let mut chart = Chart::new((title, along_tenths()), (&capital(&outcome_name(model)), y), HEIGHT);
    for (class, name, rates) in [("c0", "this model", &expected), ("c1", "in use", &compared)] {
        chart.line(&format!("{class} effect"), points(&x, rates));
        chart.name(class, name);
    }
    points(&x, &actual).for_each(|point| chart.dot("c9", point, 3.0));
    chart.name("c9", "actual");
    let caption = "The two disagree most at the ends. The better one is that which the dots follow there.".to_owned();
    Some(Figure { heading: "Double lift", chart, caption })
}
