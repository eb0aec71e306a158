//! An ONNX graph in double precision, with one input for each column that is read and one output for each returned.

mod graph;
mod proto;

use featsmith::model::{Model, Output};
use featsmith::table::Kind;
use featsmith::{Error, Result};
use prost::Message;

use self::graph::{GraphBuilder, ML_DOMAIN};
use self::proto::{DOUBLE, OperatorSet, STRING, Tensor, ValueInfo};
use crate::labels::ClassLabels;
use crate::plan::{Plan, Quirks};
use crate::{Export, headline, refuse_collisions, row_inputs};

/// The first versions that compare strings and that look up doubles.
const OPERATOR_SETS: [(&str, i64); 2] = [("", 19), (ML_DOMAIN, 4)];
const IR_VERSION: i64 = 9;

pub fn export(model: &Model, extras: &[Output]) -> Result<Export> {
    let quirks = Quirks { walks_trees: true, text_is_opaque: true, lacks_times: true, ..Quirks::default() };
    let plan = Plan::new(model, quirks, extras)?;
    if plan.outputs().next().is_none() {
        let name = &model.learner_name;
        return Err(Error::Usage(format!("there is nothing to export: no feature helped, and `{name}` has no export")));
    }
    refuse_collisions(model, &plan, "ONNX", str::to_owned)?;
    let mut columns = plan.columns();
    if columns.is_empty() && plan.given().is_empty() {
        // Even a constant needs an input, to tell the number of rows.
        columns.insert(0);
    }
    let mut builder = GraphBuilder::new(model, &plan);
    for (position, column) in columns.into_iter().filter_map(|at| Some((at, model.schema.columns.get(at)?))) {
        let (element, about) = match column.kind {
            Kind::Number => (DOUBLE, "NaN where missing".to_owned()),
            Kind::Boolean => (DOUBLE, "1 or 0; NaN where missing".to_owned()),
            Kind::Time => (DOUBLE, format!("{}; NaN where missing", row_inputs::time_text(&model.schema, position))),
            Kind::Category => (STRING, "Empty where missing".to_owned()),
        };
        builder.graph.input.push(ValueInfo::column(&column.name, element, &about));
    }
    builder
        .graph
        .input
        .extend(plan.given().into_iter().map(|name| ValueInfo::column(name, DOUBLE, "The sum of its tokens")));
    if builder.graph.input.is_empty() || builder.graph.input.iter().any(|input| input.name.is_empty()) {
        return Err(Error::Data("ONNX needs a name for each column that the model reads".to_owned()));
    }
    builder.steps();
    for (output, feature) in plan.features.iter().zip(model.features()) {
        builder.output(output, None, &feature.formula.text(&model.schema));
    }
    if let Some(prediction) = &plan.prediction {
        let labels = model.target.task().is_classification().then(|| match ClassLabels::of(&model.target) {
            ClassLabels::Booleans(labels) => Tensor::booleans(&labels),
            ClassLabels::Integers(labels) => Tensor::integers(&labels),
            ClassLabels::Numbers(labels) => Tensor::doubles(&labels),
            ClassLabels::Texts(labels) => Tensor::strings(labels),
        });
        builder.output(prediction, labels, &model.target.name);
    }
    plan.probabilities
        .iter()
        .chain(&plan.points)
        .chain(&plan.bounds)
        .for_each(|output| builder.output(output, None, ""));
    let file = proto::ModelProto {
        ir_version: IR_VERSION,
        producer_name: "featsmith".to_owned(),
        producer_version: env!("CARGO_PKG_VERSION").to_owned(),
        doc_string: [headline(model, &plan)].into_iter().chain(crate::omission(model)).collect::<Vec<_>>().join("\n"),
        graph: builder.graph,
        opset_import: OPERATOR_SETS.map(|(domain, version)| OperatorSet { domain: domain.to_owned(), version }).into(),
    };
    Ok(Export { bytes: file.encode_to_vec(), is_text: false, notes: row_inputs::notes(model, &plan, "ONNX", extras) })
}
