//! The constants of the default search. Users set none of them.

use serde::Deserialize;

use super::schedule::Step;
use crate::objective::{Link, Objective, Response};
use crate::search::symbolic::SymbolicSettings;
use crate::table::stats;

/// A greater effort only adds rounds: a search already reads the whole sample of a long table.
const MOST_EFFORT: f64 = 4.0;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Config {
    /// What a line of the model must add to the share explained, as a multiple of R²·√(1 − R²).
    pub line: f64,
    /// The lines that each further column of a quantity counts as.
    pub column_lines: f64,
    /// The further lines of a surface or a table of two sides.
    pub surface_lines: f64,
    /// The further lines of a curve with many knots.
    pub fine_lines: f64,
    /// About how many knots a side of a smooth surface keeps, and one of a fine surface.
    pub smooth_knots: usize,
    pub fine_knots: usize,
    /// The nats of one value of a curve, without which levelled turns leave a staircase.
    pub curve_value_nats: f64,
    /// The lines of one value of a curve, and of one of a surface.
    pub curve_value_lines: f64,
    pub surface_value_lines: f64,
    /// The nats and the lines of a curve's turn from rising to falling, or back.
    pub turn_nats: f64,
    pub turn_lines: f64,
    /// The nats and the lines of each thing that is hard to defend, such as a step in a many-valued number.
    pub oddity_nats: f64,
    pub oddity_lines: f64,
    /// The multiple of its code length that naming one column costs.
    pub column_naming: f64,
    /// How many names of a compound feature have much the same values, for each of its columns.
    pub alike_names: f64,
    /// The least nats of naming a column.
    pub least_naming: f64,
    /// The nats of naming a threshold or a corner.
    pub constant: f64,
    /// The share of its gain that a feature forfeits for each column after its first. It keeps a compound from taking
    /// the place of a curve that does all but as well.
    pub margin: f64,
    /// The share of its size that a quantity's curve must gain beside the own feature of one of its columns.
    pub overlap: f64,
    /// The share of the folds' searches that may choose a form's columns before its name gets cheaper.
    pub usual_votes: f64,
    /// The greatest prior variance of an effect on log odds. That of an effect on a number is the target's own.
    pub log_odds_variance: f64,
    /// The most rows of a fold's search, of the final one, of their histograms, and of a sketch.
    pub search_rows: usize,
    pub final_rows: usize,
    pub screen_rows: usize,
    pub link_rows: usize,
    /// The held-out rows that tell a score well enough.
    pub held_out_rows: usize,
    /// The fewest rows of one level that pin a law down, and the most rows on which one is sought.
    pub fewest_law_rows: usize,
    pub most_law_rows: usize,
    /// A set of closed forms is worth naming while its loss is within this many times the model's.
    pub within_reach: f64,
    /// The most passes over the single columns before anything else is proposed.
    pub column_passes: usize,
    /// The most rounds of proposals at effort 1.
    pub rounds: f64,
    /// The candidates that each proposer sends to be priced exactly in a round.
    pub shortlist: usize,
    /// A compound candidate is priced only if its histogram promises this share of the gain that it needs.
    pub promise: f64,
    /// The quantities that are bred in a generation, the generations in a round, and those that survive.
    pub offspring: usize,
    pub generations: usize,
    pub population: usize,
    /// The columns that are set against their nearest kin in the first generation.
    pub kin_contrasts: usize,
    /// The pairs that are screened in a round, and the rules that are grown.
    pub pairs: usize,
    pub rules: usize,
    /// The times that clear tokens are chosen, each against the model of the last choice.
    pub token_choices: usize,
    /// Among many weak effects, a token stays if the fit would lose so many nats without it.
    pub token_nats: f64,
    /// The share of the loss that a model must explain before a law is sought.
    pub nearly_exact: f64,
    /// The steps of the schedule that an ablation leaves out.
    pub skipped_steps: Vec<Step>,
    /// Whether quantities survive by ε-lexicase, or else by gain.
    pub lexicase: bool,
    pub formulas: SymbolicSettings,
    pub student: Student,
}

/// The imitation of a model of curves by closed forms.
#[derive(Clone, Copy, Debug, Deserialize)]
pub(super) struct Student {
    /// The share of the teacher's residual that stays in the response.
    pub truth: f64,
    /// The nats that a feature must gain at the teacher's noise.
    pub price: f64,
    /// In the place of those of [`SymbolicSettings`].
    pub penalty: f64,
    pub ridge: f64,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            line: 0.0006,
            column_lines: 1.0,
            surface_lines: 1.2,
            fine_lines: 0.3,
            smooth_knots: 5,
            fine_knots: 9,
            curve_value_nats: 0.15,
            curve_value_lines: 0.1,
            surface_value_lines: 0.05,
            turn_nats: 1.0,
            turn_lines: 0.75,
            oddity_nats: 3.0,
            oddity_lines: 3.0,
            margin: 0.03,
            overlap: 0.03,
            usual_votes: 1.0 / 3.0,
            column_naming: 0.9,
            alike_names: 2.0,
            least_naming: 0.1,
            constant: 4.0,
            log_odds_variance: 50.0,
            search_rows: 16_000,
            final_rows: 32_000,
            screen_rows: 8000,
            link_rows: 4000,
            held_out_rows: 2500,
            fewest_law_rows: 60,
            most_law_rows: 2500,
            within_reach: 3.0,
            column_passes: 4,
            rounds: 7.0,
            shortlist: 4,
            promise: 0.25,
            offspring: 120,
            generations: 2,
            population: 16,
            kin_contrasts: 64,
            pairs: 120,
            rules: 8,
            token_choices: 3,
            token_nats: 0.01,
            nearly_exact: 0.9,
            skipped_steps: Vec::new(),
            lexicase: true,
            formulas: SymbolicSettings::default(),
            student: Student { truth: 0.3, price: 0.8, penalty: 0.2, ridge: 3.0 },
        }
    }
}

impl Config {
    /// More rounds alone soon find nothing new. So an effort above 1 also reads more rows, and keeps smaller gains.
    pub fn at_effort(self, effort: f64) -> Self {
        let more = effort.clamp(1.0, MOST_EFFORT);
        let scaled = |rows: usize| (rows as f64 * more) as usize;
        Self {
            search_rows: scaled(self.search_rows),
            final_rows: scaled(self.final_rows),
            held_out_rows: scaled(self.held_out_rows),
            line: self.line / more,
            ..self
        }
    }

    /// The greatest prior variance of an effect on the linear predictor, for a response of about unit size.
    pub fn most_prior_variance(&self, objective: &Objective, response: &Response) -> f64 {
        let targets = response.values.column(0);
        match objective.link() {
            Link::Identity => 1.0,
            Link::Log => {
                let logs: Vec<f64> = targets.iter().filter(|&&target| target > 0.0).map(|target| target.ln()).collect();
                let (_, spread) = stats::mean_and_spread(&logs, None);
                spread.powi(2).max(1.0)
            }
            Link::Logistic | Link::Softmax => self.log_odds_variance,
        }
    }

    /// The defaults. A build with the `ablation` feature lets the JSON in `FEATSMITH_CONFIG` change them.
    pub fn load() -> crate::Result<Self> {
        #[cfg(feature = "ablation")]
        if let Ok(changes) = std::env::var("FEATSMITH_CONFIG") {
            return serde_json::from_str(&changes).map_err(|error| crate::Error::Usage(error.to_string()));
        }
        Ok(Self::default())
    }
}
