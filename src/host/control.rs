//! Following work that is under way, and stopping it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::{Error, Result};

/// How far a run has come.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// The share that is done, from 0 to 1. It stays at 0 for a video of unknown length.
    pub share: f64,
    /// How many frames of a video this run has written.
    pub frames: u64,
}

#[derive(Default)]
struct Signals {
    is_cancelled: AtomicBool,
    is_paused: AtomicBool,
}

/// Hears of a run's progress, and pauses or cancels it from any thread. Clones control the same runs.
#[derive(Clone)]
pub struct Control {
    signals: Arc<Signals>,
    listener: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
    /// The work that reports here starts and ends at these shares of the whole.
    span: [f64; 2],
}

impl Default for Control {
    fn default() -> Self {
        Self { signals: Arc::default(), listener: None, span: [0.0, 1.0] }
    }
}

impl Control {
    /// How often a thread that waits looks whether it should stop.
    pub(crate) const GLANCE: Duration = Duration::from_millis(20);

    /// A clone that tells `listener` of progress. It is called on the thread that does the work.
    pub fn with_progress(&self, listener: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { listener: Some(Arc::new(listener)), ..self.clone() }
    }

    /// Its runs soon return [`Error::Cancelled`], and so does any later one.
    pub fn cancel(&self) {
        self.signals.is_cancelled.store(true, Ordering::Relaxed);
    }

    /// Whether [`Self::cancel`] was called.
    pub fn is_cancelled(&self) -> bool {
        self.signals.is_cancelled.load(Ordering::Relaxed)
    }

    /// While paused, its runs wait between tiles, and leave the device to others.
    pub fn set_paused(&self, is_paused: bool) {
        self.signals.is_paused.store(is_paused, Ordering::Relaxed);
    }

    /// Returns [`Error::Cancelled`] if it has been cancelled.
    pub fn check(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Waits out a pause and then checks for cancelling, so the caller must hold nothing that others need.
    pub(crate) fn checkpoint(&self) -> Result<()> {
        while self.signals.is_paused.load(Ordering::Relaxed) && !self.is_cancelled() {
            std::thread::sleep(Self::GLANCE);
        }
        self.check()
    }

    /// Returns a control for the work between two shares of this one's.
    pub fn part(&self, start: f64, end: f64) -> Self {
        Self { span: [start, end].map(|share| self.in_whole(share)), ..self.clone() }
    }

    /// Returns a control for work that is too slight to report.
    pub fn silent(&self) -> Self {
        Self { listener: None, ..self.clone() }
    }

    fn in_whole(&self, share: f64) -> f64 {
        self.span[0] * (1.0 - share) + self.span[1] * share
    }

    pub(crate) fn report(&self, share: f64) {
        self.report_frames(share, 0);
    }

    pub(crate) fn report_frames(&self, share: f64, frames: u64) {
        if let Some(listener) = &self.listener {
            listener(Progress { share: self.in_whole(share.clamp(0.0, 1.0)), frames });
        }
    }
}
