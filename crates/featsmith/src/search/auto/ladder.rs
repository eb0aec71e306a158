//! The ladder of smaller models: the weakest feature is dropped and the others are refitted, again and again.

use crate::control::Watch;
use crate::linear::Linear;
use crate::linear::glm::Glm;

/// The classes of a model of so few features are fitted again after each drop, by so many sweeps.
const FEW_FEATURES: usize = 10;
const SWEEPS: usize = 3;

/// What a ladder must keep.
pub(super) struct LadderLimits {
    /// The most features of its top.
    pub most: usize,
    /// How many of the first features its top must have.
    pub fixed_in_top: usize,
    /// The same for the smaller models.
    pub fixed_below: usize,
}

/// Some of the features, and a model that counts all of them as its inputs.
pub(super) struct SubModel {
    pub kept: Vec<usize>,
    pub linear: Linear,
}

pub(super) struct Ladder {
    /// Smallest first.
    pub models: Vec<SubModel>,
    /// Each feature's share of what the greatest model takes off the loss.
    pub shares: Vec<f64>,
}

impl Ladder {
    /// Descends from the `full` model of `size` features. The top has no feature whose loss would change nothing.
    pub fn descend(mut fit: Glm, full: &Linear, size: usize, limits: &LadderLimits, watch: &Watch) -> Self {
        fit.start_from(full);
        fit.sweep(1, watch);
        let grace = watch.with_grace();
        let mut ladder = Self { models: Vec::new(), shares: Vec::new() };
        let mut kept: Vec<usize> = (0..size).collect();
        let mut linear = full.clone();
        while !kept.is_empty() {
            let costs = fit.drop_costs();
            let weakest_after = |fixed: usize| {
                let free = kept.iter().copied().filter(|&feature| feature >= fixed);
                free.min_by(|&a, &b| costs[a].total_cmp(&costs[b]))
            };
            let has_idle_feature = weakest_after(limits.fixed_in_top).is_some_and(|feature| costs[feature] == 0.0);
            let is_top = ladder.models.is_empty() && kept.len() <= limits.most && !has_idle_feature;
            if is_top {
                ladder.shares = fit.shares(&grace);
            }
            let has_top = is_top || !ladder.models.is_empty();
            if has_top {
                ladder.models.push(SubModel { kept: kept.clone(), linear: linear.clone() });
            }
            if has_top && grace.stopped() {
                break;
            }
            let Some(weakest) = weakest_after(if has_top { limits.fixed_below } else { limits.fixed_in_top }) else {
                break;
            };
            kept.retain(|&feature| feature != weakest);
            fit.remove(weakest, &grace);
            if full.intercepts.len() > 1 && (kept.len() <= FEW_FEATURES || kept.len() == limits.most) {
                fit.sweep(SWEEPS, &grace);
            }
            linear = fit.linear();
        }
        ladder.models.reverse();
        ladder
    }
}
