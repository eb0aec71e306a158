//! A [`RelatedPlan`] as table expressions, whose summaries are joined to the main table.

use std::collections::HashMap;

use super::dialect::Dialect;
use super::expr::{Sql, aggregate_call};
use super::{Query, select};
use crate::plan::{Aggregate, Branch, ReadAs, RelatedPlan, RowReading, Step, Times};
use crate::text::indent;

/// What a related table is called where its columns are read. SQLite would take a bare name of no column for a text.
const ROW: &str = "related_row";

impl Query<'_> {
    /// Joins the summaries to the table, and makes the plan read its variables from them.
    pub(super) fn add_related(&mut self, planned: &RelatedPlan) {
        let dialect = self.sql.dialect;
        let sql = Sql::new(dialect, &planned.plan, self.sql.schema, Vec::new());
        let mut rows_of = HashMap::new();
        for table in planned.tables() {
            let name = &planned.relations.links[table].name;
            let item = |(name, reading)| format!("{} AS {name}", read(dialect, planned, ROW, reading));
            let items: Vec<String> = planned.readings_of(Some(table)).map(item).collect();
            let query = format!("{}\nFROM {} AS {ROW}", select("SELECT", &items), dialect.name(name));
            let about = format!("What is read of `{name}`. A tick is a time in milliseconds.");
            rows_of.insert(table, self.open_with("related_rows", &about, &query));
        }
        for branch in &planned.branches {
            let summaries = self.add_summaries(planned, branch, &sql, &rows_of);
            let matches = asked(dialect, planned, branch, &self.source).into_iter();
            let matches: Vec<String> = matches.map(|(name, value)| format!("{summaries}.{name} = {value}")).collect();
            self.joins += &format!("\nLEFT JOIN {summaries} ON\n{}", indent(&matches.join("\nAND ")));
            let read = planned.summaries(branch).into_iter().map(|(step, _)| (summaries.clone(), step.name.clone()));
            self.columns.extend(read);
            for (column, variable) in &branch.variables {
                self.sql.worked_out.insert(*column, format!("({})", sql.typed(variable)));
            }
        }
    }

    /// Adds the table expressions of one branch, and returns the name of the last.
    fn add_summaries(
        &mut self,
        planned: &RelatedPlan,
        branch: &Branch,
        sql: &Sql,
        rows_of: &HashMap<usize, String>,
    ) -> String {
        let name = &planned.relations.links[branch.table].name;
        let asked = asked(sql.dialect, planned, branch, ROW).into_iter();
        let items: Vec<String> = asked.map(|(name, value)| format!("{value} AS {name}")).collect();
        let query = format!("{}\nFROM {} AS {ROW}", select("SELECT DISTINCT", &items), self.table);
        let mut source = self.open_with("asked", &format!("The keys and cutoffs that ask about `{name}`."), &query);
        for join in &branch.joins {
            let mut tests: Vec<String> =
                join.on.iter().map(|(of_parent, own)| format!("{own} = {of_parent}")).collect();
            tests.extend(join.tick.iter().zip(&branch.cutoff).map(|(tick, cutoff)| format!("{tick} < {cutoff}")));
            let kind = if join.is_optional { "LEFT JOIN" } else { "JOIN" };
            source += &format!("\n{kind} {} ON {}", rows_of[&join.table], tests.join(" AND "));
        }

        let keys = branch.asked.join(", ");
        let windows = planned.windows(branch);
        if !windows.is_empty() {
            let window = |(step, aggregate): (&Step, Aggregate)| {
                format!(
                    "{} OVER (PARTITION BY {keys}) AS {}",
                    aggregate_call(aggregate, &sql.typed(&step.expr)),
                    step.name
                )
            };
            let items: Vec<String> = ["*".to_owned()].into_iter().chain(windows.into_iter().map(window)).collect();
            let about = "Each row that they may see, with what it needs to know of the others.";
            source = self.open_with("pairs", about, &format!("{}\nFROM {source}", select("SELECT", &items)));
        }

        let mut items = branch.asked.clone();
        for (step, aggregate) in planned.summaries(branch) {
            let summary = aggregate_call(aggregate, &sql.typed(&step.expr));
            let summary = if aggregate == Aggregate::Only { summary } else { sql.dialect.as_double(&summary) };
            let reading = branch.variables.iter().filter(|(_, variable)| {
                variable.steps().into_iter().any(|other| planned.plan.steps[other].name == step.name)
            });
            let names: Vec<&str> = reading.map(|(column, _)| sql.schema.columns[*column].name.as_str()).collect();
            items.push(format!(
                "{}\n{summary} AS {}",
                Dialect::comment(&format!("For {}", names.join(" and "))),
                step.name
            ));
        }
        let query = format!("{}\nFROM {source}\nGROUP BY {keys}", select("SELECT", &items));
        self.open_with("summaries", &format!("The rows of `{name}` that each may see, summarised."), &query)
    }
}

/// The name and value of each key and cutoff of a branch, on a main row that is called `row`.
fn asked<'a>(dialect: Dialect, planned: &'a RelatedPlan, branch: &Branch, row: &str) -> Vec<(&'a str, String)> {
    let readings = planned.readings_of(None).filter(|(name, _)| branch.asked.iter().any(|asked| asked == name));
    readings.map(|(name, reading)| (name, read(dialect, planned, row, reading))).collect()
}

fn read(dialect: Dialect, planned: &RelatedPlan, row: &str, reading: RowReading) -> String {
    let column = |name: &str| format!("{row}.{}", dialect.name(name));
    // SQLite imports the empty cells of a file as empty text.
    let or_null = |text: String| if dialect == Dialect::Sqlite { format!("nullif({text}, '')") } else { text };
    match reading {
        RowReading::Key(name) if dialect == Dialect::Sqlite => or_null(sqlite_key(&column(name))),
        RowReading::Key(name) => column(name),
        RowReading::DateKey(name) => dialect.milliseconds(&dialect.read_time(&column(name), Times::default())),
        RowReading::Cell(name, ReadAs::Text) => or_null(dialect.as_text(&column(name))),
        RowReading::Cell(name, read_as) => dialect.read(&column(name), read_as, Times::default()),
        RowReading::Tick(info, lead) => {
            let time = dialect.read_time(&column(&info.name), Times::on_clock(info, planned.relations.clock));
            let tick = dialect.milliseconds(&time);
            if lead == 0 { tick } else { format!("{tick} - {lead}") }
        }
    }
}

/// A key as text, in which 7 and 7.0 are alike. SQLite would not refuse two types, but find that they never match.
fn sqlite_key(column: &str) -> String {
    let whole = format!("CAST({column} AS INTEGER)");
    format!("CAST(iif(typeof({column}) = 'real' AND {column} = {whole}, {whole}, {column}) AS TEXT)")
}
