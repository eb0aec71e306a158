//! How the held-out predictions compare with what happened.

use featsmith::model::Model;
use featsmith::model::plots::{Confusion, Density, Profile};
use featsmith::table::Task;

use super::chart::{Chart, Figure, points};
use super::heat::{Tile, TileGrid};
use super::scale::Scale;
use super::words::{brief, count, number, percent};

/// The most classes whose table fits beside a plot.
const NARROW_CLASSES: usize = 4;

pub struct HeldOutSection {
    /// A table of predicted against actual classes, with its caption.
    pub confusion: Option<(TileGrid, String)>,
    /// Whether that table needs the page's whole width.
    pub wide: bool,
    pub charts: Vec<Figure>,
}

impl HeldOutSection {
    pub fn new(model: &Model) -> Option<Self> {
        let plots = &model.plots;
        let target = brief(&model.target.name);
        let profile = plots.calibration.as_ref().filter(|profile| !profile.x.is_empty());
        let statistic = model.objective().ok().and_then(|objective| objective.statistic());
        let means = profile.filter(|profile| profile.x.len() > 1);
        // Single counts and claims are mostly zero, so only their averages can be held against a prediction.
        let is_sparse = model.options.objective.is_for_sparse_target();
        let mut charts = Vec::new();
        if is_sparse && let Some(means) = means {
            charts.push(against_averages(means, &target));
        } else if let Some(density) = &plots.density {
            charts.push(against_actual(density, &target));
        }
        match model.target.task() {
            Task::Regression if is_sparse => {}
            Task::Regression => charts.extend(means.map(|means| misses(means, &target, statistic))),
            Task::Classification => charts.extend(profile.map(|profile| calibration(profile, &model.target.classes))),
        }
        let confusion = plots.confusion.as_ref().map(|confusion| table(confusion, &model.target.classes));
        let wide = model.target.classes.len() > NARROW_CLASSES;
        (confusion.is_some() || !charts.is_empty()).then_some(Self { confusion, wide, charts })
    }
}

fn against_actual(density: &Density, target: &str) -> Figure {
    let (scale, (low, high)) = (Scale::over(density.range, 0.0), density.range);
    let mut chart =
        Chart::new((&format!("predicted {target}"), scale.clone()), (&format!("Actual {target}"), scale), 280.0);
    let middle = |position: u8| low + (high - low) * ((f64::from(position) + 0.5) / f64::from(Density::SIDE));
    let most = density.squares.iter().map(|&(.., rows)| rows).fold(4.0, f64::max);
    for &(x, y, rows) in &density.squares {
        chart.dot("c0 cloud", (middle(x), middle(y)), 0.6 + 4.2 * (rows / most).cbrt());
    }
    chart.name("c0", "rows, larger where there are more");
    chart.diagonal();
    let mut caption = format!("On average a prediction misses by {}.", number(density.mean_error, 3));
    if density.outside > 0.0 {
        caption += &format!(" The axes leave out {} of the rows.", percent(density.outside));
    }
    Figure { heading: "Predicted against actual", chart, caption }
}

fn against_averages(profile: &Profile, target: &str) -> Figure {
    let scale = Scale::around(profile.x.iter().chain(&profile.means[0]).copied());
    let mut chart = Chart::new(
        (&format!("predicted {target}"), scale.clone()),
        (&format!("Average actual {target}"), scale),
        240.0,
    );
    chart.name("c0", "groups of rows");
    chart.diagonal();
    chart.bins("c0", &profile.x, &profile.means[0], &profile.share);
    let caption =
        "The rows are put into groups by their prediction. A group on the dashed line had as much as was predicted.";
    Figure { heading: "Predicted against actual", chart, caption: caption.to_owned() }
}

/// `statistic` is what is predicted, unless that is the mean.
fn misses(profile: &Profile, target: &str, statistic: Option<String>) -> Figure {
    let misses: Vec<f64> =
        points(&profile.x, &profile.means[0]).map(|(predicted, actual)| actual - predicted).collect();
    let mut chart = Chart::means(
        (&format!("predicted {target}"), Scale::around(profile.x.iter().copied())),
        "Actual minus predicted",
        (profile, &misses),
        &[0.0],
        280.0,
    );
    chart.line("ideal", [(f64::MIN, 0.0), (f64::MAX, 0.0)]);
    chart.name("c0", "average, with its spread");
    chart.name("ideal", if statistic.is_some() { "zero" } else { "perfect" });
    let meaning = statistic.map_or("Dots above the line are predicted too low.".to_owned(), |statistic| {
        format!("The model predicts the {statistic}, so the average miss need not be zero.")
    });
    Figure {
        heading: "Where it misses",
        chart,
        caption: format!("{meaning} Wider shading means less certain predictions."),
    }
}

fn calibration(profile: &Profile, classes: &[String]) -> Figure {
    let (x_title, y_title) = match profile.classes.first().map(|&class| brief(&classes[class])) {
        Some(class) => (format!("predicted probability of “{class}”"), format!("Share that was “{class}”")),
        None => ("probability given to the predicted class".to_owned(), "Share that was right".to_owned()),
    };
    let scale = Scale::of_shares(profile.x.iter().chain(&profile.means[0]).copied());
    let mut chart = Chart::new((&x_title, scale.clone()), (&y_title, scale), 240.0);
    chart.name("c0", "groups of rows, larger with more");
    chart.diagonal();
    chart.bins("c0", &profile.x, &profile.means[0], &profile.share);
    let gaps = points(&profile.x, &profile.means[0]).zip(&profile.share).map(|((x, y), share)| share * (x - y).abs());
    let gap = 100.0 * gaps.sum::<f64>();
    let caption = format!(
        "Dots on the dashed line mean that things happen as often as predicted. \
         On average the probabilities are off by {gap:.1} percentage points."
    );
    Figure { heading: "Can the probabilities be trusted?", chart, caption }
}

fn table(confusion: &Confusion, classes: &[String]) -> (TileGrid, String) {
    let label = |place: usize| confusion.classes.get(place).map_or("all others".to_owned(), |&c| brief(&classes[c]));
    let row = |(actual, counts): (usize, &Vec<f64>)| {
        let total: f64 = counts.iter().sum();
        let tile = |(predicted, &rows): (usize, &f64)| {
            let sign = if predicted == actual { f64::from(actual < confusion.classes.len()) } else { -1.0 };
            (rows > 0.0).then(|| Tile::new(count(rows), percent(rows / total), sign * (rows / total).sqrt()))
        };
        (vec![label(actual)], counts.iter().enumerate().map(tile).collect())
    };
    let grid = TileGrid {
        top: vec![("predicted".to_owned(), (0..confusion.counts.len()).map(|place| (label(place), 1)).collect())],
        side: vec!["actual".to_owned()],
        rows: confusion.counts.iter().enumerate().map(row).collect(),
    };
    let mut caption = "Each cell counts rows, with their share of the actual class. The diagonal is right.".to_owned();
    if let Some(threshold) = confusion.threshold {
        caption += &format!(" The threshold was a probability of {}.", number(threshold, 6));
    }
    (grid, caption)
}
