//! The *design effect* of a change to a model: how many times greater its noise is than on independent rows.

use crate::table::{Data, Partition, SamplingUnits, Schema, stats};
use crate::vector::dot;

/// Enough periods to measure a variance by, and few enough that each outlasts a run of like errors.
const PERIODS: usize = 64;
/// A curve of the drift takes up all that lasts longer than its knots are apart, so what it leaves has shorter runs.
const DRIFT_PERIODS: usize = 128;

/// The length of a spell.
const HORIZONS_PER_SPELL: f64 = 2.0;

/// The groups and periods of some rows.
#[derive(Default)]
pub struct Dependence {
    /// The entities first, if there are any.
    groups: Vec<Partition>,
    periods: Vec<Periods>,
    /// With a history, the rows of one series within one spell of time. Their forecasts miss the same news.
    spells: Option<Partition>,
}

/// Equal stretches of one date.
struct Periods {
    stretches: Partition,
    /// The date's elapsed time.
    elapsed: u32,
    /// All variables of the date.
    parts: Vec<u32>,
    scope: PeriodScope,
}

/// Which changes to a model the periods put in doubt.
#[derive(Clone, Copy, PartialEq)]
enum PeriodScope {
    /// Nothing says that the rows are a series, so only changes that read the date.
    Calendar,
    /// All, since the rows are a series.
    Series,
    /// All, since the errors drift.
    Drift,
}

/// The noise of the rows, for one effect.
#[derive(Clone, Copy)]
pub struct Noise {
    /// Twice the loss that is worth one nat on independent rows.
    pub dispersion: f64,
    /// How many times greater it is for this effect.
    pub design_effect: f64,
}

/// What a model leaves on each row.
#[derive(Clone, Copy)]
pub struct Remainder<'a> {
    /// The weighted negative gradients.
    pub negative_gradients: &'a [f64],
    /// The weighted Hessians.
    pub curvatures: &'a [f64],
}

impl Remainder<'_> {
    /// A change to each row, less what the intercept would take of it.
    pub fn centred(self, mut change: Vec<f64>) -> Vec<f64> {
        let mean = stats::mean(&change, Some(self.curvatures));
        for value in &mut change {
            *value -= mean;
        }
        change
    }

    /// The negative gradients after a change to each row, by the quadratic expansion of the loss.
    pub(super) fn negative_gradients_after(self, change: &[f64]) -> Vec<f64> {
        let rows = self.negative_gradients.iter().zip(self.curvatures).zip(change);
        rows.map(|((negative_gradient, curvature), change)| negative_gradient - curvature * change).collect()
    }
}

impl Dependence {
    /// That of these rows. With a history only its time has periods, and otherwise each date does.
    pub fn new(schema: &Schema, data: &Data, units: &SamplingUnits) -> Self {
        let time = schema.elapsed();
        let has_periods = |&id: &u32| !data.raw(id).is_empty() && time.is_none_or(|time| time == id);
        let dates = schema.dates().filter(has_periods);
        Self {
            groups: units.entities.iter().chain(&units.other_groups).cloned().collect(),
            periods: dates.map(|elapsed| Periods::new(elapsed, schema, data, units)).collect(),
            spells: spells(schema, data),
        }
    }

    /// Whether its rows are in groups.
    pub fn has_groups(&self) -> bool {
        !self.groups.is_empty()
    }

    /// The periods of its time, if the rows are a series.
    pub fn periods_of_series(&self) -> Option<&Partition> {
        self.periods.iter().find(|periods| periods.scope == PeriodScope::Series).map(|periods| &periods.stretches)
    }

    /// Whether a change that reads these variables may have a design effect above 1.
    pub fn bears_on(&self, variables: &[u32]) -> bool {
        self.has_groups() || self.periods.iter().any(|periods| periods.bear_on(variables))
    }

    /// The design effect of a centred `change` to each row, which reads these variables. It is at least 1.
    ///
    /// `before` is what the model leaves without the change, and `after` are the negative gradients with it.
    pub fn effect(&self, variables: &[u32], change: &[f64], before: Remainder, after: &[f64]) -> f64 {
        // A change that fits a few groups by heart leaves them no error to observe, so it has at least Moulton's
        // factor. Only the sandwich estimate sees groups that differ in their slopes.
        let of_groups =
            |groups: &Partition| moulton_factor(groups, change, before).max(sandwich_ratio(groups, change, after));
        let mut design_effect: f64 = 1.0;
        for groups in self.groups.iter().chain(&self.spells) {
            design_effect = design_effect.max(of_groups(groups));
        }
        for periods in self.periods.iter().filter(|periods| periods.bear_on(variables)) {
            let of_periods = match periods.scope {
                PeriodScope::Drift if variables != [periods.elapsed] => of_groups(&periods.stretches),
                // Before a season or a drift joins, the errors of a period are alike because of that very effect.
                _ => sandwich_ratio(&periods.stretches, change, after),
            };
            design_effect = design_effect.max(of_periods);
        }
        design_effect
    }

    /// The negative gradients with so much of each entity's mean taken out that the rest is about as noisy as
    /// independent rows. Rough gains then rank a change within entities fairly against one between them.
    pub fn decorrelated(&self, remainder: Remainder) -> Option<Vec<f64>> {
        let entities = self.groups.first()?;
        let shared = shared_variance(entities, remainder);
        let shift = |(negative_gradient, curvature): (f64, f64)| {
            let kept = (1.0 + shared * curvature).sqrt().recip();
            (1.0 - kept) * negative_gradient / curvature
        };
        let entity_negative_gradients = entities.totals(remainder.negative_gradients.iter().copied());
        let entity_curvatures = entities.totals(remainder.curvatures.iter().copied());
        let shifts: Vec<f64> = entity_negative_gradients.into_iter().zip(entity_curvatures).map(shift).collect();
        let rows = entities.of_rows().iter().zip(remainder.negative_gradients).zip(remainder.curvatures);
        let shifted = rows
            .map(|((&entity, negative_gradient), curvature)| negative_gradient - curvature * shifts[entity as usize]);
        Some(shifted.collect())
    }
}

impl Periods {
    /// Those of the date with this variable of elapsed time.
    fn new(elapsed: u32, schema: &Schema, data: &Data, units: &SamplingUnits) -> Self {
        let column = schema.variable(elapsed).column;
        let parts = schema.ids().filter(|&id| schema.variable(id).column == column).collect();
        let scope = if schema.elapsed().is_some() {
            PeriodScope::Series
        } else if units.drifting_dates.contains(&elapsed) {
            PeriodScope::Drift
        } else {
            PeriodScope::Calendar
        };
        let count = if scope == PeriodScope::Drift { DRIFT_PERIODS } else { PERIODS };
        Self { stretches: Partition::by_stretches(data.raw(elapsed), count), elapsed, parts, scope }
    }

    fn bear_on(&self, variables: &[u32]) -> bool {
        match self.scope {
            PeriodScope::Calendar => variables.iter().any(|id| self.parts.contains(id)),
            PeriodScope::Series | PeriodScope::Drift => true,
        }
    }
}

/// [`Dependence::spells`]. There are none where a period is longer, and so sees what their rows share.
fn spells(schema: &Schema, data: &Data) -> Option<Partition> {
    let history = schema.history.as_ref().filter(|history| history.step.is_some_and(|step| history.horizon > step))?;
    let length = HORIZONS_PER_SPELL * history.clock.days(history.horizon);
    let days = Some(data.raw(schema.elapsed()?)).filter(|days| !days.is_empty())?;
    let (first, last) = stats::range(days);
    if length * PERIODS as f64 <= last - first {
        return None;
    }
    let mut spells = Partition::by(days.iter().map(|day| (day / length).floor() as i64));
    for variable in history.series.iter().filter_map(|name| schema.variable_named(name)) {
        let levels = data.raw(variable);
        if !levels.is_empty() {
            spells = spells.crossed(&Partition::by_values(levels));
        }
    }
    Some(spells)
}

/// The sandwich estimate: the variance of Σ change · gradient when whole groups are independent, over that when rows
/// are.
fn sandwich_ratio(groups: &Partition, change: &[f64], negative_gradients: &[f64]) -> f64 {
    let terms: Vec<f64> =
        change.iter().zip(negative_gradients).map(|(change, negative_gradient)| change * negative_gradient).collect();
    let totals = groups.totals(terms.iter().copied());
    (dot(&totals, &totals) / dot(&terms, &terms)).max(1.0)
}

/// Moulton's factor: the same ratio if the rows of each group share a random effect.
fn moulton_factor(groups: &Partition, change: &[f64], remainder: Remainder) -> f64 {
    let weighted: Vec<f64> =
        change.iter().zip(remainder.curvatures).map(|(change, curvature)| change * curvature).collect();
    let in_pairs: f64 = groups.pair_products(&weighted).iter().sum();
    (1.0 + shared_variance(groups, remainder) * in_pairs / dot(&weighted, change)).max(1.0)
}

/// The variance of the groups' random effects, over the dispersion. Two gradients of one group have the covariance
/// σ² nᵢ nⱼ, for curvatures n. Each group counts by its rows and not by its pairs, or the largest would decide alone.
fn shared_variance(groups: &Partition, remainder: Remainder) -> f64 {
    let Remainder { negative_gradients, curvatures } = remainder;
    let shares: Vec<f64> = groups.sizes().into_iter().map(|size| f64::from(size).recip()).collect();
    let variance =
        dot(&groups.pair_products(negative_gradients), &shares) / dot(&groups.pair_products(curvatures), &shares);
    let dispersion = dot(negative_gradients, negative_gradients) / curvatures.iter().sum::<f64>();
    let ratio = variance / dispersion;
    if ratio.is_finite() { ratio.max(0.0) } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copies_of_a_row_have_their_number_as_the_design_effect() {
        let copied = |values: [f64; 4]| values.iter().flat_map(|&value| [value; 3]).collect::<Vec<f64>>();
        let negative_gradients = copied([1.0, -2.0, 0.5, 0.5]);
        let change = copied([1.0, 1.0, -3.0, 1.0]);
        let groups = Partition::by((0..12).map(|row| row / 3));
        let remainder = Remainder { negative_gradients: &negative_gradients, curvatures: &[1.0; 12] };
        assert!((moulton_factor(&groups, &change, remainder) - 3.0).abs() < 1e-12);
        assert!((sandwich_ratio(&groups, &change, &negative_gradients) - 3.0).abs() < 1e-12);
        assert_eq!(moulton_factor(&groups, &[1.0, 0.0, -1.0].repeat(4), remainder), 1.0);
    }
}
