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
    let source = if statistic.has_source() { Some(read_source(tokens)?) } else { None };
    let span = if statistic == Statistic::SincePrevious { None } else { Some(read_span(tokens)?) };
    tokens.expect(")")?;
    Ok(Call { statistic, source, span })
}

/// Reads a column, any test of its level, and the comma after them.
fn read_source(tokens: &mut Tokens) -> Parsed<Source> {
    let column = tokens.name()?;
    let level = if tokens.eat("==") { Some(tokens.level()?) } else { None };
    tokens.expect(",")?;
    Ok(Source { column, level })
}

fn read_span(tokens: &mut Tokens) -> Parsed<Span> {
    let text = tokens.string()?.ok_or_else(|| tokens.expected("a length of time such as \"7d\""))?;
    Span::parse(&text).map_err(|error| error.to_string())
}
