//! A PMML 4.4 document: a `Scorecard` where the model has points, and else a `RegressionModel`. The plan's steps are
//! its derived fields.

mod fields;
mod functions;
mod scorecard;
mod xml;

use featsmith::model::{Model, Output};
use featsmith::table::Kind;
use featsmith::{Error, Result};

use self::fields::{Fields, class_labels};
use self::functions::{field, typed};
use self::xml::Element;
use crate::plan::{Expr, OutputColumn, Plan, Quirks};
use crate::{Export, headline, refuse_collisions, row_inputs};

pub fn export(model: &Model, extras: &[Output]) -> Result<Export> {
    let quirks = Quirks {
        has_nulls: true,
        text_is_opaque: true,
        lacks_times: true,
        imports_gaps_as_text: true,
        ..Quirks::default()
    };
    let is_scorecard = model.facts.points.is_some() && !model.features().is_empty();
    let extras = &if is_scorecard { scorecard::with_reasons(extras) } else { extras.to_vec() };
    let plan = Plan::new(model, quirks, extras)?;
    let Some(prediction) = &plan.prediction else {
        let name = &model.learner_name;
        return Err(Error::Usage(format!("PMML needs a prediction, and the learner `{name}` cannot be exported")));
    };
    refuse_collisions(model, &plan, "PMML", str::to_owned)?;

    let mut fields = Fields::new(model, &plan);
    let target = fields.other_name("target");
    let outputs: Vec<Element> = plan.outputs().map(|output| output_field(output, &plan, &fields)).collect();
    let (root, target_field, body) = if is_scorecard {
        let characteristics = scorecard::characteristics(model, &plan, &mut fields)?;
        (scorecard::root(model)?, typed("DataField", &target, "double"), vec![characteristics])
    } else if plan.probabilities.is_empty() {
        let root = Element::new("RegressionModel").with("functionName", "regression");
        (root, typed("DataField", &target, "double"), vec![regression_table(prediction, &fields)])
    } else {
        let root = Element::new("RegressionModel").with("functionName", "classification");
        let (target_field, tables) = classes(model, &plan, &target, &fields);
        (root.with("normalizationMethod", "simplemax"), target_field, tables)
    };

    let inputs = plan.columns();
    let mining_field = |name: &str| Element::new("MiningField").with("name", name);
    let mining_schema = Element::new("MiningSchema")
        .children(inputs.iter().map(|&column| mining_field(&model.schema.columns[column].name)))
        .children(plan.given().into_iter().map(mining_field))
        .child(mining_field(&target).with("usageType", "target"));
    let root = root
        .with("modelName", &model.target.name)
        .child(mining_schema)
        .child(Element::new("Output").children(outputs))
        .child(Element::new("LocalTransformations").children(fields.derived))
        .children(body);
    let data_fields = inputs.iter().map(|&column| data_field(model, column));
    let data_fields = data_fields.chain(plan.given().into_iter().map(|name| typed("DataField", name, "double")));
    let application = Element::new("Application").with("name", "featsmith").with("version", env!("CARGO_PKG_VERSION"));
    let document = Element::new("PMML")
        .with("xmlns", "http://www.dmg.org/PMML-4_4")
        .with("xmlns:data", "urn:featsmith:table")
        .with("version", "4.4")
        .child(Element::new("Header").with("description", headline(model, &plan)).child(application))
        .child(Element::new("DataDictionary").children(data_fields).child(target_field))
        .child(Element::new("TransformationDictionary").children(functions::definitions()))
        .child(root);
    Ok(Export { bytes: document.document()?, is_text: true, notes: notes(model, &plan, extras) })
}

fn data_field(model: &Model, column: usize) -> Element {
    let info = &model.schema.columns[column];
    match info.kind {
        Kind::Number => typed("DataField", &info.name, "double"),
        Kind::Boolean => typed("DataField", &info.name, "boolean"),
        Kind::Category => typed("DataField", &info.name, "string"),
        Kind::Time => {
            typed("DataField", &info.name, "double").with("displayName", row_inputs::time_text(&model.schema, column))
        }
    }
}

fn output_field(output: &OutputColumn, plan: &Plan, fields: &Fields) -> Element {
    let declared = typed("OutputField", &output.name, fields.data_type(&Expr::Step(output.step)));
    if !plan.features.is_empty() && plan.points.as_ref().is_some_and(|points| points.step == output.step) {
        return declared.with("feature", "predictedValue");
    }
    declared.with("feature", "transformedValue").child(field(&fields.name_of(output.step)))
}

/// A table whose one predictor is what the steps have worked out.
fn regression_table(output: &OutputColumn, fields: &Fields) -> Element {
    let predictor = Element::new("NumericPredictor").with("name", fields.name_of(output.step)).with("coefficient", 1);
    Element::new("RegressionTable").with("intercept", 0).child(predictor)
}

/// The field of a `target` that has classes, and a table for each class.
fn classes(model: &Model, plan: &Plan, target: &str, fields: &Fields) -> (Element, Vec<Element>) {
    let (data_type, labels) = class_labels(model);
    let declared =
        Element::new("DataField").with("name", target).with("optype", "categorical").with("dataType", data_type);
    let values = labels.iter().map(|label| Element::new("Value").with("value", label));
    let table = |(output, label)| regression_table(output, fields).with("targetCategory", label);
    (declared.children(values), plan.probabilities.iter().zip(&labels).map(table).collect())
}

fn notes(model: &Model, plan: &Plan, extras: &[Output]) -> Vec<String> {
    let time_note = |column: usize| {
        let name = &model.schema.columns[column].name;
        format!("PMML takes `{name}` as a number. {}.", row_inputs::time_text(&model.schema, column))
    };
    let times = plan.columns().into_iter().filter(|&column| model.schema.columns[column].kind == Kind::Time);
    times.map(time_note).chain(row_inputs::notes(model, plan, "PMML", extras)).collect()
}
