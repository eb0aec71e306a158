//! The report: one HTML file with no script and no request.
//!
//! Each module turns a part of the model into plain values, and the templates escape them. Only `math` writes markup.

mod axis;
mod bars;
mod card;
mod chart;
mod class_lines;
mod columns;
mod draw;
mod drawing;
mod effect;
mod features;
mod forecasts;
mod heat;
mod held_out;
mod levels;
mod line;
mod math;
mod scale;
mod search;
mod surface;
mod terms;
mod tokens;
mod validation;
mod verdict;
mod words;

use askama::Template;
use featsmith::model::Model;
use featsmith::model::describe::counted;
use featsmith::model::validation::Validation;
use featsmith::table::Task;
use featsmith::{Error, Result};

use self::card::Card;
use self::chart::SvgElement;
use self::columns::ColumnsSection;
use self::drawing::Picture;
use self::features::FeaturesSection;
use self::forecasts::ForecastsSection;
use self::held_out::HeldOutSection;
use self::search::SearchSection;
use self::validation::ValidationSection;
use self::verdict::VerdictSection;

#[derive(Template)]
#[template(path = "page.html", whitespace = "minimize")]
struct Page<'a> {
    target: &'a str,
    facts: Vec<String>,
    forecasts: Option<ForecastsSection>,
    verdict: VerdictSection,
    features: FeaturesSection,
    held_out: Option<HeldOutSection>,
    test: Option<ValidationSection>,
    search: SearchSection,
    columns: ColumnsSection,
    /// What it takes to repeat the fit.
    origin: String,
}

#[derive(Template)]
#[template(path = "validation.html", whitespace = "minimize")]
struct ValidationPage<'a> {
    target: &'a str,
    facts: Vec<String>,
    evidence: ValidationSection,
    version: &'static str,
}

#[derive(Template)]
#[template(path = "feature.html", whitespace = "minimize")]
struct Fragment {
    style: String,
    cards: [Card; 1],
}

/// One feature's card, to stand within another page such as a notebook. Its styles reach nothing outside it.
pub fn feature_html(model: &Model, position: usize) -> Result<String> {
    if position >= model.features().len() {
        return Err(Error::Usage(format!("the model has no feature {position}")));
    }
    let style = include_str!("../../templates/card.css").replace(":root", "&");
    rendered(&Fragment { style, cards: [Card::new(model, position + 1, &[position])] })
}

fn rendered(template: &impl Template) -> Result<String> {
    template.render().map_err(|error| Error::Model(format!("the report could not be written: {error}")))
}

/// One offline page about what new rows say of the model.
pub fn validation_html(model: &Model, validation: &Validation) -> Result<String> {
    let model_facts =
        format!("{} fitted to {}", counted(model.features().len(), "feature"), counted(model.evidence.rows, "row"));
    rendered(&ValidationPage {
        target: &model.target.name,
        facts: vec![
            format!("{} checked", counted(validation.rows, "row")),
            model_facts,
            format!("{} learner", model.learner_name),
        ],
        evidence: ValidationSection::new(model, validation),
        version: env!("CARGO_PKG_VERSION"),
    })
}

/// One offline page about the model, with what the rows of any `test` say of it.
pub fn html(model: &Model, test: Option<&Validation>) -> Result<String> {
    let mut facts = vec![counted(model.evidence.rows, "row"), counted(model.schema.given_columns().len(), "column")];
    facts.extend(model.plots.weighted.then(|| "weighted rows".to_owned()));
    facts.push(match model.target.task() {
        Task::Regression => "regression".to_owned(),
        Task::Classification => format!("{} classes", model.target.classes.len()),
    });
    if let Ok(objective) = model.objective()
        && !objective.is_quadratic()
        && objective.task().is_regression()
    {
        facts.push(objective.title());
    }
    facts.push(format!("{} learner", model.learner_name));
    let version = env!("CARGO_PKG_VERSION");
    let options = &model.options;
    let page = Page {
        target: &model.target.name,
        facts,
        forecasts: ForecastsSection::new(model),
        verdict: VerdictSection::new(model),
        features: FeaturesSection::new(model),
        held_out: HeldOutSection::new(model),
        test: test.map(|test| ValidationSection::new(model, test)),
        search: SearchSection::new(model),
        columns: ColumnsSection::new(model),
        origin: format!("featsmith {version}, method {}, seed {}", options.method.name(), options.seed),
    };
    rendered(&page)
}
