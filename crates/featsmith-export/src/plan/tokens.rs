//! A sum of tokens, as the text made plain and then one search for each token.

use std::collections::BTreeSet;

use featsmith::formula::TokenSum;
use featsmith::table::TokenKind;

use super::{Expr, Function, Phase, Plan, PlanBuilder, Range, ReadAs, Sign, Value};

/// Where each character is replaced by a call of its own, a step nests so many.
const MOST_NESTED: usize = 12;

/// Each character that is not itself in a plain text, with what it is there. Those that are left out come last. A
/// letter that no pattern has need not change, since it is found either way in none.
fn replacements(kind: TokenKind, patterns: &[String]) -> Vec<(char, Option<char>)> {
    let wanted: BTreeSet<char> =
        patterns.iter().flat_map(|pattern| pattern.chars()).chain([kind.mark(), ' ']).collect();
    let changed = ('\0'..'\u{20000}').map(|c| (c, kind.plain_char(c))).filter(|&(c, plain)| plain != Some(c));
    let mut changed: Vec<_> = changed.filter(|(_, plain)| plain.is_none_or(|plain| wanted.contains(&plain))).collect();
    changed.sort_by_key(|(_, plain)| plain.is_none());
    changed
}

impl PlanBuilder<'_> {
    pub(super) fn token_sum(&mut self, sum: &TokenSum) -> Value {
        let schema = &self.model.schema;
        let (low, high) = sum.range();
        let range = Range::between(2.0 * low, 2.0 * high);
        if self.quirks.text_is_opaque {
            let given = Expr::Text(self.name_of_given(sum)).call(Function::Given);
            let given = self.step(Phase::Read, &format!("{}_given", self.prefix), String::new(), given);
            return Value { expr: given.call_with(Function::Fill, 0.0), range };
        }
        let vocabulary = sum.vocabulary(schema);
        let patterns: Vec<Vec<String>> =
            vocabulary.tokens.iter().map(|token| vocabulary.kind.patterns(token)).collect();
        let plain = self.plain_text(sum.variable, vocabulary.kind, &patterns.concat());
        let contains = |pattern: &String| plain.call_with(Function::Contains, Expr::Text(pattern.clone()));
        let term = |token: usize| {
            let has_it = patterns[token].iter().map(contains).reduce(|one, other| one.infix(Sign::Or, other));
            (Sign::Add, has_it.expect("a token has a pattern").choose(sum.values[token], 0.0))
        };
        let terms: Vec<(Sign, Expr)> = sum.strongest().into_iter().map(term).collect();
        let total = self.total(&terms);
        let total = self.part(total);
        Value { expr: self.is_missing(sum.variable).choose(0.0, total), range }
    }

    /// Its formula, and where several classes have one each, its feature's number.
    fn name_of_given(&self, sum: &TokenSum) -> String {
        let text = sum.text(&self.model.schema);
        if self.model.target.classes.len() > 2 { format!("{text} of {}", self.prefix) } else { text }
    }

    /// The variable's text in lower case and with one separator for all, between two marks.
    fn plain_text(&mut self, variable: u32, kind: TokenKind, patterns: &[String]) -> Expr {
        let name = format!("plain_{}", self.model.schema.column_of(variable).name);
        let mut text = self.read(variable, ReadAs::Text);
        let at_once = if self.quirks.lacks_translate { MOST_NESTED } else { usize::MAX };
        for changed in replacements(kind, patterns).chunks(at_once) {
            let from = Expr::Text(changed.iter().map(|(c, _)| c).collect());
            let to = Expr::Text(changed.iter().filter_map(|(_, plain)| *plain).collect());
            text = self.step(Phase::Read, &name, String::new(), Expr::Call(Function::Translate, vec![text, from, to]));
        }
        self.step(Phase::Read, &name, String::new(), text.call_with(Function::Between, Expr::Text(kind.mark().into())))
    }
}

impl Plan {
    /// The names of the inputs that the caller works out, since the program cannot read text.
    pub fn given(&self) -> Vec<&str> {
        let name = |step: usize| match &self.steps[step].expr {
            Expr::Call(Function::Given, arguments) => arguments[0].text(),
            _ => None,
        };
        self.needed(self.outputs(), &[]).into_iter().filter_map(name).collect()
    }
}
