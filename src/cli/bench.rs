//! `vkupscale bench`

use std::path::PathBuf;

use super::Console;
use super::shared::{ModelArguments, VariantChoice};
use crate::bench::chart::{self, Peer};
use crate::bench::{self, Report};
use crate::engine::Backend;
use crate::frame::{Depth, Size};
use crate::{DeviceChoice, Error, Result, store};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Which variants, with commas between [default: all that the device can run]
    #[arg(long, value_delimiter = ',')]
    variant: Vec<VariantChoice>,
    /// The input's size
    #[arg(long, default_value = "1280x720")]
    size: Size,
    #[command(flatten)]
    model: ModelArguments,
    /// `auto`, a number or part of a name from `vkupscale devices`, or `cpu`
    #[arg(short = 'g', long, default_value = "auto", allow_negative_numbers = true)]
    device: DeviceChoice,
    /// Also draw the times as an SVG chart
    #[arg(long, value_name = "FILE.svg")]
    chart: Option<PathBuf>,
    /// Add another program's time to the chart
    #[arg(long, value_name = "NAME=MS", requires = "chart")]
    peer: Vec<Peer>,
}

pub(super) fn run(arguments: Arguments, console: Console) -> Result<()> {
    let model = arguments.model.one_model()?;
    let mut backend = Backend::open(&arguments.device)?;
    let mut variants = Vec::new();
    for VariantChoice(wanted) in arguments.variant {
        variants.extend(match &mut backend {
            Backend::Gpu(gpu) => Some(gpu.choose(&model, wanted, Depth::Eight)?),
            Backend::Cpu(_) => wanted,
        });
    }
    let report = bench::run(&mut backend, &model, arguments.size, &variants)?;
    report.variants.iter().flat_map(|row| &row.compiler_report).for_each(|line| console.detail(line));
    console.result(&report, table)?;
    let Some(path) = arguments.chart else { return Ok(()) };
    store::write_whole(&path, chart::svg(&report, &arguments.peer).as_bytes())
        .map_err(|error| Error::file(&path, error))
}

fn table(report: &Report) -> String {
    let Report { device, model, scale, width, height, peak_tflops: peaks, .. } = report;
    let figure = |value: Option<f64>, unit: &str| match value {
        Some(value) => format!("{value:.*}{unit}", if value < 1.0 { 3 } else { 1 }),
        None => "-".into(),
    };
    let [fp32, fp16, matrix] =
        [peaks.fma_fp32, peaks.fma_fp16, peaks.matrix_fp16].map(|peak| figure(peak, ""));
    let mut text = format!(
        "{model} x{scale} on {device}, {width}x{height} input\n\
         ceilings in TFLOP/s: fp32 {fp32}, fp16 {fp16}, matrix {matrix}\n\n\
         variant  network ms     gpu ms    host ms  speed-up   TFLOP/s  of ceiling  max error\n"
    );
    let naive = report.variants.iter().find(|row| row.variant == "naive");
    for row in &report.variants {
        let bench::Measurement { variant, network_ms, gpu_ms, host_ms, max_error, .. } = row;
        let speed_up = figure(naive.map(|naive| naive.network_ms / network_ms), "x");
        let (tflops, share) =
            (figure(Some(row.tflops), ""), figure(row.share_of_peak.map(|share| share * 100.0), "%"));
        text += &format!(
            "{variant:<8} {network_ms:>10.3} {gpu_ms:>10.3} {host_ms:>10.3} {speed_up:>9} {tflops:>9} {share:>11} {max_error:>10}\n"
        );
    }
    text
}
