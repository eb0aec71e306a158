//! Which way the linear predictor must go with each column, and what it takes for that to hold on every row.

use crate::error::suggestion;
use crate::formula::{Course, Formula, Trend};
use crate::model::{Decision, Representation, Source};
use crate::options::Options;
use crate::table::{Domain, Schema, TargetInfo, TimePart, stats};
use crate::{Error, Result};

/// No product of a few numbers of this size overflows.
const FAR: f64 = 1e50;
/// How many times nearer to zero than in training a divisor may come.
const NEARER: f64 = 1000.0;

/// For each variable, its training range and the way that it moves when a constrained column raises the predictor.
/// It is empty without constraints.
#[derive(Clone, Default)]
pub(super) struct Monotony(Vec<Course>);

impl Monotony {
    /// Reads `monotonic_cst`, and refuses a column that has no order.
    pub fn new(options: &Options, schema: &Schema, target: &TargetInfo) -> Result<Self> {
        let Some(given) = options.auto().filter(|auto| auto.is_monotonic()).map(|auto| &auto.monotonic_cst) else {
            return Ok(Self::default());
        };
        if target.classes.len() > 2 {
            return Err(Error::Usage("a monotonic constraint needs a number or two classes as the target".to_owned()));
        }
        let is_reversed = Decision::new(options, target)?.positive == 0;
        let course = |variable: &crate::table::Variable| match variable.domain {
            Domain::Number { range: (low, high), .. } => Course { low, high, trend: Trend::Flat },
            Domain::Category { .. } => Course { low: f64::MIN, high: f64::MAX, trend: Trend::Flat },
        };
        let mut courses: Vec<Course> = schema.variables.iter().map(course).collect();
        for (name, &sign) in given {
            let refusal =
                |why: String| Error::Usage(format!("cannot make the prediction monotonic in `{name}`: {why}"));
            let Some(column) = schema.columns.iter().position(|column| column.name == *name) else {
                let hint = suggestion(name, schema.columns.iter().map(|column| column.name.as_str()));
                return Err(refusal(format!("there is no such input column{hint}")));
            };
            if let Some(why) = schema.columns[column].set_aside.filter(|_| sign != 0) {
                return Err(refusal(format!("it is set aside ({})", why.reason())));
            }
            for (variable, course) in schema.variables.iter().zip(&mut courses) {
                course.trend = match variable.part {
                    _ if variable.column != column || sign == 0 => continue,
                    _ if variable.levels().is_some() => return Err(refusal("its levels have no order".to_owned())),
                    None | Some(TimePart::DaysSince(_)) if (sign > 0) != is_reversed => Trend::Rising,
                    None | Some(TimePart::DaysSince(_)) => Trend::Falling,
                    // Months, weekdays and hours come round again.
                    Some(_) => Trend::Mixed,
                };
            }
        }
        Ok(Self(courses))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A formula's course within the training ranges. There must be constraints.
    pub fn course(&self, formula: &Formula) -> Course {
        formula.course(&self.0)
    }

    /// The least and greatest coefficient of each input, or nothing where all are free.
    pub fn coef_bounds(&self, representation: &Representation) -> Vec<(f64, f64)> {
        let trend = |source: &Source| match source {
            Source::Raw(formula) => self.course(formula).trend,
            Source::Feature(feature) => self.course(&representation.features[*feature].formula).trend,
            Source::Score(_) => Trend::Mixed,
        };
        representation.inputs.iter().filter(|_| !self.is_empty()).map(|input| trend(&input.source).bounds()).collect()
    }

    /// The widest ranges that variables may have if the formulas are to keep their trends. `debt / income` only rises
    /// with the debt while the income is positive. Variables that may have any value are left out.
    pub fn input_limits<'a>(&self, formulas: impl Iterator<Item = &'a Formula>) -> Vec<(u32, (f64, f64))> {
        let proved = formulas.filter(|_| !self.is_empty()).map(|formula| (formula, self.course(formula).trend));
        let moves = |formula: &Formula| formula.variables().iter().any(|&id| self.0[id as usize].trend != Trend::Flat);
        let proved: Vec<_> = proved.filter(|(formula, trend)| moves(formula) && *trend != Trend::Mixed).collect();
        let mut variables: Vec<u32> = proved.iter().flat_map(|(formula, _)| formula.variables()).collect();
        variables.sort_unstable();
        variables.dedup();
        let mut courses = self.0.clone();
        let steps: [fn(f64) -> f64; 4] = [|end| stats::round_digits(end / NEARER, 1), |_| 0.0, |_| -FAR, |_| f64::MIN];
        for (step, &id) in steps.into_iter().flat_map(|step| variables.iter().map(move |id| (step, id))) {
            for is_upper in [false, true] {
                let (before, own) = (courses[id as usize], &mut courses[id as usize]);
                match is_upper {
                    false => own.low = own.low.min(step(own.low)),
                    true => own.high = own.high.max(0.0 - step(-own.high)),
                }
                if proved.iter().any(|(formula, trend)| formula.course(&courses).trend != *trend) {
                    courses[id as usize] = before;
                }
            }
        }
        let limits = variables.into_iter().map(|id| (id, (courses[id as usize].low, courses[id as usize].high)));
        limits.filter(|(_, limits)| *limits != (f64::MIN, f64::MAX)).collect()
    }
}
