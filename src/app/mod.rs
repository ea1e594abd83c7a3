//! `vkupscale view`: live upscaling in a window.
//!
//! `state` and `view` are plain data, changed by the actions that `ui` reports. `stage` compares
//! them with what is on the device and sends the difference to `worker`, whose thread paints it.
//! `shell` joins these into one frame, which `window` or `offscreen` runs.

mod canvas;
mod demo;
#[allow(unsafe_code)]
mod draw;
mod library;
pub(crate) mod offscreen;
mod player;
mod reel;
mod scene;
mod shell;
mod stage;
mod state;
mod ui;
mod view;
mod window;
mod worker;

use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use window::{run, show_error};

use crate::{DeviceChoice, Model, Result, Variant};

pub(crate) struct Config {
    /// With none, the demo plays.
    pub inputs: Vec<PathBuf>,
    /// The first is shown at the start.
    pub models: Vec<Model>,
    pub variant: Option<Variant>,
    pub device: DeviceChoice,
    pub max_device_memory: u64,
    pub max_pixels: u64,
    /// The command line's own way of making a file. Returns the path that it wrote.
    pub save: Arc<dyn Fn(SaveRequest) -> Result<PathBuf> + Send + Sync>,
}

pub(crate) struct SaveRequest {
    pub input: PathBuf,
    /// `None` leaves the name to the command line's rules.
    pub output: Option<PathBuf>,
    pub model: Model,
    pub variant: Option<Variant>,
    /// Of the device that the window is on.
    pub device_name: String,
}
