//! What tables and splines share: a feature takes the completed one, with its errors, scale and range.

use super::amend::{coefs_of, rescale, set_errors, widen};
use super::completion::{Completed, ScaledLeaf, SlotOrigin};
use super::splines::{self, SplineContext};
use super::tables::{self, LevelRules};
use super::{FeaturePair, bands, is_monotonic};
use crate::eval::Tape;
use crate::formula::{Node, Slots};
use crate::model::Model;
use crate::table::{Data, stats};

/// Completes a curve, surface or table of effects, and says what it kept.
pub(super) fn keep(new: &mut Model, old: &Model, pair: FeaturePair, data: &Data) -> Vec<String> {
    let before = &old.features()[pair.old];
    let Some((slots, factor)) = new.features()[pair.new].formula.slots() else { return Vec::new() };
    let Some((old_slots, _)) = before.formula.slots() else { return Vec::new() };
    let old_coefs = coefs_of(old, pair.old);
    let Some(output) = old_coefs.iter().position(|&coef| coef != 0.0) else { return Vec::new() };
    let old_coef = old_coefs[output];
    let coefs = coefs_of(new, pair.new);
    let coef = coefs[output];
    if coef == 0.0 && coefs.iter().any(|&other| other != 0.0) {
        // It now serves other classes, of which the old model knows nothing.
        return Vec::new();
    }
    let (least_factor, greatest_factor) = match &factor {
        Some(factor) => stats::range(&Tape::default().column(factor, data)),
        None => (1.0, 1.0),
    };
    // Where its factor never holds, a feature has learned nothing at all.
    let is_idle = least_factor == 0.0 && greatest_factor == 0.0;
    let completed = match (&slots, &old_slots) {
        (Slots::Table(table), Slots::Table(old_table)) if slots.are_effects() => tables::complete(
            ScaledLeaf { leaf: table, coef, schema: &new.schema },
            ScaledLeaf { leaf: old_table, coef: old_coef, schema: &old.schema },
            is_idle,
            &LevelRules::of(new, old, pair, output),
        ),
        (Slots::Spline(spline), Slots::Spline(old_spline)) => splines::complete(
            ScaledLeaf { leaf: spline, coef, schema: &new.schema },
            ScaledLeaf { leaf: old_spline, coef: old_coef, schema: &old.schema },
            SplineContext { data, is_idle, is_monotonic: is_monotonic(new) },
        ),
        (Slots::Bands(new_bands), Slots::Bands(old_bands)) => bands::complete(
            ScaledLeaf { leaf: new_bands, coef, schema: &new.schema },
            ScaledLeaf { leaf: old_bands, coef: old_coef, schema: &old.schema },
            is_monotonic(new),
        ),
        _ => None,
    };
    let Some(Completed { leaf, origins, labels }) = completed else { return Vec::new() };

    let errors = carried_errors(&origins, new.errors_of(pair.new, output), old.errors_of(pair.old, output));
    set_errors(new, pair.new, output, errors);
    let totals = &mut new.representation.features[pair.new].totals;
    if !totals.is_empty() {
        let of_slot =
            |origin: &SlotOrigin| if let SlotOrigin::New(slot) = origin { totals.get(*slot).copied() } else { None };
        *totals = origins.iter().map(|origin| of_slot(origin).unwrap_or_default()).collect();
    }
    let formula = &mut new.representation.features[pair.new].formula;
    if let Some(node) = formula.nodes().iter().position(holds_effects) {
        *formula = formula.replace(node, &leaf);
    }
    // The values are now effects as they stand.
    rescale(new, pair.new, output, coef);

    let (least, greatest) = leaf.slots().map_or((0.0, 0.0), |(slots, _)| stats::range(&slots.values()));
    let mut ends =
        vec![least * least_factor, least * greatest_factor, greatest * least_factor, greatest * greatest_factor];
    if factor.is_some() {
        let (old_least, old_greatest) = before.range;
        ends.extend([old_coef * old_least, old_coef * old_greatest]);
    }
    widen(new, old, pair.new, stats::range(&ends));
    labels
}

fn holds_effects(node: &Node) -> bool {
    match node {
        Node::Lookup(table) => Slots::Table(table.clone()).are_effects(),
        Node::Spline(_) => true,
        _ => false,
    }
}

/// Each slot's standard error, from the model that estimated it.
fn carried_errors(origins: &[SlotOrigin], new: Option<Vec<f64>>, old: Option<Vec<f64>>) -> Option<Vec<f64>> {
    let mut errors = Vec::new();
    for &origin in origins {
        let error = match (origin, &old) {
            (SlotOrigin::New(slot), _) => new.as_ref()?.get(slot)?,
            (SlotOrigin::Old(slot), Some(old)) => old.get(slot)?,
            // The last slot is for all other rows, and says how little is known without any.
            (SlotOrigin::Old(_), None) => new.as_ref()?.last()?,
        };
        errors.push(*error);
    }
    Some(errors)
}
