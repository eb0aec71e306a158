//! The shares of an explanation. Those of a feature of several columns need its steps again, on usual cells.

use std::collections::HashMap;

use featsmith::formula::Op;
use featsmith::model::{Explanation, Joint, Model};
use featsmith::table::{SECONDS_PER_DAY, TimePart, level_number, parse_date};

use super::{CalendarField, Expr, Function, PlanBuilder, Range, ReadAs, Sign, Value};

/// After so many steps, the next feature's wait for a later stage, since databases limit a row's width.
const MOST_SIDE_BY_SIDE: usize = 400;

/// Some columns that are given their usual values.
struct Substitution {
    /// Their positions in the schema.
    columns: Vec<usize>,
    /// What has taken the place of each step so far.
    steps: HashMap<usize, Expr>,
    /// The least level of a new step.
    level: usize,
}

impl PlanBuilder<'_> {
    /// The shares of each of the learner's inputs, as [`Explanation::weights`] multiplies them.
    pub(super) fn shares(&mut self, explanation: &Explanation, features: &[Value]) -> Vec<Vec<Value>> {
        let mut shares = Vec::new();
        let mut level = 0;
        let mut first_step = self.plan.steps.len();
        for (input, joint) in explanation.joints.iter().enumerate() {
            if self.plan.steps.len() - first_step > MOST_SIDE_BY_SIDE {
                level = self.plan.steps[first_step..].iter().map(|step| step.level + 1).fold(level, usize::max);
                first_step = self.plan.steps.len();
            }
            let value = self.input(input, features);
            shares.push(match joint {
                Some(joint) => self.summed_moves(joint, &value, level),
                None => vec![self.apply(Op::Sub, vec![value, explanation.centers[input].into()])],
            });
        }
        shares
    }

    /// For each column of a `joint` input that has this `value`, its share times the number of orders.
    fn summed_moves(&mut self, joint: &Joint, value: &Value, level: usize) -> Vec<Value> {
        let mut values = Vec::new();
        for subset in &joint.orders.subsets {
            let mut substitution = Substitution { columns: joint.usual_columns(subset), steps: HashMap::new(), level };
            values.push(Value { expr: self.substituted(&value.expr, &mut substitution), range: value.range });
        }
        let most = (2.0 * joint.orders.count * value.range.most).min(f64::MAX);
        let mut sums = Vec::new();
        for moves in &joint.orders.moves {
            let mut terms = Vec::new();
            for step in moves {
                let change = self.apply(Op::Sub, vec![values[step.to].clone(), values[step.from].clone()]);
                terms.push((Sign::Add, self.term(step.orders, change)));
            }
            let sum = self.total(&terms);
            sums.push(Value { expr: self.part(sum), range: Range::between(-most, most) });
        }
        sums
    }

    /// The sum of terms that are all added.
    pub(super) fn total(&mut self, terms: &[(Sign, Expr)]) -> Expr {
        match terms {
            [] => 0.0.into(),
            [(_, first), others @ ..] => self.sum(first.clone(), others),
        }
    }

    /// The expression with usual cells in place of those that it reads of some columns. Steps that read none stay.
    fn substituted(&mut self, expr: &Expr, substitution: &mut Substitution) -> Expr {
        if let Some(usual) = self.usual_cell(expr, &substitution.columns) {
            return usual;
        }
        let Expr::Step(step) = *expr else {
            return expr.with_children(|child| self.substituted(child, substitution));
        };
        if let Some(known) = substitution.steps.get(&step) {
            return known.clone();
        }
        let before = self.plan.steps[step].expr.clone();
        let after = self.substituted(&before, substitution);
        let replacement = if after == before { expr.clone() } else { self.copy_of(step, after, substitution.level) };
        substitution.steps.insert(step, replacement.clone());
        replacement
    }

    /// A step that does the work of another with `expr`. Even a literal is one, so that it has the right type.
    fn copy_of(&mut self, step: usize, expr: Expr, least_level: usize) -> Expr {
        let name = format!("usual_{}", self.plan.steps[step].name);
        let count = self.plan.steps.len();
        let copy = self.step(self.phase, &name, String::new(), expr);
        if let Some(added) = self.plan.steps.get_mut(count) {
            added.level = added.level.max(least_level);
        }
        copy
    }

    /// The usual value of an expression that reads one of these `columns`, or a part of its time.
    fn usual_cell(&self, expr: &Expr, columns: &[usize]) -> Option<Expr> {
        match expr {
            Expr::Read(column, reading) if columns.contains(column) => {
                Some(usual_reading(self.model, *column, *reading))
            }
            Expr::Call(Function::Calendar(field), arguments) => {
                let column = arguments[0].steps().into_iter().find_map(|step| self.column_read_by(step))?;
                columns.contains(&column).then(|| usual_field(self.model, column, *field).into())
            }
            _ => None,
        }
    }

    fn column_read_by(&self, step: usize) -> Option<usize> {
        if let Expr::Read(column, _) = self.plan.steps[step].expr { Some(column) } else { None }
    }
}

/// The commonest level of a variable that is a category.
fn usual_level(model: &Model, variable: u32) -> Option<&String> {
    model.schema.variable(variable).levels()?.get(model.usual_value(variable) as usize)
}

/// A column's usual cell, read in this way.
fn usual_reading(model: &Model, column: usize, reading: ReadAs) -> Expr {
    let variable = model.schema.variables_of(column).start as u32;
    match (usual_level(model, variable), reading) {
        (Some(level), ReadAs::Text) => Expr::Text(level.clone()),
        (Some(level), _) => level_number(level).unwrap_or(f64::NAN).into(),
        (None, _) => model.usual_value(variable).into(),
    }
}

/// The usual value of one field of a column of times.
fn usual_field(model: &Model, column: usize, field: CalendarField) -> f64 {
    let variables = model.schema.variables_of(column);
    if let Some(level) = usual_level(model, variables.start as u32) {
        return parse_date(level).unwrap_or(f64::NAN);
    }
    for variable in variables.map(|variable| variable as u32) {
        let usual = model.usual_value(variable);
        match (model.schema.variable(variable).part, field) {
            (Some(TimePart::DaysSince(origin)), CalendarField::Seconds) => return origin + usual * SECONDS_PER_DAY,
            (Some(TimePart::Month), CalendarField::Month)
            | (Some(TimePart::Weekday), CalendarField::Weekday)
            | (Some(TimePart::Hour), CalendarField::Hour)
            | (Some(TimePart::Yearday), CalendarField::Yearday)
            | (Some(TimePart::TimeOfDay), CalendarField::TimeOfDay) => return usual,
            _ => {}
        }
    }
    f64::NAN
}

impl Expr {
    /// The same kind of expression, with each child changed.
    fn with_children(&self, mut change: impl FnMut(&Self) -> Self) -> Self {
        match self {
            Self::Number(_) | Self::Missing | Self::Text(_) | Self::Class(_) | Self::Step(_) | Self::Read(..) => {
                self.clone()
            }
            Self::Negate(operand) => Self::Negate(Box::new(change(operand))),
            Self::Infix(sign, left, right) => change(left).infix(*sign, change(right)),
            Self::Call(function, arguments) => Self::Call(*function, arguments.iter().map(change).collect()),
            Self::Walk(tree, inputs) => Self::Walk(tree.clone(), inputs.iter().map(change).collect()),
            Self::Sum(first, terms) => {
                let first = Box::new(change(first));
                Self::Sum(first, terms.iter().map(|(sign, term)| (*sign, change(term))).collect())
            }
            Self::Case(cases, otherwise) => {
                let cases = cases.iter().map(|(when, then)| (change(when), change(then))).collect();
                Self::Case(cases, Box::new(change(otherwise)))
            }
            Self::Map(subject, entries, otherwise) => {
                Self::Map(Box::new(change(subject)), entries.clone(), Box::new(change(otherwise)))
            }
        }
    }
}
