//! Pixels in host memory: formats, colour, tiles, turns, resampling and metrics.

pub(crate) mod bleed;
mod format;
mod frame;
mod geometry;
pub(crate) mod metrics;
pub(crate) mod planar;
pub(crate) mod resample;
pub(crate) mod samples;
pub(crate) mod tile;
pub(crate) mod turn;
pub(crate) mod ycbcr;

pub use format::{Channels, Depth, PixelFormat};
pub use frame::Frame;
pub(crate) use frame::Rows;
pub(crate) use geometry::{Rect, Size};
