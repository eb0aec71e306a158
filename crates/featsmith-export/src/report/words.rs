//! Numbers, scores and names as a reader wants them.

use featsmith::formula::variable_text;
use featsmith::model::{Metric, Model};
use featsmith::table::{Schema, stats};

/// The most characters of a name in a heading or a formula. The copyable text and the list of columns have them all.
const LONGEST_NAME: usize = 40;

/// `value` to `digits` significant digits, with grouped thousands and a true minus sign.
pub fn number(value: f64, digits: usize) -> String {
    let size = stats::round_digits(value.abs(), digits);
    let text =
        if size == 0.0 || (1e-4..1e12).contains(&size) { grouped(&size.to_string()) } else { format!("{size:e}") };
    signed(value, &text)
}

/// Numbers to `digits` significant digits of the gap between them, so that large, close ones do not read alike.
pub fn telling_apart(low: f64, high: f64, digits: usize) -> impl Fn(f64) -> String {
    let shared = if low < high { (low.abs().max(high.abs()) / (high - low)).log10().floor() } else { 0.0 };
    move |value| {
        let value = if value.abs() < (high - low) * 1e-12 { 0.0 } else { value };
        let whole = (value.abs().log10() + 1.0).clamp(0.0, 6.0) as usize;
        number(value, whole.max(digits + shared.clamp(0.0, 12.0) as usize))
    }
}

/// `1.5 to 3`.
pub fn span((low, high): (f64, f64)) -> String {
    let text = telling_apart(low, high, 4);
    if low < high { format!("{} to {}", text(low), text(high)) } else { format!("always {}", text(low)) }
}

/// A count, or a sum of weights to the nearest row.
pub fn count(rows: f64) -> String {
    number(rows.round(), if rows < 1e12 { 12 } else { 3 })
}

/// A share in percent. Only none and all read as 0% and 100%.
pub fn percent(share: f64) -> String {
    match 100.0 * share {
        value if value > 0.0 && value < 0.1 => "<0.1%".to_owned(),
        value if value > 99.9 && value < 100.0 => ">99.9%".to_owned(),
        value if (10.0..99.0).contains(&value) || value.fract() == 0.0 => format!("{value:.0}%"),
        value => format!("{value:.1}%"),
    }
}

fn grouped(digits: &str) -> String {
    let mut text = digits.to_owned();
    let whole = digits.find('.').unwrap_or(digits.len());
    (1..whole).rev().filter(|place| (whole - place).is_multiple_of(3)).for_each(|place| text.insert(place, ','));
    text
}

fn signed(value: f64, size: &str) -> String {
    let negative = value < 0.0 && size.contains(|digit| ('1'..='9').contains(&digit));
    format!("{}{size}", if negative { "−" } else { "" })
}

/// A name that is short enough to sit among other text.
pub fn brief(name: &str) -> String {
    match name.char_indices().nth(LONGEST_NAME) {
        Some((end, _)) => format!("{}…", &name[..end]),
        None => name.to_owned(),
    }
}

/// A variable's name without the quotes that a formula needs.
pub fn variable_name(variable: u32, schema: &Schema) -> String {
    match schema.variable(variable).part {
        Some(_) => variable_text(variable, schema),
        None => column_name(variable, schema),
    }
}

/// The name of a variable's column. That of an aggregate stays whole, since its end says which rows it reads.
pub fn column_name(variable: u32, schema: &Schema) -> String {
    let name = &schema.column_of(variable).name;
    if schema.origin(variable).related().is_some() { name.clone() } else { brief(name) }
}

/// What the model's features describe: the target, or its rate.
pub fn fitted_name(model: &Model) -> String {
    if let Some(base) = model.base() {
        let name = brief(&model.target.name);
        return if base.is_exposure() { format!("relative {name}") } else { format!("change in {name}") };
    }
    let per = model.options.exposure.as_ref().map(|exposure| format!(" per unit of {}", brief(exposure)));
    brief(&model.target.name) + &per.unwrap_or_default()
}

/// The text with a capital and a full stop.
pub fn sentence(text: &str) -> String {
    format!("{}.", capital(text.trim_end_matches('.')))
}

/// The text with a capital, unless it starts with a name such as `f1_weighted`.
pub fn capital(text: &str) -> String {
    let mut letters = text.chars();
    let is_name = text.split(' ').next().is_some_and(|word| word.contains('_'));
    match letters.next() {
        Some(first) if !is_name => first.to_uppercase().chain(letters).collect(),
        _ => text.to_owned(),
    }
}

/// A metric as it is spoken of. An error, which the model keeps negated so that higher is better, reads as positive.
pub struct Measure {
    /// The name in a sentence.
    pub title: String,
    /// What it measures, as a sentence.
    pub meaning: String,
    pub is_error: bool,
    /// `None` for a scorer of the caller's.
    pub metric: Option<Metric>,
}

impl Measure {
    pub fn new(model: &Model, name: &str) -> Self {
        use Metric::*;
        let metric = Metric::NAMES.iter().find(|&&(known, _)| known == name).map(|&(_, metric)| metric);
        let meaning = metric.map_or("is the score that was asked for", |metric| match metric {
            R2 => "is the share of the variation that is explained: 1 is perfect, 0 is as good as the average",
            SquaredError => "is the average of the squared misses",
            RootSquaredError => "is a typical miss, in the target's units",
            AbsoluteError => "is the average miss, in the target's units",
            PoissonDeviance => "measures how far predicted counts are from actual ones",
            D2 => "is the share of the loss that the columns remove: 1 is perfect, 0 is as good as ignoring them",
            Accuracy => "is the share of rows that get the right class",
            BalancedAccuracy => "is accuracy with each class counting equally",
            LogLoss => "grows as less probability is given to what happened",
            F1Macro => "balances false alarms against misses, with each class counting equally",
            F1 => "balances false alarms against misses",
            Precision => "is the share of the rows predicted positive that are so",
            Recall => "is the share of the positive rows that are found",
            RocAuc => "is the chance that a positive row is ranked above a negative one: 0.5 is guessing",
            AveragePrecision => "measures how near the top the positive rows are ranked",
            Brier => "is the average squared miss of the probabilities",
        });
        let title = model.metric_title(name);
        let is_error = Metric::is_error(name);
        let better = match metric {
            Some(R2 | D2 | Accuracy) => String::new(),
            _ if is_error => format!(" Lower is better; the model's own scores, as {name}, are its negative."),
            _ => " Higher is better.".to_owned(),
        };
        Self { meaning: format!("{} {meaning}.{better}", capital(&title)), title, is_error, metric }
    }

    /// The value that the reader sees for a score.
    pub fn shown(&self, score: f64) -> f64 {
        if self.is_error { -score } else { score }
    }
}

/// Writes values with the decimals that `scores` need: three where they are near 1, and more to tell them apart.
pub fn like(scores: &[f64]) -> impl Fn(f64) -> String + use<> {
    let largest = scores.iter().fold(0.0, |largest: f64, score| largest.max(score.abs()));
    let usual = match largest {
        _ if largest == 0.0 || (0.01..10.0).contains(&largest) => 3,
        _ => (3.0 - largest.log10().floor()).clamp(0.0, 12.0) as usize,
    };
    let is_clear = |&decimals: &usize| {
        let alike = |a: f64, b: f64| a != b && format!("{a:.decimals$}") == format!("{b:.decimals$}");
        !scores.iter().any(|&a| alike(a, 1.0) || scores.iter().any(|&b| alike(a, b)))
    };
    let decimals = (usual..usual + 3).find(is_clear).unwrap_or(usual);
    move |value| {
        if largest == 0.0 || (1e-5..1e12).contains(&largest) && value.abs() < 1e12 {
            signed(value, &grouped(&format!("{:.decimals$}", value.abs())))
        } else {
            number(value, 4)
        }
    }
}

/// So many hours after midnight, such as `9:05`.
pub fn clock(hours: f64) -> String {
    let minutes = (hours * 60.0).round() as i64;
    format!("{}:{:02}", minutes / 60, minutes % 60)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_well_at_any_size() {
        let texts = [-1234.56, 0.000_123_456, 1.5e-30, 0.0, 999_999.9].map(|value| number(value, 4));
        assert_eq!(texts, ["−1,235", "0.0001235", "1.5e-30", "0", "1,000,000"]);
        assert_eq!(span((4_864_745.7, 4_865_016.7)), "4,864,745.7 to 4,865,016.7");
        assert_eq!(
            [0.0, 1e-6, 0.054, 0.5, 0.994, 0.999_99].map(percent),
            ["0%", "<0.1%", "5.4%", "50%", "99.4%", ">99.9%"]
        );
    }

    #[test]
    fn scores_that_differ_never_read_alike_or_as_perfect() {
        assert_eq!(like(&[0.7331, 0.8612])(0.8612), "0.861");
        assert_eq!(like(&[0.8609, 0.8612])(0.8612), "0.8612");
        assert_eq!(like(&[-0.0001, 0.999_92])(0.999_92), "0.9999");
        assert_eq!(like(&[52_310.2, 41_007.9])(41_007.9), "41,008");
        assert_eq!(like(&[0.5])(-0.0001), "0.000");
    }
}
