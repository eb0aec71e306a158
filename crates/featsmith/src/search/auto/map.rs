//! A place stands once in a model, as its *map*: one surface of the latitude and the longitude.

use crate::effect::Form;
use crate::formula::Formula;
use crate::search::problem::Problem;
use crate::table::{Data, all_rows, evenly_spaced, stats};

/// The rows that tell which numbers follow from the place, and how many of them a cell of its grid holds on average.
const ROWS: usize = 5000;
const ROWS_PER_CELL: usize = 20;
/// A number follows from the place if the cells explain this share of its variance.
const FOLLOWS: f64 = 0.7;

#[derive(Clone)]
pub(super) struct Map {
    pub form: Form,
    pub coordinates: [u32; 2],
    /// The numbers that follow from the place, as the distance to a coast does.
    followers: Vec<u32>,
}

impl Map {
    pub fn new(coordinates: [u32; 2], problem: &Problem) -> Self {
        let schema = &problem.schema;
        let data = problem.data.part(&evenly_spaced(&all_rows(problem.rows()), ROWS));
        let cells = cells(coordinates, &data);
        let follows =
            |&id: &u32| schema.variable(id).levels().is_none() && explained(data.filled(id), &cells) > FOLLOWS;
        let form = Form::of(coordinates.map(Formula::variable).to_vec(), schema);
        Self { form, coordinates, followers: schema.ids().filter(follows).collect() }
    }

    pub fn is(&self, form: &Form) -> bool {
        let are_zones = form.bands.as_ref().is_some_and(|bands| bands.are_zones);
        self.form.fingerprint() == form.fingerprint() || (are_zones && form.variables() == self.form.variables())
    }

    /// Whether a form would be a second map: it reads a coordinate, or several numbers that all follow from the place.
    pub fn is_repeated_by(&self, form: &Form) -> bool {
        let variables = form.variables();
        let reads_a_coordinate = variables.iter().any(|id| self.coordinates.contains(id));
        let joins_followers = variables.len() > 1 && variables.iter().all(|id| self.followers.contains(id));
        (reads_a_coordinate || joins_followers) && !self.is(form)
    }
}

/// Each row's cell, on a grid whose lines part the rows evenly.
fn cells(coordinates: [u32; 2], data: &Data) -> Vec<usize> {
    let side = (data.rows() / ROWS_PER_CELL).isqrt().max(1);
    let [downs, acrosses] = coordinates.map(|id| {
        let values = data.filled(id);
        let edges = stats::bin_edges(&stats::sorted(values), side);
        values.iter().map(|&value| edges.partition_point(|&edge| edge < value)).collect::<Vec<usize>>()
    });
    downs.into_iter().zip(acrosses).map(|(down, across)| down * side + across).collect()
}

/// The share of the variance of some values that lies between their cells.
fn explained(values: &[f64], cells: &[usize]) -> f64 {
    let (mean, spread) = stats::mean_and_spread(values, None);
    let count = cells.iter().max().map_or(0, |last| last + 1);
    let mut totals = vec![0.0; count];
    let mut rows = vec![0.0; count];
    for (&cell, value) in cells.iter().zip(values) {
        totals[cell] += (value - mean) / spread;
        rows[cell] += 1.0;
    }
    let between: f64 = totals.iter().zip(rows).map(|(total, rows)| total * total / f64::max(rows, 1.0)).sum();
    between / values.len() as f64
}
