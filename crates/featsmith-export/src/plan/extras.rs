//! What may follow the prediction: the bounds of an interval, the parts of the linear predictor, and reasons.

use featsmith::Result;
use featsmith::formula::Op;
use featsmith::model::{By, Explanation, Output as Extra, Reasons};
use featsmith::objective::Link;
use featsmith::table::SetAside;

use super::{Builder, Expr, Function, Output, Phase, Sign, Value};

impl Builder<'_> {
    pub(super) fn extra(&mut self, extra: Extra, features: &[Value]) -> Result<()> {
        self.model.check(extra)?;
        match extra {
            Extra::Interval(coverage) => self.interval(coverage),
            Extra::Explanation(by) => self.explanation(by, features),
            Extra::Reasons(reasons) => self.reasons(reasons, features),
            Extra::Features | Extra::Learner | Extra::Prediction => Ok(()),
        }
    }

    /// A step that is returned under `name`, with `suffix` where the table has a column of that name.
    fn returned(&mut self, name: &str, suffix: &str, expr: Expr) -> Output {
        let model = self.model;
        let mut known = model.schema.columns.iter().map(|column| &column.name).chain([&model.target.name]);
        let step = self.push(self.phase, &format!("{}_{name}", self.prefix), String::new(), expr);
        let is_taken = known.any(|known| known.to_lowercase() == name.to_lowercase());
        Output { name: format!("{name}{}", if is_taken { suffix } else { "" }), step }
    }

    fn interval(&mut self, coverage: f64) -> Result<()> {
        self.begin(Phase::Interval, "interval");
        let intervals = self.model.require_intervals(coverage)?;
        let prediction = self.plan.prediction.as_ref().map_or(Expr::Missing, |output| Expr::Step(output.step));
        let mut size = self.line(&intervals.knots, &intervals.sizes, &prediction);
        if intervals.shifts.0 < intervals.shifts.1 {
            let shift = self.formula(&intervals.by_columns).expr.clamp(intervals.shifts.0, intervals.shifts.1);
            size = self.part(size).infix(Sign::Add, shift);
        } else {
            size = self.part(size).infix(Sign::Add, intervals.shifts.0);
        }
        let comment = "How large errors are on such a row".to_owned();
        let scale = self.step(self.phase, "error_scale", comment, size.call(Function::Exp));
        let scores = intervals.scores(coverage);
        for (side, name) in ["lower", "upper"].into_iter().enumerate() {
            let bands = intervals.edges.iter().zip(&scores);
            let bands = bands.map(|(&edge, scores)| (prediction.infix(Sign::AtMost, edge), scores[side].into()));
            let score = self.cases(bands.collect(), scores[scores.len() - 1][side].into());
            let bound = self.part(prediction.infix(Sign::Add, score.infix(Sign::Mul, scale.clone())));
            let ends = [(Sign::Less, intervals.floor), (Sign::Greater, intervals.ceiling)];
            let ends =
                ends.into_iter().filter_map(|(sign, end)| Some((bound.infix(sign, end?), end?.into()))).collect();
            let bound = self.returned(name, "_bound", bound.unless(ends));
            self.plan.bounds.push(bound);
        }
        Ok(())
    }

    /// Each part of one sum.
    fn parts(&mut self, explanation: &Explanation, output: usize, features: &[Value]) -> Vec<Expr> {
        let part = |weights: Vec<(usize, f64)>| {
            let term = |(input, weight): (usize, f64)| {
                let value = self.input(input, features);
                let distance = self.apply(Op::Sub, vec![value, explanation.means[input].into()]);
                (Sign::Add, self.term(weight, distance))
            };
            match &weights.into_iter().map(term).collect::<Vec<_>>()[..] {
                [] => 0.0.into(),
                [(_, only)] => only.clone(),
                [(_, first), others @ ..] => self.sum(first.clone(), others),
            }
        };
        explanation.weights(output).into_iter().map(part).collect()
    }

    fn explanation(&mut self, by: By, features: &[Value]) -> Result<()> {
        self.begin(Phase::Explanation, "effect");
        let (explanation, mut columns) = (self.model.explanation(by)?, Vec::new());
        let mut offset = self.adjustment(SetAside::Offset).map(|offset| offset.expr);
        if let Some(exposure) = self.adjustment(SetAside::Exposure).filter(|_| explanation.linear.link == Link::Log) {
            let log = exposure.expr.infix(Sign::Equal, 0.0).choose(f64::NEG_INFINITY, exposure.expr.call(Function::Ln));
            offset = Some(offset.map_or(log.clone(), |offset| offset.infix(Sign::Add, log)));
        }
        for output in 0..explanation.linear.intercepts.len() {
            let clip = self.model.clamp().filter(|_| output == 0).map_or(0.0.into(), |(low, high)| {
                let sum =
                    self.linear_sum(explanation.linear, 0, "score", |builder, at| builder.input(at, features)).expr;
                sum.clamp(low, high).infix(Sign::Sub, sum)
            });
            columns.extend(self.parts(&explanation, output, features));
            columns.extend([explanation.base(output).into(), offset.clone().unwrap_or(0.0.into()), clip]);
        }
        for (name, expr) in explanation.names().iter().zip(columns) {
            let column = self.returned(name, "_effect", expr);
            self.plan.explanations.push(column);
        }
        self.plan.hides_features |= by == By::Feature;
        Ok(())
    }

    /// Each reason is the first of the greatest pushes, which is then taken out for the next.
    fn reasons(&mut self, reasons: Reasons, features: &[Value]) -> Result<()> {
        self.begin(Phase::Reason, "why");
        let (explanation, sign) = (self.model.explanation(By::Column)?, reasons.sign_in(self.model)?);
        let signed = |sign: f64, expr: Expr| if sign < 0.0 { Expr::Negate(Box::new(expr)) } else { expr };
        let parts = self.parts(&explanation, 0, features).into_iter().zip(&explanation.parts);
        let mut pushes: Vec<Expr> = parts
            .map(|(expr, part)| {
                Expr::Step(self.push(self.phase, &format!("push_{}", part.name), String::new(), signed(sign, expr)))
            })
            .collect();
        for names in reasons.names().chunks(2) {
            let top = self.greatest(pushes.iter().cloned().chain([0.0.into()]).collect());
            let top = Expr::Step(self.push(self.phase, "top_push", String::new(), top));
            let is_top =
                (0..).zip(&pushes).map(|(at, push)| (push.infix(Sign::Equal, top.clone()), f64::from(at).into()));
            let is_none = (top.infix(Sign::AtMost, 0.0), (-1.0).into());
            let place = self.cases([is_none].into_iter().chain(is_top).collect(), (-1.0).into());
            let place = Expr::Step(self.push(self.phase, "top_place", String::new(), place));
            let is_at = |at: usize| place.infix(Sign::Equal, at as f64);
            let named =
                explanation.parts.iter().enumerate().map(|(at, part)| (is_at(at), Expr::Text(part.name.clone())));
            let effect = top.infix(Sign::Greater, 0.0).choose(signed(reasons.sign(), top), Expr::Missing);
            for (name, expr) in names.iter().zip([Expr::Missing.unless(named.collect()), effect]) {
                let column = self.returned(name, "_code", expr);
                self.plan.explanations.push(column);
            }
            let left = pushes.into_iter().enumerate().map(|(at, push)| is_at(at).choose(0.0, push));
            pushes = left.map(|left| self.part(left)).collect();
        }
        Ok(())
    }
}
