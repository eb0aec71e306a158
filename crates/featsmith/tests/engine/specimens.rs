//! Random tables and formulas.

use std::sync::Arc;

use featsmith::formula::{Axis, Bins, Cell, Formula, Lookup, LookupKind, Node, Op};
use featsmith::random::{Rng, normal, stream};
use featsmith::table::{Cells, Column, Data, Schema, Table};
use rand::RngExt;
use rand::seq::IndexedRandom;

pub const LEVELS: [&str; 4] = ["plain", "say \"hi\"", "back\\slash\n", "温度"];

/// The special value of the fourth column.
const CODE: f64 = -999.0;

/// Numbers with zeros, negatives, a special value and gaps; a category; and a time.
pub fn table(rows: usize, rng: &mut Rng) -> Table {
    let mut number = |name: &str, make: fn(&mut Rng) -> f64| {
        Column::numbers(name, (0..rows).map(|_| if rng.random_bool(0.05) { f64::NAN } else { make(rng) }).collect())
    };
    let mut columns = vec![
        number("a", normal),
        number("a-b", |rng| f64::from(rng.random_range(-2..3))),
        number("log", |rng| 1.0 + rng.random::<f64>()),
        number("rate `%`", |rng| if rng.random_bool(0.05) { CODE } else { 3.0 * normal(rng) }),
    ];
    let level = |rng: &mut Rng| LEVELS.choose(rng).filter(|_| rng.random_bool(0.95));
    columns.push(Column::categories("kind of", (0..rows).map(|_| level(rng)).collect::<Vec<_>>()));
    let times = (0..rows).map(|_| 1.7e9 + 1e7 * rng.random::<f64>()).collect();
    columns.push(Column { name: "when".to_owned(), cells: Cells::Times(Arc::new(times)) });
    Table::new(columns, rows).unwrap()
}

/// A table longer than one batch, encoded.
pub fn encoded() -> (Schema, Data) {
    let table = table(1100, &mut stream(0, &[]));
    let schema = Schema::learn(&table, None, &[], &[]).unwrap();
    let data = schema.encode(&table, |_| true).unwrap();
    (schema, data)
}

fn lookup(rng: &mut Rng) -> Formula {
    let axis = |variable, bins| Axis { variable, bins, special_values: Vec::new(), is_exact: false };
    let axes = vec![
        Axis { special_values: vec![CODE], ..axis(3, Bins::Edges(vec![-0.5, 0.25])) },
        Axis { is_exact: rng.random(), ..axis(1, Bins::Values(vec![-2.0, 0.0, 1.0])) },
        axis(4, Bins::Levels(4)),
    ];
    let keys = (0..Lookup::key_count(&axes).unwrap()).filter(|key| key % 3 != 0);
    let cells = keys.map(|key| Cell { key, value: normal(rng), rows: 1 }).collect();
    Formula::lookup(Lookup { kind: LookupKind::Effect, axes, cells, prior: 0.5, shrinkage: 1.0 })
}

/// A tree of at most this depth over `ops`, with every kind of leaf.
pub fn formula(depth: usize, ops: &[Op], with_lookups: bool, rng: &mut Rng) -> Formula {
    if depth > 0 && rng.random_bool(0.85) {
        let op = match *ops.choose(rng).unwrap() {
            Op::Count(_) => Op::Count(rng.random_range(1..4)),
            Op::Parity(_) => Op::Parity(rng.random_range(1..4)),
            op => op,
        };
        return Formula::call(
            op,
            (0..op.arity()).map(|_| formula(depth - 1, ops, with_lookups, rng)).collect::<Vec<_>>(),
        );
    }
    match rng.random_range(0..14) {
        0 => Formula::constant(*[-1.0, 0.0, 1.0, 2.0, 3.0, 0.5, -3.0].choose(rng).unwrap()),
        1..4 => Formula::constant(normal(rng)),
        4 if rng.random_bool(0.3) => Formula::leaf(Node::IsSpecial(3, CODE)),
        4 => Formula::leaf(Node::IsMissing(rng.random_range(0..6))),
        5 => Formula::leaf(Node::Equals(4, f64::from(rng.random_range(0..4)))),
        6 => Formula::leaf(Node::Equals(*[1, 7].choose(rng).unwrap(), f64::from(rng.random_range(-2..3)))),
        7 if with_lookups => lookup(rng),
        8 => Formula::variable(rng.random_range(5..9)),
        _ => Formula::variable(rng.random_range(0..4)),
    }
}
