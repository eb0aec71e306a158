//! `featsmith inspect`: a file as `fit` would read it.

use featsmith::checks;
use featsmith::control::Watch;
use featsmith::derive::TextColumns;
use featsmith::model::describe::{aligned, counted};
use featsmith::table::{Column, Kind, Schema, SetAside, Vocabulary, date_text, number_text, stats};
use featsmith_io::{FileFormat, Layout, Result, Roles, Source};
use serde_json::json;

use crate::args::InspectArgs;
use crate::output::{self, tell_notes};
use crate::progress::Meter;

/// The levels that are shown of a category.
const SHOWN_LEVELS: usize = 5;

pub fn inspect(args: &InspectArgs) -> Result<()> {
    let categorical = args.columns.categorical.clone();
    let ignore = args.columns.ignore.clone();
    let mut roles = Roles { categorical, ignore, ..Roles::default() };
    let mut source = Source::open(&args.data.path)?;
    let meter = Meter::new(false);
    let learned = featsmith_io::learn(&mut source, &args.data.settings(), &mut roles, &|rows| meter.rows(rows))?;
    drop(meter);
    let table = &learned.table;
    let mut schema =
        Schema::learn(table, None, &roles.categorical, &roles.ignore).map_err(|error| learned.locate(error))?;
    let whole = schema.clone();
    let texts = TextColumns { finds_others: true, whole: roles.categorical.clone(), ..TextColumns::default() };
    schema.learn_tokens(table, &texts, &Watch::default())?;
    let mut variables = vec![None; schema.columns.len()];
    schema.ids().for_each(|id| variables[schema.variable(id).column] = Some(id));

    let (mut records, mut lines) = (Vec::new(), Vec::new());
    for ((column, info), variable) in table.columns().iter().zip(&schema.columns).zip(variables) {
        let levels = whole.variable_named(&info.name).and_then(|id| whole.variable(id).levels());
        let vocabulary = variable.and_then(|id| schema.variable(id).vocabulary.as_ref());
        let column = &match variable {
            Some(id) if info.notation.is_some() => schema.column_in(table, id)?,
            _ => column.clone(),
        };
        let kind = json!(if levels.is_some() { Kind::Category } else { info.kind });
        let range = if levels.is_none() { range(column) } else { None };
        let spelling = learned.spelling(&column.name);
        let values = match (info.set_aside, levels, &range) {
            (Some(why), ..) => format!("set aside: {}", why.reason()),
            _ if let Some(Vocabulary { kind, tokens, .. }) = vocabulary => {
                format!("as {}: {}", kind.name(), some_of(tokens, "token"))
            }
            (_, Some(levels), _) => some_of(levels, "level"),
            (.., Some((low, high))) if spelling.is_empty() => format!("{low} to {high}"),
            (.., Some((low, high))) => format!("{low} to {high} ({spelling})"),
            _ => "none".to_owned(),
        };
        lines.push(vec![
            info.name.clone(),
            kind.as_str().unwrap_or_default().to_owned(),
            info.missing.to_string(),
            values,
        ]);
        records.push(json!({
            "name": info.name,
            "kind": kind,
            "missing": info.missing,
            "levels": levels,
            "tokens": vocabulary.map(|vocabulary| vocabulary.kind),
            "range": range.map(|(low, high)| [low, high].map(|end| end.parse::<f64>().map_or(json!(end), |end| json!(end)))),
            "spelling": Some(spelling).filter(|spelling| !spelling.is_empty()),
            "set_aside": info.set_aside.map(SetAside::reason),
        }));
    }
    let findings = checks::of_table(table, &schema).map_err(|error| learned.locate(error))?;
    let notes = [learned.notes.clone(), findings].concat();
    tell_notes(&notes);
    if args.json {
        let mut record = json!(learned.layout);
        record["rows"] = json!(table.rows());
        record["columns"] = json!(records);
        record["notes"] = json!(notes);
        return output::print_json(&record);
    }
    let name = source.name().display();
    let rows = counted(table.rows(), "row");
    let columns = counted(lines.len(), "column");
    let lines = aligned(&["column", "kind", "missing", "values"], lines);
    output::print(&format!("{name}: {rows}, {columns}\n{}\n\n{lines}", layout_text(&learned.layout)))
}

fn layout_text(layout: &Layout) -> String {
    let header = layout.header_row.map_or("no header".to_owned(), |line| format!("header on line {line}"));
    let text = |separator: &str| {
        format!("Text in {}, separated by {separator}, {header}", layout.encoding.unwrap_or_default())
    };
    match (&layout.sheet, layout.separator) {
        (Some(sheet), _) => format!("Workbook, sheet `{sheet}`, {header}"),
        (_, Some('\t')) => text("tabs"),
        (_, Some(' ')) => text("spaces"),
        (_, Some(separator)) => text(&format!("`{separator}`")),
        _ if layout.format == FileFormat::JsonLines => "JSON Lines".to_owned(),
        _ if layout.format == FileFormat::Arff => "ARFF".to_owned(),
        _ => "Parquet".to_owned(),
    }
}

/// The least and greatest value as text, if the column has values that are ordered.
fn range(column: &Column) -> Option<(String, String)> {
    let text: fn(f64) -> String = match column.kind() {
        Kind::Number => number_text,
        Kind::Time => date_text,
        Kind::Boolean => |value| (value != 0.0).to_string(),
        Kind::Category => return None,
    };
    let (low, high) = stats::range(&column.as_numbers(column.kind()).ok()?);
    (low <= high).then(|| (text(low), text(high)))
}

fn some_of(levels: &[String], noun: &str) -> String {
    let shown =
        levels.iter().take(SHOWN_LEVELS).map(|level| json!(level.chars().take(24).collect::<String>()).to_string());
    let more = if levels.len() > SHOWN_LEVELS { ", …" } else { "" };
    format!("{}: {}{more}", counted(levels.len(), noun), shown.collect::<Vec<_>>().join(", "))
}
