//! The times at which a regular series goes on.

use std::collections::HashSet;

use super::timeline::Timeline;
use crate::table::history::{Clock, History, WEEK};

/// A step apart, without the points of the week at which no series ever has a row, such as weekends or nights.
pub(super) struct UsualSteps {
    step: i64,
    /// `None` where the rows are too few to tell, or no week is a whole number of steps.
    points_of_week: Option<HashSet<i64>>,
}

impl UsualSteps {
    /// `None` for irregular events.
    pub fn new(history: &History, timeline: &Timeline) -> Option<Self> {
        let step = history.step?;
        let has_weeks = history.clock == Clock::Wall && WEEK % step == 0 && timeline.length() >= WEEK;
        let points_of_week = has_weeks.then(|| timeline.ticks.iter().map(|tick| tick.rem_euclid(WEEK)).collect());
        Some(Self { step, points_of_week })
    }

    /// Those after one of the timeline's ticks, without end.
    pub fn after(&self, tick: i64) -> impl Iterator<Item = i64> {
        let is_usual =
            |tick: &i64| self.points_of_week.as_ref().is_none_or(|points| points.contains(&tick.rem_euclid(WEEK)));
        (1..).map(move |steps| tick + steps * self.step).filter(is_usual)
    }
}
