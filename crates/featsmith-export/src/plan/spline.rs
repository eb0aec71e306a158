//! A curve as one case for each of its straight pieces, and a surface as curves that are blended.

use featsmith::formula::{Formula, Side, Spline};

use super::{Expr, Function, PlanBuilder, Range, Sign, Value};

/// Where errors must be forestalled, an argument is taken to lie within this many spans of its knots, and is zero
/// below one part in this many of a span.
const MOST_SPANS: f64 = 1e60;

/// A side on the row at hand.
enum SideValue<'a> {
    /// The conditions under which the quantity has no value, each with the slot that the row then takes; and that value.
    Knots(&'a [f64], Vec<(Expr, usize)>, Expr),
    /// The same for the edges of bands.
    Bands(&'a [f64], Vec<(Expr, usize)>, Expr),
    /// The position of the row's level among the listed ones, or their number.
    Levels(Expr),
}

impl PlanBuilder<'_> {
    pub(super) fn spline(&mut self, spline: &Spline, text: String) -> Value {
        let mut values: Vec<Expr> = spline.values.iter().map(|&value| value.into()).collect();
        let is_level = self.model.options.clip || spline.is_level;
        if let Some(second) = spline.sides.get(1) {
            let argument = self.argument(second, is_level);
            let curves: Vec<Expr> = values.chunks(second.size()).map(|row| self.blend(&argument, row)).collect();
            values = curves.into_iter().map(|curve| self.part(curve)).collect();
        }
        let argument = self.argument(&spline.sides[0], is_level);
        let expr = self.blend(&argument, &values);
        let expr = self.step(self.phase, &format!("{}_{}", self.prefix, spline.name()), text, expr);
        let Range { low, high, most, .. } = Range::of(spline.values.iter().copied());
        // Rounding may carry a blend just past the values that it lies between.
        let range = if is_level {
            Range::between(low - 1e-9 * most, high + 1e-9 * most)
        } else {
            Range { nan: true, ..Range::between(f64::NEG_INFINITY, f64::INFINITY) }
        };
        Value { expr, range }
    }

    /// The line through `values` at `knots`, which is level beyond them.
    pub(super) fn line(&mut self, knots: &[f64], values: &[f64], x: &Expr) -> Expr {
        let x = self.part(x.clamp(knots[0], knots[knots.len() - 1]));
        self.blend(
            &SideValue::Knots(knots, Vec::new(), x),
            &values.iter().map(|&value| value.into()).collect::<Vec<_>>(),
        )
    }

    fn argument<'a>(&mut self, side: &'a Side, is_level: bool) -> SideValue<'a> {
        let (quantity, knots, infinity_is_missing) = match side {
            Side::Knots { quantity, knots, infinity_is_missing, .. } => (quantity, knots, *infinity_is_missing),
            Side::Bands { quantity, edges, .. } => {
                let (Value { expr, range }, mut gaps) = self.quantity(side, quantity);
                if range.nan {
                    let testable = self.testable(Value { expr: expr.clone(), range }).expr;
                    gaps.push((testable.call(Function::IsMissing), side.size() - 1));
                }
                return SideValue::Bands(edges, gaps, expr);
            }
            Side::Levels { variable, codes } => {
                let slot = |code: u32| codes.binary_search(&code).ok().map(|slot| slot as f64);
                let slots = self.by_level(*variable, slot, (codes.len() as f64).into());
                let slots = self.is_missing(*variable).choose(codes.len() as f64, slots);
                return SideValue::Levels(self.part(slots));
            }
        };
        let (Value { expr: mut x, range }, mut gaps) = self.quantity(side, quantity);
        let missing = side.size() - 1;
        let first = knots[0];
        let last = knots[knots.len() - 1];
        if !range.is_finite() {
            let mut cases = vec![(x.call(Function::IsFinite), x.clone())];
            if !infinity_is_missing {
                cases.push((x.infix(Sign::Equal, f64::NEG_INFINITY), first.into()));
                cases.push((x.infix(Sign::Equal, f64::INFINITY), last.into()));
            }
            let defined = self.part(Expr::Missing.unless(cases));
            gaps.push((defined.call(Function::IsMissing), missing));
            x = self.part(defined.call_with(Function::Fill, first));
        }
        if self.quirks.raises_out_of_range {
            let near = (last - first) / MOST_SPANS;
            let far = ((last - first) * MOST_SPANS).min(f64::MAX / 4.0);
            x = x.call(Function::Abs).infix(Sign::Less, near).choose(0.0, x.clamp(first - far, last + far));
        }
        SideValue::Knots(knots, gaps, self.part(if is_level { x.clamp(first, last) } else { x }))
    }

    /// A side's quantity, and the conditions under which a cell of it is special or missing, each with its slot.
    fn quantity(&mut self, side: &Side, quantity: &Formula) -> (Value, Vec<(Expr, usize)>) {
        let value = self.formula(quantity);
        let value = self.shared(value);
        let specials = side.specials().iter().map(|special| self.holds(special.variable, special.value));
        let mut gaps: Vec<(Expr, usize)> = specials.zip(side.listed()..).collect();
        gaps.extend(quantity.numbers().map(|id| (self.is_missing(id), side.size() - 1)));
        (value, gaps)
    }

    /// The value between the slots of a side, given one for each slot.
    fn blend(&mut self, argument: &SideValue, values: &[Expr]) -> Expr {
        let (knots, gaps, x) = match argument {
            SideValue::Knots(knots, gaps, x) => (knots, gaps, x),
            SideValue::Bands(edges, gaps, x) => {
                let bands = edges.iter().enumerate().map(|(band, &edge)| (x.infix(Sign::Less, edge), band));
                let cases = gaps.iter().cloned().chain(bands).map(|(when, slot)| (when, values[slot].clone()));
                return self.cases(cases.collect(), values[edges.len()].clone());
            }
            SideValue::Levels(slot) => {
                let case = |at: usize| (slot.infix(Sign::Equal, at as f64), values[at].clone());
                return self.cases((0..values.len() - 1).map(case).collect(), values[values.len() - 1].clone());
            }
        };
        let piece = |at: usize| {
            let low = &values[at];
            let high = &values[at + 1];
            let share = x.infix(Sign::Sub, knots[at]).infix(Sign::Div, knots[at + 1] - knots[at]);
            match low.constant().zip(high.constant()) {
                _ if low == high => low.clone(),
                Some((from, to)) => {
                    low.infix(if to < from { Sign::Sub } else { Sign::Add }, share.infix(Sign::Mul, (to - from).abs()))
                }
                None => low.infix(Sign::Add, share.infix(Sign::Mul, high.infix(Sign::Sub, low.clone()))),
            }
        };
        let pieces = (0..knots.len() - 2).map(|at| (x.infix(Sign::AtMost, knots[at + 1]), piece(at)));
        let cases = gaps.iter().map(|(gap, slot)| (gap.clone(), values[*slot].clone())).chain(pieces).collect();
        self.cases(cases, piece(knots.len() - 2))
    }
}
