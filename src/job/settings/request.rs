//! What settings ask for, once they have been read.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::times::SHORTEST_EXCERPT;
use crate::job::FormatChoice;
use crate::{DeviceChoice, Error, JobOptions, Options, OutputSize, Result, Shard, Size};

const PRINT_DPI: f64 = 300.0;

/// The values of [`super::Settings`]. `docs/cli.md` says what each means.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Request {
    /// The model's name or file.
    pub model: Option<PathBuf>,
    /// The folder in which the model is looked for first.
    pub model_folder: Option<PathBuf>,
    /// How pixels are upscaled.
    pub options: Options,
    /// How a file is upscaled.
    pub job: JobOptions,
    /// The format of results whose names give none.
    pub format: Option<FormatChoice>,
    /// The template for derived names.
    pub name: Option<String>,
    /// A file or a folder for the results. Without one they lie beside their inputs.
    pub output: Option<PathBuf>,
    /// Whether files that are there already are replaced.
    pub overwrite: bool,
    /// Whether a folder stands for its subfolders too.
    pub recursive: bool,
    /// Whether a folder stands for its videos too.
    pub videos: bool,
    /// The patterns of paths that are left out.
    pub exclude: Vec<String>,
    /// Whether the folders are to be watched.
    pub watch: bool,
    /// Whether the work is only to be listed.
    pub dry_run: bool,
    /// The share of the work that is done here.
    pub shard: Shard,
    /// How many pictures are worked on at once.
    pub jobs: Option<usize>,
    /// The devices to use. With none, the choice is automatic.
    pub devices: Vec<DeviceChoice>,
    /// The longest side of a tile on each device.
    pub tiles: Vec<u32>,
    /// The most memory to use on each GPU.
    pub max_device_memory: Option<u64>,
    pub(super) size: Sizing,
    pub(super) end: Option<Duration>,
}

/// The settings that together give a result's size.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sizing {
    pub scale: Option<f64>,
    pub width: Option<u32>,
    pub height: Option<u32>,
    pub screen: Option<Size>,
    /// The sides are in inches.
    pub paper: Option<[f64; 2]>,
    pub fills: bool,
}

impl Sizing {
    fn target(self, dpi: f64) -> Option<OutputSize> {
        let sheet = self.paper.map(|inches| inches.map(|side| (side * dpi).round() as u32));
        Some(match (sheet, self.screen, self.width, self.height) {
            (Some([one, other]), ..) if self.fills => OutputSize::FillPrint(one, other),
            (Some([one, other]), ..) => OutputSize::Print(one, other),
            (_, Some(Size { width, height }), ..) | (.., Some(width), Some(height)) if self.fills => {
                OutputSize::Fill(width, height)
            }
            (_, Some(size), ..) => OutputSize::Fit(size.width, size.height),
            (.., Some(width), Some(height)) => OutputSize::Exactly(width, height),
            (.., Some(width), None) => OutputSize::Width(width),
            (.., None, Some(height)) => OutputSize::Height(height),
            _ => OutputSize::Scale(self.scale?),
        })
    }
}

impl Request {
    /// The folder in which models are looked for first, unless another is named.
    pub const MODEL_FOLDER: &str = "models";

    /// Returns the folder in which the model is looked for first.
    pub fn model_folder(&self) -> &Path {
        self.model_folder.as_deref().unwrap_or(Self::MODEL_FOLDER.as_ref())
    }

    /// Returns the sides of the paper in inches, if the size is a print's.
    pub fn paper(&self) -> Option<[f64; 2]> {
        self.size.paper
    }

    /// Works out what depends on several settings.
    pub(super) fn finished(mut self) -> Result<Self> {
        let job = &mut self.job;
        job.dpi = job.dpi.or(self.size.paper.map(|_| PRINT_DPI));
        job.size = self.size.target(job.dpi.unwrap_or(PRINT_DPI));
        job.duration = job.duration.or(self.end.map(|end| end.saturating_sub(job.start.unwrap_or_default())));
        if job.duration.is_some_and(|length| length < SHORTEST_EXCERPT) {
            return Err(Error::Usage("an excerpt's end must come after its start".into()));
        }
        if job.compatible
            && job.audio_codec.as_ref().is_some_and(|codec| !["aac", "none"].contains(&codec.as_str()))
        {
            return Err(Error::Usage("a video that plays anywhere has its sound in AAC, or has none".into()));
        }
        Ok(self)
    }
}
