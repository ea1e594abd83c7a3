//! Moving pictures: Y4M by our own code, and everything else through ffmpeg.

mod container;
mod cut_off;
mod decoder;
mod encoder;
mod encoding;
mod ffprobe;
mod filters;
mod job;
mod matroska;
mod migration;
mod mux;
mod parts;
mod probe;
mod tags;
pub(crate) mod tool;
mod trial;
mod y4m;

use std::io::BufRead;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use container::{Container, is_video, looks_like_video};
pub(crate) use encoder::VideoEncoder;
pub(crate) use encoding::EncoderSettings;
pub(crate) use tags::Tags;
pub(crate) use y4m::Writer as Y4mWriter;

use crate::image::Size;
use crate::image::planar::{PlanarFormat, PlaneLayout, Planes};
use crate::{Error, Result};
use probe::Probe;

/// All times are in microseconds.
pub(crate) const SECOND: i64 = 1_000_000;

/// A numerator and a denominator, neither zero.
pub(crate) type Ratio = [u32; 2];

/// What is the same for every frame.
#[derive(Clone, Debug)]
pub(crate) struct Stream {
    pub size: Size,
    pub layout: PlaneLayout,
    pub tags: Tags,
    /// A pixel's width over its height.
    pub pixel_aspect: Ratio,
    /// Frames a second. Where that varies, a typical figure.
    pub rate: Ratio,
    /// In seconds. Every timestamp is a whole number of these.
    pub tick: Ratio,
    pub stereo: Option<tags::Stereo>,
}

impl Stream {
    pub fn format(&self) -> PlanarFormat {
        PlanarFormat { layout: self.layout, coding: self.tags.coding() }
    }

    /// When frame `index` comes, at the steady rate.
    pub fn time_of(&self, index: u64) -> i64 {
        let [frames, seconds] = self.rate.map(i128::from);
        ((i128::from(index) * seconds * i128::from(SECOND) + frames / 2) / frames) as i64
    }
}

pub(crate) struct TimedFrame {
    pub time: i64,
    pub planes: Planes,
}

/// Frames in the order that they are shown. An early end is an error, never a `None`.
pub(crate) trait FrameSource: Send {
    fn next(&mut self) -> Result<Option<TimedFrame>>;

    /// What reading it has changed, beyond what was foreseen.
    fn notices(&self) -> Vec<String> {
        Vec::new()
    }
}

pub(crate) trait FrameSink {
    /// `index` counts the input's frames from 0.
    fn write(&mut self, index: u64, time: i64, planes: &Planes) -> Result<()>;
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Reading {
    pub no_deinterlace: bool,
    pub ignore_damage: bool,
    /// Repeat and drop frames to keep a steady rate.
    pub is_steady: bool,
}

/// A video that has been looked at, but not read.
pub(crate) struct Clip {
    pub path: PathBuf,
    pub stream: Stream,
    /// Its first and last moments, if they are known.
    pub span: Option<[i64; 2]>,
    /// What reading it changes.
    pub notices: Vec<String>,
    reading: Reading,
    origin: Origin,
    /// As it was when it was opened.
    version: Option<FileVersion>,
}

#[derive(PartialEq)]
struct FileVersion {
    id: file_id::FileId,
    bytes: u64,
    modified: Option<std::time::SystemTime>,
}

impl FileVersion {
    fn of(path: &Path) -> Option<Self> {
        let about = std::fs::metadata(path).ok().filter(|about| path != "-" && about.is_file())?;
        Some(Self {
            id: file_id::get_file_id(path).ok()?,
            bytes: about.len(),
            modified: about.modified().ok(),
        })
    }
}

enum Origin {
    /// Holds the reader that read the header, until it is used. A pipe has no other.
    Y4m(Option<Box<y4m::Reader>>),
    Ffmpeg(Arc<Probe>),
}

impl Clip {
    /// `-` is standard input, which must hold Y4M.
    pub fn open(path: &Path, reading: Reading, max_pixels: u64) -> Result<Self> {
        let version = FileVersion::of(path);
        let (stream, span, notices, origin) = if container::is_y4m(path) {
            let reader = y4m::Reader::open(path, reading)?;
            (reader.stream.clone(), reader.span(), Vec::new(), Origin::Y4m(Some(reader.into())))
        } else {
            let probe = Probe::of(path, reading)?;
            (probe.stream.clone(), probe.span, probe.notices.clone(), Origin::Ffmpeg(probe.into()))
        };
        crate::media::picture::check_claim(stream.size, max_pixels)
            .map_err(|cause| Error::file(path, cause))?;
        Ok(Self { path: path.into(), stream, span, notices, reading, origin, version })
    }

    /// Whether it can be read more than once.
    pub fn is_file(&self) -> bool {
        self.version.is_some()
    }

    /// Frames of one file must never be joined to those of another, or to its sound.
    pub fn check_unchanged(&self) -> Result<()> {
        if self.is_file() && FileVersion::of(&self.path) != self.version {
            return Err(Error::file(&self.path, "it was changed or replaced while it was being read"));
        }
        Ok(())
    }

    pub fn has_sound(&self) -> bool {
        self.probe().is_some_and(|probe| probe.tracks.iter().any(|track| track.codec_type == "audio"))
    }

    /// Whether it holds anything but its frames.
    pub fn has_more(&self) -> bool {
        self.probe().is_some_and(|probe| probe.tracks.len() > 1)
    }

    /// Whether it is stored as RGB, so that its subsampling is ours to choose.
    pub fn is_rgb(&self) -> bool {
        self.probe().is_some_and(|probe| probe.is_rgb)
    }

    fn probe(&self) -> Option<&Arc<Probe>> {
        if let Origin::Ffmpeg(probe) = &self.origin { Some(probe) } else { None }
    }

    /// From the time `start` or somewhat earlier, or else from the first frame.
    pub fn read(&mut self, start: Option<i64>) -> Result<Box<dyn FrameSource>> {
        Ok(match &mut self.origin {
            Origin::Ffmpeg(probe) => {
                Box::new(decoder::Decoder::start(&self.path, probe, self.reading, start)?)
            }
            Origin::Y4m(unused) => {
                let mut reader = unused
                    .take()
                    .map_or_else(|| y4m::Reader::open(&self.path, self.reading).map(Box::new), Ok)?;
                start.map_or(Ok(()), |time| reader.skip_to(time))?;
                reader
            }
        })
    }
}

/// Fills `planes`. Returns false if `input` was at its end already.
fn read_planes(input: &mut impl BufRead, planes: &mut Planes) -> std::io::Result<bool> {
    if input.fill_buf()?.is_empty() {
        return Ok(false);
    }
    planes.iter_mut().try_for_each(|plane| input.read_exact(plane.data_mut())).map(|()| true)
}

/// The nearest fraction whose terms are at most `limit`.
pub(crate) fn nearest_ratio([mut above, mut below]: [u64; 2], limit: u32) -> Ratio {
    let (mut earlier, mut best) = ([0u64, 1], [1u64, 0]);
    while below > 0 {
        let next =
            [0, 1].map(|term| (above / below).saturating_mul(best[term]).saturating_add(earlier[term]));
        if next.iter().any(|&term| term > limit.into()) {
            break;
        }
        (earlier, best, above, below) = (best, next, below, above % below);
    }
    best.map(|term| (term as u32).max(1))
}

/// Reads `30000/1001` or `32:27`.
fn parse_ratio(text: &str) -> Option<Ratio> {
    let (above, below) = text.split_once(['/', ':'])?;
    Some([above.parse().ok()?, below.parse().ok()?]).filter(|ratio| !ratio.contains(&0))
}
