//! The command, run as a user runs it. Excel, Parquet and agreement with Python are in `tests/command/`.

mod encodings;
mod faults;
mod pitfalls;
mod published;
mod reading;
mod usage;

use std::fs;
use std::path::PathBuf;

use assert_cmd::Command;
use serde_json::Value;

/// Fits given formulas without a search, for tests that are not about the search.
const NO_SEARCH: [&str; 10] = [
    "--effort",
    "0",
    "--fixed",
    "cost * area",
    "--fixed",
    "city == \"Köln\"",
    "--fixed",
    "month(sold) * garden",
    "--fixed",
    "rate",
];
/// A short search.
const QUICK: [&str; 2] = ["--effort", "0.1"];

/// A folder to work in.
struct Desk(tempfile::TempDir);

/// What a run printed.
struct Printed {
    out: String,
    err: String,
}

impl Desk {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A desk with `data.csv`.
    fn with(content: impl AsRef<[u8]>) -> Self {
        let desk = Self::new();
        desk.write("data.csv", content);
        desk
    }

    /// A desk with the houses as `data.csv`, and their model as `model.json`.
    fn fitted() -> Self {
        let desk = Self::with(csv(&houses()));
        desk.fit("price", &NO_SEARCH);
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn files(&self) -> Vec<String> {
        let mut names: Vec<_> = fs::read_dir(self.path("")).unwrap().map(|file| file.unwrap().file_name()).collect();
        names.sort();
        names.into_iter().map(|name| name.into_string().unwrap()).collect()
    }

    fn command(&self, args: &[&str]) -> std::process::Command {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_featsmith"));
        command.current_dir(self.path("")).args(args);
        command
    }

    /// Runs the command and expects this exit status.
    #[track_caller]
    fn ends(&self, status: i32, args: &[&str]) -> Printed {
        let run = Command::from_std(self.command(args)).assert().code(status);
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Printed { out: text(&run.get_output().stdout), err: text(&run.get_output().stderr) }
    }

    #[track_caller]
    fn run(&self, args: &[&str]) -> Printed {
        self.ends(0, args)
    }

    /// Fits `data.csv` and saves `model.json`. The result is on standard output as JSON.
    #[track_caller]
    fn fit(&self, target: &str, more: &[&str]) -> Printed {
        self.run(&[&["fit", "data.csv", "--target", target, "--out", "model.json", "--json", "--quiet"], more].concat())
    }

    /// The message of a fit of `data.csv` that fails for its data.
    #[track_caller]
    fn refused(&self, target: &str, more: &[&str]) -> Printed {
        self.ends(1, &[&["fit", "data.csv", "--target", target, "--quiet"], more].concat())
    }

    /// Predicts `content` with `model.json`.
    #[track_caller]
    fn predict(&self, content: impl AsRef<[u8]>, more: &[&str]) -> Printed {
        self.write("new.csv", content);
        self.run(&[&["predict", "model.json", "new.csv"], more].concat())
    }
}

impl Printed {
    /// Expects each of `parts` on standard error.
    #[track_caller]
    fn says(self, parts: &[&str]) -> Self {
        assert!(parts.iter().all(|part| self.err.contains(part)), "expected {parts:?} in {:?}", self.err);
        self
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap()
    }

    fn field(&self, name: &str) -> f64 {
        self.json()[name].as_f64().unwrap()
    }

    /// The last column of a CSV result.
    fn numbers(&self) -> Vec<f64> {
        self.out.lines().skip(1).map(|line| line.rsplit(',').next().unwrap().parse().unwrap()).collect()
    }
}

/// A repeatable number in 0..1.
fn uniform(row: usize, column: usize) -> f64 {
    let mix = |x: u64| (x ^ (x >> 31)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mix(mix(mix(row as u64 + 1) + column as u64)) >> 11) as f64 / (1u64 << 53) as f64
}

type Rows = Vec<Vec<String>>;

/// A header, and rows whose cells `cells` gives with `|` between them.
fn table(header: &str, rows: usize, cells: impl Fn(usize) -> String) -> Rows {
    let lines = std::iter::once(header.to_owned()).chain((0..rows).map(cells));
    lines.map(|line| line.split('|').map(str::to_owned).collect()).collect()
}

/// Every kind of column, with gaps.
fn houses() -> Rows {
    table("cost|area|rate|city|garden|sold|price", 60, |row| {
        let cost = 500.0 + 3000.0 * uniform(row, 0);
        let area = (800.0 + 8000.0 * uniform(row, 1)).round();
        let rate = if row % 9 == 4 { String::new() } else { format!("{:.3}", uniform(row, 2)) };
        let city = ["Köln", "New York", "bath", "Köln", ""][row % 5];
        let garden = row % 3 == 0;
        let month = row * 7 % 12 + 1;
        let price = cost * area / 1000.0 + 900.0 * f64::from(city == "Köln") + 80.0 * month as f64 * f64::from(garden);
        let sold = format!("2021-{month:02}-{:02}", row * 5 % 28 + 1);
        format!("{cost:.2}|{area}|{rate}|{city}|{garden}|{sold}|{:.2}", price + 50.0 * uniform(row, 3))
    })
}

/// `y = a * b` and a little noise.
fn product(rows: usize) -> Rows {
    table("a|b|y", rows, |row| {
        let a = 4.0 * uniform(row, 0) - 2.0;
        let b = 4.0 * uniform(row, 1) - 2.0;
        format!("{a}|{b}|{}", a * b + 0.1 * uniform(row, 2))
    })
}

/// 1,200 rows of `a` and `b`, too wide for one block, whose last `a` is given.
fn two_blocks(last: &str) -> String {
    let row = |a: &str| format!("{a};1{}\n", ";".repeat(1000));
    row("a").replace('1', "b") + &row("1").repeat(1199) + &row(last)
}

fn separated(rows: &[Vec<String>], separator: &str) -> String {
    let quote = |cell: &String| {
        if cell.contains(separator) || cell.contains(['"', '\n']) {
            format!("\"{}\"", cell.replace('"', "\"\""))
        } else {
            cell.clone()
        }
    };
    rows.iter().map(|row| row.iter().map(quote).collect::<Vec<_>>().join(separator) + "\n").collect()
}

fn csv(rows: &[Vec<String>]) -> String {
    separated(rows, ",")
}

/// The rows with the data cells of some columns rewritten by their row and text.
fn changed(mut rows: Rows, columns: &[usize], change: impl Fn(usize, &str) -> String) -> Rows {
    for (row, cells) in rows.iter_mut().skip(1).enumerate() {
        columns.iter().for_each(|&column| cells[column] = change(row, &cells[column]));
    }
    rows
}

/// The rows with one data cell replaced.
fn with_cell(mut rows: Rows, row: usize, column: usize, text: &str) -> Rows {
    rows[row][column] = text.to_owned();
    rows
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    std::io::Write::write_all(&mut packer, bytes).unwrap();
    packer.finish().unwrap()
}
