//! Sizes past which a file is refused. They lie far above real tables, and stop a broken one early.

use std::io;

/// Columns in a table.
pub const COLUMNS: usize = 100_000;
/// Bytes in a cell.
pub const CELL_BYTES: usize = 1 << 20;
/// Bytes in a row.
pub const ROW_BYTES: usize = 16 << 20;
/// Distinct texts in a category. Unit tests reach a smaller limit sooner.
pub const LEVELS: usize = if cfg!(test) { 1000 } else { 1_000_000 };
/// Cells in a table that is fitted, and so held in memory.
pub const CELLS: usize = 2_000_000_000;
/// Bytes to which any compressed file may expand.
const FREE_EXPANSION: u64 = 32 << 20;
/// Beyond that, the factor by which it may expand. Deflate's own bound is 1,032.
pub const EXPANSION: u64 = 400;
/// Bytes to which a workbook may expand, since it is read whole.
pub const WORKBOOK_BYTES: u64 = 4 << 30;
/// Bytes that the sheets of any `.xls` or `.ods` workbook may take as full grids.
pub const GRID_BYTES: u64 = 256 << 20;
/// Bytes to which any page of Parquet may expand.
pub const PAGE_BYTES: u64 = 256 << 20;
/// Levels to which the schema of a Parquet file may nest.
pub const NESTING: usize = 100;
/// Empty cells to the left of filled ones in a sheet.
pub const SHEET_GAPS: usize = 30_000_000;

/// The bytes to which `packed` bytes may expand.
pub fn unpacked(packed: u64) -> u64 {
    FREE_EXPANSION.max(packed.saturating_mul(EXPANSION))
}

/// Refuses a table of more than [`COLUMNS`].
pub fn check_columns(count: usize) -> io::Result<()> {
    if count > COLUMNS {
        return Err(io::Error::other(format!("it has more than the limit of {COLUMNS} columns")));
    }
    Ok(())
}
