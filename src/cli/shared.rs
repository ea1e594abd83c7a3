//! Arguments that several commands take.

use std::path::{Path, PathBuf};

use super::Console;
use super::numbers::parse_decimal;
use super::values::{VariantChoice, formats};
use crate::listing::FormatChoice;
use crate::{Device, DeviceChoice, Error, JobOptions, Model, ModelSet, Result, Size, Variant};

pub(super) const DEFAULT_MODEL_FOLDER: &str = "models";

#[derive(Clone, clap::Args)]
pub(super) struct ModelArguments {
    /// How many times larger: any number from 1 up, as 2, 2.5x or 400% [default: 3, or a model's only scale]
    #[arg(short, long, value_parser = parse_scale)]
    pub scale: Option<f64>,
    #[arg(short = 'n', long, help = model_help())]
    pub model: Option<PathBuf>,
    /// Where a model called NAME or NAME-xSCALE is looked for first [default: models]
    #[arg(short, long)]
    pub model_dir: Option<PathBuf>,
}

/// Lists the built-in models, a line for each.
pub(super) fn model_guide() -> String {
    ModelSet::PURPOSES.map(|(name, purpose)| format!("  {name:8} {purpose}")).join("\n")
}

fn model_help() -> String {
    format!(
        "A model file (.pth, .safetensors, .onnx or .param), a name from `vkupscale models`, or one of \
         these. A,B runs A and then B [default: auto; fast with --variant, and in bench, tune and eval]\n{}",
        model_guide()
    )
}

/// `4`, `4x`, `x4` or `400%`.
fn parse_scale(text: &str) -> Result<f64, String> {
    const EXPECTED: &str = "expected a number from 1 up, as 2, 2x or 200%";
    let (number, whole) =
        text.strip_suffix('%').map_or((text.trim_matches(['x', 'X', '×']), 1.0), |rest| (rest, 100.0));
    let scale = parse_decimal(number, EXPECTED)? / whole;
    if scale >= 1.0 { Ok(scale) } else { Err(EXPECTED.into()) }
}

/// Finds the models, and lists the built-in ones if `name` is none of theirs.
pub(super) fn find_models(name: &Path, folder: &Path, console: Console) -> Result<ModelSet> {
    ModelSet::find(name, folder).inspect_err(|error| {
        if matches!(error, Error::File { path, .. } if !path.exists() && path.extension().is_none()) {
            console.notice("These models are built in:");
            model_guide().lines().for_each(|line| console.notice(line));
        }
    })
}

impl ModelArguments {
    pub fn folder(&self) -> &Path {
        self.model_dir.as_deref().unwrap_or(DEFAULT_MODEL_FOLDER.as_ref())
    }

    /// `usual` is the name when none was given.
    pub fn family(&self, usual: &str, console: Console) -> Result<ModelSet> {
        let name = self.model.as_deref().unwrap_or(usual.as_ref());
        let built_in = self.model.is_none().then(|| ModelSet::built_in(usual)).flatten();
        let family = built_in.map_or_else(|| find_models(name, self.folder(), console), Ok)?;
        if let Some(folder) = self.model_dir.as_ref().filter(|folder| !folder.is_dir()) {
            let (folder, model) = (folder.display(), name.display());
            console.notice(format_args!(
                "-m {folder} names no folder, so the model is {model}; -n chooses a model"
            ));
        }
        Ok(family)
    }

    /// Finds the one model for a command that runs a network as it is, and does not resample its result.
    pub fn one_model(&self, console: Console) -> Result<Model> {
        let family = self.family("fast", console)?;
        if !family.earlier().is_empty() {
            return Err(Error::Usage("this command runs one model, not a chain".into()));
        }
        let model = family.nearest(self.scale.unwrap_or(family.default_scale().into()));
        match self.scale {
            Some(scale) if scale != f64::from(model.scale()) => Err(Error::Usage(
                format!("{} has no scale {scale}; its nearest is {}", model.name(), model.scale()).into(),
            )),
            _ => Ok(model.clone()),
        }
    }
}

#[derive(Clone, Copy, clap::Args)]
pub(super) struct MemoryArguments {
    /// The most GPU memory to use, as 2G or 512M
    #[arg(long, value_name = "SIZE", value_parser = parse_bytes, help_heading = "Device")]
    pub max_device_memory: Option<u64>,
}

fn parse_bytes(text: &str) -> Result<u64, String> {
    const EXPECTED: &str = "expected a size such as 2G or 512M";
    let text = text.to_uppercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let shift = match unit {
        "M" | "MB" | "MIB" => Some(20),
        "G" | "GB" | "GIB" => Some(30),
        _ => None,
    };
    let bytes = parse_decimal(number, EXPECTED)? * 2f64.powi(shift.ok_or(EXPECTED)?);
    if bytes >= 1.0 { Ok(bytes as u64) } else { Err(EXPECTED.into()) }
}

impl MemoryArguments {
    pub fn limit(self, device: Device) -> Device {
        self.max_device_memory.into_iter().for_each(|bytes| device.limit_memory(bytes));
        device
    }
}

/// The arguments of commands that use one device and one variant.
#[derive(clap::Args)]
pub(super) struct DeviceArguments {
    /// Which GPU program runs the model; they differ in speed, and `auto` is the fastest
    #[arg(long, default_value = "auto")]
    pub variant: VariantChoice,
    /// `auto`, a number or part of a name from `vkupscale devices`, or `cpu`
    #[arg(short = 'g', long, default_value = "auto", allow_negative_numbers = true)]
    pub device: DeviceChoice,
    #[command(flatten)]
    pub memory: MemoryArguments,
}

/// The arguments of commands that time variants.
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
            variants.extend(device.variant_for(model, wanted)?);
        }
        Ok(variants)
    }
}

#[derive(Clone, Copy, clap::Args)]
pub(super) struct WritingArguments {
    /// The format, where the output's name does not give one [default: the input's]
    #[arg(short, long, ignore_case = true, value_parser = formats(), help_heading = "Output")]
    pub format: Option<FormatChoice>,
    /// From 1 to 100, for JPEG, AVIF and WebP [default: 92, 80, and WebP with no loss]
    #[arg(long, value_parser = clap::value_parser!(u8).range(1..=100), help_heading = "Output")]
    pub quality: Option<u8>,
    /// Leave out tags of place, time, people and devices, and convert a picture's colours to those of ordinary screens (sRGB)
    #[arg(long, help_heading = "Output")]
    pub strip: bool,
    /// Give each result its input's modification time
    #[arg(long, help_heading = "Output")]
    keep_dates: bool,
    /// Replace results that are there already, whatever they were made from
    #[arg(long, help_heading = "Output")]
    pub overwrite: bool,
    /// Refuse a picture or a result with more pixels than this
    #[arg(long, value_name = "N", default_value_t = JobOptions::default().max_pixels, help_heading = "Output")]
    pub max_pixels: u64,
}

impl WritingArguments {
    pub fn job_options(self) -> JobOptions {
        let mut options = JobOptions::default();
        (options.quality, options.strip) = (self.quality, self.strip);
        (options.keep_dates, options.max_pixels) = (self.keep_dates, self.max_pixels);
        options
    }
}
