//! Rough gains from histograms of the residual. They only rank candidates, so they ignore what the model could imitate.

use std::sync::{Arc, OnceLock};

use crate::effect::Additive;
use crate::eval::{Tape, in_bins};
use crate::formula::{Formula, Special};
use crate::sorting::SortByNumber;
use crate::table::{Data, Schema, stats};
use crate::threads::Memo;

/// The bins of a quantity, and of a column that a rule may cut.
const BINS: usize = 16;
const RULE_BINS: usize = 64;
/// The most special values of a quantity that have a bin each.
const SPECIAL_BINS: usize = 32;
/// The rows for each bin that place the edges.
const ROWS_PER_EDGE: usize = 12;
/// A bin's prior counts for this many rows.
const PRIOR_ROWS: f64 = 4.0;
/// The bytes of bins that are remembered.
const MEMORY: usize = 1 << 25;

/// Each row's bin. The last bin is for a missing cell, or a level or special value that has no bin of its own.
pub(in crate::search::auto) struct Binned {
    pub codes: Vec<u8>,
    pub size: usize,
    /// Of a number: a row's bin is the count of edges below it.
    pub edges: Vec<f64>,
    /// Of a category: the level in each bin.
    pub levels: Vec<u32>,
    /// The special values in the bins before the last.
    pub specials: Vec<Special>,
}

impl Binned {
    fn of_numbers(values: &[f64], bins: usize) -> Self {
        let head = stats::sorted(&values[..values.len().min(ROWS_PER_EDGE * bins)]);
        let mut edges: Vec<f64> = (1..bins).filter_map(|edge| head.get(edge * head.len() / bins).copied()).collect();
        // A value on which rows pile up gets a bin of its own.
        for i in 1..edges.len() {
            if edges[i - 1] == edges[i] && (i == 1 || edges[i - 2] < edges[i].next_down()) && head[0] < edges[i] {
                edges[i - 1] = edges[i].next_down();
            }
        }
        edges.dedup();
        let (size, mut codes) = (edges.len() + 2, vec![0; values.len()]);
        in_bins(&edges, values, &mut codes, |value, bin| if value.is_finite() { bin as u8 } else { size as u8 - 1 });
        Self { codes, size, edges, levels: Vec::new(), specials: Vec::new() }
    }

    /// Moves the rows of special values out of the last bin, into bins of their own.
    fn with_specials(mut self, mut specials: Vec<Special>, data: &Data) -> Self {
        if specials.is_empty() {
            return self;
        }
        specials.truncate(SPECIAL_BINS);
        let last = self.size as u8 - 1;
        for (row, code) in self.codes.iter_mut().enumerate().filter(|(_, code)| **code == last) {
            let held = specials.iter().position(|special| data.raw(special.variable)[row] == special.value);
            *code += held.unwrap_or(specials.len()) as u8;
        }
        Self { size: self.size + specials.len(), specials, ..self }
    }

    /// The number of bins that hold numbers or levels.
    pub fn listed(&self) -> usize {
        self.size - 1 - self.specials.len()
    }

    fn of_levels(values: &[f64], count: usize, bins: usize) -> Self {
        let mut rows = vec![0usize; count];
        values.iter().filter(|&&code| code >= 0.0).for_each(|&code| rows[code as usize] += 1);
        let mut levels: Vec<u32> = (0..count as u32).collect();
        levels.sort_descending(|&level| rows[level as usize]);
        levels.truncate(bins);
        let mut bin = vec![levels.len() as u8; count];
        levels.iter().enumerate().for_each(|(at, &level)| bin[level as usize] = at as u8);
        let codes =
            values.iter().map(|&code| if code >= 0.0 { bin[code as usize] } else { levels.len() as u8 }).collect();
        Self { codes, size: levels.len() + 1, edges: Vec::new(), levels, specials: Vec::new() }
    }

    /// For each bin, its place among at most `most` runs of neighbours. All but the bins of numbers stay apart.
    fn merged(&self, most: usize) -> Vec<usize> {
        let listed = self.listed();
        let runs = if self.levels.is_empty() { most.min(listed) } else { listed };
        (0..listed).map(|bin| bin * runs / listed).chain(runs..runs + self.size - listed).collect()
    }

    /// The rank from −1 to 1 of each bin of numbers, and 0 for the others.
    fn ranks(&self) -> Vec<f64> {
        let ranked = if self.levels.is_empty() { self.listed() } else { 0 };
        let rank = |bin: usize| if bin < ranked { (2 * bin + 1) as f64 / ranked as f64 - 1.0 } else { 0.0 };
        (0..self.size).map(rank).collect()
    }
}

/// The first rows of a search, and the bins of every quantity that has been tried on them.
pub(in crate::search::auto) struct Screen {
    pub data: Data,
    quantities: Memo<u64, Arc<Binned>>,
    for_rules: Vec<OnceLock<Binned>>,
}

impl Screen {
    pub fn new(data: &Data, schema: &Schema, most: usize) -> Self {
        Self {
            data: data.part(&crate::table::all_rows(data.rows().min(most))),
            quantities: Memo::default(),
            for_rules: schema.ids().map(|_| OnceLock::new()).collect(),
        }
    }

    /// The bins of a quantity or a bare category.
    pub fn bins(&self, argument: &Formula, schema: &Schema) -> Arc<Binned> {
        let make = || {
            let values = Tape::default().quantity(argument, &self.data, 0..self.data.rows());
            Arc::new(match argument.numbers().next().and_then(|id| schema.variable(id).levels()) {
                Some(levels) => Binned::of_levels(&values, levels.len(), 2 * BINS),
                None => Binned::of_numbers(&values, BINS).with_specials(argument.specials(schema), &self.data),
            })
        };
        self.quantities.limited(MEMORY / self.data.rows().max(1)).get(argument.fingerprint(), make)
    }

    /// Finer bins of a column as a condition reads it, with its median where it is missing. A number's last bin holds
    /// its special values, which pass no condition.
    pub fn rule_bins(&self, variable: u32, schema: &Schema) -> &Binned {
        self.for_rules[variable as usize].get_or_init(|| match schema.variable(variable).levels() {
            Some(levels) => Binned::of_levels(self.data.raw(variable), levels.len(), RULE_BINS),
            None => {
                let cell =
                    |(row, &cell): (usize, &f64)| if self.data.is_special(variable, row) { f64::NAN } else { cell };
                let cells: Vec<f64> = self.data.filled(variable).iter().enumerate().map(cell).collect();
                Binned::of_numbers(&cells, RULE_BINS)
            }
        })
    }
}

/// The pull and the curvature of some rows.
pub(super) type Sums = [f32; 2];

#[inline(always)]
pub(super) fn plus(a: Sums, b: Sums) -> Sums {
    [a[0] + b[0], a[1] + b[1]]
}

/// The sums of the rows in each of so many bins. Neighbouring rows add to different copies of a bin, so that none waits
/// for the one before it.
#[inline(always)]
pub(super) fn tally(size: usize, rows: impl Iterator<Item = (u8, Sums)>) -> Vec<Sums> {
    let mut copies = [[[0.0; 2]; 4]; 2 * RULE_BINS];
    for (row, (code, sums)) in rows.enumerate() {
        let total = &mut copies[usize::from(code) % (2 * RULE_BINS)][row % 4];
        *total = plus(*total, sums);
    }
    copies[..size].iter().map(|own| plus(plus(own[0], own[1]), plus(own[2], own[3]))).collect()
}

/// What the model leaves on the rows of a [`Screen`], scaled so that a row's mean curvature is 1 and the square of a
/// pull over its curvature counts nats twice.
pub(in crate::search::auto) struct Residuals(pub Vec<Sums>);

impl Residuals {
    pub fn new(model: &Additive, rows: usize) -> Self {
        let (pulls, curvatures) = (&model.screening_pulls()[..rows], &model.curvatures()[..rows]);
        let unit = stats::mean(curvatures, None);
        let (mean, noise) = (stats::mean(pulls, None) / unit, (unit * model.dispersion()).sqrt());
        let row =
            |(pull, curvature): (&f64, &f64)| [((pull - mean * curvature) / noise) as f32, (curvature / unit) as f32];
        Self(pulls.iter().zip(curvatures).map(row).collect())
    }

    pub fn histogram(&self, binned: &Binned) -> Vec<Sums> {
        tally(binned.size, binned.codes.iter().copied().zip(self.0.iter().copied()))
    }

    /// The nats that a curve or table of these bins might gain: the best of a line, a few steps and all of them.
    pub fn gain(&self, binned: &Binned) -> f64 {
        let sums = self.histogram(binned);
        let in_runs = |most: usize| cells_gain(&pooled(&sums, binned.merged(most).into_iter()), 1.0);
        trend_gain(&sums, binned.ranks().into_iter()).max(in_runs(4)).max(in_runs(BINS))
    }

    /// The same for a table of every level, given each row's code.
    pub fn table_gain(&self, codes: &[f64]) -> f64 {
        let mut sums = vec![Sums::default(); 2 + stats::range(codes).1.max(0.0) as usize];
        for (&code, &row) in codes.iter().zip(&self.0) {
            let level = if code >= 0.0 { code as usize + 1 } else { 0 };
            sums[level] = plus(sums[level], row);
        }
        cells_gain(&sums, 1.0)
    }

    /// The same for a surface, whose sides' own effects the model is taken to have.
    pub fn joint_gain(&self, a: &Binned, b: &Binned) -> f64 {
        let mut sums = vec![[0.0; 2]; a.size * b.size];
        for ((&i, &j), &row) in a.codes.iter().zip(&b.codes).zip(&self.0) {
            let cell = &mut sums[i as usize * b.size + j as usize];
            *cell = plus(*cell, row);
        }
        let in_runs = |most: usize| {
            let (down, across) = (a.merged(most), b.merged(most));
            let stride = across[b.size - 1] + 1;
            cells_gain(&pooled(&sums, down.iter().flat_map(|i| across.iter().map(move |j| i * stride + j))), 0.7)
        };
        let (down, across) = (a.ranks(), b.ranks());
        let twist = trend_gain(&sums, down.iter().flat_map(|i| across.iter().map(move |j| i * j)));
        twist.max(in_runs(3)).max(in_runs(6)).max(in_runs(BINS))
    }
}

fn pooled(sums: &[Sums], places: impl Iterator<Item = usize>) -> Vec<Sums> {
    let mut pooled = vec![[0.0; 2]; sums.len()];
    sums.iter().zip(places).for_each(|(&sum, place)| pooled[place] = plus(pooled[place], sum));
    pooled
}

/// The log evidence for `degrees` values whose χ² is this, under the best common shrinkage. Where there is none, a
/// little less than zero, so that candidates are still ranked.
pub(super) fn evidence(chi_square: f64, degrees: f64) -> f64 {
    let excess = chi_square - degrees;
    let nats = if excess > 0.0 { 0.5 * (excess - degrees * (chi_square / degrees).ln()) } else { 0.01 * excess };
    if nats.is_finite() { nats } else { -1.0 }
}

/// Of cells, of which the model cannot imitate this `share`.
pub(super) fn cells_gain(sums: &[Sums], share: f64) -> f64 {
    let (mut chi_square, mut degrees) = (0.0, 0.0);
    for [pull, curvature] in sums.iter().filter(|sum| sum[1] > 0.0).map(|sum| sum.map(f64::from)) {
        chi_square += pull * pull / (curvature + PRIOR_ROWS);
        degrees += curvature / (curvature + PRIOR_ROWS);
    }
    evidence(chi_square, share * degrees)
}

fn trend_gain(sums: &[Sums], heights: impl Iterator<Item = f64>) -> f64 {
    let (mut pull, mut weight, mut mean, mut square) = (0.0, 0.0, 0.0, 0.0);
    for (sum, height) in sums.iter().map(|sum| sum.map(f64::from)).zip(heights) {
        (pull, weight) = (pull + sum[0] * height, weight + sum[1]);
        (mean, square) = (mean + sum[1] * height, square + sum[1] * height * height);
    }
    evidence(pull * pull / (square - mean * mean / weight + 1.0), 1.0)
}
