//! Up to format 2 every operator was protected, and a value that overflowed counted as undefined. Both are now stated
//! where they hold.

use serde_json::Value;

use super::{Object, object};

pub(super) fn state_guards(file: &mut Object) {
    for key in ["representation", "intervals"] {
        if let Some(part) = file.get_mut(key) {
            protect_formulas(part);
        }
    }
    let features = object(file, "representation").and_then(|parent| parent.get_mut("features")?.as_array_mut());
    for feature in features.into_iter().flatten().filter_map(Value::as_object_mut) {
        feature.insert("infinity_is_missing".to_owned(), true.into());
    }
}

/// Goes through every node and side within `part`.
fn protect_formulas(part: &mut Value) {
    match part {
        Value::Array(items) => {
            for item in items {
                protect_formulas(item);
            }
        }
        Value::Object(fields) => {
            if let Some(Value::String(op)) = fields.get_mut("op")
                && ["div", "sqrt", "pow", "log"].contains(&op.as_str())
            {
                op.insert_str(0, "protected_");
            }
            if fields.contains_key("quantity") {
                fields.insert("infinity_is_missing".to_owned(), true.into());
            }
            for field in fields.values_mut() {
                protect_formulas(field);
            }
        }
        _ => {}
    }
}
