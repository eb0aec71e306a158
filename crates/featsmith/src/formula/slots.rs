//! A feature as the values that a reader looks up, and the axes that it is drawn over.

use std::sync::Arc;

use super::{Cell, Formula, Lookup, LookupKind, Node, Side, Spline};
use crate::table::{Schema, stats};

/// The values of a curve, a surface or a table. A table has a slot for each cell, and a last one for all other rows.
#[derive(Clone, Debug)]
pub enum Slots {
    /// A curve or a surface.
    Spline(Arc<Spline>),
    /// Bands, with a slot for each patch.
    Bands(Arc<Spline>),
    /// A table.
    Table(Arc<Lookup>),
}

impl Slots {
    /// Those of a formula that is one curve, surface or table, and nothing else.
    fn of(formula: &Formula) -> Option<Self> {
        match formula.nodes() {
            [Node::Spline(spline)] if spline.is_banded() => Some(Self::Bands(Arc::clone(spline))),
            [Node::Spline(spline)] => Some(Self::Spline(Arc::clone(spline))),
            [Node::Lookup(table)] => Some(Self::Table(Arc::clone(table))),
            _ => None,
        }
    }

    /// The value in each slot.
    pub fn values(&self) -> Vec<f64> {
        match self {
            Self::Spline(spline) => spline.values.clone(),
            Self::Bands(bands) => bands.patch_values(),
            Self::Table(table) => table.cells.iter().map(|cell| cell.value).chain([table.prior]).collect(),
        }
    }

    /// The training rows in each slot, or nearest to it.
    pub fn rows(&self) -> Vec<u32> {
        match self {
            Self::Spline(spline) => spline.rows.clone(),
            Self::Bands(bands) => bands.patch_rows(),
            Self::Table(table) => table.cells.iter().map(|cell| cell.rows).chain([0]).collect(),
        }
    }

    /// The least and greatest value among the slots that training rows fell in.
    pub fn range_in_training(&self) -> (f64, f64) {
        let used = self.values().into_iter().zip(self.rows()).filter(|&(_, rows)| rows > 0);
        stats::range(&Vec::from_iter(used.map(|(value, _)| value)))
    }

    /// The curve, surface, bands or table with these values in its slots.
    pub fn with_values(&self, values: &[f64]) -> Formula {
        match self {
            Self::Spline(spline) => Formula::spline(Spline { values: values.to_vec(), ..Spline::clone(spline) }),
            Self::Bands(bands) => Formula::spline(bands.with_patch_values(values)),
            Self::Table(table) => {
                let cells = table.cells.iter().zip(values).map(|(cell, &value)| Cell { value, ..*cell }).collect();
                Formula::lookup(Lookup { cells, prior: values[table.cells.len()], ..Lookup::clone(table) })
            }
        }
    }

    /// Where a slot lies on each axis, in words.
    pub fn labels(&self, slot: usize, schema: &Schema) -> Vec<String> {
        match self {
            Self::Spline(spline) => spline.labels(slot, schema),
            Self::Bands(bands) => bands.patch_labels(slot, schema),
            Self::Table(table) => {
                let Some(cell) = table.cells.get(slot) else { return vec!["any other".to_owned()] };
                let positions = table.axes.iter().zip(table.positions(cell.key));
                positions.map(|(axis, position)| axis.label(position, schema)).collect()
            }
        }
    }

    /// Whether each value was fitted to the target, and not only one coefficient for all.
    pub fn are_effects(&self) -> bool {
        !matches!(self, Self::Table(table) if table.kind != LookupKind::Effect)
    }
}

impl Formula {
    /// Its slots and their closed factor, if it is one curve, surface or table, perhaps times a closed form.
    pub fn slots(&self) -> Option<(Slots, Option<Self>)> {
        let is_fitted = |factor: &Self| Slots::of(factor).is_some_and(|slots| slots.are_effects() || self.size() == 1);
        let (fitted, closed): (Vec<Self>, Vec<Self>) = self.factors().into_iter().partition(is_fitted);
        let [only_fitted] = &fitted[..] else { return None };
        Some((Slots::of(only_fitted)?, Self::product(closed)))
    }

    /// Its slots, if it is bands or a table of effects and nothing else. Each row then lies in just one.
    pub fn steps(&self) -> Option<Slots> {
        Slots::of(self).filter(|slots| slots.are_effects() && !matches!(slots, Slots::Spline(_)))
    }

    /// Whether it is a truth value, or a product of such.
    pub fn is_condition(&self) -> bool {
        self.factors().iter().all(Self::is_boolean)
    }

    /// What it is drawn over: the sides of its curve or surface, the columns of its table, the one number that a closed
    /// form reads, or else the closed form itself.
    pub fn axes(&self, schema: &Schema) -> Vec<Self> {
        match self.slots() {
            Some((Slots::Spline(spline) | Slots::Bands(spline), _)) => {
                spline.sides.iter().map(Side::argument).collect()
            }
            Some((Slots::Table(table), _)) => table.axes.iter().map(|axis| Self::variable(axis.variable)).collect(),
            None => match self.variables()[..] {
                [only] if schema.variable(only).levels().is_none() && !self.has_tokens() => vec![Self::variable(only)],
                _ => vec![self.clone()],
            },
        }
    }
}
