//! What a schema that was learned from a sample lacks of the whole table.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::table::{
    Data, Domain, Ends, FEWEST_TOKEN_ROWS, Kind, Schema, Table, TokenKind, UNSEEN, all_rows, few_values,
    in_search_order, sorted_levels, stats, union,
};

/// One variable on some rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct VariableCensus {
    missing: usize,
    /// Of the numbers alone, as are the `few` values.
    range: (f64, f64),
    few: Option<Vec<f64>>,
    /// Where the user did not give the special values: what shows those that the sample lacked.
    ends: Ends,
    /// The levels that the schema lacks, with their rows.
    new_levels: BTreeMap<String, usize>,
}

impl VariableCensus {
    /// Counts one variable of a table, whose encoded cells are `data`.
    fn of(id: u32, table: &Table, data: &Data, schema: &Schema, counts: Option<&[f64]>) -> Result<Self> {
        let values = data.raw(id);
        let column = schema.column_in(table, id)?;
        let info = schema.column_of(id);
        let is_category = schema.variable(id).levels().is_some();
        let seeks_special_values = info.kind == Kind::Number && !is_category && !info.are_special_values_given;
        let missing_rows = (0..values.len()).filter(|&row| values[row].is_nan());
        // There may be as many texts of words as there are rows.
        let tokens = schema.tokens_of(schema.variable(id).column);
        let is_free_text = tokens.is_some_and(|(_, known)| known.hides_rare_levels && known.kind == TokenKind::Words);
        let mut new_levels = BTreeMap::new();
        if is_category && !is_free_text {
            let unseen_rows = (0..values.len()).filter(|&row| values[row] <= UNSEEN);
            for level in unseen_rows.filter_map(|row| column.text(row)) {
                *new_levels.entry(level).or_default() += 1;
            }
        }
        Ok(Self {
            missing: missing_rows.map(|row| stats::weight(counts, row) as usize).sum(),
            range: stats::range(data.numbers(id)),
            few: few_values(data.numbers(id)),
            ends: if seeks_special_values { Ends::of(values) } else { Ends::default() },
            new_levels,
        })
    }

    fn merge(&mut self, other: Self) {
        self.missing += other.missing;
        let (low, high) = self.range;
        let (other_low, other_high) = other.range;
        self.range = (low.min(other_low), high.max(other_high));
        self.few = match (self.few.take(), other.few) {
            (Some(few), Some(more)) => few_values(&[few, more].concat()),
            _ => None,
        };
        self.ends.merge(other.ends);
        for (level, rows) in other.new_levels {
            *self.new_levels.entry(level).or_default() += rows;
        }
    }
}

/// The gaps, ranges and levels of some rows. Those of disjoint rows merge.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Census(Vec<VariableCensus>);

impl Census {
    /// Reads every variable of `schema` from `table`, and refuses a cell that does not suit it. A row may stand for
    /// several, as `counts` says.
    pub fn of(table: &Table, schema: &Schema, counts: Option<&[f64]>) -> Result<Self> {
        let mut without_tokens = schema.clone();
        let vocabularies = without_tokens.variables.iter_mut().filter_map(|variable| variable.vocabulary.as_mut());
        vocabularies.for_each(|vocabulary| vocabulary.tokens.clear());
        let data = without_tokens.encode(table, |_| true)?;
        let variables = schema.ids().map(|id| VariableCensus::of(id, table, &data, schema, counts));
        Ok(Self(variables.collect::<Result<_>>()?))
    }

    /// Adds further rows.
    pub fn merge(&mut self, other: Self) {
        for (seen, more) in self.0.iter_mut().zip(other.0) {
            seen.merge(more);
        }
    }

    /// The schema of all these rows. It keeps the sample's medians, and sets the same columns aside.
    pub fn completed(self, mut schema: Schema) -> Schema {
        let fewest_rows = |id| if schema.hides_rare_levels(id) { FEWEST_TOKEN_ROWS as usize } else { 1 };
        let fewest_rows: Vec<usize> = schema.ids().map(fewest_rows).collect();
        for ((variable, seen), fewest_rows) in schema.variables.iter_mut().zip(self.0).zip(fewest_rows) {
            let column = &mut schema.columns[variable.column];
            column.missing = seen.missing;
            column.special_values = union(&column.special_values, &seen.ends.special_values());
            let (low, high) = seen.range;
            match &mut variable.domain {
                Domain::Number { range, values, .. } if low <= high && variable.vocabulary.is_none() => {
                    *range = seen.ends.range_without(&column.special_values).unwrap_or(seen.range);
                    *values = seen.few.unwrap_or_default();
                    values.retain(|value| !column.special_values.contains(value));
                }
                Domain::Number { .. } => {}
                Domain::Category { levels } => {
                    let common = seen.new_levels.into_iter().filter(|&(_, rows)| rows >= fewest_rows);
                    levels.extend(common.map(|(level, _)| level));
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
        for rows in [&[0, 1, 2][..], &[4, 5]] {
            census.merge(Census::of(&table.take(rows), &sampled, None).unwrap());
        }
        assert_eq!(census.completed(sampled), learn(&table));
    }
}
