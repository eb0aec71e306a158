//! The *design effect* of a change to a model: how many times greater its noise is than on independent rows.

use super::random_effects::RandomEffects;
use super::remainder::Remainder;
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
    entities: Option<Partition>,
    other_groups: Vec<Partition>,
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

impl Dependence {
    /// That of these rows. With a history only its time has periods, and otherwise each date does.
    pub fn new(schema: &Schema, data: &Data, units: &SamplingUnits) -> Self {
        let time = schema.elapsed();
        let has_periods = |&id: &u32| !data.raw(id).is_empty() && time.is_none_or(|time| time == id);
        let dates = schema.dates().filter(has_periods);
        Self {
            entities: units.entities.clone(),
            other_groups: units.other_groups.clone(),
            periods: dates.map(|elapsed| Periods::new(elapsed, schema, data, units)).collect(),
            spells: spells(schema, data),
        }
    }

    /// Whether its rows are in groups.
    pub fn has_groups(&self) -> bool {
        self.entities.is_some() || !self.other_groups.is_empty()
    }

    /// The periods of its time, if the rows are a series.
    pub fn periods_of_series(&self) -> Option<&Partition> {
        self.periods.iter().find(|periods| periods.scope == PeriodScope::Series).map(|periods| &periods.stretches)
    }

    /// Whether a change that reads these variables may have a design effect above 1.
    pub fn bears_on(&self, variables: &[u32]) -> bool {
        self.has_groups() || self.periods.iter().any(|periods| periods.bear_on(variables))
    }

    /// The design effect of a fitted feature, which reads these variables and makes this centred `change` to each row.
    /// It is at least 1.
    pub fn effect(&self, variables: &[u32], change: &[f64], remainder: Remainder) -> f64 {
        let after = remainder.negative_gradients;
        let of_entities = |entities: &Partition| effect_in_groups(entities, change, remainder, after);
        let of_others = self.effect_of_other_units(variables, change, remainder, after);
        self.entities.as_ref().map_or(1.0, of_entities).max(of_others)
    }

    /// The same for a candidate of so many `coefs`. `before` is what the model leaves without it.
    ///
    /// What the entities share still holds the candidate's own effect, which is no noise if their rows confirm it. Other
    /// units confirm nothing: most are times, and what creeps with those may not hold at the next.
    pub fn effect_of_candidate(&self, variables: &[u32], change: &[f64], coefs: usize, before: Remainder) -> f64 {
        let after = before.negative_gradients_after(change);
        let of_entities = |entities: &Partition| {
            let shared = RandomEffects::new(entities, before);
            let by_random_effects = shared.moulton_factor(change).min(shared.gls_factor(change, coefs));
            by_random_effects.max(sandwich_ratio(entities, change, &after))
        };
        let of_others = self.effect_of_other_units(variables, change, before, &after);
        self.entities.as_ref().map_or(1.0, of_entities).max(of_others)
    }

    /// The greatest design effect of the other groups, the spells and the periods. `after` are the negative gradients
    /// with the change.
    fn effect_of_other_units(&self, variables: &[u32], change: &[f64], before: Remainder, after: &[f64]) -> f64 {
        let of_groups = |groups: &Partition| effect_in_groups(groups, change, before, after);
        let mut design_effect: f64 = 1.0;
        for groups in self.other_groups.iter().chain(&self.spells) {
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

    /// The negative gradients by which rough gains rank a change within entities fairly against one between them.
    pub fn decorrelated(&self, remainder: Remainder) -> Option<Vec<f64>> {
        let groups = self.entities.as_ref().or(self.other_groups.first())?;
        Some(RandomEffects::new(groups, remainder).decorrelated())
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

/// A change that fits a few groups by heart leaves them no error to observe, so it has at least Moulton's factor. Only
/// the sandwich estimate sees groups that differ in their slopes.
fn effect_in_groups(groups: &Partition, change: &[f64], before: Remainder, after: &[f64]) -> f64 {
    RandomEffects::new(groups, before).moulton_factor(change).max(sandwich_ratio(groups, change, after))
}

/// The sandwich estimate: the variance of Σ change · gradient when whole groups are independent, over that when rows
/// are.
fn sandwich_ratio(groups: &Partition, change: &[f64], negative_gradients: &[f64]) -> f64 {
    let terms: Vec<f64> =
        change.iter().zip(negative_gradients).map(|(change, negative_gradient)| change * negative_gradient).collect();
    let totals = groups.totals(terms.iter().copied());
    (dot(&totals, &totals) / dot(&terms, &terms)).max(1.0)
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
        let shared = RandomEffects::new(&groups, remainder);
        assert!((shared.moulton_factor(&change) - 3.0).abs() < 1e-12);
        assert!((sandwich_ratio(&groups, &change, &negative_gradients) - 3.0).abs() < 1e-12);
        assert_eq!(shared.moulton_factor(&[1.0, 0.0, -1.0].repeat(4)), 1.0);
    }
}
