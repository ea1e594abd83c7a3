//! What the user asks of the encoder, as ffmpeg's options.

use super::hardware::{self, HardwareEncoder};
use super::{Container, Stream, tool};
use crate::Depth;

/// ffmpeg's options for sound, subtitles, tags and timing. The encoder sees only frames, so they would do nothing.
const NOT_FOR_THE_ENCODER: &str = "ab ac acodec af an aq ar atag attach channel_layout ch_layout disposition dn f \
    filter_complex frames fs itsoffset lavfi map map_chapters map_metadata metadata sample_fmt scodec shortest sn ss \
    t timecode to vframes vn";

#[derive(Clone)]
pub(crate) struct EncoderSettings {
    pub codec: Option<String>,
    pub crf: Option<f32>,
    /// Names, with their dashes, and values.
    pub own_options: Vec<[String; 2]>,
    /// Whether every browser and phone should play the result.
    pub is_compatible: bool,
    pub segment_seconds: u32,
    /// False for a job that was begun when hardware encoders got no options of their own.
    pub knows_hardware: bool,
}

impl EncoderSettings {
    /// Whether anything was asked of an encoder.
    pub fn is_set(&self) -> bool {
        self.is_compatible || self.codec.is_some() || self.crf.is_some() || !self.own_options.is_empty()
    }

    /// The name of the first of the user's options that is not for a video encoder.
    pub fn misplaced_option(&self, container: Container) -> Option<&str> {
        self.own_options.first()?;
        let help = tool::run(tool::command("ffmpeg").args(["-h", &format!("muxer={}", container.muxer())]));
        let help = String::from_utf8_lossy(&help.unwrap_or_default().0).into_owned();
        let is_misplaced = |[option, value]: &&[String; 2]| {
            let (name, streams) = option[1..].split_once(':').unwrap_or((&option[1..], "v"));
            // Every MP4 gets its index first anyway.
            let is_container_option =
                help.contains(&format!("\n  -{name} ")) && value.trim_start_matches('+') != "faststart";
            !streams.starts_with(['v', 'V', '0'])
                || is_container_option
                || NOT_FOR_THE_ENCODER.split_whitespace().any(|other| other == name)
        };
        self.own_options.iter().find(is_misplaced).map(|[option, _]| &option[1..])
    }

    pub(super) fn codec(&self, container: Container, stream: &Stream) -> &str {
        self.codec.as_deref().unwrap_or(match container {
            Container::Webm => "libvpx-vp9",
            Container::Matroska if stream.has_alpha => "libvpx-vp9",
            Container::Mov if stream.has_alpha => "prores_ks",
            _ if stream.layout.depth == Depth::Ten && !self.is_compatible => "libx265",
            _ => "libx264",
        })
    }

    /// Whether the result can have transparency.
    pub fn holds_alpha(&self, container: Container) -> bool {
        let takes_alpha = |codec: &String| {
            let help = tool::run(tool::command("ffmpeg").args(["-h", &format!("encoder={codec}")]));
            let help = String::from_utf8_lossy(&help.unwrap_or_default().0).into_owned();
            let formats = help.lines().find(|line| line.contains("pixel formats:")).unwrap_or_default();
            ["yuva", "rgba", "bgra", "argb", "gbrap"].iter().any(|name| formats.contains(name))
        };
        // x265 lists such formats, but only special builds write them.
        matches!(container, Container::Matroska | Container::Mov | Container::Webm)
            && self.codec.as_ref().is_none_or(|codec| codec != "libx265" && takes_alpha(codec))
    }

    fn hardware(&self) -> Option<HardwareEncoder<'_>> {
        HardwareEncoder::named(self.codec.as_deref().filter(|_| self.knows_hardware)?)
    }

    fn sets_any(&self, names: &str) -> bool {
        self.own_options
            .iter()
            .any(|[own, _]| names.split(' ').any(|name| own.trim_end_matches(":v") == name))
    }

    /// The last filter, unless the user's own do that.
    pub(super) fn upload_filter(&self, stream: &Stream) -> Option<String> {
        self.hardware()?
            .upload_filter(stream)
            .filter(|_| self.filters().is_none_or(|own| !own.contains("hwupload")))
    }

    /// The user's own filters, which ours must not displace.
    pub(super) fn filters(&self) -> Option<&str> {
        let is_filter = |option: &&[String; 2]| ["-vf", "-filter", "-filter:v"].contains(&option[0].as_str());
        self.own_options.iter().rfind(is_filter).map(|[_, filters]| filters.as_str())
    }

    /// The user's come last, and so prevail. A stored job is known by these.
    pub(super) fn options(&self, container: Container, stream: &Stream) -> Vec<String> {
        let codec = self.codec(container, stream);
        let (usual_crf, usual): (_, &[&str]) = match codec {
            "libx264" => (Some(18.0), &[]),
            "libx265" => (Some(20.0), &["-x265-params", "log-level=error"]),
            "libvpx-vp9" => (Some(28.0), &["-b:v", "0", "-row-mt", "1", "-cpu-used", "3"]),
            _ => (None, &[]),
        };
        let mut options: Vec<String> =
            [&["-c:v", codec], usual].concat().into_iter().map(String::from).collect();
        if self.is_compatible {
            options.extend(["-pix_fmt", "yuv420p", "-profile:v", "high"].map(String::from));
        } else if stream.has_alpha && codec.starts_with("libvpx") {
            options.extend(["-pix_fmt", "yuva420p", "-auto-alt-ref", "0"].map(String::from));
        }
        // Apple's players take HEVC only under this tag.
        if (codec == "libx265" || codec.starts_with("hevc")) && !container.counts_milliseconds() {
            options.extend(["-tag:v", "hvc1"].map(String::from));
        }
        if let Some(encoder) = self.hardware() {
            let has_own_control = self.sets_any("-b -cq -global_quality -q -qp -qp_i -rc -rc_mode");
            let quality = self
                .crf
                .or((!has_own_control).then_some(hardware::USUAL_CRF))
                .map(|crf| encoder.quality_options(crf));
            options.extend(quality.iter().flat_map(|words| words.split(' ')).map(String::from));
        } else if let Some(crf) = self.crf.or(usual_crf.filter(|_| !self.sets_any("-b"))) {
            options.extend(["-crf".into(), crf.to_string()]);
        }
        if self.upload_filter(stream).is_some() && !self.sets_any("-vaapi_device -init_hw_device") {
            options.extend(["-init_hw_device", "vaapi"].map(String::from));
        }
        options.extend([stream.tags.options(0), self.own_options.clone()].concat().concat());
        options
    }
}
