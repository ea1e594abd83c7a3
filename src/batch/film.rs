//! One video in, one video out. A thread reads, a few upscale in turn, and this one writes.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use super::{Converted, Devices, Item, Recipe};
use crate::frame::{Channels, PixelFormat, Size};
use crate::upscaler::{Enlarger, Planar};
use crate::video::planes::{self, Planes};
use crate::video::{
    Clip, Container, Encoder, Reading, Shot, Sink, Source, Start, Stream, Y4mWriter, nearest_ratio,
};
use crate::{Error, Result};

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
    let (size, passes, _) = recipe.steps(item, from.size)?;
    let to = output_stream(&clip, size, container, &mut notices);

    let enlargers = enlargers(devices)?;
    let format = PixelFormat::new(Channels::Grey, from.layout.depth);
    let variant = enlargers[0].variant(&passes, format)?;
    item.make_folder()?;
    let (mut sink, done): (Box<dyn Sink>, u64) = if container == Container::Y4m {
        notices.extend(
            clip.has_more().then(|| "Y4M holds only frames, so the other streams were left out".into()),
        );
        (Box::new(Y4mWriter::create(&item.output, &to)?), 0)
    } else {
        let models: Vec<u64> = passes.iter().map(|model| model.fingerprint).collect();
        let work = format!("{models:?} {}", enlargers[0].description());
        let encoder = Encoder::create(&item.output, container, &clip, &to, &recipe.encoding, &work)?;
        let done = encoder.frames_done();
        notices.extend(
            (done > 0).then(|| format!("carried on after the {done} frames that an earlier run finished")),
        );
        notices.extend_from_slice(encoder.notices());
        (Box::new(encoder), done)
    };

    let (source, planar, mut frames) =
        (clip.read(Start::Frame(done))?, Planar::new(&from, &to, &passes), done);
    let write = |time: i64, planes: &Planes| {
        frames += 1;
        progress(clip.span.map(|[start, end]| (time - start) as f64 / (end - start).max(1) as f64));
        sink.write(time, planes)
    };
    run(source, &enlargers, &planar, &to, write)?;
    if frames == 0 {
        return Err(Error::file(&item.input, "it holds no frames"));
    }
    sink.finish()?;
    Ok(Converted {
        size: to.size,
        device: enlargers[0].device_name.clone(),
        variant,
        notices,
        frames: Some(frames),
    })
}

fn output_stream(clip: &Clip, wanted: Size, container: Container, notices: &mut Vec<String>) -> Stream {
    let mut stream = Stream { size: wanted, layout: clip.stream.layout.nameable(), ..clip.stream.clone() };
    if container == Container::Y4m {
        return Stream { layout: Y4mWriter::nearest(stream.layout), ..stream };
    }
    if clip.is_rgb() {
        // What every player can show.
        (stream.layout.subsampling, stream.layout.siting) = (Some([2, 2]), planes::LEFT);
    }
    let [across, down] = stream.layout.subsampling.unwrap_or([1, 1]);
    stream.size = Size::new(wanted.width.next_multiple_of(across), wanted.height.next_multiple_of(down));
    if stream.size != wanted {
        let ([wide, high], even) = (stream.pixel_aspect, stream.size);
        let product = |factors: [u32; 3]| factors.into_iter().map(u64::from).fold(1, u64::saturating_mul);
        stream.pixel_aspect = nearest_ratio(
            [[wide, wanted.width, even.height], [high, wanted.height, even.width]].map(product),
            65_535,
        );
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

/// Frames are dealt to the enlargers in turn and collected in the same order. Every channel is
/// short, so memory is constant, and a thread ends when a neighbour has gone.
fn run(
    source: Box<dyn Source>,
    enlargers: &[Enlarger],
    planar: &Planar,
    to: &Stream,
    mut write: impl FnMut(i64, &Planes) -> Result<()>,
) -> Result<()> {
    std::thread::scope(|scope| {
        let (mut inlets, mut outlets) = (Vec::new(), Vec::new());
        for enlarger in enlargers {
            let ((inlet, shots), (finished, outlet), (returns, spare)) =
                (sync_channel(1), sync_channel(1), sync_channel(2));
            (0..2).try_for_each(|_| to.layout.blank(to.size).map(|planes| drop(returns.send(planes))))?;
            scope.spawn(move || upscale(enlarger, planar, &shots, &spare, &finished));
            inlets.push(inlet);
            outlets.push((outlet, returns));
        }
        // Not scoped: a pipe that never delivers must not keep a failed run from ending.
        let reader = std::thread::spawn(move || deal(source, &inlets));
        for (outlet, returns) in outlets.iter().cycle() {
            let Ok(shot) = outlet.recv() else { break };
            let Shot { time, planes } = shot?;
            write(time, &planes)?;
            let _ = returns.send(planes);
        }
        reader.join().expect("reading does not panic")
    })
}

fn deal(mut source: Box<dyn Source>, inlets: &[SyncSender<Shot>]) -> Result<()> {
    for inlet in inlets.iter().cycle() {
        if source.next()?.is_none_or(|shot| inlet.send(shot).is_err()) {
            break;
        }
    }
    Ok(())
}

fn upscale(
    enlarger: &Enlarger,
    planar: &Planar,
    shots: &Receiver<Shot>,
    spare: &Receiver<Planes>,
    finished: &SyncSender<Result<Shot>>,
) {
    for (mut planes, shot) in spare.iter().zip(shots) {
        let outcome = planar.run(enlarger, &shot.planes, &mut planes).map(|()| Shot { planes, ..shot });
        if finished.send(outcome).is_err() {
            return;
        }
    }
}
