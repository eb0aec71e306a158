//! The cells of tables that no new row falls in.

use std::collections::{BTreeMap, HashMap};

use super::{Completed, DIGITS, Mean, Origin, Pair, Scaled, coefs_of};
use crate::formula::{Axis, Bins, Cell, Formula, Lookup, LookupKind, Node, Side, Spline};
use crate::model::Model;
use crate::table::{Schema, stats};

/// What rules such as `shop == "a"` add to each level beside a table of that one column, in each model. A table and
/// its rules can trade effects, so only their sums compare.
#[derive(Default)]
pub(super) struct Rules {
    new: HashMap<String, f64>,
    old: HashMap<String, f64>,
}

impl Rules {
    pub fn of(new: &Model, old: &Model, pair: Pair, output: usize) -> Self {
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
pub(super) fn complete(new: Scaled<Lookup>, old: Scaled<Lookup>, is_idle: bool, rules: &Rules) -> Option<Completed> {
    let mut union = Union::of(new.values, new.schema, old.values, old.schema)?;
    if is_idle {
        union.new.clear();
    }
    let old_effect =
        |key: u64, slot: usize| old.coef * old.values.cells[slot].value - rules.change(&union.label(key, new.schema));
    let new_effect = |slot: usize| new.coef * new.values.cells[slot].value;
    let mut drift = Drift::default();
    for (&key, &slot) in &union.new {
        if let Some(&before) = union.old.get(&key) {
            let rows = new.values.cells[slot].rows.into();
            drift.add(&union.table.positions(key), new_effect(slot) - old_effect(key, before), rows);
        }
    }
    let origins = union.origins()?;
    let cell = |(&key, origin): (&u64, &Origin)| match *origin {
        Origin::New(slot) => Cell { key, value: new_effect(slot), ..new.values.cells[slot] },
        Origin::Old(slot) => {
            let value = old_effect(key, slot) + drift.at(&union.table.positions(key));
            Cell { key, value: stats::round_digits(value, DIGITS), ..old.values.cells[slot] }
        }
    };
    let (prior, last) = if is_idle {
        (old.coef * old.values.prior, Origin::Old(old.values.cells.len()))
    } else {
        (new.coef * new.values.prior, Origin::New(new.values.cells.len()))
    };
    Some(Completed {
        leaf: Formula::lookup(Lookup { cells: origins.iter().map(cell).collect(), prior, ..union.table.clone() }),
        labels: union.kept_labels(new.schema),
        origins: origins.into_values().chain([last]).collect(),
    })
}

/// Gives each `frequency` and `group_mean` in a feature the old cells that it lacks, and says which those are.
pub(super) fn keep_statistics(new: &mut Model, old: &Model, pair: Pair) -> Vec<String> {
    let is_statistic = |table: &Lookup| matches!(table.kind, LookupKind::Frequency | LookupKind::GroupMean(_));
    let mut earlier = old.features()[pair.old].formula.lookups().filter(|table| is_statistic(table));
    let (schema, mut labels) = (&new.schema, Vec::new());
    let mut complete = |table: &Lookup| {
        if !is_statistic(table) {
            return None;
        }
        let before = earlier.next()?;
        let union = Union::of(table, schema, before, &old.schema)?;
        let cell = |(key, origin): (u64, Origin)| match origin {
            Origin::New(slot) => Cell { key, ..table.cells[slot] },
            Origin::Old(slot) => Cell { key, ..before.cells[slot] },
        };
        let cells = union.origins()?.into_iter().map(cell).collect();
        labels.extend(union.kept_labels(schema));
        Some(Lookup { cells, ..union.table })
    };
    let formula = &mut new.representation.features[pair.new].formula;
    *formula = with_tables(formula, &mut complete);
    labels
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

/// The cells of a new table and of an old one, on axes that have room for both.
struct Union {
    /// It has those axes, and no cell.
    table: Lookup,
    /// For each key, its slot in that table.
    new: BTreeMap<u64, usize>,
    old: BTreeMap<u64, usize>,
}

impl Union {
    fn of(new: &Lookup, schema: &Schema, old: &Lookup, old_schema: &Schema) -> Option<Self> {
        if new.axes.len() != old.axes.len() {
            return None;
        }
        let axes: Vec<Axis> = new.axes.iter().zip(&old.axes).map(|(new, old)| widened(new, old)).collect();
        Lookup::key_count(&axes)?;
        Some(Self {
            new: slots_by_key(new, schema, &axes, schema),
            old: slots_by_key(old, old_schema, &axes, schema),
            table: Lookup { axes, cells: Vec::new(), ..*new },
        })
    }

    /// Where each cell comes from, unless the new table has them all.
    fn origins(&self) -> Option<BTreeMap<u64, Origin>> {
        let mut origins: BTreeMap<u64, Origin> =
            self.old.iter().map(|(&key, &slot)| (key, Origin::Old(slot))).collect();
        origins.extend(self.new.iter().map(|(&key, &slot)| (key, Origin::New(slot))));
        (origins.len() > self.new.len()).then_some(origins)
    }

    fn label(&self, key: u64, schema: &Schema) -> String {
        let places = self.table.axes.iter().zip(self.table.positions(key));
        places.map(|(axis, position)| axis.label(position, schema)).collect::<Vec<_>>().join(", ")
    }

    fn kept_labels(&self, schema: &Schema) -> Vec<String> {
        let kept = self.old.keys().filter(|key| !self.new.contains_key(key));
        kept.map(|&key| format!("`{}`", self.label(key, schema))).collect()
    }
}

/// The new axis, with any whole numbers that only the old one has. The schema already has the old levels.
fn widened(new: &Axis, old: &Axis) -> Axis {
    let mut axis = new.clone();
    if let (Bins::Values(values), Bins::Values(earlier)) = (&mut axis.bins, &old.bins) {
        values.extend(earlier);
        values.sort_by(f64::total_cmp);
        values.dedup();
        axis.is_exact |= old.is_exact;
    }
    axis
}

/// The slot of `table` that each key on other `axes` falls in.
fn slots_by_key(table: &Lookup, schema: &Schema, axes: &[Axis], axes_schema: &Schema) -> BTreeMap<u64, usize> {
    let matches: Vec<Vec<Vec<u32>>> =
        table.axes.iter().zip(axes).map(|(from, to)| matching_positions(from, schema, to, axes_schema)).collect();
    let mut slots = BTreeMap::new();
    for (slot, cell) in table.cells.iter().enumerate() {
        let mut keys = vec![0];
        for ((position, axis), matches) in table.positions(cell.key).into_iter().zip(axes).zip(&matches) {
            let longer = |key: u64| {
                matches[position as usize].iter().map(move |&to| key * u64::from(axis.size()) + u64::from(to))
            };
            keys = keys.into_iter().flat_map(longer).collect();
        }
        slots.extend(keys.into_iter().map(|key| (key, slot)));
    }
    slots
}

/// For each position of one axis, the positions of another that fall in it.
fn matching_positions(from: &Axis, schema: &Schema, to: &Axis, to_schema: &Schema) -> Vec<Vec<u32>> {
    let levels = schema.variable(from.variable).levels().unwrap_or_default();
    let codes: HashMap<&String, u32> = levels.iter().zip(0..).collect();
    let locate = from.locator();
    let sources: Vec<Option<u32>> = match (&to.bins, &from.bins) {
        (Bins::Levels(_), _) => {
            let levels = to_schema.variable(to.variable).levels().unwrap_or_default();
            levels.iter().map(|level| codes.get(level).copied()).collect()
        }
        (_, Bins::Levels(_)) => Vec::new(),
        (Bins::Values(values), Bins::Values(known)) => {
            let position = |value: &f64| known.binary_search_by(|other| other.total_cmp(value)).ok();
            values.iter().map(|value| position(value).map(|position| position as u32)).collect()
        }
        (Bins::Values(values), _) => values.iter().map(|&value| locate(value)).collect(),
        // A bin holds its upper edge.
        (Bins::Edges(edges), _) => edges.iter().chain([&f64::MAX]).map(|&edge| locate(edge)).collect(),
    };
    let mut matches = vec![Vec::new(); from.size() as usize];
    for (position, source) in (0..).zip(sources) {
        if let Some(source) = source {
            matches[source as usize].push(position);
        }
    }
    for (position, special) in (to.bin_count()..).zip(&to.special_values) {
        if let Some(source) = from.special_values.iter().position(|known| known == special) {
            matches[from.bin_count() as usize + source].push(position);
        }
    }
    matches[from.size() as usize - 1].push(to.size() - 1);
    matches
}

/// How far the cells that both tables have moved on average: in all, and at each position of each axis.
#[derive(Default)]
struct Drift {
    overall: Mean,
    by_position: HashMap<(usize, u32), Mean>,
}

impl Drift {
    fn add(&mut self, positions: &[u32], change: f64, rows: f64) {
        self.overall.add(change, rows);
        for (axis, &position) in positions.iter().enumerate() {
            self.by_position.entry((axis, position)).or_default().add(change, rows);
        }
    }

    /// What a cell at these positions would have moved by, if the axes add up.
    fn at(&self, positions: &[u32]) -> f64 {
        let overall = self.overall.value();
        let known =
            positions.iter().enumerate().filter_map(|(axis, &position)| self.by_position.get(&(axis, position)));
        overall + known.map(|mean| mean.value() - overall).sum::<f64>()
    }
}
