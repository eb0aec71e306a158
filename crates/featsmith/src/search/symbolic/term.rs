//! A feature of a model under search, with its standardised values.

use std::sync::Arc;

use super::sample::Sample;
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
    let unit = Some(magnitude(values)).filter(|unit| (1e-30..1e30).contains(unit))?;
    let rows = values.len() as f64;
    let mean = (sum(values) / rows) as f32;
    let [squares, fourths] = rescale(values, mean, unit.recip());
    let centred = Centred { center: mean.into(), unit: unit.into(), squares, support: squares * squares / fourths };
    (squares > LEAST_VARIANCE * rows).then_some(centred)
}

/// A feature with its values on a sample. Cloning shares both.
#[derive(Clone)]
pub(super) struct Term {
    pub formula: Arc<Formula>,
    /// `(value - center) / scale`, of variance 1.
    pub values: Arc<Vec<f32>>,
    pub center: f64,
    pub scale: f64,
    pub support: f64,
    /// The code length in nats.
    pub price: f64,
    /// The position among the user's fixed formulas, for one of those.
    pub fixed: Option<usize>,
}

impl Term {
    /// `None` for a formula that is constant or not finite on the sample.
    pub fn new(formula: Formula, space: &Space, sample: &Sample, tape: &mut Tape<f32>) -> Option<Self> {
        let values = tape.column(&formula, &sample.data);
        Self::from_values(formula, values, space, sample)
    }

    /// One of the user's fixed formulas, which takes its median where it is not finite.
    pub fn fixed(position: usize, space: &Space, sample: &Sample, tape: &mut Tape<f32>) -> Option<Self> {
        let formula = space.units.adopt(&space.fixed[position]).simplified();
        let mut values = tape.column(&formula, &sample.data);
        let median = stats::median(&values.iter().map(|&value| value.into()).collect::<Vec<f64>>(), None) as f32;
        apply(&mut values, |value| if value.is_finite() { value } else { median });
        Some(Self { fixed: Some(position), price: 0.0, ..Self::from_values(formula, values, space, sample)? })
    }

    fn from_values(formula: Formula, mut values: Vec<f32>, space: &Space, sample: &Sample) -> Option<Self> {
        let Centred { center, unit, squares, support } = centre(&mut values)?;
        let stretch = (values.len() as f64 / squares).sqrt() as f32;
        apply(&mut values, |value| value * stretch);
        Some(Self {
            price: space.price(&formula, sample.count),
            formula: Arc::new(formula),
            values: Arc::new(values),
            center,
            scale: unit / f64::from(stretch),
            support,
            fixed: None,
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
