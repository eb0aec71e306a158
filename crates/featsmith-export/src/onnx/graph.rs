//! A plan's expressions as nodes. Each function returns the name of the value that it computed.

use std::collections::HashMap;

use featsmith::learner::tree::{Branch, Tree};
use featsmith::model::Model;

use super::proto::{Attribute, DOUBLE, Graph, INT64, NodeProto, Tensor, ValueInfo};
use crate::plan::{Expr, Function, MapEntry, OutputColumn, Plan, ReadAs, Sign};

pub const ML_DOMAIN: &str = "ai.onnx.ml";

pub struct GraphBuilder<'a> {
    model: &'a Model,
    plan: &'a Plan,
    pub graph: Graph,
    /// Starts the name of every inner value, and of no input or output.
    prefix: String,
    steps: HashMap<usize, String>,
    numbers: HashMap<u64, String>,
}

impl<'a> GraphBuilder<'a> {
    pub fn new(model: &'a Model, plan: &'a Plan) -> Self {
        let graph = Graph { name: "featsmith".to_owned(), ..Graph::default() };
        Self { model, plan, graph, prefix: plan.unused_prefix(model), steps: HashMap::new(), numbers: HashMap::new() }
    }

    /// Adds every step that an output needs.
    pub fn steps(&mut self) {
        for step in self.plan.needed(self.plan.outputs(), &[]) {
            let value = self.expr(&self.plan.steps[step].expr);
            self.steps.insert(step, value);
        }
    }

    /// Returns a step, or the `labels` that it numbers.
    pub fn output(&mut self, output: &OutputColumn, labels: Option<Tensor>, about: &str) {
        let mut value = self.per_row(self.steps[&output.step].clone());
        let element = labels.as_ref().map_or(DOUBLE, |labels| labels.data_type);
        if let Some(labels) = labels {
            let inputs = [self.constant(labels), self.cast(value, INT64)];
            value = self.node("Gather", inputs);
        }
        let input = vec![value];
        let name = vec![output.name.clone()];
        self.graph.node.push(NodeProto { input, output: name, op_type: "Identity".to_owned(), ..NodeProto::default() });
        self.graph.output.push(ValueInfo::column(&output.name, element, about));
    }

    fn node(&mut self, op: &str, inputs: impl Into<Vec<String>>) -> String {
        self.node_with(op, inputs, Vec::new())
    }

    fn node_with(&mut self, op: &str, inputs: impl Into<Vec<String>>, attribute: Vec<Attribute>) -> String {
        let name = format!("{}{}{}", self.prefix, op.to_lowercase(), self.graph.node.len());
        let domain = if op == "LabelEncoder" { ML_DOMAIN } else { "" }.to_owned();
        let input = inputs.into();
        let output = vec![name.clone()];
        let op_type = op.to_owned();
        self.graph.node.push(NodeProto { input, output, op_type, attribute, domain });
        name
    }

    fn constant(&mut self, mut tensor: Tensor) -> String {
        let name = format!("{}constant{}", self.prefix, self.graph.initializer.len());
        tensor.name.clone_from(&name);
        self.graph.initializer.push(tensor);
        name
    }

    fn number(&mut self, value: f64) -> String {
        let known = self.numbers.get(&value.to_bits()).cloned();
        let name = known.unwrap_or_else(|| self.constant(Tensor::doubles(&[value])));
        self.numbers.insert(value.to_bits(), name.clone());
        name
    }

    /// `op` of a value and a number.
    fn by(&mut self, op: &str, value: String, number: f64) -> String {
        let inputs = [value, self.number(number)];
        self.node(op, inputs)
    }

    fn cast(&mut self, value: String, to: i32) -> String {
        self.node_with("Cast", [value], vec![Attribute::integer("to", to)])
    }

    /// Repeats a value that is the same on every row.
    fn per_row(&mut self, value: String) -> String {
        let shape = self.node("Shape", [self.graph.input[0].name.clone()]);
        self.node("Expand", [value, shape])
    }

    /// The remainder, which has the value's sign.
    fn remainder(&mut self, value: String, divisor: f64) -> String {
        let inputs = [value, self.number(divisor)];
        self.node_with("Mod", inputs, vec![Attribute::integer("fmod", 1)])
    }

    /// Some runtimes have no Floor for doubles.
    fn floor(&mut self, value: String) -> String {
        let fraction = self.remainder(value.clone(), 1.0);
        let toward_zero = self.node("Sub", [value, fraction.clone()]);
        let is_above = self.by("Less", fraction, 0.0);
        let inputs = [toward_zero, self.cast(is_above, DOUBLE)];
        self.node("Sub", inputs)
    }

    fn fill(&mut self, value: String, otherwise: String) -> String {
        let is_missing = self.node("IsNaN", [value.clone()]);
        self.node("Where", [is_missing, otherwise, value])
    }

    fn expr(&mut self, expr: &Expr) -> String {
        match expr {
            Expr::Number(value) => self.number(*value),
            Expr::Missing => self.number(f64::NAN),
            Expr::Text(text) => self.constant(Tensor::strings(std::slice::from_ref(text))),
            Expr::Class(class) => self.number(*class as f64),
            Expr::Step(step) => self.steps[step].clone(),
            Expr::Read(column, _) => self.model.schema.columns[*column].name.clone(),
            Expr::Negate(operand) => {
                let operand = self.expr(operand);
                self.node("Neg", [operand])
            }
            Expr::Infix(sign, left, right) => {
                let left = self.expr(left);
                self.infix(left, *sign, right)
            }
            Expr::Call(Function::Given, name) => name[0].text().unwrap_or_default().to_owned(),
            Expr::Call(function, arguments) => self.call(*function, arguments),
            Expr::Sum(first, terms) => {
                let first = self.expr(first);
                terms.iter().fold(first, |sum, (sign, term)| self.infix(sum, *sign, term))
            }
            Expr::Case(cases, otherwise) => {
                let otherwise = self.expr(otherwise);
                cases.iter().rev().fold(otherwise, |later, (when, then)| {
                    let inputs = [self.expr(when), self.expr(then), later];
                    self.node("Where", inputs)
                })
            }
            Expr::Map(subject, entries, otherwise) => {
                let found = self.map(subject, entries);
                let otherwise = self.expr(otherwise);
                self.fill(found, otherwise)
            }
            Expr::Walk(tree, inputs) => self.walk(tree, inputs),
        }
    }

    fn infix(&mut self, left: String, sign: Sign, right: &Expr) -> String {
        let op = match sign {
            Sign::Add => "Add",
            Sign::Sub => "Sub",
            Sign::Mul => "Mul",
            Sign::Div => "Div",
            Sign::Less => "Less",
            Sign::AtMost => "LessOrEqual",
            Sign::Greater => "Greater",
            Sign::AtLeast => "GreaterOrEqual",
            Sign::Equal => "Equal",
            Sign::And => "And",
            Sign::Or => "Or",
        };
        let inputs = [left, self.expr(right)];
        self.node(op, inputs)
    }

    fn call(&mut self, function: Function, arguments: &[Expr]) -> String {
        let inputs: Vec<String> = arguments.iter().map(|argument| self.expr(argument)).collect();
        let first = inputs[0].clone();
        let is_text = |step: usize| matches!(self.plan.steps[step].expr, Expr::Read(_, ReadAs::Text));
        let op = match function {
            Function::IsMissing if matches!(arguments[0], Expr::Step(step) if is_text(step)) => {
                return self.infix(first, Sign::Equal, &Expr::Text(String::new()));
            }
            Function::IsMissing => "IsNaN",
            Function::Abs => "Abs",
            Function::Sqrt => "Sqrt",
            Function::Exp => "Exp",
            Function::Ln => "Log",
            Function::Sin => "Sin",
            Function::Signum => "Sign",
            Function::Power => "Pow",
            Function::Least => "Min",
            Function::Greatest => "Max",
            Function::NanToNull => "Identity",
            Function::Fill => return self.fill(first, inputs[1].clone()),
            Function::Parity => return self.remainder(first, 2.0),
            Function::Clamp => {
                let raised = self.node("Max", &inputs[..2]);
                return self.node("Min", [raised, inputs[2].clone()]);
            }
            Function::IsFinite => {
                let size = self.node("Abs", inputs);
                return self.by("Less", size, f64::INFINITY);
            }
            // cos x = 1 - 2 sin²(x / 2), since some runtimes have no Cos for doubles. Unlike a shift by π/2, halving is
            // exact for a large angle.
            Function::Cos => {
                let half = self.by("Mul", first, 0.5);
                let sine = self.node("Sin", [half]);
                let square = self.node("Mul", [sine.clone(), sine]);
                let inputs = [self.number(1.0), self.by("Mul", square, 2.0)];
                return self.node("Sub", inputs);
            }
            Function::Floor => return self.floor(first),
            Function::Calendar(_) | Function::Translate | Function::Between | Function::Contains | Function::Given => {
                unreachable!("the plan does without it")
            }
        };
        self.node(op, inputs)
    }

    /// The entry's value, or NaN.
    fn map(&mut self, subject: &Expr, entries: &[MapEntry]) -> String {
        let text = |entry: &MapEntry| if let Expr::Text(text) = &entry.key { Some(text.clone()) } else { None };
        let keys = match entries.iter().map(|entry| entry.key.constant()).collect::<Option<Vec<f64>>>() {
            Some(numbers) => Attribute::tensor("keys_tensor", Tensor::doubles(&numbers)),
            None => Attribute::strings("keys_strings", entries.iter().filter_map(text).collect()),
        };
        let values = Tensor::doubles(&entries.iter().map(|entry| entry.value).collect::<Vec<_>>());
        let default = Attribute::tensor("default_tensor", Tensor::doubles(&[f64::NAN]));
        let subject = self.expr(subject);
        self.node_with("LabelEncoder", [subject], vec![keys, Attribute::tensor("values_tensor", values), default])
    }

    /// Moves every row down one level at a time. A leaf leads to itself.
    fn walk(&mut self, tree: &Tree, inputs: &[Expr]) -> String {
        let mut columns = Vec::new();
        let mut values = Vec::new();
        let mut lefts = Vec::new();
        let mut rights = Vec::new();
        let mut depths = vec![0; tree.branches.len()];
        for (at, branch) in tree.branches.iter().enumerate() {
            let (column, value, left, right) = match *branch {
                Branch::Leaf(ref answer) => (0, answer[0], at, at),
                Branch::Split { input, threshold, left, right } => {
                    (depths[left], depths[right]) = (depths[at] + 1, depths[at] + 1);
                    (input, threshold, left, right)
                }
            };
            columns.push(column as i64);
            values.push(value);
            lefts.push(left as i64);
            rights.push(right as i64);
        }
        let [columns, lefts, rights, zero] =
            [columns, lefts, rights, vec![0]].map(|table| self.constant(Tensor::integers(&table)));
        let values = self.constant(Tensor::doubles(&values));
        let as_row = |builder: &mut Self, value: String| {
            let value = builder.per_row(value);
            builder.node("Unsqueeze", [value, zero.clone()])
        };
        let inputs: Vec<String> = inputs.iter().map(|input| self.expr(input)).collect();
        let inputs: Vec<String> = inputs.into_iter().map(|input| as_row(self, input)).collect();
        let inputs = self.node_with("Concat", inputs, vec![Attribute::integer("axis", 0)]);
        let mut at = as_row(self, zero.clone());
        for _ in 0..depths.into_iter().max().unwrap_or(0) {
            let [column, threshold, left, right] =
                [&columns, &values, &lefts, &rights].map(|table| self.node("Gather", [table.clone(), at.clone()]));
            let value = self.node("GatherElements", [inputs.clone(), column]);
            let goes_left = self.node("LessOrEqual", [value, threshold]);
            at = self.node("Where", [goes_left, left, right]);
        }
        let leaf = self.node("Gather", [values, at]);
        self.node("Squeeze", [leaf, zero])
    }
}
