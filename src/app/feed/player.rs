//! Plays a clip at its own pace: which frame is due, what the transport's buttons do, and the sound.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Treatment;
use super::reel::{Delivery, Reel};
use super::sound::Sound;
use crate::video::{SECOND, VideoInfo};
use crate::{Image, Result};

/// How long one frame of the window may wait for a decoder that is behind the clock.
const CATCHING_UP: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Transport {
    Seek(i64),
    Skip(i64),
    NextFrame,
    PreviousFrame,
    ToggleLoop,
}

pub(crate) struct Player {
    pub path: PathBuf,
    pub treatment: Treatment,
    reel: Reel,
    pub about: Option<Arc<VideoInfo>>,
    /// The time of the frame on show, or of the one that is being sought.
    pub position: i64,
    pub loops: bool,
    /// Frames that were passed over because they were late.
    pub dropped: u64,
    /// The newest frame that is due, until it is taken.
    pub due: Option<Image>,
    upcoming: Option<(i64, Image)>,
    /// A moment, and the clip's time then. `None` while the clip stands still.
    clock: Option<(Instant, i64)>,
    /// Whether the next frame is shown as soon as it comes, even in a pause.
    wants_frame: bool,
    has_ended: bool,
    /// The time of the last frame that reached the screen.
    last_shown: i64,
    pub sound: Sound,
}

impl Player {
    pub fn open(
        path: &Path,
        treatment: Treatment,
        from: Option<i64>,
        max_pixels: u64,
        context: &egui::Context,
    ) -> Self {
        let context = context.clone();
        Self {
            path: path.into(),
            treatment,
            reel: Reel::start(path.into(), treatment, from, max_pixels, move || context.request_repaint()),
            about: None,
            position: from.unwrap_or(0),
            loops: true,
            dropped: 0,
            due: None,
            upcoming: None,
            clock: None,
            wants_frame: true,
            has_ended: false,
            last_shown: 0,
            sound: Sound::default(),
        }
    }

    pub fn span(&self) -> Option<[i64; 2]> {
        self.about.as_ref()?.span
    }

    pub fn is_playing(&self) -> bool {
        self.clock.is_some()
    }

    pub fn apply(&mut self, transport: Transport) {
        match transport {
            Transport::Seek(time) => self.seek(time),
            Transport::Skip(by) => self.seek(self.position + by),
            Transport::NextFrame => self.wants_frame = true,
            // Less than any frame lasts, and more than any clock rounds by.
            Transport::PreviousFrame => self.seek(self.position - SECOND / 500),
            Transport::ToggleLoop => self.loops ^= true,
        }
    }

    fn seek(&mut self, time: i64) {
        let Some([start, end]) = self.span() else { return };
        self.position = time.clamp(start, end);
        self.reel.seek(self.position);
        (self.upcoming, self.wants_frame, self.has_ended) = (None, true, false);
        self.stand_still();
    }

    fn stand_still(&mut self) {
        self.clock = None;
        self.sound.stop();
    }

    fn time_now(&self) -> Option<i64> {
        self.clock.map(|(then, time)| time + then.elapsed().as_micros() as i64)
    }

    /// How long until [`Self::advance`] has something to do, unless a frame's arrival wakes the window.
    pub fn rest(&self) -> Option<Duration> {
        let due =
            self.upcoming.as_ref().map(|upcoming| upcoming.0).or(self.has_ended.then(|| self.end_time()))?;
        Some(Duration::from_micros((due - self.time_now()?).max(0) as u64))
    }

    /// Returns the time at which the frame on show ends.
    pub fn end_time(&self) -> i64 {
        self.position + self.about.as_ref().map_or(0, |about| about.frame_time)
    }

    /// Keeps up with the clock, whether or not anyone takes the frames.
    pub fn advance(&mut self, is_paused: bool) -> Result<()> {
        let (give_up, now) = (Instant::now() + CATCHING_UP, self.time_now());
        loop {
            let is_behind = self.due.is_some() && now.is_some_and(|now| now > self.end_time());
            let patience = give_up.saturating_duration_since(Instant::now());
            self.receive(if is_behind { patience } else { Duration::ZERO })?;
            let wants_frame = self.wants_frame;
            let Some((time, frame)) =
                self.upcoming.take_if(|upcoming| wants_frame || Some(upcoming.0) <= now)
            else {
                break;
            };
            self.dropped += u64::from(self.due.replace(frame).is_some() && !wants_frame);
            (self.position, self.wants_frame) = (time, false);
        }
        let is_over = self.has_ended && self.time_now().is_none_or(|now| now >= self.end_time());
        if is_paused || is_over {
            self.stand_still();
        } else if self.clock.is_none() && !self.wants_frame {
            self.start_clock();
        }
        if is_over && self.loops && !is_paused {
            self.seek(i64::MIN);
        }
        Ok(())
    }

    fn receive(&mut self, patience: Duration) -> Result<()> {
        while self.upcoming.is_none()
            && !self.has_ended
            && let Ok(delivery) = self.reel.deliveries.recv_timeout(patience)
        {
            match delivery {
                Delivery::About(about) => self.about = Some(about),
                Delivery::Frame(time, frame) => self.upcoming = Some((time, frame)),
                Delivery::End => self.has_ended = true,
                Delivery::Failure(error) => {
                    (self.has_ended, self.loops) = (true, false);
                    return Err(error);
                }
            }
        }
        Ok(())
    }

    /// Notes that the frame of `time` has just reached the screen, so that the sound can wait as long.
    pub fn note_shown(&mut self, time: i64) {
        let (before, frame_time) =
            (std::mem::replace(&mut self.last_shown, time), self.end_time() - self.position);
        // The frame at which the clock started has been on show since before.
        if let Some(now) =
            self.time_now().filter(|_| self.clock.is_some_and(|(_, first)| (first..time).contains(&before)))
        {
            // What happened in the frames that were dropped shows only now, so it is later still.
            self.sound.note_lag(now - time + (time - before - frame_time).max(0) / 2);
        }
    }

    fn start_clock(&mut self) {
        let (now, _) = *self.clock.insert((Instant::now(), self.position));
        if let Some(&VideoInfo { has_sound: true, span: Some([start, _]), .. }) = self.about.as_deref() {
            self.sound.play(&self.path, (self.position - start).max(0), now);
        }
    }
}
