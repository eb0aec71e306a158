//! The range of an axis, and its ticks.

use featsmith::model::plots::Spacing;
use featsmith::table::stats;

use super::words::{number, percent, telling_apart};

#[derive(Clone)]
pub struct Tick {
    pub value: f64,
    pub label: String,
}

/// A range of values with its ticks.
#[derive(Clone)]
pub struct Scale {
    pub low: f64,
    pub high: f64,
    spacing: Spacing,
    pub ticks: Vec<Tick>,
}

impl Scale {
    /// Exactly this range, with round ticks at least `finest` apart.
    pub fn over((low, high): (f64, f64), finest: f64) -> Self {
        let rough = (high / 5.0 - low / 5.0).max(finest);
        let power = 10f64.powf(rough.log10().floor());
        let step = [1.0, 2.0, 5.0].into_iter().find(|step| step * power * 1.2 >= rough).unwrap_or(10.0) * power;
        let values = (0..8).map(|tick| ((low / step).ceil() + f64::from(tick)) * step);
        let text = telling_apart(low, high, 3);
        let mut ticks: Vec<Tick> = values
            .filter(|&value| value <= high && value.is_finite())
            .map(|value| Tick { value, label: text(value) })
            .collect();
        let decimals = |text: &str| text.split_once('.').map_or(0, |(_, fraction)| fraction.len());
        let most = ticks.iter().map(|tick| decimals(&tick.label)).max().unwrap_or(0);
        if most > 0 && !ticks.iter().any(|tick| tick.label.contains('e')) {
            for Tick { label: text, .. } in ticks.iter_mut().filter(|tick| tick.label != "0") {
                *text += &format!("{}{}", if text.contains('.') { "" } else { "." }, "0".repeat(most - decimals(text)));
            }
        }
        Self { low, high, spacing: Spacing::Even, ticks }
    }

    /// Exactly this range, with those of the labelled `ticks` that lie in it.
    pub fn ticked((low, high): (f64, f64), spacing: Spacing, mut ticks: Vec<Tick>) -> Self {
        ticks.retain(|tick| (low..=high).contains(&tick.value));
        ticks.dedup_by(|a, b| a.label == b.label);
        Self { low, high, spacing, ticks }
    }

    /// The values of its ticks.
    pub fn values(&self) -> Vec<f64> {
        self.ticks.iter().map(|tick| tick.value).collect()
    }

    /// The range of the values, with a margin.
    pub fn around(values: impl IntoIterator<Item = f64>) -> Self {
        Self::over(padded(values), 0.0)
    }

    /// As [`Scale::around`], with ticks at whole numbers from 0 up.
    pub fn of_counts(values: impl IntoIterator<Item = f64>) -> Self {
        let mut scale = Self::over(padded(values), 1.0);
        scale.ticks.retain(|tick| tick.value >= 0.0);
        scale
    }

    /// From 0% to just above the greatest of the shares.
    pub fn of_shares(shares: impl IntoIterator<Item = f64>) -> Self {
        let most = shares.into_iter().fold(0.01, f64::max);
        let mut scale = Self::over(padded([0.0, if most > 0.6 { 1.0 } else { most }]), 0.0);
        for tick in &mut scale.ticks {
            tick.label = percent(stats::round_digits(tick.value, 3)).replace(".0%", "%");
        }
        scale
    }

    /// A tick at each of the values, with room on both sides.
    pub fn at(values: &[f64]) -> Self {
        let (low, high) = stats::range(values);
        let margin = if low < high { (high / 2.0 - low / 2.0) / (values.len() - 1) as f64 } else { 1.0 };
        let ticks = values.iter().map(|&value| Tick { value, label: number(value, 12) }).collect();
        Self { low: low - margin, high: high + margin, spacing: Spacing::Even, ticks }
    }

    /// How far along the range a value lies.
    pub fn along(&self, value: f64) -> f64 {
        self.spacing.along((self.low, self.high), value)
    }
}

fn padded(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let (low, high) = stats::range(&values.into_iter().collect::<Vec<_>>());
    let size = low.abs().max(high.abs());
    let margin = match high / 16.0 - low / 16.0 {
        margin if margin > size * 1e-13 => margin,
        _ if size > 0.0 => size / 20.0,
        _ => 1.0,
    };
    (low - margin, high + margin)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(scale: Scale) -> Vec<String> {
        scale.ticks.into_iter().map(|tick| tick.label).collect()
    }

    #[test]
    fn ticks_are_round_and_distinct() {
        assert_eq!(labels(Scale::around([0.1, 0.7])), ["0.2", "0.4", "0.6"]);
        assert_eq!(labels(Scale::around([4_864_900.0, 4_864_900.9]))[..2], ["4,864,900.0", "4,864,900.2"]);
        assert_eq!(labels(Scale::of_counts([1.0, 3.0])), ["1", "2", "3"]);
        assert_eq!(labels(Scale::of_shares([0.9])), ["0%", "20%", "40%", "60%", "80%", "100%"]);
    }

    #[test]
    fn every_value_has_a_place_on_every_scale() {
        for values in [vec![], vec![0.0], vec![5e-324], vec![f64::MIN, f64::MAX], vec![f64::NAN, f64::INFINITY]] {
            let scale = Scale::around(values);
            assert!([f64::MAX, f64::NAN, 0.0].iter().all(|&value| (0.0..=1.0).contains(&scale.along(value))));
            assert!(scale.ticks.iter().all(|tick| tick.value.is_finite()));
        }
    }
}
