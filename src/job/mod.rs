//! Files in, files out: one job, a queue of them, and the names that results take.

mod batch;
mod book;
mod budget;
mod comic;
mod comic_info;
mod download;
mod earlier;
mod existing;
mod framing;
mod globs;
mod listing;
mod medium;
mod names;
mod naming;
mod options;
mod origin;
mod picture;
pub(crate) mod playback;
mod prediction;
mod queue;
mod relay;
mod scan;
pub(crate) mod settings;
mod shape;
mod sheet;
mod template;
mod texture;
mod video;
mod watch;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use batch::{Batch, Event};
pub use download::download;
pub use listing::{Decision, Item, Listing};
pub use medium::{FormatChoice, Medium};
pub use options::{JobOptions, Spreads, Texture};
pub use prediction::Prediction;
pub use queue::Queue;
pub use scan::{Found, Reason};
pub use sheet::{Compared, compare};
pub use watch::Watch;

use crate::host::memory;
use crate::media::destination::Destination;
use crate::media::picture::is_animated_file;
use crate::media::readers::Readers;
use crate::{
    Advice, Control, Depth, Error, Message, ModelSet, OutputSize, Result, Route, Size, Upscaler, Variant,
};
use book::LoosePage;
use budget::Budget;

/// What a finished job made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// The result's width in pixels.
    pub width: u32,
    /// The result's height in pixels.
    pub height: u32,
    /// A comic's pages count as frames. `None` for a still picture.
    pub frames: Option<u64>,
    /// Whether only a shard's segments were made, so that there is no output yet.
    pub is_partial: bool,
    /// The model's name, with commas between those of a chain. `bicubic` if none was needed.
    pub model: String,
    /// The GPU's name, or `cpu`.
    pub device: String,
    /// `None` on the CPU.
    pub variant: Option<Variant>,
    /// What the user should know, such as what the format could not hold.
    pub notices: Vec<Message>,
    /// How long the job took.
    pub time: Duration,
    /// For an excerpt, how long the whole video would take at its pace.
    pub time_for_whole: Option<Duration>,
}

/// A picture or a video to upscale, with its metadata. The result appears whole or not at all.
#[derive(Clone)]
pub struct Job {
    /// A picture takes the first. A video takes all.
    upscalers: Vec<Upscaler>,
    input: PathBuf,
    output: Destination,
    medium: Medium,
    target: OutputSize,
    has_custom_name: bool,
    /// The pictures of a comic that is made from files, and not from another comic.
    loose_pages: Option<Arc<[LoosePage]>>,
    options: Arc<JobOptions>,
    control: Control,
}

impl Job {
    /// `output`'s extension gives its format. A file of that name is replaced, unless it is the input.
    pub fn new(
        upscaler: &Upscaler,
        input: impl AsRef<Path>,
        output: impl AsRef<Path>,
        options: JobOptions,
    ) -> Result<Self> {
        let mut request = settings::Request::default();
        request.job = options;
        let template = template::JobTemplate::new(Default::default(), request, vec![upscaler.clone()]);
        let item = Item::named(input.as_ref(), output.as_ref(), template)?;
        if let Decision::Fail(error) = item.decision { Err(error) } else { Ok(item.job()) }
    }

    /// Lets `control` follow, pause and cancel it.
    pub fn controlled_by(self, control: Control) -> Self {
        Self { control, ..self }
    }

    /// Does it on this thread.
    pub fn run(&self) -> Result<Outcome> {
        self.run_within(&Budget::new(), &mut Vec::new())
    }

    /// `band` is kept between pictures, because the system hands out fresh memory slowly.
    fn run_within(&self, budget: &Budget, band: &mut Vec<u8>) -> Result<Outcome> {
        self.control.checkpoint()?;
        let start = Instant::now();
        let outcome = self.with_origin().and_then(|job| job.upscale(budget, band));
        budget.trim(band);
        let outcome = outcome.map(|mut outcome| {
            outcome.notices.extend(
                self.upscalers.iter().flat_map(|upscaler| upscaler.device.take_notices()).map(Message::from),
            );
            Outcome { time: start.elapsed(), ..outcome }
        });
        // Cancelling ends ffmpeg, whose last words are then beside the point.
        outcome.map_err(|error| self.control.check().err().unwrap_or(error.concerning(&self.input)))
    }

    /// This job, with an output that knows who may read the input and what that holds. The input is looked
    /// at before it is upscaled, so that a result never passes for one of a later edit.
    fn with_origin(&self) -> Result<Self> {
        let (files, mut job) = (self.input_files(), self.clone());
        // The pages' folders vanish into the comic, so they guard it too.
        let folders = self.loose_pages.iter().flat_map(|pages| pages.iter().flat_map(LoosePage::folders));
        let guards = files.iter().map(PathBuf::as_path).chain(folders).chain([&*self.input]);
        job.output.input_readers = guards.map(Readers::of).fold(Readers::Everyone, Readers::and);
        job.output.origin = self.origin(&files)?.map(Arc::new);
        Ok(job)
    }

    fn upscale(&self, budget: &Budget, band: &mut Vec<u8>) -> Result<Outcome> {
        match self.medium {
            Medium::Picture(format) => self.picture_file(format, budget, band),
            Medium::Animation(format) => self.animation_file(format, budget),
            Medium::Comic(format) => self.comic(format, budget),
            Medium::Frames(format) if is_animated_file(&self.input) => self.animation_frames(format, budget),
            Medium::Frames(format) => self.alone(budget, || self.frames(format)),
            Medium::Video(container) => self.alone(budget, || self.video(container)),
        }
    }

    fn upscaler(&self) -> &Upscaler {
        &self.upscalers[0]
    }

    /// The way from `from` to `wanted`. An automatic choice never makes a job fail, so it gives way to
    /// `fast` where its larger steps pass a limit.
    fn route(&self, models: &ModelSet, from: Size, wanted: OutputSize) -> Result<Route> {
        let fits = |route: &Route| memory::check_room(route.largest(from).area().saturating_mul(8)).is_ok();
        let own = self.route_by(models, from, wanted).ok().filter(fits);
        own.map_or_else(|| self.route_by(self.upscaler().models.plainest(), from, wanted), Ok)
    }

    fn route_by(&self, models: &ModelSet, from: Size, wanted: OutputSize) -> Result<Route> {
        if matches!(wanted, OutputSize::Scale(factor) if !(factor.is_finite() && factor > 0.0)) {
            return Err(Error::Usage("a scale must be a number above 0".into()));
        }
        let (route, limit) = (models.route(from, wanted), self.options.max_pixels);
        let (size, most_pixels) = (route.to, route.largest(from).area());
        if most_pixels as u64 > limit {
            let cause = message!("a result of {size} takes {most_pixels} pixels, over the limit of {limit}")
                .advising(Advice::AllowMorePixels);
            return Err(Error::file(&self.input, cause));
        }
        Ok(route)
    }

    /// Compiles the model, so that a device's refusal comes before any file is made.
    fn outcome(&self, route @ Route { to: size, passes, .. }: &Route, depth: Depth) -> Result<Outcome> {
        let variant = self.upscaler().variant(passes, depth)?;
        let is_on_cpu = variant.is_none() && !passes.is_empty();
        let device = if is_on_cpu { "cpu" } else { self.upscaler().device_name() }.into();
        let (Size { width, height }, model, notices) = (*size, route.name(), Vec::new());
        let (frames, time, time_for_whole) = Default::default();
        Ok(Outcome {
            width,
            height,
            frames,
            is_partial: false,
            model,
            variant,
            device,
            notices,
            time,
            time_for_whole,
        })
    }
}
