//! A part of a video in time. Its frames keep their times, and are moved to zero when they are joined.

use super::{Clip, FrameSource, SECOND, TimedFrame};
use crate::{Error, Message, Result};

/// Matroska's clock rounds by less.
const ROUNDING: i64 = SECOND / 1000;

#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub(crate) struct Excerpt {
    /// The start is counted from the video's own, as a player counts it.
    pub start: i64,
    pub length: Option<i64>,
}

impl Excerpt {
    /// Its first moment and its end, on a clock that starts at `zero`.
    pub(super) fn on_clock_from(self, zero: i64) -> [i64; 2] {
        let from = zero.saturating_add(self.start);
        [from, self.length.map_or(i64::MAX, |length| from.saturating_add(length))]
    }

    pub(super) fn has_frames(self, clip: &mut Clip) -> Result<bool> {
        let mut cut = self.cut(clip)?;
        Ok(cut.first()?.is_some_and(|frame| frame.time < cut.until - ROUNDING))
    }

    pub(super) fn read(self, clip: &mut Clip) -> Result<Box<dyn FrameSource>> {
        Ok(Box::new(self.cut(clip)?))
    }

    fn cut(self, clip: &mut Clip) -> Result<Cut> {
        let [from, until] = self.on_clock_from(clip.start());
        let (source, ahead) = clip.retimed_from_before(from)?;
        let too_late = Error::file(&clip.path, "it ends before the excerpt's start");
        Ok(Cut {
            source,
            ahead,
            from,
            until,
            frame_time: clip.retimed().time_of(1),
            has_begun: false,
            too_late,
        })
    }
}

struct Cut {
    source: Box<dyn FrameSource>,
    ahead: Option<TimedFrame>,
    from: i64,
    until: i64,
    frame_time: i64,
    has_begun: bool,
    too_late: Error,
}

impl Cut {
    fn take(&mut self) -> Result<Option<TimedFrame>> {
        self.ahead.take().map_or_else(|| self.source.next(), |frame| Ok(Some(frame)))
    }

    /// `None` if the video ends before the excerpt starts.
    fn first(&mut self) -> Result<Option<TimedFrame>> {
        let mut earlier = None;
        loop {
            let Some(frame) = self.take()? else { return Ok(None) };
            if frame.time < self.from - ROUNDING {
                earlier = Some(frame);
                continue;
            }
            // A slide that has stood since earlier is part of it.
            let is_late = frame.time >= self.until.min(self.from + 2 * self.frame_time) - ROUNDING;
            let Some(held) = earlier.filter(|_| is_late) else { return Ok(Some(frame)) };
            self.ahead = Some(frame);
            return Ok(Some(TimedFrame { time: self.from, ..held }));
        }
    }
}

impl FrameSource for Cut {
    fn next(&mut self) -> Result<Option<TimedFrame>> {
        let frame = if std::mem::replace(&mut self.has_begun, true) {
            self.take()?
        } else {
            Some(self.first()?.ok_or_else(|| self.too_late.clone())?)
        };
        match frame {
            Some(frame) if frame.time >= self.until - ROUNDING => self.stop().map(|()| None),
            frame => Ok(frame),
        }
    }

    fn stop(&mut self) -> Result<()> {
        self.source.stop()
    }

    fn notices(&self) -> Vec<Message> {
        self.source.notices()
    }
}
