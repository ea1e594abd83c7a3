//! Encoders on graphics cards, which each have their own words for a constant quality.

use super::Stream;
use crate::Depth;

pub(super) const USUAL_CRF: f32 = 20.0;

#[derive(Clone, Copy, PartialEq)]
enum Interface {
    Nvenc,
    Qsv,
    Vaapi,
    Amf,
    VideoToolbox,
}

#[derive(Clone, Copy)]
pub(super) struct HardwareEncoder<'a> {
    standard: &'a str,
    interface: Interface,
}

impl<'a> HardwareEncoder<'a> {
    pub fn named(codec: &'a str) -> Option<Self> {
        let (standard, interface) = codec.split_once('_')?;
        let interface = match interface {
            "nvenc" => Interface::Nvenc,
            "qsv" => Interface::Qsv,
            "vaapi" => Interface::Vaapi,
            "amf" => Interface::Amf,
            "videotoolbox" => Interface::VideoToolbox,
            _ => return None,
        };
        ["h264", "hevc", "av1", "vp9"].contains(&standard).then_some(Self { standard, interface })
    }

    /// `crf` is on x264's scale, from 0 to 51. Most of them take 0 for "unset".
    pub fn quality_options(self, crf: f32) -> String {
        let level = crf.round().clamp(1.0, 51.0);
        // The quantisers of AV1 and VP9 go up to 255.
        let quantiser = if matches!(self.standard, "av1" | "vp9") { 5.0 * level } else { level };
        match self.interface {
            Interface::Nvenc => format!("-rc vbr -cq {level} -b:v 0"),
            Interface::Qsv => format!("-global_quality:v {level}"),
            Interface::Vaapi => format!("-rc_mode CQP -global_quality:v {quantiser}"),
            Interface::Amf if self.standard == "h264" => {
                format!("-rc cqp -qp_i {level} -qp_p {level} -qp_b {level}")
            }
            Interface::Amf => format!("-rc cqp -qp_i {quantiser} -qp_p {quantiser}"),
            Interface::VideoToolbox => format!("-q:v {}", (100.0 - 2.0 * level).max(1.0)),
        }
    }

    /// VA-API's encoders take frames only from the card's own memory.
    pub fn upload_filter(self, stream: &Stream) -> Option<String> {
        let is_deep = stream.layout.depth == Depth::Ten && self.standard != "h264";
        (self.interface == Interface::Vaapi)
            .then(|| format!("format={},hwupload", if is_deep { "p010" } else { "nv12" }))
    }
}
