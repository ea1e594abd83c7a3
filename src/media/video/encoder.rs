//! Frames to ffmpeg, a segment at a time. Each has an encoder of its own, so it needs no other.

use std::io::Write;
use std::ops::Range;
use std::path::PathBuf;
use std::process::ChildStdin;
use std::time::{Duration, Instant};

use super::mux::Mux;
use super::parts::{self, Parts, Segment};
use super::tool::{self, Tool};
use super::trial::EncoderCommand;
use super::{Clip, Container, EncoderSettings, FrameSink, SECOND, Shard, Stream};
use super::{ffprobe, job, matroska, migration, shard};
use crate::image::planar::Planes;
use crate::media::destination::Destination;
use crate::{Control, Error, Result};

/// A segment starts with a key frame, so shorter ones would waste bytes.
const FEWEST_FRAMES: u64 = 12;

pub(crate) struct VideoEncoder {
    /// Dropped first, so that nothing is writing when the folder goes.
    current: Option<Running>,
    parts: Parts,
    command: EncoderCommand,
    mux: Mux,
    destination: Destination,
    segment_time: Duration,
    shard_notices: Vec<String>,
    /// The user's own filters may drop frames on purpose.
    keeps_every_frame: bool,
}

struct Running {
    tool: Tool,
    input: ChildStdin,
    segment: Segment,
    started: Instant,
}

/// What an encoder is to make.
pub(crate) struct Order<'a> {
    pub destination: &'a Destination,
    pub container: Container,
    pub stream: &'a Stream,
    pub encoding: &'a EncoderSettings,
    /// Describes how the frames are made from the input's.
    pub work: &'a str,
    pub shard: Shard,
}

impl VideoEncoder {
    pub fn create(order: Order, clip: &mut Clip, control: &Control) -> Result<Self> {
        let Order { destination, container, stream, encoding, work, shard } = order;
        let fail = |cause: String| Error::file(&destination.path, cause);
        let folder_for = |place: PathBuf| {
            if shard.is_all() { parts::folder_for(&place) } else { shard.folder_for(&place) }
        };
        let mut parts = destination
            .target()
            .map(folder_for)
            .and_then(Parts::lock)
            .map_err(|error| fail(error.to_string()))?;

        let job_with = |encoding: &EncoderSettings| {
            job::describe(clip, work, stream, &encoding.options(container, stream))
        };
        let plain = EncoderSettings { knows_hardware: false, ..encoding.clone() };
        let was_begun_plain =
            parts::stored_job(&parts.folder).is_some_and(|job| Some(job) == job_with(&plain));
        let encoding = if was_begun_plain { &plain } else { encoding };
        let shards = shard::folders_beside(&parts.folder);
        let is_shared = !shard.is_all() || !shards.is_empty() && clip.is_file();
        let shared_job =
            is_shared.then(|| job::describe_shard(clip, work, stream, &encoding.options(container, stream)));
        let shared_job = shared_job.transpose().map_err(fail)?;
        let job = if shard.is_all() { job_with(encoding) } else { shared_job.clone() };

        let tick = if container.counts_milliseconds() { [1, 1000] } else { stream.tick };
        let scratch = parts.folder.join(parts.fresh_name("trial"));
        let command = EncoderCommand::prove(Stream { tick, ..stream.clone() }, container, encoding, &scratch);
        let _ = std::fs::remove_file(scratch);
        let command = command.map_err(fail)?;

        let finished = job.as_ref().and_then(|job| {
            parts.stored(job).or_else(|| migration::adopt(&parts.folder, job, clip, &command))
        });
        // Cancelling ends the checks above, and what they could not vouch for would be deleted.
        control.check()?;
        parts.begin(job, finished.unwrap_or_default()).map_err(|error| fail(error.to_string()))?;
        let gathered =
            shared_job.map(|job| shard::gather(&mut parts, shards, &job)).transpose().map_err(fail)?;
        Ok(Self {
            current: None,
            shard_notices: gathered.unwrap_or_default(),
            mux: Mux::plan(clip, &command, container, &parts).map_err(fail)?,
            parts,
            command,
            destination: destination.clone(),
            segment_time: Duration::from_secs(encoding.segment_seconds.into()),
            keeps_every_frame: encoding.filters().is_none(),
        })
    }

    /// Those of `frames` that are still to be written, or to be written again.
    pub fn missing(&mut self, frames: Range<u64>) -> Result<Vec<Range<u64>>> {
        self.keep_segment().map_err(|cause| self.fail(cause))?;
        let gaps = self.parts.missing(frames.end).into_iter().map(|gap| gap.start.max(frames.start)..gap.end);
        Ok(gaps.filter(|gap| !gap.is_empty()).collect())
    }

    /// What the encoder ignores, and what becomes of the input's other streams.
    pub fn notices(&self) -> Vec<String> {
        [&self.shard_notices[..], &self.command.notices, &self.mux.notices].concat()
    }

    /// Joins the segments, when none is [`Self::missing`].
    pub fn finish(mut self, clip: &Clip, frames: u64) -> Result<()> {
        let whole = self.parts.folder.join(self.parts.fresh_name("whole"));
        let joined = self.mux.run(&self.parts, &whole).and_then(|()| ffprobe::count_packets(&whole));
        let checked =
            clip.check_unchanged().and_then(|()| match joined.map_err(|cause| self.fail(cause))? {
                held if held < frames && (self.keeps_every_frame || held == 0) => {
                    Err(self.fail(format!("the joined file holds only {held} of the {frames} frames")))
                }
                _ => {
                    let synced =
                        std::fs::File::options().write(true).open(&whole).and_then(|file| file.sync_data());
                    synced
                        .and_then(|()| self.destination.accept(&whole))
                        .map_err(|error| self.fail(error.to_string()))
                }
            });
        if checked.is_ok() {
            self.parts.discard();
        }
        let _ = std::fs::remove_file(whole);
        checked
    }

    fn fail(&self, cause: String) -> Error {
        Error::file(&self.destination.path, cause)
    }

    /// On the output's clock, and after the frame before, as containers demand.
    fn settle(&self, index: u64, time: i64) -> i64 {
        let current = self.current.as_ref().map(|running| &running.segment);
        let before =
            current.or_else(|| self.parts.segments().iter().rfind(|segment| segment.frames.end <= index));
        let [ticks, a_second] = self.command.stream.tick.map(f64::from);
        let tick = ticks / a_second * SECOND as f64;
        let ticks = |time: i64| (time as f64 / tick).round();
        let earliest = before.map_or(f64::MIN, |segment| ticks(segment.times[1]) + (1.0 / tick).ceil());
        (ticks(time).max(earliest) * tick).round() as i64
    }

    fn put(&mut self, index: u64, time: i64, planes: &Planes) -> Result<(), String> {
        if self.current.as_ref().is_some_and(|running| running.segment.frames.end != index) {
            self.keep_segment()?;
        }
        let (time, mut header) = (self.settle(index, time), Vec::new());
        if self.current.is_none() {
            let file = self.parts.fresh_name("segment");
            let tool = Tool::start(&mut self.command.writing(&self.parts.folder.join(&file)))?;
            let segment = Segment { file, crc32: 0, frames: index..index, times: [time; 2] };
            self.current = Some(Running { input: tool.stdin(), tool, segment, started: Instant::now() });
            header = matroska::header(&self.command.stream);
        }
        let Running { input, segment, started, .. } = self.current.as_mut().expect("it was just started");
        let bytes = planes.iter().map(|plane| plane.data().len()).sum();
        header.extend(matroska::frame_header(time.abs_diff(segment.times[0]), bytes));
        let mut pieces = [&header[..]].into_iter().chain(planes.iter().map(|plane| plane.data()));
        if let Err(error) = pieces.try_for_each(|piece| input.write_all(piece)) {
            return self.end_segment().and(Err(format!("ffmpeg took no more frames: {error}")));
        }
        (segment.frames.end, segment.times[1]) = (index + 1, time);
        if segment.frames.end - segment.frames.start >= FEWEST_FRAMES
            && started.elapsed() >= self.segment_time
        {
            self.keep_segment()
        } else {
            Ok(())
        }
    }

    fn end_segment(&mut self) -> Result<Option<Segment>, String> {
        let Some(Running { mut tool, input, segment, .. }) = self.current.take() else { return Ok(None) };
        drop(input);
        match tool.finish()? {
            Some(complaints) if tool::tells_of_failed_write(&complaints) => Err(complaints),
            _ => Ok(Some(segment)),
        }
    }

    fn keep_segment(&mut self) -> Result<(), String> {
        self.end_segment()?
            .map_or(Ok(()), |segment| self.parts.add(segment).map_err(|error| error.to_string()))
    }
}

impl FrameSink for VideoEncoder {
    fn write(&mut self, index: u64, time: i64, planes: &Planes) -> Result<()> {
        self.put(index, time, planes).map_err(|cause| self.fail(cause))
    }
}
