//! Sets of operators, as a user names them.

use std::mem::discriminant;
use std::slice;

use serde::{Deserialize, Serialize};

use super::Op::{Add, Bump, Cos, Cube, Div, Exp, Log, Mul, Pow, Sigmoid, Sin, Sqrt, Square, Sub};
use super::{Formula, Node, Op};
use crate::Result;
use crate::error::choose;

const PAPER: &[Op] = &[Add, Sub, Mul, Div, Square, Cube, Sqrt, Exp, Log, Sin, Cos];
const SMOOTH: &[Op] = &[Add, Sub, Mul, Div, Square, Cube, Sqrt, Pow, Exp, Log, Sin, Cos, Sigmoid, Bump];
/// The leaves that have fitted values.
const LEAVES: &[&str] = &["lookup", "curve", "surface"];

/// What one name stands for.
#[derive(Clone, Copy)]
struct OperatorGroup {
    ops: &'static [Op],
    leaves: &'static [&'static str],
}

/// The presets, and then each leaf and each operator alone.
fn named_groups() -> Vec<(&'static str, OperatorGroup)> {
    let mut groups = vec![
        ("paper", OperatorGroup { ops: PAPER, leaves: &[] }),
        ("smooth", OperatorGroup { ops: SMOOTH, leaves: &[] }),
        ("all", OperatorGroup { ops: &Op::ALL, leaves: LEAVES }),
    ];
    for leaf in LEAVES {
        groups.push((leaf, OperatorGroup { ops: &[], leaves: slice::from_ref(leaf) }));
    }
    for op in &Op::ALL {
        groups.push((op.name(), OperatorGroup { ops: slice::from_ref(op), leaves: &[] }));
    }
    groups
}

/// The operators that a search may use.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Operators {
    /// In the order of [`Op::ALL`].
    pub ops: Vec<Op>,
    /// Whether lookup tables may be leaves.
    pub lookup: bool,
    /// Whether curves may be.
    pub curve: bool,
    /// Whether surfaces may be.
    pub surface: bool,
}

impl Operators {
    /// The union of presets (`paper`, `smooth`, `all`) and operator names. An entry may list several with commas.
    pub fn parse<S: AsRef<str>>(names: &[S]) -> Result<Self> {
        let groups = named_groups();
        let mut chosen = Vec::new();
        for name in names.iter().flat_map(|entry| entry.as_ref().split(',')) {
            chosen.push(choose("operator", name.trim(), &groups)?);
        }
        let ops = Op::ALL.into_iter().filter(|op| chosen.iter().any(|group| group.ops.contains(op))).collect();
        let has = |leaf| chosen.iter().any(|group| group.leaves.contains(&leaf));
        Ok(Self { ops, lookup: has("lookup"), curve: has("curve"), surface: has("surface") })
    }

    /// Whether `op` may be used, at whatever arity.
    pub fn has(&self, op: Op) -> bool {
        let wanted = discriminant(&op.plain());
        self.ops.iter().any(|allowed| discriminant(allowed) == wanted)
    }

    /// Whether every part of `formula` may be used.
    pub fn allow(&self, formula: &Formula) -> bool {
        formula.nodes().iter().all(|node| match node {
            Node::Op(op) => self.has(*op),
            Node::Lookup(_) | Node::Tokens(_) => self.lookup,
            Node::Spline(spline) => {
                let is_allowed = if spline.sides.len() == 1 { self.curve } else { self.surface };
                is_allowed && spline.sides.iter().all(|side| self.allow(&side.argument()))
            }
            _ => true,
        })
    }
}
