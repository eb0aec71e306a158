//! The effects of levels, as bars with their errors and their shares of the rows.

use featsmith::table::stats;

use super::bars::{Bar, Bars};
use super::drawing::{Drawing, Picture};
use super::effect::Dot;
use super::terms::{Terms, with_bands};
use super::words::{count, percent};

/// Of levels, and of bands or values in their order.
const MOST_BARS: usize = 12;
const MOST_ORDERED_BARS: usize = 30;
/// The share of the rows that a level needs for the sentence to name it, if two have that.
const USUAL: f64 = 0.02;

pub struct Level {
    pub label: String,
    pub effect: f64,
    /// How far its whisker reaches on each side.
    pub margin: f64,
    pub share: f64,
    /// What its rows say by themselves.
    pub dot: Option<Dot>,
}

/// The fullest levels of `name`: in their own order if it `is_ordered`, and otherwise by their effect.
pub fn draw(name: &str, levels: Vec<Level>, is_ordered: bool, terms: &Terms) -> Drawing {
    let mut shown: Vec<usize> = (0..levels.len()).collect();
    shown.sort_by(|&a, &b| levels[b].share.total_cmp(&levels[a].share));
    let hidden = shown.split_off(shown.len().min(if is_ordered { MOST_ORDERED_BARS } else { MOST_BARS }));
    let mut usual: Vec<&Level> = shown.iter().map(|&i| &levels[i]).collect();
    usual.truncate(usual.iter().filter(|level| level.share >= USUAL).count().max(2));
    usual.sort_by(|a, b| a.effect.total_cmp(&b.effect));
    shown.sort_by(|&a, &b| if is_ordered { a.cmp(&b) } else { levels[b].effect.total_cmp(&levels[a].effect) });

    let (effects, margins): (Vec<f64>, Vec<f64>) = shown.iter().map(|&i| (levels[i].effect, levels[i].margin)).unzip();
    let dots: Vec<Dot> = shown.iter().filter_map(|&i| levels[i].dot).collect();
    let scale = terms.scale(with_bands(&effects, &margins, &dots));
    let place = |effect: f64| (1000.0 * scale.along(effect)).round() / 10.0;
    let bar = |&i: &usize| {
        let Level { label, effect, margin, share, dot } = &levels[i];
        Bar {
            label: label.clone(),
            change: terms.change(*effect),
            share: percent(*share),
            class: if *effect < 0.0 { "down" } else { "up" },
            end: place(*effect),
            low: place(effect - margin),
            high: place(effect + margin),
            dot: dot.filter(|dot| (scale.low..=scale.high).contains(&dot.effect)).map(|dot| place(dot.effect)),
        }
    };
    let sentence = match usual[..] {
        [low, .., high] => {
            format!(
                "having {name} “{}” rather than “{}” {}",
                high.label,
                low.label,
                terms.phrase(high.effect - low.effect)
            )
        }
        _ => String::new(),
    };
    let (low, high) = stats::range(&hidden.iter().map(|&i| levels[i].effect).collect::<Vec<_>>());
    let caption = match hidden.len() {
        0 => String::new(),
        1 => format!("One rarer level has {}.", terms.change(low)),
        more => {
            format!("{} rarer levels have from {} to {}.", count(more as f64), terms.change(low), terms.change(high))
        }
    };
    let bars = Bars { title: terms.title(), bars: shown.iter().map(bar).collect(), zero: place(0.0) };
    Drawing { picture: Picture::Bars(bars), sentence, caption }
}
