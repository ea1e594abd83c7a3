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
//! [`Upscaler::run`] takes borrowed pixels and any size, a [`Job`] upscales a file, and a [`Batch`] does
//! whole folders. `docs/library.md` is a tour, and `docs/architecture.md` explains how the modules fit together.

#![warn(missing_docs, clippy::undocumented_unsafe_blocks)]
#![deny(unsafe_code)]
// A few helpers of the engine serve only the window.
#![cfg_attr(not(feature = "viewer"), allow(dead_code, unused_imports))]

#[macro_use]
mod message;

// These two are tested in `tests/layout.rs`, which compiles them against the public API alone.
#[cfg(all(feature = "viewer", not(test)))]
mod app;
#[cfg(not(test))]
mod cli;

pub mod bench;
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

#[cfg(not(test))]
pub use cli::run_command_line;
#[cfg(all(feature = "viewer", not(test)))]
pub use cli::run_window;
pub use error::{Error, Result};
pub use gpu::DeviceChoice;
pub use gpu::caps::DeviceKind;
pub use gpu::kernel::{Unsupported, Variant};
pub use host::{Control, Progress};
pub use job::settings::{Preset, Settings};
pub use job::{
    Batch, Compared, Job, JobOptions, Outcome, Prediction, Queue, Spreads, Texture, Watch, compare,
};
pub use media::picture::DdsKind;
pub use media::video::{Crop, Deinterlace, Interpolation, Shard};
pub use message::{Advice, Message};
pub use model::{Model, ModelInfo, ModelSet, ModelSummary, Route};
pub use upscale::{Alpha, Device, DeviceInfo, Layer, Moment, Options, Preview, Upscaler};

pub use self::image::colour::Ycbcr;
pub use self::image::planar::{Image, PlanarFormat};
pub use self::image::tile::Edge;
pub use self::image::{Channels, Depth, Frame, OutputSize, PixelFormat, Plane, PlaneMut, Rect, Size};

pub use host::text;

/// The models that can be downloaded.
pub mod catalogue {
    pub use crate::job::download;
    pub use crate::model::catalogue::{CatalogueEntry, entries};
    pub use crate::model::folders::own as folder;
}

/// Finds the inputs that files and folders stand for, and names their results.
pub mod listing {
    pub use crate::job::{Decision, Event, FormatChoice, Found, Item, Listing, Medium, Reason};
}

/// What goes with [`Settings`].
pub mod settings {
    pub use crate::job::settings::{Request, Takes, parse_bytes, parse_scale};
}

/// Picture files, outside any job.
pub mod picture {
    pub use crate::image::samples::Scenery;
    pub use crate::job::playback::{Page, read_for_display};
    pub use crate::media::picture::{Format, pictures_in, read_pixels, write};
}

/// What a program needs in order to start and end tidily.
pub mod process {
    pub use crate::gpu::vk::{check_validation, has_any_hung};
    pub use crate::media::output::{abandon_all, write_file};
    pub use crate::media::picture::keep_quiet_about_caught_panics;
    pub use crate::media::tool::kill_all;
}

/// Video files, outside any job.
pub mod video {
    pub use crate::host::advice::ffmpeg_install_command;
    pub use crate::image::change::drawings_around;
    pub use crate::job::playback::{SoundReader, VideoInfo, VideoReader};
    pub use crate::media::tool::has_ffmpeg;
    pub use crate::media::video::{Container, SECOND, is_video, nearest_ratio, parse_ratio};
}
