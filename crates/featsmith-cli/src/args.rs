//! The command line. The doc comments are the text of `--help`.

use std::path::PathBuf;

use clap::{Args, Parser, ValueEnum};
use featsmith::model::{By, Model, Output, Reasons, Toward};
use featsmith::options::Points;
use featsmith_io::{DateOrder, DecimalMark, Result, Settings, load_model};

use crate::design::DesignArgs;
use crate::parsers::{at_least_one, mark, named, points, separator, special_values};
use crate::related::{LinkArgs, RelatedArgs};
use crate::search_args::SearchArgs;
use crate::validate::ValidateArgs;

const EXAMPLES: &str = "Examples:
  featsmith fit houses.csv --target price --out model.json
  featsmith predict model.json new.csv --keep id --out prices.csv
  featsmith export model.json --to sql --table houses";

/// Finds a few readable features that make a learner more accurate.
#[derive(Parser)]
#[command(name = "featsmith", bin_name = "featsmith", version, after_help = EXAMPLES)]
pub enum Command {
    /// Search a table for features and fit a model
    Fit(Box<FitArgs>),
    /// Fit a saved model's features, less some and plus others, to a table with no search
    Refit(Box<RefitArgs>),
    /// Predict new rows with a saved model
    Predict(PredictArgs),
    /// Forecast the steps after a history, with a model that was fitted with --time
    Forecast(ForecastArgs),
    /// Compute a saved model's features for new rows
    Transform(TransformArgs),
    /// Score a saved model on rows whose target is known
    Score(ScoreArgs),
    /// Check a saved model on new rows: their stability, its scores, and actual against expected
    Validate(ValidateArgs),
    /// Print a saved model: its features, tables, scores and smaller sizes
    Show(ShowArgs),
    /// Write a saved model as SQL, Python, Polars, ONNX, PMML, LaTeX or a rating table
    Export(ExportArgs),
    /// Show how a file is read
    Inspect(InspectArgs),
}

#[derive(Args)]
pub struct FitArgs {
    #[command(flatten)]
    pub data: DataArgs,
    /// The column to predict
    #[arg(long, value_name = "COL", help_heading = None)]
    pub target: String,
    #[command(flatten)]
    pub results: ResultArgs,
    #[command(flatten)]
    pub columns: ColumnArgs,
    /// Values that are codes and not quantities, as in income=-9,-8; income= says that it has none (repeatable)
    #[arg(long, value_name = "COL=V,V", value_parser = special_values, help_heading = "Columns")]
    pub special: Vec<(String, Vec<f64>)>,
    #[command(flatten)]
    pub design: DesignArgs,
    /// Take each weight for a number of rows: 7 stands for seven
    #[arg(long, help_heading = "Columns", requires = "weight")]
    pub count_weights: bool,
    /// Fit the target as a rate per unit of this column, which is no input
    #[arg(long, value_name = "COL", help_heading = "Columns")]
    pub exposure: Option<String>,
    /// Add this column to the linear predictor; it is no input
    #[arg(long, value_name = "COL", help_heading = "Columns")]
    pub offset: Option<String>,
    /// Find lags and windows along this column of dates, and validate forward only
    #[arg(long, value_name = "COL", help_heading = "History", conflicts_with_all = ["group", "order_by", "ordered"])]
    pub time: Option<String>,
    /// Rows that agree in this column are one series (repeatable)
    #[arg(long, value_name = "COL", help_heading = "History", requires = "time")]
    pub series: Vec<String>,
    /// How far ahead you predict, such as 1d, 24h or 1mo [default: any earlier row is known]. With --cutoff, how
    /// long after it the target is known [default: the usual gap between cutoffs]
    #[arg(long, value_name = "SPAN", help_heading = "History")]
    pub horizon: Option<String>,
    #[command(flatten)]
    pub related: RelatedArgs,
    #[command(flatten)]
    pub links: LinkArgs,
    #[command(flatten)]
    pub search: SearchArgs,
}

#[derive(Args)]
pub struct RefitArgs {
    /// A model saved by `fit --out` or by Python
    pub model: PathBuf,
    /// The column to predict [default: the model's]
    #[arg(long, value_name = "COL")]
    pub target: Option<String>,
    /// Start from the smaller model of at most this many features
    #[arg(long, value_name = "N", value_parser = at_least_one)]
    pub size: Option<usize>,
    /// Leave out the feature of this name or formula, or all that read this column (repeatable)
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    pub drop: Vec<String>,
    /// Put in this feature, such as 'log(x)' or 'curve(a / b)' (repeatable)
    #[arg(long, value_name = "FORMULA", allow_hyphen_values = true)]
    pub add: Vec<String>,
    /// Turn every feature into bands or a table, with round edges and factors
    #[arg(long)]
    pub banded: bool,
    /// The same in whole points: 600,50,20 is 600 at odds of 50 to 1 against the positive class, and 20 more for twice those
    #[arg(long, value_name = "SCORE,ODDS,DOUBLE", value_parser = points, allow_hyphen_values = true)]
    pub points: Option<Points>,
    /// Threads to use [default: all cores]
    #[arg(long, value_name = "N", value_parser = at_least_one)]
    pub threads: Option<usize>,
    #[command(flatten)]
    pub data: DataArgs,
    #[command(flatten)]
    pub results: ResultArgs,
    #[command(flatten)]
    pub design: DesignArgs,
    #[command(flatten)]
    pub related: RelatedArgs,
}

/// What becomes of a fitted model.
#[derive(Args)]
pub struct ResultArgs {
    /// Save the model here; without this, no file is written
    #[arg(long, value_name = "FILE", help_heading = None)]
    pub out: Option<PathBuf>,
    /// Write an HTML report here
    #[arg(long, value_name = "FILE", help_heading = None)]
    pub report: Option<PathBuf>,
    /// Also score the model on this file, and put that evidence into the report
    #[arg(long, value_name = "FILE", help_heading = None)]
    pub test: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long, help_heading = None)]
    pub json: bool,
    /// Show no progress
    #[arg(long, short, help_heading = None)]
    pub quiet: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Columns")]
pub struct ColumnArgs {
    /// Read this column as categories, whatever it holds (repeatable)
    #[arg(long, value_name = "COL")]
    pub categorical: Vec<String>,
    /// Leave this column out (repeatable)
    #[arg(long, value_name = "COL")]
    pub ignore: Vec<String>,
}

#[derive(Args)]
pub struct PredictArgs {
    #[command(flatten)]
    pub saved: ModelArgs,
    #[command(flatten)]
    pub rows: RowArgs,
    /// Copy this column to the output (repeatable)
    #[arg(long, value_name = "COL", help_heading = None)]
    pub keep: Vec<String>,
    /// Add a column proba_<label> for each class
    #[arg(long, help_heading = None)]
    pub proba: bool,
    /// Add the column points, for a model that was refitted with --points
    #[arg(long, help_heading = None)]
    pub points: bool,
    #[command(flatten)]
    pub extras: ExtraArgs,
}

#[derive(Args)]
#[command(mut_arg("path", |path| path.value_name("HISTORY").help("The past rows, with their target")))]
pub struct ForecastArgs {
    #[command(flatten)]
    pub saved: ModelArgs,
    #[command(flatten)]
    pub history: DataArgs,
    #[command(flatten)]
    pub related: RelatedArgs,
    /// The inputs that are known ahead, by time and any series [default: the history's rows without a target]
    #[arg(long, value_name = "FILE", help_heading = None)]
    pub future: Option<PathBuf>,
    /// The share of outcomes that should lie between lower and upper [default: 0.9]
    #[arg(long, value_name = "P", allow_negative_numbers = true, help_heading = None)]
    pub interval: Option<f64>,
    /// Write to this .csv, .tsv, .csv.gz or .parquet file instead of standard output
    #[arg(long, value_name = "FILE", help_heading = None)]
    pub out: Option<PathBuf>,
    /// Threads to use [default: all cores]
    #[arg(long, value_name = "N", value_parser = at_least_one, help_heading = None)]
    pub threads: Option<usize>,
}

/// What is given beside the prediction.
#[derive(Args)]
#[command(next_help_heading = "Beside the prediction")]
pub struct ExtraArgs {
    /// Add the columns lower and upper: an interval that covers this share of rows
    #[arg(long, value_name = "P", allow_negative_numbers = true)]
    interval: Option<f64>,
    /// Add each feature's part of the linear predictor, and base, offset and clip
    #[arg(long)]
    explain: bool,
    /// What --explain has a part for [default: feature]
    #[arg(long, requires = "explain", value_parser = named(&[("feature", By::Feature), ("column", By::Column)]))]
    by: Option<By>,
    /// Add the N columns that most raise the prediction, or the positive class's probability
    #[arg(long, value_name = "N", value_parser = at_least_one)]
    reasons: Option<usize>,
    /// Which way --reasons move it [default: higher]
    #[arg(long, requires = "reasons", value_parser = named(&[("higher", Toward::Higher), ("lower", Toward::Lower)]))]
    toward: Option<Toward>,
    /// The class that --reasons are for [default: the positive one of two, or each row's predicted one of several]
    #[arg(long, requires = "reasons", value_name = "CLASS", allow_hyphen_values = true)]
    label: Option<String>,
}

impl ExtraArgs {
    pub fn outputs(&self, model: &Model) -> Result<Vec<Output>> {
        let class = self.label.as_ref().map(|label| model.target.class(label)).transpose()?;
        let reasons = self.reasons.map(|count| Reasons { count, toward: self.toward.unwrap_or(Toward::Higher), class });
        let explanation = self.explain.then(|| self.by.unwrap_or(By::Feature));
        let all =
            [self.interval.map(Output::Interval), explanation.map(Output::Explanation), reasons.map(Output::Reasons)];
        Ok(all.into_iter().flatten().collect())
    }
}

#[derive(Args)]
pub struct TransformArgs {
    #[command(flatten)]
    pub saved: ModelArgs,
    #[command(flatten)]
    pub rows: RowArgs,
    /// Which columns to write
    #[arg(long, value_enum, default_value = "append", help_heading = None)]
    pub output: TransformOutput,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum TransformOutput {
    /// The input, and then the features
    Append,
    /// The features alone
    Features,
    /// The encoded, scaled matrix that the learner reads
    Learner,
}

#[derive(Args)]
pub struct RowArgs {
    /// For a model with --time: earlier rows, with their target
    #[arg(long, value_name = "FILE")]
    pub history: Option<PathBuf>,
    /// Write to this .csv, .tsv, .csv.gz or .parquet file instead of standard output
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// Threads to use [default: all cores]
    #[arg(long, value_name = "N", value_parser = at_least_one)]
    pub threads: Option<usize>,
    #[command(flatten)]
    pub data: DataArgs,
    #[command(flatten)]
    pub related: RelatedArgs,
}

#[derive(Args)]
pub struct ScoreArgs {
    #[command(flatten)]
    pub saved: ModelArgs,
    /// For a model with --time: earlier rows, with their target
    #[arg(long, value_name = "FILE")]
    pub history: Option<PathBuf>,
    /// Weigh each row by this column; --weight= weighs them alike [default: the fit's, if the file has it]
    #[arg(long, value_name = "COL")]
    pub weight: Option<String>,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub data: DataArgs,
    #[command(flatten)]
    pub related: RelatedArgs,
}

#[derive(Args)]
pub struct ShowArgs {
    #[command(flatten)]
    pub saved: ModelArgs,
    /// Print the model as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct ExportArgs {
    #[command(flatten)]
    pub saved: ModelArgs,
    /// The language: sql, python, polars, onnx, pmml or latex; or table, for CSV or an .xlsx file
    #[arg(long, value_name = "LANGUAGE")]
    pub to: String,
    /// For SQL: duckdb, postgresql, sqlite or spark
    #[arg(long)]
    pub dialect: Option<String>,
    /// For SQL: the table to select from; a dot parts the schema from the name
    #[arg(long, value_name = "NAME")]
    pub table: Option<String>,
    /// Write to this file instead of standard output
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub extras: ExtraArgs,
}

#[derive(Args)]
pub struct InspectArgs {
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub columns: ColumnArgs,
    #[command(flatten)]
    pub data: DataArgs,
}

/// A model file, and what may be changed about it after the fit.
#[derive(Args)]
pub struct ModelArgs {
    /// A model saved by `fit --out` or by Python
    pub model: PathBuf,
    /// Use the smaller model of at most this many features
    #[arg(long, value_name = "N", value_parser = at_least_one)]
    pub size: Option<usize>,
    /// Let features leave their training range
    #[arg(long)]
    pub no_clip: bool,
    /// Of two classes, predict the positive one from this probability
    #[arg(long, value_name = "P")]
    pub threshold: Option<f64>,
}

impl ModelArgs {
    /// Loads the model. Unless it `predicts`, a smaller one may do without its learner.
    pub fn load(&self, predicts: bool) -> Result<Model> {
        let mut model = load_model(&self.model)?;
        model.options.clip &= !self.no_clip;
        if self.threshold.is_some() {
            model.options.threshold = self.threshold;
            model.options.check()?;
            model.decision()?;
        }
        Ok(match self.size {
            Some(size) if predicts => model.with_size(size)?,
            Some(size) => model.shrunk(size)?,
            None => model,
        })
    }
}

/// A table, and how to read it.
#[derive(Args)]
pub struct DataArgs {
    /// A table in CSV or other text, JSON Lines, ARFF, Excel or Parquet, or - for standard input
    #[arg(value_name = "DATA", help_heading = None)]
    pub path: PathBuf,
    /// The sheet of a workbook, by name or number
    #[arg(long, value_name = "NAME", help_heading = READING)]
    sheet: Option<String>,
    /// The character between cells, `tab` or `space`
    #[arg(long, value_name = "CHAR", value_parser = separator, help_heading = READING)]
    separator: Option<u8>,
    /// The decimal mark: `point` or `comma`
    #[arg(long, value_name = "MARK", value_parser = mark, help_heading = READING)]
    decimal: Option<DecimalMark>,
    /// Whether 03/04/2020 has the day or the month first
    #[arg(long, value_name = "ORDER", help_heading = READING)]
    #[arg(value_parser = named(&[("dmy", DateOrder::Dmy), ("mdy", DateOrder::Mdy)]))]
    date_order: Option<DateOrder>,
    /// The text encoding, such as windows-1250 or shift_jis
    #[arg(long, value_name = "NAME", help_heading = READING)]
    encoding: Option<String>,
    /// The line that holds the column names
    #[arg(long, value_name = "N", value_parser = at_least_one, help_heading = READING)]
    header_row: Option<usize>,
    /// Read the first row as data, and name the columns x0, x1, …
    #[arg(long, conflicts_with = "header_row", help_heading = READING)]
    no_header: bool,
    /// A further word or number that stands for no value (repeatable)
    #[arg(long, value_name = "WORD", allow_hyphen_values = true, help_heading = READING)]
    missing: Vec<String>,
    /// Keep levels apart that differ only in case
    #[arg(long, help_heading = READING)]
    keep_case: bool,
}

const READING: &str = "Reading (worked out from the file unless given)";

impl DataArgs {
    pub fn settings(&self) -> Settings {
        Settings {
            sheet: self.sheet.clone(),
            separator: self.separator,
            encoding: self.encoding.clone(),
            header_row: self.header_row.map(|line| line as u64),
            no_header: self.no_header,
            decimal: self.decimal,
            date_order: self.date_order,
            missing: self.missing.clone(),
            keep_case: self.keep_case,
        }
    }
}
