//! Prints the pairs a second that one thread scans, for `benchmarks/interactions.py`.
//!
//! It reads rows of numbers from standard input, each ending in a class of 0 or 1. The time is that of a whole call of
//! `discover`, so it includes coding the columns and the partial scans of higher orders.

use std::error::Error;
use std::time::Instant;

use featsmith::control::Watch;
use featsmith::formula::Operators;
use featsmith::lookup::{Survey, discover};
use featsmith::random::stream;
use featsmith::table::{Column, Schema, Table, all_rows};

fn main() -> Result<(), Box<dyn Error>> {
    let text = std::io::read_to_string(std::io::stdin())?;
    let parse = |line: &str| line.split_whitespace().map(str::parse).collect();
    let mut rows: Vec<Vec<f64>> = text.lines().map(parse).collect::<Result<_, _>>()?;
    let labels: Vec<bool> = rows.iter_mut().map(|row| row.pop() == Some(1.0)).collect();
    let column = |at: usize| Column::numbers(at.to_string(), rows.iter().map(|row| row[at]).collect());
    let table = Table::new((0..rows.first().ok_or("no rows")?.len()).map(column).collect(), rows.len())?;
    let schema = Schema::learn(&table, None, &[], &[])?;
    let survey = Survey {
        schema: &schema,
        data: &schema.encode(&table, |_| true)?.take(&all_rows(rows.len())),
        residuals: &labels.iter().map(|&label| label.into()).collect::<Vec<f32>>(),
        labels: None,
        scans: true,
        concepts: false,
        operators: &Operators::parse(&["all"])?,
        max_complexity: 25,
        effort: 1.0,
        watch: &Watch::default(),
    };
    let rate = |_| {
        let start = Instant::now();
        let pairs = discover(&survey, &mut stream(0, &[])).scanned.first().map_or(0.0, |scan| scan.1);
        pairs / start.elapsed().as_secs_f64()
    };
    println!("{}", (0..10).map(rate).fold(0.0, f64::max));
    Ok(())
}
