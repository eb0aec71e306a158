//! Shortens constants, so that what is printed is both readable and exactly what runs.

use super::island::Island;
use super::term::FormulaTerm;
use crate::control::Watch;
use crate::formula::{Formula, Node};
use crate::table::stats::round_digits;

/// Enough digits for any constant that `f32` could tune.
const MOST_DIGITS: usize = 7;
/// The digits that a constant keeps where there is no time to price fewer.
const DIGITS_AFTER_A_STOP: usize = 5;

/// Gives each constant the fewest digits that cost at most `tolerance` nats once the coefficients are refitted.
pub(super) fn round_constants(island: &mut Island, tolerance: f64, watch: &Watch) {
    for output in 0..island.equations.len() {
        island.focus(output);
        let terms = &island.equations[output].terms;
        // A rounded term goes to the back, so each turn of the loop looks at the next one in the same place.
        let index = terms.iter().take_while(|term| term.is_fixed).count();
        for _ in index..terms.len() {
            let formula = rounded_formula(island, output, index, tolerance, watch);
            let rounded = FormulaTerm::new(formula, island.space, island.sample, &mut island.tape);
            let equation = &island.equations[output];
            let term = rounded.unwrap_or_else(|| equation.terms[index].clone());
            island.equations[output] = equation.changed(island.sample, Some(index), Some(term));
        }
    }
}

/// The formula of one term, with its constants rounded from the last to the first.
fn rounded_formula(island: &mut Island, output: usize, index: usize, tolerance: f64, watch: &Watch) -> Formula {
    // Tuning leaves the scale of the whole loose, so it is pinned before digits are counted.
    let mut formula = island.equations[output].terms[index].formula.simplified_feature();
    let mut spent = 0.0;
    for position in (0..formula.size()).rev() {
        let Node::Const(value) = formula.nodes()[position] else { continue };
        let mut last_tried = f64::NAN;
        for digits in 1..=MOST_DIGITS {
            let short = round_digits(value, digits);
            if short == last_tried {
                continue;
            }
            last_tried = short;
            formula.set(position, Node::Const(short));
            if short == value || (watch.stopped() && digits >= DIGITS_AFTER_A_STOP) {
                break;
            }
            if !watch.stopped()
                && let Some(cost) = replacement_cost(island, output, index, &formula)
                && cost <= spent + tolerance
            {
                spent = cost;
                break;
            }
        }
    }
    formula.simplified_feature()
}

/// The nats that are lost when a formula takes the place of a term.
fn replacement_cost(island: &mut Island, output: usize, index: usize, formula: &Formula) -> Option<f64> {
    let term = FormulaTerm::new(formula.clone(), island.space, island.sample, &mut island.tape)?;
    let swap = island.equations[output].price_swap(island.sample, &term, index)?;
    Some(-swap.saving)
}
