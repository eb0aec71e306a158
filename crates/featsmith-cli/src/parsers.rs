//! Reads the values of flags.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use featsmith::options::Points;
use featsmith::table::TokenKind;
use featsmith_io::DecimalMark;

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

pub fn mark(text: &str) -> Result<DecimalMark, &'static str> {
    match text {
        "point" | "." => Ok(DecimalMark::Point),
        "comma" | "," => Ok(DecimalMark::Comma),
        _ => Err("it must be `point` or `comma`"),
    }
}

/// A column's name and its unit.
pub fn unit(text: &str) -> Result<(String, String), &'static str> {
    let (name, unit) = text.rsplit_once('=').ok_or("it must look like density=kg/m^3")?;
    Ok((name.to_owned(), unit.to_owned()))
}

/// A column's name, and how its texts are split if that is given.
pub fn text_column(text: &str) -> Result<(String, Option<TokenKind>), &'static str> {
    let Some((name, kind)) = text.rsplit_once('=') else { return Ok((text.to_owned(), None)) };
    Ok((name.to_owned(), Some(TokenKind::named(kind).ok_or("the kinds are words, tags and prefixes")?)))
}

/// A column's name and its special values, of which there may be none.
pub fn special_values(text: &str) -> Result<(String, Vec<f64>), String> {
    let (name, list) = text.rsplit_once('=').ok_or("it must look like income=-9,-8, or income= for none")?;
    if list.trim().is_empty() {
        return Ok((name.to_owned(), Vec::new()));
    }
    let number = |typed: &str| match typed.trim().parse::<f64>() {
        Ok(value) if value.is_finite() => Ok(value),
        _ => Err(format!("`{typed}` is not a finite number")),
    };
    Ok((name.to_owned(), list.split(',').map(number).collect::<Result<_, _>>()?))
}

/// The value of `--cv`.
#[derive(Clone, Copy, PartialEq)]
pub enum Folds {
    Count(usize),
    Shuffled,
}

pub fn folds(text: &str) -> Result<Folds, &'static str> {
    match text {
        "shuffled" => Ok(Folds::Shuffled),
        _ => text.parse().map(Folds::Count).map_err(|_| "it must be a number of folds, or `shuffled`"),
    }
}

/// A scale such as `600,50,20`.
pub fn points(text: &str) -> Result<Points, String> {
    match text.split(',').map(|number| number.trim().parse()).collect::<Result<Vec<f64>, _>>().as_deref() {
        Ok(&[score, odds, to_double]) => Ok(Points { score, odds, to_double }),
        _ => Err("expected three numbers, such as 600,50,20".to_owned()),
    }
}
