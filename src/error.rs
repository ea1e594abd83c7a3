//! What can go wrong, sorted by who can put it right.

use std::path::{Path, PathBuf};

use crate::{Advice, Message};

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a job failed. Each message names the file or device, and the cause.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A picture or a model cannot be read, or an output cannot be written.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file at fault.
        path: PathBuf,
        /// What is wrong with it.
        cause: Message,
    },
    /// The request makes no sense, whatever the files or the device.
    #[error("{0}")]
    Usage(Message),
    /// The device failed, or cannot do what was asked.
    #[error("{0}")]
    Device(Message),
    /// The device ran out of memory.
    #[error("{0}")]
    DeviceMemory(Message),
    /// A picture does not fit in the host's memory.
    #[error("{0}")]
    HostMemory(Message),
    /// The run's [`crate::Control`] was cancelled.
    #[error("it was cancelled")]
    Cancelled,
}

impl Error {
    /// Makes an error that blames the file at `path`.
    pub fn file(path: &Path, cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        let cause = cause.into().downcast().map_or_else(|other| other.to_string().into(), |own| *own);
        Self::File { path: path.to_owned(), cause }
    }

    /// Returns what the user could do about it, if that is known.
    pub fn advice(&self) -> Option<&Advice> {
        match self {
            Self::File { cause, .. } | Self::Usage(cause) | Self::Device(cause) => cause.advice(),
            _ => None,
        }
    }

    /// Whether the device is at fault, so that the next picture would fail in the same way.
    pub fn is_of_device(&self) -> bool {
        matches!(self, Self::Device(_) | Self::DeviceMemory(_))
    }

    /// Names the picture in an error that is its own but does not say so.
    pub(crate) fn concerning(self, path: &Path) -> Self {
        if let Self::HostMemory(cause) = self { Self::file(path, cause) } else { self }
    }
}
