//! Moving pictures: Y4M by our own code, and everything else through ffmpeg.

mod bars;
mod cadence;
mod captions;
mod clip;
mod container;
mod crop;
mod cut_off;
mod decoder;
mod encoder;
mod encoding;
mod excerpt;
mod ffprobe;
mod fields;
mod filters;
mod frames;
mod hardware;
mod integrity;
mod interpolation;
mod key;
mod lifted;
mod matroska;
mod metadata;
mod migration;
mod mux;
mod parts;
mod probe;
mod projection;
mod shard;
mod tags;
mod telecine;
mod tracks;
mod trial;
mod y4m;

use std::io::BufRead;

pub(crate) use clip::{Clip, Reading};
pub(crate) use container::looks_like_video;
pub use container::{Container, is_video};
pub use crop::Crop;
pub(crate) use encoder::{EncoderRequest, VideoEncoder, was_begun};
pub(crate) use encoding::EncoderSettings;
pub(crate) use excerpt::Excerpt;
pub use fields::Deinterlace;
pub(crate) use frames::Writer as FrameWriter;
pub(crate) use integrity::is_whole;
pub use interpolation::Interpolation;
pub(crate) use key::Upscaling;
pub(crate) use mux::Mux;
pub use shard::Shard;
pub(crate) use tags::Tags;
pub(crate) use tracks::Sound;
pub(crate) use y4m::Writer as Y4mWriter;

use super::tool;
use crate::image::planar::{PlaneLayout, Planes};
use crate::{Message, PlanarFormat, Result, Size};

/// All times are in microseconds, so a second is this many.
pub const SECOND: i64 = 1_000_000;

/// A numerator and a denominator, neither zero.
pub(crate) type Ratio = [u32; 2];

/// What is the same for every frame, but for the size where [`Reading::keeps_sizes`] is set.
#[derive(Clone, Debug, serde::Serialize)]
pub(crate) struct Stream {
    pub size: Size,
    pub layout: PlaneLayout,
    pub tags: Tags,
    /// A pixel's width over its height.
    pub pixel_aspect: Ratio,
    /// Frames a second. Where that varies, a typical figure.
    pub rate: Ratio,
    /// Every timestamp is a whole number of ticks, which last this many seconds.
    pub tick: Ratio,
    pub stereo: Option<tags::Stereo>,
    pub projection: Option<projection::Projection>,
    /// Whether each frame has a fourth plane, of alpha.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_alpha: bool,
}

impl Stream {
    /// Returns a flat stream of square pixels, whose clock ticks once a frame.
    pub fn plain(size: Size, layout: PlaneLayout, tags: Tags, rate: [u32; 2]) -> Self {
        let tick = [rate[1], rate[0]];
        Self {
            size,
            layout,
            tags,
            pixel_aspect: [1, 1],
            rate,
            tick,
            stereo: None,
            projection: None,
            has_alpha: false,
        }
    }

    /// Returns the planes of a frame of `size`.
    pub fn blank(&self, size: Size) -> Result<Planes> {
        let mut planes = self.layout.blank(size)?;
        planes.extend(self.has_alpha.then(|| planes[0].clone()));
        Ok(planes)
    }

    /// Returns ffmpeg's name for its samples.
    pub(super) fn pixel_format(&self) -> String {
        self.layout.name().replace("yuv", if self.has_alpha { "yuva" } else { "yuv" })
    }

    pub fn format(&self) -> PlanarFormat {
        PlanarFormat { layout: self.layout, coding: self.tags.coding() }
    }

    pub fn frames_a_second(&self) -> f64 {
        f64::from(self.rate[0]) / f64::from(self.rate[1])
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
    /// If it is to be interpolated: the next frame, and the share of the way from `planes` to that.
    pub towards: Option<(Planes, f32)>,
}

impl TimedFrame {
    pub fn new(time: i64, planes: Planes) -> Self {
        Self { time, planes, towards: None }
    }
}

/// Frames in the order that they are shown. An early end is an error, never a `None`.
pub(crate) trait FrameSource: Send {
    fn next(&mut self) -> Result<Option<TimedFrame>>;

    /// Stops reading, and reports any damage in what was read.
    fn stop(&mut self) -> Result<()> {
        Ok(())
    }

    /// What reading it has changed, beyond what was foreseen.
    fn notices(&self) -> Vec<Message> {
        Vec::new()
    }
}

pub(crate) trait FrameSink {
    /// `index` counts the input's frames from 0.
    fn write(&mut self, index: u64, time: i64, planes: &Planes) -> Result<()>;
}

/// Fills `planes`. Returns false if `input` was at its end already.
fn read_planes(input: &mut impl BufRead, planes: &mut Planes) -> std::io::Result<bool> {
    if input.fill_buf()?.is_empty() {
        return Ok(false);
    }
    planes.iter_mut().try_for_each(|plane| input.read_exact(plane.data_mut())).map(|()| true)
}

/// The nearest fraction whose terms are at most `limit`.
pub fn nearest_ratio([mut above, mut below]: [u64; 2], limit: u32) -> Ratio {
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
pub fn parse_ratio(text: &str) -> Option<Ratio> {
    let (above, below) = text.split_once(['/', ':'])?;
    Some([above.parse().ok()?, below.parse().ok()?]).filter(|ratio| !ratio.contains(&0))
}
