//! `vkupscale tune`

use std::time::Duration;

use super::Console;
use super::shared::MeasuringArguments;
use crate::bench::{self, SearchOutcome, TuningReport, TuningRow};
use crate::{Device, Result};

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    subject: MeasuringArguments,
    /// Start no new trial after this many seconds
    #[arg(long, default_value_t = 24)]
    seconds: u32,
}

pub(super) fn run(Arguments { subject, seconds }: Arguments, console: Console) -> Result<()> {
    let model = subject.model.one_model(console)?;
    let device = subject.memory.limit(Device::open(&subject.device)?);
    let variants = subject.variants(&device, &model)?;
    console.notice(format_args!("tuning {} x{} on {}", model.name(), model.scale(), device.name()));
    console.result(
        &bench::tune(&device, &model, subject.size, &variants, Duration::from_secs(seconds.into()))?,
        table,
    )
}

fn table(report: &TuningReport) -> String {
    let mut text = "variant       untuned ms   tuned ms  tried    of  rejected\n".to_owned();
    for TuningRow {
        variant,
        outcome: SearchOutcome { planned_ms, best_ms, candidates, tried, rejected, .. },
    } in &report.variants
    {
        text += &format!(
            "{variant:<13} {planned_ms:>10.3} {best_ms:>10.3} {tried:>6} {candidates:>5} {rejected:>9}\n"
        );
    }
    let TuningReport { tuned_choice, untuned_choice, seconds, .. } = report;
    text + &format!(
        "\n`auto` now uses {tuned_choice}; untuned it uses {untuned_choice}. That took {seconds:.0} s.\n"
    )
}
