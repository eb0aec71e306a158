//! Any text is a model or an error. A model that loads can be described, shrunk, applied and exported.
#![no_main]

use std::sync::LazyLock;

use featsmith::model::{By, Model, Observed, Output, Reasons, Toward};
use featsmith::table::Table;
use featsmith_fuzz::{fixed, model};
use serde_json::{Value, json};

static TABLE: LazyLock<Table> = LazyLock::new(|| featsmith_fuzz::table().take(&[0, 1, 2, 3]));

fn write_seeds() {
    let Some(folder) = std::env::var_os("MODEL_SEEDS") else { return };
    let quick = json!({ "method": { "auto": { "effort": 0.05, "max_features": 4 } } });
    let mfe = json!({ "method": { "mfe": { "generations": 5, "population_size": 10 } } });
    let learners = ["linear", "tree", "knn", "svr"].map(|learner| ("y", fixed(learner)));
    let rates = json!({ "loss": "huber", "offset": "a", "method": { "auto": { "effort": 0.05 } } });
    let effects = ["curve(a / b)", "surface(a, city)", "b * curve(hour(seen))", "lookup(zip, flag)", "weekday(day)"];
    let effects = json!({ "method": { "auto": { "effort": 0.0, "fixed_features": effects } } });
    let mut exposed = effects.clone();
    (exposed["loss"], exposed["exposure"]) = (json!("tweedie"), json!("zip"));
    exposed["method"]["auto"]["fixed_features"][3] = json!("lookup(city)");
    let mut held = effects.clone();
    held["method"]["auto"]["fixed_features"] = json!(["curve(b * zip)", "surface(a, b)", "log(zip)", "b > 1"]);
    (held["method"]["auto"]["monotonic_cst"], held["method"]["auto"]["units"]) = (json!({ "b": 1, "zip": 1 }), json!({ "a": "m/s" }));
    let pasts = [r#"window_mean(y, "90d")"#, r#"a - lag(a, "31d")"#, "since_previous()", "curve(yearday(sold))"];
    let dated = json!({ "time": "sold", "series": ["b"], "method": { "auto": { "effort": 0.0, "fixed_features": pasts } } });
    let others = [
        ("y", dated),
        ("y", json!({ "time": "seen", "series": ["city"], "horizon": "2d", "method": { "auto": { "effort": 0.05 } } })),
        ("y", held),
        ("y", effects.clone()),
        ("two", effects),
        ("y", exposed),
        ("y", rates),
        ("two", fixed("linear")),
        ("three", fixed("tree")),
        ("y", quick.clone()),
        ("three", quick),
        ("two", mfe),
    ];
    for (number, (target, options)) in learners.into_iter().chain(others).enumerate() {
        let path = std::path::Path::new(&folder).join(format!("seed{number}.json"));
        let zone = [r#"{"fixed":7200}"#, r#"{"named":"Europe/Rome"}"#, r#"{"local":[0,3600]}"#][number % 3];
        std::fs::write(path, model(target, options).to_json().replace(r#"{"fixed":7200}"#, zone)).unwrap();
    }
}

const EXTRAS: [Output; 3] = [
    Output::Explanation(By::Feature),
    Output::Reasons(Reasons { count: 2, toward: Toward::Lower }),
    Output::Interval(0.8),
];

libfuzzer_sys::fuzz_target!(init: write_seeds(), |text: &str| {
    let Ok(model) = Model::from_json(text) else { return };
    for model in model.shrunk(1).into_iter().chain([model]) {
        drop((model.summary(), model.overview(), model.equation(), model.feature_records(), model.to_json()));
        drop(model.fit_record());
        let recalled = |output| model.recall(&TABLE, Some(&TABLE), output, Some(1)).map(|(rows, _)| rows);
        for output in [Output::Features, Output::Learner].into_iter().chain(EXTRAS) {
            drop(recalled(output).and_then(|rows| model.transform(&rows, output, &[], Some(1))));
        }
        let applied = recalled(Output::Prediction).and_then(|rows| model.predict(&rows, Some(1)));
        let target = TABLE.column(&model.target.name).and_then(|column| model.target.encode(column));
        if let (Ok(applied), Ok(target), Ok(objective)) = (applied, target, model.objective()) {
            drop(applied.oddities.warnings(""));
            let adjustments = model.adjustments(&TABLE).unwrap_or_default();
            drop(model.scores(&Observed::new(&objective, target, None, adjustments), &applied.values));
        }
        // One writer for each input keeps a run short.
        let dialect = ["duckdb", "postgres", "sqlite", "spark"][text.len() / 8 % 4];
        let extras = &EXTRAS[text.len() / 32 % 4..];
        match ["sql", "python", "polars", "onnx", "latex", "table"].get(text.len() % 8) {
            Some(&to) => drop(featsmith_export::export(&model, to, (to == "sql").then_some(dialect), None, extras)),
            None => drop(featsmith_export::report::html(&model)),
        }
    }
});

// Changed bytes rarely leave JSON whole, so most changes are made to its tree.
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, room: usize, seed: u32| {
    let mut state = u64::from(seed);
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % bound
    };
    let changed = serde_json::from_slice(&data[..size]).ok().filter(|_| below(8) > 0).map(|mut tree: Value| {
        change(&mut tree, &mut below);
        tree.to_string()
    });
    match changed.filter(|text| text.len() <= room) {
        Some(text) => {
            data[..text.len()].copy_from_slice(text.as_bytes());
            text.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(data, size, room),
    }
});

fn change(value: &mut Value, below: &mut dyn FnMut(usize) -> usize) {
    match value {
        Value::Object(fields) if !fields.is_empty() && below(20) > 0 => {
            let field = below(fields.len());
            change(fields.values_mut().nth(field).unwrap(), below);
        }
        Value::Array(items) if !items.is_empty() => {
            let (one, other) = (below(items.len()), below(items.len()));
            match below(12) {
                0 => items.truncate(one),
                1 => drop(items.remove(one)),
                2 => items.insert(other, items[one].clone()),
                3 => items.swap(one, other),
                _ => change(&mut items[one], below),
            }
        }
        Value::Number(number) if number.is_u64() => {
            *value = json!([below(4) as u64, below(20) as u64, u32::MAX.into(), u64::MAX][below(4)]);
        }
        Value::Number(_) => *value = json!([0.0, -1.0, 0.5, 1e-320, 1e15, f64::MAX, f64::MIN][below(7)]),
        Value::String(text) => {
            let words = [
                "",
                "a",
                "`\"'\n\0",
                "time",
                "category",
                "boolean",
                "month",
                "softmax",
                "log",
                "pow",
                "not",
                "r2",
                "yyyymm",
                "time_of_day",
            ];
            *text = words[below(words.len())].to_owned();
        }
        Value::Bool(truth) => *truth = !*truth,
        _ => *value = [json!(null), json!([]), json!({}), json!(1), json!([0.0, 1.0])][below(5)].clone(),
    }
}
