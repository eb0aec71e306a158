//! The search's own constants. `benchmarks/suites.py` chose them, and `docs/benchmarks.md` has the ablation.

use serde::Deserialize;

/// Constants of the default search. Users set none of them.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Recipe {
    /// Generations of one island at effort 1, on a small table.
    pub generations: f64,
    /// Generations of the distilled model likewise; 0 takes one island's model instead.
    pub student_generations: f64,
    /// How many times its generations an island gets more on a long table, and the distilled model likewise.
    pub growth: f64,
    pub student_growth: f64,
    /// The same on top for the distilled model of a table that is also wide.
    pub width_growth: f64,
    /// The variables of a wide table that are favoured for what they say of the residual.
    pub shortlist: usize,
    /// Offspring by random variation in a generation.
    pub offspring: usize,
    /// The share of them that pool a column with one like it, where the table is wide.
    pub pooling: f64,
    /// The generations for which a random offspring that was already tried is passed over.
    pub memory: usize,
    /// Features whose best extension is sought by a histogram scan in a generation.
    pub scans: usize,
    /// Lookup tables tried in a generation.
    pub tables: usize,
    /// Promising features kept beside the model.
    pub pool: usize,
    /// Whether the pool survives by ε-lexicase, or else by gain.
    pub lexicase: bool,
    /// Whether a candidate is judged by what it adds to the model, or else alone as in FEW.
    pub residual_aware: bool,
    /// The most adds and swaps in a generation.
    pub moves: usize,
    /// Generations between gradient steps on the constants; 0 never tunes.
    pub tune_every: usize,
    /// Islands for each fold on a small table.
    pub islands_per_fold: usize,
    /// Up to this many rows, one island overfits enough for several on each fold to be worth their time.
    pub small_rows: usize,
    /// The most rows that an island sees.
    pub island_rows: usize,
    /// The most rows that the distilled model is searched on.
    pub student_rows: usize,
    /// A small table is topped up to this many rows with jittered copies for distillation.
    pub jittered_rows: usize,
    /// How far a jittered row moves toward its neighbour, at most.
    pub jitter: f64,
    /// The rows among which a jittered row finds its neighbour.
    pub neighbours: usize,
    /// The multiple of a feature's code length that an island pays.
    pub penalty: f64,
    /// The same while an island starts, and for the strict model that it is cut back to at the end.
    pub strict_penalty: f64,
    /// By how many standard errors the generous models must lose on held-out rows for the strict ones to teach.
    pub strict_margin: f64,
    /// The multiple that the distilled model pays when the strict models teach.
    pub strict_student_penalty: f64,
    /// The same for the distilled model, whose target holds no noise, so that it only buys readability.
    pub student_penalty: f64,
    /// The same for the part of the distilled model's target that is the true one.
    pub noisy_student_penalty: f64,
    /// The rows at which the true target and the islands' average count equally for the distilled model, where
    /// the target is noisy.
    pub even_rows: f64,
    /// The share of its price that a new feature must earn by a statistic that single rows cannot dominate.
    pub robustness: f64,
    /// What that feature pays on top, as a multiple of its code length, where the noise is far above its average.
    pub unevenness: f64,
    /// The share of the variance left below which the residual is more structure than noise.
    pub noisy_share: f64,
    /// The fewest rows that may carry a feature.
    pub support: f64,
    /// The precision of the prior on a standardised coefficient, for classes.
    pub ridge: f64,
    /// The least damping of a gradient step.
    pub damping: f64,
    /// The share of the raw linear model's fitted weight in a blend that the teacher keeps; 0 blends nothing.
    pub blend: f64,
    /// The same for a quantity, in units of its spread. It keeps features from cancelling each other with huge
    /// coefficients, which would not cancel on new rows.
    pub quantity_ridge: f64,
    /// The same for the distilled model, whose goals hold less noise.
    pub student_ridge: f64,
    /// Whether a simple exact law is looked for.
    pub laws: bool,
    /// Whether subsets of columns are scanned for pure interactions.
    pub interactions: bool,
}

impl Default for Recipe {
    fn default() -> Self {
        Self {
            generations: 30.0,
            student_generations: 28.0,
            growth: 0.4,
            student_growth: 1.5,
            width_growth: 2.0,
            shortlist: 40,
            offspring: 70,
            pooling: 0.5,
            memory: 4,
            scans: 10,
            tables: 4,
            pool: 20,
            lexicase: true,
            residual_aware: true,
            moves: 4,
            tune_every: 3,
            islands_per_fold: 2,
            small_rows: 3000,
            island_rows: 8000,
            student_rows: 24_000,
            jittered_rows: 2500,
            jitter: 0.5,
            neighbours: 16,
            penalty: 0.6,
            strict_penalty: 1.5,
            strict_margin: 0.5,
            strict_student_penalty: 0.15,
            student_penalty: 0.02,
            noisy_student_penalty: 1.0,
            even_rows: 12_000.0,
            robustness: 0.5,
            unevenness: 2.0,
            noisy_share: 0.3,
            support: 6.0,
            ridge: 0.3,
            damping: 1e-4,
            blend: 0.7,
            quantity_ridge: 10.0,
            student_ridge: 0.2,
            laws: true,
            interactions: true,
        }
    }
}

impl Recipe {
    /// The defaults. A build with the `ablation` feature lets the JSON in `FEATSMITH_RECIPE` change them.
    pub fn load() -> crate::Result<Self> {
        #[cfg(feature = "ablation")]
        if let Ok(changes) = std::env::var("FEATSMITH_RECIPE") {
            return serde_json::from_str(&changes).map_err(|error| crate::Error::Usage(error.to_string()));
        }
        Ok(Self::default())
    }
}
