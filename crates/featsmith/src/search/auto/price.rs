//! What a feature costs, in nats: the length of its name among all that could have been chosen, and the lines that a
//! reader must take in. The first keeps noise out. The second keeps out gains that are real but negligible.

use std::collections::HashSet;

use super::config::Config;
use super::findings::Votes;
use super::plan::Plan;
use crate::effect::{Additive, Form, Grain, Shape};
use crate::formula::{Bins, Formula, LookupKind, Node, Op};
use crate::table::names::words;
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
    slow_variables: &'a [u32],
    /// Whether curves are allowed. If not, a long formula is the only way to say a bend, and reads as one line.
    has_curves: bool,
    /// The nats of one line, and of naming one column.
    line: f64,
    column: f64,
    /// For a student, the one price of every feature.
    flat: Option<f64>,
    /// Where the choice is among what earlier searches found.
    votes: Option<&'a Votes>,
}

impl<'a> Price<'a> {
    pub fn new(plan: &'a Plan, model: &Additive) -> Self {
        let (config, schema, explained) = (&plan.config, &plan.problem.schema, model.explained());
        let in_use = model.forms().flat_map(Form::variables).collect::<HashSet<u32>>().len();
        // The odds against one more column mattering, by Laplace's rule of succession.
        let odds = (plan.variables.len().saturating_sub(in_use) + 1) as f64 / (in_use + 1) as f64;
        Self {
            config,
            schema,
            slow_variables: &plan.problem.units.slow_variables,
            has_curves: plan.constraints.operators.curve,
            // A share of what the model explains, and less as it leaves less.
            line: config.line * model.null_nats() * explained * (1.0 - explained).sqrt(),
            column: (config.naming.0 * odds.ln()).max(config.least_naming),
            flat: plan.teacher_noise.map(|noise| config.student.price * noise / model.dispersion()),
            votes: None,
        }
    }

    pub fn with_votes(self, votes: Option<&'a Votes>) -> Self {
        Self { votes, ..self }
    }

    pub fn of(&self, form: &Form) -> f64 {
        self.doubting(form, 1.0)
    }

    /// The price where chance gains are so many times greater than on independent rows.
    pub fn doubting(&self, form: &Form, design_effect: f64) -> f64 {
        let config = self.config;
        let (naming, lines) = match self.has_curves {
            true => {
                let oddities = self.oddities(form);
                (self.naming(form) + config.oddity.0 * oddities, self.lines(form) + config.oddity.1 * oddities)
            }
            false => (config.formulas.naming * self.naming(form), 1.0),
        };
        // What many searches chose is unlikely to be luck, but takes no less to read.
        let doubt = self
            .votes
            .map_or(1.0, |votes| (config.usual_votes * votes.searches as f64).max(1.0) / votes.of(form) as f64);
        self.flat.unwrap_or(design_effect * doubt * naming + doubt.max(1.0) * self.line * lines)
    }

    /// The part of a price that is for the form's length.
    pub fn reading(&self, form: &Form) -> f64 {
        if self.has_curves { self.line * self.lines(form) } else { 0.0 }
    }

    /// What a formula pays to raise one of its parts to a fitted power.
    pub fn exponent(&self) -> f64 {
        OPERATOR + self.config.constant + self.line * self.config.column_lines
    }

    fn naming(&self, form: &Form) -> f64 {
        let (variables, columns) = (self.schema.variables.len() as f64, form.variables().len());
        let node = |(nodes, position): (&[Node], usize)| match &nodes[position] {
            Node::Op(Op::Lt | Op::Gt | Op::Not) => 0.0,
            Node::Op(_) => OPERATOR,
            Node::Const(_) if matches!(nodes[..position].last(), Some(Node::Var(id)) if self.is_code(*id)) => LEVEL,
            Node::Const(_) => self.config.constant,
            Node::IsSpecial(..) | Node::Equals(..) => LEVEL,
            Node::Lookup(table) if table.kind == LookupKind::Rule => crate::lookup::code_length(table, 1),
            _ => 0.0,
        };
        let parts = form.parts();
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
            Shape::Spline(..) | Shape::Table(_) => sides,
        };
        let gate = if form.factor.is_some() && form.shape != Shape::Plain { config.column_lines } else { 0.0 };
        // One category is one bar chart however long. Crossed with anything, it takes a picture for each few levels.
        let levels = |argument: &Formula| argument.numbers().next().and_then(|id| self.schema.variable(id).levels());
        let pictures = |levels: &[String]| (levels.len() as f64 / config.levels_in_a_picture).max(1.0);
        let pictures: f64 =
            arguments.iter().filter(|_| form.parts().len() > 1).filter_map(levels).map(pictures).product();
        let quantities: f64 = arguments.iter().map(|quantity| self.further_lines(quantity)).sum();
        (shape + gate) * pictures
            + quantities * arguments.len() as f64
            + form.factor.as_ref().map_or(0.0, |own| self.further_lines(own))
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

    /// How many things in a form would be hard to defend to someone who knows the subject.
    fn oddities(&self, form: &Form) -> f64 {
        let cuts = match &form.shape {
            Shape::Table(axes) => axes.iter().filter(|axis| matches!(axis.bins, Bins::Edges(_))).count() * axes.len(),
            _ => 0,
        };
        // A ratio is an amount for each unit of another. A product seldom names anything, unless it is a law.
        let products =
            form.arguments().iter().flat_map(Formula::nodes).filter(|node| **node == Node::Op(Op::Mul)).count();
        let in_parts: usize =
            form.parts().iter().flat_map(|part| (0..part.size()).map(|at| self.oddities_at(part, at))).sum();
        // A trend claims that what happened will go on.
        let is_plain = form.shape == Shape::Plain;
        let is_trend = is_plain && matches!(form.variables()[..], [id] if self.schema.variable(id).is_elapsed());
        // Any two things that wander go together for a while.
        let may_be_spurious = form.variables().iter().any(|id| self.slow_variables.contains(id));
        (cuts + products + in_parts + usize::from(is_trend) + usize::from(may_be_spurious)) as f64
    }

    fn oddities_at(&self, formula: &Formula, position: usize) -> usize {
        let op = match &formula.nodes()[position] {
            Node::Op(op) => *op,
            Node::Lookup(table) if table.kind != LookupKind::Rule => return 2,
            _ => return 0,
        };
        let sides: Vec<Formula> = formula.arguments(position).into_iter().map(|root| formula.subtree(root)).collect();
        let is_code = |side: &Formula| matches!(*side.nodes(), [Node::Var(id)] if self.is_code(id));
        let has_constant = sides.iter().any(|side| matches!(side.root(), Node::Const(_)));
        let is_calendar = |id: u32| self.schema.variable(id).part.is_some() && !self.schema.variable(id).is_elapsed();
        usize::from(match op {
            Op::Log | Op::Sqrt | Op::Square | Op::Div if sides.iter().flat_map(Formula::numbers).any(is_calendar) => {
                true
            }
            Op::Lt | Op::Gt => !sides.iter().any(is_code),
            Op::Sin | Op::Cos | Op::Exp | Op::Sigmoid | Op::Bump | Op::Pow => true,
            _ if has_constant => !is_named_bend(op, formula),
            Op::Add | Op::Sub | Op::Min | Op::Max => !are_named_alike(&sides[0], &sides[1], self.schema),
            Op::Mul | Op::Div => sides.iter().any(is_code),
            _ => false,
        })
    }

    /// Whether a variable has only a few values, between which a step is natural and arithmetic is not.
    fn is_code(&self, variable: u32) -> bool {
        match &self.schema.variable(variable).domain {
            Domain::Number { values, .. } => (1..=FEW_VALUES).contains(&values.len()),
            Domain::Category { .. } => true,
        }
    }
}

/// Where one column is bent once, the formula is only the name of its curve.
fn is_named_bend(op: Op, formula: &Formula) -> bool {
    matches!(op, Op::Log | Op::Sqrt | Op::Square | Op::Hinge | Op::Add | Op::Sub | Op::Div)
        && formula.variables().len() == 1
        && formula.size() <= 4
}

/// Whether a column of each formula has a word in common, as `bill_jan` and `bill_feb` do, or `x1` and `x2`.
pub(super) fn are_named_alike(a: &Formula, b: &Formula, schema: &Schema) -> bool {
    let source = |name| schema.source_of(name);
    let words = |formula: &Formula| formula.columns(schema).into_iter().map(source).flat_map(words).collect::<Vec<_>>();
    let (own, others) = (words(a), words(b));
    own.iter().any(|word| others.contains(word)) || (own.is_empty() && others.is_empty())
}
