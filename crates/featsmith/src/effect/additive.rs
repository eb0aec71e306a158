//! A linear predictor that is a sum of effects, and the exact price of adding or dropping one.
//!
//! An effect with the *pull* c (minus the gradient) and the D of [`super::inverse`] lowers twice the loss by
//! cᵀ(D + λ)⁻¹c under a ridge λ, and pays ½ ln det(I + D/λ) nats for its freedom. The difference is its gain in log
//! evidence, and λ is chosen to make that greatest. Unless the loss is quadratic, the rows' curvatures are those of a
//! recent Newton step, while the gradient is always the true one.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use super::form::Shape;
use super::inverse::{Inverse, factor, times};
use super::layout::Effect;
use crate::linear::vector::{add_scaled, dot};
use crate::objective::{CAUTIOUS_PULL, Kernel, Link, Objective, Response};
use crate::table::{Data, Matrix, Schema, stats};

/// The curvatures are taken anew once they have drifted by this share.
const DRIFT: f64 = 0.15;
/// The least and greatest ridge, as shares of the rows' total curvature.
const RIDGES: (f64, f64) = (1e-8, 10.0);
/// The ridges that are tried lie this many times apart.
const RIDGE_STEP: f64 = 3.0;
/// Mean squared errors below this share of the target's variance are rounding.
const PRECISION: f64 = 1e-9;
/// A step that promises fewer nats than this is not taken.
const SETTLED: f64 = 0.02;
/// The most steps in a row, and the most halvings of one.
const STEPS: usize = 8;

/// An effect in a model.
#[derive(Clone)]
pub struct Term {
    /// Its layout.
    pub effect: Rc<Effect>,
    /// Whether it must stay.
    pub is_fixed: bool,
    /// λ.
    pub(super) ridge: f64,
    /// z.
    pub(super) coefs: Vec<f64>,
    /// The pull on each coefficient that its ridge does not balance.
    slack: Vec<f64>,
}

impl Term {
    /// λ‖z‖².
    pub(super) fn penalty(&self) -> f64 {
        self.ridge * dot(&self.coefs, &self.coefs)
    }

    /// Its value on each row.
    pub fn on_rows(&self) -> Vec<f64> {
        self.effect.on_rows(&self.coefs)
    }

    /// The user's closed forms and the intercept are not shrunk.
    pub(super) fn is_shrunk(&self) -> bool {
        !self.is_fixed || self.effect.form.shape != Shape::Plain
    }
}

/// An effect that could join a model.
#[derive(Clone)]
pub struct Priced {
    /// Its layout.
    pub effect: Rc<Effect>,
    /// Its gain in log evidence, in nats.
    pub gain: f64,
    /// The same where the noise is taken from the rows that give the gain.
    pub sure_gain: f64,
    ridge: f64,
}

/// Each row's weighted Hessian, and the products of effects under it. Copies of a model share both.
#[derive(Default)]
struct Curvature {
    rows: Vec<f64>,
    total: f64,
    products: RefCell<HashMap<(u64, u64), Rc<Matrix>>>,
}

impl Curvature {
    fn product(&self, a: &Effect, b: &Effect) -> Rc<Matrix> {
        let compute = || Rc::new(a.basis.cross(&b.basis, &self.rows).cross(&a.root).cross(&b.root));
        Rc::clone(self.products.borrow_mut().entry((a.id, b.id)).or_insert_with(compute))
    }
}

/// A model of one linear predictor. Its first term is the intercept.
#[derive(Clone)]
pub struct Additive {
    /// The effects.
    pub terms: Vec<Term>,
    /// The linear predictor on each row, before any offset.
    pub sums: Vec<f64>,
    /// Minus each row's weighted gradient.
    pub pulls: Vec<f64>,
    /// The loss, adapted to the residuals.
    pub objective: Objective,
    /// Whether the curvatures stay as they are until the next [`Additive::refresh`], however far they drift.
    pub holds_curvatures: bool,
    response: Rc<Response>,
    curvature: Rc<Curvature>,
    inverse: Rc<Inverse>,
    /// The loss without the priors, and that of the intercept alone.
    loss: f64,
    null_loss: f64,
    dispersion: f64,
    /// ½ ln det(I + G/λ) over the joint effects, as of the last [`Additive::refresh`].
    freedom: f64,
    /// The greatest prior variance of an effect.
    most_variance: f64,
}

impl Additive {
    /// The intercept alone. `response` has one goal, of about unit size.
    pub fn new(objective: &Objective, response: Response, schema: &Schema, data: &Data, most_variance: f64) -> Self {
        let start = match objective.has_classes() {
            true => Link::Logistic.predictor(stats::mean(response.goals.column(0), response.weights.as_deref())),
            false => objective.intercepts(&response)[0],
        };
        let effect = Rc::new(Effect::intercept(schema, data));
        let mut model = Self {
            terms: vec![Term { effect, is_fixed: true, ridge: 0.0, coefs: vec![start], slack: vec![0.0] }],
            sums: vec![start; data.rows()],
            pulls: Vec::new(),
            objective: objective.clone(),
            holds_curvatures: false,
            response: Rc::new(response),
            curvature: Rc::default(),
            inverse: Rc::default(),
            loss: 0.0,
            null_loss: 0.0,
            dispersion: 1.0,
            freedom: 0.0,
            most_variance,
        };
        model.refresh();
        model.null_loss = model.loss;
        model
    }

    /// The same effects on other rows, ready for [`Additive::refresh`].
    pub fn moved(&self, response: Response, schema: &Schema, data: &Data) -> Self {
        let term = |term: &Term| match term.effect.moved(data) {
            Some(effect) => Term { effect: Rc::new(effect), ..term.clone() },
            None => {
                let effect = Rc::new(Effect::new(term.effect.form.clone(), schema, data));
                Term { coefs: vec![0.0; effect.size()], effect, ..term.clone() }
            }
        };
        let (terms, response) = (self.terms.iter().map(term).collect(), Rc::new(response));
        let mut moved =
            Self { terms, response, curvature: Rc::default(), sums: vec![0.0; data.rows()], ..self.clone() };
        moved.sums = moved.sums_of(moved.terms.iter().map(|term| &term.coefs));
        moved
    }

    /// Sets what is added to the linear predictor. For one class of several, that stands for the others.
    pub fn set_offsets(&mut self, offsets: Vec<f64>) {
        Rc::make_mut(&mut self.response).offsets = Some(offsets);
        let curvatures = self.measure();
        if self.has_drifted(&curvatures) {
            self.invert(Some(curvatures));
        }
        self.settle();
    }

    /// Each row's weighted Hessian.
    pub fn curvatures(&self) -> &[f64] {
        &self.curvature.rows
    }

    /// Twice the loss that is worth one nat: the variance of the pulls over the mean curvature. Unlike Pearson's
    /// estimate it is a ratio of sums, which a tiny exposure does not upset.
    pub fn dispersion(&self) -> f64 {
        self.dispersion
    }

    /// The share of the loss that the effects remove: R² for squared loss.
    pub fn explained(&self) -> f64 {
        if self.null_loss > 0.0 { (1.0 - self.loss / self.null_loss).clamp(0.0, 1.0) } else { 0.0 }
    }

    /// The loss of the intercept alone, in nats at the present dispersion.
    pub fn null_nats(&self) -> f64 {
        self.null_loss / self.dispersion
    }

    /// The loss of some linear predictors, without the priors.
    pub fn loss_of(&self, sums: &[f64]) -> f64 {
        let mut losses = self.predictors(sums);
        self.objective.kernel().values(self.response.goals.column(0), &mut losses);
        let loss = self.response.weights.as_ref().map_or_else(|| losses.iter().sum(), |weights| dot(&losses, weights));
        if loss.is_finite() { loss } else { f64::MAX }
    }

    /// The nats that all effects pay for their freedom and their size.
    pub fn complexity(&self) -> f64 {
        let large = self.terms.iter().filter(|term| term.effect.is_large());
        let cells = large
            .map(|term| Novelty::Cells(term.effect.basis.diagonal(self.curvatures())).at(&term.coefs, term.ridge).1);
        self.freedom + cells.sum::<f64>() + 0.5 * self.penalty() / self.dispersion
    }

    /// The nats saved when twice the loss falls by `fall`. Squared loss has its noise fitted too, hence the logarithm.
    pub fn nats(&self, fall: f64) -> f64 {
        let squares = 2.0 * self.loss + self.penalty() + PRECISION * self.curvature.total;
        match self.objective.is_quadratic() {
            true => -0.5 * squares / self.dispersion * (1.0 - fall / squares).max(PRECISION).ln(),
            false => 0.5 * fall / self.dispersion,
        }
    }

    fn penalty(&self) -> f64 {
        self.terms.iter().map(Term::penalty).sum()
    }

    fn predictors(&self, sums: &[f64]) -> Vec<f64> {
        let mut predictors = sums.to_vec();
        self.response.offsets.iter().for_each(|offsets| add_scaled(&mut predictors, 1.0, offsets));
        predictors
    }

    fn sums_of<'a>(&self, coefs: impl Iterator<Item = &'a Vec<f64>>) -> Vec<f64> {
        let mut sums = vec![0.0; self.sums.len()];
        for (term, coefs) in self.terms.iter().zip(coefs).filter(|(_, coefs)| !coefs.is_empty()) {
            term.effect.basis.add_to(&term.effect.values(coefs), &mut sums);
        }
        sums
    }

    fn joint(&self) -> impl Iterator<Item = &Term> {
        self.terms.iter().filter(|term| !term.effect.is_large())
    }

    /// A term's place in the inverse.
    fn span(&self, term: usize) -> Range<usize> {
        let start = self.terms[..term].iter().map(|term| term.effect.root.width()).sum();
        start..start + self.terms[term].effect.root.width()
    }

    /// Brings the loss, the pulls and the dispersion up to date with the sums, and returns the true curvatures.
    fn measure(&mut self) -> Vec<f64> {
        let (goals, predictors) = (self.response.goals.column(0), self.predictors(&self.sums));
        let (mut pulls, mut curvatures) = (vec![0.0; goals.len()], vec![0.0; goals.len()]);
        self.objective.kernel().derivatives(goals, &predictors, &mut pulls, &mut curvatures);
        if !self.objective.is_quadratic() {
            self.objective.damp(goals, &predictors, &pulls, &mut curvatures, CAUTIOUS_PULL);
        }
        for (row, (pull, curvature)) in pulls.iter_mut().zip(&mut curvatures).enumerate() {
            let weight = stats::weight(self.response.weights.as_deref(), row);
            (*pull, *curvature) = (-weight * *pull, weight * curvature.max(1e-9));
        }
        for term in &mut self.terms {
            term.slack = term.effect.pulls(&pulls);
            add_scaled(&mut term.slack, -term.ridge, &term.coefs);
        }
        let noise = dot(&pulls, &pulls) / curvatures.iter().sum::<f64>();
        self.dispersion = match self.objective.has_classes() {
            true => noise.max(1.0),
            false => noise + self.penalty() / goals.len() as f64 + PRECISION,
        };
        (self.loss, self.pulls) = (self.loss_of(&self.sums), pulls);
        curvatures
    }

    fn has_drifted(&self, curvatures: &[f64]) -> bool {
        let drift: f64 = curvatures.iter().zip(self.curvatures()).map(|(new, old)| (new - old).abs()).sum();
        self.curvatures().is_empty() || drift > DRIFT * self.curvature.total
    }

    /// Takes new curvatures, if there are any, and inverts the Gram matrix anew.
    fn invert(&mut self, curvatures: Option<Vec<f64>>) {
        if let Some(rows) = curvatures {
            self.curvature = Rc::new(Curvature { total: rows.iter().sum(), rows, products: RefCell::default() });
        }
        let (mut inverse, mut freedom, joint) = (Inverse::default(), 0.0, self.joint().collect::<Vec<_>>());
        for (i, term) in joint.iter().enumerate() {
            let (cross, own) = self.products(joint[..i].iter().copied(), &term.effect);
            let (next, log_determinant) = inverse.extended(&cross, &own, term.ridge.max(1e-12 * self.curvature.total));
            (inverse, freedom) = (next, freedom + if term.is_shrunk() { 0.5 * log_determinant } else { 0.0 });
        }
        (self.inverse, self.freedom) = (Rc::new(inverse), freedom);
    }

    /// C and G of an effect.
    fn products<'a>(&self, terms: impl Iterator<Item = &'a Term>, effect: &Effect) -> (Matrix, Rc<Matrix>) {
        let blocks: Vec<Rc<Matrix>> = terms.map(|term| self.curvature.product(&term.effect, effect)).collect();
        let column = |column: usize| blocks.iter().map(|block| block.column(column)).collect::<Vec<_>>().concat();
        let rows = blocks.iter().map(|block| block.rows()).sum();
        (Matrix::from_columns(rows, (0..effect.size()).map(column)), self.curvature.product(effect, effect))
    }

    /// Forgets the products of effects that are not in the model.
    pub fn forget_candidates(&self) {
        let has = |id: u64| self.terms.iter().any(|term| term.effect.id == id);
        self.curvature.products.borrow_mut().retain(|&(a, b), _| has(a) && has(b));
    }

    /// The least and greatest ridge. The least keeps effects from growing until they cancel each other.
    fn ridges(&self) -> (f64, f64) {
        let least = (self.dispersion / self.most_variance).max(RIDGES.0 * self.curvature.total);
        (least, least.max(RIDGES.1 * self.curvature.total))
    }

    /// Sets each ridge by MacKay's rule, adapts the loss to the residuals, and fits all effects anew.
    pub fn refresh(&mut self) {
        let ((least, most), is_new) = (self.ridges(), self.curvatures().is_empty());
        for i in (0..self.terms.len()).filter(|_| !is_new) {
            let (term, span) = (&self.terms[i], self.span(i));
            let degrees: f64 = match term.effect.is_large() {
                true => term.effect.basis.diagonal(self.curvatures()).iter().map(|n| n / (n + term.ridge)).sum(),
                false => span.map(|at| 1.0 - term.ridge * self.inverse.0.at(at, at)).sum(),
            };
            let ridge = self.dispersion * degrees / dot(&term.coefs, &term.coefs);
            if term.is_shrunk() && ridge > 0.0 {
                self.terms[i].ridge = ridge.clamp(least, most);
            }
        }
        let sums = || Matrix::from_columns(self.sums.len(), [&self.sums]);
        let adapted = self.objective.is_adaptive().then(|| self.objective.roughly_adapted(&self.response, &sums()));
        if let Some(objective) = adapted.flatten() {
            self.objective = objective;
            self.null_loss = self.loss_of(&vec![self.objective.intercepts(&self.response)[0]; self.sums.len()]);
        }
        self.holds_curvatures = false;
        let curvatures = self.measure();
        self.invert(self.has_drifted(&curvatures).then_some(curvatures));
        self.settle();
    }

    /// Newton steps on the joint effects and on each large table in turn, until they gain nothing.
    fn settle(&mut self) {
        for _ in 0..STEPS {
            let slack: Vec<f64> = self.joint().flat_map(|term| term.slack.iter().copied()).collect();
            let (step, none) = (times(&self.inverse.0, &slack), vec![Vec::new(); self.terms.len()]);
            let mut moved = self.step((0..self.terms.len()).map(|i| step[self.span(i)].to_vec()).collect());
            for i in 0..self.terms.len() {
                let (term, mut steps) = (&self.terms[i], none.clone());
                if term.effect.is_large() {
                    steps[i] =
                        Novelty::Cells(term.effect.basis.diagonal(self.curvatures())).at(&term.slack, term.ridge).0;
                    moved |= self.step(steps);
                }
            }
            if !moved {
                break;
            }
        }
    }

    /// Moves each term's coefficients by its step, halved until the true loss falls. An empty step is none.
    fn step(&mut self, steps: Vec<Vec<f64>>) -> bool {
        let promise: f64 = self.terms.iter().zip(&steps).map(|(term, step)| dot(&term.slack, step)).sum();
        if promise.is_nan() || 0.5 * promise < SETTLED * self.dispersion {
            return false;
        }
        let (change, before) = (self.sums_of(steps.iter()), self.loss + 0.5 * self.penalty());
        for share in (0..STEPS as i32).map(|halvings| 0.5f64.powi(halvings)) {
            let (mut sums, mut terms) = (self.sums.clone(), self.terms.clone());
            add_scaled(&mut sums, share, &change);
            terms.iter_mut().zip(&steps).for_each(|(term, step)| add_scaled(&mut term.coefs, share, step));
            if self.loss_of(&sums) + 0.5 * terms.iter().map(Term::penalty).sum::<f64>() < before {
                (self.sums, self.terms) = (sums, terms);
                let curvatures = self.measure();
                if !self.holds_curvatures && self.has_drifted(&curvatures) {
                    self.invert(Some(curvatures));
                }
                return true;
            }
        }
        false
    }

    /// What the effect would gain, at its best ridge.
    pub fn price(&self, effect: &Rc<Effect>) -> Priced {
        let mut pulls = effect.pulls(&self.pulls);
        let novelty = if effect.is_large() {
            Novelty::Cells(effect.basis.diagonal(self.curvatures()))
        } else {
            let (cross, own) = self.products(self.joint(), effect);
            let (imitation, novelty) = self.inverse.imitate(&cross, &own);
            let slack: Vec<f64> = self.joint().flat_map(|term| term.slack.iter().copied()).collect();
            add_scaled(&mut pulls, -1.0, &times(&imitation, &slack));
            Novelty::Joint(novelty)
        };
        let at = |ridge: f64| {
            let (coefs, freedom) = novelty.at(&pulls, ridge);
            (self.nats(dot(&coefs, &pulls)) - freedom, ridge, coefs)
        };
        let (least, most) = self.ridges();
        let mut best = at(novelty.likely_ridge(&pulls, self.dispersion).max(least).min(most));
        for step in [RIDGE_STEP.recip(), RIDGE_STEP] {
            let start = best.1;
            while let Some(next) = Some((best.1 * step).clamp(least, most)).filter(|&next| next != best.1).map(at) {
                if next.0.total_cmp(&best.0).is_le() || next.0.is_nan() {
                    break;
                }
                best = next;
            }
            if best.1 != start {
                break;
            }
        }
        let (gain, ridge, coefs) = best;
        let gain = if gain.is_finite() { gain } else { f64::MIN };
        let sure_gain = if gain > 0.0 { gain * self.evenness(&effect.on_rows(&coefs)) } else { gain };
        Priced { effect: Rc::clone(effect), gain, sure_gain, ridge }
    }

    /// The share of a gain that stands when the noise is taken from the rows that give it, as in a sandwich estimate.
    /// So no effect rests on a handful of odd rows. The noise of a class follows from its probability.
    fn evenness(&self, change: &[f64]) -> f64 {
        let mean = dot(change, self.curvatures()) / self.curvature.total;
        let (mut noise, mut expected) = (0.0, 0.0);
        for ((change, pull), curvature) in change.iter().zip(&self.pulls).zip(self.curvatures()) {
            let square = (change - mean) * (change - mean);
            (noise, expected) = (noise + square * pull * pull, expected + square * curvature * self.dispersion);
        }
        if self.objective.has_classes() { 1.0 } else { (expected / noise).min(1.0) }
    }

    /// Adds an effect, and refits the others.
    pub fn add(&mut self, priced: &Priced, is_fixed: bool) {
        let (effect, slack) = (Rc::clone(&priced.effect), priced.effect.pulls(&self.pulls));
        let mut term = Term { coefs: vec![0.0; effect.size()], effect, is_fixed, ridge: priced.ridge, slack };
        if !term.is_shrunk() {
            term.ridge = self.ridges().0;
        }
        if !term.effect.is_large() {
            let (cross, own) = self.products(self.joint(), &term.effect);
            self.inverse = Rc::new(self.inverse.extended(&cross, &own, term.ridge).0);
        }
        self.terms.push(term);
        self.settle();
    }

    /// The log evidence that would be lost without a term.
    pub fn drop_cost(&self, position: usize) -> f64 {
        let (rise, freedom) = self.rise_and_freedom(position);
        -self.nats(-rise) - freedom
    }

    /// The same by the true loss of the model `without` it. Where a term all but parts the classes, the curvature near
    /// the fit says little of that.
    pub fn true_drop_cost(&self, position: usize, without: &Self) -> f64 {
        let rise = 2.0 * (without.loss - self.loss) + without.penalty() - self.penalty();
        -self.nats(-rise) - self.rise_and_freedom(position).1
    }

    fn rise_and_freedom(&self, position: usize) -> (f64, f64) {
        let (term, span) = (&self.terms[position], self.span(position));
        if term.effect.is_large() {
            let cells = term.effect.basis.diagonal(self.curvatures());
            let rise = cells.iter().zip(&term.coefs).map(|(n, value)| (n + term.ridge) * value * value).sum();
            (rise, Novelty::Cells(cells).at(&term.coefs, term.ridge).1)
        } else {
            let block = self.inverse.block(&span);
            let freedom = -0.5 * (block.log_determinant() + span.len() as f64 * term.ridge.ln());
            (dot(&block.solve(&term.coefs), &term.coefs), freedom)
        }
    }

    /// Drops a term, and refits the others.
    pub fn remove(&mut self, position: usize) {
        let span = self.span(position);
        let gone = self.terms.remove(position);
        if !gone.effect.is_large() {
            let (inverse, shifts) = self.inverse.without(&span, &gone.coefs);
            for i in 0..self.terms.len() {
                let own = &shifts[self.span(i)];
                add_scaled(&mut self.terms[i].coefs, 1.0, own);
            }
            self.inverse = Rc::new(inverse);
        }
        self.sums = self.sums_of(self.terms.iter().map(|term| &term.coefs));
        self.measure();
        self.settle();
    }
}

/// D, which for a large table is taken to be the curvature of each cell.
enum Novelty {
    Joint(Matrix),
    Cells(Vec<f64>),
}

impl Novelty {
    /// (D + λ)⁻¹c and ½ ln det(I + D/λ).
    fn at(&self, pulls: &[f64], ridge: f64) -> (Vec<f64>, f64) {
        match self {
            Self::Joint(matrix) => {
                let factor = factor(matrix, ridge);
                let is_sound = (0..pulls.len()).all(|i| factor.keeps(i));
                let freedom = 0.5 * (factor.log_determinant() - pulls.len() as f64 * ridge.ln());
                (factor.solve(pulls), if is_sound { freedom } else { f64::MAX })
            }
            Self::Cells(cells) => (
                pulls.iter().zip(cells).map(|(pull, n)| pull / (n + ridge)).collect(),
                0.5 * cells.iter().map(|n| (n / ridge).ln_1p()).sum::<f64>(),
            ),
        }
    }

    /// A ridge to start from, by the method of moments: cᵀc has the mean φ·(tr D + tr D²/λ).
    fn likely_ridge(&self, pulls: &[f64], dispersion: f64) -> f64 {
        let (trace, entries): (f64, &[f64]) = match self {
            Self::Joint(matrix) => ((0..pulls.len()).map(|i| matrix.at(i, i)).sum(), matrix.values()),
            Self::Cells(cells) => (cells.iter().sum(), cells),
        };
        dot(entries, entries) / (dot(pulls, pulls) / dispersion - trace).max(0.5 * trace)
    }
}
