//! Size against score, the search's progress, and how much the scans covered.

use featsmith::model::describe::counted;
use featsmith::model::{Generation, Model, Scan};

use super::chart::{Chart, Figure};
use super::scale::Scale;
use super::words::{Measure, capital, count, like, percent};

/// A smaller model is pointed out when it keeps this share of the gain.
const MOST_OF_THE_GAIN: f64 = 0.9;
/// A ladder of more rungs than this is a bare line.
const MOST_DOTS: usize = 40;
/// The least range of a plot of the search's history.
const LEAST_CHANGE: f64 = 0.001;

pub struct SearchSection {
    pub charts: Vec<Figure>,
    /// For each order: its name, the subsets tried, and their share of all.
    pub scans: Vec<[String; 3]>,
}

impl SearchSection {
    pub fn new(model: &Model) -> Self {
        let evidence = &model.evidence;
        let progress =
            history(model, &capital(&evidence.history_measure), |point| Some(point.score)).map(|chart| Figure {
                heading: "Progress",
                chart,
                caption: "A line that still climbs at its end means that a longer search may gain more.".to_owned(),
            });
        let diversity = history(model, "Diversity of the candidates", |point| point.diversity).map(|chart| Figure {
            heading: "Diversity",
            chart,
            caption: "At 1 the candidate features are unrelated; at 0 they are all alike.".to_owned(),
        });
        let charts = [ladder(model), progress, diversity].into_iter().flatten().collect();
        Self { charts, scans: evidence.scans.iter().map(scan).collect() }
    }
}

fn ladder(model: &Model) -> Option<Figure> {
    let lead = model.evidence.lead();
    let measure = Measure::new(model, &lead.metric);
    let size = model.features().len() as f64;
    let rungs =
        model.ladder.iter().filter_map(|rung| Some((rung.features.len() as f64, measure.shown(rung.telling_score()?))));
    let rungs: Vec<(f64, f64)> = rungs.collect();
    if rungs.len() < 2 {
        return None;
    }
    // The ladder is of linear models, so another learner's raw score is no rival to it.
    let raw = if model.linear().is_some() { lead.baseline.map(|score| measure.shown(score)) } else { None };
    let x = Scale::of_counts(rungs.iter().map(|&(count, _)| count).chain([size]));
    let y = Scale::around(rungs.iter().map(|&(_, score)| score).chain(raw));
    let mut chart = Chart::new(("features", x), (&format!("Held-out {}", measure.title), y), 200.0);
    chart.line("c0", rungs.iter().copied());
    if rungs.len() <= MOST_DOTS {
        rungs.iter().for_each(|&rung| chart.dot("c0", rung, 2.2));
    }
    let pick = rungs.iter().copied().find(|&(count, _)| count == size);
    match pick {
        Some(pick) => chart.dot("c1 pick", pick, 5.5),
        None => chart.line("c1 pick", [(size, f64::MIN), (size, f64::MAX)]),
    }
    chart.name("c1 pick", "this model");
    let mut caption = "The line follows linear models of each size. \
        They are scored apart from the verdict, and may differ from it."
        .to_owned();
    if let Some(raw) = raw {
        chart.line("ideal", [(f64::MIN, raw), (f64::MAX, raw)]);
        chart.name("ideal", "raw columns");
        let best = pick.map(|(_, score)| score).filter(|&best| measure.shown(best - raw) > 0.0);
        let enough = |best: f64| {
            rungs.iter().find(|&&(count, score)| count < size && (score - raw) / (best - raw) >= MOST_OF_THE_GAIN)
        };
        if let Some(&(fewer, score)) = best.and_then(enough) {
            let fewer = counted(fewer as usize, "feature");
            let score = like(&[score])(score);
            caption += &format!(" With only {fewer} the score is {score}.");
        }
    }
    Some(Figure { heading: "Size against score", chart, caption })
}

fn history(model: &Model, title: &str, value: fn(&Generation) -> Option<f64>) -> Option<Chart> {
    let points = model.evidence.history.iter().filter_map(|point| Some((point.generation as f64, value(point)?)));
    let points: Vec<(f64, f64)> = points.collect();
    (points.len() > 1).then(|| {
        let x = Scale::of_counts(points.iter().map(|&(generation, _)| generation));
        let (_, first_value) = points[0];
        // Rounding errors in a search that went nowhere should not fill the plot.
        let y = Scale::around(points.iter().map(|&(_, value)| value).chain([first_value + LEAST_CHANGE]));
        let mut chart = Chart::new(("generation", x), (title, y), 200.0);
        chart.line("c0", points);
        chart
    })
}

fn scan(scan: &Scan) -> [String; 3] {
    let name = match scan.order {
        1 => "Single columns".to_owned(),
        2 => "Pairs".to_owned(),
        3 => "Triples".to_owned(),
        order => format!("Sets of {order}"),
    };
    [name, format!("{} of {}", count(scan.scanned), count(scan.total)), percent(scan.scanned / scan.total.max(1.0))]
}
