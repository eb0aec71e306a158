//! The flags of `fit` that become the engine's options. The doc comments are the text of `--help`.

use std::collections::BTreeMap;

use clap::builder::PossibleValuesParser;
use clap::{Args, ValueEnum};
use featsmith::objective::{LinkChoice, LossOptions, Objective};
use featsmith::options::{AutoOptions, FewOptions, Interactions, LearnerKind, Method, MfeOptions, Options};
use featsmith::table::{Task, TokenKind};
use featsmith_io::{Error, Result};

use crate::parsers::{Folds, at_least_one, folds, named, text_column, unit};

const AUTO: &str = "The default search (--method auto)";
const FEW: &str = "FEW (--method few)";
const MFE: &str = "MFE (--method mfe)";
const EVOLUTION: &str = "FEW and MFE";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum MethodName {
    Auto,
    Few,
    Mfe,
}

#[derive(Args)]
#[command(next_help_heading = "Search")]
pub struct SearchArgs {
    /// The search
    #[arg(long, value_enum, default_value = "auto")]
    method: MethodName,
    /// What the features are made for [default: linear; lasso for few; tree for mfe]
    #[arg(long, value_parser = named(&LearnerKind::NAMES))]
    learner: Option<LearnerKind>,
    /// What the target holds [default: worked out from it]
    #[arg(long, value_parser = named(&[("regression", Task::Regression), ("classification", Task::Classification)]))]
    task: Option<Task>,
    /// The loss of a regression [default: squared]
    #[arg(long, value_parser = PossibleValuesParser::new(Objective::names()))]
    loss: Option<String>,
    /// For --loss tweedie: from 1 (Poisson) to 2 (gamma) [default: 1.5]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    power: Option<f64>,
    /// For --loss quantile: the share of rows below their prediction [default: 0.5]
    #[arg(long, value_name = "P", allow_negative_numbers = true)]
    quantile: Option<f64>,
    /// For squared loss: with log, features multiply the prediction; auto lets the search pick [default: auto]
    #[arg(long, value_parser = named(&LinkChoice::NAMES))]
    link: Option<LinkChoice>,
    /// The metric, by its name in scikit-learn [default: r2 or accuracy]
    #[arg(long, value_name = "NAME")]
    scoring: Option<String>,
    /// Validation folds, or `shuffled` if new rows are a random draw like these [default: 5]
    #[arg(long, value_name = "N", value_parser = folds)]
    cv: Option<Folds>,
    /// Of two classes, the one that --threshold and binary metrics speak of [default: the last]
    #[arg(long, value_name = "LABEL", allow_negative_numbers = true)]
    positive_class: Option<String>,
    /// Predict the positive class from this probability
    #[arg(long, value_name = "P")]
    threshold: Option<f64>,
    /// Operators and presets (paper, smooth, all), with commas between; only all has curves and tables; not for mfe
    #[arg(long, value_name = "LIST")]
    operators: Vec<String>,
    /// Let features and their sum leave their training range, and curves go on straight
    #[arg(long)]
    no_clip: bool,
    /// Stop after this many seconds, with the best model so far
    #[arg(long, value_name = "SECONDS", allow_negative_numbers = true)]
    max_time: Option<f64>,
    /// The seed of every random choice
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Threads to use, which never changes the model [default: all cores]
    #[arg(long, value_name = "N", value_parser = at_least_one)]
    threads: Option<usize>,

    /// Scales the length of the search; 0 only fits the --fixed formulas [default: 1]
    #[arg(long, value_name = "X", allow_negative_numbers = true, help_heading = AUTO)]
    effort: Option<f64>,
    /// The most features [default: 40, or 20 a class where that is more]
    #[arg(long, value_name = "N", help_heading = AUTO)]
    max_features: Option<usize>,
    /// The most nodes in one formula [default: 25]
    #[arg(long, value_name = "N", help_heading = AUTO)]
    max_complexity: Option<usize>,
    /// A formula to start the search from (repeatable)
    #[arg(long, value_name = "FORMULA", allow_hyphen_values = true, help_heading = AUTO)]
    feature: Vec<String>,
    /// A formula that the model must keep, such as 'log(x)' or 'curve(a / b)' (repeatable)
    #[arg(long, value_name = "FORMULA", allow_hyphen_values = true, help_heading = AUTO)]
    fixed: Vec<String>,
    /// The prediction, or the positive class's probability, never falls with this column (repeatable)
    #[arg(long, value_name = "COL", help_heading = AUTO)]
    increasing: Vec<String>,
    /// It never rises with this column (repeatable)
    #[arg(long, value_name = "COL", help_heading = AUTO)]
    decreasing: Vec<String>,
    /// How many columns may meet in a feature: one, or two [default: any]
    #[arg(long, value_name = "HOW", help_heading = AUTO, conflicts_with = "together")]
    #[arg(value_parser = named(&[("none", Interactions::NoInteractions), ("pairwise", Interactions::Pairwise)]))]
    interactions: Option<Interactions>,
    /// Columns that may meet only each other, with commas between (repeatable)
    #[arg(long, value_name = "A,B,C", help_heading = AUTO)]
    together: Vec<String>,
    /// The two columns of a place, which enter only as one map; or none [default: found by name and range]
    #[arg(long, value_name = "LAT,LONG", help_heading = AUTO)]
    coordinates: Option<String>,
    /// A column to read as words, tags or prefixes, as in title or zip=prefixes (repeatable); or none [default: found by the cells]
    #[arg(long, value_name = "COL[=KIND]", value_parser = text_column, help_heading = AUTO)]
    text: Vec<(String, Option<TokenKind>)>,
    /// A column's unit, as in density=kg/m^3; only like units are added or compared (repeatable)
    #[arg(long, value_name = "COL=UNIT", value_parser = unit, help_heading = AUTO)]
    unit: Vec<(String, String)>,

    /// A number, or for few a multiple of the columns [default: 3x for few; 100 for mfe]
    #[arg(long, value_name = "N", help_heading = EVOLUTION)]
    population_size: Option<String>,
    /// The most generations [default: 100 for few; 350 for mfe]
    #[arg(long, value_name = "N", help_heading = EVOLUTION)]
    generations: Option<usize>,
    /// Stop after this many generations without progress [default: 100]
    #[arg(long, value_name = "N", help_heading = EVOLUTION)]
    max_stall: Option<usize>,

    /// The share of offspring made by point mutation [default: 0.5]
    #[arg(long, value_name = "X", help_heading = FEW)]
    mutation_rate: Option<f64>,
    /// The share of offspring made by subtree crossover [default: 0.5]
    #[arg(long, value_name = "X", help_heading = FEW)]
    crossover_rate: Option<f64>,
    /// The most operators between a formula's root and a leaf [default: 2]
    #[arg(long, value_name = "N", help_heading = FEW)]
    max_depth: Option<usize>,
    /// Survival: epsilon_lexicase or tournament [default: epsilon_lexicase]
    #[arg(long, value_name = "NAME", help_heading = FEW)]
    sel: Option<String>,
    /// The size of a tournament [default: 2]
    #[arg(long, value_name = "N", help_heading = FEW)]
    tourn_size: Option<usize>,
    /// The per-case fitness [default: suited to the learner]
    #[arg(long, value_name = "NAME", help_heading = FEW)]
    fit_choice: Option<String>,
    /// Take a feature's error without first fitting a slope and an intercept
    #[arg(long, help_heading = FEW)]
    no_scale_fitness: bool,
    /// Let the fittest feature die like any other
    #[arg(long, help_heading = FEW)]
    no_elitism: bool,
    /// Keep the first model's columns out of the first population
    #[arg(long, help_heading = FEW)]
    no_seed_with_ml: bool,
    /// Allow random constants as leaves
    #[arg(long, help_heading = FEW)]
    erc: bool,
    /// Record each generation's diversity, for the report
    #[arg(long, help_heading = FEW)]
    track_diversity: bool,

    /// mdl, entropy or error [default: mdl]
    #[arg(long, value_name = "NAME", help_heading = MFE)]
    fitness: Option<String>,
    /// The most column subsets in an individual [default: 5]
    #[arg(long, value_name = "N", help_heading = MFE)]
    max_subsets: Option<usize>,
    /// The most columns in a subset [default: 6]
    #[arg(long, value_name = "N", help_heading = MFE)]
    max_subset_size: Option<usize>,
}

impl SearchArgs {
    /// The checked options, but for those that name columns.
    pub fn options(&self) -> Result<Options> {
        self.refuse_foreign_flags()?;
        let default = Options::default();
        let options = Options {
            method: match self.method {
                MethodName::Auto => Method::Auto(self.auto()?),
                MethodName::Few => Method::Few(self.few()),
                MethodName::Mfe => Method::Mfe(self.mfe()?),
            },
            learner: self.learner,
            task: self.task,
            objective: self.objective()?,
            clip: !self.no_clip,
            cv: if let Some(Folds::Count(count)) = self.cv { count } else { default.cv },
            shuffled: self.cv == Some(Folds::Shuffled),
            scoring: self.scoring.clone(),
            positive_class: self.positive_class.clone(),
            threshold: self.threshold,
            max_time: self.max_time,
            threads: self.threads,
            seed: self.seed,
            ..default
        };
        options.check()?;
        Ok(options)
    }

    fn objective(&self) -> Result<LossOptions> {
        let default = LossOptions::default();
        let loss = self.loss.clone().unwrap_or(default.loss);
        let parameters = [("power", self.power, "tweedie"), ("quantile", self.quantile, "quantile")];
        if let Some((flag, _, owner)) = parameters.iter().find(|(_, given, owner)| given.is_some() && loss != *owner) {
            return Err(Error::usage(format!("--{flag} is for --loss {owner}, not {loss}")));
        }
        let power = self.power.unwrap_or(default.power);
        let quantile = self.quantile.unwrap_or(default.quantile);
        Ok(LossOptions { loss, link: self.link.unwrap_or(default.link), power, quantile, ..default })
    }

    /// A flag that would do nothing is more likely a forgotten `--method` than a wish.
    fn refuse_foreign_flags(&self) -> Result<()> {
        use MethodName::*;
        let flags: [(&str, bool, &[MethodName]); _] = [
            ("operators", !self.operators.is_empty(), &[Auto, Few]),
            ("effort", self.effort.is_some(), &[Auto]),
            ("max-features", self.max_features.is_some(), &[Auto]),
            ("max-complexity", self.max_complexity.is_some(), &[Auto]),
            ("feature", !self.feature.is_empty(), &[Auto]),
            ("fixed", !self.fixed.is_empty(), &[Auto]),
            ("increasing", !self.increasing.is_empty(), &[Auto]),
            ("decreasing", !self.decreasing.is_empty(), &[Auto]),
            ("interactions", self.interactions.is_some(), &[Auto]),
            ("together", !self.together.is_empty(), &[Auto]),
            ("text", !self.text.is_empty(), &[Auto]),
            ("coordinates", self.coordinates.is_some(), &[Auto]),
            ("unit", !self.unit.is_empty(), &[Auto]),
            ("population-size", self.population_size.is_some(), &[Few, Mfe]),
            ("generations", self.generations.is_some(), &[Few, Mfe]),
            ("max-stall", self.max_stall.is_some(), &[Few, Mfe]),
            ("mutation-rate", self.mutation_rate.is_some(), &[Few]),
            ("crossover-rate", self.crossover_rate.is_some(), &[Few]),
            ("max-depth", self.max_depth.is_some(), &[Few]),
            ("sel", self.sel.is_some(), &[Few]),
            ("tourn-size", self.tourn_size.is_some(), &[Few]),
            ("fit-choice", self.fit_choice.is_some(), &[Few]),
            ("no-scale-fitness", self.no_scale_fitness, &[Few]),
            ("no-elitism", self.no_elitism, &[Few]),
            ("no-seed-with-ml", self.no_seed_with_ml, &[Few]),
            ("erc", self.erc, &[Few]),
            ("track-diversity", self.track_diversity, &[Few]),
            ("fitness", self.fitness.is_some(), &[Mfe]),
            ("max-subsets", self.max_subsets.is_some(), &[Mfe]),
            ("max-subset-size", self.max_subset_size.is_some(), &[Mfe]),
        ];
        let Some((flag, _, owners)) = flags.iter().find(|(_, given, owners)| *given && !owners.contains(&self.method))
        else {
            return Ok(());
        };
        let text = |name: &MethodName| ["auto", "few", "mfe"][*name as usize];
        let owners = owners.iter().map(text).collect::<Vec<_>>().join(" or ");
        Err(Error::usage(format!("--{flag} is for --method {owners}, not {}", text(&self.method))))
    }

    fn operators(&self) -> Option<Vec<String>> {
        (!self.operators.is_empty()).then(|| self.operators.clone())
    }

    fn auto(&self) -> Result<AutoOptions> {
        let default = AutoOptions::default();
        let signs = self.increasing.iter().map(|name| (name.clone(), 1));
        let signs = signs.chain(self.decreasing.iter().map(|name| (name.clone(), -1)));
        let names = |list: &String| list.split(',').map(|name| name.trim().to_owned()).collect();
        let lists = self.together.iter().map(names);
        let lists = (!self.together.is_empty()).then(|| Interactions::Lists(lists.collect()));
        Ok(AutoOptions {
            max_features: self.max_features,
            max_complexity: self.max_complexity.unwrap_or(default.max_complexity),
            effort: self.effort.unwrap_or(default.effort),
            operators: self.operators().unwrap_or(default.operators),
            initial_features: self.feature.clone(),
            fixed_features: self.fixed.clone(),
            monotonic_cst: by_column(signs, "cannot be both --increasing and --decreasing")?,
            interaction_cst: self.interactions.clone().or(lists),
            coordinates: self.coordinates.as_ref().map(|list| if list == "none" { Vec::new() } else { names(list) }),
            text_features: (!self.text.is_empty())
                .then(|| self.text.iter().filter(|(name, _)| name != "none").cloned().collect()),
            units: by_column(self.unit.iter().cloned(), "has two units")?,
        })
    }

    fn few(&self) -> FewOptions {
        let default = FewOptions::default();
        FewOptions {
            population_size: self.population_size.clone().unwrap_or(default.population_size),
            generations: self.generations.unwrap_or(default.generations),
            mutation_rate: self.mutation_rate.unwrap_or(default.mutation_rate),
            crossover_rate: self.crossover_rate.unwrap_or(default.crossover_rate),
            max_depth: self.max_depth.unwrap_or(default.max_depth),
            sel: self.sel.clone().unwrap_or(default.sel),
            tourn_size: self.tourn_size.unwrap_or(default.tourn_size),
            fit_choice: self.fit_choice.clone(),
            scale_fitness: !self.no_scale_fitness,
            elitism: !self.no_elitism,
            seed_with_ml: !self.no_seed_with_ml,
            max_stall: self.max_stall.unwrap_or(default.max_stall),
            erc: self.erc,
            operators: self.operators(),
            track_diversity: self.track_diversity,
        }
    }

    fn mfe(&self) -> Result<MfeOptions> {
        let default = MfeOptions::default();
        let size = self.population_size.as_deref().map_or(Ok(default.population_size), str::parse);
        Ok(MfeOptions {
            fitness: self.fitness.clone().unwrap_or(default.fitness),
            population_size: size.map_err(|_| Error::usage("for mfe, --population-size must be a whole number"))?,
            generations: self.generations.unwrap_or(default.generations),
            max_stall: self.max_stall.unwrap_or(default.max_stall),
            max_subsets: self.max_subsets.unwrap_or(default.max_subsets),
            max_subset_size: self.max_subset_size.unwrap_or(default.max_subset_size),
        })
    }
}

/// A value for each column. One that is given two different ones is refused with this `complaint`.
fn by_column<T: PartialEq + Clone>(
    pairs: impl Iterator<Item = (String, T)>,
    complaint: &str,
) -> Result<BTreeMap<String, T>> {
    let mut values = BTreeMap::new();
    for (name, value) in pairs {
        if values.insert(name.clone(), value.clone()).is_some_and(|before| before != value) {
            return Err(Error::usage(format!("`{name}` {complaint}")));
        }
    }
    Ok(values)
}
