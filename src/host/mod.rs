//! What any part may need of the machine that it runs on.

pub(crate) mod cache;
pub(crate) mod memory;
pub(crate) mod text;

use std::io;
use std::path::{Path, PathBuf};

use crate::Error;

/// What is directly in a folder and `is_wanted`, by name.
pub(crate) fn files_in(folder: &Path, is_wanted: fn(&Path) -> bool) -> crate::Result<Vec<PathBuf>> {
    let listed = std::fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>());
    let mut files = listed.map_err(|error| Error::file(folder, error))?;
    files.retain(|path| is_wanted(path));
    files.sort();
    Ok(files)
}
