//! One column at a time: a curve of a number, or a table of a category or of codes.

use super::histogram::{Residuals, cells_gain};
use super::state::{Proposer, State};
use crate::effect::{Form, Term};
use crate::formula::{Formula, Node};
use crate::random::Rng;
use crate::table::Domain;
use crate::threads::each;

/// Up to this many columns are cheaper to price than to doubt.
const SHORTLIST: usize = 12;

/// It remembers nothing. With `is_thorough`, it passes on more.
pub(in crate::search::auto) struct Columns {
    pub is_thorough: bool,
}

impl Proposer for Columns {
    fn propose(&mut self, state: &State, _: &mut Rng) -> Vec<Form> {
        let own = each(&state.plan.variables, |&id| if state.watch.stopped() { Vec::new() } else { forms(id, state) });
        let count = if self.is_thorough { SHORTLIST } else { state.plan.config.shortlist };
        let contrasts = state.plan.contrasts.iter().take_while(|_| !state.watch.stopped()).map(|quantity| {
            (state.residuals.gain(&state.screen.bins(quantity, state.schema())), state.effect_of(quantity.clone()))
        });
        state.best(own.into_iter().flatten().chain(contrasts).collect(), count)
    }

    /// Each column of a compound term, alone.
    fn relatives(&self, of: &Term, state: &State, _: &mut Rng) -> Vec<Form> {
        state.best(of.effect.form.variables().into_iter().flat_map(|id| forms(id, state)).collect(), 2)
    }
}

/// The forms of one variable that the operators allow, each with its rough gain.
fn forms(id: u32, state: &State) -> Vec<(f64, Form)> {
    let (schema, operators, column) = (state.schema(), &state.plan.constraints.operators, Formula::variable(id));
    let (has_gaps, binned) = (schema.column_of(id).missing > 0, state.screen.bins(&column, schema));
    let indicator = |bin: usize, node: Node| {
        (cells_gain(&[state.residuals.histogram(&binned)[bin]], 1.0), Form::plain(Formula::leaf(node)))
    };
    // Where there is no curve or table, each cell that is no number or level may have a rule.
    let gaps = || {
        let specials = (binned.listed()..).zip(&binned.specials);
        let specials = specials.map(|(bin, special)| indicator(bin, Node::IsSpecial(id, special.value)));
        specials.chain(has_gaps.then(|| indicator(binned.size - 1, Node::IsMissing(id))))
    };
    match &schema.variable(id).domain {
        _ if !schema.variable(id).varies() => gaps().collect(),
        Domain::Category { .. } if operators.lookup => {
            vec![(table_gain(state.sample.data.raw(id), state), state.effect_of(column))]
        }
        Domain::Category { .. } => {
            let level = |(bin, &code): (usize, &u32)| indicator(bin, Node::Equals(id, code.into()));
            binned.levels.iter().enumerate().map(level).chain(gaps()).collect()
        }
        Domain::Number { values, .. } => {
            let (gain, curve) = (state.residuals.gain(&binned), state.effect_of(column.clone()));
            let is_elapsed = schema.variable(id).is_elapsed();
            let may_bend = curve.factor.is_none() && state.plan.constraints.max_complexity > 1 && !is_elapsed;
            let bends = (values.len() != 2 || has_gaps || !binned.specials.is_empty()) && may_bend;
            let mut forms = match bends {
                true => vec![(gain, curve)],
                false => [(gain, Form::plain(column))].into_iter().chain(gaps()).collect(),
            };
            if let Some(axis) = state.plan.codes.iter().find(|axis| axis.variable == id && operators.lookup) {
                let (locate, cells) = (axis.locator(), state.sample.data.raw(id));
                let positions: Vec<f64> = cells.iter().map(|&cell| locate(cell).map_or(f64::NAN, f64::from)).collect();
                forms.push((table_gain(&positions, state), Form::table(vec![axis.clone()])));
            }
            forms
        }
    }
}

/// Over every row, since each of many levels has few.
fn table_gain(codes: &[f64], state: &State) -> f64 {
    let rows = state.sample.rows.len();
    Residuals::new(state.model, rows).table_gain(codes) * state.screen.data.rows() as f64 / rows as f64
}
