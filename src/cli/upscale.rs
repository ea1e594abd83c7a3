//! `vkupscale INPUT...`: its arguments, and running them.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::channel;

use super::forecast::Forecast;
use super::numbers::parse_decimal;
use super::report::{Event, Reporter};
use super::shared::{MemoryArguments, ModelArguments, WritingArguments};
use super::sizes::SizeArguments;
use super::values::{ALPHAS, EDGES, VariantChoice, one_of};
use super::video::VideoArguments;
use super::{Console, idle, signals};
use crate::listing::Naming;
use crate::{
    Alpha, Control, Device, DeviceChoice, Edge, Error, Job, Options, OutputSize, Queue, Result, Shard,
    Upscaler,
};

#[derive(clap::Args)]
#[group(id = "upscale")]
pub(super) struct Arguments {
    /// Pictures, comics (.cbz), videos, folders, or numbered frames as in%04d.png; `-` is standard input
    #[arg(value_name = "INPUT", required_unless_present = "input")]
    inputs: Vec<PathBuf>,
    /// Another way to name an input
    #[arg(short, long)]
    input: Vec<PathBuf>,
    /// A file, a folder or numbered frames; `-` is standard output [default: beside the input, as NAME_x3.EXT]
    #[arg(short, long)]
    output: Option<PathBuf>,
    #[command(flatten)]
    model: ModelArguments,
    #[command(flatten)]
    size: SizeArguments,
    /// How much of the model's effect to keep: from 0, a plain enlargement, to 1
    #[arg(long, default_value_t = 1.0, value_name = "0..1", value_parser = parse_strength)]
    strength: f32,
    /// How much of the input's noise and grain the model may remove; the rest is put back
    #[arg(long, default_value_t = 1.0, value_name = "0..1", value_parser = parse_strength)]
    denoise: f32,
    /// Add film grain with a deviation of so many levels, such as 4
    #[arg(long, default_value_t = 0.0, value_name = "N", value_parser = parse_grain)]
    grain: f32,
    /// What lies beyond the picture's border
    #[arg(long, default_value = "clamp", value_parser = one_of(EDGES))]
    edge: Edge,
    /// What a picture's channels mean
    #[arg(long, default_value = "transparency", value_parser = one_of(ALPHAS))]
    alpha: Alpha,
    /// Upscale all eight flips and turns and average them: a little cleaner, and eight times slower
    #[arg(short = 'x', long)]
    tta: bool,
    #[command(flatten)]
    writing: WritingArguments,
    #[command(flatten)]
    video: VideoArguments,
    /// Look in subfolders too, and mirror them in the output
    #[arg(short, long, help_heading = "Folders")]
    recursive: bool,
    /// Take a folder's videos as well as its pictures
    #[arg(long, help_heading = "Folders")]
    videos: bool,
    /// Do only the Ith of N parts of the files, or of one video, to share the work between machines
    #[arg(long, value_name = "I/N", value_parser = parse_shard, help_heading = "Folders")]
    shard: Option<Shard>,
    /// How many pictures to work on at once; three numbers, as in 1:2:2, are added up [default: one a core]
    #[arg(short, long, value_name = "N", value_parser = parse_jobs, help_heading = "Folders")]
    jobs: Option<usize>,
    /// `auto`, `cpu`, or a number or part of a name from `vkupscale devices`; several with commas
    #[arg(
        short = 'g',
        long,
        default_value = "auto",
        value_delimiter = ',',
        allow_hyphen_values = true,
        help_heading = "Device"
    )]
    device: Vec<DeviceChoice>,
    /// Which GPU program runs the model; they differ in speed, and `auto` is the fastest
    #[arg(long, default_value = "auto", help_heading = "Device")]
    variant: VariantChoice,
    /// Work in squares of this many pixels a side, 0 for automatic; one for all devices, or one for each
    #[arg(short, long, default_value = "0", value_delimiter = ',', help_heading = "Device")]
    tile: Vec<u32>,
    #[command(flatten)]
    memory: MemoryArguments,
}

fn parse_strength(text: &str) -> Result<f32, String> {
    const EXPECTED: &str = "expected a number from 0 to 1";
    let strength = parse_decimal(text, EXPECTED)? as f32;
    if (0.0..=1.0).contains(&strength) { Ok(strength) } else { Err(EXPECTED.into()) }
}

fn parse_grain(text: &str) -> Result<f32, String> {
    let expected = format!("expected a number from 0 to {}", Options::MOST_GRAIN);
    let levels = parse_decimal(text, &expected)? as f32;
    if (0.0..=Options::MOST_GRAIN).contains(&levels) { Ok(levels) } else { Err(expected) }
}

fn parse_shard(text: &str) -> Result<Shard, String> {
    let shard = text
        .split_once('/')
        .and_then(|(number, count)| Shard::new(number.parse().ok()?, count.parse().ok()?));
    shard.ok_or("expected I/N, with I from 1 to N".into())
}

fn parse_jobs(text: &str) -> Result<usize, String> {
    let counts: Option<usize> = text
        .split([':', ','])
        .map(|count| count.parse::<u8>().ok().filter(|&count| count > 0).map(usize::from))
        .sum();
    counts.ok_or("expected N or LOAD:PROC:SAVE, each from 1 to 255".into())
}

pub(super) fn run(arguments: Arguments, console: Console) -> Result<u8> {
    let family =
        arguments.model.family(if arguments.variant.0.is_some() { "fast" } else { "auto" }, console)?;
    let scale = OutputSize::Scale(arguments.model.scale.unwrap_or(family.default_scale().into()));
    let target = arguments.size.target().unwrap_or(scale);
    let Arguments { writing, recursive, videos, .. } = arguments;
    let mut options = arguments.video.added_to(writing.job_options())?;
    (options.size, options.dpi) = (Some(target), arguments.size.dpi());
    let (output, shard) = (arguments.output.as_deref(), arguments.shard.unwrap_or_default());
    let (format, overwrite) = (writing.format, writing.overwrite);
    let naming = Naming { output, format, target, options: &options, recursive, videos, overwrite, shard };
    let inputs = [&arguments.inputs[..], &arguments.input].concat();
    let mut listing = naming.list(&inputs)?;
    options.shard = listing.shard;
    let (items, options) = (&listing.items, Arc::new(options));
    idle::notices(writing, &options, items).into_iter().for_each(|notice| console.notice(notice));
    if items.iter().any(|item| item.output() == std::path::Path::new("-"))
        && (console.json || std::io::IsTerminal::is_terminal(&std::io::stdout()))
    {
        return Err(Error::Usage("a result on standard output needs a pipe or a file to itself".into()));
    }

    let devices = if family.has_network() || options.interpolate.is_some() {
        arguments.device
    } else {
        vec![DeviceChoice::Cpu]
    };
    let is_automatic = devices == [DeviceChoice::Auto];
    let devices =
        Vec::from_iter(devices.into_iter().map(|choice| arguments.memory.limit(Device::on_demand(choice))));
    let upscaler = |(device, tile): (&Device, u32)| {
        let mut options = Options::default();
        (options.variant, options.tile) = (arguments.variant.0.filter(|_| family.has_network()), tile);
        (options.edge, options.average_turns) = (arguments.edge, arguments.tta);
        (options.strength, options.alpha) = (arguments.strength, arguments.alpha);
        (options.denoise, options.grain) = (arguments.denoise, arguments.grain);
        Upscaler::on(device, family.clone(), options)
    };
    let upscalers = Vec::from_iter(devices.iter().zip(arguments.tile.into_iter().cycle()).map(upscaler));
    listing.review(&upscalers[0], &options);
    let jobs: Vec<_> = listing.to_upscale().map(|item| Job::of_item(item, &upscalers, &options)).collect();
    let at_once =
        arguments.jobs.unwrap_or_else(|| std::thread::available_parallelism().map_or(2, usize::from).max(2));
    let forecast = Forecast::new(&family, &devices, listing.to_upscale());
    let mut reporter = Reporter::start(console, &listing, is_automatic.then(|| devices[0].clone()), forecast);
    if let ([_, .., last], None) = (&inputs[..], &arguments.output)
        && !last.exists()
    {
        console.notice(format_args!("to name the output, write -o {}", last.display()));
    }
    listing.sweep();
    run_all(jobs, at_once.max(upscalers.len()), |event| reporter.hear(event));
    signals::check_not_interrupted()?;
    reporter.finish()
}

/// A device's failure stops them all, since the next would fail in the same way.
fn run_all(jobs: Vec<Job>, at_once: usize, hear: impl FnMut(Event)) {
    let (queue, all, (outbox, events)) = (Queue::new(at_once.min(jobs.len())), Control::default(), channel());
    signals::cancel_on_interrupt(&all);
    for (index, job) in jobs.into_iter().enumerate() {
        let (to_report, to_finish, others) = (outbox.clone(), outbox.clone(), all.clone());
        let control =
            all.with_progress(move |progress| drop(to_report.send(Event::Progress(index, progress))));
        queue.add(job.controlled_by(control), move |outcome| {
            if outcome.as_ref().is_err_and(Error::is_of_device) {
                others.cancel();
            }
            let _ = to_finish.send(Event::Finished(index, outcome));
        });
    }
    drop(outbox);
    events.into_iter().for_each(hear);
}
