//! `vkupscale view`

use std::path::PathBuf;
use std::sync::Arc;

use super::Console;
use super::shared::{ModelArguments, VariantChoice};
use crate::frame::Size;
use crate::viewer::{self, Config, SaveRequest};
use crate::{DeviceChoice, Model, Options, Result, Upscaler, codec};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Pictures, folders and model files [default: a moving demo]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    model: ModelArguments,
    /// The right side's GPU kernel at the start
    #[arg(long, default_value = "auto")]
    variant: VariantChoice,
    /// `auto`, or a number or part of a name from `vkupscale devices`
    #[arg(short = 'g', long, default_value = "auto", allow_negative_numbers = true)]
    device: DeviceChoice,
    /// Open no window: play the demo off screen at this input size, and report frames a second
    #[arg(long, value_name = "WIDTHxHEIGHT", conflicts_with = "inputs")]
    benchmark: Option<Size>,
    /// Keep the benchmark's last frame
    #[arg(long, value_name = "FILE", requires = "benchmark")]
    screenshot: Option<PathBuf>,
}

pub(super) fn run(arguments: Arguments, console: Console) -> Result<()> {
    let mut models = vec![arguments.model.load()?];
    let first = models[0].fingerprint;
    models.extend(Model::all_bundled().filter(|model| model.fingerprint != first));
    let device = arguments.device.clone();
    let save = Arc::new(move |request| save(request, &device));
    let config = Config {
        inputs: arguments.inputs,
        models,
        variant: arguments.variant.0,
        device: arguments.device,
        save,
    };
    let Some(size) = arguments.benchmark else { return viewer::run(config) };

    let (pace, last_frame) = viewer::offscreen::measure(config, size)?;
    console.result(&pace, |pace| {
        format!("{:.1} frames a second at {size} on {}\n", pace.frames_per_second, pace.device)
    })?;
    arguments.screenshot.map_or(Ok(()), |path| codec::write(&path, &last_frame))
}

fn save(request: SaveRequest, device: &DeviceChoice) -> Result<PathBuf> {
    // Left to itself the command line may pick the CPU, which has no variants.
    let needs_this_device = *device == DeviceChoice::Auto && request.variant.is_some();
    let device = if needs_this_device { DeviceChoice::Name(request.device_name) } else { device.clone() };
    let output =
        request.output.unwrap_or_else(|| super::upscale::beside(&request.input, request.model.scale()));
    let mut upscaler =
        Upscaler::new(request.model, Options { device, variant: request.variant, ..Options::default() })?;
    codec::write(&output, &upscaler.upscale(&codec::read(&request.input)?)?)?;
    Ok(output)
}
