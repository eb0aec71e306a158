//! Elementary functions over slices: vectorised in `f32`, and the standard library's in `f64`.

use rten_simd::SimdUnaryOp;

use crate::table::Real;

/// A [`Real`] with the functions that operators need.
pub trait Float: Real {
    /// |x|
    fn abs(self) -> Self;
    /// √x
    fn sqrt(self) -> Self;
    /// Whether x is NaN.
    fn is_nan(self) -> bool;
    /// Keeps an exponent above the values whose powers would be subnormal, and so slow, once they are multiplied.
    fn floor_exponent(exponent: Self) -> Self;
    /// eˣ in place.
    fn exp_all(values: &mut [Self]);
    /// ln x in place.
    fn ln_all(values: &mut [Self]);
    /// sin x in place.
    fn sin_all(values: &mut [Self]);
    /// cos x in place.
    fn cos_all(values: &mut [Self]);
    /// xʸ in place, for x > 0.
    fn pow_all(values: &mut [Self], exponents: impl Iterator<Item = Self>);
}

macro_rules! scalar_functions {
    () => {
        #[inline(always)]
        fn abs(self) -> Self {
            self.abs()
        }

        #[inline(always)]
        fn sqrt(self) -> Self {
            self.sqrt()
        }

        #[inline(always)]
        fn is_nan(self) -> bool {
            self.is_nan()
        }
    };
}

impl Float for f32 {
    scalar_functions!();

    #[inline(always)]
    fn floor_exponent(exponent: Self) -> Self {
        if exponent < -20.0 { -20.0 } else { exponent }
    }

    fn exp_all(values: &mut [Self]) {
        rten_vecmath::Exp {}.map_mut(values);
    }

    fn ln_all(values: &mut [Self]) {
        rten_vecmath::Ln {}.map_mut(values);
    }

    fn sin_all(values: &mut [Self]) {
        rten_vecmath::Sin::new().map_mut(values);
    }

    fn cos_all(values: &mut [Self]) {
        rten_vecmath::Cos::new().map_mut(values);
    }

    #[inline(always)]
    fn pow_all(values: &mut [Self], exponents: impl Iterator<Item = Self>) {
        Self::ln_all(values);
        for (value, exponent) in values.iter_mut().zip(exponents) {
            *value *= exponent;
        }
        Self::exp_all(values);
    }
}

impl Float for f64 {
    scalar_functions!();

    #[inline(always)]
    fn floor_exponent(exponent: Self) -> Self {
        exponent
    }

    fn exp_all(values: &mut [Self]) {
        values.iter_mut().for_each(|value| *value = value.exp());
    }

    fn ln_all(values: &mut [Self]) {
        values.iter_mut().for_each(|value| *value = value.ln());
    }

    fn sin_all(values: &mut [Self]) {
        values.iter_mut().for_each(|value| *value = value.sin());
    }

    fn cos_all(values: &mut [Self]) {
        values.iter_mut().for_each(|value| *value = value.cos());
    }

    fn pow_all(values: &mut [Self], exponents: impl Iterator<Item = Self>) {
        values.iter_mut().zip(exponents).for_each(|(value, exponent)| *value = value.powf(exponent));
    }
}
