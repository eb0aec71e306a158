//! Seeded property tests of formulas and models, on a table of awkward names and values.

mod formulas;
mod models;
mod specimens;
