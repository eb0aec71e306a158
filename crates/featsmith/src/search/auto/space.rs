//! What all islands share: the variables with their bins, the operators, and the price of a formula.

use std::collections::HashMap;
use std::sync::{Mutex, OnceLock};

use rayon::prelude::*;

use super::recipe::Recipe;
use super::shapes::Ruler;
use super::units::Units;
use crate::Result;
use crate::formula::{Axis, Bins, Formula, LookupKind, Node, Operators};
use crate::options::AutoOptions;
use crate::random::{sample, stream};
use crate::search::Problem;
use crate::table::{Data, Domain, Schema, all_rows, gather, stats};

/// The most bins of a histogram scan. A category with more levels is left to lookup tables.
pub(super) const SCAN_BINS: usize = 64;
/// The most bins of a number.
pub(super) const NUMBER_BINS: usize = 32;
/// Rows enough to place bins.
const BINNING_ROWS: usize = 20_000;
/// Rows on which a subtree is evaluated to draw a threshold for it.
const PROBE_ROWS: usize = 64;
/// A table of more variables than this is wide enough for columns to be pooled with their kin.
pub(super) const WIDE: usize = 32;
/// The rows on which kin are sought, the most kin of a variable, and their least correlation with it.
const KIN_ROWS: usize = 2000;
const MOST_KIN: usize = 12;
const LEAST_KINSHIP: f64 = 0.2;

/// One variable as the search probes it.
#[derive(Default)]
pub(super) struct Grid {
    /// Cut points of a number's histogram.
    pub edges: Vec<f64>,
    /// The mean in each bin, standardised.
    pub centers: Vec<f64>,
    pub ruler: Ruler,
    pub mean: f64,
    pub spread: f64,
    /// Ways to put the variable on a table's side, coarse to fine.
    pub axes: Vec<Axis>,
    /// Whether it is a category or a few integers.
    pub discrete: bool,
    /// As [`Space::kin`], found on first use.
    kin: OnceLock<Vec<u32>>,
}

impl Grid {
    fn new(id: u32, domain: &Domain, values: &[f64]) -> Self {
        let axis = |bins| Axis { variable: id, bins };
        let few = match domain {
            Domain::Category { levels } => {
                return Self { axes: vec![axis(Bins::Levels(levels.len() as u32))], discrete: true, ..Self::default() };
            }
            Domain::Number { values, .. } => values,
        };
        let sorted = stats::sorted(values);
        let (edges, (mean, spread)) = (stats::bin_edges(&sorted, NUMBER_BINS), stats::mean_and_spread(&sorted, None));
        let mut rest = sorted.as_slice();
        let center = |&edge: &f64| {
            let (bin, later) = rest.split_at(rest.partition_point(|&value| value <= edge));
            rest = later;
            (stats::mean(bin, None) - mean) / spread.max(f64::MIN_POSITIVE)
        };
        let centers: Vec<f64> = edges.iter().chain([&f64::INFINITY]).map(center).collect();
        let places: Vec<f64> = centers.iter().map(|center| mean + spread * center).collect();
        let ruler = Ruler::new(&places, &edges, spread, !few.is_empty());
        let counts = [2, 3, 4, 6, 8, 12, 16, 32, 128]
            .into_iter()
            .filter(|&bins| 2 * bins <= if few.is_empty() { sorted.len() / 12 + 8 } else { few.len() });
        let mut axes: Vec<Axis> = counts.map(|bins| axis(Bins::Edges(stats::bin_edges(&sorted, bins)))).collect();
        axes.extend((!few.is_empty()).then(|| axis(Bins::Values(few.clone()))));
        axes.dedup();
        Self { edges, centers, ruler, mean, spread, axes, discrete: !few.is_empty(), kin: OnceLock::new() }
    }
}

/// Tables by their category and, for a group mean, its number.
type Statistics = HashMap<(u32, Option<u32>), Option<Formula>>;

/// The search space, in the search's units.
pub(super) struct Space {
    pub recipe: Recipe,
    pub units: Units,
    pub schema: Schema,
    pub data: Data,
    /// A few rows on which to see what values a subtree takes.
    pub probe: Data<f32>,
    pub grids: Vec<Grid>,
    /// The variables that tell rows apart.
    pub variables: Vec<u32>,
    /// The variables for `is_missing`.
    pub with_gaps: Vec<u32>,
    pub operators: Operators,
    pub max_nodes: usize,
    pub effort: f64,
    /// Whether the search's own linear model is the learner. Any other learner would trust features that overfit
    /// their training rows too much, so it gets strict ones.
    pub is_for_linear: bool,
    /// The user's fixed formulas, in the user's units.
    pub fixed: Vec<Formula>,
    /// The user's seeds.
    pub seeds: Vec<Formula>,
    /// The search sees `(target - center) / scale`.
    pub target_scaling: (f64, f64),
    pub weights: Option<Vec<f64>>,
    /// Frequencies and group means, made on first use.
    pub statistics: Mutex<Statistics>,
}

impl Space {
    pub fn new(problem: &Problem, settings: &AutoOptions, is_for_linear: bool) -> Result<Self> {
        let parse = |texts: &[String]| -> Result<Vec<Formula>> {
            let mut formulas = Vec::new();
            for text in texts {
                formulas.extend(Some(Formula::parse(text, &problem.schema)?).filter(|new| !formulas.contains(new)));
            }
            Ok(formulas)
        };
        let units = Units::new(&problem.schema, &problem.data);
        let schema = units.schema(&problem.schema);
        let data = units.data(&problem.data, &schema);
        let mut rng = stream(problem.options.seed, &[1]);
        let rows = sample(&all_rows(data.rows()), BINNING_ROWS, &mut rng);
        let grid = |id| Grid::new(id, &schema.variable(id).domain, &gather(data.filled(id), &rows));
        let target_scaling = problem.objective.scaling(&problem.target.column(0), problem.weights.as_deref());
        Ok(Self {
            recipe: Recipe::load()?,
            probe: data.take(&sample(&rows, PROBE_ROWS, &mut rng)),
            grids: schema.ids().into_par_iter().map(grid).collect(),
            variables: schema.ids().filter(|&id| schema.variable(id).varies()).collect(),
            with_gaps: schema.with_gaps(),
            operators: Operators::parse(&settings.operators)?,
            max_nodes: settings.max_complexity,
            effort: settings.effort,
            is_for_linear,
            fixed: parse(&settings.fixed_features)?,
            seeds: parse(&settings.initial_features)?
                .iter()
                .map(|seed| units.adopt(seed).simplified_feature())
                .collect(),
            target_scaling,
            weights: problem.weights.clone(),
            statistics: Mutex::default(),
            units,
            schema,
            data,
        })
    }

    pub fn grid(&self, variable: u32) -> &Grid {
        &self.grids[variable as usize]
    }

    pub fn is_number(&self, variable: u32) -> bool {
        self.schema.variable(variable).levels().is_none()
    }

    /// The numbers of about the same spread that correlate most with this one, such as neighbouring sensors.
    pub fn kin(&self, variable: u32) -> &[u32] {
        let own = self.grid(variable);
        own.kin.get_or_init(|| {
            let rows = (0..self.data.rows()).step_by(self.data.rows().div_ceil(KIN_ROWS));
            let standardised = |id: u32| {
                let (values, grid) = (self.data.filled(id), self.grid(id));
                rows.clone().map(move |row| (values[row] - grid.mean) / grid.spread)
            };
            let is_alike = |&id: &u32| id != variable && (0.33..3.0).contains(&(self.grid(id).spread / own.spread));
            let values: Vec<f64> = standardised(variable).collect();
            let kinship =
                |id| (standardised(id).zip(&values).map(|(a, b)| a * b).sum::<f64>() / values.len() as f64, id);
            let others = self.variables.iter().copied().filter(is_alike).map(kinship);
            let mut kin: Vec<(f64, u32)> = others.filter(|(kinship, _)| *kinship > LEAST_KINSHIP).collect();
            kin.sort_by(|a, b| b.0.total_cmp(&a.0));
            kin.into_iter().take(MOST_KIN).map(|(_, id)| id).collect()
        })
    }

    /// The generations of a stage: `base` at effort 1, and up to `growth` times that more for a table that has the
    /// rows to support more features.
    pub fn generations(&self, base: f64, growth: f64) -> usize {
        (base * self.effort * (1.0 + growth * (self.data.rows() as f64 / 12_000.0).min(1.0))).ceil().min(1e9) as usize
    }

    /// Whether there is anything to search for.
    pub fn is_worth_searching(&self) -> bool {
        self.effort > 0.0 && self.target_scaling.1 > 0.0 && !(self.variables.is_empty() && self.with_gaps.is_empty())
    }

    /// The code length of a feature in nats, for a table of `rows` rows.
    ///
    /// A formula pays only a share of its nominal length, since many formulas have nearly the same values. A table
    /// pays in full: its columns were picked by an exhaustive scan, and its cells are free parameters.
    pub fn price(&self, formula: &Formula, rows: f64) -> f64 {
        const COEFFICIENT: f64 = 1.5;
        const SHARE: f64 = 0.35;
        let naming = (self.variables.len() as f64 + 1.0).ln();
        let price = |node: &Node| match node {
            Node::Op(_) => SHARE * 1.5,
            Node::Const(_) => SHARE * 0.25 * rows.ln(),
            Node::Var(_) | Node::IsMissing(_) => SHARE * naming,
            Node::Equals(id, _) => {
                SHARE * (naming + f64::from(self.grid(*id).axes.last().map_or(2, Axis::size) - 1).ln())
            }
            Node::Lookup(lookup) => match lookup.kind {
                LookupKind::Effect => naming * lookup.axes.len() as f64 + super::tables::cell_price(lookup),
                LookupKind::Rule => crate::lookup::code_length(lookup, self.variables.len()),
                LookupKind::Frequency | LookupKind::GroupMean(_) => 2.0 * naming,
            },
        };
        COEFFICIENT + formula.nodes().iter().map(price).sum::<f64>()
    }
}
