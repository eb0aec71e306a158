//! One query that returns a table's own columns, the features and the prediction.
//!
//! Each stage of the plan is a common table expression. Their columns never mix with the table's own, which are not
//! all known here and which only some dialects can tell apart again.

mod dialect;
mod expr;
mod history;
mod related;
mod time;

use std::collections::HashSet;

use featsmith::model::{Model, Output};
use featsmith::{Error, Result};

use self::dialect::{Dialect, HELD_BREAK};
use self::expr::Sql;
use crate::labels::ClassLabels;
use crate::plan::{Clock, HistoryPlan, Phase, Plan, RelatedPlan};
use crate::text::{block, indent, list};
use crate::{Export, expected_clocks, headline, refuse_collisions};

/// With more steps than this, a stage hands on only what is still needed, since databases limit a row's width.
const MOST_CARRIED: usize = 500;

pub fn export(model: &Model, dialect: Option<&str>, table: Option<&str>, extras: &[Output]) -> Result<Export> {
    let dialect = dialect.map_or(Ok(Dialect::DuckDb), Dialect::parse)?;
    let table: Vec<&str> = table.unwrap_or("data").split('.').collect();
    if table.contains(&"") {
        return Err(Error::Usage("the table's name must look like `table` or `schema.table`".to_owned()));
    }
    let plan = Plan::new(model, dialect.quirks(), extras)?;
    let is_in_table = |column: &usize| model.schema.origin_of_column(*column).related().is_none();
    let columns = plan.columns().into_iter().filter(is_in_table);
    let columns: Vec<&str> = columns.map(|column| &*model.schema.columns[column].name).collect();
    let related = RelatedPlan::new(model, &plan);
    let needed_tables = model.needed_tables(crate::widest(extras));
    let of_related = needed_tables.iter().flat_map(|(name, columns)| columns.iter().chain([name])).copied();
    let links = model.schema.related.iter().flat_map(|relations| relations.main_columns());
    let outputs = || plan.outputs().map(|output| output.name.as_str());
    let pasts = plan.pasts(model);
    let history = if pasts.is_empty() { None } else { model.schema.history.as_ref() };
    let sources = history.into_iter().flat_map(|past| past.columns(&pasts).into_iter().chain([past.target.as_str()]));
    for name in table.iter().chain(&columns).copied().chain(outputs()).chain(sources).chain(of_related).chain(links) {
        if let Some(objection) = dialect.objection(name) {
            return Err(Error::Data(format!("{} cannot use the name {name:?}, since it {objection}", dialect.title())));
        }
    }
    refuse_collisions(model, &plan, dialect.title(), |name| dialect.folded(name))?;
    // On a table that has the target, the truth would pass for the export's own column.
    let target = &model.target.name;
    if outputs().any(|name| dialect.folded(name) == dialect.folded(target)) {
        return Err(Error::Data(format!(
            "the target `{target}` collides with a column that the export adds; rename it and fit again"
        )));
    }

    let labels = ClassLabels::of(&model.target).literals(["FALSE", "TRUE"], |n| dialect.double(n), |t| dialect.text(t));
    let known = model.schema.columns.iter().map(|column| column.name.as_str());
    let tables = table.iter().copied().chain(needed_tables.iter().map(|(name, _)| *name));
    let mut query = Query {
        sql: Sql::new(dialect, &plan, &model.schema, labels),
        table: table.iter().map(|part| dialect.name(part)).collect::<Vec<_>>().join("."),
        source: String::new(),
        joins: String::new(),
        columns: Vec::new(),
        opening: Vec::new(),
        taken: tables.chain(known).map(str::to_lowercase).collect(),
    };
    query.source = query.fresh("source_row");
    query.columns = columns.iter().map(|column| (query.source.clone(), dialect.name(column))).collect();
    let mut header = vec![format!("{} For {}.", headline(model, &plan), dialect.title())];
    header.extend(crate::omission(model));
    if history.is_some() {
        query.add_history(&HistoryPlan::all(model, &plan));
        header.extend(model.history_text());
        header.push("Keep those earlier rows in the same table, and filter the result, not the table.".to_owned());
    }
    if let Some(related) = &related {
        query.add_related(related);
        header.extend(model.related_lines());
    }
    let is_unknown = |clock: Clock| dialect == Dialect::Sqlite && matches!(clock, Clock::Named(_));
    let clocks = expected_clocks(model, &plan, dialect.title(), is_unknown);
    header.extend(clocks.clone());
    if dialect == Dialect::PostgreSql {
        header
            .push("Tests against very large and small numbers forestall errors of overflow and underflow.".to_owned());
        header.push("OFFSET 0 keeps the planner from copying a step into each place that uses it.".to_owned());
    } else if dialect == Dialect::Sqlite {
        header.push("LIMIT -1 OFFSET 0 keeps the planner from copying a step into each place that uses it.".to_owned());
    } else {
        header.push(
            "A list of one is unpacked at the end, or a filter would get a copy of each step for each use.".to_owned(),
        );
    }
    let header: String = header.iter().map(|line| Dialect::comment(line) + "\n").collect();
    let mut export = Export::text(format!("{header}{}\n", query.text()).replace(HELD_BREAK, "\n"));
    export.notes.extend(clocks);
    let cut = outputs().filter(|name| dialect == Dialect::PostgreSql && dialect.folded(name) != *name);
    export.notes.extend(cut.map(|name| format!("PostgreSQL cuts the name `{name}` to 63 bytes")));
    Ok(export)
}

struct Query<'a> {
    sql: Sql<'a>,
    /// Quoted.
    table: String,
    /// What its row is called, and what is joined to that.
    source: String,
    joins: String,
    /// The columns that the plan reads, each after what its row is called.
    columns: Vec<(String, String)>,
    /// The table expressions that lead to `table`, if it is not the user's own.
    opening: Vec<String>,
    /// The names that a table expression or an alias must not have.
    taken: HashSet<String>,
}

fn select(head: &str, items: &[String]) -> String {
    if let [item] = items
        && !item.contains('\n')
    {
        return format!("{head} {item}");
    }
    format!("{head}\n{}", indent(&items.join(",\n")))
}

impl Query<'_> {
    fn fresh(&mut self, stem: &str) -> String {
        let mut names = std::iter::once(stem.to_owned()).chain((2..).map(|number| format!("{stem}_{number}")));
        names.find(|name| self.taken.insert(name.clone())).unwrap_or_default()
    }

    /// Adds a table expression before all those of the model, and returns its name.
    fn open_with(&mut self, stem: &str, about: &str, query: &str) -> String {
        let name = self.fresh(stem);
        let kept = if self.sql.dialect == Dialect::Sqlite { " MATERIALIZED" } else { "" };
        let about = if about.is_empty() { String::new() } else { Dialect::comment(about) + "\n" };
        self.opening.push(block(&format!("{about}{name} AS{kept} ("), query, ")"));
        name
    }

    fn text(&mut self) -> String {
        let plan = self.sql.plan;
        let dialect = self.sql.dialect;
        let table = self.table.clone();
        if plan.outputs().next().is_none() {
            return format!("SELECT * FROM {table}");
        }
        let source = self.source.clone();
        let table = format!("{table} AS {source}{}", self.joins);
        let model = self.fresh("model");
        let whole_row = format!("{source}.*");
        let opening = self.opening.join(",\n");
        let with = if opening.is_empty() { "WITH".to_owned() } else { format!("WITH\n{opening},") };
        let outputs = |prefix: &str| -> Vec<String> {
            let output = |name: &str, step: usize| match &plan.steps[step].name {
                same if same == name => format!("{prefix}{same}"),
                other => format!("{prefix}{other} AS {}", dialect.name(name)),
            };
            [whole_row.clone()].into_iter().chain(plan.outputs().map(|o| output(&o.name, o.step))).collect()
        };
        match dialect {
            // The row travels whole, as one value.
            Dialect::DuckDb | Dialect::Spark => {
                let packed =
                    if dialect == Dialect::Spark { format!("struct({whole_row}) AS {source}") } else { source.clone() };
                let (stages, last) = self.stages(vec![packed], std::slice::from_ref(&source), Some(table));
                let returned = [vec![whole_row.clone()], self.unpacked_outputs()].concat();
                format!("{with}\n{stages}\n{}\nFROM {last}", select("SELECT", &returned))
            }
            // The stages run for each row, so a filter on the result still reaches the table and its indexes.
            Dialect::PostgreSql => {
                let (stages, last) = self.stages(Vec::new(), &[], None);
                let lateral = block("(", &format!("WITH\n{stages}\nSELECT * FROM {last}"), ")");
                let returned = select("SELECT", &outputs(&format!("{model}.")));
                let with = if opening.is_empty() { String::new() } else { format!("WITH\n{opening}\n") };
                format!("{with}{returned}\nFROM {table}\nCROSS JOIN LATERAL {lateral} AS {model}")
            }
            // SQLite has neither of those, and a view has no rowid, so rows find their results by their cells.
            Dialect::Sqlite => {
                let cells = self.fresh("distinct_cells");
                let results = self.fresh("results");
                let columns: Vec<String> = self.columns.iter().map(|(_, name)| name.clone()).collect();
                let given: Vec<String> = self.columns.iter().map(|(row, name)| format!("{row}.{name}")).collect();
                let from = format!("FROM {table}");
                let keys: Vec<_> = given
                    .iter()
                    .zip(&columns)
                    .map(|(given, name)| format!("{given} COLLATE BINARY AS {name}"))
                    .collect();
                let keys = if keys.is_empty() { vec!["NULL".to_owned()] } else { keys };
                let distinct = format!("{}\n{from}", select("SELECT DISTINCT", &keys));
                let distinct = block(&format!("{cells} AS ("), &distinct, "),");
                let (stages, last) = self.stages(vec!["*".to_owned()], &columns, Some(cells));

                // The planner expects ever fewer rows of each stage, and would join the last in quadratic time.
                let names = plan.outputs().map(|output| plan.steps[output.step].name.clone());
                let found = select("SELECT", &columns.iter().cloned().chain(names).collect::<Vec<_>>());
                let nulls = vec!["NULL"; plan.outputs().count()].join(", ");
                let none = select("SELECT", &[given.clone(), vec![nulls]].concat());
                let why = Dialect::comment("This adds no row, but makes the planner expect enough to build an index.");
                let both = format!("{found}\nFROM {last}\n{why}\nUNION ALL\n{none}\n{from}\nWHERE 0");
                let both = block(&format!("{results} AS MATERIALIZED ("), &both, ")");

                let of_model = columns.iter().map(|name| format!("{model}.{name}")).collect();
                let [ours, theirs] = [of_model, given].map(|cells| list("(", &cells, ")"));
                let same = if columns.is_empty() { "1".to_owned() } else { format!("{ours} IS {theirs}") };
                let returned = select("SELECT", &outputs(&format!("{model}.")));
                let joined = format!("{from}\nLEFT JOIN {results} AS {model} ON {same}");
                format!("{with}\n{distinct}\n{stages},\n{both}\n{returned}\n{joined}")
            }
        }
    }

    /// The outputs of DuckDB or Spark, by way of lists of one. A filter on an output stops there, while one on the
    /// table's own columns still reaches the table.
    fn unpacked_outputs(&self) -> Vec<String> {
        let plan = self.sql.plan;
        let dialect = self.sql.dialect;
        let outputs = plan.outputs().map(|output| (&plan.steps[output.step].name, dialect.name(&output.name)));
        if dialect == Dialect::Spark {
            let fields: Vec<String> = outputs.map(|(step, name)| format!("{step} AS {name}")).collect();
            return vec![list("inline(array(struct(", &fields, ")))")];
        }
        outputs.map(|(step, name)| format!("unnest([{step}]) AS {name}")).collect()
    }

    /// The table expressions and the name of the last. The first selects `carried` from `from`; all keep `kept`.
    fn stages(&mut self, mut carried: Vec<String>, kept: &[String], mut from: Option<String>) -> (String, String) {
        let plan = self.sql.plan;
        let needed = plan.needed(plan.outputs(), &[]);
        let is_wide = needed.len() > MOST_CARRIED;
        let stages = plan.stages(needed);
        let (mut texts, mut phase) = (Vec::new(), None::<Phase>);
        for (position, stage) in stages.iter().enumerate() {
            let this = plan.steps[stage[0]].phase;
            let (name, purpose) = (this.name(), this.purpose());
            let name = self.fresh(name);
            carried.extend(stage.iter().map(|&step| self.item(step)));
            let mut body = select("SELECT", &carried);
            body.extend(from.replace(name.clone()).map(|from| format!("\nFROM {from}")));
            body.push_str(match self.sql.dialect {
                Dialect::PostgreSql => "\nOFFSET 0",
                Dialect::Sqlite => "\nLIMIT -1 OFFSET 0",
                Dialect::DuckDb | Dialect::Spark => "",
            });
            let purpose =
                if phase.replace(this) == Some(this) { String::new() } else { Dialect::comment(purpose) + "\n" };
            texts.push(block(&format!("{purpose}{name} AS ("), &body, ")"));
            carried = vec!["*".to_owned()];
            if is_wide {
                let later = stages[position + 1..].iter().flatten().flat_map(|&step| plan.steps[step].expr.steps());
                let live: HashSet<usize> = later.chain(plan.outputs().map(|output| output.step)).collect();
                let live = stages[..=position].iter().flatten().filter(|step| live.contains(step));
                carried = kept.iter().cloned().chain(live.map(|&step| plan.steps[step].name.clone())).collect();
            }
        }
        (texts.join(",\n"), from.unwrap_or_default())
    }

    fn item(&self, step: usize) -> String {
        let step = &self.sql.plan.steps[step];
        let comment = if step.comment.is_empty() { String::new() } else { Dialect::comment(&step.comment) + "\n" };
        format!("{comment}{} AS {}", self.sql.typed(&step.expr), step.name)
    }
}
