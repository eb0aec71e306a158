//! A chart of bars, each with a whisker and a share of the rows.

pub struct Bars {
    pub title: String,
    pub bars: Vec<Bar>,
    /// Where no change lies, as the places of a bar do: from 0 to 100.
    pub zero: f64,
}

pub struct Bar {
    pub label: String,
    pub change: String,
    pub share: String,
    /// `up` or `down`, which picks the colour.
    pub class: &'static str,
    pub end: f64,
    /// The ends of its whisker.
    pub low: f64,
    pub high: f64,
    /// What its rows say by themselves.
    pub dot: Option<f64>,
}
