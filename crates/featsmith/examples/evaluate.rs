//! Times the interpreter in `f32` on one thread, for `benchmarks/speed.py`.
//!
//! Standard input has one line of values for each of the columns `X1`, `X2` and so on, an empty line, and then one
//! formula on each line. It prints the seconds of the best of ten passes, and then each formula's first value.

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use featsmith::eval::Tape;
use featsmith::formula::Formula;
use featsmith::table::{Column, Data, Schema, Table, all_rows};

fn main() -> Result<(), Box<dyn Error>> {
    let text = std::io::read_to_string(std::io::stdin())?;
    let (columns, formulas) = text.split_once("\n\n").ok_or("no empty line")?;
    let column = |(number, line): (usize, &str)| -> Result<Column, Box<dyn Error>> {
        Ok(Column::numbers(format!("X{number}"), line.split_whitespace().map(str::parse).collect::<Result<_, _>>()?))
    };
    let columns: Vec<Column> = (1..).zip(columns.lines()).map(column).collect::<Result<_, _>>()?;
    let rows = columns.first().ok_or("no columns")?.rows();
    let table = Table::new(columns, rows)?;
    let schema = Schema::learn(&table, None, &[], &[])?;
    let data: Data<f32> = schema.encode(&table, |_| true)?.take(&all_rows(rows));
    let formulas: Vec<Formula> =
        formulas.lines().map(|line| Formula::parse(line, &schema)).collect::<Result<_, _>>()?;
    let (mut tape, mut out) = (Tape::default(), vec![0.0; rows]);
    let pass = |_| {
        let start = Instant::now();
        formulas.iter().for_each(|formula| tape.evaluate(formula, &data, 0..rows, black_box(&mut out)));
        start.elapsed().as_secs_f64()
    };
    println!("{}", (0..10).map(pass).fold(f64::MAX, f64::min));
    formulas.iter().for_each(|formula| println!("{}", tape.column(formula, &data)[0]));
    Ok(())
}
