//! The bounds of a prediction interval.

use featsmith::Result;
use featsmith::formula::Op;
use featsmith::model::{Bound, Growth, Intervals};
use featsmith::objective::Link;
use featsmith::table::SetAside;

use super::{Expr, Function, Phase, PlanBuilder, Range, Sign, Value};

impl PlanBuilder<'_> {
    pub(super) fn bounds(&mut self, coverage: f64) -> Result<()> {
        self.begin(Phase::Interval, "interval");
        let intervals = self.model.require_intervals(coverage)?;
        let prediction = self.plan.prediction.as_ref().map_or(Expr::Missing, |output| Expr::Step(output.step));
        let scale = self.error_scale(intervals, &prediction);
        let unit = self.unit(&prediction);
        let excess = intervals.widening.growth.map(|growth| self.excess(growth.at_coverage(coverage), &unit));
        let scores = intervals.scores(coverage);
        for bound in Bound::BOTH {
            let scores: Vec<f64> = scores.iter().map(|scores| scores[bound as usize]).collect();
            let mut score = self.score_of_band(&intervals.edges, &scores, &prediction);

            let mut squared_reach = self.formula(&intervals.widening.squared_reach(bound, coverage));
            if let Some(excess) = &excess {
                squared_reach = self.apply(Op::Add, vec![squared_reach, excess.clone()]);
            }
            if squared_reach.expr.constant() != Some(0.0) {
                let reach = self.reach(bound, squared_reach, &unit, &scale);
                score = self.widened(bound, score, reach);
            }

            let open = self.part(prediction.infix(Sign::Add, score.expr.infix(Sign::Mul, scale.expr.clone())));
            let mut ends = Vec::new();
            ends.extend(intervals.floor.map(|floor| (open.infix(Sign::Less, floor), floor.into())));
            ends.extend(intervals.ceiling.map(|ceiling| (open.infix(Sign::Greater, ceiling), ceiling.into())));
            let output = self.returned(bound.name(), "_bound", open.unless(ends));
            self.plan.bounds.push(output);
        }
        Ok(())
    }

    fn error_scale(&mut self, intervals: &Intervals, prediction: &Expr) -> Value {
        let size = self.line(&intervals.knots, &intervals.sizes, prediction);
        let (least, most) = intervals.shifts;
        let shift =
            if least < most { self.formula(&intervals.by_columns).expr.clamp(least, most) } else { least.into() };
        let scale = self.part(size).infix(Sign::Add, shift).call(Function::Exp);
        let expr = self.step(self.phase, "error_scale", "How large errors are on such a row".to_owned(), scale);
        let sizes = Range::of(intervals.sizes.iter().copied());
        Value { expr, range: Range::between((sizes.low + least).exp(), (sizes.high + most).exp()) }
    }

    /// What a step of the linear predictor does to the prediction.
    fn unit(&mut self, prediction: &Expr) -> Value {
        if self.model.linear().is_some_and(|linear| linear.link == Link::Log) {
            return Value { expr: prediction.clone(), range: Range::between(0.0, f64::MAX) };
        }
        self.adjustment(SetAside::Exposure).unwrap_or(1.0.into())
    }

    /// The squared reach of a row that is greater than those of training.
    fn excess(&mut self, growth: Growth, unit: &Value) -> Value {
        let greater = unit.expr.call_with(Function::Greatest, growth.from);
        let known = self.arithmetic(
            Sign::Div,
            growth.from.into(),
            Value { expr: greater, range: Range::between(growth.from, f64::MAX) },
        );
        let comment = "The greatest size of a training row, as a share of this row's".to_owned();
        let known =
            Value { expr: self.step(self.phase, "known_share", comment, known), range: Range::between(0.0, 1.0) };

        let shared = Expr::Number(1.0).infix(Sign::Add, known.expr.clone()).infix(Sign::Mul, growth.shared);
        let variance = shared.infix(Sign::Add, self.term(growth.independent, known.clone()));
        let excess = Expr::Number(1.0).infix(Sign::Sub, known.expr).infix(Sign::Mul, variance);
        Value { expr: self.part(excess), range: Range::between(0.0, 2.0 * growth.shared + growth.independent) }
    }

    /// The one of the `scores` that goes with the prediction's band.
    fn score_of_band(&mut self, edges: &[f64], scores: &[f64], prediction: &Expr) -> Value {
        let bands = edges.iter().zip(scores);
        let bands = bands.map(|(&edge, &score)| (prediction.infix(Sign::AtMost, edge), score.into()));
        let expr = self.cases(bands.collect(), scores[edges.len()].into());
        Value { expr, range: Range::of(scores.iter().copied()) }
    }

    /// The reach in the row's scale, given its square in units.
    fn reach(&mut self, bound: Bound, squared_reach: Value, unit: &Value, scale: &Value) -> Value {
        let mut reach = self.apply(Op::Sqrt, vec![squared_reach]);
        if unit.expr.constant().is_none() {
            reach = self.apply(Op::Mul, vec![reach, unit.clone()]);
        }
        let Value { expr, range } = self.apply(Op::Div, vec![reach, scale.clone()]);
        let comment = "How far the error may reach, for what the model cannot know of this row".to_owned();
        Value { expr: self.step(self.phase, &format!("{}_reach", bound.name()), comment, expr), range }
    }

    /// The score, moved outwards by what the reach adds to its size.
    fn widened(&mut self, bound: Bound, score: Value, reach: Value) -> Value {
        let score = self.shared(score);
        let squares = [score.clone(), reach].map(|value| self.apply(Op::Square, vec![value]));
        let length = self.apply(Op::Add, squares.into()).expr.call(Function::Sqrt);
        let outwards = if bound == Bound::Lower { Sign::Sub } else { Sign::Add };
        let expr = score.expr.infix(outwards, length.infix(Sign::Sub, score.size()));
        Value { expr: self.part(expr), range: Range::between(f64::MIN, f64::MAX) }
    }
}
