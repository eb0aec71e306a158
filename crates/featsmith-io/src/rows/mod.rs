//! Rows as a file holds them, before anything is decided about their columns.

pub mod cell;
pub mod heading;
pub mod row;
pub mod stream;
