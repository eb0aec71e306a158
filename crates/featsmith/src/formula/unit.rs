//! A unit of measurement and its text. Symbols are compared as they are written.

use std::fmt;

use crate::table::{number_text, stats};

/// Units of angles and of shares, which are pure numbers.
const PURE: [&str; 2] = ["1", "rad"];
const MOST_BRACKETS: usize = 20;

/// A product of powers of symbols.
#[derive(Clone, Debug, Default)]
pub struct Unit {
    /// In order of appearance, and none of them zero.
    powers: Vec<SymbolPower>,
    /// Whether a column without a unit is a factor.
    is_partial: bool,
}

#[derive(Clone, Debug)]
struct SymbolPower {
    symbol: String,
    exponent: f64,
}

impl Unit {
    /// Reads a unit such as `kg/m^3`, `m/s²`, `W/(m*K)`, `%` or `1`.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.replace("**", "^").replace('²', "^2").replace('³', "^3").replace('·', "*");
        let mut rest = text.as_str();
        let unit = Self::read_product(&mut rest, MOST_BRACKETS)?;
        rest.is_empty().then_some(unit)
    }

    /// Reads factors up to the end or a closing bracket. They may be nested in so many more `brackets`.
    fn read_product(rest: &mut &str, brackets: usize) -> Option<Self> {
        let mut unit = Self::default();
        let mut sign = 1.0;
        loop {
            let factor = Self::read_factor(rest, brackets)?;
            let exponent = read_exponent(rest)?;
            unit = unit.times(&factor, sign * exponent);
            *rest = rest.trim_start();
            if rest.is_empty() || rest.starts_with(')') {
                return Some(unit);
            }
            // A space multiplies too.
            let divides = !eat(rest, '*') && eat(rest, '/');
            sign = if divides { -1.0 } else { 1.0 };
        }
    }

    /// Reads a symbol, or a product in brackets.
    fn read_factor(rest: &mut &str, brackets: usize) -> Option<Self> {
        if eat(rest, '(') {
            let inner = Self::read_product(rest, brackets.checked_sub(1)?)?;
            return eat(rest, ')').then_some(inner);
        }
        let symbol = take(rest, |c| c.is_alphanumeric() || "_%‰°$€£¥₹".contains(c));
        if PURE.contains(&symbol) {
            return Some(Self::default());
        }
        if !symbol.starts_with(|c: char| !c.is_numeric()) {
            return None;
        }
        let power = SymbolPower { symbol: symbol.to_owned(), exponent: 1.0 };
        Some(Self { powers: vec![power], is_partial: false })
    }

    /// That of a column for which the user gave none.
    pub(super) fn not_given() -> Self {
        Self { powers: Vec::new(), is_partial: true }
    }

    /// Itself times a power of another.
    pub(super) fn times(mut self, other: &Self, exponent: f64) -> Self {
        for factor in &other.powers {
            let added = factor.exponent * exponent;
            match self.powers.iter_mut().find(|power| power.symbol == factor.symbol) {
                Some(power) => power.exponent += added,
                None => self.powers.push(SymbolPower { symbol: factor.symbol.clone(), exponent: added }),
            }
        }
        self.powers.retain(|power| power.exponent.abs() > 1e-9);
        self.is_partial |= other.is_partial;
        self
    }

    /// Whether quantities of the two may be added or compared.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        self.is_partial == other.is_partial && self.clone().times(other, -1.0).powers.is_empty()
    }

    /// Whether it is known in full, and is no pure number.
    pub(super) fn is_definite(&self) -> bool {
        !self.is_partial && !self.powers.is_empty()
    }

    /// The powers above the fraction bar; or, with a `sign` of -1, those below it.
    fn power_texts(&self, sign: f64) -> Vec<String> {
        let text = |power: &SymbolPower| match stats::round_digits(sign * power.exponent, 6) {
            1.0 => power.symbol.clone(),
            exponent => format!("{}^{}", power.symbol, number_text(exponent)),
        };
        self.powers.iter().filter(|power| sign * power.exponent > 0.0).map(text).collect()
    }
}

/// Reads the finite exponent after a caret, which is 1 where there is no caret.
fn read_exponent(rest: &mut &str) -> Option<f64> {
    if !eat(rest, '^') {
        return Some(1.0);
    }
    let digits = take(rest, |c| c.is_ascii_digit() || "-.".contains(c));
    digits.parse().ok().filter(|exponent: &f64| exponent.is_finite())
}

/// Passes over spaces, and then over `sign` if that comes next.
fn eat(rest: &mut &str, sign: char) -> bool {
    *rest = rest.trim_start();
    let Some(after) = rest.strip_prefix(sign) else { return false };
    *rest = after;
    true
}

/// Passes over spaces, and takes the characters that belong.
fn take<'a>(rest: &mut &'a str, belongs: impl Fn(char) -> bool) -> &'a str {
    let text = rest.trim_start();
    let end = text.find(|c| !belongs(c)).unwrap_or(text.len());
    let (taken, after) = text.split_at(end);
    *rest = after;
    taken
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.is_partial {
            return write!(f, "no given unit");
        }
        let above = self.power_texts(1.0);
        let above = if above.is_empty() { "1".to_owned() } else { above.join("*") };
        match &self.power_texts(-1.0)[..] {
            [] => write!(f, "{above}"),
            [below] => write!(f, "{above}/{below}"),
            below => write!(f, "{above}/({})", below.join("*")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_are_read_as_people_write_them() {
        let written = [("kg/m³", "kg/m^3"), ("W / (m·K)", "W/(m*K)"), ("kg m s**-2", "kg*m/s^2"), ("1/s", "1/s")];
        for (text, plain) in written.into_iter().chain([("€/h", "€/h"), ("m/m", "1"), ("°C", "°C")]) {
            assert_eq!(Unit::parse(text).unwrap().to_string(), plain);
        }
        for text in ["", "kg/", "m^", "m^x", "(m", "m)", "kg+g", "3", "m//s", "m*/s", &"(".repeat(100_000)] {
            assert!(Unit::parse(text).is_none(), "{text}");
        }
    }
}
