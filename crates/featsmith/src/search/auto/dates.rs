//! What a search may do with dates, so that no term holds only for past ones, and what it tries first with a history.

use crate::effect::{Form, Grain, Shape};
use crate::formula::{Formula, Node, Op};
use crate::table::history::{Past, Statistic};
use crate::table::{Domain, Schema, TimePart};

/// A cycle counts once the dates have gone this far round it. Before that it only tells how late a row is.
const ROUND: f64 = 0.9;

/// Whether a variable is more than a stand-in for elapsed time, or for a coarser part of the same date.
pub(super) fn is_offered(id: u32, schema: &Schema) -> bool {
    let variable = schema.variable(id);
    let days = match variable.part {
        None | Some(TimePart::DaysSince(_)) => return true,
        Some(TimePart::Month | TimePart::Yearday) => 365.0,
        Some(TimePart::Weekday) => 7.0,
        Some(TimePart::Hour | TimePart::TimeOfDay) => 1.0,
    };
    let first = schema.variables.partition_point(|other| other.column < variable.column);
    let has_come_round = schema.has_times_of_day(variable.column)
        || matches!(schema.variables[first].domain, Domain::Number { range, .. } if range.1 - range.0 >= ROUND * days);
    let is_few = matches!(&variable.domain, Domain::Number { values, .. } if !values.is_empty());
    has_come_round && !(is_few && variable.cycle().is_some())
}

/// Whether a form will hold on later dates. Elapsed time may be taken from another date, or be a straight trend, unless
/// the rows are a regular series: its lags follow a trend too, and notice when that ends. A cycle may be the side of a
/// curve or a surface, which closes on itself, or be compared.
pub(super) fn holds_later(form: &Form, schema: &Schema) -> bool {
    let is_elapsed = |id: u32| schema.variable(id).is_elapsed();
    let is_cycle = |id: u32| schema.variable(id).cycle().is_some();
    let bare = |part: &Formula| if let [Node::Var(id)] = *part.nodes() { Some(id) } else { None };
    let holds = |part: &Formula| {
        let nodes = part.nodes();
        let leaf = |at: usize| if let Node::Var(id) = nodes[at] { Some(id) } else { None };
        nodes.iter().enumerate().all(|(at, node)| match node {
            Node::Op(op) => {
                let leaves: Vec<u32> = part.arguments(at).into_iter().filter_map(leaf).collect();
                let (elapsed, compares) =
                    (leaves.iter().filter(|&&id| is_elapsed(id)).count(), matches!(op, Op::Lt | Op::Gt));
                (elapsed == 0 || (elapsed == 2 && *op == Op::Sub)) && (compares || !leaves.into_iter().any(is_cycle))
            }
            Node::Var(_) | Node::Const(_) | Node::IsMissing(_) => true,
            other => !Formula::leaf(other.clone()).variables().into_iter().any(|id| is_elapsed(id) || is_cycle(id)),
        })
    };
    let (is_spline, is_plain) = (matches!(form.shape, Shape::Spline(..)), form.shape == Shape::Plain);
    let is_gap = is_plain && form.factor.as_ref().is_some_and(|own| matches!(own.nodes(), [Node::IsMissing(_)]));
    let may_trend = is_plain && schema.history.as_ref().is_none_or(|history| history.step.is_none());
    (is_gap || form.variables().into_iter().all(|id| is_offered(id, schema)))
        && form.arguments().iter().filter_map(bare).all(|id| !is_elapsed(id) && (is_spline || !is_cycle(id)))
        && form.factor.iter().filter_map(bare).all(|id| !is_cycle(id) && (may_trend || !is_elapsed(id)))
        && form.parts().iter().all(holds)
}

/// A fine curve of elapsed time.
pub(super) fn drift(date: u32) -> Form {
    Form { factor: None, shape: Shape::Spline(vec![Formula::variable(date)], Grain::Fine) }
}

/// What a date can say of later ones: a curve of each of its other parts, and a straight trend.
pub(super) fn seasons_and_trend(date: u32, schema: &Schema) -> Vec<Form> {
    let is_a_season = |&id: &u32| id != date && schema.variable(id).column == schema.variable(date).column;
    let seasons = schema.ids().filter(is_a_season).filter(|&id| schema.variable(id).varies());
    let curves = seasons.map(|id| Form::of(vec![Formula::variable(id)], schema));
    curves.chain([Form::plain(Formula::variable(date))]).collect()
}

/// The comparisons that people make by hand: an input against its own past; and, where series differ in size, the
/// target's past against its level and against the season before.
pub(super) fn contrasts(schema: &Schema) -> Vec<Formula> {
    let Some(history) = &schema.history else { return Vec::new() };
    let pasts: Vec<(u32, &Past)> = schema.ids().filter_map(|id| Some((id, schema.past_of(id)?))).collect();
    let join = |a: u32, op: Op, b: u32| Formula::variable(a).with(op, Formula::variable(b));
    let mut contrasts = Vec::new();
    for &(id, past) in pasts.iter().filter(|own| !matches!(own.1.statistic, Statistic::Sum | Statistic::Std)) {
        let Some(source) = &past.source else { continue };
        let is_source = |&own: &u32| schema.column_of(own).name == source.column && source.level.is_none();
        if let Some(present) = schema.ids().find(is_source) {
            let is_positive = matches!(schema.variable(present).domain, Domain::Number { range, .. } if range.0 > 0.0);
            contrasts.extend(
                [join(present, Op::Sub, id)].into_iter().chain(is_positive.then(|| join(present, Op::Div, id))),
            );
        } else if let Some(level) = history.level() {
            let is_base = |other: &Past| match other.statistic {
                Statistic::Mean => other.far == level.far,
                Statistic::Lag => {
                    past.statistic == Statistic::Lag && history.seasons.contains(&(other.near - past.near))
                }
                _ => false,
            };
            let bases = pasts.iter().filter(|own| own.0 != id && own.1.source == past.source && is_base(own.1));
            contrasts.extend(bases.map(|base| join(id, Op::Div, base.0)));
        }
    }
    contrasts
}
