//! What a feature costs, in nats: the length of its name among all that could have been chosen, and the lines that a
//! reader must take in. The first keeps noise out. The second keeps out gains that are real but negligible.

use std::collections::HashSet;

use super::config::Config;
use super::plan::Plan;
use crate::effect::{Additive, Form, Grain, Shape};
use crate::formula::{Bins, Formula, LookupKind, Node, Op};
use crate::table::{Domain, Schema};

/// The nats of naming an operator, and one of a few values or levels.
const OPERATOR: f64 = 1.0;
const LEVEL: f64 = 1.5;
/// A few whole numbers up to this many may well be codes, such as months.
const FEW_VALUES: usize = 12;

/// The prices that hold in one model.
#[derive(Clone, Copy)]
pub(super) struct Price<'a> {
    config: &'a Config,
    schema: &'a Schema,
    /// Whether curves are allowed. If not, a long formula is the only way to say a bend, and reads as one line.
    has_curves: bool,
    /// The nats of one line, and of naming one column.
    line: f64,
    column: f64,
}

impl<'a> Price<'a> {
    pub fn new(plan: &'a Plan, model: &Additive) -> Self {
        let (config, schema, explained) = (&plan.config, &plan.problem.schema, model.explained());
        let in_use = model.terms.iter().flat_map(|term| term.effect.form.variables()).collect::<HashSet<u32>>().len();
        // The odds against one more column mattering, by Laplace's rule of succession.
        let odds = (plan.variables.len().saturating_sub(in_use) + 1) as f64 / (in_use + 1) as f64;
        Self {
            config,
            schema,
            has_curves: plan.constraints.operators.curve,
            // A share of what the model explains, and less as it leaves less.
            line: config.line * model.null_nats() * explained * (1.0 - explained).sqrt(),
            column: (config.naming.0 * odds.ln()).max(config.least_naming),
        }
    }

    pub fn of(&self, form: &Form) -> f64 {
        match self.has_curves {
            true => self.naming(form) + self.line * self.lines(form),
            false => self.config.formulas.naming * self.naming(form) + self.line,
        }
    }

    fn naming(&self, form: &Form) -> f64 {
        let (variables, columns) = (self.schema.variables.len() as f64, form.variables().len());
        let node = |(nodes, position): (&[Node], usize)| match &nodes[position] {
            Node::Op(Op::Lt | Op::Gt | Op::Not) => 0.0,
            Node::Op(_) => OPERATOR,
            Node::Const(_) if matches!(nodes[..position].last(), Some(Node::Var(id)) if self.is_code(*id)) => LEVEL,
            Node::Const(_) => self.config.constant,
            Node::Equals(..) => LEVEL,
            Node::Lookup(table) if table.kind == LookupKind::Rule => crate::lookup::code_length(table, 1),
            _ => 0.0,
        };
        let parts: Vec<Formula> = form.arguments().into_iter().chain(form.factor.clone()).collect();
        let nodes: f64 = parts.iter().flat_map(|part| (0..part.size()).map(|at| (part.nodes(), at))).map(node).sum();
        match columns {
            0 | 1 => self.column + nodes,
            _ => (columns as f64 * (variables / self.config.naming.1).ln().max(1.0)) + nodes,
        }
    }

    fn lines(&self, form: &Form) -> f64 {
        let (config, arguments) = (self.config, form.arguments());
        let sides = 1.0 + config.surface_lines * arguments.len().saturating_sub(1).pow(2) as f64;
        let shape = match form.shape {
            Shape::Plain => 1.0 - config.closed_lines,
            Shape::Spline(_, Grain::Fine) => sides * (1.0 + config.fine_lines),
            Shape::Table(ref axes) => {
                let cut = axes.iter().filter(|axis| matches!(axis.bins, Bins::Edges(_))).count();
                sides * (1.0 + config.odd_lines * cut as f64)
            }
            Shape::Spline(..) => sides,
        };
        let gate = if form.factor.is_some() && form.shape != Shape::Plain { config.column_lines } else { 0.0 };
        let quantities: f64 = arguments.iter().map(|quantity| self.further_lines(quantity)).sum();
        shape
            + gate
            + quantities * arguments.len() as f64
            + form.factor.as_ref().map_or(0.0, |own| self.further_lines(own))
    }

    /// What a formula takes to read, beyond one bare column.
    fn further_lines(&self, formula: &Formula) -> f64 {
        let (config, nodes) = (self.config, formula.nodes());
        let is_code = |id: u32| self.is_code(id);
        let lines = |(position, node): (usize, &Node)| {
            let op = match node {
                Node::Op(op) => op,
                Node::Lookup(table) if table.kind != LookupKind::Rule => return 2.0 * config.odd_lines,
                Node::Lookup(table) => return config.surface_lines * (table.axes.len() - 1) as f64,
                _ => return 0.0,
            };
            let sides: Vec<Formula> =
                formula.arguments(position).into_iter().map(|root| formula.subtree(root)).collect();
            let bare = |side: &Formula| if let [Node::Var(id)] = *side.nodes() { Some(id) } else { None };
            let has_constant = sides.iter().any(|side| matches!(side.root(), Node::Const(_)));
            let is_odd = match op {
                Op::Lt | Op::Gt => !sides.iter().filter_map(bare).any(is_code),
                Op::Add | Op::Sub | Op::Min | Op::Max if !has_constant => !self.are_named_alike(&sides[0], &sides[1]),
                Op::Mul | Op::Div => !has_constant && sides.iter().filter_map(bare).any(is_code),
                _ => false,
            };
            let own = match op {
                Op::Lt | Op::Gt | Op::Not => 0.0,
                // Where one column is bent once, the formula is the name of its curve.
                Op::Log | Op::Sqrt | Op::Square | Op::Hinge | Op::Add | Op::Sub | Op::Div
                    if formula.variables().len() == 1 && nodes.len() <= 4 =>
                {
                    0.0
                }
                Op::Sin | Op::Cos | Op::Exp | Op::Sigmoid | Op::Bump | Op::Pow => {
                    config.column_lines + config.odd_lines
                }
                _ => config.column_lines,
            };
            own + f64::from(is_odd) * config.odd_lines + f64::from(has_constant && own > 0.0) * config.odd_lines
        };
        nodes.iter().enumerate().map(lines).sum()
    }

    /// Whether a variable has only a few values, between which a step is natural and arithmetic is not.
    fn is_code(&self, variable: u32) -> bool {
        match &self.schema.variable(variable).domain {
            Domain::Number { values, .. } => (1..=FEW_VALUES).contains(&values.len()),
            Domain::Category { .. } => true,
        }
    }

    /// Whether a column of each formula has a word in common, as `bill_jan` and `bill_feb` do, or `x1` and `x2`.
    fn are_named_alike(&self, a: &Formula, b: &Formula) -> bool {
        let words = |formula: &Formula| formula.columns(self.schema).into_iter().flat_map(words).collect::<Vec<_>>();
        let (own, others) = (words(a), words(b));
        own.iter().any(|word| others.contains(word)) || (own.is_empty() && others.is_empty())
    }
}

/// The runs of letters in a name, parted at capitals too, in lower case.
fn words(name: &str) -> Vec<String> {
    let letters: Vec<char> = name.chars().collect();
    let runs =
        letters.chunk_by(|a, b| a.is_alphabetic() && b.is_alphabetic() && !(a.is_lowercase() && b.is_uppercase()));
    runs.filter(|run| run[0].is_alphabetic()).map(|run| run.iter().collect::<String>().to_lowercase()).collect()
}
