//! A job whose result is a video.

use std::ops::Range;

use super::budget::Budget;
use super::relay::Relay;
use super::{Job, Medium, Outcome, Steps};
use crate::gpu::plan::{MOST_TILES_IN_FLIGHT, tiles_in_flight};
use crate::image::Size;
use crate::media::picture::Format;
use crate::media::tool;
use crate::media::video::{self, Clip, Container, FrameSink, FrameWriter, Order, VideoEncoder, Y4mWriter};
use crate::model::{Compression, Resampler};
use crate::{Edge, Error, Model, Result, Shard, Upscaler};

const ALL_FRAMES: Range<u64> = 0..u64::MAX;
/// A disk that damages segments more often than this will not stop.
const MOST_REPAIRS: usize = 2;

/// A video that is ready to be upscaled.
struct Work<'a> {
    relay: Relay<'a>,
    clip: Clip,
    shard: Shard,
    notices: Vec<String>,
}

impl Job {
    /// A video fills the device and the cores by itself.
    pub(super) fn alone(&self, budget: &Budget, work: impl FnOnce() -> Result<Outcome>) -> Result<Outcome> {
        let _share = budget.claim(usize::MAX, &self.control)?;
        tool::killing_when_cancelled(&self.control, work)
    }

    pub(super) fn video(&self, container: Container) -> Result<Outcome> {
        let encoding = &self.options.encoder_settings();
        if container == Container::Y4m && encoding.is_set() {
            return Err(Error::Usage(
                "Y4M is not compressed, so it takes no encoder and no options for one".into(),
            ));
        }
        self.convert(|work| {
            let (destination, stream) = (&self.output, work.relay.to);
            if container == Container::Y4m {
                work.notices.extend(
                    work.clip
                        .has_more()
                        .then(|| "Y4M holds only frames, so the other streams were left out".into()),
                );
                let mut writer = Y4mWriter::create(destination, stream)?;
                let frames = work.pass(&[ALL_FRAMES], &mut writer)?;
                return writer.finish().map(|()| frames);
            }
            let description = &self.describe(work.relay.passes);
            let order =
                Order { destination, container, stream, encoding, work: description, shard: work.shard };
            let encoder = VideoEncoder::create(order, &mut work.clip, &self.control)?;
            work.encode(encoder)
        })
    }

    /// As numbered pictures.
    pub(super) fn frames(&self, format: Format) -> Result<Outcome> {
        self.convert(|work| {
            let mut writer = FrameWriter::create(&self.output, work.relay.to, self.picture_settings(format))?;
            let frames = work.pass(&[ALL_FRAMES], &mut writer)?;
            work.notices.extend(writer.finish());
            Ok(frames)
        })
    }

    /// `write` returns how many frames it made.
    fn convert(&self, write: impl FnOnce(&mut Work) -> Result<u64>) -> Result<Outcome> {
        let (options, shard) = (&self.options, self.options.shard);
        let is_steady = self.medium == Medium::Video(Container::Y4m);
        let mut clip = Clip::open(&self.input, options.reading(is_steady), options.max_pixels)?;
        if !(shard.is_all() || self.medium.has_segments() && clip.is_file()) {
            return Err(Error::Usage(
                "only a video from a file to a compressed one can be shared out".into(),
            ));
        }
        options.crop.map_or(Ok(()), |crop| clip.crop(crop))?;
        let (from, mut notices) = (clip.stream.clone(), clip.notices.clone());
        notices.extend(clip.hides_film().then(|| {
            "it looks like telecined film; --deinterlace film brings back the film's own frames".into()
        }));
        let steps = self.video_steps(&clip, &mut notices)?;
        let to = options.output_stream(&clip, steps.size, self.medium, &mut notices);
        let outcome = self.outcome(&steps, from.layout.depth)?;
        self.output.prepare()?;

        let relay = Relay {
            upscalers: self.frames_in_flight(&steps.passes)?,
            passes: &steps.passes,
            from: &from,
            to: &to,
            control: &self.control,
        };
        let mut work = Work { relay, clip, shard, notices };
        let (frames, Size { width, height }) = (Some(write(&mut work)?), to.size);
        Ok(Outcome { width, height, frames, is_partial: !shard.is_all(), notices: work.notices, ..outcome })
    }

    /// An automatic choice leaves a job with the model that it was begun with.
    fn video_steps(&self, clip: &Clip, notices: &mut Vec<String>) -> Result<Steps> {
        let wanted = self.options.video_size(self.output_size(), &clip.stream);
        let steps = |compression| self.steps(clip.stream.size, wanted, compression);
        let usual = steps(Compression::Lossless)?;
        if !(self.upscaler().models.is_automatic && clip.is_lossy()) {
            return Ok(usual);
        }
        if video::was_begun(&self.output, clip, &self.describe(&usual.passes)) {
            notices.push("an earlier run began it with the model fast, so that was kept".into());
            return Ok(usual);
        }
        steps(Compression::LossyVideo)
    }

    /// An upscaler for each.
    fn frames_in_flight(&self, passes: &[Model]) -> Result<Vec<&Upscaler>> {
        let turns =
            passes.iter().map(|model| tiles_in_flight(&model.graph)).fold(MOST_TILES_IN_FLIGHT, usize::min);
        let mut upscalers = Vec::new();
        for turn in 0..turns {
            for upscaler in &self.upscalers {
                // One frame keeps every core busy.
                upscalers.extend((upscaler.device.gpu()?.is_some() || turn == 0).then_some(upscaler));
            }
        }
        Ok(upscalers)
    }

    /// What changes how a frame looks. A stored job is known by this, so its spelling is fixed.
    fn describe(&self, passes: &[Model]) -> String {
        let (models, options) =
            (Vec::from_iter(passes.iter().map(Model::lasting_fingerprint)), &self.upscaler().options);
        let edge = match options.edge {
            Edge::Clamp => "Clamp",
            Edge::Wrap => "Wrap",
        };
        let mut work = format!("{models:?} {edge} {}", options.average_turns);
        work.extend((options.strength < 1.0).then(|| format!(" strength {}", options.strength)));
        work.extend((self.upscaler().models.resampler == Some(Resampler::Nearest)).then_some(" nearest"));
        work
    }
}

impl Work<'_> {
    /// Returns how many frames the video has, or the shard.
    fn encode(&mut self, mut encoder: VideoEncoder) -> Result<u64> {
        let count = |ranges: &[Range<u64>]| ranges.iter().map(|range| range.end - range.start).sum::<u64>();
        let mut share =
            if self.shard.is_all() { ALL_FRAMES } else { self.shard.frames(self.clip.estimate_frames()) };
        let wanted = encoder.missing(share.clone())?;
        let done = share.end - share.start - count(&wanted);
        self.notices.extend(
            (done > 0).then(|| format!("carried on after the {done} frames that an earlier run finished")),
        );
        self.notices.extend(encoder.notices());
        if let Some(last) = wanted.last() {
            let read = self.pass(&wanted, &mut encoder)?;
            share.end = if read < last.end { read } else { share.end };
        }
        for repairs in 0.. {
            let lost = encoder.missing(share.clone())?;
            if lost.is_empty() {
                break;
            }
            let damage = format!("{} finished frames were damaged on the disk", count(&lost));
            if repairs == MOST_REPAIRS || !self.clip.is_file() {
                return Err(Error::file(&self.clip.path, damage));
            }
            self.notices.push(format!("{damage}, and were made again"));
            self.pass(&lost, &mut encoder)?;
        }
        if self.shard.is_all() {
            encoder.finish(&self.clip, share.end)?;
        }
        Ok(share.end.saturating_sub(share.start))
    }

    /// Upscales the `wanted` frames. Returns how many were read.
    fn pass(&mut self, wanted: &[Range<u64>], sink: &mut dyn FrameSink) -> Result<u64> {
        let Self { relay, clip, shard, notices } = self;
        let (span, mut written) = (clip.wanted_span(), 0);
        let read = relay.run(clip.frames()?, wanted, |index, time, planes| {
            written += 1;
            let of_whole =
                span.map_or(0.0, |[start, end]| (time - start) as f64 / (end - start).max(1) as f64);
            relay.control.report_frames(shard.progress(of_whole), written);
            sink.write(index, time, planes)
        });
        // A change explains whatever else went wrong.
        let mut read = relay.control.check().and(clip.check_unchanged()).and(read)?;
        read.notices.retain(|notice| !notices.contains(notice));
        notices.extend(read.notices);
        if read.frames == 0 { Err(Error::file(&clip.path, "it holds no frames")) } else { Ok(read.frames) }
    }
}
