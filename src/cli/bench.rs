//! `vkupscale bench`

use std::path::PathBuf;

use super::Console;
use super::shared::MeasuringArguments;
use crate::bench::chart::{self, Peer};
use crate::bench::{self, Extras, Line, Measurement, Report, SearchOutcome};
use crate::process::write_file;
use crate::{Device, Model, Result};

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    subject: MeasuringArguments,
    /// Show each dispatch, with its settings and its predicted and measured times
    #[arg(long)]
    explain: bool,
    /// Also run each variant's ablations: in fp32, or without one of its ideas
    #[arg(long)]
    forms: bool,
    /// Try every setting first, and time the best
    #[arg(long)]
    search: bool,
    /// Also draw the times as an SVG chart
    #[arg(long, value_name = "FILE.svg")]
    chart: Option<PathBuf>,
    /// Add another program's time to the chart
    #[arg(long, value_name = "NAME=MS", requires = "chart")]
    peer: Vec<Peer>,
}

pub(super) fn run(arguments: Arguments, console: Console) -> Result<()> {
    let subject = &arguments.subject;
    let model = match &subject.model.model {
        Some(name) if name == "between" => Model::interpolator(subject.size).clone(),
        _ => subject.model.one_model(console)?,
    };
    let device = subject.memory.limit(Device::open(&subject.device)?);
    let variants = subject.variants(&device, &model)?;
    let extras = Extras { explain: arguments.explain, ablations: arguments.forms, search: arguments.search };
    let report = bench::run(&device, &model, subject.size, &variants, extras)?;
    report.variants.iter().flat_map(|row| &row.compiler_report).for_each(|line| console.detail(line));
    console.result(&report, table)?;
    let Some(path) = arguments.chart else { return Ok(()) };
    write_file(&path, chart::svg(&report, &arguments.peer).as_bytes())
}

fn table(report: &Report) -> String {
    let Report { device, model, scale, width, height, peak_tflops: peaks, .. } = report;
    let figure = |value: Option<f64>, unit: &str| match value {
        Some(value) => format!("{value:.*}{unit}", if value < 1.0 { 3 } else { 1 }),
        None => "-".into(),
    };
    let [fp32, fp16, matrix] =
        [peaks.fma_fp32, peaks.fma_fp16, peaks.matrix_fp16].map(|peak| figure(peak, ""));
    let column = report.variants.iter().map(|row| row.label().len()).fold(8, usize::max);
    let mut text = format!(
        "{model} x{scale} on {device}, {width}x{height} input\n\
         ceilings in TFLOP/s: fp32 {fp32}, fp16 {fp16}, matrix {matrix}\n\n\
         {:<column$} network ms     gpu ms    host ms  speed-up   TFLOP/s  of ceiling  max error\n",
        "variant"
    );
    let naive = report.variants.iter().find(|row| row.variant == "naive");
    for row in &report.variants {
        let (variant, Measurement { network_ms, gpu_ms, host_ms, max_error, .. }) = (row.label(), row);
        let speed_up = figure(naive.map(|naive| naive.network_ms / network_ms), "x");
        let tflops = figure(Some(row.tflops), "");
        let share = figure(row.share_of_peak.map(|share| share * 100.0), "%");
        text += &format!(
            "{variant:<column$} {network_ms:>10.3} {gpu_ms:>10.3} {host_ms:>10.3} {speed_up:>9} {tflops:>9} {share:>11} {max_error:>10}\n"
        );
    }
    text + &report.variants.iter().map(details).collect::<String>()
}

fn details(row: &Measurement) -> String {
    let mut text = String::new();
    if let Some(SearchOutcome { planned_ms, best_ms, tried, rejected, .. }) = row.search {
        let excess = 100.0 * (planned_ms / best_ms - 1.0);
        text += &format!(
            "  of {tried} settings, {rejected} gave wrong pixels; the planner's choice takes {excess:.1}% longer than the best\n"
        );
    }
    if !row.plan.is_empty() {
        text += "  layers  predicted ms  measured ms\n";
    }
    for Line { first_layer: first, last_layer: last, settings, predicted_ms, measured_ms } in &row.plan {
        let layers = if first == last { first.to_string() } else { format!("{first}-{last}") };
        let predicted = predicted_ms.map_or("-".into(), |ms| format!("{ms:.3}"));
        text += &format!("  {layers:<6} {predicted:>13} {measured_ms:>12.3}  {settings}\n");
    }
    if text.is_empty() { text } else { format!("\n{}\n{text}", row.label()) }
}
