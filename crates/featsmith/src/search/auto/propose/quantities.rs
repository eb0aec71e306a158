//! Evolves short quantities such as `water / cement`, with ε-lexicase survival as in FEW.

mod breeding;
mod spelling;

use std::collections::HashSet;

use rand::RngExt;
use rand::seq::IndexedRandom;

use self::breeding::QuantityBreeder;
use self::spelling::{in_order, sums_and_products};
use super::state::{Proposer, Screened, State};
use crate::effect::{EffectTerm, Form, Shape};
use crate::evolve::{diversity, lexicase};
use crate::formula::{Formula, Op};
use crate::random::Rng;
use crate::search::auto::plan::Plan;
use crate::sorting::SortByNumber;
use crate::table::Data;
use crate::threads::each;

/// Rows drawn in a generation as cases for survival.
const CASES: usize = 32;
/// The random columns that may be parents in a generation.
const NEWCOMERS: usize = 8;
/// The statistics of groups that are tried in a generation.
const GROUP_STATISTICS: usize = 4;

/// A quantity with the rough gain of its curve.
struct RatedQuantity {
    gain: f64,
    quantity: Formula,
}

impl RatedQuantity {
    fn into_screened(self, state: &State) -> Screened {
        Screened { gain: self.gain, form: state.effect_of(self.quantity) }
    }
}

/// The population, and what is known of the columns. Copies share the latter.
#[derive(Clone)]
pub(in crate::search::auto) struct Quantities {
    population: Vec<Formula>,
    breeder: QuantityBreeder,
    /// Of the last survivors, as in FEW's Figure 3.
    pub diversity: Option<f64>,
}

impl Quantities {
    pub fn new(plan: &Plan, data: &Data) -> Self {
        Self { population: Vec::new(), breeder: QuantityBreeder::new(plan, data), diversity: None }
    }

    /// The sums and products of all these columns, each as a curve and as a line.
    pub(super) fn of_columns(&self, columns: &[u32], state: &State) -> Vec<Screened> {
        let mut quantities = sums_and_products(columns);
        quantities.retain(|quantity| self.breeder.is_viable(quantity, state));
        let mut screened = Vec::new();
        for rated in self.rated(quantities, state) {
            screened.push(Screened { gain: rated.gain, form: Form::plain(rated.quantity.clone()) });
            screened.push(rated.into_screened(state));
        }
        screened
    }

    /// The quantities that a form reads, and each of their columns.
    fn parts(&self, form: &Form) -> Vec<Formula> {
        let compounds = form.parts().into_iter().filter(|part| part.size() > 1);
        let columns = form.variables().into_iter().map(Formula::variable);
        compounds.chain(columns).filter(|part| self.breeder.is_quantity(part)).collect()
    }

    /// The parts of all the model's forms.
    fn parts_in_use(&self, state: &State) -> Vec<Formula> {
        state.forms().flat_map(|form| self.parts(form)).collect()
    }

    /// The population with one generation's offspring. The first population is of columns that go together.
    fn brood(&self, in_use: &[Formula], state: &State, rng: &mut Rng) -> Vec<Formula> {
        let mut parents = [in_use, &self.population].concat();
        parents.retain(|parent| self.breeder.is_quantity(parent));
        for _ in 0..NEWCOMERS {
            parents.extend(self.breeder.random_number(rng).map(Formula::variable));
        }
        let mut brood = self.population.clone();
        if brood.is_empty() {
            brood = self.breeder.contrasts_of_kin(state.plan.config.kin_contrasts, state, rng);
        }
        for _ in 0..state.plan.config.offspring {
            if let Some(parent) = parents.choose(rng) {
                brood.extend(self.breeder.offspring(parent, &parents, state, rng));
            }
        }
        for _ in 0..GROUP_STATISTICS {
            brood.extend(self.breeder.group_statistic(state, rng));
        }
        brood
    }

    /// The distinct quantities that pass the gate, best first.
    fn rated(&self, quantities: Vec<Formula>, state: &State) -> Vec<RatedQuantity> {
        let mut seen = HashSet::new();
        let distinct = quantities.into_iter().filter(|quantity| seen.insert(quantity.fingerprint()));
        let mut rated: Vec<_> = each(distinct, |quantity| self.rate(quantity, state)).into_iter().flatten().collect();
        rated.sort_descending(|candidate| candidate.gain);
        rated
    }

    fn rate(&self, quantity: Formula, state: &State) -> Option<RatedQuantity> {
        if state.watch.stopped() || !state.plan.constraints.admit(&Form::plain(quantity.clone()), &self.breeder.probe) {
            return None;
        }
        let gain = state.residuals.gain(&state.bins(&quantity));
        Some(RatedQuantity { gain, quantity })
    }

    /// Keeps quantities that would mend different rows. Only the better ones compete, since a useless one mends none.
    fn survive(&mut self, rated: &[RatedQuantity], state: &State, rng: &mut Rng) {
        let config = &state.plan.config;
        let residuals = &state.residuals.rows;
        let most_rivals = if config.lexicase { 3 * config.population } else { config.population };
        let rivals = &rated[..rated.len().min(most_rivals)];
        let cases: [usize; CASES] = std::array::from_fn(|_| rng.random_range(0..residuals.len()));
        let changes: Vec<[f32; CASES]> =
            rivals.iter().map(|rival| change_on_cases(&rival.quantity, &cases, state)).collect();
        let write_errors = |case: usize, errors: &mut [f32]| {
            let residual = residuals[cases[case]];
            for (error, change) in errors.iter_mut().zip(&changes) {
                *error = (residual.negative_gradient - residual.hessian * change[case]).abs();
            }
        };
        let survivors = if rivals.is_empty() {
            Vec::new()
        } else {
            lexicase(rivals.len(), config.population, CASES, write_errors, rng)
        };
        let outputs: Vec<&[f32]> = survivors.iter().map(|&survivor| &changes[survivor][..]).collect();
        self.diversity = (outputs.len() > 1).then(|| diversity(&outputs)).filter(|spread| spread.is_finite());
        self.population = survivors.into_iter().map(|survivor| rivals[survivor].quantity.clone()).collect();
    }
}

/// What a value for each bin of a quantity would add to the linear predictor on these rows.
fn change_on_cases(quantity: &Formula, cases: &[usize; CASES], state: &State) -> [f32; CASES] {
    let binned = state.bins(quantity);
    let histogram = state.residuals.histogram(&binned);
    cases.map(|row| {
        let bin = histogram[binned.codes[row] as usize];
        bin.negative_gradient / (bin.hessian + 1.0)
    })
}

impl Proposer for Quantities {
    fn propose(&mut self, state: &State, rng: &mut Rng) -> Vec<Form> {
        let config = &state.plan.config;
        let in_use = self.parts_in_use(state);
        let mut screened = Vec::new();
        for _ in 0..config.generations {
            let brood = self.brood(&in_use, state, rng);
            let rated = self.rated(brood, state);
            self.survive(&rated, state, rng);
            screened.extend(rated.into_iter().map(|candidate| candidate.into_screened(state)));
        }
        state.best(screened, config.shortlist)
    }

    /// The offspring of a curve's quantity, and the quantities of a surface's two sides.
    fn relatives(&self, term: &EffectTerm, state: &State, rng: &mut Rng) -> Vec<Form> {
        let form = &term.effect.form;
        let parents = self.parts(form);
        let in_use = self.parts_in_use(state);
        let mut brood = Vec::new();
        if let (Shape::Spline(..), [first, second]) = (&form.shape, &form.arguments()[..]) {
            let joined = |op: Op| in_order(&first.clone().with(op, second.clone()));
            let of_sides = [joined(Op::Mul), joined(Op::Div), first.clone(), second.clone()];
            brood.extend(of_sides.into_iter().filter(|formula| self.breeder.is_quantity(formula)));
        }
        for _ in 0..state.plan.config.offspring / 3 {
            let parent = if rng.random_bool(0.7) { parents.first() } else { parents.choose(rng) };
            if let Some(parent) = parent {
                brood.extend(self.breeder.offspring(parent, &in_use, state, rng));
            }
        }
        let screened = self.rated(brood, state).into_iter().map(|candidate| candidate.into_screened(state));
        state.best(screened.collect(), 2)
    }
}
