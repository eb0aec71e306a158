//! Reads and writes tables.
