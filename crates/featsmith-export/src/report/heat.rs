//! A lookup table as a heat map, whatever its number of axes and levels.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use featsmith::formula::{Cell, Lookup, LookupKind};
use featsmith::lookup::summarise_rule;
use featsmith::model::describe::counted;
use featsmith::table::{Schema, stats};

use super::words::{brief, count, percent, telling_apart, variable_name};

const MOST_COLUMNS: usize = 12;
const MOST_ROWS: usize = 24;
/// The most cells of a table with one axis, which wrap like words.
const MOST_TILES: usize = 36;

/// A shaded cell of a table.
pub struct Tile {
    pub value: String,
    pub detail: String,
    /// `high` or `low`, which picks the colour.
    pub class: &'static str,
    /// From 0 to 1.
    pub strength: String,
}

impl Tile {
    /// A tile shaded by `strength`, from -1 to 1.
    pub fn new(value: String, detail: String, strength: f64) -> Self {
        let class = if strength < 0.0 { "low" } else { "high" };
        Self { value, detail, class, strength: format!("{:.2}", strength.abs().min(1.0)) }
    }
}

/// Tiles in rows and columns. Either side may stand for several axes.
pub struct TileGrid {
    /// Each axis along the top: its name, and its labels with the columns that they span.
    pub top: Vec<(String, Vec<(String, usize)>)>,
    /// The names of the axes down the side.
    pub side: Vec<String>,
    /// Each row's labels and tiles.
    pub rows: Vec<(Vec<String>, Vec<Option<Tile>>)>,
}

pub struct Heat {
    pub title: String,
    /// The short rule that it amounts to, if there is one.
    pub rule: Option<String>,
    /// For several axes.
    pub grid: Option<TileGrid>,
    /// For one axis, each tile with its label.
    pub strip: Vec<(String, Tile)>,
    pub caption: String,
}

impl Heat {
    /// The table's own values, shaded against its prior.
    pub fn new(lookup: &Lookup, schema: &Schema) -> Self {
        let (low, high) = stats::range(&lookup.cells.iter().map(|cell| cell.value).collect::<Vec<_>>());
        let zero = if lookup.kind == LookupKind::Rule { 0.0 } else { lookup.prior };
        Self::showing(lookup, schema, &telling_apart(low, high, 3), &|value| value - zero, &|_| None)
    }

    /// Each value as its `text`, and shaded by its `effect`. `said` is what the rows of a cell say by themselves.
    pub fn showing(
        lookup: &Lookup,
        schema: &Schema,
        text: &dyn Fn(f64) -> String,
        effect: &dyn Fn(f64) -> f64,
        said: &dyn Fn(&Cell) -> Option<String>,
    ) -> Self {
        let reach = lookup.cells.iter().fold(f64::MIN_POSITIVE, |reach, cell| reach.max(effect(cell.value).abs()));
        let (mut shown, mut shown_rows) = (0, 0.0);
        let mut tile = |cell: &Cell| {
            (shown, shown_rows) = (shown + 1, shown_rows + f64::from(cell.rows));
            let rows = counted(cell.rows as usize, "row");
            let detail = said(cell).map_or(rows.clone(), |said| format!("{rows}: {said}"));
            Tile::new(text(cell.value), detail, effect(cell.value) / reach)
        };
        let name = |axis: usize| variable_name(lookup.axes[axis].variable, schema);
        let label = |axis: usize, position: u32| brief(&lookup.axes[axis].label(position, schema));
        let (mut grid, mut strip) = (None, Vec::new());
        if lookup.axes.len() == 1 {
            let cells = fullest(lookup.cells.iter().enumerate(), MOST_TILES).into_iter().map(|i| &lookup.cells[i]);
            strip.extend(cells.map(|cell| (label(0, cell.key as u32), tile(cell))));
        } else {
            let (side, top) = sides(lookup);
            let place = |cell: &Cell| {
                let positions = lookup.positions(cell.key);
                [&side, &top].map(|axes| axes.iter().map(|&axis| positions[axis]).collect::<Vec<u32>>())
            };
            let cells: BTreeMap<[Vec<u32>; 2], &Cell> = lookup.cells.iter().map(|cell| (place(cell), cell)).collect();
            let lines = |way: usize, most| fullest(cells.iter().map(|(place, &cell)| (&place[way], cell)), most);
            let rows = lines(0, MOST_ROWS);
            let columns = lines(1, MOST_COLUMNS);
            let heading = |(depth, &axis): (usize, &usize)| {
                let runs = columns.chunk_by(|a, b| a[..=depth] == b[..=depth]);
                (name(axis), runs.map(|run| (label(axis, run[0][depth]), run.len())).collect())
            };
            let row = |row: &Vec<u32>| {
                let tiles =
                    columns.iter().map(|&column| cells.get(&[row.clone(), column.clone()]).map(|cell| tile(cell)));
                (side.iter().zip(row).map(|(&axis, &position)| label(axis, position)).collect(), tiles.collect())
            };
            grid = Some(TileGrid {
                top: top.iter().enumerate().map(heading).collect(),
                side: side.iter().map(|&axis| name(axis)).collect(),
                rows: rows.into_iter().map(row).collect(),
            });
        }
        let mut caption = format!("Anything unseen in training gets {}.", text(lookup.prior));
        if shown < lookup.cells.len() {
            let share =
                percent(shown_rows / lookup.cells.iter().map(|cell| f64::from(cell.rows)).sum::<f64>().max(1.0));
            let all = count(lookup.cells.len() as f64);
            caption += &format!(" These {shown} of {all} cells hold {share} of the rows; the model file has them all.");
        }
        let what = match lookup.kind {
            LookupKind::Effect | LookupKind::Rule => "Lookup table".to_owned(),
            LookupKind::Frequency => "Share of rows".to_owned(),
            LookupKind::GroupMean(of) => format!("Average {}", variable_name(of, schema)),
        };
        let axes: Vec<String> = (0..lookup.axes.len()).map(name).collect();
        let rule = summarise_rule(lookup, schema);
        Self { title: format!("{what} by {}", axes.join(" × ")), rule, grid, strip, caption }
    }
}

/// The `most` places whose cells hold the most rows, in their own order.
fn fullest<'a, P: Ord>(cells: impl Iterator<Item = (P, &'a Cell)>, most: usize) -> Vec<P> {
    let mut totals = BTreeMap::new();
    cells.for_each(|(place, cell)| *totals.entry(place).or_insert(0) += u64::from(cell.rows));
    let mut totals: Vec<(P, u64)> = totals.into_iter().collect();
    totals.sort_by_key(|&(_, rows)| Reverse(rows));
    let mut places: Vec<P> = totals.into_iter().take(most).map(|(place, _)| place).collect();
    places.sort();
    places
}

/// The axes that go down the side and along the top. A page has more height than width, so the short ones go on top.
fn sides(lookup: &Lookup) -> (Vec<usize>, Vec<usize>) {
    let levels = |axis: usize| lookup.axes[axis].size() as usize - 1;
    let mut side: Vec<usize> = (0..lookup.axes.len()).collect();
    side.sort_by_key(|&axis| Reverse(levels(axis)));
    let fits = |&first: &usize| side[first..].iter().map(|&axis| levels(axis)).product::<usize>() <= MOST_COLUMNS;
    let top = side.split_off((side.len().div_ceil(2)..side.len()).find(fits).unwrap_or(side.len() - 1));
    (side, top)
}
