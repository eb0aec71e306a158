//! The one gate that every feature passes before it is priced.

use std::collections::BTreeSet;

use super::dates::holds_later;
use crate::effect::{Form, Shape};
use crate::error::suggestion;
use crate::eval::Tape;
use crate::formula::{Formula, Node, Op, Operators, Trend, Units};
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
    pub rules: Option<Rules<'a>>,
}

/// The user's `monotonic_cst`, `interaction_cst` and `units`.
#[derive(Clone)]
pub(super) struct Rules<'a> {
    schema: &'a Schema,
    monotony: &'a Monotony,
    interactions: Option<Interactions>,
    units: Units,
}

impl<'a> Rules<'a> {
    /// Refuses a column that the table lacks, and a unit that cannot be read.
    pub fn new(problem: &'a Problem, settings: &AutoOptions) -> Result<Option<Self>> {
        let (schema, monotony, interactions) = (&problem.schema, &problem.monotony, settings.interaction_cst.clone());
        let names = || schema.columns.iter().map(|column| column.name.as_str());
        if let Some(Interactions::Lists(lists)) = &interactions
            && let Some(name) = lists.iter().flatten().find(|name| names().all(|known| known != *name))
        {
            let hint = suggestion(name, names());
            return Err(Error::Usage(format!("cannot let `{name}` interact: there is no such input column{hint}")));
        }
        let is_needed = !monotony.is_empty() || interactions.is_some() || !settings.units.is_empty();
        let units = Units::new(&settings.units, schema)?;
        Ok(is_needed.then_some(Self { schema, monotony, interactions, units }))
    }

    /// How a form breaks them, if it does.
    pub fn breach(&self, form: &Form) -> Option<String> {
        let columns: BTreeSet<&String> =
            form.variables().into_iter().map(|id| &self.schema.column_of(id).name).collect();
        let may_meet = match &self.interactions {
            None => true,
            Some(Interactions::NoInteractions) => columns.len() <= 1,
            Some(Interactions::Pairwise) => columns.len() <= 2,
            Some(Interactions::Lists(lists)) => {
                let shares = || lists.iter().map(|list| columns.iter().filter(|name| list.contains(name)).count());
                shares().any(|share| share == columns.len()) || shares().all(|share| share == 0)
            }
        };
        if !may_meet {
            return Some("the constraint on interactions keeps its columns apart".to_owned());
        }
        form.parts().iter().find_map(|part| self.units.breach(part)).or_else(|| {
            let hint = if matches!(form.shape, Shape::Table(_)) { "; a curve can" } else { "" };
            self.slopes(form)
                .contains(&Trend::Mixed)
                .then(|| format!("it cannot keep to the monotonic constraints{hint}"))
        })
    }

    /// The way that a form's values must go along each argument, or for a closed form its coefficient.
    pub fn slopes(&self, form: &Form) -> Vec<Trend> {
        if self.monotony.is_empty() {
            return Vec::new();
        }
        let factor = self.monotony.course(form.factor.as_ref().unwrap_or(&Formula::constant(1.0)));
        let slope = |argument: &Formula| match (self.monotony.course(argument).trend, &form.shape) {
            _ if factor.trend != Trend::Flat => Trend::Mixed,
            (Trend::Flat, _) => Trend::Flat,
            (trend, Shape::Spline(..)) if factor.is_finite() => trend.times(factor),
            _ => Trend::Mixed,
        };
        if form.shape == Shape::Plain { vec![factor.trend] } else { form.arguments().iter().map(slope).collect() }
    }
}

impl Constraints<'_> {
    /// Whether the form keeps to the user's rules, and will hold on later dates. This much of the gate reads no rows.
    pub fn allow(&self, form: &Form) -> bool {
        self.rules.as_ref().is_none_or(|rules| rules.breach(form).is_none()) && holds_later(form, self.schema)
    }

    /// Whether the form uses only what the user allows, and is plain mathematics on these rows.
    pub fn admit(&self, form: &Form, data: &Data) -> bool {
        let (arguments, operators) = (form.arguments(), &self.operators);
        let (is_allowed, own_nodes) = match form.shape {
            Shape::Plain => (true, 0),
            Shape::Table(_) => (operators.lookup, 1),
            Shape::Spline(..) => (
                if arguments.len() == 1 { operators.curve } else { operators.surface },
                1 + arguments.iter().map(Formula::size).sum::<usize>(),
            ),
        };
        let is_product = own_nodes > 0 && form.factor.is_some();
        is_allowed
            && self.allow(form)
            && (!is_product || operators.has(Op::Mul))
            && own_nodes + usize::from(is_product) + form.factor.as_ref().map_or(0, Formula::size)
                <= self.max_complexity
            && arguments.iter().chain(&form.factor).all(|part| operators.allow(part) && needs_no_guard(part, data))
    }
}

/// Whether no row is divided by zero or takes the logarithm, root or power of a negative number, and logic reads only
/// truth values. What a feature gives where its formula has no finite value is for new rows.
pub(super) fn needs_no_guard(formula: &Formula, data: &Data) -> bool {
    let mut tape = Tape::default();
    let mut all =
        |root: usize, holds: fn(f64) -> bool| tape.column(&formula.subtree(root), data).into_iter().all(holds);
    formula.nodes().iter().enumerate().all(|(position, node)| {
        let (Node::Op(op), arguments) = (node, formula.arguments(position)) else { return true };
        match op {
            Op::Div => all(arguments[1], |value| value != 0.0),
            Op::Log => all(arguments[0], |value| value > 0.0),
            Op::Sqrt if formula.nodes()[arguments[0]] == Node::Op(Op::Square) => false,
            // This needs no guard, but has a shorter spelling.
            Op::Square | Op::Cube if matches!(formula.nodes()[arguments[0]], Node::Op(Op::Square | Op::Cube)) => false,
            Op::Pow if !all(arguments[1], |exponent| exponent > 0.0) => all(arguments[0], |value| value > 0.0),
            Op::Sqrt | Op::Pow => all(arguments[0], |value| value >= 0.0),
            Op::And | Op::Or | Op::Not | Op::Xor | Op::Count(_) | Op::Parity(_) => {
                arguments.into_iter().all(|root| all(root, |value| value == 0.0 || value == 1.0))
            }
            _ => true,
        }
    })
}
