//! Frames from ffmpeg: their planes on its standard output, and their times on its standard error.

use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::{ChildStdout, Command, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};

use super::ffprobe::{self, GIF_OPTIONS};
use super::filters::{self, Change};
use super::probe::Probe;
use super::tool::{self, Tool};
use super::{FrameSource, Reading, SECOND, TimedFrame, cut_off, read_planes};
use crate::{Advice, Error, Message, Result, Size};

enum LogLine {
    /// A frame's time, if it has one.
    Frame(Option<i64>),
    /// The size of the frames from here on.
    Size(Size),
    Change(Change),
}

/// One run of ffmpeg.
struct Decoding {
    tool: Tool,
    planes: BufReader<ChildStdout>,
    messages: Receiver<LogLine>,
}

pub(super) struct Decoder {
    request: Request,
    run: Decoding,
    size: Size,
    last_time: Option<i64>,
    /// Added to ffmpeg's times.
    offset: i64,
    /// After a restart, the time of the last frame that has been handed out already.
    repeats_until: Option<i64>,
}

struct Request {
    path: PathBuf,
    probe: Arc<Probe>,
    reading: Reading,
    start: Option<i64>,
    met: Vec<Change>,
}

impl Request {
    /// ffmpeg mends a broadcast's clock only where it is also left to start it at zero.
    fn mended_clock_start(&self) -> Option<i64> {
        self.probe.broadcast_start().filter(|_| self.start.is_none())
    }

    fn command(&self) -> Command {
        let mut command = tool::ffmpeg();
        command.args(self.mended_clock_start().is_none().then_some("-copyts"));
        if let Some(time) = self.start {
            command.args(self.probe.options_for_seeking(&self.path));
            command.args(["-noaccurate_seek", "-seek_timestamp", "1", "-ss", &format!("{time}us")]);
        }
        if self.probe.format == "gif" {
            command.args(GIF_OPTIONS);
        }
        // WebM keeps alpha beside the frames, where ffmpeg's own decoders do not look.
        match (self.probe.stream.has_alpha, self.probe.main_track().codec_name.as_str()) {
            (true, "vp8") => command.args(["-c:v", "libvpx"]),
            (true, "vp9") => command.args(["-c:v", "libvpx-vp9"]),
            _ => &mut command,
        };
        command.args(tool::input(&self.path));
        if self.mended_clock_start().is_some() {
            command.args(self.probe.clock_output(0, &[self.probe.main], None));
        }
        command.args(["-map", &format!("0:{}", self.probe.main)]);
        command.args(["-vf", &filters::chain(&self.probe, self.reading, &self.met)]);
        command.arg("-noautoscale");
        // A fine clock, so that close frames are not taken for one.
        command.args(["-fps_mode", "passthrough", "-enc_time_base", "1:1000000", "-f", "rawvideo", "pipe:1"]);
        command
    }

    fn start(&self) -> Result<Decoding> {
        let (outbox, messages) = channel();
        // Until this time ffmpeg complains of references that lie before the place where it began.
        let mut settles_at = self.start.or(self.probe.starts_mid_gop.then_some(i64::MIN));
        let listen = move |line: String| {
            if let Some(change) = Change::reported_in(&line) {
                let _ = outbox.send(LogLine::Change(change));
                return None;
            }
            if let Some(size) = filters::size_reported_in(&line) {
                let _ = outbox.send(LogLine::Size(size));
                return None;
            }
            let frame = line
                .split_once("frame:")
                .and_then(|(before, rest)| Some((before, rest.split_once("pts:")?.1)));
            if let Some((before, rest)) = frame {
                let time = rest.split_whitespace().next().and_then(|time| time.parse().ok());
                let _ = outbox.send(LogLine::Frame(time));
                let was_settled = settles_at.is_none();
                settles_at.take_if(|&mut settles_at| time.is_none_or(|time| time >= settles_at));
                return was_settled.then(|| before.into());
            }
            // Raw output has no timestamps, so the muxer's view of them does not matter.
            let is_harmless = line.contains(&format!("{}=1", filters::MARK)) || line.contains("dts to muxer");
            (!is_harmless && settles_at.is_none()).then_some(line)
        };
        let tool = Tool::listening(self.command().stdout(Stdio::piped()), listen)
            .map_err(|cause| Error::file(&self.path, cause))?;
        Ok(Decoding { planes: BufReader::new(tool.stdout()), tool, messages })
    }
}

impl Decoder {
    pub fn start(path: &Path, probe: &Arc<Probe>, reading: Reading, start: Option<i64>) -> Result<Self> {
        let request = Request { path: path.into(), probe: probe.clone(), reading, start, met: Vec::new() };
        let offset = request.mended_clock_start().unwrap_or(0);
        let run = request.start()?;
        Ok(Self { run, request, size: probe.stream.size, last_time: None, offset, repeats_until: None })
    }

    /// Starts again with filters that mend `change`.
    fn restart(&mut self, change: Change) -> Result<()> {
        self.request.met.push(change);
        self.run = self.request.start()?;
        self.repeats_until = self.repeats_until.max(self.last_time.take());
        self.offset = self.request.mended_clock_start().unwrap_or(0);
        Ok(())
    }

    fn place_in_time(&mut self, stated: Option<i64>) -> Result<i64> {
        let due = self.last_time.map(|last| last + self.request.probe.stream.time_of(1));
        let mut time = stated.map(|time| time.saturating_add(self.offset)).or(due).unwrap_or(0);
        if let Some(due) = due.filter(|due| time < due - SECOND - self.request.probe.stream.time_of(1)) {
            self.tolerate(&format!("its clock jumps back after {:.1} s", due as f64 / SECOND as f64))?;
            self.offset += due - time;
            time = due;
        }
        Ok(*self.last_time.insert(time))
    }

    fn tolerate(&self, damage: &str) -> Result<()> {
        if self.request.reading.ignore_damage {
            return Ok(());
        }
        Err(Error::file(&self.request.path, message!("{damage}").advising(Advice::IgnoreDamage)))
    }

    fn check_end(&mut self, is_between_frames: bool) -> Result<()> {
        let Request { path, probe, .. } = &self.request;
        if let Some(complaints) = self.run.tool.finish().map_err(|cause| Error::file(path, cause))? {
            self.tolerate(&complaints)?;
        }
        if !is_between_frames {
            return Err(Error::file(path, "ffmpeg stopped in the middle of a frame"));
        }
        if cut_off::is_cut_off(path, probe, self.last_time.unwrap_or(0)) {
            self.tolerate("it is cut off: its header promises more than it holds")?;
        }
        Ok(())
    }
}

impl FrameSource for Decoder {
    fn next(&mut self) -> Result<Option<TimedFrame>> {
        loop {
            // ffmpeg tells of each frame before it writes it.
            let stated = match self.run.messages.recv() {
                Ok(LogLine::Frame(stated)) => stated,
                Ok(LogLine::Size(size)) => {
                    self.size = size;
                    continue;
                }
                Ok(LogLine::Change(change)) => {
                    self.restart(change)?;
                    continue;
                }
                Err(_) => return self.check_end(true).map(|()| None),
            };
            let mut planes = self.request.probe.stream.blank(self.size)?;
            match read_planes(&mut self.run.planes, &mut planes) {
                Ok(true) => {}
                read => return self.check_end(read.is_ok()).map(|()| None),
            }
            let time = self.place_in_time(stated)?;
            self.repeats_until.take_if(|until| time > *until);
            if self.repeats_until.is_none() {
                return Ok(Some(TimedFrame::new(time, planes)));
            }
        }
    }

    fn stop(&mut self) -> Result<()> {
        self.run.tool.stop().map_or(Ok(()), |complaints| self.tolerate(&complaints))
    }

    fn notices(&self) -> Vec<Message> {
        let Request { path, probe, met, start, reading } = &self.request;
        let mut notices: Vec<_> = met.iter().map(|change| change.notice()).collect();
        if probe.starts_mid_gop && start.is_none() {
            notices.push(
                "it starts between key frames, so the video begins at the first that can be decoded".into(),
            );
        }
        // From version 7 on, ffmpeg gives every frame the first one's pixel aspect.
        let frames_state_shape =
            probe.broadcast_start().is_some() || ["h264", "hevc"].contains(&probe.format.as_str());
        if frames_state_shape
            && reading.excerpt.is_none()
            && !met.contains(&Change::Shape)
            && ffprobe::changes_shape(path, probe.main)
        {
            notices.push("its shape changes on the way, but all of the result has the first shape".into());
        }
        notices
    }
}
