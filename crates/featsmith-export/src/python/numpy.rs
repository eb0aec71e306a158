//! A module that needs only NumPy and pandas.

use featsmith::Result;
use featsmith::learner::tree::Branch;
use featsmith::model::{Model, Output};

use super::related::{related, working_name};
use super::{aggregate_name, comment, dictionary, history, labels, module, number, string, time};
use crate::Export;
use crate::plan::{
    self, CalendarField, Expr, Function, HistoryPlan, OutputColumn, Phase, Plan, Quirks, ReadAs, RelatedPlan, TICK,
    Times,
};
use crate::text::{Binding, Syntax, block, indent, list};

pub fn export(model: &Model, extras: &[Output]) -> Result<Export> {
    let plan = Plan::new(model, Quirks { walks_trees: true, ..Quirks::default() }, extras)?;
    let numpy = NumPy { model, plan: &plan };
    let columns: Vec<String> = model.schema.given_columns().iter().map(|column| string(&column.name)).collect();
    let mut constants = list("COLUMNS = [", &columns, "]");
    if !plan.probabilities.is_empty() {
        constants.push_str(&list("\nCLASSES = np.array([", &labels(model), "])"));
    }
    let mut functions = vec![numpy.function("_features", &plan.features.iter().collect::<Vec<_>>(), &[])];
    if plan.prediction.is_some() {
        functions.push(numpy.function("_predictions", &plan.predictions().collect::<Vec<_>>(), &plan.features));
    }
    if let Some(points) = &plan.points {
        functions.push(numpy.function("_total_points", &[points], &plan.features));
    }
    if !plan.bounds.is_empty() {
        functions.push(numpy.function("_bounds", &plan.bounds.iter().collect::<Vec<_>>(), &plan.features));
    }
    functions.push(history::dated(model, &plan, read, |planned| history_body(model, planned)));
    functions.push(related(model, &plan, read, |planned, branch| related_body(model, planned, branch)));
    functions.extend(plan.steps.iter().find_map(|step| tree(&step.expr)));
    Ok(Export::text(module(model, &plan, include_str!("numpy_library.py.in"), &constants, &functions.join("\n\n\n"))))
}

/// From `rows` to a list of the history variables.
fn history_body(model: &Model, planned: &HistoryPlan) -> String {
    let numpy = NumPy { model, plan: &planned.plan };
    let given = [TICK].into_iter().chain(planned.readings().map(|(name, _)| name));
    let mut lines: Vec<String> = given.map(|name| format!("{name} = rows[\"_{name}\"].to_numpy(float)")).collect();
    for (step, over) in planned.stages().concat() {
        lines.push(format!("{} = {}", step.name, history::aggregate(&numpy.write(&step.expr), over)));
    }
    lines.push(list("return [", &numpy.all(planned.variables.iter().map(|(_, variable)| variable)), "]"));
    lines.join("\n")
}

/// From the `rows` of a branch to the `frame` with its variables.
fn related_body(model: &Model, planned: &RelatedPlan, branch: &plan::Branch) -> Vec<String> {
    let numpy = NumPy { model, plan: &planned.plan };
    let (windows, summaries) = (planned.windows(branch), planned.summaries(branch));
    let read: Vec<usize> = windows.iter().chain(&summaries).flat_map(|(step, _)| step.expr.steps()).collect();
    let is_read = |name: &&str| read.iter().any(|&step| planned.plan.steps[step].name == *name);
    let readings = planned.readings_in(branch).filter(is_read);
    let mut lines: Vec<String> =
        readings.map(|name| format!("{name} = rows[{}].to_numpy()", working_name(name))).collect();
    for (steps, call) in [(windows, "_of_group(rows"), (summaries, "_summary(asked, rows")] {
        for (step, aggregate) in steps {
            lines.push(format!("{} = {call}, {}, {})", step.name, numpy.write(&step.expr), aggregate_name(aggregate)));
        }
    }
    let entry = |(column, variable): &(usize, Expr)| {
        format!("{}: {}", string(&model.schema.columns[*column].name), numpy.write(variable))
    };
    lines.push(list("frame = frame.assign(**{", &branch.variables.iter().map(entry).collect::<Vec<_>>(), "})"));
    lines
}

/// A column of `frame`. Times come as they are.
fn read(name: &str, reading: ReadAs) -> String {
    let function = match reading {
        ReadAs::Number | ReadAs::Bit => "_numbers",
        ReadAs::Text => "_texts",
        ReadAs::Time => return format!("frame[{}]", string(name)),
        ReadAs::Boolean | ReadAs::Spelled => "_spelled",
    };
    format!("{function}(frame[{}])", string(name))
}

/// The table that `_walk` reads.
fn tree(expr: &Expr) -> Option<String> {
    let Expr::Walk(tree, _) = expr else { return None };
    let rows = tree.branches.iter().map(|branch| match branch {
        Branch::Split { input, threshold, left, right } => {
            format!("({input}, {}, {left}, {right}),", number(*threshold))
        }
        Branch::Leaf(answer) => format!("(-1, {}, 0, 0),", number(answer[0])),
    });
    let about =
        comment("A split is (input, threshold, next row if at most that, next row if above); a leaf is (-1, value).");
    Some(block(&format!("{about}_TREE = ["), &rows.collect::<Vec<_>>().join("\n"), "]"))
}

struct NumPy<'a> {
    model: &'a Model,
    plan: &'a Plan,
}

impl NumPy<'_> {
    /// A function from a frame to a dictionary of the outputs. It takes the `known` ones from `_features`.
    fn function(&self, name: &str, outputs: &[&OutputColumn], known: &[OutputColumn]) -> String {
        let steps = &self.plan.steps;
        let mut needed = self.plan.needed(outputs.iter().copied(), known);
        needed.sort_by_key(|&step| steps[step].phase.min(Phase::Formula));
        let mut body = String::new();
        if known.iter().any(|output| needed.contains(&output.step)) {
            body.push_str("features = _features(frame)\n");
        }
        for (position, &step) in needed.iter().enumerate() {
            let this = &steps[step];
            let before = position.checked_sub(1).map(|before| steps[needed[before]].phase);
            if let Some(output) = known.iter().find(|output| output.step == step) {
                body.push_str(&format!("{} = features[{}]\n", this.name, string(&output.name)));
                continue;
            }
            if before != Some(this.phase) && this.phase <= Phase::Fill {
                body.push_str(&format!("\n{}", comment(this.phase.purpose())));
            } else if this.phase > Phase::Fill && matches!(before, Some(Phase::Read | Phase::Fill | Phase::Feature)) {
                body.push('\n');
            }
            let value = match self.write(&this.expr) {
                text if this.expr.constant().is_some() => format!("np.float64({text})"),
                text if text.contains('\n') => self.at_least(&this.expr, Binding::Atom),
                text => text,
            };
            body.push_str(&format!("{}{} = {value}\n", comment(&this.comment), this.name));
        }
        let pair = |output: &&OutputColumn| match (&steps[output.step].name, output.name == "prediction") {
            (value, true) if !self.plan.probabilities.is_empty() => {
                format!("\"prediction\": CLASSES[np.asarray({value}, dtype=int)]")
            }
            (value, _) => format!("{}: {value}", string(&output.name)),
        };
        body.push_str(&list("\nreturn {", &outputs.iter().map(pair).collect::<Vec<_>>(), "}"));
        format!("@np.errstate(all=\"ignore\")\ndef {name}(frame):\n{}", indent(body.trim_start()))
    }

    fn all<'a>(&self, exprs: impl IntoIterator<Item = &'a Expr>) -> Vec<String> {
        exprs.into_iter().map(|expr| self.write(expr)).collect()
    }

    fn call(&self, function: Function, arguments: &[Expr]) -> String {
        let mut texts = self.all(arguments);
        let name = match function {
            Function::Abs => "np.abs",
            Function::Sqrt => "np.sqrt",
            Function::Exp => "np.exp",
            Function::Ln => "np.log",
            Function::Sin => "np.sin",
            Function::Cos => "np.cos",
            Function::Signum => "np.sign",
            Function::Floor => "np.floor",
            Function::Power => "np.power",
            Function::Least => "np.minimum",
            Function::Greatest if texts.len() > 2 => "_greatest",
            Function::Greatest => "np.maximum",
            Function::Clamp => "np.clip",
            Function::IsMissing => "pd.isna",
            Function::IsFinite => "np.isfinite",
            Function::Fill => "_fill",
            Function::Translate => "_translated",
            Function::Between => "_between",
            Function::Contains => "_contains",
            Function::Given => unreachable!("NumPy reads text"),
            Function::NanToNull => "np.asarray",
            Function::Calendar(CalendarField::Seconds) => "_seconds",
            Function::Calendar(CalendarField::Month) => return format!("_numbers({}.dt.month)", texts[0]),
            Function::Calendar(CalendarField::Weekday) => return format!("_numbers({}.dt.day_of_week + 1)", texts[0]),
            Function::Calendar(CalendarField::Hour) => return format!("_numbers({}.dt.hour)", texts[0]),
            Function::Calendar(CalendarField::Yearday) => return format!("_numbers({}.dt.day_of_year)", texts[0]),
            Function::Calendar(CalendarField::TimeOfDay) => {
                return format!("(_seconds({}) % 86400.0 / 3600.0)", texts[0]);
            }
            Function::Parity => {
                texts.push("2.0".to_owned());
                "np.mod"
            }
        };
        list(&format!("{name}("), &texts, ")")
    }
}

impl Syntax for NumPy<'_> {
    const WORDS: [&'static str; 3] = ["==", "&", "|"];
    const LOGIC_NEEDS: Binding = Binding::Atom;

    fn atom(&self, expr: &Expr) -> String {
        match expr {
            Expr::Number(value) => number(*value),
            Expr::Missing => "np.nan".to_owned(),
            Expr::Text(text) => string(text),
            Expr::Class(class) => class.to_string(),
            Expr::Step(step) => self.plan.steps[*step].name.clone(),
            Expr::Read(column, ReadAs::Time) => {
                let cells = read(&self.model.schema.columns[*column].name, ReadAs::Time);
                time(cells, Times::of(&self.model.schema, *column))
            }
            Expr::Read(column, reading) => read(&self.model.schema.columns[*column].name, *reading),
            Expr::Call(function, arguments) => self.call(*function, arguments),
            Expr::Case(cases, _) if cases.len() == 1 => list("np.where(", &self.all(expr.children()), ")"),
            Expr::Case(cases, otherwise) => {
                let pairs = cases.iter().map(|(when, then)| list("(", &self.all([when, then]), ")"));
                list("_first(", &pairs.chain([format!("otherwise={}", self.write(otherwise))]).collect::<Vec<_>>(), ")")
            }
            Expr::Map(subject, entries, otherwise) => {
                list("_look_up(", &[self.write(subject), dictionary(self, entries), self.write(otherwise)], ")")
            }
            Expr::Walk(_, inputs) => list("_walk(_TREE, [", &self.all(inputs), "])"),
            Expr::Negate(_) | Expr::Infix(..) | Expr::Sum(..) => self.at_least(expr, Binding::Atom),
        }
    }
}
