//! `vkupscale INPUT...`

use std::path::{Path, PathBuf};
use std::time::Instant;

use super::flags::Flags;
use super::forecast::Forecast;
use super::report::Reporter;
use super::shared::listing_models;
use super::summary::Summary;
use super::{Console, idle, signals};
use crate::listing::Listing;
use crate::{Batch, Control, DeviceChoice, Error, Result, Watch};

#[derive(clap::Args)]
#[group(id = "upscale")]
pub(super) struct Arguments {
    /// Pictures, comics (.cbz), videos, folders, or numbered frames as in%04d.png; `-` is standard input
    #[arg(value_name = "INPUT", required_unless_present_any = ["input", "save_preset"])]
    inputs: Vec<PathBuf>,
    /// Another way to name an input
    #[arg(short, long)]
    input: Vec<PathBuf>,
    #[command(flatten)]
    flags: Flags,
    /// Store these settings; no input is needed
    #[arg(long, value_name = "NAME", help_heading = "Presets")]
    save_preset: Option<PathBuf>,
}

pub(super) fn run(arguments: Arguments, console: Console) -> Result<u8> {
    let (start, preset) = (Instant::now(), arguments.flags.preset()?);
    let batch = Batch::new(preset.clone()).inspect_err(listing_models(console))?;
    let (request, inputs) = (&batch.request, [arguments.inputs, arguments.input].concat());
    idle::check(&arguments.flags.settings, request)?;
    if let Some(name) = arguments.save_preset.filter(|_| !request.dry_run) {
        let (file, spare) = preset.save(name)?;
        spare.inspect(|spare| console.notice(format_args!("the old preset was kept as {}", spare.display())));
        console.notice(format_args!("saved the preset as {}", file.display()));
    }
    if inputs.is_empty() {
        return console.result(&Summary::default(), |_| String::new()).map(|()| 0);
    }
    if request.watch && !request.dry_run {
        return watch(&batch, &inputs, console);
    }
    let listing = batch.list(&inputs)?;
    idle::notices(&arguments.flags.settings, request, &listing.items)
        .into_iter()
        .for_each(|notice| console.notice(notice));
    if request.dry_run {
        return Summary::of_plan(&listing, console).tell(console, start);
    }
    if listing.items.iter().any(|item| item.output() == Path::new("-"))
        && (console.json || std::io::IsTerminal::is_terminal(&std::io::stdout()))
    {
        return Err(Error::Usage("a result on standard output needs a pipe or a file to itself".into()));
    }
    if let ([_, .., last], None) = (&inputs[..], &request.output)
        && !last.exists()
    {
        console.notice(format_args!("to name the output, write -o {}", last.display()));
    }
    let control = Control::default();
    signals::cancel_on_interrupt(&control);
    work(&batch, &listing, &control, console)?.tell(console, start)
}

fn work(batch: &Batch, listing: &Listing, control: &Control, console: Console) -> Result<Summary> {
    let has_network =
        listing.to_upscale().any(|item| item.models().has_network() || item.options().interpolate.is_some());
    let is_automatic =
        has_network && batch.request.devices.iter().all(|choice| *choice == DeviceChoice::Auto);
    let forecast = Forecast::new(&batch.devices, listing);
    let mut reporter =
        Reporter::start(console, listing, is_automatic.then(|| batch.devices[0].clone()), forecast);
    batch.run(listing, control, |event| reporter.hear(event));
    signals::check_not_interrupted()?;
    Ok(reporter.finish())
}

/// Only an interrupt or a failing device ends it.
fn watch(batch: &Batch, folders: &[PathBuf], console: Console) -> Result<u8> {
    let (mut watch, control) = (Watch::new(batch, folders)?, Control::default());
    signals::cancel_on_interrupt(&control);
    console.notice("watching; Ctrl-C ends that");
    loop {
        let (listing, start) = (watch.wait(batch, &control)?, Instant::now());
        let status = work(batch, &listing, &control, console)?.tell(console, start)?;
        if control.is_cancelled() {
            return Ok(status);
        }
    }
}
