//! Files in, files out: one job, a queue of them, and the names that results take.

mod budget;
mod listing;
mod medium;
mod names;
mod picture;
mod queue;
mod relay;
mod scan;
mod size;
mod video;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use listing::{Fate, Item, Listing, Naming};
pub(crate) use medium::Medium;
pub use queue::Queue;
pub(crate) use scan::Reason;
pub use size::OutputSize;

use crate::image::Size;
use crate::media::destination::Destination;
use crate::media::picture::MAX_PIXELS;
use crate::{Control, Error, Model, Result, Upscaler, Variant};
use budget::Budget;

/// How a file is upscaled. Start from the default and set what you need.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct JobOptions {
    /// `None` is the model's own scale.
    pub size: Option<OutputSize>,
    /// For JPEG, from 1 to 100.
    pub quality: u8,
    /// Write no metadata, and convert the colours to sRGB.
    pub strip: bool,
    /// A picture or a result with more pixels is refused.
    pub max_pixels: u64,
    /// For video: an encoder of ffmpeg's.
    pub codec: Option<String>,
    /// For video: the encoder's constant rate factor.
    pub crf: Option<f32>,
    /// For video: further options for the encoder, as names and values.
    pub encoder_options: Vec<[String; 2]>,
    /// For video: the most work that an interruption may cost.
    pub segment_seconds: u32,
    /// For video: make a frame of each field of an interlaced one.
    pub deinterlace: bool,
    /// For video: carry on where ffmpeg reports damage in the input.
    pub ignore_damage: bool,
}

impl Default for JobOptions {
    fn default() -> Self {
        Self {
            size: None,
            quality: 92,
            strip: false,
            max_pixels: MAX_PIXELS,
            codec: None,
            crf: None,
            encoder_options: Vec::new(),
            segment_seconds: 60,
            deinterlace: true,
            ignore_damage: false,
        }
    }
}

/// What a finished job made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// In pixels.
    pub width: u32,
    /// In pixels.
    pub height: u32,
    /// `None` for a still picture.
    pub frames: Option<u64>,
    /// The GPU's name, or `cpu`.
    pub device: String,
    /// `None` on the CPU.
    pub variant: Option<Variant>,
    /// What the user should know, such as what the format could not hold.
    pub notices: Vec<String>,
}

/// A picture or a video to upscale, with its metadata. The result appears whole or not at all.
#[derive(Clone)]
pub struct Job {
    /// A picture takes the first. A video takes all.
    upscalers: Vec<Upscaler>,
    input: PathBuf,
    output: Destination,
    medium: Medium,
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
        let item = Item::named(input.as_ref(), output.as_ref(), None)?;
        match item.fate {
            Fate::Fail(error) => Err(error),
            _ => Ok(Self::of_item(&item, std::slice::from_ref(upscaler), &Arc::new(options))),
        }
    }

    pub(crate) fn of_item(item: &Item, upscalers: &[Upscaler], options: &Arc<JobOptions>) -> Self {
        let Item { input, output, medium, .. } = item;
        let (input, output, options) = (input.clone(), output.clone(), options.clone());
        Self {
            upscalers: upscalers.into(),
            input,
            output,
            medium: *medium,
            options,
            control: Control::default(),
        }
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
        let outcome = match self.medium {
            Medium::Picture(format) => self.picture(format, budget, band),
            Medium::Animation(format) => self.animation(format, budget),
            // A video fills the device and the cores by itself.
            Medium::Video(container) => {
                budget.claim(usize::MAX, &self.control).and_then(|_share| self.video(container))
            }
        };
        budget.trim(band);
        // Cancelling ends ffmpeg, whose last words are then beside the point.
        outcome.map_err(|error| self.control.check().err().unwrap_or(error.concerning(&self.input)))
    }

    fn upscaler(&self) -> &Upscaler {
        &self.upscalers[0]
    }

    fn output_size(&self) -> OutputSize {
        self.options.size.unwrap_or(OutputSize::Scale(self.upscaler().models.default_scale().into()))
    }

    /// The result's size, the passes that lead to it, and the most pixels on the way.
    fn steps(&self, from: Size) -> Result<(Size, Vec<Model>, usize)> {
        let (wanted, limit) = (self.output_size(), self.options.max_pixels);
        if matches!(wanted, OutputSize::Scale(factor) if !(factor.is_finite() && factor > 0.0)) {
            return Err(Error::Usage("a scale must be a number above 0".into()));
        }
        let (size, passes) = (wanted.size(from), self.upscaler().models.passes(wanted.factor(from)));
        let largest =
            passes.iter().fold(from, |size, model| size.scaled(model.scale())).area().max(size.area());
        if largest as u64 > limit {
            let cause = format!(
                "a result of {size} takes {largest} pixels, over the limit of {limit}; --max-pixels raises that"
            );
            return Err(Error::file(&self.input, cause));
        }
        Ok((size, passes, largest))
    }

    fn outcome(&self, Size { width, height }: Size, variant: Option<Variant>) -> Outcome {
        Outcome {
            width,
            height,
            frames: None,
            device: self.upscaler().device_name().into(),
            variant,
            notices: Vec::new(),
        }
    }
}
