//! Sizes past which a file is refused. They lie far above real tables, and stop a broken one early.

/// Columns in a table.
pub const COLUMNS: usize = 100_000;
/// Bytes in a cell.
pub const CELL_BYTES: usize = 1 << 20;
/// Bytes in a row.
pub const ROW_BYTES: usize = 16 << 20;
/// Distinct texts in a category.
pub const LEVELS: usize = 1_000_000;
/// Cells in a table that is fitted, and so held in memory.
pub const CELLS: usize = 2_000_000_000;
/// Bytes to which any compressed file may expand.
pub const FREE_EXPANSION: u64 = 32 << 20;
/// Beyond that, the factor by which it may expand. Deflate's own bound is 1,032.
pub const EXPANSION: u64 = 400;
/// Bytes to which a workbook may expand, since it is read whole.
pub const WORKBOOK_BYTES: u64 = 4 << 30;
/// Empty cells to the left of filled ones in a sheet.
pub const SHEET_GAPS: usize = 30_000_000;

/// Whether `packed` bytes that have become `unpacked` bytes are past the limit.
pub fn overexpanded(packed: u64, unpacked: u64) -> bool {
    unpacked > FREE_EXPANSION.max(packed.saturating_mul(EXPANSION))
}

/// Why a file that is [`overexpanded`] is refused.
pub fn expansion_problem() -> String {
    format!("it expands more than {EXPANSION} times, which is the limit; if it is a real table, decompress it first")
}
