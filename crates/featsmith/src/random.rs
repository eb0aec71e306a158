//! Seeded random streams. Each search or slot takes its own, so that results do not depend on threads.

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

/// A generator whose output is fixed across library versions.
pub type Rng = rand_xoshiro::Xoshiro256PlusPlus;

/// The stream that `path` names under `seed`.
pub fn stream(seed: u64, path: &[u64]) -> Rng {
    let mut state = seed;
    for step in path {
        state = Rng::seed_from_u64(state).random::<u64>() ^ step;
    }
    Rng::seed_from_u64(state)
}

/// A stream of its own for a job that another thread may take.
pub fn branch(rng: &mut Rng) -> Rng {
    Rng::seed_from_u64(rng.random())
}

/// A standard normal draw, by the Box-Muller transform.
pub fn normal(rng: &mut Rng) -> f64 {
    let radius = (-2.0 * (1.0 - rng.random::<f64>()).ln()).sqrt();
    let angle = std::f64::consts::TAU * rng.random::<f64>();
    radius * angle.cos()
}

/// At most `limit` of `rows`, drawn without replacement, in ascending order.
pub fn sample(rows: &[u32], limit: usize, rng: &mut Rng) -> Vec<u32> {
    let mut rows = rows.to_vec();
    if rows.len() > limit {
        let (drawn, _) = rows.partial_shuffle(rng, limit);
        rows = drawn.to_vec();
    }
    rows.sort_unstable();
    rows
}
