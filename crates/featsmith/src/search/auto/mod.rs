//! The default search.

use super::{Judge, Offer, Problem, Proposal};
use crate::Result;
use crate::formula::Formula;
use crate::model::{Design, Override, View};
use crate::options::AutoOptions;

pub(super) fn search(judge: &Judge, settings: &AutoOptions) -> Result<Proposal> {
    let (problem, watch) = (judge.problem, &judge.control.watch);
    let fixed = settings.fixed_features.iter().map(|text| Formula::parse(text, &problem.schema));
    let design = Design::new(fixed.collect::<Result<_>>()?, View::FEATURES);
    let baseline = judge.baseline(watch)?;
    let trial = judge.trial(&problem.folds, &vec![design.clone(); problem.folds.len()], watch)?;
    Ok(Proposal {
        offers: vec![Offer { design, trial, ..Offer::default() }],
        folds: problem.folds.clone(),
        baseline,
        method: format!("Measured on {} folds {}.", problem.folds.len(), problem.split),
        ..Proposal::default()
    })
}

pub(super) fn cross_fit(_problem: &Problem, _design: &Design, _rows: &[u32]) -> Vec<Override> {
    Vec::new()
}
