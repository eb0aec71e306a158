//! Which way the linear predictor must go with each column, and what it takes for that to hold on every row.

use crate::error::suggestion;
use crate::formula::{Course, Formula, Trend};
use crate::model::{Decision, Representation, Source};
use crate::options::Options;
use crate::table::{Domain, Schema, TargetInfo, Variable, stats};
use crate::{Error, Result};

/// No product of a few numbers of this size overflows.
const FAR: f64 = 1e50;
/// How many times nearer to zero than in training a divisor may come.
const NEARER: f64 = 1000.0;
/// The ever lower places that the lower end of a range may move to. The upper end takes their mirror images.
const LOWER_ENDS: [fn(f64) -> f64; 4] = [|end| stats::round_digits(end / NEARER, 1), |_| 0.0, |_| -FAR, |_| f64::MIN];

/// For each variable, its training range and the way that it moves when a constrained column raises the predictor.
/// It is empty without constraints.
#[derive(Clone, Default)]
pub(super) struct Monotony(Vec<Course>);

impl Monotony {
    /// Reads `monotonic_cst`, and refuses a column that has no order.
    pub fn new(options: &Options, schema: &Schema, target: &TargetInfo) -> Result<Self> {
        let Some(settings) = options.auto().filter(|auto| auto.is_monotonic()) else { return Ok(Self::default()) };
        if target.classes.len() > 2 {
            return Err(Error::Usage("a monotonic constraint needs a number or two classes as the target".to_owned()));
        }
        let is_reversed = Decision::new(options, target)?.positive == 0;
        let mut courses: Vec<Course> = schema.variables.iter().map(flat_course).collect();
        for (name, &sign) in &settings.monotonic_cst {
            let refusal =
                |why: String| Error::Usage(format!("cannot make the prediction monotonic in `{name}`: {why}"));
            let Some(column) = schema.columns.iter().position(|column| column.name == *name) else {
                let hint = suggestion(name, schema.columns.iter().map(|column| column.name.as_str()));
                return Err(refusal(format!("there is no such input column{hint}")));
            };
            if sign == 0 {
                continue;
            }
            if let Some(why) = schema.columns[column].set_aside {
                return Err(refusal(format!("it is set aside ({})", why.reason())));
            }
            let trend = if (sign > 0) != is_reversed { Trend::Rising } else { Trend::Falling };
            for (id, course) in schema.ids().zip(&mut courses) {
                let variable = schema.variable(id);
                if variable.column != column {
                    continue;
                }
                if variable.levels().is_some() {
                    return Err(refusal("its levels have no order".to_owned()));
                }
                course.trend = if schema.origin(id).is_periodic() { Trend::Mixed } else { trend };
            }
        }
        Ok(Self(courses))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether no constrained column moves a formula.
    pub fn is_free(&self, formula: &Formula) -> bool {
        self.is_empty() || self.course(formula).trend == Trend::Flat
    }

    /// A formula's course within the training ranges. There must be constraints.
    pub fn course(&self, formula: &Formula) -> Course {
        formula.course(&self.0)
    }

    /// The least and greatest coefficient of each input, or nothing where all are free.
    pub fn coef_bounds(&self, representation: &Representation) -> Vec<(f64, f64)> {
        if self.is_empty() {
            return Vec::new();
        }
        let trend = |source: &Source| match source {
            Source::Raw(formula) => self.course(formula).trend,
            Source::Feature(feature) => self.course(&representation.features[*feature].formula).trend,
            Source::Score(_) => Trend::Mixed,
        };
        representation.inputs.iter().map(|input| trend(&input.source).bounds()).collect()
    }

    /// The widest ranges that variables may have if the formulas are to keep their trends. `debt / income` only rises
    /// with the debt while the income is positive. Variables that may have any value are left out.
    pub fn input_limits<'a>(&self, formulas: impl Iterator<Item = &'a Formula>) -> Vec<(u32, (f64, f64))> {
        if self.is_empty() {
            return Vec::new();
        }
        let mut proved = Vec::new();
        for formula in formulas {
            let trend = self.course(formula).trend;
            if self.reads_constrained_column(formula) && trend != Trend::Mixed {
                proved.push(ProvedTrend { formula, trend });
            }
        }
        let mut variables: Vec<u32> = proved.iter().flat_map(|proved| proved.formula.variables()).collect();
        variables.sort_unstable();
        variables.dedup();

        let mut courses = self.0.clone();
        for lower_end in LOWER_ENDS {
            for &id in &variables {
                let id = id as usize;
                let course = courses[id];
                let low = course.low.min(lower_end(course.low));
                widen_if_trends_hold(&mut courses, id, Course { low, ..course }, &proved);

                let course = courses[id];
                let high = course.high.max(0.0 - lower_end(-course.high));
                widen_if_trends_hold(&mut courses, id, Course { high, ..course }, &proved);
            }
        }
        let mut limits = Vec::new();
        for id in variables {
            let Course { low, high, .. } = courses[id as usize];
            if low != f64::MIN || high != f64::MAX {
                limits.push((id, (low, high)));
            }
        }
        limits
    }

    fn reads_constrained_column(&self, formula: &Formula) -> bool {
        formula.variables().iter().any(|&id| self.0[id as usize].trend != Trend::Flat)
    }
}

/// The course of a variable without a constraint.
fn flat_course(variable: &Variable) -> Course {
    match variable.domain {
        Domain::Number { range: (low, high), .. } => Course { low, high, trend: Trend::Flat },
        Domain::Category { .. } => Course { low: f64::MIN, high: f64::MAX, trend: Trend::Flat },
    }
}

/// A formula with the trend that it has within the training ranges.
struct ProvedTrend<'a> {
    formula: &'a Formula,
    trend: Trend,
}

/// Gives a variable a `wider` course, unless a formula would then lose its trend.
fn widen_if_trends_hold(courses: &mut [Course], variable: usize, wider: Course, proved: &[ProvedTrend]) {
    let before = std::mem::replace(&mut courses[variable], wider);
    if proved.iter().any(|proved| proved.formula.course(courses).trend != proved.trend) {
        courses[variable] = before;
    }
}
