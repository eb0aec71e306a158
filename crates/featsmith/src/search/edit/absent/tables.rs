//! The cells of tables that no new row falls in.

use std::collections::HashMap;

use super::FeaturePair;
use super::amend::coefs_of;
use super::completion::{Completed, DIGITS, MeanChange, ScaledLeaf, SlotOrigin};
use super::union::TableUnion;
use crate::formula::{Axis, Bins, Cell, Formula, Lookup, LookupKind, Node, Side, Spline};
use crate::model::Model;
use crate::table::stats;

/// What rules such as `shop == "a"` add to each level beside a table of that one column, in each model. A table and
/// its rules can trade effects, so only their sums compare.
#[derive(Default)]
pub(super) struct LevelRules {
    new: HashMap<String, f64>,
    old: HashMap<String, f64>,
}

impl LevelRules {
    pub fn of(new: &Model, old: &Model, pair: FeaturePair, output: usize) -> Self {
        Self { new: Self::beside(new, pair.new, output), old: Self::beside(old, pair.old, output) }
    }

    fn beside(model: &Model, feature: usize, output: usize) -> HashMap<String, f64> {
        let mut effects = HashMap::new();
        let [Node::Lookup(table)] = model.features()[feature].formula.nodes() else { return effects };
        let [axis @ Axis { bins: Bins::Levels(_), .. }] = &table.axes[..] else { return effects };
        for (position, rule) in model.features().iter().enumerate() {
            if let [Node::Equals(variable, code)] = *rule.formula.nodes()
                && variable == axis.variable
            {
                let coef = coefs_of(model, position)[output];
                *effects.entry(axis.label(code as u32, &model.schema)).or_default() += coef;
            }
        }
        effects
    }

    /// By how much the rules of a cell's level have risen.
    fn change(&self, label: &str) -> f64 {
        self.new.get(label).unwrap_or(&0.0) - self.old.get(label).unwrap_or(&0.0)
    }
}

/// The new table of effects with the old cells that it lacks, if there are any.
pub(super) fn complete(
    new: ScaledLeaf<Lookup>,
    old: ScaledLeaf<Lookup>,
    is_idle: bool,
    rules: &LevelRules,
) -> Option<Completed> {
    let mut union = TableUnion::of(new.leaf, new.schema, old.leaf, old.schema)?;
    if is_idle {
        union.new.clear();
    }
    let old_effect =
        |key: u64, slot: usize| old.coef * old.leaf.cells[slot].value - rules.change(&union.label(key, new.schema));
    let new_effect = |slot: usize| new.coef * new.leaf.cells[slot].value;
    let mut drift = Drift::default();
    for (&key, &slot) in &union.new {
        if let Some(&before) = union.old.get(&key) {
            let rows = new.leaf.cells[slot].rows.into();
            drift.add(&union.table.positions(key), new_effect(slot) - old_effect(key, before), rows);
        }
    }

    let origins = union.origins()?;
    let mut cells = Vec::new();
    for (&key, &origin) in &origins {
        cells.push(match origin {
            SlotOrigin::New(slot) => Cell { key, value: new_effect(slot), ..new.leaf.cells[slot] },
            SlotOrigin::Old(slot) => {
                let value = old_effect(key, slot) + drift.of_cell(&union.table.positions(key));
                Cell { key, value: stats::round_digits(value, DIGITS), ..old.leaf.cells[slot] }
            }
        });
    }
    // The prior has the slot after the last cell.
    let (prior, prior_origin) = if is_idle {
        (old.coef * old.leaf.prior, SlotOrigin::Old(old.leaf.cells.len()))
    } else {
        (new.coef * new.leaf.prior, SlotOrigin::New(new.leaf.cells.len()))
    };
    Some(Completed {
        labels: union.kept_labels(new.schema),
        origins: origins.into_values().chain([prior_origin]).collect(),
        leaf: Formula::lookup(Lookup { cells, prior, ..union.table }),
    })
}

/// Gives each `frequency` and `group_mean` in a feature the old cells that it lacks, and says which those are.
pub(super) fn keep_statistics(new: &mut Model, old: &Model, pair: FeaturePair) -> Vec<String> {
    let mut old_tables = old.features()[pair.old].formula.lookups().filter(|table| is_statistic(table));
    let schema = &new.schema;
    let mut labels = Vec::new();
    let formula = &mut new.representation.features[pair.new].formula;
    *formula = with_tables(formula, &mut |table| {
        if !is_statistic(table) {
            return None;
        }
        let old_table = old_tables.next()?;
        let union = TableUnion::of(table, schema, old_table, &old.schema)?;
        let cells = cells_as_they_are(&union, table, old_table)?;
        labels.extend(union.kept_labels(schema));
        Some(Lookup { cells, ..union.table })
    });
    labels
}

fn is_statistic(table: &Lookup) -> bool {
    matches!(table.kind, LookupKind::Frequency | LookupKind::GroupMean(_))
}

/// The cells of the union of two tables with their values unchanged, unless the new table has them all.
fn cells_as_they_are(union: &TableUnion, new: &Lookup, old: &Lookup) -> Option<Vec<Cell>> {
    let cell = |(key, origin): (u64, SlotOrigin)| match origin {
        SlotOrigin::New(slot) => Cell { key, ..new.cells[slot] },
        SlotOrigin::Old(slot) => Cell { key, ..old.cells[slot] },
    };
    Some(union.origins()?.into_iter().map(cell).collect())
}

/// The formula with each table that `change` has another for replaced, in the order of [`Formula::lookups`].
fn with_tables(formula: &Formula, change: &mut dyn FnMut(&Lookup) -> Option<Lookup>) -> Formula {
    let mut changed = formula.clone();
    for (position, node) in formula.nodes().iter().enumerate() {
        if let Node::Lookup(table) = node
            && let Some(table) = change(table)
        {
            changed.set(position, Node::Lookup(table.into()));
        }
    }
    for (position, node) in formula.nodes().iter().enumerate() {
        let Node::Spline(spline) = node else { continue };
        let mut spline = Spline::clone(spline);
        for side in &mut spline.sides {
            if let Side::Knots { quantity, .. } = side {
                *quantity = with_tables(quantity, change);
            }
        }
        changed.set(position, Node::Spline(spline.into()));
    }
    changed
}

/// How far the cells that both tables have moved on average: in all, and at each position of each axis.
#[derive(Default)]
struct Drift {
    overall: MeanChange,
    by_position: HashMap<(usize, u32), MeanChange>,
}

impl Drift {
    fn add(&mut self, positions: &[u32], change: f64, rows: f64) {
        self.overall.add(change, rows);
        for (axis, &position) in positions.iter().enumerate() {
            self.by_position.entry((axis, position)).or_default().add(change, rows);
        }
    }

    /// What a cell at these positions would have moved by, if the axes add up.
    fn of_cell(&self, positions: &[u32]) -> f64 {
        let overall = self.overall.value();
        let known =
            positions.iter().enumerate().filter_map(|(axis, &position)| self.by_position.get(&(axis, position)));
        overall + known.map(|mean| mean.value() - overall).sum::<f64>()
    }
}
