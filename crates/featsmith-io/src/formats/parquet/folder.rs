//! The parts in a folder, as Spark, Dask and pyarrow write them.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use featsmith::model::Note;
use percent_encoding::percent_decode_str;

use crate::reader::listed;

/// The Parquet files in and below a folder, with `part.2` before `part.10`, and a note on any other files.
pub fn parts(folder: &Path) -> io::Result<(Vec<PathBuf>, Option<Note>)> {
    let (mut folders, mut parts, mut others) = (vec![folder.to_owned()], Vec::new(), Vec::new());
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
            // Checksums, markers such as `_SUCCESS`, and drafts.
            if name.starts_with(['.', '_']) && !name.contains('=') {
                continue;
            } else if entry.file_type()?.is_dir() {
                folders.push(path);
            } else if path.is_file() && (name.ends_with(".parquet") || starts_as_parquet(&path)?) {
                parts.push(path);
            } else {
                others.push(name);
            }
        }
    }
    if parts.is_empty() {
        return Err(io::Error::other("it is a folder without Parquet files; name one file"));
    }
    parts.sort_by_cached_key(|path| natural(&path.to_string_lossy()));
    others.sort();
    let left_out =
        || format!("left out what is not Parquet in the folder: {}", listed(others.iter().map(String::as_str)));
    Ok((parts, (!others.is_empty()).then(|| Note::remark(left_out()))))
}

fn starts_as_parquet(path: &Path) -> io::Result<bool> {
    let mut start = Vec::new();
    File::open(path)?.take(4).read_to_end(&mut start).map(|_| start == b"PAR1")
}

/// A key by which runs of digits sort as numbers.
fn natural(name: &str) -> Vec<(usize, Vec<u8>)> {
    let runs = name.as_bytes().chunk_by(|one, next| one.is_ascii_digit() && next.is_ascii_digit());
    runs.map(|run| (run.len(), run.to_vec())).collect()
}

/// The columns and values that folders such as `year=2020` give to the parts in them.
pub fn keys(part: &Path) -> Vec<(String, String)> {
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let pairs = part.parent().into_iter().flatten().filter_map(|folder| folder.to_str()?.split_once('='));
    pairs
        .map(|(name, value)| (decoded(name), decoded(if value == "__HIVE_DEFAULT_PARTITION__" { "" } else { value })))
        .collect()
}
