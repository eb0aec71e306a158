//! A module of Polars expressions, in stages so that no value is computed twice.

use featsmith::Result;
use featsmith::model::{Model, Output};
use featsmith::table::TokenKind;

use super::related::{related, working_name};
use super::{aggregate_name, comment, dictionary, history, labels, module, number, string, time};
use crate::Export;
use crate::plan::{
    Aggregate, Branch, CalendarField, Expr, Function, HistoryPlan, OutputColumn, Plan, Quirks, ReadAs, RelatedPlan,
    Sign, Step, Times,
};
use crate::text::{Binding, Syntax, block, fits, list};

pub fn export(model: &Model, extras: &[Output]) -> Result<Export> {
    let plan = Plan::new(model, Quirks { nan_is_greatest: true, has_nulls: true, ..Quirks::default() }, extras)?;
    let polars = Polars { model, plan: &plan, labels: labels(model) };
    let returned =
        |output: &OutputColumn| format!("{}.alias({})", polars.write(&Expr::Step(output.step)), string(&output.name));
    let for_features = plan.needed(&plan.features, &[]);
    let features: Vec<_> = plan.features.iter().map(|f| format!("{}: {}", string(&f.name), returned(f))).collect();
    let mut body = vec![polars.stages("FEATURE_STAGES", for_features.clone()), list("FEATURES = {", &features, "}")];
    if let Some(prediction) = &plan.prediction {
        let mut for_learner = plan.needed(plan.predictions().chain(&plan.points), &[]);
        for_learner.retain(|step| for_features.binary_search(step).is_err());
        body.push(format!("\n{}", polars.stages("LEARNER_STAGES", for_learner)));
        body.push(format!("PREDICTION = {}", returned(prediction)));
    }
    if !plan.probabilities.is_empty() {
        body.push(list("PROBABILITIES = [", &plan.probabilities.iter().map(returned).collect::<Vec<_>>(), "]"));
    }
    body.extend(plan.points.iter().map(|points| format!("POINTS = {}", returned(points))));
    if !plan.bounds.is_empty() {
        let earlier = plan.needed(plan.features.iter().chain(plan.predictions()), &[]);
        let mut for_bounds = plan.needed(&plan.bounds, &[]);
        for_bounds.retain(|step| earlier.binary_search(step).is_err());
        body.push(format!("\n{}", polars.stages("INTERVAL_STAGES", for_bounds)));
        body.push(list("BOUNDS = [", &plan.bounds.iter().map(returned).collect::<Vec<_>>(), "]"));
    }
    let dated = history::dated(model, &plan, read, |planned| history_body(model, planned));
    body.push(format!("\n\n{dated}"));
    let related = related(model, &plan, read, |planned, branch| related_body(model, planned, branch));
    body.push(format!("\n\n{related}"));
    let output = crate::widest(extras);
    let columns: Vec<String> = if plan.pasts(model).is_empty() && model.schema.related.is_none() {
        plan.columns().into_iter().map(|column| string(&model.schema.columns[column].name)).collect()
    } else {
        model.needed_columns(output).into_iter().map(string).collect()
    };
    let constants = list("COLUMNS = [", &columns, "]");
    Ok(Export::text(module(model, &plan, include_str!("polars_library.py.in"), &constants, &body.join("\n"))))
}

/// From `rows` to the columns of the history variables.
fn history_body(model: &Model, planned: &HistoryPlan) -> String {
    let polars = Polars { model, plan: &planned.plan, labels: Vec::new() };
    let mut lines = Vec::new();
    for (step, over) in planned.stages().concat() {
        let window = format!("_{}={}", step.name, history::aggregate(&polars.receiver(&step.expr), over));
        lines.push(list("rows = rows.with_columns(", &[window], ")"));
    }
    let variables: Vec<String> = planned.variables.iter().map(|(_, variable)| polars.receiver(variable)).collect();
    lines.push(list("variables = [", &variables, "]"));
    lines.push("return [rows.select(variable.cast(pl.Float64)).to_series() for variable in variables]".to_owned());
    lines.join("\n")
}

/// From the `rows` of a branch to the `frame` with its variables.
fn related_body(model: &Model, planned: &RelatedPlan, branch: &Branch) -> Vec<String> {
    let polars = Polars { model, plan: &planned.plan, labels: Vec::new() };
    let entry = |(step, aggregate): (&Step, Aggregate)| {
        format!("{}: ({}, {})", working_name(&step.name), polars.receiver(&step.expr), aggregate_name(aggregate))
    };
    let mut lines = Vec::new();
    let windows: Vec<String> = planned.windows(branch).into_iter().map(entry).collect();
    if !windows.is_empty() {
        lines.push(list("rows = _with_groups(rows, keys, {", &windows, "})"));
    }
    lines.push(list("summaries = {", &planned.summaries(branch).into_iter().map(entry).collect::<Vec<_>>(), "}"));
    let variable = |(column, variable): &(usize, Expr)| {
        format!("{}.alias({})", polars.receiver(variable), string(&model.schema.columns[*column].name))
    };
    lines.push(list("variables = [", &branch.variables.iter().map(variable).collect::<Vec<_>>(), "]"));
    lines.push("frame = _summarised(asked, rows, keys, summaries, variables)".to_owned());
    lines
}

/// What `pl.col` takes for a column, even one whose name Polars would take for a pattern.
fn column(name: &str) -> String {
    if name != "*" && !(name.starts_with('^') && name.ends_with('$')) {
        return string(name);
    }
    let escaped: String = name.chars().map(|c| format!("\\x{{{:x}}}", u32::from(c))).collect();
    string(&format!("^{escaped}$"))
}

/// A column's cells. Times come as text.
fn read(name: &str, reading: ReadAs) -> String {
    let name = column(name);
    match reading {
        ReadAs::Number | ReadAs::Bit => format!("_number({name})"),
        ReadAs::Text => format!("pl.col({name}).cast(pl.String)"),
        ReadAs::Boolean | ReadAs::Spelled => format!("_spelled(pl.col({name}))"),
        ReadAs::Time => format!("_time_text({name})"),
    }
}

struct Polars<'a> {
    model: &'a Model,
    plan: &'a Plan,
    labels: Vec<String>,
}

impl Polars<'_> {
    fn stages(&self, name: &str, steps: Vec<usize>) -> String {
        let mut phase = None;
        let stage = |stage: Vec<usize>| {
            let steps = stage.iter().map(|&step| &self.plan.steps[step]);
            let lines =
                steps.map(|s| format!("{}{}.alias(\"_{}\"),", comment(&s.comment), self.receiver(&s.expr), s.name));
            let this = self.plan.steps[stage[0]].phase;
            let purpose = if phase.replace(this) == Some(this) { "" } else { this.purpose() };
            block(&format!("{}[", comment(purpose)), &lines.collect::<Vec<_>>().join("\n"), "],")
        };
        match self.plan.stages(steps).into_iter().map(stage).collect::<Vec<_>>().join("\n") {
            none if none.is_empty() => format!("{name} = []"),
            stages => block(&format!("{name} = ["), &stages, "]"),
        }
    }

    /// An expression that has methods, which a Python number has not.
    fn receiver(&self, expr: &Expr) -> String {
        if is_python_number(expr) {
            format!("pl.lit({}, pl.Float64)", self.write(expr))
        } else {
            self.at_least(expr, Binding::Atom)
        }
    }

    fn call(&self, function: Function, arguments: &[Expr]) -> String {
        let texts = |from: usize| -> Vec<String> { arguments[from..].iter().map(|expr| self.write(expr)).collect() };
        let field = |method: &str| format!("{}.dt.{method}.cast(pl.Float64)", self.receiver(&arguments[0]));
        let method = match function {
            Function::Abs => "abs",
            Function::Sqrt => "sqrt",
            Function::Exp => "exp",
            Function::Ln => "log",
            Function::Sin => "sin",
            Function::Cos => "cos",
            Function::Signum => "sign",
            Function::Floor => "floor",
            Function::Power => "pow",
            Function::Clamp => "clip",
            Function::IsMissing => "is_null",
            Function::IsFinite => "is_finite",
            Function::Fill => "fill_null",
            Function::Least => return list("pl.min_horizontal(", &texts(0), ")"),
            Function::Greatest => return list("pl.max_horizontal(", &texts(0), ")"),
            Function::NanToNull => return format!("{}.fill_nan(None)", self.receiver(&arguments[0])),
            Function::Calendar(CalendarField::Seconds) => {
                return format!("({} / _exactly(1e6))", field("epoch(\"us\")"));
            }
            Function::Calendar(CalendarField::Month) => return field("month()"),
            Function::Calendar(CalendarField::Weekday) => return field("weekday()"),
            Function::Calendar(CalendarField::Hour) => return field("hour()"),
            Function::Calendar(CalendarField::Yearday) => return field("ordinal_day()"),
            Function::Calendar(CalendarField::TimeOfDay) => {
                let seconds = self.call(Function::Calendar(CalendarField::Seconds), arguments);
                return format!("({seconds} % _exactly(86400.0) / _exactly(3600.0))");
            }
            Function::Translate => return list("_translated(", &texts(0), ")"),
            Function::Between => {
                return format!("({0} + {1}.str.strip_chars(' ') + {0})", texts(1)[0], self.receiver(&arguments[0]));
            }
            Function::Contains => {
                return format!("{}.str.contains({}, literal=True)", self.receiver(&arguments[0]), texts(1)[0]);
            }
            Function::Given => unreachable!("Polars reads text"),
            Function::Parity => return format!("{}.mod(2.0)", self.receiver(&arguments[0])),
        };
        format!("{}.{method}({})", self.receiver(&arguments[0]), texts(1).join(", "))
    }
}

/// Whether it is only arithmetic on literals.
fn is_python_number(expr: &Expr) -> bool {
    let is_arithmetic = matches!(
        expr,
        Expr::Number(_) | Expr::Negate(_) | Expr::Sum(..) | Expr::Infix(Sign::Add | Sign::Sub | Sign::Mul, ..)
    );
    is_arithmetic && expr.children().into_iter().all(is_python_number)
}

impl Syntax for Polars<'_> {
    const WORDS: [&'static str; 3] = ["==", "&", "|"];
    const LOGIC_NEEDS: Binding = Binding::Atom;

    fn divisor(&self, literal: String) -> String {
        format!("_exactly({literal})")
    }

    fn atom(&self, expr: &Expr) -> String {
        match expr {
            Expr::Number(value) => number(*value),
            Expr::Missing => "pl.lit(None, pl.Float64)".to_owned(),
            Expr::Text(text) => string(text),
            Expr::Class(class) => format!("pl.lit({})", self.labels[*class]),
            Expr::Step(step) => format!("pl.col(\"_{}\")", self.plan.steps[*step].name),
            Expr::Read(position, ReadAs::Text)
                if self.model.schema.tokens_of(*position).is_some_and(|(_, known)| known.kind == TokenKind::Tags) =>
            {
                format!("_listed(pl.col({}))", column(&self.model.schema.columns[*position].name))
            }
            Expr::Read(position, reading) => match read(&self.model.schema.columns[*position].name, *reading) {
                cells if *reading == ReadAs::Time => time(cells, Times::of(&self.model.schema, *position)),
                cells => cells,
            },
            Expr::Call(function, arguments) => self.call(*function, arguments),
            Expr::Case(cases, otherwise) => {
                let call = |name: &str, expr: &Expr| list(&format!(".{name}("), &[self.write(expr)], ")");
                let lines = cases.iter().map(|(when, then)| call("when", when) + &call("then", then));
                let lines: Vec<String> = lines.chain([call("otherwise", otherwise)]).collect();
                if fits(&lines) {
                    format!("pl{}", lines.concat())
                } else {
                    block("(", &format!("pl{}", lines.join("\n")), ")")
                }
            }
            Expr::Map(subject, entries, otherwise) => {
                let default = format!("default={}", self.write(otherwise));
                let arguments = [dictionary(self, entries), default, "return_dtype=pl.Float64".to_owned()];
                list(&format!("{}.replace_strict(", self.receiver(subject)), &arguments, ")")
            }
            Expr::Negate(_) | Expr::Infix(..) | Expr::Sum(..) => self.at_least(expr, Binding::Atom),
            Expr::Walk(..) => unreachable!("a plan for Polars has its tree as conditions"),
        }
    }
}
