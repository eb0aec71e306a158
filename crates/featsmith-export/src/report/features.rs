//! The section on the features: how to read them, and their cards in order of importance.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use featsmith::model::{By, Model, Source};
use featsmith::objective::Link;
use featsmith::table::Matrix;

use super::card::{Card, importance};
use super::effect::is_stated_as_it_stands;
use super::words::{brief, capital, fitted_name, number, percent};

/// The cards that show without a click.
const LISTED: usize = 12;
/// How many more do, if that is all of them.
const ALSO_LISTED: usize = 4;

pub struct FeaturesSection {
    /// How to read the cards.
    pub introduction: String,
    /// What the model was held to.
    pub constraints: Vec<String>,
    pub listed: Vec<Card>,
    pub folded: Vec<Card>,
    /// The features on the folded cards, and their importance together.
    pub folded_count: usize,
    pub folded_share: String,
}

impl FeaturesSection {
    pub fn new(model: &Model) -> Self {
        let by_card = own_effects_first(model, features_by_card(model));
        let shown = if by_card.len() > LISTED + ALSO_LISTED { LISTED } else { by_card.len() };
        let folded_features = by_card[shown..].concat();
        let mut listed: Vec<Card> =
            (1..).zip(&by_card).map(|(rank, features)| Card::new(model, rank, features)).collect();
        let folded = listed.split_off(shown);
        Self {
            introduction: introduction(model),
            constraints: model.conditions(),
            listed,
            folded,
            folded_count: folded_features.len(),
            folded_share: percent(importance(model, &folded_features)),
        }
    }
}

/// Each of several classes has its own features of a column, so those of the same columns share a card.
fn features_by_card(model: &Model) -> Vec<Vec<usize>> {
    let positions = 0..model.features().len();
    if model.linear().is_none_or(|linear| linear.link != Link::Softmax) {
        return positions.map(|position| vec![position]).collect();
    }
    let columns = |position: usize| BTreeSet::from_iter(model.features()[position].formula.variables());
    let mut by_card: Vec<Vec<usize>> = Vec::new();
    let mut cards_by_columns = BTreeMap::new();
    for position in positions {
        let card = *cards_by_columns.entry(columns(position)).or_insert(by_card.len());
        if card == by_card.len() {
            by_card.push(Vec::new());
        }
        by_card[card].push(position);
    }
    by_card.sort_by(|a, b| importance(model, b).total_cmp(&importance(model, a)));
    by_card
}

/// The cards in their order, but that of an interaction comes after those of its columns.
fn own_effects_first(model: &Model, by_card: Vec<Vec<usize>>) -> Vec<Vec<usize>> {
    let columns = |card: &Vec<usize>| model.features()[card[0]].formula.variables();
    let mut waiting = VecDeque::from(by_card);
    let mut ordered = Vec::new();
    while let Some(card) = waiting.pop_front() {
        let formula = &model.features()[card[0]].formula;
        let is_interaction = formula.axes(&model.schema).len() > 1 || formula.is_condition();
        let of_card = if is_interaction { columns(&card) } else { Vec::new() };
        let is_own_effect =
            |other: &Vec<usize>| of_card.len() > 1 && matches!(columns(other)[..], [only] if of_card.contains(&only));
        let (own_effects, others): (VecDeque<_>, VecDeque<_>) = waiting.into_iter().partition(is_own_effect);
        ordered.extend(own_effects);
        ordered.push(card);
        waiting = others;
    }
    ordered
}

fn introduction(model: &Model) -> String {
    let importance = "The percentage beside a title is that feature's share of what they explain together.";
    let Ok(explanation) = model.explanation(By::Feature) else {
        return format!("The learner `{}` decides what to make of these. {importance}", model.learner_name);
    };
    let link = explanation.linear.link;
    let is_centred = |input: usize| match model.representation.inputs[input].source {
        Source::Feature(feature) => !is_stated_as_it_stands(&model.features()[feature].formula),
        _ => true,
    };
    let terms = explanation.linear.terms.iter().filter(|term| term.output == 0 && is_centred(term.input));
    let base =
        terms.fold(explanation.linear.intercepts[0], |base, term| base + term.coef * explanation.centers[term.input]);
    let typical = || link.predict(Matrix::from_columns(1, [[base]]), None, None);
    let row = if model.facts.is_banded { "the base row" } else { "a typical row" };
    let start = match (link, model.decision()) {
        (Link::Logistic, Ok(decision)) => {
            let chance = percent(typical().at(0, 1));
            let class = &model.target.classes[decision.positive];
            format!("{} has a probability of {chance} of “{}”", capital(row), brief(class))
        }
        (Link::Logistic | Link::Softmax, _) => "Each class has its odds against all others".to_owned(),
        _ => format!("For {row}, the model puts {} at {}", fitted_name(model), number(typical().at(0, 0), 3)),
    };
    let offset = model.settings().offset.as_ref().map_or(String::new(), |name| format!(", before {}", brief(name)));
    let together = if link == Link::Identity { "add up" } else { "multiply" };
    let bands = if model.errors.is_some() { "Bands and whiskers reach two standard errors. " } else { "" };
    let dots = if model.plots.misfits.is_empty() { "" } else { "Dots show what groups of rows say by themselves. " };
    let size = if model.plots.sizes.is_empty() { "" } else { " Below it stands how far it moves a row on average." };
    let base = model.base().map_or(String::new(), |base| {
        let against = if base.is_exposure() { "over" } else { "less" };
        format!("“{}” is {} {against} {}. ", capital(&fitted_name(model)), brief(&model.target.name), base.name)
    });
    format!(
        "{base}{start}{offset}. Each picture shows how one feature changes that while the others stand still, and the changes \
         {together}. {dots}{bands}Grey bars show where the rows lie. {importance}{size}"
    )
}
