//! A feature of a model under search, with its standardised values.

use std::sync::Arc;

use super::sample::SymbolicSample;
use super::space::Space;
use crate::eval::Tape;
use crate::eval::kernels::{apply, magnitude, rescale, sum};
use crate::formula::{Formula, Op};
use crate::table::stats;

/// A formula whose variance is below this share of its greatest square is a constant with rounding noise.
const LEAST_VARIANCE: f64 = 1e-10;

/// How values were centred in place: `stored = (value - center) / unit`.
pub(super) struct Centred {
    pub center: f64,
    pub unit: f64,
    /// Σ stored².
    pub squares: f64,
    /// How many rows carry the variance: (Σ stored²)² / Σ stored⁴.
    pub support: f64,
}

/// Centres values and brings them within ±2. It gives `None` for values that are constant or not all finite.
pub(super) fn centre(values: &mut [f32]) -> Option<Centred> {
    let unit = magnitude(values);
    if !(1e-30..1e30).contains(&unit) {
        return None;
    }
    let rows = values.len() as f64;
    let mean = (sum(values) / rows) as f32;
    let [squares, fourths] = rescale(values, mean, unit.recip());
    let centred = Centred { center: mean.into(), unit: unit.into(), squares, support: squares * squares / fourths };
    (squares > LEAST_VARIANCE * rows).then_some(centred)
}

/// A feature with its values on a sample. Cloning shares both.
#[derive(Clone)]
pub(super) struct FormulaTerm {
    pub formula: Arc<Formula>,
    /// `(value - center) / scale`, of variance 1.
    pub values: Arc<Vec<f32>>,
    pub center: f64,
    pub scale: f64,
    /// As [`Centred::support`].
    pub support: f64,
    /// The code length in nats.
    pub price: f64,
    /// Whether it is one of the user's fixed formulas.
    pub is_fixed: bool,
}

impl FormulaTerm {
    /// `None` for a formula that is constant or not finite on the sample.
    pub fn new(formula: Formula, space: &Space, sample: &SymbolicSample, tape: &mut Tape<f32>) -> Option<Self> {
        let values = tape.column(&formula, &sample.data);
        Self::from_values(formula, values, space, sample)
    }

    /// One of the user's fixed formulas, which takes its median where it is not finite.
    pub fn fixed(formula: &Formula, space: &Space, sample: &SymbolicSample, tape: &mut Tape<f32>) -> Option<Self> {
        let formula = space.rescaling.adopt(formula).simplified();
        let mut values = tape.column(&formula, &sample.data);
        let wide_values: Vec<f64> = values.iter().map(|&value| value.into()).collect();
        let median = stats::median(&wide_values, None) as f32;
        apply(&mut values, |value| if value.is_finite() { value } else { median });
        let term = Self::from_values(formula, values, space, sample)?;
        Some(Self { is_fixed: true, price: 0.0, ..term })
    }

    fn from_values(formula: Formula, mut values: Vec<f32>, space: &Space, sample: &SymbolicSample) -> Option<Self> {
        let Centred { center, unit, squares, support } = centre(&mut values)?;
        let stretch = (values.len() as f64 / squares).sqrt() as f32;
        apply(&mut values, |value| value * stretch);
        Some(Self {
            price: space.price(&formula, sample.effective_rows),
            formula: Arc::new(formula),
            values: Arc::new(values),
            center,
            scale: unit / f64::from(stretch),
            support,
            is_fixed: false,
        })
    }
}

/// `factor` times `rest`, where there is a rest.
pub(super) fn times(rest: Option<&Formula>, factor: Formula) -> Formula {
    match rest {
        Some(rest) => rest.clone().with(Op::Mul, factor),
        None => factor,
    }
}
