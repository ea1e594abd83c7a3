//! What a stream says of its colours and views. Names are ffmpeg's.

use crate::{Size, Ycbcr};

/// The matrix of a stream that is stored as RGB.
pub(super) const RGB: &str = "gbr";

/// How two eyes' views share a frame, as Matroska names and numbers it.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub(crate) struct Stereo {
    pub(super) name: &'static str,
    pub(super) code: u64,
}

impl Stereo {
    /// Views that are woven together do not survive upscaling, so they are not among these.
    pub(super) fn named(name: &str) -> Option<Self> {
        let all = [("left_right", 1), ("bottom_top", 2), ("top_bottom", 3), ("right_left", 11)];
        all.into_iter().find(|entry| entry.0 == name).map(|(name, code)| Self { name, code })
    }
}

#[derive(Clone, Debug, Default, serde::Serialize)]
pub(crate) struct Tags {
    pub(super) matrix: String,
    pub(super) is_full_range: bool,
    pub(super) primaries: Option<String>,
    pub(super) transfer: Option<String>,
    /// HDR: x and y of red, green, blue and white, then the most and the least luminance.
    pub(super) mastering: Option<[f64; 10]>,
    /// HDR: the brightest pixel and the brightest frame.
    pub(super) light_levels: Option<[u64; 2]>,
}

impl Tags {
    /// What players assume of a stream with no tags. A larger one must say so, or they assume otherwise.
    pub(super) fn guessed(size: Size) -> Self {
        let matrix = match (size.width, size.height) {
            (1280.., _) | (_, 577..) => "bt709",
            (_, 576) => "bt470bg",
            _ => "smpte170m",
        };
        Self { matrix: matrix.into(), ..Self::default() }
    }

    pub fn coding(&self) -> Ycbcr {
        let shares = match self.matrix.as_str() {
            "smpte170m" | "bt470bg" => [2990, 1140],
            "fcc" => [3000, 1100],
            "smpte240m" => [2120, 870],
            "bt2020nc" | "bt2020c" => [2627, 593],
            _ => [2126, 722],
        };
        Ycbcr { shares, is_full_range: self.is_full_range }
    }

    pub fn is_hdr(&self) -> bool {
        matches!(self.transfer.as_deref(), Some("smpte2084" | "arib-std-b67"))
    }

    /// H.273's codes for the primaries and the transfer, where sRGB would be far off.
    pub(super) fn wide_gamut_codes(&self) -> Option<[u8; 2]> {
        let transfer = match self.transfer.as_deref() {
            Some("smpte2084") => 16,
            Some("arib-std-b67") => 18,
            _ => 1,
        };
        (self.primaries.as_deref() == Some("bt2020")).then_some([9, transfer])
    }

    /// The nearest of the matrices that ffmpeg's `scale` filter names.
    pub(super) fn scale_matrix(&self) -> &str {
        match self.matrix.as_str() {
            "smpte170m" | "bt470bg" => "bt601",
            "bt2020nc" | "bt2020c" => "bt2020",
            name @ ("fcc" | "smpte240m") => name,
            _ => "bt709",
        }
    }

    /// Labels frames. From ffmpeg 7.1 on, encoders go by this, and frames are converted to suit options that differ.
    pub(super) fn filter(&self) -> String {
        let mut filter = format!("setparams=colorspace={}:range={}", self.matrix, self.range());
        filter.extend(self.primaries.iter().map(|name| format!(":color_primaries={name}")));
        filter.extend(self.transfer.iter().map(|name| format!(":color_trc={name}")));
        filter
    }

    pub(super) fn range(&self) -> &'static str {
        if self.is_full_range { "pc" } else { "tv" }
    }

    /// ffmpeg's options for the video stream of an output that has this number.
    pub(super) fn options(&self, video: usize) -> Vec<[String; 2]> {
        // ffprobe prints two transfers under names that ffmpeg does not take.
        let transfer = self.transfer.as_deref().map(|name| match name {
            "bt470m" => "gamma22",
            "bt470bg" => "gamma28",
            name => name,
        });
        let tags = [
            ("colorspace", Some(if self.matrix == RGB { "rgb" } else { &self.matrix })),
            ("color_range", Some(self.range())),
            ("color_primaries", self.primaries.as_deref()),
            ("color_trc", transfer),
        ];
        tags.into_iter()
            .filter_map(|(option, value)| Some([format!("-{option}:v:{video}"), value?.into()]))
            .collect()
    }
}
