//! Shortens constants, so that what is printed is both readable and exactly what runs.

use super::island::Island;
use super::term::Term;
use crate::control::Watch;
use crate::formula::{Formula, Node};
use crate::table::stats::round_digits;

/// Enough digits for any constant that `f32` could tune.
const MOST_DIGITS: usize = 7;

/// Gives each constant the fewest digits that cost at most `tolerance` nats once the coefficients are refitted.
pub(super) fn round_constants(island: &mut Island, tolerance: f64, watch: &Watch) {
    let (space, sample) = (island.space, island.sample);
    for output in 0..island.equations.len() {
        island.focus(output);
        // A rounded term goes to the back, so each turn of the loop looks at the next one in the same place.
        let place = island.equations[output].terms.iter().take_while(|term| term.fixed.is_some()).count();
        for _ in place..island.equations[output].terms.len() {
            let equation = &island.equations[output];
            let mut term = equation.terms[place].clone();
            // Tuning leaves the scale of the whole loose, so it is pinned before digits are counted.
            let mut formula = term.formula.simplified_feature();
            let mut spent = 0.0;
            for position in (0..formula.size()).rev() {
                let Node::Const(value) = formula.nodes()[position] else { continue };
                let mut tried = f64::NAN;
                for digits in 1..=MOST_DIGITS {
                    let short = round_digits(value, digits);
                    if short == std::mem::replace(&mut tried, short) {
                        continue;
                    }
                    formula.set(position, Node::Const(short));
                    if short == value || (watch.stopped() && digits >= 5) {
                        break;
                    }
                    let mut cost = |formula: &Formula| {
                        let rounded = Term::new(formula.clone(), space, sample, &mut island.tape)?;
                        Some(-equation.price(sample, &rounded, 0.0, false, Some(place))?.saving)
                    };
                    if let Some(cost) =
                        (!watch.stopped()).then(|| cost(&formula)).flatten().filter(|&cost| cost <= spent + tolerance)
                    {
                        spent = cost;
                        break;
                    }
                }
            }
            term = Term::new(formula.simplified_feature(), space, sample, &mut island.tape).unwrap_or(term);
            island.equations[output] = equation.changed(sample, Some(place), Some(term));
        }
    }
}
