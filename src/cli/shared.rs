//! Arguments that several commands take.

use std::path::{Path, PathBuf};

use super::Console;
use super::variant::VariantChoice;
use crate::settings::{Request, parse_bytes, parse_scale};
use crate::{Advice, Device, DeviceChoice, Error, Model, ModelSet, Result, Size, Variant};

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

/// Returns what lists the built-in models after an error that says that a name is none of theirs.
pub(super) fn listing_models(console: Console) -> impl Fn(&Error) {
    move |error| {
        if matches!(error, Error::File { path, .. } if path.extension().is_none())
            && error.advice() == Some(&Advice::ListModels)
        {
            console.notice("These models are built in:");
            model_guide().lines().for_each(|line| console.notice(line));
        }
    }
}

/// People take -m for the flag that chooses a model.
pub(super) fn missing_folder(folder: Option<&Path>, model: &Path) -> Option<String> {
    let (folder, model) = (folder.filter(|folder| !folder.is_dir())?.display(), model.display());
    Some(format!("-m {folder} names no folder, so the model is {model}; -n chooses a model"))
}

impl ModelArguments {
    pub fn folder(&self) -> &Path {
        self.model_dir.as_deref().unwrap_or(Request::MODEL_FOLDER.as_ref())
    }

    /// `usual` is the name when none was given.
    pub fn family(&self, usual: &str, console: Console) -> Result<ModelSet> {
        let name = self.model.as_deref().unwrap_or(usual.as_ref());
        let built_in = self.model.is_none().then(|| ModelSet::built_in(usual)).flatten();
        let family = built_in
            .map_or_else(|| ModelSet::find(name, self.folder()).inspect_err(listing_models(console)), Ok)?;
        missing_folder(self.model_dir.as_deref(), name).inspect(|notice| console.notice(notice));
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
