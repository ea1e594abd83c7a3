//! Arguments that several commands take.

use std::path::PathBuf;

use super::Console;
use super::values::VariantChoice;
use crate::image::{Depth, Size};
use crate::upscale::Compiled;

use crate::media::picture::{Format, MAX_PIXELS};
use crate::model::ModelSet;
use crate::{Device, DeviceChoice, Error, JobOptions, Model, OutputSize, Result, Variant};

pub(super) const DEFAULT_MODEL_FOLDER: &str = "models";

#[derive(Clone, clap::Args)]
pub(super) struct ModelArguments {
    /// How many times larger: any number from 1 up [default: 3, or a model file's own]
    #[arg(short, long, value_parser = parse_scale)]
    pub scale: Option<f64>,
    /// `fast`, `quality`, `restore`, a .pth, .safetensors, .onnx or .param file, or a name from
    /// `vkupscale models`; A,B runs A and then B
    #[arg(short = 'n', long, default_value = "fast")]
    pub model: PathBuf,
    /// Where a model called NAME or NAME-xSCALE is looked for first [default: models]
    #[arg(short, long)]
    pub model_dir: Option<PathBuf>,
}

fn parse_scale(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|scale: &f64| scale.is_finite() && *scale >= 1.0)
        .ok_or("expected a number from 1 up".into())
}

impl ModelArguments {
    pub fn family(&self, console: Console) -> Result<ModelSet> {
        let family =
            ModelSet::find(&self.model, self.model_dir.as_deref().unwrap_or(DEFAULT_MODEL_FOLDER.as_ref()))?;
        if let Some(folder) = self.model_dir.as_ref().filter(|folder| !folder.is_dir()) {
            let (folder, model) = (folder.display(), self.model.display());
            console.notice(format_args!(
                "-m {folder} names no folder, so the model is {model}; -n chooses a model"
            ));
        }
        Ok(family)
    }

    /// For commands that run a network as it is, and do not resample its result.
    pub fn one_model(&self, console: Console) -> Result<Model> {
        let family = self.family(console)?;
        if !family.earlier().is_empty() {
            return Err(Error::Usage("this command runs one model, not a chain".into()));
        }
        let model = family.nearest(self.scale.unwrap_or(family.default_scale().into()));
        match self.scale {
            Some(scale) if scale != f64::from(model.scale()) => Err(Error::Usage(format!(
                "{} has no scale {scale}; its nearest is {}",
                model.name(),
                model.scale()
            ))),
            _ => Ok(model.clone()),
        }
    }
}

#[derive(Clone, Copy, clap::Args)]
pub(super) struct MemoryArguments {
    /// The most GPU memory to use, as 2G or 512M.
    #[arg(long, value_name = "SIZE", value_parser = parse_bytes, help_heading = "Device")]
    pub max_device_memory: Option<u64>,
}

fn parse_bytes(text: &str) -> Result<u64, String> {
    let text = text.to_uppercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let shift = match unit {
        "M" | "MB" | "MIB" => Some(20),
        "G" | "GB" | "GIB" => Some(30),
        _ => None,
    };
    let bytes = number
        .trim()
        .parse::<f64>()
        .ok()
        .zip(shift)
        .map(|(number, shift)| (number * 2f64.powi(shift)) as u64);
    bytes.filter(|&bytes| bytes > 0).ok_or("expected a size such as 2G or 512M".into())
}

impl MemoryArguments {
    pub fn limit(self, device: Device) -> Device {
        self.max_device_memory.into_iter().for_each(|bytes| device.limit_memory(bytes));
        device
    }
}

/// For commands that use one device and one kernel.
#[derive(clap::Args)]
pub(super) struct DeviceArguments {
    /// The GPU kernel
    #[arg(long, default_value = "auto")]
    pub variant: VariantChoice,
    /// `auto`, a number or part of a name from `vkupscale devices`, or `cpu`
    #[arg(short = 'g', long, default_value = "auto", allow_negative_numbers = true)]
    pub device: DeviceChoice,
    #[command(flatten)]
    pub memory: MemoryArguments,
}

/// For commands that time kernels.
#[derive(clap::Args)]
pub(super) struct MeasuringArguments {
    /// Which variants, with commas between [default: all that the device can run]
    #[arg(long, value_delimiter = ',')]
    variant: Vec<VariantChoice>,
    /// The input's size
    #[arg(long, default_value = "1280x720")]
    pub size: Size,
    #[command(flatten)]
    pub model: ModelArguments,
    /// `auto`, a number or part of a name from `vkupscale devices`, or `cpu`
    #[arg(short = 'g', long, default_value = "auto", allow_negative_numbers = true)]
    pub device: DeviceChoice,
    #[command(flatten)]
    pub memory: MemoryArguments,
}

impl MeasuringArguments {
    /// The variants named, with `auto` resolved.
    pub fn variants(&self, device: &Device, model: &Model) -> Result<Vec<Variant>> {
        let mut variants = Vec::new();
        for &VariantChoice(wanted) in &self.variant {
            variants.extend(Compiled::new(device, model, wanted, Depth::Eight)?.variant());
        }
        Ok(variants)
    }
}

#[derive(Clone, Copy, clap::Args)]
pub(super) struct WritingArguments {
    /// The format, where the output's name does not give one [default: the input's]
    #[arg(short, long, ignore_case = true, help_heading = "Output")]
    pub format: Option<Format>,
    /// JPEG quality [default: 92]
    #[arg(long, value_parser = clap::value_parser!(u8).range(1..=100), help_heading = "Output")]
    pub quality: Option<u8>,
    /// Write no metadata, and convert the colours to sRGB
    #[arg(long, help_heading = "Output")]
    pub strip: bool,
    /// Replace outputs whose names were derived, instead of skipping them
    #[arg(long, help_heading = "Output")]
    pub overwrite: bool,
    /// Refuse a picture or a result with more pixels than this
    #[arg(long, value_name = "N", default_value_t = MAX_PIXELS, help_heading = "Output")]
    pub max_pixels: u64,
}

impl WritingArguments {
    pub fn quality(self) -> u8 {
        self.quality.unwrap_or(JobOptions::default().quality)
    }

    pub fn job_options(self, size: OutputSize) -> JobOptions {
        let Self { strip, max_pixels, .. } = self;
        JobOptions { size: Some(size), quality: self.quality(), strip, max_pixels, ..JobOptions::default() }
    }
}

#[derive(clap::Args)]
pub(super) struct VideoArguments {
    /// Take interlaced frames as they are
    #[arg(long, help_heading = "Video")]
    no_deinterlace: bool,
    /// Carry on where ffmpeg reports damage in the input
    #[arg(long, help_heading = "Video")]
    ignore_damage: bool,
    /// An ffmpeg encoder [default: libx264, libx265 for 10 bits, libvpx-vp9 for WebM]
    #[arg(long, help_heading = "Video")]
    codec: Option<String>,
    /// The encoder's constant rate factor; lower is better [default: 18, 20 or 28 for those]
    #[arg(long, help_heading = "Video")]
    crf: Option<f32>,
    /// A further option for the encoder, such as preset=slow; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_option, help_heading = "Video")]
    ffmpeg_option: Vec<[String; 2]>,
    /// The most work that an interruption may cost, in seconds
    #[arg(long, value_name = "N", default_value_t = JobOptions::default().segment_seconds, help_heading = "Video")]
    segment_seconds: u32,
}

fn parse_option(text: &str) -> Result<[String; 2], String> {
    let (name, value) =
        text.split_once('=').filter(|parts| !parts.0.is_empty()).ok_or("expected NAME=VALUE")?;
    Ok([name.into(), value.into()])
}

impl VideoArguments {
    pub fn added_to(self, options: JobOptions) -> JobOptions {
        let Self {
            no_deinterlace,
            ignore_damage,
            codec,
            crf,
            ffmpeg_option: encoder_options,
            segment_seconds,
        } = self;
        JobOptions {
            deinterlace: !no_deinterlace,
            ignore_damage,
            codec,
            crf,
            encoder_options,
            segment_seconds,
            ..options
        }
    }
}
