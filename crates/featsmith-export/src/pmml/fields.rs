//! A plan's steps as derived fields.

use featsmith::model::Model;
use featsmith::table::Kind;

use super::functions::{apply, constant, field, missing, number, number_text, typed};
use super::xml::Element;
use crate::labels::ClassLabels;
use crate::plan::{Expr, Function, MapEntry, Plan, ReadAs, Sign};
use crate::text::float_text;

pub struct Fields<'a> {
    model: &'a Model,
    plan: &'a Plan,
    /// Starts the name of every derived field, and of no input or output.
    prefix: String,
    /// Each comes after those that it refers to.
    pub derived: Vec<Element>,
}

/// The type of the classes, and each one's text.
pub fn class_labels(model: &Model) -> (&'static str, Vec<String>) {
    let labels = ClassLabels::of(&model.target);
    let data_type = match labels {
        ClassLabels::Booleans(_) => "boolean",
        ClassLabels::Integers(_) => "integer",
        ClassLabels::Numbers(_) => "double",
        ClassLabels::Texts(_) => "string",
    };
    (data_type, labels.literals(["false", "true"], float_text, str::to_owned))
}

impl<'a> Fields<'a> {
    /// A field for every step that an output needs.
    pub fn new(model: &'a Model, plan: &'a Plan) -> Self {
        let mut fields = Self { model, plan, prefix: plan.unused_prefix(model), derived: Vec::new() };
        for position in plan.needed(plan.outputs(), &[]) {
            let step = &plan.steps[position];
            let value = fields.expr(&step.expr);
            let mut derived = typed("DerivedField", &fields.name_of(position), fields.data_type(&step.expr));
            if !step.comment.is_empty() {
                derived = derived.with("displayName", &step.comment);
            }
            fields.derived.push(derived.child(value));
        }
        fields
    }

    pub fn name_of(&self, step: usize) -> String {
        format!("{}{}", self.prefix, self.plan.steps[step].name)
    }

    /// A name that no step, input or output has.
    pub fn other_name(&self, stem: &str) -> String {
        format!("{}_{stem}", self.prefix)
    }

    /// Adds a field that is no step, and returns its name.
    pub fn add(&mut self, stem: &str, data_type: &str, value: Element) -> String {
        let name = self.other_name(&format!("{stem}_{}", self.derived.len()));
        self.derived.push(typed("DerivedField", &name, data_type).child(value));
        name
    }

    pub fn data_type(&self, expr: &Expr) -> &'static str {
        match expr {
            Expr::Text(_) | Expr::Read(_, ReadAs::Text) => "string",
            Expr::Class(_) => class_labels(self.model).0,
            Expr::Step(step) => self.data_type(&self.plan.steps[*step].expr),
            Expr::Case(cases, _) => self.data_type(&cases[0].1),
            Expr::Infix(Sign::Add | Sign::Sub | Sign::Mul | Sign::Div, ..) => "double",
            Expr::Infix(..) | Expr::Call(Function::IsMissing | Function::IsFinite, _) => "boolean",
            _ => "double",
        }
    }

    /// The text of the row whose key the `subject` equals. It is missing where there is none.
    pub fn table(&mut self, subject: &Expr, rows: Vec<(String, String)>, data_type: &str) -> Element {
        let key = match subject {
            Expr::Step(step) => self.name_of(*step),
            _ => {
                let value = self.expr(subject);
                self.add("key", self.data_type(subject), value)
            }
        };
        let row = |(key, value): (String, String)| {
            Element::new("row")
                .child(Element::new("data:input").text(key))
                .child(Element::new("data:output").text(value))
        };
        Element::new("MapValues")
            .with("outputColumn", "data:output")
            .with("dataType", data_type)
            .child(Element::new("FieldColumnPair").with("field", key).with("column", "data:input"))
            .child(Element::new("InlineTable").children(rows.into_iter().map(row)))
    }

    fn expr(&mut self, expr: &Expr) -> Element {
        match expr {
            Expr::Number(value) => number(*value),
            Expr::Missing => missing("double"),
            Expr::Text(text) => constant("string", text),
            Expr::Class(class) => {
                let (data_type, labels) = class_labels(self.model);
                constant(data_type, &labels[*class])
            }
            Expr::Step(step) => field(&self.name_of(*step)),
            Expr::Read(column, _) => self.read(*column),
            Expr::Negate(operand) => arithmetic("*", [number(-1.0), self.expr(operand)]),
            Expr::Infix(sign, left, right) => {
                let left = self.expr(left);
                self.infix(left, *sign, right)
            }
            Expr::Call(Function::Given, name) => field(name[0].text().unwrap_or_default()),
            Expr::Call(function, arguments) => self.call(*function, arguments),
            Expr::Sum(first, terms) => {
                let first = self.expr(first);
                terms.iter().fold(first, |sum, (sign, term)| self.infix(sum, *sign, term))
            }
            Expr::Case(cases, otherwise) => {
                let otherwise =
                    if **otherwise == Expr::Missing { missing(self.data_type(expr)) } else { self.expr(otherwise) };
                cases
                    .iter()
                    .rev()
                    .fold(otherwise, |later, (when, then)| apply("if", [self.expr(when), self.expr(then), later]))
            }
            Expr::Map(subject, entries, otherwise) => {
                let found = self.table(subject, entries.iter().map(row_of).collect(), "double");
                apply("fill", [found, self.expr(otherwise)])
            }
            Expr::Walk(..) => unreachable!("the plan gives a tree as conditions"),
        }
    }

    fn read(&self, column: usize) -> Element {
        let info = &self.model.schema.columns[column];
        let cell = field(&info.name);
        if info.kind != Kind::Boolean {
            return cell;
        }
        let bit = apply("if", [cell.clone(), number(1.0), number(0.0)]);
        apply("if", [apply("isMissing", [cell]), missing("double"), bit])
    }

    fn infix(&mut self, left: Element, sign: Sign, right: &Expr) -> Element {
        let operands = [left, self.expr(right)];
        match sign {
            Sign::Add => arithmetic("+", operands),
            Sign::Sub => arithmetic("-", operands),
            Sign::Mul => arithmetic("*", operands),
            Sign::Div => arithmetic("/", operands),
            Sign::Less => apply("isLess", operands),
            Sign::AtMost => apply("isAtMost", operands),
            Sign::Greater => apply("isGreater", operands),
            Sign::AtLeast => apply("isAtLeast", operands),
            Sign::Equal if self.data_type(right) == "string" => apply("isSameText", operands),
            Sign::Equal => apply("isEqual", operands),
            Sign::And => apply("and", operands),
            Sign::Or => apply("or", operands),
        }
    }

    fn call(&mut self, function: Function, arguments: &[Expr]) -> Element {
        let values: Vec<Element> = arguments.iter().map(|argument| self.expr(argument)).collect();
        match function {
            Function::Abs => apply("abs", values),
            Function::Sqrt => arithmetic("sqrt", values),
            Function::Exp => apply("exp", values),
            Function::Ln => arithmetic("ln", values),
            Function::Sin => arithmetic("sin", values),
            Function::Cos => arithmetic("cos", values),
            // `floor` gives an integer, which is too short for the seconds of a time.
            Function::Floor => {
                let fraction = arithmetic("modulo", [values[0].clone(), number(1.0)]);
                arithmetic("-", [values[0].clone(), fraction])
            }
            Function::Power => arithmetic("pow", values),
            Function::Least => apply("min", values),
            Function::Greatest => apply("max", values),
            Function::Clamp => apply("min", [apply("max", values[..2].to_vec()), values[2].clone()]),
            Function::Parity => apply("modulo", [values[0].clone(), number(2.0)]),
            Function::IsMissing => apply("isMissing", values),
            Function::IsFinite => apply("isAtMost", [apply("abs", values), number(f64::MAX)]),
            Function::Fill => apply("fill", values),
            Function::Signum
            | Function::NanToNull
            | Function::Calendar(_)
            | Function::Translate
            | Function::Between
            | Function::Contains
            | Function::Given => {
                unreachable!("only other quirks ask for it")
            }
        }
    }
}

/// A function whose result is missing where it is no number.
fn arithmetic(function: &str, arguments: impl IntoIterator<Item = Element>) -> Element {
    apply(function, arguments).with("invalidValueTreatment", "asMissing")
}

fn row_of(entry: &MapEntry) -> (String, String) {
    let key = match &entry.key {
        Expr::Text(text) => text.clone(),
        key => number_text(key.constant().unwrap_or_default()),
    };
    (key, number_text(entry.value))
}
