//! What may be asked of a job.

use std::time::Duration;

use super::OutputSize;
use crate::media::picture::{DdsKind, MAX_PIXELS};
use crate::media::video::{EncoderSettings, Excerpt, Reading, Sound, nearest_ratio};
use crate::{Crop, Deinterlace, Interpolation, Shard};

/// What a texture's pixels stand for, if not for colours.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Texture {
    /// They are directions in tangent space, and each keeps a length of one.
    Normal,
}

/// What becomes of a comic's pages that are wider than they are tall.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Spreads {
    /// Each becomes two pages, the left one first.
    Split,
    /// Each becomes two pages, the right one first.
    SplitRtl,
    /// Each is turned clockwise.
    Rotate,
}

/// How a file is upscaled. Start from the default and set what you need.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct JobOptions {
    /// `None` is the model's own scale.
    pub size: Option<OutputSize>,
    /// For JPEG, WebP and AVIF, from 1 to 100. `None` is 92 for JPEG, 80 for AVIF and no loss for WebP.
    pub quality: Option<u8>,
    /// The pixels an inch that a picture states. With `None` it prints as large as its input.
    pub dpi: Option<f64>,
    /// Write no metadata, and convert a picture's colours to sRGB.
    pub strip: bool,
    /// Give the result its input's modification time.
    pub keep_dates: bool,
    /// A picture or a result with more pixels is refused.
    pub max_pixels: u64,
    /// The part of a picture, or of each frame, to keep.
    pub crop: Option<Crop>,
    /// Store a picture as grey.
    pub grey: bool,
    /// What a picture's pixels stand for.
    pub texture: Option<Texture>,
    /// An indexed picture stays indexed, with the same palette.
    pub keep_palette: bool,
    /// The colour that stands for transparency, going in and coming out.
    pub key: Option<[u8; 3]>,
    /// How a DDS file stores its pixels. `None` is as the input did.
    pub dds: Option<DdsKind>,
    /// For a comic: what becomes of its double pages.
    pub spreads: Option<Spreads>,
    /// For video: an encoder of ffmpeg's.
    pub codec: Option<String>,
    /// For video: the encoder's constant rate factor.
    pub crf: Option<f32>,
    /// For video: further options for the encoder, as names and values.
    pub encoder_options: Vec<[String; 2]>,
    /// For video: an encoder of ffmpeg's for the sound, `copy` or `none`. Without one it is copied where it can be.
    pub audio_codec: Option<String>,
    /// For video: make a file that any browser or phone plays, which is 8-bit 4:2:0 H.264 and stereo AAC in MP4.
    pub compatible: bool,
    /// For video: make the frames at the times of a new rate.
    pub interpolate: Option<Interpolation>,
    /// For video: the most work that an interruption may cost.
    pub segment_seconds: u32,
    /// For video: what becomes of its fields.
    pub deinterlace: Deinterlace,
    /// Carry on where ffmpeg reports damage in a video, and copy a comic's bad pages.
    pub ignore_damage: bool,
    /// For video: where an excerpt starts.
    pub start: Option<Duration>,
    /// For video: how long an excerpt lasts.
    pub duration: Option<Duration>,
    /// For video: widen or narrow it until its pixels are square.
    pub square_pixels: bool,
    /// For a video made of numbered pictures: so many frames in so many seconds. `None` is 25 in 1.
    pub frame_rate: Option<[u32; 2]>,
    /// For video: make only this share of its segments. The same job with the default joins them.
    pub shard: Shard,
}

impl Default for JobOptions {
    fn default() -> Self {
        Self {
            size: None,
            quality: None,
            dpi: None,
            strip: false,
            keep_dates: false,
            max_pixels: MAX_PIXELS,
            grey: false,
            texture: None,
            keep_palette: false,
            key: None,
            dds: None,
            spreads: None,
            codec: None,
            crf: None,
            encoder_options: Vec::new(),
            audio_codec: None,
            compatible: false,
            interpolate: None,
            segment_seconds: 60,
            deinterlace: Deinterlace::Auto,
            ignore_damage: false,
            start: None,
            duration: None,
            crop: None,
            square_pixels: false,
            frame_rate: None,
            shard: Shard::default(),
        }
    }
}

impl JobOptions {
    pub(crate) fn encoder_settings(&self) -> EncoderSettings {
        let option =
            |[name, value]: &[String; 2]| [format!("-{}", name.trim_start_matches('-')), value.clone()];
        let Self { codec, crf, segment_seconds, .. } = self.clone();
        let own_options = self.encoder_options.iter().map(option).collect();
        EncoderSettings {
            codec,
            crf,
            own_options,
            segment_seconds,
            is_compatible: self.compatible,
            knows_hardware: true,
        }
    }

    pub(super) fn sound(&self) -> Sound<'_> {
        match self.audio_codec.as_deref() {
            Some("none") => Sound::LeftOut,
            _ if self.compatible => Sound::Compatible,
            codec => codec.map_or(Sound::Kept, Sound::Coded),
        }
    }

    pub(crate) fn excerpt(&self) -> Option<Excerpt> {
        const NO_VIDEO_IS_LONGER: Duration = Duration::from_secs(1 << 30);
        let [start, length] =
            [self.start, self.duration].map(|time| Some(time?.min(NO_VIDEO_IS_LONGER).as_micros() as i64));
        start.or(length).map(|_| Excerpt { start: start.unwrap_or(0), length })
    }

    pub(super) fn reading(&self) -> Reading {
        let Self { deinterlace, ignore_damage, frame_rate, .. } = *self;
        let rate = frame_rate.map(|rate| nearest_ratio(rate.map(u64::from), 1 << 20));
        let excerpt = self.excerpt();
        Reading {
            deinterlace,
            ignore_damage,
            excerpt,
            interpolation: self.interpolate,
            rate,
            keeps_sizes: true,
            ..Reading::default()
        }
    }
}
