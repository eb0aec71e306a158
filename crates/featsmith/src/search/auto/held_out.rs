//! How many folds a fit must search. On a long table, the first one or two tell the score well enough.

use super::plan::Plan;
use crate::model::describe::grouped;
use crate::search::comparison::{constant, trial_losses};
use crate::search::judge::Judge;
use crate::search::offer::Trial;
use crate::search::problem::Problem;
use crate::sorting::SortByNumber;
use crate::table::{Fold, FoldRule, Target, all_rows, gather, stats};

/// The share of the loss that a model removes is known well enough at this many standard errors.
const CLEAR_SHARE: f64 = 10.0;

/// The first folds that hold enough rows between them to tell the score of a linear model. Rows of a group or of a time
/// err alike, so their number says little, and they get every fold.
pub(super) fn first_folds(judge: &Judge, plan: &Plan) -> usize {
    let folds = &judge.problem.trials;
    if judge.has_linear_learner() && plan.searches() && judge.problem.fold_rule == FoldRule::Shuffled {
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
    let [own, flat] = [trial, &constant(problem, folds)].map(|trial| trial_losses(problem, folds, trial).concat());
    let unit = stats::mean(&flat, None);
    let left = stats::mean(&own, None) / unit;
    // The standard error of a ratio of two means, by the delta method.
    let strays: Vec<f64> = own.iter().zip(&flat).map(|(own, flat)| (own - left * flat) / unit).collect();
    1.0 - left > CLEAR_SHARE * stats::mean_and_spread(&strays, None).1 / (own.len() as f64).sqrt()
}

/// The test rows of the first folds, dealt out into as many parts as there are folds in all. A user who asks for five
/// folds thus gets five scores.
pub(super) struct HeldOut {
    /// Each has the training rows of the fold that it is a part of.
    pub folds: Vec<Fold>,
    /// That fold, and the part's places among its test rows.
    sources: Vec<(usize, Vec<u32>)>,
}

impl HeldOut {
    pub fn new(problem: &Problem, searched: usize) -> Self {
        let (count, mut sources) = (problem.trials.len(), Vec::new());
        for (position, fold) in problem.trials[..searched].iter().enumerate() {
            let (hands, mut places) = ((count - position).div_ceil(searched), all_rows(fold.test.len()));
            if let Target::Classes { labels, .. } = &problem.target {
                places.sort_ascending(|&place| labels[fold.test[place as usize] as usize]);
            }
            for hand in 0..hands {
                let mut own: Vec<u32> = places.iter().copied().skip(hand).step_by(hands).collect();
                own.sort_unstable();
                sources.push((position, own));
            }
        }
        let fold = |(source, places): &(usize, Vec<u32>)| {
            let Fold { train, test } = &problem.trials[*source];
            Fold { train: train.clone(), test: gather(test, places) }
        };
        Self { folds: sources.iter().map(fold).collect(), sources }
    }

    /// Such as "5 folds of shuffled rows".
    pub fn in_words(&self, problem: &Problem) -> String {
        let rows: usize = self.folds.iter().map(|fold| fold.test.len()).sum();
        match self.folds == problem.trials {
            true => problem.trials_in_words(),
            false => format!("{} parts of {} held-out rows", self.folds.len(), grouped(rows)),
        }
    }

    /// A trial of the first folds, as one of the parts.
    pub fn deal(&self, trial: &Trial) -> Trial {
        self.sources.iter().map(|(source, places)| trial[*source].take(places)).collect()
    }
}
