//! What a closed form or a rule makes of a cell that holds no number, for the rating table and for `show`.

use super::{Feature, Model};
use crate::eval::Tape;
use crate::formula::{Formula, Node, variable_text};
use crate::model::describe::short;
use crate::table::{Data, number_text};

/// A missing cell or a special value of a variable that a closed form reads as a number.
pub struct StandIn {
    /// The variable.
    pub variable: u32,
    /// The special value, or `None` for a missing cell.
    pub special: Option<f64>,
    /// The formula's value on such a row, if it reads nothing else.
    pub value: Option<f64>,
    /// How the cell is read, such as `missing income reads as 42000`.
    pub reading: String,
    /// The same with a short number, for a reader.
    pub short_reading: String,
}

impl Model {
    /// Those of a formula, which may be that of a `feature`. A curve, a surface or a table has slots in their place.
    pub fn stand_ins(&self, formula: &Formula, feature: Option<&Feature>) -> Vec<StandIn> {
        let is_alone = formula.variables().len() == 1 && formula.slots().is_none();
        let mut stand_ins = Vec::new();
        for variable in formula.variables().into_iter().filter(|&id| reads_as_number(formula, id)) {
            let Some(median) = self.schema.variable(variable).median() else { continue };
            let name = variable_text(variable, &self.schema);
            let specials = self.schema.special_values(variable).iter().copied().map(Some);
            let aggregate = self.schema.origin(variable).related().map(|variable| &variable.aggregate);
            let is_never_missing = aggregate.is_some_and(|aggregate| aggregate.statistic.is_total());
            for special in specials.chain((!is_never_missing).then_some(None)) {
                let reading_as = |median: String| match special.map(number_text) {
                    None => format!("missing {name} reads as {median}"),
                    Some(code) if is_only_compared(formula, variable) => {
                        format!("{name} == {code} passes no comparison")
                    }
                    Some(code) => format!("{name} == {code} reads as {median}"),
                };
                let value = is_alone.then(|| self.value_at(formula, feature, special.unwrap_or(f64::NAN)));
                let [reading, short_reading] = [number_text(median), short(median)].map(reading_as);
                stand_ins.push(StandIn { variable, special, value, reading, short_reading });
            }
        }
        stand_ins
    }

    /// A formula of one variable, or its feature, on a row with this cell.
    fn value_at(&self, formula: &Formula, feature: Option<&Feature>, cell: f64) -> f64 {
        let data = Data::of_one_variable(formula.variables()[0], vec![cell], &self.schema);
        let mut values = Tape::default().column(formula, &data);
        if let Some(feature) = feature {
            feature.finish(&mut values, self.options.clip, &mut [false]);
        }
        values[0]
    }
}

/// Whether it does so outside any curve, surface or table.
fn reads_as_number(formula: &Formula, variable: u32) -> bool {
    formula.nodes().iter().any(|node| matches!(node, Node::Var(id) | Node::Equals(id, _) if *id == variable))
}

fn is_only_compared(formula: &Formula, variable: u32) -> bool {
    formula.factors().iter().all(|factor| factor.is_boolean() || !reads_as_number(factor, variable))
}
