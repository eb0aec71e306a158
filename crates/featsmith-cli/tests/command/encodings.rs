//! One encoding for a file.

use encoding_rs::{
    EUC_JP, EUC_KR, Encoding, GBK, KOI8_R, SHIFT_JIS, UTF_8, WINDOWS_1250, WINDOWS_1251, WINDOWS_1252, WINDOWS_1254,
};

use crate::*;

fn rows(encoding: &'static Encoding, cities: &[&str], repeats: usize) -> Vec<u8> {
    let rows: String = cities.iter().enumerate().map(|(row, city)| format!("{city},{row}.5\n")).collect();
    encoding.encode(&rows.repeat(repeats)).0.into_owned()
}

/// Expects these cities in a table of these rows.
#[track_caller]
fn reads(rows: &[Vec<u8>], cities: &[&str]) -> Printed {
    let desk = Desk::with([&b"city,y\n"[..], &rows.concat()].concat());
    let printed = desk.run(&["inspect", "data.csv", "--json", "--categorical", "city"]);
    let levels = printed.json()["columns"][0]["levels"].clone();
    let mut expected = cities.to_vec();
    let mut levels: Vec<&str> = levels.as_array().unwrap().iter().map(|level| level.as_str().unwrap()).collect();
    [&mut levels, &mut expected].into_iter().for_each(|texts| texts.sort_unstable());
    assert_eq!(levels, expected);
    printed
}

#[test]
fn a_legacy_encoding_is_found_and_named() {
    let russian = &["Москва", "Казань", "Омск"][..];
    let japanese = &["東京", "大阪", "さいたま"][..];
    for (encoding, cities) in [
        (WINDOWS_1251, russian),
        (KOI8_R, russian),
        (SHIFT_JIS, japanese),
        (EUC_JP, japanese),
        (GBK, &["北京", "上海", "广州"]),
        (EUC_KR, &["서울", "부산"]),
        (WINDOWS_1250, &["Wrocław", "Poznań", "Elbląg", "Łomża", "Oświęcim"]),
        (WINDOWS_1254, &["Çeşme", "Elazığ", "Aydın", "Balıkesir", "Niğde"]),
        (WINDOWS_1252, &["Köln", "München", "Gießen"]),
    ] {
        reads(&[rows(encoding, cities, 20)], cities).says(&[cities[0], "--encoding"]);
    }
}

#[test]
fn the_first_accent_may_come_late_and_letters_may_span_reads() {
    let plain = format!("Rome{}", " ".repeat(1000));
    let long = "さいたま".repeat(99);
    for encoding in [UTF_8, SHIFT_JIS] {
        reads(&[rows(encoding, &[&plain], 300), rows(encoding, &[&long], 1500)], &["Rome", &long]);
    }
}

#[test]
fn late_bytes_of_another_encoding_are_refused_unless_the_encoding_is_named() {
    let long = "Köln".repeat(250);
    let desk =
        Desk::with([b"city,y\n".to_vec(), rows(UTF_8, &[&long], 400), rows(WINDOWS_1252, &["Köln"], 1)].concat());
    desk.ends(1, &["inspect", "data.csv"]).says(&["taken for UTF-8", "--encoding"]);
    desk.run(&["inspect", "data.csv", "--encoding", "utf-8"]).says(&["warning", "�"]);
}

#[test]
fn a_model_keeps_the_encoding_for_a_row_too_short_to_show_it() {
    let desk = Desk::with([b"city,y\n".to_vec(), rows(WINDOWS_1251, &["Москва", "Казань", "Омск", "Я"], 20)].concat());
    desk.fit("y", &["--effort", "0", "--fixed", "city == \"Я\""]);
    assert!(desk.predict(WINDOWS_1251.encode("city\nЯ\n").0, &[]).numbers()[0] > 3.0);
}
