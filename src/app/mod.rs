//! `vkupscale view`: the desktop application.
//!
//! `ui` lays out the controls, which change the `state` or report actions. `feed` supplies the picture on
//! show, `preview` keeps it upscaled as the state asks, and `worklist` saves files. None of them makes the window
//! wait. `shell` joins them into one frame, which `window` or `offscreen` runs.

#[macro_use]
mod language;

mod action;
mod choices;
mod clipboard;
mod comparison;
mod devices;
mod dialogs;
mod effects;
mod engine;
mod estimate;
mod feed;
#[cfg(target_os = "macos")]
#[allow(unsafe_code)]
mod finder;
mod mailbox;
mod model_menu;
pub(crate) mod offscreen;
mod presets;
mod preview;
mod selection;
mod settings;
mod shell;
mod state;
mod storage;
mod thumbnails;
mod ui;
mod window;
mod worklist;

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub(crate) use window::{run, show_error};

use crate::listing::FormatChoice;
use crate::{DeviceChoice, JobOptions, ModelSet, Variant};

/// What the command line says. Whatever is set here wins over what was remembered.
#[cfg_attr(test, derive(Default))]
pub(crate) struct Config {
    /// The files to open. If there are none, the demo plays.
    pub inputs: Vec<PathBuf>,
    /// The models to start with, and the name that they were found by.
    pub model: Option<(PathBuf, ModelSet)>,
    pub model_folder: PathBuf,
    pub scale: Option<f64>,
    pub variant: Option<Variant>,
    pub device: DeviceChoice,
    pub max_device_memory: u64,
    pub format: Option<FormatChoice>,
    pub overwrite: bool,
    pub options: JobOptions,
}

/// Locks `mutex` even if a thread panicked with it, since nothing here is left inconsistent by that.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
