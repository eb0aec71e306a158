//! Linear models and trees, from their inputs to the label.

use std::collections::HashMap;

use featsmith::formula::Op;
use featsmith::learner::Fitted;
use featsmith::learner::tree::{Branch, Tree};
use featsmith::linear::Linear;
use featsmith::model::{Blend, Decision, Source};
use featsmith::objective::Link;
use featsmith::table::SetAside;
use featsmith::table::history::Role;

use super::leaves::map;
use super::{Expr, Function, MapEntry, OutputColumn, Phase, PlanBuilder, Range, ReadAs, Sign, Value};

/// The most arguments of a function, or conditions in a row, that every database and Python take.
const MOST_IN_A_ROW: usize = 100;

impl PlanBuilder<'_> {
    /// Adds the prediction and the probabilities, where the learner is linear or a tree.
    pub(super) fn learner(&mut self, features: &[Value]) {
        self.begin(Phase::Learner, "learner");
        let model = self.model;
        let classes = &self.model.target.classes;
        let answers = if let Some(linear) = model.linear() {
            let mut sums = self.sums(linear, "score", |builder, input| builder.input(input, features));
            self.clamp(&mut sums[0], model.clamp());
            if let Some(offset) = self.adjustment(SetAside::Offset) {
                let sum = self.apply(Op::Add, vec![sums.remove(0), offset]);
                sums =
                    vec![Value { expr: self.step(Phase::Learner, "linear_predictor", String::new(), sum.expr), ..sum }];
            }
            self.link(linear.link, sums)
        } else if let Some(Fitted::Tree(tree)) = &model.learner {
            let mut answers = match &model.blend {
                Some(blend) => self.blended(blend, tree, features),
                None => self.tree(tree, features),
            };
            if let Some(offset) = self.adjustment(SetAside::Offset) {
                let expr = self.step(Phase::Learner, "beyond_base", String::new(), answers.remove(0));
                let beyond_base = Value { expr, range: Range::between(f64::MIN, f64::MAX) };
                answers = vec![self.apply(Op::Add, vec![beyond_base, offset]).expr];
            }
            answers
        } else {
            return;
        };
        let prediction = match model.decision() {
            Ok(decision) if model.target.task().is_classification() => {
                for (class, answer) in classes.iter().zip(answers) {
                    let name = format!("proba_{class}");
                    let step = self.push(Phase::Probability, &name, String::new(), answer);
                    self.plan.probabilities.push(OutputColumn { name, step });
                }
                self.label(decision)
            }
            _ => self.exposed(answers[0].clone()),
        };
        let step = self.push(Phase::Prediction, "prediction", String::new(), prediction);
        self.plan.prediction = Some(OutputColumn { name: "prediction".to_owned(), step });
    }

    fn clamp(&mut self, sum: &mut Value, limits: Option<(f64, f64)>) {
        if let Some((low, high)) = limits {
            let expr = self.step(Phase::Learner, "clamped_score", String::new(), sum.expr.clamp(low, high));
            *sum = Value { expr, range: Range::between(low, high) };
        }
    }

    /// The answers of a tree, weighed against those of the readable model.
    fn blended(&mut self, blend: &Blend, tree: &Tree, features: &[Value]) -> Vec<Expr> {
        let share = blend.learner_share;
        let mut sums = self.sums(&blend.readable, "readable_score", |_, feature| features[feature].clone());
        self.clamp(&mut sums[0], blend.limits.in_force(self.model.options.clip));
        let readable = self.link(blend.readable.link, sums);
        if share == 0.0 {
            return readable;
        }
        let mut answers = Vec::new();
        for (of_tree, readable) in self.tree(tree, features).into_iter().zip(readable) {
            let of_tree = self.step(Phase::Learner, "of_tree", String::new(), of_tree);
            answers.push(of_tree.infix(Sign::Mul, share).infix(Sign::Add, readable.infix(Sign::Mul, 1.0 - share)));
        }
        answers
    }

    /// The column of exposures or offsets, if the model has one. An empty cell there gives an empty prediction.
    pub(super) fn adjustment(&mut self, role: SetAside) -> Option<Value> {
        let column = self.model.schema.columns.iter().position(|column| column.set_aside == Some(role))?;
        let name = format!("raw_{}", self.model.schema.columns[column].name);
        let mut expr = self.step(Phase::Read, &name, String::new(), Expr::Read(column, ReadAs::Number));
        if let Some(Role::Base { typical, least, .. }) =
            self.model.schema.origin_of_column(column).past().map(|past| past.role)
        {
            let filled = expr.call_with(Function::Fill, typical);
            let floored = least.map_or(filled.clone(), |least| filled.call_with(Function::Greatest, least));
            expr =
                self.step(Phase::Learner, "base", "The forecast that the prediction starts from".to_owned(), floored);
        }
        let value = Value { expr, range: Range { nan: true, ..Range::between(f64::MIN, f64::MAX) } };
        let is_negated = role == SetAside::Offset && self.model.negates_offsets();
        Some(if is_negated { value.negated() } else { value })
    }

    /// A rate times the row's exposure.
    fn exposed(&mut self, rate: Expr) -> Expr {
        let Some(exposure) = self.adjustment(SetAside::Exposure) else { return rate };
        let expr = self.step(Phase::Learner, "rate", "The prediction for one unit of exposure".to_owned(), rate);
        self.arithmetic(
            Sign::Mul,
            Value { expr, range: Range { nan: true, ..Range::between(f64::MIN, f64::MAX) } },
            exposure,
        )
    }

    /// Conditions in order, cut into steps where they are too many for one expression.
    pub(super) fn cases(&mut self, cases: Vec<(Expr, Expr)>, otherwise: Expr) -> Expr {
        cases.into_iter().rev().fold(otherwise, |later, (when, then)| self.before(when, then, later))
    }

    fn before(&mut self, when: Expr, then: Expr, later: Expr) -> Expr {
        let is_full = matches!(&later, Expr::Case(cases, _) if cases.len() >= MOST_IN_A_ROW);
        when.choose(then, if is_full { self.part(later) } else { later })
    }

    /// One of the learner's inputs, in the user's units.
    pub(super) fn input(&mut self, input: usize, features: &[Value]) -> Value {
        let representation = &self.model.representation;
        match (&representation.inputs[input].source, &representation.score) {
            (Source::Feature(feature), _) => features[*feature].clone(),
            (Source::Raw(formula), _) => self.formula(formula),
            (Source::Score(output), Some(score)) => {
                self.linear_sum(score, *output, "linear_score", |_, feature| features[feature].clone())
            }
            (Source::Score(_), None) => 0.0.into(),
        }
    }

    fn sums(&mut self, linear: &Linear, name: &str, input: impl Fn(&mut Self, usize) -> Value) -> Vec<Value> {
        (0..linear.intercepts.len()).map(|output| self.linear_sum(linear, output, name, &input)).collect()
    }

    pub(super) fn linear_sum(
        &mut self,
        linear: &Linear,
        output: usize,
        name: &str,
        input: impl Fn(&mut Self, usize) -> Value,
    ) -> Value {
        let mut terms = Vec::new();
        for term in linear.terms.iter().filter(|term| term.output == output) {
            let value = input(self, term.input);
            let sign = if term.coef < 0.0 { Sign::Sub } else { Sign::Add };
            terms.push(match value.expr.constant() {
                Some(value) => (sign, (term.coef.abs() * value).into()),
                None => (sign, self.term(term.coef.abs(), value)),
            });
        }
        let sum = self.sum(linear.intercepts[output].into(), &terms);
        let name = match self.model.target.classes.get(output) {
            Some(class) if linear.link == Link::Softmax => format!("{name}_{class}"),
            _ => name.to_owned(),
        };
        Value { expr: self.step(Phase::Learner, &name, String::new(), sum), range: Range::between(f64::MIN, f64::MAX) }
    }

    /// The prediction, or the probability of each class.
    fn link(&mut self, link: Link, mut sums: Vec<Value>) -> Vec<Expr> {
        match link {
            Link::Identity => vec![sums.remove(0).expr],
            Link::Log => {
                let capped = self.apply(Op::Min, vec![sums.remove(0), Link::MAX_LOG.into()]);
                vec![self.exponential(capped)]
            }
            Link::Logistic => {
                let second = self.apply(Op::Sigmoid, sums).expr;
                let second = self.step(Phase::Learner, "logistic", String::new(), second);
                vec![Expr::Number(1.0).infix(Sign::Sub, second.clone()), second]
            }
            Link::Softmax => self.softmax(sums),
        }
    }

    fn softmax(&mut self, sums: Vec<Value>) -> Vec<Expr> {
        let top = self.greatest(sums.iter().map(|sum| sum.expr.clone()).collect());
        let top =
            self.step(Phase::Learner, "top_score", "Taking it from each score keeps exp in range".to_owned(), top);
        let mut weights = Vec::new();
        for (class, sum) in self.model.target.classes.iter().zip(sums) {
            let mut gap = sum.expr.infix(Sign::Sub, top.clone());
            if self.quirks.raises_out_of_range {
                gap = gap.call_with(Function::Greatest, -Link::MAX_LOG);
            }
            weights.push(self.step(Phase::Learner, &format!("weight_{class}"), String::new(), gap.call(Function::Exp)));
        }
        let others: Vec<_> = weights[1..].iter().map(|weight| (Sign::Add, weight.clone())).collect();
        let total = self.sum(weights[0].clone(), &others);
        let total = self.step(Phase::Learner, "total_weight", String::new(), total);
        weights.iter().map(|weight| weight.infix(Sign::Div, total.clone())).collect()
    }

    pub(super) fn greatest(&mut self, values: Vec<Expr>) -> Expr {
        match values.len() {
            1 => values[0].clone(),
            ..=MOST_IN_A_ROW => Expr::Call(Function::Greatest, values),
            _ => {
                let parts = values.chunks(MOST_IN_A_ROW).map(|values| self.greatest(values.to_vec())).collect();
                self.greatest(parts)
            }
        }
    }

    /// The prediction, or the probability of each class.
    fn tree(&mut self, tree: &Tree, features: &[Value]) -> Vec<Expr> {
        // For classes, a leaf holds the number of its probabilities, which leaves that are alike share.
        let task = self.model.target.task();
        let (mut numbers, mut answers) = (HashMap::new(), Vec::new());
        let (mut positions, mut inputs) = (HashMap::new(), Vec::new());
        let mut tree = tree.clone();
        for branch in &mut tree.branches {
            match branch {
                Branch::Leaf(_) if task.is_regression() => {}
                Branch::Leaf(answer) => {
                    let bits: Vec<u64> = answer.iter().map(|share| share.to_bits()).collect();
                    let number = *numbers.entry(bits).or_insert_with(|| {
                        answers.push(answer.clone());
                        answers.len() as f64
                    });
                    *answer = vec![number];
                }
                Branch::Split { input, .. } => {
                    *input = *positions.entry(*input).or_insert_with(|| {
                        inputs.push(self.tree_input(*input, features));
                        inputs.len() - 1
                    });
                }
            }
        }
        let walks = self.quirks.walks_trees && !inputs.is_empty();
        let leaf = if walks { Expr::Walk(tree, inputs) } else { self.conditions(&tree, &inputs) };
        if task.is_regression() {
            return vec![leaf];
        }
        let leaf =
            self.step(Phase::Learner, "leaf", "Leaves with the same probabilities share a number".to_owned(), leaf);
        let probability = |class: usize| {
            let shares = (1..).zip(&answers).filter(|(_, answer)| answer[class] != 0.0);
            let entry = |(number, answer): (u32, &Vec<f64>)| MapEntry {
                key: f64::from(number).into(),
                value: answer[class],
                remark: String::new(),
            };
            map(leaf.clone(), shares.map(entry).collect(), 0.0.into())
        };
        (0..self.model.target.classes.len()).map(probability).collect()
    }

    fn tree_input(&mut self, input: usize, features: &[Value]) -> Expr {
        match (self.input(input, features).expr, &self.model.representation.inputs[input].source) {
            (expr @ Expr::Case(..), Source::Raw(formula)) => {
                let text = formula.text(&self.model.schema);
                self.step(Phase::Learner, &format!("holds_{text}"), String::new(), expr)
            }
            (expr, _) => expr,
        }
    }

    /// A tree as nested conditions. The shallower side of a split is nested and the other goes on in the same list,
    /// so the nesting is at most the logarithm of the number of leaves, however deep the tree.
    fn conditions(&mut self, tree: &Tree, inputs: &[Expr]) -> Expr {
        let mut built = vec![(Expr::Missing, 0); tree.branches.len()];
        for (at, branch) in tree.branches.iter().enumerate().rev() {
            built[at] = match branch {
                Branch::Leaf(answer) => (answer[0].into(), 0),
                Branch::Split { input, threshold, left, right } => {
                    let depth = |&at: &usize| built[at].1;
                    let (sign, nested, listed) = if depth(left) <= depth(right) {
                        (Sign::AtMost, left, right)
                    } else {
                        (Sign::Greater, right, left)
                    };
                    let [(nested, nested_depth), (listed, listed_depth)] =
                        [nested, listed].map(|&at| std::mem::replace(&mut built[at], (Expr::Missing, 0)));
                    (
                        self.before(inputs[*input].infix(sign, *threshold), nested, listed),
                        listed_depth.max(nested_depth + 1),
                    )
                }
            };
        }
        built.swap_remove(0).0
    }

    fn label(&mut self, decision: Decision) -> Expr {
        self.phase = Phase::Prediction;
        let shares: Vec<Expr> = self.plan.probabilities.iter().map(|output| Expr::Step(output.step)).collect();
        let positive = decision.positive;
        match (decision.threshold, &shares[..]) {
            (Some(threshold), _) => shares[positive]
                .infix(Sign::AtLeast, threshold)
                .choose(Expr::Class(positive), Expr::Class(1 - positive)),
            (None, [first, second]) => {
                second.infix(Sign::Greater, first.clone()).choose(Expr::Class(1), Expr::Class(0))
            }
            _ => {
                let top = self.greatest(shares.clone());
                let top = self.step(Phase::Prediction, "top_probability", String::new(), top);
                let last = shares.len() - 1;
                let wins = |class: usize| (shares[class].infix(Sign::Equal, top.clone()), Expr::Class(class));
                self.cases((0..last).map(wins).collect(), Expr::Class(last))
            }
        }
    }
}
