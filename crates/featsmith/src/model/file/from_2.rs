//! From format 2 to format 3. Each change of format 3 is one call in [`upgrade`], which keeps the model's answers.

use serde_json::{Value, json};

use super::{Object, object};

pub(super) fn upgrade(file: &mut Object) {
    list_scores(file);
}

/// The score by the fit's own metric had keys of its own, and `scores` could be empty.
fn list_scores(file: &mut Object) {
    let Some(evidence) = object(file, "evidence") else { return };
    if evidence.get("scores").and_then(Value::as_array).is_some_and(|scores| !scores.is_empty()) {
        return;
    }
    let renamed = [
        ("metric", "metric"),
        ("baseline_score", "baseline"),
        ("validation_score", "validation"),
        ("baseline_fold_scores", "baseline_folds"),
        ("fold_scores", "folds"),
    ];
    let mut score = Object::new();
    for (old, new) in renamed {
        if let Some(value) = evidence.get(old) {
            score.insert(new.to_owned(), value.clone());
        }
    }
    evidence.insert("scores".to_owned(), json!([score]));
}
