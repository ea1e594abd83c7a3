//! What can go wrong, sorted by who can put it right.

use std::fmt::Display;
use std::path::{Path, PathBuf};

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a job failed. Each message names the file or device, and the cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A picture or a model cannot be read, or an output cannot be written.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file at fault.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// The request makes no sense, whatever the files or the device.
    #[error("{0}")]
    Usage(String),
    /// The device failed, or cannot do what was asked.
    #[error("{0}")]
    Device(String),
    /// The device ran out of memory.
    #[error("{0}")]
    DeviceMemory(String),
}

impl Error {
    pub(crate) fn file(path: &Path, cause: impl Display) -> Self {
        Self::File { path: path.to_owned(), cause: cause.to_string() }
    }
}
