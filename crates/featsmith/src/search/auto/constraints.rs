//! The one gate that every feature passes before it is priced.

use std::collections::BTreeSet;

use super::dates::holds_later;
use super::map::Map;
use crate::effect::{Form, Shape};
use crate::error::suggestion;
use crate::eval::Tape;
use crate::formula::{Course, Formula, Node, Op, Operators, Trend, Units};
use crate::options::{AutoOptions, Interactions};
use crate::search::monotony::Monotony;
use crate::search::problem::Problem;
use crate::table::{Data, Schema};
use crate::{Error, Result};

/// What a model may hold. The user's fixed features need only keep to the `rules`.
#[derive(Clone)]
pub(super) struct Constraints<'a> {
    pub schema: &'a Schema,
    pub operators: Operators,
    /// The most nodes in a feature.
    pub max_complexity: usize,
    /// The most features in all, and in one linear predictor.
    pub max_features: usize,
    pub per_predictor: usize,
    /// `None` where the user set none.
    pub rules: Option<UserRules<'a>>,
    /// The one feature that may read the coordinates.
    pub map: Option<Map>,
}

/// The user's `monotonic_cst`, `interaction_cst` and `units`.
#[derive(Clone)]
pub(super) struct UserRules<'a> {
    schema: &'a Schema,
    monotony: &'a Monotony,
    interactions: Option<Interactions>,
    /// The coordinates that the user names, which count as one column.
    coordinates: Vec<String>,
    units: Units,
}

impl<'a> UserRules<'a> {
    /// Refuses a column that the table lacks, and a unit that cannot be read.
    pub fn new(problem: &'a Problem, settings: &AutoOptions) -> Result<Option<Self>> {
        let schema = &problem.schema;
        let monotony = &problem.monotony;
        let interactions = settings.interaction_cst.clone();
        if let Some(Interactions::Lists(lists)) = &interactions {
            check_names(lists, schema)?;
        }
        let is_needed = !monotony.is_empty() || interactions.is_some() || !settings.units.is_empty();
        let coordinates = settings.coordinates.clone().unwrap_or_default();
        let units = Units::new(&settings.units, schema)?;
        Ok(is_needed.then_some(Self { schema, monotony, interactions, coordinates, units }))
    }

    /// How a form breaks them, if it does.
    pub fn breach(&self, form: &Form) -> Option<String> {
        if !self.columns_may_meet(form) {
            return Some("the constraint on interactions keeps its columns apart".to_owned());
        }
        self.breach_of_fixed(form)
    }

    /// The same for a fixed feature, which is the user's own choice, so that any columns may meet in it.
    pub fn breach_of_fixed(&self, form: &Form) -> Option<String> {
        if let Some(breach) = form.parts().iter().find_map(|part| self.units.breach(part)) {
            return Some(breach);
        }
        if self.slopes(form).contains(&Trend::Mixed) {
            let hint = if matches!(form.shape, Shape::Table(_)) { "; a curve can" } else { "" };
            return Some(format!("it cannot keep to the monotonic constraints{hint}"));
        }
        None
    }

    /// Whether the constraint on interactions lets one feature read all of a form's columns.
    fn columns_may_meet(&self, form: &Form) -> bool {
        let Some(interactions) = &self.interactions else { return true };
        let columns: BTreeSet<&String> =
            form.variables().into_iter().map(|id| &self.schema.column_of(id).name).collect();
        if columns.iter().all(|name| self.coordinates.contains(name)) {
            return true;
        }
        match interactions {
            Interactions::NoInteractions => columns.len() <= 1,
            Interactions::Pairwise => columns.len() <= 2,
            Interactions::Lists(lists) => {
                let are_in_one_list = lists.iter().any(|list| columns.iter().all(|name| list.contains(name)));
                let is_listed = |name: &&String| lists.iter().any(|list| list.contains(name));
                are_in_one_list || !columns.iter().any(is_listed)
            }
        }
    }

    /// The way that a form's values must go along each argument, or for a closed form its coefficient.
    pub fn slopes(&self, form: &Form) -> Vec<Trend> {
        if self.monotony.is_empty() {
            return Vec::new();
        }
        let factor = self.monotony.course(form.factor.as_ref().unwrap_or(&Formula::constant(1.0)));
        if form.shape == Shape::Plain {
            return vec![factor.trend];
        }
        form.arguments().iter().map(|argument| self.slope_along(argument, &form.shape, factor)).collect()
    }

    /// The way that a table's or a spline's values must go along one argument, given the course of its factor.
    fn slope_along(&self, argument: &Formula, shape: &Shape, factor: Course) -> Trend {
        let trend = self.monotony.course(argument).trend;
        if factor.trend != Trend::Flat {
            Trend::Mixed
        } else if trend == Trend::Flat {
            Trend::Flat
        } else if matches!(shape, Shape::Spline(..)) && factor.is_finite() {
            trend.times(factor)
        } else {
            Trend::Mixed
        }
    }
}

/// Refuses a list of interactions that names no input column.
fn check_names(lists: &[Vec<String>], schema: &Schema) -> Result<()> {
    let known_names = || schema.columns.iter().map(|column| column.name.as_str());
    for name in lists.iter().flatten() {
        if known_names().all(|known| known != name) {
            let hint = suggestion(name, known_names());
            return Err(Error::Usage(format!("cannot let `{name}` interact: there is no such input column{hint}")));
        }
    }
    Ok(())
}

impl Constraints<'_> {
    /// Whether the form keeps to the user's rules, is no second map, and will hold on later dates. This much of the
    /// gate reads no rows.
    pub fn allow(&self, form: &Form) -> bool {
        self.rules.as_ref().is_none_or(|rules| rules.breach(form).is_none())
            && self.map.as_ref().is_none_or(|map| !map.is_repeated_by(form))
            && holds_later(form, self.schema)
    }

    /// As [`UserRules::slopes`].
    pub fn slopes(&self, form: &Form) -> Vec<Trend> {
        self.rules.as_ref().map(|rules| rules.slopes(form)).unwrap_or_default()
    }

    /// Whether the form uses only what the user allows, and is plain mathematics on these rows.
    pub fn admit(&self, form: &Form, data: &Data) -> bool {
        let arguments = form.arguments();
        let mut parts = arguments.iter().chain(&form.factor);
        self.has_operators_for(form, arguments.len())
            && self.allow(form)
            && node_count(form, &arguments) <= self.max_complexity
            && parts.all(|part| self.operators.allow(part) && needs_no_guard(part, data))
    }

    /// Whether the user allows a form's table, curve or surface, and its product with any factor.
    fn has_operators_for(&self, form: &Form, arguments: usize) -> bool {
        let is_allowed = match form.shape {
            Shape::Plain => return true,
            Shape::Table(_) | Shape::Tokens(..) => self.operators.lookup,
            Shape::Spline(..) if arguments == 1 => self.operators.curve,
            Shape::Spline(..) => self.operators.surface,
        };
        is_allowed && (form.factor.is_none() || self.operators.has(Op::Mul))
    }
}

/// The nodes of the feature that a form with these `arguments` makes.
fn node_count(form: &Form, arguments: &[Formula]) -> usize {
    let factor_nodes = form.factor.as_ref().map_or(0, Formula::size);
    let shape_nodes = match form.shape {
        Shape::Plain => return factor_nodes,
        Shape::Table(_) | Shape::Tokens(..) => 1,
        Shape::Spline(..) => 1 + arguments.iter().map(Formula::size).sum::<usize>(),
    };
    let product_nodes = usize::from(form.factor.is_some());
    shape_nodes + product_nodes + factor_nodes
}

/// Whether no row is divided by zero or takes the logarithm, root or power of a negative number, and logic reads only
/// truth values. What a feature gives where its formula has no finite value is for new rows.
pub(super) fn needs_no_guard(formula: &Formula, data: &Data) -> bool {
    let mut tape = Tape::default();
    for (position, node) in formula.nodes().iter().enumerate() {
        if let Node::Op(op) = node
            && !has_sound_arguments(*op, position, formula, data, &mut tape)
        {
            return false;
        }
    }
    true
}

/// Whether the operator at this position of a formula needs no guard on any row.
fn has_sound_arguments(op: Op, position: usize, formula: &Formula, data: &Data, tape: &mut Tape<f64>) -> bool {
    let nodes = formula.nodes();
    let arguments = formula.arguments(position);
    let mut always =
        |root: usize, holds: fn(f64) -> bool| tape.column(&formula.subtree(root), data).into_iter().all(holds);
    match op {
        Op::Div => always(arguments[1], |value| value != 0.0),
        Op::Log => always(arguments[0], |value| value > 0.0),
        Op::Sqrt if nodes[arguments[0]] == Node::Op(Op::Square) => false,
        // This needs no guard, but has a shorter spelling.
        Op::Square | Op::Cube if matches!(nodes[arguments[0]], Node::Op(Op::Square | Op::Cube)) => false,
        Op::Pow if !always(arguments[1], |exponent| exponent > 0.0) => always(arguments[0], |value| value > 0.0),
        Op::Sqrt | Op::Pow => always(arguments[0], |value| value >= 0.0),
        Op::And | Op::Or | Op::Not | Op::Xor | Op::Count(_) | Op::Parity(_) => {
            let is_truth = |root: usize| match &nodes[root] {
                Node::Op(op) if op.is_boolean() => true,
                Node::Equals(..) => true,
                _ => always(root, |value| value == 0.0 || value == 1.0),
            };
            arguments.into_iter().all(is_truth)
        }
        _ => true,
    }
}
