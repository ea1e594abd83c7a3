//! Questions to ffprobe, and its answers under its own names.

use std::collections::HashMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::{SECOND, parse_ratio, tool};
use crate::Size;
use crate::media::Cause;

/// One of a file's streams, with ffprobe's names.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Track {
    pub index: usize,
    pub codec_type: String,
    pub codec_name: String,
    pub tags: HashMap<String, String>,
    pub disposition: HashMap<String, u8>,
    pub width: u32,
    pub height: u32,
    pub pix_fmt: String,
    pub codec_tag_string: String,
    pub channels: u32,
    pub start_time: String,
    pub duration: String,
    pub extradata_size: u32,
    pub nb_read_frames: String,
    pub nb_read_packets: String,
    pub sample_aspect_ratio: String,
    pub color_range: String,
    pub color_space: String,
    pub color_primaries: String,
    pub color_transfer: String,
    pub chroma_location: String,
    pub field_order: String,
    pub r_frame_rate: String,
    pub avg_frame_rate: String,
    pub time_base: String,
    pub side_data_list: Vec<Value>,
}

pub(super) fn tag<'a>(tags: &'a HashMap<String, String>, name: &str) -> Option<&'a str> {
    tags.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
}

impl Piece {
    /// Whether an edit list cuts this packet out.
    pub fn is_discarded(&self) -> bool {
        self.flags.contains('D')
    }
}

impl Track {
    pub fn is_cover(&self) -> bool {
        self.disposition.get("attached_pic") == Some(&1)
    }

    pub fn is_video(&self) -> bool {
        self.codec_type == "video" && !self.is_cover()
    }

    /// How notices call it.
    pub fn name(&self) -> String {
        format!("stream {} ({} {})", self.index, self.codec_type, self.codec_name).replace(" )", ")")
    }

    /// Its Dolby Vision configuration, if it has one.
    pub fn dolby_vision(&self) -> Option<&Value> {
        self.side_data_list.iter().find(|entry| entry["dv_profile"].is_number())
    }

    /// Whether it is a video that can be shown by itself, and not an enhancement layer or an empty promise.
    pub fn is_viewable(&self) -> bool {
        self.is_video()
            && !self.pix_fmt.is_empty()
            && self.dolby_vision().is_none_or(|own| own["bl_present_flag"] != 0)
    }

    /// A broadcast may list sound that it never carries.
    pub fn is_sound(&self) -> bool {
        self.codec_type == "audio" && self.channels > 0
    }

    /// Matroska's are in capitals.
    pub fn tag(&self, name: &str) -> Option<&str> {
        tag(&self.tags, name)
    }

    /// When its last frame ends, by its own account.
    pub fn end(&self) -> Option<i64> {
        let by_tag = || {
            let parts = self.tag("duration")?.split(':').map(parse_time);
            parts.into_iter().try_fold(0i64, |sum, part| sum.checked_mul(60)?.checked_add(part?))
        };
        parse_time(&self.duration)
            .map(|length| length + parse_time(&self.start_time).unwrap_or(0))
            .or_else(by_tag)
    }

    /// Returns the size less what the container says to crop, where ffmpeg does so.
    pub fn size(&self) -> Size {
        let crop =
            |side: &str| self.side_data_list.iter().find_map(|entry| entry[side].as_u64()).unwrap_or(0);
        let rest = |whole: u32, sides: [&str; 2]| {
            u64::from(whole).saturating_sub(sides.map(crop).iter().sum()) as u32
        };
        Size::new(
            rest(self.width, ["crop_left", "crop_right"]),
            rest(self.height, ["crop_top", "crop_bottom"]),
        )
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Report {
    pub streams: Vec<Track>,
    pub format: Whole,
    pub chapters: Vec<Value>,
    pub packets_and_frames: Vec<Piece>,
    pub packets: Vec<Piece>,
    frames: Vec<Piece>,
    pub pixel_formats: Vec<PixelKind>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Whole {
    pub format_name: String,
    pub start_time: String,
    pub duration: String,
    pub tags: HashMap<String, String>,
}

/// A packet or a frame.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Piece {
    pub r#type: String,
    pub stream_index: usize,
    pub flags: String,
    pub pts_time: String,
    dts_time: String,
    pub duration_time: String,
    pub color_space: String,
    pub tags: HashMap<String, String>,
    width: u32,
    height: u32,
    pub sample_aspect_ratio: String,
    pub interlaced_frame: u8,
    pub repeat_pict: i32,
    pub side_data_list: Vec<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct PixelKind {
    pub name: String,
    pub nb_components: u32,
    pub log2_chroma_w: u32,
    pub log2_chroma_h: u32,
    pub flags: HashMap<String, u8>,
    pub components: Vec<HashMap<String, u32>>,
}

/// Standards disagree by this much on what 4:3 and 16:9 are.
pub(super) const SHAPE_TOLERANCE: f64 = 0.03;

/// Without these a GIF's hundredth of a second becomes a tenth.
pub(super) const GIF_OPTIONS: [&str; 2] = ["-min_delay", "1"];

/// Returns ffprobe's answers, and its complaints.
fn interrogate(path: &Path, questions: &[&str]) -> Result<(Report, Option<String>), Cause> {
    let (json, complaints) =
        tool::run(tool::command("ffprobe").args(["-of", "json"]).args(questions).args(tool::input(path)))?;
    let report = serde_json::from_str(&String::from_utf8_lossy(&json));
    Ok((report.map_err(|error| format!("ffprobe's answer makes no sense: {error}"))?, complaints))
}

pub(super) fn ask(path: &Path, questions: &[&str]) -> Result<Report, Cause> {
    interrogate(path, questions).map(|(report, _)| report)
}

pub(super) fn parse_time(seconds: &str) -> Option<i64> {
    seconds.parse::<f64>().ok().map(|seconds| (seconds.clamp(-1e9, 1e9) * SECOND as f64).round() as i64)
}

/// ffmpeg also offers still pictures and text files as video, and those do not count.
pub(super) fn finds_video(path: &Path) -> bool {
    ask(path, &["-show_streams", "-show_format"]).is_ok_and(|Report { format, streams, .. }| {
        let name = format.format_name.as_str();
        let brand = format.tags.get("major_brand").map_or("", |brand| brand.trim());
        let is_still = name.ends_with("_pipe")
            || ["adf", "apng", "bin", "ico", "idf", "image2", "tty", "xbin"].contains(&name)
            || ["avif", "crx", "heic", "heix", "mif1"].contains(&brand);
        !is_still && streams.iter().any(|track| track.is_video() && track.width > 0)
    })
}

/// Counts the packets of the video stream with this number, without decoding. Also returns ffprobe's
/// complaints.
pub(super) fn count_packets(path: &Path, video: usize) -> Result<(u64, Option<String>), Cause> {
    let (report, complaints) =
        interrogate(path, &["-count_packets", "-select_streams", &format!("v:{video}"), "-show_streams"])?;
    Ok((report.streams.first().and_then(|track| track.nb_read_packets.parse().ok()).unwrap_or(0), complaints))
}

/// Counts the frames of the first video stream, or returns `None` unless all of it decodes without complaint.
pub(super) fn count_clean_frames(path: &Path) -> Option<u64> {
    let (report, complaints) =
        interrogate(path, &["-count_frames", "-select_streams", "v:0", "-show_streams"]).ok()?;
    report.streams.first().filter(|_| complaints.is_none())?.nb_read_frames.parse().ok()
}

/// The sizes and shapes of a track's key frames. Only they are decoded.
fn key_frames(path: &Path, track: usize) -> Vec<Piece> {
    let entries = "frame=width,height,sample_aspect_ratio";
    let questions = ["-skip_frame", "nokey", "-select_streams", &track.to_string(), "-show_entries", entries];
    ask(path, &questions).unwrap_or_default().frames
}

/// The size of a track's largest key frame, as it is stored.
pub(super) fn largest_size(path: &Path, track: usize) -> Option<Size> {
    key_frames(path, track)
        .iter()
        .map(|frame| Size::new(frame.width, frame.height))
        .max_by_key(|size| size.area())
}

/// Whether its key frames differ in shape.
pub(super) fn changes_shape(path: &Path, track: usize) -> bool {
    let shape = |frame: &Piece| {
        let [wide, high] = parse_ratio(&frame.sample_aspect_ratio).unwrap_or([1, 1]).map(f64::from);
        wide * f64::from(frame.width) / (high * f64::from(frame.height))
    };
    key_frames(path, track)
        .windows(2)
        .any(|pair| (shape(&pair[0]) / shape(&pair[1]) - 1.0).abs() > SHAPE_TOLERANCE)
}

/// The packets of the streams that `selection` names, in the order that they are stored. Nothing is decoded.
pub(super) fn packets(path: &Path, selection: &str) -> Result<Vec<Piece>, Cause> {
    let entries = "packet=stream_index,pts_time,duration_time,flags";
    Ok(ask(path, &["-select_streams", selection, "-show_entries", entries])?.packets)
}

/// When the last packet of any stream ends.
pub(super) fn end_of_packets(path: &Path) -> Option<i64> {
    let packets = ask(path, &["-show_entries", "packet=pts_time,duration_time"]).ok()?.packets;
    let end =
        |packet: &Piece| Some(parse_time(&packet.pts_time)? + parse_time(&packet.duration_time).unwrap_or(0));
    packets.iter().filter_map(end).max()
}

/// ffmpeg closes any gap in a broadcast's clock that is longer than this.
pub(super) const LONGEST_GAP: i64 = 10 * SECOND;

/// Returns the shortest of the jumps where the clock goes back, or has a longer gap. Nothing is decoded.
pub(super) fn shortest_jump(path: &Path, track: usize) -> Option<i64> {
    let questions = ["-select_streams", &track.to_string(), "-show_entries", "packet=dts_time"];
    let packets = ask(path, &questions).unwrap_or_default().packets;
    let times = Vec::from_iter(packets.iter().filter_map(|packet| parse_time(&packet.dts_time)));
    let steps = times.windows(2).map(|pair| pair[1] - pair[0]);
    steps.filter(|step| !(-SECOND / 10..LONGEST_GAP).contains(step)).map(i64::abs).min()
}
