//! Text as agencies and repositories publish it: aligned, commented, without a header, or in another format.

use serde_json::json;

use crate::*;

const UNITS: [&str; 7] = ["EUR", "m2", "1", "", "", "", "EUR"];

/// The rows in columns that line up, with numbers at the right.
fn aligned(rows: &[Vec<String>]) -> String {
    let cell =
        |(column, text): (usize, &String)| if column == 3 { format!("  {text:9}") } else { format!("{text:>12}") };
    rows.iter().map(|row| row.iter().enumerate().map(cell).collect::<String>() + "\n").collect()
}

fn with_units(mut rows: Rows) -> Rows {
    rows.insert(1, UNITS.map(String::from).into());
    rows
}

fn json_lines(rows: &[Vec<String>]) -> String {
    let member = |(name, text): (&String, &String)| match serde_json::from_str::<Value>(text) {
        Ok(value) => format!("\"{name}\": {value}"),
        Err(_) => format!("\"{name}\": {}", json!(Some(text).filter(|text| !text.is_empty()))),
    };
    let line = |row: &Vec<String>| rows[0].iter().zip(row).map(member).collect::<Vec<_>>().join(", ");
    rows[1..].iter().map(|row| format!("{{{}}}\n", line(row))).collect()
}

fn arff(rows: Rows) -> String {
    let rows = changed(rows, &[2, 3], |_, text| if text.is_empty() { "?".to_owned() } else { format!("'{text}'") });
    "% Houses, it's said\n@RELATION houses\n\n@attribute cost REAL\n@attribute 'area' integer\n@attribute rate numeric\n\
     @attribute city {Köln, 'New York', bath}\n@attribute garden {true,false}\n@attribute sold date \"yyyy-MM-dd\"\n\
     @attribute price\treal\n@data\n%\n"
        .to_owned()
        + &csv(&rows[1..])
}

/// Each form, and a part of the note that it gets.
fn forms() -> Vec<(&'static str, String, &'static str)> {
    let clean = csv(&houses());
    let comments = "# A remark, with a comma\n#\n# by Smith,\"Jr\n".repeat(60);
    let quoted = changed(houses(), &[2, 3], |_, text| format!("\"{text}\""));
    let notes = "\nSource: Land registry, 2021\n1,Provisional\n* Prices are in euros\n";
    let everything = format!("Houses sold\n{comments}{}{notes}", aligned(&with_units(houses())));
    let header = clean.lines().next().unwrap();
    vec![
        ("aligned", aligned(&houses()), ""),
        ("aligned under a title", format!("Houses sold in the year of 2021\n{}", aligned(&houses())), "line 2"),
        ("aligned with CR", aligned(&houses()).replace('\n', "\r"), ""),
        ("aligned on a web page", aligned(&houses()).replace(' ', "\u{a0}"), ""),
        ("single spaces", separated(&houses(), " "), ""),
        ("runs of spaces and tabs", separated(&quoted, "\0").replace("\"\"\"", "\"").replace('\0', " \t "), ""),
        ("comments", format!("{comments}{}", separated(&houses(), "\t")), "skipped 180 lines"),
        ("header in a comment", format!("# Houses\n# {clean}"), "line 2"),
        ("comments among rows", clean.replace("\n3", "\n# checked\n3"), "comments"),
        ("repeated header", format!("{}{header}\n{}", csv(&houses()[..9]), csv(&houses()[9..])), "repeated names"),
        ("units", csv(&with_units(houses())), "skipped line 2, a row of units"),
        ("a rule", clean.replacen('\n', "\n----,----,----,----,----,----,----\n", 1), "line 2"),
        ("notes", format!("{clean}{notes}"), "3 lines of notes under the table, from line 63"),
        ("padded notes", format!("{clean},,,,,,\nNotes,,,,,,\nSee the site,,,,,,\n"), "2 lines of notes"),
        ("totals and notes", format!("{clean}Total,1,2,,,,3\n{notes}"), "totals, and 3 lines"),
        ("everything", everything, "a row of units"),
        ("JSON Lines", json_lines(&houses()), ""),
        ("JSON Lines without nulls", json_lines(&houses()).replace("\"rate\": null, ", ""), ""),
        ("JSON Lines under a comment", format!("# Houses\n{}", json_lines(&houses())), ""),
        ("JSON Lines from Python", json_lines(&houses()).replace("null", "NaN"), ""),
        ("ARFF", arff(houses()), ""),
    ]
}

fn inspected(content: impl AsRef<[u8]>, more: &[&str]) -> Printed {
    Desk::with(content).run(&[&["inspect", "data.csv", "--json"], more].concat())
}

fn names(printed: &Printed) -> String {
    let columns = printed.json()["columns"].as_array().unwrap().clone();
    columns.iter().map(|column| column["name"].as_str().unwrap()).collect::<Vec<_>>().join("|")
}

#[test]
fn inspect_fit_and_predict_read_each_form_as_the_clean_file() {
    let desk = Desk::new();
    let clean = Desk::with(csv(&houses()));
    let model = clean.fit("price", &NO_SEARCH).out;
    let predictions = clean.predict(csv(&houses()), &[]).out;
    let columns = inspected(csv(&houses()), &[]).json()["columns"].clone();
    for (name, text, note) in forms() {
        desk.write("data.csv", &text);
        assert_eq!(inspected(&text, &[]).says(&[note]).json()["columns"], columns, "{name}");
        assert_eq!(desk.fit("price", &NO_SEARCH).says(&[note]).out, model, "{name}");
        assert_eq!(clean.predict(&text, &[]).says(&[note]).out, predictions, "{name}");
    }
}

#[test]
fn spaces_separate_only_where_nothing_else_does() {
    for (text, expected) in [
        ("#YY  MM WSPD\n#yr  mo m/s\n2020 01  5.5\n2020 02 10.1\n", "YY|MM|WSPD"),
        ("# a b\n1.5e+00 2e+00\n-3e+00 4e+00\n", "a|b"),
        ("River gauge data\nday flow level\n1 2.5 30\n2 10.5 4\n3 1 5\n", "day|flow|level"),
        ("   a     b\n 1,5  22,5\n12,5   3,5\n", "a|b"),
        ("   unit price  city\n0         1.5  New York\n1        22.5  Los Angeles\n", "Unnamed: 0|unit price|city"),
        ("  # made by hand\n a  b\n 1  2\n10  4\n  # end\n", "a|b"),
        (&format!("{}a,b\n1,2\n3,4\n", "A long title\n".repeat(9)), "a|b"),
        ("city\nNew York\nSan Jose\n", "city"),
        ("when\n2020-01-01 10:00\n2020-01-02 11:00\n", "when"),
        ("unit price;n\n1 234 567;1\n2 345 678;2\n", "unit price|n"),
        ("sold at,city\n2020-01-01 10:00,Rome\n2020-01-02 11:00,Oslo\n", "sold at|city"),
    ] {
        assert_eq!(names(&inspected(text, &[])), expected, "{text}");
    }
    assert_eq!(names(&inspected("a b\nx y\n", &["--separator", "space"])), "a|b");
    let desk = Desk::with("a b y\n1 2 3\n4 5 6\n7 8\n1 5 3\n");
    desk.refused("y", &[]).says(&["line 4", "2 cells"]);
}

#[test]
fn rows_and_names_that_only_look_like_margins_stay() {
    for (text, expected, rows) in [
        ("#,name\n1,a\n2,b\n", "#|name", 2),
        ("#id,city\n#1,Rome\n#2,Oslo\n", "#id|city", 2),
        ("colour,y\n#ff0000,1\nred,2\n#00ff00,3\n", "colour|y", 3),
        ("a,y\n#N/A,1\n2,2\n#N/A,3\n", "a|y", 3),
        ("city,y\nRome,1\nOslo,2\nBern,\n", "city|y", 3),
        ("review,y\nit is very good: buy,1\nit is not good at all,\n", "review|y", 2),
    ] {
        let printed = inspected(text, &[]);
        assert_eq!((names(&printed).as_str(), printed.field("rows"), &*printed.err), (expected, rows.into(), ""));
    }
    assert_eq!(names(&inspected("# of rooms,y\n1,2\n3,5\n", &[]).says(&["may be a comment"])), "# of rooms|y");
    Desk::with(csv(&with_cell(houses(), 1, 1, "tbd"))).refused("price", &[]).says(&["line 2", "\"tbd\""]);
    Desk::with(csv(&with_cell(houses(), 60, 0, "tbd"))).refused("price", &[]).says(&["line 61", "\"tbd\""]);
    Desk::with("id,a,y\nK1,1,2\nK2,3,4\nK3,5").refused("y", &[]).says(&["line 4", "cut short"]);
    Desk::with("a,y\n1,2\nNote: see below\n3,4\n").refused("y", &[]).says(&["line 3", "1 cell"]);
}

#[test]
fn a_first_row_of_data_is_never_silently_a_header() {
    let words = table("a|b|c", 30, |row| format!("{}|{}|{}", ["p", "e"][row % 2], ["x", "b", "s"][row % 3], "t"));
    for text in [csv(&houses()[1..]), aligned(&houses()[1..]), csv(&words[1..]), "1.0,1.0,0.5\n3,1,2\n".to_owned()] {
        Desk::with(&text).ends(1, &["inspect", "data.csv"]).says(&["line 1", "--no-header", "--header-row 1"]);
        assert_eq!(inspected(&text, &["--no-header"]).field("rows"), text.lines().count() as f64);
    }
    let years = "country,2019,2020\nPeru,5,3\nChad,1,7\n";
    assert_eq!(names(&inspected(years, &[]).says(&["--no-header"])), "country|2019|2020");
    assert_eq!(inspected(years, &["--header-row", "1"]).err, "");
}

#[test]
fn a_model_without_a_header_takes_new_rows_with_or_without_the_target() {
    let rows: Rows = product(40)[1..].iter().map(|row| [2, 0, 1].map(|column| row[column].clone()).into()).collect();
    let desk = Desk::with(format!("# Trial 7\n{}", csv(&rows)));
    assert_eq!(desk.fit("x0", &["--no-header", "--effort", "0", "--fixed", "x1^2 * x2"]).field("rows"), 40.0);
    let named = desk.predict("x2,x1\n0.5,1.5\n", &[]).out;
    assert_eq!([desk.predict("9,1.5,0.5\n", &[]).out, desk.predict("1.5,0.5\n", &[]).out], [&*named; 2]);
    desk.write("new.csv", "7,9,1.5,0.5\n");
    desk.ends(1, &["predict", "model.json", "new.csv"]).says(&["4 columns", "had 3"]);
}

#[test]
fn json_keys_may_come_late_and_arff_rows_may_be_sparse() {
    let late =
        format!("{}{{\"b\": \"NA\", \"tags\": [1.5], \"a\": 7}}\n{{\"b\": \"US\"}}\n", "{\"a\": 1}\n".repeat(300));
    let columns = inspected(late, &[]).says(&["`tags` holds nested"]).json()["columns"].clone();
    assert_eq!([&columns[0]["range"], &columns[1]["missing"]], [&json!([1.0, 7.0]), &json!(300)]);
    assert_eq!(columns[1]["levels"], json!(["NA", "US"]));
    Desk::with("{\"y\": 1}\n\n{\"y\": 2\n").refused("y", &[]).says(&["line 3", "JSON"]);

    let head = "@relation r\n@attribute a numeric\n@attribute zone {3,5}\n@attribute s string\n@data\n";
    let columns = inspected(format!("{head}{{0 2.5, 2 'it\\'s, so'}}\n{{1 5}}\n{{}}\n"), &[]).json()["columns"].clone();
    assert_eq!(columns[0]["range"], json!([0.0, 2.5]));
    assert_eq!([&columns[1]["levels"], &columns[2]["levels"]], [&json!(["3", "5"]), &json!(["it's, so"])]);
    for (row, cause) in [("1,3", "2 values"), ("{7 1}", "8 values"), ("1,3,'x", "quote"), ("1,3,x,{2}", "weight")] {
        Desk::with(format!("{head}{row}\n")).refused("a", &[]).says(&["line 6", cause]);
    }
}

#[test]
fn other_formats_are_refused_by_name() {
    let cases: [(&[u8], &str); 10] = [
        (b"```\n{\"a\": 1}\n{\"a\": 2}\n```", "JSON"),
        (b"[{\"a\": 1}, {\"a\": 2}]", "JSON"),
        (b"{\n  \"a\": [1, 2]\n}", "JSON"),
        (b"{\"a\":{\"0\":1,\"1\":2}}", "JSON"),
        (b"<?xml version=\"1.0\"?>\n<a/>", "XML"),
        (b"\n<!DOCTYPE html>\n<p>Not found", "HTML"),
        (b"+1 1:0.5 7:1\n-1 2:1\n", "LIBSVM"),
        (b"CDF\x01\0\0\0\0", "NetCDF"),
        (b"\x89HDF\r\n\x1a\n", "HDF5"),
        (b"\x28\xb5\x2f\xfd\x20", "Zstandard"),
    ];
    for (content, name) in cases {
        Desk::with(content).ends(1, &["inspect", "data.csv"]).says(&[name]);
        Desk::with(gzip(content)).ends(1, &["inspect", "data.csv"]).says(&[name]);
    }
    for header in ["CDF,ORC", "<DATE>,<OPEN>", "[a],[b]", "@relation,b"] {
        assert_eq!(names(&inspected(format!("{header}\n1,2\n"), &[])), header.replace(',', "|"));
    }
}

#[test]
fn a_list_of_footnotes_makes_its_column_codes() {
    let rows = with_cell(table("notes|y", 20, |row| format!("5|{row}")), 3, 0, "2,5,8");
    let printed = inspected(separated(&rows, "\t"), &[]).says(&["warning", "`notes`", "\"2,5,8\""]);
    assert_eq!(printed.json()["columns"][0]["levels"], json!(["2,5,8", "5"]));
}

#[test]
fn zeros_after_gzip_are_padding() {
    let padded = [gzip(b"a,b\n1,2\n"), vec![0; 9000], gzip(b"3,4\n"), vec![0; 64]].concat();
    assert_eq!(inspected(padded, &[]).field("rows"), 2.0);
}

#[test]
fn numbers_with_more_to_them_are_read_or_named() {
    let printed = inspected("due;size;dose;net\n12,5-;10 cm;<0.5;3G\n3,5;2 m;<1;4G\n", &[]);
    let printed = printed.says(&["\"12,5-\" as negative", "`size`", "\"10 cm\"", "`dose`", "\"<0.5\""]);
    assert!(printed.json()["columns"][0]["range"] == json!([-12.5, 3.5]) && !printed.err.contains("`net`"));
}
