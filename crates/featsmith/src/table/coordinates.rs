//! The two columns that are one place.

use super::names::{Coordinate, coordinate};
use super::{Kind, Schema};
use crate::error::suggestion;
use crate::{Error, Result};

impl Schema {
    /// The latitude and the longitude: the `named` columns or, where the user names none, the table's one place.
    pub fn coordinates(&self, named: Option<&[String]>) -> Result<Option<[u32; 2]>> {
        Ok(match named {
            Some([latitude, longitude]) => Some([variable(latitude, self)?, variable(longitude, self)?]),
            Some(_) => None,
            None => found(self),
        })
    }
}

fn variable(name: &str, schema: &Schema) -> Result<u32> {
    let refusal = |why: &str| Error::Usage(format!("cannot take `{name}` for a coordinate: {why}"));
    let Some(position) = schema.columns.iter().position(|column| column.name == name) else {
        let hint = suggestion(name, schema.columns.iter().map(|column| column.name.as_str()));
        return Err(refusal(&format!("there is no such input column{hint}")));
    };
    if let Some(why) = schema.columns[position].set_aside {
        return Err(refusal(&format!("it is set aside ({})", why.reason())));
    }
    let number = schema.variables_of(position).map(|id| id as u32).find(|&id| range(id, schema).is_some());
    number.ok_or_else(|| refusal("it does not hold numbers"))
}

/// Where a row has several places, such as both ends of a trip, their differences matter. So they stay plain numbers.
fn found(schema: &Schema) -> Option<[u32; 2]> {
    let only = |wanted: Coordinate, most_degrees: f64| {
        let is_wanted = |&id: &u32| {
            let is_named = coordinate(&schema.column_of(id).name) == Some(wanted);
            is_named && range(id, schema).is_some_and(|(low, high)| -most_degrees <= low && high <= most_degrees)
        };
        let mut all = schema.ids().filter(is_wanted);
        all.next().filter(|_| all.next().is_none())
    };
    Some([only(Coordinate::Latitude, 90.0)?, only(Coordinate::Longitude, 360.0)?])
}

/// That of a column of numbers, as it was given.
fn range(variable: u32, schema: &Schema) -> Option<(f64, f64)> {
    let is_given_number =
        schema.column_of(variable).kind == Kind::Number && !schema.origin(variable).reads_other_rows();
    schema.variable(variable).range().filter(|_| is_given_number)
}
