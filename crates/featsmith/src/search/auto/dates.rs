//! What a search may do with dates, so that no term holds only for past ones, and what it tries first with a history.

use crate::effect::{Form, KnotResolution, Shape};
use crate::formula::{Formula, Node, Op};
use crate::table::history::{Clock, HOUR, History, Past, Role, Statistic};
use crate::table::{Domain, Origin, Schema, TimePart};

/// Whether a variable is more than a stand-in for elapsed time, or for a coarser part of the same date.
pub(super) fn is_offered(id: u32, schema: &Schema) -> bool {
    let variable = schema.variable(id);
    let part = match schema.origin(id) {
        Origin::Given(_) | Origin::Tokens(_) | Origin::Related(..) | Origin::DatePart(_, TimePart::DaysSince(_)) => {
            return true;
        }
        Origin::Past(past, _) => return past.role == Role::Input,
        Origin::DatePart(name, part) if !suits_history(name, part, schema) => return false,
        Origin::DatePart(_, part) => part,
    };
    // A date's first variable is its elapsed time.
    let elapsed = schema.variables.partition_point(|other| other.column < variable.column);
    let has_come_round = schema.has_times_of_day(variable.column)
        || spans(&schema.variables[elapsed].domain, schema.days_to_come_round(part));
    let has_few_values = matches!(&variable.domain, Domain::Number { values, .. } if !values.is_empty());
    has_come_round && !(has_few_values && variable.cycle().is_some())
}

/// The time of a history tells each cycle once, by the part that is as fine as its rows.
fn suits_history(column: &str, part: TimePart, schema: &Schema) -> bool {
    let Some(history) = schema.history.as_ref().filter(|history| history.time.name == column) else { return true };
    match part {
        _ if history.clock == Clock::Months => part == TimePart::Month,
        TimePart::Month => false,
        TimePart::Hour => history.step.is_some_and(|step| step % HOUR == 0),
        _ => true,
    }
}

/// Whether a number's range is at least this long.
fn spans(domain: &Domain, length: f64) -> bool {
    matches!(domain, Domain::Number { range: (least, greatest), .. } if greatest - least >= length)
}

/// Whether a form will hold on later dates. Elapsed time may be taken from another date, or be a straight trend, unless
/// the rows are a regular series: its lags follow a trend too, and notice when that ends. A cycle may be the side of a
/// curve or a surface, which closes on itself, or be compared.
pub(super) fn holds_later(form: &Form, schema: &Schema) -> bool {
    reads_what_is_offered(form, schema)
        && bare_arguments_hold(form, schema)
        && bare_factor_holds(form, schema)
        && form.parts().iter().all(|part| formula_holds(part, schema) && suits_any_size(part, schema))
}

/// Features describe the ratio or difference to a base, so they may read the target's past only in one of the usual
/// comparisons. They then hold for a series of any size.
fn suits_any_size(formula: &Formula, schema: &Schema) -> bool {
    let Some(history) = &schema.history else { return true };
    let Some(base) = history.base() else { return true };
    let past_of_target = |id: u32| schema.origin(id).past().filter(|past| history.reads_target(past));
    let mut uncompared = 0;
    for (position, node) in formula.nodes().iter().enumerate() {
        if let Node::Op(op) = node {
            let pasts: Vec<&Past> =
                variable_arguments(formula, position).into_iter().filter_map(past_of_target).collect();
            let is_usual = matches!(pasts[..], [past, yardstick] if is_yardstick(yardstick, past, base, history));
            uncompared -= 2 * usize::from(*op == comparison_to(base) && is_usual);
        } else {
            uncompared += Formula::leaf(node.clone()).variables().into_iter().filter_map(past_of_target).count();
        }
    }
    uncompared == 0
}

fn comparison_to(base: &Past) -> Op {
    if base.is_exposure() { Op::Div } else { Op::Sub }
}

/// Any variable may be asked whether it is missing.
fn reads_what_is_offered(form: &Form, schema: &Schema) -> bool {
    let is_gap = form.shape == Shape::Plain
        && form.factor.as_ref().is_some_and(|factor| matches!(factor.nodes(), [Node::IsMissing(_)]));
    is_gap || form.variables().into_iter().all(|id| is_offered(id, schema))
}

/// No table or spline reads bare elapsed time, and only a spline reads a bare cycle.
fn bare_arguments_hold(form: &Form, schema: &Schema) -> bool {
    let is_spline = matches!(form.shape, Shape::Spline(..));
    let holds = |id: u32| !is_elapsed(id, schema) && (is_spline || !is_cycle(id, schema));
    form.arguments().iter().filter_map(bare_variable).all(holds)
}

/// A bare cycle is no factor, and bare elapsed time is one only as a straight trend.
fn bare_factor_holds(form: &Form, schema: &Schema) -> bool {
    let Some(id) = form.factor.as_ref().and_then(bare_variable) else { return true };
    let is_regular_series = schema.history.as_ref().is_some_and(|history| history.step.is_some());
    let may_trend = form.shape == Shape::Plain && !is_regular_series;
    !is_cycle(id, schema) && (may_trend || !is_elapsed(id, schema))
}

/// Whether the operators of a formula only subtract elapsed times and compare cycles, and its other nodes read neither.
fn formula_holds(formula: &Formula, schema: &Schema) -> bool {
    let is_time = |id: u32| is_elapsed(id, schema) || is_cycle(id, schema);
    formula.nodes().iter().enumerate().all(|(position, node)| match node {
        Node::Op(op) => operator_holds(*op, &variable_arguments(formula, position), schema),
        Node::Var(_) | Node::Const(_) | Node::IsMissing(_) => true,
        other => !Formula::leaf(other.clone()).variables().into_iter().any(is_time),
    })
}

/// Whether an operator may have these variables among its arguments.
fn operator_holds(op: Op, variables: &[u32], schema: &Schema) -> bool {
    let elapsed_times = variables.iter().filter(|&&id| is_elapsed(id, schema)).count();
    let subtracts_dates = elapsed_times == 2 && op == Op::Sub;
    let compares = matches!(op, Op::Lt | Op::Gt);
    (elapsed_times == 0 || subtracts_dates) && (compares || !variables.iter().any(|&id| is_cycle(id, schema)))
}

/// The bare variables among the arguments of the operator at this position.
fn variable_arguments(formula: &Formula, position: usize) -> Vec<u32> {
    let mut variables = Vec::new();
    for root in formula.arguments(position) {
        if let Node::Var(id) = formula.nodes()[root] {
            variables.push(id);
        }
    }
    variables
}

fn bare_variable(formula: &Formula) -> Option<u32> {
    if let [Node::Var(id)] = *formula.nodes() { Some(id) } else { None }
}

fn is_elapsed(id: u32, schema: &Schema) -> bool {
    schema.variable(id).is_elapsed()
}

fn is_cycle(id: u32, schema: &Schema) -> bool {
    schema.variable(id).cycle().is_some()
}

/// A fine curve of elapsed time.
pub(super) fn drift(date: u32) -> Form {
    Form::bare(Shape::Spline(vec![Formula::variable(date)], KnotResolution::Fine))
}

/// What a date can say of later ones: a curve of each of its other parts, and a straight trend.
pub(super) fn seasons_and_trend(date: u32, schema: &Schema) -> Vec<Form> {
    let is_a_season = |&id: &u32| id != date && schema.variable(id).column == schema.variable(date).column;
    let seasons = schema.ids().filter(is_a_season).filter(|&id| schema.variable(id).varies());
    let curves = seasons.map(|id| Form::of(vec![Formula::variable(id)], schema));
    curves.chain([Form::plain(Formula::variable(date))]).collect()
}

/// The comparisons that people make by hand: an input against its own past; and, with a base, the target's past
/// against each [yardstick](is_yardstick).
pub(super) fn contrasts(schema: &Schema) -> Vec<Formula> {
    let Some(history) = &schema.history else { return Vec::new() };
    let pasts: Vec<(u32, &Past)> = schema
        .ids()
        .filter(|&id| is_offered(id, schema))
        .filter_map(|id| Some((id, schema.origin(id).past()?)))
        .collect();
    let join = |a: u32, op: Op, b: u32| Formula::variable(a).with(op, Formula::variable(b));
    let mut contrasts = Vec::new();
    for &(id, past) in &pasts {
        if matches!(past.statistic, Statistic::Sum | Statistic::Std) || past.statistic.is_known_ahead() {
            continue;
        }
        let Some(source) = &past.source else { continue };
        let is_source = |&other: &u32| schema.column_of(other).name == source.column && source.level.is_none();
        if let Some(present) = schema.ids().find(is_source) {
            if schema.variable(present).is_flag() {
                continue;
            }
            contrasts.push(join(present, Op::Sub, id));
            if matches!(schema.variable(present).domain, Domain::Number { range: (least, _), .. } if least > 0.0) {
                contrasts.push(join(present, Op::Div, id));
            }
        } else if let Some(base) = history.base() {
            for &(other_id, other) in &pasts {
                if other_id != id && other.source == past.source && is_yardstick(other, past, base, history) {
                    contrasts.push(join(id, comparison_to(base), other_id));
                }
            }
        }
    }
    contrasts
}

/// Whether `yardstick` is the `base`, the recent mean beside a base that is a lag, or the lag of one season before
/// `past`.
fn is_yardstick(yardstick: &Past, past: &Past, base: &Past, history: &History) -> bool {
    let seasons_apart = || history.seasons.contains(&(yardstick.window.near - past.window.near));
    yardstick.is_like(base)
        || match yardstick.statistic {
            Statistic::Mean => base.statistic != Statistic::Mean && yardstick.window == history.recent(),
            Statistic::Lag => past.statistic == Statistic::Lag && seasons_apart(),
            _ => false,
        }
}
