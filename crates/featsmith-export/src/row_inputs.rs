//! What ONNX and PMML need of their caller. Both see one row at a time, and take a time as a number.

use featsmith::model::{Model, Output};
use featsmith::table::Schema;

use crate::plan::{Plan, Times};
use crate::{expected_clocks, widest};

/// What the numbers of a time column are.
pub fn time_text(schema: &Schema, column: usize) -> String {
    let info = &schema.columns[column];
    let times = Times::of(schema, column);
    match (info.notation, &info.zone) {
        _ if times.of_day => "Seconds since midnight".to_owned(),
        (Some(notation), _) if !times.periods => format!("A date such as {}", notation.example()),
        (_, Some(zone)) if times.clock.is_some() => format!("Seconds since 1970 on the wall clock of {zone}"),
        _ => "Seconds since 1970 on the wall clock".to_owned(),
    }
}

/// The sentences that say which inputs the caller of this `reader` must work out.
pub fn notes(model: &Model, plan: &Plan, reader: &str, extras: &[Output]) -> Vec<String> {
    let mut notes = expected_clocks(model, plan, reader, |_| true);
    let pasts: Vec<&str> = plan.pasts(model).iter().map(|past| past.name.as_str()).collect();
    if !pasts.is_empty() {
        let pasts = pasts.join(", ");
        notes.push(format!(
            "{reader} cannot read other rows, so it takes these as inputs, which the SQL export gives: {pasts}."
        ));
    }
    if !plan.given().is_empty() {
        let sums = plan.given().join(", ");
        notes.push(format!(
            "{reader} cannot split text, so it takes these features as inputs, which the other exports give: {sums}."
        ));
    }
    if !model.needed_aggregates(widest(extras)).is_empty() {
        notes.push(format!("{reader} cannot join tables, so it takes each aggregate as an input of its name."));
    }
    notes
}
