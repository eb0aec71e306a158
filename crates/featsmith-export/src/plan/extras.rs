//! What may follow the prediction: the bounds of an interval, the parts of the linear predictor, and reasons.

use featsmith::Result;
use featsmith::model::{By, Explanation, Output, Reasons, Share};
use featsmith::objective::Link;
use featsmith::table::SetAside;

use super::{Expr, Function, OutputColumn, Phase, PlanBuilder, Sign, Value};

fn signed(sign: f64, expr: Expr) -> Expr {
    match expr {
        _ if sign > 0.0 => expr,
        Expr::Negate(operand) => *operand,
        _ => Expr::Negate(Box::new(expr)),
    }
}

impl PlanBuilder<'_> {
    pub(super) fn extra(&mut self, extra: Output, features: &[Value]) -> Result<()> {
        self.model.check(extra)?;
        match extra {
            Output::Interval(coverage) => self.bounds(coverage),
            Output::Explanation(by) => self.explanation(by, features),
            Output::Reasons(reasons) => self.reasons(reasons, features),
            Output::Features | Output::Learner | Output::Unblended | Output::Prediction | Output::Points => Ok(()),
        }
    }

    /// Adds the points, where the model is a scorecard.
    pub(super) fn points(&mut self, features: &[Value]) {
        let (Some(points), Some(linear)) = (self.model.facts.points, self.model.linear()) else { return };
        let sum = self.linear_sum(linear, 0, "score", |builder, input| builder.input(input, features)).expr;
        self.begin(Phase::Prediction, "total");
        let lost = sum.infix(Sign::Div, self.model.stated_sign() * points.step());
        let total = Expr::from(points.at_even_odds()).infix(Sign::Sub, lost).whole();
        self.plan.points = Some(self.returned("points", "_total", total));
    }

    /// A step that is returned under `name`, with `suffix` where the table has a column of that name.
    pub(super) fn returned(&mut self, name: &str, suffix: &str, expr: Expr) -> OutputColumn {
        let model = self.model;
        let mut known = model.schema.columns.iter().map(|column| &column.name).chain([&model.target.name]);
        let step = self.push(self.phase, &format!("{}_{name}", self.prefix), String::new(), expr);
        let is_taken = known.any(|known| known.to_lowercase() == name.to_lowercase());
        OutputColumn { name: format!("{name}{}", if is_taken { suffix } else { "" }), step }
    }

    /// The parts of each sum.
    fn parts(&mut self, explanation: &Explanation, features: &[Value]) -> Vec<Vec<Expr>> {
        let shares = self.shares(explanation, features);
        let mut part = |weights: Vec<(Share, f64)>| {
            let term = |(share, weight): (Share, f64)| {
                (Sign::Add, self.term(weight, shares[share.input][share.column].clone()))
            };
            let terms: Vec<(Sign, Expr)> = weights.into_iter().map(term).collect();
            self.total(&terms)
        };
        let outputs = 0..explanation.linear.intercepts.len();
        outputs.map(|output| explanation.weights(output).into_iter().map(&mut part).collect()).collect()
    }

    fn explanation(&mut self, by: By, features: &[Value]) -> Result<()> {
        self.begin(Phase::Explanation, "effect");
        let explanation = self.model.explanation(by)?;
        let mut columns = Vec::new();
        let mut offset = self.adjustment(SetAside::Offset).map(|offset| offset.expr);
        if let Some(exposure) = self.adjustment(SetAside::Exposure)
            && explanation.linear.link == Link::Log
        {
            let log = exposure.expr.infix(Sign::Equal, 0.0).choose(f64::NEG_INFINITY, exposure.expr.call(Function::Ln));
            offset = Some(offset.map_or(log.clone(), |offset| offset.infix(Sign::Add, log)));
        }
        // The offset and the clamp are worked out for the learner's own sum.
        let linear = self.model.require_linear("an explanation")?;
        let sign = self.model.stated_sign();
        let offset = offset.map_or(0.0.into(), |offset| signed(sign, offset));
        for (output, parts) in self.parts(&explanation, features).into_iter().enumerate() {
            let clip = match self.model.clamp() {
                Some((low, high)) if output == 0 => {
                    let sum = self.linear_sum(linear, 0, "score", |builder, input| builder.input(input, features)).expr;
                    let clamped = sum.clamp(low, high);
                    if sign < 0.0 { sum.infix(Sign::Sub, clamped) } else { clamped.infix(Sign::Sub, sum) }
                }
                _ => 0.0.into(),
            };
            columns.extend(parts);
            columns.extend([explanation.base(output).into(), offset.clone(), clip]);
        }
        for (name, expr) in explanation.names().iter().zip(columns) {
            let column = self.returned(name, "_effect", expr);
            self.plan.explanations.push(column);
        }
        self.plan.hides_features |= by == By::Feature;
        Ok(())
    }

    /// The `parts` of each sum, as what they do for the class that the reasons are for.
    fn for_class(&mut self, reasons: Reasons, mut parts: Vec<Vec<Expr>>) -> Vec<Expr> {
        if parts.len() == 1 {
            let has_points = self.model.facts.points.is_some();
            return parts.swap_remove(0).into_iter().map(|part| if has_points { part.whole() } else { part }).collect();
        }
        let shares: Vec<Expr> = self.plan.probabilities.iter().map(|output| Expr::Step(output.step)).collect();
        let top = self.greatest(shares.clone());
        let top = self.part(top);
        let mut for_class = Vec::new();
        for position in 0..parts[0].len() {
            let of_classes: Vec<Expr> = parts.iter().map(|parts| self.part(parts[position].clone())).collect();
            let total = self.total(&Vec::from_iter(of_classes.iter().map(|part| (Sign::Add, part.clone()))));
            let if_predicted = shares
                .iter()
                .zip(&of_classes)
                .map(|(share, part)| (share.infix(Sign::Equal, top.clone()), part.clone()));
            let own = match reasons.class {
                Some(class) => of_classes[class].clone(),
                None => self.cases(if_predicted.collect(), 0.0.into()),
            };
            let own = self.part(own);
            let others = self.part(total).infix(Sign::Sub, own.clone()).infix(Sign::Div, (parts.len() - 1) as f64);
            for_class.push(own.infix(Sign::Sub, others));
        }
        for_class
    }

    /// Each reason is the first of the greatest pushes, which is then taken out for the next.
    fn reasons(&mut self, reasons: Reasons, features: &[Value]) -> Result<()> {
        self.begin(Phase::Reason, "why");
        let explanation = reasons.explanation(self.model)?;
        let mut pushes = Vec::new();
        let parts = self.parts(&explanation, features);
        for (expr, part) in self.for_class(reasons, parts).into_iter().zip(&explanation.parts) {
            let name = format!("push_{}", part.name);
            pushes.push(Expr::Step(self.push(self.phase, &name, String::new(), signed(reasons.sign(), expr))));
        }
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
