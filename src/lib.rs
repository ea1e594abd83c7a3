//! A neural picture upscaler on Vulkan compute, with a CPU back end for machines without it.
//!
//! ```
//! use vkupscale::{Frame, Model, Options, PixelFormat, Upscaler};
//!
//! let small = Frame::new(2, 1, PixelFormat::RGB8, vec![255, 0, 0, 0, 0, 255])?;
//! let upscaler = Upscaler::new(Model::bundled("fast", 3)?, Options::default())?;
//! let large = upscaler.upscale(&small)?;
//! assert_eq!((large.width(), large.height()), (6, 3));
//! # Ok::<(), vkupscale::Error>(())
//! ```
//!
//! [`Upscaler::run`] takes borrowed pixels and any size, a [`Job`] upscales a file, and a [`Queue`] runs
//! many. `docs/library.md` is a tour, and `docs/architecture.md` explains how the modules fit together.

#![warn(missing_docs, clippy::undocumented_unsafe_blocks)]
#![deny(unsafe_code)]
// The lower tiers have a few parts that only the window uses.
#![cfg_attr(not(feature = "viewer"), allow(dead_code, unused_imports))]

#[cfg(feature = "viewer")]
mod app;
mod bench;
mod cli;
mod cpu;
#[cfg(feature = "viewer")]
#[allow(unsafe_code)]
pub mod display;
mod error;
mod gpu;
mod host;
mod image;
mod job;
mod media;
mod model;
#[cfg(test)]
mod testing;
mod upscale;

#[cfg(feature = "viewer")]
pub use cli::run_window;
pub use cli::{run_command_line, run_command_line_with};
pub use error::{Error, Result};
pub use gpu::DeviceChoice;
pub use gpu::caps::DeviceKind;
pub use gpu::kernel::{Unsupported, Variant};
pub use host::{Control, Progress};
pub use job::{Job, JobOptions, Outcome, Queue};
pub use media::video::{Crop, Deinterlace, Shard};
pub use model::{Model, ModelInfo, ModelSet, Route};
pub use upscale::{Alpha, Device, DeviceInfo, Layer, Options, Preview, Upscaler};

pub use self::image::colour::Ycbcr;
pub use self::image::planar::{Image, PlanarFormat};
pub use self::image::tile::Edge;
pub use self::image::{Channels, Depth, Frame, OutputSize, PixelFormat, Plane, PlaneMut, Rect, Size};
