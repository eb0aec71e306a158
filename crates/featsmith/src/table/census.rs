//! What a schema that was learned from a sample lacks of the whole table.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::schema::{few_values, in_search_order};
use super::special::Ends;
use super::{Domain, Kind, Schema, Table, UNSEEN, all_rows, sorted_levels, stats, union};
use crate::Result;

/// One variable on some rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Seen {
    missing: usize,
    /// Of the numbers alone, as are the `few` values.
    range: (f64, f64),
    few: Option<Vec<f64>>,
    /// Where the user did not give the special values: what shows those that the sample lacked.
    ends: Ends,
    /// The levels that the schema lacks.
    new_levels: BTreeSet<String>,
}

/// The gaps, ranges and levels of some rows. Those of disjoint rows merge.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Census(Vec<Seen>);

impl Census {
    /// Reads every variable of `schema` from `table`, and refuses a cell that does not suit it. A row may stand for
    /// several, as `counts` says.
    pub fn of(table: &Table, schema: &Schema, counts: Option<&[f64]>) -> Result<Self> {
        let data = schema.encode(table, |_| true)?;
        let seen = |id: u32| {
            let (values, column) = (data.raw(id), schema.column_in(table, id)?);
            let unseen = (0..values.len()).filter(|&row| values[row] == UNSEEN);
            let is_category = schema.variable(id).levels().is_some();
            let info = schema.column_of(id);
            let is_open = info.kind == Kind::Number && !is_category && !info.are_special_values_given;
            Ok(Seen {
                ends: if is_open { Ends::of(values) } else { Ends::default() },
                missing: (0..values.len())
                    .filter(|&row| values[row].is_nan())
                    .map(|row| stats::weight(counts, row) as usize)
                    .sum(),
                range: stats::range(data.numbers(id)),
                few: few_values(data.numbers(id)),
                new_levels: if is_category {
                    unseen.filter_map(|row| column.text(row)).collect()
                } else {
                    BTreeSet::new()
                },
            })
        };
        schema.ids().map(seen).collect::<Result<_>>().map(Self)
    }

    /// Adds further rows.
    pub fn merge(&mut self, other: Self) {
        for (seen, more) in self.0.iter_mut().zip(other.0) {
            seen.missing += more.missing;
            seen.range = (seen.range.0.min(more.range.0), seen.range.1.max(more.range.1));
            seen.few = seen.few.take().zip(more.few).and_then(|(few, more)| few_values(&[few, more].concat()));
            seen.ends.merge(more.ends);
            seen.new_levels.extend(more.new_levels);
        }
    }

    /// The schema of all these rows. It keeps the sample's medians, and sets the same columns aside.
    pub fn completed(self, mut schema: Schema) -> Schema {
        for (variable, seen) in schema.variables.iter_mut().zip(self.0) {
            let column = &mut schema.columns[variable.column];
            column.missing = seen.missing;
            column.special_values = union(&column.special_values, &seen.ends.special_values());
            match &mut variable.domain {
                Domain::Number { range, values, .. } if seen.range.0 <= seen.range.1 => {
                    *range = seen.ends.range_without(&column.special_values).unwrap_or(seen.range);
                    *values = seen.few.unwrap_or_default();
                    values.retain(|value| !column.special_values.contains(value));
                }
                Domain::Number { .. } => {}
                Domain::Category { levels } => {
                    levels.extend(seen.new_levels);
                    *levels = in_search_order(sorted_levels(&all_rows(levels.len()), levels));
                }
            }
        }
        schema
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::Column;

    #[test]
    fn a_census_in_parts_gives_the_schema_of_the_whole_table() {
        let columns = vec![
            Column::numbers("few", vec![1.0, 1.0, 1.0, f64::NAN, -2.0, 7.0]),
            Column::numbers("many", vec![1.0, 2.0, 3.0, 2.0, 2.0, 2.5]),
            Column::numbers("coded", vec![1.0, 2.0, 3.0, 9999.0, 2.0, 2.0]),
            Column::categories("text", [Some("b"), Some("d"), Some("b"), None, Some("C"), Some("a")]),
        ];
        let table = Table::new(columns, 6).unwrap();
        let learn = |table: &Table| Schema::learn(table, None, &[], &[]).unwrap();
        let sampled = learn(&table.take(&[0, 1, 2]));
        let mut census = Census::of(&table.take(&[3]), &sampled, None).unwrap();
        [&[0, 1, 2][..], &[4, 5]]
            .iter()
            .for_each(|rows| census.merge(Census::of(&table.take(rows), &sampled, None).unwrap()));
        assert_eq!(census.completed(sampled), learn(&table));
    }
}
