//! All that decides what a job's segments hold. Segments are carried on only under an equal key.

use serde::Serialize;
use serde_json::Value;

use super::clip::FileVersion;
use super::{Clip, Deinterlace, Excerpt, Stream};
use crate::Rect;

/// How each frame is made from the input's.
#[derive(Clone, Serialize)]
pub(crate) struct Upscaling {
    /// The fingerprints of the passes' weights.
    pub models: Vec<u64>,
    pub wraps: bool,
    pub averages_turns: bool,
    pub strength: f32,
    /// These three are left out where they do nothing, as in lists that were stored before they existed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub denoise: Option<f32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grain: Option<f32>,
    /// The fingerprint of the interpolator's weights.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interpolator: Option<u64>,
    /// Whether any resampling repeats pixels, and is not bicubic.
    pub is_nearest: bool,
}

/// The frames that are read, and what is made of each.
#[derive(Clone, Serialize)]
pub(super) struct Frames {
    /// The digest of the input's content.
    pub input: String,
    /// Lists of earlier versions know the input by these.
    #[serde(skip)]
    pub files: Vec<FileVersion>,
    pub track: Option<usize>,
    pub deinterlace: Deinterlace,
    pub excerpt: Option<Excerpt>,
    pub crop: Option<Rect>,
    pub upscaling: Upscaling,
}

#[derive(Clone, Serialize)]
pub(super) struct Key {
    pub frames: Frames,
    pub stream: Stream,
    /// The encoder's options.
    pub options: Vec<String>,
    /// A shard's version of ffmpeg, since other machines may have others. It is `None` for a whole job.
    pub ffmpeg: Option<String>,
}

impl Frames {
    pub fn of(clip: &Clip, digest: &str, upscaling: &Upscaling) -> Self {
        let super::Reading { track, deinterlace, excerpt, .. } = clip.reading;
        let (files, crop) = (clip.files.clone(), clip.area.map(|(area, _)| area));
        Self { input: digest.into(), files, track, deinterlace, excerpt, crop, upscaling: upscaling.clone() }
    }
}

/// Whether `stored` is how `own` reads after it has been written, which may move a number's last bit.
pub(super) fn is_stored_as(own: &impl Serialize, stored: &Value) -> bool {
    serde_json::to_value(own)
        .and_then(|value| serde_json::from_str::<Value>(&value.to_string()))
        .is_ok_and(|own| own == *stored)
}
