//! Looks for a simple exact law.
//!
//! Many laws are products of powers of simple factors, and so are linear in logarithms. A search there yields a
//! seed, and a short search for a few smooth terms does the rest.

use super::grammar::Rules;
use super::island::Island;
use super::sample::Sample;
use super::term::Term;
use crate::control::Watch;
use crate::formula::{Formula, Node, Op, Operators};
use crate::sorting::SortByNumber;

/// The most features of a law.
const TERMS: usize = 4;
/// The multiple of its code length that a term pays, which leaves no room to fit noise.
const PENALTY: f64 = 3.0;
/// The most variables among which factors are enumerated.
const VARIABLES: usize = 6;
/// The most bends that are tried as a factor of every monomial.
const BENDS: usize = 2;

/// The rules of a law under the general rules.
fn rules(general: &Rules) -> Rules {
    use Op::*;
    let mut ops = general.operators.ops.clone();
    ops.retain(|op| matches!(op, Add | Sub | Mul | Div | Square | Cube | Sqrt | Pow | Exp | Log | Sin | Cos | Hinge));
    Rules {
        penalty: PENALTY,
        cap: TERMS.min(general.cap),
        robustness: 0.0,
        operators: Operators { ops, ..general.operators },
    }
}

/// The best few smooth terms, given a `general` model of terms of any kind.
pub(super) fn find<'a>(general: &Island<'a>, cap: usize, watch: &Watch) -> Island<'a> {
    let (space, sample, equation) = (general.space, general.sample, &general.equations[0]);
    let variables = leading_variables(general);
    let mut law = Island::new(space, sample, rules(&Rules { cap, ..general.rules.clone() }), general.rng.clone());
    let seeds = power_product(general, &variables, watch).into_iter().chain(bent_monomials(general, &variables));
    let seeds = law.admissible(seeds.chain(equation.terms.iter().map(|term| Formula::clone(&term.formula))));
    law.select(0, &seeds, watch);
    law.tune(0, 8);
    for _ in 0..3 {
        // Far from the general model's error, more generations will not get there.
        if law.generation == 0 || law.loss() < 4.0 * general.loss() {
            law.evolve((15.0 * space.effort.min(4.0)).ceil() as usize, &watch.quiet());
            law.tune(0, 8);
        }
    }
    law
}

/// The numbers in the terms that matter most.
fn leading_variables(general: &Island) -> Vec<u32> {
    let equation = &general.equations[0];
    let mut order: Vec<usize> = (0..equation.terms.len()).collect();
    order.sort_descending(|&at| equation.drop_cost(at));
    let mut variables = Vec::new();
    for id in order.into_iter().flat_map(|i| equation.terms[i].formula.variables()) {
        if general.space.is_number(id) && !variables.contains(&id) && variables.len() < VARIABLES {
            variables.push(id);
        }
    }
    variables.sort_unstable();
    variables
}

/// `product` times `base` to a power, which is snapped to a multiple of one half where it is near one.
fn raise(product: Formula, base: Formula, exponent: f64) -> Formula {
    let snapped = (2.0 * exponent).round() / 2.0;
    let op = if snapped < 0.0 { Op::Div } else { Op::Mul };
    match snapped.abs() {
        size if (exponent - snapped).abs() > 0.04 || size > 8.0 => {
            product.with(Op::Mul, base.with(Op::Pow, Formula::constant(exponent)))
        }
        size if size.fract() > 0.0 => product.with(op, base.with(Op::Pow, Formula::constant(size))),
        size => (0..size as usize).fold(product, |product, _| product.with(op, base.clone())),
    }
}

/// Every product of small powers of up to three variables.
fn monomials(variables: &[u32]) -> Vec<Formula> {
    let mut made = vec![(Formula::constant(1.0), 0)];
    for &id in variables {
        let open: Vec<_> = made.iter().filter(|(_, used)| *used < 3).cloned().collect();
        for (start, used) in open {
            made.extend([1.0, 2.0, -1.0].map(|power| (raise(start.clone(), Formula::variable(id), power), used + 1)));
        }
    }
    made.into_iter().map(|(monomial, _)| monomial).collect()
}

/// Each monomial, alone and times each bend of one column that the general model has.
fn bent_monomials(general: &Island, variables: &[u32]) -> Vec<Formula> {
    let (plain, mut bends) = (monomials(variables), Vec::new());
    let parts = |formula: &Formula| (0..formula.size()).map(|root| formula.subtree(root)).collect::<Vec<_>>();
    for factor in general.equations[0].terms.iter().flat_map(|term| parts(&term.formula)) {
        let is_bend = factor.variables().len() == 1 && factor.root().arity() == 1;
        if is_bend && bends.len() < BENDS && !bends.contains(&factor) {
            bends.push(factor);
        }
    }
    let bent = bends.iter().flat_map(|bend| plain.iter().map(|monomial| monomial.clone().with(Op::Mul, bend.clone())));
    bent.collect::<Vec<_>>().into_iter().chain(plain).collect()
}

/// The logarithms of simple factors of one or two variables.
fn log_factors(variables: &[u32]) -> Vec<Formula> {
    use Op::*;
    let (mut arguments, mut factors) = (Vec::new(), Vec::new());
    for (i, x) in variables.iter().map(|&id| Formula::variable(id)).enumerate() {
        arguments.push(x.clone());
        factors.push(x.clone());
        for y in variables[..i].iter().map(|&id| Formula::variable(id)) {
            let pair = |op| y.clone().with(op, x.clone());
            arguments.extend([pair(Mul), pair(Div), x.clone().with(Div, y.clone()), pair(Sub)]);
            factors.extend(
                [Add, Sub]
                    .into_iter()
                    .flat_map(|op| [pair(op), y.clone().then(Square).with(op, x.clone().then(Square))]),
            );
        }
    }
    let mut logs = Vec::new();
    for argument in arguments {
        factors.extend([Log, Sin, Cos].map(|op| argument.clone().then(op)));
        for inner in [argument.clone(), argument.clone().then(Square), argument.clone().then(Exp)] {
            factors.extend([Add, Sub].map(|op| Formula::constant(1.0).with(op, inner.clone())));
        }
        logs.extend([argument.clone().then(Square), argument]);
    }
    logs.extend(factors.into_iter().map(|factor| factor.then(Log)));
    logs
}

/// The best product of powers of simple factors, by a linear search for ln|target|.
fn power_product(general: &Island, variables: &[u32], watch: &Watch) -> Option<Formula> {
    let (space, sample) = (general.space, general.sample);
    let offset = (space.target_scaling.0 / space.target_scaling.1) as f32;
    // One Gauss-Newton step around the general model's prediction p: the goal ln|p| + (y − p)/p has weight p².
    let (mut goals, mut weights) = (Vec::new(), Vec::new());
    for ((&sum, &goal), &weight) in general.equations[0].sums.iter().zip(&sample.goals[0]).zip(&sample.weights) {
        let (size, error) = (sum + offset, goal - sum);
        let reliable = size.abs() > 3.0 * error.abs() && size.abs() > 0.03;
        goals.push(if reliable { size.abs().ln() + error / size } else { 0.0 });
        weights.push(if reliable { weight * size * size } else { 0.0 });
    }
    let mean = weights.iter().sum::<f32>() / weights.len() as f32;
    weights.iter_mut().for_each(|weight| *weight /= mean);
    let logs = Sample {
        data: sample.data.clone(),
        bins: Vec::new(),
        goals: vec![goals],
        weights,
        is_uniform: false,
        prior: 0.0,
        offsets: None,
        objective: sample.objective.clone(),
        response: None,
        ..*sample
    };
    let mut island = Island::new(space, &logs, Rules { cap: 8, ..rules(&general.rules) }, general.rng.clone());
    let plain = variables.iter().map(|&id| Formula::variable(id).then(Op::Log));
    island.insert(0, plain.collect());
    island.select(0, &log_factors(variables), watch);
    let (equation, mut exponentials) = (&island.equations[0], Vec::new());
    let extend = |so_far: Formula, (term, coef): (&Term, &f64)| match term.formula.root() {
        Node::Op(Op::Log) => raise(so_far, term.formula.subtree(term.formula.size() - 2), coef / term.scale),
        _ => {
            exponentials
                .push(Formula::constant(coef / term.scale).with(Op::Mul, Formula::clone(&term.formula)).then(Op::Exp));
            so_far
        }
    };
    let powers = equation.terms.iter().zip(&equation.coefs[1..]).fold(Formula::constant(1.0), extend);
    Formula::product(std::iter::once(powers).chain(exponentials))
}
