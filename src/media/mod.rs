//! Picture and video files, and outputs that appear whole.

pub(crate) mod destination;
pub(crate) mod output;
pub(crate) mod picture;
pub(crate) mod video;
