use rand::RngExt;

use super::*;
use crate::control::Watch;
use crate::eval::Tape;
use crate::formula::{Bins, Operators};
use crate::lookup::code_length;
use crate::lookup::scan::{CellEvidence, Scanner};
use crate::random::{normal, stream};
use crate::table::{Column, Data, Schema, Table};

/// Random rows, of which the first are surveyed and the others only judge.
struct RandomTable {
    rows: Vec<Vec<f64>>,
    surveyed: usize,
    schema: Schema,
    data: Data,
    operators: Operators,
    max_complexity: usize,
}

impl RandomTable {
    fn new(surveyed: usize, columns: usize, seed: u64, draw: impl Fn(&mut Rng) -> f64) -> Self {
        let mut rng = stream(seed, &[]);
        let rows: Vec<Vec<f64>> = (0..surveyed + 500).map(|_| (0..columns).map(|_| draw(&mut rng)).collect()).collect();
        let column =
            |position: usize| Column::numbers(format!("x{position}"), rows.iter().map(|row| row[position]).collect());
        let table = Table::new((0..columns).map(column).collect(), rows.len()).unwrap();
        let schema = Schema::learn(&table, None, &[], &[]).unwrap();
        let data = schema.encode(&table, |_| true).unwrap();
        Self { rows, surveyed, schema, data, operators: Operators::parse(&["all"]).unwrap(), max_complexity: 25 }
    }

    fn discrete(surveyed: usize, columns: usize, values: u32, seed: u64) -> Self {
        Self::new(surveyed, columns, seed, |rng| rng.random_range(0..values).into())
    }

    fn survey(&self, responses: Vec<f32>, labels: Option<&[bool]>) -> Discoveries {
        let survey = Survey {
            schema: &self.schema,
            data: &self.data.take(&all_rows(self.surveyed)),
            residuals: &responses,
            labels,
            scans: true,
            concepts: true,
            operators: &self.operators,
            max_complexity: self.max_complexity,
            effort: 1.0,
            watch: &Watch::default(),
        };
        let found = discover(&survey, &mut stream(0, &[]));
        for formula in &found.formulas {
            assert!(formula.is_valid(&self.schema));
            assert!(self.operators.allow(formula));
            assert!(formula.size() <= self.max_complexity);
        }
        found
    }

    fn regress(&self, noise: f64, mean: impl Fn(&[f64]) -> f64) -> Discoveries {
        let mut rng = stream(1, &[1]);
        let response = |row: &Vec<f64>| (mean(row) + noise * normal(&mut rng)) as f32;
        self.survey(self.rows[..self.surveyed].iter().map(response).collect(), None)
    }

    fn classify(&self, noise: f64, concept: impl Fn(&[f64]) -> bool) -> Discoveries {
        let mut rng = stream(1, &[1]);
        let labels: Vec<bool> =
            self.rows[..self.surveyed].iter().map(|row| concept(row) ^ rng.random_bool(noise)).collect();
        self.survey(labels.iter().map(|&label| label.into()).collect(), Some(&labels))
    }

    /// The accuracy of the best formula, or of its negation, on rows that were not surveyed.
    fn accuracy(&self, noise: f64, concept: impl Fn(&[f64]) -> bool) -> f64 {
        let Some(formula) = self.classify(noise, &concept).formulas.into_iter().next() else { return 0.0 };
        let values = Tape::default().column(&formula, &self.data);
        let judged = values.iter().zip(&self.rows).skip(self.surveyed);
        let share = judged.filter(|(value, row)| (**value > 0.0) == concept(row)).count() as f64 / 500.0;
        share.max(1.0 - share)
    }
}

fn variables(found: &Discoveries) -> Vec<Vec<u32>> {
    let mut subsets: Vec<Vec<u32>> =
        found.subsets.iter().map(|axes| axes.iter().map(|axis| axis.variable).collect()).collect();
    subsets.sort();
    subsets
}

fn ones(values: &[f64]) -> usize {
    values.iter().sum::<f64>() as usize
}

fn odd(values: &[f64]) -> bool {
    ones(values) % 2 == 1
}

#[test]
fn a_noisy_pure_pair_is_found_among_many_columns() {
    let found = RandomTable::discrete(600, 300, 3, 0).classify(0.25, |x| (x[17] + x[250]) % 3.0 == 0.0);
    assert_eq!(variables(&found), [[17, 250]]);
    assert_eq!(found.scanned[0], (2, 44_850.0, 44_850.0));
    let (order, tried, total) = found.scanned[1];
    assert!(order == 3 && 0.0 < tried && tried < total && total == 4_455_100.0);
}

#[test]
fn main_effects_and_supersets_hide_no_second_interaction() {
    let pure = |values: &[f64]| f64::from(ones(values).is_multiple_of(3));
    let found = RandomTable::discrete(1500, 20, 3, 0)
        .regress(1.0, |x| 5.0 * x[0] + 3.0 * pure(&x[1..3]) + 1.5 * pure(&x[7..10]));
    assert_eq!(variables(&found), [vec![1, 2], vec![7, 8, 9]]);
}

#[test]
fn edges_move_to_where_the_target_changes() {
    let case = RandomTable::new(1500, 8, 0, |rng| if rng.random_bool(0.05) { f64::NAN } else { rng.random() });
    let found = case.classify(0.1, |x| (x[2] > 0.35) != (x[5] > 0.62));
    for (axis, (variable, truth)) in found.subsets[0].iter().zip([(2, 0.35), (5, 0.62)]) {
        let Bins::Edges(edges) = &axis.bins else { panic!("{axis:?}") };
        assert!(axis.variable == variable && edges.iter().any(|edge| (edge - truth).abs() < 0.03), "{axis:?}");
    }
}

#[test]
fn noise_and_constants_give_next_to_nothing() {
    let found = |seed| RandomTable::discrete(300, 12, 2, seed).classify(0.5, |_| true);
    assert!((0..10).map(found).map(|found| found.subsets.len() + found.formulas.len()).sum::<usize>() <= 2);
    for rows in [1, 2, 5, 100] {
        let found = RandomTable::discrete(rows, 4, 2, 0).classify(0.0, |_| true);
        assert!(found.subsets.is_empty() && found.formulas.is_empty());
        RandomTable::discrete(rows, 4, 2, 0).classify(0.0, odd);
    }
}

#[test]
fn parities_and_counts_come_out_whole_from_few_rows() {
    let case = RandomTable::discrete(164, 12, 2, 0);
    let middling = |values: &[f64]| (2..=3).contains(&ones(values));
    let found = case.classify(0.0, |x| odd(&x[..6]) && !odd(&x[5..]));
    assert_eq!(
        found.formulas[0].text(&case.schema),
        "parity(x0, x1, x2, x3, x4, x5) * not(parity(x5, x6, x7, x8, x9, x10, x11))"
    );
    assert_eq!(case.accuracy(0.0, |x| x.chunks(6).all(middling)), 1.0);
    assert_eq!(case.accuracy(0.0, |x| x.chunks(4).all(middling)), 1.0);
    assert_eq!(case.accuracy(0.0, |x| x.chunks(4).any(odd)), 1.0);
    assert_eq!(
        RandomTable::discrete(240, 6, 3, 0).accuracy(0.0, |x| x.iter().filter(|&&x| x == 0.0).count() == 2),
        1.0
    );
}

#[test]
fn a_parity_among_many_columns_is_solved_for() {
    assert_eq!(RandomTable::discrete(400, 60, 2, 0).accuracy(0.02, |x| odd(&x[30..41])), 1.0);
}

#[test]
fn a_parity_is_found_beside_other_effects_on_a_number() {
    let case = RandomTable::discrete(500, 14, 2, 0);
    let found = case.regress(1.0, |x| 4.0 * x[0] + 2.0 * f64::from(odd(&x[5..13])));
    assert_eq!(found.formulas[0].text(&case.schema), "parity(x5, x6, x7, x8, x9, x10, x11, x12)");
}

#[test]
fn products_of_tables_survive_label_noise() {
    let entry = |table: u16, values: &[f64]| table >> values.iter().fold(0, |key, &bit| 2 * key + bit as u16) & 1 == 1;
    let concept = |x: &[f64]| [0x6d35, 0xa7c9, 0x3e96].into_iter().zip(x.chunks(4)).all(|(table, x)| entry(table, x));
    assert_eq!(RandomTable::discrete(1000, 12, 2, 0).accuracy(0.03, concept), 1.0);
    assert_eq!(
        RandomTable::discrete(1000, 11, 2, 0).accuracy(0.0, |x| x[3 + (4.0 * x[0] + 2.0 * x[1] + x[2]) as usize] > 0.0),
        1.0
    );
}

#[test]
fn formulas_keep_to_the_allowed_operators_and_size() {
    let concept = |x: &[f64]| odd(&x[..4]) && odd(&x[4..8]);
    let case = RandomTable { max_complexity: 3, ..RandomTable::discrete(300, 10, 2, 0) };
    assert_eq!(case.accuracy(0.0, concept), 1.0);
    let formula = case.classify(0.0, concept).formulas.remove(0);
    let prices: Vec<f64> = formula.lookups().map(|lookup| code_length(lookup, 10)).collect();
    assert!(prices.len() == 2 && prices.iter().all(|price| (price - 210f64.ln() - 5.0 * 2f64.ln()).abs() < 1e-9));
    let found = RandomTable { operators: Operators::parse(&["smooth"]).unwrap(), ..case }.classify(0.0, concept);
    assert!(found.subsets.is_empty() && found.formulas.is_empty());
}

#[test]
fn one_column_cannot_take_a_scan_past_its_budget() {
    // Six of the first columns make too thin a table, so the scan does next to nothing until it comes to the last.
    let (rows, columns) = (500, 41);
    let cell = std::cell::Cell::new(0);
    let table = RandomTable::new(rows, columns, 0, |rng| {
        let is_last = cell.replace(cell.get() + 1) % columns == columns - 1;
        if rng.random_bool(0.97) { 0.0 } else { rng.random_range(1..=if is_last { 1 } else { 2 }).into() }
    });
    let data = table.data.take(&all_rows(rows));
    let coded = table.schema.ids().filter_map(|id| Coded::new(&table.schema, &data, id, &all_rows(rows)));
    let coded: Vec<Coded> = coded.collect();
    let rng = &mut stream(1, &[]);
    let residuals: Vec<f32> = (0..rows).map(|_| normal(rng) as f32).collect();
    let evidence = CellEvidence::new(rows);
    let scanner = Scanner::new(&coded, &residuals, &evidence);

    let scan = scanner.scan(6, &Vec::from_iter(0..columns), 1e5, 3e3, &Watch::default());
    // Five of the others can be chosen in 658,008 ways.
    assert!((1..1000).contains(&scan.tried), "{}", scan.tried);
}
