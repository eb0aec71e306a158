//! Finds the bins of many values at once.

use crate::vector::vectorised;

/// The values that are compared with one edge at a time. They and their counts fit the vector registers.
const RUN: usize = 16;
/// With more edges, a binary search is quicker than comparing with them all.
const MOST_EDGES: usize = 64;

/// Writes what `result` makes of each value and the number of ascending `edges` below it.
#[inline(always)]
pub fn in_bins<T: Copy + Into<f64>, U>(edges: &[f64], values: &[T], out: &mut [U], result: impl Fn(f64, usize) -> U) {
    let whole = if edges.len() > MOST_EDGES { 0 } else { values.len() / RUN * RUN };
    vectorised(
        #[inline(always)]
        || {
            for (run, out) in values[..whole].as_chunks::<RUN>().0.iter().zip(out.as_chunks_mut::<RUN>().0) {
                let run: [f64; RUN] = run.map(Into::into);
                let mut counts = [0u64; RUN];
                for &edge in edges {
                    // Otherwise the compiler turns the loops inside out, and adds across each register.
                    let edge = std::hint::black_box(edge);
                    counts = std::array::from_fn(|lane| counts[lane] + u64::from(edge < run[lane]));
                }
                for lane in 0..RUN {
                    out[lane] = result(run[lane], counts[lane] as usize);
                }
            }
        },
    );
    for (&value, out) in values[whole..].iter().zip(&mut out[whole..]) {
        *out = result(value.into(), edges.partition_point(|&edge| edge < value.into()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bin_counts_the_edges_below() {
        let values: Vec<f64> = (0..50).map(|i| f64::from(i * 7 % 40) / 2.0).chain([f64::NAN, f64::INFINITY]).collect();
        for count in [0, 1, 13, 100] {
            let edges: Vec<f64> = (0..count).map(f64::from).collect();
            let mut bins = vec![0; values.len()];
            in_bins(&edges, &values, &mut bins, |_, bin| bin);
            let below = |value: &f64| edges.iter().filter(|edge| *edge < value).count();
            assert_eq!(bins, values.iter().map(below).collect::<Vec<_>>());
        }
    }
}
