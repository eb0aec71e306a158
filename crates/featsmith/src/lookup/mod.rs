//! Cell counting, code lengths and scans over subsets of columns.
