//! Tells the map among a model's surfaces.

use super::Model;
use crate::formula::{Formula, Spline};

impl Model {
    /// Which side of a surface is the latitude, if it is a map.
    pub fn latitude_side(&self, surface: &Spline) -> Option<usize> {
        let [latitude, longitude] = self.schema.coordinates(self.options.auto()?.coordinates.as_deref()).ok()??;
        let side_of = |id: u32| surface.sides.iter().position(|side| side.argument() == Formula::variable(id));
        side_of(longitude).and(side_of(latitude))
    }
}
