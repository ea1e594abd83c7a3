//! A neural picture upscaler on Vulkan compute, with a CPU back end for machines without it.
//!
//! ```
//! use vkupscale::{Frame, Model, Options, PixelFormat, Upscaler};
//!
//! let small = Frame::new(2, 1, PixelFormat::RGB8, vec![255, 0, 0, 0, 0, 255])?;
//! let mut upscaler = Upscaler::new(Model::bundled("fast", 3)?, Options::default())?;
//! let large = upscaler.upscale(&small)?;
//! assert_eq!((large.width(), large.height()), (6, 3));
//! # Ok::<(), vkupscale::Error>(())
//! ```
//!
//! `docs/architecture.md` explains how the modules fit together.

#![warn(missing_docs, clippy::undocumented_unsafe_blocks)]
#![deny(unsafe_code)]
// The lower tiers have a few parts that only the window uses.
#![cfg_attr(not(feature = "viewer"), allow(dead_code, unused_imports))]

mod batch;
mod bench;
mod bleed;
mod caps;
mod cli;
mod codec;
mod cpu;
mod destination;
mod engine;
mod error;
mod frame;
mod kernel;
mod memory;
mod model;
mod plan;
mod quality;
mod resample;
mod sample;
mod store;
#[cfg(test)]
mod testing;
mod text;
mod tile;
mod tune;
mod turn;
mod upscaler;
mod video;
#[cfg(feature = "viewer")]
mod viewer;
#[allow(unsafe_code)]
mod vk;
mod ycbcr;

pub use cli::run_command_line;
pub use engine::DeviceChoice;
pub use error::{Error, Result};
pub use frame::{Channels, Depth, Frame, PixelFormat};
pub use kernel::Variant;
pub use model::Model;
pub use tile::Edge;
pub use upscaler::{Options, Upscaler};
