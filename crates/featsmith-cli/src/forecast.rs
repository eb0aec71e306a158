//! `featsmith forecast`: the steps after a history, each with its prediction and interval.

use std::path::Path;

use featsmith::derive::NextStep;
use featsmith::model::{Bound, ForecastRows, Output};
use featsmith::table::offset_text;
use featsmith_io::{Applier, Cell, Error, Field, FieldType, Result, Sink, Source, Writer};

use crate::apply::warn_of;
use crate::args::ForecastArgs;
use crate::interrupt;
use crate::output::{self, refuse_overwrite, tell, tell_notes};

const USUAL_COVERAGE: f64 = 0.9;

pub fn forecast(args: &ForecastArgs) -> Result<()> {
    let model = args.saved.load(true)?;
    let history = model.require_history()?;
    model.require_learner()?;
    let interval = Output::Interval(args.interval.unwrap_or(USUAL_COVERAGE));
    let output = match model.check(interval) {
        Ok(()) => interval,
        Err(error) if args.interval.is_some() => return Err(error.into()),
        Err(error) => {
            tell("note", format!("the forecast has no bounds: {error}"));
            Output::Prediction
        }
    };
    let path = &args.history.path;
    if args.future.as_deref() == Some(path) && path == Path::new("-") {
        return Err(Error::usage("standard input cannot be both the history and the future"));
    }
    let out = output::file(&args.out);
    let read = [&*args.saved.model, path].into_iter().chain(args.future.as_deref()).chain(args.related.paths());
    refuse_overwrite("--out", out, &Vec::from_iter(read))?;

    let mut source = Source::open(path)?;
    let settings = args.history.settings();
    let tables = args.related.read_for(&model, output, &settings)?;
    let sink = Sink::create(out)?;
    let types = sink.is_typed().then(|| Field::survey(&mut source, &settings, &model)).transpose()?;
    let mut applier = Applier::of_history(&mut source, &settings, &model, output)?;
    let mut fields = Field::passed(applier.reader(), Some(&history.series), types.as_deref())?;
    let past = applier.read_whole()?;
    let future = args.future.as_deref().map(|path| applier.read_future(&mut Source::open(path)?)).transpose()?;
    let rows = model.forecast_rows(&past.table, future.as_ref(), output, args.threads);
    let ForecastRows { steps, table, mut warnings } = rows.map_err(|error| applier.locate(error, &past.rows))?;
    let (table, coverage) = model.join(&table, &tables, output, args.threads)?;
    warnings.extend(model.related_warnings(&coverage));
    let mut applied = model.predict(&table, args.threads)?;

    let has_offsets = steps.iter().any(|step| step.instant.is_some());
    fields.push(Field::new(&history.time.name, if has_offsets { FieldType::Text } else { FieldType::Time }));
    fields.push(Field::new("prediction", FieldType::Number));
    if output == interval {
        fields.extend(Bound::BOTH.map(|bound| Field::new(bound.name(), FieldType::Number)));
        let bounds = model.transform(&table, interval, &[], args.threads)?;
        bounds.values.columns().for_each(|column| applied.values.push(column));
    }
    let mut writer = Writer::new(sink, fields)?;
    for (row, step) in steps.iter().enumerate() {
        let with_offset = text_with_offset(step);
        let time = with_offset.as_deref().map_or(Cell::Time(step.clock), Cell::Text);
        let numbers = applied.values.columns().map(|column| Cell::Number(column[row]));
        writer.write(&past.rows[step.latest_row as usize], std::iter::once(time).chain(numbers))?;
    }
    interrupt::heed();
    let note = writer.finish()?;
    tell_notes(applier.notes().iter().chain(&note));
    warnings.iter().for_each(|warning| tell("warning", warning));
    warn_of(&applied.oddities);
    Ok(())
}

/// A step's time in ISO 8601, if its offset is known.
fn text_with_offset(step: &NextStep) -> Option<String> {
    let offset = offset_text(step.offset()?);
    let time = Cell::Time(step.clock).text();
    Some(if time.contains(':') { format!("{time}{offset}") } else { format!("{time}T00:00:00{offset}") })
}
