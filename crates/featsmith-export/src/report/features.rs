//! Each feature with its facts, its plot and its tables.

use featsmith::formula::{Lookup, Node, Op};
use featsmith::model::plots::Profile;
use featsmith::model::{Feature, Model};
use featsmith::objective::Link;

use super::chart::{Chart, Scale, points};
use super::heat::Heat;
use super::math::math;
use super::spline;
use super::words::{brief, count, fitted_name, number, percent, span};

/// The most features whose plots show without a click, and the least importance that earns it.
const OPEN: usize = 5;
const OPEN_IMPORTANCE: f64 = 0.02;
/// The features that are listed without a click, unless that would hide only a few.
const LISTED: usize = 15;
/// The colours for classes in the style sheet.
const COLOURS: usize = 10;
/// The most classes whose coefficients are given.
const MOST_COEFS: usize = 5;

pub struct Features {
    /// How the learner uses them.
    pub introduction: String,
    /// How to read the formulas and the plots.
    pub key: String,
    pub listed: Vec<Card>,
    pub folded: Vec<Card>,
    /// The importance of the folded ones together.
    pub folded_share: String,
}

pub struct Card {
    pub rank: usize,
    pub open: bool,
    pub math: String,
    pub text: String,
    pub importance: String,
    /// The length of its bar, in percent.
    pub bar: f64,
    pub facts: Vec<(&'static str, String)>,
    pub chart: Option<Chart>,
    pub tables: Vec<Heat>,
}

impl Features {
    pub fn new(model: &Model) -> Self {
        let features = model.features();
        let mut listed: Vec<Card> = (0..features.len()).map(|position| card(model, position)).collect();
        let folded = listed.split_off(if features.len() > LISTED + OPEN { LISTED } else { features.len() });
        let folded_share = percent(features[listed.len()..].iter().map(|feature| feature.importance).sum());
        Self { introduction: introduction(model), key: key(model), listed, folded, folded_share }
    }
}

fn introduction(model: &Model) -> String {
    let statistic = model.objective().ok().and_then(|objective| objective.statistic());
    let target = statistic.map_or(String::new(), |statistic| format!("{statistic} of ")) + &fitted_name(model);
    let offset = model.options.offset.as_ref().map_or(String::new(), |name| format!(", plus {}", brief(name)));
    let usage = match model.linear() {
        _ if model.representation.has_other_inputs() => "The learner also reads other inputs beside them.".to_owned(),
        None => String::new(),
        Some(linear) => {
            let sum = format!("{} plus each feature times its coefficient{offset}", number(linear.intercepts[0], 6));
            match linear.link {
                Link::Identity => format!("The predicted {target} is {sum}."),
                Link::Log => format!("The logarithm of the predicted {target} is {sum}."),
                Link::Logistic => format!("The log odds of “{}” are {sum}.", brief(&model.target.classes[1])),
                Link::Softmax => "Each class has its own weighted sum of them, and the greatest sum wins.".to_owned(),
            }
        }
    };
    format!("A feature's importance is its share of what the features explain together. {usage}")
}

fn key(model: &Model) -> String {
    let has = |wanted: &dyn Fn(&Node) -> bool| model.features().iter().flat_map(|f| f.formula.nodes()).any(wanted);
    let is_condition = |node: &Node| match node {
        Node::Op(op) => op.is_boolean(),
        other => matches!(other, Node::Equals(..) | Node::IsMissing(_)),
    };
    let plots = &model.plots.features;
    let sentences = [
        (has(&is_condition), "A condition in [square brackets] is 1 where it holds and 0 elsewhere."),
        (has(&|node| *node == Node::Op(Op::Sigmoid)), "A sigmoid rises smoothly from 0 to 1."),
        (
            has(&|node| matches!(node, Node::Op(Op::Parity(_)))),
            "Parity is 1 where an odd number of its conditions hold.",
        ),
        (has(&|node| *node == Node::Op(Op::Div)), "A division by zero gives 0."),
        (!plots.is_empty(), "Each dot in a plot is a group of training rows, larger where it has more."),
        (plots.iter().any(|plot| !plot.spread.is_empty()), "Shading spans one standard deviation on each side."),
        (
            plots.iter().any(|plot| !plot.net.is_empty()),
            "The dashed line is the average once the other features' effects are taken out.",
        ),
        (
            plots.iter().any(|plot| (2..model.target.classes.len()).contains(&plot.classes.len())),
            "A plot follows the three classes that its feature bears on most.",
        ),
    ];
    sentences.into_iter().filter(|sentence| sentence.0).map(|sentence| sentence.1).collect::<Vec<_>>().join(" ")
}

fn card(model: &Model, position: usize) -> Card {
    let (feature, schema) = (&model.features()[position], &model.schema);
    let mut facts = vec![("Name", feature.name.clone())];
    facts.extend(model.coefs(position).map(|coefs| coefficients(model, &coefs)));
    facts.push(("Range", span(feature.range)));
    facts.extend(feature.limits.filter(|_| model.options.clip).map(|limits| ("Clamped to", span(limits))));
    let islands = model.evidence.islands;
    facts.extend(
        feature.islands.map(|found| ("Found by", format!("{found} of {islands} searches, each blind to one fold"))),
    );
    let mut lookups: Vec<&Lookup> = feature.formula.lookups().collect();
    lookups.dedup();
    let most = model.features().iter().map(|feature| feature.importance).fold(f64::MIN_POSITIVE, f64::max);
    let own = feature.formula.splines().next();
    let profile = model.plots.features.get(position).filter(|profile| profile.x.len() > 1 && own.is_none());
    let curve = own.and_then(|curve| spline::curve(curve, &format!("The curve in {}", feature.name), schema));
    if let Some(curve) = own.filter(|own| own.sides.len() == 1 && own.rows.last() > Some(&0)) {
        facts.push(("Where missing", number(curve.values[curve.values.len() - 1], 4)));
    }
    let tables = lookups.into_iter().map(|lookup| Heat::new(lookup, schema));
    Card {
        rank: position + 1,
        open: position == 0 || position < OPEN && feature.importance >= OPEN_IMPORTANCE,
        math: math(&feature.formula, schema),
        text: feature.formula.text(schema),
        importance: percent(feature.importance),
        bar: (100.0 * feature.importance / most).clamp(0.0, 100.0).ceil(),
        facts,
        chart: curve.or_else(|| profile.map(|profile| chart(model, feature, profile))),
        tables: tables.chain(own.and_then(|surface| spline::surface(surface, schema))).collect(),
    }
}

fn coefficients(model: &Model, coefs: &[f64]) -> (&'static str, String) {
    let mut used: Vec<(&String, &f64)> = model.target.classes.iter().zip(coefs).filter(|pair| *pair.1 != 0.0).collect();
    if coefs.len() == 1 || used.is_empty() {
        return ("Coefficient", number(coefs[0], 4));
    }
    used.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
    let line = |(class, coef): &(&String, &f64)| format!("{} for “{}”", number(**coef, 4), brief(class));
    let mut lines: Vec<String> = used.iter().take(MOST_COEFS).map(line).collect();
    lines.extend((used.len() > MOST_COEFS).then(|| format!("and {} smaller", count((used.len() - MOST_COEFS) as f64))));
    (if used.len() == 1 { "Coefficient" } else { "Coefficients" }, lines.join("\n"))
}

fn chart(model: &Model, feature: &Feature, profile: &Profile) -> Chart {
    let Profile { x, share, means, net, .. } = profile;
    let classes = &model.target.classes;
    let few_values = x.len() <= 5 && x.iter().all(|value| value.fract() == 0.0 && value.abs() < 1000.0);
    let along = (feature.name.as_str(), if few_values { Scale::at(x) } else { Scale::around(x.iter().copied()) });
    if !classes.is_empty() {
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
    let mut chart = Chart::means(along, &title, (profile, &means[0]), net, 170.0);
    if !net.is_empty() {
        chart.line("c1 dashed", points(x, net));
        chart.name("c0", "as observed");
        chart.name("c1 dashed", "other features held level");
    }
    chart
}
