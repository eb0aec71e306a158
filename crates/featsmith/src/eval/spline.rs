//! Places each row on the sides of a curve or a surface.

use std::ops::Range;

use super::{Float, Tape, in_bins};
use crate::formula::{Formula, Place, Side, Spline};
use crate::table::Data;

impl<T: Float> Tape<T> {
    /// A quantity on `rows`, and NaN where a column of it is missing or special. A bare category gives its codes.
    pub fn quantity(&mut self, quantity: &Formula, data: &Data<T>, rows: Range<usize>) -> Vec<T> {
        let mut values = vec![T::of(0.0); rows.len()];
        self.evaluate(quantity, data, rows.clone(), &mut values);
        for cells in quantity.numbers().filter(|&id| data.has_gaps(id)).map(|id| &data.numbers(id)[rows.clone()]) {
            values.iter_mut().zip(cells).for_each(|(value, &cell)| *value = if cell.is_nan() { cell } else { *value });
        }
        values
    }

    /// Where each of `rows` lies on a side.
    pub fn places(&mut self, side: &Side, data: &Data<T>, rows: Range<usize>) -> Vec<Place> {
        let values = self.quantity(&side.argument(), data, rows.clone());
        let Side::Knots { knots, .. } = side else {
            return values.into_iter().map(|value| side.place(value.into(), self.extrapolates)).collect();
        };
        let (mut places, extrapolates) = (vec![(0, 0.0); values.len()], self.extrapolates);
        in_bins(
            &knots[1..knots.len() - 1],
            &values,
            &mut places,
            #[inline(always)]
            |value, slot| Side::place_after(knots, slot, value, extrapolates),
        );
        for (place, &value) in places.iter_mut().zip(&values) {
            if !value.into().is_finite() {
                *place = side.place(value.into(), extrapolates);
            }
        }
        // The first special value that a row holds has the last word.
        for (position, special) in side.specials().iter().enumerate().rev() {
            for (place, &cell) in places.iter_mut().zip(&data.raw(special.variable)[rows.clone()]) {
                if cell == T::of(special.value) {
                    *place = side.on_slot(knots.len() + position);
                }
            }
        }
        places
    }

    /// For each row, the position of the nearest among a spline's values.
    pub fn nearest(&mut self, spline: &Spline, data: &Data<T>) -> Vec<usize> {
        let mut positions = vec![0; data.rows()];
        for side in &spline.sides {
            let pairs = positions.iter_mut().zip(self.places(side, data, 0..data.rows()));
            pairs.for_each(|(at, (slot, share))| *at = *at * side.size() + slot + usize::from(share > 0.5));
        }
        positions
    }

    pub(super) fn interpolate(&mut self, spline: &Spline, data: &Data<T>, rows: Range<usize>, out: &mut [T]) {
        let extrapolates = self.extrapolates;
        self.extrapolates &= !spline.is_level;
        let first = self.places(&spline.sides[0], data, rows.clone());
        let pairs = out.iter_mut().zip(first);
        match spline.sides.get(1).map(|side| self.places(side, data, rows)) {
            None => pairs.for_each(|(out, a)| *out = T::of(spline.at(&[a]))),
            Some(second) => pairs.zip(second).for_each(|((out, a), b)| *out = T::of(spline.at(&[a, b]))),
        }
        self.extrapolates = extrapolates;
    }
}
