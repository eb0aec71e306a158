//! A card: one sentence and one picture, with the formulas and facts of its features folded away.

use featsmith::formula::{Formula, FormulaKind, Lookup, Node, Op, Slots};
use featsmith::model::plots::Profile;
use featsmith::model::{Feature, Model};
use featsmith::table::related::Statistic;
use featsmith::table::{Origin, Schema};

use super::axis::name_of;
use super::chart::{COLOURS, Chart};
use super::class_lines;
use super::draw::draw;
use super::drawing::{Drawing, Picture};
use super::effect::FeatureEffect;
use super::heat::Heat;
use super::math::math;
use super::scale::Scale;
use super::words::{brief, count, fitted_name, number, percent, span};

/// The most classes whose coefficients are given.
const MOST_COEFS: usize = 5;

pub struct Card {
    pub rank: usize,
    /// The columns that it reads. It is empty where only the typeset formula, `math`, says what it is.
    pub title: String,
    pub math: String,
    pub importance: String,
    /// How far its leading feature moves a row on average.
    pub size: Option<String>,
    pub drawing: Option<Drawing>,
    /// Each aggregate of a related table that it reads, and that in plain words.
    pub aggregates: Vec<(String, String)>,
    /// One for each of its features.
    pub folded: Vec<FoldedFeature>,
}

/// What opens on a click.
pub struct FoldedFeature {
    /// Its own picture, unless that is the card's.
    pub drawing: Option<Drawing>,
    /// The formula, to copy.
    pub text: String,
    pub facts: Vec<(&'static str, String)>,
    /// The tables that the picture does not show.
    pub tables: Vec<Heat>,
}

impl Card {
    /// Of the features at these positions, which read the same columns. The most important comes first.
    pub fn new(model: &Model, rank: usize, positions: &[usize]) -> Self {
        let schema = &model.schema;
        let leading = &model.features()[positions[0]].formula;
        let mut folded: Vec<FoldedFeature> =
            positions.iter().map(|&position| FoldedFeature::new(model, position)).collect();
        let drawing = class_lines::draw(model, positions).or_else(|| leading_drawing(&mut folded));
        Self {
            rank,
            title: if positions.len() == 1 { title(leading, schema) } else { names_of_columns(leading, schema) },
            math: math(leading, schema),
            importance: percent(importance(model, positions)),
            size: FeatureEffect::new(model, positions[0]).size(),
            drawing,
            aggregates: aggregates(leading, schema),
            folded,
        }
    }
}

/// That of the features at these positions together.
pub fn importance(model: &Model, positions: &[usize]) -> f64 {
    positions.iter().map(|&position| model.features()[position].importance).sum()
}

/// Takes the picture of the first feature. Among several, its caption says which that is.
fn leading_drawing(features: &mut [FoldedFeature]) -> Option<Drawing> {
    let mut drawing = features[0].drawing.take()?;
    if features.len() > 1 {
        let caption = format!("This is the most important of its features, {}. {}", features[0].text, drawing.caption);
        drawing.caption = caption.trim_end().to_owned();
    }
    Some(drawing)
}

impl FoldedFeature {
    fn new(model: &Model, position: usize) -> Self {
        let feature = &model.features()[position];
        let schema = &model.schema;
        let slots = feature.formula.slots();
        let is_drawn = |table: &Lookup| matches!(&slots, Some((Slots::Table(drawn), _)) if **drawn == *table);
        let mut lookups: Vec<&Lookup> = feature.formula.lookups().filter(|table| !is_drawn(table)).collect();
        lookups.dedup();
        let observed = || {
            let profile = model.plots.features.get(position).filter(|profile| profile.x.len() > 1)?;
            let picture = Picture::Chart(chart(model, feature, profile));
            Some(Drawing { picture, sentence: String::new(), caption: String::new() })
        };
        Self {
            drawing: draw(&FeatureEffect::new(model, position)).or_else(observed),
            text: feature.formula.text(schema),
            facts: facts(model, position),
            tables: lookups.into_iter().map(|lookup| Heat::new(lookup, schema)).collect(),
        }
    }
}

fn facts(model: &Model, position: usize) -> Vec<(&'static str, String)> {
    let feature = &model.features()[position];
    let mut facts = vec![("Name", feature.name.clone())];
    facts.extend(model.coefs(position).map(|coefs| coefficients(model, &coefs)));
    facts.push(("Range", span(feature.range)));
    if model.options.clip {
        facts.extend(feature.limits.map(|limits| ("Clamped to", span(limits))));
    }
    let found_by = |found| format!("{found} of {} searches, each blind to one fold", model.evidence.islands);
    facts.extend(feature.islands.map(|found| ("Found by", found_by(found))));
    facts
}

fn aggregates(formula: &Formula, schema: &Schema) -> Vec<(String, String)> {
    let in_words = |id: u32| match schema.origin(id) {
        Origin::Related(variable, relations) if variable.aggregate.statistic != Statistic::Cell => {
            Some((variable.name.clone(), relations.words(&variable.aggregate)))
        }
        _ => None,
    };
    formula.variables().into_iter().filter_map(in_words).collect()
}

fn names_of_columns(formula: &Formula, schema: &Schema) -> String {
    let name = |variable: u32| name_of(&Formula::variable(variable), schema);
    formula.variables().into_iter().map(name).collect::<Vec<_>>().join(" and ")
}

/// What a feature is in plain words, or nothing if only its formula can say that.
fn title(formula: &Formula, schema: &Schema) -> String {
    let axes = formula.axes(schema);
    match formula.slots() {
        _ if formula.is_condition() && formula.kind() == FormulaKind::Rule => conditions(formula, schema).join(" and "),
        Some((_, Some(_))) => String::new(),
        None if axes[0].size() > 1 => String::new(),
        _ => axes.iter().map(|axis| name_of(axis, schema)).collect::<Vec<_>>().join(" and "),
    }
}

/// The conditions that must all hold.
fn conditions(rule: &Formula, schema: &Schema) -> Vec<String> {
    let parts = || rule.arguments(rule.size() - 1).into_iter().map(|root| rule.subtree(root));
    match rule.nodes() {
        [.., Node::Op(Op::And | Op::Mul)] if parts().all(|part| part.is_condition()) => {
            parts().flat_map(|part| conditions(&part, schema)).collect()
        }
        [Node::Equals(..) | Node::IsSpecial(..)] => vec![rule.text(schema).replacen(" == ", " is ", 1)],
        [equals @ (Node::Equals(..) | Node::IsSpecial(..)), Node::Op(Op::Not)] => {
            vec![Formula::leaf(equals.clone()).text(schema).replacen(" == ", " is not ", 1)]
        }
        _ => vec![rule.text(schema)],
    }
}

fn coefficients(model: &Model, coefs: &[f64]) -> (&'static str, String) {
    let mut used: Vec<(&String, &f64)> =
        model.target.classes.iter().zip(coefs).filter(|&(_, &coef)| coef != 0.0).collect();
    if coefs.len() == 1 || used.is_empty() {
        return ("Coefficient", number(coefs[0], 4));
    }
    used.sort_by(|(_, a), (_, b)| b.abs().total_cmp(&a.abs()));
    let line = |(class, coef): &(&String, &f64)| format!("{} for “{}”", number(**coef, 4), brief(class));
    let mut lines: Vec<String> = used.iter().take(MOST_COEFS).map(line).collect();
    lines.extend((used.len() > MOST_COEFS).then(|| format!("and {} smaller", count((used.len() - MOST_COEFS) as f64))));
    (if used.len() == 1 { "Coefficient" } else { "Coefficients" }, lines.join("\n"))
}

/// The target along a feature, for a learner that gives it no effect of its own.
fn chart(model: &Model, feature: &Feature, profile: &Profile) -> Chart {
    let Profile { x, share, means, .. } = profile;
    let classes = &model.target.classes;
    let few_values = x.len() <= 5 && x.iter().all(|value| value.fract() == 0.0 && value.abs() < 1000.0);
    let along = (feature.name.as_str(), if few_values { Scale::at(x) } else { Scale::around(x.iter().copied()) });
    if model.target.task().is_classification() {
        let title = match profile.classes[..] {
            [class] => format!("Share of rows with {} “{}”", brief(&model.target.name), brief(&classes[class])),
            _ => "Share of rows in each class".to_owned(),
        };
        let mut chart = Chart::new(along, (&title, Scale::of_shares(means.concat())), 170.0);
        for (series, (&class, shares)) in profile.classes.iter().zip(means).enumerate() {
            // A class keeps its colour from plot to plot where there are colours enough.
            let look = format!("c{}", if (3..=COLOURS).contains(&classes.len()) { class } else { series });
            chart.bins(&look, x, shares, share);
            if means.len() > 1 {
                chart.name(&look, &brief(&classes[class]));
            }
        }
        return chart;
    }
    let title = format!("Average {}", fitted_name(model));
    Chart::means(along, &title, (profile, &means[0]), &[], 170.0)
}
