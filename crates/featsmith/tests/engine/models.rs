use featsmith::formula::Op;
use featsmith::model::{Model, Output};
use featsmith::options::{AutoOptions, FitContext, FitFacts, FittedWith, LearnerKind, Method, Options};
use featsmith::random::{normal, stream};
use featsmith::search::{Hooks, Training, fit};
use featsmith::table::{Column, Kind, Schema, Table};

use crate::specimens::{formula, table};

/// A model of random fixed formulas, and of a short search where the seed is odd; and new rows for it.
fn specimen(seed: u64) -> (Model, Table) {
    let mut rng = stream(seed, &[]);
    let training = table(150, &mut rng);
    let schema = Schema::learn(&training, None, &[], &[]).unwrap();
    let (a, kinds) = (training.columns()[0].as_numbers(Kind::Number).unwrap(), training.columns()[4].as_categories().0);
    let values = (0..150).map(|row| a[row].max(0.0) * f64::from(kinds[row] % 3) + 0.3 * normal(&mut rng));
    let target = Column::numbers(
        "y",
        values.map(|y| if seed.is_multiple_of(3) { y.round().clamp(0.0, 2.0) } else { y }).collect(),
    );
    let fixed_features = (0..6).map(|_| formula(3, &Op::ALL, false, &mut rng).text(&schema)).collect();
    let options = Options {
        method: Method::Auto(AutoOptions { effort: 0.1 * (seed % 2) as f64, fixed_features, ..AutoOptions::default() }),
        learner: Some(
            [LearnerKind::Linear, LearnerKind::Linear, LearnerKind::Tree, LearnerKind::Knn][seed as usize / 2 % 4],
        ),
        seed,
        ..Options::default()
    };
    let fitted = fit(Training::new(&training, &target), &options, &FitContext::default(), Hooks::default());
    (fitted.unwrap().model, table(1100, &mut rng))
}

#[test]
fn a_model_is_the_same_after_saving_and_loading() {
    for seed in 0..24 {
        let (model, rows) = specimen(seed);
        let loaded = Model::from_json(&model.to_json()).unwrap();
        assert!(model.to_json().starts_with(r#"{"format":3,"#));
        assert!(loaded == model, "seed {seed}");
        assert!(loaded.predict(&rows, None).unwrap().values == model.predict(&rows, None).unwrap().values);
    }
}

#[test]
fn the_facts_of_a_fit_are_saved_unless_all_are_at_their_defaults() {
    let (mut model, _) = specimen(2);
    assert!(!model.to_json().contains(r#""facts":"#));
    let fitted_with = FittedWith { weights: true, ..FittedWith::default() };
    model.facts = FitFacts { centers_on_medians: true, offset_is_reversed: true, fitted_with, ..FitFacts::default() };
    assert!(Model::from_json(&model.to_json()).unwrap() == model);
}

#[test]
fn the_facts_of_an_older_file_come_from_its_options() {
    let text = specimen(2).0.to_json();
    for format in [1, 2] {
        let mut file: serde_json::Value = serde_json::from_str(&text).unwrap();
        file["format"] = format.into();
        file["options"]["centers_on_medians"] = true.into();
        file["options"]["count_weights"] = true.into();
        let facts = Model::from_json(&file.to_string()).unwrap().facts;
        assert!(facts.centers_on_medians && facts.fitted_with.weights && !facts.offset_is_reversed, "format {format}");
    }
}

#[test]
fn each_row_gets_a_finite_answer_from_its_own_cells_alone() {
    for seed in 0..24 {
        let (model, rows) = specimen(seed);
        let answers = |rows: &Table| {
            [model.predict(rows, None), model.transform(rows, Output::Learner, &[], None)]
                .map(|applied| applied.unwrap().values)
        };
        for (together, picked) in answers(&rows).iter().zip(answers(&rows.take(&[1099, 3, 1024]))) {
            assert!(together.values().iter().all(|value| value.is_finite()), "seed {seed}");
            assert_eq!(together.take(&[1099, 3, 1024]), picked, "seed {seed}");
        }
    }
}

#[test]
fn a_newer_or_damaged_file_gets_one_sentence() {
    let text = specimen(2).0.to_json();
    let cases = [
        (text.replacen(r#""format":3"#, r#""format":4"#, 1), "newer format 4"),
        (text.replacen(r#"{"op":""#, r#"{"op":"hyper"#, 1), "uses `hyper"),
        (text.replacen(r#"{"var":"#, r#"{"var":99"#, 1), "damaged"),
        (text[..text.len() / 2].to_owned(), "damaged"),
        ("a,b\n1,2".to_owned(), "not a featsmith model"),
    ];
    for (text, cause) in cases {
        let message = Model::from_json(&text).unwrap_err().to_string();
        assert!(message.contains(cause) && !message.contains('\n'), "{message}");
    }
    assert!(Model::from_json(&text.replacen(r#""evidence":{"#, r#""evidence":{"mood":"calm","#, 1)).is_ok());
}
