//! A video's frames on their way: a thread reads, a few upscale in turn, and the caller writes.

use std::ops::Range;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};

use super::Route;
use crate::image::planar::Planes;
use crate::media::video::{FrameSource, Stream, TimedFrame};
use crate::{Control, Error, Frame, Message, Moment, OutputSize, Result, Upscaler};

pub(super) struct Relay<'a> {
    /// There is an upscaler for each frame in flight.
    pub upscalers: &'a [&'a Upscaler],
    pub route: &'a Route,
    pub from: &'a Stream,
    pub to: &'a Stream,
    pub control: &'a Control,
}

pub(super) struct Read {
    pub frames: u64,
    pub notices: Vec<Message>,
}

/// A frame, and room for its result. They are paired in order, so a later frame never takes the last room.
type Assignment = (TimedFrame, Planes);
/// The way to an upscaling thread. `None` ends it.
type Inlet = Sender<Option<Assignment>>;

impl Relay<'_> {
    /// Frames are dealt to the upscalers in turn and collected in the same order. Each waits for
    /// one of a few results to come free, so memory is constant. `write` is given each frame's index and time.
    pub fn run(
        &self,
        source: Box<dyn FrameSource>,
        wanted: &[Range<u64>],
        mut write: impl FnMut(u64, i64, &Planes) -> Result<()>,
    ) -> Result<Read> {
        let (returns, spare) = channel();
        // A result for each upscaler to fill, and one to be written meanwhile.
        for _ in 0..=self.upscalers.len() {
            drop(returns.send(self.to.blank(self.to.size)?));
        }
        std::thread::scope(|scope| {
            let (mut inlets, mut outlets) = (Vec::new(), Vec::new());
            for upscaler in self.upscalers {
                let ((inlet, frames), (finished, outlet)) = (channel(), channel());
                scope.spawn(move || self.upscale(upscaler, &frames, &finished));
                inlets.push(inlet);
                outlets.push(outlet);
            }
            // Not scoped: a pipe that never delivers must not keep a failed run from ending.
            let (to_deal, readers_inlets) = (wanted.to_vec(), inlets.clone());
            let reader = std::thread::spawn(move || {
                let read = deal(source, &to_deal, &spare, &readers_inlets);
                readers_inlets.iter().for_each(|inlet| drop(inlet.send(None)));
                read
            });
            let turns = wanted.iter().cloned().flatten().zip(outlets.iter().cycle());
            let written = turns.map_while(|(index, outlet)| {
                Some(self.receive(outlet)?.and_then(|TimedFrame { time, planes, .. }| {
                    write(index, time, &planes).map(|()| drop(returns.send(planes)))
                }))
            });
            let written = written.collect::<Result<()>>();
            drop((outlets, returns));
            inlets.iter().for_each(|inlet| drop(inlet.send(None)));
            written.and_then(|()| reader.join().expect("reading does not panic"))
        })
    }

    /// `None` at the end. A pipe may never deliver, so this watches for cancelling too.
    fn receive(&self, outlet: &Receiver<Result<TimedFrame>>) -> Option<Result<TimedFrame>> {
        loop {
            match outlet.recv_timeout(Control::GLANCE) {
                Err(RecvTimeoutError::Timeout) if !self.control.is_cancelled() => {}
                Err(RecvTimeoutError::Timeout) => return Some(Err(Error::Cancelled)),
                received => return received.ok(),
            }
        }
    }

    fn upscale(
        &self,
        upscaler: &Upscaler,
        frames: &Receiver<Option<Assignment>>,
        finished: &Sender<Result<TimedFrame>>,
    ) {
        for (frame, mut planes) in frames.iter().map_while(|frame| frame) {
            let outcome = self.fill(upscaler, &frame, &mut planes);
            if finished.send(outcome.map(|()| TimedFrame::new(frame.time, planes))).is_err() {
                return;
            }
        }
    }

    fn fill(&self, upscaler: &Upscaler, frame: &TimedFrame, result: &mut Planes) -> Result<()> {
        // A frame of another size than the first takes its own way to the result's.
        let (from, to) =
            (frame.planes[0].size(), OutputSize::Exactly(self.to.size.width, self.to.size.height));
        let own = (from != self.from.size).then(|| self.route.models.route(from, to));
        let (route, control) = (own.as_ref().unwrap_or(self.route), &self.control.silent());
        let (formats, seed, towards) =
            ([self.from.format(), self.to.format()], frame.time as u64, frame.towards.as_ref());
        if self.from.has_alpha {
            // Clear pixels need their neighbours' colours, so it goes the way of a picture.
            let next = towards.map(|(next, _)| formats[0].decode(next)).transpose()?;
            let towards = next.as_ref().zip(towards).map(|(next, (_, share))| (vec![next.plane()], *share));
            let large = upscaler.follow_at(
                route,
                &formats[0].decode(&frame.planes)?,
                &Moment { seed, towards },
                control,
            )?;
            return formats[1].encode_with_alpha(large).map(|planes| *result = planes);
        }
        let input = Vec::from_iter(frame.planes.iter().map(Frame::plane));
        let towards = towards.map(|(next, share)| (next.iter().map(Frame::plane).collect(), *share));
        let output = &mut Vec::from_iter(result.iter_mut().map(Frame::plane_mut));
        upscaler.run_planes(route, Some(formats), &input, &Moment { seed, towards }, output, control)
    }
}

/// Frames are counted from the start, which is exact where seeking is not. Decoding is the quickest part.
fn deal(
    mut source: Box<dyn FrameSource>,
    wanted: &[Range<u64>],
    spare: &Receiver<Planes>,
    inlets: &[Inlet],
) -> Result<Read> {
    let (mut frames, mut turns) = (0, inlets.iter().cycle().zip(spare));
    while wanted.last().is_some_and(|last| frames < last.end)
        && let Some(frame) = source.next()?
    {
        let is_wanted = wanted.iter().any(|range| range.contains(&frames));
        if is_wanted && turns.next().is_none_or(|(inlet, planes)| inlet.send(Some((frame, planes))).is_err())
        {
            break;
        }
        frames += 1;
    }
    source.stop()?;
    Ok(Read { frames, notices: source.notices() })
}
