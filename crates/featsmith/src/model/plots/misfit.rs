//! What the training rows say beside a feature's fitted effect: how far its value would have to move to fit each group
//! of them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::profile::{FEWEST_ROWS, shortened, strided};
use crate::eval::Tape;
use crate::formula::{Formula, Slots};
use crate::model::{Feature, Model, Observed, Source};
use crate::objective::Derivatives;
use crate::sorting::SortByNumber;
use crate::table::{Data, Schema, gather, stats};
use crate::threads::each;

/// The groups along the one axis of a curve, apart from its two ends, and along each axis of a surface.
const CURVE_GROUPS: usize = 10;
const SURFACE_GROUPS: usize = 6;
/// A short table gets a group for each so many rows.
const ROWS_PER_GROUP: usize = 40;
/// The share of the rows at each end of a number on which a misfit is looked for.
pub const END_SHARE: f64 = 0.02;
/// A number with no more values than this has a group for each.
const FEW_VALUES: usize = 16;
/// Values enough to place the groups by.
const EDGE_ROWS: usize = 3000;
/// Only the fullest groups are kept.
const MOST_GROUPS: usize = 100;

/// One group of rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Misfit {
    /// Where it lies: the slot of a table or of bands, the value of a rule, or else a median or a level on each axis.
    pub at: Vec<f64>,
    /// What the rows would add to the feature's value, by one Newton step.
    pub gap: f64,
    /// The standard error of that.
    pub error: f64,
}

impl Misfit {
    pub(super) fn is_valid(&self) -> bool {
        (1..=2).contains(&self.at.len())
            && self.at.iter().chain([&self.gap, &self.error]).all(|value| value.is_finite())
    }
}

/// The rows' loss, as far as one feature bears on it.
struct FeatureLoss<'a> {
    derivatives: &'a Derivatives,
    /// The feature's coefficient in each linear predictor.
    coefs: Vec<f64>,
    /// Whether the noise follows from the probabilities, and need not be measured.
    is_of_classes: bool,
}

/// Each row's place on one axis, and its group along it. It has none if it holds no number or level.
struct GroupedAxis {
    places: Vec<f64>,
    edges: Vec<f64>,
}

/// Those of each feature on these rows. `None` unless the learner is linear.
pub(super) fn feature_misfits(model: &Model, data: &Data, observed: &Observed) -> Option<Vec<Vec<Misfit>>> {
    let linear = model.linear().filter(|_| !model.features().is_empty())?;
    let response = observed.response();
    let predictors = linear.predictors(&model.representation.unscaled_matrix(data, model.options.clip));
    let objective = model.objective().ok()?;
    let objective = objective.adapted(&response, &predictors).unwrap_or(objective);
    let derivatives = objective.derivatives(&response, 0, predictors);
    let of_feature = |(position, feature): (usize, &Feature)| {
        let inputs = &model.representation.inputs;
        let Some(input) = inputs.iter().position(|input| input.source == Source::Feature(position)) else {
            return Vec::new();
        };
        let is_of_classes = objective.task().is_classification();
        let loss = FeatureLoss { derivatives: &derivatives, coefs: linear.coefs(input), is_of_classes };
        misfits(&feature.formula, &loss, &model.schema, data)
    };
    Some(each(model.features().iter().enumerate(), of_feature))
}

/// The groups of a feature. One that a closed form multiplies has none.
fn misfits(feature: &Formula, loss: &FeatureLoss, schema: &Schema, data: &Data) -> Vec<Misfit> {
    let axes = grouped_axes(feature, schema, data);
    let mut groups: BTreeMap<[usize; 2], Vec<u32>> = BTreeMap::new();
    for row in 0..data.rows() {
        if !axes.is_empty() && axes.iter().all(|axis| axis.places[row].is_finite()) {
            let group = [0, 1].map(|side| axes.get(side).map_or(0, |axis| axis.group_of(row)));
            groups.entry(group).or_default().push(row as u32);
        }
    }
    let mut groups: Vec<Vec<u32>> = groups.into_values().filter(|rows| rows.len() >= FEWEST_ROWS).collect();
    groups.sort_descending(Vec::len);
    groups.truncate(MOST_GROUPS);
    groups.iter().map(|rows| misfit(rows, &axes, loss)).filter(Misfit::is_valid).collect()
}

fn misfit(rows: &[u32], axes: &[GroupedAxis], loss: &FeatureLoss) -> Misfit {
    let mut gradient = 0.0;
    let mut squares = 0.0;
    let mut curvature = 0.0;
    for &row in rows {
        let (of_row, hessian) = loss.derivatives.along(row as usize, &loss.coefs);
        gradient += of_row;
        squares += of_row * of_row;
        curvature += hessian;
    }
    let variance = if loss.is_of_classes { curvature.max(squares) } else { squares };
    Misfit {
        at: axes.iter().map(|axis| axis.middle_of(rows)).collect(),
        gap: stats::round_digits(-gradient / curvature, 2),
        error: stats::round_digits(variance.sqrt() / curvature, 2),
    }
}

fn grouped_axes(feature: &Formula, schema: &Schema, data: &Data) -> Vec<GroupedAxis> {
    let rows = 0..data.rows();
    match feature.slots() {
        Some((_, Some(_))) => Vec::new(),
        Some((slots @ (Slots::Table(_) | Slots::Bands(_)), _)) => {
            let counts = slots.rows();
            let place = |slot: usize| if counts[slot] > 0 { slot as f64 } else { f64::NAN };
            vec![GroupedAxis::by_value(Tape::default().slots(&slots, data).into_iter().map(place).collect())]
        }
        _ if feature.is_condition() => vec![GroupedAxis::by_value(Tape::default().column(feature, data))],
        _ => {
            let axes = feature.axes(schema);
            let grouped = |axis: &Formula| {
                let places = Tape::default().quantity(axis, data, rows.clone());
                let is_category = axis.numbers().any(|id| schema.variable(id).levels().is_some());
                if is_category { GroupedAxis::by_value(places) } else { GroupedAxis::by_rank(places, axes.len()) }
            };
            axes.iter().map(grouped).collect()
        }
    }
}

impl GroupedAxis {
    /// A group for each whole number from 0 up.
    fn by_value(places: Vec<f64>) -> Self {
        let (_, greatest) = stats::range(&places);
        let edges = (0..greatest.max(0.0) as usize).map(|value| value as f64 + 0.5).collect();
        Self { places, edges }
    }

    /// Groups of about equally many rows, as one of so many `axes`.
    fn by_rank(places: Vec<f64>, axes: usize) -> Self {
        let sorted = stats::sorted(&strided(&places, EDGE_ROWS));
        let mut edges = sorted.clone();
        edges.dedup();
        if edges.len() > FEW_VALUES / axes {
            let affordable = ((places.len() / ROWS_PER_GROUP) as f64).powf((axes as f64).recip()) as usize;
            let count = affordable.clamp(2, if axes == 1 { CURVE_GROUPS } else { SURFACE_GROUPS });
            let mut shares: Vec<f64> = (1..count).map(|group| group as f64 / count as f64).collect();
            shares.extend([END_SHARE, 1.0 - END_SHARE].into_iter().filter(|_| axes == 1));
            edges = stats::sorted(&shares).iter().map(|share| sorted[(share * sorted.len() as f64) as usize]).collect();
        }
        Self { places, edges }
    }

    fn group_of(&self, row: usize) -> usize {
        self.edges.partition_point(|&edge| edge < self.places[row])
    }

    /// The median of some rows, with no more digits than their spread calls for.
    fn middle_of(&self, rows: &[u32]) -> f64 {
        let places = gather(&self.places, rows);
        let (low, high) = stats::range(&places);
        let middle = stats::median(&places, None);
        if low < high { shortened(vec![middle, low, high])[0] } else { middle }
    }
}
