//! Reads a file for a model, block by block. The schema says what each column holds.

use std::collections::HashSet;
use std::path::PathBuf;

use featsmith::model::{Metric, Model, Note, Observed, Oddities, Output};
use featsmith::objective::Adjustments;
use featsmith::table::{Cells, Column, Kind, Matrix, Notation, Table, Target, Zone};

use crate::bytes::source::Source;
use crate::cells::missing::MissingMarkers;
use crate::cells::spelling::{Spelling, Unread, agreed};
use crate::cells::{self, date};
use crate::columns::levels::{KnownLevels, Levels};
use crate::columns::tally::{Ambiguity, ColumnTally, Hints};
use crate::columns::weights::{self, is_zero};
use crate::error::{Error, Result};
use crate::message::{no_target, warnings};
use crate::reader::Reader;
use crate::rows::cell::Cell;
use crate::rows::row::Row;
use crate::settings::Settings;
use crate::training::{TrainingFile, takes_stored_times};

/// A block ends when its rows, with the values that are made for them, take this much memory.
const BLOCK_BYTES: usize = 16 << 20;

/// One column that is read.
struct InputColumn {
    /// The model's name for it.
    name: String,
    position: usize,
    kind: Kind,
    notation: Option<Notation>,
    /// The clock of the model, and that of a file whose cells are instants.
    zone: Option<Zone>,
    file_zone: Option<Zone>,
    /// What a second counts for, where the model reads durations in another unit.
    ticks: Option<f64>,
    levels: Option<KnownLevels>,
    /// How this file spells it, as far as that has mattered yet.
    spelling: Spelling,
    /// How the training file spelled it.
    trained: Spelling,
}

/// Some rows of a file.
pub struct RowBlock {
    /// The rows as the file has them.
    pub rows: Vec<Row>,
    /// The columns that the model reads, under the model's names.
    pub table: Table,
}

/// A model's scores on a file.
pub struct Scored {
    /// By the model's own metric.
    pub score: f64,
    /// By each metric that suits it, the one that tells most first.
    pub scores: Vec<(Metric, f64)>,
    /// The rows that counted.
    pub rows: usize,
    /// What was odd about them.
    pub oddities: Oddities,
}

/// Reads a file of any length for a model.
pub struct Applier<'a> {
    model: &'a Model,
    name: PathBuf,
    reader: Reader,
    settings: Settings,
    training: TrainingFile,
    markers: MissingMarkers,
    inputs: Vec<InputColumn>,
    /// The position of a weight column, whose zeros drop their rows.
    weight: Option<usize>,
    output: Output,
    /// Whether rows get history variables. They then read each other, so the file is one block.
    is_dated: bool,
    /// The earlier rows that they also read.
    history: Option<Table>,
}

impl<'a> Applier<'a> {
    /// Finds the columns that `output` needs, or names those that are absent.
    pub fn open(source: &mut Source, settings: &Settings, model: &'a Model, output: Output) -> Result<Self> {
        let mut applier = Self::of_columns(source, settings, model, output, model.needed_columns(output))?;
        if applier.is_dated && applier.find([model.target.name.as_str()]).is_ok() {
            applier.add_target(None)?;
        }
        Ok(applier)
    }

    /// Reads the earlier rows that the model's history variables need.
    pub fn read_history(&mut self, source: &mut Source) -> Result<()> {
        let (model, variables) = (self.model, self.model.needed_pasts(self.output));
        let Some(history) = &model.schema.history else {
            return Err(Error::usage("--history is for a model that was fitted with --time"));
        };
        let settings = Settings { sheet: None, header_row: None, ..self.settings.clone() };
        let mut earlier = Self::of_columns(source, &settings, model, self.output, history.columns(&variables))?;
        if variables.iter().any(|past| history.reads_target(past)) {
            earlier.add_target(None)?;
        }
        earlier.narrow(&[]);
        self.history = earlier.read_block()?.map(|block| block.table);
        self.reader.notes.append(&mut earlier.reader.notes);
        Ok(())
    }

    fn of_columns(
        source: &mut Source,
        settings: &Settings,
        model: &'a Model,
        output: Output,
        needed: Vec<&str>,
    ) -> Result<Self> {
        let training = TrainingFile::of(model);
        let mut applier = Self {
            model,
            reader: Reader::open_for(model, source, settings, false)?,
            name: source.name().to_owned(),
            settings: settings.clone(),
            markers: training.markers(settings),
            training,
            inputs: Vec::new(),
            weight: None,
            output,
            is_dated: !model.needed_pasts(output).is_empty(),
            history: None,
        };
        let schema = &model.schema;
        let columns = applier.find(needed.iter().copied())?;
        for (name, column) in needed.iter().zip(columns) {
            // An exposure or an offset has no variable.
            let variable = schema.ids().find(|&id| schema.column_of(id).name == *name);
            let kind = variable.map_or(Kind::Number, |id| schema.column_of(id).kind);
            // Nor has a series that is ignored as an input.
            let is_series = model.options.series.iter().any(|series| series == name);
            let levels = variable.and_then(|id| schema.variable(id).levels()).or(is_series.then_some(&[]));
            applier.add(name, column, kind, levels)?;
        }
        Ok(applier)
    }

    fn add(&mut self, name: &str, column: usize, kind: Kind, levels: Option<&[String]>) -> Result<()> {
        let mut trained = self.training.columns.get(name).cloned().unwrap_or_default();
        // A file with another separator comes from elsewhere, and so may its decimal mark.
        trained.decimal = trained.decimal.filter(|_| self.training.separator == self.reader.layout.separator);
        let spelling = Spelling {
            decimal: self.settings.decimal,
            date_order: self.settings.date_order,
            ..trained.carried_over(self.reader.layout.sheet.is_some())
        };
        let levels = levels.map(|levels| KnownLevels::new(levels, self.training.keep_case || self.settings.keep_case));
        let position = self.reader.headings[column].position;
        let info = self.model.schema.columns.iter().find(|info| kind == Kind::Time && info.name == name);
        let (notation, zone) = info.map_or((None, None), |info| (info.notation, info.zone.clone()));
        let (name, (file_zone, ticks)) = (name.to_owned(), self.zone_and_ticks(column)?);
        self.inputs.push(InputColumn {
            name,
            position,
            kind,
            notation,
            zone,
            file_zone,
            ticks,
            levels,
            spelling,
            trained,
        });
        Ok(())
    }

    /// [`InputColumn::file_zone`] and [`InputColumn::ticks`].
    fn zone_and_ticks(&mut self, column: usize) -> Result<(Option<Zone>, Option<f64>)> {
        let heading = &self.reader.headings[column];
        let unknown = |error| self.reader.error(format!("column `{}`: {error}", heading.name));
        let zone = heading.zone().map(Zone::parse).transpose().map_err(unknown)?;
        if !takes_stored_times(self.model) {
            return Ok((zone, None));
        }
        let ticks = heading.ticks_per_second().filter(|&ticks| ticks > 1.0);
        let unit = match &zone {
            Some(zone) if *zone != Zone::Fixed(0) => "UTC",
            _ if ticks.is_some() => "the file's own fractions of a second",
            _ => return Ok((None, None)),
        };
        self.reader.notes.push(Note::warning(format!(
            "column `{}` is read in {unit}, since the model keeps no time zone or unit; if Python fitted it, fit it \
             again",
            heading.name
        )));
        Ok((None, ticks))
    }

    /// The file's table.
    pub fn reader(&self) -> &Reader {
        &self.reader
    }

    /// Lets the format skip the columns that the model does not read, but for those at the `passed` positions.
    pub fn narrow(&mut self, passed: &[usize]) {
        let read = self.inputs.iter().map(|input| input.position);
        self.reader.narrow(&read.chain(passed.iter().copied()).collect::<Vec<_>>());
    }

    /// What the user should hear about the file so far.
    pub fn notes(&self) -> &[Note] {
        &self.reader.notes
    }

    /// Puts the file, and a cell's place in it, into one of the engine's errors about a block.
    pub fn locate(&self, error: featsmith::Error, rows: &[Row]) -> Error {
        Error::located(error, &self.name, |row| rows.get(row).map(|row| row.place))
    }

    /// The next rows, or `None` at the end.
    pub fn next_block(&mut self) -> Result<Option<RowBlock>> {
        let Some(RowBlock { rows, table }) = self.read_block()? else { return Ok(None) };
        let recalled = self.model.recall(&table, self.history.as_ref(), self.output, Some(1));
        let (table, lacking) = recalled.map_err(|error| self.locate(error, &rows))?;
        let warning = self.model.history_warning(lacking, rows.len(), self.output, "--history FILE");
        self.reader.notes.extend(warning.map(Note::warning));
        Ok(Some(RowBlock { rows, table }))
    }

    fn read_block(&mut self) -> Result<Option<RowBlock>> {
        let made = self.inputs.len() + self.model.representation.inputs.len() + self.model.target.classes.len();
        let (mut rows, mut bytes) = (Vec::new(), 0);
        while (bytes < BLOCK_BYTES || self.is_dated)
            && let Some(row) = self.reader.next_row()?
        {
            if !self.weight.is_some_and(|position| row.is_blank() || is_zero(row.get(position))) {
                bytes += row.bytes() + made * size_of::<f64>();
                rows.push(row);
            }
        }
        if rows.is_empty() {
            return Ok(None);
        }
        let (mut columns, mut tallies) = (Vec::new(), None);
        for input in 0..self.inputs.len() {
            columns.push(
                match self.column(&self.inputs[input], &rows) {
                    Err((Unread::Unsettled, _)) => {
                        let tallies = tallies.get_or_insert_with(|| self.survey(&rows));
                        self.settle(input, tallies)?;
                        self.column(&self.inputs[input], &rows)
                    }
                    read => read,
                }
                .map_err(|(_, row)| {
                    let InputColumn { name, position, kind, spelling, .. } = &self.inputs[input];
                    self.reader.fault(row.place, name, &cells::stray_problem(row.get(*position), *kind, spelling))
                })?,
            );
        }
        Ok(Some(RowBlock { table: Table::new(columns, rows.len())?, rows }))
    }

    fn column<'r>(&self, input: &InputColumn, rows: &'r [Row]) -> std::result::Result<Column, (Unread, &'r Row)> {
        let value = |row: &Row| {
            let cell = row.get(input.position);
            let plain = cells::value(cell, input.kind, &input.spelling, &self.markers);
            let plain = plain.map(|value| input.ticks.map_or(value, |ticks| (value * ticks).round()));
            plain.or_else(|why| date::in_notation(cell, input.notation).ok_or(why))
        };
        let to_local = input.file_zone.as_ref().and_then(|zone| zone.converter().ok());
        // A time on the file's clock, and the offset of that clock.
        let local = |seconds: f64, row: &Row| match to_local.as_ref().filter(|_| !seconds.is_nan()) {
            Some(to_local) => {
                let clock = to_local(seconds, Some(0));
                (clock, Some((clock - seconds).round() as i32))
            }
            None => (seconds, date::offset(row.get(input.position))),
        };
        let name = input.name.clone();
        let Some(known) = &input.levels else {
            let values: Vec<f64> =
                rows.iter().map(|row| value(row).map_err(|why| (why, row))).collect::<std::result::Result<_, _>>()?;
            return Ok(match input.kind {
                Kind::Time => {
                    let (clocks, offsets) = values.into_iter().zip(rows).map(|(time, row)| local(time, row)).unzip();
                    Column { name, cells: Cells::with_offsets(clocks, offsets, input.file_zone.clone()) }
                }
                // A column of truth values may have become one of numbers.
                _ => Column::numbers(name, values),
            });
        };
        let convert = input.zone.as_ref().and_then(|zone| zone.converter().ok());
        let mut levels = Levels::default();
        for row in rows {
            // Levels that were numbers or dates go by their value, and anything else is a level unseen.
            let cell = match (input.kind, (input.kind != Kind::Category).then(|| value(row))) {
                (_, Some(Err(Unread::Unsettled))) => return Err((Unread::Unsettled, row)),
                (Kind::Time, Some(Ok(seconds))) => {
                    let (clock, offset) = local(seconds, row);
                    Cell::Time(convert.as_ref().map_or(clock, |convert| convert(clock, offset)).floor())
                }
                (_, Some(Ok(value))) => Cell::Number(value),
                _ => row.get(input.position).trimmed(),
            };
            levels.push(&cell.text());
        }
        Ok(Column { name, cells: levels.matched(known, &self.markers) })
    }

    /// The looks of every column of the block, since those that the model ignores show the spelling as well. What
    /// it knows as a category says nothing of that, however it looks here.
    fn survey(&self, rows: &[Row]) -> Vec<ColumnTally> {
        let mut tallies = vec![ColumnTally::default(); self.reader.headings.last().map_or(0, |last| last.position + 1)];
        let columns = self.model.schema.columns.iter();
        let categories: HashSet<&str> =
            columns.filter(|own| own.kind == Kind::Category).map(|own| &*own.name).collect();
        let telling = self.reader.headings.iter().filter(|heading| !categories.contains(&*heading.name));
        for position in telling.map(|heading| heading.position) {
            rows.iter().for_each(|row| _ = tallies[position].add(row.get(position), row.place, &self.markers));
        }
        tallies
    }

    /// Fixes a column's decimal mark or date order, for the rest of the file.
    fn settle(&mut self, input: usize, tallies: &[ColumnTally]) -> Result<()> {
        let InputColumn { name, position, kind, spelling, trained, .. } = &mut self.inputs[input];
        let of_kind = |kind| tallies.iter().filter(move |tally| tally.kind() == kind);
        let settled = if *kind == Kind::Time {
            let hints = Hints {
                flag: None,
                file: agreed(of_kind(Kind::Time).filter_map(ColumnTally::order)),
                model: trained.date_order,
            };
            tallies[*position].settle_order(hints).map(|order| spelling.date_order = order)
        } else {
            let hints = Hints {
                flag: None,
                file: agreed(of_kind(Kind::Number).filter_map(ColumnTally::mark)),
                model: trained.decimal,
            };
            tallies[*position].settle_mark(name, hints, self.reader.layout.separator == Some(';')).map(
                |(mark, note)| {
                    spelling.decimal = Some(mark);
                    self.reader.notes.extend(note);
                },
            )
        };
        settled.map_err(|Ambiguity { place, problem }| self.reader.fault(place, name, &problem))
    }

    /// The columns of these names. One of the model's own names never stands in for another.
    fn find<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Result<Vec<usize>> {
        let known = self.model.schema.columns.iter().map(|column| column.name.as_str());
        self.reader.find_apart(names, &known.chain([self.model.target.name.as_str()]).collect())
    }

    /// Adds the target and any weights to what is read.
    fn add_target(&mut self, weight: Option<&str>) -> Result<()> {
        let target = &self.model.target;
        let columns = self.find([target.name.as_str()].into_iter().chain(weight))?;
        let classes = (!target.classes.is_empty()).then_some(target.classes.as_slice());
        if self.inputs.iter().all(|input| input.name != target.name) {
            self.add(&target.name, columns[0], if classes.is_some() { target.kind } else { Kind::Number }, classes)?;
        }
        if let Some(name) = weight {
            if self.inputs.iter().all(|input| input.name != name) {
                self.add(name, columns[1], Kind::Number, None)?;
            }
            self.weight = Some(self.reader.headings[columns[1]].position);
        }
        Ok(())
    }

    /// Scores the model on the rows that have a target.
    pub fn score(&mut self, weight: Option<&str>) -> Result<Scored> {
        self.add_target(weight)?;
        self.narrow(&[]);
        let (model, classes) = (self.model, self.model.target.classes.len());
        let (mut predictions, mut oddities) = (vec![Vec::new(); classes.max(1)], Oddities::default());
        let (mut numbers, mut labels, mut weights, mut dropped) = (Vec::new(), Vec::new(), Vec::new(), 0);
        let mut adjustments = Adjustments::default();
        while let Some(RowBlock { rows, table }) = self.next_block()? {
            let target = table.column(&model.target.name)?;
            let kept: Vec<u32> = (0..rows.len() as u32).filter(|&row| !target.is_missing(row as usize)).collect();
            dropped += (0..rows.len()).filter(|&row| target.is_missing(row) && !rows[row].is_blank()).count();
            let table = table.take(&kept);
            let locate = |error| Error::located(error, &self.name, |row| Some(rows[*kept.get(row)? as usize].place));
            match model.target.encode(table.column(&model.target.name)?).map_err(locate)? {
                Target::Numbers(values) => numbers.extend(values),
                Target::Classes { labels: block, .. } => labels.extend(block),
            }
            if let Some(name) = weight {
                let column = table.column(name)?;
                weights.extend_from_slice(&weights::weights(column).map_err(locate)?);
            }
            let applied = model.predict(&table, Some(1)).map_err(locate)?;
            predictions.iter_mut().zip(applied.values.columns()).for_each(|(all, block)| all.extend(block));
            adjustments.extend(model.options.adjustments(&table, &model.target).map_err(locate)?);
            oddities.merge(applied.oddities);
        }
        let target = if classes == 0 { Target::Numbers(numbers) } else { Target::Classes { labels, count: classes } };
        if target.rows() == 0 {
            let (target, causes) = (&model.target.name, warnings(self.notes()));
            return Err(self.reader.error(format!("no row has a value in the target `{target}`{causes}")));
        }
        self.reader.notes.extend((dropped > 0).then(|| no_target(dropped, &model.target.name)));
        let rows = target.rows();
        let observed = Observed::new(&model.objective()?, target, self.weight.map(|_| weights), adjustments);
        let (metric, scores) = (model.metric()?, model.scores(&observed, &Matrix::from_columns(rows, predictions))?);
        let score = scores.iter().find(|score| score.0 == metric).map_or(f64::NAN, |score| score.1);
        Ok(Scored { score, scores, rows, oddities })
    }
}
