//! One video in, one video out.

use std::ops::Range;

use super::relay::Relay;
use super::{Converted, Devices, Item, OutputSize, Recipe};
use crate::image::planar;
use crate::image::{Channels, PixelFormat, Size};
use crate::media::video::{
    Clip, Container, FrameSink, Ratio, Reading, Stream, VideoEncoder, Y4mWriter, nearest_ratio,
};
use crate::upscale::{Enlarger, Planar};
use crate::{Error, Result};

const ALL_FRAMES: Range<u64> = 0..u64::MAX;
/// A disk that damages segments more often than this will not stop.
const MOST_REPAIRS: usize = 2;
/// While the device has one frame, the host copies another in and a third out.
const FRAMES_A_GPU: usize = 3;

/// Hears of each frame that is written, with the share of the video that is done, if that is known.
pub(super) type Progress<'a> = &'a dyn Fn(Option<f64>);

pub(super) fn convert(
    item: &Item,
    container: Container,
    recipe: &Recipe,
    devices: &Devices,
    progress: Progress,
) -> Result<Converted> {
    if container == Container::Y4m && recipe.encoding.is_set() {
        return Err(Error::Usage(
            "Y4M is not compressed, so it takes no encoder and no options for one".into(),
        ));
    }
    let reading = Reading { is_steady: container == Container::Y4m, ..recipe.reading };
    let mut clip = Clip::open(&item.input, reading, recipe.max_pixels)?;
    let (from, mut notices) = (clip.stream.clone(), clip.notices.clone());
    let (_, passes, _) = recipe.steps(item, from.size)?;
    let to = output_stream(&clip, recipe.target, container, &mut notices);

    let enlargers = enlargers(devices)?;
    let format = PixelFormat::new(Channels::Grey, from.layout.depth);
    let variant = enlargers[0].variant(&passes, format)?;
    item.output.prepare()?;
    let relay = Relay { enlargers: &enlargers, planar: Planar::new(&from, &to, &passes), to: &to };
    let frames = if container == Container::Y4m {
        notices.extend(
            clip.has_more().then(|| "Y4M holds only frames, so the other streams were left out".into()),
        );
        let mut writer = Y4mWriter::create(&item.output, &to)?;
        let frames = pass(&relay, &mut clip, &[ALL_FRAMES], &mut writer, progress, &mut notices)?;
        writer.finish().map(|()| frames)?
    } else {
        let models: Vec<u64> = passes.iter().map(|model| model.fingerprint).collect();
        let work = format!("{models:?} {}", enlargers[0].description());
        let encoder = VideoEncoder::create(&item.output, container, &mut clip, &to, &recipe.encoding, &work)?;
        encode(&relay, &mut clip, encoder, progress, &mut notices)?
    };
    Ok(Converted {
        size: to.size,
        device: enlargers[0].device_name.clone(),
        variant,
        notices,
        frames: Some(frames),
    })
}

/// Returns how many frames the video has.
fn encode(
    relay: &Relay,
    clip: &mut Clip,
    mut encoder: VideoEncoder,
    progress: Progress,
    notices: &mut Vec<String>,
) -> Result<u64> {
    let count = |ranges: &[Range<u64>]| ranges.iter().map(|range| range.end - range.start).sum::<u64>();
    let wanted = encoder.missing(ALL_FRAMES.end)?;
    let done = ALL_FRAMES.end - count(&wanted);
    notices.extend(
        (done > 0).then(|| format!("carried on after the {done} frames that an earlier run finished")),
    );
    notices.extend(encoder.notices());
    let frames = pass(relay, clip, &wanted, &mut encoder, progress, notices)?;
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
        pass(relay, clip, &lost, &mut encoder, progress, &mut Vec::new())?;
    }
    encoder.finish(clip, frames).map(|()| frames)
}

/// Upscales the `wanted` frames. Returns how many were read.
fn pass(
    relay: &Relay,
    clip: &mut Clip,
    wanted: &[Range<u64>],
    sink: &mut dyn FrameSink,
    progress: Progress,
    notices: &mut Vec<String>,
) -> Result<u64> {
    let span = clip.span;
    let read = relay.run(clip.read(None)?, wanted, |index, time, planes| {
        progress(span.map(|[start, end]| (time - start) as f64 / (end - start).max(1) as f64));
        sink.write(index, time, planes)
    });
    // A change explains whatever else went wrong.
    let read = clip.check_unchanged().and(read)?;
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
    if matches!(target, OutputSize::Exactly(_)) && from.pixel_aspect[0] != from.pixel_aspect[1] {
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

fn enlargers(devices: &Devices) -> Result<Vec<Enlarger>> {
    let mut enlargers = Vec::new();
    for turn in 0..FRAMES_A_GPU {
        for index in 0..devices.0.len() {
            let first = devices.get(index)?;
            // One frame keeps every core busy.
            if turn == 0 || first.device_name != "cpu" {
                enlargers.push(first.sibling()?);
            }
        }
    }
    Ok(enlargers)
}
