//! A video's frames on their way: a thread reads, a few upscale in turn, and the caller writes.

use std::ops::Range;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use crate::Result;
use crate::image::planar::Planes;
use crate::media::video::{FrameSource, Stream, TimedFrame};
use crate::upscale::{Enlarger, Planar};

pub(super) struct Relay<'a> {
    pub enlargers: &'a [Enlarger],
    pub planar: Planar<'a>,
    pub to: &'a Stream,
}

pub(super) struct Read {
    pub frames: u64,
    pub notices: Vec<String>,
}

/// The way to an upscaling thread. `None` ends it.
type Inlet = SyncSender<Option<TimedFrame>>;

impl Relay<'_> {
    /// Frames are dealt to the enlargers in turn and collected in the same order. Every channel is
    /// short, so memory is constant. `write` is given each frame's index and time.
    pub fn run(
        &self,
        source: Box<dyn FrameSource>,
        wanted: &[Range<u64>],
        mut write: impl FnMut(u64, i64, &Planes) -> Result<()>,
    ) -> Result<Read> {
        std::thread::scope(|scope| {
            let (mut inlets, mut outlets) = (Vec::new(), Vec::new());
            for enlarger in self.enlargers {
                let ((inlet, frames), (finished, outlet), (returns, spare)) =
                    (sync_channel(1), sync_channel(1), sync_channel(2));
                (0..2).try_for_each(|_| {
                    self.to.layout.blank(self.to.size).map(|planes| drop(returns.send(planes)))
                })?;
                scope.spawn(move || self.upscale(enlarger, &frames, &spare, &finished));
                inlets.push(inlet);
                outlets.push((outlet, returns));
            }
            // Not scoped: a pipe that never delivers must not keep a failed run from ending.
            let (to_deal, readers_inlets) = (wanted.to_vec(), inlets.clone());
            let reader = std::thread::spawn(move || {
                let read = deal(source, &to_deal, &readers_inlets);
                readers_inlets.iter().for_each(|inlet| drop(inlet.send(None)));
                read
            });
            let mut turns = wanted.iter().cloned().flatten().zip(outlets.iter().cycle());
            let written = turns.by_ref().map_while(|(index, (outlet, returns))| {
                Some(outlet.recv().ok()?.and_then(|TimedFrame { time, planes }| {
                    write(index, time, &planes).map(|()| drop(returns.send(planes)))
                }))
            });
            let written = written.collect::<Result<()>>();
            drop(outlets);
            // A thread whose inlet is full wakes by itself, and finds its outlet gone.
            inlets.iter().for_each(|inlet| drop(inlet.try_send(None)));
            written.and_then(|()| reader.join().expect("reading does not panic"))
        })
    }

    fn upscale(
        &self,
        enlarger: &Enlarger,
        frames: &Receiver<Option<TimedFrame>>,
        spare: &Receiver<Planes>,
        finished: &SyncSender<Result<TimedFrame>>,
    ) {
        for (mut planes, frame) in spare.iter().zip(frames.iter().map_while(|frame| frame)) {
            let outcome = self
                .planar
                .run(enlarger, &frame.planes, &mut planes)
                .map(|()| TimedFrame { planes, ..frame });
            if finished.send(outcome).is_err() {
                return;
            }
        }
    }
}

/// Frames are counted from the start, which is exact where seeking is not. Decoding is the quickest part.
fn deal(mut source: Box<dyn FrameSource>, wanted: &[Range<u64>], inlets: &[Inlet]) -> Result<Read> {
    let (mut frames, mut turns) = (0, inlets.iter().cycle());
    while wanted.last().is_some_and(|last| frames < last.end)
        && let Some(frame) = source.next()?
    {
        let is_wanted = wanted.iter().any(|range| range.contains(&frames));
        if is_wanted && turns.next().is_none_or(|inlet| inlet.send(Some(frame)).is_err()) {
            break;
        }
        frames += 1;
    }
    Ok(Read { frames, notices: source.notices() })
}
