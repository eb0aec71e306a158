//! The parts in a folder, as Spark, Dask and pyarrow write them.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use featsmith::model::Note;
use percent_encoding::percent_decode_str;

use crate::message::listed;

/// The folders in which table formats keep their logs.
const LOGS: [(&str, &str); 2] = [("_delta_log", "a Delta Lake"), (".hoodie", "a Hudi")];

/// The table format of a folder whose files only a log or a catalog can sort into present and removed ones.
fn managed_format(folder: &Path) -> Option<&'static str> {
    let holds = |folder: &Path, matches: fn(&str) -> bool| {
        let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
        entries.any(|entry| matches(&entry.file_name().to_string_lossy()))
    };
    if holds(&folder.join("metadata"), |name| name.contains(".metadata.json")) {
        return Some("an Iceberg");
    }
    if holds(&folder.join("snapshot"), |name| name.starts_with("snapshot-")) {
        return Some("a Paimon");
    }
    if holds(folder, |name| name.starts_with("ducklake-") && name.ends_with(".parquet")) {
        return Some("a DuckLake");
    }
    LOGS.iter().find(|(log, _)| folder.join(log).is_dir()).map(|(_, format)| *format)
}

fn refuse_managed(folder: &Path) -> io::Result<()> {
    let Some(format) = managed_format(folder) else { return Ok(()) };
    Err(io::Error::other(format!(
        "{} is {format} table, whose files may hold rows that were removed; write its present rows to Parquet first",
        folder.display()
    )))
}

/// Refuses a folder such as `year=2020` or `data` within a managed table.
fn refuse_part_of_managed(folder: &Path) -> io::Result<()> {
    let whole_path = fs::canonicalize(folder)?;
    let is_part =
        |folder: &&Path| folder.file_name().is_some_and(|name| name == "data" || name.to_string_lossy().contains('='));
    whole_path.ancestors().take_while(is_part).filter_map(Path::parent).try_for_each(refuse_managed)
}

/// The Parquet files in and below a folder, with `part.2` before `part.10`, and a note on any other files.
pub fn parts(folder: &Path) -> io::Result<(Vec<PathBuf>, Option<Note>)> {
    refuse_part_of_managed(folder)?;
    let mut folders = vec![folder.to_owned()];
    let mut parts = Vec::new();
    let mut others = Vec::new();
    while let Some(folder) = folders.pop() {
        refuse_managed(&folder)?;
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let path = entry.path();
            let name = entry.file_name().to_string_lossy().into_owned();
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
