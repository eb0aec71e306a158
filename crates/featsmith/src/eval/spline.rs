//! Places each row on the sides of a curve or a surface.

use std::ops::Range;

use super::{Float, Tape, in_bins, keys};
use crate::formula::{Formula, Place, Side, Slots, Spline};
use crate::table::Data;

impl<T: Float> Tape<T> {
    /// A quantity on `rows`, and NaN where a column of it is missing or special. A bare category gives its codes.
    pub fn quantity(&mut self, quantity: &Formula, data: &Data<T>, rows: Range<usize>) -> Vec<T> {
        let mut values = vec![T::of(0.0); rows.len()];
        self.evaluate(quantity, data, rows.clone(), &mut values);
        for variable in quantity.numbers().filter(|&variable| data.has_gaps(variable)) {
            for (value, &cell) in values.iter_mut().zip(&data.numbers(variable)[rows.clone()]) {
                *value = if cell.is_nan() { cell } else { *value };
            }
        }
        values
    }

    /// Where each of `rows` lies on a side.
    pub fn places(&mut self, side: &Side, data: &Data<T>, rows: Range<usize>) -> Vec<Place> {
        let values = self.quantity(&side.argument(), data, rows.clone());
        let extrapolates = self.extrapolates;
        let mut places = match side {
            Side::Knots { knots, .. } => places_among_knots(side, knots, &values, extrapolates),
            _ => values.into_iter().map(|value| side.place(value.into(), extrapolates)).collect(),
        };
        // The first special value that a row holds has the last word.
        for (position, special) in side.specials().iter().enumerate().rev() {
            for (place, &cell) in places.iter_mut().zip(&data.raw(special.variable)[rows.clone()]) {
                if cell == T::of(special.value) {
                    *place = side.on_slot(side.listed() + position);
                }
            }
        }
        places
    }

    /// For each row, the position of the nearest among a spline's values.
    pub fn nearest(&mut self, spline: &Spline, data: &Data<T>) -> Vec<usize> {
        let mut positions = vec![0; data.rows()];
        for side in &spline.sides {
            let places = self.places(side, data, 0..data.rows());
            for (position, (slot, share)) in positions.iter_mut().zip(places) {
                *position = *position * side.size() + slot + usize::from(share > 0.5);
            }
        }
        positions
    }

    /// The slot that each row lies in, or is nearest to.
    pub fn slots(&mut self, slots: &Slots, data: &Data<T>) -> Vec<usize> {
        match slots {
            Slots::Spline(spline) => self.nearest(spline, data),
            Slots::Bands(bands) => {
                let patches = bands.patch_of_cells();
                self.nearest(bands, data).into_iter().map(|cell| patches[cell]).collect()
            }
            Slots::Table(table) => {
                let cell_of = |key: u64| table.cells.binary_search_by_key(&key, |cell| cell.key).ok();
                let slot_of = |key: Option<u64>| key.and_then(cell_of).unwrap_or(table.cells.len());
                keys(&table.axes, data, 0..data.rows()).into_iter().map(slot_of).collect()
            }
        }
    }

    /// Writes the spline's value on each of `rows`.
    pub(super) fn interpolate(&mut self, spline: &Spline, data: &Data<T>, rows: Range<usize>, out: &mut [T]) {
        let extrapolates = self.extrapolates;
        self.extrapolates &= !spline.is_level;
        let first_places = self.places(&spline.sides[0], data, rows.clone());
        if let Some(second_side) = spline.sides.get(1) {
            let second_places = self.places(second_side, data, rows);
            for ((out, first), second) in out.iter_mut().zip(first_places).zip(second_places) {
                *out = T::of(spline.at(&[first, second]));
            }
        } else {
            for (out, place) in out.iter_mut().zip(first_places) {
                *out = T::of(spline.at(&[place]));
            }
        }
        self.extrapolates = extrapolates;
    }
}

fn places_among_knots<T: Float>(side: &Side, knots: &[f64], values: &[T], extrapolates: bool) -> Vec<Place> {
    let mut places = vec![(0, 0.0); values.len()];
    in_bins(
        &knots[1..knots.len() - 1],
        values,
        &mut places,
        #[inline(always)]
        |value, slot| Side::place_after(knots, slot, value, extrapolates),
    );
    for (place, &value) in places.iter_mut().zip(values) {
        if !value.into().is_finite() {
            *place = side.place(value.into(), extrapolates);
        }
    }
    places
}
