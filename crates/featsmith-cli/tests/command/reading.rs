//! The forms in which people save tables.

use crate::*;

const NUMBERS: [usize; 4] = [0, 1, 2, 6];

/// The houses with these marks for decimals and thousands.
fn marked(decimal: &str, thousands: &str) -> Rows {
    changed(houses(), &NUMBERS, |_, text| {
        let (whole, rest) = text.split_at(text.find('.').unwrap_or(text.len()));
        let (high, low) = whole.split_at(whole.len().saturating_sub(3));
        format!("{high}{}{low}{}", if high.is_empty() { "" } else { thousands }, rest.replace('.', decimal))
    })
}

/// The houses with dates in a pattern of `Y`, `M` and `D`.
fn dated(pattern: &str) -> Rows {
    changed(houses(), &[5], |_, date| {
        pattern.replace('Y', &date[..4]).replace('M', &date[5..7]).replace('D', &date[8..])
    })
}

fn forms() -> Vec<(&'static str, Vec<u8>)> {
    let clean = csv(&houses());
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<u8>>();
    let gaps = changed(houses(), &[2, 3], |row, text| match text {
        "" => ["NA", "N/A", "null", "NaN", "?", "-", "None", "#N/A"][row % 8].to_owned(),
        text => text.to_owned(),
    });
    let cases = changed(houses(), &[3, 4], |row, text| match row % 7 {
        0 => text.to_uppercase(),
        1 => text.to_lowercase().replace("ö", "o\u{308}"),
        _ => text.to_owned(),
    });
    let texts = [
        ("tabs", separated(&houses(), "\t")),
        ("bars", separated(&houses(), "|")),
        ("semicolons", separated(&houses(), ";")),
        ("announced separator", format!("sep=;\n{}", separated(&houses(), ";"))),
        ("decimal commas", separated(&marked(",", ""), ";")),
        ("quoted decimal commas", csv(&marked(",", ""))),
        ("thousands commas", csv(&marked(".", ","))),
        ("thousands points", separated(&marked(",", "."), ";")),
        ("thousands spaces", separated(&marked(",", "\u{a0}"), "\t")),
        ("currency", csv(&changed(houses(), &[0], |_, cost| format!("${cost}")))),
        ("BOM", format!("\u{feff}{clean}")),
        ("CRLF", clean.replace('\n', "\r\n")),
        ("CR", clean.replace('\n', "\r")),
        ("no last line end", clean.trim_end().to_owned()),
        ("title", format!("Sales, spring 2021\n\n{clean}")),
        ("padded titles", format!("Sales,,,,,,\nTarget:,price,,,,,\n,,,,,,\n{clean}")),
        ("empty rows", format!("\n{},,,,,,\n,,,,,,\n", clean.replace('\n', "\n\n  \n"))),
        ("empty last column", clean.replace('\n', ",\n")),
        ("totals", format!("{clean}Total,1,2,,,,3\n")),
        ("padding", format!(" {}", clean.replace(',', " , "))),
        ("padded quotes", clean.replace(",Köln", ", \"Köln\"")),
        ("words for missing", csv(&gaps)),
        ("mixed case", csv(&cases)),
        ("day first", csv(&dated("D/M/Y"))),
        ("month first", csv(&dated("M/D/Y 0:00"))),
        ("dotted dates", csv(&dated("D.M.Y"))),
    ];
    let bytes = [
        ("gzip", gzip(clean.as_bytes())),
        ("UTF-16", utf16(&format!("\u{feff}{clean}"), u16::to_le_bytes)),
        ("big-endian UTF-16", utf16(&format!("\u{feff}{clean}"), u16::to_be_bytes)),
        ("Windows-1252", clean.chars().map(|c| c as u8).collect()),
    ];
    texts.into_iter().map(|(name, text)| (name, text.into_bytes())).chain(bytes).collect()
}

#[test]
fn every_form_gives_the_clean_files_model_and_predictions() {
    let clean = Desk::with(csv(&houses()));
    let desk = Desk::new();
    let model = clean.fit("price", &NO_SEARCH).out;
    let predictions = clean.predict(csv(&houses()), &[]).out;
    for (name, bytes) in forms() {
        desk.write("data.csv", &bytes);
        assert_eq!(desk.fit("price", &NO_SEARCH).out, model, "{name}");
        assert_eq!(desk.predict(&bytes, &[]).out, predictions, "{name}");
        assert_eq!(desk.predict(csv(&houses()), &[]).out, predictions, "clean rows, {name} model");
        assert_eq!(clean.predict(&bytes, &[]).out, predictions, "{name} rows, clean model");
    }
}

#[test]
fn standard_input_is_read_like_a_file() {
    let desk = Desk::fitted();
    let piped =
        |args: &[&str]| Command::from_std(desk.command(args)).write_stdin(gzip(csv(&houses()).as_bytes())).unwrap();
    piped(&[&["fit", "-", "--target", "price", "--out", "piped.json"], &NO_SEARCH[..]].concat());
    assert_eq!(desk.read("piped.json"), desk.read("model.json"));
    assert_eq!(piped(&["predict", "model.json", "-"]).stdout, desk.predict(csv(&houses()), &[]).out.as_bytes());
}

fn range(desk: &Desk, more: &[&str]) -> Value {
    desk.run(&[&["inspect", "data.csv", "--json"], more].concat()).json()["columns"][0]["range"].clone()
}

#[test]
fn ambiguous_forms_name_the_flag_that_settles_them() {
    let desk = Desk::with("n,y\n\"1,234\",1\n\"2,500\",2\n");
    desk.refused("y", &[]).says(&["line 2", "`n`", "\"1,234\" is ambiguous", "--decimal"]);
    assert_eq!(range(&desk, &["--decimal", "point"]), serde_json::json!([1234.0, 2500.0]));
    assert_eq!(range(&desk, &["--decimal", ","]), serde_json::json!([1.234, 2.5]));
    Desk::with("n;y\n1.234;1\n987;2\n").refused("y", &[]).says(&["\"1.234\" is ambiguous"]);
    desk.write("data.csv", "day,y\n03/04/2020,1\n05/04/2020,2\n");
    desk.refused("y", &[]).says(&["line 2", "`day`", "\"03/04/2020\" is ambiguous", "--date-order"]);
    assert_eq!(range(&desk, &["--date-order", "dmy"])[0], "2020-04-03");
    assert_eq!(range(&desk, &["--date-order", "mdy"])[0], "2020-03-04");
}

#[test]
fn predict_keeps_the_training_files_spelling() {
    let desk =
        Desk::with(separated(&changed(marked(",", "."), &[5], |row, _| dated("D/M/Y")[row + 1][5].clone()), ";"));
    desk.fit("price", &NO_SEARCH);
    let header = "cost,area,rate,city,garden,sold\n";
    let plain = desk.predict(format!("{header}1234,2500,1.125,Köln,true,2021-04-03\n"), &[]).out;
    assert_eq!(
        desk.predict(format!("{}1.234;2.500;1,125;KÖLN;1;03/04/2021\n", header.replace(',', ";")), &[]).out,
        plain
    );
    desk.write("new.csv", format!("{header}1,2,3,a,true,03/04/2021\n1,2,3,a,true,04/25/2021\n"));
    desk.ends(1, &["predict", "model.json", "new.csv"]).says(&["not in the training file's order", "--date-order"]);
}

#[test]
fn a_stray_word_is_reported_with_its_row() {
    let stray = csv(&with_cell(houses(), 41, 1, "tbd"));
    for (text, line) in [(stray.clone(), 42), (stray.replace('\n', "\r\n"), 42), (stray.replace('\n', "\n\n"), 83)] {
        let place = format!("data.csv, line {line} (data row 41), column `area`");
        Desk::with(text).refused("price", &[]).says(&[&place, "\"tbd\"", "--missing", "--categorical"]);
    }
    let desk = Desk::with(&stray);
    desk.fit("price", &[&NO_SEARCH[..], &["--missing", "tbd"]].concat());
    assert_eq!(desk.predict(&stray, &[]).out, desk.predict(stray.replace("tbd", ""), &[]).out);
    desk.fit("price", &["--effort", "0", "--fixed", "cost", "--ignore", "area"]);
    let desk = Desk::fitted();
    desk.write("new.csv", &stray);
    assert_eq!(desk.ends(1, &["predict", "model.json", "new.csv"]).says(&["new.csv, line 42", "`area`"]).out, "");
}

#[test]
fn many_words_among_numbers_make_a_category_with_a_warning() {
    let desk = Desk::with(csv(&table("doors|y", 40, |row| format!("{}|{row}", ["2", "3", "4", "5more"][row % 4]))));
    let inspected = desk.run(&["inspect", "data.csv", "--json"]).says(&["warning", "`doors`", "line 5", "5more"]);
    assert_eq!(inspected.json()["columns"][0]["kind"], "category");
}

#[test]
fn spellings_that_mean_something_stay_apart() {
    let levels = |texts: &[&str], more: &[&str]| {
        let desk = Desk::with(csv(&table("c|y", texts.len(), |row| format!("{}|1", texts[row]))));
        let inspected = desk.run(&[&["inspect", "data.csv", "--json"], more].concat()).json();
        inspected["columns"][0]["levels"]
            .as_array()
            .unwrap()
            .iter()
            .map(|l| l.as_str().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(levels(&["AA", "Aa", "aa"], &[]), "AA Aa aa");
    assert_eq!(levels(&["m", "M", "M", "f"], &[]), "f M");
    assert_eq!(levels(&["m", "M", "M", "f"], &["--keep-case"]), "f M m");
    assert_eq!(levels(&["+", "-", "NA"], &[]), "+ -");
    assert_eq!(levels(&["none", "none", "None", "some", "-"], &[]), "none some");
}

#[test]
fn none_is_a_class_in_a_target() {
    let desk = Desk::with(csv(&table("a|y", 40, |row| format!("{}|{}", uniform(row, 0), ["None", "Mild"][row % 2]))));
    assert_eq!(
        desk.fit("y", &["--effort", "0", "--fixed", "a"]).json()["classes"],
        serde_json::json!(["Mild", "None"])
    );
}

#[test]
fn codes_stay_levels_when_a_new_file_has_only_digits() {
    let code = |row: usize| ["01", "1", "A7", "B2", "C3"][row % 5];
    let desk =
        Desk::with(csv(&table("code|y", 50, |row| format!("{}|{}", code(row), 10.5 * f64::from(code(row) == "01")))));
    desk.fit("y", &["--effort", "0", "--fixed", "code == \"01\""]);
    let predictions = desk.predict("code\n01\n1\n", &[]).numbers();
    assert!(predictions[0] > 10.0 && predictions[1].abs() < 0.5, "{predictions:?}");
}

#[test]
fn a_row_of_missing_values_keeps_its_place() {
    let desk = Desk::fitted();
    let row = "1000,2000,0.5,bath,true,2021-04-03\n";
    let predicted = desk.predict(format!("cost,area,rate,city,garden,sold\n{row},,,,,\n\n{row},,,,,\n"), &[]).numbers();
    assert!(predicted.len() == 4 && predicted[0] == predicted[2] && predicted[1] == predicted[3], "{predicted:?}");
}

#[test]
fn flags_settle_the_header_and_the_encoding() {
    let desk = Desk::with(b"left,right\nm\xecsto,y\nPlze\xf2,1\n");
    let columns =
        desk.run(&["inspect", "data.csv", "--json", "--header-row", "2", "--encoding", "windows-1250"]).json();
    assert_eq!([&columns["columns"][0]["name"], &columns["columns"][0]["levels"][0]], ["město", "Plzeň"]);
}

#[test]
fn inspect_says_how_the_file_was_read() {
    let rows = table("id|note|share|when", 40, |row| {
        format!("A{row}|this is note number {row}|{row},5 %|{}/2/2021", row % 28 + 1)
    });
    let printed = Desk::with(format!("Title\n{}", separated(&rows, ";"))).run(&["inspect", "data.csv"]).out;
    let expected =
        ["40 rows, 4 columns", "`;`", "line 2", "an ID", "free text", "0.005 to 0.395", "2021-02-28 (day first)"];
    assert!(expected.iter().all(|part| printed.contains(part)), "{printed}");
}

#[test]
fn a_file_of_many_blocks_is_predicted_row_for_row() {
    let desk = Desk::with(csv(&product(50)));
    desk.fit("y", &["--effort", "0", "--fixed", "a * b"]);
    // The first decimal comma comes only in the second block.
    let predictions = desk.predict(two_blocks("1,5"), &[]).numbers();
    assert_eq!([predictions[0], predictions[1199]], desk.predict("a,b\n1,1\n1.5,1\n", &[]).numbers()[..]);
    assert_eq!(predictions.len(), 1200);
}
