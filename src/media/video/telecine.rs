//! Drops the frames that telecine repeated, once their fields have been matched.
//!
//! ffmpeg's `decimate` drops one frame of every five even where all five differ, as in titles made on video.

use std::collections::VecDeque;

use super::fields::CYCLE;
use super::{FrameSource, Ratio, SECOND, TimedFrame};
use crate::image::change::largest_difference;
use crate::{Frame, Message, Result};

/// These limits are mean differences in a block, in 8-bit levels. Below the first, nothing can be seen to
/// move.
const STILL: f32 = 1.0;
/// A repeat differs by the codec's noise, which stays below this.
const MOST_NOISE: f32 = 10.0;
/// A frame in the place of the last cycle's repeat is a repeat too, if it differs by at most this.
const USUAL_NOISE: f32 = 6.0;
/// A repeat differs by less than this share of what the frames that move do.
const REPEAT_SHARE: f32 = 0.5;
/// A cycle shows telecine by itself if its other frames differ by this much, and by four times what its repeats do.
const PLAIN_MOTION: f32 = 2.0;

pub(super) struct WithoutRepeats {
    source: Box<dyn FrameSource>,
    /// The length of a cycle, and how many frames of film it holds.
    cycle_time: f64,
    film_frames: usize,
    ready: VecDeque<TimedFrame>,
    last_luma: Option<Frame>,
    /// Whether the video is known to be film here. Elsewhere a frame that hardly moves is no repeat.
    is_in_film: bool,
    last_repeats: Repeats,
    /// It is read early, because two cycles in a row must agree before either is taken for film.
    next_cycle: Option<Cycle>,
    has_ended: bool,
}

#[derive(Default)]
struct Cycle {
    frames: Vec<TimedFrame>,
    /// How much each differs from the one before.
    changes: Vec<f32>,
}

/// The frames of a cycle that differ least from the ones before them.
#[derive(Clone, Default)]
struct Repeats {
    places: Vec<usize>,
    /// The most that they differ.
    noise: f32,
    /// What a typical one of the others does.
    motion: f32,
    are_plain: bool,
}

impl Cycle {
    /// `None` if the video's end has cut it short.
    fn repeats(&self, film_frames: usize) -> Option<Repeats> {
        let changes = self.changes.get(..CYCLE)?;
        let mut places = Vec::from_iter(0..CYCLE);
        places.sort_by(|&a, &b| changes[a].total_cmp(&changes[b]));
        let count = CYCLE - film_frames;
        let [noise, least_motion, motion] =
            [count - 1, count, CYCLE - film_frames / 2].map(|rank| changes[places[rank]]);
        places.truncate(count);
        places.sort_unstable();
        let are_plain = noise < MOST_NOISE && least_motion > PLAIN_MOTION.max(4.0 * noise);
        Some(Repeats { places, noise, motion, are_plain })
    }
}

impl WithoutRepeats {
    /// `source` has the steady `rate`, which is about 30 or 60 frames a second.
    pub fn new(source: Box<dyn FrameSource>, [frames, seconds]: Ratio, is_in_film: bool) -> Self {
        let cycle_time = CYCLE as f64 * SECOND as f64 * f64::from(seconds) / f64::from(frames);
        let film_frames = (24.0 * cycle_time / SECOND as f64).round() as usize;
        Self {
            source,
            cycle_time,
            film_frames,
            ready: VecDeque::new(),
            last_luma: None,
            is_in_film,
            last_repeats: Default::default(),
            next_cycle: None,
            has_ended: false,
        }
    }

    /// Which frames of `cycle` to drop.
    fn repeats_in(&mut self, cycle: &Cycle, next: &Cycle) -> Vec<usize> {
        let earlier = std::mem::take(&mut self.last_repeats);
        let Some(own) = cycle.repeats(self.film_frames) else {
            // In the last few frames, only those that were due to be repeats can be.
            let is_repeat = |place: &usize| {
                self.is_in_film && cycle.changes.get(*place).is_some_and(|&change| change < USUAL_NOISE)
            };
            return earlier.places.into_iter().filter(is_repeat).collect();
        };
        let may_be_film = own.noise < STILL
            || own.noise < (REPEAT_SHARE * own.motion).min(MOST_NOISE)
            || own.noise < USUAL_NOISE && own.places == earlier.places;
        let confirms = |other: &Repeats| own.are_plain && other.are_plain && own.places == other.places;
        self.is_in_film = may_be_film && self.is_in_film
            || confirms(&earlier)
            || next.repeats(self.film_frames).as_ref().is_some_and(confirms);
        self.last_repeats = own.clone();
        if self.is_in_film { own.places } else { Vec::new() }
    }

    fn read_cycle(&mut self) -> Result<Cycle> {
        let mut cycle = Cycle::default();
        while cycle.frames.len() < CYCLE && !self.has_ended {
            let Some(frame) = self.source.next()? else {
                self.has_ended = true;
                break;
            };
            let earlier = self.last_luma.replace(frame.planes[0].clone());
            cycle.changes.push(earlier.map_or(f32::INFINITY, |earlier| {
                largest_difference(earlier.plane(), frame.planes[0].plane())
            }));
            cycle.frames.push(frame);
        }
        Ok(cycle)
    }

    fn release_cycle(&mut self) -> Result<()> {
        let cycle = self.next_cycle.take().map_or_else(|| self.read_cycle(), Ok)?;
        let next = self.read_cycle()?;
        let repeats = self.repeats_in(&cycle, &next);
        self.next_cycle = Some(next);
        let Some(start) = cycle.frames.first().map(|first| first.time) else { return Ok(()) };
        let kept = cycle.frames.into_iter().enumerate().filter(|(place, _)| !repeats.contains(place));
        for (number, (_, mut frame)) in kept.enumerate() {
            if self.is_in_film {
                frame.time =
                    start + (number as f64 * self.cycle_time / self.film_frames as f64).round() as i64;
            }
            self.ready.push_back(frame);
        }
        Ok(())
    }
}

impl FrameSource for WithoutRepeats {
    fn next(&mut self) -> Result<Option<TimedFrame>> {
        if self.ready.is_empty() {
            self.release_cycle()?;
        }
        Ok(self.ready.pop_front())
    }

    fn stop(&mut self) -> Result<()> {
        self.source.stop()
    }

    fn notices(&self) -> Vec<Message> {
        self.source.notices()
    }
}
