//! An effect on the linear predictor in the user's terms: an amount of the target, or a share of it or of the odds.

use featsmith::model::Model;
use featsmith::model::plots::Spacing;
use featsmith::objective::Link;
use featsmith::table::stats;

use super::effect::Dot;
use super::scale::{Scale, Tick};
use super::words::{brief, fitted_name, number};

/// From this factor up, a change reads better as a multiple than in percent.
const MULTIPLE: f64 = 3.0;
/// The same for a change that may go either way.
const MULTIPLE_EITHER_WAY: f64 = 1.5;

pub struct Terms {
    /// What changes, such as `price` or `the odds of “Bad”`.
    pub subject: String,
    /// Whether an effect is the logarithm of a factor.
    is_ratio: bool,
}

impl Terms {
    /// Of a linear learner's sum, or with no `output` of a feature's own values.
    pub fn new(model: &Model, output: Option<usize>) -> Self {
        let odds = |class: usize| format!("the odds of “{}”", brief(&model.target.classes[class]));
        let statistic = model.objective().ok().and_then(|objective| objective.statistic());
        let amount =
            || statistic.map_or(String::new(), |statistic| format!("the {statistic} of ")) + &fitted_name(model);
        let (subject, is_ratio) = match model.linear().map(|linear| linear.link).zip(output) {
            None => ("this feature".to_owned(), false),
            Some((Link::Softmax, class)) => (odds(class), true),
            Some((Link::Logistic, _)) => (odds(model.decision().map_or(1, |decision| decision.positive)), true),
            Some((link, _)) => (amount(), link == Link::Log),
        };
        Self { subject, is_ratio }
    }

    /// Of the difference between the sums of two of several classes.
    pub fn of_pair(model: &Model, class: usize, rival: usize) -> Self {
        let classes = &model.target.classes;
        let subject = format!("the odds of “{}” against “{}”", brief(&classes[class]), brief(&classes[rival]));
        Self { subject, is_ratio: true }
    }

    /// Of the sums of several classes side by side.
    pub fn of_each_class() -> Self {
        Self { subject: "the odds of each class".to_owned(), is_ratio: true }
    }

    /// `18%`, `3.2` or `12,000`, and whether that is a multiple.
    fn size(&self, effect: f64) -> (String, bool) {
        let factor = effect.clamp(-700.0, 700.0).exp();
        if !self.is_ratio {
            (number(effect.abs(), 3), false)
        } else if (0.05..MULTIPLE).contains(&factor) {
            let percent = (1e3 * (factor - 1.0).abs()).round() / 10.0;
            (format!("{}%", number(percent, if percent < 100.0 { 2 } else { 3 })), false)
        } else {
            (number(factor.max(factor.recip()), 2), true)
        }
    }

    /// `+18%`, `×3.2` or `−12,000`.
    pub fn change(&self, effect: f64) -> String {
        let (size, is_multiple) = self.size(effect);
        let signs = if is_multiple { ["×", "÷"] } else { ["+", "−"] };
        if size.trim_end_matches('%') == "0" { size } else { format!("{}{size}", signs[usize::from(effect < 0.0)]) }
    }

    /// `±18%` or `×÷3.2`.
    pub fn either_way(&self, effect: f64) -> String {
        let factor = effect.abs().min(700.0).exp();
        if !self.is_ratio {
            format!("±{}", number(effect.abs(), 2))
        } else if factor < MULTIPLE_EITHER_WAY {
            format!("±{}", self.size(effect.abs()).0)
        } else {
            format!("×÷{}", number(factor, 2))
        }
    }

    /// Such as `raises price by 18%`.
    pub fn phrase(&self, effect: f64) -> String {
        let (size, is_multiple) = self.size(effect);
        let verbs = if is_multiple { ["multiplies", "divides"] } else { ["raises", "lowers"] };
        format!("{} {} by {size}", verbs[usize::from(effect < 0.0)], self.subject)
    }

    /// The title of an axis of changes.
    pub fn title(&self) -> String {
        format!("Change in {}", self.subject)
    }

    /// An axis for these effects and zero, with ticks at round changes.
    pub fn scale(&self, effects: impl IntoIterator<Item = f64>) -> Scale {
        let plain = Scale::around(effects.into_iter().chain([0.0]));
        let (low, high) = (plain.low, plain.high);
        let ticks: Vec<f64> = if !self.is_ratio {
            plain.values()
        } else if doublings_within(low, high) < 3.0 {
            Scale::over((low.exp_m1(), high.exp_m1()), 0.0).values().into_iter().map(f64::ln_1p).collect()
        } else {
            let step = if high - low > 6.0 { 10f64.ln() } else { 2f64.ln() };
            let step = step * ((high - low) / step / 6.0).ceil();
            (-7..=7).map(|steps| f64::from(steps) * step).collect()
        };
        let label = |value: f64| {
            let is_zero = value.abs() < 1e-9 * (high - low);
            Tick { value, label: self.change(if is_zero { 0.0 } else { value }) }
        };
        Scale::ticked((low, high), Spacing::Even, ticks.into_iter().map(label).collect())
    }
}

/// How many whole powers of two lie between these logarithms.
fn doublings_within(low: f64, high: f64) -> f64 {
    (high / 2f64.ln()).floor() - (low / 2f64.ln()).ceil() + 1.0
}

/// The effects that an axis must have room for: these, every misfit, and their bands and other dots unless those lie
/// far beyond them.
pub fn with_bands(effects: &[f64], margins: &[f64], dots: &[Dot]) -> Vec<f64> {
    let (low, high) = stats::range(effects);
    let ends = effects.iter().zip(margins).flat_map(|(effect, margin)| [effect - margin, effect + margin]);
    let room = if low < high { high - low } else { f64::MAX };
    let sure_dots = dots.iter().filter(|dot| dot.margin < room).map(|dot| dot.effect);
    let near = ends.chain(sure_dots).map(|end| end.max(low - room).min(high + room));
    let misfits = dots.iter().filter(|dot| dot.is_misfit).map(|dot| dot.effect);
    near.chain(misfits).chain([low, high]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_axis_of_ratios_has_several_ticks_whatever_its_range() {
        let terms = Terms::of_each_class();
        for (low, high) in (0..30).flat_map(|low| (1..30).map(move |high| (f64::from(low), f64::from(high)))) {
            assert!(terms.scale([-0.1 * low, 0.1 * high]).ticks.len() >= 2, "from {low} to {high}");
        }
    }
}
