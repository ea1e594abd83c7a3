//! Picture and video files, and outputs that appear whole.

pub(crate) mod archive;
pub(crate) mod content;
pub(crate) mod destination;
pub(crate) mod document;
pub(crate) mod dvd;
pub(crate) mod numbered;
pub(crate) mod output;
pub(crate) mod picture;
pub(crate) mod readers;
pub(crate) mod record;
pub(crate) mod tool;
pub(crate) mod video;

/// Why a file cannot be read or written. The caller adds its name.
pub(crate) type Cause = Box<dyn std::error::Error + Send + Sync>;
