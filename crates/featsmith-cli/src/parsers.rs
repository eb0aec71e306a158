//! Reads the values of flags.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use featsmith_io::Mark;

/// Parses one of the named choices, which `--help` lists.
pub fn named<T: Clone + Send + Sync + 'static>(choices: &'static [(&str, T)]) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.iter().map(|choice| choice.0)).try_map(|typed| {
        choices.iter().find(|choice| choice.0 == typed).map(|choice| choice.1.clone()).ok_or("it is not a choice")
    })
}

pub fn at_least_one(text: &str) -> Result<usize, &'static str> {
    text.parse().ok().filter(|&count| count > 0).ok_or("it must be a whole number of at least 1")
}

pub fn separator(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        b"space" | b"whitespace" => Ok(b' '),
        &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => Err("it must be one ASCII character, `tab` or `space`"),
    }
}

pub fn mark(text: &str) -> Result<Mark, &'static str> {
    match text {
        "point" | "." => Ok(Mark::Point),
        "comma" | "," => Ok(Mark::Comma),
        _ => Err("it must be `point` or `comma`"),
    }
}

/// A column's name and its unit.
pub fn unit(text: &str) -> Result<(String, String), &'static str> {
    let (name, unit) = text.rsplit_once('=').ok_or("it must look like density=kg/m^3")?;
    Ok((name.to_owned(), unit.to_owned()))
}
