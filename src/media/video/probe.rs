//! The stream that decoding a file will give, and what else the file holds.

use std::collections::HashMap;
use std::path::Path;
use std::sync::OnceLock;

use serde_json::Value;

use super::ffprobe::{self, GIF_OPTIONS, Piece, PixelKind, Track, ask, parse_time};
use super::fields::{self, Interlacing};
use super::projection::Projection;
use super::tags::Stereo;
use super::{Deinterlace, Reading, SECOND, Stream, Tags, parse_ratio, tool};
use crate::image::planar::{self, PlaneLayout};
use crate::media::Cause;
use crate::{Advice, Depth, Error, Message, Result, Size};

pub(super) const ALPHA_DROPPED: &str = "any transparency was dropped";

pub(super) struct Probe {
    pub stream: Stream,
    /// The time at which its clock starts.
    pub start: i64,
    pub span: Option<[i64; 2]>,
    /// Whether an excerpt's start can be found by its time. Without an excerpt, nobody has looked.
    pub can_seek: bool,
    /// How far its clock goes back, if that is only a few seconds.
    short_part: Option<i64>,
    pub notices: Vec<Message>,
    pub tracks: Vec<Track>,
    /// The index of the track that is upscaled.
    pub main: usize,
    pub has_chapters: bool,
    /// Whether its frames carry closed captions.
    pub has_captions: bool,
    pub is_rgb: bool,
    /// What the decoder makes of its first frame, whatever the container says.
    pub decoded_matrix: Option<String>,
    /// ffmpeg's name for the container.
    pub format: String,
    /// The tags of the whole file.
    pub tags: HashMap<String, String>,
    /// `None` if it starts out progressive, or is to be taken as it is.
    pub interlacing: Option<Interlacing>,
    /// Whether its bottom field comes first, though no flag says so.
    pub is_bottom_first: bool,
    /// Whether its flags or a look at its fields show telecine. Nobody has looked unless that is to be undone.
    pub is_telecined: bool,
    /// Whether it starts between key frames, as a recording of a broadcast does.
    pub starts_mid_gop: bool,
    /// When its last frame ends, where the container says so exactly.
    pub end: Option<i64>,
    /// How many times as wide and as high as the first its largest frames are. It is 1 unless someone has looked.
    pub growth: f64,
    x264_build: OnceLock<Option<u32>>,
}

impl Probe {
    pub fn of(path: &Path, reading: Reading) -> Result<Self> {
        std::fs::File::open(path).map_err(|error| Error::file(path, error))?;
        Self::read(path, reading).map_err(|cause| Error::file(path, cause))
    }

    fn read(path: &Path, reading: Reading) -> Result<Self, Cause> {
        let questions = ["-show_streams", "-show_format", "-show_chapters", "-show_pixel_formats"];
        let mut report = ask(path, &questions)?;
        if report.format.format_name == "gif" {
            report = ask(path, &[&questions[..], &GIF_OPTIONS].concat())?;
        }
        if report.streams.is_empty() {
            return Err("ffprobe finds no streams in it, so it is empty or cut off".into());
        }
        let is_meant =
            |track: &&Track| track.is_video() && reading.track.is_none_or(|index| index == track.index);
        let track = report.streams.iter().find(is_meant).ok_or("it holds no video")?;
        let kind = report.pixel_formats.iter().find(|kind| kind.name == track.pix_fmt);
        let kind = kind.ok_or(format!("ffmpeg cannot decode its video, which is {}", track.codec_name))?;
        // Interlacing and HDR are often told only inside the frames.
        let index = track.index.to_string();
        let questions =
            ["-show_frames", "-show_packets", "-select_streams", &index, "-read_intervals", "%+#4"];
        let (frames, packets): (Vec<_>, Vec<_>) =
            ask(path, &questions)?.packets_and_frames.into_iter().partition(|piece| piece.r#type == "frame");
        let flags_repeats = frames.iter().any(|frame| frame.repeat_pict > 0);
        let has_captions = frames.iter().flat_map(|frame| &frame.side_data_list).any(|entry| {
            entry["side_data_type"].as_str().is_some_and(|kind| kind.contains("Closed Captions"))
        });
        let first = frames.into_iter().next().unwrap_or_default();

        let mut notices = lost_in_frames(track, &first)?;
        let is_rgb = ["rgb", "palette"].iter().any(|flag| kind.flags.get(*flag) == Some(&1));
        // WebM keeps it beside the frames.
        let may_be_clear = kind.flags.get("alpha") == Some(&1) || track.tag("alpha_mode") == Some("1");
        notices.extend((may_be_clear && !reading.keeps_alpha).then(|| ALPHA_DROPPED.into()));
        let has_alpha = may_be_clear && reading.keeps_alpha;
        let mut stream = Stream {
            has_alpha,
            size: track.size(),
            layout: layout(track, kind, is_rgb || has_alpha, &mut notices),
            tags: tags(track, &first, is_rgb),
            pixel_aspect: parse_ratio(&track.sample_aspect_ratio).unwrap_or([1, 1]),
            rate: rate(track),
            tick: parse_ratio(&track.time_base).unwrap_or([1, 1000]),
            stereo: stereo(track, &first, &mut notices),
            projection: Projection::of(track).unwrap_or_else(|kind| {
                notices
                    .push(message!("its projection ({kind}) cannot be written, so it plays as a flat video"));
                None
            }),
        };
        turn_upright(&mut stream, track);
        let format = report.format.format_name;
        let flagged = fields::flagged(track, &first, &format);
        let interlacing = reading.deinterlace.plan(flagged, &mut stream);
        if interlacing.is_some() && reading.deinterlace == Deinterlace::Auto {
            notices.push(
                message!("the input is interlaced, so each field became a frame")
                    .advising(Advice::Deinterlace(Deinterlace::Off)),
            );
        }

        let start = parse_time(&report.format.start_time).unwrap_or(0);
        let states_end = ["gif", "matroska", "mov"].iter().any(|name| format.starts_with(name));
        let span = parse_time(&report.format.duration).map(|duration| [start, start + duration.max(1)]);
        let has_start = reading.excerpt.is_some_and(|excerpt| excerpt.start > 0);
        let is_short = span.is_some_and(|[start, end]| end - start < ffprobe::LONGEST_GAP);
        let jump = (is_mpeg(&format) && (has_start || is_short))
            .then(|| ffprobe::shortest_jump(path, track.index))
            .flatten();
        let can_seek =
            has_start && jump.is_none() && span.is_some() && !["gif", "mpegvideo"].contains(&format.as_str());
        // Browsers and video calls change the size as the connection allows. Few other files do, and looking is slow.
        let may_grow = ["vp8", "vp9"].contains(&track.codec_name.as_str())
            || format == "flv"
            || format.starts_with("matroska") && span.is_none();
        let largest =
            (reading.keeps_sizes && may_grow).then(|| ffprobe::largest_size(path, track.index)).flatten();
        let stored_area = Size::new(track.width, track.height).area().max(1);
        let mut probe = Self {
            growth: largest.map_or(1.0, |size| (size.area() as f64 / stored_area as f64).sqrt().max(1.0)),
            x264_build: OnceLock::new(),
            stream,
            start,
            span,
            can_seek,
            short_part: jump.filter(|jump| is_short && (SECOND..ffprobe::LONGEST_GAP).contains(jump)),
            is_bottom_first: false,
            is_telecined: false,
            notices,
            main: track.index,
            has_chapters: !report.chapters.is_empty(),
            has_captions,
            is_rgb,
            decoded_matrix: Some(first.color_space).filter(|name| !["", "unknown"].contains(&name.as_str())),
            format,
            tags: report.format.tags,
            interlacing,
            starts_mid_gop: packets.first().is_some_and(|packet| !packet.flags.contains('K')),
            end: track.end().filter(|_| states_end && !reading.ignore_damage),
            tracks: report.streams,
        };
        probe.is_bottom_first =
            flagged.is_none() && interlacing.is_some() && fields::is_bottom_first(path, &probe);
        probe.is_telecined =
            reading.deinterlace == Deinterlace::Film && (flags_repeats || fields::is_telecined(path, &probe));
        Ok(probe)
    }

    /// Matroska's are in capitals.
    pub fn tag(&self, name: &str) -> Option<&str> {
        ffprobe::tag(&self.tags, name)
    }

    pub fn main_track(&self) -> &Track {
        self.tracks.iter().find(|track| track.index == self.main).expect("it is one of them")
    }

    /// The options that a decoder needs when it starts anywhere but at the beginning. Old versions of x264 had
    /// faults that it makes up for, and only the first frame says which version it was.
    pub fn options_for_seeking(&self, path: &Path) -> Vec<String> {
        const MARK: &[u8] = b"x264 - core ";
        let find = || {
            let mut command = tool::ffmpeg();
            command.args(tool::input(path)).args(["-map", &format!("0:{}", self.main)]);
            let (first, _) =
                tool::run(command.args(["-c", "copy", "-frames:v", "1", "-f", "data", "-"])).ok()?;
            let rest = &first[memchr::memmem::find(&first, MARK)? + MARK.len()..];
            str::from_utf8(rest.split(|byte| !byte.is_ascii_digit()).next()?).ok()?.parse().ok()
        };
        let build =
            self.x264_build.get_or_init(|| (self.main_track().codec_name == "h264").then(find).flatten());
        build.iter().flat_map(|build| ["-x264_build".into(), build.to_string()]).collect()
    }

    /// Where its clock starts, if that is a broadcaster's, which starts anywhere and may start again.
    pub fn broadcast_start(&self) -> Option<i64> {
        is_mpeg(&self.format).then_some(self.start)
    }

    /// An output that keeps nothing. ffmpeg mends a broadcast's clock by the streams that it reads,
    /// so two runs agree on the times only if both read these. It leaves out the tracks that are `read`
    /// anyway, since ffmpeg 9 may hang on one that it both copies and decodes.
    pub fn clock_output(&self, input: usize, read: &[usize], length: Option<i64>) -> Vec<String> {
        let tracks = self.tracks.iter().filter(|track| track.index == self.main || track.is_sound());
        let unread = tracks.filter(|track| !read.contains(&track.index));
        let mut options =
            Vec::from_iter(unread.flat_map(|track| ["-map".into(), format!("{input}:{}", track.index)]));
        if !options.is_empty() {
            options.extend(length.iter().flat_map(|length| ["-t".into(), format!("{length}us")]));
            options.extend(["-c", "copy", "-f", "null", "-"].map(String::from));
        }
        // A late packet of one part would pass for a gap in the next.
        let strictness = self
            .short_part
            .map(|part| ["-dts_delta_threshold".into(), (0.8 * part as f64 / SECOND as f64).to_string()]);
        strictness.into_iter().flatten().chain(options).collect()
    }

    /// Whether its times are only right once ffmpeg has mended them, from the file's beginning.
    pub fn needs_mending(&self) -> bool {
        self.broadcast_start().is_some() && !self.can_seek
    }
}

pub(super) fn is_mpeg(format: &str) -> bool {
    format.starts_with("mpeg")
}

/// Notices for what travels inside the compressed frames, and is lost with them. Fails if the colours depend on it.
fn lost_in_frames(track: &Track, first: &Piece) -> Result<Vec<Message>, Cause> {
    let is_dolby_only = match track.dolby_vision() {
        Some(configuration) => {
            configuration["dv_bl_signal_compatibility_id"] == 0 && configuration["dv_profile"] != 7
        }
        None => ["dvh1", "dvhe"].contains(&track.codec_tag_string.as_str()),
    };
    if is_dolby_only {
        let profile =
            track.dolby_vision().map_or(5.into(), |configuration| configuration["dv_profile"].clone());
        return Err(format!(
            "it is Dolby Vision profile {profile}, whose colours are right only with Dolby's own data; convert it to HDR10 first"
        ).into());
    }
    let kinds = first.side_data_list.iter().filter_map(|entry| entry["side_data_type"].as_str());
    let holds = |name: &str| kinds.clone().any(|kind| kind.contains(name));
    let losses = [
        (
            track.dolby_vision().is_some() || holds("Dolby Vision"),
            "its Dolby Vision data was left out, so it plays as its base layer",
        ),
        (holds("2094-40"), "its HDR10+ data was left out, so it plays as HDR10"),
    ];
    Ok(losses.into_iter().filter(|loss| loss.0).map(|loss| loss.1.into()).collect())
}

fn stereo(track: &Track, first: &Piece, notices: &mut Vec<Message>) -> Option<Stereo> {
    let in_container = track.side_data_list.iter().find(|entry| entry["side_data_type"] == "Stereo 3D");
    let in_container =
        in_container.and_then(|entry| match (entry["type"].as_str()?, entry["inverted"] == 1) {
            ("2D" | "unspecified", _) => None,
            ("side by side", is_inverted) => Some(if is_inverted { "right_left" } else { "left_right" }),
            ("top and bottom", is_inverted) => Some(if is_inverted { "bottom_top" } else { "top_bottom" }),
            (other, _) => Some(other),
        });
    let in_frames = first.tags.get("stereo_mode").map(String::as_str).filter(|name| *name != "mono");
    let kind = in_container.or(in_frames)?;
    let stereo = Stereo::named(kind);
    notices.extend(stereo.is_none().then(|| message!("its 3D views ({kind}) were upscaled as one picture")));
    stereo
}

fn layout(track: &Track, kind: &PixelKind, has_colour: bool, notices: &mut Vec<Message>) -> PlaneLayout {
    let bits =
        kind.components.iter().filter_map(|component| component.get("bit_depth").copied()).max().unwrap_or(8);
    if bits > 10 {
        notices.push(message!("its {bits} bits a sample were rounded to 10"));
    }
    let subsampling = match (kind.log2_chroma_w, kind.log2_chroma_h) {
        (0, _) => [1, 1],
        (_, 0) => [2, 1],
        _ => [2, 2],
    };
    PlaneLayout {
        subsampling: (has_colour || kind.nb_components >= 3).then_some(subsampling),
        siting: planar::siting_named(&track.chroma_location).unwrap_or(planar::LEFT),
        depth: if bits > 8 { Depth::Ten } else { Depth::Eight },
    }
}

fn tags(track: &Track, first: &Piece, is_rgb: bool) -> Tags {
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
    let guess = if is_rgb { "bt709".into() } else { Tags::guessed(track.size()).matrix };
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
