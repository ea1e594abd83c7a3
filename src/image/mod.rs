//! Pixels in host memory: formats, colour, tiles, turns, resampling and metrics.

mod area;
pub(crate) mod bleed;
pub(crate) mod change;
pub(crate) mod colour;
pub(crate) mod cutout;
mod format;
mod frame;
mod geometry;
pub(crate) mod grain;
pub(crate) mod lettering;
pub(crate) mod margins;
pub(crate) mod metrics;
pub(crate) mod normals;
mod output_size;
pub(crate) mod planar;
mod plane;
pub(crate) mod resample;
pub(crate) mod samples;
pub(crate) mod stillness;
pub(crate) mod tile;
pub(crate) mod turn;

pub(crate) use area::{Area, Span};
pub use format::{Channels, Depth, PixelFormat};
pub use frame::Frame;
pub(crate) use frame::Rows;
pub use geometry::{Rect, Size};
pub use output_size::OutputSize;
pub use plane::{Plane, PlaneMut};
