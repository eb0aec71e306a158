//! Inputs that break similar tools.

use crate::*;

const PRODUCT: [&str; 4] = ["--effort", "0", "--fixed", "a * b"];

#[test]
fn odd_names_stay_as_typed_and_the_equation_parses_back_to_the_prediction() {
    let names = ["unit price", "mg/dl", "rate %", "log", "select", "温度", "a", "b", "a-b", "0"];
    let rows = table(&format!("{}|y", names.join("|")), 60, |row| {
        // Large means and scales, which a printed formula must survive.
        let cells: Vec<f64> = (0..names.len()).map(|column| 1e9 + 1e6 * uniform(row, column)).collect();
        let y: f64 = cells.iter().zip(1..).map(|(cell, k)| (cell - 1e9) * f64::from(k % 3 * 2 - 3)).sum();
        cells.iter().chain([&y]).map(f64::to_string).collect::<Vec<_>>().join("|")
    });
    let desk = Desk::with(csv(&rows));
    let formulas = names.map(|name| format!("`{name}` / 3"));
    let flags: Vec<&str> = formulas.iter().flat_map(|formula| ["--fixed", formula]).chain(["--effort", "0"]).collect();
    let equation = desk.fit("y", &flags).json()["formula"].as_str().unwrap().to_owned();
    let predictions = desk.predict(csv(&rows), &[]).numbers();
    for to in ["sql", "python", "polars", "onnx", "latex"] {
        desk.run(&["export", "model.json", "--to", to, "--out", "export"]);
    }
    desk.fit("y", &["--effort", "0", "--fixed", &equation, "--max-complexity", "200"]);
    let transformed = desk.run(&["transform", "model.json", "data.csv"]);
    assert!(transformed.out.starts_with(&names.join(",")));
    assert!(transformed.numbers().iter().zip(predictions).all(|(a, b)| (a - b).abs() < 1e-3), "{equation}");
}

#[test]
fn integer_labels_work_and_a_repeated_name_is_refused() {
    let mut rows = product(40);
    rows[0] = ["0", "1", "2"].map(String::from).into();
    let desk = Desk::with(csv(&rows));
    assert!(desk.fit("2", &["--effort", "0", "--fixed", "`0` * `1`"]).field("validation_score") > 0.99);
    Desk::with("a,a,y\n1,2,3\n4,5,6\n").refused("y", &[]).says(&["two columns are named `a`"]);
}

#[test]
fn predict_matches_columns_by_name_and_names_the_absent() {
    let desk = Desk::with(csv(&product(40)));
    desk.fit("y", &["--effort", "0", "--fixed", "a^2 * b"]);
    assert_eq!(desk.predict("extra,B,a\nx,0.5,1\n", &[]).out, desk.predict("a,b\n1,0.5\n", &[]).out);
    desk.write("new.csv", "c,d\n1,2\n");
    desk.ends(1, &["predict", "model.json", "new.csv"]).says(&["new.csv", "no columns `a`, `b`"]);

    desk.write("data.csv", csv(&with_cell(product(40), 0, 1, "A")));
    desk.fit("y", &["--effort", "0", "--fixed", "a * A"]);
    desk.write("new.csv", "a,c\n1,2\n");
    desk.ends(1, &["predict", "model.json", "new.csv"]).says(&["no column `A`"]);
}

#[test]
fn huge_values_fit_and_an_infinite_cell_is_refused_with_its_place() {
    let huge = changed(product(80), &[0, 1], |_, text| format!("{text}e30"));
    let desk = Desk::with(csv(&huge));
    assert!(desk.fit("y", &QUICK).field("validation_score") > 0.9);
    assert!(desk.predict(csv(&huge), &[]).numbers().iter().all(|value| value.is_finite()));
    let infinite = with_cell(with_cell(product(40), 3, 2, ""), 7, 1, "-inf");
    Desk::with(csv(&infinite)).refused("y", &[]).says(&["data.csv, line 8 (data row 7), column `b`", "infinity"]);
}

#[test]
fn gaps_fit_and_rows_without_a_target_are_counted() {
    let mut rows = with_cell(with_cell(with_cell(product(60), 2, 0, ""), 4, 2, ""), 5, 2, "NA");
    rows.iter_mut().enumerate().for_each(|(row, cells)| cells.push(if row == 0 { "void" } else { "" }.to_owned()));
    let desk = Desk::with(csv(&rows));
    assert_eq!(desk.fit("y", &QUICK).says(&["dropped 2 rows"]).json()["rows"], 58);
    assert_eq!(desk.run(&["score", "model.json", "data.csv", "--json"]).says(&["dropped 2 rows"]).json()["rows"], 58);
    assert_eq!(desk.predict(csv(&rows), &[]).numbers().len(), 60);
}

#[test]
fn degenerate_tables_give_a_model_or_one_sentence() {
    let wide = |row| (0..=30).map(|column| uniform(row, column).to_string()).collect::<Vec<_>>().join("|");
    let header: String = (0..30).map(|column| format!("x{column}|")).collect();
    let tables = [
        changed(product(30), &[2], |_, _| "2.5".to_owned()),
        changed(product(30), &[0], |_, _| "7".to_owned()),
        table("a|b|y", 30, |row| format!("{0}|{0}|{1}", uniform(row, 0), uniform(row, 1))),
        product(5),
        table("a|y", 30, |row| format!("{}|{}", uniform(row, 0), uniform(row, 1))),
        table(&format!("{header}y"), 10, wide),
        table("a|y", 30, |row| format!("{}|{}", uniform(row, 0), if row == 0 { "rare" } else { ["p", "q"][row % 2] })),
    ];
    for rows in tables {
        let desk = Desk::with(csv(&rows));
        desk.fit("y", &QUICK);
        let printed = desk.predict(csv(&rows), &[]).out;
        assert!(printed.lines().count() == rows.len() && !printed.contains("\"\""), "{printed}");
    }
    Desk::with("y\n1.5\n2\n3\n").refused("y", &[]).says(&["no input column"]);
    Desk::with("a,y\n1,2\n").refused("y", &[]).says(&["at least 2 rows"]);
    Desk::with("a,y\n1,p\n2,p\n").refused("y", &[]).says(&["only one class"]);
}

#[test]
fn a_wild_denominator_stays_finite_and_leaves_other_rows_alone() {
    let desk = Desk::with(csv(&table("a|y", 40, |row| {
        format!("{}|{}", 1.0 + uniform(row, 0), 1.0 / (1.0 + uniform(row, 0)))
    })));
    desk.fit("y", &["--effort", "0", "--fixed", "1 / a"]);
    for flags in [&[][..], &["--no-clip"]] {
        let predictions = desk.predict("a\n1.5\n0\n1e-300\n-1\n", flags).numbers();
        assert!(predictions.iter().all(|value| value.is_finite()));
        assert_eq!(predictions[0], desk.predict("a\n1.5\n", flags).numbers()[0]);
    }
}

#[test]
fn unseen_levels_get_one_warning_when_most_rows_have_one() {
    let desk = Desk::fitted();
    let moved =
        |rows: usize| csv(&changed(houses(), &[3], |row, city| if row < rows { "Oslo" } else { city }.to_owned()));
    assert_eq!(desk.predict(moved(50), &[]).says(&["`city`", "unseen"]).err.lines().count(), 1);
    assert_eq!(desk.predict(moved(2), &[]).err, "");
}

#[test]
fn equal_values_are_one_level_and_units_do_not_matter() {
    let desk = Desk::with(csv(&table("zone|y", 40, |row| format!("{}|{}.5", row % 4, 9 * usize::from(row % 4 == 1)))));
    desk.fit("y", &["--categorical", "zone", "--effort", "0", "--fixed", "zone == 1"]);
    let predictions = desk.predict("zone\n1\n1.0\n01\nnorth\n", &[]).numbers();
    assert!(predictions[..3].iter().all(|&value| value > 9.0) && predictions[3] < 1.0, "{predictions:?}");

    let score = |rows: Rows| Desk::with(csv(&rows)).fit("y", &PRODUCT).field("validation_score");
    let rescaled = changed(changed(product(40), &[0], |_, a| format!("{a}e-12")), &[2], |_, y| format!("{y}e15"));
    assert!((score(rescaled) - score(product(40))).abs() < 1e-6);
}

#[test]
fn threads_never_change_the_model() {
    let desk = Desk::with(csv(&houses()));
    let model = |threads| {
        desk.fit("price", &[&QUICK[..], &["--threads", threads]].concat());
        desk.read("model.json")
    };
    assert_eq!(model("1"), model("4"));
}

#[test]
fn noise_and_an_id_claim_no_gain() {
    let desk = Desk::with(csv(&table("id|a|b|y", 200, |row| {
        format!("K{row}|{}|{}|{}", uniform(row, 0), uniform(row, 1), uniform(row, 2))
    })));
    let fitted = desk.fit("y", &QUICK).says(&["no feature helped", "`id` looks like an ID"]);
    assert!(fitted.json()["features"] == serde_json::json!([]) && !fitted.err.contains("warning"));
    assert_eq!(desk.run(&["transform", "model.json", "data.csv"]).out, desk.read("data.csv"));
    let raw = desk.run(&["transform", "model.json", "data.csv", "--output", "features"]).says(&["raw columns"]);
    assert_eq!(raw.numbers()[3], uniform(3, 1));
}

#[test]
fn a_disguised_target_is_named_and_a_strong_input_stands_alone() {
    let rows = |noise: f64| {
        table("a|b|y", 200, |row| {
            format!("{}|{}|{}", uniform(row, 0), uniform(row, 1), 100.0 * (uniform(row, 0) + noise * uniform(row, 2)))
        })
    };
    Desk::with(csv(&rows(0.0))).fit("y", &PRODUCT).says(&["warning: column `a`"]);
    let strong = Desk::with(csv(&rows(0.1))).fit("y", &[&QUICK[..], &["--max-features", "10"]].concat());
    assert!(
        strong.json()["features"].as_array().unwrap().len() <= 2 && !strong.err.contains("warning"),
        "{}",
        strong.out
    );
}

#[test]
fn rows_of_weight_zero_affect_nothing() {
    let mut rows = product(60);
    rows.iter_mut()
        .enumerate()
        .for_each(|(row, cells)| cells.push(if row == 0 { "w".to_owned() } else { (row % 3 + 1).to_string() }));
    let desk = Desk::with(csv(&rows));
    let results = || {
        desk.fit("y", &[&QUICK[..], &["--weight", "w"]].concat());
        (desk.read("model.json"), desk.run(&["score", "model.json", "data.csv", "--weight", "w"]).out)
    };
    let clean = results();
    assert!(!clean.0.contains(r#""name":"w""#), "the weights are no input");
    desk.write("data.csv", csv(&rows) + "1e200,inf,-5,0\noops,3,,0.0\n");
    assert_eq!(results(), clean);
    desk.write("data.csv", csv(&with_cell(rows, 9, 3, "-1")));
    desk.refused("y", &["--weight", "w"]).says(&["line 10", "`w`", "zero or more"]);
}

#[test]
fn groups_and_order_shape_the_folds() {
    let desk = Desk::with(csv(&houses()));
    desk.refused("price", &["--group", "city"]).says(&["5 folds need at least 5 groups", "there are 4"]);
    desk.refused("price", &["--order-by", "rate"]).says(&["line 6", "`rate`", "must not be empty"]);
    let method = |flags: &[&str]| {
        desk.fit("price", &[&["--effort", "0", "--fixed", "cost * area"], flags].concat());
        desk.run(&["show", "model.json"]).out
    };
    assert!(method(&["--group", "city", "--cv", "3"]).contains("each group together"));
    assert!(!desk.read("model.json").contains("Köln"));
    assert!(method(&["--order-by", "sold"]).contains("forward") && method(&["--ordered"]).contains("forward"));
}

#[test]
fn no_file_is_written_unless_asked_for() {
    let desk = Desk::with(csv(&product(40)));
    let args = [&["fit", "data.csv", "--target", "y"], &PRODUCT[..]].concat();
    std::thread::scope(|scope| {
        (0..2).for_each(|_| drop(scope.spawn(|| desk.run(&args).says(&["not saved", "--out"]))))
    });
    assert_eq!(desk.files(), ["data.csv"]);
}

#[test]
fn text_does_not_become_a_spreadsheet_formula_and_data_stays_as_it_is() {
    let texts =
        ["=1+1", "@SUM(A1)", "-2+3+cmd|' /C calc'!A0", "-5", "+44 (20) 7946", "@ann", "<=50K", "'); DROP", "<script>"];
    let rows =
        changed(table("=name|y", 45, |row| format!("x|{}.5", row % 9)), &[0], |row, _| texts[row % 9].to_owned());
    let desk = Desk::with(csv(&rows));
    desk.fit("y", &["--effort", "0", "--fixed", "`=name` == \"=1+1\""]);
    let kept = desk.predict(csv(&rows[..10]), &["--keep", "=name"]).says(&["apostrophe before 4 cells"]);
    let written: Vec<&str> = kept.out.lines().map(|line| line.split(',').next().unwrap()).collect();
    assert_eq!(written[..4], ["'=name", "'=1+1", "'@SUM(A1)", "'-2+3+cmd|' /C calc'!A0"]);
    assert_eq!(written[4..], texts[3..]);
    assert_eq!(desk.predict(&kept.out, &[]).numbers(), kept.numbers());
}
