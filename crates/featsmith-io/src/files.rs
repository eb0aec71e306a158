//! Whole files: atomic writes, and the model file.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use featsmith::model::Model;
use tempfile::TempPath;

use crate::error::{Error, Result};

/// The latest drafts of this process. Those that were committed or dropped are gone from the disk.
static DRAFTS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// A file that takes its name only when it is complete. Dropping it leaves what was there before.
pub struct AtomicFile {
    file: File,
    /// The draft and its final place; `None` for a device or pipe, which is written directly.
    draft: Option<(TempPath, PathBuf)>,
    path: PathBuf,
}

impl AtomicFile {
    /// Starts a draft beside `path`, so that it fails now if the place cannot be written.
    pub fn create(path: &Path) -> Result<Self> {
        Self::start(path).map_err(Error::io("write", path))
    }

    fn start(path: &Path) -> io::Result<Self> {
        let existing = fs::metadata(path).ok();
        if let Some(existing) = &existing {
            // Renaming would replace even a file that is protected from writing, so ask the system first.
            let file = File::options().write(true).open(path)?;
            if !existing.is_file() {
                return Ok(Self { file, draft: None, path: path.to_owned() });
            }
        } else if path.as_os_str().to_string_lossy().ends_with(std::path::is_separator) || path.file_name().is_none() {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "that is not the name of a file"));
        }
        // A link keeps pointing at the new content.
        let place = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let folder = place.parent().unwrap_or(&place);
        // Made with `File`'s own options, the draft gets the permissions of any new file.
        let open = |draft: &Path| {
            let draft = draft.to_owned();
            let mut drafts = DRAFTS.lock().unwrap_or_else(PoisonError::into_inner);
            let file = File::options().write(true).create_new(true).open(&draft)?;
            drafts.retain(|earlier| earlier.exists());
            drafts.push(draft);
            Ok(file)
        };
        let (file, draft) = tempfile::Builder::new().prefix(".featsmith-").make_in(folder, open)?.into_parts();
        if let Some(existing) = existing {
            file.set_permissions(existing.permissions())?;
        }
        Ok(Self { file, draft: Some((draft, place)), path: path.to_owned() })
    }

    /// Removes every draft, for a process that is about to end without dropping them. No other can be started after it.
    pub fn abandon_all() {
        let drafts = DRAFTS.lock().unwrap_or_else(PoisonError::into_inner);
        drafts.iter().for_each(|draft| _ = fs::remove_file(draft));
        std::mem::forget(drafts);
    }

    /// Gives the draft its name.
    pub fn commit(self) -> Result<()> {
        let Some((draft, place)) = self.draft else { return Ok(()) };
        let renamed = self.file.sync_all().and_then(|()| draft.persist(place).map_err(|failure| failure.error));
        renamed.map_err(Error::io("write", &self.path))
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// Writes a whole file, or leaves what was there.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut file = AtomicFile::create(path)?;
    file.write_all(bytes).map_err(Error::io("write", path))?;
    file.commit()
}

/// Writes the model file.
pub fn save_model(model: &Model, path: &Path) -> Result<()> {
    write_atomically(path, (model.to_json() + "\n").as_bytes())
}

/// Reads a model file.
pub fn load_model(path: &Path) -> Result<Model> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|mut file| {
        // A table given in the model's place may be huge, and its first bytes tell.
        Read::take(&mut file, 1024).read_to_end(&mut bytes)?;
        if decoded(&bytes).trim_start().starts_with('{') { file.read_to_end(&mut bytes) } else { Ok(0) }
    });
    read.map_err(Error::io("read", path))?;
    let named = |error| featsmith::Error::Model(format!("{}: {error}", path.display()));
    Ok(Model::from_json(&decoded(&bytes)).map_err(named)?)
}

/// UTF-8, or the UTF-16 that a Windows editor marks with a BOM.
fn decoded(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}
