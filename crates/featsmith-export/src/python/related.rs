//! A [`RelatedPlan`] in both Python modules. Their libraries have the same functions for it.

use featsmith::model::Model;

use super::history::Read;
use super::{comment, string, time};
use crate::plan::{Branch, Join, Plan, ReadAs, RelatedPlan, RowReading, Times};
use crate::text::{block, indent, list};

/// The function `_related`, which gives rows their variables of related tables, and all that it needs. `body` gives the
/// lines that lead from a branch's `rows` to the `frame` with its variables.
pub fn related(model: &Model, plan: &Plan, read: Read, body: impl Fn(&RelatedPlan, &Branch) -> Vec<String>) -> String {
    let mut sections = Vec::new();
    let mut lines = Vec::new();
    if let Some(planned) = &RelatedPlan::new(model, plan) {
        let names: Vec<String> = planned.tables().into_iter().map(|table| table_name(planned, table)).collect();
        lines.push(list("_require(tables, [", &names, "])"));
        for table in [None].into_iter().chain(planned.tables().into_iter().map(Some)) {
            sections.push(readings(planned, table, read));
        }
        for branch in &planned.branches {
            let keys: Vec<String> = branch.asked.iter().map(|name| working_name(name)).collect();
            lines.push(format!(
                "\n{}{}",
                comment(&planned.relations.links[branch.table].name),
                list("keys = [", &keys, "]")
            ));
            lines.push("asked, rows = _asked(frame, _of_main, keys)".to_owned());
            lines.extend(branch.joins.iter().map(|join| joining(planned, branch, join)));
            lines.extend(body(planned, branch));
        }
    }
    lines.push("return frame".to_owned());
    sections.push(format!("def _related(frame, tables):\n{}", indent(&lines.join("\n"))));
    sections.join("\n\n\n")
}

/// A step as the name of a working column.
pub fn working_name(step: &str) -> String {
    format!("\"_{step}\"")
}

fn table_name(planned: &RelatedPlan, table: usize) -> String {
    string(&planned.relations.links[table].name)
}

fn function_name(table: Option<usize>) -> String {
    table.map_or("_of_main".to_owned(), |table| format!("_of_table_{}", table + 1))
}

/// The function that gives what is read of a table.
fn readings(planned: &RelatedPlan, table: Option<usize>, read: Read) -> String {
    let ticks = |name: &str, times: Times| format!("_milliseconds({})", time(read(name, ReadAs::Time), times));
    let entry = |(name, reading): (&str, RowReading)| {
        let value = match reading {
            RowReading::Key(column) => format!("_key(frame, {})", string(column)),
            RowReading::DateKey(column) => ticks(column, Times::default()),
            RowReading::Cell(column, read_as) => read(column, read_as),
            RowReading::Tick(info, 0) => ticks(&info.name, Times::on_clock(info, planned.relations.clock)),
            RowReading::Tick(info, lead) => {
                format!("{} - {lead}", ticks(&info.name, Times::on_clock(info, planned.relations.clock)))
            }
        };
        format!("{}: {value},", working_name(name))
    };
    let entries: Vec<String> = planned.readings_of(table).map(entry).collect();
    let title = table.map_or("the main table".to_owned(), |table| format!("`{}`", planned.relations.links[table].name));
    let about = comment(&format!("What is read of {title}. A tick is a time in milliseconds."));
    let body = format!("{about}{}", block("return {", &entries.join("\n"), "}"));
    format!("def {}(frame):\n{}", function_name(table), indent(&body))
}

/// The line that joins one more table to `rows`.
fn joining(planned: &RelatedPlan, branch: &Branch, join: &Join) -> String {
    let on: Vec<String> =
        join.on.iter().map(|(of_parent, own)| format!("{}: {}", working_name(of_parent), working_name(own))).collect();
    let mut arguments = vec![
        "rows".to_owned(),
        format!("tables[{}]", table_name(planned, join.table)),
        function_name(Some(join.table)),
        list("on={", &on, "}"),
    ];
    if let Some((tick, cutoff)) = join.tick.as_ref().zip(branch.cutoff.as_ref()) {
        arguments.push(format!("before=({}, {})", working_name(tick), working_name(cutoff)));
    }
    arguments.extend(join.is_optional.then(|| "is_optional=True".to_owned()));
    list("rows = _join(", &arguments, ")")
}
