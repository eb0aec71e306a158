//! The report: one HTML file with no script and no request.
//!
//! Each module turns a part of the model into plain values, and the templates escape them. Only `math` writes markup.

mod chart;
mod columns;
mod features;
mod heat;
mod held_out;
mod math;
mod search;
mod spline;
mod verdict;
mod words;

use askama::Template;
use featsmith::model::Model;
use featsmith::model::describe::counted;
use featsmith::{Error, Result};

use self::chart::Mark;
use self::columns::Columns;
use self::features::Features;
use self::held_out::HeldOut;
use self::search::Search;
use self::verdict::Verdict;

#[derive(Template)]
#[template(path = "page.html", whitespace = "minimize")]
struct Page<'a> {
    target: &'a str,
    facts: Vec<String>,
    verdict: Verdict,
    features: Features,
    held_out: Option<HeldOut>,
    search: Search,
    columns: Columns,
    /// What it takes to repeat the fit.
    origin: String,
}

/// One offline page about the model.
pub fn html(model: &Model) -> Result<String> {
    let mut facts = vec![counted(model.evidence.rows, "row"), counted(model.schema.columns.len(), "column")];
    facts.extend(model.plots.weighted.then(|| "weighted rows".to_owned()));
    facts.push(match model.target.classes.len() {
        0 => "regression".to_owned(),
        classes => format!("{classes} classes"),
    });
    facts.extend(model.objective().ok().filter(|own| !own.is_quadratic() && !own.has_classes()).map(|own| own.title()));
    facts.push(format!("{} learner", model.learner_name));
    let (version, options) = (env!("CARGO_PKG_VERSION"), &model.options);
    let page = Page {
        target: &model.target.name,
        facts,
        verdict: Verdict::new(model),
        features: Features::new(model),
        held_out: HeldOut::new(model),
        search: Search::new(model),
        columns: Columns::new(model),
        origin: format!("featsmith {version}, method {}, seed {}", options.method.name(), options.seed),
    };
    page.render().map_err(|error| Error::Model(format!("the report could not be written: {error}")))
}
