//! Each subcommand and flag, on clean data.

use crate::*;

fn classes() -> Desk {
    Desk::with(csv(&table("id|a|y", 80, |row| {
        format!(
            "00{row}|{}|{}",
            uniform(row, 0),
            if uniform(row, 0) + 0.4 * uniform(row, 1) > 0.7 { "yes" } else { "no" }
        )
    })))
}

#[test]
fn fit_finds_the_feature_and_the_saved_model_serves_every_subcommand() {
    let desk = Desk::with(csv(&product(150)));
    desk.write("test.csv", csv(&product(200)));
    let fitted = desk.fit("y", &[&QUICK[..], &["--test", "test.csv", "--report", "report.html"]].concat());
    assert!(fitted.field("baseline_score") < 0.2 && fitted.field("validation_score") > 0.99, "{}", fitted.out);
    assert!(desk.read("report.html").contains("<html"));

    let predictions = desk.predict(csv(&product(200)), &[]).numbers();
    let actual: Vec<f64> = product(200)[1..].iter().map(|row| row[2].parse().unwrap()).collect();
    let squares = |f: &dyn Fn(usize) -> f64| (0..200).map(|row| (actual[row] - f(row)).powi(2)).sum::<f64>();
    let r2 = 1.0 - squares(&|row| predictions[row]) / squares(&|_| actual.iter().sum::<f64>() / 200.0);
    assert!((fitted.field("test_score") - r2).abs() < 1e-12);
    assert_eq!(desk.run(&["score", "model.json", "test.csv"]).out, format!("r2 {}\n", fitted.field("test_score")));

    let feature = &fitted.json()["features"][0];
    let name = feature["name"].as_str().unwrap();
    let formula = feature["formula"].as_str().unwrap();
    assert!(desk.run(&["show", "model.json"]).out.contains(&format!("{name} = {formula}")));
    let header = |output| desk.run(&["transform", "model.json", "data.csv", "--output", output]).out;
    assert!(header("append").starts_with(&format!("a,b,y,{name}")));
    assert!(header("features").starts_with(name) && header("learner").starts_with(name));
    assert_eq!(
        desk.run(&["show", "model.json", "--json", "--size", "1"]).json()["features"].as_array().unwrap().len(),
        1
    );
    assert!(desk.run(&["export", "model.json", "--to", "sql", "--table", "houses"]).out.contains("houses"));
}

#[test]
fn the_other_methods_take_their_own_flags() {
    let desk = Desk::with(csv(&table("a|b|c|y", 64, |row| {
        format!("{}|{}|{}|{}", row & 1, row >> 1 & 1, row >> 2 & 1, (row ^ row >> 1) & 1)
    })));
    let mfe = desk.fit("y", &["--method", "mfe", "--generations", "20", "--population-size", "20", "--fitness", "mdl"]);
    assert_eq!(mfe.json()["features"][0]["tables"][0]["columns"], serde_json::json!(["a", "b"]));
    assert_eq!(mfe.json()["features"][0]["tables"][0]["cells"][0]["rows"], 16);
    desk.fit("y", &["--method", "few", "--generations", "2", "--population-size", "2x", "--no-elitism", "--erc"]);
    let saved: Value = serde_json::from_str(&desk.read("model.json")).unwrap();
    let few = &saved["options"]["method"]["few"];
    assert!(few["generations"] == 2 && few["population_size"] == "2x" && few["elitism"] == false && few["erc"] == true);
}

#[test]
fn mistakes_in_usage_exit_with_2_and_say_what_to_do() {
    let desk = Desk::fitted();
    for (line, cause) in [
        ("fit data.csv", "--target"),
        ("fit data.csv --target price --generations 5", "--generations is for --method few or mfe, not auto"),
        ("fit data.csv --target price --method few --effort 2", "--effort is for --method auto"),
        ("fit data.csv --target price --learner tre", "tree"),
        ("fit data.csv --target price --scoring r3", "did you mean `r2`"),
        ("fit data.csv --target price --operators sinn", "did you mean `sin`"),
        ("fit data.csv --target price --fixed arae*2", "did you mean `area`"),
        ("fit data.csv --target price --max-time -1", "positive"),
        ("fit data.csv --target price --ignore price", "is the target"),
        ("fit data.csv --target price --group city --ordered", "cannot be used with"),
        ("fit data.csv --target price --sheet 2", "for workbooks"),
        ("predict model.json data.csv --proba", "classes"),
        ("predict model.json data.csv --threshold 0.3", "two classes"),
        ("predict model.json data.csv --out a.xlsx", ".csv or .parquet"),
        ("export model.json --to sqll", "did you mean `sql`"),
    ] {
        desk.ends(2, &line.split(' ').collect::<Vec<_>>()).says(&[cause]);
    }
    desk.refused("prise", &[]).says(&["data.csv", "no column `prise`; did you mean `price`?"]);
}

#[test]
fn it_says_which_task_whole_numbers_were_taken_for() {
    let desk = Desk::with(csv(&table("a|y", 60, |row| format!("{}|{}", uniform(row, 0), row % 4))));
    let fixed = ["--effort", "0", "--fixed", "a"];
    assert_eq!(desk.fit("y", &fixed).says(&["chose classification", "--task regression"]).json()["metric"], "accuracy");
    assert!(desk.predict("a\n0.5\n", &[]).out.lines().nth(1).unwrap().parse::<u8>().is_ok());
    let told = desk.fit("y", &[&fixed[..], &["--task", "regression"]].concat());
    assert!(told.json()["metric"] == "r2" && !told.err.contains("chose"));
}

#[test]
fn labels_come_back_with_their_probabilities_and_threshold() {
    let desk = classes();
    desk.fit("y", &["--effort", "0", "--fixed", "a"]);
    for (flags, threshold) in [(&[][..], 0.5), (&["--threshold", "0.1"], 0.1)] {
        let printed = desk.predict(desk.read("data.csv"), &[&["--proba", "--keep", "id"], flags].concat());
        assert!(printed.out.starts_with("id,prediction,proba_no,proba_yes\n000,"));
        for (line, yes) in printed.out.lines().skip(1).zip(printed.numbers()) {
            assert_eq!(line.split(',').nth(1), Some(if yes >= threshold { "yes" } else { "no" }));
        }
    }
}

#[test]
fn clamping_is_counted_and_can_be_switched_off() {
    let desk = Desk::with(csv(&product(50)));
    desk.fit("y", &["--effort", "0", "--fixed", "a * b"]);
    let far = "a,b\n1,1\n10,10\n";
    assert!(desk.predict(far, &[]).says(&["1 of 2 rows", "--no-clip"]).numbers()[1] < 10.0);
    let free = desk.predict(far, &["--no-clip"]);
    assert!(free.numbers()[1] > 95.0 && free.err.is_empty());
}

#[test]
fn the_endings_of_out_pick_the_format() {
    let desk = Desk::fitted();
    let expected = desk.run(&["transform", "model.json", "data.csv"]).out;
    desk.run(&["transform", "model.json", "data.csv", "--out", "out.tsv.gz"]);
    let unpacked =
        std::io::read_to_string(flate2::read::GzDecoder::new(fs::File::open(desk.path("out.tsv.gz")).unwrap()));
    assert_eq!(unpacked.unwrap().replace('\t', ","), expected);
}

#[test]
fn saving_a_model_that_holds_rows_says_so() {
    let desk = classes();
    desk.fit("y", &["--effort", "0", "--fixed", "a", "--learner", "knn"]).says(&["holds training rows"]);
    assert!(!desk.fit("y", &["--effort", "0", "--fixed", "a"]).err.contains("holds training rows"));
}
