//! Looks for a simple exact law.
//!
//! Many laws are products of powers of simple factors, and so are linear in logarithms. A search there yields a
//! seed, and a short search for a few smooth terms does the rest.

use super::grammar::IslandRules;
use super::island::Island;
use super::sample::SymbolicSample;
use crate::control::Watch;
use crate::formula::{Formula, Node, Op, Operators};
use crate::sorting::SortByNumber;

/// The most features of a law.
const TERMS: usize = 4;
/// The most factors of a product of powers.
const FACTORS: usize = 8;
/// The multiple of its code length that a term pays, which leaves no room to fit noise.
const PENALTY: f64 = 3.0;
/// The most variables among which factors are enumerated.
const VARIABLES: usize = 6;
/// The most variables of one monomial.
const MONOMIAL_VARIABLES: usize = 3;
/// The most bends that are tried as a factor of every monomial.
const BENDS: usize = 2;
/// The rounds of evolution, and the most steps of tuning after each.
const ROUNDS: usize = 3;
const TUNING_STEPS: usize = 8;

/// The rules of a law under the general rules.
fn smooth_rules(general: &IslandRules) -> IslandRules {
    use Op::*;
    let mut ops = general.operators.ops.clone();
    ops.retain(|op| matches!(op, Add | Sub | Mul | Div | Square | Cube | Sqrt | Pow | Exp | Log | Sin | Cos | Hinge));
    IslandRules {
        penalty: PENALTY,
        max_terms: TERMS.min(general.max_terms),
        robustness: 0.0,
        operators: Operators { ops, ..general.operators },
    }
}

/// The best few smooth terms, given a `general` model of terms of any kind.
pub(super) fn find<'a>(general: &Island<'a>, watch: &Watch) -> Island<'a> {
    let mut law = Island::new(general.space, general.sample, smooth_rules(&general.rules), general.rng.clone());
    let seeds = law.admissible(seeds(general, watch));
    law.select(0, &seeds, watch);
    law.tune(0, TUNING_STEPS);
    let generations = (15.0 * general.space.effort.min(4.0)).ceil() as usize;
    for _ in 0..ROUNDS {
        // Far from the general model's error, more generations will not get there.
        if law.generation == 0 || law.loss() < 4.0 * general.loss() {
            law.evolve(generations, &watch.quiet());
            law.tune(0, TUNING_STEPS);
        }
    }
    law
}

/// A product of powers, many monomials, and the general model's own terms.
fn seeds(general: &Island, watch: &Watch) -> Vec<Formula> {
    let variables = leading_variables(general);
    let mut seeds = Vec::from_iter(power_product(general, &variables, watch));
    seeds.extend(bent_monomials(general, &variables));
    seeds.extend(general.equations[0].terms.iter().map(|term| Formula::clone(&term.formula)));
    seeds
}

/// The numbers in the terms that matter most.
fn leading_variables(general: &Island) -> Vec<u32> {
    let equation = &general.equations[0];
    let mut order: Vec<usize> = (0..equation.terms.len()).collect();
    order.sort_descending(|&index| equation.drop_cost(index));
    let mut variables = Vec::new();
    for id in order.into_iter().flat_map(|index| equation.terms[index].formula.variables()) {
        if general.space.is_number(id) && !variables.contains(&id) && variables.len() < VARIABLES {
            variables.push(id);
        }
    }
    variables.sort_unstable();
    variables
}

/// `product` times `base` to a power, which is snapped to a multiple of one half where it is near one.
fn times_power(product: Formula, base: Formula, exponent: f64) -> Formula {
    let snapped = (2.0 * exponent).round() / 2.0;
    let size = snapped.abs();
    if (exponent - snapped).abs() > 0.04 || size > 8.0 {
        return product.with(Op::Mul, base.with(Op::Pow, Formula::constant(exponent)));
    }
    let op = if snapped < 0.0 { Op::Div } else { Op::Mul };
    if size.fract() > 0.0 {
        return product.with(op, base.with(Op::Pow, Formula::constant(size)));
    }
    (0..size as usize).fold(product, |product, _| product.with(op, base.clone()))
}

/// Every product of small powers of up to three variables.
fn monomials(variables: &[u32]) -> Vec<Formula> {
    let mut monomials = vec![Formula::constant(1.0)];
    for &id in variables {
        let mut longer = Vec::new();
        for monomial in monomials.iter().filter(|monomial| monomial.variables().len() < MONOMIAL_VARIABLES) {
            for power in [1.0, 2.0, -1.0] {
                longer.push(times_power(monomial.clone(), Formula::variable(id), power));
            }
        }
        monomials.append(&mut longer);
    }
    monomials
}

/// The first few functions of one column within the general model's terms.
fn bends(general: &Island) -> Vec<Formula> {
    let mut bends = Vec::new();
    for term in &general.equations[0].terms {
        for root in 0..term.formula.size() {
            let part = term.formula.subtree(root);
            let is_bend = part.variables().len() == 1 && part.root().arity() == 1;
            if is_bend && bends.len() < BENDS && !bends.contains(&part) {
                bends.push(part);
            }
        }
    }
    bends
}

/// Each monomial, times each bend that the general model has, and alone.
fn bent_monomials(general: &Island, variables: &[u32]) -> Vec<Formula> {
    let monomials = monomials(variables);
    let mut formulas = Vec::new();
    for bend in bends(general) {
        formulas.extend(monomials.iter().map(|monomial| monomial.clone().with(Op::Mul, bend.clone())));
    }
    formulas.extend(monomials);
    formulas
}

/// The logarithms of simple factors of one or two variables.
fn log_factors(variables: &[u32]) -> Vec<Formula> {
    use Op::*;
    let mut arguments = Vec::new();
    let mut factors = Vec::new();
    for (i, &id) in variables.iter().enumerate() {
        let x = Formula::variable(id);
        arguments.push(x.clone());
        factors.push(x.clone());
        for &other in &variables[..i] {
            let y = Formula::variable(other);
            let pair = |op| y.clone().with(op, x.clone());
            arguments.extend([pair(Mul), pair(Div), x.clone().with(Div, y.clone()), pair(Sub)]);
            for op in [Add, Sub] {
                factors.push(pair(op));
                factors.push(y.clone().then(Square).with(op, x.clone().then(Square)));
            }
        }
    }
    let mut logs = Vec::new();
    for argument in arguments {
        factors.extend([Log, Sin, Cos].map(|op| argument.clone().then(op)));
        for inner in [argument.clone(), argument.clone().then(Square), argument.clone().then(Exp)] {
            factors.extend([Add, Sub].map(|op| Formula::constant(1.0).with(op, inner.clone())));
        }
        // These are the logarithms of exponentials.
        logs.extend([argument.clone().then(Square), argument]);
    }
    logs.extend(factors.into_iter().map(|factor| factor.then(Log)));
    logs
}

/// The rows of a linear search for ln|target|.
///
/// It is one Gauss-Newton step around the general model's prediction p: the response ln|p| + (y − p)/p has weight p².
fn log_sample(general: &Island) -> SymbolicSample {
    let sample = general.sample;
    let offset = general.space.target_offset as f32;
    let mut log_response = Vec::new();
    let mut weights = Vec::new();
    let predictors = general.equations[0].predictor.iter();
    for ((&predictor, &response), &weight) in predictors.zip(&sample.responses[0]).zip(&sample.weights) {
        let prediction = predictor + offset;
        let error = response - predictor;
        let is_reliable = prediction.abs() > 3.0 * error.abs() && prediction.abs() > 0.03;
        if is_reliable {
            log_response.push(prediction.abs().ln() + error / prediction);
            weights.push(weight * prediction * prediction);
        } else {
            log_response.push(0.0);
            weights.push(0.0);
        }
    }
    let mean_weight = weights.iter().sum::<f32>() / weights.len() as f32;
    for weight in &mut weights {
        *weight /= mean_weight;
    }
    SymbolicSample {
        data: sample.data.clone(),
        bins: Vec::new(),
        responses: vec![log_response],
        weights,
        is_uniform: false,
        prior: 0.0,
        offsets: None,
        objective: sample.objective.clone(),
        exact_response: None,
        effective_rows: sample.effective_rows,
    }
}

/// The best product of powers of simple factors.
fn power_product(general: &Island, variables: &[u32], watch: &Watch) -> Option<Formula> {
    let sample = log_sample(general);
    let rules = IslandRules { max_terms: FACTORS, ..smooth_rules(&general.rules) };
    let mut island = Island::new(general.space, &sample, rules, general.rng.clone());
    island.insert(0, variables.iter().map(|&id| Formula::variable(id).then(Op::Log)).collect());
    island.select(0, &log_factors(variables), watch);
    let equation = &island.equations[0];
    let mut powers = Formula::constant(1.0);
    let mut exponentials = Vec::new();
    for (term, coef) in equation.terms.iter().zip(&equation.coefs[1..]) {
        let exponent = coef / term.scale;
        if *term.formula.root() == Node::Op(Op::Log) {
            let base = term.formula.subtree(term.formula.size() - 2);
            powers = times_power(powers, base, exponent);
        } else {
            exponentials.push(Formula::constant(exponent).with(Op::Mul, Formula::clone(&term.formula)).then(Op::Exp));
        }
    }
    Formula::product(std::iter::once(powers).chain(exponentials))
}
