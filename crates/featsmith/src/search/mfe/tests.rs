use std::collections::HashMap;

use rand::RngExt;

use super::*;
use crate::eval::Tape;
use crate::formula::Formula;
use crate::lookup::describe;
use crate::options::FitContext;
use crate::options::{Method, Options};
use crate::search::driver::fit;
use crate::search::hooks::Hooks;
use crate::search::rows::Training;
use crate::table::{Column, Table, Task};

fn options(settings: &MfeOptions) -> Options {
    Options { method: Method::Mfe(settings.clone()), task: Some(Task::Classification), ..Options::default() }
}

fn with_fitness(fitness: &str) -> MfeOptions {
    MfeOptions { fitness: fitness.to_owned(), ..MfeOptions::default() }
}

fn table(rows: &[Vec<f64>]) -> Table {
    let numbers = |column: usize| Column::numbers(format!("x{column}"), rows.iter().map(|row| row[column]).collect());
    Table::new((0..rows[0].len()).map(numbers).collect(), rows.len()).unwrap()
}

fn problem(rows: &[Vec<f64>], labels: &[f64], weights: Option<&[f64]>) -> Problem {
    let target = Column::numbers("y", labels.to_vec());
    let table = table(rows);
    let training = Training { weights, ..Training::new(&table, &target) };
    let options = options(&MfeOptions::default());
    Problem::new(training, all_rows(rows.len()), &options, &FitContext::default(), None, &Watch::default()).unwrap()
}

/// Every row of so many Boolean columns.
fn cube(columns: usize) -> Vec<Vec<f64>> {
    (0..1u32 << columns).map(|row| (0..columns).map(|column| f64::from(row >> column & 1)).collect()).collect()
}

fn odd(values: &[f64]) -> bool {
    values.iter().sum::<f64>() % 2.0 == 1.0
}

/// `parity(x0, x1, x2) and parity(x3, x4, x5)` on every row of eight columns.
fn two_parities() -> Problem {
    let rows = cube(8);
    let labels: Vec<f64> = rows.iter().map(|x| f64::from(odd(&x[..3]) && odd(&x[3..6]))).collect();
    problem(&rows, &labels, None)
}

fn with_rows<T>(problem: &Problem, job: impl FnOnce(&EncodedRows) -> T) -> T {
    let all = all_rows(problem.rows());
    let watch = Watch::default();
    let axes = axes::varying_on(problem, &all, &watch);
    job(&EncodedRows::new(problem, &axes, all, &watch).unwrap())
}

fn features_of(problem: &Problem, individual: &Chromosome) -> Vec<Formula> {
    with_rows(problem, |rows| tables::extract(rows, individual, &Watch::default()).unwrap().features)
}

fn scores(problem: &Problem, fitness: &str, batch: &[Chromosome]) -> Vec<f64> {
    with_rows(problem, |rows| {
        let mut evaluator = Evaluator::new(problem, &with_fitness(fitness), rows, &mut stream(0, &[])).unwrap();
        evaluator.natively(batch, &Watch::default()).unwrap()
    })
}

#[test]
fn at_equal_consistency_mdl_prefers_disjoint_subsets_to_their_union() {
    let batch = [vec![vec![0, 1, 2], vec![3, 4, 5]], vec![vec![0, 1, 2, 3, 4, 5]], vec![vec![0, 1, 2]]];
    // Both are consistent, so only their cells count, against 5 × 2⁶. One parity alone leaves half the rows mixed.
    let expected = [16.0 / 320.0, 64.0 / 320.0, 0.5 + 8.0 / 320.0];
    assert_eq!(scores(&two_parities(), "mdl", &batch), expected.map(rows::rounded));
    // Entropy only settles the tie between the first two by their size. It is one bit on the mixed half.
    let bits = scores(&two_parities(), "entropy", &batch);
    assert!(bits[0] < bits[1] && bits[1] < 1e-5 && (bits[2] - 0.5).abs() < 1e-5, "{bits:?}");
    let errors = scores(&two_parities(), "error", &batch);
    assert!(errors[0] < 1e-5 && errors[2] > 0.2, "{errors:?}");
}

#[test]
fn mixed_cells_recover_a_factor_that_is_never_the_majority() {
    let rows = cube(6);
    let labels: Vec<f64> = rows.iter().map(|x| f64::from(odd(&x[..3]) && x[3] * x[4] == 1.0)).collect();
    let problem = problem(&rows, &labels, None);
    let features = features_of(&problem, &vec![vec![0, 1, 2]]);
    let text = describe(features[0].lookups().next().unwrap(), &problem.schema);
    assert!(text.starts_with("1 where count(x0, x1, x2) is odd\n(32 training rows"), "{text}");
}

#[test]
fn inconsistency_equals_a_plain_count_with_weights_gaps_and_several_classes() {
    for seed in 0..20 {
        let mut rng = stream(seed, &[]);
        let mut cell = |column: usize| match rng.random_range(0..10) {
            0 => f64::NAN,
            _ if column == 0 => rng.random(),
            draw => f64::from(draw % 3),
        };
        let rows: Vec<Vec<f64>> = (0..150).map(|_| (0..6).map(&mut cell).collect()).collect();
        let labels: Vec<f64> = rows.iter().map(|_| rng.random_range(0..2 + seed % 3) as f64).collect();
        let weights: Vec<f64> = rows.iter().map(|_| rng.random_range(1..2 + seed % 2 * 3) as f64).collect();
        let problem = problem(&rows, &labels, Some(&weights));
        let individual = vec![vec![0, 1, 2], vec![3, 4], vec![1, 5]];
        let features = features_of(&problem, &individual);
        let values: Vec<Vec<f64>> =
            features.iter().map(|feature| Tape::default().column(feature, &problem.data)).collect();
        let mut cells: HashMap<Vec<bool>, Vec<usize>> = HashMap::new();
        for row in 0..150 {
            let key = values.iter().map(|feature| feature[row] > 0.0).collect();
            cells.entry(key).or_default().push(row);
        }
        let mixed = cells.values().filter(|rows| rows.iter().any(|&row| labels[row] != labels[rows[0]]));
        let inconsistency = mixed.flatten().map(|&row| weights[row]).sum::<f64>() / weights.iter().sum::<f64>();
        // Four bins or three values, and the missing cell.
        let theory = (5.0 * 16.0 + 16.0 + 16.0) / (5.0 * 5.0 * 4f64.powi(5));
        assert!((scores(&problem, "mdl", &[individual])[0] - inconsistency - theory).abs() < 1e-9);
    }
}

#[test]
fn the_search_finds_the_true_subsets_at_any_thread_count() {
    let rows = cube(8);
    let target = Column::numbers("y", rows.iter().map(|x| f64::from(odd(&x[..3]) && odd(&x[3..6]))).collect());
    let table = table(&rows);
    let training = Training::new(&table, &target);
    let settings = MfeOptions { max_stall: 30, ..MfeOptions::default() };
    let [on_one_thread, on_four_threads] = [1, 4].map(|threads| {
        let options = Options { threads: Some(threads), cv: 2, ..options(&settings) };
        fit(training, &options, &FitContext::default(), Hooks::default()).unwrap().model
    });
    assert_eq!(on_one_thread.representation, on_four_threads.representation);
    let mut subsets: Vec<Vec<u32>> =
        on_one_thread.features().iter().map(|feature| feature.formula.variables()).collect();
    subsets.sort();
    assert_eq!(subsets, [[0, 1, 2], [3, 4, 5]]);
}
