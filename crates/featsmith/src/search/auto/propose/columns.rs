//! One column at a time: a curve of a number, or a table of a category or of codes.

use super::histogram::{Residuals, cells_gain};
use super::screen::Binned;
use super::state::{Proposer, Screened, State};
use crate::effect::{EffectTerm, Form};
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
        let screen_variable = |&id: &u32| if state.watch.stopped() { Vec::new() } else { forms(id, state) };
        let by_variable = each(&state.plan.variables, screen_variable);
        let mut screened: Vec<Screened> = by_variable.into_iter().flatten().collect();
        for contrast in &state.plan.contrasts {
            if state.watch.stopped() {
                break;
            }
            let gain = state.residuals.gain(&state.bins(contrast));
            screened.push(Screened { gain, form: state.effect_of(contrast.clone()) });
        }
        screened.extend(state.plan.constraints.map.as_ref().map(|map| screened_map(&map.form, state)));
        let count = if self.is_thorough { SHORTLIST } else { state.plan.config.shortlist };
        state.best(screened, count)
    }

    /// Each column of a compound term, alone.
    fn relatives(&self, term: &EffectTerm, state: &State, _: &mut Rng) -> Vec<Form> {
        let screened = term.effect.form.variables().into_iter().flat_map(|id| forms(id, state));
        state.best(screened.collect(), 2)
    }
}

/// Two coordinates count as one column.
fn screened_map(map: &Form, state: &State) -> Screened {
    let sides = map.arguments();
    Screened { gain: state.residuals.joint_gain(&state.bins(&sides[0]), &state.bins(&sides[1])), form: map.clone() }
}

/// The forms of one variable that the operators allow.
fn forms(id: u32, state: &State) -> Vec<Screened> {
    let variable = state.schema().variable(id);
    let binned = state.bins(&Formula::variable(id));
    if !variable.varies() {
        return gap_indicators(id, &binned, state);
    }
    match &variable.domain {
        Domain::Category { .. } => category_forms(id, &binned, state),
        Domain::Number { values, .. } => {
            let mut forms = number_forms(id, values.len() == 2, &binned, state);
            forms.extend(table_of_codes(id, state));
            forms
        }
    }
}

/// A table, or else an indicator of each level.
fn category_forms(id: u32, binned: &Binned, state: &State) -> Vec<Screened> {
    if state.plan.constraints.operators.lookup {
        let gain = table_gain(state.sample.data.raw(id), state);
        return vec![Screened { gain, form: state.effect_of(Formula::variable(id)) }];
    }
    let mut forms = Vec::new();
    for (bin, &level) in binned.levels.iter().enumerate() {
        forms.push(indicator(Node::Equals(id, level.into()), bin, binned, state));
    }
    forms.extend(gap_indicators(id, binned, state));
    forms
}

/// A curve, or else the bare column. A flag, which has two values, needs a curve only for its gaps.
fn number_forms(id: u32, is_flag: bool, binned: &Binned, state: &State) -> Vec<Screened> {
    let gain = state.residuals.gain(binned);
    let curve = state.effect_of(Formula::variable(id));
    let is_elapsed = state.schema().variable(id).is_elapsed();
    let may_bend = curve.factor.is_none() && state.plan.constraints.max_complexity > 1 && !is_elapsed;
    let could_bend = !is_flag || has_gaps(id, state) || !binned.specials.is_empty();
    if may_bend && could_bend {
        return vec![Screened { gain, form: curve }];
    }
    let mut forms = vec![Screened { gain, form: Form::plain(Formula::variable(id)) }];
    forms.extend(gap_indicators(id, binned, state));
    forms
}

/// A table of a number that looks like codes.
fn table_of_codes(id: u32, state: &State) -> Option<Screened> {
    if !state.plan.constraints.operators.lookup {
        return None;
    }
    let axis = state.plan.codes.iter().find(|axis| axis.variable == id)?;
    let locate = axis.locator();
    let cells = state.sample.data.raw(id);
    let positions: Vec<f64> = cells.iter().map(|&cell| locate(cell).map_or(f64::NAN, f64::from)).collect();
    Some(Screened { gain: table_gain(&positions, state), form: Form::table(vec![axis.clone()]) })
}

fn has_gaps(id: u32, state: &State) -> bool {
    state.schema().column_of(id).missing > 0
}

/// Where there is no curve or table, each cell that is no number or level may have a rule.
fn gap_indicators(id: u32, binned: &Binned, state: &State) -> Vec<Screened> {
    let mut indicators = Vec::new();
    for (bin, special) in (binned.ordinary_bins()..).zip(&binned.specials) {
        indicators.push(indicator(Node::IsSpecial(id, special.value), bin, binned, state));
    }
    if has_gaps(id, state) {
        indicators.push(indicator(Node::IsMissing(id), binned.size - 1, binned, state));
    }
    indicators
}

/// A leaf that is 1 on the rows of one bin.
fn indicator(leaf: Node, bin: usize, binned: &Binned, state: &State) -> Screened {
    let sums = state.residuals.histogram(binned)[bin];
    Screened { gain: cells_gain(&[sums], 1.0), form: Form::plain(Formula::leaf(leaf)) }
}

/// Over every row, since each of many levels has few.
fn table_gain(codes: &[f64], state: &State) -> f64 {
    let rows = state.sample.rows.len();
    let on_all_rows = Residuals::new(state.model, rows).table_gain(codes);
    on_all_rows * state.screen.data.rows() as f64 / rows as f64
}
