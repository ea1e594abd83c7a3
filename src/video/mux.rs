//! Joins the finished segments, and all of the input's other streams, into the output.

use std::ffi::OsString;
use std::path::PathBuf;

use super::parts::Parts;
use super::probe::{Probe, Track};
use super::{Clip, Container, Stream, tool};

pub(super) struct Mux {
    pub notices: Vec<String>,
    /// The original, if anything is taken from it.
    source: Option<PathBuf>,
    /// ffmpeg's output options. Input 0 is the segments, and input 1 the original.
    options: Vec<OsString>,
    container: Container,
    output: PathBuf,
    /// How many output streams the options have made.
    streams: usize,
}

/// Some encoders chat on standard error however they are set, so not every word is a failure.
pub(super) fn tells_of_failure(complaints: &str) -> bool {
    ["Error ", "av_interleaved_write_frame"].iter().any(|sign| complaints.contains(sign))
}

impl Mux {
    /// Made before any upscaling, so that nothing is found wanting at the end.
    pub fn plan(
        clip: &Clip,
        stream: &Stream,
        container: Container,
        parts: &Parts,
        output: PathBuf,
    ) -> Result<Self, String> {
        let source = clip.probe().map(|_| clip.path.clone());
        let mut mux =
            Self { notices: Vec::new(), source, options: Vec::new(), container, output, streams: 0 };
        match clip.probe() {
            Some(probe) => mux.plan_tracks(clip, probe, parts)?,
            None => mux.map("0:v", "copy"),
        }
        mux.add(stream.tags.options().concat());
        if !container.counts_milliseconds() {
            mux.add(["-movflags", "+faststart"]);
        }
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
        let main = probe.tracks.iter().find(|track| track.index == probe.main).expect("it is one of them");
        self.map("0:v", "copy");
        self.add(["-disposition:0", "default", "-map_metadata", "1", "-map_chapters", "1"]);
        self.copy_tags(0, main, &["language", "title"]);
        if let Some([start, _]) = probe.span.filter(|_| probe.is_broadcast) {
            self.add(["-output_ts_offset", &format!("{}us", -start)]);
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
                    self.map(&format!("1:{index}"), chosen);
                    self.notices
                        .extend((chosen != "copy").then(|| format!("{name} was converted to {chosen}")));
                }
                None if holds_chapters => {}
                None => {
                    self.notices.push(format!("{name} was left out, since this container cannot hold it"))
                }
            }
        }
        covers.into_iter().try_for_each(|cover| self.attach(clip, cover, parts))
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

    pub fn run(&self, parts: &Parts) -> Result<(), String> {
        // Each segment's times start at zero, and its stated length puts the next in its place.
        let (segments, mut list) = (parts.segments(), String::from("ffconcat version 1.0\n"));
        for (index, segment) in segments.iter().enumerate() {
            list += &format!("file {}\n", segment.file);
            list.extend(
                segments
                    .get(index + 1)
                    .map(|next| format!("duration {}us\n", next.times[0] - segment.times[0])),
            );
        }
        let (list_name, whole_name) = (parts.fresh_name("list"), parts.fresh_name("whole"));
        std::fs::write(parts.folder.join(&list_name), list).map_err(|error| error.to_string())?;

        // The list's names are resolved as URLs, which a `#` or a `?` in the folder's name would upset.
        let mut command = tool::ffmpeg();
        let start = segments.first().map_or(0, |first| first.times[0]);
        command.current_dir(&parts.folder).args(["-copyts", "-itsoffset", &format!("{start}us")]);
        command.args(["-f", "concat", "-auto_convert", "0", "-i", &list_name]);
        if let Some(source) = &self.source {
            command.args(tool::input(&std::path::absolute(source).map_err(|error| error.to_string())?));
        }
        command.args(&self.options).args(["-f", &self.container.muxer(), &whole_name]);
        if let Some(complaints) = tool::run(&mut command)?.1.filter(|complaints| tells_of_failure(complaints))
        {
            return Err(complaints);
        }
        let whole = parts.folder.join(whole_name);
        let synced = std::fs::File::options().write(true).open(&whole).and_then(|file| file.sync_data());
        synced.and_then(|()| std::fs::rename(whole, &self.output)).map_err(|error| error.to_string())
    }
}
