//! Frames to ffmpeg, a segment at a time. Each has an encoder of its own, so it needs no other.

use std::io::Write;
use std::ops::Range;
use std::path::Path;
use std::process::ChildStdin;
use std::time::{Duration, Instant};

use super::key::{Frames, Key, Upscaling, is_stored_as};
use super::migration::{self, Migration};
use super::parts::{self, Parts, Segment, StoredList};
use super::tool::{self, Tool};
use super::trial::EncoderCommand;
use super::{Clip, Container, EncoderSettings, FrameSink, SECOND, Shard, Stream, matroska, shard};
use crate::image::planar::Planes;
use crate::media::Cause;
use crate::media::destination::Destination;
use crate::{Control, Error, Message, Result};

/// A segment starts with a key frame, so shorter ones would waste bytes.
const FEWEST_FRAMES: u64 = 12;

pub(crate) struct VideoEncoder {
    /// This is dropped first, so that nothing is writing when the folder goes.
    current: Option<Running>,
    pub(super) parts: Parts,
    pub(super) command: EncoderCommand,
    pub(super) destination: Destination,
    /// The index of the input's track that it stands for, if that is not the first.
    pub(super) track: Option<usize>,
    /// The user's own filters may drop frames on purpose.
    pub(super) keeps_every_frame: bool,
    segment_time: Duration,
    /// What became of earlier runs' work, and what the encoder ignores.
    pub notices: Vec<Message>,
}

struct Running {
    tool: Tool,
    input: ChildStdin,
    segment: Segment,
    started: Instant,
}

/// What an encoder is to make.
pub(crate) struct EncoderRequest<'a> {
    pub destination: &'a Destination,
    pub container: Container,
    pub stream: &'a Stream,
    pub encoding: &'a EncoderSettings,
    pub upscaling: &'a Upscaling,
    pub shard: Shard,
}

/// `None` for an input that cannot be known again, as a pipe cannot.
fn frames_of(destination: &Destination, clip: &Clip, upscaling: &Upscaling) -> Option<Frames> {
    Some(Frames::of(clip, &destination.origin.as_ref()?.input.digest, upscaling))
}

/// Whether segments that wait beside `destination`, a shard's among them, were made from `clip` by `upscaling`.
pub(crate) fn was_begun(destination: &Destination, clip: &Clip, upscaling: &Upscaling) -> bool {
    let (Ok(place), Some(frames)) = (destination.target(), frames_of(destination, clip, upscaling)) else {
        return false;
    };
    let whole = parts::folder_for(&place, clip.reading.track);
    let mut lists =
        shard::folders_beside(&whole).into_iter().chain([whole]).flat_map(|folder| parts::lists_in(&folder));
    lists.any(|list| {
        is_stored_as(&frames, &list.json["key"]["frames"]) || migration::has_frames(&list.json, &frames)
    })
}

impl VideoEncoder {
    pub fn create(order: EncoderRequest, clip: &mut Clip, control: &Control) -> Result<Self> {
        let EncoderRequest { destination, container, stream, encoding, upscaling, shard } = order;
        let fail = |cause: Cause| Error::file(&destination.path, cause);
        let (track, readers) = (clip.reading.track, destination.early_readers());
        let folder = destination.target().map(|place| shard.folder_beside(parts::folder_for(&place, track)));
        let mut parts =
            folder.and_then(|folder| Parts::lock(folder, readers)).map_err(|error| fail(error.into()))?;

        let (frames, lists) = (frames_of(destination, clip, upscaling), parts::lists_in(&parts.folder));
        let key_with = |encoding: &EncoderSettings, is_shard: bool| {
            let ffmpeg = is_shard.then(|| tool::ffmpeg_version().unwrap_or_default().into());
            let options = encoding.options(container, stream);
            Some(Key { frames: frames.clone()?, stream: stream.clone(), options, ffmpeg })
        };
        let is_begun = |encoding: &EncoderSettings| {
            key_with(encoding, false).is_some_and(|key| lists.iter().any(|list| migration::is_of(list, &key)))
        };
        let encoding = &migration::settings_as_begun(encoding, is_begun);

        let tick = if container.counts_milliseconds() { [1, 1000] } else { stream.tick };
        let scratch = parts.fresh_file("trial").map_err(|error| fail(error.into()))?;
        let command = EncoderCommand::prove(Stream { tick, ..stream.clone() }, container, encoding, &scratch);
        let _ = std::fs::remove_file(scratch);
        let command = command.map_err(fail)?;

        let mut migration = Migration::new(clip, &command);
        let mut take = |folder: &Path, list: &StoredList, key: &Option<Key>| {
            let key = key.as_ref()?;
            list.segments_of(key).or_else(|| migration.adopt(folder, &list.json, key))
        };
        let key = key_with(encoding, !shard.is_all());
        let resumed = lists
            .into_iter()
            .find_map(|list| take(&parts.folder, &list, &key).map(|segments| (list, segments)));
        // Cancelling ends the checks above, and what they could not vouch for would be deleted.
        control.check()?;
        let has_others = parts.begin(key, resumed).map_err(|error| fail(error.into()))?;
        let mut notices = Vec::from_iter(has_others.then(|| {
            "an earlier run's segments were made from another input or with other settings; they were not used, \
             and were kept until this run had finished".into()
        }));
        let shards = shard::folders_beside(&parts.folder);
        if !shards.is_empty() && frames.is_some() {
            let key = key_with(encoding, true);
            let gathered =
                shard::gather(&mut parts, shards, readers, |folder, list| take(folder, list, &key));
            notices.extend(gathered.map_err(fail)?);
        }
        drop(migration);
        notices.extend(command.notices.iter().cloned());
        let (destination, keeps_every_frame) = (destination.clone(), encoding.filters().is_none());
        let segment_time = Duration::from_secs(encoding.segment_seconds.into());
        Ok(Self {
            current: None,
            parts,
            command,
            destination,
            track,
            keeps_every_frame,
            segment_time,
            notices,
        })
    }

    /// Returns those of `frames` that are still to be written, or to be written again.
    pub fn missing(&mut self, frames: Range<u64>) -> Result<Vec<Range<u64>>> {
        self.keep_segment().map_err(|cause| self.fail(cause))?;
        let gaps = self.parts.missing(frames.end).into_iter().map(|gap| gap.start.max(frames.start)..gap.end);
        Ok(gaps.filter(|gap| !gap.is_empty()).collect())
    }

    pub(super) fn fail(&self, cause: Cause) -> Error {
        Error::file(&self.destination.path, cause)
    }

    /// Moves a frame's time onto the output's clock, and after the frame before, as containers demand.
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

    fn put(&mut self, index: u64, time: i64, planes: &Planes) -> Result<(), Cause> {
        if self.current.as_ref().is_some_and(|running| running.segment.frames.end != index) {
            self.keep_segment()?;
        }
        let (time, mut header) = (self.settle(index, time), Vec::new());
        if self.current.is_none() {
            let file = self.parts.fresh_file("segment")?;
            let tool = Tool::start(&mut self.command.writing(&file))?;
            let segment =
                Segment { file: parts::name_of(&file), crc32: 0, frames: index..index, times: [time; 2] };
            self.current = Some(Running { input: tool.stdin(), tool, segment, started: Instant::now() });
            header = matroska::header(&self.command.stream);
        }
        let Running { input, segment, started, .. } = self.current.as_mut().expect("it was just started");
        let bytes = planes.iter().map(|plane| plane.data().len()).sum();
        header.extend(matroska::frame_header(time.abs_diff(segment.times[0]), bytes));
        let mut pieces = [&header[..]].into_iter().chain(planes.iter().map(|plane| plane.data()));
        if let Err(error) = pieces.try_for_each(|piece| input.write_all(piece)) {
            return self.end_segment().and(Err(format!("ffmpeg took no more frames: {error}").into()));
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

    fn end_segment(&mut self) -> Result<Option<Segment>, Cause> {
        let Some(Running { mut tool, input, segment, .. }) = self.current.take() else { return Ok(None) };
        drop(input);
        match tool.finish()? {
            Some(complaints) if tool::tells_of_failed_write(&complaints) => Err(complaints.into()),
            _ => Ok(Some(segment)),
        }
    }

    fn keep_segment(&mut self) -> Result<(), Cause> {
        self.end_segment()?.map_or(Ok(()), |segment| Ok(self.parts.add(segment)?))
    }
}

impl FrameSink for VideoEncoder {
    fn write(&mut self, index: u64, time: i64, planes: &Planes) -> Result<()> {
        self.put(index, time, planes).map_err(|cause| self.fail(cause))
    }
}
