//! Arithmetic on long `f64` vectors. Call it inside [`vectorised`] where speed matters.

/// Runs `job` compiled for the best vector instructions that this processor has. The closure and what it calls
/// must be `#[inline(always)]`, or they are compiled for the baseline.
#[inline]
pub fn vectorised<R>(job: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(job)
}

/// Σ a·b over the shorter of the two, in enough running sums to fill the vector units.
#[inline(always)]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let length = a.len().min(b.len());
    let (a_runs, a_rest) = a[..length].as_chunks::<8>();
    let (b_runs, b_rest) = b[..length].as_chunks::<8>();
    let mut lanes = [0.0; 8];
    for (a, b) in a_runs.iter().zip(b_runs) {
        for lane in 0..8 {
            lanes[lane] += a[lane] * b[lane];
        }
    }
    let mut rest = 0.0;
    for (a, b) in a_rest.iter().zip(b_rest) {
        rest += a * b;
    }
    let halves: [f64; 4] = std::array::from_fn(|lane| lanes[lane] + lanes[lane + 4]);
    (halves[0] + halves[2]) + (halves[1] + halves[3]) + rest
}

/// `out += factor · values`.
#[inline(always)]
pub fn add_scaled(out: &mut [f64], factor: f64, values: &[f64]) {
    for (out, value) in out.iter_mut().zip(values) {
        *out += factor * value;
    }
}
