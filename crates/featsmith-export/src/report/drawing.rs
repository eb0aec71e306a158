//! A feature's picture, and the words that go with it.

use super::bars::Bars;
use super::chart::Chart;
use super::heat::Heat;
use super::words::capital;

pub enum Picture {
    Chart(Chart),
    Bars(Bars),
    Heat(Heat),
}

/// A picture, with a sentence that lacks its capital and its full stop.
pub struct Drawing {
    pub picture: Picture,
    pub sentence: String,
    /// What the picture leaves out; often empty.
    pub caption: String,
}

impl Drawing {
    /// The sentence, with its capital and its full stop.
    pub fn said(&self) -> String {
        if self.sentence.is_empty() { String::new() } else { capital(&self.sentence) + "." }
    }
}
