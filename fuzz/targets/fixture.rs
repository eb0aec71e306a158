//! A small table with every kind of column, and models fitted to it.

use featsmith::model::Model;
use featsmith::options::{FitContext, Options};
use featsmith::search::{Hooks, Training, fit};
use featsmith::table::{Split, Table};
use featsmith_io::{Roles, Settings, Source, learn};

/// The inputs, and three targets.
pub fn csv() -> String {
    let row = |i: usize| {
        let (a, b, city) = ((i * 7 % 13) as f64 / 4.0 - 1.0, i % 3, ["Rome", "a\"b", "温度", ""][i * 5 % 7 % 4]);
        let price = if i % 9 == 0 { String::new() } else { (i * 37 % 41).to_string() };
        let (flag, y) = (i % 2 == 0, a * a * b as f64 + city.len() as f64);
        let (sold, two) = (format!("2020-{:02}-{:02}T{:02}:30", i % 12 + 1, i % 28 + 1, i % 24), flag != (b == 1));
        let (seen, day, zip) = (format!("{sold}+02:00"), sold[..10].replace('-', ""), 10_007 + i % 6 * 1313);
        format!("{a},{b},{price},{city},{flag},{sold},{seen},{day},{zip},{y},{two},c{}\n", (b + city.len()) % 3)
    };
    "a,b,unit price,city,flag,sold,seen,day,zip,y,two,three\n".to_owned() + &(0..48).map(row).collect::<String>()
}

/// The same as a table.
pub fn table() -> Table {
    let mut source = Source::from_bytes("fixture", csv().as_bytes());
    learn(&mut source, &Settings::default(), &mut Roles::default(), &|_| {}).unwrap().table
}

/// A model of one of the targets, with options as the model file spells them.
pub fn model(target: &str, options: serde_json::Value) -> Model {
    let mut table = table();
    let column = table.column(target).unwrap().clone();
    ["y", "two", "three"].iter().for_each(|name| drop(table.remove(name)));
    let options = Options { threads: Some(1), cv: 2, ..serde_json::from_value(options).unwrap() };
    let training = Training { table: &table, target: &column, weights: None, split: &Split::Shuffled };
    fit(training, &options, &FitContext::default(), Hooks::default()).unwrap().model
}

/// Options that fit formulas over every kind of leaf, with no search.
pub fn fixed(learner: &str) -> serde_json::Value {
    let formulas = ["a^2 * b", "log(`unit price`) / a", "city == \"Rome\"", "month(sold) * flag", "is_missing(city)"];
    serde_json::json!({ "learner": learner, "method": { "auto": { "effort": 0.0, "fixed_features": formulas } } })
}
