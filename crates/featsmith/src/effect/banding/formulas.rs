//! Which bands take the place of a feature, and how bands that are cut go from one model to the next.

use crate::effect::form::{Form, category};
use crate::formula::{Formula, Node, Op, Side, Slots, Spline};
use crate::table::Schema;

/// The bands or the table, without values, that take the place of a feature. A surface that `is_map` becomes zones.
pub fn banded_formula(feature: &Formula, is_map: bool, schema: &Schema) -> String {
    if feature.steps().is_some() {
        return feature.text(schema);
    }
    let variables: Vec<Formula> = feature.variables().into_iter().map(Formula::variable).collect();
    let is_category = |argument: &Formula| category(argument, schema).is_some();
    let is_plain =
        |only: &Formula| !(is_category(only) && feature.is_condition() || feature.splines().any(Spline::is_banded));
    let arguments = match &variables[..] {
        [only] if is_plain(only) => variables.clone(),
        _ => arguments_of(feature, schema),
    };
    let side = |argument: &Formula| match argument.nodes() {
        [Node::Spline(_)] => argument.text(schema),
        _ if is_category(argument) => argument.text(schema),
        _ => format!("bands({})", argument.text(schema)),
    };
    let list = |formulas: &[Formula]| Vec::from_iter(formulas.iter().map(|formula| formula.text(schema))).join(", ");
    match &arguments[..] {
        [_, _] if is_map => format!("zones({})", list(&arguments)),
        [only] if !is_category(only) => side(only),
        [first, second] => format!("lookup({}, {})", side(first), side(second)),
        _ => format!("lookup({})", list(&variables)),
    }
}

/// What a feature is a function of: its conditions together, its other closed factors together, and the sides of the rest.
fn arguments_of(feature: &Formula, schema: &Schema) -> Vec<Formula> {
    let mut conditions = Vec::new();
    let mut closed = Vec::new();
    let mut sides = Vec::new();
    for factor in feature.factors() {
        match factor.slots() {
            Some((Slots::Bands(bands), _)) if bands.sides.len() == 1 => sides.push(factor),
            Some((slots, _)) if slots.are_effects() => sides.extend(factor.axes(schema)),
            _ if factor.is_condition() => conditions.push(factor),
            _ => closed.push(factor),
        }
    }
    closed.retain(|factor| !factor.variables().is_empty());
    Formula::product(conditions).into_iter().chain(Formula::product(closed).map(unwrapped)).chain(sides).collect()
}

/// Without the outer functions that only rise, so that edges are in the quantity's own units.
fn unwrapped(quantity: Formula) -> Formula {
    match quantity.root() {
        Node::Op(Op::Log | Op::Sqrt | Op::Exp | Op::Sigmoid) => unwrapped(quantity.subtree(quantity.size() - 2)),
        _ => quantity,
    }
}

/// The bands of an `old` model, as those of the same `form` in a new schema. `None` where its slots would differ.
pub fn carried_bands(form: &Form, schema: &Schema, old: &Spline, old_schema: &Schema) -> Option<Spline> {
    form.bands.as_ref().filter(|bands| old.is_banded() && bands.sides.len() == old.sides.len())?;
    let mut sides = Vec::new();
    for (argument, old_side) in form.arguments().into_iter().zip(&old.sides) {
        let side = match (old_side, category(&argument, schema)) {
            (Side::Bands { edges, .. }, None) => Side::of_bands(argument, edges.clone(), schema),
            (Side::Levels { variable: old_variable, codes }, Some(variable)) => {
                let (levels, old_levels) =
                    (schema.variable(variable).levels()?, old_schema.variable(*old_variable).levels()?);
                let code =
                    |&old: &u32| Some(levels.iter().position(|level| *level == old_levels[old as usize])? as u32);
                let codes = codes.iter().map(code).collect::<Option<Vec<u32>>>().filter(|codes| codes.is_sorted())?;
                Side::Levels { variable, codes }
            }
            _ => return None,
        };
        let specials = |side: &Side| Vec::from_iter(side.specials().iter().map(|special| special.value));
        (specials(&side) == specials(old_side)).then_some(())?;
        sides.push(side);
    }
    Some(Spline { sides, values: Vec::new(), rows: Vec::new(), ..old.clone() })
}
