//! `vkupscale eval DIR`

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::Console;
use super::shared::{DeviceArguments, ModelArguments};
use crate::bench::{self, Score};
use crate::{Error, Options, Result, Upscaler, picture};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A folder of ground-truth pictures
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    model: ModelArguments,
    #[command(flatten)]
    on: DeviceArguments,
}

/// `docs/cli.md` defines the fields.
#[derive(Serialize)]
struct Report {
    model: String,
    scale: u32,
    mean: Row,
    pictures: Vec<Row>,
}

#[derive(Serialize)]
struct Row {
    name: String,
    bicubic: Score,
    upscaled: Score,
}

pub(super) fn run(arguments: Arguments, console: Console) -> Result<()> {
    let (model, folder) = (arguments.model.one_model(console)?, &arguments.folder);
    let paths = picture::pictures_in(folder)?;
    if paths.is_empty() {
        return Err(Error::file(folder, "the folder holds no pictures"));
    }
    let device = arguments.on.memory.limit(crate::Device::open(&arguments.on.device)?);
    #[allow(clippy::field_reassign_with_default, reason = "other crates cannot write it as a literal")]
    let options = {
        let mut options = Options::default();
        options.variant = arguments.on.variant.0;
        options
    };
    let upscaler = Upscaler::on(&device, model.clone(), options);
    let pictures = paths.iter().map(|path| measure(path, &upscaler)).collect::<Result<Vec<_>>>()?;
    let mean = |pick: fn(&Row) -> Score| {
        let average = |field: fn(Score) -> f64| {
            pictures.iter().map(pick).map(field).sum::<f64>() / pictures.len() as f64
        };
        Score { psnr: average(|score| score.psnr), ssim: average(|score| score.ssim) }
    };
    let mean =
        Row { name: "mean".into(), bicubic: mean(|row| row.bicubic), upscaled: mean(|row| row.upscaled) };
    console.result(&Report { model: model.name().into(), scale: model.scale(), mean, pictures }, table)
}

fn measure(path: &Path, upscaler: &Upscaler) -> Result<Row> {
    let scores = bench::restore(upscaler, &picture::read_pixels(path)?)?;
    let [bicubic, upscaled] =
        scores.ok_or_else(|| Error::file(path, "the picture is too small to measure"))?;
    Ok(Row { name: path.file_name().unwrap_or_default().to_string_lossy().into(), bicubic, upscaled })
}

fn table(report: &Report) -> String {
    let width = report.pictures.iter().map(|row| row.name.chars().count()).fold(7, usize::max);
    let model = format!("{} x{}", report.model, report.scale);
    let mut text = format!("{:width$}  bicubic dB    SSIM  {model:>14} dB    SSIM    gain\n", "picture");
    for Row { name, bicubic, upscaled } in report.pictures.iter().chain([&report.mean]) {
        let gain = upscaled.psnr - bicubic.psnr;
        text += &format!(
            "{name:width$}  {:>10.2}  {:.4}  {:>17.2}  {:.4}  {gain:>+6.2}\n",
            bicubic.psnr, bicubic.ssim, upscaled.psnr, upscaled.ssim
        );
    }
    text
}
