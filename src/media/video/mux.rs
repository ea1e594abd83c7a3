//! Joins the finished segments, and all of the input's other streams, into the output.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::ffprobe::Track;
use super::parts::{Parts, Segment};
use super::probe::Probe;
use super::trial::EncoderCommand;
use super::{Clip, Container, Excerpt, SECOND, tool};

/// How long before an excerpt a subtitle may have begun that is still on show at its start.
const LONGEST_SUBTITLE: i64 = 30 * SECOND;

pub(super) struct Mux {
    pub notices: Vec<String>,
    /// The original, if anything is taken from it.
    source: Option<(PathBuf, Arc<Probe>)>,
    /// ffmpeg's output options. Input 0 is the segments, and input 1 the original.
    options: Vec<OsString>,
    /// The original's tracks that go straight into the output.
    mapped: Vec<usize>,
    /// The further inputs: tracks that were taken out for an excerpt, each with the original's time at its zero.
    extracted: Vec<(PathBuf, i64)>,
    container: Container,
    /// How many output streams the options have made.
    streams: usize,
    ignores_damage: bool,
    excerpt: Option<Excerpt>,
    frame_time: i64,
}

impl Mux {
    /// Made before any upscaling, so that nothing is found wanting at the end.
    pub fn plan(
        clip: &Clip,
        encoder: &EncoderCommand,
        container: Container,
        parts: &Parts,
    ) -> Result<Self, String> {
        let path = std::path::absolute(&clip.path).map_err(|error| error.to_string())?;
        let mut mux = Self {
            notices: Vec::new(),
            source: clip.probe().map(|probe| (path, probe.clone())),
            options: Vec::new(),
            mapped: Vec::new(),
            extracted: Vec::new(),
            container,
            streams: 0,
            ignores_damage: clip.reading.ignore_damage,
            excerpt: clip.reading.excerpt,
            frame_time: clip.stream.time_of(1),
        };
        match clip.probe() {
            Some(probe) => mux.plan_tracks(clip, probe, parts)?,
            None => mux.map("0:v", "copy"),
        }
        mux.add(encoder.stored.options().concat());
        if !container.counts_milliseconds() {
            mux.add(["-movflags", "+faststart"]);
        }
        mux.add(container.stereo_options(&encoder.stream));
        Ok(mux)
    }

    fn add(&mut self, options: impl IntoIterator<Item = impl Into<OsString>>) {
        self.options.extend(options.into_iter().map(Into::into));
    }

    fn map(&mut self, stream: &str, codec: &str) {
        self.add(["-map", stream, &format!("-c:{}", self.streams), codec]);
        self.streams += 1;
    }

    fn plan_tracks(&mut self, clip: &Clip, probe: &Probe, parts: &Parts) -> Result<(), String> {
        // The upscaled video comes first, where players look for it.
        self.map("0:v", "copy");
        self.add(["-disposition:0", "default", "-map_metadata", "1", "-map_chapters", "1"]);
        self.copy_tags(0, probe.main_track(), &["language", "title"]);
        // QuickTime's timecode track is written afresh from this tag.
        if let Some(timecode) = probe
            .tracks
            .iter()
            .find_map(|track| track.tag("timecode"))
            .filter(|_| self.excerpt.is_none_or(|excerpt| excerpt.start == 0))
        {
            self.add(["-metadata:s:0", &format!("timecode={timecode}")]);
        }
        let is_attached = |track: &&Track| track.is_cover() && self.container == Container::Matroska;
        let (covers, others): (Vec<_>, Vec<_>) =
            probe.tracks.iter().filter(|track| track.index != probe.main).partition(is_attached);
        for track in others {
            let Track { index, codec_type: kind, codec_name: codec, .. } = track;
            let name = format!("stream {index} ({kind} {codec})").replace(" )", ")");
            // MP4 keeps its chapters in such a track, and they are carried over as chapters.
            let holds_chapters = probe.has_chapters && codec == "bin_data";
            match self.codecs_for(track).iter().find(|codec| self.can_hold(clip, track, codec, parts)) {
                Some(&chosen) => {
                    self.map_track(clip, probe, track, chosen, parts)?;
                    self.notices
                        .extend((chosen != "copy").then(|| format!("{name} was converted to {chosen}")));
                }
                None if holds_chapters || track.codec_tag_string == "tmcd" || codec == "dvd_nav_packet" => {}
                None => {
                    self.notices.push(format!("{name} was left out, since this container cannot hold it"))
                }
            }
        }
        covers.into_iter().try_for_each(|cover| self.attach(clip, cover, parts))
    }

    fn map_track(
        &mut self,
        clip: &Clip,
        probe: &Probe,
        track: &Track,
        codec: &str,
        parts: &Parts,
    ) -> Result<(), String> {
        let kind = track.codec_type.as_str();
        // ffmpeg 5 loses the last of the subtitles that it both converts and cuts.
        let is_apart = probe.needs_mending() || kind == "subtitle" && codec != "copy";
        let (stream, last_codec) = match self.excerpt.filter(|_| is_apart) {
            Some(excerpt) => {
                let file = self.extract(clip, probe, excerpt, track, codec, parts)?;
                self.extracted.push(file);
                (format!("{}:{}?", 1 + self.extracted.len(), &kind[..1]), "copy")
            }
            None => {
                self.mapped.push(track.index);
                (format!("1:{}", track.index), codec)
            }
        };
        self.add(
            self.excerpt.map(|excerpt| cut_to(excerpt, self.streams, kind, last_codec)).into_iter().flatten(),
        );
        self.map(&stream, last_codec);
        Ok(())
    }

    fn extract(
        &self,
        clip: &Clip,
        probe: &Probe,
        excerpt: Excerpt,
        track: &Track,
        codec: &str,
        parts: &Parts,
    ) -> Result<(PathBuf, i64), String> {
        let (file, mut command) = (parts.folder.join(parts.fresh_name("track")), tool::ffmpeg());
        command.args((!probe.needs_mending()).then_some("-copyts")).args(tool::input(&clip.path));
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
        command.args(["-map", &format!("0:{}", track.index), "-c", codec, "-map_chapters", "-1"]);
        tool::run(command.args(["-f", &self.container.muxer()]).arg(tool::file(&file)))?;
        Ok((file, zero))
    }

    fn copy_tags(&mut self, stream: usize, track: &Track, names: &[&str]) {
        for (name, value) in names.iter().filter_map(|&name| Some((name, track.tags.get(name)?))) {
            self.add([format!("-metadata:s:{stream}"), format!("{name}={value}")]);
        }
    }

    /// The best first.
    fn codecs_for(&self, track: &Track) -> &'static [&'static str] {
        match (track.codec_type.as_str(), self.container) {
            ("audio", Container::Webm) => &["copy", "libopus", "libvorbis"],
            ("audio", Container::Matroska) => &["copy", "flac"],
            ("audio", _) => &["copy", "aac"],
            ("subtitle", Container::Webm) => &["copy", "webvtt"],
            ("subtitle", Container::Matroska) => &["copy", "ass"],
            ("subtitle", _) => &["copy", "mov_text"],
            ("attachment", Container::Matroska) | ("video", _) => &["copy"],
            _ => &[],
        }
    }

    /// What a container takes varies with ffmpeg's version, so this tries a second of the track.
    fn can_hold(&self, clip: &Clip, track: &Track, codec: &str, parts: &Parts) -> bool {
        if track.codec_type == "attachment" {
            return true;
        }
        let mut command = tool::ffmpeg();
        command.args(tool::input(&clip.path)).args([
            "-map",
            &format!("0:{}", track.index),
            "-c",
            codec,
            "-t",
            "1",
        ]);
        command
            .args(["-f", &self.container.muxer()])
            .arg(tool::file(&parts.folder.join(parts.fresh_name("trial"))));
        tool::run(&mut command).is_ok()
    }

    /// ffmpeg reads Matroska's cover pictures as streams, but would write those back as video tracks.
    fn attach(&mut self, clip: &Clip, cover: &Track, parts: &Parts) -> Result<(), String> {
        let file = tool::file(&parts.folder.join(format!("cover-{}", cover.index)));
        let mut command = tool::ffmpeg();
        command.args(tool::input(&clip.path)).args([
            "-map",
            &format!("0:{}", cover.index),
            "-c",
            "copy",
            "-f",
            "rawvideo",
        ]);
        tool::run(command.arg(&file))?;
        let kind = if cover.codec_name == "mjpeg" { "jpeg" } else { &cover.codec_name };
        let option = format!("-metadata:s:{}", self.streams);
        self.add(["-attach".into(), file]);
        self.add([&option, &format!("mimetype=image/{kind}"), &option, &format!("filename=cover.{kind}")]);
        self.copy_tags(self.streams, cover, &["filename"]);
        self.streams += 1;
        Ok(())
    }

    /// The moment of the original at which the output's clock starts, unless it keeps the original's.
    fn new_zero(&self, first_frame: i64) -> Option<i64> {
        let probe = self.source.as_ref().map(|(_, probe)| probe);
        let Some(excerpt) = self.excerpt else { return probe?.broadcast_start() };
        let [from, _] = excerpt.on_clock_from(probe.map_or(0, |probe| probe.start));
        Some(if first_frame - from <= 2 * self.frame_time { first_frame } else { from })
    }

    /// `whole` is in the segments' folder.
    pub fn run(&self, parts: &Parts, whole: &Path) -> Result<(), String> {
        let (segments, list) = (parts.segments(), parts.fresh_name("list"));
        std::fs::write(parts.folder.join(&list), concat_list(segments)).map_err(|error| error.to_string())?;

        // The list's names are resolved as URLs, which a `#` or a `?` in the folder's name would upset.
        let mut command = tool::ffmpeg();
        let first = segments.first().map_or(0, |first| first.times[0]);
        let zero = self.new_zero(first);
        let start = first - zero.unwrap_or(0);
        let length = self.excerpt.and_then(|excerpt| excerpt.length);
        let mends_clock =
            self.excerpt.is_none() && self.source.as_ref().is_some_and(|(_, probe)| probe.needs_mending());
        // But Windows starts no program in a folder with a long path.
        let list = if cfg!(windows) && parts.folder.as_os_str().len() > 240 {
            tool::file(&parts.folder.join(list))
        } else {
            command.current_dir(&parts.folder);
            list.into()
        };
        command.args((!mends_clock).then_some("-copyts"));
        command
            .args(["-itsoffset", &format!("{start}us"), "-f", "concat", "-auto_convert", "0", "-i"])
            .arg(list);
        if let Some((path, probe)) = &self.source {
            if let Some(zero) = zero.filter(|_| self.excerpt.is_some()) {
                let skipped = zero - probe.start;
                if probe.can_seek && skipped > LONGEST_SUBTITLE {
                    command.args(["-noaccurate_seek", "-ss", &format!("{}us", skipped - LONGEST_SUBTITLE)]);
                }
                command.args(["-itsoffset", &format!("{}us", -zero)]);
            }
            command.args(tool::input(path));
            for (file, own_zero) in &self.extracted {
                command
                    .args(["-itsoffset", &format!("{}us", own_zero - zero.unwrap_or(0))])
                    .args(tool::input(file));
            }
            if mends_clock {
                command.args(probe.clock_output(1, &self.mapped, None));
            }
            command.args(hold_last_frame(probe, segments, zero.unwrap_or(0), length).into_iter().flatten());
            command.args(length.iter().flat_map(|length| ["-t".into(), format!("{length}us")]));
        }
        command.args(&self.options).args(["-f", &self.container.muxer()]).arg(tool::file(whole));
        match tool::run(&mut command)?.1 {
            Some(complaints) if tool::tells_of_failed_write(&complaints) => Err(complaints),
            Some(complaints) if complaints.contains("Error ") && !self.ignores_damage => {
                Err(format!("{complaints}. --ignore-damage keeps what can be read"))
            }
            _ => Ok(()),
        }
    }
}

/// Options that rid output stream `stream` of what lies before zero, and of a subtitle's overhang.
fn cut_to(excerpt: Excerpt, stream: usize, kind: &str, codec: &str) -> [String; 2] {
    let end = excerpt.length.map_or(1e9, |length| length as f64 / SECOND as f64);
    let at_zero = r"setts=pts=max(PTS\,0):dts=max(DTS\,0)";
    let (option, value) = match (kind, codec) {
        ("audio", "copy") => ("copypriorss", "0".into()),
        ("audio", _) => ("filter", "atrim=start=0".into()),
        ("subtitle", _) => (
            "bsf",
            format!(
                r"noise=drop=lt(pts\,0)*lte(pts+duration\,0),{at_zero}:duration=min(PTS+DURATION\,{end}/TB)-max(PTS\,0)"
            ),
        ),
        ("video", _) => ("bsf", at_zero.into()),
        _ => ("copypriorss", "1".into()),
    };
    [format!("-{option}:{stream}"), value]
}

/// Each segment's times start at zero, and its stated length puts the next in its place.
fn concat_list(segments: &[Segment]) -> String {
    let mut list = String::from("ffconcat version 1.0\n");
    for (index, segment) in segments.iter().enumerate() {
        list += &format!("file {}\n", segment.file);
        list.extend(
            segments.get(index + 1).map(|next| format!("duration {}us\n", next.times[0] - segment.times[0])),
        );
    }
    list
}

/// Options that let the last frame stand as long as it does in the original, if that is unusually long.
fn hold_last_frame(
    probe: &Probe,
    segments: &[Segment],
    zero: i64,
    length: Option<i64>,
) -> Option<[String; 2]> {
    let last = segments.last()?;
    let (shown, end) = (last.times[1] - zero, (probe.end? - zero).min(length.unwrap_or(i64::MAX)));
    if probe.format != "gif" && end - shown <= probe.stream.time_of(2) {
        return None;
    }
    let [shown, end] = [shown - 500, end].map(|time| time as f64 / SECOND as f64);
    // MP4 takes its length from the last packet, which need not be the last that is shown.
    let is_last = format!(r"eq(N\,{})+gte(PTS*TB\,{shown})", last.frames.end - 1);
    let duration = format!(r"if({is_last}\,max({end}/TB-PTS\,1)\,DURATION)");
    Some(["-bsf:0".into(), format!("setts=pts=PTS:dts=DTS:duration={duration}")])
}
