//! Frames to ffmpeg, a segment at a time. Each has an encoder of its own, so it needs no other.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{ChildStdin, Command, Stdio};
use std::time::{Duration, Instant};

use super::mux::Mux;
use super::parts::{Parts, Segment};
use super::planes::Planes;
use super::tool::{self, Tool};
use super::{Clip, Container, SECOND, Sink, Stream, matroska};
use crate::frame::Depth;
use crate::{Error, Result};

/// A segment starts with a key frame, so shorter ones would waste bytes.
const FEWEST_FRAMES: u64 = 12;

#[derive(Clone, Debug, Default, clap::Args)]
pub(crate) struct Encoding {
    /// An ffmpeg encoder [default: libx264, libx265 for 10 bits, libvpx-vp9 for WebM]
    #[arg(long, help_heading = "Video")]
    codec: Option<String>,
    /// The encoder's constant rate factor; lower is better [default: 18, 20 or 28 for those]
    #[arg(long, help_heading = "Video")]
    crf: Option<f32>,
    /// A further option for the encoder, such as preset=slow; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_option, help_heading = "Video")]
    ffmpeg_option: Vec<[String; 2]>,
    /// The most work that an interruption may cost, in seconds
    #[arg(long, value_name = "N", default_value_t = 60, help_heading = "Video")]
    segment_seconds: u32,
}

fn parse_option(text: &str) -> Result<[String; 2], String> {
    let (name, value) =
        text.split_once('=').filter(|parts| !parts.0.is_empty()).ok_or("expected NAME=VALUE")?;
    Ok([format!("-{}", name.trim_start_matches('-')), value.into()])
}

impl Encoding {
    /// Whether anything was asked of an encoder.
    pub fn is_set(&self) -> bool {
        self.codec.is_some() || self.crf.is_some() || !self.ffmpeg_option.is_empty()
    }

    fn codec(&self, container: Container, stream: &Stream) -> &str {
        self.codec.as_deref().unwrap_or(match container {
            Container::Webm => "libvpx-vp9",
            _ if stream.layout.depth == Depth::Ten => "libx265",
            _ => "libx264",
        })
    }

    /// The user's come last, and so prevail.
    fn options(&self, container: Container, stream: &Stream) -> Vec<String> {
        let codec = self.codec(container, stream);
        let (usual_crf, usual): (_, &[&str]) = match codec {
            "libx264" => (Some(18.0), &[]),
            "libx265" => (Some(20.0), &["-x265-params", "log-level=error"]),
            "libvpx-vp9" => (Some(28.0), &["-b:v", "0", "-row-mt", "1", "-cpu-used", "3"]),
            _ => (None, &[]),
        };
        let sets_bit_rate = self.ffmpeg_option.iter().any(|[name, _]| name == "-b" || name == "-b:v");
        let crf =
            self.crf.or(usual_crf.filter(|_| !sets_bit_rate)).map(|crf| ["-crf".into(), crf.to_string()]);
        let mut options: Vec<String> =
            [&["-c:v", codec], usual].concat().into_iter().map(String::from).collect();
        // Apple's players take HEVC only under this tag.
        if (codec == "libx265" || codec.starts_with("hevc")) && !container.counts_milliseconds() {
            options.extend(["-tag:v", "hvc1"].map(String::from));
        }
        options.extend(
            [crf.into_iter().collect(), stream.tags.options(), self.ffmpeg_option.clone()].concat().concat(),
        );
        options
    }
}

pub(crate) struct Encoder {
    /// Dropped first, so that nothing is writing when the folder goes.
    current: Option<Running>,
    parts: Parts,
    mux: Mux,
    path: PathBuf,
    stream: Stream,
    container: Container,
    options: Vec<String>,
    segment_time: Duration,
    last_time: Option<i64>,
}

struct Running {
    tool: Tool,
    input: ChildStdin,
    segment: Segment,
    started: Instant,
}

impl Encoder {
    /// `stream` is what will be written. `work` describes how its frames are made from `clip`'s.
    pub fn create(
        path: &Path,
        container: Container,
        clip: &Clip,
        stream: &Stream,
        encoding: &Encoding,
        work: &str,
    ) -> Result<Self> {
        let options = encoding.options(container, stream);
        let input = std::fs::metadata(&clip.path).ok().filter(|_| clip.is_file());
        let job = input.map(|input| {
            let file = (clip.path.canonicalize().ok(), input.len(), input.modified().ok());
            format!("{file:?} {work} {stream:?} {options:?}")
        });
        // A link stays a link, and what it points to is replaced.
        let place = path.canonicalize().or_else(|_| std::path::absolute(path));
        let (parts, place) = place
            .and_then(|place| Ok((Parts::open(&place, job)?, place)))
            .map_err(|error| Error::file(path, error))?;
        let mut stream = stream.clone();
        if container.counts_milliseconds() {
            stream.tick = [1, 1000];
        }
        Ok(Self {
            current: None,
            mux: Mux::plan(clip, &stream, container, &parts, place)
                .map_err(|cause| Error::file(path, cause))?,
            last_time: parts.segments().last().map(|segment| segment.times[1]),
            parts,
            path: path.into(),
            stream,
            container,
            options,
            segment_time: Duration::from_secs(encoding.segment_seconds.into()),
        })
    }

    /// How many an earlier run left finished.
    pub fn frames_done(&self) -> u64 {
        self.parts.segments().iter().map(|segment| segment.frames).sum()
    }

    /// What becomes of the input's other streams, where they are not simply copied.
    pub fn notices(&self) -> &[String] {
        &self.mux.notices
    }

    /// On the output's clock, and after the frame before, as containers demand.
    fn settle(&mut self, time: i64) -> i64 {
        let tick = f64::from(self.stream.tick[0]) / f64::from(self.stream.tick[1]) * SECOND as f64;
        let ticks = |time: i64| (time as f64 / tick).round();
        let earliest = self.last_time.map_or(f64::MIN, |last| ticks(last) + (1.0 / tick).ceil());
        *self.last_time.insert((ticks(time).max(earliest) * tick).round() as i64)
    }

    fn command(&self, file: &str) -> Command {
        let ([wide, high], [ticks, a_second]) = (self.stream.pixel_aspect, self.stream.tick);
        let mut command = tool::ffmpeg();
        command.args(["-f", "matroska", "-i", "pipe:0", "-fps_mode", "passthrough"]).stdin(Stdio::piped());
        command.args([
            "-enc_time_base",
            &format!("{ticks}:{a_second}"),
            "-vf",
            &format!("setsar={wide}/{high}:max=65535"),
        ]);
        command.args(["-chroma_sample_location", self.stream.layout.siting_name()]).args(&self.options);
        command.args(["-f", &self.container.muxer()]).arg(tool::file(&self.parts.folder.join(file)));
        command
    }

    fn put(&mut self, time: i64, planes: &Planes) -> Result<(), String> {
        let mut header = Vec::new();
        if self.current.is_none() {
            let file = self.parts.fresh_name("segment");
            let tool = Tool::start(&mut self.command(&file))?;
            let segment = Segment { file, bytes: 0, frames: 0, times: [time; 2] };
            self.current = Some(Running { input: tool.stdin(), tool, segment, started: Instant::now() });
            header = matroska::header(&self.stream);
        }
        let Running { input, segment, started, .. } = self.current.as_mut().expect("it was just started");
        let bytes = planes.iter().map(|plane| plane.data().len()).sum();
        header.extend(matroska::frame_header(time.abs_diff(segment.times[0]), bytes));
        let mut pieces = [&header[..]].into_iter().chain(planes.iter().map(|plane| plane.data()));
        if let Err(error) = pieces.try_for_each(|piece| input.write_all(piece)) {
            return self.end_segment().and(Err(format!("ffmpeg took no more frames: {error}")));
        }
        (segment.frames, segment.times[1]) = (segment.frames + 1, time);
        if segment.frames >= FEWEST_FRAMES && started.elapsed() >= self.segment_time {
            self.keep_segment()
        } else {
            Ok(())
        }
    }

    fn end_segment(&mut self) -> Result<Option<Segment>, String> {
        let Some(Running { mut tool, input, segment, .. }) = self.current.take() else { return Ok(None) };
        drop(input);
        match tool.finish()? {
            // Older versions report a full disk and then end as if all were well.
            Some(complaints) if super::mux::tells_of_failure(&complaints) => Err(complaints),
            _ => Ok(Some(segment)),
        }
    }

    fn keep_segment(&mut self) -> Result<(), String> {
        self.end_segment()?
            .map_or(Ok(()), |segment| self.parts.add(segment).map_err(|error| error.to_string()))
    }
}

impl Sink for Encoder {
    fn write(&mut self, time: i64, planes: &Planes) -> Result<()> {
        let time = self.settle(time);
        self.put(time, planes).map_err(|cause| Error::file(&self.path, cause))
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.keep_segment()
            .and_then(|()| self.mux.run(&self.parts))
            .map_err(|cause| Error::file(&self.path, cause))?;
        self.parts.discard();
        Ok(())
    }
}
