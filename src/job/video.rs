//! A job whose result is a video.

use std::ops::Range;
use std::time::{Duration, Instant};

use super::budget::Budget;
use super::relay::Relay;
use super::{Job, Medium, Outcome, OutputSize, Route};
use crate::gpu::plan::{MOST_TILES_IN_FLIGHT, tiles_in_flight};
use crate::image::resample::Resampler;
use crate::media::picture::Format;
use crate::media::tool;
use crate::media::video::{
    self, Clip, Container, EncoderRequest, FrameSink, FrameWriter, Mux, Reading, Stream, Upscaling,
    VideoEncoder, Y4mWriter,
};
use crate::{Advice, Control, Edge, Error, Message, Model, Result, Shard, Size, Upscaler};

const ALL_FRAMES: Range<u64> = 0..u64::MAX;
/// A disk that damages segments more often than this will not stop.
const MOST_REPAIRS: usize = 2;
/// Matroska counts milliseconds.
const MOST_FRAMES_A_SECOND: f64 = 1000.0;
/// Few phones decode a larger frame.
const MOST_COMPATIBLE_PIXELS: usize = 4096 * 2304;

/// A video track that is ready to be upscaled.
struct Work<'a> {
    clip: Clip,
    route: Route,
    /// The stream that the result has.
    to: Stream,
    /// There is an upscaler for each frame in flight.
    upscalers: Vec<&'a Upscaler>,
    control: Control,
    shard: Shard,
    notices: Vec<Message>,
    pace: Pace,
}

/// How quickly frames are being written.
struct Pace {
    start: Instant,
    first_frame: Option<Instant>,
    frames: u64,
}

impl Pace {
    fn start() -> Self {
        Self { start: Instant::now(), first_frame: None, frames: 0 }
    }
}

impl Job {
    /// A video fills the device and the cores by itself.
    pub(super) fn alone(&self, budget: &Budget, work: impl FnOnce() -> Result<Outcome>) -> Result<Outcome> {
        let _share = budget.claim(usize::MAX, &self.control)?;
        tool::killing_when_cancelled(&self.control, work)
    }

    pub(super) fn video(&self, container: Container) -> Result<Outcome> {
        let encoding = &self.options.encoder_settings();
        if encoding.is_compatible
            && (container != Container::Mp4
                || encoding.codec.as_ref().is_some_and(|codec| !codec.contains("264")))
        {
            return Err(Error::Usage(
                "a video that plays anywhere must be H.264, with a name that ends in .mp4".into(),
            ));
        }
        if container == Container::Y4m && encoding.is_set() {
            return Err(Error::Usage(
                "Y4M is not compressed, so it takes no encoder and no options for one".into(),
            ));
        }
        if container == Container::Y4m {
            return self.convert(|work| {
                let mut writer = Y4mWriter::create(&self.output, &work.to)?;
                let frames = work.pass(&[ALL_FRAMES], &mut writer)?;
                writer.finish().map(|()| frames)
            });
        }
        if let Some(name) = encoding.misplaced_option(container) {
            return Err(Error::Usage(message!(
                "{name} is no option of a video encoder, and only those can be passed on"
            )));
        }
        let first = self.open_clip()?;
        let further = first.further_tracks(self.options.crop, self.options.max_pixels)?;
        let count = 1.0 + further.len() as f64;
        let works = [first].into_iter().chain(further).zip(0..).map(|(clip, number)| {
            self.work(clip, self.control.part(f64::from(number) / count, f64::from(number + 1) / count))
        });
        let mut works = works.collect::<Result<Vec<_>>>()?;
        let outcome = self.video_outcome(&works[0])?;

        let encoders = works.iter_mut().map(|Work { clip, route, to, shard, .. }| {
            let (destination, upscaling) = (&self.output, &self.upscaling(route));
            let request =
                EncoderRequest { destination, container, stream: to, encoding, upscaling, shard: *shard };
            VideoEncoder::create(request, clip, &self.control)
        });
        let mut encoders = encoders.collect::<Result<Vec<_>>>()?;
        let plan =
            || Mux::plan(&works[0].clip, &encoders, container, self.options.strip, self.options.sound());
        let mux = self.options.shard.is_all().then(plan).transpose()?;
        let frames = works.iter_mut().zip(&mut encoders).map(|(work, encoder)| work.encode(encoder));
        let frames = frames.collect::<Result<Vec<_>>>()?;
        let time_for_whole = works[0].time_for_whole(&self.options);
        mux.iter().try_for_each(|mux| mux.join(&works[0].clip, &mut encoders, &frames))?;

        let labelled = works.iter().zip(1..).flat_map(|(work, number)| {
            let label = if number == 1 { String::new() } else { format!("in video {number}, ") };
            work.notices.iter().map(move |notice| notice.clone().after(&label))
        });
        let notices = labelled.chain(mux.iter().flat_map(Mux::notices).cloned()).collect();
        Ok(Outcome { frames: Some(frames[0]), time_for_whole, notices, ..outcome })
    }

    /// Writes a video's frames as numbered pictures.
    pub(super) fn frames(&self, format: Format) -> Result<Outcome> {
        self.convert(|work| {
            let mut writer = FrameWriter::create(&self.output, &work.to, self.picture_settings(format))?;
            let frames = work.pass(&[ALL_FRAMES], &mut writer)?;
            work.notices.extend(writer.finish());
            Ok(frames)
        })
    }

    /// Makes a result that holds nothing but the first video's frames. `write` returns how many it made.
    fn convert(&self, write: impl FnOnce(&mut Work) -> Result<u64>) -> Result<Outcome> {
        let mut work = self.work(self.open_clip()?, self.control.clone())?;
        let kind = if self.medium == Medium::Video(Container::Y4m) { "Y4M holds" } else { "pictures hold" };
        work.notices.extend(
            work.clip.has_more().then(|| message!("{kind} only frames, so the other streams were left out")),
        );
        let outcome = self.video_outcome(&work)?;
        let frames = Some(write(&mut work)?);
        Ok(Outcome {
            frames,
            time_for_whole: work.time_for_whole(&self.options),
            notices: work.notices,
            ..outcome
        })
    }

    pub(super) fn open_clip(&self) -> Result<Clip> {
        let options = &self.options;
        let keeps_alpha = match self.medium {
            Medium::Video(container) => options.encoder_settings().holds_alpha(container),
            medium => medium.picture_format().is_some_and(|format| format.widest_pixels().has_alpha()),
        };
        let mut clip =
            Clip::open(&self.input, Reading { keeps_alpha, ..options.reading() }, options.max_pixels)?;
        if clip.retimed().frames_a_second() > MOST_FRAMES_A_SECOND && options.interpolate.is_some() {
            return Err(Error::file(
                &self.input,
                format!("interpolating makes at most {MOST_FRAMES_A_SECOND} frames a second"),
            ));
        }
        if !(options.shard.is_all() || self.medium.has_segments() && clip.is_file()) {
            return Err(Error::Usage(
                "only a video from a file to a compressed one can be shared out".into(),
            ));
        }
        options.crop.map_or(Ok(()), |crop| clip.crop(crop))?;
        if self.medium == Medium::Video(Container::Y4m) {
            clip.make_steady()?;
        }
        // Cancelling ends a search for bars as the video's end would.
        self.control.check().map(|()| clip)
    }

    fn work(&self, mut clip: Clip, control: Control) -> Result<Work<'_>> {
        clip.cut_to_fill(self.target);
        let mut notices = clip.notices.clone();
        notices.extend(clip.hides_film().then(|| {
            message!("it looks like telecined film").advising(Advice::Deinterlace(crate::Deinterlace::Film))
        }));
        let route = self.video_route(&clip, &mut notices)?;
        let to = self.options.output_stream(&clip, route.to, self.medium, &mut notices);
        if self.options.compatible {
            notices.extend(
                to.tags
                    .is_hdr()
                    .then(|| "it is HDR, and stays so in 8 bits, which some screens show pale".into()),
            );
            notices.extend(
                (to.size.area() > MOST_COMPATIBLE_PIXELS).then(|| message!("few phones play {}", to.size)),
            );
        }
        let interpolator = self.options.interpolate.map(|_| Model::interpolator(route.from));
        let upscalers = self.frames_in_flight(route.passes.iter().chain(interpolator))?;
        Ok(Work {
            clip,
            route,
            to,
            upscalers,
            control,
            shard: self.options.shard,
            notices,
            pace: Pace::start(),
        })
    }

    /// Describes the result, and makes the output's folder once the device has accepted the model.
    fn video_outcome(&self, work: &Work) -> Result<Outcome> {
        let outcome = self.outcome(&work.route, work.to.layout.depth)?;
        let Size { width, height } = work.to.size;
        self.output.prepare()?;
        Ok(Outcome { width, height, is_partial: !work.shard.is_all(), ..outcome })
    }

    /// The size that is asked of `clip`. A scale is of its first frame, but never shrinks a later one.
    pub(super) fn clip_size(&self, clip: &Clip) -> OutputSize {
        let target = match self.target {
            OutputSize::Scale(factor) => OutputSize::Scale(factor.max(factor.min(1.0) * clip.growth())),
            target => target,
        };
        self.options.video_size(target, &clip.stream)
    }

    /// Whether the choice of model is automatic, and is that for a GPU.
    pub(super) fn chooses_for_gpu(&self) -> Result<bool> {
        let mut automatic = self.upscalers.iter().filter(|upscaler| upscaler.models.is_automatic);
        automatic.try_fold(false, |has_gpu, upscaler| Ok(upscaler.device.gpu()?.is_some() || has_gpu))
    }

    /// An automatic choice leaves a job with the model that it was begun with.
    fn video_route(&self, clip: &Clip, notices: &mut Vec<Message>) -> Result<Route> {
        let growth = clip.growth();
        let grows = message!(
            "its frames grow to {growth:.1} times the first one's size; each was scaled from its own"
        );
        notices.extend((growth > 1.0).then_some(grows));
        let (models, has_gpu) = (&self.upscaler().models, self.chooses_for_gpu()?);
        let route = |models| self.route(models, clip.stream.size, self.clip_size(clip));
        let choices = models.for_video(has_gpu);
        let best = route(choices[0])?;
        let was_begun = |route: &Route| video::was_begun(&self.output, clip, &self.upscaling(route));
        if !models.is_automatic || best.passes.is_empty() {
            return Ok(best);
        }
        let mut others = choices[1..].iter().filter_map(|models| route(models).ok());
        if let Some(begun) = others.find(was_begun).filter(|_| !was_begun(&best)) {
            let name = begun.name();
            notices.push(message!("an earlier run began it with the model {name}, so that was kept"));
            return Ok(begun);
        }
        notices.extend(
            (!has_gpu).then(|| message!("on the CPU the model is video").advising(Advice::UseSteady)),
        );
        Ok(best)
    }

    /// An upscaler for each.
    fn frames_in_flight<'a>(&self, passes: impl Iterator<Item = &'a Model>) -> Result<Vec<&Upscaler>> {
        let turns = passes.map(|model| tiles_in_flight(&model.graph)).fold(MOST_TILES_IN_FLIGHT, usize::min);
        let mut upscalers = Vec::new();
        for turn in 0..turns {
            for upscaler in &self.upscalers {
                // One frame keeps every core busy.
                upscalers.extend((upscaler.device.gpu()?.is_some() || turn == 0).then_some(upscaler));
            }
        }
        Ok(upscalers)
    }

    fn upscaling(&self, Route { passes, from, .. }: &Route) -> Upscaling {
        let Upscaler { options, models, .. } = self.upscaler();
        Upscaling {
            models: passes.iter().map(|model| model.fingerprint).collect(),
            wraps: options.edge == Edge::Wrap,
            averages_turns: options.average_turns,
            strength: options.strength,
            denoise: Some(options.denoise).filter(|&share| share < 1.0),
            grain: Some(options.grain).filter(|&levels| levels > 0.0),
            interpolator: self.options.interpolate.map(|_| Model::interpolator(*from).fingerprint),
            is_nearest: models.resampler == Some(Resampler::Nearest),
        }
    }
}

impl Work<'_> {
    /// Estimates, for an excerpt, the time of the whole. What comes before the first frame is not repeated.
    fn time_for_whole(&self, options: &crate::JobOptions) -> Option<Duration> {
        let ([start, end], first) =
            (self.clip.span.filter(|_| options.excerpt().is_some())?, self.pace.first_frame?);
        let frames = (end - start) as f64 / video::SECOND as f64 * self.to.frames_a_second();
        let rest = first.elapsed().as_secs_f64() * frames / (self.pace.frames - 1) as f64;
        Duration::try_from_secs_f64(rest).ok().map(|rest| first - self.pace.start + rest)
    }

    /// Returns how many frames the video has, or the shard.
    fn encode(&mut self, encoder: &mut VideoEncoder) -> Result<u64> {
        let count = |ranges: &[Range<u64>]| ranges.iter().map(|range| range.end - range.start).sum::<u64>();
        let mut share =
            if self.shard.is_all() { ALL_FRAMES } else { self.shard.frames(self.clip.estimate_frames()) };
        let wanted = encoder.missing(share.clone())?;
        let done = share.end - share.start - count(&wanted);
        self.notices.extend(
            (done > 0).then(|| message!("carried on after the {done} frames that an earlier run finished")),
        );
        self.notices.append(&mut encoder.notices);
        if let Some(last) = wanted.last() {
            let read = self.pass(&wanted, encoder)?;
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
            self.notices.push(message!("{damage}, and were made again"));
            self.pass(&lost, encoder)?;
        }
        Ok(share.end.saturating_sub(share.start))
    }

    /// Upscales the `wanted` frames. Returns how many were read.
    fn pass(&mut self, wanted: &[Range<u64>], sink: &mut dyn FrameSink) -> Result<u64> {
        let Self { clip, route, to, upscalers, control, shard, notices, pace } = self;
        let relay = Relay { upscalers, route, from: &clip.stream.clone(), to, control };
        let (span, mut written) = (clip.wanted_span(), 0);
        let read = relay.run(clip.frames()?, wanted, |index, time, planes| {
            (written, pace.frames) = (written + 1, pace.frames + 1);
            pace.first_frame.get_or_insert_with(Instant::now);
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
