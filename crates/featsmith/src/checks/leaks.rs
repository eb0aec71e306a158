//! Spots a column that gives the target away: one that, by itself, leaves next to nothing to predict.

use rand::seq::SliceRandom;

use crate::control::Watch;
use crate::model::Note;
use crate::random::{sample, stream};
use crate::table::stats::{ascending, ranks};
use crate::table::{Data, Domain, Origin, Schema, Target, Task, all_rows, gather, stats};
use crate::threads::each;

/// The cells that are looked at in all, within these bounds on the rows.
const CELLS: usize = 500_000;
const FEWEST_ROWS: usize = 200;
const MOST_ROWS: usize = 5000;
/// With fewer rows than this apart from the commonest target value, a perfect fit may be chance.
const FEWEST_TELLING_ROWS: usize = 10;
/// The share of a number's variance that a disguise leaves. A strong measurement leaves ten times as much.
const VARIANCE_LEFT: f64 = 2e-4;
/// The share of the rows outside the commonest class that a disguise gets wrong.
const ERRORS_LEFT: f64 = 0.01;
/// Further suspects are counted, not named.
const MOST_NAMED: usize = 5;

/// A warning for each such column that is reached before `watch` stops.
pub fn leaks(schema: &Schema, data: &Data, target: &Target, seed: u64, watch: &Watch) -> Vec<Note> {
    let mut rng = stream(seed, &[]);
    let limit = (CELLS / schema.variables.len().max(1)).clamp(FEWEST_ROWS, MOST_ROWS);
    let mut rows = sample(&all_rows(data.rows()), limit, &mut rng);
    // Rows that tie must not meet in file order, which is often the target's.
    rows.shuffle(&mut rng);
    let Some(truth) = Truth::new(target.take(&rows)) else { return Vec::new() };
    let gives_away = |id: u32| {
        let values = gather(data.raw(id), &rows);
        match &schema.variable(id).domain {
            Domain::Category { .. } => truth.follows_levels(&values),
            Domain::Number { values: few, .. } => {
                truth.follows_numbers(&values) || (!few.is_empty() && truth.follows_levels(&values))
            }
        }
    };
    let suspect = |id: u32| {
        let is_suspect = schema.origin(id).past().is_none() && !watch.stopped() && gives_away(id);
        is_suspect.then(|| schema.variable(id).column)
    };
    let mut suspects: Vec<usize> = each(schema.ids(), suspect).into_iter().flatten().collect();
    suspects.dedup();

    let mut notes = Vec::new();
    for &column in suspects.iter().take(MOST_NAMED) {
        let name = &schema.columns[column].name;
        let (what, cure) = match schema.origin_of_column(column) {
            Origin::Related(variable, relations) => {
                let field = variable.aggregate.fields().next().map(|field| relations.full_name(field));
                let cure = "check the times of its table".to_owned();
                (name.clone(), field.map_or(cure, |field| format!("ignore `{field}`")))
            }
            _ => (format!("column `{name}`"), "ignore it".to_owned()),
        };
        notes.push(Note::warning(format!(
            "{what} alone gives the target away almost exactly; if it is a leak, not known before the target is, {cure}"
        )));
    }
    if suspects.len() > MOST_NAMED {
        notes.push(Note::warning(format!("so do {} more columns", suspects.len() - MOST_NAMED)));
    }
    notes
}

/// The target on the sampled rows.
struct Truth {
    task: Task,
    /// Numbers in units of their spread, or classes.
    values: Vec<f64>,
    /// The number of classes; 0 for numbers.
    classes: usize,
    /// The rows without the commonest value.
    telling: usize,
}

impl Truth {
    fn new(target: Target) -> Option<Self> {
        let task = target.task();
        let (values, classes): (Vec<f64>, _) = match target {
            Target::Classes { labels, count } => (labels.into_iter().map(f64::from).collect(), count),
            Target::Numbers(values) => {
                let (mean, spread) = stats::mean_and_spread(&values, None);
                let standardised = values.iter().map(|value| if spread > 0.0 { (value - mean) / spread } else { 0.0 });
                (standardised.collect(), 0)
            }
        };
        let commonest = stats::sorted(&values).chunk_by(|a, b| a == b).map(<[f64]>::len).max()?;
        let telling = values.len() - commonest;
        (telling >= FEWEST_TELLING_ROWS).then_some(Self { task, values, classes, telling })
    }

    /// Whether rows of one level agree in their target. Rows alone in their level show nothing, so an ID never does.
    fn follows_levels(&self, levels: &[f64]) -> bool {
        let order = ascending(levels);
        let pairs = order.windows(2).filter(|pair| levels[pair[0]].total_cmp(&levels[pair[1]]).is_eq());
        let gaps: Vec<f64> = pairs.map(|pair| self.values[pair[0]] - self.values[pair[1]]).collect();
        let unpaired = levels.len() - gaps.len();
        if 4 * unpaired > levels.len() || 2 * unpaired > self.telling + 2 * self.classes {
            return false;
        }
        if self.task.is_classification() {
            return self.are_few(gaps.iter().filter(|&&gap| gap != 0.0).count());
        }
        let squares: f64 = gaps.iter().map(|gap| gap * gap).sum();
        let variance_within_levels = squares / (2 * gaps.len()) as f64;
        variance_within_levels <= VARIANCE_LEFT
    }

    /// Whether each class has one stretch of the numbers, or a numeric target rises or falls with them.
    fn follows_numbers(&self, numbers: &[f64]) -> bool {
        if self.task.is_classification() {
            let order = ascending(numbers);
            let changes = order.windows(2).filter(|pair| self.values[pair[0]] != self.values[pair[1]]).count();
            let mut present = stats::sorted(&self.values);
            present.dedup();
            return 2 * present.len() <= numbers.len() && self.are_few(changes + 1 - present.len());
        }
        let known = numbers.iter().zip(&self.values).filter(|(number, _)| !number.is_nan());
        let (x, y): (Vec<f64>, Vec<f64>) = known.unzip();
        if x.len() < 2 * FEWEST_TELLING_ROWS || 2 * x.len() < numbers.len() {
            return false;
        }
        // A single huge row makes any line fit, so the ranks must roughly agree as well.
        let by_rank = unexplained(&ranks(&x), &ranks(&y));
        by_rank <= VARIANCE_LEFT || (by_rank <= 0.5 && unexplained(&x, &y) <= VARIANCE_LEFT)
    }

    /// One wrong row between two right ones makes two changes of class.
    fn are_few(&self, changes: usize) -> bool {
        changes as f64 <= 2.0 * (ERRORS_LEFT * self.telling as f64).floor()
    }
}

/// One minus the squared correlation; NaN where either is constant.
fn unexplained(x: &[f64], y: &[f64]) -> f64 {
    1.0 - stats::correlation(x, y).powi(2)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::normal;
    use crate::table::{Column, Table, TargetInfo};

    const COUNT: usize = 400;

    fn suspects(columns: Vec<Column>, target: Column) -> Vec<String> {
        let table = Table::new(columns, COUNT).unwrap();
        let schema = Schema::learn(&table, None, &["id".to_owned()], &[]).unwrap();
        let data = schema.encode(&table, |_| true).unwrap();
        let target = TargetInfo::learn(&target, Task::infer(&target)).unwrap().encode(&target).unwrap();
        let notes = leaks(&schema, &data, &target, 0, &Watch::default());
        notes.iter().map(|note| note.text.split('`').nth(1).unwrap().to_owned()).collect()
    }

    fn id() -> Column {
        Column::categories("id", (0..COUNT).map(|row| Some(row.to_string())))
    }

    #[test]
    fn disguises_of_a_number_are_named_and_a_strong_input_is_not() {
        let mut rng = stream(1, &[]);
        let y: Vec<f64> = (0..COUNT).map(|_| normal(&mut rng)).collect();
        let mut made = |name, f: fn(f64) -> f64, noise: f64| {
            Column::numbers(name, y.iter().map(|&y| f(y) + noise * normal(&mut rng)).collect())
        };
        let columns = vec![
            made("cents", |y| 5e6 - 100.0 * y, 0.0),
            made("exp", f64::exp, 0.0),
            made("jittered", |y| y, 0.005),
            made("strong", |y| y, 0.05),
            made("constant", |_| 1.0, 0.0),
            id(),
        ];
        assert_eq!(suspects(columns, Column::numbers("y", y)), ["cents", "exp", "jittered"]);
    }

    #[test]
    fn disguises_of_a_class_are_named_even_in_a_file_sorted_by_it() {
        let class = |row: usize| row * 3 / COUNT;
        let numbers = |name, f: &dyn Fn(usize) -> f64| Column::numbers(name, (0..COUNT).map(f).collect());
        let columns = vec![
            Column::categories("renamed", (0..COUNT).map(|row| Some(["c", "a", "b"][class(row)]))),
            numbers("score", &|row| class(row) as f64 + (row % 7) as f64 / 8.0),
            numbers("gap", &|row| if class(row) == 0 { f64::NAN } else { class(row) as f64 + 0.5 }),
            numbers("strong", &|row| (class(row) + usize::from(row % 20 == 0)) as f64),
            numbers("constant", &|_| 1.0),
            id(),
        ];
        assert_eq!(suspects(columns, numbers("y", &|row| class(row) as f64)), ["renamed", "score", "gap"]);
    }
}
