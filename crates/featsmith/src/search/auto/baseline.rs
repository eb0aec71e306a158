//! The linear learner on the raw columns, which the features are compared with.

use rayon::prelude::*;

use crate::Result;
use crate::control::Watch;
use crate::eval::Tape;
use crate::learner::Fitted;
use crate::model::{Design, View};
use crate::search::judge::{Prepared, Trial};
use crate::search::problem::Problem;
use crate::table::{Fold, Matrix, stats};

/// The most inputs of the Lasso on the raw columns, where the rows are more.
const MOST_RAW_INPUTS: usize = 600;

/// Its predictions for each fold, or `None` if the watch stops first.
pub(super) fn trial(problem: &Problem, watch: &Watch) -> Result<Option<Trial>> {
    watch.stage("scoring the raw columns", problem.trials.len() as u64);
    let predict = |fold: &Fold| -> Result<Option<Matrix>> {
        if watch.stopped() {
            return Ok(None);
        }
        let prepared = screened(problem, &fold.train);
        let fitted = Fitted::new(problem.options.learner(), &prepared.lesson(problem, watch))?;
        watch.advance(1);
        Ok(match fitted {
            Fitted::Linear(linear) if !watch.stopped() => {
                let data = problem.data_for(prepared.representation.formulas(true), &fold.test);
                Some(problem.predict(&fold.test, linear.sums(&prepared.representation.matrix(&data, false))))
            }
            _ => None,
        })
    };
    problem.trials.par_iter().map(predict).collect()
}

/// The raw columns on `rows`. The Lasso's cost grows with the square of their number, so of very many it gets those
/// that correlate most with the target. Other rows pick them, or chance correlations would pass its own validation.
fn screened(problem: &Problem, rows: &[u32]) -> Prepared {
    if !problem.objective.is_quadratic() || problem.schema.variables.len().min(rows.len() / 3) <= MOST_RAW_INPUTS {
        return Prepared::new(problem, &Design::raw(), rows);
    }
    let (picking, fitting): (Vec<u32>, Vec<u32>) = rows.iter().partition(|&&row| row % 3 == 0);
    let (data, target) = (problem.data.take(&picking), problem.target.take(&picking).column(0));
    let (center, mut tape) = (stats::mean(&target, None), Tape::default());
    let mut leaves = Design::raw_formulas(&problem.schema, &problem.data);
    leaves.sort_by_cached_key(|leaf| {
        let values: Vec<f64> = tape.column(leaf, &data);
        let (mean, spread) = stats::mean_and_spread(&values, None);
        let products = values.iter().zip(&target).map(|(value, goal)| (value - mean) / spread * (goal - center));
        std::cmp::Reverse(products.sum::<f64>().abs().max(0.0).to_bits())
    });
    leaves.truncate(MOST_RAW_INPUTS);
    Prepared::new(problem, &Design::new(leaves, View::FEATURES), if fitting.len() > 1 { &fitting } else { rows })
}
