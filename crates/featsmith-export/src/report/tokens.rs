//! A sum of tokens, as a bar for each of its strongest.

use featsmith::formula::TokenSum;
use featsmith::table::TokenKind;

use super::drawing::Drawing;
use super::effect::FeatureEffect;
use super::levels::{self, Level};
use super::words::{brief, count};

const MOST_BARS: usize = 16;

pub fn draw(effect: &FeatureEffect, sum: &TokenSum) -> Drawing {
    let schema = &effect.model.schema;
    let vocabulary = sum.vocabulary(schema);
    let name = brief(&schema.column_of(sum.variable).name);
    let strongest = sum.strongest();
    let rows = effect.model.evidence.rows.max(1) as f64;
    let level = |&token: &usize| Level {
        label: brief(&vocabulary.tokens[token]) + if vocabulary.kind == TokenKind::Prefixes { "…" } else { "" },
        effect: effect.of(sum.values[token]),
        margin: 0.0,
        share: f64::from(sum.rows[token]) / rows,
        dot: None,
    };
    let mut shown: Vec<Level> = strongest.iter().take(MOST_BARS).map(level).collect();
    let having = |first: &Level| format!("having “{}” in {name} {}", first.label, effect.terms.phrase(first.effect));
    let sentence = shown.first().map(having).unwrap_or_default();
    shown.sort_by(|a, b| b.effect.total_cmp(&a.effect));

    let mut caption = format!("A row has the effects of all its {} together.", vocabulary.kind.name());
    if strongest.len() > MOST_BARS {
        caption +=
            &format!(" These are the strongest of {}, which the rating table lists.", count(strongest.len() as f64));
    }
    Drawing { sentence, caption, ..levels::draw(&name, shown, true, &effect.terms) }
}
