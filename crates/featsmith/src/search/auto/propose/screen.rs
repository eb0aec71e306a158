//! The rows on which candidates are screened, and each row's bin of every quantity.

use std::sync::{Arc, OnceLock};

use crate::eval::{Tape, in_bins};
use crate::formula::{Formula, Special};
use crate::sorting::SortByNumber;
use crate::table::{Data, Schema, all_rows, stats};
use crate::threads::Memo;

/// The bins of a quantity.
pub(super) const BINS: usize = 16;
/// The bins of a column that a rule may cut.
pub(super) const RULE_BINS: usize = 64;
/// The most special values of a quantity that have a bin each.
const SPECIAL_BINS: usize = 32;
/// The rows for each bin that place the edges.
const ROWS_PER_EDGE: usize = 12;
/// The bytes of bins that are remembered.
const MEMORY: usize = 1 << 25;

/// Each row's bin. The last bin is for a missing cell, or a level or special value that has no bin of its own.
pub(super) struct Binned {
    pub codes: Vec<u8>,
    /// The number of bins.
    pub size: usize,
    /// Of a number: a row's bin is the count of edges below it.
    pub edges: Vec<f64>,
    /// Of a category: the level in each bin.
    pub levels: Vec<u32>,
    /// The special values in the bins before the last.
    pub specials: Vec<Special>,
}

impl Binned {
    pub fn of_numbers(values: &[f64], bins: usize) -> Self {
        let edges = quantile_edges(&values[..values.len().min(ROWS_PER_EDGE * bins)], bins);
        let size = edges.len() + 2;
        let mut codes = vec![0; values.len()];
        in_bins(&edges, values, &mut codes, |value, bin| if value.is_finite() { bin as u8 } else { size as u8 - 1 });
        Self { codes, size, edges, levels: Vec::new(), specials: Vec::new() }
    }

    /// The commonest levels get a bin each.
    fn of_levels(values: &[f64], level_count: usize, bins: usize) -> Self {
        let mut rows_of_level = vec![0usize; level_count];
        for &level in values {
            if level >= 0.0 {
                rows_of_level[level as usize] += 1;
            }
        }
        let mut levels: Vec<u32> = (0..level_count as u32).collect();
        levels.sort_descending(|&level| rows_of_level[level as usize]);
        levels.truncate(bins);
        let last_bin = levels.len() as u8;
        let mut bin_of_level = vec![last_bin; level_count];
        for (bin, &level) in levels.iter().enumerate() {
            bin_of_level[level as usize] = bin as u8;
        }
        let bin_of = |&level: &f64| if level >= 0.0 { bin_of_level[level as usize] } else { last_bin };
        let codes = values.iter().map(bin_of).collect();
        Self { codes, size: levels.len() + 1, edges: Vec::new(), levels, specials: Vec::new() }
    }

    /// Moves the rows of special values out of the last bin, into bins of their own.
    fn with_specials(mut self, mut specials: Vec<Special>, data: &Data) -> Self {
        if specials.is_empty() {
            return self;
        }
        specials.truncate(SPECIAL_BINS);
        let last_bin = self.size as u8 - 1;
        for (row, code) in self.codes.iter_mut().enumerate() {
            if *code == last_bin {
                let held = specials.iter().position(|special| data.raw(special.variable)[row] == special.value);
                *code += held.unwrap_or(specials.len()) as u8;
            }
        }
        Self { size: self.size + specials.len(), specials, ..self }
    }

    /// Whether the bins are ranges of a number, and so have an order.
    pub fn is_number(&self) -> bool {
        self.levels.is_empty()
    }

    /// The number of bins that hold numbers or levels.
    pub fn ordinary_bins(&self) -> usize {
        self.size - 1 - self.specials.len()
    }

    /// For each bin, its place among at most `most` runs of neighbours. All but the bins of numbers stay apart.
    pub fn merged(&self, most: usize) -> Vec<usize> {
        let ordinary = self.ordinary_bins();
        let runs = if self.is_number() { most.min(ordinary) } else { ordinary };
        let of_ordinary = (0..ordinary).map(|bin| bin * runs / ordinary);
        let of_others = runs..runs + self.size - ordinary;
        of_ordinary.chain(of_others).collect()
    }

    /// The rank from −1 to 1 of each bin of numbers, and 0 for the others.
    pub fn ranks(&self) -> Vec<f64> {
        let ranked = if self.is_number() { self.ordinary_bins() } else { 0 };
        let rank = |bin: usize| if bin < ranked { (2 * bin + 1) as f64 / ranked as f64 - 1.0 } else { 0.0 };
        (0..self.size).map(rank).collect()
    }
}

/// The edges of at most so many bins with about equal shares of the values.
fn quantile_edges(values: &[f64], bins: usize) -> Vec<f64> {
    let sorted = stats::sorted(values);
    let mut edges: Vec<f64> = (1..bins).filter_map(|edge| sorted.get(edge * sorted.len() / bins).copied()).collect();
    // A value on which rows pile up gets a bin of its own.
    for i in 1..edges.len() {
        let just_below = edges[i].next_down();
        let starts_pile = edges[i - 1] == edges[i] && (i == 1 || edges[i - 2] < just_below);
        if starts_pile && sorted[0] < edges[i] {
            edges[i - 1] = just_below;
        }
    }
    edges.dedup();
    edges
}

/// The first rows of a search, and the bins of every quantity that has been tried on them.
pub(in crate::search::auto) struct Screen {
    pub data: Data,
    /// By fingerprint.
    quantities: Memo<u64, Arc<Binned>>,
    /// By variable.
    for_rules: Vec<OnceLock<Binned>>,
}

impl Screen {
    pub fn new(data: &Data, schema: &Schema, most_rows: usize) -> Self {
        Self {
            data: data.part(&all_rows(data.rows().min(most_rows))),
            quantities: Memo::default(),
            for_rules: schema.ids().map(|_| OnceLock::new()).collect(),
        }
    }

    /// The bins of a quantity or a bare category.
    pub(super) fn bins(&self, argument: &Formula, schema: &Schema) -> Arc<Binned> {
        let remembered = self.quantities.limited(MEMORY / self.data.rows().max(1));
        remembered.get(argument.fingerprint(), || Arc::new(self.new_bins(argument, schema)))
    }

    fn new_bins(&self, argument: &Formula, schema: &Schema) -> Binned {
        let values = Tape::default().quantity(argument, &self.data, 0..self.data.rows());
        match argument.numbers().next().and_then(|id| schema.variable(id).levels()) {
            Some(levels) => Binned::of_levels(&values, levels.len(), 2 * BINS),
            None => Binned::of_numbers(&values, BINS).with_specials(argument.specials(schema), &self.data),
        }
    }

    /// Finer bins of a column as a condition reads it, with its median where it is missing. A number's last bin holds
    /// its special values, which pass no condition.
    pub(super) fn rule_bins(&self, variable: u32, schema: &Schema) -> &Binned {
        self.for_rules[variable as usize].get_or_init(|| self.new_rule_bins(variable, schema))
    }

    fn new_rule_bins(&self, variable: u32, schema: &Schema) -> Binned {
        if let Some(levels) = schema.variable(variable).levels() {
            return Binned::of_levels(self.data.raw(variable), levels.len(), RULE_BINS);
        }
        let mut cells = self.data.filled(variable).to_vec();
        for (row, cell) in cells.iter_mut().enumerate() {
            if self.data.is_special(variable, row) {
                *cell = f64::NAN;
            }
        }
        Binned::of_numbers(&cells, RULE_BINS)
    }
}
