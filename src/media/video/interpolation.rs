//! Gives a video a new, steady rate. For each new time it finds the frames on either side, and the upscaler
//! makes what lies between them.

use std::collections::VecDeque;

use super::{FrameSource, Ratio, SECOND, Stream, TimedFrame, nearest_ratio};
use crate::image::change::{LONGEST_RUN, is_cut, largest_difference, repeats};
use crate::{Message, Result};

/// Matroska's clock rounds by less, so a new frame that is this near to an input's is that frame.
const SAME_TIME: i64 = 1100;
/// A share of the way between two frames is a whole number of these parts, so that few plans serve all.
const PARTS: f64 = 60.0;
/// Frames that are further apart than this, and than a few usual frames, are slides.
const LONGEST_GAP: i64 = SECOND / 4;

/// The rate that frames are interpolated to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Interpolation {
    /// The result has so many frames in so many seconds.
    Rate([u32; 2]),
    /// The result has this many times the input's rate.
    Times(u32),
}

impl Interpolation {
    /// Returns the new rate of a video that has `own`, as frames and seconds.
    pub fn rate(self, own: [u32; 2]) -> [u32; 2] {
        let [frames, seconds] = match self {
            Self::Rate(rate) => rate.map(u64::from),
            Self::Times(times) => [u64::from(own[0]) * u64::from(times), own[1].into()],
        };
        nearest_ratio([frames, seconds.max(1)], 1 << 20)
    }

    pub(crate) fn applied_to(self, stream: &Stream) -> Stream {
        let rate = self.rate(stream.rate);
        // Sound may start between two frames, so the clock is finer than they are.
        Stream { rate, tick: [1, rate[0] * 10_000u32.div_ceil(rate[0])], ..stream.clone() }
    }
}

/// A frame of the input, with how much it differs from the one before.
struct Read(TimedFrame, f32);

/// The input's frames without those that only repeat a drawing.
struct Drawings {
    source: Box<dyn FrameSource>,
    ahead: VecDeque<Read>,
    has_ended: bool,
}

impl Drawings {
    fn next(&mut self) -> Result<Option<TimedFrame>> {
        while self.ahead.len() <= LONGEST_RUN && !self.has_ended {
            let Some(frame) = self.source.next()? else {
                self.has_ended = true;
                break;
            };
            let change = self.ahead.back().map_or(f32::INFINITY, |last| {
                largest_difference(last.0.planes[0].plane(), frame.planes[0].plane())
            });
            self.ahead.push_back(Read(frame, change));
        }
        let Some(Read(first, arrival)) = self.ahead.pop_front() else { return Ok(None) };
        let later = Vec::from_iter(self.ahead.iter().map(|next| (next.0.planes[0].plane(), next.1)));
        let count = repeats((first.planes[0].plane(), arrival), &later);
        self.ahead.drain(..count);
        Ok(Some(first))
    }
}

pub(super) struct Retimed {
    drawings: Drawings,
    /// The input's stream, and the result's rate.
    from: Stream,
    rate: Ratio,
    /// The time of the video's first frame, from which the new times are counted.
    origin: Option<i64>,
    /// When the last frame ends, if that is known.
    end: Option<i64>,
    next_slot: i64,
    /// The frames before and after the next new time, and whether there is anything between them.
    around: Option<(TimedFrame, Option<TimedFrame>, bool)>,
}

impl Retimed {
    /// `ahead` has been taken from `source` already.
    pub fn new(
        source: Box<dyn FrameSource>,
        ahead: Option<TimedFrame>,
        from: &Stream,
        rate: Ratio,
        [origin, end]: [Option<i64>; 2],
    ) -> Self {
        let ahead = ahead.into_iter().map(|frame| Read(frame, f32::INFINITY)).collect();
        let drawings = Drawings { source, ahead, has_ended: false };
        Self { drawings, from: from.clone(), rate, origin, end, next_slot: 0, around: None }
    }

    fn frame_time(&self) -> f64 {
        SECOND as f64 * f64::from(self.rate[1]) / f64::from(self.rate[0])
    }

    fn move_on_to(&mut self, earlier: TimedFrame) -> Result<()> {
        let later = self.drawings.next()?;
        let is_joined = later.as_ref().is_some_and(|later| {
            later.time - earlier.time <= LONGEST_GAP.max(self.from.time_of(LONGEST_RUN as u64) + SAME_TIME)
                && !is_cut(earlier.planes[0].plane(), later.planes[0].plane())
        });
        self.around = Some((earlier, later, is_joined));
        Ok(())
    }
}

impl FrameSource for Retimed {
    fn next(&mut self) -> Result<Option<TimedFrame>> {
        if self.around.is_none() {
            let Some(first) = self.drawings.next()? else { return Ok(None) };
            let elapsed = first.time - *self.origin.get_or_insert(first.time);
            self.next_slot = ((elapsed - SAME_TIME) as f64 / self.frame_time()).ceil().max(0.0) as i64;
            self.move_on_to(first)?;
        }
        let time = self.origin.unwrap_or(0) + (self.next_slot as f64 * self.frame_time()).round() as i64;
        let is_due = |later: &mut TimedFrame| later.time <= time + SAME_TIME;
        while let Some(due) = self.around.as_mut().and_then(|around| around.1.take_if(is_due)) {
            self.move_on_to(due)?;
        }
        let (earlier, later, is_joined) = self.around.as_ref().expect("a frame has been read");
        let end = self.end.unwrap_or(i64::MIN).max(earlier.time + self.from.time_of(1));
        if later.is_none() && time + SAME_TIME >= end && self.next_slot > 0 {
            return Ok(None);
        }
        self.next_slot += 1;
        let towards = later.as_ref().filter(|_| *is_joined && time > earlier.time + SAME_TIME).map(|later| {
            let parts = (PARTS * (time - earlier.time) as f64 / (later.time - earlier.time) as f64).round();
            (later.planes.clone(), (parts.clamp(1.0, PARTS - 1.0) / PARTS) as f32)
        });
        Ok(Some(TimedFrame { time, planes: earlier.planes.clone(), towards }))
    }

    fn stop(&mut self) -> Result<()> {
        self.drawings.source.stop()
    }

    fn notices(&self) -> Vec<Message> {
        self.drawings.source.notices()
    }
}
