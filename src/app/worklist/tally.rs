//! Counts the work from one idle queue to the next: how far it is, and how it went.

use std::path::PathBuf;
use std::time::{Duration, Instant};

#[derive(Default)]
pub(crate) struct Tally {
    pub saved: usize,
    pub skipped: usize,
    pub failed: usize,
    pub last_result: Option<PathBuf>,
    /// The total size of the inputs that have been saved.
    pub(super) bytes_done: u64,
    worked: Duration,
    /// `None` in a pause.
    since: Option<Instant>,
}

impl Tally {
    pub fn finished(&self) -> usize {
        self.saved + self.skipped + self.failed
    }

    pub(super) fn set_working(&mut self, is_working: bool) {
        self.worked = self.worked();
        self.since = is_working.then(Instant::now);
    }

    fn worked(&self) -> Duration {
        self.worked + self.since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    /// `None` until there is enough to go by.
    pub fn time_left(&self, share_done: f64) -> Option<Duration> {
        let worked = Some(self.worked()).filter(|worked| worked.as_secs() >= 2)?;
        Duration::try_from_secs_f64(worked.as_secs_f64() * (1.0 - share_done) / share_done).ok()
    }
}
