//! `vkupscale INPUT`

use std::path::PathBuf;

use super::Console;
use super::shared::{ModelArguments, VariantChoice};
use crate::{DeviceChoice, Edge, Error, Options, Result, Upscaler, codec};

#[derive(clap::Args)]
#[group(id = "upscale")]
pub(super) struct Arguments {
    /// A PNG or JPEG picture
    #[arg(required = true)]
    input: Option<PathBuf>,
    /// Where to write [default: beside the input, as NAME_x3.EXT]
    #[arg(short, long)]
    output: Option<PathBuf>,
    #[command(flatten)]
    model: ModelArguments,
    /// The GPU kernel
    #[arg(long, default_value = "auto")]
    variant: VariantChoice,
    /// `auto`, a number or part of a name from `vkupscale devices`, or `cpu`
    #[arg(short = 'g', long, default_value = "auto", allow_negative_numbers = true)]
    device: DeviceChoice,
    /// Tile edge in input pixels; 0 is automatic
    #[arg(short, long, default_value_t = 0)]
    tile: u32,
    /// What lies beyond the picture's border
    #[arg(long, default_value = "clamp")]
    edge: Edge,
}

pub(super) fn run(arguments: Arguments, console: Console) -> Result<()> {
    let (model, input) = (arguments.model.load()?, arguments.input.unwrap_or_default());
    let output = arguments.output.unwrap_or_else(|| beside(&input, model.scale()));
    let frame = codec::read(&input)?;
    if output.canonicalize().ok() == input.canonicalize().ok() {
        return Err(Error::file(&output, "an input is never replaced"));
    }
    let is_automatic = arguments.device == DeviceChoice::Auto;
    let options = Options {
        device: arguments.device,
        variant: arguments.variant.0,
        edge: arguments.edge,
        tile: arguments.tile,
    };
    let mut upscaler = Upscaler::new(model, options)?;
    let variant = upscaler.variant_for(&frame)?;
    if is_automatic && upscaler.is_on_cpu() {
        console.notice("no Vulkan GPU was found, so the CPU is doing the work");
    }
    console.detail(format_args!(
        "{} on {}",
        variant.map_or("fp32", |variant| variant.name()),
        upscaler.device_name()
    ));
    codec::write(&output, &upscaler.upscale(&frame)?)
}

pub(super) fn beside(input: &std::path::Path, scale: u32) -> PathBuf {
    let mut name = input.file_stem().unwrap_or_default().to_owned();
    name.push(format!("_x{scale}."));
    name.push(input.extension().unwrap_or("png".as_ref()));
    input.with_file_name(name)
}
