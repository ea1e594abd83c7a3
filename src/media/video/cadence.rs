//! A steady rate for frames that come unevenly, as Y4M needs. Frames are repeated, and none is dropped.

use super::ffprobe::{self, parse_time};
use super::fields::Interlacing;
use super::{Clip, FrameSource, Ratio, SECOND, TimedFrame, parse_ratio};
use crate::{Message, Result};

const USUAL_RATES: [u32; 7] = [24, 25, 30, 50, 60, 120, 240];

fn per_second([frames, seconds]: Ratio) -> f64 {
    f64::from(frames) / f64::from(seconds)
}

/// The number of the frame that is due so long after the first.
fn slot(elapsed: i64, rate: Ratio) -> i64 {
    (elapsed as f64 / SECOND as f64 * per_second(rate)).round() as i64
}

/// Whether every frame gets a slot of its own, at most one late. `times` may be in the order of decoding.
fn has_room(times: &[i64], rate: Ratio) -> bool {
    // A broadcast's clock may start again.
    times.chunk_by(|earlier, later| later + SECOND > *earlier).all(|run| {
        let mut run = run.to_vec();
        run.sort_unstable();
        let slots = run.iter().map(|time| slot(time - run[0], rate));
        slots
            .scan(-1, |last, due| {
                *last = due.max(*last + 1);
                Some(*last - due)
            })
            .all(|delay| delay <= 1)
    })
}

/// The clip's own rate, or else the lowest usual one that has room for its frames.
pub(super) fn steady_rate(clip: &mut Clip) -> Result<Ratio> {
    let (own, Some(probe)) = (clip.stream.rate, clip.probe().cloned()) else { return Ok(clip.stream.rate) };
    let track = probe.main_track();
    let times = if matches!(probe.interlacing, Some(Interlacing::Film(Some(_)))) {
        let mut frames = clip.frames()?;
        std::iter::from_fn(|| frames.next().transpose())
            .map(|frame| Ok(frame?.time))
            .collect::<Result<_>>()?
    } else if probe.format.starts_with("mov") && track.r_frame_rate == track.avg_frame_rate {
        // MP4 lists every frame's time, so these two agree only if it is steady.
        Vec::new()
    } else {
        let packets = ffprobe::packets(&clip.path, &probe.main.to_string()).unwrap_or_default();
        let shown = packets.iter().filter(|packet| !packet.is_discarded());
        shown.filter_map(|packet| parse_time(&packet.pts_time)).collect()
    };
    let others = parse_ratio(&track.r_frame_rate).into_iter().chain(USUAL_RATES.map(|rate| [rate, 1]));
    let faster = others.filter(|&rate| per_second(rate) > per_second(own) && per_second(rate) <= 240.0);
    let rates = Vec::from_iter([own].into_iter().chain(faster));
    Ok(*rates.iter().find(|&&rate| has_room(&times, rate)).unwrap_or(&rates[rates.len() - 1]))
}

pub(super) struct Steady {
    source: Box<dyn FrameSource>,
    rate: Ratio,
    /// When the last frame ends, if that is known.
    end: Option<i64>,
    first_time: Option<i64>,
    /// The frame on show and the one after it.
    frames: [Option<TimedFrame>; 2],
    next_slot: i64,
}

impl Steady {
    pub fn new(source: Box<dyn FrameSource>, rate: Ratio, end: Option<i64>) -> Self {
        Self { source, rate, end, first_time: None, frames: [None, None], next_slot: 0 }
    }
}

impl FrameSource for Steady {
    fn next(&mut self) -> Result<Option<TimedFrame>> {
        if self.first_time.is_none() {
            self.frames[1] = self.source.next()?;
        }
        if self.frames[0].is_none() && self.frames[1].is_some() {
            self.frames = [self.frames[1].take(), self.source.next()?];
        }
        let Some(shown) = self.frames[0].take() else { return Ok(None) };
        let first_time = *self.first_time.get_or_insert(shown.time);
        let time =
            first_time + (self.next_slot as f64 * SECOND as f64 / per_second(self.rate)).round() as i64;
        self.next_slot += 1;
        let until = self.frames[1].as_ref().map(|next| next.time).or(self.end);
        if until.is_some_and(|until| slot(until - first_time, self.rate) > self.next_slot) {
            self.frames[0] = Some(TimedFrame::new(shown.time, shown.planes.clone()));
        }
        Ok(Some(TimedFrame { time, ..shown }))
    }

    fn stop(&mut self) -> Result<()> {
        self.source.stop()
    }

    fn notices(&self) -> Vec<Message> {
        self.source.notices()
    }
}
