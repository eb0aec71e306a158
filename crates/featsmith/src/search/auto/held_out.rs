//! How many folds a fit must search. On a long table, the first one or two tell the score well enough.

use super::plan::Plan;
use crate::model::describe::grouped;
use crate::search::comparison::{constant, trial_losses};
use crate::search::offer::Trial;
use crate::search::problem::Problem;
use crate::sorting::SortByNumber;
use crate::table::{Fold, FoldRule, Target, all_rows, gather, stats};

/// The share of the loss that a model removes is known well enough at this many standard errors.
const CLEAR_SHARE: f64 = 10.0;

/// The first folds that hold enough rows between them to tell a score. Rows of a group or of a time
/// err alike, so their number says little, and they get every fold.
pub(super) fn first_folds(plan: &Plan) -> usize {
    let folds = &plan.problem.trials;
    if plan.searches() && plan.problem.fold_rule == FoldRule::Shuffled {
        let mut held_out_rows = 0;
        for (position, fold) in folds.iter().enumerate() {
            held_out_rows += fold.test.len();
            if held_out_rows >= plan.config.held_out_rows {
                return position + 1;
            }
        }
    }
    folds.len()
}

/// Whether a trial of the first folds measures the gain over a constant closely. It does not where the signal is weak,
/// or a class is rare, or a few rows hold most of the loss.
pub(super) fn is_clear(problem: &Problem, trial: &Trial) -> bool {
    let folds = &problem.trials[..trial.len()];
    let constant_trial = constant(problem, folds);
    let model_losses = trial_losses(problem, folds, trial).concat();
    let constant_losses = trial_losses(problem, folds, &constant_trial).concat();
    let unit = stats::mean(&constant_losses, None);
    let share_left = stats::mean(&model_losses, None) / unit;
    // The standard error of a ratio of two means, by the delta method.
    let pairs = model_losses.iter().zip(&constant_losses);
    let deviations: Vec<f64> = pairs.map(|(model, constant)| (model - share_left * constant) / unit).collect();
    let (_, spread) = stats::mean_and_spread(&deviations, None);
    1.0 - share_left > CLEAR_SHARE * spread / (model_losses.len() as f64).sqrt()
}

/// The test rows of the first folds, dealt out into as many parts as there are folds in all. A user who asks for five
/// folds thus gets five scores.
pub(super) struct HeldOut {
    /// Each has the training rows of the fold that it is a part of.
    pub folds: Vec<Fold>,
    sources: Vec<PartSource>,
}

/// Where a part's rows come from.
struct PartSource {
    /// The position of its fold.
    fold: usize,
    /// Its places among that fold's test rows.
    places: Vec<u32>,
}

impl HeldOut {
    pub fn new(problem: &Problem, searched: usize) -> Self {
        let count = problem.trials.len();
        let mut sources = Vec::new();
        for (position, fold) in problem.trials[..searched].iter().enumerate() {
            let parts = (count - position).div_ceil(searched);
            let mut places = all_rows(fold.test.len());
            if let Target::Classes { labels, .. } = &problem.target {
                places.sort_ascending(|&place| labels[fold.test[place as usize] as usize]);
            }
            for part in 0..parts {
                let mut dealt: Vec<u32> = places.iter().copied().skip(part).step_by(parts).collect();
                dealt.sort_unstable();
                sources.push(PartSource { fold: position, places: dealt });
            }
        }
        let fold = |source: &PartSource| {
            let Fold { train, test } = &problem.trials[source.fold];
            Fold { train: train.clone(), test: gather(test, &source.places) }
        };
        Self { folds: sources.iter().map(fold).collect(), sources }
    }

    /// Such as "5 folds of shuffled rows".
    pub fn in_words(&self, problem: &Problem) -> String {
        if self.folds == problem.trials {
            return problem.trials_in_words();
        }
        let rows: usize = self.folds.iter().map(|fold| fold.test.len()).sum();
        format!("{} parts of {} held-out rows", self.folds.len(), grouped(rows))
    }

    /// A trial of the first folds, as one of the parts.
    pub fn deal(&self, trial: &Trial) -> Trial {
        self.sources.iter().map(|source| trial[source.fold].take(&source.places)).collect()
    }
}
