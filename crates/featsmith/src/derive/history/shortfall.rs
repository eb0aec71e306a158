//! Which rows have less of a past than the model was fitted for.

use super::steps::UsualSteps;
use super::timeline::Timeline;
use crate::table::history::{History, Past};

/// Counts of rows.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shortfall {
    /// Those whose history is absent, or begins too late.
    pub lacking: usize,
    /// Those whose history ends too early, so that they lie beyond the horizon.
    pub beyond_horizon: usize,
}

impl Shortfall {
    /// That of so many `rows` after the history, given the `known` values at each place. A gap inside a series is none.
    pub(super) fn new(history: &History, variables: &[&Past], timeline: &Timeline, known: &[f64], rows: usize) -> Self {
        let Some(nearest) = history.nearest(variables) else { return Self::default() };
        let reach = history.reach(variables).unwrap_or(0);
        let tick_if_known = |place: usize| (!known[place].is_nan()).then_some(timeline.ticks[place]);
        let earliest = (0..known.len()).filter_map(tick_if_known).min().unwrap_or(0);
        let steps = UsualSteps::new(history, timeline);
        let mut shortfall = Self { lacking: rows, beyond_horizon: 0 };
        for places in &timeline.series {
            let mut known_ticks = places.clone().filter_map(tick_if_known);
            let Some(first) = known_ticks.next() else { continue };
            let last = known_ticks.next_back().unwrap_or(first);
            let first_unknown = steps.as_ref().and_then(|steps| steps.after(last).next());
            for place in places.clone().filter(|&place| timeline.rows[place] as usize >= timeline.earlier) {
                let tick = timeline.ticks[place];
                if first <= tick - history.horizon && earliest <= (tick - reach).max(history.start) {
                    shortfall.lacking -= 1;
                    shortfall.beyond_horizon += usize::from(first_unknown.is_some_and(|step| step <= tick - nearest));
                }
            }
        }
        shortfall
    }
}
