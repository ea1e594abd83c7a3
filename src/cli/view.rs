//! `vkupscale view`

use std::path::PathBuf;

use super::Console;
use super::shared::{DeviceArguments, ModelArguments, WritingArguments};
use crate::app::{self, Config};
use crate::{Result, Size, picture};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Pictures, folders, clips and model files; `-` is Y4M on standard input [default: a moving demo]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    model: ModelArguments,
    #[command(flatten)]
    on: DeviceArguments,
    #[command(flatten)]
    writing: WritingArguments,
    /// Open no window: play the demo off screen at this input size, and report frames a second
    #[arg(long, value_name = "WIDTHxHEIGHT", conflicts_with = "inputs")]
    benchmark: Option<Size>,
    /// Keep the benchmark's last frame
    #[arg(long, value_name = "FILE", requires = "benchmark")]
    screenshot: Option<PathBuf>,
}

pub(super) fn run(arguments: Arguments, console: Console) -> Result<()> {
    let Arguments { model, on, writing, .. } = &arguments;
    let config = Config {
        inputs: arguments.inputs.clone(),
        model: model
            .model
            .clone()
            .map(|name| model.family("auto", console).map(|models| (name, models)))
            .transpose()?,
        model_folder: model.folder().into(),
        scale: model.scale,
        variant: on.variant.0,
        device: on.device.clone(),
        max_device_memory: on.memory.max_device_memory.unwrap_or(u64::MAX),
        format: writing.format,
        overwrite: writing.overwrite,
        options: writing.job_options(),
    };
    let Some(size) = arguments.benchmark else { return app::run(config) };

    let (pace, last_frame) = app::offscreen::measure(config, size)?;
    console.result(&pace, |pace| {
        format!("{:.1} frames a second at {size} on {}\n", pace.frames_per_second, pace.device)
    })?;
    arguments.screenshot.as_ref().map_or(Ok(()), |path| picture::write(last_frame, path, writing.quality))
}
