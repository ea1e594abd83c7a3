//! `vkupscale view`

use std::path::PathBuf;
use std::sync::Arc;

use super::Console;
use super::shared::{DeviceArguments, MemoryArguments, ModelArguments, WritingArguments};
use crate::app::{self, Config, SaveRequest};
use crate::image::Size;
use crate::job::{Fate, Naming};
use crate::media::output::Sink;
use crate::media::picture::{Format, Metadata, PictureEncoder, PictureSettings};
use crate::{Device, DeviceChoice, Error, Job, Model, Options, OutputSize, Result, Upscaler};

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
    let mut models = vec![arguments.model.one_model(console)?];
    let first = models[0].fingerprint;
    models.extend(Model::bundled_where(|_| true).filter(|model| model.fingerprint != first));
    let (device, memory, writing) = (arguments.on.device.clone(), arguments.on.memory, arguments.writing);
    let save = Arc::new(move |request| save(request, &device, memory, writing));
    let config = Config {
        inputs: arguments.inputs,
        models,
        variant: arguments.on.variant.0,
        device: arguments.on.device,
        max_device_memory: memory.max_device_memory.unwrap_or(u64::MAX),
        max_pixels: writing.max_pixels,
        save,
    };
    let Some(size) = arguments.benchmark else { return app::run(config) };

    let (pace, last_frame) = app::offscreen::measure(config, size)?;
    console.result(&pace, |pace| {
        format!("{:.1} frames a second at {size} on {}\n", pace.frames_per_second, pace.device)
    })?;
    let Some(path) = arguments.screenshot else { return Ok(()) };
    let settings =
        PictureSettings { quality: writing.quality, ..Format::of_name(&path).unwrap_or(Format::Png).into() };
    let encoder = PictureEncoder::new(settings, last_frame.format(), Metadata::default());
    Sink::File(&path.as_path().into()).fill(|output| encoder.encode(&mut last_frame.into_rows(), output))
}

fn save(
    request: SaveRequest,
    device: &DeviceChoice,
    memory: MemoryArguments,
    writing: WritingArguments,
) -> Result<PathBuf> {
    // Left to itself the command line may pick the CPU, which has no variants.
    let needs_this_device = *device == DeviceChoice::Auto && request.variant.is_some();
    let device = if needs_this_device { DeviceChoice::Name(request.device_name) } else { device.clone() };

    let target = OutputSize::Scale(request.model.scale().into());
    let options = Arc::new(writing.job_options(target));
    let naming = Naming {
        output: request.output.as_deref(),
        format: writing.format,
        target,
        options: &options,
        recursive: false,
        videos: false,
        overwrite: writing.overwrite,
        shard: Default::default(),
    };
    let item = naming.list(&[request.input])?.items.remove(0);
    match &item.fate {
        Fate::Upscale => {}
        Fate::Skip { .. } => {
            return Err(Error::file(&item.output.path, "it exists already; Shift+S saves under any name"));
        }
        Fate::Fail(error) => return Err(error.clone()),
    }
    let upscaler = Upscaler::on(
        &memory.limit(Device::open(&device)?),
        request.model,
        Options { variant: request.variant, ..Options::default() },
    );
    Job::of_item(&item, &[upscaler], &options).run()?;
    Ok(item.output.path)
}
