//! A model as named steps of plain arithmetic, with every guard spelled out.
//!
//! The meaning of a model is lowered here once. An export only writes the steps in its own syntax. A value that a
//! guard needs twice becomes a step, so that text and work grow in line with the model.

mod bounds;
mod calendar;
mod domains;
mod expr;
mod extras;
mod history;
mod learner;
mod leaves;
mod operators;
mod range;
mod related;
mod shares;
mod spline;
mod strict;
mod times;
mod tokens;

use std::collections::{BTreeSet, HashSet};

use featsmith::Result;
use featsmith::formula::{Formula, Node};
use featsmith::model::{Feature, Model, Output};

pub use self::expr::{CalendarField, Expr, Function, MapEntry, ReadAs, Sign};
pub use self::history::{Aggregate, HistoryPlan, Over, Reading, TICK};
use self::range::Range;
pub use self::related::{Branch, Join, RelatedPlan, RowReading};
pub use self::times::{Clock, Times};

/// An expression deeper than this becomes a step, for its reader's sake and for SQLite's small parser stack.
const MOST_DEPTH: usize = 8;

/// Where the program that runs an export departs from IEEE arithmetic, or from what the others can do.
#[derive(Clone, Copy, Default)]
pub struct Quirks {
    /// NaN compares as the greatest number.
    pub nan_is_greatest: bool,
    /// Nulls stand for NaN, and some functions treat the two differently.
    pub has_nulls: bool,
    /// The sine of infinity is an error.
    pub raises_on_infinite_angle: bool,
    /// An overflow or underflow is an error.
    pub raises_out_of_range: bool,
    /// It indexes arrays, so a tree is better given as an [`Expr::Walk`] than as conditions.
    pub walks_trees: bool,
    /// It cannot look into a text, for the number that it spells or for its tokens.
    pub text_is_opaque: bool,
    /// It replaces only one character in a call.
    pub lacks_translate: bool,
    /// It has no calendar, and takes a time as a number.
    pub lacks_times: bool,
    /// The empty cells of an imported file are empty text, and not null.
    pub imports_gaps_as_text: bool,
    /// A column of `yes` and `no`, or of `t` and `f`, is imported as Booleans.
    pub imports_words_as_booleans: bool,
}

/// The parts of the work, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Read,
    Fill,
    Formula,
    Feature,
    Learner,
    Probability,
    Prediction,
    Interval,
    Explanation,
    Reason,
}

impl Phase {
    /// What SQL calls the phase's stage.
    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "inputs",
            Self::Fill => "filled",
            Self::Formula => "formulas",
            Self::Feature => "features",
            Self::Learner => "learner",
            Self::Probability => "probabilities",
            Self::Prediction => "predictions",
            Self::Interval => "intervals",
            Self::Explanation => "explanations",
            Self::Reason => "reasons",
        }
    }

    /// What the phase does, for a comment.
    pub fn purpose(self) -> &'static str {
        match self {
            Self::Read => "The columns that the model reads.",
            Self::Fill => "In arithmetic, a missing or special number reads as its training median.",
            Self::Formula => "The formulas and their parts.",
            Self::Feature => "The features, with any clipping, and a finite value on every row.",
            Self::Learner => "The learner.",
            Self::Probability => "The probability of each class.",
            Self::Prediction => "The prediction.",
            Self::Interval => "The bounds of the prediction interval.",
            Self::Explanation => "The parts of the linear predictor, each against usual values.",
            Self::Reason => "The columns that move the prediction most, in order.",
        }
    }
}

/// A named value.
pub struct Step {
    /// Lower-case ASCII that is no keyword, and no other step's or column's name.
    pub name: String,
    /// May hold the user's text, or be empty.
    pub comment: String,
    pub expr: Expr,
    pub phase: Phase,
    /// The steps of one phase and level do not refer to each other.
    level: usize,
}

/// A column that an export returns.
pub struct OutputColumn {
    pub name: String,
    pub step: usize,
}

/// The steps, each after those that it refers to, and which of them are returned.
#[derive(Default)]
pub struct Plan {
    pub steps: Vec<Step>,
    pub features: Vec<OutputColumn>,
    /// `None` where the learner cannot be exported.
    pub prediction: Option<OutputColumn>,
    pub probabilities: Vec<OutputColumn>,
    /// The points of a scorecard.
    pub points: Option<OutputColumn>,
    /// The lower and upper bound, where an interval was asked for.
    pub bounds: Vec<OutputColumn>,
    /// The columns of an explanation and of reasons.
    explanations: Vec<OutputColumn>,
    /// Whether an explanation has taken the features' names.
    hides_features: bool,
}

impl Plan {
    pub fn new(model: &Model, quirks: Quirks, extras: &[Output]) -> Result<Self> {
        let taken = model.schema.columns.iter().map(|column| column.name.trim_start_matches('_').to_lowercase());
        let taken = taken.collect();
        let prefix = String::new();
        let mut builder =
            PlanBuilder { model, quirks, plan: Self::default(), taken, phase: Phase::Formula, prefix, parts: 0 };
        let features: Vec<Value> = model.features().iter().map(|feature| builder.feature(feature)).collect();
        builder.learner(&features);
        builder.points(&features);
        extras.iter().try_for_each(|&extra| builder.extra(extra, &features))?;
        Ok(builder.plan)
    }

    /// Adds a step, and returns its position.
    fn push(&mut self, phase: Phase, name: String, comment: String, expr: Expr) -> usize {
        let earlier = expr.steps().into_iter().map(|step| &self.steps[step]).filter(|step| step.phase == phase);
        let level = earlier.map(|step| step.level + 1).max().unwrap_or(0);
        self.steps.push(Step { name, comment, expr, phase, level });
        self.steps.len() - 1
    }

    /// Every returned column, in order.
    pub fn outputs(&self) -> impl Iterator<Item = &OutputColumn> {
        let features = if self.hides_features { &[][..] } else { &self.features };
        features.iter().chain(self.predictions()).chain(&self.points).chain(&self.bounds).chain(&self.explanations)
    }

    /// The prediction and the probabilities.
    pub fn predictions(&self) -> impl Iterator<Item = &OutputColumn> {
        self.prediction.iter().chain(&self.probabilities)
    }

    /// The steps that `outputs` need, ascending. What only the `known` outputs need is left out.
    pub fn needed<'a>(
        &self,
        outputs: impl IntoIterator<Item = &'a OutputColumn>,
        known: &[OutputColumn],
    ) -> Vec<usize> {
        let mut open: BTreeSet<usize> = outputs.into_iter().map(|output| output.step).collect();
        let mut needed = Vec::new();
        while let Some(step) = open.pop_last() {
            needed.push(step);
            if known.iter().all(|output| output.step != step) {
                open.extend(self.steps[step].expr.steps());
            }
        }
        needed.reverse();
        needed
    }

    /// Groups steps so that each refers only to earlier groups.
    pub fn stages(&self, mut steps: Vec<usize>) -> Vec<Vec<usize>> {
        let stage = |step: &usize| (self.steps[*step].phase, self.steps[*step].level);
        steps.sort_by_key(stage);
        steps.chunk_by(|a, b| stage(a) == stage(b)).map(<[usize]>::to_vec).collect()
    }

    /// What no column and no output starts with.
    pub fn unused_prefix(&self, model: &Model) -> String {
        let columns = model.schema.columns.iter().map(|column| &column.name);
        let names = columns.chain(self.outputs().map(|output| &output.name));
        let underscores = names.map(|name| name.len() - name.trim_start_matches('_').len());
        "_".repeat(underscores.max().unwrap_or(0) + 1)
    }

    /// The positions in the schema of the columns that are read.
    pub fn columns(&self) -> BTreeSet<usize> {
        let column = |step: usize| if let Expr::Read(column, _) = self.steps[step].expr { Some(column) } else { None };
        self.needed(self.outputs(), &[]).into_iter().filter_map(column).collect()
    }
}

/// An expression with what is known of its values.
#[derive(Clone)]
struct Value {
    expr: Expr,
    range: Range,
}

impl From<f64> for Value {
    fn from(value: f64) -> Self {
        Self { expr: value.into(), range: Range::of([value]) }
    }
}

struct PlanBuilder<'a> {
    model: &'a Model,
    quirks: Quirks,
    plan: Plan,
    taken: HashSet<String>,
    /// The phase of the parts that are being made, the start of their names, and how many there are so far.
    phase: Phase,
    prefix: String,
    parts: usize,
}

impl PlanBuilder<'_> {
    /// Starts a phase whose parts have names that begin with `prefix`.
    fn begin(&mut self, phase: Phase, prefix: &str) {
        (self.phase, self.prefix, self.parts) = (phase, prefix.to_owned(), 0);
    }

    /// Adds a step, named as nearly `name` as it can be.
    fn push(&mut self, phase: Phase, name: &str, comment: String, expr: Expr) -> usize {
        let words: Vec<&str> = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|w| !w.is_empty()).collect();
        let stem: String = words.join("_").to_lowercase().chars().take(56).collect();
        let mut names = std::iter::once(stem.clone()).chain((2..).map(|number| format!("{stem}_{number}")));
        let name = names.find(|name| self.taken.insert(name.clone())).unwrap_or(stem);
        self.plan.push(phase, name, comment, expr)
    }

    /// The step that has this expression, which is added if there is none.
    fn step(&mut self, phase: Phase, name: &str, comment: String, expr: Expr) -> Expr {
        let known = self.plan.steps.iter().position(|step| step.phase <= phase && step.expr == expr);
        Expr::Step(known.unwrap_or_else(|| self.push(phase, name, comment, expr)))
    }

    /// The same value in a form that is cheap to repeat.
    fn part(&mut self, expr: Expr) -> Expr {
        if expr.depth() == 0 {
            return expr;
        }
        let before = self.plan.steps.len();
        let part = self.step(self.phase, &format!("{}_part{}", self.prefix, self.parts + 1), String::new(), expr);
        self.parts += self.plan.steps.len() - before;
        part
    }

    fn shared(&mut self, value: Value) -> Value {
        Value { expr: self.part(value.expr), ..value }
    }

    fn formula(&mut self, formula: &Formula) -> Value {
        // Beside each value goes the set of variables with special values that it reads as numbers.
        let (value, _) = formula.fold(|node, arguments: Vec<(Value, BTreeSet<u32>)>| {
            let (arguments, read): (Vec<Value>, Vec<_>) = arguments.into_iter().unzip();
            let mut read: BTreeSet<u32> = read.into_iter().flatten().collect();
            let value = self.node(node, arguments);
            match node {
                Node::Var(variable) if !self.model.schema.special_values(*variable).is_empty() => {
                    read.insert(*variable);
                    (value, read)
                }
                Node::Op(op) if op.compares() && !read.is_empty() => (self.false_where_special(value, &read), read),
                _ => (value, read),
            }
        });
        value
    }

    fn node(&mut self, node: &Node, arguments: Vec<Value>) -> Value {
        match node {
            Node::Const(value) => (*value).into(),
            Node::Var(variable) => self.filled(*variable),
            Node::IsMissing(variable) => Value::truth(self.is_missing(*variable)),
            Node::IsSpecial(variable, value) => Value::truth(self.holds(*variable, *value)),
            Node::Equals(variable, value) => {
                let equals = Value::truth(self.equals(*variable, *value));
                self.false_where_special(equals, &BTreeSet::from([*variable]))
            }
            Node::Lookup(lookup) => self.lookup(lookup, Formula::leaf(node.clone()).text(&self.model.schema)),
            Node::Tokens(sum) => self.token_sum(sum),
            Node::Spline(spline) => self.spline(spline, Formula::leaf(node.clone()).text(&self.model.schema)),
            Node::Op(op) => {
                let value = self.apply(*op, arguments);
                if value.expr.depth() > MOST_DEPTH { self.shared(value) } else { value }
            }
        }
    }

    /// A truth value, but 0 on the rows where one of the variables holds a special value.
    fn false_where_special(&mut self, truth: Value, variables: &BTreeSet<u32>) -> Value {
        let specials = variables.iter().filter_map(|&variable| self.is_special(variable));
        let exceptions: Vec<(Expr, Expr)> = specials.map(|is_special| (is_special, 0.0.into())).collect();
        Value { expr: truth.expr.unless(exceptions), range: Range::TRUTH }
    }

    /// The formula's value, or what stands in where that is not finite, within the limits.
    fn feature(&mut self, feature: &Feature) -> Value {
        (self.prefix, self.parts) = (format!("f{}", self.plan.features.len() + 1), 0);
        let Value { mut expr, range } = self.formula(&feature.formula);
        let mut comment = feature.formula.text(&self.model.schema);
        let limits = if self.model.options.clip { feature.limits } else { None };
        let (low, high) = limits.unwrap_or((f64::MIN, f64::MAX));
        let (least, greatest) = feature.ends();
        let [median, least, greatest] = [feature.median, least, greatest].map(|value| value.clamp(low, high));
        let clamps = range.low.max(f64::MIN) < low || range.high.min(f64::MAX) > high;
        let clamped = |expr: &Expr| if clamps { expr.clamp(low, high) } else { expr.clone() };
        if let Some(value) = expr.constant() {
            let mut values = [value];
            feature.finish(&mut values, self.model.options.clip, &mut [false]);
            expr = values[0].into();
        } else if range.is_finite() && (!clamps || expr.depth() <= 2) {
            expr = clamped(&expr);
        } else {
            let value = self.step(Phase::Formula, &format!("{}_formula", self.prefix), comment, expr);
            let ends = [(range.low, f64::NEG_INFINITY, least), (range.high, f64::INFINITY, greatest)];
            let ends = ends.into_iter().filter(|&(reached, infinity, end)| reached == infinity && end != median);
            let ends = ends.map(|(_, infinity, end)| (value.infix(Sign::Equal, infinity), end.into()));
            let guarded =
                value.call(Function::IsFinite).choose(clamped(&value), Expr::from(median).unless(ends.collect()));
            expr = if range.is_finite() { clamped(&value) } else { guarded };
            comment = String::new();
        }
        // The model file could name a feature like a keyword; the names that a fit gives start with the rank.
        let is_ranked =
            feature.name.strip_prefix('f').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
        let name = if is_ranked { feature.name.clone() } else { format!("{}_{}", self.prefix, feature.name) };
        let step = self.push(Phase::Feature, &name, comment, expr);
        self.plan.features.push(OutputColumn { name: feature.name.clone(), step });
        let mut values = vec![range.low.clamp(low, high), range.high.clamp(low, high), median];
        if range.has_infinity() {
            values.extend([least, greatest]);
        }
        let values = Range::of(values);
        Value { expr: Expr::Step(step), range: Range { least: range.union(values).least, ..values } }
    }
}
