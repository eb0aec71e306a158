//! From format 2 to format 3. Each change of format 3 is one call in [`upgrade`], which keeps the model's answers.

use serde_json::{Value, json};

use super::{Object, object, sign_off_from_2};

pub(super) fn upgrade(file: &mut Object) {
    list_scores(file);
    move_facts_out_of_options(file);
    record_what_came_with_the_rows(file);
    keep_gaps_and_level(file);
    sign_off_from_2::keep_the_offsets_class(file);
    sign_off_from_2::find_commonest_levels(file);
    super::guards::state_guards(file);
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

/// The facts of the fit stood among the user's options. Later steps add to the key that this one makes.
fn move_facts_out_of_options(file: &mut Object) {
    let Some(options) = object(file, "options") else { return };
    let keys = ["centers_on_medians", "offset_is_reversed", "fitted_with"];
    let facts: Object = keys.into_iter().filter_map(|key| options.remove_entry(key)).collect();
    file.insert("facts".to_owned(), facts.into());
}

/// Only the plots knew of weights, and only a sentence told of groups or an order.
fn record_what_came_with_the_rows(file: &mut Object) {
    let is_weighted = file.get("plots").is_some_and(|plots| plots["weighted"] == true);
    let method = file.get("evidence").and_then(|evidence| evidence["method"].as_str()).unwrap_or_default();
    let has_groups = method.contains("keep each group together");
    let looks_forward = method.contains("look forward");
    let Some(options) = object(file, "options") else { return };
    let has_counts = options.get("count_weights").is_some_and(|counts| *counts == true);
    let has_order = looks_forward && !options.contains_key("time");
    let fitted_with = json!({ "weights": is_weighted || has_counts, "groups": has_groups, "order": has_order });
    let Some(facts) = object(file, "facts") else { return };
    facts.insert("fitted_with".to_owned(), fitted_with);
}

/// An empty window was always missing, and the only base was a statistic of its own.
fn keep_gaps_and_level(file: &mut Object) {
    let Some(history) = object(file, "schema").and_then(|schema| object(schema, "history")) else { return };
    history.insert("leaves_gaps".to_owned(), true.into());
    for variable in history.get_mut("variables").and_then(Value::as_array_mut).into_iter().flatten() {
        if let Some(level) = variable.pointer("/statistic/level").cloned() {
            variable["statistic"] = json!("mean");
            variable["role"] = json!({ "base": level });
        }
    }
}
