//! The signs, numbers, names and strings of a formula's text.

use crate::table::number_text;

/// What was read, or the problem in words.
pub(super) type Parsed<T> = Result<T, String>;

/// Reads a text from its start.
pub(super) struct Tokens<'a> {
    /// What has not been read yet.
    pub rest: &'a str,
}

impl Tokens<'_> {
    /// Passes over spaces, and then over `token` if that comes next.
    pub fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        let Some(rest) = self.rest.strip_prefix(token) else { return false };
        self.rest = rest;
        true
    }

    pub fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    /// The problem that `what` does not come next.
    pub fn expected(&self, what: &str) -> String {
        match self.rest.trim() {
            "" => format!("expected {what} at the end"),
            rest => format!("expected {what} before {:?}", shorten(rest, 20)),
        }
    }

    pub fn number(&mut self) -> Parsed<f64> {
        self.rest = self.rest.trim_start();
        let (digits, rest) = self.rest.split_at(number_length(self.rest));
        let value = digits.parse().ok().filter(|value: &f64| value.is_finite());
        let value = value.ok_or_else(|| self.expected("a finite number"))?;
        self.rest = rest;
        Ok(value)
    }

    /// An identifier, or any name in backticks.
    pub fn name(&mut self) -> Parsed<String> {
        if self.eat("`") {
            return self.quoted_name();
        }
        let end = self.rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(self.rest.len());
        if end == 0 {
            return Err(self.expected("a column, a number or a function"));
        }
        let name = self.rest[..end].to_owned();
        self.rest = &self.rest[end..];
        Ok(name)
    }

    /// A name after its opening backtick. Two backticks inside it stand for one.
    fn quoted_name(&mut self) -> Parsed<String> {
        let mut name = String::new();
        loop {
            let (part, rest) = self.rest.split_once('`').ok_or("a backtick is not closed")?;
            name.push_str(part);
            let Some(after_second) = rest.strip_prefix('`') else {
                self.rest = rest;
                return Ok(name);
            };
            name.push('`');
            self.rest = after_second;
        }
    }

    /// Text in double quotes with JSON's escapes, or in single quotes with none.
    pub fn string(&mut self) -> Parsed<Option<String>> {
        if self.eat("'") {
            let (text, rest) = self.rest.split_once('\'').ok_or("a quote is not closed")?;
            self.rest = rest;
            return Ok(Some(text.to_owned()));
        }
        if !self.rest.starts_with('"') {
            return Ok(None);
        }
        let mut strings = serde_json::Deserializer::from_str(self.rest).into_iter::<String>();
        let text = strings.next().and_then(|text| text.ok()).ok_or("a quote is not closed, or has a bad escape")?;
        self.rest = &self.rest[strings.byte_offset()..];
        Ok(Some(text))
    }

    /// What follows `==`.
    pub fn level(&mut self) -> Parsed<String> {
        match self.string()? {
            Some(text) => Ok(text),
            None => self.number().map(number_text),
        }
    }
}

/// The bytes at the start of a text that may be a number. A sign may only begin it or its exponent.
fn number_length(text: &str) -> usize {
    let mut takes_sign = true;
    for (position, c) in text.char_indices() {
        let belongs = c.is_ascii_digit() || ".eE".contains(c) || (takes_sign && "+-".contains(c));
        if !belongs {
            return position;
        }
        takes_sign = "eE".contains(c);
    }
    text.len()
}

/// The text with at most so many characters before an ellipsis.
pub(super) fn shorten(text: &str, length: usize) -> String {
    match text.char_indices().nth(length) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
