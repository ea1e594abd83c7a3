//! `vkupscale INPUT...`: its arguments, and running them.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::channel;

use clap::value_parser;

use super::report::{Event, Reporter};
use super::shared::{MemoryArguments, ModelArguments, VideoArguments, WritingArguments};
use super::values::VariantChoice;
use super::{Console, signals};
use crate::job::{Item, Medium, Naming};
use crate::media::picture::Format;
use crate::{
    Control, Device, DeviceChoice, Edge, Error, Job, JobOptions, Options, OutputSize, Queue, Result, Upscaler,
};

#[derive(clap::Args)]
#[group(id = "upscale")]
pub(super) struct Arguments {
    /// Pictures, folders and videos; `-` is standard input
    #[arg(value_name = "INPUT", required_unless_present = "input")]
    inputs: Vec<PathBuf>,
    /// Another way to name an input
    #[arg(short, long)]
    input: Vec<PathBuf>,
    /// A file or a folder; `-` is standard output [default: beside the input, as NAME_x3.EXT]
    #[arg(short, long)]
    output: Option<PathBuf>,
    #[command(flatten)]
    model: ModelArguments,
    /// The result's width, instead of a scale
    #[arg(long, conflicts_with = "scale", value_parser = value_parser!(u32).range(1..))]
    width: Option<u32>,
    /// The result's height. With --width too, the picture is stretched to both
    #[arg(long, conflicts_with = "scale", value_parser = value_parser!(u32).range(1..))]
    height: Option<u32>,
    /// What lies beyond the picture's border
    #[arg(long, default_value = "clamp")]
    edge: Edge,
    /// Average the results of all eight flips and turns
    #[arg(short = 'x', long)]
    tta: bool,
    #[command(flatten)]
    writing: WritingArguments,
    #[command(flatten)]
    video: VideoArguments,
    /// Look in subfolders too, and mirror them in the output
    #[arg(short, long, help_heading = "Folders")]
    recursive: bool,
    /// Do only the Ith of N parts, counting from 1
    #[arg(long, value_name = "I/N", value_parser = parse_shard, help_heading = "Folders")]
    shard: Option<(usize, usize)>,
    /// How many pictures to work on at once; LOAD:PROC:SAVE is added up [default: one a core]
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
    /// The GPU kernel
    #[arg(long, default_value = "auto", help_heading = "Device")]
    variant: VariantChoice,
    /// Tile edge in input pixels, 0 for automatic; one for all devices, or one for each
    #[arg(short, long, default_value = "0", value_delimiter = ',', help_heading = "Device")]
    tile: Vec<u32>,
    #[command(flatten)]
    memory: MemoryArguments,
}

fn parse_shard(text: &str) -> Result<(usize, usize), String> {
    let parts =
        text.split_once('/').and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)));
    parts
        .filter(|&(index, count)| (1..=count).contains(&index))
        .ok_or("expected I/N, with I from 1 to N".into())
}

fn parse_jobs(text: &str) -> Result<usize, String> {
    let counts: Option<usize> = text
        .split([':', ','])
        .map(|count| count.parse::<u8>().ok().filter(|&count| count > 0).map(usize::from))
        .sum();
    counts.ok_or("expected N or LOAD:PROC:SAVE, each from 1 to 255".into())
}

pub(super) fn run(arguments: Arguments, console: Console) -> Result<u8> {
    let family = arguments.model.family(console)?;
    let target = match (arguments.width, arguments.height) {
        (Some(width), Some(height)) => OutputSize::Exactly(width, height),
        (Some(width), None) => OutputSize::Width(width),
        (None, Some(height)) => OutputSize::Height(height),
        (None, None) => OutputSize::Scale(arguments.model.scale.unwrap_or(family.default_scale().into())),
    };
    let Arguments { writing, recursive, .. } = arguments;
    let (index, count) = arguments.shard.unwrap_or((1, 1));
    let naming = Naming {
        output: arguments.output.as_deref(),
        format: writing.format,
        target,
        recursive,
        overwrite: writing.overwrite,
        shard: (index - 1, count),
    };
    let listing = naming.list(&[&arguments.inputs[..], &arguments.input].concat())?;
    let items = &listing.items;
    let options = Arc::new(arguments.video.added_to(writing.job_options(target)));
    idle_flags(writing, &options, items).for_each(|notice| console.notice(notice));
    if items.iter().any(|item| item.output.path == std::path::Path::new("-"))
        && (console.json || std::io::IsTerminal::is_terminal(&std::io::stdout()))
    {
        return Err(Error::Usage("a result on standard output needs a pipe or a file to itself".into()));
    }

    let is_automatic = arguments.device == [DeviceChoice::Auto];
    let upscaler = |(choice, tile): (DeviceChoice, u32)| {
        let (variant, edge, average_turns) = (arguments.variant.0, arguments.edge, arguments.tta);
        Upscaler::on(
            &arguments.memory.limit(Device::on_demand(choice)),
            family.clone(),
            Options { variant, edge, tile, average_turns, ..Options::default() },
        )
    };
    let upscalers: Vec<_> =
        arguments.device.into_iter().zip(arguments.tile.into_iter().cycle()).map(upscaler).collect();
    let jobs: Vec<_> = listing.to_upscale().map(|item| Job::of_item(item, &upscalers, &options)).collect();
    let at_once =
        arguments.jobs.unwrap_or_else(|| std::thread::available_parallelism().map_or(2, usize::from).max(2));
    let mut reporter = Reporter::start(console, &listing, is_automatic);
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

/// What to say of flags that were given, but change none of the results.
fn idle_flags(
    writing: WritingArguments,
    options: &JobOptions,
    items: &[Item],
) -> impl Iterator<Item = &'static str> {
    let none =
        |holds: &dyn Fn(Medium) -> bool| !items.is_empty() && !items.iter().any(|item| holds(item.medium));
    let is_video = |medium| matches!(medium, Medium::Video(_));
    let WritingArguments { format, quality, strip, .. } = writing;
    let is_in_format =
        |format| move |medium| [Medium::Picture(format), Medium::Animation(format)].contains(&medium);
    let notices = [
        (
            quality.is_some() && none(&is_in_format(Format::Jpeg)),
            "--quality does nothing here: only JPEG has it, and video has --crf",
        ),
        (
            format.is_some_and(|format| none(&is_in_format(format))),
            "-f does nothing here: it is for pictures whose output's name gives no format",
        ),
        (strip && none(&|medium| !is_video(medium)), "--strip does nothing here: it is for pictures"),
        (
            options.encoder_settings().is_set() && none(&is_video),
            "--codec, --crf and --ffmpeg-option do nothing here: they are for video",
        ),
    ];
    notices.into_iter().filter_map(|(applies, notice)| applies.then_some(notice))
}
