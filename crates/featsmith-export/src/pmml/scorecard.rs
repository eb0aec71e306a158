//! A model with points as a `Scorecard`. Each feature is a characteristic, and its bands are the attributes.

use std::collections::BTreeMap;

use featsmith::Result;
use featsmith::model::{Model, Output, Reasons, Toward};

use super::fields::Fields;
use super::functions::number_text;
use super::xml::Element;
use crate::plan::{Expr, Plan, Sign};

/// A notice of adverse action gives up to four reasons.
const REASONS: usize = 4;

/// The element of the model, with its attributes.
pub fn root(model: &Model) -> Result<Element> {
    let intercept = model.stated_sign() * model.require_linear("a scorecard")?.intercepts[0];
    Ok(Element::new("Scorecard")
        .with("functionName", "regression")
        .with("initialScore", model.require_points()?.of_log_odds(intercept))
        .with("useReasonCodes", true)
        .with("reasonCodeAlgorithm", "pointsBelow")
        .with("baselineMethod", "max"))
}

/// The `extras`, with the usual reasons unless they have some. Evaluators fill the ranks that a row has no reason for
/// in different ways, so the outputs come from the plan, and not from their own ranking of the reason codes.
pub fn with_reasons(extras: &[Output]) -> Vec<Output> {
    let has_reasons = extras.iter().any(|extra| matches!(extra, Output::Reasons(_)));
    let usual = Output::Reasons(Reasons { count: REASONS, toward: Toward::Higher, class: None });
    extras.iter().copied().chain((!has_reasons).then_some(usual)).collect()
}

pub fn characteristics(model: &Model, plan: &Plan, fields: &mut Fields) -> Result<Element> {
    let scale = model.require_points()?;
    let mut characteristics = Element::new("Characteristics");
    for (position, (feature, output)) in model.features().iter().zip(&plan.features).enumerate() {
        let Some(slots) = feature.formula.steps() else { continue };
        let coef = model.coefs(position).map_or(0.0, |coefs| coefs[0]);
        let points_of = |value: f64| scale.of_effect(coef * value);

        // Bands with the same points are one attribute.
        let mut bands: BTreeMap<i64, Vec<String>> = BTreeMap::new();
        for (slot, value) in slots.values().into_iter().enumerate() {
            bands.entry(points_of(value) as i64).or_default().push(slots.labels(slot, &model.schema).join(" and "));
        }
        let bands: Vec<(f64, String)> =
            bands.into_iter().map(|(points, labels)| (points as f64, labels.join("; "))).collect();
        let points = Expr::Step(output.step).infix(Sign::Mul, -coef / scale.step()).whole();
        let rows = bands.iter().map(|(points, band)| (number_text(*points), band.clone()));
        let band_of_row = fields.table(&points, rows.collect(), "string");
        let band_field = fields.add("band", "string", band_of_row);

        let attribute = |(points, band): (f64, String)| {
            let predicate = Element::new("SimplePredicate").with("field", &band_field).with("operator", "equal");
            Element::new("Attribute").with("partialScore", points).child(predicate.with("value", band))
        };
        let (least, greatest) = slots.range_in_training();
        let characteristic = Element::new("Characteristic")
            .with("name", &feature.name)
            .with("reasonCode", feature.columns_text(&model.schema))
            .with("baselineScore", points_of(least).max(points_of(greatest)))
            .children(bands.into_iter().map(attribute));
        characteristics = characteristics.child(characteristic);
    }
    Ok(characteristics)
}
