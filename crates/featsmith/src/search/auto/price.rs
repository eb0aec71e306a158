//! What a feature costs, in nats: the length of its name among all that could have been chosen, and the lines that a
//! reader must take in. The first keeps noise out. The second keeps out gains that are real but negligible.

use std::collections::HashSet;

use super::config::Config;
use super::oddities::{has_few_values, is_named_bend, oddities};
use super::plan::Plan;
use crate::effect::{Additive, Form, KnotResolution, MOST_SURFACE_LEVELS, Shape, ShapePrices};
use crate::formula::{Formula, LookupKind, Node, Op};
use crate::table::history::Statistic;
use crate::table::{Domain, Schema};

/// The nats of naming an operator, and one of a few values or levels.
const OPERATOR: f64 = 1.0;
const LEVEL: f64 = 1.5;

/// What prices need to know of a model.
pub(in crate::search) struct Standing {
    /// The share of the loss that it removes.
    pub explained: f64,
    /// The loss of a constant, in nats.
    pub null_nats: f64,
    /// How many variables it reads.
    pub variables_in_use: usize,
}

/// The prices that hold in one model.
#[derive(Clone, Copy)]
pub(super) struct Price<'a> {
    config: &'a Config,
    schema: &'a Schema,
    slow_variables: &'a [u32],
    /// Whether curves are allowed. If not, a long formula is the only way to say a bend, and reads as one line.
    has_curves: bool,
    /// The nats of one line, and of naming one column.
    line: f64,
    column: f64,
    /// For a student, the one price of every feature.
    flat: Option<f64>,
}

impl<'a> Price<'a> {
    pub fn new(plan: &'a Plan, standing: &Standing) -> Self {
        let config = &plan.config;
        let Standing { explained, null_nats, variables_in_use } = *standing;
        // The odds against one more column mattering, by Laplace's rule of succession.
        let odds = (plan.variables.len().saturating_sub(variables_in_use) + 1) as f64 / (variables_in_use + 1) as f64;
        Self {
            config,
            schema: &plan.problem.schema,
            slow_variables: &plan.problem.units.slow_variables,
            has_curves: plan.constraints.operators.curve,
            // A share of what the model explains, and less as it leaves less.
            line: config.line * null_nats * explained * (1.0 - explained).sqrt(),
            column: (config.column_naming * odds.ln()).max(config.least_naming),
            flat: None,
        }
    }

    pub fn in_model(plan: &'a Plan, model: &Additive) -> Self {
        let variables: HashSet<u32> = model.forms().flat_map(Form::variables).collect();
        let standing =
            Standing { explained: model.explained(), null_nats: model.null_nats(), variables_in_use: variables.len() };
        let flat = plan.teacher_noise.map(|noise| plan.config.student.price * noise / model.dispersion());
        Self { flat, ..Self::new(plan, &standing) }
    }

    pub fn of(&self, form: &Form) -> f64 {
        self.with_doubt(form, 1.0)
    }

    /// The price where a gain is so many times more likely to be luck than usual.
    pub fn with_doubt(&self, form: &Form, doubt: f64) -> f64 {
        if let Some(flat) = self.flat {
            return flat;
        }
        let config = self.config;
        if !self.has_curves {
            return doubt * config.formulas.naming * self.naming(form) + self.line;
        }
        let oddities = oddities(form, self.schema, self.slow_variables) as f64;
        let naming = self.naming(form) + config.oddity_nats * oddities;
        let lines = self.lines(form) + config.oddity_lines * oddities;
        doubt * naming + self.line * lines
    }

    /// The nats of naming one column.
    pub fn of_choosing_a_column(&self) -> f64 {
        self.column
    }

    /// The part of a price that is for the form's length.
    pub fn reading(&self, form: &Form) -> f64 {
        if self.has_curves { self.line * self.lines(form) } else { 0.0 }
    }

    /// What each knot and turn of a curve or surface must gain.
    pub fn of_shapes(&self) -> ShapePrices {
        let least = ShapePrices::LEAST;
        ShapePrices {
            curve_value: self.config.curve_value_nats + self.line * self.config.curve_value_lines,
            surface_value: least.surface_value + self.line * self.config.surface_value_lines,
            turn: self.line * self.config.turn_lines,
            luck_of_turn: self.config.turn_nats,
        }
    }

    /// What a formula pays to raise one of its parts to a fitted power.
    pub fn exponent(&self) -> f64 {
        OPERATOR + self.config.constant + self.line * self.config.column_lines
    }

    /// The nats of picking a form out of all that could have been chosen.
    fn naming(&self, form: &Form) -> f64 {
        let mut nats = match &form.shape {
            Shape::Tokens(variable, choice) => choice.naming(*variable, self.schema),
            _ => 0.0,
        };
        for part in form.parts() {
            nats += (0..part.size()).map(|position| self.node_naming(part.nodes(), position)).sum::<f64>();
        }
        let variables = form.variables();
        nats += variables
            .iter()
            .filter_map(|&id| self.schema.origin(id).related())
            .map(|related| related.nats)
            .sum::<f64>();
        let columns = variables.len();
        if columns <= 1 {
            return self.column + nats;
        }
        let distinct_choices = self.schema.variables.len() as f64 / self.config.alike_names;
        columns as f64 * distinct_choices.ln().max(1.0) + nats
    }

    fn node_naming(&self, nodes: &[Node], position: usize) -> f64 {
        let follows_few_values =
            matches!(nodes[..position].last(), Some(Node::Var(id)) if has_few_values(*id, self.schema));
        let is_date = |id: u32| {
            self.schema.origin(id).past().is_some_and(|past| matches!(past.statistic, Statistic::OnDate { .. }))
        };
        match &nodes[position] {
            Node::Op(Op::Lt | Op::Gt | Op::Not) => 0.0,
            Node::Op(_) => OPERATOR,
            Node::Const(_) if follows_few_values => LEVEL,
            Node::Const(_) => self.config.constant,
            Node::Var(id) if is_date(*id) => self.config.constant,
            Node::IsSpecial(..) | Node::Equals(..) => LEVEL,
            Node::Lookup(table) if table.kind == LookupKind::Rule => crate::lookup::code_length(table, 1),
            _ => 0.0,
        }
    }

    /// What a form takes to read. A curve of one column is one line.
    fn lines(&self, form: &Form) -> f64 {
        let config = self.config;
        let arguments = form.arguments();
        let further_sides = arguments.len().saturating_sub(1);
        let of_sides = 1.0 + config.surface_lines * further_sides.pow(2) as f64;
        let mut of_shape = match form.shape {
            _ if form.parts().len() > 1 => of_sides + config.surface_value_lines * self.values(form),
            Shape::Spline(_, KnotResolution::Fine) => of_sides + config.fine_lines,
            Shape::Spline(..) | Shape::Table(_) | Shape::Tokens(..) | Shape::Plain => of_sides,
        };
        if form.factor.is_some() && form.shape != Shape::Plain {
            of_shape += config.column_lines;
        }
        let of_arguments: f64 = arguments.iter().map(|argument| self.further_lines(argument)).sum();
        let of_factor = form.factor.as_ref().map_or(0.0, |factor| self.further_lines(factor));
        of_shape + of_arguments * arguments.len() as f64 + of_factor
    }

    /// About how many values a shape will have, once it has lost the knots that do not pay.
    fn values(&self, form: &Form) -> f64 {
        match &form.shape {
            Shape::Plain | Shape::Tokens(..) => 1.0,
            Shape::Table(axes) => axes.iter().map(|axis| f64::from(axis.size() - 1)).product(),
            Shape::Spline(sides, resolution) => {
                let knots = if *resolution == KnotResolution::Smooth {
                    self.config.smooth_knots
                } else {
                    self.config.fine_knots
                };
                sides.iter().map(|side| self.slots_along(side, knots) as f64).product()
            }
        }
    }

    /// The slots of a category, whose rarer levels share one, or so many `knots` of a quantity unless it has fewer values.
    fn slots_along(&self, side: &Formula, knots: usize) -> usize {
        let [Node::Var(id)] = *side.nodes() else { return knots };
        match &self.schema.variable(id).domain {
            Domain::Category { levels } => levels.len().min(MOST_SURFACE_LEVELS + 1),
            Domain::Number { values, .. } if !values.is_empty() => values.len().min(knots),
            Domain::Number { .. } => knots,
        }
    }

    /// What a formula takes to read, beyond one bare column.
    fn further_lines(&self, formula: &Formula) -> f64 {
        let lines = |node: &Node| match node {
            Node::Lookup(table) => self.config.surface_lines * (table.axes.len() - 1) as f64,
            Node::Op(Op::Lt | Op::Gt | Op::Not) => 0.0,
            Node::Op(op) if !is_named_bend(*op, formula) => self.config.column_lines,
            _ => 0.0,
        };
        formula.nodes().iter().map(lines).sum()
    }
}
