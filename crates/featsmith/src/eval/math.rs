//! Elementary functions over slices: vectorised in `f32`, and mostly the standard library's in `f64`.

use rten_simd::SimdUnaryOp;

use crate::table::Real;

/// Adding this rounds an `f32` to a whole number, and leaves that number plus the exponent's bias in the lowest bits.
const ROUNDER: f32 = 12_582_912.0 + 127.0;

/// A [`Real`] with the functions that operators and losses need.
pub trait Float: Real {
    /// Whether every operator is protected in this type. Formulas evolve in `f32`, where an offspring that leaves an
    /// operator's domain on a few rows must still get a fitness.
    const IS_PROTECTED: bool;
    /// |x|
    fn abs(self) -> Self;
    /// √x
    fn sqrt(self) -> Self;
    /// The greater of the two, or `other` if x is NaN.
    #[inline(always)]
    fn max(self, other: Self) -> Self {
        if self > other { self } else { other }
    }
    /// The lesser of the two, or `other` if x is NaN.
    #[inline(always)]
    fn min(self, other: Self) -> Self {
        if self < other { self } else { other }
    }
    /// eˣ, level beyond the range in which products of such powers are normal. It vectorises.
    fn finite_exp(self) -> Self;
    /// ln x, where an x that is not positive counts as tiny. It vectorises.
    fn finite_ln(self) -> Self;
    /// Whether x is NaN.
    fn is_nan(self) -> bool;
    /// Keeps an exponent above the values whose powers would be subnormal, and so slow, once they are multiplied.
    fn floor_exponent(exponent: Self) -> Self;
    /// eˣ of [`Float::floor_exponent`], in a form that vectorises within the caller's loop. In `f32`, x is at most 20.
    fn bounded_exp(exponent: Self) -> Self;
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
    const IS_PROTECTED: bool = true;

    scalar_functions!();

    #[inline(always)]
    fn finite_exp(self) -> Self {
        // ln 2 in two parts, of which the first has so few bits that its multiples are exact.
        const LN_2_HIGH: f32 = 355.0 / 512.0;
        const LN_2_LOW: f32 = -2.121_944_4e-4;
        let x = self.clamp(-40.0, 80.0);
        let rounded = x * std::f32::consts::LOG2_E + ROUNDER;
        let twos = rounded - ROUNDER;
        let r = (x - twos * LN_2_HIGH) - twos * LN_2_LOW;
        let high = 1.0 / 24.0 + r * (1.0 / 120.0 + r * (1.0 / 720.0 + r * (1.0 / 5040.0)));
        let power = 1.0 + (r + r * r * (0.5 + r * (1.0 / 6.0 + r * high)));
        power * f32::from_bits(rounded.to_bits() << 23)
    }

    #[inline(always)]
    fn finite_ln(self) -> Self {
        // x = m · 2ᵏ with m between √½ and √2, and ln m = 2·artanh((m − 1) / (m + 1)).
        let bits = Float::max(self, 1e-30).to_bits() as i32;
        let twos = bits.wrapping_sub(std::f32::consts::FRAC_1_SQRT_2.to_bits() as i32) >> 23;
        let m = f32::from_bits(bits.wrapping_sub(twos << 23) as u32);
        let s = (m - 1.0) / (m + 1.0);
        let series = 2.0 + s * s * (2.0 / 3.0 + s * s * (0.4 + s * s * (2.0 / 7.0 + s * s * (2.0 / 9.0))));
        twos as f32 * std::f32::consts::LN_2 + s * series
    }

    #[inline(always)]
    fn floor_exponent(exponent: Self) -> Self {
        if exponent < -20.0 { -20.0 } else { exponent }
    }

    #[inline(always)]
    fn bounded_exp(exponent: Self) -> Self {
        let twos = Self::floor_exponent(exponent) * std::f32::consts::LOG2_E;
        let rounded = twos + ROUNDER;
        let x = twos - (rounded - ROUNDER);
        // 2ˣ between -½ and ½.
        let low = std::f32::consts::LN_2 + x * 0.240_222_42;
        let high = 0.055_507_336 + x * 0.009_671_513;
        let power = 1.0 + x * (low + x * x * (high + x * x * 0.001_326_472_7));
        power * f32::from_bits(rounded.to_bits() << 23)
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
    const IS_PROTECTED: bool = false;

    scalar_functions!();

    #[inline(always)]
    fn finite_exp(self) -> Self {
        Self::bounded_exp(self.clamp(-700.0, 700.0))
    }

    #[inline(always)]
    fn finite_ln(self) -> Self {
        const TWO_TO_52: f64 = 4_503_599_627_370_496.0;
        // As in `f32`. The exponent becomes a float by its bits, since few processors convert vectors of `i64`.
        let bits = self.max(1e-300).to_bits();
        let exponent = (bits + (1f64.to_bits() - std::f64::consts::FRAC_1_SQRT_2.to_bits())) >> 52;
        let twos = f64::from_bits(TWO_TO_52.to_bits() | exponent) - (TWO_TO_52 + 1023.0);
        let m = f64::from_bits(bits.wrapping_add(1f64.to_bits()).wrapping_sub(exponent << 52));
        let s = (m - 1.0) / (m + 1.0);
        let s2 = s * s;
        let s4 = s2 * s2;
        let pair = |odd: f64| 2.0 / odd + s2 * (2.0 / (odd + 2.0));
        let rest = pair(3.0) + s4 * (pair(7.0) + s4 * (pair(11.0) + s4 * (pair(15.0) + s4 * pair(19.0))));
        twos * std::f64::consts::LN_2 + s * (2.0 + s2 * rest)
    }

    #[inline(always)]
    fn floor_exponent(exponent: Self) -> Self {
        exponent
    }

    #[inline(always)]
    fn bounded_exp(exponent: Self) -> Self {
        const ROUNDER: f64 = 6_755_399_441_055_744.0 + 1023.0;
        // ln 2 in two parts, of which the first has so few bits that its multiples are exact.
        const LN_2_HIGH: f64 = 0.693_147_180_369_123_8;
        const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;
        // Beyond these bounds the result is 0 or infinite anyway.
        let x = exponent.clamp(-750.0, 750.0);
        let twos = (x * std::f64::consts::LOG2_E + ROUNDER) - ROUNDER;
        let r = (x - twos * LN_2_HIGH) - twos * LN_2_LOW;
        // Taylor's series to the thirteenth power, in pairs of terms.
        let pair = |factorial: f64, next: f64| 1.0 / factorial + r * (1.0 / (factorial * next));
        let r2 = r * r;
        let r4 = r2 * r2;
        let high = pair(3_628_800.0, 11.0) + r2 * pair(479_001_600.0, 13.0);
        let middle = pair(720.0, 7.0) + r2 * pair(40_320.0, 9.0) + r4 * high;
        let power = 1.0 + (r + r2 * (pair(2.0, 3.0) + r2 * pair(24.0, 5.0) + r4 * middle));
        // Two halves of the power of two are each within range, even where the result is not.
        let half = 0.5 * twos + ROUNDER;
        let rest = (twos - (half - ROUNDER)) + ROUNDER;
        power * f64::from_bits(half.to_bits() << 52) * f64::from_bits(rest.to_bits() << 52)
    }

    fn exp_all(values: &mut [Self]) {
        for value in values {
            *value = value.exp();
        }
    }

    fn ln_all(values: &mut [Self]) {
        for value in values {
            *value = value.ln();
        }
    }

    fn sin_all(values: &mut [Self]) {
        for value in values {
            *value = value.sin();
        }
    }

    fn cos_all(values: &mut [Self]) {
        for value in values {
            *value = value.cos();
        }
    }

    fn pow_all(values: &mut [Self], exponents: impl Iterator<Item = Self>) {
        for (value, exponent) in values.iter_mut().zip(exponents) {
            *value = value.powf(exponent);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_inline_logarithm_matches_the_standard_one() {
        let near_one = (-5000..5000).map(|step| 1.0 + f64::from(step) / 10_007.0);
        for x in near_one.chain((-69_000..70_000).map(|step| (f64::from(step) / 100.01).exp())) {
            assert!((x.finite_ln() - x.ln()).abs() <= 6e-16 * x.ln().abs(), "{x}");
        }
        assert_eq!(0f64.finite_ln(), 1e-300f64.finite_ln());
    }

    #[test]
    fn the_inline_exponentials_match_the_standard_one() {
        for x in (-80_000..80_000).map(|step| f64::from(step) / 100.01) {
            let power = f64::bounded_exp(x);
            let exact = x.exp();
            assert!(power == exact || (power - exact).abs() <= 3e-16 * exact + 1e-323, "{x}");
            let narrow = (x / 40.0) as f32;
            assert!((f64::from(f32::bounded_exp(narrow)) / f64::from(narrow).exp() - 1.0).abs() < 2e-6, "{narrow}");
        }
        for x in (-4000..8000).map(|step| step as f32 / 100.01) {
            let power = x.finite_exp();
            let exact = f64::from(x).exp();
            assert!((f64::from(power) / exact - 1.0).abs() < 2e-7, "{x}");
            assert!((f64::from(power.finite_ln()) - f64::from(power).ln()).abs() <= 2e-7 * f64::from(x.abs()), "{x}");
        }
        assert_eq!([f64::NEG_INFINITY, 0.0, f64::INFINITY].map(f64::bounded_exp), [0.0, 1.0, f64::INFINITY]);
        assert!(f64::bounded_exp(f64::NAN).is_nan() && f32::bounded_exp(f32::NAN).is_nan());
    }
}
