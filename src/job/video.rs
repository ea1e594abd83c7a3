//! A job whose result is a video.

use std::ops::Range;

use super::relay::Relay;
use super::{Job, JobOptions, Outcome, OutputSize};
use crate::gpu::TILES_IN_FLIGHT;
use crate::image::{Size, planar};
use crate::media::video::{
    Clip, Container, EncoderSettings, FrameSink, Ratio, Reading, Stream, VideoEncoder, Y4mWriter,
    nearest_ratio, tool,
};
use crate::{Edge, Error, Model, Result, Upscaler};

const ALL_FRAMES: Range<u64> = 0..u64::MAX;
/// A disk that damages segments more often than this will not stop.
const MOST_REPAIRS: usize = 2;

impl JobOptions {
    pub(crate) fn encoder_settings(&self) -> EncoderSettings {
        let option =
            |[name, value]: &[String; 2]| [format!("-{}", name.trim_start_matches('-')), value.clone()];
        let Self { codec, crf, segment_seconds, .. } = self.clone();
        EncoderSettings {
            codec,
            crf,
            own_options: self.encoder_options.iter().map(option).collect(),
            segment_seconds,
        }
    }
}

impl Job {
    pub(super) fn video(&self, container: Container) -> Result<Outcome> {
        tool::killing_when_cancelled(&self.control, || self.convert_video(container))
    }

    fn convert_video(&self, container: Container) -> Result<Outcome> {
        let (settings, is_y4m) = (self.options.encoder_settings(), container == Container::Y4m);
        if is_y4m && settings.is_set() {
            return Err(Error::Usage(
                "Y4M is not compressed, so it takes no encoder and no options for one".into(),
            ));
        }
        let JobOptions { deinterlace, ignore_damage, max_pixels, .. } = *self.options;
        let mut clip = Clip::open(
            &self.input,
            Reading { no_deinterlace: !deinterlace, ignore_damage, is_steady: is_y4m },
            max_pixels,
        )?;
        let (from, mut notices) = (clip.stream.clone(), clip.notices.clone());
        let (_, passes, _) = self.steps(from.size)?;
        let to = output_stream(&clip, self.output_size(), container, &mut notices);

        let relay = Relay {
            upscalers: self.frames_in_flight()?,
            passes: &passes,
            from: &from,
            to: &to,
            control: &self.control,
        };
        let variant = self.upscaler().variant(&passes, from.layout.depth)?;
        self.output.prepare()?;
        let frames = if is_y4m {
            notices.extend(
                clip.has_more().then(|| "Y4M holds only frames, so the other streams were left out".into()),
            );
            let mut writer = Y4mWriter::create(&self.output, &to)?;
            let frames = pass(&relay, &mut clip, &[ALL_FRAMES], &mut writer, &mut notices)?;
            writer.finish().map(|()| frames)?
        } else {
            let encoder = VideoEncoder::create(
                &self.output,
                container,
                &mut clip,
                &to,
                &settings,
                &self.describe(&passes),
                &self.control,
            )?;
            encode(&relay, &mut clip, encoder, &mut notices)?
        };
        Ok(Outcome { frames: Some(frames), notices, ..self.outcome(to.size, variant) })
    }

    /// An upscaler for each.
    fn frames_in_flight(&self) -> Result<Vec<&Upscaler>> {
        let mut upscalers = Vec::new();
        for turn in 0..TILES_IN_FLIGHT {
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
            (Vec::from_iter(passes.iter().map(|model| model.fingerprint)), &self.upscaler().options);
        let edge = match options.edge {
            Edge::Clamp => "Clamp",
            Edge::Wrap => "Wrap",
        };
        format!("{models:?} {edge} {}", options.average_turns)
    }
}

/// Returns how many frames the video has.
fn encode(
    relay: &Relay,
    clip: &mut Clip,
    mut encoder: VideoEncoder,
    notices: &mut Vec<String>,
) -> Result<u64> {
    let count = |ranges: &[Range<u64>]| ranges.iter().map(|range| range.end - range.start).sum::<u64>();
    let wanted = encoder.missing(ALL_FRAMES.end)?;
    let done = ALL_FRAMES.end - count(&wanted);
    notices.extend(
        (done > 0).then(|| format!("carried on after the {done} frames that an earlier run finished")),
    );
    notices.extend(encoder.notices());
    let frames = pass(relay, clip, &wanted, &mut encoder, notices)?;
    for repairs in 0.. {
        let lost = encoder.missing(frames)?;
        if lost.is_empty() {
            break;
        }
        let damage = format!("{} finished frames were damaged on the disk", count(&lost));
        if repairs == MOST_REPAIRS || !clip.is_file() {
            return Err(Error::file(&clip.path, damage));
        }
        notices.push(format!("{damage}, and were made again"));
        pass(relay, clip, &lost, &mut encoder, &mut Vec::new())?;
    }
    encoder.finish(clip, frames).map(|()| frames)
}

/// Upscales the `wanted` frames. Returns how many were read.
fn pass(
    relay: &Relay,
    clip: &mut Clip,
    wanted: &[Range<u64>],
    sink: &mut dyn FrameSink,
    notices: &mut Vec<String>,
) -> Result<u64> {
    let (span, mut written) = (clip.span, 0);
    let read = relay.run(clip.read(None)?, wanted, |index, time, planes| {
        written += 1;
        relay.control.report_frames(
            span.map_or(0.0, |[start, end]| (time - start) as f64 / (end - start).max(1) as f64),
            written,
        );
        sink.write(index, time, planes)
    });
    // A change explains whatever else went wrong.
    let read = relay.control.check().and(clip.check_unchanged()).and(read)?;
    notices.extend(read.notices);
    if read.frames == 0 { Err(Error::file(&clip.path, "it holds no frames")) } else { Ok(read.frames) }
}

/// The pixel aspect that gives `to` the shape on screen that `from` has with `pixel_aspect`.
fn same_shape([wide, high]: Ratio, from: Size, to: Size) -> Ratio {
    let product = |factors: [u32; 3]| factors.into_iter().map(u64::from).fold(1, u64::saturating_mul);
    nearest_ratio([[wide, from.width, to.height], [high, from.height, to.width]].map(product), 65_535)
}

fn output_stream(clip: &Clip, target: OutputSize, container: Container, notices: &mut Vec<String>) -> Stream {
    let (from, wanted) = (&clip.stream, target.size(clip.stream.size));
    let mut stream = Stream { size: wanted, layout: from.layout.nameable(), ..from.clone() };
    // Whoever names both sides for a DVD means to fit its picture there, and not to stretch it again.
    if matches!(target, OutputSize::Exactly(..)) && from.pixel_aspect[0] != from.pixel_aspect[1] {
        stream.pixel_aspect = same_shape(from.pixel_aspect, from.size, wanted);
    }
    if container == Container::Y4m {
        return Stream { layout: Y4mWriter::nearest(stream.layout), ..stream };
    }
    if clip.is_rgb() {
        // What every player can show.
        (stream.layout.subsampling, stream.layout.siting) = (Some([2, 2]), planar::LEFT);
    }
    let [across, down] = stream.layout.subsampling.unwrap_or([1, 1]);
    stream.size = Size::new(wanted.width.next_multiple_of(across), wanted.height.next_multiple_of(down));
    if stream.size != wanted {
        let even = stream.size;
        stream.pixel_aspect = same_shape(stream.pixel_aspect, wanted, even);
        notices.push(format!(
            "encoders need even sides, so {wanted} became {even}, with the same shape on screen"
        ));
    }
    stream
}
