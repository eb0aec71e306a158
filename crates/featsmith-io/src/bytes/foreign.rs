//! Formats that are not read, known by how they begin so that the refusal can name them.

use std::io;

/// The bytes that [`refuse_bytes`] looks at.
pub const START: usize = 512;

/// A signature, its offset, and the format's name.
type Signature = (&'static [u8], usize, &'static str);

const PACKED: [Signature; 8] = [
    (b"\x28\xb5\x2f\xfd", 0, "compressed with Zstandard"),
    (b"\xfd7zXZ", 0, "compressed with xz"),
    (b"BZh", 0, "compressed with bzip2"),
    (b"\x04\x22\x4d\x18", 0, "compressed with LZ4"),
    (b"\x1f\x9d", 0, "compressed with Unix compress"),
    (b"7z\xbc\xaf", 0, "a 7-Zip archive"),
    (b"Rar!\x1a", 0, "a RAR archive"),
    (b"ustar", 257, "a tar archive"),
];

const OTHERS: [Signature; 37] = [
    (b"ARROW1\0", 0, "Arrow (Feather)"),
    (b"FEA1\0", 0, "Arrow (Feather)"),
    (b"\xff\xff\xff\xff", 0, "an Arrow stream"),
    (b"ORC", 0, "ORC"),
    (b"Obj\x01", 0, "Avro"),
    (b"PARE", 0, "encrypted Parquet"),
    (b"SQLite format 3\0", 0, "an SQLite database"),
    (b"DUCK", 8, "a DuckDB database"),
    (b"\0\x01\0\0Standard ", 0, "an Access database"),
    (b"\x89HDF", 0, "HDF5 or NetCDF-4"),
    (b"\x0e\x03\x13\x01", 0, "HDF4"),
    (b"CDF", 0, "NetCDF"),
    (b"GRIB", 0, "GRIB"),
    (b"SIMPLE  =", 0, "FITS"),
    (b"\x93NUMPY", 0, "a NumPy array"),
    (b"\x80\x02", 0, "a Python pickle"),
    (b"\x80\x03", 0, "a Python pickle"),
    (b"\x80\x04", 0, "a Python pickle"),
    (b"\x80\x05", 0, "a Python pickle"),
    (b"RDX", 0, "R data"),
    (b"X\n\0\0\0", 0, "R data"),
    (b"<stata_dta>", 0, "a Stata file"),
    (b"\x71\x02\x01\0", 0, "a Stata file"),
    (b"\x72\x02\x01\0", 0, "a Stata file"),
    (b"\x73\x02\x01\0", 0, "a Stata file"),
    (b"$FL", 0, "an SPSS file"),
    (b"\xc2\xea\x81\x60", 12, "a SAS file"),
    (b"HEADER RECORD*******", 0, "a SAS transport file"),
    (b"MAT-file", 11, "a MATLAB file"),
    (b"\0\0\x27\x0a", 0, "a shapefile"),
    (b"%PDF-1.", 0, "a PDF document"),
    (b"%PDF-2.", 0, "a PDF document"),
    (b"{\\rtf1", 0, "an RTF document"),
    (b"\x89PNG", 0, "a PNG image"),
    (b"\xff\xd8\xff", 0, "a JPEG image"),
    (b"\xff\xfe\0\0", 0, "text in UTF-32"),
    (b"\0\0\xfe\xff", 0, "text in UTF-32"),
];

/// The refusal of a format, named as in "it is JSON".
pub fn refusal(format: &str) -> io::Error {
    io::Error::other(format!("it is {format}, which featsmith does not read; save the table as CSV or Parquet"))
}

pub fn refuse_bytes(start: &[u8]) -> io::Result<()> {
    // A header may well begin with `CDF` or `ORC`, but text has no control characters.
    let is_binary = start.iter().any(|&byte| byte < b'\t');
    let matches = |&&(signature, offset, _): &&Signature| {
        let is_telling = signature.len() > 6 || !signature.is_ascii() || is_binary;
        is_telling && start.get(offset..).is_some_and(|rest| rest.starts_with(signature))
    };
    if let Some((.., format)) = PACKED.iter().find(matches) {
        return Err(io::Error::other(format!("it is {format}, and only gzip and zip are read; unpack it first")));
    }
    OTHERS.iter().find(matches).map_or(Ok(()), |(.., format)| Err(refusal(format)))
}

/// Looks at the start of decoded text, which would otherwise be split as if it were CSV.
pub fn refuse_text(start: &str) -> io::Result<()> {
    let start = start.trim_start();
    let starts = |prefix: &str| start.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix));
    let then = |first: char, next: &[char]| start.strip_prefix(first).is_some_and(|s| s.trim_start().starts_with(next));
    let is_pair = |cell: &str| {
        cell.split_once(':').is_some_and(|(index, value)| {
            index.parse::<u32>().is_ok() && value.parse::<f64>().is_ok() && !index.starts_with('0')
        })
    };
    let mut cells = start.lines().next().unwrap_or_default().split_whitespace();
    let is_sparse = cells.next().is_some_and(|label| label.parse::<f64>().is_ok()) && cells.clone().count() > 1;
    let format = if ["<!doctype html", "<html", "<table>", "<table "].into_iter().any(starts) {
        "HTML"
    } else if starts("<?xml") {
        "XML"
    } else if then('[', &['{', '[', '"', ']']) || then('{', &['"', '}']) {
        JSON
    } else if starts("charset=\"") || starts("axis-version=\"") {
        "PC-Axis"
    } else if starts("version https://git-lfs") {
        return Err(io::Error::other("it is a Git LFS pointer; fetch the file with `git lfs pull`"));
    } else if is_sparse && cells.all(is_pair) {
        "LIBSVM's sparse format"
    } else {
        return Ok(());
    };
    Err(refusal(format))
}

pub const JSON: &str = "a JSON document and not JSON Lines";
