//! One expression in SQL.

use std::collections::HashMap;

use featsmith::table::Schema;

use super::dialect::Dialect;
use crate::plan::{Aggregate, Expr, Function, Plan, Times};
use crate::text::{Binding, Syntax, block, fits, indent, list};

pub struct Sql<'a> {
    pub dialect: Dialect,
    pub plan: &'a Plan,
    pub schema: &'a Schema,
    /// The classes as literals.
    pub labels: Vec<String>,
    /// The expression for each column of the schema that the table lacks.
    pub worked_out: HashMap<usize, String>,
}

impl<'a> Sql<'a> {
    pub fn new(dialect: Dialect, plan: &'a Plan, schema: &'a Schema, labels: Vec<String>) -> Self {
        Self { dialect, plan, schema, labels, worked_out: HashMap::new() }
    }

    /// An expression that gives doubles even if it is only a literal.
    pub fn typed(&self, expr: &Expr) -> String {
        match expr.constant() {
            Some(value) => self.dialect.double(value),
            None if expr.steps().is_empty() && matches!(expr, Expr::Sum(..)) => {
                self.dialect.as_double(&self.write(expr))
            }
            None => self.write(expr),
        }
    }

    /// Where every branch is a literal, the last must be a double, or the result would be a decimal.
    fn case(&self, open: &str, mut lines: Vec<String>, otherwise: &Expr, only_literals: bool) -> String {
        match otherwise {
            _ if only_literals => lines.push(format!("ELSE {}", self.typed(otherwise))),
            Expr::Missing => {}
            _ => lines.push(format!("ELSE {}", self.write(otherwise))),
        }
        if lines.len() <= 2 && fits(&lines) && !lines.iter().any(|line| line.contains("--")) {
            format!("{open} {} END", lines.join(" "))
        } else {
            block(open, &lines.join("\n"), "END")
        }
    }

    fn call(&self, function: Function, arguments: &[Expr]) -> String {
        let dialect = self.dialect;
        let (least, greatest) = if dialect == Dialect::Sqlite { ("min", "max") } else { ("least", "greatest") };
        let first = || self.write(&arguments[0]);
        let operand = || self.at_least(&arguments[0], Binding::Atom);
        let name = match function {
            Function::Abs => "abs",
            Function::Sqrt => "sqrt",
            Function::Exp => "exp",
            Function::Ln => "ln",
            Function::Sin => "sin",
            Function::Cos => "cos",
            Function::Signum => "sign",
            Function::Floor => "floor",
            Function::Power => "power",
            Function::Least => least,
            Function::Greatest => greatest,
            Function::Fill => "coalesce",
            Function::IsFinite if dialect == Dialect::DuckDb => "isfinite",
            Function::IsFinite => return format!("abs({}) < {}", first(), dialect.double(f64::INFINITY)),
            Function::IsMissing => return format!("{} IS NULL", operand()),
            Function::NanToNull => return dialect.nan_to_null(&first()),
            Function::Calendar(field) => return dialect.calendar(field, &first()),
            Function::Parity => return dialect.as_double(&format!("CAST({} AS INTEGER) % 2", first())),
            Function::Translate if dialect == Dialect::Sqlite => {
                let [from, to] =
                    [1, 2].map(|argument| arguments[argument].text().unwrap_or_default().chars().map(String::from));
                let pairs = from.zip(to.chain(std::iter::repeat(String::new())));
                return pairs.fold(first(), |text, (from, to)| {
                    format!("replace({text}, {}, {})", dialect.text(&from), dialect.text(&to))
                });
            }
            Function::Translate => "translate",
            Function::Between => return format!("{0} || trim({1}) || {0}", self.write(&arguments[1]), first()),
            Function::Contains => {
                let search = if dialect == Dialect::PostgreSql { "strpos" } else { "instr" };
                return format!("{search}({}, {}) > 0", first(), self.write(&arguments[1]));
            }
            Function::Given => unreachable!("SQL reads text"),
            Function::Clamp => {
                let low = self.write(&arguments[1]);
                let high = self.write(&arguments[2]);
                return format!("{least}({greatest}({}, {low}), {high})", first());
            }
        };
        list(&format!("{name}("), &arguments.iter().map(|argument| self.write(argument)).collect::<Vec<_>>(), ")")
    }
}

impl Syntax for Sql<'_> {
    const WORDS: [&'static str; 3] = ["=", "AND", "OR"];
    const LOGIC_NEEDS: Binding = Binding::Comparison;

    fn atom(&self, expr: &Expr) -> String {
        match expr {
            Expr::Number(value) => self.dialect.number(*value),
            Expr::Missing => self.dialect.double(f64::NAN),
            Expr::Text(text) => self.dialect.text(text),
            Expr::Class(class) => self.labels[*class].clone(),
            Expr::Step(step) => self.plan.steps[*step].name.clone(),
            Expr::Read(column, reading) => {
                let given = || self.dialect.name(&self.schema.columns[*column].name);
                let name = self.worked_out.get(column).cloned().unwrap_or_else(given);
                self.dialect.read(&name, *reading, Times::of(self.schema, *column))
            }
            Expr::Call(function, arguments) => self.call(*function, arguments),
            Expr::Case(cases, otherwise) => {
                let lines = cases.iter().map(|(when, then)| {
                    let [when, then] = [format!("WHEN {}", self.write(when)), format!("THEN {}", self.write(then))];
                    let is_long = !then.contains('\n') && !fits(&[when.clone(), then.clone()]);
                    if is_long { format!("{when}\n{}", indent(&then)) } else { format!("{when} {then}") }
                });
                self.case("CASE", lines.collect(), otherwise, cases.iter().all(|(_, value)| value.constant().is_some()))
            }
            Expr::Map(subject, entries, otherwise) => {
                let lines = entries.iter().map(|entry| {
                    let line = format!("WHEN {} THEN {}", self.write(&entry.key), self.dialect.number(entry.value));
                    if entry.remark.is_empty() { line } else { format!("{line}  {}", Dialect::comment(&entry.remark)) }
                });
                self.case(&format!("CASE {}", self.write(subject)), lines.collect(), otherwise, true)
            }
            Expr::Negate(_) | Expr::Infix(..) | Expr::Sum(..) => self.at_least(expr, Binding::Atom),
            Expr::Walk(..) => unreachable!("a plan for SQL has its tree as conditions"),
        }
    }
}

/// The call that aggregates these values. `Latest` has none.
pub fn aggregate_call(aggregate: Aggregate, values: &str) -> String {
    let opening = match aggregate {
        Aggregate::Mean => "avg(",
        Aggregate::Sum => "sum(",
        Aggregate::Min => "min(",
        Aggregate::Max | Aggregate::Only => "max(",
        Aggregate::Std => "stddev_pop(",
        Aggregate::Count => "count(",
        Aggregate::Distinct => "count(DISTINCT ",
        Aggregate::Latest { .. } => unreachable!("each dialect has its own way to the latest value"),
    };
    format!("{opening}{values})")
}
