//! What becomes of each of the original's tracks, as ffmpeg's options for the joined file.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::ffprobe::{self, Track, parse_time};
use super::lifted::{self, Lifted};
use super::parts::Parts;
use super::probe::Probe;
use super::{Container, Excerpt, SECOND, captions, metadata, tool};
use crate::Message;
use crate::media::Cause;

/// An encoder puts up to this much silence before the sound, and an edit list hides it.
const LONGEST_PRIMING: i64 = 120_000;

/// A further input of the join.
pub(super) struct SideFile {
    pub path: PathBuf,
    /// The original's time at its zero.
    pub zero: i64,
    /// The time of its first packet, on its own clock.
    pub start: i64,
}

/// What is asked of the sound tracks.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sound<'a> {
    /// They are copied where they can be.
    Kept,
    LeftOut,
    /// They get this encoder of ffmpeg's, or `copy`.
    Coded(&'a str),
    /// They become stereo AAC.
    Compatible,
}

/// A track that has been put in a side file, where it has this index.
#[derive(Clone, Copy)]
struct SideTrack {
    file: usize,
    index: usize,
}

/// What an edit list has cut out of a sound track, and a copy would bring back.
#[derive(Clone, Copy, PartialEq)]
enum Trim {
    Start,
    Within,
}

/// The join's input 0 is the first video's segments, and input 1 the original. Further videos and side files follow.
pub(super) struct TrackPlan {
    pub options: Vec<OsString>,
    pub notices: Vec<Message>,
    /// The original's tracks that go straight into the output.
    pub mapped: Vec<usize>,
    pub side_files: Vec<SideFile>,
    /// How many output streams the options have made.
    streams: usize,
}

/// What a plan is made for.
pub(super) struct Original<'a> {
    pub path: &'a Path,
    pub probe: &'a Probe,
    /// The indices of the video tracks that are upscaled, the first among them.
    pub videos: &'a [usize],
    pub excerpt: Option<Excerpt>,
    pub container: Container,
    pub strips: bool,
    pub sound: Sound<'a>,
    /// Holds the side files.
    pub parts: &'a Parts,
}

impl TrackPlan {
    /// Plans for a video that has nothing but its frames.
    pub fn frames_alone() -> Self {
        let mut plan = Self {
            options: Vec::new(),
            notices: Vec::new(),
            mapped: Vec::new(),
            side_files: Vec::new(),
            streams: 0,
        };
        plan.map("0:v", "copy");
        plan
    }

    pub fn of(original: &Original) -> Result<Self, Cause> {
        let (mut plan, &Original { path, probe, videos, container, .. }) = (Self::frames_alone(), original);
        plan.map_videos(original);
        let late = lifted::late_tracks(path, probe)?;
        let is_late = |track: &Track| track.index >= probe.tracks.len();
        let mut tracks =
            Vec::from_iter(probe.tracks.iter().chain(&late).filter(|track| !videos.contains(&track.index)));
        tracks.retain(|track| plan.admit(original, track, is_late(track)));

        let to_lift = Vec::from_iter(
            tracks.iter().copied().filter(|track| is_late(track) || lifted::lacks_size(track)).cloned(),
        );
        let lifted =
            (!to_lift.is_empty()).then(|| Lifted::of(path, probe, to_lift, original.parts)).transpose()?;
        let side_file = |own: &Lifted| SideFile { path: own.file.clone(), zero: 0, start: own.start };
        plan.side_files.extend(lifted.iter().map(side_file));
        let trims = trims(path, probe)?;
        let (covers, others): (Vec<_>, Vec<_>) =
            tracks.into_iter().partition(|track| track.is_cover() && container == Container::Matroska);
        for track in others {
            let index = lifted
                .as_ref()
                .and_then(|own| own.tracks.iter().position(|other| other.index == track.index));
            plan.carry(
                original,
                track,
                index.map(|index| SideTrack { file: 0, index }),
                trims.get(&track.index).copied(),
            )?;
        }
        match probe.has_captions.then(|| captions::extract(original)) {
            Some(Ok(Some((file, track)))) => {
                let place = SideTrack { file: plan.side_files.len(), index: 0 };
                plan.side_files.push(file);
                plan.carry(original, &track, Some(place), None)?;
                plan.add([format!("-disposition:{}", plan.streams - 1), "0".into()]);
                plan.notices.push("its closed captions became a subtitle track".into());
            }
            Some(Err(cause)) => plan.notices.push(message!("its closed captions were left out: {cause}")),
            _ => {}
        }
        covers.into_iter().try_for_each(|cover| plan.attach(original, cover))?;
        Ok(plan)
    }

    pub fn add(&mut self, options: impl IntoIterator<Item = impl Into<OsString>>) {
        self.options.extend(options.into_iter().map(Into::into));
    }

    fn map(&mut self, stream: &str, codec: &str) {
        self.add(["-map", stream, &format!("-c:{}", self.streams), codec]);
        self.streams += 1;
    }

    /// Gives them to the stream that was made last.
    fn copy_tags(&mut self, track: &Track, names: &[&str]) {
        for (name, value) in names.iter().filter_map(|&name| Some((name, track.tag(name)?))) {
            self.add([format!("-metadata:s:{}", self.streams - 1), format!("{name}={value}")]);
        }
    }

    /// They come first, where players look for them.
    fn map_videos(&mut self, &Original { probe, videos, excerpt, strips, .. }: &Original) {
        for (number, track) in probe.tracks.iter().filter(|track| videos.contains(&track.index)).enumerate() {
            if number > 0 {
                self.map(&format!("{}:v", 1 + number), "copy");
            }
            let is_default = number == 0 || track.disposition.get("default") == Some(&1);
            self.add([format!("-disposition:{number}").as_str(), if is_default { "default" } else { "0" }]);
            self.copy_tags(track, if strips { &["language"] } else { &["language", "title"] });
        }
        // QuickTime's timecode track is written afresh from this tag.
        let timecode = probe.tracks.iter().find_map(|track| track.tag("timecode"));
        if let Some(timecode) =
            timecode.filter(|_| !strips && excerpt.is_none_or(|excerpt| excerpt.start == 0))
        {
            self.add(["-metadata:s:0", &format!("timecode={timecode}")]);
        }
    }

    /// Whether `track` should be in the result. If not, a notice says why, unless nothing is lost.
    fn admit(&mut self, original: &Original, track: &Track, is_late: bool) -> bool {
        // MP4 keeps its chapters in such a track, and they are carried over as chapters.
        let holds_chapters =
            original.probe.has_chapters && track.codec_name == "bin_data" && track.codec_tag_string != "gpmd";
        let is_unwanted = track.codec_type == "audio" && original.sound == Sound::LeftOut;
        if is_unwanted
            || holds_chapters
            || track.codec_tag_string == "tmcd"
            || track.codec_name == "dvd_nav_packet"
        {
            return false;
        }
        let why = if is_late && lifted::codec_for(track).is_none() {
            "it starts too late for ffmpeg to copy it"
        } else if track.is_viewable() {
            "it has no frames in the excerpt"
        } else if track.is_video() {
            "it is no video that can be shown by itself"
        } else if original.strips && !is_late && metadata::is_telling(original.path, track) {
            "it may tell of a place, a person or a device"
        } else {
            return true;
        };
        self.notices.push(message!("{} was left out, since {why}", track.name()));
        false
    }

    /// `lifted` stands for the track, if a side file holds it.
    fn carry(
        &mut self,
        original: &Original,
        track: &Track,
        lifted: Option<SideTrack>,
        trim: Option<Trim>,
    ) -> Result<(), Cause> {
        let path = &lifted.map_or(original.path.into(), |own| self.side_files[own.file].path.clone());
        let index = lifted.map_or(track.index, |own| own.index);
        // Newer ffmpeg writes a copy's trimmed start into Matroska as a delay, and players would skip that much again.
        let has_edit_lists = matches!(original.container, Container::Mp4 | Container::Mov);
        let may_copy = trim.is_none_or(|trim| trim == Trim::Start && has_edit_lists);
        let asked = if track.codec_type == "audio" { original.sound } else { Sound::Kept };
        let codecs = match asked {
            Sound::Coded(codec) => &[codec],
            Sound::Compatible if track.codec_name != "aac" || track.channels > 2 => &["aac"],
            _ => codecs_for(track, original.container),
        };
        let mut codecs =
            codecs.iter().filter(|&&codec| codec != "copy" || may_copy || asked == Sound::Coded("copy"));
        let Some(&codec) =
            codecs.find(|codec| track.codec_type == "attachment" || original.can_hold(path, index, codec))
        else {
            if let Sound::Coded(codec) = asked {
                return Err(format!(
                    "ffmpeg cannot put {} in this container with the audio codec {codec}",
                    track.name()
                )
                .into());
            }
            self.notices.push(message!(
                "{} was left out, since ffmpeg cannot put it in this container",
                track.name()
            ));
            return Ok(());
        };
        self.notices.extend(
            (codec != "copy" && asked == Sound::Kept)
                .then(|| message!("{} was converted to {codec}", track.name())),
        );
        let (kind, first_side_file) = (track.codec_type.as_str(), 1 + original.videos.len());
        // ffmpeg 5 loses the last of the subtitles that it both converts and cuts.
        let is_apart = original.probe.needs_mending() || kind == "subtitle" && codec != "copy";
        let (stream, codec) = match original.excerpt.filter(|_| is_apart) {
            _ if let Some(SideTrack { file, .. }) = lifted => {
                (format!("{}:{index}", first_side_file + file), codec)
            }
            Some(excerpt) => {
                self.side_files.push(original.extract(excerpt, track, codec)?);
                (format!("{}:{}?", first_side_file + self.side_files.len() - 1, &kind[..1]), "copy")
            }
            None => {
                self.mapped.push(track.index);
                (format!("1:{}", track.index), codec)
            }
        };
        let cut = original.excerpt.or(trim.map(|_| Excerpt::default()));
        self.add(cut.map(|excerpt| cut_to(excerpt, self.streams, kind, codec)).into_iter().flatten());
        self.add(original.mixing(track, codec, self.streams));
        self.map(&stream, codec);
        if original.strips {
            self.copy_tags(track, &["language", "filename", "mimetype"]);
        } else if lifted.is_some() {
            self.copy_tags(track, &["title"]);
        }
        Ok(())
    }

    /// ffmpeg reads Matroska's cover pictures as streams, but would write those back as video tracks.
    fn attach(&mut self, original: &Original, cover: &Track) -> Result<(), Cause> {
        let (file, mut command) = (tool::file(&original.fresh_file("cover")?), tool::ffmpeg());
        command.args(tool::input(original.path)).args(["-map", &format!("0:{}", cover.index)]);
        tool::run(command.args(["-c", "copy", "-f", "rawvideo"]).arg(&file))?;
        let kind = if cover.codec_name == "mjpeg" { "jpeg" } else { &cover.codec_name };
        let option = format!("-metadata:s:{}", self.streams);
        self.add(["-attach".into(), file]);
        self.add([&option, &format!("mimetype=image/{kind}"), &option, &format!("filename=cover.{kind}")]);
        self.streams += 1;
        self.copy_tags(cover, &["filename"]);
        Ok(())
    }
}

impl Original<'_> {
    /// Returns the options that make output stream `stream` stereo, if it is to be and is not copied.
    fn mixing(&self, track: &Track, codec: &str, stream: usize) -> Vec<String> {
        let mixes = self.sound == Sound::Compatible && track.codec_type == "audio" && codec != "copy";
        let options = [format!("-ac:{stream}"), "2".into(), format!("-b:{stream}"), "192k".into()];
        options.into_iter().filter(|_| mixes).collect()
    }

    pub fn fresh_file(&self, purpose: &str) -> Result<PathBuf, Cause> {
        Ok(self.parts.fresh_file(purpose)?)
    }

    /// What a container takes varies with ffmpeg's version, so this tries a second of the track.
    fn can_hold(&self, path: &Path, index: usize, codec: &str) -> bool {
        let mut command = tool::ffmpeg();
        command.args(tool::input(path)).args(["-map", &format!("0:{index}"), "-c", codec, "-t", "1"]);
        command.args(["-f", &self.container.muxer()]);
        self.fresh_file("trial").and_then(|file| tool::run(command.arg(tool::file(&file)))).is_ok()
    }

    /// Takes the excerpt's part of `track` out by itself.
    fn extract(&self, excerpt: Excerpt, track: &Track, codec: &str) -> Result<SideFile, Cause> {
        let (path, probe, mut command) = (self.fresh_file("track")?, self.probe, tool::ffmpeg());
        command.args((!probe.needs_mending()).then_some("-copyts")).args(tool::input(self.path));
        // A mended clock starts at zero. An offset on the input would be mended away, so the output is cut.
        let (start, zero) =
            if probe.needs_mending() { (0, probe.start + excerpt.start) } else { (probe.start, 0) };
        let until = excerpt.length.map(|length| start + excerpt.start + length + SECOND);
        if probe.needs_mending() {
            command
                .args(probe.clock_output(0, &[track.index], until))
                .args(["-ss", &format!("{}us", excerpt.start)]);
        }
        command.args(until.iter().flat_map(|until| ["-to".into(), format!("{until}us")]));
        command
            .args(["-map", &format!("0:{}", track.index), "-c", codec, "-map_chapters", "-1"])
            .args(self.mixing(track, codec, 0));
        tool::run(command.args(["-f", &self.container.muxer()]).arg(tool::file(&path)))?;
        Ok(SideFile { path, zero, start: 0 })
    }
}

/// The best come first. ffmpeg puts more kinds of sound in MP4 than players take.
fn codecs_for(track: &Track, container: Container) -> &'static [&'static str] {
    let codec = track.codec_name.as_str();
    let plays_anywhere = ["aac", "ac3", "alac", "eac3", "mp3"].contains(&codec);
    match (track.codec_type.as_str(), container) {
        ("audio", Container::Webm) => &["copy", "libopus", "libvorbis"],
        ("audio", Container::Matroska) => &["copy", "flac"],
        ("audio", Container::Mp4) if plays_anywhere || ["flac", "opus"].contains(&codec) => &["copy", "aac"],
        ("audio", Container::Mov) if plays_anywhere || codec.starts_with("pcm_") => &["copy", "aac"],
        ("audio", _) => &["aac"],
        ("subtitle", Container::Webm) => &["copy", "webvtt"],
        ("subtitle", Container::Matroska) => &["copy", "ass"],
        ("subtitle", _) => &["copy", "mov_text"],
        ("attachment", Container::Matroska) | ("video", _) => &["copy"],
        // GoPro's is the only telemetry whose description ffmpeg can write.
        ("data", Container::Mp4 | Container::Mov) if track.codec_tag_string == "gpmd" => &["copy"],
        _ => &[],
    }
}

/// By the index of each sound track that an edit list has trimmed.
fn trims(path: &Path, probe: &Probe) -> Result<HashMap<usize, Trim>, Cause> {
    if !probe.format.starts_with("mov") || !probe.tracks.iter().any(Track::is_sound) {
        return Ok(HashMap::new());
    }
    let mut hidden = HashMap::new();
    for packet in ffprobe::packets(path, "a")?.iter().filter(|packet| packet.is_discarded()) {
        let is_within = parse_time(&packet.pts_time).is_some_and(|time| time >= 0);
        hidden.entry(packet.stream_index).or_insert([0; 2])[usize::from(is_within)] +=
            parse_time(&packet.duration_time).unwrap_or(0);
    }
    let trim = |[before, within]: [i64; 2]| {
        (within > LONGEST_PRIMING)
            .then_some(Trim::Within)
            .or((before > LONGEST_PRIMING).then_some(Trim::Start))
    };
    Ok(hidden.into_iter().filter_map(|(index, times)| Some((index, trim(times)?))).collect())
}

/// Options that rid output stream `stream` of what lies before zero, and of a subtitle's overhang.
fn cut_to(excerpt: Excerpt, stream: usize, kind: &str, codec: &str) -> [String; 2] {
    let end = excerpt.length.map_or(1e9, |length| length as f64 / SECOND as f64);
    let at_zero = r"setts=pts=max(PTS\,0):dts=max(DTS\,0)";
    let (option, value) = match (kind, codec) {
        ("audio" | "data", "copy") => ("copypriorss", "0".into()),
        ("audio", _) => ("filter", "atrim=start=0".into()),
        ("subtitle", _) => (
            "bsf",
            format!(
                r"noise=drop=lt(pts\,0)*lte(pts+duration\,0),{at_zero}:duration=min(PTS+DURATION\,{end}/TB)-max(PTS\,0)"
            ),
        ),
        // Other videos are upscaled, so this is a cover.
        ("video", _) => ("bsf", at_zero.into()),
        _ => ("copypriorss", "1".into()),
    };
    [format!("-{option}:{stream}"), value]
}
