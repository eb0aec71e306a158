//! Calls of history functions, such as `lag(sales, "7d")`. They are read without a schema.

use super::tokens::{Parsed, Tokens};
use crate::table::history::{Call, Source, Span, Statistic};

/// The history variables that a formula's text calls for, which must be worked out before it can be read.
pub fn history_calls(text: &str) -> Vec<Call> {
    let mut calls = Vec::new();
    let mut tokens = Tokens { rest: text };
    while let Some(first) = tokens.rest.chars().next() {
        let before = tokens.rest;
        let was_string = matches!(tokens.string(), Ok(Some(_)));
        if !was_string
            && let Ok(name) = tokens.name()
            && tokens.eat("(")
            && let Some(statistic) = statistic_named(&name)
            && let Ok(call) = read_call(&mut tokens, statistic)
        {
            calls.push(call);
        }
        if tokens.rest.len() == before.len() {
            tokens.rest = &before[first.len_utf8()..];
        }
    }
    calls
}

/// The statistic of a history function; `None` for any other function.
pub(super) fn statistic_named(function: &str) -> Option<Statistic> {
    Statistic::NAMES.iter().find(|(name, _)| *name == function).map(|(_, statistic)| *statistic)
}

/// Reads the arguments of a history function, after its bracket.
pub(super) fn read_call(tokens: &mut Tokens, statistic: Statistic) -> Parsed<Call> {
    let call = match statistic {
        Statistic::OnDate { .. } => Call { statistic: read_date(tokens)?, source: None, span: None },
        Statistic::Count => Call { statistic, source: None, span: Some(read_span(tokens)?) },
        Statistic::SincePrevious => {
            let has_source = !tokens.rest.trim_start().starts_with(')');
            Call { statistic, source: has_source.then(|| read_source(tokens)).transpose()?, span: None }
        }
        _ => {
            let source = read_source(tokens)?;
            tokens.expect(",")?;
            Call { statistic, source: Some(source), span: Some(read_span(tokens)?) }
        }
    };
    tokens.expect(")")?;
    Ok(call)
}

/// Reads a column, and any test of its level.
fn read_source(tokens: &mut Tokens) -> Parsed<Source> {
    let column = tokens.name()?;
    let level = if tokens.eat("==") { Some(tokens.level()?) } else { None };
    Ok(Source { column, level })
}

fn read_date(tokens: &mut Tokens) -> Parsed<Statistic> {
    let expected = tokens.expected("a month and a day such as \"12-25\"");
    // A leap year has every date.
    let date = tokens.string()?.and_then(|text| format!("2000-{text}").parse::<jiff::civil::Date>().ok());
    date.map(|date| Statistic::OnDate { month: date.month(), day: date.day() }).ok_or(expected)
}

fn read_span(tokens: &mut Tokens) -> Parsed<Span> {
    let text = tokens.string()?.ok_or_else(|| tokens.expected("a length of time such as \"7d\""))?;
    Span::parse(&text).map_err(|error| error.to_string())
}
