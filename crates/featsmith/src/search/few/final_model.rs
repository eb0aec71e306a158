//! The winning generation, made ready for the user: its formulas tidied, and the unused ones left out.

use super::arena::Arena;
use super::ml::is_lasso;
use super::quick_lasso::CAUTIOUS;
use crate::Result;
use crate::control::Watch;
use crate::formula::Formula;
use crate::learner::{Fitted, fit_lasso};
use crate::model::Design;
use crate::options::LearnerKind;
use crate::search::judge::Judge;
use crate::search::offer::{Offer, Predictor};
use crate::search::prepared::{Prepared, quick_rows};
use crate::search::problem::Problem;
use crate::table::{all_rows, evenly_spaced};
use crate::threads::each;

/// Rows enough to tell whether two formulas are the same feature.
const TIDYING_ROWS: usize = 20_000;
/// Beside an exact fit, the other features get coefficients that are only rounding: at most this share of the greatest.
const ROUNDING_SHARE: f64 = 1e-9;

/// Completes the `offer` of the winning `formulas`, which are in the search's units.
pub(super) fn make_ready(judge: &Judge, arena: &Arena, formulas: &[Formula], offer: &mut Offer) -> Result<()> {
    let Judge { problem, control, .. } = *judge;
    let watch = &control.watch;
    let grace = watch.with_grace();
    offer.design.features = control.parallel(|| tidied(arena, formulas, &grace));

    let is_linear =
        matches!(problem.options.learner(), LearnerKind::Linear | LearnerKind::Lasso | LearnerKind::LinearSvr);
    if judge.hooks.learner.is_none() && is_linear {
        let is_lasso = is_lasso(judge);
        let design = &mut offer.design;
        if control.parallel(|| fit_and_prune(problem, design, is_lasso, watch))? {
            offer.predictor = Predictor::Readable;
        }
    }
    Ok(())
}

/// The formulas in the user's units, each as short as there is time to make it.
fn tidied(arena: &Arena, formulas: &[Formula], watch: &Watch) -> Vec<Formula> {
    let is_read = Formula::read_by(formulas, &arena.problem.schema);
    let data = arena.problem.data.only(&is_read);
    let rows = evenly_spaced(&all_rows(data.rows()), TIDYING_ROWS);
    let sample = data.take(&rows);
    each(
        formulas,
        |formula| {
            if watch.stopped() { arena.units.written_out(formula) } else { arena.units.tidy(formula, &sample) }
        },
    )
}

/// Gives `design` the final fit of a native linear learner, and leaves out the features that get no weight. Where none
/// gets any, or a stop comes meanwhile, the design stays as it is and the result is `false`.
fn fit_and_prune(problem: &Problem, design: &mut Design, is_lasso: bool, watch: &Watch) -> Result<bool> {
    let rows = all_rows(problem.rows());
    let prepared = if watch.stopped() {
        Some(Prepared::new(problem, design, &quick_rows(problem, design, &rows)))
    } else {
        Prepared::unless_stopped(problem, design, &rows, watch)
    };
    let Some(prepared) = prepared else { return Ok(false) };
    let grace = watch.with_grace();
    let lesson = prepared.lesson(problem, &grace);
    let fitted = if is_lasso {
        Fitted::Linear(fit_lasso(&lesson, CAUTIOUS))
    } else {
        Fitted::new(problem.options.learner(), &lesson)?
    };
    let Fitted::Linear(mut linear) = fitted else { return Ok(false) };
    let greatest = linear.terms.iter().map(|term| term.coef.abs()).fold(0.0, f64::max);
    linear.terms.retain(|term| term.coef.abs() > ROUNDING_SHARE * greatest);
    let linear = linear.unscaled(&prepared.representation.scaling());

    let mut used: Vec<usize> = linear.terms.iter().map(|term| term.input).collect();
    used.sort_unstable();
    used.dedup();
    if used.is_empty() {
        return Ok(false);
    }
    design.features = used.iter().map(|&input| design.features[input].clone()).collect();
    design.linear = Some(linear.reordered(&used));
    Ok(true)
}
