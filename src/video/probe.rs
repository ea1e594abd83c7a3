//! What ffprobe says of a file, and the stream that decoding it will give.

use std::collections::HashMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::planes::{self, Layout};
use super::{Reading, SECOND, Stream, Tags, nearest_ratio, parse_ratio, tool};
use crate::frame::{Depth, Size};
use crate::{Error, Result};

/// One of a file's streams, with ffprobe's names.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Track {
    pub index: usize,
    pub codec_type: String,
    pub codec_name: String,
    pub tags: HashMap<String, String>,
    disposition: HashMap<String, u8>,
    width: u32,
    height: u32,
    pix_fmt: String,
    sample_aspect_ratio: String,
    color_range: String,
    color_space: String,
    color_primaries: String,
    color_transfer: String,
    chroma_location: String,
    field_order: String,
    r_frame_rate: String,
    avg_frame_rate: String,
    time_base: String,
    side_data_list: Vec<Value>,
}

impl Track {
    pub fn is_cover(&self) -> bool {
        self.disposition.get("attached_pic") == Some(&1)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Report {
    streams: Vec<Track>,
    format: Whole,
    chapters: Vec<Value>,
    frames: Vec<FirstFrame>,
    pixel_formats: Vec<PixelKind>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Whole {
    format_name: String,
    start_time: String,
    duration: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct FirstFrame {
    interlaced_frame: u8,
    side_data_list: Vec<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PixelKind {
    name: String,
    nb_components: u32,
    log2_chroma_w: u32,
    log2_chroma_h: u32,
    flags: HashMap<String, u8>,
    components: Vec<HashMap<String, u32>>,
}

pub(super) struct Probe {
    pub stream: Stream,
    pub span: Option<[i64; 2]>,
    pub notices: Vec<String>,
    pub tracks: Vec<Track>,
    /// The index of the track that is upscaled.
    pub main: usize,
    pub has_chapters: bool,
    pub is_rgb: bool,
    pub is_gif: bool,
    pub deinterlaces: bool,
    /// Whether its timestamps are a broadcaster's clock, which starts anywhere.
    pub is_broadcast: bool,
}

fn ask(path: &Path, questions: &[&str]) -> Result<Report, String> {
    let (json, _) =
        tool::run(tool::command("ffprobe").args(["-of", "json"]).args(questions).args(tool::input(path)))?;
    serde_json::from_str(&String::from_utf8_lossy(&json))
        .map_err(|error| format!("ffprobe's answer makes no sense: {error}"))
}

impl Probe {
    pub fn of(path: &Path, reading: Reading) -> Result<Self> {
        std::fs::File::open(path).map_err(|error| Error::file(path, error))?;
        Self::read(path, reading).map_err(|cause| Error::file(path, cause))
    }

    fn read(path: &Path, reading: Reading) -> Result<Self, String> {
        let report = ask(path, &["-show_streams", "-show_format", "-show_chapters", "-show_pixel_formats"])?;
        if report.streams.is_empty() {
            return Err("ffprobe finds no streams in it, so it is empty or cut off".into());
        }
        let track = report.streams.iter().find(|track| track.codec_type == "video" && !track.is_cover());
        let track = track.ok_or("it holds no video")?;
        let kind = report.pixel_formats.iter().find(|kind| kind.name == track.pix_fmt);
        let kind = kind.ok_or(format!("ffmpeg cannot decode its video, which is {}", track.codec_name))?;
        // Interlacing and HDR are often told only inside the frames.
        let frames = ask(
            path,
            &["-show_frames", "-select_streams", &track.index.to_string(), "-read_intervals", "%+#4"],
        )?
        .frames;
        let first = frames.into_iter().next().unwrap_or_default();

        let mut notices = Vec::new();
        let is_rgb = ["rgb", "palette"].iter().any(|flag| kind.flags.get(*flag) == Some(&1));
        let mut stream = Stream {
            size: Size::new(track.width, track.height),
            layout: layout(track, kind, is_rgb, &mut notices),
            tags: tags(track, &first, is_rgb),
            pixel_aspect: parse_ratio(&track.sample_aspect_ratio).unwrap_or([1, 1]),
            rate: rate(track),
            tick: parse_ratio(&track.time_base).unwrap_or([1, 1000]),
        };
        turn_upright(&mut stream, track);
        let is_interlaced =
            first.interlaced_frame == 1 || matches!(track.field_order.as_str(), "tt" | "bb" | "tb" | "bt");
        let deinterlaces = is_interlaced && !reading.no_deinterlace;
        if deinterlaces {
            let ([frames, seconds], [ticks, a_second]) =
                (stream.rate.map(u64::from), stream.tick.map(u64::from));
            stream.rate = nearest_ratio([2 * frames, seconds], 1 << 30);
            stream.tick = nearest_ratio([ticks, 2 * a_second], 1 << 30);
            notices.push(
                "the input is interlaced, so each field became a frame; --no-deinterlace prevents that"
                    .into(),
            );
        }

        let time = |seconds: &str| {
            seconds
                .parse::<f64>()
                .ok()
                .map(|seconds| (seconds.clamp(-1e9, 1e9) * SECOND as f64).round() as i64)
        };
        let start = time(&report.format.start_time).unwrap_or(0);
        Ok(Self {
            stream,
            span: time(&report.format.duration).map(|duration| [start, start + duration.max(1)]),
            notices,
            main: track.index,
            has_chapters: !report.chapters.is_empty(),
            is_rgb,
            is_gif: report.format.format_name == "gif",
            deinterlaces,
            is_broadcast: report.format.format_name.starts_with("mpeg"),
            tracks: report.streams,
        })
    }
}

fn layout(track: &Track, kind: &PixelKind, is_rgb: bool, notices: &mut Vec<String>) -> Layout {
    let bits =
        kind.components.iter().filter_map(|component| component.get("bit_depth").copied()).max().unwrap_or(8);
    if bits > 10 {
        notices.push(format!("its {bits} bits a sample were rounded to 10"));
    }
    if kind.flags.get("alpha") == Some(&1) {
        notices.push("any transparency was dropped".into());
    }
    let subsampling = match (kind.log2_chroma_w, kind.log2_chroma_h) {
        (0, _) => [1, 1],
        (_, 0) => [2, 1],
        _ => [2, 2],
    };
    Layout {
        subsampling: (is_rgb || kind.nb_components >= 3).then_some(subsampling),
        siting: planes::siting_named(&track.chroma_location).unwrap_or(planes::LEFT),
        depth: if bits > 8 { Depth::Ten } else { Depth::Eight },
    }
}

fn tags(track: &Track, first: &FirstFrame, is_rgb: bool) -> Tags {
    let known = |name: &String| {
        Some(name.clone()).filter(|name| !["", "unknown", "reserved", "gbr"].contains(&name.as_str()))
    };
    let side_data = || track.side_data_list.iter().chain(&first.side_data_list);
    let fraction = |value: &Value| {
        let (above, below) = value.as_str()?.split_once('/')?;
        Some(above.parse::<f64>().ok()? / below.parse::<f64>().ok()?)
    };
    let mastering = side_data().find_map(|entry| {
        let names = "red_x red_y green_x green_y blue_x blue_y white_point_x white_point_y max_luminance min_luminance";
        names.split(' ').map(|name| fraction(&entry[name])).collect::<Option<Vec<_>>>()?.try_into().ok()
    });
    let guess =
        if is_rgb { "bt709".into() } else { Tags::guessed(Size::new(track.width, track.height)).matrix };
    Tags {
        matrix: known(&track.color_space).filter(|_| !is_rgb).unwrap_or(guess),
        is_full_range: !is_rgb
            && (track.color_range == "pc"
                || track.pix_fmt.starts_with("yuvj")
                || track.pix_fmt.starts_with("gray") && track.color_range != "tv"),
        primaries: known(&track.color_primaries),
        transfer: known(&track.color_transfer),
        mastering,
        light_levels: side_data()
            .find_map(|entry| Some([entry["max_content"].as_u64()?, entry["max_average"].as_u64()?])),
    }
}

/// ffprobe's "real" rate is exact for steady video, but for the rest it may be the clock's own.
fn rate(track: &Track) -> super::Ratio {
    let value = |[frames, seconds]: super::Ratio| f64::from(frames) / f64::from(seconds);
    let (real, average) = (parse_ratio(&track.r_frame_rate), parse_ratio(&track.avg_frame_rate));
    let is_plausible =
        |&real: &super::Ratio| average.is_none_or(|average| value(real) < 1.9 * value(average));
    real.filter(is_plausible).or(average).unwrap_or([25, 1])
}

/// ffmpeg turns the frames, and their chroma's siting turns with them.
fn turn_upright(stream: &mut Stream, track: &Track) {
    let degrees = track.side_data_list.iter().find_map(|entry| entry["rotation"].as_i64()).unwrap_or(0);
    let clockwise_turns = if degrees % 90 == 0 { (-degrees / 90).rem_euclid(4) } else { 0 };
    for _ in 0..clockwise_turns {
        let [across, down] = stream.layout.siting;
        stream.layout.siting = [1.0 - down, across];
        stream.size = Size::new(stream.size.height, stream.size.width);
        stream.pixel_aspect.reverse();
    }
}
