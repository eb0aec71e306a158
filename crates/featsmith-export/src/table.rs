//! The rating table, as CSV or as a workbook.

use featsmith::model::{At, Line, Model};
use featsmith::{Error, Result};
use featsmith_io::{Cell, sheet};

use crate::Export;

const EMPTY: Cell = Cell::Text("");

pub fn export(model: &Model, is_workbook: bool) -> Result<Export> {
    let lines = model.effects()?;
    let classes = &model.target.classes;
    let axes = lines.iter().map(|line| line.at.len()).fold(1, usize::max);
    let class_heading = model.target.task().is_classification().then_some("class");
    let places: Vec<String> =
        (1..=axes).map(|axis| if axis == 1 { "at".to_owned() } else { format!("at_{axis}") }).collect();
    let headings = ["feature", "formula"].into_iter().chain(class_heading);
    let headings = headings.chain(places.iter().map(String::as_str)).chain(["effect", "factor", "std_error", "rows"]);
    let has_specials = lines.iter().any(|line| line.special.is_some());
    let has_totals = lines.iter().any(|line| line.exposure.is_some());
    let headings = headings.chain(has_specials.then_some("special"));
    let headings = headings.chain(["exposure", "observed"].into_iter().filter(|_| has_totals));
    let headings = headings.chain(model.facts.points.map(|_| "points"));
    let rows = lines.iter().map(|line| {
        let special = has_specials.then(|| line.special.as_deref().map_or(EMPTY, Cell::Text));
        let totals = [line.exposure, line.observed].into_iter().filter(|_| has_totals);
        let totals = totals.map(|total| total.map_or(EMPTY, Cell::Number));
        let points = line.points.map(|points| Cell::Number(points as f64));
        cells(line, classes, axes).into_iter().chain(special).chain(totals).chain(points).collect()
    });
    let rows: Vec<Vec<Cell>> = [headings.map(Cell::Text).collect()].into_iter().chain(rows).collect();
    let failure = |why| Error::Data(format!("the rating table cannot be written: {why}"));
    if is_workbook {
        return Ok(Export {
            bytes: sheet::as_workbook("effects", &rows).map_err(failure)?,
            is_text: false,
            notes: Vec::new(),
        });
    }
    let (bytes, note) = sheet::as_csv(&rows).map_err(failure)?;
    Ok(Export { bytes, is_text: true, notes: note.into_iter().map(|note| note.text).collect() })
}

fn cells<'a>(line: &'a Line, classes: &'a [String], axes: usize) -> Vec<Cell<'a>> {
    let place = |axis: usize| match line.at.get(axis) {
        Some(At::Number(value)) => Cell::Number(*value),
        Some(At::Text(text)) => Cell::Text(text),
        None => EMPTY,
    };
    let names = [&line.feature, &line.formula].into_iter().chain(line.class.map(|class| &classes[class]));
    let numbers = [Some(line.effect), line.factor, line.std_error, line.rows.map(|rows| rows as f64)];
    let numbers = numbers.map(|number| number.map_or(EMPTY, Cell::Number));
    names.map(|name| Cell::Text(name)).chain((0..axes).map(place)).chain(numbers).collect()
}
