//! The kinds of video file.

use std::io::{BufRead, Read};
use std::path::Path;

use super::Stream;
use crate::media::document;
use crate::media::picture::{self, Format};

/// The video containers that can be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "the names say all")]
pub enum Container {
    Matroska,
    Mp4,
    Mov,
    Webm,
    Y4m,
}

const OTHER_EXTENSIONS: &str =
    "3gp asf avi dv flv h264 hevc m2ts m2v mod mpeg mpg mts mxf nut ogv rm rmvb ts vob wmv";

impl Container {
    pub(crate) const EXTENSIONS: &str = ".mkv, .mp4, .mov, .webm or .y4m";

    /// Tells the container from a name's extension.
    pub fn of_name(path: &Path) -> Option<Self> {
        Some(match path.extension()?.to_ascii_lowercase().to_str()? {
            "mkv" => Self::Matroska,
            "mp4" | "m4v" => Self::Mp4,
            "mov" => Self::Mov,
            "webm" => Self::Webm,
            "y4m" => Self::Y4m,
            _ => return None,
        })
    }

    /// Returns its usual extension.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Matroska => "mkv",
            Self::Mp4 => "mp4",
            Self::Mov => "mov",
            Self::Webm => "webm",
            Self::Y4m => "y4m",
        }
    }

    /// ffmpeg's name for it.
    pub(super) fn muxer(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// ffmpeg's options that keep the 3D layout and the projection of `stream`, which is the output's stream `number`.
    pub(super) fn view_options(self, stream: &Stream, number: usize) -> Vec<String> {
        match (self, stream.stereo) {
            (Self::Mp4, stereo) if stereo.is_some() || stream.projection.is_some() => {
                vec!["-strict".into(), "unofficial".into()]
            }
            (Self::Matroska | Self::Webm, Some(stereo)) => {
                vec![format!("-metadata:s:{number}"), format!("stereo_mode={}", stereo.name)]
            }
            _ => Vec::new(),
        }
    }

    /// Whether it keeps time in milliseconds, whatever the stream's own tick.
    pub(super) fn counts_milliseconds(self) -> bool {
        matches!(self, Self::Matroska | Self::Webm)
    }
}

/// A file's first bytes, or standard input's, which stay there to be read again.
fn start_of(path: &Path) -> Vec<u8> {
    let mut start = Vec::new();
    if path == "-" {
        start.extend(std::io::stdin().lock().fill_buf().unwrap_or_default().iter().take(32));
    } else if path.is_file() {
        let _ = std::fs::File::open(path).and_then(|file| file.take(32).read_to_end(&mut start));
    }
    start
}

/// Any other pipe could be looked into only once, so it is taken for Y4M.
pub(super) fn is_y4m(path: &Path) -> bool {
    path == "-" || path.exists() && !path.is_file() || start_of(path).starts_with(b"YUV4MPEG2")
}

/// ffprobe is asked about whatever is not plainly a picture or a video.
pub fn is_video(path: &Path) -> bool {
    let is_other =
        || path.is_file() && !picture::is_picture(path) && document::refusal_of_file(path).is_none();
    looks_like_video(path) || is_other() && super::ffprobe::finds_video(path)
}

/// Judges a file by its first bytes, or else by its name.
pub(crate) fn looks_like_video(path: &Path) -> bool {
    let start = start_of(path);
    // A pipe may have delivered only part of the signature.
    let is_y4m = !start.is_empty() && b"YUV4MPEG2".starts_with(&start[..start.len().min(9)]);
    let is_matroska = start.starts_with(&[0x1a, 0x45, 0xdf, 0xa3]);
    let is_mp4 = start.get(4..).is_some_and(|rest| {
        [b"ftypiso", b"ftypmp4", b"ftypqt "].iter().any(|brand| rest.starts_with(*brand))
    });
    let is_named_so = Container::of_name(path).is_some()
        || path
            .extension()
            .is_some_and(|own| OTHER_EXTENSIONS.split(' ').any(|other| own.eq_ignore_ascii_case(other)));
    is_y4m || is_matroska || is_mp4 || is_named_so && !path.is_dir() && Format::of_content(&start).is_none()
}
