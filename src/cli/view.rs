//! `vkupscale view`

use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use super::Console;
use super::shared::{DeviceArguments, ModelArguments};
use crate::app::{self, Config};
use crate::listing::FormatChoice;
use crate::picture::{self, Format};
use crate::video::Container;
use crate::{JobOptions, Result, Size};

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

#[derive(Clone, Copy, clap::Args)]
struct WritingArguments {
    /// The format, where the output's name does not give one [default: the input's]
    #[arg(short, long, ignore_case = true, value_parser = formats(), help_heading = "Output")]
    format: Option<FormatChoice>,
    /// From 1 to 100, for JPEG, AVIF and WebP [default: 92, 80, and WebP with no loss]
    #[arg(long, value_parser = clap::value_parser!(u8).range(1..=100), help_heading = "Output")]
    quality: Option<u8>,
    /// Leave out tags of place, time, people and devices, and convert a picture's colours to those of ordinary screens (sRGB)
    #[arg(long, help_heading = "Output")]
    strip: bool,
    /// Give each result its input's modification time
    #[arg(long, help_heading = "Output")]
    keep_dates: bool,
    /// Replace results that are there already, whatever they were made from
    #[arg(long, help_heading = "Output")]
    overwrite: bool,
    /// Refuse a picture or a result with more pixels than this
    #[arg(long, value_name = "N", default_value_t = JobOptions::default().max_pixels, help_heading = "Output")]
    max_pixels: u64,
}

impl WritingArguments {
    fn job_options(self) -> JobOptions {
        let mut options = JobOptions::default();
        (options.quality, options.strip) = (self.quality, self.strip);
        (options.keep_dates, options.max_pixels) = (self.keep_dates, self.max_pixels);
        options
    }
}

fn formats() -> impl TypedValueParser<Value = FormatChoice> {
    let names =
        "png jpg webp avif tiff bmp tga dds gif mkv mp4 mov webm y4m".split(' ').map(|name| match name {
            "jpg" => PossibleValue::new(name).alias("jpeg"),
            "tiff" => PossibleValue::new(name).alias("tif"),
            _ => name.into(),
        });
    PossibleValuesParser::new(names).map(|extension| {
        let name = std::path::Path::new("a").with_extension(extension);
        let video = Container::of_name(&name).map(FormatChoice::Video);
        Format::of_name(&name).map(FormatChoice::Picture).or(video).expect("clap has checked it")
    })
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
