//! The *design effect* of a change to a model: how many times greater its noise is than on independent rows.

use crate::linear::vector::dot;
use crate::table::{Data, Partition, SamplingUnits, Schema, stats};

/// Enough periods to measure a variance by, and few enough that each outlasts a run of like errors.
const PERIODS: usize = 64;
/// A curve of the drift takes up all that lasts longer than its knots are apart, so what it leaves has shorter runs.
const DRIFT_PERIODS: usize = 128;

/// The groups and periods of some rows.
#[derive(Default)]
pub struct Dependence {
    /// The entities first, if there are any.
    groups: Vec<Partition>,
    periods: Vec<Periods>,
}

/// Equal stretches of one date.
struct Periods {
    stretches: Partition,
    /// The date's elapsed time, and all its parts.
    elapsed: u32,
    parts: Vec<u32>,
    doubt: Doubt,
}

/// Which changes to a model the periods put in doubt.
#[derive(Clone, Copy, PartialEq)]
enum Doubt {
    /// Nothing says that the rows are a series, so only changes that read the date.
    Calendar,
    /// All, since the rows are a series.
    Series,
    /// All but those of elapsed time itself, since the errors drift.
    Drift,
}

/// What a model leaves on each row.
#[derive(Clone, Copy)]
pub struct Remainder<'a> {
    /// Minus the weighted gradients.
    pub pulls: &'a [f64],
    /// The weighted Hessians.
    pub curvatures: &'a [f64],
}

impl Remainder<'_> {
    /// A change to each row, less what the intercept would take of it.
    pub fn centred(self, mut change: Vec<f64>) -> Vec<f64> {
        let mean = stats::mean(&change, Some(self.curvatures));
        change.iter_mut().for_each(|value| *value -= mean);
        change
    }
}

impl Dependence {
    /// That of these rows. With a history only its time has periods, and otherwise each date does.
    pub fn new(schema: &Schema, data: &Data, units: &SamplingUnits) -> Self {
        let time = schema.elapsed();
        let has_periods = |&id: &u32| !data.raw(id).is_empty() && time.is_none_or(|time| time == id);
        let periods = |elapsed: u32| {
            let column = schema.variable(elapsed).column;
            let parts = schema.ids().filter(|&id| schema.variable(id).column == column).collect();
            let doubt = match time {
                Some(_) => Doubt::Series,
                None if units.drifting_dates.contains(&elapsed) => Doubt::Drift,
                None => Doubt::Calendar,
            };
            let count = if doubt == Doubt::Drift { DRIFT_PERIODS } else { PERIODS };
            Periods { stretches: Partition::by_stretches(data.raw(elapsed), count), elapsed, parts, doubt }
        };
        Self {
            groups: units.entities.iter().chain(&units.other_groups).cloned().collect(),
            periods: schema.dates().filter(has_periods).map(periods).collect(),
        }
    }

    /// Whether its rows are in groups.
    pub fn has_groups(&self) -> bool {
        !self.groups.is_empty()
    }

    /// Whether a change that reads these variables may have a design effect above 1.
    pub fn bears_on(&self, variables: &[u32]) -> bool {
        self.has_groups() || self.periods.iter().any(|periods| periods.bear_on(variables))
    }

    /// The design effect of a centred `change` to each row, which reads these variables. It is at least 1.
    ///
    /// `before` is what the model leaves without the change, and `after` are the pulls with it.
    pub fn effect(&self, variables: &[u32], change: &[f64], before: Remainder, after: &[f64]) -> f64 {
        // A change that fits a few groups by heart leaves them no error to observe, so it has at least the expected
        // effect. Only the observed one sees groups that differ in their slopes.
        let of_groups = |groups: &Partition| expected(groups, change, before).max(observed(groups, change, after));
        let of_periods = |periods: &Periods| match periods.doubt {
            Doubt::Drift => of_groups(&periods.stretches),
            // Before a season joins, the errors of a period are alike because of that very season.
            Doubt::Calendar | Doubt::Series => observed(&periods.stretches, change, after),
        };
        let periods = self.periods.iter().filter(|periods| periods.bear_on(variables));
        self.groups.iter().map(of_groups).chain(periods.map(of_periods)).fold(1.0, f64::max)
    }

    /// The pulls with so much of each entity's mean taken out that the rest is about as noisy as independent rows.
    /// Rough gains then rank a change within entities fairly against one between them.
    pub fn decorrelated(&self, Remainder { pulls, curvatures }: Remainder) -> Option<Vec<f64>> {
        let entities = self.groups.first()?;
        let shared = shared_variance(entities, Remainder { pulls, curvatures });
        let shift = |(pull, curvature): (f64, f64)| {
            let kept = (1.0 + shared * curvature).sqrt().recip();
            (1.0 - kept) * pull / curvature
        };
        let totals = entities.totals(pulls.iter().copied()).into_iter();
        let shifts: Vec<f64> = totals.zip(entities.totals(curvatures.iter().copied())).map(shift).collect();
        let rows = entities.of_rows().iter().zip(pulls).zip(curvatures);
        Some(rows.map(|((&entity, pull), curvature)| pull - curvature * shifts[entity as usize]).collect())
    }
}

impl Periods {
    fn bear_on(&self, variables: &[u32]) -> bool {
        match self.doubt {
            Doubt::Calendar => variables.iter().any(|id| self.parts.contains(id)),
            Doubt::Series => true,
            Doubt::Drift => variables != [self.elapsed],
        }
    }
}

/// The sandwich estimate: the variance of Σ change · pull when whole groups are independent, over that when rows are.
fn observed(groups: &Partition, change: &[f64], pulls: &[f64]) -> f64 {
    let terms: Vec<f64> = change.iter().zip(pulls).map(|(change, pull)| change * pull).collect();
    let totals = groups.totals(terms.iter().copied());
    (dot(&totals, &totals) / dot(&terms, &terms)).max(1.0)
}

/// Moulton's factor: the same ratio if the rows of each group share a random effect.
fn expected(groups: &Partition, change: &[f64], remainder: Remainder) -> f64 {
    let weighted: Vec<f64> = change.iter().zip(remainder.curvatures).map(|(change, n)| change * n).collect();
    let in_pairs: f64 = groups.pair_products(&weighted).iter().sum();
    (1.0 + shared_variance(groups, remainder) * in_pairs / dot(&weighted, change)).max(1.0)
}

/// The variance of the groups' random effects, over the dispersion. Two pulls of one group have the covariance
/// σ² nᵢ nⱼ, for curvatures n. Each group counts by its rows and not by its pairs, or the largest would decide alone.
fn shared_variance(groups: &Partition, Remainder { pulls, curvatures }: Remainder) -> f64 {
    let shares: Vec<f64> = groups.sizes().into_iter().map(|size| f64::from(size).recip()).collect();
    let variance = dot(&groups.pair_products(pulls), &shares) / dot(&groups.pair_products(curvatures), &shares);
    let dispersion = dot(pulls, pulls) / curvatures.iter().sum::<f64>();
    let ratio = variance / dispersion;
    if ratio.is_finite() { ratio.max(0.0) } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copies_of_a_row_have_their_number_as_the_design_effect() {
        let copied = |values: [f64; 4]| values.iter().flat_map(|&value| [value; 3]).collect::<Vec<f64>>();
        let (pulls, change) = (copied([1.0, -2.0, 0.5, 0.5]), copied([1.0, 1.0, -3.0, 1.0]));
        let groups = Partition::by((0..12).map(|row| row / 3));
        let remainder = Remainder { pulls: &pulls, curvatures: &[1.0; 12] };
        assert!((expected(&groups, &change, remainder) - 3.0).abs() < 1e-12);
        assert!((observed(&groups, &change, &pulls) - 3.0).abs() < 1e-12);
        assert_eq!(expected(&groups, &[1.0, 0.0, -1.0].repeat(4), remainder), 1.0);
    }
}
